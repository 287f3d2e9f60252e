//! Frees memory on a thread of its own. The driver may wait for all of the device's work before it
//! frees anything, and neither a worker nor the training loop should wait with it.

use std::sync::OnceLock;
use std::sync::mpsc::{Sender, channel};

type Job = Box<dyn FnOnce() + Send>;

/// Runs `job` after all earlier ones. The process must not be a forked child, which has no thread.
pub fn later(job: impl FnOnce() + Send + 'static) {
    static JOBS: OnceLock<Sender<Job>> = OnceLock::new();
    let jobs = JOBS.get_or_init(|| {
        let (sender, receiver) = channel::<Job>();
        let thread = std::thread::Builder::new().name("graph-cuda-free".into());
        let _or_sending_fails = thread.spawn(|| receiver.into_iter().for_each(|job| job()));
        sender
    });
    if let Err(unsent) = jobs.send(Box::new(job)) {
        unsent.0();
    }
}

/// Waits for the jobs that [`later`] has been given so far.
pub fn finish() {
    let (sender, dropped) = channel::<()>();
    later(move || drop(sender));
    let _always_an_error = dropped.recv();
}
