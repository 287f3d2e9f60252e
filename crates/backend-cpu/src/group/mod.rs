//! The stable sort by key.
//!
//! A plain counting sort misses the cache on every entry, and needs a counter per key and thread to
//! run in parallel. So large inputs are first scattered, by the high bits of their keys, into
//! buckets in the final arrays. Each bucket is then counting-sorted in cache by one thread.

mod buckets;
mod nearly_sorted;

use std::ops::Range;

use graph_core::{Buffer, Grouped, Id, List, Result};

use self::nearly_sorted::BucketRanges;
use crate::CpuQueue;
use crate::find::first_descent;
use crate::queue::{elements_mut, finished};
use crate::threads::{MinChunk, split_off};

/// The intended number of entries in a bucket, small enough for the second-level cache.
const BUCKET_ENTRIES: usize = 1 << 14;

/// Entries to sort.
#[derive(Clone, Copy)]
struct Source<'a, K, I> {
    keys: &'a [K],
    columns: &'a [I],
    edge_ids: Option<&'a [u64]>,
}

/// The arrays that sorted entries are written to.
struct Target<'a, I> {
    columns: &'a mut [I],
    edge_ids: &'a mut [u64],
}

pub fn group<K: Id, I: Id>(
    queue: &CpuQueue,
    keys: &[K],
    num_keys: usize,
    columns: &Buffer<I>,
    edge_ids: Option<&Buffer<u64>>,
) -> Result<Grouped<I>> {
    let len = keys.len();
    if first_descent(queue, keys)?.is_none() {
        let count_up = |range: Range<usize>, ids: &mut [u64]| {
            ids.iter_mut()
                .zip(range)
                .for_each(|(id, at)| *id = at as u64);
        };
        return Ok(Grouped {
            offsets: finished(starts(queue, keys, num_keys)?),
            columns: columns.clone(),
            edge_ids: match edge_ids {
                Some(edge_ids) => edge_ids.clone(),
                None => finished(queue.filled(len, MinChunk::Streaming, count_up)?),
            },
        });
    }
    let source = Source {
        keys,
        columns: columns.host(),
        edge_ids: edge_ids.map(Buffer::host),
    };
    let mut offsets = queue.unfilled_list(num_keys.saturating_add(1))?;
    let (mut columns, mut edge_ids) = (queue.unfilled_list(len)?, queue.unfilled_list(len)?);
    let target = Target {
        columns: elements_mut(&mut columns),
        edge_ids: elements_mut(&mut edge_ids),
    };
    // Without the leading 0, the offsets are where each key's entries end.
    let (zero, ends) = elements_mut(&mut offsets).split_at_mut(1);
    zero[0] = 0;
    if len <= 4 * BUCKET_ENTRIES {
        counting_sort(source, 0..len, 0, ends, 0, target);
    } else if let Some(ranges) = BucketRanges::find(queue, keys, num_keys)? {
        ranges.sort(queue, source, ends, target)?;
    } else {
        buckets::sort(queue, source, ends, target)?;
    }
    Ok(Grouped {
        offsets: finished(offsets),
        columns: finished(columns),
        edge_ids: finished(edge_ids),
    })
}

pub fn starts<K: Id>(queue: &CpuQueue, keys: &[K], num_keys: usize) -> Result<List<u64>> {
    let start_of = |key: usize| keys.partition_point(|other| other.bits() < key as u64);
    let mut offsets = queue.unfilled_list(num_keys.saturating_add(1))?;
    let threads = queue.loop_threads(keys.len().max(num_keys), MinChunk::Streaming);
    threads.for_chunks(elements_mut(&mut offsets), |chunk, offsets| {
        let entries = start_of(chunk.start)..start_of(chunk.end);
        // Going backwards, a key's first position is written last. The second loop then gives a key
        // that does not occur the start of the next key.
        let mut next = entries.end as u64;
        offsets.fill(next);
        for (at, key) in entries.clone().zip(&keys[entries]).rev() {
            offsets[key.bits() as usize - chunk.start] = at as u64;
        }
        for offset in offsets.iter_mut().rev() {
            next = next.min(*offset);
            *offset = next;
        }
    })?;
    Ok(offsets)
}

/// Sorts into `target` those entries of `range` whose keys are in
/// `first_key..first_key + ends.len()`. Sets `ends` to where each key's entries end in the whole
/// result, in which `target` begins at the position `start`.
fn counting_sort<K: Id, I: Id>(
    source: Source<'_, K, I>,
    range: Range<usize>,
    first_key: usize,
    ends: &mut [u64],
    start: u64,
    target: Target<'_, I>,
) {
    let index = |key: K| (key.bits() as usize).wrapping_sub(first_key);
    ends.fill(0);
    for &key in &source.keys[range.clone()] {
        if let Some(count) = ends.get_mut(index(key)) {
            *count += 1;
        }
    }
    let mut total = start;
    for cursor in ends.iter_mut() {
        total += std::mem::replace(cursor, total);
    }
    source.scatter(
        range,
        |key| {
            ends.get_mut(index(key)).map_or(usize::MAX, |cursor| {
                *cursor += 1;
                (*cursor - 1 - start) as usize
            })
        },
        |at, _, column, edge_id| {
            if let Some(to) = target.columns.get_mut(at) {
                (*to, target.edge_ids[at]) = (column, edge_id);
            }
        },
    );
}

impl<K: Id, I: Id> Source<'_, K, I> {
    /// For each entry in `range`, asks `place` for its destination and passes that to `write` with
    /// the entry's key, column and edge id. The destinations of several entries are found before
    /// any is written, so that a write does not stall finding the next.
    #[inline(always)]
    fn scatter(
        self,
        range: Range<usize>,
        mut place: impl FnMut(K) -> usize,
        mut write: impl FnMut(usize, K, I, u64),
    ) {
        const BLOCK: usize = 8;
        let edge_id = |at: usize| self.edge_ids.map_or(at as u64, |ids| ids[at]);
        let (keys, rest) = self.keys[range.clone()].as_chunks::<BLOCK>();
        let (columns, _) = self.columns[range.clone()].as_chunks::<BLOCK>();
        for (start, (&keys, columns)) in range.clone().step_by(BLOCK).zip(keys.iter().zip(columns))
        {
            let mut places = [0; BLOCK];
            (0..BLOCK).for_each(|at| places[at] = place(keys[at]));
            for at in 0..BLOCK {
                write(places[at], keys[at], columns[at], edge_id(start + at));
            }
        }
        for (at, &key) in (range.end - rest.len()..).zip(rest) {
            write(place(key), key, self.columns[at], edge_id(at));
        }
    }
}

impl<I> Target<'_, I> {
    fn reborrow(&mut self) -> Target<'_, I> {
        Target {
            columns: self.columns,
            edge_ids: self.edge_ids,
        }
    }

    fn split_off(&mut self, len: usize) -> Self {
        Self {
            columns: split_off(&mut self.columns, len),
            edge_ids: split_off(&mut self.edge_ids, len),
        }
    }
}

#[cfg(test)]
mod tests {
    use graph_core::{Backend, Cores, Key};

    use super::*;
    use crate::Cpu;

    #[test]
    fn buckets_of_any_size_are_sorted_stably() {
        let len = 25 * BUCKET_ENTRIES as u64;
        let random = |at: u64, bound| Key::new(at).below(bound);
        let shapes: [(usize, &dyn Fn(u64) -> u64); 6] = [
            (3, &|at| random(at, 3)),
            (100_001, &|at| random(at, 100_001)),
            // One bucket is too large to copy, and most are empty.
            (100_001, &|at| {
                50_000 + random(at, if at % 8 == 0 { 9000 } else { 9 })
            }),
            (100_001, &|at| at / 1000 * 200),
            // Nearly sorted: rows of 50 entries with 5 labels, and a drift with unused keys.
            (41_000, &|at| at / 50 * 5 + random(at, 5)),
            (500_000, &|at| 40_000 + at + random(at, 700)),
        ];
        let columns = Buffer::from(Vec::from_iter((0..len as u32).rev()));
        for (threads, (num_keys, key)) in [3, 1, 2, 2, 2, 3].into_iter().zip(shapes) {
            let keys = Vec::from_iter((0..len).map(key));
            let queue = Cpu::with_threads(threads)
                .unwrap()
                .queue(Cores::All)
                .unwrap();
            let grouped = group(&queue, &keys, num_keys, &columns, None).unwrap();
            let mut order = Vec::from_iter(0..len);
            order.sort_by_key(|&at| keys[at as usize]);
            assert!(grouped.edge_ids.host() == order);
            // The first ids have unused high bits for a part of the key, and the second have none.
            for first in [7, u64::MAX - len] {
                let ids = Buffer::from(Vec::from_iter(first..first + len));
                let grouped = group(&queue, &keys, num_keys, &columns, Some(&ids)).unwrap();
                assert!(
                    order
                        .iter()
                        .map(|at| first + at)
                        .eq(grouped.edge_ids.host().iter().copied())
                );
            }
            let columns = order.iter().map(|at| (len - 1 - at) as u32);
            assert!(columns.eq(grouped.columns.host().iter().copied()));
            let start = |key| order.partition_point(|&at| keys[at as usize] < key) as u64;
            assert!(grouped.offsets.host() == Vec::from_iter((0..=num_keys as u64).map(start)));
        }
    }
}
