//! A batch's edges of one relation.

use std::sync::Arc;

use graph_core::{Buffer, Features, Id, Result, error};

use super::{Block, Edges, OnRequest, Reduced};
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
    pub(crate) times: Option<OnRequest<Features>>,
    pub(crate) is_by_hop: bool,
    pub(crate) reduced: Option<Reduced<I>>,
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

    /// For each edge, its own time or, if the relation has none, that of its source node. They are
    /// `i64` if all of the graph's times and the loader's cut-offs are integers, and otherwise `f64`.
    /// Dates are seconds since 1970.
    ///
    /// Each call looks them up. The first makes a table of 8 bytes an edge, which the graph keeps.
    pub fn times(&self) -> Result<Option<Features>> {
        self.times.as_ref().map(OnRequest::get).transpose()
    }

    /// One block per hop, from the seeds outward, empty ones too.
    pub fn blocks(&self) -> &[Block<I>] {
        &self.blocks
    }

    /// For each of the batch's nodes of the destination type, the reduction of the features of its
    /// picks, in `f32`. It is `BadOption` unless the sampler
    /// [reduces its last hop](crate::NeighborSampler::reduce_last_hop).
    pub fn reduced(&self) -> Result<&Features> {
        let values = self.reduced.as_ref().and_then(|it| it.values.as_ref());
        values.ok_or_else(|| {
            error!(
                BadOption,
                "the sampler does not reduce the last hop of {:?}", self.name
            )
        })
    }

    /// The picks of a reduced last hop, for a caller whose table may have changed.
    #[doc(hidden)]
    pub fn reduced_picks(&self) -> Option<&Reduced<I>> {
        self.reduced.as_ref()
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
