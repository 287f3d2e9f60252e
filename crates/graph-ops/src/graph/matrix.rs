//! All edges of a relation, as the graph keeps them.

use graph_core::{Buffer, CsrParts, Entries, Id, Queue, Result};

/// A [`graph_core::Csr`] whose rows are destinations, and whose entries may be packed.
#[derive(Clone, Debug)]
pub(crate) struct Matrix<I: Id> {
    pub num_columns: usize,
    pub offsets: Buffer<u64>,
    pub entries: Entries<I>,
    columns_sorted: bool,
}

impl<I: Id> Matrix<I> {
    pub fn new(csr: CsrParts<I>) -> Self {
        Self {
            num_columns: csr.num_columns,
            offsets: csr.offsets,
            entries: Entries::Apart {
                columns: csr.columns,
                edge_ids: csr.edge_ids.filter(|ids| !ids.is_empty()),
            },
            columns_sorted: csr.columns_sorted,
        }
    }

    /// A matrix whose rows are in no known order.
    pub fn of_entries(num_columns: usize, offsets: Buffer<u64>, entries: Entries<I>) -> Self {
        Self {
            num_columns,
            offsets,
            entries,
            columns_sorted: false,
        }
    }

    pub fn num_entries(&self) -> usize {
        self.entries.count()
    }

    /// Its plain arrays, which are copies if the entries are packed.
    pub fn parts(&self, queue: &mut impl Queue) -> Result<CsrParts<I>> {
        Ok(CsrParts {
            num_columns: self.num_columns,
            offsets: self.offsets.clone(),
            columns: self.entries.columns(queue)?,
            edge_ids: self.entries.edge_ids(queue)?,
            columns_sorted: self.columns_sorted,
        })
    }
}
