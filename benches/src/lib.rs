//! The benchmarks of graph-sampling. `docs/internals/benchmarks.md` gives the method.

pub mod chart;
mod cli;
pub mod dataset;
pub mod equal;
mod floor;
pub mod generate;
pub mod operations;
pub mod options;
mod peers;
mod report;
mod rounds;
pub mod run;
mod sampling;
mod shapes;
mod system;
pub mod tables;
mod timing;
mod variants;
pub mod workload;
