//! One module for each sampler.

mod neighbor;

pub use neighbor::NeighborSampler;
