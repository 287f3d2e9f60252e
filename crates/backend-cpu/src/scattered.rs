//! Reading an array at scattered positions, where nearly every read misses the cache.
//!
//! These loops deliberately do nothing else. A prefetch that misses the TLB stalls the instructions
//! after it, and the processor drops a prefetch if its queue of outstanding cache misses is full. A
//! tight loop with one prefetch for each read keeps that queue just full.

use graph_core::Id;

use crate::machine::prefetch;

/// How many reads ahead a position is prefetched, and how many make one step of the loop.
const AHEAD: usize = 128;
const STEP: usize = 4;

/// Sets `into[i]` to `values[positions[i]]` for each `i`.
#[inline(never)]
pub fn read<T: Copy, P: Id>(values: &[T], positions: &[P], into: &mut [T]) {
    let (first, later) = positions.split_at(AHEAD.min(positions.len()));
    prefetch_all(values, first);
    let steps = positions
        .as_chunks::<STEP>()
        .0
        .iter()
        .zip(into.as_chunks_mut::<STEP>().0);
    for ((positions, into), later) in steps.zip(later.as_chunks::<STEP>().0) {
        prefetch_all(values, later);
        for (to, at) in into.iter_mut().zip(positions) {
            *to = values[at.bits() as usize];
        }
    }
    let done = later.len() / STEP * STEP;
    for (to, at) in into[done..].iter_mut().zip(&positions[done..]) {
        *to = values[at.bits() as usize];
    }
}

/// Replaces each of `positions` by the element of `values` there.
#[inline(never)]
pub fn read_in_place(values: &[u64], positions: &mut [u64]) {
    prefetch_all(values, &positions[..AHEAD.min(positions.len())]);
    let steps = positions.as_chunks_mut::<STEP>().0;
    let count = steps.len().saturating_sub(AHEAD / STEP);
    for step in 0..count {
        prefetch_all(values, &steps[step + AHEAD / STEP]);
        steps[step] = steps[step].map(|at| values[at as usize]);
    }
    let (done, rest) = (count * STEP, positions.len() / STEP * STEP);
    prefetch_all(values, &positions[rest..]);
    for at in &mut positions[done..] {
        *at = values[*at as usize];
    }
}

#[inline(always)]
fn prefetch_all<T, P: Id>(values: &[T], positions: &[P]) {
    for at in positions {
        prefetch(values, at.bits() as usize);
    }
}
