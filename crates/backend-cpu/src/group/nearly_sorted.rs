//! The sort for keys that are out of order only locally, as when each row is sorted by label. A
//! bucket's entries then lie in one short range of the input, so they need not be scattered to
//! buckets first.

use std::ops::Range;

use graph_core::{Id, Result};

use super::{BUCKET_ENTRIES, Source, Target, counting_sort};
use crate::CpuQueue;
use crate::machine::vectorized;
use crate::threads::{MinChunk, chunks};

/// Each bucket's range starts and ends at a multiple of this, or at the end of the input.
const STEP: usize = 1 << 9;

/// For each bucket of keys, a range of the input that has all of its entries. Every entry before
/// the range has a lower key, and every one after it a higher.
pub struct BucketRanges {
    keys_per_bucket: usize,
    ranges: Vec<Range<usize>>,
}

impl BucketRanges {
    /// Finds the ranges, or returns `None` if they overlap too much to be of use. `keys` must have
    /// at least [`BUCKET_ENTRIES`] elements.
    pub fn find<K: Id>(queue: &CpuQueue, keys: &[K], num_keys: usize) -> Result<Option<Self>> {
        let len = keys.len();
        // A sparse sample of the keys cheaply rejects input that is shuffled.
        if !keys
            .iter()
            .step_by(BUCKET_ENTRIES)
            .map(|key| key.bits() / 64)
            .is_sorted()
        {
            return Ok(None);
        }
        let mut limits = vec![(0, 0); len.div_ceil(STEP)];
        let parts = keys
            .chunks(BUCKET_ENTRIES)
            .zip(limits.chunks_mut(BUCKET_ENTRIES / STEP));
        queue
            .loop_threads(len, MinChunk::Streaming)
            .for_each(parts, |(keys, limits)| {
                for (keys, limits) in keys.chunks(STEP).zip(limits) {
                    *limits = vectorized(
                        #[inline(always)]
                        || {
                            // Keys are below 2^63, and vectors compare signed words.
                            let keys = keys.iter().map(|key| key.bits() as i64);
                            (
                                keys.clone().fold(i64::MAX, i64::min) as usize,
                                keys.fold(0, i64::max) as usize,
                            )
                        },
                    );
                }
            })?;
        // Turns each step's least and greatest key into the least key of that step and all later
        // ones, and the greatest key of that step and all earlier ones.
        for (earlier, later) in (1..limits.len()).rev().zip(1..) {
            limits[earlier - 1].0 = limits[earlier - 1].0.min(limits[earlier].0);
            limits[later].1 = limits[later].1.max(limits[later - 1].1);
        }
        let keys_per_bucket = num_keys.div_ceil(len / BUCKET_ENTRIES);
        let input_range = |bucket: Range<usize>| {
            let start = limits.partition_point(|&(_, greatest)| greatest < bucket.start);
            let end = limits.partition_point(|&(least, _)| least < bucket.end);
            len.min(start * STEP)..len.min(end * STEP)
        };
        let ranges: Vec<_> = chunks(num_keys, keys_per_bucket).map(input_range).collect();
        let is_short = ranges.iter().map(Range::len).sum::<usize>() <= 2 * len;
        Ok(is_short.then_some(Self {
            keys_per_bucket,
            ranges,
        }))
    }

    pub(super) fn sort<K: Id, I: Id>(
        &self,
        queue: &CpuQueue,
        source: Source<'_, K, I>,
        ends: &mut [u64],
        mut target: Target<'_, I>,
    ) -> Result<()> {
        let (len, mut done) = (source.keys.len(), 0);
        let buckets = ends.chunks_mut(self.keys_per_bucket).zip(&self.ranges);
        let parts = buckets.enumerate().map(|(bucket, (ends, range))| {
            let first_key = bucket * self.keys_per_bucket;
            // All entries before the next bucket's range belong to this bucket or an earlier one,
            // so only those where the two ranges overlap need counting.
            let next = self.ranges.get(bucket + 1).map_or(len, |next| next.start);
            let is_ours = |key: &&K| (key.bits() as usize) < first_key + ends.len();
            let end = next + source.keys[next..range.end].iter().filter(is_ours).count();
            let start = std::mem::replace(&mut done, end);
            (
                range.clone(),
                first_key,
                ends,
                start,
                target.split_off(end - start),
            )
        });
        queue.loop_threads(len, MinChunk::Random).for_each(
            parts,
            |(range, first_key, ends, start, target)| {
                counting_sort(source, range, first_key, ends, start as u64, target);
            },
        )
    }
}
