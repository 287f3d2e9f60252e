//! Opening a store, by reading or mapping its arrays.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crc32fast::Hasher;
use graph_core::host;
use graph_core::{Features, MappedFiles, Result, ensure, error, is_same_file};

use super::IdTables;
use super::manifest::{self, Manifest};
use crate::errors::in_file;
use crate::input::ByteCounter;
use crate::table::{self, Access};
use crate::{OptionName, ReadOptions, Reading, Storage};

/// How many times to try opening a store that writers keep replacing meanwhile.
const ATTEMPTS: usize = 8;

/// An open store. Its arrays are already read or mapped, so it stays valid if its folder is
/// replaced.
#[derive(Clone, Debug)]
pub struct Store {
    pub(super) path: PathBuf,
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
