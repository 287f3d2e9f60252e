//! Checks of user data, run where the data is. Each error names the argument, the position, the
//! value and the limit.

pub use crate::memory_ops::reachable;
use crate::{Buffer, Float, Id, Integer, Queue, Result, Test, ensure, error};

/// Fails with `Overflow` unless `count`, the number of `things`, fits the id type.
pub fn fits_id<I: Id>(things: &str, count: usize) -> Result<()> {
    let (largest, id) = (I::LARGEST, std::any::type_name::<I>());
    ensure!(
        count as u64 <= largest,
        Overflow,
        "{count} {things} are too many for {id} ids: the limit is {largest}"
    );
    Ok(())
}

/// Fails with `Shape` unless two named arguments have the same length.
pub fn same_len((name, len): (&str, usize), (other, other_len): (&str, usize)) -> Result<()> {
    ensure!(
        len == other_len,
        Shape,
        "{name} has {len} elements, but {other} has {other_len}"
    );
    Ok(())
}

/// Fails with `BadOption` if the list of ids called `name` looks like a mask: a 0 or a 1 for each
/// of `count` `things`. Two cases are accepted: with up to two things such a list is also an
/// ordinary list of ids, and a list of zeros would select nothing as a mask.
pub fn not_a_mask(
    name: &str,
    mut ids: impl ExactSizeIterator<Item = u64> + Clone,
    count: usize,
    things: &str,
) -> Result<()> {
    let is_mask =
        ids.len() == count && count > 2 && ids.clone().all(|id| id <= 1) && ids.any(|id| id == 1);
    ensure!(
        !is_mask,
        BadOption,
        "{name} has a 0 or a 1 for each of the {count} {things}, so it is a mask, but ids are \
         needed: numpy.flatnonzero turns a mask into ids"
    );
    Ok(())
}

/// The first position whose value is negative or at least `bound`.
pub fn first_outside<T: Integer>(
    queue: &mut impl Queue,
    values: &Buffer<T>,
    bound: usize,
) -> Result<Option<usize>> {
    let bound = (bound as u64).min(T::LARGEST.saturating_add(1));
    queue.find(values, Test::AtLeast(bound))
}

/// The `OutOfRange` error for `name[position]`, when there are `bound` `things`.
pub fn out_of_range<T: Integer>(
    name: &str,
    position: usize,
    value: T,
    bound: usize,
    things: &str,
) -> crate::Error {
    error!(
        OutOfRange,
        "{name}[{position}] is {value}, outside 0..{bound}: there are {bound} {things}"
    )
}

/// Fails with `OutOfRange` unless every value is in `0..bound`. The message calls what is counted
/// `things`.
pub fn in_range<T: Integer>(
    queue: &mut impl Queue,
    name: &str,
    values: &Buffer<T>,
    bound: usize,
    things: &str,
) -> Result<()> {
    match first_outside(queue, values, bound)? {
        Some(at) => Err(out_of_range(
            name,
            at,
            queue.read(values, at)?,
            bound,
            things,
        )),
        None => Ok(()),
    }
}

/// The first position whose value is negative, infinite or NaN.
pub fn first_bad_weight<W: Float>(
    queue: &mut impl Queue,
    weights: &Buffer<W>,
) -> Result<Option<usize>> {
    queue.find(weights, Test::AtLeast(W::INFINITY_BITS))
}

/// Checks offsets of any id type, and returns them as `u64` in the queue's location. Fails with
/// `Shape` unless they start at 0, never decrease, and end at `total` where that is given.
pub fn offsets<O: Id>(
    queue: &mut impl Queue,
    name: &str,
    offsets: &Buffer<O>,
    total: Option<usize>,
) -> Result<Buffer<u64>> {
    ensure!(
        !offsets.is_empty(),
        Shape,
        "{name} is empty, but must start with 0"
    );
    let offsets = queue.place(name, offsets)?;
    let first = queue.read(&offsets, 0)?;
    ensure!(
        first.bits() == 0,
        Shape,
        "{name}[0] is {first}, but must be 0"
    );
    let negative = first_outside(queue, &offsets, usize::MAX)?;
    let descent = queue.find(&offsets, Test::Descent)?;
    if let Some(at) = negative.into_iter().chain(descent).min() {
        let (before, value) = (queue.read(&offsets, at - 1)?, queue.read(&offsets, at)?);
        ensure!(
            value < before,
            Overflow,
            "{name}[{at}] is {value}, too large for an offset"
        );
        return Err(error!(
            Shape,
            "{name}[{at}] is {value}, less than the {before} before it: offsets never decrease"
        ));
    }
    if let Some(total) = total {
        let at = offsets.len() - 1;
        let last = queue.read(&offsets, at)?;
        ensure!(
            last.bits() == total as u64,
            Shape,
            "{name}[{at}] is {last}, but the last offset must be the number of entries, {total}"
        );
    }
    widen(queue, &offsets)
}

/// Checks that there is one edge id per entry, and returns them as `u64` in the queue's location.
/// Each must fit `i64`, because other libraries store them in that type.
pub fn edge_ids<E: Id>(
    queue: &mut impl Queue,
    edge_ids: &Buffer<E>,
    entries: usize,
) -> Result<Buffer<u64>> {
    same_len(("edge_ids", edge_ids.len()), ("columns", entries))?;
    let edge_ids = queue.place("edge_ids", edge_ids)?;
    in_range(queue, "edge_ids", &edge_ids, 1 << 63, "possible edge ids")?;
    widen(queue, &edge_ids)
}

/// Fails with `Unsorted` if `values` ever decrease or, given `rows`, if they decrease in a row.
pub fn sorted<I: Id>(
    queue: &mut impl Queue,
    name: &str,
    values: &Buffer<I>,
    rows: Option<&Buffer<I>>,
) -> Result<()> {
    let Some(at) = queue.find(values, rows.map_or(Test::Descent, Test::DescentWithin))? else {
        return Ok(());
    };
    let (before, value) = (queue.read(values, at - 1)?, queue.read(values, at)?);
    Err(error!(
        Unsorted,
        "{name} is declared sorted, but {name}[{at}] is {value}, less than the {before} before it"
    ))
}

/// Converts non-negative values to `u64`, without a copy if they already have 64 bits.
pub fn widen<T: Integer>(queue: &mut impl Queue, values: &Buffer<T>) -> Result<Buffer<u64>> {
    if size_of::<T>() == size_of::<u64>() {
        return Ok(values.reinterpret());
    }
    let wide = queue.convert(values)?;
    queue.finish(wide)
}
