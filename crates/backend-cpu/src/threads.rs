//! Running one loop on several threads.
//!
//! The calling thread works too, and each thread takes the next part of the loop when it has
//! finished its last. So a thread that wakes late costs little, and parts of unequal cost even out.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use graph_core::Result;

use crate::process::Process;

/// The elements in one part of a loop.
pub const CHUNK: usize = 1 << 14;

/// The fewest elements for each thread that make waking the thread worthwhile.
#[derive(Clone, Copy)]
pub enum MinChunk {
    /// For loops that read and write in order.
    Streaming = 1 << 17,
    /// For loops that may miss the cache on every element.
    Random = 1 << 14,
}

/// The threads that one loop runs on.
#[derive(Clone, Copy)]
pub struct LoopThreads<'a> {
    pub process: &'a Process,
    pub count: usize,
}

impl LoopThreads<'_> {
    /// Runs `work` on each of `parts`, which are handed out in order.
    pub fn for_each<P>(
        self,
        parts: impl Iterator<Item = P> + Send,
        work: impl Fn(P) + Sync,
    ) -> Result<()> {
        let parts = Mutex::new(parts);
        let next = || parts.lock().unwrap_or_else(PoisonError::into_inner).next();
        self.on_every_thread(&|| std::iter::from_fn(next).for_each(&work))
    }

    /// Runs `work` on each chunk of `elements`, along with the chunk's positions.
    pub fn for_chunks<T: Send>(
        self,
        elements: &mut [T],
        work: impl Fn(Range<usize>, &mut [T]) + Sync,
    ) -> Result<()> {
        let parts = chunks(elements.len(), CHUNK).zip(elements.chunks_mut(CHUNK));
        self.for_each(parts, |(range, chunk)| work(range, chunk))
    }

    /// Runs `work` on each of `parts`, and returns the results in order.
    pub fn map<P, R: Default + Send>(
        self,
        parts: impl ExactSizeIterator<Item = P> + Send,
        work: impl Fn(P) -> R + Sync,
    ) -> Result<Vec<R>> {
        let mut results: Vec<R> = (0..parts.len()).map(|_| R::default()).collect();
        self.for_each(parts.zip(&mut results), |(part, result)| {
            *result = work(part);
        })?;
        Ok(results)
    }

    /// Cuts the segments that `offsets` delimit into runs of consecutive segments, to be shared
    /// among the threads. A run ends once it has `CHUNK` entries or `CHUNK` segments. A single
    /// thread gets one run.
    pub fn runs(self, offsets: &[u64]) -> impl Iterator<Item = Range<usize>> + Send {
        let segments = offsets.len().saturating_sub(1);
        let budget = if self.count == 1 { usize::MAX } else { CHUNK };
        let mut end = 0usize;
        std::iter::from_fn(move || {
            let start = end;
            let window = &offsets[start..segments.min(start.saturating_add(budget))];
            let first = window.first()?;
            end += window.partition_point(|offset| offset - first < budget as u64);
            Some(start..end)
        })
    }

    fn on_every_thread(self, job: &(dyn Fn() + Sync)) -> Result<()> {
        if self.count == 1 {
            job();
        } else {
            self.process.helpers()?.in_place_scope(|scope| {
                (1..self.count).for_each(|_| scope.spawn(|_| job()));
                job();
            });
        }
        Ok(())
    }
}

/// `0..len` in ranges of `size`, and a shorter last one.
pub fn chunks(len: usize, size: usize) -> impl ExactSizeIterator<Item = Range<usize>> + Send {
    let starts = (0..len).step_by(size);
    starts.map(move |start| start..len.min(start + size))
}

/// Takes the first `len` elements off `rest`.
pub fn split_off<'a, T>(rest: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    rest.split_off_mut(..len).expect("parts fit their whole")
}
