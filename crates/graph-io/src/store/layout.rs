//! Assigns a file to each of a graph's arrays. File names use the positions of node types,
//! relations and features, never their names.

use std::collections::BTreeMap;
use std::sync::Arc;

use graph_core::parts::{GraphParts, NamedFeatures, NodeTypeParts, RelationParts, TimeValues};
use graph_core::weights::Reals;
use graph_core::{Buffer, Element, Features, Id, Result, ensure};

use super::manifest::{EdgeTypes, Extra, Ids, Manifest, NodeType, Relation, Table};
use super::{IdTables, ensure_one_id_each};
use crate::{IdTable, table};

/// The manifest of a graph's store, and its arrays by file name.
pub fn lay_out<I: Id>(
    parts: &GraphParts<I>,
    tables: &IdTables,
) -> Result<(Manifest, Vec<(String, Features)>)> {
    let (mut layout, mut tables) = (Layout::default(), tables.clone());
    let (mut node_types, mut relations) = (Vec::new(), Vec::new());
    let mut extra = Extra {
        time_digits: parts.time_digits,
        ..Extra::default()
    };
    for (number, nodes) in parts.node_types.iter().enumerate() {
        layout.prefix = format!("node-type-{number}");
        extra
            .inferred_num_nodes
            .extend(nodes.inferred_count.then_some(number));
        node_types.push(layout.node_type(nodes, tables.nodes.remove(&nodes.name))?);
    }
    for (number, edges) in parts.relations.iter().enumerate() {
        layout.prefix = format!("relation-{number}");
        extra.undirected.extend(edges.undirected.then_some(number));
        if !edges.appended_at.is_empty() {
            extra.appended_at.insert(number, edges.appended_at.clone());
        }
        let [mask, times] = edges
            .inherited
            .map(|is_inherited| is_inherited.then_some(number));
        extra.mask_from_reverse.extend(mask);
        extra.times_from_reverse.extend(times);
        relations.push(layout.relation(edges, &mut tables.edge_types)?);
    }
    for (kind, left) in [
        ("node type", tables.nodes),
        ("relation with edge types", tables.edge_types),
    ] {
        let name = left.keys().next();
        ensure!(
            name.is_none(),
            NotListed,
            "there is an id table for {:?}, but the graph has no such {kind}",
            name.map_or("", |name| name)
        );
    }
    let mut manifest = Manifest::new(node_types, relations);
    manifest.ticks_per_second = Some(parts.ticks_per_second).filter(|&ticks| ticks > 1);
    manifest.extra = extra;
    Ok((manifest, layout.arrays))
}

#[derive(Default)]
struct Layout {
    arrays: Vec<(String, Features)>,
    /// The start of the file names of the node type or relation that is being laid out.
    prefix: String,
}

impl Layout {
    fn node_type(&mut self, nodes: &NodeTypeParts, ids: Option<IdTable>) -> Result<NodeType> {
        let things = format!("nodes of type {:?}", nodes.name);
        Ok(NodeType {
            name: Arc::clone(&nodes.name),
            num_nodes: nodes.count,
            ids: self.id_table("ids", ids, nodes.count, &things)?,
            times: self.times(nodes.times.as_ref())?,
            features: self.features(&nodes.features),
        })
    }

    fn relation<I: Id>(
        &mut self,
        edges: &RelationParts<I>,
        type_names: &mut BTreeMap<Arc<str>, IdTable>,
    ) -> Result<Relation> {
        let edge_types = edges.edge_types.as_ref().map(|(types, count)| {
            let things = format!("edge types in {:?}", edges.name);
            Ok(EdgeTypes {
                num_types: *count,
                file: self.list("types", types)?,
                names: self.id_table(
                    "type-names",
                    type_names.remove(&edges.name),
                    *count,
                    &things,
                )?,
            })
        });
        let weights = edges.weights.as_ref().map(|weights| match weights {
            Reals::F32(weights) => self.list("weights", weights),
            Reals::F64(weights) => self.list("weights", weights),
        });
        Ok(Relation {
            name: Arc::clone(&edges.name),
            src_type: edges.src_type,
            dst_type: edges.dst_type,
            reverse: edges.reverse,
            num_edges: edges.sources.len(),
            rows: edges
                .rows
                .as_ref()
                .map(|rows| self.nodes("rows", rows))
                .transpose()?,
            offsets: self.list("offsets", &edges.offsets)?,
            sources: self.nodes("sources", &edges.sources)?,
            edge_ids: edges
                .edge_ids
                .as_ref()
                .map(|ids| self.list("edge-ids", ids))
                .transpose()?,
            consecutive_edge_ids: edges.consecutive_ids,
            weights: weights.transpose()?,
            mask: edges
                .mask
                .as_ref()
                .map(|mask| self.list("mask", mask))
                .transpose()?,
            times: self.times(edges.times.as_ref())?,
            edge_types: edge_types.transpose()?,
            features: self.features(&edges.features),
        })
    }

    fn id_table(
        &mut self,
        part: &str,
        table: Option<IdTable>,
        count: usize,
        things: &str,
    ) -> Result<Option<Ids>> {
        let Some(table) = table else { return Ok(None) };
        ensure_one_id_each(&table, count, things)?;
        let (file, offsets) = match (table.integers(), table.name_arrays()) {
            (Some(ids), _) => (self.list(part, ids)?, None),
            (_, names) => {
                let (bytes, offsets) = names.expect("ids are integers or names");
                let offsets = self.list(&format!("{part}-offsets"), offsets)?;
                (self.list(part, bytes)?, Some(offsets))
            }
        };
        Ok(Some(Ids { file, offsets }))
    }

    fn times(&mut self, times: Option<&TimeValues>) -> Result<Option<String>> {
        let file = times.map(|times| match times {
            TimeValues::Whole(times) => self.list("times", times),
            TimeValues::Real(times) => self.list("times", times),
        });
        file.transpose()
    }

    fn features(&mut self, tables: &NamedFeatures) -> Vec<Table> {
        let table = |(number, (name, table)): (usize, &(Arc<str>, Features))| Table {
            name: Arc::clone(name),
            file: self.add(&format!("features-{number}"), table.clone()),
            dtype: table.dtype().name().to_owned(),
        };
        tables.iter().enumerate().map(table).collect()
    }

    /// Adds node ids as unsigned integers. No id is negative, so signed and unsigned id types give
    /// the same store.
    fn nodes<I: Id>(&mut self, part: &str, nodes: &Buffer<I>) -> Result<String> {
        match size_of::<I>() {
            4 => self.list(part, &nodes.reinterpret::<u32>()),
            _ => self.list(part, &nodes.reinterpret::<u64>()),
        }
    }

    fn list<T: Element>(&mut self, part: &str, values: &Buffer<T>) -> Result<String> {
        Ok(self.add(part, table::from_list(values)?))
    }

    fn add(&mut self, part: &str, array: Features) -> String {
        let file = format!("{}-{part}.npy", self.prefix);
        self.arrays.push((file.clone(), array));
        file
    }
}
