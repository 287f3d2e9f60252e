//! The options and the result of [`to_block`](super::to_block).

use graph_core::{Buffer, Id, Result, ensure};

use super::CooGraph;

/// Which nodes [`to_block`](super::to_block) puts on each side. By default both sides are derived
/// from the edges, and the sources start with the destinations.
#[derive(Clone, Debug)]
#[must_use]
pub struct BlockOptions<I: Id> {
    pub(super) dst_nodes: Option<Vec<Buffer<I>>>,
    pub(super) src_nodes: Option<Vec<Buffer<I>>>,
    pub(super) include_dst_in_src: bool,
}

impl<I: Id> Default for BlockOptions<I> {
    fn default() -> Self {
        Self {
            dst_nodes: None,
            src_nodes: None,
            include_dst_in_src: true,
        }
    }
}

impl<I: Id> BlockOptions<I> {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// The destinations of a graph with one node type, in order. They need not have edges.
    pub fn dst_nodes(self, nodes: impl Into<Buffer<I>>) -> Self {
        self.dst_nodes_by_type([nodes])
    }

    /// The destinations, as one list for each node type.
    pub fn dst_nodes_by_type(mut self, lists: impl IntoIterator<Item: Into<Buffer<I>>>) -> Self {
        self.dst_nodes = Some(lists.into_iter().map(Into::into).collect());
        self
    }

    /// The sources of a graph with one node type, in order. They need not have edges.
    pub fn src_nodes(self, nodes: impl Into<Buffer<I>>) -> Self {
        self.src_nodes_by_type([nodes])
    }

    /// The sources, as one list for each node type.
    pub fn src_nodes_by_type(mut self, lists: impl IntoIterator<Item: Into<Buffer<I>>>) -> Self {
        self.src_nodes = Some(lists.into_iter().map(Into::into).collect());
        self
    }

    /// Whether each type's sources start with its destinations.
    pub fn include_dst_in_src(mut self, include: bool) -> Self {
        self.include_dst_in_src = include;
        self
    }
}

/// The result of [`to_block`](super::to_block): a bipartite graph, and the nodes and edges of the
/// input that it stands for.
///
/// The accessors that give one buffer are for homogeneous graphs. They fail with `BadOption`
/// unless the input has exactly one node type or one relation.
#[derive(Clone, Debug)]
pub struct CooBlock<I: Id> {
    pub(super) graph: CooGraph<I>,
    pub(super) src_nodes: Vec<Buffer<I>>,
    pub(super) dst_nodes: Vec<Buffer<I>>,
    pub(super) edge_ids: Vec<Buffer<u64>>,
}

impl<I: Id> CooBlock<I> {
    /// The block as a bipartite graph. If the input has `T` node types, the block has `2 * T`: type
    /// `t` holds the sources of the input's type `t`, and type `T + t` its destinations. A relation
    /// from `s` to `t` in the input runs from `s` to `T + t` in the block.
    pub fn graph(&self) -> &CooGraph<I> {
        &self.graph
    }

    /// For each node type of the input, the input's id of each source node.
    pub fn src_nodes_by_type(&self) -> &[Buffer<I>] {
        &self.src_nodes
    }

    /// For each node type of the input, the input's id of each destination node.
    pub fn dst_nodes_by_type(&self) -> &[Buffer<I>] {
        &self.dst_nodes
    }

    /// For each relation, the input's edge id of each edge: DGL's induced edges.
    pub fn edge_ids_by_relation(&self) -> &[Buffer<u64>] {
        &self.edge_ids
    }

    /// The input's id of each source.
    pub fn src_nodes(&self) -> Result<&Buffer<I>> {
        only(&self.src_nodes, "node types")
    }

    /// The input's id of each destination.
    pub fn dst_nodes(&self) -> Result<&Buffer<I>> {
        only(&self.dst_nodes, "node types")
    }

    /// Each edge's source, as a position in [`src_nodes`](Self::src_nodes).
    pub fn src(&self) -> Result<&Buffer<I>> {
        Ok(only(self.graph.relations(), "relations")?.edges().rows())
    }

    /// Each edge's destination, as a position in [`dst_nodes`](Self::dst_nodes).
    pub fn dst(&self) -> Result<&Buffer<I>> {
        Ok(only(self.graph.relations(), "relations")?.edges().columns())
    }

    /// The input's edge id of each edge.
    pub fn edge_ids(&self) -> Result<&Buffer<u64>> {
        only(&self.edge_ids, "relations")
    }
}

fn only<'a, T>(all: &'a [T], things: &str) -> Result<&'a T> {
    let count = all.len();
    ensure!(
        count == 1,
        BadOption,
        "the graph has {count} {things}, so the block has an array for each: use the accessor that lists them all"
    );
    Ok(&all[0])
}
