//! Relations that reach few of their destination type's nodes.

use graph_core::parts::is_sparse;
use graph_core::{Buffer, Id, Queue, Result, check, ensure, host, sparse_index};

/// The nodes that have a row in a matrix. Row 0 is empty, and stands for all other nodes.
#[derive(Clone, Debug)]
pub(crate) struct SparseRows<I: Id> {
    /// The index from node to row, in the format of [`graph_core::sparse_row`].
    pub index: Buffer<u64>,
    /// The node of each row.
    pub nodes: Buffer<I>,
}

impl<I: Id> SparseRows<I> {
    /// Drops the empty rows of a matrix's `all_offsets` if it has few `edges` for its number of rows.
    pub fn compact(
        queue: &mut impl Queue,
        all_offsets: &mut Buffer<u64>,
        edges: usize,
    ) -> Result<Option<Self>> {
        let num_nodes = all_offsets.len() - 1;
        if !is_sparse(num_nodes, edges) {
            return Ok(None);
        }
        // This runs on the host, because it is done once and there are few edges.
        let destinations = queue.repeat::<I>(all_offsets, edges)?;
        queue.wait()?;
        host::ensure_room(edges * 4 * size_of::<u64>())?;
        let (mut offsets, mut nodes) = (vec![0u64], Vec::new());
        for row in destinations.to_host()?.chunk_by(|one, other| one == other) {
            offsets.push(offsets[nodes.len()] + row.len() as u64);
            nodes.push(row[0]);
        }
        *all_offsets = offsets.into();
        Self::of_listed(queue, num_nodes, &nodes.into(), all_offsets).map(Some)
    }

    /// Builds the index for `nodes`, whose rows `offsets` delimit. Checks that the nodes are in
    /// range and ascending, and inserts the empty row 0 at the front of `offsets`.
    pub fn of_listed(
        queue: &mut impl Queue,
        num_nodes: usize,
        nodes: &Buffer<I>,
        offsets: &mut Buffer<u64>,
    ) -> Result<Self> {
        check::fits_id::<u32>("listed rows", nodes.len())?;
        let nodes = nodes.to_host()?;
        for (row, &id) in nodes.iter().enumerate() {
            if id.bits() >= num_nodes as u64 {
                return Err(check::out_of_range("rows", row, id, num_nodes, "nodes"));
            }
            ensure!(
                row == 0 || nodes[row - 1] < id,
                Unsorted,
                "rows[{row}] is {id}, but must be more than the {} before it",
                nodes[row - 1]
            );
        }
        queue.wait()?;
        host::ensure_room(nodes.len() * 2 * size_of::<u64>())?;
        *offsets = queue.place("offsets", &[&[0], &*offsets.to_host()?].concat().into())?;
        Ok(Self {
            index: queue.place("index", &sparse_index(&nodes, num_nodes)?)?,
            nodes: queue.place("nodes", &[&[I::zeroed()], &*nodes].concat().into())?,
        })
    }

    /// The nodes and the matrix's `offsets` without row 0, as [`Self::of_listed`] takes them.
    pub fn listed(&self, offsets: &Buffer<u64>) -> Result<(Buffer<I>, Buffer<u64>)> {
        let rows = self.nodes.len();
        Ok((self.nodes.slice(1..rows)?, offsets.slice(1..rows + 1)?))
    }
}
