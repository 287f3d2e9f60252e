//! Sorting rows by tag, for [`sample_rows_by_tag`](super::sample_rows_by_tag).

use graph_core::{
    Backend, Buffer, Combine, Cores, Csr, CsrParts, Id, Integer, MemoryOps, Queue, Result, ensure,
};

use crate::arrays::{cast, counting, join, offsets_len};
use crate::graph::{attributes, prepare};

/// The result of [`sort_by_tag`].
#[derive(Clone, Debug)]
pub struct SortedByTag<I: Id> {
    matrix: Csr<I>,
    tag_offsets: Buffer<u64>,
}

impl<I: Id> SortedByTag<I> {
    /// The matrix with each row sorted by tag. It always has edge ids.
    pub fn matrix(&self) -> &Csr<I> {
        &self.matrix
    }

    /// `num_tags + 1` offsets for each row in turn, rising from 0 to its degree. Offset `t` is the
    /// number of the row's entries with a tag below `t`.
    pub fn tag_offsets(&self) -> &Buffer<u64> {
        &self.tag_offsets
    }
}

/// Sorts each row of `csr` stably by `tags[edge id]`, and says where each tag starts.
///
/// To tag by neighbour, give each edge its column's tag.
///
/// # Errors
///
/// `Shape` if an edge has no tag, and `OutOfRange` if its tag is not in `0..num_tags`. `Overflow`
/// if the table of offsets does not fit in memory, or a row has 2³² entries or more.
///
/// # Examples
///
/// ```
/// use graph_sampling::{Cpu, Csr, ops};
///
/// let cpu = Cpu::new();
/// let csr = Csr::new(&cpu, (2, 4), [0, 3, 4], [3, 1, 2, 0])?;
/// let sorted = ops::sort_by_tag(&cpu, &csr, [1, 0, 0, 1], 2)?;
/// assert_eq!(sorted.matrix().columns().to_vec()?, [1, 2, 3, 0]);
/// assert_eq!(sorted.tag_offsets().to_vec()?, [0, 2, 3, 0, 0, 1]);
/// # Ok::<(), graph_sampling::Error>(())
/// ```
pub fn sort_by_tag<I: Id, T: Integer>(
    backend: &impl Backend,
    csr: &Csr<I>,
    tags: impl Into<Buffer<T>>,
    num_tags: usize,
) -> Result<SortedByTag<I>> {
    let queue = &mut backend.queue(Cores::All)?;
    // With an extra tag that no entry has, the table also gets the end of each row.
    let width = num_tags.saturating_add(1);
    let cells = offsets_len(queue, csr.num_rows().saturating_mul(width))? - 1;
    let mut csr = CsrParts::placed(queue, "the matrix", csr)?;
    let mut tags = attributes::checked_labels(queue, &csr, "tags", &tags.into(), num_tags)?;
    tags.count = width;
    let sorted = prepare::sort_by_label(queue, &csr, &tags, csr.edge_ids.as_ref())?;
    let tag_offsets =
        from_row_starts(queue, &sorted.offsets.slice(0..cells)?, &csr.offsets, width)?;
    (csr.columns, csr.edge_ids) = (sorted.columns, Some(sorted.edge_ids));
    csr.columns_sorted = false;
    queue.wait()?;
    Ok(SortedByTag {
        matrix: csr.assume_valid(),
        tag_offsets,
    })
}

/// Makes `positions`, of which each row has `width`, relative to the start of their row.
fn from_row_starts(
    queue: &mut impl Queue,
    positions: &Buffer<u64>,
    offsets: &Buffer<u64>,
    width: usize,
) -> Result<Buffer<u64>> {
    // Backends can multiply and add but not subtract. So this works modulo 2^32, where multiplying
    // by `limit` negates.
    let (max_group_len, limit) = (queue.max_group_len(offsets)?, u64::from(u32::MAX));
    ensure!(
        max_group_len <= limit,
        Overflow,
        "a row has {max_group_len} entries, but the limit for sorting by tag is {limit}"
    );
    let one_run = queue.place("zeros", &[0, offsets.len() as u64].into())?;
    let zeros = queue.repeat::<u32>(&one_run, offsets.len())?;
    let starts = cast::<_, u32>(queue, offsets)?;
    let negated = queue.combine(&starts, &zeros, Combine::Stride(limit))?;
    let negated = cast::<_, u32>(queue, &negated)?;

    let rows = join::<u64>(queue, &[counting(0, offsets.len())])?;
    let first_cells = queue.combine(&rows, &zeros, Combine::Stride(width as u64))?;
    let owners = queue.repeat::<u64>(&first_cells, positions.len())?;
    let negated = queue.gather(&negated, &owners)?;
    let differences = queue.combine(positions, &negated, Combine::Stride(1))?;
    let differences = cast::<_, u32>(queue, &differences)?;
    cast(queue, &differences)
}
