//! Edges among a batch's nodes other than those that were sampled.

use graph_core::{
    ALL, ArrayOps, Backend, Buffer, Combine, Count, Frontier, Id, Key, MemoryOps, Picks, Result,
    SamplingOps, Tally,
};

use super::NeighborSampler;
use super::hops::Sampled;
use crate::arrays::{self, join, shifted};
use crate::batch::Edges;
use crate::numbering::Numbering;

/// An induced subgraph looks at every edge into its nodes, but at about this many at a time.
const EDGES_AT_ONCE: usize = 1 << 26;

/// Which edges a batch in the subgraph layout has. Its [blocks](crate::Batch::blocks) are always
/// the hops as they were sampled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Subgraph {
    /// The sampled edges.
    #[default]
    Sampled,
    /// The sampled edges, and then each turned round with its edge id, in the reverse relation if
    /// there is one. Of edges with the same two ends, only the first is kept.
    Bidirectional,
    /// Every eligible edge between two of the nodes, by destination. It takes time in proportion to
    /// the nodes' degrees.
    Induced,
}

impl<B: Backend, I: Id> NeighborSampler<B, I> {
    /// All edges of a relation among the nodes of `batch`.
    pub(super) fn induced(
        &self,
        queue: &mut B::Queue,
        batch: &mut Sampled<I, B::Queue>,
        number: usize,
    ) -> Result<Edges<I>> {
        let relation = &self.graph.relations[number];
        let (fanouts, key) = (vec![ALL; relation.eligible.groups], Key::ZERO);
        let rows = queue.resolve(batch.nodes[relation.dst_type].nodes().count())?;
        let at_once = (EDGES_AT_ONCE / relation.max_in_degree.max(1)).clamp(64, 1 << 14);
        let mut parts = Vec::new();
        for first in (0..rows).step_by(at_once) {
            let (owners, bound) = (&batch.nodes[relation.dst_type], at_once.min(rows - first));
            let (start, end) = (Count::Exact(first), Count::Exact(first + bound));
            let frontier = Frontier {
                ids: owners.nodes().view(),
                start,
                end,
                bound,
            };
            let mut picks = Picks::new(queue, 0)?;
            queue.pick(
                &self.pick(number, owners, &batch.visible, frontier, &fanouts, key),
                &mut picks,
            )?;
            let keys =
                batch.nodes[relation.src_type].keys(queue, owners, &picks, Count::Exact(0))?;
            let mut all = Edges::finish(queue, picks)?;
            all.src = batch.nodes[relation.src_type].look_up(queue, keys, &all.src)?;
            // Adding 1 turns the all ones of an absent source into 0.
            let present = join(queue, &[shifted(all.src.clone(), 1)])?;
            let kept = queue.nonzero(&present)?;
            parts.push(all.gather(queue, &kept)?);
        }
        Edges::join(queue, &parts)
    }

    /// The `sampled` edges of a relation and those of its reverse turned round, without repeats.
    pub(super) fn bidirectional(
        &self,
        queue: &mut B::Queue,
        sampled: &[Edges<I>],
        number: usize,
    ) -> Result<Edges<I>> {
        let Edges { src, dst, ids } = sampled[self.graph.reverse_of(number)?].clone();
        let turned = Edges {
            src: dst,
            dst: src,
            ids,
        };
        let both = Edges::join(queue, &[sampled[number].clone(), turned])?;

        let minor: Buffer<u32> = arrays::cast(queue, &both.src)?;
        let ends = queue.combine(&both.dst, &minor, Combine::Stride(1 << 32))?;
        let mut numbering = Numbering::<_, u64>::new(queue, None, ends.len())?;
        let (numbers, distinct) = (numbering.add(queue, &ends)?, numbering.len(queue)?);
        let firsts = queue.tally(&numbers, distinct, Tally::First)?;
        both.gather(queue, &firsts)
    }
}
