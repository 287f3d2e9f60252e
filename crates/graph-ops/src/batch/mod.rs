//! What a sampler returns.

mod block;
mod edge_list;
mod edges;
mod nodes;
mod on_request;
mod reduced;
mod walks;

use std::sync::Arc;

use graph_core::{Buffer, Features, Id, Result};

pub use block::Block;
pub(crate) use block::Offsets;
pub(crate) use edge_list::Edges;
pub use edges::SampledEdges;
pub use nodes::SampledNodes;
pub(crate) use on_request::OnRequest;
pub use reduced::Reduced;
pub use walks::Walks;

use crate::graph::{NamedFeatures, number_of};

/// A sampled neighbourhood, renumbered from 0, in the backend's memory.
///
/// It has [`SampledNodes`] for each of the graph's node types and [`SampledEdges`] for each of its
/// relations, empty ones too.
///
/// The buffers stay valid and unchanged for as long as they are held, and their memory is reused
/// once they are dropped.
///
/// # Panics
///
/// [`nodes`](Self::nodes), [`seeds`](Self::seeds) and [`seed_numbers`](Self::seed_numbers) panic if
/// the graph has several node types: use [`node_type`](Self::node_type). [`src`](Self::src),
/// [`dst`](Self::dst), [`edge_ids`](Self::edge_ids) and [`blocks`](Self::blocks) panic if it has
/// several relations: use [`relation`](Self::relation).
#[derive(Clone, Debug)]
pub struct Batch<I: Id> {
    pub(crate) node_types: Vec<SampledNodes<I>>,
    pub(crate) relations: Vec<SampledEdges<I>>,
    pub(crate) inputs: Vec<usize>,
    pub(crate) labels: Option<Features>,
    pub(crate) pairs: Option<Pairs<I>>,
    pub(crate) cutoffs: Option<OnRequest<Features>>,
}

impl<I: Id> Batch<I> {
    /// The graph's id of each node, seeds first. A node's *local id* is its position here.
    #[track_caller]
    pub fn nodes(&self) -> &Buffer<I> {
        self.only_node_type("nodes", "ids").ids()
    }

    /// The graph's ids of the seeds, in an array of their own that is cheap to keep.
    #[track_caller]
    pub fn seeds(&self) -> &Buffer<I> {
        self.only_node_type("seeds", "seeds").seeds()
    }

    /// In disjoint mode, the number of the seed that each node belongs to.
    #[track_caller]
    pub fn seed_numbers(&self) -> Option<&Buffer<I>> {
        self.only_node_type("seed_numbers", "seed_numbers")
            .seed_numbers()
    }

    /// For each edge, the local id of the neighbour.
    #[track_caller]
    pub fn src(&self) -> &Buffer<I> {
        self.only_relation("src").src()
    }

    /// For each edge, the local id of the node that it leads into.
    #[track_caller]
    pub fn dst(&self) -> &Buffer<I> {
        self.only_relation("dst").dst()
    }

    /// For each edge, the id in the graph's original edge list.
    #[track_caller]
    pub fn edge_ids(&self) -> &Buffer<u64> {
        self.only_relation("edge_ids").edge_ids()
    }

    /// One block per hop, from the seeds outward, in either layout. A model's first layer takes
    /// the last block.
    #[track_caller]
    pub fn blocks(&self) -> &[Block<I>] {
        self.only_relation("blocks").blocks()
    }

    /// A row of the named table for each node. Fails with `NotListed` if there is no such table,
    /// and with `BadOption` if there are several node types.
    pub fn node_features(&self, name: &str) -> Result<&Features> {
        let names = self.node_types.iter().map(SampledNodes::name);
        self.node_types[number_of("node type", names, None)?].features(name)
    }

    /// A row of the named table for each edge. Fails with `NotListed` if there is no such table,
    /// and with `BadOption` if there are several relations.
    pub fn edge_features(&self, name: &str) -> Result<&Features> {
        let names = self.relations.iter().map(SampledEdges::name);
        self.relations[number_of("relation", names, None)?].features(name)
    }

    /// The [reduced last hop](SampledEdges::reduced). Fails with `BadOption` if the sampler reduces
    /// none, or if there are several relations.
    pub fn reduced(&self) -> Result<&Features> {
        let names = self.relations.iter().map(SampledEdges::name);
        self.relations[number_of("relation", names, None)?].reduced()
    }

    /// The [time of each edge](SampledEdges::times). Fails with `BadOption` if there are several
    /// relations.
    pub fn edge_times(&self) -> Result<Option<Features>> {
        let names = self.relations.iter().map(SampledEdges::name);
        self.relations[number_of("relation", names, None)?].times()
    }

    /// If the sampler is temporal, each seed's cut-off, listed by its
    /// [number](SampledNodes::seed_numbers). They have the type of the [edges'
    /// times](SampledEdges::times), and each call computes them.
    pub fn cutoffs(&self) -> Result<Option<Features>> {
        self.cutoffs.as_ref().map(OnRequest::get).transpose()
    }

    /// The nodes of each type, in the graph's order.
    pub fn node_types(&self) -> &[SampledNodes<I>] {
        &self.node_types
    }

    /// The edges of each relation, in the graph's order.
    pub fn relations(&self) -> &[SampledEdges<I>] {
        &self.relations
    }

    /// The nodes of the named type, or `NotListed`.
    pub fn node_type(&self, name: &str) -> Result<&SampledNodes<I>> {
        let names = self.node_types.iter().map(SampledNodes::name);
        Ok(&self.node_types[number_of("node type", names, Some(name))?])
    }

    /// The edges of the named relation, or `NotListed`.
    pub fn relation(&self, name: &str) -> Result<&SampledEdges<I>> {
        let names = self.relations.iter().map(SampledEdges::name);
        Ok(&self.relations[number_of("relation", names, Some(name))?])
    }

    /// The number of seeds of all types.
    pub fn num_seeds(&self) -> usize {
        self.node_types.iter().map(SampledNodes::num_seeds).sum()
    }

    /// The number of nodes of all types.
    pub fn num_nodes(&self) -> usize {
        self.node_types.iter().map(|nodes| nodes.ids().len()).sum()
    }

    /// The number of edges of all relations.
    pub fn num_edges(&self) -> usize {
        self.relations.iter().map(|edges| edges.src().len()).sum()
    }

    /// Which of the loader's seed nodes or links this batch has, as positions in the list that the
    /// loader was given. They are in the order of the batch's seeds, or of its positive pairs.
    pub fn inputs(&self) -> &[usize] {
        &self.inputs
    }

    /// A row for each of the [`inputs`](Self::inputs), if they were given labels.
    pub fn labels(&self) -> Option<&Features> {
        self.labels.as_ref()
    }

    /// The pairs to score, if this batch comes from a link loader.
    pub fn pairs(&self) -> Option<&Pairs<I>> {
        self.pairs.as_ref()
    }

    #[track_caller]
    fn only_node_type(&self, called: &str, instead: &str) -> &SampledNodes<I> {
        let count = self.node_types.len();
        assert!(
            count == 1,
            "the batch has {count} node types, so `{called}()` could mean any of them: \
             use `node_type(name)?.{instead}()`"
        );
        &self.node_types[0]
    }

    #[track_caller]
    fn only_relation(&self, called: &str) -> &SampledEdges<I> {
        let count = self.relations.len();
        assert!(
            count == 1,
            "the batch has {count} relations, so `{called}()` could mean any of them: \
             use `relation(name)?.{called}()`"
        );
        &self.relations[0]
    }
}

/// The pairs of a batch of links, in local ids: first its own links, then its negatives.
#[derive(Clone, Debug)]
pub struct Pairs<I: Id> {
    pub(crate) relation: Arc<str>,
    pub(crate) src: Buffer<I>,
    pub(crate) dst: Buffer<I>,
    pub(crate) valid: Buffer<bool>,
    pub(crate) num_positive: usize,
}

impl<I: Id> Pairs<I> {
    /// The name of the relation that the pairs belong to.
    pub fn relation(&self) -> &str {
        &self.relation
    }

    /// Each pair's source, among the nodes of the relation's source type.
    pub fn src(&self) -> &Buffer<I> {
        &self.src
    }

    /// Each pair's destination, among the nodes of the relation's destination type.
    pub fn dst(&self) -> &Buffer<I> {
        &self.dst
    }

    /// For each pair, whether it is to be scored. It is false only where a negative does not exist,
    /// and a copy of its link holds its place.
    pub fn valid(&self) -> &Buffer<bool> {
        &self.valid
    }

    /// How many of the pairs are the batch's own links.
    pub fn num_positive(&self) -> usize {
        self.num_positive
    }
}

pub(crate) fn table<'a>(tables: &'a NamedFeatures, name: &str) -> Result<&'a Features> {
    let names = tables.iter().map(|(name, _)| &**name);
    Ok(&tables[number_of("table", names, Some(name))?].1)
}
