//! The contract between the algorithms and the machines that run them.

use std::fmt::Debug;

use crate::{ArrayOps, MemoryOps, Result, SamplingOps};

/// Where sampling runs: a cheap, shared handle to the CPU's threads or to one GPU.
///
/// Use it as a bound to write code for any backend. Every backend gives the same bytes. The
/// trait's members are internal, so it cannot be implemented outside this project.
pub trait Backend: Clone + Debug + Send + Sync + 'static {
    /// What runs the primitives.
    #[doc(hidden)]
    type Queue: Queue;

    /// The backend that prepares graphs in host memory.
    #[doc(hidden)]
    type Host: Backend;

    /// That backend, if this one is a device whose graphs stay in host memory.
    #[doc(hidden)]
    fn graph_host(&self) -> Option<Self::Host> {
        None
    }

    /// Makes a queue for one batch or operation. Later calls are cheap, as they reuse resources.
    #[doc(hidden)]
    fn queue(&self, cores: Cores) -> Result<Self::Queue>;

    /// How many threads a loader should sample on.
    #[doc(hidden)]
    fn workers(&self) -> usize;

    /// How many batches one queue should sample together, if each may take this many bytes.
    #[doc(hidden)]
    fn batches_together(&self, _bytes: impl FnOnce() -> usize) -> usize {
        1
    }
}

/// How much of the CPU a queue may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cores {
    /// Only the calling thread, because other batches occupy the other cores.
    One,
    /// All of the backend's threads, for calls that are large enough to gain from them.
    All,
}

/// Runs primitives in order, perhaps after the calls that ask for them have returned.
///
/// A result may be passed straight to later primitives of the same queue, but may be read or handed
/// to a user only after [`wait`](MemoryOps::wait). Inputs must be [placed](MemoryOps::place) and
/// must meet each primitive's stated preconditions: `graph-ops` checks user data before it gets
/// here. Any input may be empty. Integers are compared and added as their zero-extended bits.
pub trait Queue: MemoryOps + SamplingOps + ArrayOps {}

impl<Q: MemoryOps + SamplingOps + ArrayOps> Queue for Q {}
