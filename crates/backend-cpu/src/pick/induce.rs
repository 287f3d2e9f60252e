//! Finding all edges among a set of nodes.
//!
//! Most neighbours of the nodes lie outside the set. So every entry is first tested against a
//! bitmap, which fits in the cache, and only the few that pass are looked up in an id map.

use std::ops::Range;

use graph_core::{
    Buffer, Count, DISJOINT_ID_BITS, Entries, Half, Id, IdMap, MemoryOps, NodeSet, Pick, Picks,
    Result, View,
};

use super::members::{Bitmap, Scan};
use super::rows::{Rows, frontier};
use super::sparse::NodesWithRows;
use super::tiles::Tile;
use crate::CpuQueue;
use crate::id_map::{self, Finder};
use crate::threads::{MinChunk, chunks};

/// About how many entries pass the bitmap for each node.
const LOOKUPS_PER_NODE: usize = 8;
/// The rows in one thread's part of the work. What they yield stays in the cache.
const ROWS_AT_ONCE: usize = 256;
/// How many parts each of several threads takes before their edges are appended to the result.
const PARTS_AT_ONCE: usize = 16;
/// The result grows to the size that the rows so far predict, but by at most this factor.
const MOST_GROWTH: usize = 16;

pub fn induce<I: Id>(
    queue: &mut CpuQueue,
    sources: &NodeSet<I>,
    requests: &[Pick<'_, I>],
) -> Result<Vec<Picks<I>>> {
    let (ids, seeds) = (sources.ids.host(), sources.seed_numbers.as_ref());
    let seed_of = |at: usize| seeds.map_or(0, |seeds| seeds.host()[at].bits());
    let universe = seeds.is_none().then_some(sources.universe);
    let mut bitmap = Bitmap::new(ids.len(), universe)?;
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

struct Set<'a> {
    bitmap: Bitmap,
    finder: Finder<'a, u64>,
}

/// The edges of some rows, and the memory in which they were found. Later rows use it again.
struct Found<I> {
    scan: Scan,
    /// Each source's key, and then its number.
    keys: Vec<u64>,
    numbers: Vec<u64>,
    owners: Vec<I>,
    /// Each edge's storage position, and at last its id.
    edges: Vec<u64>,
}

impl<I: Id> Found<I> {
    fn new() -> Self {
        Self {
            scan: Scan::default(),
            keys: Vec::new(),
            numbers: Vec::new(),
            owners: Vec::new(),
            edges: Vec::new(),
        }
    }

    fn resize(&mut self, len: usize) {
        self.keys.resize(len, 0);
        self.numbers.resize(len, 0);
        self.owners.resize(len, I::zeroed());
        self.edges.resize(len, 0);
    }

    /// Removes the entries whose sources have no number, and returns how many are left.
    fn remove_strangers(&mut self) -> usize {
        let (numbers, owners, edges) = (
            &mut self.numbers[..],
            &mut self.owners[..],
            &mut self.edges[..],
        );
        let first = numbers.iter().position(|&number| number == u64::MAX);
        let first = first.unwrap_or(numbers.len());
        let mut len = first;
        for at in first..numbers.len() {
            (numbers[len], owners[len], edges[len]) = (numbers[at], owners[at], edges[at]);
            len += usize::from(numbers[at] != u64::MAX);
        }
        len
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
        let (work, all_parts) = (request.bound.min(64 * rows.len()), parts.len());
        let at_once = match queue.loop_threads(work, MinChunk::Random).count {
            1 => 1,
            threads => threads * PARTS_AT_ONCE,
        };
        let mut all_found = Vec::from_iter((0..at_once.min(all_parts)).map(|_| Found::new()));
        while parts.len() > 0 {
            all_found.truncate(parts.len());
            let some = all_found.iter_mut().zip(&mut parts);
            let threads = queue.loop_threads(work, MinChunk::Random);
            threads.for_each(some, |(found, run)| self.find(&rows, run, found))?;
            let more: usize = all_found.iter().map(|found| found.owners.len()).sum();
            let needed = picks.count().bound() + more;
            if needed > picks.capacity() {
                let growth = all_parts.div_ceil(all_parts - parts.len()).min(MOST_GROWTH);
                // A prediction that does not fit in memory is no reason to fail.
                (picks.reserve(queue, needed.saturating_mul(growth)))
                    .or_else(|_| picks.reserve(queue, needed))?;
            }
            for found in &all_found {
                let before = picks.count().bound();
                let columns = &mut picks.columns.room_mut()[before..];
                for (column, &number) in columns.iter_mut().zip(&found.numbers) {
                    *column = I::with_bits(number);
                }
                queue.append(&mut picks.owners, View::Host(&found.owners))?;
                queue.append(&mut picks.edge_ids, View::Host(&found.edges))?;
                picks.set_count(Count::Exact(before + found.edges.len()));
            }
        }
        Ok(picks)
    }

    fn find<I: Id>(&self, rows: &Rows<'_, I>, run: Range<usize>, found: &mut Found<I>) {
        let (request, mut len) = (rows.pick, 0);
        rows.for_each_tile(run, &mut [], &mut |tile| {
            len = match &request.entries {
                Entries::Apart { columns, .. } => {
                    self.scan(request, tile, (columns.host(), I::bits), found, len)
                }
                Entries::Packed(words) => {
                    let column = |word| Half::High.of(word);
                    self.scan(request, tile, (words.host(), column), found, len)
                }
            };
        });
        found.resize(len);
        self.finder.find(&found.keys, &mut found.numbers);
        len = found.remove_strangers();
        found.resize(len);
        let edges = found.edges.iter_mut();
        match &request.entries {
            Entries::Apart { edge_ids: None, .. } => {}
            Entries::Apart {
                edge_ids: Some(ids),
                ..
            } => {
                let ids = ids.host();
                edges.for_each(|edge| *edge = ids[*edge as usize]);
            }
            Entries::Packed(words) => {
                let words = words.host();
                edges.for_each(|edge| *edge = Half::Low.of(words[*edge as usize]));
            }
        }
    }

    /// Puts the tile's eligible entries that pass the bitmap after the first `len` of `found`, and
    /// returns how many there are then.
    fn scan<I: Id, T: Copy>(
        &self,
        request: &Pick<'_, I>,
        tile: &Tile,
        (entries, column): (&[T], impl Fn(T) -> u64),
        found: &mut Found<I>,
        len: usize,
    ) -> usize {
        let seeds = request.frontier.seed_numbers.map(View::host);
        let seed_of = |owner: usize| seeds.map_or(0, |seeds| seeds[owner].bits());
        let excluded = request.filter.excluded.map_or(&[][..], Buffer::host);
        found
            .scan
            .run(&self.bitmap, tile, (entries, &column), excluded, seed_of);

        let end = len + found.scan.hits().len();
        found.resize(end);
        let slots = found.keys[len..]
            .iter_mut()
            .zip(&mut found.owners[len..])
            .zip(&mut found.edges[len..]);
        for (((source, owner), edge), (lane, seed, at)) in slots.zip(found.scan.hits()) {
            *source = key(seed, column(entries[at]));
            (*owner, *edge) = (I::with_bits(tile.owners[lane] as u64), at as u64);
        }
        end
    }
}
