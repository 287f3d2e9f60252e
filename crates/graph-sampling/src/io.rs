//! Graphs and seed nodes from files, and batches to them. This needs the `io` feature.
//!
//! ```
//! use graph_sampling::io::GraphReader;
//! use graph_sampling::{Graph, NeighborSampler, default_backend};
//!
//! # let path = std::env::temp_dir().join(format!("edges-{}.csv", std::process::id()));
//! std::fs::write(&path, "source,target\n0,2\n1,2\n")?;
//! let file = GraphReader::new().read(&path)?;
//! let graph: Graph<_, u32> = file.into_graph(&default_backend()?)?;
//! let batch = NeighborSampler::new(&graph, [10]).sample(&[2])?;
//! assert_eq!(batch.nodes().to_vec()?, [2, 0, 1]);
//! # std::fs::remove_file(path)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::io::{Seek, Write};
use std::path::Path;

use graph_core::check;
use graph_io::{Destinations, GraphArrays, NpzWriter, ReadOptions, Weights};

pub use graph_io::read_seeds;

use crate::{Backend, Batch, Csr, Graph, Id, Result};

/// Reads graphs from files.
#[derive(Clone, Debug, Default)]
pub struct GraphReader(ReadOptions);

impl GraphReader {
    /// A reader of edges alone.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets whether to read edge weights too: an edge list's third column, or a folder's
    /// `weights.npy`.
    #[must_use]
    pub fn weighted(mut self, weighted: bool) -> Self {
        self.0.weighted = weighted;
        self
    }

    /// Reads one of these, which are told apart by their contents:
    ///
    /// - a text edge list, plain or gzip, with a source and a destination on each line;
    /// - a `.npy` array of shape `[2, E]`, sources above destinations;
    /// - a folder with `indptr.npy` and `indices.npy`, whose rows are destinations.
    ///
    /// The first two have one node more than their largest id. Edge ids count the file's edges
    /// from 0.
    ///
    /// # Errors
    ///
    /// `Io` if a file cannot be read. `Format`, `Shape`, `OutOfRange` or `BadWeight` if it is not
    /// such a graph, and `Overflow` if the graph would not fit in memory.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<GraphFile> {
        graph_io::read_graph(path.as_ref(), &self.0).map(GraphFile)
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

    /// The graph on `backend`, with its weights if they were read. Ids are held in 32 bits wherever
    /// the node count allows, and are copied only if `I` has another width.
    ///
    /// # Errors
    ///
    /// `Overflow` if the node count does not fit `I` or the graph does not fit the backend's memory.
    pub fn into_graph<B: Backend, I: Id>(self, backend: &B) -> Result<Graph<B, I>> {
        let GraphArrays {
            num_nodes,
            sources,
            destinations,
            weights,
        } = self.0;
        check::fits_id::<I>("nodes", num_nodes)?;
        let sources = sources.into_buffer()?;
        let graph = match destinations {
            Destinations::Listed(ids) => {
                Graph::from_edges(backend, num_nodes, sources, ids.into_buffer()?)?
            }
            Destinations::Grouped(offsets) => {
                let csr = Csr::new(backend, (num_nodes, num_nodes), offsets, sources)?;
                Graph::from_csr(backend, &csr)?
            }
        };
        match weights {
            Some(Weights::F32(weights)) => graph.with_weights(weights),
            Some(Weights::F64(weights)) => graph.with_weights(weights),
            None => Ok(graph),
        }
    }
}

/// Writes a batch as a NumPy `.npz` archive of `int64` arrays: `nodes`, and for each hop `h` from 0
/// at the seeds, `src_h`, `dst_h` and `edge_ids_h`. Equal batches give equal bytes. Features,
/// labels and pairs are not written.
///
/// # Errors
///
/// `Io` if `writer` fails, `Backend` if the download from a device does, and `BadOption` for a
/// batch of a heterogeneous graph.
pub fn write_batch<I: Id>(writer: impl Write + Seek, batch: &Batch<I>) -> Result<()> {
    let (types, relations) = (batch.node_types().len(), batch.relations().len());
    graph_core::ensure!(
        (types, relations) == (1, 1),
        BadOption,
        "a batch file holds one node type and one relation, but this batch has {types} and {relations}"
    );
    let mut archive = NpzWriter::new(writer);
    archive.add_ids("nodes", &batch.nodes().to_host()?)?;
    for (hop, block) in batch.blocks().iter().enumerate() {
        archive.add_ids(&format!("src_{hop}"), &block.src().to_host()?)?;
        archive.add_ids(&format!("dst_{hop}"), &block.dst().to_host()?)?;
        archive.add_ids(&format!("edge_ids_{hop}"), &block.edge_ids().to_host()?)?;
    }
    archive.finish()
}
