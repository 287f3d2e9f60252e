//! Laying matrices along a diagonal.

use graph_core::{Backend, Buffer, Cores, Id, MemoryOps, Piece, Queue, Result, check, error};

use super::Matrix;
use super::matrix::Fields;
use crate::arrays::{add, counting, join, shifted};

/// Edge ids stay below this so that they fit `i64`, in which other libraries store them.
const EDGE_IDS: u64 = 1 << 63;

/// Lays `parts` along a diagonal: each part's rows, columns and edge ids move up by the total rows,
/// columns and entries of the parts before it.
///
/// The result has edge ids if any part does. Its rows or columns are marked as sorted if those of
/// all parts are. An empty list gives a matrix of 0 by 0.
///
/// # Errors
///
/// `Overflow` if the total shape does not fit `I`, or an edge id does not fit `i64`.
///
/// # Examples
///
/// ```
/// use graph_sampling::{Cpu, Csr, ops};
///
/// let cpu = Cpu::new();
/// let a = Csr::new(&cpu, (2, 2), [0, 1, 2], [1, 0])?;
/// let b = Csr::new(&cpu, (1, 3), [0, 2], [0, 2])?;
/// let union = ops::disjoint_union(&cpu, [&a, &b])?;
/// assert_eq!((union.num_rows(), union.num_columns()), (3, 5));
/// assert_eq!(union.offsets().to_vec()?, [0, 1, 2, 4]);
/// assert_eq!(union.columns().to_vec()?, [1, 0, 2, 4]);
/// # Ok::<(), graph_sampling::Error>(())
/// ```
pub fn disjoint_union<'a, I: Id, M: Matrix<I> + 'a>(
    backend: &impl Backend,
    parts: impl IntoIterator<Item = &'a M>,
) -> Result<M> {
    let queue = &mut backend.queue(Cores::All)?;
    let parts = parts.into_iter();
    let capacity = parts.size_hint().0.min(1 << 20);
    let mut rows = Vec::with_capacity(capacity + 1);
    let (mut columns, mut edge_ids) = (Vec::with_capacity(capacity), Vec::with_capacity(capacity));
    let (mut num_rows, mut num_columns, mut entries) = (0, 0, 0);
    let (mut rows_sorted, mut columns_sorted) = (true, true);
    if M::COMPRESSED {
        rows.push(counting(0, 1));
    }
    for part in parts {
        let part = part.placed(queue)?;
        let (first_entry, len) = (entries as u64, part.columns.len());
        rows.push(if M::COMPRESSED {
            shifted(part.rows.slice(1..part.rows.len())?, first_entry)
        } else {
            shifted(part.rows, num_rows as u64)
        });
        columns.push(shifted(part.columns, num_columns as u64));
        edge_ids.push(match part.edge_ids {
            Some(ids) => Piece {
                allowed: Some(0..EDGE_IDS.saturating_sub(first_entry)),
                ..shifted(ids, first_entry)
            },
            None => counting(first_entry, len),
        });
        num_rows = add("rows", num_rows, part.num_rows)?;
        num_columns = add("columns", num_columns, part.num_columns)?;
        entries = add("entries", entries, len)?;
        rows_sorted &= part.rows_sorted;
        columns_sorted &= part.columns_sorted;
    }
    check::fits_id::<I>("rows", num_rows)?;
    check::fits_id::<I>("columns", num_columns)?;

    // One matrix may be listed many times, so the result can be far larger than the input.
    let has_ids = edge_ids.iter().any(|piece| piece.values.is_some());
    let row_elements = if M::COMPRESSED { num_rows } else { entries };
    let entry_bytes = size_of::<I>() + usize::from(has_ids) * size_of::<u64>();
    let row_bytes = row_elements.saturating_mul(size_of::<M::Row>());
    queue.ensure_fits(
        entries
            .saturating_mul(entry_bytes)
            .saturating_add(row_bytes),
    )?;

    let union = Fields {
        num_rows,
        num_columns,
        rows: join(queue, &rows)?,
        columns: join(queue, &columns)?,
        edge_ids: has_ids.then(|| join_ids(queue, &edge_ids)).transpose()?,
        rows_sorted,
        columns_sorted,
    };
    queue.wait()?;
    Ok(M::assume_valid(union))
}

fn join_ids(queue: &mut impl Queue, pieces: &[Piece<u64>]) -> Result<Buffer<u64>> {
    let (ids, too_large) = queue.splice(pieces)?;
    let ids = queue.finish(ids)?;
    let Some(at) = too_large else {
        return Ok(ids);
    };
    let id = queue.read(&ids, at)?;
    Err(error!(
        Overflow,
        "entry {at} of the union would have the edge id {id}, but edge ids are below {EDGE_IDS}"
    ))
}
