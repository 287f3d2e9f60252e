//! Counters are lengths and other single numbers that kernels write to device memory. Later kernels
//! read them there, so the host need not wait for each one, and one wait downloads them all.

use std::sync::Arc;

use graph_core::{Count, Result};

use super::CudaQueue;
use crate::abi::{self, Address};
use crate::driver::Memory;

/// Counters are allocated in pages of this many.
const COUNTERS_PER_PAGE: usize = 512;

/// A queue's counters, numbered in the order in which they were made. A counter is never reused.
#[derive(Default)]
pub struct Counters {
    pages: Vec<Arc<Memory>>,
    made: usize,
    /// The downloaded values of the counters that were made before the last wait.
    known: Vec<u64>,
}

impl Counters {
    fn address(&self, counter: usize) -> Address {
        self.pages[counter / COUNTERS_PER_PAGE].address()
            + (counter % COUNTERS_PER_PAGE * size_of::<u64>()) as u64
    }
}

impl CudaQueue {
    /// Makes a counter whose value will be at most `bound`, and returns it with its device address.
    /// A kernel that writes the value must be launched before the next wait.
    pub(super) fn counter(&mut self, bound: usize) -> Result<(Count, Address)> {
        let counter = self.counters.made;
        if counter == self.counters.pages.len() * COUNTERS_PER_PAGE {
            let page = self.allocate::<u64>(COUNTERS_PER_PAGE)?;
            self.counters.pages.push(page);
        }
        self.counters.made += 1;
        Ok((
            Count::Pending { counter, bound },
            self.counters.address(counter),
        ))
    }

    /// Returns the exact value of `count` if a wait has downloaded it, and otherwise `count`
    /// itself.
    pub(super) fn exact_if_known(&self, count: Count) -> Count {
        match count {
            Count::Pending { counter, .. } if counter < self.counters.known.len() => {
                Count::Exact(self.counters.known[counter] as usize)
            }
            _ => count,
        }
    }

    /// Returns an upper bound on `end - start`, where `start` and `end` are a list's length before
    /// and after picks were appended. Subtracting the bounds is valid because the bound of `end` is
    /// the bound of `start` plus the bound on the appended picks.
    pub(super) fn max_between(&self, start: Count, end: Count) -> usize {
        self.exact_if_known(end).bound() - self.exact_if_known(start).bound()
    }

    /// `count` as a kernel argument.
    pub(super) fn count(&self, count: Count) -> abi::Count {
        match self.exact_if_known(count) {
            Count::Exact(value) => abi::Count { counter: 0, value },
            Count::Pending { counter, .. } => abi::Count {
                counter: self.counters.address(counter),
                value: 0,
            },
        }
    }

    /// Waits for the stream, and downloads the counters whose values the host does not yet know.
    pub(super) fn synchronize(&mut self) -> Result<()> {
        let (stream, counters) = (
            self.stream.as_mut().expect("present until dropped"),
            &mut self.counters,
        );
        let mut next = counters.known.len();
        while next < counters.made {
            let end = counters
                .made
                .min((next / COUNTERS_PER_PAGE + 1) * COUNTERS_PER_PAGE);
            stream.download(counters.address(next), end - next)?;
            next = end;
        }
        stream.wait(self.sleeps)?;
        stream.take_downloads(&mut counters.known);
        Ok(())
    }

    /// Sets every byte of a new counter to `byte`, and calls `run` to launch kernels that reduce
    /// into that counter. Then waits, and returns the counter's value.
    pub(super) fn reduce(
        &mut self,
        byte: u8,
        run: impl FnOnce(&mut Self, Address) -> Result<()>,
    ) -> Result<usize> {
        let (result, address) = self.counter(usize::MAX)?;
        self.fill::<u64>(address, byte, 1)?;
        run(self, address)?;
        graph_core::MemoryOps::wait(self)?;
        Ok(self.exact_if_known(result).bound())
    }

    /// Calls [`reduce`](Self::reduce) for kernels that record the lowest position that passes some
    /// test. Returns `None` if no position does.
    pub(super) fn lowest_position(
        &mut self,
        run: impl FnOnce(&mut Self, Address) -> Result<()>,
    ) -> Result<Option<usize>> {
        Ok(Some(self.reduce(0xff, run)?).filter(|&position| position != usize::MAX))
    }
}
