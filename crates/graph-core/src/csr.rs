//! Sparse matrices as compressed rows.

use crate::{ArrayOps, Backend, Buffer, Cores, Id, MemoryOps, Queue, Result, check};

/// A sparse matrix stored row by row: row `r` owns the entries at the positions
/// `offsets[r]..offsets[r + 1]`, each with a column and an edge id.
///
/// A column may repeat within a row. An entry's edge id is its position unless
/// [`edge_ids`](Self::edge_ids) says otherwise. Weights, masks, tags and types are always indexed
/// by edge id. A matrix is checked when it is built, and is immutable.
#[derive(Clone, Debug)]
pub struct Csr<I: Id>(CsrParts<I>);

/// The fields of a [`Csr`], for algorithms whose results are valid by construction.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each field is documented at its accessor")]
pub struct CsrParts<I: Id> {
    pub num_columns: usize,
    pub offsets: Buffer<u64>,
    pub columns: Buffer<I>,
    pub edge_ids: Option<Buffer<u64>>,
    pub columns_sorted: bool,
}

impl<I: Id> CsrParts<I> {
    /// The fields of `csr`, in the location of `queue`.
    pub fn placed(queue: &mut impl Queue, name: &str, csr: &Csr<I>) -> Result<Self> {
        Ok(Self {
            offsets: queue.place(name, csr.offsets())?,
            columns: queue.place(name, csr.columns())?,
            edge_ids: csr
                .edge_ids()
                .map(|ids| queue.place(name, ids))
                .transpose()?,
            ..csr.0
        })
    }

    /// Makes a matrix of these fields without checking them.
    pub fn assume_valid(mut self) -> Csr<I> {
        self.edge_ids.take_if(|ids| ids.is_empty());
        Csr(self)
    }
}

impl<I: Id> Csr<I> {
    /// A matrix of `shape`, rows by columns, on `backend`. SciPy calls the two lists `indptr` and
    /// `indices`.
    ///
    /// # Errors
    ///
    /// `Shape` unless there is one offset more than there are rows, rising from 0 to the number of
    /// entries. `OutOfRange` if a column is outside the shape, and `Overflow` if the shape does not
    /// fit `I`.
    pub fn new<O: Id>(
        backend: &impl Backend,
        shape: (usize, usize),
        offsets: impl Into<Buffer<O>>,
        columns: impl Into<Buffer<I>>,
    ) -> Result<Self> {
        let ((num_rows, num_columns), offsets, columns) = (shape, offsets.into(), columns.into());
        check::fits_id::<I>("rows", num_rows)?;
        check::fits_id::<I>("columns", num_columns)?;
        let queue = &mut backend.queue(Cores::All)?;
        let offsets = check::offsets(queue, "offsets", &offsets, Some(columns.len()))?;
        let given = offsets.len();
        crate::ensure!(
            given - 1 == num_rows,
            Shape,
            "offsets has {given} elements, but must have one more than the {num_rows} rows"
        );
        let columns = queue.place("columns", &columns)?;
        check::in_range(queue, "columns", &columns, num_columns, "columns")?;
        queue.wait()?;
        Ok(Self(CsrParts {
            num_columns,
            offsets,
            columns,
            edge_ids: None,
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
        let mut parts = CsrParts::placed(queue, "the matrix", self)?;
        parts.edge_ids = Some(check::edge_ids(
            queue,
            &edge_ids.into(),
            self.num_entries(),
        )?);
        queue.wait()?;
        Ok(parts.assume_valid())
    }

    /// This matrix, declared to have [sorted columns](Self::columns_sorted). The claim is checked,
    /// and fails with `Unsorted` if it is false.
    pub fn declare_columns_sorted(&self, backend: &impl Backend) -> Result<Self> {
        let queue = &mut backend.queue(Cores::All)?;
        let mut parts = CsrParts::placed(queue, "the matrix", self)?;
        let rows = queue.repeat(&parts.offsets, self.num_entries())?;
        check::sorted(queue, "columns", &parts.columns, Some(&rows))?;
        parts.columns_sorted = true;
        queue.wait()?;
        Ok(Self(parts))
    }

    /// The number of rows.
    pub fn num_rows(&self) -> usize {
        self.0.offsets.len() - 1
    }

    /// The number of columns.
    pub fn num_columns(&self) -> usize {
        self.0.num_columns
    }

    /// The number of entries.
    pub fn num_entries(&self) -> usize {
        self.0.columns.len()
    }

    /// Where each row's entries start, and then their total.
    pub fn offsets(&self) -> &Buffer<u64> {
        &self.0.offsets
    }

    /// Each entry's column.
    pub fn columns(&self) -> &Buffer<I> {
        &self.0.columns
    }

    /// Each entry's edge id. None means that ids are positions, or that there are no entries.
    pub fn edge_ids(&self) -> Option<&Buffer<u64>> {
        self.0.edge_ids.as_ref()
    }

    /// Whether the columns within each row are known never to decrease. If false, they may still be
    /// sorted.
    pub fn columns_sorted(&self) -> bool {
        self.0.columns_sorted
    }
}
