//! Random walks.
//!
//! A step is a chain of cache misses, so a thread advances many walks together, a step at a time.
//! A step is a few tight loops, each of which reads what the loop before it has prefetched.

mod attempts;
mod rows;
mod search;
mod walker;

use graph_core::walk::{Walk, Walked};
use graph_core::{Id, Result};

use self::walker::Part;
use crate::CpuQueue;
use crate::queue::{elements_mut, finished};
use crate::threads::{MinChunk, chunks, split_off};

/// Each thread gets about this many parts, so that walks of uneven cost even out.
const PARTS_PER_THREAD: usize = 4;

pub fn walk<I: Id>(queue: &CpuQueue, request: &Walk<'_, I>) -> Result<Walked<I>> {
    let (count, steps) = (request.starts.len(), request.steps);
    let edges_per_walk = if request.needs_edge_ids { steps } else { 0 };
    let mut nodes = queue.unfilled_list(count * (steps + 1))?;
    let mut edge_ids = queue.unfilled_list(count * edges_per_walk)?;
    let mut lengths = queue.unfilled_list(count)?;

    let threads = queue.loop_threads(count * steps, MinChunk::Random);
    let walks_per_part = match threads.count {
        1 => count,
        threads => count / (threads * PARTS_PER_THREAD),
    };
    let mut rest = (
        elements_mut(&mut nodes),
        elements_mut(&mut edge_ids),
        elements_mut(&mut lengths),
    );
    let parts = chunks(count, walks_per_part.max(walker::LANES)).map(|walks| Part {
        first: walks.start,
        nodes: split_off(&mut rest.0, walks.len() * (steps + 1)),
        edge_ids: split_off(&mut rest.1, walks.len() * edges_per_walk),
        lengths: split_off(&mut rest.2, walks.len()),
    });
    threads.for_each(parts, |part| walker::run(request, part))?;
    Ok(Walked {
        nodes: finished(nodes),
        edge_ids: request.needs_edge_ids.then(|| finished(edge_ids)),
        lengths: finished(lengths),
    })
}
