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

use graph_core::{Backend, Cores, Result};

use driver::Device;
pub use driver::Streams;
use queue::CudaQueue;

/// The default number of workers, each with its own stream. One stream cannot fill a large GPU, and
/// a worker that sleeps while it waits needs about as long to wake up as its batch needs to run.
const WORKERS: usize = 8;

/// Half of a usual batch's time is the fixed cost of its launches. So a worker samples several
/// batches with the same launches, as many as take this much memory at worst.
const BYTES_TOGETHER: usize = 128 << 20;

/// The backend that works on one NVIDIA GPU. Clones share the device and its pooled memory.
///
/// Graphs are uploaded once, and results stay on the device until they are downloaded. It uses the
/// device's primary context, as PyTorch does, so their device pointers are interchangeable.
#[derive(Clone)]
pub struct Cuda(Arc<Device>);

impl Cuda {
    /// Opens the GPU with this number, counting from 0.
    ///
    /// # Errors
    ///
    /// `Backend` if there is no driver, it is older than release 580, there is no such device, or
    /// this process was forked from one that had used CUDA.
    pub fn new(device: usize) -> Result<Self> {
        Device::open(device).map(|device| Self(Arc::new(device)))
    }

    /// The device's product name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// How many kernels this backend and its clones have launched, for benchmarks.
    #[doc(hidden)]
    pub fn launches(&self) -> u64 {
        self.0.launches.load(Ordering::Relaxed)
    }
}

impl fmt::Debug for Cuda {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.0.context.location(), self.name())
    }
}

impl Backend for Cuda {
    type Queue = CudaQueue;

    fn queue(&self, cores: Cores) -> Result<CudaQueue> {
        CudaQueue::new(&self.0, cores)
    }

    fn workers(&self) -> usize {
        WORKERS
    }

    fn batches_together(&self, bytes: impl FnOnce() -> usize) -> usize {
        (BYTES_TOGETHER / bytes().max(1)).clamp(1, abi::FEW_JOBS)
    }
}
