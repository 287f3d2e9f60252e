//! Memory that its owner may take back while worker threads are reading it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use crate::host_table::Pin;

const ENDED: u64 = 1 << 31;
const READERS: u64 = ENDED - 1;

/// The right to read some memory, until its owner ends it.
///
/// A read-write lock would not survive a fork: the child would wait for ever for readers that were
/// threads of its parent. So one atomic word holds the number of readers, whether the loan has
/// ended, and in its high half the id of the process that those readers belong to.
#[derive(Debug, Default)]
pub struct Loan {
    state: AtomicU64,
    /// Only readers lock this, until the loan has ended.
    pins: Mutex<Vec<Weak<Pin>>>,
}

/// Keeps the owner from taking the memory back until this is dropped.
pub struct Reading<'a>(Option<&'a Loan>);

impl Loan {
    /// Starts to read under `loan`, unless it has ended. Memory without a loan can always be read.
    pub fn read(loan: Option<&Self>) -> Option<Reading<'_>> {
        if let Some(Self { state, .. }) = loan {
            let join = |state: u64| {
                let readers = own_readers(state) + 1;
                (state & ENDED == 0).then(|| u64::from(std::process::id()) << 32 | readers)
            };
            state
                .try_update(Ordering::AcqRel, Ordering::Acquire, join)
                .ok()?;
        }
        Some(Reading(loan))
    }

    /// Refuses new readers, waits for those that have started, and unpins the memory. The driver
    /// would otherwise mistake whatever is allocated there next for the old pages.
    pub fn end(&self) {
        let last_reader = self.state.fetch_or(ENDED, Ordering::AcqRel) >> 32;
        while own_readers(self.state.load(Ordering::Acquire)) > 0 {
            std::thread::sleep(Duration::from_micros(200));
        }
        // A forked child has no pins, and may have inherited their locks.
        if last_reader == u64::from(std::process::id())
            && let Ok(mut pins) = self.pins.try_lock()
        {
            let live = pins.drain(..).filter_map(|pin| pin.upgrade());
            live.for_each(|pin| pin.end());
        }
    }

    /// Makes `pin` end with this loan. The caller must be reading.
    pub(crate) fn limit(&self, pin: &Arc<Pin>) {
        let mut pins = self.pins.lock().unwrap_or_else(PoisonError::into_inner);
        pins.retain(|pin| pin.strong_count() > 0);
        pins.push(Arc::downgrade(pin));
    }

    /// Whether it still takes new readers.
    pub fn is_open(&self) -> bool {
        self.state.load(Ordering::Acquire) & ENDED == 0
    }
}

fn own_readers(state: u64) -> u64 {
    let is_ours = state >> 32 == u64::from(std::process::id());
    if is_ours { state & READERS } else { 0 }
}

impl Drop for Reading<'_> {
    fn drop(&mut self) {
        if let Some(Loan { state, .. }) = self.0 {
            state.fetch_sub(1, Ordering::Release);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ending_waits_for_readers_and_refuses_new_ones() {
        let loan = Loan::default();
        let reading = Loan::read(Some(&loan));
        std::thread::scope(|scope| {
            let ending = scope.spawn(|| loan.end());
            while loan.is_open() {
                std::thread::yield_now();
            }
            assert!(Loan::read(Some(&loan)).is_none());
            assert!(!ending.is_finished());
            drop(reading);
        });
    }

    #[test]
    fn the_readers_of_another_process_are_not_waited_for() {
        let parent = u64::from(std::process::id() + 1);
        let loan = Loan::default();
        loan.state.store(parent << 32 | 3, Ordering::Relaxed);
        drop(Loan::read(Some(&loan)).unwrap());
        loan.end();
        assert!(!loan.is_open());
    }
}
