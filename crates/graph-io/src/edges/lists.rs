//! Lists of unknown length that never hold much more memory than their elements need.

use graph_core::host::HostMemory;
use graph_core::{Buffer, Number, Result};

use crate::{Destinations, Ids};

/// A list that grows by adding chunks. A growing `Vec` may need its old and its doubled memory at
/// once, and aborts the process if it cannot get them.
pub struct ChunkedList<T> {
    chunks: Vec<HostMemory<T>>,
    len: usize,
    /// The number of unused elements at the end of the last chunk.
    room: usize,
}

impl<T> Default for ChunkedList<T> {
    fn default() -> Self {
        Self {
            chunks: Vec::new(),
            len: 0,
            room: 0,
        }
    }
}

impl<T: Number> ChunkedList<T> {
    pub fn extend<A: Copy>(&mut self, mut values: &[A], convert: impl Fn(A) -> T) -> Result<()> {
        while !values.is_empty() {
            if self.room == 0 {
                self.room = self.len.next_power_of_two().clamp(1 << 10, 1 << 20);
                self.chunks.push(HostMemory::zeroed(self.room)?);
            }
            let (now, later) = values.split_at(values.len().min(self.room));
            let chunk = self.chunks.last_mut().map_or(&mut [][..], |chunk| chunk);
            let used = chunk.len() - self.room;
            for (to, &from) in chunk[used..].iter_mut().zip(now) {
                *to = convert(from);
            }
            (self.len, self.room, values) = (self.len + now.len(), self.room - now.len(), later);
        }
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = T> {
        let elements = self.chunks.iter().flat_map(|chunk| chunk.iter().copied());
        elements.take(self.len)
    }

    /// Visits the elements in slices, and frees each after its visit.
    pub fn drain(self, mut visit: impl FnMut(&[T]) -> Result<()>) -> Result<()> {
        let mut left = self.len;
        self.chunks.into_iter().try_for_each(|chunk| {
            let used = &chunk[..chunk.len().min(left)];
            left -= used.len();
            visit(used)
        })
    }

    /// Joins the chunks into one array. Each chunk is freed once it is copied, so the peak memory
    /// barely exceeds the array's.
    pub fn finish(self) -> Result<Buffer<T>> {
        let (mut whole, mut done) = (HostMemory::zeroed(self.len)?, 0);
        self.drain(|chunk| {
            whole[done..][..chunk.len()].copy_from_slice(chunk);
            done += chunk.len();
            Ok(())
        })?;
        Ok(whole.into())
    }
}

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
#[derive(Default)]
pub struct Integers {
    narrow: ChunkedList<u32>,
    wide: ChunkedList<i64>,
    range: Range,
}

impl Integers {
    pub fn len(&self) -> usize {
        self.narrow.len + self.wide.len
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
        let mut mapped = Self::default();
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
        let mut all = ChunkedList::default();
        self.narrow.drain(|chunk| all.extend(chunk, u64::from))?;
        self.wide.drain(|chunk| all.extend(chunk, |id| id as u64))?;
        all.finish().map(Ids::U64)
    }
}

/// The edges' destinations. While they arrive in ascending order, each is stored once, with the
/// position of its first edge. The first one out of order turns this into a plain list.
#[derive(Default)]
pub struct DestinationList {
    values: Integers,
    starts: ChunkedList<u64>,
    last: Option<i64>,
    len: u64,
    /// Whether `values` has become a plain list, with one destination per edge.
    is_listed: bool,
}

impl DestinationList {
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
                self.values = std::mem::take(self).to_list()?;
                self.is_listed = true;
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
        let (mut list, mut ids) = (Integers::default(), self.iter().peekable());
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
        let mut offsets = HostMemory::zeroed(num_nodes + 1)?;
        for (node, end) in self.ends() {
            offsets[node as usize + 1] = end;
        }
        for node in 0..num_nodes {
            offsets[node + 1] = offsets[node + 1].max(offsets[node]);
        }
        Ok(Destinations::Grouped(offsets.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_widen_at_the_first_block_that_needs_it() {
        let mut ids = Integers::default();
        for block in [[3, u32::MAX.into()], [1 << 32, 5], [0, 1]] {
            ids.extend(&block).unwrap();
        }
        assert_eq!((ids.narrow.len, ids.wide.len), (2, 4));
        let Ids::U64(ids) = ids.finish((1 << 32) + 1).unwrap() else {
            panic!("the ids were cut to 32 bits");
        };
        assert_eq!(ids.to_vec().unwrap(), [3, (1 << 32) - 1, 1 << 32, 5, 0, 1]);
    }
}
