//! Numbering ids by first occurrence.

mod by_seed;
mod claim;
mod concurrent;
mod dense;
mod hashed;
mod slots;

use graph_core::{Count, Id, IdMap, List, MemoryOps, Result};

use self::hashed::Hashed;
use self::slots::Slots;
use crate::CpuQueue;
use crate::machine::vectorized;
use crate::threads::{CHUNK, MinChunk};

/// A map's expected size is a worst case, so a table is planned for at most this many ids, unless
/// the map already needs more.
const MOST_PLANNED: usize = 1 << 21;
/// A table is also planned for at most this many times the ids that the map needs now.
const MOST_GROWTH: usize = 128;
/// A dense table is used if there are at most this many possible ids for each planned one.
const MOST_SPARSE: usize = 8;

/// The index of an id map: a slot for every possible id, or a hash table.
pub enum Table {
    Dense(Slots),
    Hashed(Hashed),
}

/// What a table must have room for.
#[derive(Clone, Copy)]
struct TableSize {
    /// The most distinct ids.
    ids: usize,
    /// An upper bound on the numbers that the table stores.
    numbers: usize,
    /// An exclusive upper bound on the ids, read as unsigned integers.
    universe: usize,
}

/// An [`Incoming`](graph_core::Incoming) with its ids and their owners as slices.
pub struct IncomingIds<'a, I> {
    pub map: usize,
    pub ids: &'a mut [I],
    pub owners: Option<(usize, &'a [I])>,
}

pub fn intern_all<I: Id>(
    queue: &mut CpuQueue,
    maps: &mut [IdMap<I, Table>],
    mut incoming: Vec<IncomingIds<'_, I>>,
) -> Result<()> {
    incoming.retain(|list| !list.ids.is_empty());
    incoming.sort_by_key(|list| list.map);
    for lists in incoming.chunk_by_mut(|one, other| one.map == other.map) {
        let (map, mut later) = (lists[0].map, lists.iter().map(|list| list.ids.len()).sum());
        let most = maps[map].bound_after(later)?;
        for list in maps[map].lists() {
            queue.reserve(list, most)?;
        }
        if maps[map].seed_numbers.is_some() {
            intern_by_seed(queue, maps, lists)?;
            continue;
        }
        for list in lists {
            later -= list.ids.len();
            intern(queue, &mut maps[map], list.ids, later)?;
        }
    }
    Ok(())
}

/// Interns `lists`, which all belong to one disjoint map that has room for them.
fn intern_by_seed<I: Id>(
    queue: &CpuQueue,
    maps: &mut [IdMap<I, Table>],
    lists: &mut [IncomingIds<'_, I>],
) -> Result<()> {
    let seeds_of = |map: usize| {
        let seeds = maps[map].seed_numbers.as_ref();
        seeds.expect("all maps are disjoint or none").view().host()
    };
    let (map, mut runs) = (lists[0].map, by_seed::Runs::default());
    runs.add_list(seeds_of(map), |seed| seed);
    for list in &*lists {
        let (owners_map, owners) = list.owners.expect("ids of a disjoint map have owners");
        let seeds = seeds_of(owners_map);
        runs.add_list(owners, |owner| seeds[owner.bits() as usize]);
    }
    let mut lists = Vec::from_iter(lists.iter_mut().map(|list| &mut *list.ids));
    runs.intern(queue, &mut maps[map], &mut lists)
}

/// Interns `ids` in a map that has room for them, and for the `later` ones that will follow.
fn intern<I: Id>(
    queue: &mut CpuQueue,
    map: &mut IdMap<I, Table>,
    ids: &mut [I],
    later: usize,
) -> Result<()> {
    let known = map.ids.count().bound();
    let size = TableSize::new(queue, map, ids, later)?;
    let len = if concurrent::worth_threads(queue, known, ids.len()) {
        // A call this large is usually a map's last, so no table is kept for later calls.
        map.table = None;
        let dense = size.with_known(queue, map)?.dense_len(map.expected);
        concurrent::intern(queue, dense, size.ids, map.ids.room_mut(), known, ids)?
    } else {
        let table = prepare(queue, map, size)?;
        match map.table.insert(table) {
            Table::Dense(slots) => dense::intern(slots, map.ids.room_mut(), known, ids),
            Table::Hashed(table) => table.intern(map.ids.room_mut(), known, ids),
        }
    };
    map.ids.set_count(Count::Exact(len));
    Ok(())
}

pub fn lookup<I: Id>(queue: &CpuQueue, map: &mut IdMap<I, Table>, ids: &[I]) -> Result<List<I>> {
    let finder = finder(queue, map)?;
    queue.filled(ids.len(), MinChunk::Random, |range, numbers| {
        finder.find(&ids[range], numbers);
    })
}

/// Looks ids up in a map, on any number of threads.
pub struct Finder<'a, I> {
    table: &'a Table,
    known: &'a [I],
}

pub fn finder<'a, I: Id>(queue: &CpuQueue, map: &'a mut IdMap<I, Table>) -> Result<Finder<'a, I>> {
    let table = prepare(queue, map, TableSize::new(queue, map, &[], 0)?)?;
    Ok(Finder {
        table: map.table.insert(table),
        known: map.ids.view().host(),
    })
}

impl<I: Id> Finder<'_, I> {
    /// Sets `numbers` to the number of each of `ids`, or to all ones for an unknown id.
    pub fn find(&self, ids: &[I], numbers: &mut [I]) {
        match self.table {
            Table::Dense(slots) => dense::lookup(slots, self.known.len(), ids, numbers),
            Table::Hashed(table) => table.lookup(self.known, ids, numbers),
        }
    }
}

/// A table that holds the map's ids and has room for `size`: the map's own, which is taken out of
/// it, if that is large enough, and otherwise a new one.
fn prepare<I: Id>(queue: &CpuQueue, map: &mut IdMap<I, Table>, size: TableSize) -> Result<Table> {
    let is_enough = |table: &mut Table| match table {
        Table::Dense(slots) => size.universe <= slots.get().len() && slots.make_room(size.numbers),
        Table::Hashed(table) => size.ids <= table.capacity,
    };
    if let Some(table) = map.table.take_if(is_enough) {
        return Ok(table);
    }
    map.table = None;
    let known = map.ids.view().host();
    let Some(len) = size.with_known(queue, map)?.dense_len(map.expected) else {
        // A hash table has to be cleared, and is quickest when small, so it grows only as needed.
        let capacity = size.ids.max(3 * known.len()).min(IdMap::<I, Table>::LIMIT);
        return Hashed::new(queue, capacity, known).map(Table::Hashed);
    };
    let mut slots = Slots::new(&queue.process, len, size.numbers)?;
    dense::index(&mut slots, known);
    Ok(Table::Dense(slots))
}

impl TableSize {
    /// The size that `map` needs for the `incoming` ids and for a number of `later` ones, if its
    /// table already holds the others.
    fn new<I: Id>(
        queue: &CpuQueue,
        map: &IdMap<I, Table>,
        incoming: &[I],
        later: usize,
    ) -> Result<Self> {
        Ok(Self {
            ids: map.bound_after(incoming.len() + later)?,
            numbers: map.ids.count().bound() + incoming.len() + later,
            universe: map.universe.map_or_else(|| universe(queue, incoming), Ok)?,
        })
    }

    /// This size, enlarged for a new table, which must also take the ids that `map` already has.
    fn with_known<I: Id>(mut self, queue: &CpuQueue, map: &IdMap<I, Table>) -> Result<Self> {
        if map.universe.is_none() {
            let universe = self.universe.max(universe(queue, map.ids.view().host())?);
            // The margin keeps steadily rising ids from needing a new table in every call.
            self.universe = universe.saturating_add(universe / 4);
        }
        Ok(self)
    }

    /// The length of a dense table, if one suits a map that may grow to `expected` ids.
    fn dense_len(self, expected: usize) -> Option<usize> {
        let believed = self.ids.saturating_mul(MOST_GROWTH).min(MOST_PLANNED);
        let planned = expected.min(believed).max(self.ids);
        (self.universe / MOST_SPARSE <= planned).then_some(self.universe)
    }
}

/// One more than the largest of `ids`, saturating.
fn universe<I: Id>(queue: &CpuQueue, ids: &[I]) -> Result<usize> {
    let threads = queue.loop_threads(ids.len(), MinChunk::Streaming);
    let largest = threads.map(ids.chunks(CHUNK), |ids| {
        vectorized(
            #[inline(always)]
            || ids.iter().fold(0, |largest, id| id.bits().max(largest)),
        )
    })?;
    let largest = usize::try_from(largest.into_iter().fold(0, u64::max));
    Ok(largest.unwrap_or(usize::MAX).saturating_add(1))
}

#[cfg(test)]
mod tests;
