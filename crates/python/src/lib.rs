//! `graph_sampling._native`, the private half of the Python package.
//!
//! The Python half has the signatures, the documentation and the checks of single values. This half
//! erases the backend and the id width, and keeps the library's memory safe from Python's arrays.

mod array;
mod backend;
mod batch;
mod call;
mod graph;
mod loader;
mod matrix;
mod sampler;

/// The private half of graph_sampling.
#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        array::Array,
        backend::Backend,
        batch::Batch,
        graph::Graph,
        loader::{Epoch, Loader},
        matrix::Matrix,
        sampler::Sampler,
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
