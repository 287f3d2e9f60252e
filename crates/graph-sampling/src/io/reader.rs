//! Reading graphs.

use std::path::Path;

use graph_core::check;
use graph_io::{Destinations, GraphArrays, Progress, ReadOptions, Times, Weights};

use super::{Column, IdTable};
use crate::{Backend, Csr, Graph, Id, Result};

/// Reads graphs from files. Messages name an option as the command's flag: `--skip-rows` is
/// [`skip_rows`](Self::skip_rows).
#[derive(Clone, Debug, Default)]
pub struct GraphReader {
    options: ReadOptions,
}

impl GraphReader {
    /// A reader of edges alone.
    pub fn new() -> Self {
        Self::default()
    }

    /// With `true`, reads edge weights and fails if there are none: a table's third column, a
    /// matrix's values or a folder's `weights.npy`. With `false`, leaves them out. By default they
    /// are read if [`columns`](Self::columns) has one for them.
    #[must_use]
    pub fn weighted(mut self, weighted: bool) -> Self {
        self.options.weighted = Some(weighted);
        self
    }

    /// Says whether the first row of a text file names the columns. By default the file decides,
    /// and one that leaves it in doubt is an error.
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
    /// type. The reverses follow all the file's edges, in the same order.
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

    /// Calls `report` now and then, on the thread that called [`read`](Self::read), with the bytes
    /// read so far and their total, which a pipe lacks. An error from it ends the reading.
    #[must_use]
    pub fn progress(
        mut self,
        report: impl Fn(u64, Option<u64>) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.options.progress = Progress::new(report);
        self
    }

    /// Reads one of these, which are told apart by their contents:
    ///
    /// - a text edge list or a Matrix Market coordinate file, plain or gzip;
    /// - a `.npy` or `.npz` array of shape `[2, E]` or `[E, 2]`, or SciPy's COO, CSR or CSC;
    /// - a Parquet file, or a folder of them;
    /// - a folder with `indptr.npy` and `indices.npy`, whose rows are destinations.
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
        graph_io::read_graph(path.as_ref(), &self.options).map(GraphFile)
    }
}

/// A graph that has been read and checked, but not yet given an id type and a backend.
#[derive(Clone, Debug)]
pub struct GraphFile(GraphArrays);

impl GraphFile {
    /// The number of nodes.
    pub fn num_nodes(&self) -> usize {
        self.0.num_nodes
    }

    /// The number of edges.
    pub fn num_edges(&self) -> usize {
        self.0.sources.count()
    }

    /// The file's own id for each node, unless its ids are the node numbers.
    pub fn id_table(&self) -> Option<&IdTable> {
        self.0.id_table.as_ref()
    }

    /// What the file calls each edge type, unless it has no types or has their numbers.
    pub fn edge_type_names(&self) -> Option<&IdTable> {
        self.0.edge_types.as_ref()?.names.as_ref()
    }

    /// The graph on `backend`, with the weights, times and types that were read. Ids are held in 32
    /// bits wherever the node count allows, and are copied only if `I` has another width.
    ///
    /// # Errors
    ///
    /// `Overflow` if the node count does not fit `I` or the graph does not fit the backend's memory.
    pub fn into_graph<B: Backend, I: Id>(self, backend: &B) -> Result<Graph<B, I>> {
        graph_of(self.0, backend)
    }
}

fn graph_of<B: Backend, I: Id>(arrays: GraphArrays, backend: &B) -> Result<Graph<B, I>> {
    let num_nodes = arrays.num_nodes;
    check::fits_id::<I>("nodes", num_nodes)?;
    let sources = arrays.sources.into_buffer()?;
    let mut graph = match arrays.destinations {
        Destinations::Listed(ids) => {
            Graph::from_edges(backend, num_nodes, sources, ids.into_buffer()?)?
        }
        Destinations::Grouped(offsets) => {
            let csr = Csr::new(backend, (num_nodes, num_nodes), offsets, sources)?;
            Graph::from_csr(backend, &csr)?
        }
    };
    if let Some(edge_types) = arrays.edge_types {
        graph = graph.with_edge_types(edge_types.types, edge_types.count)?;
    }
    graph = match arrays.times {
        Some(Times::I64(times)) => graph.with_edge_times(times)?,
        Some(Times::F64(times)) => graph.with_edge_times(times)?,
        None => graph,
    };
    match arrays.weights {
        Some(Weights::F32(weights)) => graph.with_weights(weights),
        Some(Weights::F64(weights)) => graph.with_weights(weights),
        None => Ok(graph),
    }
}
