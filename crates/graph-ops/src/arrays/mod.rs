//! Small helpers on whole arrays, each made of one or two backend primitives.

pub(crate) mod numbering;
pub(crate) mod time;

use graph_core::{Buffer, Id, Integer, Piece, Queue, Result, error};

/// Converts to another integer type, truncating or zero-extending the bits. The memory is shared if
/// the widths agree.
pub(crate) fn cast<T: Integer, U: Integer>(
    queue: &mut impl Queue,
    values: &Buffer<T>,
) -> Result<Buffer<U>> {
    if size_of::<T>() == size_of::<U>() {
        return Ok(values.reinterpret());
    }
    let converted = queue.convert(values)?;
    queue.finish(converted)
}

/// An empty array in the location of `queue`.
pub(crate) fn empty<I: Id>(queue: &mut impl Queue) -> Result<Buffer<I>> {
    Ok(queue.list(0)?.into_buffer(0))
}

/// A piece for [`join`] that is `values` with `shift` added to each.
pub(crate) fn shifted<I: Id>(values: Buffer<I>, shift: u64) -> Piece<I> {
    Piece {
        len: values.len(),
        values: Some(values),
        shift,
        allowed: None,
    }
}

/// A piece for [`join`] that is the `len` consecutive numbers from `first` on.
pub(crate) fn counting<I: Id>(first: u64, len: usize) -> Piece<I> {
    Piece {
        values: None,
        len,
        shift: first,
        allowed: None,
    }
}

/// Concatenates pieces that have no allowed range to check.
pub(crate) fn join<I: Id>(queue: &mut impl Queue, pieces: &[Piece<I>]) -> Result<Buffer<I>> {
    let (joined, _) = queue.splice(pieces)?;
    queue.finish(joined)
}

/// The edge ids of a matrix with `entries` entries: those given, or `0..entries` if they are
/// implicit.
pub(crate) fn explicit_ids(
    queue: &mut impl Queue,
    edge_ids: Option<Buffer<u64>>,
    entries: usize,
) -> Result<Buffer<u64>> {
    edge_ids.map_or_else(|| join(queue, &[counting(0, entries)]), Ok)
}

/// The length of a table with an offset for each of `groups` and one more, or `Overflow` if it is
/// too large to hold.
pub(crate) fn offsets_len(queue: &impl Queue, groups: usize) -> Result<usize> {
    let len = groups.saturating_add(1);
    queue.ensure_fits(len.saturating_mul(size_of::<u64>()))?;
    Ok(len)
}

/// The sum of two numbers of `things`, or `Overflow`.
pub(crate) fn add(things: &str, total: usize, more: usize) -> Result<usize> {
    let sum = total.checked_add(more);
    sum.ok_or_else(|| {
        error!(
            Overflow,
            "{total} and {more} {things} are too many to count"
        )
    })
}

/// Where each key in `0..groups` starts in `keys`, which never decrease, and then their length.
pub(crate) fn offsets_of_sorted<K: Id>(
    queue: &mut impl Queue,
    keys: &Buffer<K>,
    groups: usize,
) -> Result<Buffer<u64>> {
    offsets_len(queue, groups)?;
    queue.starts(keys, groups)
}
