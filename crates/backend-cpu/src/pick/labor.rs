//! Drawing by [`Rule::Labor`](graph_core::Rule::Labor), which must look at every entry of a row.
//!
//! A vectorised loop compares a lower bound on each entry's rank with a limit. Only the few entries
//! that pass are ranked exactly. The limit never changes the result: if too few entries are within
//! it, the row is scanned again with a higher one.

use graph_core::weights::{Reals, earliest_finish_time};
use graph_core::{Entries, Half, Id, Labor};

use super::tiles::{Group, Tile};
use super::uniform::{list, skip_excluded};
use crate::machine::{prefetch, vectorized};

/// A scan takes as many entries at a time as a word of the parallel bits has.
const BLOCK: usize = 64;

pub struct Ranked<'a, I: Id> {
    labor: Labor<'a>,
    entries: &'a Entries<I>,
    excluded: &'a [u64],
    /// The rank and the position of each entry that is within the limit, in storage order.
    candidates: Vec<(u64, u64)>,
    sorted: Vec<(u64, u64)>,
}

impl<'a, I: Id> Ranked<'a, I> {
    pub fn new(labor: Labor<'a>, entries: &'a Entries<I>, excluded: &'a [u64]) -> Self {
        Self {
            labor,
            entries,
            excluded,
            candidates: Vec::new(),
            sorted: Vec::new(),
        }
    }

    /// Writes the positions of a tile's picks to the start of `positions`, and may overwrite more.
    pub fn draw(&mut self, tile: &Tile, positions: &mut [u64]) {
        match self.entries {
            Entries::Apart { columns, .. } => {
                self.draw_from(tile, columns.host(), I::bits, positions);
            }
            Entries::Packed(words) => {
                self.draw_from(tile, words.host(), |word| Half::High.of(word), positions);
            }
        }
    }

    fn draw_from<T: Copy>(
        &mut self,
        tile: &Tile,
        entries: &[T],
        column: impl Fn(T) -> u64 + Copy,
        mut positions: &mut [u64],
    ) {
        let parallel = self.labor.parallel.map_or(&[][..], |bits| bits.host());
        vectorized(
            #[inline(always)]
            || {
                for (lane, group) in tile.groups().enumerate() {
                    prefetch(parallel, tile.prefetch_later(lane, entries) / BLOCK);
                    if group.is_whole {
                        list(&group, positions);
                        skip_excluded(&group, self.excluded, positions);
                    } else {
                        let mut limit = self.first_limit(&group);
                        while !self.scan(&group, entries, column, limit) {
                            limit = limit.saturating_mul(2);
                        }
                        self.keep_lowest(group.picks);
                        for (position, &(_, picked)) in positions.iter_mut().zip(&self.candidates) {
                            *position = picked;
                        }
                    }
                    positions = &mut std::mem::take(&mut positions)[group.picks..];
                }
            },
        );
    }

    /// A limit that nearly always lets in enough entries, and not many more.
    #[inline(always)]
    fn first_limit(&self, group: &Group) -> u64 {
        let picks = group.picks as f32;
        let share = (picks + 2.0 * picks.sqrt() + 1.0) / group.len as f32;
        match self.labor.weights {
            None => (share * u64::MAX as f32) as u64,
            Some(_) => u64::MAX,
        }
    }

    /// Collects the group's candidates, and returns whether there are enough.
    #[inline(always)]
    fn scan<T: Copy>(
        &mut self,
        group: &Group,
        entries: &[T],
        column: impl Fn(T) -> u64,
        mut limit: u64,
    ) -> bool {
        let (key, excluded) = (self.labor.keys.columns, group.excluded(self.excluded));
        let (first, len) = (group.start as usize, group.span_len() as usize);
        self.candidates.clear();
        for start in (first..first + len).step_by(BLOCK) {
            let block = &entries[start..(first + len).min(start + BLOCK)];
            let earliest = |entry, weight| earliest_finish_time(key, column(entry), weight);
            let mut passes = [0; BLOCK];
            let places = passes.iter_mut().zip(block);
            match self.labor.weights {
                None => places.for_each(|(passes, &entry)| {
                    *passes = u8::from(key.at(column(entry)).bits() <= limit);
                }),
                Some(Reals::F32(weights)) => {
                    for ((passes, &entry), &weight) in places.zip(&weights.host()[start..]) {
                        *passes = u8::from(earliest(entry, weight.into()) <= limit);
                    }
                }
                Some(Reals::F64(weights)) => {
                    for ((passes, &entry), &weight) in places.zip(&weights.host()[start..]) {
                        *passes = u8::from(earliest(entry, weight) <= limit);
                    }
                }
            }
            // The bound does not hold for parallel entries, which have variates of their own.
            let mut mask = to_bits(&passes) | self.parallel_bits(start, block.len());
            while mask != 0 {
                let position = start + mask.trailing_zeros() as usize;
                mask &= mask - 1;
                let edge_id = || self.entries.get(position).1;
                let rank = (self.labor).rank(position, column(entries[position]), edge_id);
                if rank <= limit && excluded.binary_search(&(position as u64)).is_err() {
                    self.candidates.push((rank, position as u64));
                }
            }
            if self.candidates.len() >= 2 * group.picks + 16 {
                limit = self.keep_lowest(group.picks);
            }
        }
        self.candidates.len() >= group.picks
    }

    /// Which of the `len` entries from `start` on are parallel.
    #[inline(always)]
    fn parallel_bits(&self, start: usize, len: usize) -> u64 {
        let words = self.labor.parallel.map_or(&[][..], |bits| bits.host());
        let word = |at: usize| u128::from(words.get(start / BLOCK + at).copied().unwrap_or(0));
        ((word(1) << BLOCK | word(0)) >> (start % BLOCK)) as u64 & u64::MAX >> (BLOCK - len)
    }

    /// Drops all candidates but the lowest `picks`, and returns the highest rank that is left.
    #[inline(always)]
    fn keep_lowest(&mut self, picks: usize) -> u64 {
        self.sorted.clone_from(&self.candidates);
        let (_, &mut last, _) = self.sorted.select_nth_unstable(picks - 1);
        self.candidates.retain(|&candidate| candidate <= last);
        last.0
    }
}

/// Packs bytes that are 0 or 1 into bits.
#[inline(always)]
fn to_bits(bytes: &[u8; BLOCK]) -> u64 {
    // The multiplication moves the low bit of each byte into the highest byte.
    let byte =
        |&eight: &[u8; 8]| u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    let parts = bytes.as_chunks().0.iter().map(byte);
    parts.rfold(0, |bits, part| bits << 8 | part)
}
