//! A batch's edges of one relation.

use std::ops::Range;
use std::sync::Arc;

use graph_core::{Buffer, Features, Id, Picks, Queue, Result};

use super::Block;
use crate::arrays::{join, shifted};
use crate::graph::NamedFeatures;

/// The edges of one relation in a [`Batch`](crate::Batch).
///
/// They are the concatenation of its [blocks](Self::blocks), and so are ordered by hop, destination
/// and pick, unless the sampler makes an induced or bidirectional [`Subgraph`](crate::Subgraph).
#[derive(Clone, Debug)]
pub struct SampledEdges<I: Id> {
    pub(crate) name: Arc<str>,
    pub(crate) types: [Arc<str>; 2],
    pub(crate) edges: Edges<I>,
    pub(crate) blocks: Vec<Block<I>>,
    pub(crate) features: NamedFeatures,
    pub(crate) is_by_hop: bool,
}

impl<I: Id> SampledEdges<I> {
    /// The name of the relation.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of the node type that the edges come from.
    pub fn src_type(&self) -> &str {
        &self.types[0]
    }

    /// The name of the node type that the edges lead into.
    pub fn dst_type(&self) -> &str {
        &self.types[1]
    }

    /// For each edge, the local id of the neighbour.
    pub fn src(&self) -> &Buffer<I> {
        &self.edges.src
    }

    /// For each edge, the local id of the node that it leads into.
    pub fn dst(&self) -> &Buffer<I> {
        &self.edges.dst
    }

    /// For each edge, the id in the relation's original edge list.
    pub fn edge_ids(&self) -> &Buffer<u64> {
        &self.edges.ids
    }

    /// One block per hop, from the seeds outward, empty ones too.
    pub fn blocks(&self) -> &[Block<I>] {
        &self.blocks
    }

    /// Whether the edges are the concatenation of the blocks.
    #[doc(hidden)]
    pub fn is_by_hop(&self) -> bool {
        self.is_by_hop
    }

    /// A row of the named table for each edge, or `NotListed`.
    pub fn features(&self, name: &str) -> Result<&Features> {
        super::table(&self.features, name)
    }

    /// Every table's name and [rows](Self::features), in the graph's order.
    pub fn feature_tables(&self) -> impl ExactSizeIterator<Item = (&str, &Features)> {
        self.features.iter().map(|(name, table)| (&**name, table))
    }
}

/// Edges between local ids.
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
