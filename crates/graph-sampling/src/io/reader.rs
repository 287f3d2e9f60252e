//! Reading graphs.

use std::path::Path;

use graph_core::check;
use graph_core::parts::{PLAIN, TimeValues};
use graph_core::weights::Reals;
use graph_io::store::{IdTables, Store, is_manifest, is_store};
use graph_io::{Destinations, GraphArrays, OptionName, Progress, ReadOptions, Spelling};

use super::{Column, IdTable};
use crate::{Backend, Csr, Features, Graph, Id, Result};

/// Reads graphs from files.
#[derive(Clone, Debug, Default)]
pub struct GraphReader {
    options: ReadOptions,
}

impl GraphReader {
    /// A reader with the default options, which reads only the edges of an edge list.
    pub fn new() -> Self {
        Self::default()
    }

    /// With `true`, reads edge weights and fails if there are none: a table's third column, a
    /// matrix's values or a folder's `weights.npy`. With `false`, leaves them out. By default they
    /// are read if [`columns`](Self::columns) has one for them, or if a store has them.
    #[must_use]
    pub fn weighted(mut self, weighted: bool) -> Self {
        self.options.weighted = Some(weighted);
        self
    }

    /// Says whether the first row of a text file names the columns. By default this is detected
    /// from the file, and reading fails if the file is ambiguous.
    #[must_use]
    pub fn header(mut self, header: bool) -> Self {
        self.options.header = Some(header);
        self
    }

    /// Skips this many lines at the top of a text file, comments and empty ones included.
    #[must_use]
    pub fn skip_rows(mut self, lines: usize) -> Self {
        self.options.skip_rows = lines;
        self
    }

    /// Says what each column of a table holds, in order. Later columns are ignored. The default is
    /// source, destination, and then weight if weights are asked for.
    #[must_use]
    pub fn columns(mut self, columns: impl IntoIterator<Item = Column>) -> Self {
        self.options.columns = Some(columns.into_iter().collect());
        self
    }

    /// Sets whether every id is a name, exactly as it is written, even if it looks like a number.
    #[must_use]
    pub fn named_ids(mut self, named_ids: bool) -> Self {
        self.options.named_ids = named_ids;
        self
    }

    /// Sets whether to add the reverse of every edge but self-loops, with the same weight, time and
    /// type. The reverses follow all the file's edges, in the same order. An edge and its reverse
    /// are *twins*, and whatever masks or excludes one also hides the other.
    #[must_use]
    pub fn undirected(mut self, undirected: bool) -> Self {
        self.options.undirected = undirected;
        self
    }

    /// Says that the nodes are `0..num_nodes`, whether or not an edge names them. The file's ids
    /// must be among those, and are used as they are.
    #[must_use]
    pub fn num_nodes(mut self, num_nodes: usize) -> Self {
        self.options.num_nodes = Some(num_nodes);
        self
    }

    /// Sets whether to memory-map a [store](super::StoreWriter) instead of reading it. Processes
    /// then share one copy, and the graph and its features may exceed memory. Other graph files
    /// cannot be mapped, and are then a `BadOption` error.
    ///
    /// Replacing or removing a mapped store does no harm. **Nothing may write to its files** for as
    /// long as the graph is in use: that bypasses every check, and can end the process.
    #[must_use]
    pub fn mmap(mut self, mmap: bool) -> Self {
        self.options.mmap = mmap;
        self
    }

    /// Calls `report` periodically, on the thread that called [`read`](Self::read), with the bytes
    /// read so far and their total. The total is `None` for a pipe. If `report` returns an error,
    /// reading stops with that error.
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

    /// Reads a graph. The format is detected from the contents, and is one of these:
    ///
    /// - a text edge list or a Matrix Market coordinate file, plain or gzip;
    /// - a `.npy` or `.npz` array of shape `[2, E]` or `[E, 2]`, or SciPy's COO, CSR or CSC;
    /// - a Parquet file, or a folder of them;
    /// - a folder with `indptr.npy` and `indices.npy`, whose rows are destinations;
    /// - a [store](super::StoreWriter).
    ///
    /// Edge ids count the file's edges from 0. Node ids are used as they are if all are integers
    /// from 0 and below either 2^20 or ten times the number of edges. Otherwise nodes are numbered
    /// through an [`IdTable`]: integers in ascending order, and names by first occurrence.
    ///
    /// # Errors
    ///
    /// `Io` if a file cannot be read. `Format`, `Shape`, `OutOfRange` or `BadWeight` if it is not
    /// such a graph or is ambiguous, `BadOption` if an option does not apply to it, and `Overflow`
    /// if the graph would not fit in memory.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<GraphFile> {
        let path = path.as_ref();
        if is_store(path) {
            let store = Store::open(path, &self.options)?;
            let tables = store.tables.clone();
            let contents = Contents::Store(Box::new(store));
            return Ok(GraphFile { contents, tables });
        }
        graph_core::ensure!(
            !is_manifest(path),
            BadOption,
            "{} is a part of a store: name the store's folder",
            path.display()
        );
        graph_core::ensure!(
            !self.options.mmap || !path.exists(),
            BadOption,
            "{}: {} works only on a store, and this is not a store: convert it first",
            path.display(),
            self.options.spelling.on(OptionName::Mmap)
        );
        let arrays = graph_io::read_graph(path, &self.options)?;
        let type_names = arrays.edge_types.as_ref().and_then(|it| it.names.clone());
        let tables = IdTables {
            nodes: arrays
                .id_table
                .iter()
                .map(|it| (PLAIN.0.into(), it.clone()))
                .collect(),
            edge_types: type_names
                .into_iter()
                .map(|it| (PLAIN.1.into(), it))
                .collect(),
        };
        let contents = Contents::Arrays(Box::new(arrays));
        Ok(GraphFile { contents, tables })
    }

    /// Reads a `.npy` array of booleans or numbers as a table with a row for each index of its first
    /// dimension. Under [`mmap`](Self::mmap) it is mapped, unless it has Fortran order or the other
    /// byte order. No other option but [`progress`](Self::progress) applies.
    ///
    /// # Errors
    ///
    /// `Io` if the file cannot be read, `Format` or `Shape` if it is no such array, and `Overflow`
    /// if it would not fit in memory.
    pub fn read_features(&self, path: impl AsRef<Path>) -> Result<Features> {
        graph_io::read_features(path.as_ref(), self.options.mmap, &self.options.progress)
    }
}

/// A graph that has been read, but not yet given an id type and a backend.
#[derive(Clone, Debug)]
pub struct GraphFile {
    contents: Contents,
    pub(super) tables: IdTables,
}

#[derive(Clone, Debug)]
enum Contents {
    Arrays(Box<GraphArrays>),
    Store(Box<Store>),
}

impl GraphFile {
    /// The number of nodes of all types.
    pub fn num_nodes(&self) -> usize {
        match &self.contents {
            Contents::Arrays(arrays) => arrays.num_nodes,
            Contents::Store(store) => store.num_nodes(),
        }
    }

    /// The names of its node types, in the graph's order.
    pub fn node_type_names(&self) -> impl ExactSizeIterator<Item = &str> {
        let [node_types, _] = self.names();
        node_types.into_iter()
    }

    /// The number of edges of all relations.
    pub fn num_edges(&self) -> usize {
        match &self.contents {
            Contents::Arrays(arrays) => arrays.sources.count(),
            Contents::Store(store) => store.num_edges(),
        }
    }

    /// The width of the file's node ids in bits, 32 or 64. [`into_graph`](Self::into_graph) needs
    /// no copy for an id type of this width. A store has the width of the graph that was written,
    /// and any other file has the smallest width that holds its ids.
    pub fn id_bits(&self) -> u32 {
        let is_wide = match &self.contents {
            Contents::Arrays(arrays) => u32::try_from(arrays.num_nodes).is_err(),
            Contents::Store(store) => store.has_wide_ids(),
        };
        if is_wide { 64 } else { 32 }
    }

    /// The original id that the file gives each node, or `None` if the file's ids are used as the
    /// node numbers.
    ///
    /// # Panics
    ///
    /// If there are several node types: use [`id_table_of`](Self::id_table_of).
    #[track_caller]
    pub fn id_table(&self) -> Option<&IdTable> {
        let [node_types, _] = self.names();
        self.id_table_of(only(&node_types, "node types", "id_table")?)
    }

    /// The [`id_table`](Self::id_table) of the named node type, if there is one.
    pub fn id_table_of(&self, node_type: &str) -> Option<&IdTable> {
        self.tables.nodes.get(node_type)
    }

    /// The name that the file gives each edge type, or `None` if the file has no types or its
    /// numbers are used as they are.
    ///
    /// # Panics
    ///
    /// If there are several relations: use [`edge_type_names_of`](Self::edge_type_names_of).
    #[track_caller]
    pub fn edge_type_names(&self) -> Option<&IdTable> {
        let [_, relations] = self.names();
        self.edge_type_names_of(only(&relations, "relations", "edge_type_names")?)
    }

    /// The [`edge_type_names`](Self::edge_type_names) of the named relation, if there are any.
    pub fn edge_type_names_of(&self, relation: &str) -> Option<&IdTable> {
        self.tables.edge_types.get(relation)
    }

    fn names(&self) -> [Vec<&str>; 2] {
        match &self.contents {
            Contents::Arrays(_) => [vec![PLAIN.0], vec![PLAIN.1]],
            Contents::Store(store) => store.names(),
        }
    }

    /// The graph on `backend`, with everything that was read. Node ids are copied only if `I` has
    /// another width than [`id_bits`](Self::id_bits).
    ///
    /// # Errors
    ///
    /// `Overflow` if the node count does not fit `I` or the graph does not fit the backend's memory.
    /// `Format` if a store's values are not those of a graph: they are checked here, on `backend`.
    pub fn into_graph<B: Backend, I: Id>(self, backend: &B) -> Result<Graph<B, I>> {
        let is_mapped = matches!(&self.contents, Contents::Store(store) if store.is_mapped);
        let graph = self.into_unpacked_graph(backend)?;
        if is_mapped { Ok(graph) } else { graph.packed() }
    }

    /// As [`into_graph`](Self::into_graph), for a graph that will not be sampled. Its edge ids keep
    /// the 64 bits that a store needs.
    #[doc(hidden)]
    pub fn into_unpacked_graph<B: Backend, I: Id>(self, backend: &B) -> Result<Graph<B, I>> {
        match self.contents {
            Contents::Arrays(arrays) => graph_of(*arrays, backend),
            Contents::Store(store) => graph_ops::from_parts(backend, &store.parts()?)
                .map_err(|error| store.locate_error(error)),
        }
    }
}

/// The only name in `names`. If there are several `things`, it panics with a message about the
/// accessor that was `called`.
#[track_caller]
fn only<'a>(names: &[&'a str], things: &str, called: &str) -> Option<&'a str> {
    let count = names.len();
    assert!(
        count <= 1,
        "the graph has {count} {things}, so `{called}()` could mean any of them: use \
         `{called}_of(name)`"
    );
    names.first().copied()
}

fn graph_of<B: Backend, I: Id>(arrays: GraphArrays, backend: &B) -> Result<Graph<B, I>> {
    let num_nodes = arrays.num_nodes;
    check::fits_id::<I>("nodes", num_nodes)?;
    let sources = arrays.sources.into_buffer()?;
    let mut graph = match arrays.destinations {
        Destinations::Listed(ids) => {
            let nodes = Graph::builder(backend).node_type(PLAIN.0, num_nodes);
            nodes
                .relation(PLAIN, sources, ids.into_buffer()?)
                .build_unpacked()?
        }
        Destinations::Grouped(offsets) => {
            let shape = (num_nodes, num_nodes);
            let csr = match backend.graph_host() {
                Some(host) => Csr::new(&host, shape, offsets, sources),
                None => Csr::new(backend, shape, offsets, sources),
            };
            let csr = csr.map_err(graph_ops::suggest_host_memory)?;
            Graph::from_csr(backend, &csr)?
        }
    };
    graph = graph.read_from_file(arrays.inferred_count, arrays.undirected);
    if let Some(edge_types) = arrays.edge_types {
        graph = graph.with_edge_types(edge_types.types, edge_types.count)?;
    }
    graph = match arrays.times {
        Some(TimeValues::Whole(times)) => graph.with_edge_times(times)?,
        Some(TimeValues::Real(times)) => graph.with_edge_times(times)?,
        None => graph,
    };
    match arrays.weights {
        Some(Reals::F32(weights)) => graph.with_weights(weights),
        Some(Reals::F64(weights)) => graph.with_weights(weights),
        None => Ok(graph),
    }
}
