//! One thread's passes over a table that has a slot for every possible id.
//!
//! Whether an id is new cannot be predicted, so both cases make the same stores. An empty slot's
//! value minus the base wraps round to more than any number, since the base plus a number fits.

use std::hint::select_unpredictable;

use graph_core::Id;

use super::slots::Slots;
use crate::machine::prefetch;

/// How many ids go through each step together.
const BLOCK: usize = 8;

/// How many blocks ahead of its use a slot is prefetched. The second time catches those that the
/// processor dropped.
const BLOCKS_AHEAD: [usize; 2] = [16, 6];

/// Enters `known` in an empty table. A repeated id keeps its first number.
pub fn index<I: Id>(table: &mut Slots, known: &[I]) {
    let (base, slots) = (table.base, table.get_mut());
    for (number, id) in known.iter().enumerate() {
        prefetch_ahead(slots, known, number);
        let slot = &mut slots[id.bits() as usize];
        *slot = base + slot.wrapping_sub(base).min(number as u32);
    }
}

/// Sets `numbers` to those of `ids` among the `known`, or to all ones.
pub fn lookup<I: Id>(table: &Slots, known: usize, ids: &[I], numbers: &mut [I]) {
    let (base, slots) = (table.base, table.get());
    for (at, (number, id)) in numbers.iter_mut().zip(ids).enumerate() {
        prefetch_ahead(slots, ids, at);
        let slot = slots.get(id.bits() as usize).copied().unwrap_or(0);
        let found = u64::from(slot.wrapping_sub(base));
        *number = I::with_bits(select_unpredictable(found < known as u64, found, u64::MAX));
    }
}

/// Numbers `ids`, appends the new ones to the `len` in `known`, and returns the new length.
#[inline(never)]
pub fn intern<I: Id>(table: &mut Slots, known: &mut [I], mut len: usize, ids: &mut [I]) -> usize {
    let (base, slots) = (table.base, table.get_mut());
    let mut number = |slots: &mut [u32], id: &mut I| {
        let (slot, place) = (&mut slots[id.bits() as usize], len);
        let number = (slot.wrapping_sub(base) as usize).min(len);
        *slot = base + number as u32;
        len += usize::from(number == len);
        (place, std::mem::replace(id, I::with_bits(number as u64)))
    };
    // An id is written after the known ones in case it is new. If there is no room, it is not.
    let mut append = |(place, id): (usize, I)| {
        if let Some(next) = known.get_mut(place) {
            *next = id;
        }
    };
    let (blocks, rest) = ids.as_chunks_mut::<BLOCK>();
    for block in 0..blocks.len() {
        for ahead in BLOCKS_AHEAD {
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
        appends.into_iter().for_each(&mut append);
    }
    rest.iter_mut().for_each(|id| append(number(slots, id)));
    len
}

#[inline(always)]
fn prefetch_ahead<I: Id>(slots: &[u32], ids: &[I], at: usize) {
    if let Some(later) = ids.get(at + 8 * BLOCK) {
        prefetch(slots, later.bits() as usize);
    }
}
