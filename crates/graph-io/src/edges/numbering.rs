//! Giving numbers to ids that cannot serve as numbers themselves.

use std::collections::HashMap;

use ahash::RandomState;
use graph_core::{Result, error};
use hashbrown::HashTable;

use crate::IdTable;

/// Names, numbered by first occurrence.
pub struct Names {
    bytes: Vec<u8>,
    offsets: Vec<u64>,
    hasher: RandomState,
    /// Each name's hash and number. With the hash at hand, growing the table reads no name.
    index: HashTable<(u32, u32)>,
}

impl Default for Names {
    fn default() -> Self {
        Self {
            bytes: Vec::new(),
            offsets: vec![0],
            hasher: RandomState::new(),
            index: HashTable::new(),
        }
    }
}

/// The table takes its slots from a hash's low bits, and its tags from the high ones.
fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Names {
    pub fn len(&self) -> usize {
        self.index.len()
    }

    fn name(&self, number: usize) -> &[u8] {
        &self.bytes[self.offsets[number] as usize..self.offsets[number + 1] as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|number| self.name(number))
    }

    pub fn find(&self, name: &[u8]) -> Option<i64> {
        let hash = self.hasher.hash_one(name) as u32;
        let is_same = |&(other, number): &_| other == hash && self.name(number as usize) == name;
        let found = self.index.find(spread(hash), is_same);
        found.map(|&(_, number)| number.into())
    }

    /// The name's number, which is the next one if the name is new.
    pub fn number(&mut self, name: &[u8]) -> Result<i64> {
        if let Some(number) = self.find(name) {
            return Ok(number);
        }
        let number = u32::try_from(self.len() + 1)
            .map_err(|_| error!(Overflow, "there are more than 2^32 - 1 different names"))?
            - 1;
        (self.bytes.try_reserve(name.len()))
            .map_err(|cause| error!(Overflow, "the names do not fit in memory: {cause}"))?;
        self.bytes.extend_from_slice(name);
        self.offsets.push(self.bytes.len() as u64);
        let hash = self.hasher.hash_one(name) as u32;
        self.index
            .insert_unique(spread(hash), (hash, number), |&(hash, _)| spread(hash));
        Ok(number.into())
    }

    pub fn into_table(self) -> Result<IdTable> {
        IdTable::from_name_arrays(self.bytes, self.offsets)
    }
}

/// Integers, numbered in ascending order, which keeps a sorted file sorted.
pub struct SortedIds {
    ids: Vec<i64>,
    numbers: HashMap<i64, i64, RandomState>,
}

impl SortedIds {
    pub fn of(all: impl Iterator<Item = i64>) -> Self {
        let mut numbers = HashMap::<_, _, RandomState>::default();
        all.for_each(|id| _ = numbers.entry(id).or_insert(0));
        let mut ids: Vec<i64> = numbers.keys().copied().collect();
        ids.sort_unstable();
        for (number, &id) in (0..).zip(&ids) {
            numbers.insert(id, number);
        }
        Self { ids, numbers }
    }

    pub fn number(&self, id: i64) -> i64 {
        self.numbers[&id]
    }

    pub fn into_table(self) -> Result<IdTable> {
        IdTable::from_integers(self.ids)
    }
}
