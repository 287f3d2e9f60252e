//! The part of the backend contract that checks, moves, counts and sorts whole arrays.

use std::ops::Range;

use crate::{Buffer, Element, HostTable, Id, List, MemoryOps, Number, Reducer, Result};

/// The primitives that build graphs, gather features and run the stand-alone operations.
///
/// `repeat`, `starts` and `group` could be made from `search`, `sort_groups` and `gather`, as a GPU
/// makes them. They are primitives because a CPU does each in linear time, without a search.
///
/// "Waits" in a method's description means that it blocks until the queue's work is done.
pub trait ArrayOps: MemoryOps {
    /// The first position at which `test` holds. Waits.
    fn find<T: Number>(&mut self, values: &Buffer<T>, test: Test<'_, T>) -> Result<Option<usize>>;

    /// The largest difference between adjacent `offsets`, such as a matrix's largest degree, or 0
    /// if there is none. The offsets must not decrease. Waits.
    fn max_group_len(&mut self, offsets: &Buffer<u64>) -> Result<u64>;

    /// Copies the given `rows`, which must be in range, from a table whose rows are `row_bytes`
    /// long. Unlike any other input, the table may be on the host even if the queue is on a device,
    /// which then waits.
    fn gather_rows<P: Id>(
        &mut self,
        table: &Buffer<u8>,
        row_bytes: usize,
        rows: &Buffer<P>,
    ) -> Result<Buffer<u8>>;

    /// For each group of `rows` that `offsets` delimit, the reduction of those rows of a table, as
    /// [`Reducer::on_host`] computes it. The table may be on the host, as for `gather_rows`.
    fn reduce_rows<P: Id>(
        &mut self,
        table: &Buffer<u8>,
        reducer: Reducer,
        rows: &Buffer<P>,
        offsets: &Buffer<u64>,
    ) -> Result<Buffer<f32>>;

    /// As [`gather_rows`](Self::gather_rows), for a table on the host of which a device may have a
    /// view and a cache. Also returns how many of the rows were cached. Waits.
    fn gather_host_rows<P: Id>(
        &mut self,
        table: HostTable<'_>,
        rows: &Buffer<P>,
    ) -> Result<(Buffer<u8>, usize)> {
        Ok((self.gather_rows(table.bytes, table.row_bytes, rows)?, 0))
    }

    /// The same for [`reduce_rows`](Self::reduce_rows).
    fn reduce_host_rows<P: Id>(
        &mut self,
        table: HostTable<'_>,
        reducer: Reducer,
        rows: &Buffer<P>,
        offsets: &Buffer<u64>,
    ) -> Result<(Buffer<f32>, usize)> {
        Ok((self.reduce_rows(table.bytes, reducer, rows, offsets)?, 0))
    }

    /// Each value's [canonical bits](Number::canonical_bits), cut or extended with zeros to a `U`.
    fn convert<T: Number, U: Number>(&mut self, values: &Buffer<T>) -> Result<List<U>>;

    /// Combines `one[i]` and `other[i]`, for two buffers of one length.
    fn combine<I: Id, J: Id>(
        &mut self,
        one: &Buffer<I>,
        other: &Buffer<J>,
        how: Combine,
    ) -> Result<Buffer<u64>>;

    /// One half of each of `words`.
    fn half<I: Id>(&mut self, words: &Buffer<u64>, half: Half) -> Result<Buffer<I>>;

    /// The positions of the values that are not zero, ascending. -0.0 is zero. Waits.
    fn nonzero<T: Number>(&mut self, values: &Buffer<T>) -> Result<Buffer<u64>>;

    /// For each of `values`, where it would go in non-decreasing `sorted`.
    fn search(
        &mut self,
        sorted: &Buffer<u64>,
        values: &Buffer<u64>,
        side: Side,
    ) -> Result<Buffer<u64>>;

    /// Expands CSR offsets into each entry's row: `r` is repeated `offsets[r + 1] - offsets[r]`
    /// times. The offsets must run from 0 to `len`.
    fn repeat<I: Id>(&mut self, offsets: &Buffer<u64>, len: usize) -> Result<Buffer<I>>;

    /// Compresses sorted `keys` into CSR offsets: where each key in `0..num_keys` starts, followed
    /// by the length of `keys`. The keys must be in that range and must not decrease. This is the
    /// inverse of [`repeat`](Self::repeat).
    fn starts<K: Id>(&mut self, keys: &Buffer<K>, num_keys: usize) -> Result<Buffer<u64>>;

    /// For each key in `0..num_keys`, how often or where it first occurs in `keys`, as `tally`
    /// chooses. All of `keys` must be in that range.
    fn tally<K: Id>(
        &mut self,
        keys: &Buffer<K>,
        num_keys: usize,
        tally: Tally,
    ) -> Result<Buffer<u64>>;

    /// Sorts entries stably by their `keys`, which are in `0..num_keys`. Entries without
    /// `edge_ids` have their positions as ids. The buffers have one length.
    fn group<K: Id, I: Id>(
        &mut self,
        keys: &Buffer<K>,
        num_keys: usize,
        columns: &Buffer<I>,
        edge_ids: Option<&Buffer<u64>>,
    ) -> Result<Grouped<I>>;

    /// The positions of `keys` in the order that sorts each group by key, stably. `offsets` cut all
    /// of them into groups.
    fn sort_groups<K: Id>(
        &mut self,
        offsets: &Buffer<u64>,
        keys: &Buffer<K>,
    ) -> Result<Buffer<u64>>;

    /// Concatenates `pieces`, adding each piece's shift to its values. Also returns the first
    /// position in the result whose value, before the shift, was outside its piece's allowed range.
    /// Waits.
    fn splice<I: Id>(&mut self, pieces: &[Piece<I>]) -> Result<(List<I>, Option<usize>)>;

    /// `values[position]` for each of `positions`, which are in range.
    fn gather<T: Element, P: Id>(
        &mut self,
        values: &Buffer<T>,
        positions: &Buffer<P>,
    ) -> Result<Buffer<T>> {
        let bytes = Buffer {
            start: values.start.cast(),
            len: values.len * size_of::<T>(),
            owner: values.owner.clone(),
        };
        let Buffer { start, owner, .. } = self.gather_rows(&bytes, size_of::<T>(), positions)?;
        // Each row is a copy of a valid element, and lists are aligned for every element type.
        let (start, len) = (start.cast(), positions.len());
        Ok(Buffer { start, len, owner })
    }
}

/// How [`ArrayOps::combine`] makes one value of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combine {
    /// The larger of the two.
    Maximum,
    /// The first times this stride, plus the second. The result fits 64 bits.
    Stride(u64),
}

/// 32 bits of a 64-bit word. The discriminant is the position of their lowest bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    /// The low bits.
    Low = 0,
    /// The high bits.
    High = 32,
}

impl Half {
    /// This half of `word`.
    #[inline(always)]
    pub fn of(self, word: u64) -> u64 {
        word >> self as u32 & u64::from(u32::MAX)
    }
}

/// What [`ArrayOps::find`] looks for.
#[derive(Clone, Copy)]
pub enum Test<'a, T> {
    /// The value's canonical bits are at least this. For a float, the bits of infinity find what
    /// is negative, infinite or NaN.
    AtLeast(u64),
    /// The value is zero or -0.0.
    Zero,
    /// The value is less than the one before it.
    Descent,
    /// As `Descent`, but only within a row. The buffer gives each value's row.
    DescentWithin(&'a Buffer<T>),
    /// The value is a row whose `tags + 1` tag offsets do not rise from 0 to its degree. All values
    /// must be valid rows.
    BadTagOffsets {
        /// The matrix's row offsets.
        offsets: &'a Buffer<u64>,
        /// `tags + 1` offsets for each row.
        tag_offsets: &'a Buffer<u64>,
        /// The number of tags.
        tags: usize,
    },
}

/// Which end of a run of equal elements [`ArrayOps::search`] gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The number of elements less than the value.
    Left,
    /// The number of elements less than or equal to the value.
    Right,
}

/// What [`ArrayOps::tally`] finds for each key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tally {
    /// How often it occurs.
    Count,
    /// The position at which it first occurs, or all ones if it never does.
    First,
}

/// Entries sorted by [`ArrayOps::group`].
pub struct Grouped<I> {
    /// Where each key's entries start, and then their total.
    pub offsets: Buffer<u64>,
    /// Each entry's column.
    pub columns: Buffer<I>,
    /// Each entry's edge id.
    pub edge_ids: Buffer<u64>,
}

/// A part of the result of [`ArrayOps::splice`].
pub struct Piece<I> {
    /// The values, or none for 0, 1, 2 and so on.
    pub values: Option<Buffer<I>>,
    /// The number of values.
    pub len: usize,
    /// What to add to each, wrapping.
    pub shift: u64,
    /// Where each must lie before the shift, if that needs checking.
    pub allowed: Option<Range<u64>>,
}
