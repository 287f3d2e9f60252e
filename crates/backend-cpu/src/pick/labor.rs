//! Drawing by [`Rule::Labor`](graph_core::Rule::Labor), which must look at every entry of a row.
//!
//! A vectorised loop compares each entry's rank, or a lower bound on it, with a limit. Only the few
//! entries that pass are ordered. The limit never changes the result: if too few entries are within
//! it, the row is scanned again with a higher one.

use graph_core::labor::variate;
use graph_core::weights::{Reals, earliest_finish_time};
use graph_core::{Entries, Half, Id, Labor};

use super::tiles::{Group, PREFETCHED_BYTES, Tile};
use super::uniform::{list, skip_excluded};
use crate::machine::{prefetch, widely_vectorized};

/// A scan takes as many entries at a time as a word of the parallel bits has.
const BLOCK: usize = 64;

/// The most picks that [`Ranked::draw_few`] makes, and the most candidates that it holds.
const FEW_PICKS: usize = 16;
const FEW_CANDIDATES: usize = 32;

pub struct Ranked<'a, I: Id> {
    labor: Labor<'a>,
    entries: &'a Entries<I>,
    parallel: &'a [u64],
    excluded: &'a [u64],
    /// The rank and the position of each entry that is within the limit, in storage order.
    candidates: Vec<(u64, u64)>,
    sorted: Vec<(u64, u64)>,
}

/// A matrix's stored entries, with how to read the column of one and the edge id at a position.
#[derive(Clone, Copy)]
struct Stored<'a, T, C, E>(&'a [T], C, E);

impl<'a, I: Id> Ranked<'a, I> {
    pub fn new(labor: Labor<'a>, entries: &'a Entries<I>, excluded: &'a [u64]) -> Self {
        Self {
            labor,
            entries,
            parallel: labor.parallel.map_or(&[], |bits| bits.host()),
            excluded,
            candidates: Vec::new(),
            sorted: Vec::new(),
        }
    }

    /// Writes the positions of a tile's picks to the start of `positions`, and may overwrite more.
    pub fn draw(&mut self, tile: &Tile, positions: &mut [u64]) {
        match self.entries {
            Entries::Apart { columns, edge_ids } => {
                let ids = edge_ids.as_ref().map(|ids| ids.host());
                let edge_id = |at: usize| ids.map_or(at as u64, |ids| ids[at]);
                self.draw_from(tile, Stored(columns.host(), I::bits, edge_id), positions);
            }
            Entries::Packed(words) => {
                let (words, column) = (words.host(), |word| Half::High.of(word));
                let edge_id = |at: usize| Half::Low.of(words[at]);
                self.draw_from(tile, Stored(words, column, edge_id), positions);
            }
        }
    }

    fn draw_from<T: Copy>(
        &mut self,
        tile: &Tile,
        stored: Stored<'_, T, impl Fn(T) -> u64 + Copy, impl Fn(usize) -> u64 + Copy>,
        mut positions: &mut [u64],
    ) {
        widely_vectorized(
            #[inline(always)]
            || {
                for (lane, group) in tile.groups().enumerate() {
                    prefetch(self.parallel, tile.prefetch_later(lane, stored.0) / BLOCK);
                    if group.is_whole {
                        list(&group, positions);
                        skip_excluded(&group, self.excluded, positions);
                    } else if !self.draw_few(&group, stored, positions) {
                        let mut limit = match self.labor.weights {
                            None => u64::from(first_limit(&group)) * 3 / 2,
                            Some(_) => u64::MAX,
                        };
                        while !self.scan(&group, stored, limit) {
                            limit = 2 * limit + 1;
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

    /// Draws the usual group, of few picks without weights or exclusions, with hardly a branch. It
    /// returns false if the group is of another kind, or if its first limit does not settle it.
    #[inline(always)]
    fn draw_few<T: Copy>(
        &self,
        group: &Group,
        stored: Stored<'_, T, impl Fn(T) -> u64 + Copy, impl Fn(usize) -> u64 + Copy>,
        positions: &mut [u64],
    ) -> bool {
        if group.picks > FEW_PICKS || self.labor.weights.is_some() || group.span_len() > group.len {
            return false;
        }
        let (limit, end) = (first_limit(group), (group.start + group.len) as usize);
        let (mut ranks, mut places, mut len) = ([0; FEW_CANDIDATES], [0; FEW_CANDIDATES], 0);
        for start in (group.start as usize..end).step_by(BLOCK) {
            let (variates, mut mask) = self.variates(stored, start..end, limit);
            if len + mask.count_ones() as usize > FEW_CANDIDATES {
                return false;
            }
            while mask != 0 {
                let at = mask.trailing_zeros() as usize;
                (ranks[len], places[len]) = (variates[at], start + at);
                (mask, len) = (mask & (mask - 1), len + 1);
            }
        }
        let mut lower = [0u32; FEW_CANDIDATES];
        for &other in &ranks[..len] {
            (lower.iter_mut().zip(ranks)).for_each(|(lower, own)| *lower += u32::from(other < own));
        }
        let mut picked = to_bits(&lower, |lower| lower < group.picks as u32) & ((1 << len) - 1);
        // There are too few candidates, or two of them tie.
        if picked.count_ones() as usize != group.picks {
            return false;
        }
        for position in &mut positions[..group.picks] {
            *position = places[picked.trailing_zeros() as usize] as u64;
            picked &= picked - 1;
        }
        true
    }

    /// The variates of the first block of `span`, and a bit for each that is within `limit`.
    #[inline(always)]
    fn variates<T: Copy>(
        &self,
        Stored(entries, column, edge_id): Stored<'_, T, impl Fn(T) -> u64, impl Fn(usize) -> u64>,
        span: std::ops::Range<usize>,
        limit: u32,
    ) -> ([u32; BLOCK], u64) {
        let (start, keys) = (span.start, self.labor.keys);
        let later = start + PREFETCHED_BYTES / size_of::<T>();
        if later < span.end {
            let lines = (0..BLOCK).step_by(64 / size_of::<T>());
            lines.for_each(|offset| prefetch(entries, later + offset));
        }
        let mut variates = [0; BLOCK];
        let mut fill = |block: &[T]| {
            for (to, &entry) in variates.iter_mut().zip(block) {
                *to = variate(keys.columns, column(entry));
            }
        };
        // Reading past the span's end spares the loop a scalar remainder.
        match entries[start..].first_chunk::<BLOCK>() {
            Some(block) => fill(block),
            None => fill(&entries[start..]),
        }
        let inside = u64::MAX >> (BLOCK - span.len().min(BLOCK));
        let mut parallel = self.parallel_bits(start) & inside;
        while parallel != 0 {
            let at = parallel.trailing_zeros() as usize;
            variates[at] = variate(keys.edges, self.labor.edge_names.of(edge_id(start + at)));
            parallel &= parallel - 1;
        }
        (variates, to_bits(&variates, |it| it <= limit) & inside)
    }

    /// Collects the candidates of any group, and returns whether there are enough.
    #[inline(always)]
    fn scan<T: Copy>(
        &mut self,
        group: &Group,
        stored: Stored<'_, T, impl Fn(T) -> u64 + Copy, impl Fn(usize) -> u64 + Copy>,
        mut limit: u64,
    ) -> bool {
        let (Stored(entries, column, edge_id), key) = (stored, self.labor.keys.columns);
        let end = (group.start + group.span_len()) as usize;
        let excluded = group.excluded(self.excluded);
        self.candidates.clear();
        for start in (group.start as usize..end).step_by(BLOCK) {
            let mut mask = match self.labor.weights {
                None => {
                    let limit = limit.try_into().unwrap_or(u32::MAX);
                    self.variates(stored, start..end, limit).1
                }
                Some(weights) => {
                    let (block, mut bounds) = (&entries[start..end.min(start + BLOCK)], [0; BLOCK]);
                    let places = bounds.iter_mut().zip(block);
                    let set = |(bound, &entry): (&mut u64, &T), weight| {
                        *bound = earliest_finish_time(key, column(entry), weight);
                    };
                    match weights {
                        Reals::F32(all) => (places.zip(&all.host()[start..]))
                            .for_each(|(place, &weight)| set(place, weight.into())),
                        Reals::F64(all) => (places.zip(&all.host()[start..]))
                            .for_each(|(place, &weight)| set(place, weight)),
                    }
                    // The bound does not hold for parallel entries, whose variates are their own.
                    let passing = to_bits(&bounds, |it| it <= limit) | self.parallel_bits(start);
                    passing & u64::MAX >> (BLOCK - block.len())
                }
            };
            while mask != 0 {
                let at = start + mask.trailing_zeros() as usize;
                let rank = self.labor.rank(at, column(entries[at]), || edge_id(at));
                if rank <= limit && excluded.binary_search(&(at as u64)).is_err() {
                    self.candidates.push((rank, at as u64));
                }
                mask &= mask - 1;
            }
            if self.candidates.len() >= 2 * group.picks + 16 {
                limit = self.keep_lowest(group.picks);
            }
        }
        self.candidates.len() >= group.picks
    }

    /// Which entries of the block at `start` are parallel.
    #[inline(always)]
    fn parallel_bits(&self, start: usize) -> u64 {
        let word = |at| {
            u128::from(
                self.parallel
                    .get(start / BLOCK + at)
                    .copied()
                    .unwrap_or(0u64),
            )
        };
        ((word(1usize) << BLOCK | word(0)) >> (start % BLOCK)) as u64
    }

    /// Drops all candidates but the lowest `picks`, and returns the highest rank that is left.
    fn keep_lowest(&mut self, picks: usize) -> u64 {
        self.sorted.clone_from(&self.candidates);
        let (_, &mut last, _) = self.sorted.select_nth_unstable(picks - 1);
        self.candidates.retain(|&candidate| candidate <= last);
        last.0
    }
}

/// A limit on variates that nearly always lets in enough of a group's entries, and not many more.
#[inline(always)]
fn first_limit(group: &Group) -> u32 {
    let picks = group.picks as f32;
    ((picks + 2.0 * picks.sqrt() + 1.0) / group.len as f32 * u32::MAX as f32) as u32
}

/// A bit for each of `values`, which is set if it passes. Their number is a multiple of 8.
#[inline(always)]
fn to_bits<T: Copy, const N: usize>(values: &[T; N], passes: impl Fn(T) -> bool) -> u64 {
    let mut bytes = [0; N];
    (bytes.iter_mut().zip(values)).for_each(|(byte, &value)| *byte = u8::from(passes(value)));
    // The multiplication moves the low bit of each byte into the highest byte.
    let pack =
        |&eight: &[u8; 8]| u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    let parts = bytes.as_chunks().0.iter().map(pack);
    parts.rfold(0, |bits, part| bits << 8 | part)
}
