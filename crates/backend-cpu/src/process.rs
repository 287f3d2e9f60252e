//! The threads and spare memory of a backend, kept apart for each process.
//!
//! A forked child has none of its parent's threads, and may inherit a lock that one of them held.
//! So it neither uses nor drops what the parent made, and makes its own.

use std::sync::{Arc, OnceLock};

use graph_core::host::{self, HostMemory};
use graph_core::{Pool, Result, error};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// The most idle memory that a pool keeps so that repeated large calls can reuse it: a fixed
/// amount, plus an amount for each thread.
const SPARE_BYTES: usize = 192 << 20;
const SPARE_BYTES_PER_THREAD: usize = 64 << 20;

/// Gathered features are far larger than the rest of a batch, and each worker has several batches
/// in flight. So they have their own pool, which keeps at most this much for each thread and at
/// most a quarter of the machine's memory.
const SPARE_FEATURE_BYTES_PER_THREAD: usize = 2 << 30;

/// Below this size, the allocator is faster than a pool.
pub const SMALLEST_POOLED_BYTES: usize = 16 << 10;

/// The memory of an id map's table, which the pool keeps for the next table.
pub struct SlotMemory {
    pub words: HostMemory<u32>,
    /// A value that is greater than any of `words`.
    pub ceiling: u32,
}

pub struct Process {
    pub threads: usize,
    pub lists: Arc<Pool<HostMemory<u64>>>,
    pub features: Arc<Pool<HostMemory<u64>>>,
    pub tables: Arc<Pool<Box<SlotMemory>>>,
    id: u32,
    helpers: OnceLock<ThreadPool>,
    child: OnceLock<Arc<Process>>,
}

impl Process {
    pub fn new(threads: usize) -> Arc<Self> {
        let spare = threads.saturating_mul(SPARE_BYTES_PER_THREAD);
        let features = threads.saturating_mul(SPARE_FEATURE_BYTES_PER_THREAD);
        Arc::new(Self {
            threads,
            lists: Pool::new(spare.saturating_add(SPARE_BYTES)),
            features: Pool::new(features.min(host::memory() / 4)),
            tables: Pool::new(spare.saturating_add(SPARE_BYTES_PER_THREAD)),
            id: std::process::id(),
            helpers: OnceLock::new(),
            child: OnceLock::new(),
        })
    }

    /// The state of the calling process, which is this one or a descendant.
    pub fn current(self: &Arc<Self>) -> Arc<Self> {
        // Process ids are reused, so an ancestor may have had the caller's id. Only the last state
        // in the chain of children can belong to the caller.
        match self.child.get() {
            Some(child) => child.current(),
            None if self.id == std::process::id() => self.clone(),
            None => self.child.get_or_init(|| Self::new(self.threads)).clone(),
        }
    }

    /// The threads that work alongside the calling thread. They are started on first use.
    pub fn helpers(&self) -> Result<&ThreadPool> {
        if let Some(helpers) = self.helpers.get() {
            return Ok(helpers);
        }
        let count = self.threads - 1;
        let helpers = ThreadPoolBuilder::new()
            .num_threads(count)
            .thread_name(|index| format!("graph-cpu-{index}"))
            .build()
            .map_err(|cause| error!(Backend, "cannot start {count} threads: {cause}"))?;
        Ok(self.helpers.get_or_init(|| helpers))
    }

    #[cfg(test)]
    pub fn has_helpers(&self) -> bool {
        self.helpers.get().is_some()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.child.get().is_some() || self.id != std::process::id() {
            let pools = (
                self.lists.clone(),
                self.features.clone(),
                self.tables.clone(),
            );
            std::mem::forget((self.helpers.take(), pools));
        }
    }
}
