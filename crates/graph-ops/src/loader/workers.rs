//! Threads that work ahead and deliver in order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use graph_core::{Result, ensure, error};

/// Threads that make numbered items. Whichever worker is free makes the next item, so a worker on a
/// busy core does not hold up the others.
pub(super) struct Workers<T> {
    shared: Arc<Shared<T>>,
    threads: Vec<JoinHandle<()>>,
    process: u32,
}

/// How many items a worker makes in one call, and how many may be started ahead of those taken.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    pub together: usize,
    pub ahead: usize,
}

/// Makes the items with these numbers.
type Make<T> = dyn Fn(Range<usize>) -> Result<Vec<T>> + Send + Sync;

struct Shared<T> {
    pace: Pace,
    state: Mutex<State<T>>,
    /// Signals that the next item in order has been made.
    ready: Condvar,
    /// Signals that a worker may start another item, or that there are no more.
    room: Condvar,
}

struct State<T> {
    /// How many items have been taken, have been started, and will be in all.
    taken: usize,
    started: usize,
    len: usize,
    made: BTreeMap<usize, Result<T>>,
}

impl<T: Send + 'static> Workers<T> {
    /// Starts making items `0..len`.
    pub fn start(len: usize, workers: usize, pace: Pace, make: Arc<Make<T>>) -> Result<Self> {
        let state = Mutex::new(State {
            taken: 0,
            started: 0,
            len,
            made: BTreeMap::new(),
        });
        let mut started = Self {
            shared: Arc::new(Shared {
                pace,
                state,
                ready: Condvar::new(),
                room: Condvar::new(),
            }),
            threads: Vec::new(),
            process: std::process::id(),
        };
        for worker in 0..workers.min(len.div_ceil(pace.together)) {
            let (shared, make) = (Arc::clone(&started.shared), Arc::clone(&make));
            let thread = Builder::new().name(format!("sampler-{worker}"));
            let thread = thread.spawn(move || shared.work(&*make));
            let thread =
                thread.map_err(|cause| error!(Backend, "cannot start worker {worker}: {cause}"))?;
            started.threads.push(thread);
        }
        Ok(started)
    }

    /// Waits for the next item, and gives none if `timeout` passes.
    pub fn take(&self, timeout: Duration) -> Result<Option<T>> {
        ensure!(
            self.process == std::process::id(),
            Backend,
            "this epoch's workers did not survive a fork: start the epoch in the child"
        );
        let Shared { ready, room, .. } = &*self.shared;
        let is_missing = |state: &mut State<T>| !state.made.contains_key(&state.taken);
        let waited = ready.wait_timeout_while(self.shared.lock(), timeout, is_missing);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let number = state.taken;
        let item = state.made.remove(&number);
        state.taken += usize::from(item.is_some());
        let has_room = !state.is_full(self.shared.pace);
        drop(state);
        if has_room {
            room.notify_one();
        }
        item.transpose()
    }
}

impl<T> State<T> {
    /// The items that the next free worker will make.
    fn next(&self, pace: Pace) -> Range<usize> {
        self.started..self.len.min(self.started + pace.together)
    }

    /// Whether there are more items, but starting them would go too far ahead.
    fn is_full(&self, pace: Pace) -> bool {
        let next = self.next(pace);
        !next.is_empty() && next.end - self.taken > pace.ahead
    }
}

impl<T> Shared<T> {
    fn work(&self, make: &Make<T>) {
        while let Some(numbers) = self.claim() {
            let items = make_each(make, numbers.clone());
            let mut state = self.lock();
            if items.iter().any(Result::is_err) {
                state.len = state.len.min(state.started);
            }
            let is_next = numbers.start == state.taken;
            state.made.extend(numbers.zip(items));
            drop(state);
            if is_next {
                self.ready.notify_one();
            }
        }
    }

    /// Waits until a worker may start more items, and gives their numbers, or none if all are done.
    fn claim(&self) -> Option<Range<usize>> {
        let waited = (self.room).wait_while(self.lock(), |state| state.is_full(self.pace));
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        let numbers = Some(state.next(self.pace)).filter(|numbers| !numbers.is_empty())?;
        state.started = numbers.end;
        Some(numbers)
    }

    fn lock(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The items with these numbers. If they fail together they are made one by one, so that the error
/// comes in the place of the item that causes it.
fn make_each<T>(make: &Make<T>, numbers: Range<usize>) -> Vec<Result<T>> {
    let first = numbers.start;
    let items = catch_unwind(AssertUnwindSafe(|| make(numbers.clone())))
        .unwrap_or_else(|_| Err(error!(Backend, "a worker panicked at batch {first}")));
    match items {
        Ok(items) => items.into_iter().map(Ok).collect(),
        Err(error) if numbers.len() == 1 => vec![Err(error)],
        Err(_) => Vec::from_iter(numbers.flat_map(|number| make_each(make, number..number + 1))),
    }
}

impl<T> Drop for Workers<T> {
    fn drop(&mut self) {
        let threads = std::mem::take(&mut self.threads);
        if self.process != std::process::id() {
            // After a fork the threads are gone, perhaps with the lock.
            return std::mem::forget((threads, Arc::clone(&self.shared)));
        }
        self.shared.lock().len = 0;
        self.shared.room.notify_all();
        for thread in threads {
            let _reported_by_take = thread.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_among_items_made_together_comes_in_its_own_place() {
        let make = |numbers: Range<usize>| {
            ensure!(!numbers.contains(&6), Overflow, "too large");
            Ok(Vec::from_iter(numbers))
        };
        let items = make_each(&make, 4..8).into_iter().map(Result::ok);
        assert_eq!(Vec::from_iter(items), [Some(4), Some(5), None, Some(7)]);
    }
}
