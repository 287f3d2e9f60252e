//! How many edges of a relation each node has.

use graph_core::host::HostMemory;
use graph_core::{Buffer, Id, Queue, Result, Tally};

use super::Relation;

impl<I: Id> Relation<I> {
    /// The in-degree of each of the destination type's `nodes`, on the host.
    pub(super) fn in_degrees(&self, nodes: usize) -> Result<Buffer<u64>> {
        let (offsets, mut degrees) = (self.csr.offsets.to_host()?, HostMemory::zeroed(nodes)?);
        let owners = self.sparse_rows.as_ref().map(|rows| rows.nodes.to_host());
        let (owners, slots) = (owners.transpose()?, &mut *degrees);
        for (row, &[start, end]) in offsets.array_windows().enumerate() {
            slots[owners.as_ref().map_or(row, |it| it[row].bits() as usize)] += end - start;
        }
        Ok(degrees.into())
    }

    /// The out-degree of each node of the source type, on the host.
    pub(super) fn out_degrees(&self, queue: &mut impl Queue) -> Result<Buffer<u64>> {
        let sources = self.csr.entries.columns(queue)?;
        let degrees = queue.tally(&sources, self.csr.num_columns, Tally::Count)?;
        queue.wait().and_then(|()| degrees.download())
    }
}
