//! Finding all edges among a set of nodes.
//!
//! Most neighbours of the nodes lie outside the set. So every entry is first tested against a
//! bitmap, which fits in the cache, and only the few that pass are looked up in an id map.

use std::ops::Range;

use graph_core::{
    Buffer, Count, DISJOINT_ID_BITS, Entries, Half, Id, IdMap, MemoryOps, NodeSet, Pick, Picks,
    Result, View,
};

use super::rows::{Rows, frontier};
use super::sparse::NodesWithRows;
use super::tiles::{PREFETCHED_BYTES, Tile};
use crate::CpuQueue;
use crate::id_map::{self, Finder};
use crate::machine::{prefetch, vectorized};
use crate::threads::{MinChunk, chunks};

/// The bitmap has about this many bits for each node, unless the ids themselves need fewer.
const BITS_PER_NODE: usize = 32;
/// About how many entries pass the bitmap for each node.
const LOOKUPS_PER_NODE: usize = 8;
/// The rows in one thread's part of the work. What they yield stays in the cache.
const ROWS_AT_ONCE: usize = 256;
/// How many parts each thread takes before their edges are appended to the result.
const PARTS_AT_ONCE: usize = 16;

pub fn induce<I: Id>(
    queue: &mut CpuQueue,
    sources: &NodeSet<I>,
    requests: &[Pick<'_, I>],
) -> Result<Vec<Picks<I>>> {
    let (ids, seeds) = (sources.ids.host(), sources.seed_numbers.as_ref());
    let seed_of = |at: usize| seeds.map_or(0, |seeds| seeds.host()[at].bits());
    let universe = seeds.is_none().then_some(sources.universe);
    let bits = (ids.len() * BITS_PER_NODE).min(universe.unwrap_or(usize::MAX));
    let words = std::iter::repeat_n(0, bits.div_ceil(32).next_power_of_two());
    let mut bitmap = Bitmap(graph_core::host::collect(words)?);
    (0..ids.len()).for_each(|at| bitmap.insert(seed_of(at), ids[at].bits()));

    let keys = queue.filled(ids.len(), MinChunk::Streaming, |range, keys| {
        (range.zip(keys)).for_each(|(at, to)| *to = key(seed_of(at), ids[at].bits()));
    })?;
    // There are many lookups for each node, which a dense table is worth its memory for.
    let mut map = IdMap::new(keys, universe, ids.len() * LOOKUPS_PER_NODE);
    let finder = id_map::finder(queue, &mut map)?;
    let set = Set { bitmap, finder };
    requests.iter().map(|it| set.edges(queue, it)).collect()
}

fn key(seed: u64, id: u64) -> u64 {
    seed << DISJOINT_ID_BITS | id
}

/// A bit for each node of the set, which other nodes may share. Its length is a power of two.
struct Bitmap(Vec<u32>);

impl Bitmap {
    /// The word and the bit of a node, in a bitmap with the word number `last` as its last.
    #[inline(always)]
    fn place(last: usize, seed: u64, id: u64) -> (usize, u32) {
        let bit = (id as u32).wrapping_add((seed as u32).wrapping_mul(0x9e37_79b1));
        ((bit / 32) as usize & last, bit % 32)
    }

    fn insert(&mut self, seed: u64, id: u64) {
        let (word, bit) = Self::place(self.0.len() - 1, seed, id);
        self.0[word] |= 1 << bit;
    }

    /// A bit for each of up to 64 `ids`, which is set if the id may be in the set.
    #[inline(always)]
    fn test(&self, seed: u64, ids: impl DoubleEndedIterator<Item = u64>) -> u64 {
        // Slicing here spares the loop its bounds checks.
        let last = self.0.len() - 1;
        let words = &self.0[..=last];
        ids.rev().fold(0, |mask, id| {
            let (word, bit) = Self::place(last, seed, id);
            mask << 1 | u64::from(words[word] >> bit & 1)
        })
    }
}

struct Set<'a> {
    bitmap: Bitmap,
    finder: Finder<'a, u64>,
}

/// The edges of some rows.
struct Found<I> {
    owners: Vec<I>,
    /// Each source's key, and at last its number.
    sources: Vec<u64>,
    /// Each edge's storage position, and at last its id.
    edges: Vec<u64>,
}

impl<I> Default for Found<I> {
    fn default() -> Self {
        Self {
            owners: Vec::new(),
            sources: Vec::new(),
            edges: Vec::new(),
        }
    }
}

impl Set<'_> {
    fn edges<I: Id>(&self, queue: &mut CpuQueue, request: &Pick<'_, I>) -> Result<Picks<I>> {
        let (first, ids) = frontier(request);
        let present = request
            .sparse_rows
            .map(|index| NodesWithRows::new(index.host(), ids, first));
        let rows = match &present {
            Some(present) => present.rows(request),
            None => Rows::new(request, ids, None),
        };
        let (mut picks, mut parts) = (Picks::new(queue, 0)?, chunks(rows.len(), ROWS_AT_ONCE));
        while parts.len() > 0 {
            let threads = queue.loop_threads(request.bound.min(64 * rows.len()), MinChunk::Random);
            let some = parts.by_ref().take(threads.count * PARTS_AT_ONCE);
            let found = threads.map(some, |run| self.find(&rows, run))?;
            let more: usize = found.iter().map(|found| found.edges.len()).sum();
            picks.reserve(queue, picks.count().bound() + more)?;
            for found in found {
                let before = picks.count().bound();
                let columns = &mut picks.columns.room_mut()[before..];
                for (column, &number) in columns.iter_mut().zip(&found.sources) {
                    *column = I::with_bits(number);
                }
                queue.append(&mut picks.owners, View::Host(&found.owners))?;
                queue.append(&mut picks.edge_ids, View::Host(&found.edges))?;
                picks.set_count(Count::Exact(before + found.edges.len()));
            }
        }
        Ok(picks)
    }

    fn find<I: Id>(&self, rows: &Rows<'_, I>, run: Range<usize>) -> Found<I> {
        let (request, mut found) = (rows.pick, Found::default());
        rows.for_each_tile(run, &mut [], &mut |tile| match &request.entries {
            Entries::Apart { columns, .. } => {
                self.scan(request, tile, columns.host(), I::bits, &mut found);
            }
            Entries::Packed(words) => {
                let column = |word| Half::High.of(word);
                self.scan(request, tile, words.host(), column, &mut found);
            }
        });
        let mut numbers = vec![0; found.sources.len()];
        self.finder.find(&found.sources, &mut numbers);
        let mut len = 0;
        for (at, number) in numbers.into_iter().enumerate() {
            if number != u64::MAX {
                found.owners[len] = found.owners[at];
                found.sources[len] = number;
                found.edges[len] = request.entries.get(found.edges[at] as usize).1;
                len += 1;
            }
        }
        found.owners.truncate(len);
        found.sources.truncate(len);
        found.edges.truncate(len);
        found
    }

    /// Adds the tile's eligible entries that pass the bitmap.
    fn scan<I: Id, T: Copy>(
        &self,
        request: &Pick<'_, I>,
        tile: &Tile,
        entries: &[T],
        column: impl Fn(T) -> u64,
        found: &mut Found<I>,
    ) {
        let seeds = request.frontier.seed_numbers.map(View::host);
        let all_excluded = request.filter.excluded.map_or(&[][..], Buffer::host);
        vectorized(
            #[inline(always)]
            || {
                for (lane, group) in tile.groups().enumerate() {
                    tile.prefetch_later(lane, entries);
                    let owner = tile.owners[lane];
                    let seed = seeds.map_or(0, |seeds| seeds[owner].bits());
                    let excluded = group.excluded(all_excluded);
                    let span = &entries[group.start as usize..][..group.span_len() as usize];
                    for (start, block) in (group.start..).step_by(64).zip(span.chunks(64)) {
                        let later = start as usize + PREFETCHED_BYTES / size_of::<T>();
                        let later = later..(later + 64).min(group.start as usize + span.len());
                        (later.step_by(64 / size_of::<T>())).for_each(|at| prefetch(entries, at));
                        let mut mask = self.bitmap.test(seed, block.iter().map(|&it| column(it)));
                        while mask != 0 {
                            let at = mask.trailing_zeros() as usize;
                            mask &= mask - 1;
                            if excluded.binary_search(&(start + at as u64)).is_err() {
                                found.owners.push(I::with_bits(owner as u64));
                                found.sources.push(key(seed, column(block[at])));
                                found.edges.push(start + at as u64);
                            }
                        }
                    }
                }
            },
        );
    }
}
