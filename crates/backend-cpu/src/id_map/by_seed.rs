//! Numbering pairs of a seed and an id, in disjoint mode.
//!
//! One table of all pairs would miss the cache for nearly every id. But ids can repeat only within a
//! seed, and they come in runs of one seed. So the runs are visited seed by seed, with a table for
//! just that seed, which only notes the repeats. A second pass, in the ids' own order, gives the
//! numbers.
//!
//! An id's *position* counts through the map's known ids and then through all incoming lists.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use graph_core::{Count, Id, IdMap, Result};

use super::hashed::random_key;
use crate::CpuQueue;
use crate::machine::{atomic, prefetch};
use crate::queue::elements_mut;
use crate::threads::{MinChunk, chunks};

/// A table has at least this many slots for each id, so that few ids find their first slot taken.
/// One that would then outgrow the cache has only two.
const SLOTS_PER_ID: usize = 6;
const CACHED_SLOTS: usize = 1 << 16;

/// How many runs ahead a run's first ids are prefetched.
const RUNS_AHEAD: usize = 4;

/// Consecutive ids of one list that belong to one seed.
#[derive(Clone, Copy, Default)]
struct Run {
    seed: u32,
    /// The number of the list, in which the map's own ids come first, and the run's start in it.
    list: u32,
    start: u32,
    len: u32,
}

#[derive(Default)]
pub struct Runs {
    runs: Vec<Run>,
    /// The position of each list's first id.
    firsts: Vec<u32>,
    total: u32,
}

impl Runs {
    /// Adds the runs of a list, whose ids have the seeds that `seed_of` gives for `values`.
    pub fn add_list<I: Id>(&mut self, values: &[I], seed_of: impl Fn(I) -> I) {
        let (list, mut start) = (self.firsts.len() as u32, 0);
        while let Some(&value) = values.get(start) {
            let seed = seed_of(value);
            let len = values[start..]
                .iter()
                .take_while(|&&it| seed_of(it) == seed)
                .count();
            self.runs.push(Run {
                seed: seed.bits() as u32,
                list,
                start: start as u32,
                len: len as u32,
            });
            start += len;
        }
        self.firsts.push(self.total);
        self.total += values.len() as u32;
    }

    /// Replaces the ids of `lists` by their numbers, and appends the new ones to `map`.
    pub fn intern<I: Id, Table>(
        &self,
        queue: &CpuQueue,
        map: &mut IdMap<I, Table>,
        lists: &mut [&mut [I]],
    ) -> Result<()> {
        let known = map.ids.count().bound();
        let mut firsts = queue.unfilled_list::<u32>(self.total as usize - known)?;
        let firsts = elements_mut(&mut firsts);
        firsts.fill(NEW);
        let all = [map.ids.view().host()]
            .into_iter()
            .chain(lists.iter().map(|list| &**list));
        self.find_repeats(queue, &Vec::from_iter(all), atomic(firsts))?;

        let seed_numbers = map.seed_numbers.as_mut().expect("the map is disjoint");
        let (ids, seeds, mut len) = (map.ids.room_mut(), seed_numbers.room_mut(), known);
        for run in self.runs.iter().filter(|run| run.list > 0) {
            let first = self.position(run) - known;
            let list = &mut lists[run.list as usize - 1][run.range()];
            let before = len;
            // A new id's entry becomes its number, where its repeats find it.
            for (at, id) in (first..).zip(list) {
                let number = match firsts[at] {
                    NEW => {
                        (ids[len], firsts[at]) = (*id, len as u32);
                        len += 1;
                        len as u32 - 1
                    }
                    first if (first as usize) < known => first,
                    first => firsts[first as usize - known],
                };
                *id = I::with_bits(number.into());
            }
            seeds[before..len].fill(I::with_bits(run.seed.into()));
        }
        map.lists()
            .for_each(|list| list.set_count(Count::Exact(len)));
        Ok(())
    }

    /// For each incoming id that its seed has had before, sets `firsts` to the first one's position.
    fn find_repeats<I: Id>(
        &self,
        queue: &CpuQueue,
        lists: &[&[I]],
        firsts: &[AtomicU32],
    ) -> Result<()> {
        let (runs, starts) = self.by_seed();
        let (seeds, known) = (starts.len() - 1, lists[0].len());
        let threads = queue.loop_threads(firsts.len(), MinChunk::Random);
        let parts = if threads.count == 1 {
            1
        } else {
            4 * threads.count
        };
        threads.for_each(chunks(seeds, seeds.div_ceil(parts)), |part| {
            let mut table = SeedTable::new();
            for seed in part {
                let own = starts[seed]..starts[seed + 1];
                // The known ids come first, and a seed without incoming ones has nothing to find.
                if runs[own.clone()].last().is_none_or(|run| run.list == 0) {
                    continue;
                }
                table.reset(runs[own.clone()].iter().map(|run| run.len as usize).sum());
                for at in own {
                    if let Some(later) = runs.get(at + RUNS_AHEAD) {
                        prefetch(lists[later.list as usize], later.start as usize);
                    }
                    let (run, position) = (&runs[at], self.position(&runs[at]));
                    table.insert(
                        &lists[run.list as usize][run.range()],
                        position,
                        |at, first| {
                            firsts[at - known].store(first, Relaxed);
                        },
                    );
                }
            }
        })
    }

    /// The runs sorted stably by seed, and where those of each seed start.
    fn by_seed(&self) -> (Vec<Run>, Vec<usize>) {
        let seeds = self.runs.iter().map(|run| run.seed as usize + 1).max();
        let mut starts = vec![0; seeds.unwrap_or(0) + 1];
        self.runs
            .iter()
            .for_each(|run| starts[run.seed as usize] += 1);
        (1..starts.len()).for_each(|seed| starts[seed] += starts[seed - 1]);
        let mut sorted = vec![Run::default(); self.runs.len()];
        for run in self.runs.iter().rev() {
            starts[run.seed as usize] -= 1;
            sorted[starts[run.seed as usize]] = *run;
        }
        (sorted, starts)
    }

    fn position(&self, run: &Run) -> usize {
        (self.firsts[run.list as usize] + run.start) as usize
    }
}

impl Run {
    fn range(&self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

/// Stands for the position of an id's first occurrence, if the id is that occurrence.
const NEW: u32 = u32::MAX;

/// A hash table of one seed's ids, with linear probing.
struct SeedTable<I> {
    /// `base` plus an index in `entries`. Anything less is left from an earlier seed, and is empty.
    slots: Vec<u32>,
    base: u32,
    /// The seed's ids so far, each with its position.
    entries: Vec<(I, u32)>,
    len: usize,
    /// The seed uses `2^bits` of the slots.
    bits: u32,
    multiplier: u64,
}

impl<I: Id> SeedTable<I> {
    fn new() -> Self {
        Self {
            slots: Vec::new(),
            base: 1,
            entries: Vec::new(),
            len: 0,
            bits: 0,
            multiplier: random_key().bits() | 1,
        }
    }

    /// Empties the table, for a seed with this many `ids`.
    fn reset(&mut self, ids: usize) {
        let slots = (SLOTS_PER_ID * ids)
            .min(CACHED_SLOTS)
            .max(2 * ids)
            .next_power_of_two();
        self.slots.resize(self.slots.len().max(slots), 0);
        self.entries
            .resize(self.entries.len().max(ids), (I::zeroed(), 0));
        (self.base, self.len, self.bits) = (self.base + self.len as u32, 0, slots.ilog2());
    }

    /// Enters `ids`, of which the first is at `position`. For each that the table has already, calls
    /// `repeat` with its position and that of its first occurrence.
    #[inline(always)]
    fn insert(&mut self, ids: &[I], position: usize, repeat: impl Fn(usize, u32)) {
        let (slots, entries) = (&mut self.slots[..1 << self.bits], &mut self.entries[..]);
        let (base, mask, mut len) = (self.base, slots.len() - 1, self.len);
        for (position, &id) in (position..).zip(ids) {
            // Folding the product keeps evenly spaced ids apart, whatever the multiplier is.
            let product =
                u128::from(id.bits() ^ 0x9e37_79b9_7f4a_7c15) * u128::from(self.multiplier);
            let mut slot = (((product >> 64) as u64 ^ product as u64) >> 24) as usize & mask;
            loop {
                let Some(entry) = slots[slot].checked_sub(base) else {
                    (slots[slot], entries[len]) = (base + len as u32, (id, position as u32));
                    len += 1;
                    break;
                };
                let (other, first) = entries[entry as usize];
                if other == id {
                    break repeat(position, first);
                }
                slot = (slot + 1) & mask;
            }
        }
        self.len = len;
    }
}
