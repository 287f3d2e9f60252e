//! Edges between a batch's local ids.

use std::ops::Range;

use graph_core::{Buffer, Id, Picks, Queue, Result};

use crate::arrays::{join, shifted};

/// The local ids of each edge's two ends, and its id in the graph.
#[derive(Clone, Debug)]
pub(crate) struct Edges<I: Id> {
    pub src: Buffer<I>,
    pub dst: Buffer<I>,
    pub ids: Buffer<u64>,
}

impl<I: Id> Edges<I> {
    pub fn finish(queue: &mut impl Queue, picks: Picks<I>) -> Result<Self> {
        Ok(Self {
            src: queue.finish(picks.columns)?,
            dst: queue.finish(picks.owners)?,
            ids: queue.finish(picks.edge_ids)?,
        })
    }

    /// Concatenates `parts`.
    pub fn join(queue: &mut impl Queue, parts: &[Self]) -> Result<Self> {
        fn column<I: Id, T: Id>(
            queue: &mut impl Queue,
            parts: &[Edges<I>],
            of: fn(&Edges<I>) -> &Buffer<T>,
        ) -> Result<Buffer<T>> {
            let pieces: Vec<_> = parts
                .iter()
                .map(|part| shifted(of(part).clone(), 0))
                .collect();
            join(queue, &pieces)
        }
        Ok(Self {
            src: column(queue, parts, |part| &part.src)?,
            dst: column(queue, parts, |part| &part.dst)?,
            ids: column(queue, parts, |part| &part.ids)?,
        })
    }

    pub fn gather(&self, queue: &mut impl Queue, positions: &Buffer<u64>) -> Result<Self> {
        Ok(Self {
            src: queue.gather(&self.src, positions)?,
            dst: queue.gather(&self.dst, positions)?,
            ids: queue.gather(&self.ids, positions)?,
        })
    }

    pub fn slice(&self, span: Range<usize>) -> Result<Self> {
        Ok(Self {
            src: self.src.slice(span.clone())?,
            dst: self.dst.slice(span.clone())?,
            ids: self.ids.slice(span)?,
        })
    }
}
