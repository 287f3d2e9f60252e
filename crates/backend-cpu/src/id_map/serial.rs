//! One thread's passes over a table.
//!
//! Whether an id is new cannot be predicted, so both cases make the same stores.

use std::hint::select_unpredictable;

use graph_core::Id;

use super::table::{BLOCK, BLOCKS_AHEAD, Homes, Index, Table};
use crate::machine::prefetch;

/// Enters `known` in an empty table. A repeated id keeps its first number.
pub fn index<I: Id>(table: &mut Table, known: &[I]) {
    let (index, slots) = (table.index, table.slots_mut());
    let mut homes = Homes::new(index, slots, known);
    for (block, ids) in known.chunks(BLOCK).enumerate() {
        let homes = homes.next(slots, known, block);
        for ((number, &id), home) in (block * BLOCK..).zip(ids).zip(homes) {
            let (slot, first) = match index.hash {
                Some(_) => index.probe(slots, known, home, id),
                None => (home, index.number(slots[home])),
            };
            slots[slot] = index.base + first.min(number) as u32;
        }
    }
}

/// Sets `numbers` to those of `ids`, or to all ones.
pub fn lookup<I: Id>(table: &Table, known: &[I], ids: &[I], numbers: &mut [I]) {
    let (index, slots) = (table.index, table.slots());
    let hashed = index.hash.is_some() && !known.is_empty();
    let mut homes = Homes::new(index, slots, ids);
    for (block, numbers) in numbers.chunks_mut(BLOCK).enumerate() {
        if hashed {
            homes.prefetch_holders(|slot| slots[slot], known, 0, block);
        }
        let homes = homes.next(slots, ids, block);
        for ((number, &id), home) in numbers.iter_mut().zip(&ids[block * BLOCK..]).zip(homes) {
            let found = if hashed {
                index.probe(slots, known, home, id).1
            } else {
                index.number(slots.get(home).copied().unwrap_or(0))
            };
            let found = select_unpredictable(found < known.len(), found as u64, u64::MAX);
            *number = I::with_bits(found);
        }
    }
}

/// Numbers `ids`, appends the new ones to the `len` in `known`, and returns the new length.
pub fn intern<I: Id>(table: &mut Table, known: &mut [I], len: usize, ids: &mut [I]) -> usize {
    let (index, slots) = (table.index, table.slots_mut());
    match index.hash {
        Some(_) => intern_hashed(index, slots, known, len, ids),
        None => intern_dense(index, slots, known, len, ids),
    }
}

#[inline(never)]
fn intern_hashed<I: Id>(
    index: Index,
    slots: &mut [u32],
    known: &mut [I],
    mut len: usize,
    ids: &mut [I],
) -> usize {
    let mut homes = Homes::new(index, slots, ids);
    for block in 0..ids.len().div_ceil(BLOCK) {
        homes.prefetch_holders(|slot| slots[slot], known, 0, block);
        let homes = homes.next(slots, ids, block);
        for (id, home) in ids[block * BLOCK..].iter_mut().zip(homes) {
            let (slot, found) = index.probe(slots, known, home, *id);
            let number = found.min(len);
            slots[slot] = index.base + number as u32;
            append(known, len, *id);
            *id = I::with_bits(number as u64);
            len += usize::from(number == len);
        }
    }
    len
}

#[inline(never)]
fn intern_dense<I: Id>(
    index: Index,
    slots: &mut [u32],
    known: &mut [I],
    mut len: usize,
    ids: &mut [I],
) -> usize {
    let mut number = |slots: &mut [u32], id: &mut I| {
        let (slot, place) = (&mut slots[id.bits() as usize], len);
        let number = index.number(*slot).min(len);
        *slot = index.base + number as u32;
        len += usize::from(number == len);
        (place, std::mem::replace(id, I::with_bits(number as u64)))
    };
    let (blocks, rest) = ids.as_chunks_mut::<BLOCK>();
    for block in 0..blocks.len() {
        for ahead in [2 * BLOCKS_AHEAD, BLOCKS_AHEAD - 2] {
            if let Some(later) = blocks.get(block + ahead) {
                later
                    .iter()
                    .for_each(|id| prefetch(slots, id.bits() as usize));
            }
        }
        // Where a load may not pass a store to an unknown address, as in many virtual machines,
        // each append would hold up the next id. So a block's appends come last.
        let mut ids = blocks[block];
        let mut appends = [(0, ids[0]); BLOCK];
        for (id, append) in ids.iter_mut().zip(&mut appends) {
            *append = number(slots, id);
        }
        blocks[block] = ids;
        for (place, id) in appends {
            append(known, place, id);
        }
    }
    for id in rest {
        let (place, id) = number(slots, id);
        append(known, place, id);
    }
    len
}

/// Writes `id` after the known ones, in case it is new. If there is no room, it is not.
#[inline(always)]
fn append<I>(known: &mut [I], len: usize, id: I) {
    if let Some(next) = known.get_mut(len) {
        *next = id;
    }
}
