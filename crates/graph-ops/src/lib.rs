//! The algorithms of graph-sampling, generic over a backend.
//!
//! Each module imports only those before it in this order: `arrays`, `graph`, `batch`, `seeds`,
//! `builder`, `loader`, `samplers`, `ops`.
//!
//! This crate promises no stability. Programs depend on `graph-sampling`.

mod arrays;
mod batch;
mod builder;
mod graph;
mod loader;
pub mod ops;
mod samplers;
mod seeds;

pub use arrays::time::{Instant, Time, Times};
pub use batch::{Batch, Block, Pairs, SampledEdges, SampledNodes, Walks};
pub use builder::{Fanout, Layout, Subgraph};
pub use graph::{
    Graph, GraphBuilder, NewEdges, NewNodes, NodeTypeRef, RelationRef, Transport, fingerprint,
    from_parts, from_shard, number_of, suggest_host_memory, to_parts,
};
pub use loader::{BatchId, Epoch, Loader, Share};
pub use samplers::{
    ClusterSampler, HgtSampler, NeighborSampler, PinSageSampler, SaintSampler, WalkSampler,
};
pub use seeds::{Exclude, LinkSeeds, Negatives, NodeSeeds, Temporal};
