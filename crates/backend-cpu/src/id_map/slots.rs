//! Tables of 32-bit slots that can be reused without being cleared.
//!
//! A slot holds a base plus a number, and counts as empty if its value is below the base. When the
//! memory is reused, the new table takes a base above every value in it, which empties all slots at
//! once. No id has to be reserved to mark an empty slot.
//!
//! Slots of 16 bits would halve a table, but were no faster.

use std::ops::DerefMut;

use graph_core::Result;
use graph_core::host::HostMemory;

use crate::process::{Process, SMALLEST_POOLED_BYTES, SlotMemory};

pub struct Slots {
    memory: Box<dyn DerefMut<Target = SlotMemory> + Send + Sync>,
    len: usize,
    pub base: u32,
}

impl Slots {
    /// `len` empty slots, for numbers below `numbers`.
    pub fn new(process: &Process, len: usize, numbers: usize) -> Result<Self> {
        let allocate = |bytes: usize| {
            let words = HostMemory::for_a_pool(bytes / 4)?;
            Ok(Box::new(SlotMemory { words, ceiling: 1 }))
        };
        let mut memory: Box<dyn DerefMut<Target = SlotMemory> + Send + Sync> = match 4 * len {
            bytes @ ..SMALLEST_POOLED_BYTES => Box::new(allocate(bytes)?),
            bytes => Box::new(process.tables.take(bytes, allocate)?),
        };
        if memory.ceiling.checked_add(numbers as u32).is_none() {
            memory.words.fill(0);
            memory.ceiling = 1;
        }
        let base = memory.ceiling;
        memory.ceiling += numbers as u32;
        Ok(Self { memory, len, base })
    }

    /// Allows for numbers below `numbers`, or returns false if the base leaves no room for them.
    pub fn make_room(&mut self, numbers: usize) -> bool {
        let ceiling = self.base.checked_add(numbers as u32);
        self.memory.ceiling = self.memory.ceiling.max(ceiling.unwrap_or(0));
        ceiling.is_some()
    }

    pub fn get(&self) -> &[u32] {
        &self.memory.words[..self.len]
    }

    pub fn get_mut(&mut self) -> &mut [u32] {
        &mut self.memory.words[..self.len]
    }

    /// Makes the next table that reuses this memory start at `base`.
    #[cfg(test)]
    pub fn raise_ceiling(&mut self, base: u32) {
        self.memory.ceiling = base;
    }
}
