//! Which entries a [`Pick`] may draw from: sparse rows and the [`Filter`].

use std::collections::BTreeSet;
use std::ops::Range;

use graph_core::{Id, Pick};

use super::slice;

/// The row of the matrix that holds `node`.
pub fn row_of<I: Id>(pick: &Pick<'_, I>, node: u64) -> usize {
    let Some(index) = pick.sparse_rows else {
        return node as usize;
    };
    let word = slice(index)[node as usize / 32];
    let has_row = |bit: &u64| word >> bit & 1 == 1;
    match has_row(&(node % 32)) {
        true => 1 + (word >> 32) as usize + (0..node % 32).filter(has_row).count(),
        false => 0,
    }
}

/// A run of entries, less the excluded ones. Offsets count from its start.
pub struct Span {
    entries: Range<u64>,
    excluded: BTreeSet<u64>,
}

impl Span {
    pub fn whole(entries: Range<u64>) -> Self {
        let excluded = BTreeSet::new();
        Self { entries, excluded }
    }

    /// What the filter leaves of a group's `entries`, for the row at `owner` in the frontier's list.
    pub fn new<I: Id>(pick: &Pick<'_, I>, owner: u64, entries: Range<u64>, fanout: u64) -> Self {
        let (filter, seeds) = (pick.filter, pick.frontier.seed_numbers);
        let seed = || seeds.expect("the filter needs seeds").host()[owner as usize].bits() as usize;
        let mut all = filter.excluded.map_or(&[][..], slice);
        if let Some(bounds) = filter.excluded_by_seed {
            let bounds = &slice(bounds)[2 * seed()..];
            all = &all[bounds[0] as usize..bounds[1] as usize];
            assert!(all.is_sorted_by(|one, next| one < next));
        }
        let less_excluded = |entries: Range<u64>| {
            let rest = &all[all.partition_point(|&position| position < entries.start)..];
            let inside = rest.iter().take_while(|&&position| position < entries.end);
            let excluded = inside.map(|position| position - entries.start).collect();
            Self { entries, excluded }
        };
        let Some(window) = filter.window else {
            return less_excluded(entries);
        };
        let times = &slice(window.times)[entries.start as usize..entries.end as usize];
        assert!(times.is_sorted());
        let seed = seed();
        let limits = slice(window.limits)[2 * seed]..=slice(window.limits)[2 * seed + 1];
        let early = times.iter().filter(|&time| time < limits.start()).count() as u64;
        let inside = times.iter().filter(|time| limits.contains(time)).count() as u64;
        let span = less_excluded(entries.start + early..entries.start + early + inside);
        if !window.latest || span.num_eligible() <= fanout {
            return span;
        }
        let first = span.eligible().rev().take(fanout as usize).last();
        less_excluded(span.start() + first.unwrap_or(span.len())..span.entries.end)
    }

    pub fn start(&self) -> u64 {
        self.entries.start
    }

    pub fn len(&self) -> u64 {
        self.entries.end - self.entries.start
    }

    /// Its storage positions, and those of them that are excluded.
    pub fn positions(&self) -> (Range<u64>, Vec<u64>) {
        let excluded = self.excluded.iter().map(|offset| self.start() + offset);
        (self.entries.clone(), excluded.collect())
    }

    pub fn excludes(&self, offset: u64) -> bool {
        self.excluded.contains(&offset)
    }

    pub fn num_eligible(&self) -> u64 {
        self.len() - self.excluded.len() as u64
    }

    pub fn eligible(&self) -> impl DoubleEndedIterator<Item = u64> {
        (0..self.len()).filter(|&offset| !self.excludes(offset))
    }

    /// The same as `eligible().nth(number)`, which would be too slow for the largest rows.
    pub fn nth_eligible(&self, number: u64) -> u64 {
        let step_over = |offset, &excluded| offset + u64::from(excluded <= offset);
        self.excluded.iter().fold(number, step_over)
    }
}
