//! One module for each sampler. PinSAGE and GraphSAINT build on walks.

mod cluster;
mod hgt;
mod neighbor;
mod pinsage;
mod saint;
mod walk;

pub use cluster::ClusterSampler;
pub use hgt::HgtSampler;
pub use neighbor::NeighborSampler;
pub use pinsage::PinSageSampler;
pub use saint::SaintSampler;
pub use walk::WalkSampler;
