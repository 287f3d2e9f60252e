//! The graph that samplers draw from.

use std::sync::Arc;

use graph_core::weights::Reals;
use graph_core::{
    Backend, Buffer, Cores, Csr, CsrParts, Float, Id, Integer, Queue, Result, check, ensure,
};

use crate::prepare::{self, Attributes, Prepared};

/// A directed graph on a backend, ready for sampling. Clones share the data.
///
/// Sampling follows edges *into* a node, so the graph is stored as a [`Csr`] whose rows are
/// destinations. It is checked, and uploaded if the backend is a GPU, once.
///
/// The `with_` methods return a graph that also has a value for each edge, listed by edge id.
/// They compose in any order, and cost time in proportion to the edges once, so that sampling a
/// node costs about its fanout and not its degree.
#[derive(Clone, Debug)]
pub struct Graph<B: Backend, I: Id> {
    pub(crate) backend: B,
    /// The number of nodes of each type.
    pub(crate) node_counts: Vec<usize>,
    pub(crate) relations: Vec<Relation<I>>,
}

/// The edges from one node type to another.
#[derive(Clone, Debug)]
pub(crate) struct Relation<I: Id> {
    pub src_type: usize,
    pub dst_type: usize,
    pub eligible: Arc<Prepared<I>>,
    csr: Csr<I>,
    max_in_degree: usize,
    /// Whether the edge ids are known to be 0, 1, 2 and so on, in some order.
    consecutive_ids: bool,
    attributes: Attributes,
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
        let (sources, destinations) = (sources.into(), destinations.into());
        check::fits_id::<I>("nodes", num_nodes)?;
        check::same_len(
            ("sources", sources.len()),
            ("destinations", destinations.len()),
        )?;
        let queue = &mut backend.queue(Cores::All)?;
        let sources = queue.place("sources", &sources)?;
        let destinations = queue.place("destinations", &destinations)?;
        check::in_range(queue, "sources", &sources, num_nodes, "nodes")?;
        check::in_range(queue, "destinations", &destinations, num_nodes, "nodes")?;
        queue.ensure_fits(num_nodes.saturating_mul(size_of::<u64>()))?;

        // Edges that are already in order need no table of ids, nor a lookup for every pick.
        let in_order = queue
            .find(&destinations, graph_core::Test::Descent)?
            .is_none();
        let rows = queue.group(&destinations, num_nodes, &sources, None)?;
        let csr = CsrParts {
            num_columns: num_nodes,
            offsets: rows.offsets,
            columns: rows.columns,
            edge_ids: (!in_order).then_some(rows.edge_ids),
            columns_sorted: false,
        };
        Self::homogeneous(backend, queue, csr, true)
    }

    /// The graph in which row `v` of `csr` lists the sources of the edges into node `v`: what DGL
    /// and PyTorch Geometric call CSC. A matrix that is on `backend` already is not copied.
    ///
    /// # Errors
    ///
    /// `Shape` unless the matrix is square.
    pub fn from_csr(backend: &B, csr: &Csr<I>) -> Result<Self> {
        let (rows, columns) = (csr.num_rows(), csr.num_columns());
        ensure!(
            rows == columns,
            Shape,
            "a graph's matrix must be square, but this has {rows} rows and {columns} columns"
        );
        let queue = &mut backend.queue(Cores::All)?;
        let parts = CsrParts::placed(queue, "the matrix", csr)?;
        Self::homogeneous(backend, queue, parts, csr.edge_ids().is_none())
    }

    fn homogeneous(
        backend: &B,
        queue: &mut B::Queue,
        csr: CsrParts<I>,
        consecutive_ids: bool,
    ) -> Result<Self> {
        let attributes = Attributes::default();
        let eligible = Arc::new(Prepared::new(queue, &csr, &attributes)?);
        queue.wait()?;
        Ok(Self {
            backend: backend.clone(),
            node_counts: vec![csr.num_columns],
            relations: vec![Relation {
                src_type: 0,
                dst_type: 0,
                max_in_degree: eligible.widest as usize,
                eligible,
                csr: csr.assume_valid(),
                consecutive_ids,
                attributes,
            }],
        })
    }

    /// This graph with `f32` or `f64` weights, in place of any earlier weights or tag bias. Each
    /// draw is then proportional to weight, and an edge of weight 0 is never picked. Only ratios
    /// matter.
    ///
    /// # Errors
    ///
    /// `Shape` unless there is one per edge, and `BadWeight` if one is negative, infinite or NaN.
    pub fn with_weights<W: Float>(&self, weights: impl Into<Buffer<W>>) -> Result<Self> {
        let weights = weights.into();
        self.attach("weights", weights.len(), |queue, csr, attributes| {
            attributes.weights = Some(prepare::checked_weights(queue, csr, &weights)?);
            Ok(())
        })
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
        let tags = tags.into();
        prepare::checked_bias(bias)?;
        self.attach("tags", tags.len(), |queue, csr, attributes| {
            let tags = prepare::checked_labels(queue, csr, "tags", &tags, bias.len())?;
            let bias = queue.place("bias", &bias.into())?;
            attributes.weights = Some(Reals::new(&queue.gather(&bias, &tags.values)?));
            Ok(())
        })
    }

    /// This graph with only the edges whose `mask` is true eligible, in place of any earlier mask.
    /// The others use up no fanout, and edge ids do not change.
    ///
    /// # Errors
    ///
    /// `Shape` unless there is one value per edge.
    pub fn with_mask(&self, mask: impl Into<Buffer<bool>>) -> Result<Self> {
        let mask = mask.into().reinterpret();
        self.attach("mask", mask.len(), |queue, csr, attributes| {
            attributes.mask = Some(prepare::by_position(queue, csr, "mask", &mask)?);
            Ok(())
        })
    }

    /// This graph with a type in `0..num_types` on each edge. A node's edges of each type are then
    /// sampled separately, in ascending order of type: a plain fanout applies to every type, and
    /// [`NeighborSampler::per_edge_type`](crate::NeighborSampler::per_edge_type) gives each its
    /// own. It takes 8 bytes per node and type.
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
        let types = types.into();
        ensure!(
            num_types > 0,
            BadOption,
            "num_types is 0, but must be at least 1"
        );
        self.attach("types", types.len(), |queue, csr, attributes| {
            attributes.labels = Some(prepare::checked_labels(
                queue, csr, "types", &types, num_types,
            )?);
            Ok(())
        })
    }

    fn attach(
        &self,
        name: &str,
        len: usize,
        set: impl FnOnce(&mut B::Queue, &CsrParts<I>, &mut Attributes) -> Result<()>,
    ) -> Result<Self> {
        let mut graph = self.clone();
        let (relation, edges) = (&mut graph.relations[0], self.num_edges());
        ensure!(
            len <= edges || !relation.consecutive_ids,
            Shape,
            "{name} has {len} elements, but the graph has {edges} edges"
        );
        let queue = &mut self.backend.queue(Cores::All)?;
        let csr = CsrParts::placed(queue, "the graph", &relation.csr)?;
        set(queue, &csr, &mut relation.attributes)?;
        relation.eligible = Arc::new(Prepared::new(queue, &csr, &relation.attributes)?);
        queue.wait()?;
        Ok(graph)
    }

    /// The number of nodes.
    pub fn num_nodes(&self) -> usize {
        self.node_counts.iter().sum()
    }

    /// The number of edges, eligible or not.
    pub fn num_edges(&self) -> usize {
        self.relations
            .iter()
            .map(|relation| relation.csr.num_entries())
            .sum()
    }

    /// The most edges that lead into one node.
    pub fn max_in_degree(&self) -> usize {
        self.relations[0].max_in_degree
    }

    /// All edges, in a matrix whose rows are destinations and whose columns are sources.
    pub fn csr(&self) -> &Csr<I> {
        &self.relations[0].csr
    }
}
