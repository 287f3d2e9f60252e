//! The backend that was chosen at run time.

use backend_cuda::{Cuda, GraphMemory};
use graph_sampling::Cpu;
use pyo3::prelude::*;

use crate::call::{LONG, exception, run};

#[pyclass(frozen, from_py_object, module = "graph_sampling._native")]
#[derive(Clone)]
pub struct Backend(pub Chosen);

#[derive(Clone)]
pub enum Chosen {
    Cpu(Cpu),
    /// With its number.
    Cuda(Cuda, usize),
}

/// Evaluates `$body` with `$name` as the concrete backend.
macro_rules! on_backend {
    ($backend:expr, $name:ident => $body:expr) => {
        match &$backend.0 {
            $crate::backend::Chosen::Cpu($name) => $body,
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
            (Some(number), _) => run(py, LONG, move || {
                Ok(Chosen::Cuda(Cuda::new(number)?, number))
            }),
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
            Chosen::Cuda(cuda, number) => {
                Self(Chosen::Cuda(cuda.graph_memory(GraphMemory::Host), *number))
            }
        }
    }

    fn empty_cache(&self, py: Python<'_>) -> PyResult<()> {
        match self.0.clone() {
            Chosen::Cpu(_) => Ok(()),
            Chosen::Cuda(cuda, _) => run(py, LONG, move || cuda.empty_cache()),
        }
    }

    fn wait_for_default_stream(&self, py: Python<'_>) -> PyResult<()> {
        match &self.0 {
            Chosen::Cpu(_) => Ok(()),
            Chosen::Cuda(cuda, _) => py
                .detach(|| cuda.wait_for_default_stream())
                .map_err(exception),
        }
    }
}
