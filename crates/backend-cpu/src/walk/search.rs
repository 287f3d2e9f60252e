//! Many binary searches of sorted rows at once, which find out whether node2vec's edges exist.

use std::hint::select_unpredictable;

use graph_core::Id;

use super::rows::Rows;

/// A search for the column `wanted`, on behalf of `owner`.
#[derive(Clone, Copy)]
struct Search {
    owner: usize,
    wanted: u64,
    /// The row, and once its offsets are read, the first entry that may still be the one.
    start: usize,
    len: usize,
}

#[derive(Default)]
pub struct Searches(Vec<Search>);

impl Searches {
    /// Asks whether the row of `node` has the column `wanted`.
    #[inline(always)]
    pub fn add<I: Id>(&mut self, sorted: &Rows<'_, I>, owner: usize, node: u64, wanted: u64) {
        self.0.push(Search {
            owner,
            wanted,
            start: sorted.approach(node),
            len: 0,
        });
    }

    /// Calls `found` with the owner of each search that succeeds, and forgets all searches. They
    /// advance in lockstep, so that their cache misses overlap.
    #[inline(always)]
    pub fn run<I: Id>(&mut self, sorted: &Rows<'_, I>, mut found: impl FnMut(usize)) {
        self.0.retain_mut(|search| {
            (search.start, search.len) = sorted.span(search.start);
            sorted.prefetch_entry(search.start + search.len / 2, false);
            search.len > 0
        });
        while !self.0.is_empty() {
            let mut unfinished = 0;
            for at in 0..self.0.len() {
                let mut search = self.0[at];
                let half = search.len / 2;
                let column = sorted.column(search.start + half);
                if column == search.wanted {
                    found(search.owner);
                    continue;
                }
                let after = (search.start + half + 1, search.len - half - 1);
                (search.start, search.len) =
                    select_unpredictable(column < search.wanted, after, (search.start, half));
                sorted.prefetch_entry(search.start + search.len / 2, false);
                self.0[unfinished] = search;
                unfinished += usize::from(search.len > 0);
            }
            self.0.truncate(unfinished);
        }
    }
}
