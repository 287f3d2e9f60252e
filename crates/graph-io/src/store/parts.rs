//! An open store's arrays as the parts of a graph. Their types and sizes are checked here, and their
//! values when they become a graph.

use std::sync::Arc;

use graph_core::parts::{GraphParts, NamedFeatures, NodeTypeParts, RelationParts, TimeValues};
use graph_core::weights::Reals;
use graph_core::{Buffer, Element, Error, ErrorKind, Id, Result, check, error};

use super::manifest::{self, Manifest};
use super::{IdTables, Store, ensure_one_id_each};
use crate::{IdTable, Ids, Storage};

impl Store {
    /// Whether node ids have 64 bits.
    pub fn has_wide_ids(&self) -> bool {
        let is_wide = |it: &manifest::Relation| self.list::<u64>(&it.sources).is_ok();
        self.manifest.relations.iter().any(is_wide)
    }

    /// The arrays of the node type at this position.
    pub fn node_type(&self, number: usize) -> Result<NodeTypeParts> {
        let nodes = &self.manifest.node_types[number];
        Ok(NodeTypeParts {
            name: Arc::clone(&nodes.name),
            count: nodes.num_nodes,
            inferred_count: self.manifest.extra.inferred_num_nodes.contains(&number),
            times: self.times(nodes.times.as_deref())?,
            features: self.features(&nodes.features),
        })
    }

    /// The graph's arrays. Node ids are copied only if `I` has another width.
    pub fn parts<I: Id>(&self) -> Result<GraphParts<I>> {
        self.parts_with(|number, edges| self.relation(number, edges))
    }

    pub(super) fn parts_with<I: Id>(
        &self,
        mut relation: impl FnMut(usize, &manifest::Relation) -> Result<RelationParts<I>>,
    ) -> Result<GraphParts<I>> {
        let node_type = |(number, nodes): (usize, &manifest::NodeType)| {
            check::fits_id::<I>("nodes", nodes.num_nodes).map_err(|it| self.locate_error(it))?;
            self.node_type(number)
        };
        let Manifest {
            node_types,
            relations,
            ..
        } = &self.manifest;
        Ok(GraphParts {
            node_types: node_types
                .iter()
                .enumerate()
                .map(node_type)
                .collect::<Result<_>>()?,
            relations: relations
                .iter()
                .enumerate()
                .map(|(number, edges)| relation(number, edges))
                .collect::<Result<_>>()?,
            ticks_per_second: self.manifest.ticks_per_second.unwrap_or(1),
            time_digits: self.manifest.extra.time_digits,
            mapped_files: self.mapped_files.clone(),
        })
    }

    /// Turns an error from building a graph of the [parts](Self::parts) into one that names this
    /// store. Invalid values mean that the store is damaged.
    pub fn locate_error(&self, error: Error) -> Error {
        let path = self.path.display();
        match error.kind() {
            ErrorKind::Overflow | ErrorKind::Backend => error.at(path),
            _ => error!(Format, "{path}: the store is damaged: {error}"),
        }
    }

    pub(super) fn relation<I: Id>(
        &self,
        number: usize,
        edges: &manifest::Relation,
    ) -> Result<RelationParts<I>> {
        let (sources, count) = (self.nodes(&edges.sources)?, edges.num_edges);
        let same = check::same_len((&edges.sources, sources.len()), ("the manifest", count));
        same.map_err(|error| self.locate_error(error))?;
        let weights = edges.weights.as_deref().map(|file| {
            let single = self.list(file).map(Reals::F32);
            single.or_else(|_| self.list(file).map(Reals::F64))
        });
        let edge_types = edges.edge_types.as_ref();
        let edge_types = edge_types.map(|it| Ok((self.list(&it.file)?, it.num_types)));
        Ok(RelationParts {
            name: Arc::clone(&edges.name),
            src_type: edges.src_type,
            dst_type: edges.dst_type,
            reverse: edges.reverse,
            rows: edges.rows.as_deref().map(|it| self.nodes(it)).transpose()?,
            offsets: self.list(&edges.offsets)?,
            sources,
            edge_ids: edges
                .edge_ids
                .as_deref()
                .map(|it| self.list(it))
                .transpose()?,
            consecutive_ids: edges.consecutive_edge_ids,
            undirected: self.manifest.extra.undirected.contains(&number),
            appended_at: (self.manifest.extra.appended_at.get(&number))
                .map_or_else(Vec::new, Vec::clone),
            inherited: self.manifest.extra.inherited(number),
            weights: weights.transpose()?,
            mask: edges.mask.as_deref().map(|it| self.list(it)).transpose()?,
            edge_types: edge_types.transpose()?,
            times: self.times(edges.times.as_deref())?,
            features: self.features(&edges.features),
        })
    }

    pub(super) fn id_tables(&self) -> Result<IdTables> {
        let table = |ids: &manifest::Ids, count, things| {
            let table = match &ids.offsets {
                Some(offsets) => {
                    IdTable::from_name_arrays(self.list(&ids.file)?, self.list(offsets)?)
                }
                None => Ok(IdTable::of_distinct_integers(self.list(&ids.file)?)),
            };
            let table = table.and_then(|it| ensure_one_id_each(&it, count, things).map(|()| it));
            table.map_err(|error| {
                self.locate_error(error.at(ids.offsets.as_ref().unwrap_or(&ids.file)))
            })
        };
        let mut tables = IdTables::default();
        for nodes in &self.manifest.node_types {
            if let Some(ids) = &nodes.ids {
                let ids = table(ids, nodes.num_nodes, "nodes")?;
                tables.nodes.insert(Arc::clone(&nodes.name), ids);
            }
        }
        for edges in &self.manifest.relations {
            if let Some(types) = &edges.edge_types
                && let Some(names) = &types.names
            {
                let names = table(names, types.num_types, "edge types")?;
                tables.edge_types.insert(Arc::clone(&edges.name), names);
            }
        }
        Ok(tables)
    }

    pub(super) fn features(&self, tables: &[manifest::Table]) -> NamedFeatures {
        let table = |it: &manifest::Table| (Arc::clone(&it.name), self.arrays[&it.file].clone());
        tables.iter().map(table).collect()
    }

    fn times(&self, file: Option<&str>) -> Result<Option<TimeValues>> {
        let times = file.map(|file| {
            let real = self.list(file).map(TimeValues::Real);
            real.or_else(|_| self.list(file).map(TimeValues::Whole))
        });
        times.transpose()
    }

    fn nodes<I: Id>(&self, file: &str) -> Result<Buffer<I>> {
        let Ok(wide) = self.list::<u64>(file) else {
            return Ids::U32(self.list(file)?).into_buffer(&Storage::Memory);
        };
        if size_of::<I>() < size_of::<u64>() {
            // A damaged id could look like a valid node once it is truncated to 32 bits.
            let wide = wide.to_host()?;
            if let Some(at) = wide.iter().position(|&id| id > I::LARGEST) {
                let id = wide[at];
                return Err(
                    self.locate_error(error!(Format, "{file}[{at}] is {id}, which is no node"))
                );
            }
        }
        Ids::U64(wide).into_buffer(&Storage::Memory)
    }

    pub(super) fn list<T: Element>(&self, file: &str) -> Result<Buffer<T>> {
        let array = &self.arrays[file];
        let values = array.values().ok().filter(|_| array.row_shape().is_empty());
        values.ok_or_else(|| {
            self.locate_error(error!(
                Format,
                "{file} holds {} in {} dimensions, but must be a list of {}",
                array.dtype().name(),
                array.row_shape().len() + 1,
                T::DTYPE.rust_name()
            ))
        })
    }
}
