//! Numbering ids by first occurrence.

mod claim;
mod concurrent;
mod table;

use std::hint::select_unpredictable;

use graph_core::{Count, Id, IdMap, List, Queue, Result};

pub use self::table::{Slots, Table};
use crate::CpuQueue;
use crate::crew::Grain;

pub fn intern<I: Id>(queue: &mut CpuQueue, map: &mut IdMap<I, Table>, ids: &mut [I]) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let bound = map.bound_after(ids.len())?;
    queue.reserve(&mut map.ids, bound)?;
    let table = prepare(queue, map, ids.len())?;
    let known = map.ids.count().bound();
    let len = if concurrent::pays(queue, &table, known, ids.len()) {
        // This leaves positions in the table. Most maps end here, so it is not renumbered.
        concurrent::intern(queue, table, map.ids.room_mut(), known, ids)?
    } else {
        intern_serially(map.table.insert(table), map.ids.room_mut(), known, ids)
    };
    map.ids.set_count(Count::Exact(len));
    Ok(())
}

pub fn lookup<I: Id>(queue: &CpuQueue, map: &mut IdMap<I, Table>, ids: &[I]) -> Result<List<I>> {
    let table = prepare(queue, map, 0)?;
    let (table, known) = (&*map.table.insert(table), map.ids.view().host());
    let (index, slots) = (table.index, table.slots());
    queue.filled(ids.len(), Grain::Random, |range, numbers| {
        let ids = &ids[range];
        let mut homes = index.homes(slots, ids);
        for (at, (number, &id)) in numbers.iter_mut().zip(ids).enumerate() {
            let home = homes.next(slots, known, ids, at);
            let (_, found) = index.probe(slots, known, home, id);
            let found = select_unpredictable(found < known.len(), found as u64, u64::MAX);
            *number = I::with_bits(found);
        }
    })
}

/// Takes the map's table, or builds one, that holds its ids and has room for `incoming` more.
fn prepare<I: Id>(queue: &CpuQueue, map: &mut IdMap<I, Table>, incoming: usize) -> Result<Table> {
    let bound = map.bound_after(incoming)?;
    let known = map.ids.view().host();
    let positions = known.len() + incoming;
    if let Some(mut table) = map.table.take()
        && table.make_room(bound, positions)
    {
        return Ok(table);
    }
    let mut table = Table::new(&queue.process, map.universe, map.expected, bound, positions)?;
    let (index, slots) = (table.index, table.slots_mut());
    let mut homes = index.homes(slots, known);
    for (number, &id) in known.iter().enumerate() {
        let home = homes.next(slots, known, known, number);
        let (slot, first) = index.probe(slots, known, home, id);
        slots[slot] = index.base + first.min(number) as u32;
    }
    Ok(table)
}

/// Numbers `ids`, appends the new ones to the `len` in `known`, and returns the new length.
fn intern_serially<I: Id>(
    table: &mut Table,
    known: &mut [I],
    mut len: usize,
    ids: &mut [I],
) -> usize {
    let (index, slots) = (table.index, table.slots_mut());
    let mut homes = index.homes(slots, ids);
    for at in 0..ids.len() {
        let (home, id) = (homes.next(slots, known, ids, at), ids[at]);
        // Whether an id is new cannot be predicted, so both cases make the same stores.
        if let Some(next) = known.get_mut(len) {
            *next = id;
        }
        let (slot, found) = index.probe(slots, known, home, id);
        let number = found.min(len);
        slots[slot] = index.base + number as u32;
        ids[at] = I::with_bits(number as u64);
        len += usize::from(number == len);
    }
    len
}
