//! Picking from a matrix in which few nodes have a row. The frontier is first reduced to those.

use graph_core::{Id, Pick, sparse_row};

use super::rows::Rows;
use crate::machine::vectorized;
use crate::segments::fill_at_least;

/// The nodes of a frontier that have a row.
pub struct NodesWithRows<I> {
    /// Their positions in the frontier's list.
    owners: Vec<I>,
    rows: Vec<I>,
}

impl<I: Id> NodesWithRows<I> {
    /// Finds the nodes that have a row among `ids`, which start at the position `first` of the
    /// frontier's list.
    pub fn new(index: &[u64], ids: &[I], first: usize) -> Self {
        let (mut owners, mut rows) = (Vec::new(), Vec::new());
        vectorized(
            #[inline(always)]
            || {
                // With a bit mask for each block, a node without a row costs no branch or store.
                for (start, ids) in (first..).step_by(64).zip(ids.chunks(64)) {
                    let mut mask = ids.iter().rev().fold(0u64, |mask, id| {
                        let word = index[(id.bits() / 32) as usize] as u32;
                        mask << 1 | u64::from(word >> (id.bits() % 32) & 1)
                    });
                    while mask != 0 {
                        let at = mask.trailing_zeros() as usize;
                        owners.push(I::with_bits((start + at) as u64));
                        rows.push(I::with_bits(sparse_row(index, ids[at].bits())));
                        mask &= mask - 1;
                    }
                }
            },
        );
        Self { owners, rows }
    }

    pub fn rows<'a>(&'a self, pick: &'a Pick<'a, I>) -> Rows<'a, I> {
        Rows::new(pick, &self.rows, Some(&self.owners))
    }

    /// Sets the `offsets` of the whole frontier from the `starts` of these rows and their total.
    pub fn spread(&self, starts: &[u64], first: usize, offsets: &mut [u64]) {
        let mut done = 0;
        for (owner, &start) in self.owners.iter().zip(starts) {
            let end = owner.bits() as usize - first + 1;
            fill_at_least(offsets, done..end, start);
            done = end;
        }
        offsets[done..].fill(starts[self.owners.len()]);
    }
}
