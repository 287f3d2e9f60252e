//! The backend that was chosen at run time.

use graph_sampling::Cpu;
use pyo3::prelude::*;

use crate::call::{LONG, exception, run};

#[cfg(target_os = "linux")]
use backend_cuda::{Cuda, GraphMemory};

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

    /// The same device, with its graphs in host memory.
    fn with_host_graphs(&self) -> Self {
        match &self.0 {
            Chosen::Cpu(_) => self.clone(),
            #[cfg(target_os = "linux")]
            Chosen::Cuda(cuda, number) => {
                Self(Chosen::Cuda(cuda.graph_memory(GraphMemory::Host), *number))
            }
        }
    }

    fn empty_cache(&self, py: Python<'_>) -> PyResult<()> {
        match self.0.clone() {
            Chosen::Cpu(_) => Ok(()),
            #[cfg(target_os = "linux")]
            Chosen::Cuda(cuda, _) => run(py, LONG, move || cuda.empty_cache()),
        }
    }

    fn wait_for_default_stream(&self, py: Python<'_>) -> PyResult<()> {
        match &self.0 {
            Chosen::Cpu(_) => Ok(()),
            #[cfg(target_os = "linux")]
            Chosen::Cuda(cuda, _) => py
                .detach(|| cuda.wait_for_default_stream())
                .map_err(exception),
        }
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
