//! The draws of [`Rule::Weighted`](graph_core::Rule::Weighted).

use std::collections::VecDeque;
use std::ops::Range;

use graph_core::weights::{Scale, WeightTable, attempts, finish_time};
use graph_core::{Id, Key};

use super::rows::{Group, Method, Rows};
use super::seen::{FEW, Seen, among};
use super::uniform::count_up;
use super::writer::Writer;
use crate::machine::prefetch;
use crate::queue::elements;

const GROUPS_AHEAD: usize = 8;

pub fn draw_rows<I: Id>(
    rows: &Rows<'_, I>,
    run: Range<usize>,
    table: &WeightTable,
    writer: &mut Writer<'_, I>,
) {
    let mut seen = Seen::default();
    let mut write = |urn: Urn<'_>| {
        urn.draw(writer.room(&urn.group), &mut seen);
        writer.commit(&urn.group);
    };
    let mut waiting = VecDeque::with_capacity(GROUPS_AHEAD);
    rows.for_each_group(run, |group| {
        let sums = &elements(&table.sums)[group.start as usize..][..group.len as usize];
        let urn = Urn { group, sums, table };
        urn.prefetch();
        if waiting.len() == GROUPS_AHEAD {
            waiting.pop_front().map(&mut write);
        }
        waiting.push_back(urn);
    });
    waiting.into_iter().for_each(write);
}

/// A group with its running sums.
struct Urn<'a> {
    group: Group,
    sums: &'a [u32],
    table: &'a WeightTable,
}

impl Urn<'_> {
    fn prefetch(&self) {
        if self.group.method != Method::Whole {
            prefetch(self.sums, self.sums.len() - 1);
            for attempt in 0..self.group.picks.min(FEW) {
                prefetch(self.sums, self.guess(self.group.key.at(attempt as u64)));
            }
        }
    }

    fn guess(&self, draw: Key) -> usize {
        (((draw.bits() >> 32) * self.group.len) >> 32) as usize
    }

    fn draw(&self, offsets: &mut [u64], seen: &mut Seen) {
        let picks = offsets.len();
        match self.group.method {
            Method::Whole => count_up(offsets),
            Method::WithReplacement => {
                for (first, offset) in (0..).zip(offsets) {
                    let mut attempts = (first..).step_by(picks);
                    *offset = attempts.find_map(|a| self.attempt(a)).expect("endless");
                }
            }
            Method::WithoutReplacement => {
                if picks > FEW {
                    seen.reset(picks, self.group.len);
                }
                let mut found = 0;
                let allowed = 0..attempts(picks as u64, self.group.len);
                for hit in allowed.filter_map(|attempt| self.attempt(attempt)) {
                    offsets[found] = hit;
                    found += usize::from(if picks > FEW {
                        seen.insert(hit)
                    } else {
                        !among(&offsets[..found], hit)
                    });
                    if found == picks {
                        return;
                    }
                }
                self.race(offsets, found);
            }
        }
    }

    fn attempt(&self, attempt: u64) -> Option<u64> {
        let draw = self.group.key.at(attempt);
        let unit = draw.below(self.sums[self.sums.len() - 1].into()) as u32;
        let hit = self.sums.partition_point(|&sum| sum <= unit);
        (self.sums[hit] != unit + 1 || self.accepts(hit, draw)).then_some(hit as u64)
    }

    #[cold]
    fn accepts(&self, offset: usize, draw: Key) -> bool {
        let scale = Scale::new(elements(&self.table.exponents)[self.group.index]);
        scale.accepts(self.weight(offset as u64), draw)
    }

    fn weight(&self, offset: u64) -> f64 {
        self.table.weights.get((self.group.start + offset) as usize)
    }

    /// Completes the first `found` offsets with the first of the others to finish a race.
    #[cold]
    fn race(&self, offsets: &mut [u64], found: usize) {
        let (picked, missing) = offsets.split_at_mut(found);
        let mut is_open = vec![true; self.sums.len()];
        picked.iter().for_each(|&at| is_open[at as usize] = false);
        let mut runners: Vec<_> = (0..self.group.len)
            .filter(|&offset| is_open[offset as usize])
            .map(|at| (finish_time(self.group.key, at, self.weight(at)), at))
            .collect();
        let (winners, ..) = runners.select_nth_unstable(missing.len());
        winners.sort_unstable();
        for (offset, &mut (_, winner)) in missing.iter_mut().zip(winners) {
            *offset = winner;
        }
    }
}
