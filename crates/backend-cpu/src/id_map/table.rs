//! The index of an id map: 32-bit slots that each hold a base plus an id's number.
//!
//! A slot below the base is empty. A table's next user starts with a base above all that is in it,
//! so nothing is cleared between batches, and no id is reserved. An id has its own slot if the
//! possible ids are few. Otherwise it is hashed, and compared with the id that a slot's number
//! names.

use std::hash::{BuildHasher, RandomState};
use std::hint::select_unpredictable;
use std::ops::DerefMut;

use graph_core::host::HostMemory;
use graph_core::{Id, Key, Result};

use crate::machine::prefetch;
use crate::process::{Process, SMALLEST_POOLED_BYTES};

/// A map's expected size is a worst case. It is believed up to this many ids,
const MOST_PLANNED: usize = 1 << 21;
/// and up to this many times what the map needs now.
const MOST_GROWTH: usize = 128;
/// Each possible id gets a slot if there are at most this many for each id planned.
const MOST_SPARSE: usize = 8;

/// How many ids go through each step together.
pub const BLOCK: usize = 8;
/// How many blocks ahead of their use slots are prefetched.
pub const BLOCKS_AHEAD: usize = 8;

/// Slots that outlive their table.
pub struct Slots {
    words: HostMemory<u32>,
    /// More than any of `words`.
    ceiling: u32,
}

pub struct Table {
    slots: Box<dyn DerefMut<Target = Slots> + Send + Sync>,
    pub index: Index,
}

/// How ids and numbers map to slots.
#[derive(Clone, Copy)]
pub struct Index {
    pub base: u32,
    pub len: usize,
    /// None if an id is its own slot. It is random, so that no input collides on every run.
    pub hash: Option<Key>,
}

/// What a table must have room for.
#[derive(Clone, Copy)]
pub struct Needs {
    /// The most distinct ids.
    pub ids: usize,
    /// A bound on what is stored for them.
    pub numbers: usize,
    /// A bound on their bits.
    pub universe: usize,
}

impl Table {
    /// An empty table, for a map that may grow to `expected` ids.
    pub fn new(process: &Process, needs: Needs, expected: usize) -> Result<Self> {
        let (ids, numbers) = (needs.ids, needs.numbers);
        let believed = ids.saturating_mul(MOST_GROWTH).min(MOST_PLANNED);
        let planned = expected.min(believed).max(ids);
        let dense = Some(needs.universe).filter(|&universe| universe / MOST_SPARSE <= planned);
        let len = dense.unwrap_or((2 * planned).next_power_of_two());
        let allocate = |bytes: usize| {
            let words = HostMemory::zeroed(bytes / 4)?;
            Ok(Box::new(Slots { words, ceiling: 1 }))
        };
        let mut slots: Box<dyn DerefMut<Target = Slots> + Send + Sync> = match 4 * len {
            bytes @ ..SMALLEST_POOLED_BYTES => Box::new(allocate(bytes)?),
            bytes => Box::new(process.tables.take(bytes, allocate)?),
        };
        if slots.ceiling.checked_add(numbers as u32).is_none() {
            slots.words.fill(0);
            slots.ceiling = 1;
        }
        let base = slots.ceiling;
        slots.ceiling += numbers as u32;
        let random = || Key::new(RandomState::new().hash_one(()));
        let hash = dense.is_none().then(random);
        let index = Index { base, len, hash };
        Ok(Self { slots, index })
    }

    /// Allows for more, or returns false if that takes a new table.
    pub fn make_room(&mut self, needs: Needs) -> bool {
        let Some(ceiling) = self.index.base.checked_add(needs.numbers as u32) else {
            return false;
        };
        self.slots.ceiling = self.slots.ceiling.max(ceiling);
        match self.index.hash {
            Some(_) => 2 * needs.ids <= self.index.len,
            None => needs.universe <= self.index.len,
        }
    }

    pub fn slots(&self) -> &[u32] {
        &self.slots.words[..self.index.len]
    }

    pub fn slots_mut(&mut self) -> &mut [u32] {
        &mut self.slots.words[..self.index.len]
    }
}

impl Index {
    /// The number in a slot. For an empty slot it is at least any bound that the table has room
    /// for, because the base plus that bound fits 32 bits.
    #[inline(always)]
    pub fn number(self, slot: u32) -> usize {
        slot.wrapping_sub(self.base) as usize
    }

    /// The first slot to try for `id`.
    #[inline(always)]
    pub fn home<I: Id>(self, id: I) -> usize {
        match self.hash {
            Some(hash) => hash.at(id.bits()).bits() as usize & (self.len - 1),
            None => id.bits() as usize,
        }
    }

    /// The slot of a hashed table that holds `id`, or the empty one that would, and the
    /// [number](Self::number) in it. `known` has the id of each number, and is not empty.
    #[inline(always)]
    pub fn probe<I: Id>(self, slots: &[u32], known: &[I], home: usize, id: I) -> (usize, usize) {
        let mut slot = home;
        loop {
            // An empty slot compares `id` with itself, which spares a branch on being empty.
            let number = self.number(slots[slot]);
            let holder = &known[number.min(known.len() - 1)];
            if *select_unpredictable(slots[slot] < self.base, &id, holder) == id {
                return (slot, number);
            }
            slot = (slot + 1) & (slots.len() - 1);
        }
    }
}

/// The homes of the next ids of a pass, whose slots are on their way to the cache.
pub struct Homes {
    index: Index,
    ring: [[usize; BLOCK]; BLOCKS_AHEAD],
}

impl Homes {
    #[inline(always)]
    pub fn new<I: Id, S>(index: Index, slots: &[S], ids: &[I]) -> Self {
        let ring = [[0; BLOCK]; BLOCKS_AHEAD];
        let mut homes = Self { index, ring };
        (0..BLOCKS_AHEAD).for_each(|block| homes.push(slots, ids, block));
        homes
    }

    /// The homes of each `block` of `ids` in turn. It reads only later blocks.
    #[inline(always)]
    pub fn next<I: Id, S>(&mut self, slots: &[S], ids: &[I], block: usize) -> [usize; BLOCK] {
        let homes = self.ring[block % BLOCKS_AHEAD];
        self.push(slots, ids, block + BLOCKS_AHEAD);
        homes
    }

    /// Prefetches the ids that a block some way after `block` will be compared with. `read` gives
    /// a slot, and `holders` has the ids of the numbers from `first`.
    #[inline(always)]
    pub fn prefetch_holders<I>(
        &self,
        read: impl Fn(usize) -> u32,
        holders: &[I],
        first: u32,
        block: usize,
    ) {
        for home in self.ring[(block + BLOCKS_AHEAD / 2) % BLOCKS_AHEAD] {
            prefetch(
                holders,
                read(home).saturating_sub(self.index.base + first) as usize,
            );
        }
    }

    #[inline(always)]
    fn push<I: Id, S>(&mut self, slots: &[S], ids: &[I], block: usize) {
        let ids = ids.get(block * BLOCK..).unwrap_or_default();
        for (home, &id) in self.ring[block % BLOCKS_AHEAD].iter_mut().zip(ids) {
            *home = self.index.home(id);
            prefetch(slots, *home);
        }
    }
}

#[cfg(test)]
impl Table {
    /// Makes the table's next user start at `base`.
    pub fn raise_ceiling(&mut self, base: u32) {
        self.slots.ceiling = base;
    }
}
