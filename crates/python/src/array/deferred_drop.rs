//! Keeps GPU memory that another library has returned until that library's kernels have finished.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, OnceLock, PoisonError};

use backend_cuda::{Fence, Streams};
use graph_sampling::Buffer;

use crate::backend::{Backend, Chosen};
use crate::call::spawn;

/// The memory of some tensors.
type Held = Vec<Buffer<u8>>;

enum Job {
    /// Memory that its consumer has released, and the end of the work that may still read it.
    Release(Fence, Held),
    /// Dropping the sender says that all earlier jobs are done.
    Report(#[expect(dead_code, reason = "held until its turn")] Sender<()>),
}

struct Collector {
    process: u32,
    sender: Sender<Job>,
    /// What was released while its streams were being captured, by device and streams. It goes with
    /// the next tensor that is released on them.
    parked: Mutex<BTreeMap<(usize, Streams), Held>>,
}

static COLLECTOR: OnceLock<Collector> = OnceLock::new();

/// Drops `bytes` once the work that their consumer has queued so far is done. `stream` is the
/// consumer's, or 0 for the default stream. It is `None` if the consumer may destroy it.
///
/// A consumer lets go of a tensor as soon as it has queued the last kernel that reads it, and a
/// later batch would overwrite it on another stream. Waiting here would stall the training loop.
pub fn drop_when_idle(backend: &Backend, bytes: Buffer<u8>, stream: Option<usize>) {
    let Chosen::Cuda(cuda, number) = &backend.0 else {
        return;
    };
    let collector = COLLECTOR.get_or_init(|| {
        let (sender, receiver): (_, Receiver<Job>) = channel();
        let _or_sending_fails = spawn(Box::new(move || receiver.into_iter().for_each(Job::run)));
        Collector {
            process: std::process::id(),
            sender,
            parked: Mutex::default(),
        }
    });
    // A forked child has no collector thread, and cannot use CUDA anyway.
    if collector.process != std::process::id() {
        return;
    }
    let streams = match stream {
        Some(0) => Streams::Default,
        Some(handle) => Streams::Lasting(handle),
        None => Streams::All,
    };
    let mut parked = (collector.parked.lock()).unwrap_or_else(PoisonError::into_inner);
    let held = parked.entry((*number, streams)).or_default();
    held.push(bytes);
    // SAFETY: Python names only streams of the tensor's device that are never destroyed.
    if let Ok(Some(fence)) = unsafe { cuda.fence(streams) }
        && let Err(unsent) = collector
            .sender
            .send(Job::Release(fence, std::mem::take(held)))
    {
        unsent.0.run();
    }
}

/// Waits until what has been released so far is dropped.
pub fn finish_drops() {
    if let Some(collector) = COLLECTOR
        .get()
        .filter(|it| it.process == std::process::id())
    {
        let (sender, dropped) = channel();
        drop(collector.sender.send(Job::Report(sender)));
        let _always_an_error = dropped.recv();
    }
}

impl Job {
    fn run(self) {
        if let Self::Release(fence, held) = self
            && fence.wait().is_err()
        {
            // A kernel may still read the memory, so it is leaked.
            std::mem::forget(held);
        }
    }
}
