//! Numbering ids on one thread with a hash table, for when few of the possible ids occur.
//!
//! An empty slot is 0. Any other has an id's number in its low bits and a tag, taken from the id's
//! hash, in its high bits. All tags of a bucket are compared at once, so a new id costs one cache
//! line and no mispredicted branch, even in a table that is small enough to stay in cache. The id
//! itself is read and compared only if a tag matches.

use std::hash::{BuildHasher, RandomState};

use graph_core::{Id, Key, List};
use wide::u32x4;

use crate::CpuQueue;
use crate::machine::{prefetch, vectorized};
use crate::queue::elements_mut;

/// A bucket's slots: the newest first, and the empty ones last.
type Bucket = [u32; 8];

/// The most ids per bucket, on average. At 4, about one id in a hundred finds its bucket full.
const LOAD: usize = 4;

/// How many ids are hashed together, and how far ahead of their use buckets are prefetched.
const RUN: usize = 64;

pub struct Hashed {
    slots: List<u32>,
    hasher: Hasher,
    /// The most ids that it may hold.
    pub capacity: usize,
}

#[derive(Clone, Copy)]
struct Hasher {
    key: Key,
    buckets: u32,
    /// The bits of a slot that hold its tag. The highest is set in every tag.
    tag_mask: u32,
}

/// The first bucket to try and the tag, for each id of a run.
struct Places {
    homes: [u32; RUN],
    tags: [u32; RUN],
}

/// A hash key that is different each time, so that no input can always cause collisions.
pub fn random_key() -> Key {
    Key::new(RandomState::new().hash_one(()))
}

impl Hashed {
    /// A table of the `known` ids, with room for `capacity`, which is below 2^31. A repeated id
    /// keeps its first number.
    pub fn new<I: Id>(queue: &CpuQueue, capacity: usize, known: &[I]) -> graph_core::Result<Self> {
        let buckets = capacity / LOAD + 1;
        let mut slots = queue.unfilled_list(buckets * size_of::<Bucket>() / 4)?;
        let hasher = Hasher {
            key: random_key(),
            buckets: buckets as u32,
            tag_mask: u32::MAX << capacity.next_power_of_two().ilog2(),
        };
        elements_mut(&mut slots).fill(0);
        let buckets = elements_mut(&mut slots).as_chunks_mut().0;
        let mut places = hasher.places(known);
        for (first, ids) in (0..).step_by(RUN).zip(known.chunks(RUN)) {
            let (these, next) = hasher.advance(&mut places, known, first);
            for (at, &id) in (0..RUN).zip(ids) {
                prefetch(buckets, next.homes[at] as usize);
                if let Err(bucket) = hasher.find(buckets, known, id, these, at) {
                    insert(&mut buckets[bucket], these.tags[at] | (first + at) as u32);
                }
            }
        }
        Ok(Self {
            slots,
            hasher,
            capacity,
        })
    }

    /// Replaces each of `ids` by its number, and appends the new ids to `known`, which has `len` so
    /// far. Returns the new length.
    #[inline(never)]
    pub fn intern<I: Id>(&mut self, known: &mut [I], mut len: usize, ids: &mut [I]) -> usize {
        let (hasher, buckets) = (self.hasher, elements_mut(&mut self.slots).as_chunks_mut().0);
        let mut places = hasher.places(ids);
        for first in (0..ids.len()).step_by(RUN) {
            let (these, next) = hasher.advance(&mut places, ids, first);
            for (at, id) in (0..RUN).zip(&mut ids[first..]) {
                prefetch(buckets, next.homes[at] as usize);
                let number = hasher
                    .find(buckets, known, *id, these, at)
                    .unwrap_or_else(|bucket| {
                        insert(&mut buckets[bucket], these.tags[at] | len as u32);
                        known[len] = *id;
                        len += 1;
                        len - 1
                    });
                *id = I::with_bits(number as u64);
            }
        }
        len
    }

    /// Sets `numbers` to the number of each of `ids`, or to all ones for an unknown id.
    pub fn lookup<I: Id>(&self, known: &[I], ids: &[I], numbers: &mut [I]) {
        let (hasher, buckets) = (self.hasher, self.slots.view().host().as_chunks().0);
        let mut places = hasher.places(ids);
        for (first, numbers) in (0..).step_by(RUN).zip(numbers.chunks_mut(RUN)) {
            let (these, next) = hasher.advance(&mut places, ids, first);
            for (at, number) in (0..RUN).zip(numbers) {
                prefetch(buckets, next.homes[at] as usize);
                let found = hasher.find(buckets, known, ids[first + at], these, at);
                *number = I::with_bits(found.map_or(u64::MAX, |number| number as u64));
            }
        }
    }
}

impl Hasher {
    /// Makes a double buffer for the places of two runs, and hashes the first run of `ids` into it.
    #[inline(always)]
    fn places<I: Id>(self, ids: &[I]) -> [Places; 2] {
        let mut places = [const {
            Places {
                homes: [0; RUN],
                tags: [0; RUN],
            }
        }; 2];
        self.place(ids, &mut places[0]);
        places
    }

    /// Hashes the run after the one that starts at `first`, so that its buckets can be prefetched.
    /// Returns the places of the current run and of that next one.
    #[inline(always)]
    fn advance<'p, I: Id>(
        self,
        places: &'p mut [Places; 2],
        ids: &[I],
        first: usize,
    ) -> (&'p Places, &'p Places) {
        let turn = first / RUN % 2;
        self.place(&ids[ids.len().min(first + RUN)..], &mut places[1 - turn]);
        (&places[turn], &places[1 - turn])
    }

    /// Hashes the first run of `ids`.
    fn place<I: Id>(self, ids: &[I], places: &mut Places) {
        vectorized(
            #[inline(always)]
            move || {
                for ((home, tag), id) in places.homes.iter_mut().zip(&mut places.tags).zip(ids) {
                    let bits = self.key.at(id.bits()).bits();
                    *home = (((bits >> 32) * u64::from(self.buckets)) >> 32) as u32;
                    *tag = bits as u32 & self.tag_mask | 1 << 31;
                }
            },
        );
    }

    /// Looks up `id`, whose home bucket and tag are at index `at` of `places`. Returns its number,
    /// or as an error the bucket in which to insert it.
    #[inline(always)]
    fn find<I: Id>(
        self,
        buckets: &[Bucket],
        known: &[I],
        id: I,
        places: &Places,
        at: usize,
    ) -> Result<usize, usize> {
        let mut home = places.homes[at] as usize;
        loop {
            let bucket = &buckets[home];
            let mut matches = self.matches(bucket, places.tags[at]);
            while matches != 0 {
                let number =
                    (bucket[matches.trailing_zeros() as usize % 8] & !self.tag_mask) as usize;
                if known[number] == id {
                    return Ok(number);
                }
                matches &= matches - 1;
            }
            if bucket[7] == 0 {
                return Err(home);
            }
            home = if home + 1 < buckets.len() {
                home + 1
            } else {
                0
            };
        }
    }

    /// A bit for each slot that has `tag`.
    #[inline(always)]
    fn matches(self, bucket: &Bucket, tag: u32) -> u32 {
        let [low, high] = [0, 1].map(|half| {
            let tags = u32x4::from_array(bucket.as_chunks().0[half]) & u32x4::splat(self.tag_mask);
            tags.simd_eq(u32x4::splat(tag)).to_bitmask()
        });
        low | high << 4
    }
}

/// Inserts at the front and moves the other slots up, so that the addresses of the stores do not
/// depend on the bucket's contents.
#[inline(always)]
fn insert(bucket: &mut Bucket, slot: u32) {
    bucket.copy_within(..7, 1);
    bucket[0] = slot;
}
