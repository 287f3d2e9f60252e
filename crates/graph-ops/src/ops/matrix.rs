//! The trait that lets one function take either sparse format, COO or CSR.

use graph_core::{Buffer, Coo, CooParts, Csr, CsrParts, Id, Queue, Result};

/// A sparse matrix with ids of type `I`: a [`Coo`] or a [`Csr`]. The trait is sealed.
pub trait Matrix<I: Id>: Format<I> {}

impl<I: Id> Matrix<I> for Coo<I> {}
impl<I: Id> Matrix<I> for Csr<I> {}

/// The private half of [`Matrix`].
pub trait Format<I: Id>: Sized {
    /// Whether [`Fields::rows`] holds row offsets.
    const COMPRESSED: bool;

    /// The elements of [`Fields::rows`].
    type Row: Id;

    /// The fields, in the location of `queue`.
    fn placed(&self, queue: &mut impl Queue) -> Result<Fields<I, Self::Row>>;

    /// The matrix with these fields, unchecked.
    fn assume_valid(fields: Fields<I, Self::Row>) -> Self;
}

/// The fields of a matrix in either format.
pub struct Fields<I, Row> {
    pub num_rows: usize,
    pub num_columns: usize,
    /// In COO, each entry's row. In CSR, each row's offset followed by the number of entries.
    pub rows: Buffer<Row>,
    pub columns: Buffer<I>,
    pub edge_ids: Option<Buffer<u64>>,
    pub rows_sorted: bool,
    pub columns_sorted: bool,
}

// Each conversion is used only where `Row` is the type that its format stores.
impl<I: Id, Row: Id> Fields<I, Row> {
    pub fn into_coo(self) -> CooParts<I> {
        CooParts {
            num_rows: self.num_rows,
            num_columns: self.num_columns,
            rows: self.rows.reinterpret(),
            columns: self.columns,
            edge_ids: self.edge_ids,
            rows_sorted: self.rows_sorted,
            columns_sorted: self.columns_sorted,
        }
    }

    pub fn into_csr(self) -> CsrParts<I> {
        CsrParts {
            num_columns: self.num_columns,
            offsets: self.rows.reinterpret(),
            columns: self.columns,
            edge_ids: self.edge_ids,
            columns_sorted: self.columns_sorted,
        }
    }
}

impl<I: Id, Row: Id> From<CooParts<I>> for Fields<I, Row> {
    fn from(coo: CooParts<I>) -> Self {
        Self {
            num_rows: coo.num_rows,
            num_columns: coo.num_columns,
            rows: coo.rows.reinterpret(),
            columns: coo.columns,
            edge_ids: coo.edge_ids,
            rows_sorted: coo.rows_sorted,
            columns_sorted: coo.columns_sorted,
        }
    }
}

impl<I: Id, Row: Id> From<CsrParts<I>> for Fields<I, Row> {
    fn from(csr: CsrParts<I>) -> Self {
        Self {
            num_rows: csr.offsets.len() - 1,
            num_columns: csr.num_columns,
            rows: csr.offsets.reinterpret(),
            columns: csr.columns,
            edge_ids: csr.edge_ids,
            rows_sorted: true,
            columns_sorted: csr.columns_sorted,
        }
    }
}

impl<I: Id> Format<I> for Coo<I> {
    const COMPRESSED: bool = false;
    type Row = I;

    fn placed(&self, queue: &mut impl Queue) -> Result<Fields<I, I>> {
        CooParts::placed(queue, "the matrix", self).map(Fields::from)
    }

    fn assume_valid(fields: Fields<I, I>) -> Self {
        fields.into_coo().assume_valid()
    }
}

impl<I: Id> Format<I> for Csr<I> {
    const COMPRESSED: bool = true;
    type Row = u64;

    fn placed(&self, queue: &mut impl Queue) -> Result<Fields<I, u64>> {
        CsrParts::placed(queue, "the matrix", self).map(Fields::from)
    }

    fn assume_valid(fields: Fields<I, u64>) -> Self {
        fields.into_csr().assume_valid()
    }
}
