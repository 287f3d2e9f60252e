//! One module for each table of the report. Each prints the rows that the filters select.

pub mod against;
mod beside_peers;
pub mod beyond_memory;
pub mod convert;
pub mod cpu;
pub mod gpu;
pub mod large;
pub mod memory;
mod modes;
pub mod operations;
pub mod python;
pub mod shapes;
pub mod variants;
