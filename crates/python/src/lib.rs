//! `graph_sampling._native`, the private half of the Python package.
//!
//! The Python half has the signatures, the documentation and the checks of single values. This half
//! erases the backend and the id width, and keeps the library's memory safe from Python's arrays.

mod append;
mod array;
mod arrow;
mod backend;
mod batch;
mod call;
mod files;
mod graph;
mod loader;
mod matrix;
mod negatives;
mod ops;
mod sampler;
mod samplers;
mod seeds;
mod times;
mod transport;

/// The private half of graph_sampling.
#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        array::{Array, SpotCheck, end_loans},
        backend::Backend,
        batch::Batch,
        files::{IdTable, read_graph, read_seeds, verify_store, write_store},
        graph::{Graph, number_of},
        loader::{Epoch, Loader},
        matrix::Matrix,
        negatives::Negatives,
        ops::graphs::{GraphBatch, check_graph, to_block},
        ops::matrices::{convert, disjoint_union, partition, slice, sort_by_tag, transpose},
        ops::renumber::{count_unique, unique, unique_and_compact},
        ops::rows::{sample_rows, sample_rows_by_tag, sample_rows_by_type},
        sampler::Sampler,
    };

    /// Waits until the GPU memory that other libraries have released is back in its pool.
    #[pyo3::pyfunction]
    fn finish_drops(py: pyo3::Python<'_>) {
        py.detach(crate::array::finish_drops);
    }

    /// Runs the command with these arguments, and returns its exit status.
    #[pyo3::pyfunction]
    fn run_command(py: pyo3::Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
        py.detach(|| graph_sampling_cli::run(arguments))
    }

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
