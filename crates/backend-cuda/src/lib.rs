//! The CUDA backend of graph-sampling.
//!
//! `driver` wraps the CUDA driver and holds all the unsafe code. `queue` turns each primitive into
//! launches of the kernels in the repository's `kernels/`, which are compiled into `ptx/`.
//!
//! This crate promises no stability. Programs depend on `graph-sampling`.

mod abi;
mod driver;
mod queue;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use backend_cpu::Cpu;
use graph_core::{Backend, Cores, Result};

use driver::Device;
pub use driver::{Driver, Fence, Streams};
use queue::CudaQueue;

/// The default number of workers, each with its own stream. One stream cannot fill a large GPU, and
/// a worker that sleeps while it waits needs about as long to wake up as its batch needs to run.
const WORKERS: usize = 8;

/// Half of a usual batch's time is the fixed cost of its launches. So a worker samples several
/// batches with the same launches, as many as take this much memory at worst.
const BYTES_TOGETHER: usize = 128 << 20;

/// Where a [`Cuda`] backend keeps the graphs that are made with it. The batches are the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GraphMemory {
    /// In the GPU's memory, which is fastest.
    #[default]
    Device,
    /// In pinned host memory, from which the GPU reads the edges that it picks. The CPU prepares
    /// the graph, so its arrays must be given on the host. Offsets are copied to the GPU if they
    /// take at most a quarter of it.
    Host,
}

/// The backend that works on one NVIDIA GPU. Clones share the device and its pooled memory.
///
/// Graphs are uploaded once, and results stay on the device until they are downloaded. It uses the
/// device's primary context, as PyTorch does, so their device pointers are interchangeable.
#[derive(Clone)]
pub struct Cuda {
    device: Arc<Device>,
    graph_memory: GraphMemory,
}

impl Cuda {
    /// Opens the GPU with this number, counting from 0.
    ///
    /// # Errors
    ///
    /// `Backend` if there is no driver, it is older than release 525, there is no such device, or
    /// this process was forked from one that had used CUDA.
    pub fn new(device: usize) -> Result<Self> {
        Ok(Self {
            device: Arc::new(Device::open(device)?),
            graph_memory: GraphMemory::default(),
        })
    }

    /// A clone whose graphs are kept in this memory.
    #[must_use]
    pub fn graph_memory(&self, graph_memory: GraphMemory) -> Self {
        Self {
            graph_memory,
            ..self.clone()
        }
    }

    /// Gives the memory that is kept for later batches back to the driver, so that other libraries
    /// can have it. That may wait for all the work on the GPU.
    ///
    /// # Errors
    ///
    /// `Backend` in a forked child.
    pub fn empty_cache(&self) -> Result<()> {
        self.device.empty_cache()
    }

    /// The device's product name.
    pub fn name(&self) -> &str {
        &self.device.name
    }

    /// The bytes of memory that the device has in all.
    #[doc(hidden)]
    pub fn memory(&self) -> usize {
        self.device.total_bytes
    }

    /// How many kernels this backend and its clones have launched, for benchmarks.
    #[doc(hidden)]
    pub fn launches(&self) -> u64 {
        self.device.launches.load(Ordering::Relaxed)
    }
}

impl fmt::Debug for Cuda {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.device.context.location(), self.name())
    }
}

impl Backend for Cuda {
    type Queue = CudaQueue;
    type Host = Cpu;

    fn graph_host(&self) -> Option<Cpu> {
        (self.graph_memory == GraphMemory::Host).then(|| self.device.host.clone())
    }

    fn queue(&self, cores: Cores) -> Result<CudaQueue> {
        CudaQueue::new(&self.device, cores)
    }

    fn workers(&self) -> usize {
        WORKERS
    }

    fn batches_together(&self, bytes: impl FnOnce() -> usize) -> usize {
        (BYTES_TOGETHER / bytes().max(1)).clamp(1, abi::FEW_JOBS)
    }
}
