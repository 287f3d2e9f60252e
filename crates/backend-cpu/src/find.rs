//! Primitives that look for positions.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use graph_core::{List, Number, Result, Side, Test};

use crate::CpuQueue;
use crate::machine::vectorized;
use crate::queue::elements_mut;
use crate::threads::{CHUNK, MinChunk, chunks, split_off};

pub fn find<T: Number>(queue: &CpuQueue, values: &[T], test: Test<'_, T>) -> Result<Option<usize>> {
    let len = values.len();
    match test {
        Test::AtLeast(bound) => {
            // Comparing at the values' own width lets a vector register hold more of them. If the
            // bound does not fit that width, no value can reach it.
            let narrow = T::with_bits(bound);
            let len = if narrow.bits() == bound { len } else { 0 };
            first_where(queue, len, |range| {
                let values = values[range].iter();
                values.map(move |value| value.canonical_bits() >= narrow.bits())
            })
        }
        Test::Zero => first_where(queue, len, |range| values[range].iter().map(is_zero)),
        Test::Descent => first_descent(queue, values),
        Test::DescentWithin(rows) => first_step_where(queue, len, |range| {
            let steps = steps(values, range.clone()).zip(steps(rows.host(), range));
            steps.map(|((before, value), (row_before, row))| (value < before) & (row == row_before))
        }),
        Test::BadTagOffsets {
            offsets,
            tag_offsets,
            tags,
        } => {
            let (offsets, tag_offsets) = (offsets.host(), tag_offsets.host());
            let is_bad = |row: &T| {
                let row = row.bits() as usize;
                row < offsets.len().saturating_sub(1) && {
                    let cuts = &tag_offsets[row * (tags + 1)..][..=tags];
                    let degree = offsets[row + 1] - offsets[row];
                    cuts[0] != 0 || cuts[tags] != degree || !cuts.is_sorted()
                }
            };
            first_where(queue, len, |range| values[range].iter().map(is_bad))
        }
    }
}

/// The first position whose value is less than the one before it.
pub fn first_descent<T: Number>(queue: &CpuQueue, values: &[T]) -> Result<Option<usize>> {
    first_step_where(queue, values.len(), |range| {
        steps(values, range).map(|(before, value)| value < before)
    })
}

/// The bits of each value in `range` and of the value after it.
pub fn steps<T: Number>(
    values: &[T],
    range: Range<usize>,
) -> impl Iterator<Item = (u64, u64)> + Clone {
    let after = &values[range.start + 1..=range.end];
    let pairs = values[range].iter().zip(after);
    pairs.map(|(value, after)| (value.bits(), after.bits()))
}

/// The index of the first flag that is set. Usually none is, so this first tests whether any is, in
/// a loop that has no early exit and can therefore be vectorised.
#[inline(always)]
pub fn first_true(mut flags: impl Iterator<Item = bool> + Clone) -> Option<usize> {
    let any = flags.clone().fold(false, |any, flag| any | flag);
    any.then(|| flags.position(|flag| flag))?
}

/// The first position in `0..len` whose flag is set. `flags` gives the flags of a range.
fn first_where<F: Iterator<Item = bool> + Clone>(
    queue: &CpuQueue,
    len: usize,
    flags: impl Fn(Range<usize>) -> F + Sync,
) -> Result<Option<usize>> {
    let first = AtomicUsize::new(len);
    let earlier = chunks(len, CHUNK).take_while(|range| range.start < first.load(Relaxed));
    let threads = queue.loop_threads(len, MinChunk::Streaming);
    threads.for_each(earlier, |range| {
        let found = vectorized(
            #[inline(always)]
            || first_true(flags(range.clone())),
        );
        if let Some(at) = found {
            first.fetch_min(range.start + at, Relaxed);
        }
    })?;
    Ok(Some(first.into_inner()).filter(|&at| at < len))
}

/// As [`first_where`], with a flag for each pair of adjacent values among `len` (see [`steps`]).
/// Returns the position of the pair's second value.
fn first_step_where<F: Iterator<Item = bool> + Clone>(
    queue: &CpuQueue,
    len: usize,
    flags: impl Fn(Range<usize>) -> F + Sync,
) -> Result<Option<usize>> {
    Ok(first_where(queue, len.saturating_sub(1), flags)?.map(|step| step + 1))
}

fn is_zero<T: Number>(value: &T) -> bool {
    value.canonical_bits() == 0
}

pub fn nonzero<T: Number>(queue: &CpuQueue, values: &[T]) -> Result<List<u64>> {
    let threads = queue.loop_threads(values.len(), MinChunk::Streaming);
    let counts = threads.map(values.chunks(CHUNK), |chunk| {
        chunk.iter().map(|v| u32::from(!is_zero(v))).sum::<u32>() as usize
    })?;
    let mut positions = queue.unfilled_list(counts.iter().sum())?;
    let mut rest = elements_mut(&mut positions);
    let shares = counts.iter().map(|&count| split_off(&mut rest, count));
    threads.for_each(chunks(values.len(), CHUNK).zip(shares), |(range, share)| {
        let mut found = 0;
        for (at, value) in range.clone().zip(&values[range]) {
            let Some(next) = share.get_mut(found) else {
                break;
            };
            *next = at as u64;
            found += usize::from(!is_zero(value));
        }
    })?;
    Ok(positions)
}

pub fn search(queue: &CpuQueue, sorted: &[u64], values: &[u64], side: Side) -> Result<List<u64>> {
    /// How many values are searched for together. Only the part of `sorted` between their least and
    /// their greatest is searched, which is short if they are close together.
    const NEIGHBORS: usize = 32;
    let place = |sorted: &[u64], value: u64| match side {
        Side::Left => sorted.partition_point(|&other| other < value),
        Side::Right => sorted.partition_point(|&other| other <= value),
    };
    queue.filled(values.len(), MinChunk::Random, |range, places| {
        let blocks = values[range].chunks(NEIGHBORS);
        for (values, places) in blocks.zip(places.chunks_mut(NEIGHBORS)) {
            let start = place(sorted, values.iter().copied().fold(u64::MAX, u64::min));
            let end = place(sorted, values.iter().copied().fold(0, u64::max));
            for (to, &value) in places.iter_mut().zip(values) {
                *to = (start + place(&sorted[start..end], value)) as u64;
            }
        }
    })
}
