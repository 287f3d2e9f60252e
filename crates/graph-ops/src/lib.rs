//! The algorithms of graph-sampling, generic over a backend.
//!
//! This crate promises no stability. Programs depend on `graph-sampling`.

mod fanout;
mod graph;
mod loader;
pub mod ops;
mod prepare;
mod sampler;

pub use fanout::Fanout;
pub use graph::Graph;
pub use loader::{Epoch, Loader};
pub use sampler::{Batch, Block, Layout, NeighborSampler};
