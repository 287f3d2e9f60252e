//! One hop of a batch.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use graph_core::{Buffer, Id, Result, error};

use super::Edges;

/// The edges that one hop sampled in one relation. Their destinations are among the nodes that the
/// batch had before the hop, and their sources among those that it had after.
///
/// It shares the buffers and the local ids of its [`Batch`](crate::Batch), so within one node
/// type its destinations are a prefix of its sources.
#[derive(Clone, Debug)]
pub struct Block<I: Id> {
    pub(crate) src_nodes: Buffer<I>,
    pub(crate) dst_nodes: Buffer<I>,
    pub(crate) edges: Edges<I>,
    /// Where the block starts among the relation's edges in the batch. `None` if those are not the
    /// concatenation of its blocks.
    pub(crate) first_edge: Option<usize>,
    pub(crate) first_row: usize,
    pub(crate) offsets: Offsets<I>,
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

    /// Where these edges are among the relation's edges, and so among their features.
    ///
    /// # Errors
    ///
    /// `BadOption` in an induced or bidirectional [`Subgraph`](crate::Subgraph), whose edges are
    /// not listed by hop.
    pub fn edge_range(&self) -> Result<Range<usize>> {
        let first = self.first_edge.ok_or_else(|| {
            error!(
                BadOption,
                "an induced or bidirectional subgraph does not list its edges by hop: use the block's edge ids"
            )
        })?;
        Ok(first..first + self.num_edges())
    }

    /// The local ids of the nodes whose neighbours this hop sampled: all destinations in the blocks
    /// layout, and only those that the previous hop added (or the seeds) in the subgraph layout.
    pub fn rows(&self) -> Range<usize> {
        self.first_row..self.num_dst()
    }

    /// Where the edges of each of the [`rows`](Self::rows) start in this block, followed by their
    /// total. With [`src`](Self::src), this is the block in compressed (CSC) form.
    ///
    /// The offsets are stored in the batch, unless the relation reaches few nodes or has no picks
    /// in this hop. Then this call computes them, and can fail like any other operation.
    pub fn offsets(&self) -> Result<Buffer<u64>> {
        match &self.offsets {
            Offsets::Stored(offsets) => Ok(offsets.clone()),
            Offsets::Derived(derive) => derive(self),
        }
    }
}

type Derive<I> = dyn Fn(&Block<I>) -> Result<Buffer<u64>> + Send + Sync;

/// A block's row offsets, either stored or computed on request. With hundreds of relations, storing
/// an offset per row for each would take far more memory than the batch's edges.
#[derive(Clone)]
pub(crate) enum Offsets<I: Id> {
    Stored(Buffer<u64>),
    Derived(Arc<Derive<I>>),
}

impl<I: Id> fmt::Debug for Offsets<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stored(offsets) => offsets.fmt(f),
            Self::Derived(_) => f.write_str("on request"),
        }
    }
}
