//! Keeps GPU memory that another library has returned until that library's kernels have finished.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, Sender, channel};

use backend_cuda::{Cuda, Streams};
use graph_sampling::Buffer;

use crate::backend::{Backend, Chosen};
use crate::call::spawn;

/// A tensor's memory that its consumer has released, and the streams that may still read it.
struct Returned {
    cuda: Cuda,
    number: usize,
    streams: Streams,
    bytes: Buffer<u8>,
}

/// Drops `bytes` once the work that their consumer has queued so far is done.
///
/// A consumer lets go of a tensor as soon as it has queued the last kernel that reads it, and a
/// later batch would overwrite it on another stream. Waiting here would stall the training loop.
pub fn drop_when_idle(backend: &Backend, bytes: Buffer<u8>, default_stream: bool) {
    static COLLECTOR: OnceLock<(u32, Sender<Returned>)> = OnceLock::new();
    let Chosen::Cuda(cuda, number) = &backend.0 else {
        return;
    };
    let (process, collector) = COLLECTOR.get_or_init(|| {
        let (sender, receiver) = channel();
        let _or_sending_fails = spawn(Box::new(move || collect(&receiver)));
        (std::process::id(), sender)
    });
    let returned = Returned {
        cuda: cuda.clone(),
        number: *number,
        streams: match default_stream {
            true => Streams::Default,
            false => Streams::All,
        },
        bytes,
    };
    // A forked child has no collector thread, and cannot use CUDA anyway.
    if *process == std::process::id()
        && let Err(unsent) = collector.send(returned)
    {
        release(vec![unsent.0]);
    }
}

fn collect(receiver: &Receiver<Returned>) {
    while let Ok(first) = receiver.recv() {
        release([first].into_iter().chain(receiver.try_iter()).collect());
    }
}

/// Frees the tensors, with one wait for each device and set of streams.
fn release(returned: Vec<Returned>) {
    let mut waits = BTreeMap::new();
    for each in returned {
        let (_, held) = waits
            .entry((each.number, each.streams))
            .or_insert((each.cuda, Vec::new()));
        held.push(each.bytes);
    }
    for ((_, streams), (cuda, held)) in waits {
        if cuda.wait_for(streams).is_err() {
            // The wait failed, so a kernel may still read the memory. Leak it.
            std::mem::forget(held);
        }
    }
}
