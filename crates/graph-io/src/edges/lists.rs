//! Lists of integers that take as little room as their values allow.

use graph_core::Result;

use crate::storage::{ChunkedList, Storage};
use crate::{Destinations, Ids};

/// The least and the greatest of some integers. It starts as the empty range from 0 to -1 and only
/// widens, so `least` is never positive.
#[derive(Clone, Copy)]
pub struct Range {
    pub least: i64,
    greatest: i64,
}

impl Default for Range {
    fn default() -> Self {
        Self {
            least: 0,
            greatest: -1,
        }
    }
}

impl Range {
    fn of(values: &[i64]) -> Self {
        let range = |&value| Self {
            least: value,
            greatest: value,
        };
        values.iter().map(range).fold(Self::default(), Self::join)
    }

    pub fn join(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            greatest: self.greatest.max(other.greatest),
        }
    }

    /// One more than the greatest.
    pub fn end(self) -> u64 {
        self.greatest.wrapping_add(1) as u64
    }
}

/// A list of integers that are stored in 32 bits until the first block that needs more.
pub struct Integers {
    narrow: ChunkedList<u32>,
    wide: ChunkedList<i64>,
    range: Range,
}

impl Integers {
    pub fn new(storage: &Storage) -> Self {
        Self {
            narrow: ChunkedList::new(storage),
            wide: ChunkedList::new(storage),
            range: Range::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.narrow.len() + self.wide.len()
    }

    fn storage(&self) -> &Storage {
        self.narrow.storage()
    }

    pub fn range(&self) -> Range {
        self.range
    }

    pub fn extend(&mut self, values: &[i64]) -> Result<()> {
        self.range = self.range.join(Range::of(values));
        if self.range.least >= 0 && self.range.end() <= 1 << 32 {
            self.narrow.extend(values, |value| value as u32)
        } else {
            self.wide.extend(values, |value| value)
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = i64> {
        self.narrow.iter().map(i64::from).chain(self.wide.iter())
    }

    pub fn map(self, convert: impl Fn(i64) -> i64) -> Result<Self> {
        let mut mapped = Self::new(self.storage());
        self.narrow.drain(|chunk| {
            let chunk = chunk.iter().map(|&value| convert(value.into()));
            mapped.extend(&chunk.collect::<Vec<_>>())
        })?;
        self.wide.drain(|chunk| {
            let chunk = chunk.iter().map(|&value| convert(value));
            mapped.extend(&chunk.collect::<Vec<_>>())
        })?;
        Ok(mapped)
    }

    /// The integers, which are in `0..count`, at the width that `count` needs.
    pub fn finish(self, count: usize) -> Result<Ids> {
        if u32::try_from(count).is_ok() {
            return self.narrow.finish().map(Ids::U32);
        }
        let mut all = ChunkedList::new(self.storage());
        self.narrow.drain(|chunk| all.extend(chunk, u64::from))?;
        self.wide.drain(|chunk| all.extend(chunk, |id| id as u64))?;
        all.finish().map(Ids::U64)
    }
}

/// The edges' destinations. While they arrive in ascending order, each is stored once, with the
/// position of its first edge. The first one out of order turns this into a plain list.
pub struct DestinationList {
    values: Integers,
    starts: ChunkedList<u64>,
    last: Option<i64>,
    len: u64,
    /// Whether `values` has become a plain list, with one destination per edge.
    is_listed: bool,
}

impl DestinationList {
    pub fn new(storage: &Storage) -> Self {
        Self {
            values: Integers::new(storage),
            starts: ChunkedList::new(storage),
            last: None,
            len: 0,
            is_listed: false,
        }
    }

    pub fn range(&self) -> Range {
        self.values.range
    }

    /// Every destination, at least once.
    pub fn values(&self) -> impl Iterator<Item = i64> {
        self.values.iter()
    }

    pub fn extend(&mut self, ids: &[i64]) -> Result<()> {
        if self.is_listed {
            return self.values.extend(ids);
        }
        let (mut values, mut starts, mut start) = (Vec::new(), Vec::new(), self.len);
        for run in ids.chunk_by(PartialEq::eq) {
            let id = Some(run[0]);
            if id < self.last {
                self.values = self.to_list()?;
                (self.starts, self.is_listed) = (ChunkedList::new(self.values.storage()), true);
                return self.values.extend(ids);
            }
            if id > self.last {
                values.push(run[0]);
                starts.push(start);
            }
            (self.last, start) = (id, start + run.len() as u64);
        }
        self.len = start;
        self.values.extend(&values)?;
        self.starts.extend(&starts, |start| start)
    }

    /// Each destination with the position after its last edge.
    fn ends(&self) -> impl Iterator<Item = (i64, u64)> {
        let ends = self.starts.iter().skip(1).chain([self.len]);
        self.values.iter().zip(ends)
    }

    /// Each edge's destination.
    pub fn iter(&self) -> Box<dyn Iterator<Item = i64> + '_> {
        if self.is_listed {
            return Box::new(self.values.iter());
        }
        let runs = self.ends().zip(self.starts.iter());
        Box::new(runs.flat_map(|((id, end), start)| (start..end).map(move |_| id)))
    }

    fn to_list(&self) -> Result<Integers> {
        let (mut list, mut ids) = (Integers::new(self.values.storage()), self.iter().peekable());
        while ids.peek().is_some() {
            list.extend(&ids.by_ref().take(1 << 14).collect::<Vec<_>>())?;
        }
        Ok(list)
    }

    /// Replaces each id by the result of `convert`, which must preserve the order of ids.
    pub fn map(self, convert: impl Fn(i64) -> i64) -> Result<Self> {
        let values = self.values.map(convert)?;
        Ok(Self { values, ..self })
    }

    pub fn finish(self, num_nodes: usize) -> Result<Destinations> {
        if self.is_listed {
            return self.values.finish(num_nodes).map(Destinations::Listed);
        }
        let (mut ends, mut last) = (self.ends().peekable(), 0);
        let offset = |node: usize| {
            let before = ends.next_if(|&(id, _)| (id as usize) < node);
            last = before.map_or(last, |(_, end)| end);
            last
        };
        let storage = self.values.storage();
        (storage.collect(num_nodes + 1, (0..=num_nodes).map(offset))).map(Destinations::Grouped)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_widen_at_the_first_block_that_needs_it() {
        let mut ids = Integers::new(&Storage::Memory);
        for block in [[3, u32::MAX.into()], [1 << 32, 5], [0, 1]] {
            ids.extend(&block).unwrap();
        }
        assert_eq!((ids.narrow.len(), ids.wide.len()), (2, 4));
        let Ids::U64(ids) = ids.finish((1 << 32) + 1).unwrap() else {
            panic!("the ids were cut to 32 bits");
        };
        assert_eq!(ids.to_vec().unwrap(), [3, (1 << 32) - 1, 1 << 32, 5, 0, 1]);
    }
}
