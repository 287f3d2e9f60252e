//! Walking a frontier: where each group of entries is, and how many picks it is due.

use std::ops::Range;

use graph_core::{Id, Key, Pick, Rule, bias};

use crate::machine::{AHEAD, prefetch};
use crate::queue::elements;

/// How many groups go through each step together.
pub const TILE: usize = 32;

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

    /// Visits, a tile at a time, the groups of the rows in `run` that yield any picks. Sets
    /// `starts`, unless it is empty, to the number of picks before each row.
    pub fn for_each_tile(
        &self,
        run: Range<usize>,
        starts: &mut [u64],
        visit: &mut dyn FnMut(&[Group]),
    ) {
        let pick = self.pick;
        let mut tiler = Tiler::new(pick, starts, visit);
        match pick.rule {
            Rule::Biased { tag_offsets, bias } => {
                let (fanout, tags) = (pick.fanouts[0], bias.len());
                let mut shares = vec![0; tags];
                for at in run {
                    let (owner, row) = tiler.start_row(self, at);
                    let start = self.cuts(self.offsets, at, 1, 0)[0];
                    let cuts = self.cuts(elements(tag_offsets), at, tags + 1, tags);
                    let key = pick.key.at(u64::MAX - 1).at(owner as u64);
                    bias::share(cuts, bias, fanout, pick.replace, key, &mut shares);
                    for (tag, &share) in shares.iter().enumerate() {
                        let entries = start + cuts[tag]..start + cuts[tag + 1];
                        let (draws, index) = (owner * tags + tag, row * tags + tag);
                        tiler.push(owner, draws, index, entries, fanout, share);
                    }
                }
            }
            // One group a row is by far the most common case, and gets a loop of its own.
            _ => match *pick.fanouts {
                [fanout] => self.tile_groups(run, &[fanout], &mut tiler),
                _ => self.tile_groups(run, pick.fanouts, &mut tiler),
            },
        }
        tiler.flush();
    }

    #[inline(always)]
    fn tile_groups(&self, run: Range<usize>, fanouts: &[u64], tiler: &mut Tiler<'_, I>) {
        let groups = fanouts.len();
        for at in run {
            let (owner, row) = tiler.start_row(self, at);
            let cuts = self.cuts(self.offsets, at, groups, groups);
            for (group, &fanout) in fanouts.iter().enumerate() {
                let entries = cuts[group]..cuts[group + 1];
                let quota = self.pick.quota(fanout, entries.end - entries.start);
                let (draws, index) = (owner * groups + group, row * groups + group);
                tiler.push(owner, draws, index, entries, fanout, quota);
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

/// Collects groups into tiles.
struct Tiler<'a, I> {
    pick: &'a Pick<'a, I>,
    starts: &'a mut [u64],
    visit: &'a mut dyn FnMut(&[Group]),
    tile: Vec<Group>,
    picks: u64,
}

impl<'a, I: Id> Tiler<'a, I> {
    fn new(
        pick: &'a Pick<'a, I>,
        starts: &'a mut [u64],
        visit: &'a mut dyn FnMut(&[Group]),
    ) -> Self {
        Self {
            pick,
            starts,
            visit,
            tile: Vec::with_capacity(TILE),
            picks: 0,
        }
    }

    /// The position in the frontier's list, and the number, of the next row.
    #[inline(always)]
    fn start_row(&mut self, rows: &Rows<'_, I>, at: usize) -> (usize, usize) {
        if let Some(start) = self.starts.get_mut(at) {
            *start = self.picks;
        }
        (rows.first_owner + at, rows.ids[at].bits() as usize)
    }

    /// Adds a group, whose key is child number `draws` of the pick's.
    #[inline(always)]
    fn push(
        &mut self,
        owner: usize,
        draws: usize,
        index: usize,
        entries: Range<u64>,
        fanout: u64,
        picks: u64,
    ) {
        if picks == 0 {
            return;
        }
        let len = entries.end - entries.start;
        let method = if self.pick.repeats(fanout) {
            Method::WithReplacement
        } else if self.pick.takes_whole(fanout, picks, len) {
            Method::Whole
        } else {
            Method::WithoutReplacement
        };
        self.picks += picks;
        self.tile.push(Group {
            owner,
            index,
            start: entries.start,
            len,
            picks: picks as usize,
            method,
            key: self.pick.key.at(draws as u64),
        });
        if self.tile.len() == TILE {
            self.flush();
        }
    }

    #[inline(always)]
    fn flush(&mut self) {
        (self.visit)(&self.tile);
        self.tile.clear();
    }
}
