//! Numbering ids by first occurrence.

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

/// A map's expected size is a worst case. It is believed up to this many ids,
const MOST_PLANNED: usize = 1 << 21;
/// and up to this many times what the map size now.
const MOST_GROWTH: usize = 128;
/// Each possible id gets a slot if there are at most this many for each id planned.
const MOST_SPARSE: usize = 8;

/// The index of an id map.
pub enum Table {
    Dense(Slots),
    Hashed(Hashed),
}

/// What a table must have room for.
#[derive(Clone, Copy)]
struct TableSize {
    /// The most distinct ids.
    ids: usize,
    /// A bound on what is stored for them.
    numbers: usize,
    /// A bound on their bits.
    universe: usize,
}

pub fn intern<I: Id>(queue: &mut CpuQueue, map: &mut IdMap<I, Table>, ids: &mut [I]) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let (known, size) = (map.ids.count().bound(), TableSize::new(queue, map, ids)?);
    queue.reserve(&mut map.ids, size.ids)?;
    let len = if concurrent::worth_threads(queue, known, ids.len()) {
        // Most maps end here, so no table is kept.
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
    let table = prepare(queue, map, TableSize::new(queue, map, &[])?)?;
    let (table, known) = (&*map.table.insert(table), map.ids.view().host());
    queue.filled(ids.len(), MinChunk::Random, |range, numbers| match table {
        Table::Dense(slots) => dense::lookup(slots, known.len(), &ids[range], numbers),
        Table::Hashed(table) => table.lookup(known, &ids[range], numbers),
    })
}

/// Takes the map's table, or builds one, that holds its ids and meets the `size`.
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
    /// What `map` size for the `incoming` ids, given a table that has the others.
    fn new<I: Id>(queue: &CpuQueue, map: &IdMap<I, Table>, incoming: &[I]) -> Result<Self> {
        Ok(Self {
            ids: map.bound_after(incoming.len())?,
            numbers: map.ids.count().bound() + incoming.len(),
            universe: map.universe.map_or_else(|| universe(queue, incoming), Ok)?,
        })
    }

    /// The same for a new table.
    fn with_known<I: Id>(mut self, queue: &CpuQueue, map: &IdMap<I, Table>) -> Result<Self> {
        if map.universe.is_none() {
            let universe = self.universe.max(universe(queue, map.ids.view().host())?);
            // Ids that keep rising must not cost a new table each time.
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
