//! Cutting blocks out of a matrix's diagonal.

use std::ops::Range;

use graph_core::{Backend, Buffer, Cores, Id, Piece, Queue, Result, check, ensure, error};

use super::Matrix;
use super::matrix::Fields;
use crate::arrays::{join, shifted};

/// The entries at the positions `entries`, as a matrix of just these `rows` and `columns`.
///
/// The result's rows, columns and edge ids count from the start of their range. The flags that say
/// whether rows and columns are sorted are kept. Entries outside `entries` are not examined.
///
/// # Errors
///
/// `Shape` if a range is reversed or not inside the matrix, or if `rows` of a [`Csr`] do not own
/// exactly `entries`. `OutOfRange` if a taken entry lies outside `rows` or `columns`, or has an
/// edge id below `entries.start`.
///
/// # Examples
///
/// ```
/// use graph_sampling::{Coo, Cpu, ops};
///
/// let cpu = Cpu::new();
/// let matrix = Coo::new(&cpu, (3, 5), [0, 1, 2, 2], [1, 0, 2, 4])?;
/// let corner = ops::slice(&cpu, &matrix, 2..4, 2..3, 2..5)?;
/// assert_eq!(corner.rows().to_vec()?, [0, 0]);
/// assert_eq!(corner.columns().to_vec()?, [0, 2]);
/// # Ok::<(), graph_sampling::Error>(())
/// ```
///
/// [`Csr`]: graph_core::Csr
pub fn slice<I: Id, M: Matrix<I>>(
    backend: &impl Backend,
    matrix: &M,
    entries: Range<usize>,
    rows: Range<usize>,
    columns: Range<usize>,
) -> Result<M> {
    let queue = &mut backend.queue(Cores::All)?;
    let matrix = matrix.placed(queue)?;
    let ranges = [entries, rows, columns];
    for (range, (things, total)) in ranges.iter().zip(extents(&matrix)) {
        ensure!(
            range.start <= range.end && range.end <= total,
            Shape,
            "the range of {things} is {range:?}, but must be ordered and inside 0..{total}"
        );
    }
    let [entries, rows, columns] = &ranges.map(|range| [range.start, range.end]);
    Ok(cut(queue, &matrix, entries, rows, columns)?.remove(0))
}

/// Undoes a [`disjoint_union`](super::disjoint_union): part `g` is the [`slice()`] between elements
/// `g` and `g + 1` of the three lists of offsets.
///
/// The parts share their memory, which is released with the last of them.
///
/// # Errors
///
/// `Shape` unless the lists have one length, start at 0, never decrease, and end at the matrix's
/// number of entries, rows and columns. Otherwise as for [`slice()`].
///
/// # Examples
///
/// ```
/// use graph_sampling::{Cpu, Csr, ops};
///
/// let cpu = Cpu::new();
/// let matrix = Csr::new(&cpu, (3, 5), [0, 1, 2, 4], [1, 0, 2, 4])?;
/// let parts = ops::partition(&cpu, &matrix, &[0, 2, 4], &[0, 2, 3], &[0, 2, 5])?;
/// assert_eq!(parts[0].columns().to_vec()?, [1, 0]);
/// assert_eq!(parts[1].columns().to_vec()?, [0, 2]);
/// # Ok::<(), graph_sampling::Error>(())
/// ```
pub fn partition<I: Id, M: Matrix<I>>(
    backend: &impl Backend,
    matrix: &M,
    entry_offsets: &[usize],
    row_offsets: &[usize],
    column_offsets: &[usize],
) -> Result<Vec<M>> {
    let queue = &mut backend.queue(Cores::All)?;
    let matrix = matrix.placed(queue)?;
    let lists = [
        ("entry_offsets", entry_offsets),
        ("row_offsets", row_offsets),
        ("column_offsets", column_offsets),
    ];
    for ((name, offsets), (things, total)) in lists.into_iter().zip(extents(&matrix)) {
        check::same_len((name, offsets.len()), (lists[0].0, entry_offsets.len()))?;
        let (Some(first), Some(last)) = (offsets.first(), offsets.last()) else {
            return Err(error!(Shape, "{name} is empty, but must start with 0"));
        };
        ensure!(
            (*first, *last) == (0, total),
            Shape,
            "{name} runs from {first} to {last}, but must run from 0 to the {total} {things}"
        );
        if let Some(at) = (1..offsets.len()).find(|&at| offsets[at] < offsets[at - 1]) {
            let (value, before) = (offsets[at], offsets[at - 1]);
            return Err(error!(
                Shape,
                "{name}[{at}] is {value}, less than the {before} before it"
            ));
        }
    }
    cut(queue, &matrix, entry_offsets, row_offsets, column_offsets)
}

fn extents<I: Id, Row>(matrix: &Fields<I, Row>) -> [(&'static str, usize); 3] {
    [
        ("entries", matrix.columns.len()),
        ("rows", matrix.num_rows),
        ("columns", matrix.num_columns),
    ]
}

/// The slices between consecutive elements of `entries`, `rows` and `columns`, which must be
/// ordered and inside the matrix. Each array is rewritten in one pass, however many parts there
/// are.
fn cut<I: Id, M: Matrix<I>>(
    queue: &mut impl Queue,
    matrix: &Fields<I, M::Row>,
    entries: &[usize],
    rows: &[usize],
    columns: &[usize],
) -> Result<Vec<M>> {
    let all_rows = if M::COMPRESSED {
        rebase_offsets(queue, &matrix.rows, entries, rows)?
    } else {
        rebase(queue, "row", &matrix.rows, entries, |g| range(rows, g))?
    };
    let within = |g| range(columns, g);
    let all_columns = rebase(queue, "column", &matrix.columns, entries, within)?;
    let from_first = |g: usize| entries[g]..usize::MAX;
    let all_ids = matrix.edge_ids.as_ref();
    let all_ids = all_ids.map(|ids| rebase(queue, "edge id", ids, entries, from_first));
    let all_ids = all_ids.transpose()?;
    queue.wait()?;

    let part = |g: usize| {
        let taken = entries[g] - entries[0]..entries[g + 1] - entries[0];
        // Each earlier part has one more offset than it has rows, hence the `+ g`.
        let offsets = || rows[g] - rows[0] + g..rows[g + 1] - rows[0] + g + 1;
        let own_rows = if M::COMPRESSED {
            offsets()
        } else {
            taken.clone()
        };
        let edge_ids = all_ids.as_ref().map(|ids| ids.slice(taken.clone()));
        Ok(M::assume_valid(Fields {
            num_rows: range(rows, g).len(),
            num_columns: range(columns, g).len(),
            rows: all_rows.slice(own_rows)?,
            edge_ids: edge_ids.transpose()?,
            columns: all_columns.slice(taken)?,
            ..*matrix
        }))
    };
    let mut parts = Vec::with_capacity(entries.len() - 1);
    for g in 0..entries.len() - 1 {
        parts.push(part(g)?);
    }
    Ok(parts)
}

fn range(cuts: &[usize], part: usize) -> Range<usize> {
    cuts[part]..cuts[part + 1]
}

/// The `values` of each part's entries, minus the start of the part's `allowed` range. Fails with
/// `OutOfRange` if a value is outside that range.
fn rebase<T: Id>(
    queue: &mut impl Queue,
    what: &str,
    values: &Buffer<T>,
    entries: &[usize],
    allowed: impl Fn(usize) -> Range<usize>,
) -> Result<Buffer<T>> {
    let mut pieces = Vec::with_capacity(entries.len() - 1);
    for g in 0..entries.len() - 1 {
        let (start, end) = (allowed(g).start as u64, allowed(g).end as u64);
        pieces.push(Piece {
            allowed: Some(start..end),
            ..shifted(values.slice(range(entries, g))?, start.wrapping_neg())
        });
    }
    let (rebased, outside) = queue.splice(&pieces)?;
    let Some(at) = outside.map(|at| entries[0] + at) else {
        return queue.finish(rebased);
    };
    let g = entries.partition_point(|&first| first <= at) - 1;
    let (value, Range { start, end }) = (queue.read(values, at)?, allowed(g));
    let limit = if value.bits() < start as u64 {
        format!("start at {start}")
    } else {
        format!("end before {end}")
    };
    Err(error!(
        OutOfRange,
        "entry {at} has the {what} {value}, but the {what}s of part {g} {limit}"
    ))
}

/// Each part's row offsets, counted from its first entry.
fn rebase_offsets<T: Id>(
    queue: &mut impl Queue,
    offsets: &Buffer<T>,
    entries: &[usize],
    rows: &[usize],
) -> Result<Buffer<T>> {
    let cuts: Vec<_> = rows.iter().map(|&row| row as u64).collect();
    let cuts = queue.place("the rows", &cuts.into())?;
    let starts = queue.gather(offsets, &cuts)?;
    queue.wait()?;
    for ((start, &entry), row) in starts.to_host()?.iter().zip(entries).zip(rows) {
        ensure!(
            start.bits() == entry as u64,
            Shape,
            "the cut at row {row} must be at entry {start}, where that row starts, not at {entry}"
        );
    }
    let mut pieces = Vec::with_capacity(rows.len() - 1);
    for g in 0..rows.len() - 1 {
        let own = offsets.slice(rows[g]..rows[g + 1] + 1)?;
        pieces.push(shifted(own, (entries[g] as u64).wrapping_neg()));
    }
    join(queue, &pieces)
}
