//! Numbering ids by first occurrence.

mod claim;
mod concurrent;
mod serial;
mod table;

use graph_core::{Count, Id, IdMap, List, Queue, Result};

use self::table::Needs;
pub use self::table::{Slots, Table};
use crate::CpuQueue;
use crate::crew::{CHUNK, Grain};
use crate::machine::vectorized;

pub fn intern<I: Id>(queue: &mut CpuQueue, map: &mut IdMap<I, Table>, ids: &mut [I]) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let bound = map.bound_after(ids.len())?;
    queue.reserve(&mut map.ids, bound)?;
    let table = prepare(queue, map, ids)?;
    let known = map.ids.count().bound();
    let len = if concurrent::pays(queue, &table, known, ids.len()) {
        // This leaves positions in the table. Most maps end here, so it is not renumbered.
        concurrent::intern(queue, table, map.ids.room_mut(), known, ids)?
    } else {
        serial::intern(map.table.insert(table), map.ids.room_mut(), known, ids)
    };
    map.ids.set_count(Count::Exact(len));
    Ok(())
}

pub fn lookup<I: Id>(queue: &CpuQueue, map: &mut IdMap<I, Table>, ids: &[I]) -> Result<List<I>> {
    let table = prepare(queue, map, &[])?;
    let (table, known) = (&*map.table.insert(table), map.ids.view().host());
    queue.filled(ids.len(), Grain::Random, |range, numbers| {
        serial::lookup(table, known, &ids[range], numbers);
    })
}

/// Takes the map's table, or builds one, that holds its ids and has room for `incoming`.
fn prepare<I: Id>(queue: &CpuQueue, map: &mut IdMap<I, Table>, incoming: &[I]) -> Result<Table> {
    let known = map.ids.view().host();
    let universe_of = |ids| match map.universe {
        Some(universe) => Ok(universe),
        None => universe(queue, ids),
    };
    let mut needs = Needs {
        ids: map.bound_after(incoming.len())?,
        numbers: known.len() + incoming.len(),
        universe: universe_of(incoming)?,
    };
    if let Some(mut table) = map.table.take()
        && table.make_room(needs)
    {
        return Ok(table);
    }
    needs.universe = needs.universe.max(universe_of(known)?);
    if map.universe.is_none() {
        // Ids that keep rising must not cost a new table each time.
        needs.universe = needs.universe.saturating_add(needs.universe / 4);
    }
    let mut table = Table::new(&queue.process, needs, map.expected)?;
    serial::index(&mut table, known);
    Ok(table)
}

/// One more than the largest of `ids`, saturating.
fn universe<I: Id>(queue: &CpuQueue, ids: &[I]) -> Result<usize> {
    let crew = queue.crew(ids.len(), Grain::Streaming);
    let largest = crew.map(ids.chunks(CHUNK), |ids| {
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
