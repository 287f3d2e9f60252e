//! Reading or mapping a store's arrays. Their types and sizes are checked here, and their values
//! when they become a graph.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crc32fast::Hasher;
use graph_core::host;
use graph_core::parts::{GraphParts, NamedFeatures, NodeTypeParts, RelationParts, TimeValues};
use graph_core::weights::Reals;
use graph_core::{
    Buffer, Element, Error, ErrorKind, Features, Id, MappedFiles, Result, check, ensure, error,
    is_same_file,
};

use super::manifest::{self, Manifest};
use super::{IdTables, ensure_one_id_each};
use crate::errors::in_file;
use crate::input::ByteCounter;
use crate::table::{self, Access};
use crate::{IdTable, Ids, OptionName, ReadOptions, Reading, Storage};

/// How many times to try opening a store that writers keep replacing meanwhile.
const ATTEMPTS: usize = 8;

/// An open store. Its arrays are already read or mapped, so it stays valid if its folder is
/// replaced.
#[derive(Clone, Debug)]
pub struct Store {
    path: PathBuf,
    pub(super) manifest: Manifest,
    pub(super) arrays: HashMap<String, Features>,
    /// The store's id tables.
    pub tables: IdTables,
    /// Whether its arrays are mapped, and not read.
    pub is_mapped: bool,
    pub(super) mapped_files: MappedFiles,
}

impl Store {
    /// Opens the store at `path`.
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        if let Some(option) = options.file_options().next() {
            let (path, option) = (path.display(), options.spelling.name(option));
            return Err(error!(
                BadOption,
                "{path}: {option} describes a file of edges, but this is a store: use it when the \
                 file is converted"
            ));
        }
        ensure!(
            matches!(options.storage, Storage::Memory),
            BadOption,
            "{}: a store is sorted already. To copy one that exceeds memory, use {} instead",
            path.display(),
            options.spelling.on(OptionName::Mmap)
        );
        for _ in 0..ATTEMPTS {
            let (manifest, file) = Manifest::read(path)?;
            let store = Self::load(path, manifest, options);
            // If the manifest was replaced meanwhile, some arrays may be the old store's and some
            // the new one's, so start again.
            if is_still_at(&file, &path.join(manifest::FILE)) {
                return store;
            }
        }
        let path = path.display();
        Err(error!(
            Io,
            "{path}: the store keeps being replaced while it is opened"
        ))
    }

    fn load(path: &Path, manifest: Manifest, options: &ReadOptions) -> Result<Self> {
        if !options.mmap {
            manifest.verify_itself(path)?;
        }
        let mut store = Self {
            // The files are described first, so that a change while they are mapped is noticed.
            mapped_files: mapped_files(path, &manifest, options),
            path: path.to_owned(),
            arrays: load_arrays(path, &manifest, options)?,
            manifest,
            tables: IdTables::default(),
            is_mapped: options.mmap,
        };
        store.tables = store.id_tables()?;
        let relations = &mut store.manifest.relations;
        ensure!(
            options.weighted != Some(true) || relations.iter().any(|it| it.weights.is_some()),
            BadOption,
            "{}: weights were asked for, but the store has none: convert the graph with {weighted}",
            path.display(),
            weighted = options.spelling.on(OptionName::Weighted)
        );
        if options.weighted == Some(false) {
            relations.iter_mut().for_each(|it| it.weights = None);
        }
        Ok(store)
    }

    /// The number of nodes of all types.
    pub fn num_nodes(&self) -> usize {
        let counts = self.manifest.node_types.iter().map(|it| it.num_nodes);
        counts.fold(0, usize::saturating_add)
    }

    /// The number of edges of all relations.
    pub fn num_edges(&self) -> usize {
        let counts = self.manifest.relations.iter().map(|it| it.num_edges);
        counts.fold(0, usize::saturating_add)
    }

    /// The number of nodes of the type at this position.
    pub fn node_count(&self, node_type: usize) -> usize {
        self.manifest.node_types[node_type].num_nodes
    }

    /// The names of its node types, and those of its relations.
    pub fn names(&self) -> [Vec<&str>; 2] {
        let node_types = self.manifest.node_types.iter().map(|it| &*it.name);
        let relations = self.manifest.relations.iter().map(|it| &*it.name);
        [node_types.collect(), relations.collect()]
    }

    /// How it was read. The first edges are those that are stored first. The arrays have not been
    /// checked yet, so it shows only as many as make sense.
    pub fn reading(&self) -> Reading {
        let mut reading = Reading {
            format: match (self.is_mapped, self.manifest.has_checksums()) {
                (true, _) => "a mapped store",
                (false, true) => "a store, whose checksums are right",
                (false, false) => "a store without checksums",
            }
            .into(),
            ..Reading::default()
        };
        let id = |file, at| self.node_at(file, at);
        for edges in &self.manifest.relations {
            let edge = |at: usize| {
                let offsets = self.list::<u64>(&edges.offsets).ok()?;
                let row = offsets
                    .host()
                    .partition_point(|&it| it <= at as u64)
                    .checked_sub(1)?;
                let dst = edges
                    .rows
                    .as_ref()
                    .map_or(Some(row as u64), |rows| id(rows, row));
                id(&edges.sources, at).zip(dst)
            };
            let table = |end: usize| {
                self.tables
                    .nodes
                    .get(&self.manifest.node_types.get(end)?.name)
            };
            reading.show_edges(
                &edges.name,
                [edges.src_type, edges.dst_type].map(table),
                (0..).map_while(edge),
            );
        }
        reading
    }

    /// One element of a list of node ids, if there is one.
    pub(super) fn node_at(&self, file: &str, at: usize) -> Option<u64> {
        match self.list::<u32>(file) {
            Ok(ids) => ids.host().get(at).copied().map(u64::from),
            Err(_) => self.list::<u64>(file).ok()?.host().get(at).copied(),
        }
    }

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

    fn id_tables(&self) -> Result<IdTables> {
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

fn load_arrays(
    path: &Path,
    manifest: &Manifest,
    options: &ReadOptions,
) -> Result<HashMap<String, Features>> {
    let files = manifest.distinct_files();
    let paths = Vec::from_iter(files.iter().map(|(file, _)| path.join(file)));
    let counter = ByteCounter::new(&options.progress, &paths);
    // The total is unknown if a file is missing. Loading that file then reports the error.
    let total = counter.total.unwrap_or(0);
    let memory = host::memory() as u64;
    ensure!(
        options.mmap || total <= memory,
        Overflow,
        "{}: the store has {total} bytes, but this process may use {memory}: map it with {mmap}",
        path.display(),
        mmap = options.spelling.on(OptionName::Mmap)
    );
    let load = |(file, features): (&str, Option<&str>)| {
        let access = match features {
            _ if !options.mmap => Access::Read,
            Some(_) if total > memory && !options.for_a_shard => Access::MapWithoutReadAhead,
            _ => Access::Map,
        };
        let (path, mut checksum) = (path.join(file), (!options.mmap).then(Hasher::new));
        let array = table::read(&path, features, access, checksum.as_mut(), &counter)?;
        if let Some(checksum) = checksum {
            in_file(&path, || manifest.verify(file, checksum.finalize()))?;
        }
        Ok((file.to_owned(), array))
    };
    let arrays = files.into_iter().map(load).collect::<Result<_>>()?;
    counter.finish().map(|()| arrays)
}

/// A file that cannot be described is left out, because loading it then reports the error.
fn mapped_files(path: &Path, manifest: &Manifest, options: &ReadOptions) -> MappedFiles {
    let Some(folder) = fs::canonicalize(path).ok().filter(|_| options.mmap) else {
        return MappedFiles::default();
    };
    let paths = manifest
        .files()
        .into_iter()
        .map(|(file, _)| folder.join(file));
    MappedFiles::new(
        paths
            .filter_map(|path| fs::metadata(&path).ok().map(|it| (path, it)))
            .collect(),
    )
}

/// Whether `path` still names the open `file`. On Windows it always does, because a folder that
/// holds an open file cannot be renamed.
fn is_still_at(file: &File, path: &Path) -> bool {
    matches!((file.metadata(), fs::metadata(path)), (Ok(open), Ok(named)) if is_same_file(&open, &named))
}
