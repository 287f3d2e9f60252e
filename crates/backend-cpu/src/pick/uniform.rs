//! The draws of [`Rule::Uniform`](graph_core::Rule::Uniform).

use std::hint::select_unpredictable;

use graph_core::Key;
use wide::u32x8;

use super::filter::skipped;
use super::lanes::{self, LANES, Lanes, MOST_PICKS};
use super::seen::Seen;
use super::tiles::{Group, Tile};
use crate::machine::vectorized;

/// Draws from tiles, and keeps its scratch memory between them.
pub struct Uniform<'a> {
    replace: bool,
    excluded: &'a [u64],
    keys: Lanes<Key>,
    /// The bound of each lane's first draw.
    bounds: Lanes,
    /// A row for each draw.
    offsets: Vec<Lanes>,
    seen: Seen,
}

impl<'a> Uniform<'a> {
    #[inline(always)]
    pub fn new(replace: bool, excluded: &'a [u64]) -> Self {
        Self {
            replace,
            excluded,
            keys: [Key::ZERO; LANES],
            bounds: [1; LANES],
            offsets: Vec::new(),
            seen: Seen::default(),
        }
    }

    /// Writes the positions of a tile's picks to the start of `positions`, and may overwrite more.
    pub fn draw(&mut self, tile: &Tile, positions: &mut [u64]) {
        vectorized(
            #[inline(always)]
            || match self.picks_in_lanes(tile) {
                Some(picks) => {
                    self.draw_lanes(tile, picks);
                    write_lanes(tile, &self.offsets[..picks], positions);
                }
                None => self.draw_each(tile, positions),
            },
        );
        if !self.excluded.is_empty() {
            let mut place = 0;
            for group in tile.groups() {
                skip_excluded(&group, self.excluded, &mut positions[place..]);
                place += group.picks;
            }
        }
    }

    /// The most picks of any group in the tile. Returns `None` if the tile cannot be drawn in
    /// lanes, or if all of its groups are taken whole and so need no draws.
    #[inline(always)]
    fn picks_in_lanes(&self, tile: &Tile) -> Option<usize> {
        let (mut most, mut lens, mut any_drawn, mut any_listed) = (0, 0, false, false);
        for lane in 0..tile.width.min(LANES) {
            most = most.max(tile.picks[lane] as u32);
            lens |= tile.lens[lane];
            any_drawn |= !tile.are_whole[lane];
            any_listed |= tile.are_whole[lane] & (tile.picks[lane] > 0);
        }
        // Floyd's method gives all entries in storage order for a group that is taken whole, so
        // such groups can share the lanes. Draws with replacement would not.
        let fits = most as usize <= MOST_PICKS && lens < 1 << 31 && !(self.replace && any_listed);
        (fits && any_drawn).then_some(most as usize)
    }

    /// Makes `picks` draws in each lane. A lane that needs fewer ignores the rest.
    #[inline(always)]
    fn draw_lanes(&mut self, tile: &Tile, picks: usize) {
        let (width, replace) = (lanes::padded(tile.width), self.replace);
        let (keys, bounds) = (&mut self.keys[..width], &mut self.bounds);
        for lane in 0..width {
            let (len, picks) = (tile.lens[lane] as u32, tile.picks[lane] as u32);
            keys[lane] = tile.key.at(tile.draws[lane]);
            bounds[lane] = if replace {
                len
            } else {
                len.wrapping_sub(picks).wrapping_add(1)
            }
            .max(1);
        }
        let offsets = lanes::rows(&mut self.offsets, picks);
        for draw in 0..picks {
            let (earlier, offsets) = offsets.split_at_mut(draw);
            let offsets = &mut offsets[0][..width];
            let growth = if replace { 0 } else { draw as u32 };
            let bound = |lane: usize| bounds[lane].wrapping_add(growth);
            lanes::below(offsets, |lane| keys[lane].at(draw as u64), bound);
            if !replace && draw > 0 {
                // Floyd's method.
                let top = |block| lanes::vector(bounds, block) + u32x8::splat(growth - 1);
                lanes::replace_repeats(offsets, earlier, top);
            }
        }
    }

    #[inline(always)]
    fn draw_each(&mut self, tile: &Tile, positions: &mut [u64]) {
        let mut place = 0;
        for group in tile.groups() {
            match group.is_whole {
                true => list(&group, &mut positions[place..]),
                false => self.draw_alone(&group, &mut positions[place..][..group.picks]),
            }
            place += group.picks;
        }
    }

    fn draw_alone(&mut self, group: &Group, positions: &mut [u64]) {
        let draws = (0..).map(|draw| group.key.at(draw)).zip(positions);
        if self.replace {
            return draws.for_each(|(key, at)| *at = group.start + key.below(group.len));
        }
        self.seen.reset(group.picks, group.len);
        for ((key, position), top) in draws.zip(group.len - group.picks as u64..) {
            let offset = key.below(top + 1);
            let pick = select_unpredictable(self.seen.insert(offset), offset, top);
            self.seen.insert(pick);
            *position = group.start + pick;
        }
    }
}

/// Writes the positions that each lane drew, lane after lane. Every lane writes all rows of
/// `offsets`, so that the loop's exit is predictable, and the next lane overwrites the surplus.
#[inline(always)]
fn write_lanes(tile: &Tile, offsets: &[Lanes], positions: &mut [u64]) {
    #[inline(always)]
    fn write(tile: &Tile, offsets: &[Lanes], positions: &mut [u64]) {
        let mut place = 0;
        for lane in 0..tile.width.min(LANES) {
            let fill = |positions: &mut [u64]| {
                for (position, offsets) in positions.iter_mut().zip(offsets) {
                    *position = tile.starts[lane] + u64::from(offsets[lane]);
                }
            };
            match positions[place..].get_mut(..offsets.len()) {
                Some(positions) => fill(positions),
                None => fill(&mut positions[place..]),
            }
            place += tile.picks[lane];
        }
    }
    macro_rules! unrolled {
        ($($picks:literal)+) => {
            match offsets.len() {
                $($picks => write(tile, &offsets[..$picks], positions),)+
                _ => write(tile, offsets, positions),
            }
        };
    }
    unrolled!(1 2 3 4 5 6 7 8 9 10);
}

/// Writes the positions of all of a group's entries, and may overwrite some after them. Most such
/// groups are short, and a store of fixed size avoids a loop whose exit would be mispredicted.
#[inline(always)]
pub fn list(group: &Group, positions: &mut [u64]) {
    let count_up = |positions: &mut [u64]| {
        for (offset, position) in positions.iter_mut().enumerate() {
            *position = group.start + offset as u64;
        }
    };
    match positions.first_chunk_mut::<16>() {
        Some(block) if group.picks <= block.len() => count_up(block),
        _ => count_up(&mut positions[..group.picks]),
    }
}

/// Turns a group's picks, which were drawn as if the `excluded` entries had been removed, into true
/// storage positions.
#[inline(always)]
pub fn skip_excluded(group: &Group, excluded: &[u64], positions: &mut [u64]) {
    let excluded = group.excluded(excluded);
    if !excluded.is_empty() {
        for position in &mut positions[..group.picks] {
            *position += skipped(excluded, *position) as u64;
        }
    }
}
