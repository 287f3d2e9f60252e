//! Finding edges by their ids.

use std::sync::Arc;

use graph_core::host::HostMemory;
use graph_core::{Buffer, Id, Number, Queue, Result, Side, Tally, check, ensure, error};

use super::{Relation, Twins};
use crate::arrays;

/// Where a relation's eligible edges are stored, by edge id, on the host.
#[derive(Debug)]
pub(crate) struct IdIndex {
    /// The storage position for each edge id, or all ones for an edge that is not eligible. `None`
    /// if each edge's position equals its id.
    positions: Option<Buffer<u64>>,
    twins: Option<Arc<Twins>>,
}

impl IdIndex {
    /// The storage positions to leave out in order to exclude an edge: its own and, in a graph that
    /// was read as undirected, that of its twin (the same edge in the other direction).
    pub fn positions_hiding(&self, edge: u64) -> impl Iterator<Item = u64> {
        let twin = self.twins.as_ref().map(|twins| twins.of(edge));
        let position = |edge| {
            self.positions
                .as_ref()
                .map_or(edge, |it| it.host()[edge as usize])
        };
        let positions = [edge].into_iter().chain(twin).map(position);
        positions.filter(|&position| position != u64::MAX)
    }
}

/// Some edges of a relation, on the host.
pub(crate) struct FoundEdges<I> {
    /// Their sources and their destinations.
    pub ends: [Buffer<I>; 2],
    /// The edges' own times, not counting their sources' times, if the relation has any.
    pub times: Option<Buffer<u64>>,
}

impl<I: Id> Relation<I> {
    /// The index from edge ids to storage positions, which is made once and shared by the graph's
    /// clones.
    pub fn id_index(&self, queue: &mut impl Queue) -> Result<IdIndex> {
        let mut positions = self.positions.get().cloned();
        if positions.is_none()
            && let Some(edge_ids) = self.eligible.entries.edge_ids(queue)?
        {
            self.ensure_consecutive_ids(queue, "excluding edges by id")?;
            let by_id = queue.tally(&edge_ids, self.csr.num_entries(), Tally::First)?;
            queue.wait()?;
            let by_id = by_id.download()?;
            positions = Some(self.positions.get_or_init(|| by_id).clone());
        }
        let twins = self.twins()?;
        Ok(IdIndex { positions, twins })
    }

    /// A copy of `values`, which are in storage order, in the order of the edge ids.
    pub fn by_id<T: Number>(
        &self,
        queue: &mut impl Queue,
        values: &Buffer<T>,
    ) -> Result<Buffer<T>> {
        self.ensure_consecutive_ids(queue, "listing values by edge id")?;
        let count = self.csr.num_entries();
        let positions = match &self.csr.entries.edge_ids(queue)? {
            Some(edge_ids) => queue.tally(edge_ids, count, Tally::First)?,
            None => arrays::join(queue, &[arrays::counting(0, count)])?,
        };
        queue.gather(values, &positions)
    }

    /// The sources and the destinations of all edges, in the order of their ids, on the host.
    pub fn ends_by_id(&self, queue: &mut impl Queue) -> Result<(Buffer<I>, Buffer<I>)> {
        self.ensure_consecutive_ids(queue, "listing edges by id")?;
        let count = self.csr.num_entries();
        let (mut sources, mut destinations) =
            (HostMemory::zeroed(count)?, HostMemory::zeroed(count)?);
        let (from, to) = (&mut *sources, &mut *destinations);
        self.for_each_edge(|src, dst, id| {
            (from[id as usize], to[id as usize]) = (I::with_bits(src), I::with_bits(dst));
        })?;
        Ok((sources.into(), destinations.into()))
    }

    pub(super) fn ensure_consecutive_ids(
        &self,
        queue: &mut impl Queue,
        purpose: &str,
    ) -> Result<()> {
        if self.consecutive_ids {
            return Ok(());
        }
        let Some(ids) = &self.csr.entries.edge_ids(queue)? else {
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

    /// The edges with these ids, each of which is below the number of edges.
    pub fn find_edges(&self, queue: &mut impl Queue, edges: &Buffer<u64>) -> Result<FoundEdges<I>> {
        let (csr, count) = (&self.csr, self.csr.num_entries());
        let mut positions = queue.place("edges", edges)?;
        if let Some(edge_ids) = &csr.entries.edge_ids(queue)? {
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
        let row_ends = csr.offsets.slice(1..csr.offsets.len())?;
        let rows = queue.search(&row_ends, &positions, Side::Right)?;
        let rows = arrays::cast(queue, &rows)?;
        let (sources, destinations) = (
            csr.entries.columns_at(queue, &positions)?,
            self.nodes_of_rows(queue, rows)?,
        );
        let times = self.attributes.times.as_ref();
        let times = times
            .map(|times| queue.gather(times, &positions))
            .transpose()?;
        queue.wait()?;
        Ok(FoundEdges {
            ends: [sources.download()?, destinations.download()?],
            times: times.as_ref().map(Buffer::download).transpose()?,
        })
    }
}
