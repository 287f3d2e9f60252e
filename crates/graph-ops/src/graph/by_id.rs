//! Finding edges by their ids.

use graph_core::{Buffer, Id, Number, Queue, Result, Side, Tally, check, ensure, error};

use super::Relation;
use crate::arrays;

impl<I: Id> Relation<I> {
    /// The storage positions of those of `edges` that are eligible. They are on the host, and each
    /// is below the number of edges.
    pub fn positions_of(&self, queue: &mut impl Queue, edges: &Buffer<u64>) -> Result<Vec<u64>> {
        let Some(edge_ids) = &self.eligible.edge_ids else {
            return Ok(edges.host().to_vec());
        };
        let by_id = match self.positions.get() {
            Some(by_id) => by_id,
            None => {
                self.ensure_consecutive_ids(queue, "excluding edges by id")?;
                let by_id = queue.tally(edge_ids, self.csr.num_entries(), Tally::First)?;
                queue.wait()?;
                let by_id = by_id.download()?;
                self.positions.get_or_init(|| by_id)
            }
        };
        let positions = edges.host().iter().map(|&edge| by_id.host()[edge as usize]);
        Ok(positions.filter(|&position| position != u64::MAX).collect())
    }

    /// A copy of `values`, which are in storage order, in the order of the edge ids.
    pub fn by_id<T: Number>(
        &self,
        queue: &mut impl Queue,
        values: &Buffer<T>,
    ) -> Result<Buffer<T>> {
        self.ensure_consecutive_ids(queue, "listing values by edge id")?;
        let count = self.csr.num_entries();
        let positions = match self.csr.edge_ids() {
            Some(edge_ids) => queue.tally(edge_ids, count, Tally::First)?,
            None => arrays::join(queue, &[arrays::counting(0, count)])?,
        };
        queue.gather(values, &positions)
    }

    fn ensure_consecutive_ids(&self, queue: &mut impl Queue, purpose: &str) -> Result<()> {
        let Some(ids) = self.csr.edge_ids().filter(|_| !self.consecutive_ids) else {
            return Ok(());
        };
        let count = ids.len();
        let are_consecutive = check::first_outside(queue, ids, count)?.is_none() && {
            let by_id = queue.tally(ids, count, Tally::First)?;
            check::first_outside(queue, &by_id, count)?.is_none()
        };
        ensure!(
            are_consecutive,
            BadOption,
            "{purpose} needs the graph's edge ids to be 0..{count}, in any order"
        );
        Ok(())
    }

    /// The sources and destinations of the edges with these ids, each below the number of edges, on
    /// the host.
    pub fn ends(&self, queue: &mut impl Queue, edges: &Buffer<u64>) -> Result<[Buffer<I>; 2]> {
        let (csr, count) = (&self.csr, self.csr.num_entries());
        let mut positions = queue.place("edges", edges)?;
        if let Some(edge_ids) = csr.edge_ids() {
            if let Some(at) = check::first_outside(queue, edge_ids, count)? {
                let id = queue.read(edge_ids, at)?;
                return Err(error!(
                    BadOption,
                    "seed edges need the graph's edge ids to be in 0..{count}, but one is {id}: give pairs instead"
                ));
            }
            let by_id = queue.tally(edge_ids, count, Tally::First)?;
            positions = queue.gather(&by_id, &positions)?;
            if let Some(at) = check::first_outside(queue, &positions, count)? {
                let id = queue.read(edges, at)?;
                return Err(error!(
                    NotListed,
                    "edges[{at}] is {id}, but no edge has that id"
                ));
            }
        }
        let row_ends = csr.offsets().slice(1..csr.offsets().len())?;
        let rows = queue.search(&row_ends, &positions, Side::Right)?;
        let rows = arrays::cast(queue, &rows)?;
        let (sources, destinations) = (
            queue.gather(csr.columns(), &positions)?,
            self.nodes_of_rows(queue, rows)?,
        );
        queue.wait()?;
        Ok([sources.download()?, destinations.download()?])
    }
}
