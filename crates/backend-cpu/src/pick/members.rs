//! Finding the entries of some rows whose columns may be in a set of nodes.
//!
//! A branch for each entry or each hit would be mispredicted, and would leave the bitmap's cache
//! misses to wait in turn. So the rows are cut into blocks of a fixed size, one loop turns those
//! into masks, and another turns the masks into a list. AVX-512's gathers were no faster.

use graph_core::{Result, host};

use super::tiles::Tile;
use crate::machine::{AHEAD, prefetch, vectorized};

/// The bitmap has about this many bits for each node, unless the ids themselves need fewer.
const BITS_PER_NODE: usize = 32;
/// How many entries are tested together. A row's last block reaches into the next row.
const BLOCK: usize = 16;
/// How many hits are taken from 64 bits of masks before asking whether there are so many.
const HITS_AT_ONCE: usize = 8;

/// A bit for each node of the set, which other nodes may share. Its length is a power of two.
pub struct Bitmap(Vec<u32>);

impl Bitmap {
    /// An empty bitmap for this many `nodes`, whose ids are below any `universe`.
    pub fn new(nodes: usize, universe: Option<usize>) -> Result<Self> {
        let bits = (nodes * BITS_PER_NODE).min(universe.unwrap_or(usize::MAX));
        host::collect(std::iter::repeat_n(
            0,
            bits.div_ceil(32).next_power_of_two(),
        ))
        .map(Self)
    }

    /// The word and the bit of a node, in a bitmap with the word number `last` as its last.
    #[inline(always)]
    fn place(last: usize, seed: u64, id: u64) -> (usize, u32) {
        let bit = (id as u32).wrapping_add((seed as u32).wrapping_mul(0x9e37_79b1));
        ((bit / 32) as usize & last, bit % 32)
    }

    pub fn insert(&mut self, seed: u64, id: u64) {
        let (word, bit) = Self::place(self.0.len() - 1, seed, id);
        self.0[word] |= 1 << bit;
    }

    /// A bit for each of `entries`, which is set if its column may be in the set.
    #[inline(always)]
    fn test<T: Copy>(&self, seed: u64, entries: &[T], column: impl Fn(T) -> u64) -> u32 {
        // Slicing here spares the loop its bounds checks.
        let (last, mut mask) = (self.0.len() - 1, 0);
        let words = &self.0[..=last];
        for &entry in entries.iter().rev() {
            let (word, bit) = Self::place(last, seed, column(entry));
            mask = 2 * mask + (words[word] >> bit & 1);
        }
        mask
    }
}

/// Up to [`BLOCK`] consecutive entries of one row.
#[derive(Clone, Copy)]
struct Block {
    start: usize,
    /// The row's lane in the tile, and its seed.
    lane: u32,
    seed: u32,
}

/// The entries of one tile that have passed a bitmap.
#[derive(Default)]
pub struct Scan {
    blocks: Vec<Block>,
    /// A bit for each entry of each block.
    masks: Vec<u16>,
    /// The numbers of the set bits among all the masks.
    hits: Vec<usize>,
}

impl Scan {
    /// Tests the tile's entries that are not `excluded`. `seed_of` gives an owner's seed.
    pub fn run<T: Copy>(
        &mut self,
        bitmap: &Bitmap,
        tile: &Tile,
        (entries, column): (&[T], &impl Fn(T) -> u64),
        excluded: &[u64],
        seed_of: impl Fn(usize) -> u64,
    ) {
        self.list_blocks(tile, excluded, seed_of);
        vectorized(
            #[inline(always)]
            || {
                let blocks = &self.blocks[..];
                let fetch = |block: &Block| {
                    let lines = (0..BLOCK).step_by(64 / size_of::<T>()).chain([BLOCK - 1]);
                    lines.for_each(|at| prefetch(entries, block.start + at));
                };
                blocks.iter().take(AHEAD).for_each(fetch);
                for (number, (block, mask)) in blocks.iter().zip(&mut self.masks).enumerate() {
                    blocks.get(number + AHEAD).inspect(|later| fetch(later));
                    let rest = &entries[block.start..];
                    *mask &= match rest.first_chunk::<BLOCK>() {
                        Some(entries) => bitmap.test(block.seed.into(), entries, column),
                        None => bitmap.test(block.seed.into(), rest, column),
                    } as u16;
                }
                self.list_hits();
            },
        );
    }

    /// Cuts the tile's groups into blocks, whose masks start with the bits of the eligible entries.
    fn list_blocks(&mut self, tile: &Tile, excluded: &[u64], seed_of: impl Fn(usize) -> u64) {
        self.blocks.clear();
        self.masks.clear();
        for ((lane, group), &owner) in (0..).zip(tile.groups()).zip(&tile.owners) {
            let (start, len) = (group.start as usize, group.span_len() as usize);
            let (first, seed) = (self.masks.len(), seed_of(owner) as u32);
            let starts = (0..len.div_ceil(BLOCK)).map(|number| start + number * BLOCK);
            self.blocks
                .extend(starts.map(|start| Block { start, lane, seed }));
            self.masks.resize(self.blocks.len(), u16::MAX);
            if let Some(last) = self.masks[first..].last_mut() {
                *last >>= len.next_multiple_of(BLOCK) - len;
            }
            for offset in group
                .excluded(excluded)
                .iter()
                .map(|&at| at as usize - start)
            {
                self.masks[first + offset / BLOCK] &= !(1 << (offset % BLOCK));
            }
        }
        self.masks.resize(self.masks.len().next_multiple_of(4), 0);
    }

    #[inline(always)]
    fn list_hits(&mut self) {
        let total: usize = self.masks.iter().map(|it| it.count_ones() as usize).sum();
        self.hits.resize(total + HITS_AT_ONCE, 0);
        let (hits, mut len) = (&mut self.hits[..], 0);
        for (number, masks) in self.masks.as_chunks::<4>().0.iter().enumerate() {
            let mut word =
                (0..4).fold(0u64, |word, at| word | u64::from(masks[at]) << (BLOCK * at));
            let end = len + word.count_ones() as usize;
            loop {
                for hit in &mut hits[len..][..HITS_AT_ONCE] {
                    *hit = 64 * number + word.trailing_zeros() as usize;
                    word &= word.wrapping_sub(1);
                }
                if word == 0 {
                    break;
                }
                len += HITS_AT_ONCE;
            }
            len = end;
        }
        self.hits.truncate(total);
    }

    /// The lane, the seed and the position of each entry that has passed, in the order of the tile.
    #[inline(always)]
    pub fn hits(&self) -> impl ExactSizeIterator<Item = (usize, u64, usize)> {
        let blocks = &self.blocks[..];
        self.hits.iter().map(move |&hit| {
            let Block { start, lane, seed } = blocks[hit / BLOCK];
            (lane as usize, seed.into(), start + hit % BLOCK)
        })
    }
}
