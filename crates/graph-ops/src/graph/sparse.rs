//! Relations that reach few of their destination type's nodes.

use graph_core::{Buffer, CsrParts, Id, Queue, Result};

/// A relation keeps rows only for the nodes that it reaches if it has this many times fewer edges
/// than there are nodes. Hundreds of relations then cost 2 bits per node each, and not 64.
const SPARSITY: usize = 4;

/// The nodes that have a row in a matrix, whose row 0 is empty and stands for all others.
#[derive(Clone, Debug)]
pub(crate) struct SparseRows<I: Id> {
    /// As [`graph_core::sparse_row`] reads it.
    pub index: Buffer<u64>,
    /// The node of each row.
    pub nodes: Buffer<I>,
}

impl<I: Id> SparseRows<I> {
    /// Drops the empty rows of `csr` if nearly all are.
    pub fn compact(queue: &mut impl Queue, csr: &mut CsrParts<I>) -> Result<Option<Self>> {
        let (num_nodes, edges) = (csr.offsets.len() - 1, csr.columns.len());
        if edges >= num_nodes / SPARSITY || edges >= u32::MAX as usize {
            return Ok(None);
        }
        // On the host: it is done once, and the edges are few.
        let destinations = queue.repeat::<I>(&csr.offsets, edges)?;
        queue.wait()?;
        let (mut offsets, mut nodes) = (vec![0u64; 2], vec![I::zeroed()]);
        let mut index = vec![0u64; num_nodes.div_ceil(32)];
        for row in destinations.to_host()?.chunk_by(|one, other| one == other) {
            let (node, rows_before) = (row[0].bits(), nodes.len() as u64 - 1);
            let word = &mut index[(node / 32) as usize];
            *word = if *word == 0 { rows_before << 32 } else { *word } | 1 << (node % 32);
            offsets.push(offsets[nodes.len()] + row.len() as u64);
            nodes.push(row[0]);
        }
        csr.offsets = queue.place("offsets", &offsets.into())?;
        Ok(Some(Self {
            index: queue.place("index", &index.into())?,
            nodes: queue.place("nodes", &nodes.into())?,
        }))
    }
}
