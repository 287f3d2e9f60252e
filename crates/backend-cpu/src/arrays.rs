//! Primitives that map, join or count whole arrays.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use graph_core::{Combine, Half, Id, List, Number, Piece, Result, Tally};

use crate::CpuQueue;
use crate::find::first_true;
use crate::machine::{AHEAD, prefetch, vectorized};
use crate::queue::elements_mut;
use crate::scattered;
use crate::segments::overlaps;
use crate::threads::{MinChunk, chunks};

/// The bytes of `values[position]` for each of `positions`.
pub fn gather<T: Number, P: Id>(
    queue: &CpuQueue,
    values: &[T],
    positions: &[P],
) -> Result<List<u8>> {
    let mut bytes = queue.unfilled_list(positions.len().saturating_mul(size_of::<T>()))?;
    let gathered = bytemuck::cast_slice_mut::<u8, T>(elements_mut(&mut bytes));
    let threads = queue.loop_threads(positions.len(), MinChunk::Random);
    threads.for_chunks(gathered, |range, gathered| {
        let positions = &positions[range];
        // Positions that lie close together, such as the owners of picks, are in the cache already
        // and gain nothing from a prefetch.
        let sampled = positions.iter().step_by(64).map(|at| at.bits());
        if sampled.is_sorted_by(|one, other| one.abs_diff(*other) <= 256) {
            let pairs = gathered.iter_mut().zip(positions);
            return pairs.for_each(|(value, at)| *value = values[at.bits() as usize]);
        }
        scattered::read(values, positions, gathered);
    })?;
    Ok(bytes)
}

pub fn convert<T: Number, U: Number>(queue: &CpuQueue, values: &[T]) -> Result<List<U>> {
    queue.filled(values.len(), MinChunk::Streaming, |range, converted| {
        for (to, from) in converted.iter_mut().zip(&values[range]) {
            *to = U::with_bits(from.canonical_bits());
        }
    })
}

pub fn combine<I: Id, J: Id>(
    queue: &CpuQueue,
    one: &[I],
    other: &[J],
    how: Combine,
) -> Result<List<u64>> {
    queue.filled(one.len(), MinChunk::Streaming, |range, combined| {
        let pairs = one[range.clone()].iter().zip(&other[range]);
        let pairs = pairs
            .map(|(one, other)| (one.bits(), other.bits()))
            .zip(combined);
        match how {
            Combine::Maximum => pairs.for_each(|((one, other), to)| *to = one.max(other)),
            Combine::Stride(stride) => {
                pairs.for_each(|((one, other), to)| *to = one * stride + other)
            }
        }
    })
}

pub fn half<I: Id>(queue: &CpuQueue, words: &[u64], half: Half) -> Result<List<I>> {
    queue.filled(words.len(), MinChunk::Streaming, |range, halves| {
        for (to, &word) in halves.iter_mut().zip(&words[range]) {
            *to = I::with_bits(half.of(word));
        }
    })
}

pub fn splice<I: Id>(queue: &CpuQueue, pieces: &[Piece<I>]) -> Result<(List<I>, Option<usize>)> {
    let mut len = 0usize;
    let mut offsets = vec![0];
    offsets.extend(pieces.iter().map(|piece| {
        len = len.saturating_add(piece.len);
        len as u64
    }));
    let first_stray = AtomicUsize::new(usize::MAX);
    let spliced = queue.filled(len, MinChunk::Streaming, |chunk, spliced| {
        for (index, within) in overlaps(&offsets, chunk.clone()) {
            let (piece, start) = (&pieces[index], chunk.start + within.start);
            let (skipped, into) = (start - offsets[index] as usize, &mut spliced[within]);
            let taken = skipped..skipped + into.len();
            let stray = match &piece.values {
                Some(values) => {
                    let values = values.host()[taken].iter();
                    shift(piece, values.map(|value| value.bits()), into)
                }
                None => shift(piece, taken.map(|value| value as u64), into),
            };
            if let Some(at) = stray {
                first_stray.fetch_min(start + at, Relaxed);
            }
        }
    })?;
    let first_stray = Some(first_stray.into_inner()).filter(|&at| at < len);
    Ok((spliced, first_stray))
}

/// Writes some of a piece's values with its shift added. Returns the index of the first value that
/// is outside the piece's allowed range.
fn shift<I: Id>(
    piece: &Piece<I>,
    values: impl Iterator<Item = u64> + Clone,
    into: &mut [I],
) -> Option<usize> {
    vectorized(
        #[inline(always)]
        || {
            let shift = piece.shift;
            for (to, value) in into.iter_mut().zip(values.clone()) {
                *to = I::with_bits(value.wrapping_add(shift));
            }
            let Range { start, end } = piece.allowed.clone()?;
            first_true(values.map(|value| (value < start) | (value >= end)))
        },
    )
}

pub fn tally<K: Id>(
    queue: &CpuQueue,
    keys: &[K],
    num_keys: usize,
    tally: Tally,
) -> Result<List<u64>> {
    match tally {
        Tally::Count => fold_by_key(queue, keys, num_keys, 0, |_| 1, |a, b| a + b),
        Tally::First => fold_by_key(queue, keys, num_keys, u64::MAX, |at| at as u64, u64::min),
    }
}

/// Makes a table with an entry for each key, which starts as `empty` and is merged with
/// `value_at(position)` for every position at which the key occurs.
fn fold_by_key<K: Id>(
    queue: &CpuQueue,
    keys: &[K],
    num_keys: usize,
    empty: u64,
    value_at: impl Fn(usize) -> u64 + Sync,
    merge: impl Fn(u64, u64) -> u64 + Sync,
) -> Result<List<u64>> {
    // Each thread needs a table of its own. The number of threads is limited so that several tables
    // together have at most half as many entries as there are keys in the input.
    let mut threads = queue.loop_threads(keys.len(), MinChunk::Streaming);
    threads.count = threads.count.min(keys.len() / 2 / num_keys.max(1)).max(1);
    let blank = |_| queue.filled(num_keys, MinChunk::Streaming, |_, table| table.fill(empty));
    let mut tables = (0..threads.count).map(blank).collect::<Result<Vec<_>>>()?;
    let shares = chunks(keys.len(), keys.len().div_ceil(threads.count).max(1));
    threads.for_each(shares.zip(&mut tables), |(share, table)| {
        let table = elements_mut(table);
        for (at, key) in share.clone().zip(&keys[share]) {
            if let Some(later) = keys.get(at + AHEAD) {
                prefetch(table, later.bits() as usize);
            }
            let entry = &mut table[key.bits() as usize];
            *entry = merge(*entry, value_at(at));
        }
    })?;
    let mut merged = tables.swap_remove(0);
    let threads = queue.loop_threads(num_keys * tables.len(), MinChunk::Streaming);
    threads.for_chunks(elements_mut(&mut merged), |range, merged| {
        for table in &tables {
            for (entry, &other) in merged.iter_mut().zip(&table.view().host()[range.clone()]) {
                *entry = merge(*entry, other);
            }
        }
    })?;
    Ok(merged)
}
