//! The stable sort by key.
//!
//! A plain counting sort misses the cache on every entry, and needs a counter per key and thread
//! to run in parallel. So large inputs are first dealt, by the high bits of their keys, into
//! buckets in the final arrays. Each bucket is then counting-sorted in cache by one thread.

mod nearly_sorted;

use std::ops::Range;

use graph_core::{Buffer, Grouped, Id, List, Result};

use self::nearly_sorted::Stretches;
use crate::CpuQueue;
use crate::crew::{Crew, Grain, chunks, split_off};
use crate::find::first_descent;
use crate::machine::prefetch;
use crate::queue::{elements, elements_mut, finished};

/// The entries that a bucket should have to stay in the second-level cache.
const BUCKET_ENTRIES: usize = 1 << 14;
/// With more buckets, the cache lines being written would not stay in that cache.
const MAX_BUCKETS: usize = 1 << 10;

/// Entries to sort.
#[derive(Clone, Copy)]
struct Source<'a, K, I> {
    keys: &'a [K],
    columns: &'a [I],
    edge_ids: Option<&'a [u64]>,
}

/// Where entries go.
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
                None => finished(queue.filled(len, Grain::Streaming, count_up)?),
            },
        });
    }
    let source = Source {
        keys,
        columns: elements(columns),
        edge_ids: edge_ids.map(elements),
    };
    let mut offsets = queue.junk(num_keys.saturating_add(1))?;
    let (mut columns, mut edge_ids) = (queue.junk(len)?, queue.junk(len)?);
    let target = Target {
        columns: elements_mut(&mut columns),
        edge_ids: elements_mut(&mut edge_ids),
    };
    // Without the leading 0, the offsets are where each key's entries end.
    let (zero, ends) = elements_mut(&mut offsets).split_at_mut(1);
    zero[0] = 0;
    if len <= 4 * BUCKET_ENTRIES {
        counting_sort(source, 0..len, 0, ends, 0, target);
    } else if let Some(stretches) = Stretches::find(queue, keys, num_keys)? {
        stretches.sort(queue, source, ends, target)?;
    } else {
        bucket_sort(queue, source, ends, target)?;
    }
    Ok(Grouped {
        offsets: finished(offsets),
        columns: finished(columns),
        edge_ids: finished(edge_ids),
    })
}

pub fn starts<K: Id>(queue: &CpuQueue, keys: &[K], num_keys: usize) -> Result<List<u64>> {
    let start_of = |key: usize| keys.partition_point(|other| other.bits() < key as u64);
    let mut offsets = queue.junk(num_keys.saturating_add(1))?;
    let crew = queue.crew(keys.len().max(num_keys), Grain::Streaming);
    crew.for_chunks(elements_mut(&mut offsets), |chunk, offsets| {
        let entries = start_of(chunk.start)..start_of(chunk.end);
        // Backwards, a key's first position is written last. An absent key starts with the next.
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

/// Sorts the entries in `range` whose keys are among the `ends.len()` from `first_key`, and sets where each
/// key's entries end, given that `target` starts at the position `start`.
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

fn bucket_sort<K: Id, I: Id>(
    queue: &CpuQueue,
    source: Source<'_, K, I>,
    ends: &mut [u64],
    mut target: Target<'_, I>,
) -> Result<()> {
    let len = source.keys.len();
    let crew = queue.crew(len, Grain::Random);
    let keys_per_bucket = ends.len().div_ceil((len / BUCKET_ENTRIES).min(MAX_BUCKETS));
    let low_bits = keys_per_bucket.next_power_of_two().ilog2().min(u32::BITS);
    let buckets = ends.len().div_ceil(1 << low_bits);
    let mut low_keys = queue.junk(len)?;
    let mut low_keys = elements_mut(&mut low_keys);
    let sizes = deal(crew, source, low_bits, buckets, low_keys, target.reborrow())?;

    // Sorting a bucket takes a copy of it, and all threads' copies must stay small.
    let largest_copy = (len / (8 * crew.threads)).max(16 * BUCKET_ENTRIES);
    let mut end = 0;
    let parts = ends.chunks_mut(1 << low_bits).zip(sizes).enumerate();
    let parts = parts.map(|(bucket, (ends, size))| {
        let start = end;
        end += size as u64;
        let keys = &*split_off(&mut low_keys, size);
        (bucket, ends, start, keys, target.split_off(size))
    });
    crew.for_each(parts, |(bucket, ends, start, keys, target)| {
        if let [end] = ends {
            *end = start + keys.len() as u64;
        } else if keys.len() > largest_copy {
            counting_sort(source, 0..len, bucket << low_bits, ends, start, target);
        } else {
            let (columns, edge_ids) = (target.columns.to_vec(), target.edge_ids.to_vec());
            let copy = Source {
                keys,
                columns: &columns,
                edge_ids: Some(&edge_ids),
            };
            counting_sort(copy, 0..keys.len(), 0, ends, start, target);
        }
    })
}

/// Sorts entries stably by the bits of their keys above `low_bits`, writes the other bits to
/// `low_keys`, and returns the size of each bucket.
fn deal<K: Id, I: Id>(
    crew: Crew<'_>,
    source: Source<'_, K, I>,
    low_bits: u32,
    buckets: usize,
    mut low_keys: &mut [u32],
    mut target: Target<'_, I>,
) -> Result<Vec<usize>> {
    let len = source.keys.len();
    let shares = || chunks(len, len.div_ceil(crew.threads));
    let counts = crew.map(shares(), |share| {
        let mut counts = vec![0; buckets];
        for key in &source.keys[share] {
            counts[(key.bits() >> low_bits) as usize] += 1;
        }
        counts
    })?;
    // Each share of the input has a lane of its own in each bucket.
    let mut lanes: Vec<_> = shares().map(|_| Vec::with_capacity(buckets)).collect();
    let mut sizes = vec![0; buckets];
    for (bucket, size) in sizes.iter_mut().enumerate() {
        for (lanes, counts) in lanes.iter_mut().zip(&counts) {
            let count = counts[bucket];
            lanes.push((split_off(&mut low_keys, count), target.split_off(count)));
            *size += count;
        }
    }
    crew.for_each(shares().zip(lanes), |(share, mut lanes)| {
        let bucket = |key: K| (key.bits() >> low_bits) as usize;
        let mut filled = vec![0; buckets];
        let place = |key| {
            let filled = &mut filled[bucket(key)];
            std::mem::replace(filled, *filled + 1)
        };
        source.scatter(share, place, |at, key, column, edge_id| {
            let (low_keys, lane) = &mut lanes[bucket(key)];
            let (low_keys, columns, edge_ids) =
                (&mut **low_keys, &mut *lane.columns, &mut *lane.edge_ids);
            // The processor follows too few streams to fetch the next lines itself.
            prefetch(low_keys, at + 16);
            prefetch(columns, at + 16);
            prefetch(edge_ids, at + 8);
            low_keys[at] = (key.bits() & ((1 << low_bits) - 1)) as u32;
            (columns[at], edge_ids[at]) = (column, edge_id);
        });
    })?;
    Ok(sizes)
}

impl<K: Id, I: Id> Source<'_, K, I> {
    /// Finds a `place` for each entry in `range`, and has its key, column and edge id written
    /// there. Several places are found first, so that no write holds up the search for the next.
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
            let queue = Cpu::with_threads(threads).unwrap().queue(Cores::All);
            let grouped = group(&queue.unwrap(), &keys, num_keys, &columns, None).unwrap();
            let mut order = Vec::from_iter(0..len);
            order.sort_by_key(|&at| keys[at as usize]);
            assert!(elements(&grouped.edge_ids) == order);
            let columns = order.iter().map(|at| (len - 1 - at) as u32);
            assert!(columns.eq(elements(&grouped.columns).iter().copied()));
            let start = |key| order.partition_point(|&at| keys[at as usize] < key) as u64;
            assert!(elements(&grouped.offsets) == Vec::from_iter((0..=num_keys as u64).map(start)));
        }
    }
}
