//! Assigns node numbers to ids that cannot be used directly: names and sparse integers.

use std::collections::HashMap;

use ahash::RandomState;
use graph_core::{Result, error, host};
use hashbrown::HashTable;

use super::IdCell;
use crate::IdTable;
use crate::errors::quoted;

const BATCH: usize = 128;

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

/// Spreads a 32-bit hash over 64 bits, because the table takes its slots from a hash's low bits and
/// its tags from the high ones.
fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Fails if a hash table, whose entries have `size` bytes, is full and cannot grow.
fn room_in_index(len: usize, capacity: usize, size: usize) -> Result<()> {
    // It doubles, has a tag for each entry, and leaves an eighth of them empty.
    let bytes = if len < capacity {
        0
    } else {
        len / 7 * 16 * (size + 1)
    };
    host::ensure_room(bytes)
}

impl Names {
    pub fn len(&self) -> usize {
        self.index.len()
    }

    pub fn name(&self, number: usize) -> &[u8] {
        &self.bytes[self.offsets[number] as usize..self.offsets[number + 1] as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|number| self.name(number))
    }

    fn hash(&self, name: &[u8]) -> u32 {
        self.hasher.hash_one(name) as u32
    }

    /// The name's number. A new name gets the next one.
    pub fn add(&mut self, name: &[u8]) -> Result<i64> {
        self.number(name, self.hash(name))
    }

    fn find_hashed(&self, name: &[u8], hash: u32) -> Option<i64> {
        let is_same = |&(other, number): &_| other == hash && self.name(number as usize) == name;
        let found = self.index.find(spread(hash), is_same);
        found.map(|&(_, number)| number.into())
    }

    /// Each name's number. A new name gets the next one.
    pub fn numbers<'a>(&mut self, names: impl Iterator<Item = &'a [u8]>) -> Result<Vec<i64>> {
        let hashed: Vec<_> = names.map(|name| (name, self.hash(name))).collect();
        let mut numbers = Vec::with_capacity(hashed.len());
        for batch in hashed.chunks(BATCH) {
            self.prefetch(batch);
            for &(name, hash) in batch {
                numbers.push(self.number(name, hash)?);
            }
        }
        Ok(numbers)
    }

    /// Brings the entries of these names into the CPU's cache. A lookup is a chain of three cache
    /// misses. Doing each step for the whole batch in a loop of its own lets the misses of
    /// different names overlap.
    fn prefetch(&self, batch: &[(&[u8], u32)]) {
        let mut places = [0; BATCH];
        for (place, &(_, hash)) in places.iter_mut().zip(batch) {
            let found = self.index.find(spread(hash), |&(other, _)| other == hash);
            *place = found.map_or(0, |&(_, number)| number as usize);
        }
        for place in &mut places {
            *place = self.offsets[*place] as usize;
        }
        let firsts = places.iter().filter_map(|&start| self.bytes.get(start));
        std::hint::black_box(firsts.fold(0, |all, first| all | first));
    }

    fn number(&mut self, name: &[u8], hash: u32) -> Result<i64> {
        if let Some(number) = self.find_hashed(name, hash) {
            return Ok(number);
        }
        let number = u32::try_from(self.len() + 1)
            .map_err(|_| error!(Overflow, "there are more than 2^32 - 1 different names"))?
            - 1;
        host::reserve(&mut self.bytes, name.len())
            .and_then(|()| host::reserve(&mut self.offsets, 1))
            .and_then(|()| room_in_index(self.index.len(), self.index.capacity(), 8))
            .map_err(|error| error.at(format_args!("after {number} different names")))?;
        self.bytes.extend_from_slice(name);
        self.offsets.push(self.bytes.len() as u64);
        self.index
            .insert_unique(spread(hash), (hash, number), |&(hash, _)| spread(hash));
        Ok(number.into())
    }

    pub fn into_table(self) -> Result<IdTable> {
        IdTable::from_name_arrays(self.bytes, self.offsets)
    }

    /// As [`into_table`](Self::into_table), but of integers if all ids are written as such.
    pub fn into_table_in_order(self) -> Result<IdTable> {
        let integer = |name| match IdCell::of(name) {
            IdCell::Integer(id) => Some(id),
            _ => None,
        };
        host::ensure_room(self.len() * size_of::<i64>())?;
        match self.iter().map(integer).collect::<Option<Vec<_>>>() {
            Some(ids) => Ok(IdTable::of_distinct_integers(ids.into())),
            None => self.into_table(),
        }
    }

    /// The table of these ids, which are put in ascending order if they are all integers. The second
    /// result has each id's new number, unless none has changed.
    pub fn into_ordered(self) -> Result<(IdTable, Option<Vec<u64>>)> {
        let integer = |number| match IdCell::of(self.name(number)) {
            IdCell::Integer(id) | IdCell::Respelled(id) => Some(id),
            _ => None,
        };
        if !(0..self.len()).all(|number| integer(number).is_some()) {
            return Ok((self.into_table()?, None));
        }
        let mut ids = host::collect((0..self.len()).map(|it| (integer(it).unwrap_or(0), it)))?;
        let is_ordered = ids.is_sorted();
        ids.sort_unstable();
        if let Some(pair) = ids.array_windows().find(|[one, next]| one.0 == next.0) {
            let [one, other] = pair.map(|(_, number)| quoted(self.name(number)));
            return Err(error!(
                Duplicate,
                "the ids {one} and {other} are the same number"
            ));
        }
        let table = host::collect(ids.iter().map(|&(id, _)| id))?;
        let table = IdTable::of_distinct_integers(table.into());
        if is_ordered {
            return Ok((table, None));
        }
        let mut numbers = host::collect(ids.iter().map(|_| 0))?;
        (0..)
            .zip(ids)
            .for_each(|(new, (_, old))| numbers[old] = new);
        Ok((table, Some(numbers)))
    }
}

/// Integers, numbered in ascending order, which keeps a sorted file sorted.
pub struct SortedIds {
    ids: Vec<i64>,
    numbers: HashMap<i64, i64, RandomState>,
}

impl SortedIds {
    pub fn of(all: impl Iterator<Item = i64>) -> Result<Self> {
        let mut numbers = HashMap::<_, _, RandomState>::default();
        for id in all {
            room_in_index(numbers.len(), numbers.capacity(), 16)?;
            numbers.entry(id).or_insert(0);
        }
        let mut ids = host::collect(numbers.keys().copied())?;
        ids.sort_unstable();
        for (number, id) in (0..).zip(&ids) {
            *numbers.get_mut(id).expect("it is a key") = number;
        }
        Ok(Self { ids, numbers })
    }

    pub fn number(&self, id: i64) -> i64 {
        self.numbers[&id]
    }

    pub fn into_table(self) -> IdTable {
        IdTable::of_distinct_integers(self.ids.into())
    }
}
