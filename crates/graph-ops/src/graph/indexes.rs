//! Builds a relation's indexes on first use. The graph's clones share them.

use std::sync::Arc;

use graph_core::{Buffer, CsrParts, Id, Queue, Result, error};

use super::pairs::{Listed, PairIndex};
use super::prepare::Prepared;
use super::relation::Relation;
use super::twins::Twins;
use crate::arrays::explicit_ids;

impl<I: Id> Relation<I> {
    /// The index of the `listed` edges, which is made once and shared by the graph's clones.
    pub fn pair_index(&self, queue: &mut impl Queue, listed: Listed) -> Result<Arc<PairIndex<I>>> {
        let cache = &self.pairs[listed as usize];
        if let Some(index) = cache.get() {
            return Ok(Arc::clone(index));
        }
        let (offsets, entries) = match listed {
            Listed::All => (self.csr.offsets.clone(), &self.csr.entries),
            Listed::Eligible => (self.eligible.row_offsets(queue)?, &self.eligible.entries),
        };
        let columns = &entries.columns(queue)?;
        let times = match listed {
            Listed::All => None,
            Listed::Eligible => self.own_times_of_eligible(queue)?,
        };
        let positions = by_source(queue, &offsets, columns, times.as_ref())?;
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
            entries: (!entries.ids_are_positions())
                .then(|| entries.download())
                .transpose()?,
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
            ..self.csr.parts(queue)?
        };
        let entries = Prepared::new(queue, &csr, &self.attributes)?.entries;
        let origins = entries.edge_ids(queue)?;
        let origins = explicit_ids(queue, origins, entries.count())?;
        queue.gather(own, &origins).map(Some)
    }

    /// The twins of its edges, if it was read as undirected.
    pub fn twins(&self) -> Result<Option<Arc<Twins>>> {
        if !self.undirected || self.twins.get().is_some() {
            return Ok(self.twins.get().cloned());
        }
        let mut self_loops = Vec::new();
        self.for_each_edge(|src, dst, id| self_loops.extend((src == dst).then_some(id)))?;
        self.set_twins(self_loops).map(Some)
    }

    pub(super) fn set_twins(&self, self_loops: Vec<u64>) -> Result<Arc<Twins>> {
        let twins = Twins::new(self.num_edges(), &self.appended_at, self_loops);
        let twins = twins.filter(|_| self.consecutive_ids).ok_or_else(|| {
            error!(
                Format,
                "the store says that {:?} is undirected, but its edges do not come in pairs",
                self.name
            )
        })?;
        Ok(Arc::clone(self.twins.get_or_init(|| Arc::new(twins))))
    }
}

/// The storage positions of each row, ordered by source and then by any `times`.
pub(super) fn by_source<I: Id>(
    queue: &mut impl Queue,
    offsets: &Buffer<u64>,
    sources: &Buffer<I>,
    times: Option<&Buffer<u64>>,
) -> Result<Buffer<u64>> {
    let Some(times) = times else {
        return queue.sort_groups(offsets, sources);
    };
    let by_time = queue.sort_groups(offsets, times)?;
    let sources = queue.gather(sources, &by_time)?;
    let by_source = queue.sort_groups(offsets, &sources)?;
    queue.gather(&by_time, &by_source)
}
