//! The draws of [`Rule::Weighted`](graph_core::Rule::Weighted).
//!
//! Groups draw in rounds. The first makes an attempt for each pick, and later ones a few more in
//! the groups that hit an entry twice.

use graph_core::weights::{WeightTable, finish_time};
use graph_core::{Key, weight_tree};
use wide::u32x8;

use super::attempts::{Attempts, FAILED, WeightedGroup};
use super::lanes::{self, LANES, Lanes};
use super::seen::Seen;
use super::tiles::{Group, Tile};
use super::uniform::{list, skip_excluded};
use crate::machine::vectorized;
use crate::scattered;

/// Draws from tiles, and keeps its scratch memory between them.
pub struct Weighted<'a> {
    table: &'a WeightTable,
    replace: bool,
    excluded: &'a [u64],
    attempts: Attempts<'a>,
    /// A row for each pick so far, and then for each new attempt.
    hits: Vec<Lanes>,
    seen: Seen,
}

/// How many distinct picks a group has found so far, and how many attempts it has made.
#[derive(Clone, Copy)]
struct Progress {
    /// The index in `positions` of the group's first pick.
    place: usize,
    found: usize,
    attempts: u64,
}

impl<'a> Weighted<'a> {
    pub fn new(table: &'a WeightTable, replace: bool, excluded: &'a [u64]) -> Self {
        Self {
            table,
            replace,
            excluded,
            attempts: Attempts::new(table, excluded),
            hits: Vec::new(),
            seen: Seen::default(),
        }
    }

    /// Writes the positions of a tile's picks to the start of `positions`.
    pub fn draw(&mut self, tile: &Tile, positions: &mut [u64]) {
        let (sums, tile) = (self.table.sums.host(), tile.groups().collect::<Vec<_>>());
        let end = |group: &Group| (group.start + group.span_len()).wrapping_sub(1);
        let ends = tile
            .iter()
            .map(|group| std::hint::select_unpredictable(group.is_whole, 0, end(group)));
        let ends: Vec<_> = ends.collect();
        let mut lasts = vec![0; tile.len()];
        if !sums.is_empty() {
            scattered::read(sums, &ends, &mut lasts);
        }

        let (mut groups, mut progress) = (
            Vec::with_capacity(tile.len()),
            Vec::with_capacity(tile.len()),
        );
        let mut place = 0;
        for (group, last) in tile.iter().zip(lasts) {
            let base = if group.is_cut {
                sums[group.start as usize - 1]
            } else {
                0
            };
            let (weighted, room) = (WeightedGroup { group, base, last }, &mut positions[place..]);
            if group.is_whole {
                list(group, room);
                skip_excluded(group, self.excluded, room);
            } else if weighted.attempts(if self.replace { 1 } else { group.picks }) == 0 {
                self.draw_without_attempts(group, &mut room[..group.picks]);
            } else if group.picks <= lanes::MOST_PICKS {
                groups.push(weighted);
                progress.push(Progress {
                    place,
                    found: 0,
                    attempts: 0,
                });
            } else {
                self.draw_alone(&weighted, &mut room[..group.picks]);
            }
            place += group.picks;
        }

        while !groups.is_empty() {
            vectorized(
                #[inline(always)]
                || self.round(&groups, &mut progress, positions),
            );
            let mut unfinished = 0;
            for at in 0..groups.len() {
                (groups[unfinished], progress[unfinished]) = (groups[at], progress[at]);
                unfinished += usize::from(progress[at].found < groups[at].group.picks);
            }
            groups.truncate(unfinished);
            progress.truncate(unfinished);
        }
    }

    /// Makes the next attempts in up to [`LANES`] groups.
    #[inline(always)]
    fn round(
        &mut self,
        groups: &[WeightedGroup<'_>],
        progress: &mut [Progress],
        positions: &mut [u64],
    ) {
        let (mut firsts, mut most_found, mut most_missing, mut missing) = ([0; LANES], 0, 0, 0);
        for ((first, weighted), progress) in firsts.iter_mut().zip(groups).zip(&*progress) {
            *first = progress.attempts;
            most_found = most_found.max(progress.found);
            most_missing = most_missing.max(weighted.group.picks - progress.found);
            missing += weighted.group.picks - progress.found;
        }
        let fresh = match firsts[0] {
            0 => most_missing,
            // A group that is still unfinished after many attempts probably needs many more.
            made => (missing.div_ceil(groups.len()) + made as usize / 8).min(lanes::MOST_PICKS),
        };
        let hits = lanes::rows(&mut self.hits, most_found + fresh);
        self.attempts.make(groups, &firsts, &mut hits[most_found..]);
        if self.replace {
            for (lane, (weighted, progress)) in groups.iter().zip(progress).enumerate() {
                let hits = self.hits[..weighted.group.picks]
                    .iter()
                    .map(|hits| hits[lane]);
                self.independent(weighted, 0, hits, &mut positions[progress.place..]);
                progress.found = weighted.group.picks;
            }
            return;
        }

        for (lane, (weighted, progress)) in (0..LANES).zip(groups.iter().zip(&*progress)) {
            let picked = &positions[progress.place..][..weighted.group.picks];
            for (row, hits) in hits[..most_found].iter_mut().enumerate() {
                let position = picked[row.min(picked.len() - 1)];
                let offset = position.wrapping_sub(weighted.group.start) as u32;
                hits[lane] = std::hint::select_unpredictable(row < progress.found, offset, FAILED);
            }
        }
        for row in most_found..hits.len() {
            let (earlier, hits) = hits.split_at_mut(row);
            lanes::replace_repeats(&mut hits[0][..lanes::padded(groups.len())], earlier, |_| {
                u32x8::splat(FAILED)
            });
        }
        let hits = &self.hits[most_found..][..fresh];
        for (lane, (weighted, progress)) in (0..LANES).zip(groups.iter().zip(progress)) {
            let Group {
                start, picks, key, ..
            } = *weighted.group;
            let allowed = weighted.attempts(picks) - progress.attempts;
            let (picked, mut found) = (&mut positions[progress.place..][..picks], progress.found);
            for hits in hits.iter().take(allowed as usize) {
                // A failed attempt is written too, to avoid a branch. The next overwrites it.
                if let Some(position) = picked.get_mut(found) {
                    *position = start + u64::from(hits[lane]);
                }
                found += usize::from(hits[lane] != FAILED);
            }
            if allowed <= fresh as u64 && found < picks {
                self.complete(weighted.group, key, picked, found);
                found = picks;
            }
            (progress.found, progress.attempts) = (found, progress.attempts + fresh as u64);
        }
    }

    /// Draws many picks from one group, with its attempts side by side in the lanes.
    #[inline(never)]
    fn draw_alone(&mut self, weighted: &WeightedGroup<'_>, positions: &mut [u64]) {
        const AT_ONCE: usize = 64;
        let (group, groups) = (weighted.group, [*weighted; AT_ONCE]);
        let next = |attempts: &mut Attempts<'_>, first: u64| {
            let mut hits = [[0; LANES]];
            let firsts = std::array::from_fn(|lane| first + lane as u64);
            vectorized(
                #[inline(always)]
                || attempts.make(&groups, &firsts, &mut hits),
            );
            std::array::from_fn::<_, AT_ONCE, _>(|lane| hits[0][lane])
        };
        if self.replace {
            for (first, positions) in (0..).step_by(AT_ONCE).zip(positions.chunks_mut(AT_ONCE)) {
                let hits = next(&mut self.attempts, first);
                self.independent(weighted, first, hits.into_iter(), positions);
            }
            return;
        }
        self.seen.reset(group.picks, group.span_len());
        let allowed = weighted.attempts(group.picks);
        let hits = (0..)
            .step_by(AT_ONCE)
            .flat_map(|first| next(&mut self.attempts, first));
        let hits = hits.take(allowed as usize);
        let distinct = hits.filter(|&hit| hit != FAILED && self.seen.insert(hit.into()));
        let found = positions
            .iter_mut()
            .zip(distinct)
            .map(|(at, hit)| *at = group.start + u64::from(hit))
            .count();
        if found < group.picks {
            self.complete(group, group.key, positions, found);
        }
    }

    /// Writes the picks with replacement from number `first` on, given their first attempts.
    #[inline(always)]
    fn independent(
        &self,
        weighted: &WeightedGroup<'_>,
        first: u64,
        hits: impl Iterator<Item = u32>,
        positions: &mut [u64],
    ) {
        let group = weighted.group;
        for ((pick, hit), position) in (first..).zip(hits).zip(positions) {
            *position = group.start + u64::from(hit);
            if hit == FAILED {
                self.redraw(weighted, pick, position);
            }
        }
    }

    /// Completes a pick with replacement whose first attempt failed.
    #[cold]
    fn redraw(&self, weighted: &WeightedGroup<'_>, pick: u64, position: &mut u64) {
        let group = weighted.group;
        let rounds = 1..weighted.attempts(1);
        let mut hits = rounds.map(|round| {
            self.attempts
                .make_one(weighted, pick + round * group.picks as u64)
        });
        match hits.find(|&hit| hit != FAILED) {
            Some(hit) => *position = group.start + u64::from(hit),
            None => self.complete(group, group.key.at(pick), std::slice::from_mut(position), 0),
        }
    }

    #[cold]
    fn draw_without_attempts(&self, group: &Group, positions: &mut [u64]) {
        if !self.replace {
            return self.complete(group, group.key, positions, 0);
        }
        for (pick, position) in (0..).zip(positions.chunks_mut(1)) {
            self.complete(group, group.key.at(pick), position, 0);
        }
    }

    /// Fills `positions[found..]` with the picks that attempts did not yield.
    #[cold]
    fn complete(&self, group: &Group, key: Key, positions: &mut [u64], found: usize) {
        let span = group.start..group.start + group.span_len();
        let eligible = (span, group.excluded(self.excluded));
        if !weight_tree::draw(self.table, eligible, key, positions, found) {
            self.race(group, key, positions, found);
        }
    }

    /// Fills `positions[found..]` by an exponential race among the eligible entries that are not
    /// picked yet, taking them in the order in which they finish.
    fn race(&self, group: &Group, key: Key, positions: &mut [u64], found: usize) {
        let (start, len) = (group.start, group.span_len());
        let (picked, missing) = positions.split_at_mut(found);
        let mut is_open = vec![true; len as usize];
        for position in picked.iter().chain(group.excluded(self.excluded)) {
            is_open[(*position - start) as usize] = false;
        }
        let weight = |offset| self.table.weights.get((start + offset) as usize);
        let mut runners: Vec<_> = (0..len)
            .filter(|&offset| is_open[offset as usize])
            .map(|offset| (finish_time(key, offset, weight(offset)), offset))
            .collect();
        runners.select_nth_unstable(missing.len() - 1);
        let winners = &mut runners[..missing.len()];
        winners.sort_unstable();
        for (position, &mut (_, offset)) in missing.iter_mut().zip(winners) {
            *position = start + offset;
        }
    }
}
