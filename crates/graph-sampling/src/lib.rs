//! Fast, reproducible mini-batch sampling for graph neural networks, on CPU and GPU.
//!
//! Build a [`Graph`] on a [`Backend`], describe the hops with a [`NeighborSampler`], and iterate
//! over the [`Batch`]es of its [`Loader`]. Every backend and thread count gives the same bytes.
//!
//! ```
//! use graph_sampling::{Cpu, Fanout, Graph, NeighborSampler};
//!
//! // Edges 0 to 3 are 2 -> 1, 0 -> 2, 1 -> 0 and 0 -> 1.
//! let graph = Graph::from_edges(&Cpu::new(), 3, [2u32, 0, 1, 0], [1, 2, 0, 1])?;
//! let batch = NeighborSampler::new(&graph, [Fanout::All]).sample(&[1])?;
//!
//! assert_eq!(batch.nodes().to_vec()?, [1, 2, 0]);
//! assert_eq!(batch.src().to_vec()?, [1, 2]); // positions in `nodes`
//! assert_eq!(batch.dst().to_vec()?, [0, 0]);
//! assert_eq!(batch.edge_ids().to_vec()?, [0, 3]);
//! # Ok::<(), graph_sampling::Error>(())
//! ```
//!
//! [`WalkSampler`], [`ClusterSampler`], [`SaintSampler`], [`HgtSampler`] and [`PinSageSampler`] have
//! loaders of the same kind.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `cpu` (default) | `Cpu` |
//! | `cuda` | `Cuda`, which becomes the default backend. The driver is loaded on first use |
//! | `cuda-linked` | The same, but linked to the driver: for programs that call CUDA themselves |
//! | `io` | The `io` module, which reads and writes files |

#[cfg(feature = "io")]
pub mod io;
pub mod ops;

#[cfg(feature = "cpu")]
pub use backend_cpu::Cpu;
#[cfg(feature = "cuda")]
pub use backend_cuda::{Cuda, GraphMemory};
#[doc(hidden)]
pub use graph_core::host::{memory, reserve, spare_addresses};
pub use graph_core::{
    Backend, Buffer, Coo, Csr, Element, Error, ErrorKind, FeatureAccess, FeaturePath, Features,
    Float, Id, Integer, Location, Reduction, Result,
};
pub use graph_ops::{
    Batch, Block, ClusterSampler, Epoch, Exclude, Fanout, Graph, GraphBuilder, HgtSampler, Layout,
    LinkSeeds, Loader, Negatives, NeighborSampler, NewEdges, NewNodes, NodeSeeds, NodeTypeRef,
    Pairs, PinSageSampler, RelationRef, SaintSampler, SampledEdges, SampledNodes, Share, Subgraph,
    Temporal, Time, WalkSampler, Walks,
};
#[doc(no_inline)]
pub use half::{bf16, f16};

/// The type of [`default_backend`].
#[cfg(feature = "cuda")]
pub type DefaultBackend = Cuda;

/// The type of [`default_backend`].
#[cfg(all(feature = "cpu", not(feature = "cuda")))]
pub type DefaultBackend = Cpu;

/// CUDA device 0 if the `cuda` feature is on, and otherwise the CPU with all its cores.
///
/// # Errors
///
/// `Backend` if the feature is on and that device cannot be used. It never falls back to the CPU.
#[cfg(any(feature = "cpu", feature = "cuda"))]
pub fn default_backend() -> Result<DefaultBackend> {
    #[cfg(feature = "cuda")]
    return Cuda::new(0);
    #[cfg(not(feature = "cuda"))]
    Ok(Cpu::new())
}

#[cfg(all(doctest, not(feature = "cuda")))]
#[doc = include_str!("../../../README.md")]
struct Readme;
