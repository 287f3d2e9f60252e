//! Primitives that map, join or count whole arrays.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use graph_core::{Id, List, Number, Piece, Result, Tally};

use crate::CpuQueue;
use crate::crew::{Grain, chunks};
use crate::find::first_true;
use crate::machine::{AHEAD, prefetch, vectorized};
use crate::queue::elements_mut;
use crate::scattered;
use crate::segments::overlaps;

pub fn gather<T: Number, P: Id>(
    queue: &CpuQueue,
    values: &[T],
    positions: &[P],
) -> Result<List<T>> {
    queue.filled(positions.len(), Grain::Random, |range, gathered| {
        let positions = &positions[range];
        // Positions that keep close together, as owners do, gain nothing from a prefetch.
        let sampled = positions.iter().step_by(64).map(|at| at.bits());
        if sampled.is_sorted_by(|one, other| one.abs_diff(*other) <= 256) {
            let pairs = gathered.iter_mut().zip(positions);
            return pairs.for_each(|(value, at)| *value = values[at.bits() as usize]);
        }
        scattered::read(values, positions, gathered);
    })
}

pub fn convert<T: Number, U: Number>(queue: &CpuQueue, values: &[T]) -> Result<List<U>> {
    queue.filled(values.len(), Grain::Streaming, |range, converted| {
        for (to, from) in converted.iter_mut().zip(&values[range]) {
            *to = U::with_bits(from.canonical_bits());
        }
    })
}

pub fn combine<I: Id>(
    queue: &CpuQueue,
    major: &[I],
    stride: u64,
    minor: &[u32],
) -> Result<List<u64>> {
    queue.filled(major.len(), Grain::Streaming, |range, combined| {
        let pairs = major[range.clone()].iter().zip(&minor[range]);
        for (to, (major, &minor)) in combined.iter_mut().zip(pairs) {
            *to = major.bits() * stride + u64::from(minor);
        }
    })
}

pub fn pair<I: Id>(
    queue: &CpuQueue,
    majors: &[I],
    shift: u32,
    owners: &[I],
    columns: &[I],
) -> Result<List<u64>> {
    queue.filled(owners.len(), Grain::Streaming, |range, paired| {
        let picks = owners[range.clone()].iter().zip(&columns[range]);
        for (to, (owner, column)) in paired.iter_mut().zip(picks) {
            *to = majors[owner.bits() as usize].bits() << shift | column.bits();
        }
    })
}

pub fn extract<I: Id>(
    queue: &CpuQueue,
    from: &[u64],
    bits: Range<u32>,
    to: &mut [I],
) -> Result<()> {
    let (shift, mask) = (bits.start, u64::MAX >> (64 - bits.len()));
    let crew = queue.crew(from.len(), Grain::Streaming);
    crew.for_chunks(to, |range, to| {
        for (to, from) in to.iter_mut().zip(&from[range]) {
            *to = I::with_bits(from >> shift & mask);
        }
    })
}

pub fn maximum(queue: &CpuQueue, one: &[u64], other: &[u64]) -> Result<List<u64>> {
    queue.filled(one.len(), Grain::Streaming, |range, larger| {
        let pairs = one[range.clone()].iter().zip(&other[range]);
        for (to, (&one, &other)) in larger.iter_mut().zip(pairs) {
            *to = one.max(other);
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
    let spliced = queue.filled(len, Grain::Streaming, |chunk, spliced| {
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

/// Writes some of a piece's values, and finds the first that it does not allow.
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

/// For each key, merges the `figure` of every position at which it occurs.
fn fold_by_key<K: Id>(
    queue: &CpuQueue,
    keys: &[K],
    num_keys: usize,
    empty: u64,
    figure: impl Fn(usize) -> u64 + Sync,
    merge: impl Fn(u64, u64) -> u64 + Sync,
) -> Result<List<u64>> {
    // Each thread needs a table of its own, so all tables together get half a word per position.
    let mut crew = queue.crew(keys.len(), Grain::Streaming);
    crew.threads = crew.threads.min(keys.len() / 2 / num_keys.max(1)).max(1);
    let blank = |_| queue.filled(num_keys, Grain::Streaming, |_, table| table.fill(empty));
    let mut tables = (0..crew.threads).map(blank).collect::<Result<Vec<_>>>()?;
    let shares = chunks(keys.len(), keys.len().div_ceil(crew.threads).max(1));
    crew.for_each(shares.zip(&mut tables), |(share, table)| {
        let table = elements_mut(table);
        for (at, key) in share.clone().zip(&keys[share]) {
            if let Some(later) = keys.get(at + AHEAD) {
                prefetch(table, later.bits() as usize);
            }
            let entry = &mut table[key.bits() as usize];
            *entry = merge(*entry, figure(at));
        }
    })?;
    let mut merged = tables.swap_remove(0);
    let crew = queue.crew(num_keys * tables.len(), Grain::Streaming);
    crew.for_chunks(elements_mut(&mut merged), |range, merged| {
        for table in &tables {
            for (entry, &other) in merged.iter_mut().zip(&table.view().host()[range.clone()]) {
                *entry = merge(*entry, other);
            }
        }
    })?;
    Ok(merged)
}
