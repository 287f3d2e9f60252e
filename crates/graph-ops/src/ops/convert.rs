//! Changing a matrix's format or orientation. Every entry keeps its edge id, and sorts are stable.

use graph_core::{Backend, Coo, CooParts, Cores, Csr, CsrParts, Id, MemoryOps, Queue, Result};

use super::Matrix;
use crate::arrays::{explicit_ids, offsets_len, offsets_of_sorted};

/// The entries of `coo`, sorted stably by row.
///
/// The result always has edge ids. Its columns are marked as sorted if those of `coo` are.
///
/// # Errors
///
/// `Overflow` if an offset for each row does not fit in memory.
///
/// # Examples
///
/// ```
/// use graph_sampling::{Coo, Cpu, ops};
///
/// let cpu = Cpu::new();
/// let csr = ops::coo_to_csr(&cpu, &Coo::new(&cpu, (2, 3), [1, 0, 1], [2, 1, 0])?)?;
/// assert_eq!(csr.offsets().to_vec()?, [0, 1, 3]);
/// assert_eq!(csr.columns().to_vec()?, [1, 2, 0]);
/// assert_eq!(csr.edge_ids().unwrap().to_vec()?, [1, 0, 2]);
/// # Ok::<(), graph_sampling::Error>(())
/// ```
pub fn coo_to_csr<I: Id>(backend: &impl Backend, coo: &Coo<I>) -> Result<Csr<I>> {
    let queue = &mut backend.queue(Cores::All)?;
    let coo = CooParts::placed(queue, "the matrix", coo)?;
    let csr = compress(queue, coo)?;
    queue.wait()?;
    Ok(csr.assume_valid())
}

/// The entries of `csr` as coordinates, in the same order. The result has edge ids if `csr` does.
///
/// The result's rows are marked as sorted, and so are its columns if those of `csr` are.
///
/// # Errors
///
/// `Overflow` if a row for each entry does not fit in memory.
///
/// # Examples
///
/// ```
/// use graph_sampling::{Cpu, Csr, ops};
///
/// let cpu = Cpu::new();
/// let coo = ops::csr_to_coo(&cpu, &Csr::new(&cpu, (3, 4), [0, 3, 3, 4], [3, 1, 2, 0])?)?;
/// assert_eq!(coo.rows().to_vec()?, [0, 0, 0, 2]);
/// # Ok::<(), graph_sampling::Error>(())
/// ```
pub fn csr_to_coo<I: Id>(backend: &impl Backend, csr: &Csr<I>) -> Result<Coo<I>> {
    let queue = &mut backend.queue(Cores::All)?;
    let csr = CsrParts::placed(queue, "the matrix", csr)?;
    let coo = expand(queue, csr)?;
    queue.wait()?;
    Ok(coo.assume_valid())
}

/// `matrix` with rows and columns swapped.
///
/// A [`Coo`] keeps its order and shares its memory, and loses both sortedness flags. A [`Csr`] is
/// sorted stably by its new rows, so it always has edge ids and sorted columns.
///
/// # Errors
///
/// `Overflow` if an offset for each new row of a [`Csr`] does not fit in memory.
///
/// # Examples
///
/// ```
/// use graph_sampling::{Cpu, Csr, ops};
///
/// let cpu = Cpu::new();
/// let flipped = ops::transpose(&cpu, &Csr::new(&cpu, (3, 4), [0, 3, 3, 4], [3, 1, 2, 0])?)?;
/// assert_eq!(flipped.offsets().to_vec()?, [0, 1, 2, 3, 4]);
/// assert_eq!(flipped.columns().to_vec()?, [2, 0, 0, 0]);
/// assert_eq!(flipped.edge_ids().unwrap().to_vec()?, [3, 1, 2, 0]);
/// # Ok::<(), graph_sampling::Error>(())
/// ```
pub fn transpose<I: Id, M: Matrix<I>>(backend: &impl Backend, matrix: &M) -> Result<M> {
    let queue = &mut backend.queue(Cores::All)?;
    let fields = matrix.placed(queue)?;
    let transposed = if M::COMPRESSED {
        let coo = expand(queue, fields.into_csr())?;
        let mut csr = compress(queue, swap(coo))?;
        // The new columns were in order, and the sort is stable.
        csr.columns_sorted = true;
        csr.into()
    } else {
        swap(fields.into_coo()).into()
    };
    queue.wait()?;
    Ok(M::assume_valid(transposed))
}

fn swap<I: Id>(coo: CooParts<I>) -> CooParts<I> {
    CooParts {
        num_rows: coo.num_columns,
        num_columns: coo.num_rows,
        rows: coo.columns,
        columns: coo.rows,
        edge_ids: coo.edge_ids,
        rows_sorted: false,
        columns_sorted: false,
    }
}

pub(super) fn compress<I: Id>(queue: &mut impl Queue, coo: CooParts<I>) -> Result<CsrParts<I>> {
    let (offsets, columns, edge_ids) = if coo.rows_sorted {
        let offsets = offsets_of_sorted(queue, &coo.rows, coo.num_rows)?;
        let edge_ids = explicit_ids(queue, coo.edge_ids, coo.rows.len())?;
        (offsets, coo.columns, edge_ids)
    } else {
        offsets_len(queue, coo.num_rows)?;
        let sorted = queue.group(&coo.rows, coo.num_rows, &coo.columns, coo.edge_ids.as_ref())?;
        (sorted.offsets, sorted.columns, sorted.edge_ids)
    };
    Ok(CsrParts {
        num_columns: coo.num_columns,
        offsets,
        columns,
        edge_ids: Some(edge_ids),
        columns_sorted: coo.columns_sorted,
    })
}

fn expand<I: Id>(queue: &mut impl Queue, csr: CsrParts<I>) -> Result<CooParts<I>> {
    Ok(CooParts {
        num_rows: csr.offsets.len() - 1,
        num_columns: csr.num_columns,
        rows: queue.repeat(&csr.offsets, csr.columns.len())?,
        columns: csr.columns,
        edge_ids: csr.edge_ids,
        rows_sorted: true,
        columns_sorted: csr.columns_sorted,
    })
}
