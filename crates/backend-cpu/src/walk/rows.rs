//! A matrix that walks follow, as plain slices.

use graph_core::walk::WalkRows;
use graph_core::weights::WeightTable;
use graph_core::{Entries, Half, Id, sparse_row};

use crate::machine::prefetch;

pub struct Rows<'a, I> {
    offsets: &'a [u64],
    sparse_rows: Option<&'a [u64]>,
    entries: Slices<'a, I>,
    pub weights: Option<&'a WeightTable>,
    /// The running sums of the weights, if there are any.
    pub sums: &'a [u32],
}

enum Slices<'a, I> {
    Apart(&'a [I], Option<&'a [u64]>),
    Packed(&'a [u64]),
}

impl<'a, I: Id> Rows<'a, I> {
    pub fn new(rows: &'a WalkRows<'_, I>) -> Self {
        Self {
            offsets: rows.offsets.host(),
            sparse_rows: rows.sparse_rows.map(|index| index.host()),
            entries: match &rows.entries {
                Entries::Apart { columns, edge_ids } => {
                    Slices::Apart(columns.host(), edge_ids.as_ref().map(|ids| ids.host()))
                }
                Entries::Packed(words) => Slices::Packed(words.host()),
            },
            weights: rows.weights,
            sums: rows.weights.map_or(&[], |table| table.sums.host()),
        }
    }

    /// Returns the row of `node`, and prefetches its offsets.
    #[inline(always)]
    pub fn approach(&self, node: u64) -> usize {
        let row = (self.sparse_rows).map_or(node, |index| sparse_row(index, node)) as usize;
        prefetch(self.offsets, row);
        prefetch(self.offsets, row + 1);
        row
    }

    /// Where a row starts, and its length.
    #[inline(always)]
    pub fn span(&self, row: usize) -> (usize, usize) {
        let (start, end) = (self.offsets[row], self.offsets[row + 1]);
        (start as usize, (end - start) as usize)
    }

    #[inline(always)]
    pub fn prefetch_entry(&self, position: usize, with_edge_id: bool) {
        match self.entries {
            Slices::Apart(columns, edge_ids) => {
                prefetch(columns, position);
                if let Some(edge_ids) = edge_ids.filter(|_| with_edge_id) {
                    prefetch(edge_ids, position);
                }
            }
            Slices::Packed(words) => prefetch(words, position),
        }
    }

    #[inline(always)]
    pub fn column(&self, position: usize) -> u64 {
        match self.entries {
            Slices::Apart(columns, _) => columns[position].bits(),
            Slices::Packed(words) => Half::High.of(words[position]),
        }
    }

    #[inline(always)]
    pub fn edge_id(&self, position: usize) -> u64 {
        match self.entries {
            Slices::Apart(_, edge_ids) => edge_ids.map_or(position as u64, |ids| ids[position]),
            Slices::Packed(words) => Half::Low.of(words[position]),
        }
    }

    pub fn weight(&self, position: usize) -> f64 {
        self.weights.map_or(1.0, |it| it.weights.get(position))
    }
}
