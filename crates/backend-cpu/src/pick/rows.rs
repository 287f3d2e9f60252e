//! Walking a frontier: where each group of entries is, and how many picks it is due.

use std::ops::Range;

use graph_core::{Id, Key, Pick, Rule, bias};

use crate::machine::{AHEAD, prefetch};
use crate::queue::elements;

/// A run of entries to draw from.
#[derive(Clone, Copy)]
pub struct Group {
    /// Its row's position in the frontier's list.
    pub owner: usize,
    /// Its number among all groups of the matrix.
    pub index: usize,
    pub start: u64,
    pub len: u64,
    /// At least 1.
    pub picks: usize,
    pub method: Method,
    pub key: Key,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Whole,
    WithReplacement,
    WithoutReplacement,
}

/// The rows of a [`Pick`], counted from its frontier's start.
pub struct Rows<'a, I> {
    pick: &'a Pick<'a, I>,
    ids: &'a [I],
    first_owner: usize,
    offsets: &'a [u64],
}

impl<'a, I: Id> Rows<'a, I> {
    pub fn new(pick: &'a Pick<'a, I>) -> Self {
        let (start, end) = (pick.frontier.start.bound(), pick.frontier.end.bound());
        Self {
            pick,
            ids: &pick.frontier.ids.host()[start..end],
            first_owner: start,
            offsets: elements(pick.offsets),
        }
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Sets the number of picks of each row in `run`.
    pub fn count(&self, run: Range<usize>, counts: &mut [u64]) {
        let pick = self.pick;
        if let Rule::Biased { tag_offsets, bias } = pick.rule {
            for (at, count) in run.zip(counts) {
                let cuts = self.cuts(elements(tag_offsets), at, bias.len() + 1, bias.len());
                let tags = cuts.windows(2).zip(bias).filter(|&(_, &bias)| bias > 0.0);
                let eligible = tags.map(|(tag, _)| tag[1] - tag[0]).sum();
                *count = pick.quota(pick.fanouts[0], eligible);
            }
        } else {
            for (at, count) in run.zip(counts) {
                let cuts = self.cuts(self.offsets, at, pick.fanouts.len(), pick.fanouts.len());
                let groups = cuts.windows(2).zip(pick.fanouts);
                let quotas = groups.map(|(group, &fanout)| pick.quota(fanout, group[1] - group[0]));
                *count = quotas.fold(0, u64::saturating_add);
            }
        }
    }

    /// Visits, in order, the groups of the rows in `run` that yield any picks.
    #[inline(always)]
    pub fn for_each_group(&self, run: Range<usize>, mut visit: impl FnMut(Group)) {
        let (pick, groups) = (self.pick, self.pick.groups());
        let mut shares = Vec::new();
        for at in run {
            let (owner, row) = (self.first_owner + at, self.ids[at].bits() as usize);
            let (base, cuts) = if let Rule::Biased { tag_offsets, bias } = pick.rule {
                let cuts = self.cuts(elements(tag_offsets), at, groups + 1, groups);
                let key = pick.key.at(u64::MAX - 1).at(owner as u64);
                shares.resize(groups, 0);
                bias::share(cuts, bias, pick.fanouts[0], pick.replace, key, &mut shares);
                (self.cuts(self.offsets, at, 1, 0)[0], cuts)
            } else {
                (0, self.cuts(self.offsets, at, groups, groups))
            };
            for group in 0..groups {
                let len = cuts[group + 1] - cuts[group];
                let (fanout, picks) = match shares.get(group) {
                    Some(&share) => (pick.fanouts[0], share),
                    None => (pick.fanouts[group], pick.quota(pick.fanouts[group], len)),
                };
                if picks == 0 {
                    continue;
                }
                let method = if pick.takes_whole(fanout, picks, len) {
                    Method::Whole
                } else if pick.repeats(fanout) {
                    Method::WithReplacement
                } else {
                    Method::WithoutReplacement
                };
                visit(Group {
                    owner,
                    index: row * groups + group,
                    start: base + cuts[group],
                    len,
                    picks: picks as usize,
                    method,
                    key: pick.key.at(owner as u64 * groups as u64 + group as u64),
                });
            }
        }
    }

    /// The offsets around the `groups` groups of a row, from a table with `stride` for each row.
    /// Prefetches those of a later row.
    #[inline(always)]
    fn cuts(&self, table: &'a [u64], at: usize, stride: usize, groups: usize) -> &'a [u64] {
        if let Some(later) = self.ids.get(at + AHEAD) {
            prefetch(table, later.bits() as usize * stride);
            prefetch(table, later.bits() as usize * stride + groups);
        }
        &table[self.ids[at].bits() as usize * stride..][..groups + 1]
    }
}
