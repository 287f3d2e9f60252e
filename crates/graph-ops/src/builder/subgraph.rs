//! Edges among a batch's nodes other than those that were sampled.

use graph_core::{
    ALL, Backend, Buffer, Combine, Frontier, Id, Key, NodeSet, Queue, Result, Tally, View,
};

use super::bounds::Draw;
use super::filter::BatchFilter;
use crate::Graph;
use crate::arrays;
use crate::arrays::numbering::Numbering;
use crate::batch::{Edges, SampledNodes};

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
    /// With [`disjoint`](crate::NeighborSampler::disjoint), this is ShaDow.
    Induced,
    /// The same among the nodes of the [blocks layout](crate::Layout::Blocks), as in DGL's ShaDow.
    InducedByBlocks,
}

/// For each relation, all its edges among the `nodes` of each type.
pub(super) fn induced<I: Id>(
    queue: &mut impl Queue,
    graph: &Graph<impl Backend, I>,
    nodes: &[SampledNodes<I>],
    filter: &BatchFilter,
) -> Result<Vec<Edges<I>>> {
    let most_groups = graph.relations.iter().map(|it| it.eligible.groups).max();
    let all = vec![ALL; most_groups.unwrap_or(0)];
    let request = |&number: &usize| {
        let relation = &*graph.relations[number];
        let (owners, fanouts) = (&nodes[relation.dst_type], &all[..relation.eligible.groups]);
        let frontier = Frontier {
            seed_numbers: owners.seed_numbers.as_ref().map(View::from),
            ..Frontier::from(&owners.ids)
        };
        let per_row = relation.eligible.most_picks(fanouts, false);
        let draw = Draw {
            fanouts,
            replace: false,
            labor: None,
            most_rows: frontier.bound,
            most_edges: frontier.bound.saturating_mul(per_row),
        };
        filter.request((number, relation), frontier, &draw, Key::ZERO)
    };
    let mut numbers = Vec::from_iter(0..graph.relations.len());
    let source_type = |&number: &usize| graph.relations[number].src_type;
    numbers.sort_by_key(source_type);
    let mut edges = Vec::with_capacity(numbers.len());
    for numbers in numbers.chunk_by(|one, other| source_type(one) == source_type(other)) {
        let node_type = source_type(&numbers[0]);
        let sources = NodeSet {
            ids: nodes[node_type].ids.clone(),
            seed_numbers: nodes[node_type].seed_numbers.clone(),
            universe: graph.node_types[node_type].count,
        };
        let picks = queue.induce(&sources, &Vec::from_iter(numbers.iter().map(request)))?;
        edges.extend(numbers.iter().copied().zip(picks));
    }
    edges.sort_by_key(|&(number, _)| number);
    (edges
        .into_iter()
        .map(|(_, picks)| Edges::finish(queue, picks)))
    .collect()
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
