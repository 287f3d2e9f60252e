//! The index of an id map: 32-bit slots that each hold a base plus an id's number.
//!
//! A slot below the base is empty. A table's next user starts with a base above all that is in it,
//! so nothing is cleared between batches, and no id is reserved. An id has its own slot if the
//! possible ids are few. Otherwise it is hashed, and compared with the id that a slot's number
//! names.

use std::hash::{BuildHasher, RandomState};
use std::hint::select_unpredictable;
use std::ops::DerefMut;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use graph_core::host::HostMemory;
use graph_core::{Id, Key, Result};

use crate::machine::{AHEAD, prefetch};
use crate::process::{Process, SMALLEST_POOLED_BYTES};

/// A map's expected size is a worst case. It is believed up to this many ids,
const MOST_PLANNED: usize = 1 << 21;
/// and up to this many times what the map needs now.
const MOST_GROWTH: usize = 128;
/// Each possible id gets a slot if there are at most this many for each id planned.
const MOST_SPARSE: usize = 8;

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

impl Table {
    /// An empty table for at least `ids` distinct ids with numbers below `numbers`.
    pub fn new(
        process: &Process,
        universe: Option<usize>,
        expected: usize,
        ids: usize,
        numbers: usize,
    ) -> Result<Self> {
        let believed = ids.saturating_mul(MOST_GROWTH).min(MOST_PLANNED);
        let planned = expected.min(believed).max(ids);
        let dense = universe.filter(|&universe| universe <= planned.saturating_mul(MOST_SPARSE));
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

    /// Allows for `ids` distinct ids with numbers below `numbers`, or returns false.
    pub fn make_room(&mut self, ids: usize, numbers: usize) -> bool {
        let Some(ceiling) = self.index.base.checked_add(numbers as u32) else {
            return false;
        };
        self.slots.ceiling = self.slots.ceiling.max(ceiling);
        self.index.hash.is_none() || 2 * ids <= self.index.len
    }

    pub fn slots(&self) -> &[u32] {
        &self.slots.words[..self.index.len]
    }

    pub fn slots_mut(&mut self) -> &mut [u32] {
        &mut self.slots.words[..self.index.len]
    }
}

/// A slot, whether or not other threads write to it.
pub trait Slot {
    fn peek(&self) -> u32;
}

impl Slot for u32 {
    #[inline(always)]
    fn peek(&self) -> u32 {
        *self
    }
}

impl Slot for AtomicU32 {
    #[inline(always)]
    fn peek(&self) -> u32 {
        self.load(Relaxed)
    }
}

impl Index {
    /// The number in a slot. For an empty slot it is at least any bound that the table has room
    /// for, because the base plus that bound fits 32 bits.
    #[inline(always)]
    fn number(self, slot: u32) -> usize {
        slot.wrapping_sub(self.base) as usize
    }

    /// The slot that holds `id`, or the empty one that would, and the [number](Self::number) in
    /// it. The search starts at the id's `home`, and `known` has the id of each number.
    #[inline(always)]
    pub fn probe<I: Id>(self, slots: &[u32], known: &[I], home: usize, id: I) -> (usize, usize) {
        let mut slot = home;
        if self.hash.is_some() {
            // An empty slot compares `id` with itself, which spares a branch on being empty.
            let holder = |slot: u32| {
                let last = known.len().saturating_sub(1);
                let holder = known.get(self.number(slot).min(last)).unwrap_or(&id);
                *select_unpredictable(slot < self.base, &id, holder)
            };
            while holder(slots[slot]) != id {
                slot = (slot + 1) & (self.len - 1);
            }
        }
        (slot, self.number(slots[slot]))
    }

    /// Starts a pass over `ids`.
    #[inline(always)]
    pub fn homes<I: Id>(self, slots: &[impl Slot], ids: &[I]) -> Homes {
        let mut homes = Homes {
            index: self,
            ring: [0; AHEAD],
        };
        for (at, &id) in ids.iter().take(AHEAD).enumerate() {
            homes.push(slots, at, id);
        }
        homes
    }
}

/// The first slots to try for the next ids of a pass, which are on their way to the cache.
pub struct Homes {
    index: Index,
    ring: [usize; AHEAD],
}

impl Homes {
    /// The home of `ids[at]`, for each `at` in turn. It reads only later ids.
    #[inline(always)]
    pub fn next<I: Id>(&mut self, slots: &[impl Slot], known: &[I], ids: &[I], at: usize) -> usize {
        let home = self.ring[at % AHEAD];
        if let Some(&later) = ids.get(at + AHEAD) {
            self.push(slots, at, later);
        }
        if self.index.hash.is_some() {
            let arrived = slots[self.ring[(at + AHEAD / 2) % AHEAD]].peek();
            prefetch(known, arrived.saturating_sub(self.index.base) as usize);
        }
        home
    }

    #[inline(always)]
    fn push<I: Id>(&mut self, slots: &[impl Slot], at: usize, id: I) {
        let home = match self.index.hash {
            Some(hash) => hash.at(id.bits()).bits() as usize & (self.index.len - 1),
            None => id.bits() as usize,
        };
        prefetch(slots, home);
        self.ring[at % AHEAD] = home;
    }
}
