//! The draws of [`Rule::Weighted`](graph_core::Rule::Weighted).
//!
//! A binary search of a long row would miss the cache at every step. Running sums rise about
//! evenly, so a draw's bits alone give a guess at its entry, the sum there corrects the guess, and
//! a few entries around that are searched. A tile's first attempts take each step together.

use std::hint::select_unpredictable;

use graph_core::Key;
use graph_core::weights::{Scale, WeightTable, attempts, finish_time};

use super::seen::Seen;
use super::tiles::{Group, Method};
use super::uniform::{MOST_PREFETCHED, list, skip_excluded};
use super::writer::Entries;
use crate::crew::split_off;
use crate::machine::prefetch;
use crate::queue::elements;

/// The entries that are searched around a corrected guess.
const WINDOW: usize = 16;

/// One draw on its way to an entry.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    key: Key,
    /// The span's running sums, and where it starts.
    sums: &'a [u32],
    start: u64,
    /// The sum before the span, until the guess is corrected.
    unit: u32,
    offset: u32,
}

impl<'a> Attempt<'a> {
    #[inline(always)]
    fn guess(group: &Group, sums: &'a [u32], base: u32, number: u64) -> Self {
        let key = group.key.at(number);
        Self {
            key,
            sums,
            start: group.start,
            unit: base,
            offset: (((key.bits() >> 32) * sums.len() as u64) >> 32) as u32,
        }
    }

    #[inline(always)]
    fn correct(&mut self) {
        let last = self.sums.len() - 1;
        let total = self.sums[last] - self.unit;
        self.unit += self.key.below(total.into()) as u32;
        let error = i64::from(self.unit) - i64::from(self.sums[self.offset as usize]);
        let step = error as f32 * (last as i32 as f32 / i64::from(total) as f32);
        let offset = i64::from(self.offset) + step as i64;
        self.offset = offset.clamp(0, last as i64) as u32;
    }

    /// Moves to the first entry whose sum is above the unit.
    #[inline(always)]
    fn settle(&mut self) {
        let (sums, unit) = (self.sums, self.unit);
        let is_before = |offset: usize| sums[offset.min(sums.len() - 1)] <= unit;
        let mut hit = (self.offset as usize).saturating_sub(WINDOW / 2 - 1);
        for step in [WINDOW / 2, WINDOW / 4, WINDOW / 8, WINDOW / 16] {
            hit = select_unpredictable(is_before(hit + step - 1), hit + step, hit);
        }
        if is_before(hit) | ((hit > 0) & !is_before(hit.saturating_sub(1))) {
            hit = sums.partition_point(|&sum| sum <= unit);
        }
        self.offset = hit as u32;
    }
}

/// Writes the positions of a tile's picks to the start of `positions`. `prepared` is scratch.
pub fn draw<'a>(
    tile: &[Group],
    table: &'a WeightTable,
    excluded: &[u64],
    entries: Entries<'_>,
    seen: &mut Seen,
    prepared: &mut Vec<Attempt<'a>>,
    mut positions: &mut [u64],
) {
    let all_sums = elements(&table.sums);
    let sums_of = |group: &Group| &all_sums[group.start as usize..][..group.span_len() as usize];
    let base_of = |group: &Group| match group.is_cut {
        true => all_sums[group.start as usize - 1],
        false => 0,
    };
    let to_prepare = |group: &Group| match group.method {
        Method::Whole => 0,
        _ => group.picks.min(MOST_PREFETCHED),
    };
    for group in tile {
        prefetch(all_sums, (group.start + group.span_len() - 1) as usize);
        if group.is_cut {
            prefetch(all_sums, group.start as usize - 1);
        }
    }
    prepared.clear();
    for group in tile {
        let (sums, base, numbers) = (sums_of(group), base_of(group), 0..to_prepare(group));
        prepared.extend(numbers.map(|number| {
            let attempt = Attempt::guess(group, sums, base, number as u64);
            prefetch(sums, attempt.offset as usize);
            attempt
        }));
    }
    for group in tile {
        entries.prefetch(group.start + group.len / 2);
    }
    for attempt in prepared.iter_mut() {
        attempt.correct();
        prefetch(
            attempt.sums,
            (attempt.offset as usize).saturating_sub(WINDOW / 4),
        );
        prefetch(attempt.sums, attempt.offset as usize + WINDOW / 4);
    }
    for attempt in prepared.iter_mut() {
        attempt.settle();
        entries.prefetch(attempt.start + u64::from(attempt.offset));
    }
    let mut rest = prepared.as_mut_slice();
    for group in tile {
        let positions = split_off(&mut positions, group.picks);
        let urn = Urn {
            group,
            table,
            entries,
            sums: sums_of(group),
            base: base_of(group),
            excluded: group.excluded(excluded),
            prepared: split_off(&mut rest, to_prepare(group)),
        };
        match group.method {
            Method::Whole => {
                list(group, entries, positions);
                skip_excluded(std::slice::from_ref(group), excluded, positions);
            }
            Method::WithReplacement => urn.independent(positions),
            Method::WithoutReplacement => urn.distinct(seen, positions),
        }
    }
}

/// A group that is being drawn from.
struct Urn<'a> {
    group: &'a Group,
    table: &'a WeightTable,
    entries: Entries<'a>,
    sums: &'a [u32],
    base: u32,
    excluded: &'a [u64],
    /// Its first attempts, settled.
    prepared: &'a [Attempt<'a>],
}

impl Urn<'_> {
    fn independent(&self, positions: &mut [u64]) {
        let (picks, attempts) = (self.group.picks as u64, attempts(1, self.sums.len() as u64));
        for (pick, position) in (0..).zip(positions) {
            match (0..attempts).find_map(|round| self.attempt(pick + round * picks)) {
                Some(offset) => *position = self.group.start + offset,
                None => self.race(self.group.key.at(pick), std::slice::from_mut(position), 0),
            }
        }
    }

    #[inline(always)]
    fn distinct(&self, seen: &mut Seen, positions: &mut [u64]) {
        let Group {
            start, picks, key, ..
        } = *self.group;
        let len = self.sums.len() as u64;
        // Most draws are new, and a filter of 64 bits shows that for most of a few picks.
        let (few, mut filter) = (picks <= 16, 0u64);
        if !few {
            seen.reset(picks, len);
        }
        let mut found = 0;
        for number in 0..attempts(picks as u64, len) {
            let Some(offset) = self.attempt(number) else {
                continue;
            };
            let bit = 1 << (offset % 64);
            let is_new = match few {
                true => filter & bit == 0 || !positions[..found].contains(&(start + offset)),
                false => seen.insert(offset),
            };
            if is_new {
                filter |= bit;
                positions[found] = start + offset;
                found += 1;
                if found == picks {
                    return;
                }
            }
        }
        self.race(key, positions, found);
    }

    /// The offset that an attempt hits, unless it fails.
    #[inline(always)]
    fn attempt(&self, number: u64) -> Option<u64> {
        let Attempt {
            key, unit, offset, ..
        } = match self.prepared.get(number as usize) {
            Some(&attempt) => attempt,
            None => {
                let mut attempt = Attempt::guess(self.group, self.sums, self.base, number);
                attempt.correct();
                attempt.settle();
                self.entries
                    .prefetch(attempt.start + u64::from(attempt.offset));
                attempt
            }
        };
        if self
            .excluded
            .binary_search(&(self.group.start + u64::from(offset)))
            .is_ok()
        {
            return None;
        }
        let is_last_unit = self.sums[offset as usize] == unit + 1;
        (!is_last_unit || self.accepts(offset.into(), key)).then_some(offset.into())
    }

    #[cold]
    fn accepts(&self, offset: u64, draw: Key) -> bool {
        let scale = Scale::new(elements(&self.table.exponents)[self.group.index]);
        scale.accepts(self.weight(offset), draw)
    }

    fn weight(&self, offset: u64) -> f64 {
        self.table.weights.get((self.group.start + offset) as usize)
    }

    /// Completes the first `found` positions with the first of the others to finish a race.
    #[cold]
    fn race(&self, key: Key, positions: &mut [u64], found: usize) {
        let (start, len) = (self.group.start, self.sums.len() as u64);
        let (picked, missing) = positions.split_at_mut(found);
        let mut is_open = vec![true; self.sums.len()];
        for position in picked.iter().chain(self.excluded) {
            is_open[(*position - start) as usize] = false;
        }
        let mut runners: Vec<_> = (0..len)
            .filter(|&offset| is_open[offset as usize])
            .map(|offset| (finish_time(key, offset, self.weight(offset)), offset))
            .collect();
        runners.select_nth_unstable(missing.len() - 1);
        let winners = &mut runners[..missing.len()];
        winners.sort_unstable();
        for (position, &mut (_, offset)) in missing.iter_mut().zip(winners) {
            *position = start + offset;
        }
    }
}
