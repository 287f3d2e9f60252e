//! Lengths and other results that kernels leave on the device, and one wait brings back together.

use std::sync::Arc;

use graph_core::{Count, Result};

use super::CudaQueue;
use crate::abi::{self, Address};
use crate::driver::Memory;

/// Counters per allocation.
const PAGE: usize = 512;

/// A queue's counters, numbered in the order they were made. None is used twice.
#[derive(Default)]
pub struct Counters {
    pages: Vec<Arc<Memory>>,
    made: usize,
    /// The values of those that were made before the last wait.
    known: Vec<u64>,
}

impl Counters {
    fn address(&self, counter: usize) -> Address {
        self.pages[counter / PAGE].address() + (counter % PAGE * size_of::<u64>()) as u64
    }
}

impl CudaQueue {
    /// A count of at most `bound`, and its address, which a kernel must write before any wait.
    pub(super) fn counter(&mut self, bound: usize) -> Result<(Count, Address)> {
        let counter = self.counters.made;
        if counter == self.counters.pages.len() * PAGE {
            let page = self.allocate::<u64>(PAGE)?;
            self.counters.pages.push(page);
        }
        self.counters.made += 1;
        Ok((
            Count::Pending { counter, bound },
            self.counters.address(counter),
        ))
    }

    /// `count`, made exact if a wait has already brought it back.
    pub(super) fn settled(&self, count: Count) -> Count {
        match count {
            Count::Pending { counter, .. } if counter < self.counters.known.len() => {
                Count::Exact(self.counters.known[counter] as usize)
            }
            _ => count,
        }
    }

    /// The most that `end - start` can be, for the counts of some picks before and after more were
    /// added. The bound of such a count is the earlier bound plus that of the addition.
    pub(super) fn most_between(&self, start: Count, end: Count) -> usize {
        self.settled(end).bound() - self.settled(start).bound()
    }

    /// `count` as a kernel argument.
    pub(super) fn count(&self, count: Count) -> abi::Count {
        match self.settled(count) {
            Count::Exact(value) => abi::Count { counter: 0, value },
            Count::Pending { counter, .. } => abi::Count {
                counter: self.counters.address(counter),
                value: 0,
            },
        }
    }

    /// Waits for the stream, which makes every count so far known.
    pub(super) fn synchronize(&mut self) -> Result<()> {
        let (stream, counters) = (
            self.stream.as_mut().expect("present until dropped"),
            &mut self.counters,
        );
        let mut next = counters.known.len();
        while next < counters.made {
            let end = counters.made.min((next / PAGE + 1) * PAGE);
            stream.download(&self.device, counters.address(next), end - next)?;
            next = end;
        }
        stream.wait(self.sleeps)?;
        stream.take_downloads(&mut counters.known);
        Ok(())
    }

    /// Runs kernels that fold a result into a counter whose bytes all start as `byte`, and waits.
    pub(super) fn reduce(
        &mut self,
        byte: u8,
        run: impl FnOnce(&mut Self, Address) -> Result<()>,
    ) -> Result<usize> {
        let (result, address) = self.counter(usize::MAX)?;
        self.fill::<u64>(address, byte, 1)?;
        run(self, address)?;
        graph_core::MemoryOps::wait(self)?;
        Ok(self.settled(result).bound())
    }

    /// [`reduce`](Self::reduce) for kernels that keep the lowest position that they find.
    pub(super) fn lowest(
        &mut self,
        run: impl FnOnce(&mut Self, Address) -> Result<()>,
    ) -> Result<Option<usize>> {
        Ok(Some(self.reduce(0xff, run)?).filter(|&position| position != usize::MAX))
    }
}
