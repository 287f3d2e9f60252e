//! Edges among a batch's nodes other than those that were sampled.

use graph_core::{ALL, Buffer, Combine, Count, Frontier, Id, Key, Picks, Queue, Result, Tally};

use super::filter::BatchFilter;
use super::found::FoundNodes;
use crate::arrays::numbering::Numbering;
use crate::arrays::{self, join, shifted};
use crate::batch::Edges;
use crate::graph::Relation;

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
    /// The sampled edges, and then each reversed with its edge id, in the reverse relation if
    /// there is one. Of edges with the same two ends, only the first is kept.
    Bidirectional,
    /// Every eligible edge between two of the nodes, by destination. It takes time in proportion to
    /// the nodes' degrees.
    Induced,
}

/// All edges of a relation, given with its number, among the `nodes` of each type.
pub(super) fn induced<I: Id, Q: Queue>(
    queue: &mut Q,
    (number, relation): (usize, &Relation<I>),
    nodes: &mut [FoundNodes<I, Q>],
    filter: &BatchFilter,
) -> Result<Edges<I>> {
    let fanouts = vec![ALL; relation.eligible.groups];
    let rows = queue.resolve(nodes[relation.dst_type].nodes().count())?;
    let at_once = (EDGES_AT_ONCE / relation.max_in_degree.max(1)).clamp(64, 1 << 14);
    let mut parts = Vec::new();
    for first in (0..rows).step_by(at_once) {
        let (owners, bound) = (&nodes[relation.dst_type], at_once.min(rows - first));
        let frontier = Frontier {
            ids: owners.nodes().view(),
            start: Count::Exact(first),
            end: Count::Exact(first + bound),
            bound,
        };
        let pick = relation.eligible.pick(frontier, &fanouts, false, Key::ZERO);
        let pick = filter.apply((number, relation), owners.seed_numbers(), pick);
        let mut picks = Picks::new(queue, 0)?;
        queue.pick(&pick, &mut picks)?;
        let keys = nodes[relation.src_type].keys(queue, owners, &picks, Count::Exact(0))?;
        let mut all = Edges::finish(queue, picks)?;
        all.src = nodes[relation.src_type].look_up(queue, keys, &all.src)?;
        // A source outside the batch has every bit of its local id set, so adding 1 makes it 0.
        let present = join(queue, &[shifted(all.src.clone(), 1)])?;
        let kept = queue.nonzero(&present)?;
        parts.push(all.gather(queue, &kept)?);
    }
    Edges::join(queue, &parts)
}

/// The `sampled` edges of a relation and those of its `reverse` reversed, without repeats.
pub(super) fn bidirectional<I: Id>(
    queue: &mut impl Queue,
    sampled: &Edges<I>,
    reverse: &Edges<I>,
) -> Result<Edges<I>> {
    let Edges { src, dst, ids } = reverse.clone();
    let turned = Edges {
        src: dst,
        dst: src,
        ids,
    };
    let both = Edges::join(queue, &[sampled.clone(), turned])?;

    let minor: Buffer<u32> = arrays::cast(queue, &both.src)?;
    let ends = queue.combine(&both.dst, &minor, Combine::Stride(1 << 32))?;
    let mut numbering = Numbering::<_, u64>::new(queue, None, ends.len())?;
    let (numbers, distinct) = (numbering.add(queue, &ends)?, numbering.len(queue)?);
    let firsts = queue.tally(&numbers, distinct, Tally::First)?;
    both.gather(queue, &firsts)
}
