//! Numbering ids on one thread, with a table that has a slot for every possible id.
//!
//! A branch on whether an id is new would be mispredicted, so both cases make the same stores.
//! Subtracting the base from an empty slot wraps round to more than any number, because the base
//! plus any number fits 32 bits. Taking the minimum with the next free number then handles both
//! cases.
//!
//! A bitmap of seen ids, with a small table for only the repeated ones, has fewer cache misses but
//! was slower, because it needs more passes. Appending new ids with vector instructions saved only
//! about 2%.

use std::hint::select_unpredictable;

use graph_core::Id;

use super::slots::Slots;
use crate::machine::prefetch;

/// How many ids go through each step together.
const BLOCK: usize = 8;

/// How many blocks ahead of its use a slot is prefetched. It is prefetched twice, because the
/// processor drops some prefetches.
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

/// Sets `numbers` to the number of each of `ids`, or to all ones for an id that is not among the
/// `known` ids in the table.
pub fn lookup<I: Id>(table: &Slots, known: usize, ids: &[I], numbers: &mut [I]) {
    let (base, slots) = (table.base, table.get());
    for (at, (number, id)) in numbers.iter_mut().zip(ids).enumerate() {
        prefetch_ahead(slots, ids, at);
        let slot = slots.get(id.bits() as usize).copied().unwrap_or(0);
        let found = u64::from(slot.wrapping_sub(base));
        *number = I::with_bits(select_unpredictable(found < known as u64, found, u64::MAX));
    }
}

/// Replaces each of `ids` by its number, and appends the new ids to `known`, which has `len` so
/// far. Returns the new length.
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
    // Every id is written after the known ones, in case it is new. If `known` is full, the id
    // cannot be new.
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
        // In many virtual machines a load may not overtake a store whose address is not known yet,
        // so each append would stall the next id. A block's appends therefore come last.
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
