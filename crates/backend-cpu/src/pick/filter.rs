//! Applying a [`Filter`](graph_core::Filter) to groups, a block of them at a time.

use std::hint::select_unpredictable;
use std::ops::Range;

use graph_core::{Filter, Window};

use crate::machine::prefetch;
use crate::scattered;

/// How many groups search their times together.
pub const BLOCK: usize = 256;

/// A non-empty group, with the range of its entries that the filter has left so far.
pub struct Span {
    /// The index of its row among the rows that are drawn from, and the row's position in the
    /// frontier's list.
    pub at: usize,
    pub owner: usize,
    /// In disjoint mode, the number of its row's seed.
    pub seed: usize,
    /// The group's index within its row, and among all groups of the matrix.
    pub group: usize,
    pub index: usize,
    pub entries: Range<u64>,
    /// Whether a time limit has cut entries off the group's front.
    pub is_cut: bool,
}

/// A binary search for the first time above a limit, which is in `first..=first + len`.
#[derive(Clone, Copy)]
struct Search {
    first: u64,
    len: u64,
    limit: u64,
    /// Where the answer goes: twice the span's number for its start, and one more for its end.
    target: usize,
}

/// Narrows spans to their time windows by binary search. Most steps of a search miss the cache, so
/// all searches advance together, and each prefetches the time that it will read next.
#[derive(Default)]
pub struct Searches {
    active: Vec<Search>,
    /// The position of each span's middle entry, and then its time.
    middles: Vec<u64>,
}

impl Searches {
    pub fn narrow(&mut self, window: &Window<'_>, spans: &mut [Span]) {
        let (times, limits) = (window.times.host(), window.limits.host());
        // The first step misses the cache for every span, and it is the only step for the many
        // spans of one entry. So it has a tight loop of its own.
        self.middles.clear();
        let middle = |span: &Span| span.entries.start.midpoint(span.entries.end);
        self.middles.extend(spans.iter().map(middle));
        scattered::read_in_place(times, &mut self.middles);
        for (number, (span, &time)) in spans.iter_mut().zip(&self.middles).enumerate() {
            let (earliest, latest) = (limits[2 * span.seed], limits[2 * span.seed + 1]);
            let (first, len) = (span.entries.start, span.entries.end - span.entries.start);
            if len == 1 {
                span.entries.end = first + u64::from((earliest <= time) & (time <= latest));
                continue;
            }
            let mut search = |limit, target| {
                let mut search = Search {
                    first,
                    len,
                    limit,
                    target,
                };
                search.step(times);
                self.active.push(search);
            };
            if let Some(too_early) = earliest.checked_sub(1) {
                search(too_early, 2 * number);
            }
            search(latest, 2 * number + 1);
        }
        while !self.active.is_empty() {
            for _ in 0..3 {
                self.active.iter_mut().for_each(|search| search.step(times));
            }
            self.active.retain(|search| {
                if search.len > 1 {
                    return true;
                }
                let found = search.first + u64::from(times[search.first as usize] <= search.limit);
                let span = &mut spans[search.target / 2];
                match search.target % 2 {
                    0 => (span.is_cut, span.entries.start) = (found > span.entries.start, found),
                    _ => span.entries.end = found,
                }
                false
            });
        }
        for Span { entries, .. } in spans {
            entries.end = entries.end.max(entries.start);
        }
    }
}

impl Search {
    /// Halves the range. One of length 1 stays as it is.
    #[inline(always)]
    fn step(&mut self, times: &[u64]) {
        let middle = self.first + self.len / 2;
        let is_inside = times[middle as usize] <= self.limit;
        self.first = select_unpredictable(is_inside, middle, self.first);
        self.len -= self.len / 2;
        prefetch(times, (self.first + self.len / 2) as usize);
    }
}

/// The storage positions that must not be picked, with an index to find those within a span.
pub struct Exclusions<'a> {
    pub positions: &'a [u64],
    index: Index<'a>,
}

enum Index<'a> {
    /// One list for all rows, indexed by its high bits so that most spans need no search. For each
    /// value of those bits, `before` counts the positions that have a lower one.
    HighBits { before: Vec<u32>, shift: u32 },
    /// A list for each seed, as in [`Filter::excluded_by_seed`].
    Seeds(&'a [u64]),
}

impl<'a> Exclusions<'a> {
    /// An index for about `lookups` spans in a matrix of `entries`, unless nothing is excluded.
    pub fn new(filter: &Filter<'a>, entries: usize, lookups: usize) -> Option<Self> {
        let positions = filter.excluded.filter(|list| !list.is_empty())?.host();
        let index = match filter.excluded_by_seed {
            Some(bounds) => Index::Seeds(bounds.host()),
            None => {
                let buckets = (8 * positions.len()).min(lookups).max(1);
                let shift = (entries / buckets).max(1).ilog2() + 1;
                let mut before = Vec::with_capacity((entries >> shift) + 2);
                let mut count = 0;
                for bucket in 0..(entries >> shift) as u64 + 2 {
                    let rest = positions[count..].iter();
                    count += rest.take_while(|&&at| at >> shift < bucket).count();
                    before.push(count as u32);
                }
                Index::HighBits { before, shift }
            }
        };
        Some(Self { positions, index })
    }

    /// The range of `positions` that lie in `span` and apply to its row.
    #[inline(always)]
    pub fn within(&self, span: &Span) -> Range<usize> {
        let Range { start, end } = span.entries;
        let near = match &self.index {
            Index::HighBits { before, shift } => {
                let [first, last] = [start, end].map(|position| (position >> shift) as usize);
                before[first] as usize..before[last + 1] as usize
            }
            Index::Seeds(bounds) => {
                bounds[2 * span.seed] as usize..bounds[2 * span.seed + 1] as usize
            }
        };
        if near.is_empty() {
            return 0..0;
        }
        let below = |limit| self.positions[near.clone()].partition_point(|&at| at < limit);
        near.start + below(start)..near.start + below(end)
    }
}

/// How many `excluded` positions a pick must skip. The pick was drawn at `position` as if the
/// excluded entries had been removed from its span, so its true position is that many later.
#[inline(always)]
pub fn skipped(excluded: &[u64], position: u64) -> usize {
    let (mut first, mut len) = (0, excluded.len());
    while len > 0 {
        let middle = first + len / 2;
        let is_before = excluded[middle] - middle as u64 <= position;
        first = select_unpredictable(is_before, first + len - len / 2, first);
        len /= 2;
    }
    first
}
