//! The groups that yield picks, in the tiles that they are drawn in.

use std::ops::Range;

use graph_core::{Id, Key, Pick};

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
    /// How many entries are eligible, and which of the pick's excluded positions lie among them.
    pub len: u64,
    pub excluded: [u32; 2],
    /// Whether entries of the group come before `start`.
    pub is_cut: bool,
    /// At least 1.
    pub picks: usize,
    pub method: Method,
    pub key: Key,
}

impl Group {
    /// Its part of the pick's excluded positions.
    #[inline(always)]
    pub fn excluded<'a>(&self, all: &'a [u64]) -> &'a [u64] {
        &all[self.excluded[0] as usize..self.excluded[1] as usize]
    }

    /// The number of its entries from `start` on, excluded ones included.
    #[inline(always)]
    pub fn span_len(&self) -> u64 {
        self.len + u64::from(self.excluded[1] - self.excluded[0])
    }
}

/// What may be picked of a group. The fields are as in [`Group`].
pub struct Eligible {
    pub start: u64,
    pub len: u64,
    pub excluded: [u32; 2],
    pub is_cut: bool,
}

impl From<Range<u64>> for Eligible {
    #[inline(always)]
    fn from(entries: Range<u64>) -> Self {
        Self {
            start: entries.start,
            len: entries.end - entries.start,
            excluded: [0; 2],
            is_cut: false,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Whole,
    WithReplacement,
    WithoutReplacement,
}

/// Collects groups into tiles.
pub struct Tiler<'a, I> {
    pick: &'a Pick<'a, I>,
    starts: &'a mut [u64],
    visit: &'a mut dyn FnMut(&[Group]),
    tile: Vec<Group>,
    picks: u64,
}

impl<'a, I: Id> Tiler<'a, I> {
    pub fn new(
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

    /// Notes that the groups of the `at`th row come next.
    #[inline(always)]
    pub fn start_row(&mut self, at: usize) {
        if let Some(start) = self.starts.get_mut(at) {
            *start = self.picks;
        }
    }

    /// Adds a group, whose key is child number `draws` of the pick's.
    #[inline(always)]
    pub fn push(
        &mut self,
        owner: usize,
        draws: usize,
        index: usize,
        eligible: Eligible,
        fanout: u64,
        picks: u64,
    ) {
        if picks == 0 {
            return;
        }
        let Eligible {
            start,
            len,
            excluded,
            is_cut,
        } = eligible;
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
            start,
            len,
            excluded,
            is_cut,
            picks: picks as usize,
            method,
            key: self.pick.key.at(draws as u64),
        });
        if self.tile.len() == TILE {
            self.flush();
        }
    }

    #[inline(always)]
    pub fn flush(&mut self) {
        (self.visit)(&self.tile);
        self.tile.clear();
    }
}
