//! The backend that was chosen at run time.

use graph_sampling::Cpu;
use pyo3::prelude::*;

use crate::call::{LONG, exception, run};

#[cfg(target_os = "linux")]
use backend_cuda::Cuda;

#[pyclass(frozen, from_py_object, module = "graph_sampling._native")]
#[derive(Clone)]
pub struct Backend(pub Chosen);

#[derive(Clone)]
pub enum Chosen {
    Cpu(Cpu),
    /// With its number.
    #[cfg(target_os = "linux")]
    Cuda(Cuda, usize),
}

/// Evaluates `$body` with `$name` as the concrete backend.
macro_rules! on_backend {
    ($backend:expr, $name:ident => $body:expr) => {
        match &$backend.0 {
            $crate::backend::Chosen::Cpu($name) => $body,
            #[cfg(target_os = "linux")]
            $crate::backend::Chosen::Cuda($name, _) => $body,
        }
    };
}
pub(crate) use on_backend;

#[pymethods]
impl Backend {
    #[new]
    fn new(py: Python<'_>, cuda: Option<usize>, threads: Option<usize>) -> PyResult<Self> {
        match (cuda, threads) {
            (Some(number), _) => run(py, LONG, move || open(number)),
            (None, Some(threads)) => Cpu::with_threads(threads)
                .map(Chosen::Cpu)
                .map_err(exception),
            (None, None) => Ok(Chosen::Cpu(Cpu::new())),
        }
        .map(Self)
    }
}

fn open(number: usize) -> graph_sampling::Result<Chosen> {
    #[cfg(target_os = "linux")]
    return Ok(Chosen::Cuda(Cuda::new(number)?, number));
    #[cfg(not(target_os = "linux"))]
    Err(graph_core::error!(
        Backend,
        "cannot open CUDA device {number}: the CUDA backend needs Linux"
    ))
}
