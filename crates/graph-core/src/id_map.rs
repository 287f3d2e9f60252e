//! The state behind [`intern`](crate::SamplingOps::intern) and
//! [`lookup`](crate::SamplingOps::lookup).

use crate::{Id, List, Result, ensure};

/// Numbers ids by first occurrence: an id's number is its first position in `ids`.
pub struct IdMap<I, Table> {
    /// The ids so far. Only those given to [`IdMap::new`] may repeat.
    pub ids: List<I>,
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
            universe,
            expected,
            table: None,
            given,
        }
    }

    /// Calls `change` on this map with its ids as another type of the same size.
    pub fn as_bits<U: Id, R>(&mut self, change: impl FnOnce(&mut IdMap<U, Table>) -> R) -> R {
        let mut bits = IdMap {
            ids: self.ids.take_as(),
            table: self.table.take(),
            universe: self.universe,
            expected: self.expected,
            given: self.given,
        };
        let result = change(&mut bits);
        (self.ids, self.table) = (bits.ids.take_as(), bits.table);
        result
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
        Ok(self.universe.map_or(total, |universe| {
            total.min(universe.saturating_add(self.given))
        }))
    }
}
