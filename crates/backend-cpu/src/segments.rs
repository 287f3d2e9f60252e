//! Primitives on arrays that offsets cut into segments.

use std::ops::Range;

use graph_core::weights::Scale;
use graph_core::{Float, Id, List, Result, weight_tree};

use crate::CpuQueue;
use crate::find::steps;
use crate::queue::elements_mut;
use crate::threads::{CHUNK, MinChunk, chunks, split_off};

/// The segments that overlap `chunk`, and any empty ones between them. Yields each segment's index
/// and its part of the chunk, relative to the chunk's start. `chunk` must not be empty.
pub fn overlaps(
    offsets: &[u64],
    chunk: Range<usize>,
) -> impl Iterator<Item = (usize, Range<usize>)> {
    let Range { start, end } = chunk;
    let first = offsets.partition_point(|&offset| offset as usize <= start) - 1;
    let after = offsets.partition_point(|&offset| (offset as usize) < end);
    let clip = move |offset: u64| (offset as usize).clamp(start, end) - start;
    let bounds = steps(offsets, first..after);
    (first..after).zip(bounds.map(move |(from, to)| clip(from)..clip(to)))
}

/// Sets `elements[range]` to `value`, and may overwrite some elements after it. Most ranges are
/// short, and a store of fixed size avoids a loop whose exit would be mispredicted.
#[inline(always)]
pub fn fill_at_least<T: Copy>(elements: &mut [T], range: Range<usize>, value: T) {
    match elements[range.start..].first_chunk_mut::<16>() {
        Some(block) if range.len() <= block.len() => block.fill(value),
        _ => elements[range].fill(value),
    }
}

pub fn max_group_len(queue: &CpuQueue, offsets: &[u64]) -> Result<u64> {
    let segments = offsets.len().saturating_sub(1);
    let threads = queue.loop_threads(segments, MinChunk::Streaming);
    let widths = threads.map(chunks(segments, CHUNK), |range| {
        steps(offsets, range).fold(0, |longest, (start, end)| longest.max(end - start))
    })?;
    Ok(widths.into_iter().fold(0, u64::max))
}

pub fn repeat<I: Id>(queue: &CpuQueue, offsets: &[u64], len: usize) -> Result<List<I>> {
    queue.filled(len, MinChunk::Streaming, |chunk, rows| {
        for (row, within) in overlaps(offsets, chunk) {
            fill_at_least(rows, within, I::with_bits(row as u64));
        }
    })
}

/// The positions of `keys` in the order that sorts each segment, stably.
pub fn sort<K: Id>(queue: &CpuQueue, offsets: &[u64], keys: &[K]) -> Result<List<u64>> {
    let mut order = queue.unfilled_list(keys.len())?;
    let mut left = elements_mut(&mut order);
    let threads = queue.loop_threads(keys.len(), MinChunk::Random);
    let parts = threads.runs(offsets).map(|run| {
        let entries = (offsets[run.end] - offsets[run.start]) as usize;
        (run, split_off(&mut left, entries))
    });
    threads.for_each(parts, |(run, mut order)| {
        for (start, end) in steps(offsets, run) {
            let keys = &keys[start as usize..end as usize];
            sort_segment(keys, start, split_off(&mut order, keys.len()));
        }
    })?;
    Ok(order)
}

fn sort_segment<K: Id>(keys: &[K], start: u64, order: &mut [u64]) {
    let bits = keys.iter().map(|key| key.bits());
    let least = bits.clone().fold(u64::MAX, u64::min);
    let spread = bits.clone().fold(0, |spread, key| spread | (key - least));
    // Each key is packed into one word with its offset in the segment, so that a plain in-place
    // sort of the words is stable. If the two do not fit, the key's low bits are dropped, and the
    // resulting ties are sorted afterwards.
    let offset_bits = usize::BITS - keys.len().leading_zeros();
    let dropped = offset_bits.saturating_sub(spread.leading_zeros());
    for ((offset, key), word) in (0..).zip(bits).zip(&mut *order) {
        *word = (key - least) >> dropped << offset_bits | offset;
    }
    order.sort_unstable();
    let offset = |word: u64| word & ((1 << offset_bits) - 1);
    if dropped > 0 {
        for ties in order.chunk_by_mut(|one, other| (one ^ other) >> offset_bits == 0) {
            ties.sort_unstable_by_key(|&word| (keys[offset(word) as usize].bits(), word));
        }
    }
    order
        .iter_mut()
        .for_each(|word| *word = start + offset(*word));
}

/// Computes each entry's running sum of weight units, and the exponent of each segment's scale.
/// [`graph_core::weights`] explains both.
pub fn weigh<W: Float>(
    queue: &CpuQueue,
    offsets: &[u64],
    weights: &[W],
) -> Result<(List<u32>, List<i32>)> {
    let mut sums = queue.unfilled_list(weights.len())?;
    let mut exponents = queue.unfilled_list(offsets.len().saturating_sub(1))?;
    let (mut sums_left, mut exponents_left) =
        (elements_mut(&mut sums), elements_mut(&mut exponents));
    let threads = queue.loop_threads(weights.len(), MinChunk::Random);
    let parts = threads.runs(offsets).map(|run| {
        let entries = (offsets[run.end] - offsets[run.start]) as usize;
        let exponents = split_off(&mut exponents_left, run.len());
        (run, split_off(&mut sums_left, entries), exponents)
    });
    threads.for_each(parts, |(run, mut sums, exponents)| {
        for ((start, end), exponent) in steps(offsets, run).zip(exponents) {
            let weights = &weights[start as usize..end as usize];
            *exponent = weigh_segment(weights, split_off(&mut sums, weights.len()));
        }
    })?;
    Ok((sums, exponents))
}

/// The nodes of the [`weight_tree`] over `weights`.
pub fn sum_weights<W: Float>(queue: &CpuQueue, weights: &[W]) -> Result<List<f64>> {
    let len = weight_tree::len(weights.len());
    let mut tree = queue.filled(len, MinChunk::Random, |range, nodes| {
        weight_tree::sum_leaves(&weights[range.start / 2 * weight_tree::LEAF..], nodes);
    })?;
    weight_tree::sum_levels(elements_mut(&mut tree));
    Ok(tree)
}

fn weigh_segment<W: Float>(weights: &[W], sums: &mut [u32]) -> i32 {
    // Positive floats are ordered as their bits are.
    let Some(largest) = weights.iter().map(|weight| weight.bits()).max() else {
        return 0;
    };
    let units = |scale: Scale| weights.iter().map(move |&w| scale.units(w.into()));
    let first = Scale::for_largest(W::with_bits(largest).into());
    let scale = first.for_total(units(first).map(u64::from).sum());
    let mut total = 0;
    for (sum, units) in sums.iter_mut().zip(units(scale)) {
        total += units;
        *sum = total;
    }
    scale.exponent
}
