//! The CPU's queue, which gives the primitives their memory and their threads.

use std::ops::Range;
use std::sync::Arc;

use graph_core::host::{self, HostMemory};
use graph_core::{Buffer, Count, List, Location, MemoryOps, Number, Pool, Result, View};

use crate::process::{Process, SMALLEST_POOLED_BYTES};
use crate::threads::{LoopThreads, MinChunk};

/// The CPU backend's queue. Nothing is deferred: each primitive has finished when it returns.
pub struct CpuQueue {
    pub(crate) process: Arc<Process>,
    pub(crate) threads: usize,
}

impl CpuQueue {
    /// The threads for a loop over `len` elements: one for each `min_chunk` elements, up to the
    /// queue's limit.
    pub(crate) fn loop_threads(&self, len: usize, min_chunk: MinChunk) -> LoopThreads<'_> {
        LoopThreads {
            process: &self.process,
            count: (len / min_chunk as usize).clamp(1, self.threads),
        }
    }

    /// A list of `len` elements whose values are left over from earlier use.
    pub(crate) fn unfilled_list<T: Number>(&self, len: usize) -> Result<List<T>> {
        self.unfilled_list_from(&self.process.lists, len)
    }

    /// As [`Self::unfilled_list`], but a large list takes its memory from `pool`.
    pub(crate) fn unfilled_list_from<T: Number>(
        &self,
        pool: &Arc<Pool<HostMemory<u64>>>,
        len: usize,
    ) -> Result<List<T>> {
        let bytes = len.saturating_mul(size_of::<T>());
        let mut list = if bytes < SMALLEST_POOLED_BYTES {
            List::on_host(vec![0; bytes.div_ceil(8)])
        } else {
            host::ensure_fits(bytes)?;
            let allocate = |bytes| HostMemory::for_a_pool(bytes / 8);
            List::on_host(pool.take(bytes, allocate)?)
        };
        list.set_count(Count::Exact(len));
        Ok(list)
    }

    /// A list of `len` elements, each chunk of which `fill` writes.
    pub(crate) fn filled<T: Number>(
        &self,
        len: usize,
        min_chunk: MinChunk,
        fill: impl Fn(Range<usize>, &mut [T]) + Sync,
    ) -> Result<List<T>> {
        let mut list = self.unfilled_list(len)?;
        let threads = self.loop_threads(len, min_chunk);
        threads.for_chunks(elements_mut(&mut list), fill)?;
        Ok(list)
    }
}

/// The elements of a list, without its spare room.
pub fn elements_mut<T: Number>(list: &mut List<T>) -> &mut [T] {
    let len = list.count().bound();
    &mut list.room_mut()[..len]
}

/// Turns a list into a buffer of its elements.
pub fn finished<T: Number>(list: List<T>) -> Buffer<T> {
    let len = list.count().bound();
    list.into_buffer(len)
}

impl MemoryOps for CpuQueue {
    const DEFERRED: bool = false;

    fn location(&self) -> Location {
        Location::Host
    }

    fn ensure_fits(&self, bytes: usize) -> Result<()> {
        host::ensure_fits(bytes)
    }

    fn list<T: Number>(&mut self, capacity: usize) -> Result<List<T>> {
        let mut list = self.unfilled_list(capacity)?;
        list.set_count(Count::Exact(0));
        Ok(list)
    }

    fn append<T: Number>(&mut self, list: &mut List<T>, elements: View<'_, T>) -> Result<()> {
        let (start, elements) = (list.count().bound(), elements.host());
        list.set_count(Count::Exact(start + elements.len()));
        let threads = self.loop_threads(elements.len(), MinChunk::Streaming);
        threads.for_chunks(&mut elements_mut(list)[start..], |range, chunk| {
            chunk.copy_from_slice(&elements[range]);
        })
    }

    fn wait(&mut self) -> Result<()> {
        Ok(())
    }

    fn resolve(&mut self, count: Count) -> Result<usize> {
        Ok(count.bound())
    }
}
