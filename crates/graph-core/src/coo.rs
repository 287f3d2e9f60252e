//! Sparse matrices as lists of coordinates.

use crate::{Backend, Buffer, Cores, Id, MemoryOps, Queue, Result, check};

/// A sparse matrix as a list of entries, each with a row, a column and an edge id.
///
/// Entries have a definite order, and a pair of row and column may repeat. An entry's edge id is
/// its position unless [`edge_ids`](Self::edge_ids) says otherwise. Weights, masks, tags and types
/// are always indexed by edge id. A matrix is checked when it is built, and is immutable.
#[derive(Clone, Debug)]
pub struct Coo<I: Id>(CooParts<I>);

/// The fields of a [`Coo`], for algorithms whose results are valid by construction.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each field is documented at its accessor")]
pub struct CooParts<I: Id> {
    pub num_rows: usize,
    pub num_columns: usize,
    pub rows: Buffer<I>,
    pub columns: Buffer<I>,
    pub edge_ids: Option<Buffer<u64>>,
    pub rows_sorted: bool,
    pub columns_sorted: bool,
}

impl<I: Id> CooParts<I> {
    /// The fields of `coo`, in the location of `queue`.
    pub fn placed(queue: &mut impl Queue, name: &str, coo: &Coo<I>) -> Result<Self> {
        Ok(Self {
            rows: queue.place(name, coo.rows())?,
            columns: queue.place(name, coo.columns())?,
            edge_ids: coo
                .edge_ids()
                .map(|ids| queue.place(name, ids))
                .transpose()?,
            ..coo.0
        })
    }

    /// Makes a matrix of these fields without checking them.
    pub fn assume_valid(mut self) -> Coo<I> {
        self.edge_ids.take_if(|ids| ids.is_empty());
        Coo(self)
    }
}

impl<I: Id> Coo<I> {
    /// A matrix of `shape`, rows by columns, on `backend`.
    ///
    /// # Errors
    ///
    /// `Shape` if the lists differ in length, `OutOfRange` if an entry is outside the shape, and
    /// `Overflow` if the shape does not fit `I`.
    pub fn new(
        backend: &impl Backend,
        shape: (usize, usize),
        rows: impl Into<Buffer<I>>,
        columns: impl Into<Buffer<I>>,
    ) -> Result<Self> {
        let ((num_rows, num_columns), rows, columns) = (shape, rows.into(), columns.into());
        check::fits_id::<I>("rows", num_rows)?;
        check::fits_id::<I>("columns", num_columns)?;
        check::same_len(("rows", rows.len()), ("columns", columns.len()))?;
        let queue = &mut backend.queue(Cores::All)?;
        let (rows, columns) = (
            queue.place("rows", &rows)?,
            queue.place("columns", &columns)?,
        );
        check::in_range(queue, "rows", &rows, num_rows, "rows")?;
        check::in_range(queue, "columns", &columns, num_columns, "columns")?;
        queue.wait()?;
        Ok(Self(CooParts {
            num_rows,
            num_columns,
            rows,
            columns,
            edge_ids: None,
            rows_sorted: false,
            columns_sorted: false,
        }))
    }

    /// This matrix with an edge id for each entry. The ids need not be distinct.
    ///
    /// # Errors
    ///
    /// `Shape` unless there is one per entry, and `OutOfRange` unless each is in `0..2^63`.
    pub fn with_edge_ids<E: Id>(
        &self,
        backend: &impl Backend,
        edge_ids: impl Into<Buffer<E>>,
    ) -> Result<Self> {
        let queue = &mut backend.queue(Cores::All)?;
        let mut parts = CooParts::placed(queue, "the matrix", self)?;
        parts.edge_ids = Some(check::edge_ids(
            queue,
            &edge_ids.into(),
            self.num_entries(),
        )?);
        queue.wait()?;
        Ok(parts.assume_valid())
    }

    /// This matrix, declared to have [sorted rows](Self::rows_sorted). The claim is checked, and
    /// fails with `Unsorted` if it is false.
    pub fn declare_rows_sorted(&self, backend: &impl Backend) -> Result<Self> {
        let queue = &mut backend.queue(Cores::All)?;
        let mut parts = CooParts::placed(queue, "the matrix", self)?;
        check::sorted(queue, "rows", &parts.rows, None)?;
        parts.rows_sorted = true;
        queue.wait()?;
        Ok(Self(parts))
    }

    /// This matrix, declared to have sorted rows and [sorted columns](Self::columns_sorted). The
    /// claim is checked, and fails with `Unsorted` if it is false.
    pub fn declare_columns_sorted(&self, backend: &impl Backend) -> Result<Self> {
        let Self(mut parts) = self.declare_rows_sorted(backend)?;
        let queue = &mut backend.queue(Cores::All)?;
        check::sorted(queue, "columns", &parts.columns, Some(&parts.rows))?;
        parts.columns_sorted = true;
        Ok(Self(parts))
    }

    /// The number of rows.
    pub fn num_rows(&self) -> usize {
        self.0.num_rows
    }

    /// The number of columns.
    pub fn num_columns(&self) -> usize {
        self.0.num_columns
    }

    /// The number of entries.
    pub fn num_entries(&self) -> usize {
        self.0.columns.len()
    }

    /// Each entry's row.
    pub fn rows(&self) -> &Buffer<I> {
        &self.0.rows
    }

    /// Each entry's column.
    pub fn columns(&self) -> &Buffer<I> {
        &self.0.columns
    }

    /// Each entry's edge id. None means that ids are positions, or that there are no entries.
    pub fn edge_ids(&self) -> Option<&Buffer<u64>> {
        self.0.edge_ids.as_ref()
    }

    /// Whether the rows are known never to decrease. If false, they may still be sorted.
    pub fn rows_sorted(&self) -> bool {
        self.0.rows_sorted
    }

    /// Whether the rows, and the columns within each row, are known never to decrease. If false,
    /// they may still be sorted.
    pub fn columns_sorted(&self) -> bool {
        self.0.columns_sorted
    }
}
