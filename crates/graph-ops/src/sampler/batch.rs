//! What a sampler returns.

use std::ops::Range;

use graph_core::{Buffer, Id, Picks, Queue, Result};

/// A sampled neighbourhood, renumbered from 0, in the backend's memory.
///
/// A node's *local id* is its position in [`nodes`](Self::nodes). Edges are ordered by hop, then by
/// destination, then by pick. The buffers stay valid and unchanged for as long as they are held,
/// and their memory is reused once they are dropped.
#[derive(Clone, Debug)]
pub struct Batch<I: Id> {
    /// For each node type.
    pub(super) nodes: Vec<Buffer<I>>,
    pub(super) num_seeds: usize,
    /// For each relation.
    pub(super) edges: Vec<Edges<I>>,
    /// For each hop and relation.
    pub(super) blocks: Vec<Block<I>>,
}

impl<I: Id> Batch<I> {
    /// The graph's id of each node: the seeds in order, then the others as they were first picked.
    /// A repeated seed is listed and sampled each time; as a neighbour it is its first copy.
    pub fn nodes(&self) -> &Buffer<I> {
        &self.nodes[0]
    }

    /// The number of seeds, which are the first nodes.
    pub fn num_seeds(&self) -> usize {
        self.num_seeds
    }

    /// The number of nodes.
    pub fn num_nodes(&self) -> usize {
        self.nodes.iter().map(Buffer::len).sum()
    }

    /// The number of edges in all hops.
    pub fn num_edges(&self) -> usize {
        self.edges.iter().map(|edges| edges.src.len()).sum()
    }

    /// For the edges of all hops, the local id of the neighbour that was picked.
    pub fn src(&self) -> &Buffer<I> {
        &self.edges[0].src
    }

    /// For the edges of all hops, the local id of the node that picked it.
    pub fn dst(&self) -> &Buffer<I> {
        &self.edges[0].dst
    }

    /// For the edges of all hops, the id in the graph's original edge list.
    pub fn edge_ids(&self) -> &Buffer<u64> {
        &self.edges[0].ids
    }

    /// One block per hop, from the seeds outward, in either layout. A model's first layer takes
    /// the last block.
    pub fn blocks(&self) -> &[Block<I>] {
        &self.blocks
    }
}

/// The edges of one hop, from the nodes known after it to the nodes known before it.
///
/// It shares the buffers and the local ids of its [`Batch`], so its destinations are a prefix of
/// its sources.
#[derive(Clone, Debug)]
pub struct Block<I: Id> {
    pub(super) src_nodes: Buffer<I>,
    pub(super) dst_nodes: Buffer<I>,
    pub(super) edges: Edges<I>,
    pub(super) rows: Range<usize>,
    pub(super) offsets: Buffer<u64>,
}

impl<I: Id> Block<I> {
    /// The number of nodes known after this hop.
    pub fn num_src(&self) -> usize {
        self.src_nodes.len()
    }

    /// The number of nodes known before this hop.
    pub fn num_dst(&self) -> usize {
        self.dst_nodes.len()
    }

    /// The number of edges.
    pub fn num_edges(&self) -> usize {
        self.edges.src.len()
    }

    /// The graph's ids of the nodes known after this hop.
    pub fn src_nodes(&self) -> &Buffer<I> {
        &self.src_nodes
    }

    /// The graph's ids of the nodes known before this hop.
    pub fn dst_nodes(&self) -> &Buffer<I> {
        &self.dst_nodes
    }

    /// For each edge, the local id of the neighbour that was picked.
    pub fn src(&self) -> &Buffer<I> {
        &self.edges.src
    }

    /// For each edge, the local id of the node that picked it. These never decrease.
    pub fn dst(&self) -> &Buffer<I> {
        &self.edges.dst
    }

    /// For each edge, the id in the graph's original edge list.
    pub fn edge_ids(&self) -> &Buffer<u64> {
        &self.edges.ids
    }

    /// The local ids of the nodes that this hop sampled: all destinations in the blocks layout,
    /// and the newest in the subgraph layout.
    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }

    /// Where the edges of each of the [`rows`](Self::rows) start in this block, and then their
    /// total. With [`src`](Self::src) it is the block in compressed form.
    pub fn offsets(&self) -> &Buffer<u64> {
        &self.offsets
    }
}

#[derive(Clone, Debug)]
pub(super) struct Edges<I: Id> {
    src: Buffer<I>,
    dst: Buffer<I>,
    ids: Buffer<u64>,
}

impl<I: Id> Edges<I> {
    /// From picks whose columns have been replaced by local ids.
    pub fn finish(queue: &mut impl Queue, picks: Picks<I>) -> Result<Self> {
        Ok(Self {
            src: queue.finish(picks.columns)?,
            dst: queue.finish(picks.owners)?,
            ids: queue.finish(picks.edge_ids)?,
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
