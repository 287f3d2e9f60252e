//! One module for each table of the report. Each prints the rows that the filters select.

pub mod against;
mod beside_peers;
pub mod beyond_memory;
pub mod convert;
pub mod cpu;
pub mod gpu;
pub mod hard_cases;
pub mod host_memory;
pub mod large;
pub mod launches;
pub mod memory;
mod modes;
pub mod operations;
pub mod python;
pub mod samplers;
pub mod scaling;
pub mod serving;
pub mod shapes;
pub mod sharding;
pub mod step;
pub mod variants;
