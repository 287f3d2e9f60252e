//! Threads that work ahead and deliver in order.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use graph_core::{Result, ensure, error};

/// Worker `w` of `n` makes items `w`, `w + n` and so on, each into its own bounded channel. Taking
/// from the channels in turn restores the order with no reordering buffer.
pub(super) struct Workers<T> {
    channels: Vec<Receiver<Result<T>>>,
    threads: Vec<JoinHandle<()>>,
    process: u32,
}

impl<T: Send + 'static> Workers<T> {
    /// Starts making items `0..len`. Each worker gets at most `prefetch` items ahead.
    pub fn start(
        len: usize,
        workers: usize,
        prefetch: usize,
        make: impl Fn(usize) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Self> {
        let (make, workers) = (Arc::new(make), workers.min(len));
        let mut started = Self {
            channels: Vec::new(),
            threads: Vec::new(),
            process: std::process::id(),
        };
        for worker in 0..workers {
            // A worker that is blocked on a full channel holds one more.
            let (sender, receiver) = sync_channel(prefetch.min(len.div_ceil(workers)) - 1);
            let make = Arc::clone(&make);
            let work = move || {
                for item in (worker..len).step_by(workers).map(&*make) {
                    let failed = item.is_err();
                    if sender.send(item).is_err() || failed {
                        break;
                    }
                }
            };
            let thread = Builder::new().name(format!("sampler-{worker}")).spawn(work);
            let thread =
                thread.map_err(|cause| error!(Backend, "cannot start worker {worker}: {cause}"))?;
            started.channels.push(receiver);
            started.threads.push(thread);
        }
        Ok(started)
    }

    /// Waits for item `number`, and gives none if `timeout` passes. Items must be taken in order.
    pub fn take(&self, number: usize, timeout: Duration) -> Result<Option<T>> {
        ensure!(
            self.process == std::process::id(),
            Backend,
            "this epoch's workers did not survive a fork: start the epoch in the child"
        );
        let worker = number % self.channels.len();
        match self.channels[worker].recv_timeout(timeout) {
            Ok(item) => item.map(Some),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(_) => Err(error!(
                Backend,
                "worker {worker} panicked at batch {number}"
            )),
        }
    }
}

impl<T> Drop for Workers<T> {
    fn drop(&mut self) {
        let parts = (
            std::mem::take(&mut self.channels),
            std::mem::take(&mut self.threads),
        );
        if self.process != std::process::id() {
            // After a fork the threads are gone, perhaps with a channel's lock.
            return std::mem::forget(parts);
        }
        // A worker stops when it finds its channel closed.
        drop(parts.0);
        for thread in parts.1 {
            let _reported_by_take = thread.join();
        }
    }
}
