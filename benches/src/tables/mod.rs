//! One module for each table of the report. Each prints the rows that the filters select.

mod beside_peers;
pub mod beyond_memory;
pub mod convert;
pub mod cpu;
pub mod gpu;
pub mod large;
pub mod memory;
pub mod operations;
pub mod python;
pub mod shapes;
pub mod variants;
mod ways;

use crate::run::Run;

/// By what share two samplers' mean edges per batch may differ, since their draws do.
fn edge_tolerance(run: &Run) -> f64 {
    if run.options.quick { 0.2 } else { 0.02 }
}
