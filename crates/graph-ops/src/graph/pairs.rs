//! Finding edges by their ends, and ends by their edge, for link prediction.
//!
//! A batch looks up a few thousand pairs while it prepares its seeds. That is done on the host for
//! every backend, so that a device gets its whole request at once and need not report back.

use std::ops::Range;
use std::sync::Arc;

use graph_core::{Buffer, Id, Queue, Result, Side, Tally, View, check, ensure, error};

use super::Relation;
use crate::arrays;

/// Which of a relation's edges a [`PairIndex`] lists.
#[derive(Clone, Copy)]
pub(crate) enum Listed {
    All,
    Eligible,
}

/// A relation's rows sorted by source, on the host.
#[derive(Debug)]
pub(crate) struct PairIndex<I: Id> {
    offsets: Buffer<u64>,
    sparse_rows: Option<Buffer<u64>>,
    sources: Buffer<I>,
    /// Where each of `sources` is stored.
    positions: Buffer<u64>,
    /// By position.
    edge_ids: Option<Buffer<u64>>,
}

impl<I: Id> PairIndex<I> {
    /// The sources of the edges into `dst`, ascending.
    pub fn sources(&self, dst: I) -> &[I] {
        &host(&self.sources)[self.row(dst)]
    }

    pub fn contains(&self, src: I, dst: I) -> bool {
        self.sources(dst).binary_search(&src).is_ok()
    }

    /// The storage positions of the edges from `src` to `dst`.
    pub fn positions(&self, src: I, dst: I) -> &[u64] {
        let sources = self.sources(dst);
        let first = sources.partition_point(|&source| source < src);
        let parallel = sources[first..]
            .iter()
            .take_while(|&&source| source == src)
            .count();
        &host(&self.positions)[self.row(dst)][first..first + parallel]
    }

    pub fn edge_id(&self, position: u64) -> u64 {
        self.edge_ids
            .as_ref()
            .map_or(position, |ids| host(ids)[position as usize])
    }

    pub fn num_edges(&self) -> usize {
        self.sources.len()
    }

    fn row(&self, dst: I) -> Range<usize> {
        let sparse = self.sparse_rows.as_ref();
        let row = sparse.map_or(dst.bits(), |index| {
            graph_core::sparse_row(host(index), dst.bits())
        }) as usize;
        host(&self.offsets)[row] as usize..host(&self.offsets)[row + 1] as usize
    }
}

fn host<T>(buffer: &Buffer<T>) -> &[T] {
    View::from(buffer).host()
}

impl<I: Id> Relation<I> {
    /// The index of the `listed` edges, which is made once and shared by the graph's clones.
    pub fn pair_index(&self, queue: &mut impl Queue, listed: Listed) -> Result<Arc<PairIndex<I>>> {
        let cache = &self.pairs[listed as usize];
        if let Some(index) = cache.get() {
            return Ok(Arc::clone(index));
        }
        let (all, eligible) = (&self.csr, &self.eligible);
        let (offsets, columns, edge_ids) = match listed {
            Listed::All => (all.offsets().clone(), all.columns(), all.edge_ids()),
            Listed::Eligible => (
                eligible.row_offsets(queue)?,
                &eligible.columns,
                eligible.edge_ids.as_ref(),
            ),
        };
        let positions = queue.sort_groups(&offsets, columns)?;
        let sources = queue.gather(columns, &positions)?;
        queue.wait()?;
        let index = PairIndex {
            offsets: offsets.download()?,
            sparse_rows: self
                .sparse_rows
                .as_ref()
                .map(|sparse| sparse.index.download())
                .transpose()?,
            sources: sources.download()?,
            positions: positions.download()?,
            edge_ids: edge_ids.map(Buffer::download).transpose()?,
        };
        Ok(Arc::clone(cache.get_or_init(|| Arc::new(index))))
    }

    /// The storage positions of those of `edges` that are eligible. They are on the host, and each
    /// is below the number of edges.
    pub fn positions_of(&self, queue: &mut impl Queue, edges: &Buffer<u64>) -> Result<Vec<u64>> {
        let Some(edge_ids) = &self.eligible.edge_ids else {
            return Ok(host(edges).to_vec());
        };
        let by_id = match self.positions.get() {
            Some(by_id) => by_id,
            None => {
                let count = self.csr.num_entries();
                let consecutive = |queue: &mut _, ids| -> Result<bool> {
                    Ok(check::first_outside(queue, ids, count)?.is_none() && {
                        let by_id = Queue::tally(queue, ids, count, Tally::First)?;
                        check::first_outside(queue, &by_id, count)?.is_none()
                    })
                };
                let own_ids = self.csr.edge_ids().filter(|_| !self.consecutive_ids);
                ensure!(
                    own_ids.map_or(Ok(true), |ids| consecutive(queue, ids))?,
                    BadOption,
                    "excluding edges by id needs the graph's edge ids to be 0..{count}, in any order"
                );
                let by_id = queue.tally(edge_ids, count, Tally::First)?;
                queue.wait()?;
                let by_id = by_id.download()?;
                self.positions.get_or_init(|| by_id)
            }
        };
        let positions = host(edges).iter().map(|&edge| host(by_id)[edge as usize]);
        Ok(positions.filter(|&position| position != u64::MAX).collect())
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
