//! Writing stores.

use std::path::{Path, PathBuf};

use graph_core::parts::GraphParts;
use graph_io::store::{self, IdTables, WriteOptions};
use graph_io::{Progress, Spelling};

use super::{GraphFile, IdTable};
use crate::{Backend, Graph, Id, Result};

/// Writes a graph as a store: a folder of `.npy` arrays and a manifest, which
/// [`GraphReader`](super::GraphReader) reads or maps without sorting anything. The graph from a
/// store gives the same batches as the one that was written.
///
/// The store is written to a temporary folder beside its path, synced to disk, and then renamed. If
/// the process is killed or the disk fills up, the path holds the old store or nothing, never a
/// partial store. The next writer in that folder, on the same host, removes the leftovers. Each
/// file gets a checksum, and the arrays are made read-only.
///
/// ```
/// use graph_sampling::io::{GraphReader, StoreWriter};
/// use graph_sampling::{Cpu, Graph};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("store");
/// let graph = Graph::from_edges(&Cpu::new(), 3, [0u32, 1], [2, 2])?;
/// StoreWriter::new(&path).write(&graph)?;
///
/// let file = GraphReader::new().mmap(true).read(&path)?;
/// let mapped: Graph<_, u32> = file.into_graph(&Cpu::new())?;
/// assert_eq!(mapped.max_in_degree(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct StoreWriter {
    path: PathBuf,
    pub(super) options: WriteOptions,
    pub(super) tables: IdTables,
}

impl StoreWriter {
    /// A writer of the store at `path`, which may be an empty folder. Missing parents are created.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self {
            path: path.as_ref().to_owned(),
            options: WriteOptions::default(),
            tables: IdTables::default(),
        }
    }

    /// Sets whether to replace a store that is there already. Graphs that were opened from it keep
    /// working. Nothing else is ever replaced, not even a store whose folder holds other files too.
    /// And a graph without edges, as from a failed export, never replaces a store that has some.
    #[must_use]
    pub fn force(mut self, force: bool) -> Self {
        self.options.force = force;
        self
    }

    /// Saves your own ids of the nodes of one type.
    #[must_use]
    pub fn id_table(mut self, node_type: &str, table: &IdTable) -> Self {
        self.tables.nodes.insert(node_type.into(), table.clone());
        self
    }

    /// Saves the names of one relation's edge types.
    #[must_use]
    pub fn edge_type_names(mut self, relation: &str, names: &IdTable) -> Self {
        self.tables
            .edge_types
            .insert(relation.into(), names.clone());
        self
    }

    /// Saves all of the id tables and names of edge types that `file` has.
    #[must_use]
    pub fn ids_from(mut self, file: &GraphFile) -> Self {
        self.tables.nodes.extend(file.tables.nodes.clone());
        self.tables
            .edge_types
            .extend(file.tables.edge_types.clone());
        self
    }

    /// Calls `report` periodically, on the thread that called [`write`](Self::write), with the
    /// bytes written so far and their total. If `report` returns an error, writing stops and leaves
    /// nothing behind.
    #[must_use]
    pub fn progress(
        mut self,
        report: impl Fn(u64, Option<u64>) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.options.progress = Progress::new(report);
        self
    }

    /// Sets how error messages write an option. The default is the name of its method.
    #[doc(hidden)]
    #[must_use]
    pub fn spelling(mut self, spelling: Spelling) -> Self {
        self.options.spelling = spelling;
        self
    }

    /// Fails with `Io` if something is at the path that [`write`](Self::write) would not replace.
    /// Call it before building a large graph.
    pub fn check(&self) -> Result<()> {
        store::check_destination(&self.path, &self.options)
    }

    /// Writes `graph`, from any backend, with all that is attached to it. Node ids keep the width
    /// of `I`. It returns the store's size in bytes.
    ///
    /// A graph does not hold its file's own ids: to keep them, use [`ids_from`](Self::ids_from).
    ///
    /// # Errors
    ///
    /// `Io` if the path is taken or cannot be written. `NotListed` or `Shape` if an id table is for
    /// something that the graph lacks, or has the wrong length. `Shape` if the graph has no edges
    /// and would replace a store that has some.
    pub fn write<B: Backend, I: Id>(&self, graph: &Graph<B, I>) -> Result<u64> {
        self.write_parts(&graph_ops::to_parts(graph)?)
    }

    /// As [`write`](Self::write), for the arrays of a graph.
    #[doc(hidden)]
    pub fn write_parts<I: Id>(&self, parts: &GraphParts<I>) -> Result<u64> {
        store::write(&self.path, parts, &self.tables, &self.options)
    }
}
