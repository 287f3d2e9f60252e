//! Finding edges by their ends, for link prediction.
//!
//! A batch looks up a few thousand pairs while it prepares its seeds. That is done on the host for
//! every backend, so that a device gets its whole request at once and need not report back.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use graph_core::{Buffer, CsrParts, Id, Queue, Result};

use super::Relation;
use crate::arrays::explicit_ids;
use crate::prepare::Prepared;

/// Which of a relation's edges a [`PairIndex`] lists.
#[derive(Clone, Copy)]
pub(crate) enum Listed {
    All,
    Eligible,
}

/// A relation's rows sorted by source, and then by time, on the host.
#[derive(Debug)]
pub(crate) struct PairIndex<I: Id> {
    offsets: Buffer<u64>,
    sparse_rows: Option<Buffer<u64>>,
    sources: Buffer<I>,
    /// The storage position of the edge from each of `sources`.
    positions: Buffer<u64>,
    /// The own time of the edge from each of `sources`. Only an index of eligible edges has them,
    /// and only if the edges have times.
    times: Option<Buffer<u64>>,
    /// The edge id at each storage position, or `None` if ids equal positions.
    edge_ids: Option<Buffer<u64>>,
}

impl<I: Id> PairIndex<I> {
    /// The sources of the edges into `dst`, ascending.
    pub fn sources(&self, dst: I) -> &[I] {
        &self.sources.host()[self.row(dst)]
    }

    pub fn contains(&self, src: I, dst: I) -> bool {
        self.sources(dst).binary_search(&src).is_ok()
    }

    /// The storage positions of the edges from `src` to `dst`. If the index has times, only those
    /// whose own time is in `period`.
    pub fn positions(&self, src: I, dst: I, period: &RangeInclusive<u64>) -> &[u64] {
        let sources = self.sources(dst);
        let first = sources.partition_point(|&source| source < src);
        let parallel = sources[first..].partition_point(|&source| source == src);
        let start = self.row(dst).start + first;
        let positions = &self.positions.host()[start..start + parallel];
        let Some(times) = &self.times else {
            return positions;
        };
        let times = &times.host()[start..start + parallel];
        let end = times.partition_point(|time| time <= period.end());
        &positions[times[..end].partition_point(|time| time < period.start())..end]
    }

    pub fn edge_id(&self, position: u64) -> u64 {
        self.edge_ids
            .as_ref()
            .map_or(position, |ids| ids.host()[position as usize])
    }

    pub fn num_edges(&self) -> usize {
        self.sources.len()
    }

    fn row(&self, dst: I) -> Range<usize> {
        let sparse = self.sparse_rows.as_ref();
        let row = sparse.map_or(dst.bits(), |index| {
            graph_core::sparse_row(index.host(), dst.bits())
        }) as usize;
        self.offsets.host()[row] as usize..self.offsets.host()[row + 1] as usize
    }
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
        let times = match listed {
            Listed::All => None,
            Listed::Eligible => self.own_times_of_eligible(queue)?,
        };
        let positions = match &times {
            Some(times) => {
                let by_time = queue.sort_groups(&offsets, times)?;
                let columns = queue.gather(columns, &by_time)?;
                let by_source = queue.sort_groups(&offsets, &columns)?;
                queue.gather(&by_time, &by_source)?
            }
            None => queue.sort_groups(&offsets, columns)?,
        };
        let times = times
            .map(|times| queue.gather(&times, &positions))
            .transpose()?;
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
            times: times.as_ref().map(Buffer::download).transpose()?,
            edge_ids: edge_ids.map(Buffer::download).transpose()?,
        };
        Ok(Arc::clone(cache.get_or_init(|| Arc::new(index))))
    }

    /// The eligible edges' own times, in the order in which those edges are stored.
    fn own_times_of_eligible(&self, queue: &mut impl Queue) -> Result<Option<Buffer<u64>>> {
        let (Some(own), Some(_)) = (&self.attributes.times, &self.attributes.source_times) else {
            return Ok(self
                .attributes
                .times
                .as_ref()
                .and(self.eligible.times.clone()));
        };
        // Each prepared time is the later of the edge's own and its source's, so it cannot be used.
        // Preparing the matrix again without its edge ids gives each eligible edge's original
        // position, where its own time is.
        let csr = CsrParts {
            edge_ids: None,
            ..CsrParts::placed(queue, "the graph", &self.csr)?
        };
        let prepared = Prepared::new(queue, &csr, &self.attributes)?;
        let origins = explicit_ids(queue, prepared.edge_ids, prepared.columns.len())?;
        queue.gather(own, &origins).map(Some)
    }
}
