//! Collecting groups into tiles, so that many groups are drawn from at once.

use std::ops::Range;

use graph_core::{Id, Key, Pick, quota};

use super::lanes::{LANES, Lanes};
use crate::machine::{prefetch, vectorized};

/// A loop that reads all entries of each group prefetches this many groups ahead, and this many
/// bytes of each.
const GROUPS_AHEAD: usize = 3;
pub const PREFETCHED_BYTES: usize = 1024;

/// Up to [`LANES`] groups, with an array for each field. The fields are those of [`Group`].
pub struct Tile {
    pub width: usize,
    pub owners: Lanes<usize>,
    pub starts: Lanes<u64>,
    pub lens: Lanes<u64>,
    pub picks: Lanes<usize>,
    pub are_whole: Lanes<bool>,
    indices: Lanes<usize>,
    excluded: Lanes<[u32; 2]>,
    are_cut: Lanes<bool>,
    /// The random key of the group in a lane is `key.at(draws[lane])`.
    pub draws: Lanes<u64>,
    pub key: Key,
}

impl Tile {
    /// Prefetches the first `entries` of a group that comes soon after the one in `lane`. Returns
    /// where they start.
    #[inline(always)]
    pub fn prefetch_later<T>(&self, lane: usize, entries: &[T]) -> usize {
        let later = (lane + GROUPS_AHEAD).min(self.width - 1);
        let len = (self.lens[later] as usize).min(PREFETCHED_BYTES / size_of::<T>());
        let start = self.starts[later] as usize;
        for offset in (0..len).step_by(64 / size_of::<T>()) {
            prefetch(entries, start + offset);
        }
        start
    }

    #[inline(always)]
    pub fn groups(&self) -> impl Iterator<Item = Group> {
        (0..self.width.min(LANES)).map(|lane| Group {
            index: self.indices[lane],
            start: self.starts[lane],
            len: self.lens[lane],
            excluded: self.excluded[lane],
            is_cut: self.are_cut[lane],
            picks: self.picks[lane],
            is_whole: self.are_whole[lane],
            key: self.key.at(self.draws[lane]),
        })
    }
}

/// A run of entries to draw from.
#[derive(Clone, Copy)]
pub struct Group {
    /// Its number among all groups of the matrix.
    pub index: usize,
    pub start: u64,
    /// How many entries are eligible, and the range of the pick's excluded positions that lie among
    /// them.
    pub len: u64,
    pub excluded: [u32; 2],
    /// Whether the filter has cut entries off the front of the group, before `start`.
    pub is_cut: bool,
    pub picks: usize,
    /// Whether the group's picks are all of its eligible entries in storage order, so that nothing
    /// is drawn. This also holds for an empty group.
    pub is_whole: bool,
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

/// The entries of a group that may be picked. The fields are as in [`Group`].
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

/// Collects groups into tiles.
pub struct Tiler<'a, I: Id> {
    pick: &'a Pick<'a, I>,
    starts: &'a mut [u64],
    visit: &'a mut dyn FnMut(&Tile),
    tile: Tile,
    picks: u64,
}

impl<'a, I: Id> Tiler<'a, I> {
    #[inline(always)]
    pub fn new(
        pick: &'a Pick<'a, I>,
        starts: &'a mut [u64],
        visit: &'a mut dyn FnMut(&Tile),
    ) -> Self {
        let tile = Tile {
            width: 0,
            owners: [0; LANES],
            starts: [0; LANES],
            lens: [0; LANES],
            picks: [0; LANES],
            are_whole: [false; LANES],
            indices: [0; LANES],
            excluded: [[0; 2]; LANES],
            are_cut: [false; LANES],
            draws: [0; LANES],
            key: pick.key,
        };
        Self {
            pick,
            starts,
            visit,
            tile,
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

    /// Adds a group, whose key is child number `draws` of the pick's. Its `owner` is its row's
    /// position in the frontier's list.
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
        let (lane, tile) = (self.tile.width % LANES, &mut self.tile);
        tile.owners[lane] = owner;
        tile.starts[lane] = eligible.start;
        tile.lens[lane] = eligible.len;
        tile.picks[lane] = picks as usize;
        tile.are_whole[lane] = self.pick.takes_whole(fanout, picks, eligible.len);
        tile.indices[lane] = index;
        tile.excluded[lane] = eligible.excluded;
        tile.are_cut[lane] = eligible.is_cut;
        tile.draws[lane] = draws as u64;
        tile.width += usize::from(picks > 0);
        self.picks += picks;
        if tile.width == LANES {
            self.flush();
        }
    }

    /// Visits a whole tile of rows, starting with row `first`, when each row is one group and there
    /// is no filter. This is the usual case, so it does less for each row than [`Self::push`].
    #[inline(always)]
    pub fn visit_plain(
        &mut self,
        first: usize,
        ids: &[I],
        owners: impl Iterator<Item = usize>,
        entries: impl Fn(usize) -> Range<u64>,
    ) {
        let (tile, width) = (&mut self.tile, ids.len().min(LANES));
        for lane in 0..width {
            let entries = entries(lane);
            (tile.starts[lane], tile.lens[lane]) = (entries.start, entries.end - entries.start);
        }
        let (fanout, replace) = (self.pick.fanouts[0], self.pick.replace);
        let longest_whole = if self.pick.repeats(fanout) { 0 } else { fanout };
        let Tile {
            lens,
            picks,
            are_whole,
            indices,
            draws,
            owners: tile_owners,
            ..
        } = tile;
        vectorized(
            #[inline(always)]
            move || {
                for lane in 0..ids.len().min(LANES) {
                    picks[lane] = quota(fanout, replace, lens[lane]) as usize;
                    are_whole[lane] = lens[lane] <= longest_whole;
                    indices[lane] = ids[lane].bits() as usize;
                }
                for ((to, draws), owner) in tile_owners.iter_mut().zip(draws).zip(owners) {
                    (*to, *draws) = (owner, owner as u64);
                }
            },
        );
        let (starts, mut before) = (self.starts.get_mut(first..).unwrap_or_default(), self.picks);
        for (start, &picks) in starts.iter_mut().zip(&tile.picks[..width]) {
            *start = before;
            before += picks as u64;
        }
        (self.picks, tile.width) = (before, if fanout > 0 { width } else { 0 });
        self.flush();
    }

    #[inline(always)]
    pub fn flush(&mut self) {
        if self.pick.seed_keys.or(self.pick.row_names).is_some() {
            self.name_rows();
        }
        if self.tile.width > 0 {
            (self.visit)(&self.tile);
        }
        self.tile.width = 0;
    }

    /// Puts each row's name in the place of its position, in the numbers of its groups' keys.
    #[inline(never)]
    fn name_rows(&mut self) {
        let (tile, groups) = (&mut self.tile, self.pick.groups() as u64);
        for (draws, &owner) in tile.draws.iter_mut().zip(&tile.owners[..tile.width]) {
            let group = *draws - owner as u64 * groups;
            *draws = (self.pick.row_name(owner).wrapping_mul(groups)).wrapping_add(group);
        }
    }
}
