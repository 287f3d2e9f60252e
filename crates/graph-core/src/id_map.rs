//! The state behind [`intern`](crate::SamplingOps::intern) and
//! [`lookup`](crate::SamplingOps::lookup).

use crate::{Buffer, Count, Id, List, Result, ensure};

/// In disjoint mode an id has at most this many bits, so that it fits one word together with a
/// seed's number.
pub const DISJOINT_ID_BITS: u32 = 33;

/// Numbers ids by first occurrence: an id's number is its first position in `ids`.
pub struct IdMap<I, Table> {
    /// The ids so far. Only those given to [`IdMap::new`] may repeat.
    pub ids: List<I>,
    /// In disjoint mode, the number of the seed that each of `ids` belongs to, which is below 2^31.
    /// The map then numbers pairs of a seed and an id, and its first pairs must be distinct.
    pub seed_numbers: Option<List<I>>,
    /// An exclusive upper bound on every id that will be interned or looked up, read as an unsigned
    /// integer, if one is known.
    pub universe: Option<usize>,
    /// Roughly the most ids that the map will hold: a guide to the kind and size of its table.
    pub expected: usize,
    /// The backend's index of `ids`, which it builds on first use and enlarges as needed.
    pub table: Option<Table>,
    given: usize,
}

impl<I: Id, Table> IdMap<I, Table> {
    /// The limit on the ids in a map plus the incoming ids of one call. Tables hold 32-bit numbers,
    /// and a number must fit every id type, including `i32`.
    pub const LIMIT: usize = i32::MAX as usize;

    /// A map that starts with `ids`, whose count is exact.
    pub fn new(ids: List<I>, universe: Option<usize>, expected: usize) -> Self {
        let given = ids.count().bound();
        Self {
            ids,
            seed_numbers: None,
            universe,
            expected,
            table: None,
            given,
        }
    }

    /// Takes everything out of this map, with ids of another type of the same size.
    pub fn take_as<U: Id>(&mut self) -> IdMap<U, Table> {
        IdMap {
            ids: self.ids.take_as(),
            seed_numbers: self.seed_numbers.as_mut().map(List::take_as),
            table: self.table.take(),
            universe: self.universe,
            expected: self.expected,
            given: self.given,
        }
    }

    /// The map's lists: its ids, and in disjoint mode their seed numbers.
    pub fn lists(&mut self) -> impl Iterator<Item = &mut List<I>> {
        [&mut self.ids].into_iter().chain(&mut self.seed_numbers)
    }

    /// The most ids that the map can hold after interning `incoming` more, or `Overflow` past
    /// [`LIMIT`](Self::LIMIT).
    pub fn bound_after(&self, incoming: usize) -> Result<usize> {
        let (total, limit) = (
            self.ids.count().bound().saturating_add(incoming),
            Self::LIMIT,
        );
        ensure!(
            total <= limit,
            Overflow,
            "{total} ids are too many to renumber at once: the limit is {limit}"
        );
        let distinct = self.universe.filter(|_| self.seed_numbers.is_none());
        Ok(distinct.map_or(total, |distinct| {
            total.min(distinct.saturating_add(self.given))
        }))
    }
}

/// Ids for [`intern_all`](crate::SamplingOps::intern_all) to replace by their numbers.
pub struct Incoming<'a, I> {
    /// The position of their map among those of the call.
    pub map: usize,
    /// The list that has them.
    pub ids: &'a mut List<I>,
    /// Their first position in the list. They run to its end.
    pub start: Count,
    /// In disjoint mode, each id belongs to the seed of its *owner*. This is the position of the
    /// owners' map, and a list as long as `ids` of numbers that the map had before the call.
    pub owners: Option<(usize, &'a List<I>)>,
}

/// The nodes of one type among which [`induce`](crate::SamplingOps::induce) finds edges. A node's
/// number is its first position, as in an [`IdMap`], whose fields and limits these are.
#[allow(missing_docs, reason = "the fields are those of `IdMap`")]
#[derive(Clone)]
pub struct NodeSet<I> {
    pub ids: Buffer<I>,
    pub seed_numbers: Option<Buffer<I>>,
    pub universe: usize,
}
