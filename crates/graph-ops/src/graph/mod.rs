//! The graph that samplers draw from.

mod append;
pub(crate) mod attributes;
mod builder;
mod by_id;
mod by_node;
mod cache;
mod degrees;
mod drop_in;
mod fingerprint;
mod gaps;
mod indexes;
mod matrix;
mod node_type;
mod oriented;
mod pairs;
mod parallel;
mod parts;
mod pinned;
pub(crate) mod prepare;
mod preparing;
mod relation;
mod relation_ref;
mod relations;
mod reverses;
pub(crate) mod shards;
mod sparse;
mod time_tables;
mod times;
mod topology;
mod twins;

use std::sync::Arc;

use graph_core::parts::{PLAIN, put_features};
use graph_core::{
    Backend, Buffer, Csr, Error, Features, Float, Id, Integer, MappedFiles, Pinning, Queue, Result,
    check, ensure, error,
};

pub use append::{NewEdges, NewNodes};
pub use builder::GraphBuilder;
pub(crate) use by_id::IdIndex;
pub use fingerprint::fingerprint;
pub(crate) use graph_core::parts::NamedFeatures;
pub(crate) use node_type::NodeType;
pub use node_type::NodeTypeRef;
pub(crate) use oriented::Orientation;
pub(crate) use pairs::{Listed, PairIndex};
pub use parts::{from_parts, to_parts};
pub use preparing::suggest_host_memory;
pub(crate) use preparing::with_graph_queue;
pub(crate) use relation::Relation;
pub use relation_ref::RelationRef;
use relations::Relations;
use shards::Shards;
pub use shards::{Transport, from_shard};
pub(crate) use twins::Twins;

use crate::arrays::time::{Clock, Time};

/// A directed graph on a backend, ready for sampling. Clones share the data.
///
/// Sampling follows edges *into* a node, so each relation is stored as a [`Csr`] whose rows are
/// destinations. The graph is checked once, when it is built, and uploaded then if the backend is a
/// GPU that keeps its graphs in its own memory.
///
/// The `with_` methods return a graph that also has a value for each node or edge, listed by id.
/// They can be called in any order. Each takes time in proportion to the number of edges, once, so
/// that sampling a node later costs about its fanout and not its degree. An edge is *eligible* if
/// it can be sampled: no mask hides it, and its weight is not 0.
///
/// A homogeneous graph has one node type, `"node"`, and one relation, `"edge"`. On a graph with
/// several, the `with_` methods fail with `BadOption`: call them on a
/// [`node_type`](Self::node_type) or a [`relation`](Self::relation) instead.
#[derive(Clone, Debug)]
pub struct Graph<B: Backend, I: Id> {
    pub(crate) backend: B,
    pub(crate) node_types: Vec<Arc<NodeType>>,
    pub(crate) relations: Relations<I>,
    /// The common clock of all the graph's node and edge times, if it has any.
    pub(crate) clock: Option<Clock>,
    pub(crate) mapped_files: MappedFiles,
    reverse_ids: reverses::ReverseIds,
    /// If given, several ranks hold the edges, and `relations` only describes them.
    pub(crate) shards: Option<Arc<Shards<I>>>,
}

impl<B: Backend, I: Id> Graph<B, I> {
    /// The graph whose edge `e` goes from `sources[e]` to `destinations[e]`. Nodes are
    /// `0..num_nodes`, and may be isolated. Self-loops and parallel edges are kept.
    ///
    /// # Errors
    ///
    /// `Shape` if the lists differ in length, `OutOfRange` if one names no node, and `Overflow` if
    /// `num_nodes` does not fit `I` or the graph does not fit in memory.
    pub fn from_edges(
        backend: &B,
        num_nodes: usize,
        sources: impl Into<Buffer<I>>,
        destinations: impl Into<Buffer<I>>,
    ) -> Result<Self> {
        let nodes = Self::builder(backend).node_type(PLAIN.0, num_nodes);
        nodes.relation(PLAIN, sources, destinations).build()
    }

    /// The graph in which row `v` of `csr` lists the sources of the edges into node `v`: what DGL
    /// and PyTorch Geometric call CSC. A matrix that is on `backend` already is not copied.
    ///
    /// # Errors
    ///
    /// `Shape` unless the matrix is square.
    pub fn from_csr(backend: &B, csr: &Csr<I>) -> Result<Self> {
        let nodes = Self::builder(backend).node_type(PLAIN.0, csr.num_rows());
        nodes.relation_from_csr(PLAIN, csr).build()
    }

    /// Starts a heterogeneous graph, with named node types and relations.
    pub fn builder(backend: &B) -> GraphBuilder<B, I> {
        GraphBuilder {
            backend: backend.clone(),
            node_types: Vec::new(),
            relations: Vec::new(),
        }
    }

    /// A [`NodeTypeRef`] for each node type, in the order they were added.
    pub fn node_types(&self) -> impl ExactSizeIterator<Item = NodeTypeRef<'_, B, I>> {
        (0..self.node_types.len()).map(|number| NodeTypeRef {
            graph: self,
            number,
        })
    }

    /// A [`RelationRef`] for each relation, in the order they were added.
    pub fn relations(&self) -> impl ExactSizeIterator<Item = RelationRef<'_, B, I>> {
        (0..self.relations.len()).map(|number| RelationRef::new(self, number))
    }

    /// The node type with this name, or `NotListed`.
    pub fn node_type(&self, name: &str) -> Result<NodeTypeRef<'_, B, I>> {
        let number = self.node_type_number(Some(name))?;
        Ok(NodeTypeRef {
            graph: self,
            number,
        })
    }

    /// The relation with this name, or `NotListed`.
    pub fn relation(&self, name: &str) -> Result<RelationRef<'_, B, I>> {
        let number = self.relation_number(Some(name))?;
        Ok(RelationRef::new(self, number))
    }

    /// This graph with `f32` or `f64` weights, in place of any earlier weights or tag bias. Each
    /// draw is then proportional to weight, and an edge of weight 0 is never picked. Only ratios
    /// matter.
    ///
    /// # Errors
    ///
    /// `Shape` unless there is one per edge, and `BadWeight` if one is negative, infinite or NaN.
    pub fn with_weights<W: Float>(&self, weights: impl Into<Buffer<W>>) -> Result<Self> {
        self.only_relation()?.with_weights(weights)
    }

    /// This graph with the weight `bias[tags[e]]` on edge `e`, in place of any earlier weights.
    ///
    /// # Errors
    ///
    /// `Shape` unless there is a tag per edge, `OutOfRange` if one has no bias, and `BadWeight` if
    /// a bias is negative, infinite or NaN.
    pub fn with_tag_bias<T: Integer, W: Float>(
        &self,
        tags: impl Into<Buffer<T>>,
        bias: &[W],
    ) -> Result<Self> {
        self.only_relation()?.with_tag_bias(tags, bias)
    }

    /// This graph with only the edges whose `mask` is true eligible, in place of any earlier mask.
    /// The others use up no fanout, and edge ids do not change. In a graph that was read as
    /// undirected, hiding an edge hides both of its directions.
    ///
    /// # Errors
    ///
    /// `Shape` unless there is one value per edge.
    pub fn with_mask(&self, mask: impl Into<Buffer<bool>>) -> Result<Self> {
        self.only_relation()?.with_mask(mask)
    }

    /// This graph with a type in `0..num_types` on each edge. A node's edges of each type are then
    /// sampled separately, in ascending order of type: a plain fanout applies to every type, and
    /// [`NeighborSampler::per_edge_type`](crate::NeighborSampler::per_edge_type) gives each its
    /// own. Unlike relations, types share one edge list. It takes 8 bytes per node and type.
    ///
    /// # Errors
    ///
    /// `Shape` unless there is a type per edge, `OutOfRange` if one is not in `0..num_types`, and
    /// `BadOption` if `num_types` is 0.
    pub fn with_edge_types<T: Integer>(
        &self,
        types: impl Into<Buffer<T>>,
        num_types: usize,
    ) -> Result<Self> {
        self.only_relation()?.with_edge_types(types, num_types)
    }

    /// This graph with a time on each edge, for a [temporal](crate::Temporal) sampler. The times
    /// need not be sorted. From then on, when all of a node's edges are taken, they come in order
    /// of time.
    ///
    /// # Errors
    ///
    /// `Shape` unless there is one per edge, `OutOfRange` for NaN, and `BadOption` if they
    /// [cannot be compared](Time) with the graph's other times.
    pub fn with_edge_times<T: Time>(&self, times: impl Into<Buffer<T>>) -> Result<Self> {
        self.only_relation()?.with_edge_times(times)
    }

    /// As [`with_edge_times`](Self::with_edge_times), for nodes. An edge then counts as no earlier
    /// than its source node, and a seed node's own time is its default cut-off.
    pub fn with_node_times<T: Time>(&self, times: impl Into<Buffer<T>>) -> Result<Self> {
        self.only_node_type()?.with_node_times(times)
    }

    /// This graph with a feature table that has a row per node, in place of any table of that name.
    /// Every batch then includes the rows of its nodes. The table is shared, and is neither copied
    /// nor moved to another device. A GPU pins a table on the host, and reads its rows there.
    ///
    /// # Errors
    ///
    /// `Shape` unless there is a row per node, and `Backend` if the table is on another device.
    pub fn with_node_features(&self, name: &str, features: Features) -> Result<Self> {
        self.only_node_type()?.with_node_features(name, features)
    }

    /// As [`with_node_features`](Self::with_node_features), with a row per edge id. A relation
    /// and its [reverse](GraphBuilder::reverse) share a table, unless both have one of that name.
    pub fn with_edge_features(&self, name: &str, features: Features) -> Result<Self> {
        self.only_relation()?.with_edge_features(name, features)
    }

    /// The number of nodes of all types.
    pub fn num_nodes(&self) -> usize {
        self.node_types.iter().map(|nodes| nodes.count).sum()
    }

    /// The number of edges of all relations, eligible or not.
    pub fn num_edges(&self) -> usize {
        self.relations().map(|relation| relation.num_edges()).sum()
    }

    /// The most edges of one relation that lead into one node.
    pub fn max_in_degree(&self) -> usize {
        self.relations()
            .fold(0, |most, relation| most.max(relation.max_in_degree()))
    }

    /// All edges, in a matrix whose rows are destinations and whose columns are sources.
    /// `BadOption` if there are several relations.
    pub fn csr(&self) -> Result<Csr<I>> {
        self.only_relation()?.csr()
    }

    /// The [sources and the destinations](RelationRef::edges) of all edges. `BadOption` if there are
    /// several relations.
    pub fn edges(&self) -> Result<(Buffer<I>, Buffer<I>)> {
        self.only_relation()?.edges()
    }

    /// Each node's [in-degree](RelationRef::in_degrees). `BadOption` if there are several relations.
    pub fn in_degrees(&self) -> Result<Buffer<u64>> {
        self.only_relation()?.in_degrees()
    }

    /// Each node's [out-degree](RelationRef::out_degrees). `BadOption` if there are several relations.
    pub fn out_degrees(&self) -> Result<Buffer<u64>> {
        self.only_relation()?.out_degrees()
    }

    /// Records how the graph came from a file: whether each node type's count was inferred from the
    /// ids, and whether the reverses of each relation's edges were appended.
    #[doc(hidden)]
    #[must_use]
    pub fn read_from_file(mut self, inferred_counts: &[bool], undirected: &[bool]) -> Self {
        for (nodes, &is_inferred) in self.node_types.iter_mut().zip(inferred_counts) {
            Arc::make_mut(nodes).inferred_count = is_inferred;
        }
        for (number, &has_twins) in undirected.iter().enumerate() {
            self.relations
                .change(number, |it| it.undirected = has_twins);
        }
        self
    }

    /// This graph with its sources and edge ids [packed](graph_core::Entries::Packed) for sampling.
    #[doc(hidden)]
    pub fn packed(self) -> Result<Self> {
        self.packed_where(|_| true)
    }

    fn packed_where(mut self, is_chosen: impl Fn(usize) -> bool) -> Result<Self> {
        for number in (0..self.relations.len()).filter(|&number| is_chosen(number)) {
            let relation = &self.relations[number];
            let packed = with_graph_queue!(self.backend, queue => relation.packed(queue))?;
            self.relations.set(number, packed);
        }
        Ok(self)
    }

    fn only_node_type(&self) -> Result<NodeTypeRef<'_, B, I>> {
        let number = self.node_type_number(None)?;
        Ok(NodeTypeRef {
            graph: self,
            number,
        })
    }

    fn only_relation(&self) -> Result<RelationRef<'_, B, I>> {
        let number = self.relation_number(None)?;
        Ok(RelationRef::new(self, number))
    }

    /// The index of the node type with this name or, without a name, of the only node type.
    pub(crate) fn node_type_number(&self, name: Option<&str>) -> Result<usize> {
        number_of(
            "node type",
            self.node_types.iter().map(|nodes| &*nodes.name),
            name,
        )
    }

    /// The index of the relation with this name or, without a name, of the only relation.
    pub(crate) fn relation_number(&self, name: Option<&str>) -> Result<usize> {
        let names = self.relations.iter().map(|relation| &*relation.name);
        let known = name.and_then(|name| self.relations.number(name));
        known.map_or_else(|| number_of("relation", names, name), Ok)
    }

    /// The relation that reversed edges of `relation` belong to: its declared reverse, or itself if
    /// it stays within one node type. Otherwise fails with `BadOption`.
    pub(crate) fn reverse_of(&self, relation: usize) -> Result<usize> {
        let Relation {
            name,
            src_type,
            dst_type,
            reverse,
            ..
        } = &*self.relations[relation];
        let reverse = reverse.or((src_type == dst_type).then_some(relation));
        reverse.ok_or_else(|| {
            error!(BadOption, "the relation {name:?} joins two node types and has no reverse: add one with the graph builder's `reverse`")
        })
    }

    /// A relation's own feature tables, and then those of its declared reverse that have other names.
    pub(crate) fn edge_tables(&self, number: usize) -> impl Iterator<Item = &(Arc<str>, Features)> {
        let relation = &self.relations[number];
        let shared = relation
            .reverse
            .into_iter()
            .flat_map(|it| &self.relations[it].features);
        let is_new = |(name, _): &&(Arc<str>, _)| find_table(&relation.features, name).is_none();
        relation.features.iter().chain(shared.filter(is_new))
    }

    /// Adds the relation's name to an error, if the graph has several relations.
    pub(crate) fn in_relation(&self, relation: usize, error: Error) -> Error {
        within(
            (self.relations.len() > 1).then(|| &self.relations[relation].name),
            error,
        )
    }
}

fn within(relation: Option<&Arc<str>>, error: Error) -> Error {
    match relation {
        Some(name) => error.at(format_args!("in the relation {name:?}")),
        None => error,
    }
}

/// The position of `name` among `names` or, without a name, 0 if there is exactly one. Errors call
/// the named things `kind`, such as "relation".
pub fn number_of<'a>(
    kind: &str,
    names: impl ExactSizeIterator<Item = &'a str> + Clone,
    name: Option<&str>,
) -> Result<usize> {
    let count = names.len();
    let Some(name) = name else {
        ensure!(
            count == 1,
            BadOption,
            "the graph has {count} {kind}s, so one must be named"
        );
        return Ok(0);
    };
    names
        .clone()
        .position(|other| other == name)
        .ok_or_else(|| {
            let some: Vec<_> = names.take(10).collect();
            let more = if count > some.len() { " and more" } else { "" };
            error!(
                NotListed,
                "there is no {kind} {name:?}, only {some:?}{more}"
            )
        })
}

fn attach_features(
    queue: &mut impl Queue,
    attached: &mut NamedFeatures,
    name: &str,
    features: Features,
) -> Result<()> {
    check::reachable(queue, &format!("the table {name:?}"), features.location())?;
    put_features(attached, name, features.pinned_for(queue, Pinning::InPlace));
    Ok(())
}

/// The table with this name.
fn find_table<'a>(tables: &'a NamedFeatures, name: &str) -> Option<&'a Features> {
    tables.iter().find(|it| *it.0 == *name).map(|it| &it.1)
}
