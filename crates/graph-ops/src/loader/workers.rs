//! Threads that work ahead and deliver in order.

use std::collections::BTreeMap;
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

struct Shared<T> {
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
    /// Starts making items `0..len`, at most `prefetch` for each worker ahead of those taken.
    pub fn start(
        len: usize,
        workers: usize,
        prefetch: usize,
        make: Arc<dyn Fn(usize) -> Result<T> + Send + Sync>,
    ) -> Result<Self> {
        let ahead = workers.saturating_mul(prefetch);
        let state = Mutex::new(State {
            taken: 0,
            started: 0,
            len,
            made: BTreeMap::new(),
        });
        let mut started = Self {
            shared: Arc::new(Shared {
                state,
                ready: Condvar::new(),
                room: Condvar::new(),
            }),
            threads: Vec::new(),
            process: std::process::id(),
        };
        for worker in 0..workers.min(len) {
            let (shared, make) = (Arc::clone(&started.shared), Arc::clone(&make));
            let thread = Builder::new().name(format!("sampler-{worker}"));
            let thread = thread.spawn(move || shared.work(ahead, &*make));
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
        drop(state);
        room.notify_one();
        item.transpose()
    }
}

impl<T> Shared<T> {
    fn work(&self, ahead: usize, make: &dyn Fn(usize) -> Result<T>) {
        while let Some(number) = self.claim(ahead) {
            let item = catch_unwind(AssertUnwindSafe(|| make(number)))
                .unwrap_or_else(|_| Err(error!(Backend, "a worker panicked at batch {number}")));
            let mut state = self.lock();
            if item.is_err() {
                state.len = state.started;
            }
            state.made.insert(number, item);
            let is_next = number == state.taken;
            drop(state);
            if is_next {
                self.ready.notify_one();
            }
        }
    }

    /// Waits until a worker may start another item, and gives its number, or none if all are done.
    fn claim(&self, ahead: usize) -> Option<usize> {
        let is_full = |state: &mut State<T>| {
            state.started < state.len && state.started - state.taken >= ahead
        };
        let waited = self.room.wait_while(self.lock(), is_full);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        let number = (state.started < state.len).then_some(state.started)?;
        state.started += 1;
        Some(number)
    }

    fn lock(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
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
