//! The algorithms of graph-sampling, generic over a backend.
//!
//! This crate promises no stability. Programs depend on `graph-sampling`.

mod arrays;
mod attributes;
mod batch;
mod fanout;
mod graph;
mod loader;
mod numbering;
pub mod ops;
mod prepare;
mod sampler;
mod seeds;
mod time;

pub use batch::{Batch, Block, Pairs, SampledEdges, SampledNodes};
pub use fanout::Fanout;
pub use graph::{Graph, GraphBuilder, NodeTypeRef, RelationRef, fingerprint, from_parts, to_parts};
pub use loader::{Epoch, Loader, Share};
pub use sampler::{Layout, NeighborSampler, Subgraph};
pub use seeds::{Exclude, LinkSeeds, Negatives, NodeSeeds};
pub use time::{Instant, Temporal, Time, Times};
