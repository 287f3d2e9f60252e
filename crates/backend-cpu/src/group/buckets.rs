//! The bucket sort for keys in any order.
//!
//! While an entry is in its bucket, the low bits of its key are stored in the unused high bits of
//! its edge id, so the sort needs no array besides its result.

use graph_core::{Id, Result, Test};

use super::{BUCKET_ENTRIES, Source, Target, counting_sort};
use crate::CpuQueue;
use crate::find::find;
use crate::machine::prefetch;
use crate::threads::{LoopThreads, MinChunk, chunks};

/// With more buckets, the cache lines being written would not stay in the second-level cache.
const MAX_BUCKETS: usize = 1 << 10;

pub(super) fn sort<K: Id, I: Id>(
    queue: &CpuQueue,
    source: Source<'_, K, I>,
    ends: &mut [u64],
    mut target: Target<'_, I>,
) -> Result<()> {
    let len = source.keys.len();
    let threads = queue.loop_threads(len, MinChunk::Random);
    let keys_per_bucket = ends.len().div_ceil((len / BUCKET_ENTRIES).min(MAX_BUCKETS));
    let room = (len as u64).leading_zeros().min(u32::BITS);
    let low_bits = keys_per_bucket.next_power_of_two().ilog2().min(room);
    let too_large = Test::AtLeast(u64::MAX >> low_bits);
    match source.edge_ids {
        // These edge ids have too few unused bits. Positions always have enough, so the entries are
        // sorted with their positions, which are then replaced by the ids.
        Some(ids) if find(queue, ids, too_large)?.is_some() => {
            let by_position = Source {
                edge_ids: None,
                ..source
            };
            sort_packed(threads, by_position, low_bits, ends, target.reborrow())?;
            threads.for_chunks(target.edge_ids, |_, positions| {
                positions.iter_mut().for_each(|at| *at = ids[*at as usize]);
            })
        }
        _ => sort_packed(threads, source, low_bits, ends, target),
    }
}

/// Sorts with the low bits of each key packed into its edge id. The highest `low_bits` of every
/// edge id must be 0.
fn sort_packed<K: Id, I: Id>(
    threads: LoopThreads<'_>,
    source: Source<'_, K, I>,
    low_bits: u32,
    ends: &mut [u64],
    mut target: Target<'_, I>,
) -> Result<()> {
    let (len, buckets) = (source.keys.len(), ends.len().div_ceil(1 << low_bits));
    let sizes = scatter_to_buckets(threads, source, low_bits, buckets, target.reborrow())?;

    // A bucket is sorted from a temporary copy. To keep all threads' copies small, a bucket that is
    // larger than this is sorted from the whole input instead.
    let largest_copy = (len / (8 * threads.count)).max(16 * BUCKET_ENTRIES);
    let copied = sizes.iter().filter(|&&size| size <= largest_copy).max();
    graph_core::host::ensure_room(copied.map_or(0, |size| size * 20 * threads.count))?;
    let mut end = 0;
    let parts = ends.chunks_mut(1 << low_bits).zip(sizes).enumerate();
    let parts = parts.map(|(bucket, (ends, size))| {
        let start = end;
        end += size as u64;
        (bucket, ends, start, target.split_off(size))
    });
    threads.for_each(parts, |(bucket, ends, start, target)| {
        let size = target.columns.len();
        if let [end] = ends {
            *end = start + size as u64;
        } else if size > largest_copy {
            counting_sort(source, 0..len, bucket << low_bits, ends, start, target);
        } else {
            let (packed, id_bits) = (target.edge_ids.iter(), u64::MAX >> low_bits);
            let low_key = |word: &u64| (word & !id_bits).rotate_left(low_bits) as u32;
            let copy = Source {
                keys: &Vec::from_iter(packed.clone().map(low_key)),
                columns: &Vec::from(&*target.columns),
                edge_ids: Some(&Vec::from_iter(packed.map(|word| word & id_bits))),
            };
            counting_sort(copy, 0..size, 0, ends, start, target);
        }
    })
}

/// Sorts entries stably by the bits of their keys above `low_bits`, packs the other bits into their
/// edge ids, and returns the size of each bucket.
fn scatter_to_buckets<K: Id, I: Id>(
    threads: LoopThreads<'_>,
    source: Source<'_, K, I>,
    low_bits: u32,
    buckets: usize,
    mut target: Target<'_, I>,
) -> Result<Vec<usize>> {
    let len = source.keys.len();
    let shares = || chunks(len, len.div_ceil(threads.count));
    let counts = threads.map(shares(), |share| {
        let mut counts = vec![0; buckets];
        for key in &source.keys[share] {
            counts[(key.bits() >> low_bits) as usize] += 1;
        }
        counts
    })?;
    // Each thread's share of the input gets its own part (a lane) of each bucket, so threads write
    // without locks and the order stays stable.
    let mut lanes: Vec<_> = shares().map(|_| Vec::with_capacity(buckets)).collect();
    let mut sizes = vec![0; buckets];
    for (bucket, size) in sizes.iter_mut().enumerate() {
        for (lanes, counts) in lanes.iter_mut().zip(&counts) {
            lanes.push(target.split_off(counts[bucket]));
            *size += counts[bucket];
        }
    }
    threads.for_each(shares().zip(lanes), |(share, mut lanes)| {
        let bucket = |key: K| (key.bits() >> low_bits) as usize;
        let mut filled = vec![0; buckets];
        let place = |key| {
            let filled = &mut filled[bucket(key)];
            std::mem::replace(filled, *filled + 1)
        };
        source.scatter(share, place, |at, key, column, edge_id| {
            let Target { columns, edge_ids } = lanes[bucket(key)].reborrow();
            // The hardware prefetcher cannot follow as many write streams as there are buckets.
            prefetch(columns, at + 16);
            prefetch(edge_ids, at + 8);
            let low_key = key.bits() & ((1 << low_bits) - 1);
            (columns[at], edge_ids[at]) = (column, edge_id | low_key.rotate_right(low_bits));
        });
    })?;
    Ok(sizes)
}
