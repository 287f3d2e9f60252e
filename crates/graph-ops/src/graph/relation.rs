//! The edges from one node type to another, and the values attached to them.

use std::sync::{Arc, OnceLock};

use graph_core::weights::Reals;
use graph_core::{
    Backend, Buffer, Cores, Csr, CsrParts, Features, Float, Id, Integer, Queue, Result, Test,
    check, ensure,
};

use super::pairs::PairIndex;
use super::sparse::SparseRows;
use super::{Graph, NamedFeatures, attach_features};
use crate::prepare::{self, Attributes, Prepared};
use crate::time::{self, Time, Times};

/// A relation's edges, in a matrix whose rows are destinations.
pub(super) struct Topology<I: Id> {
    pub csr: CsrParts<I>,
    /// Whether the edge ids are known to be 0, 1, 2 and so on, in some order.
    pub consecutive_ids: bool,
}

impl<I: Id> Topology<I> {
    /// Checks an edge list between that many source and destination nodes, and sorts it.
    pub fn from_edges(
        queue: &mut impl Queue,
        (num_src, num_dst): (usize, usize),
        sources: &Buffer<I>,
        destinations: &Buffer<I>,
    ) -> Result<Self> {
        check::same_len(
            ("sources", sources.len()),
            ("destinations", destinations.len()),
        )?;
        let sources = queue.place("sources", sources)?;
        let destinations = queue.place("destinations", destinations)?;
        check::in_range(queue, "sources", &sources, num_src, "nodes")?;
        check::in_range(queue, "destinations", &destinations, num_dst, "nodes")?;
        // Edges that are already in order need no table of ids, nor a lookup for every pick.
        let in_order = queue.find(&destinations, Test::Descent)?.is_none();
        let mut csr = Self::sorted(queue, (num_src, num_dst), &sources, &destinations, None)?;
        csr.edge_ids.take_if(|_| in_order);
        Ok(Self {
            csr,
            consecutive_ids: true,
        })
    }

    /// Takes a matrix with a row per destination and a column per source.
    pub fn from_csr(
        queue: &mut impl Queue,
        (num_src, num_dst): (usize, usize),
        csr: &Csr<I>,
    ) -> Result<Self> {
        let (rows, columns) = (csr.num_rows(), csr.num_columns());
        ensure!(
            (rows, columns) == (num_dst, num_src),
            Shape,
            "the matrix has {rows} rows and {columns} columns, but needs a row for each of \
             {num_dst} destinations and a column for each of {num_src} sources"
        );
        let consecutive_ids = csr.edge_ids().is_none();
        Ok(Self {
            csr: CsrParts::placed(queue, "the matrix", csr)?,
            consecutive_ids,
        })
    }

    /// The edges of `forward` turned round, with their ids. `counts` are those of the result.
    pub fn reverse_of(
        queue: &mut impl Queue,
        counts: (usize, usize),
        forward: &Relation<I>,
    ) -> Result<Self> {
        let (csr, consecutive_ids) = (&forward.csr, forward.consecutive_ids);
        let rows = queue.repeat::<I>(csr.offsets(), csr.num_entries())?;
        let sources = forward.nodes_of_rows(queue, rows)?;
        let csr = Self::sorted(queue, counts, &sources, csr.columns(), csr.edge_ids())?;
        Ok(Self {
            csr,
            consecutive_ids,
        })
    }

    fn sorted(
        queue: &mut impl Queue,
        (num_src, num_dst): (usize, usize),
        sources: &Buffer<I>,
        destinations: &Buffer<I>,
        edge_ids: Option<&Buffer<u64>>,
    ) -> Result<CsrParts<I>> {
        crate::arrays::offsets_len(queue, num_dst)?;
        let rows = queue.group(destinations, num_dst, sources, edge_ids)?;
        Ok(CsrParts {
            num_columns: num_src,
            offsets: rows.offsets,
            columns: rows.columns,
            edge_ids: Some(rows.edge_ids),
            columns_sorted: false,
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Relation<I: Id> {
    pub name: Arc<str>,
    pub src_type: usize,
    pub dst_type: usize,
    /// The relation that has these edges turned round, with the same ids.
    pub reverse: Option<usize>,
    /// All edges.
    pub csr: Csr<I>,
    pub sparse_rows: Option<SparseRows<I>>,
    pub eligible: Arc<Prepared<I>>,
    pub features: NamedFeatures,
    pub max_in_degree: usize,
    /// Made on first use: for all edges, and for the eligible ones.
    pub(super) pairs: [Arc<OnceLock<Arc<PairIndex<I>>>>; 2],
    consecutive_ids: bool,
    attributes: Attributes,
}

impl<I: Id> Relation<I> {
    pub(super) fn new(
        queue: &mut impl Queue,
        name: Arc<str>,
        (src_type, dst_type): (usize, usize),
        Topology {
            csr,
            consecutive_ids,
        }: Topology<I>,
        sparse_rows: Option<SparseRows<I>>,
    ) -> Result<Self> {
        let (attributes, pairs) = (Attributes::default(), Arc::default());
        let eligible = Arc::new(Prepared::new(queue, &csr, &attributes)?);
        Ok(Self {
            name,
            src_type,
            dst_type,
            reverse: None,
            csr: csr.assume_valid(),
            sparse_rows,
            max_in_degree: eligible.widest as usize,
            eligible,
            features: Vec::new(),
            pairs: [Arc::clone(&pairs), pairs],
            consecutive_ids,
            attributes,
        })
    }

    pub fn has_edge_times(&self) -> bool {
        self.attributes.times.is_some()
    }

    /// The destination node that each of the matrix's `rows` belongs to.
    pub fn nodes_of_rows(&self, queue: &mut impl Queue, rows: Buffer<I>) -> Result<Buffer<I>> {
        match &self.sparse_rows {
            Some(sparse) => queue.gather(&sparse.nodes, &rows),
            None => Ok(rows),
        }
    }

    /// This relation after `set` has changed its attributes.
    pub(super) fn with<Q: Queue>(
        &self,
        queue: &mut Q,
        set: impl FnOnce(&mut Q, &CsrParts<I>, &mut Attributes) -> Result<()>,
    ) -> Result<Arc<Self>> {
        let mut relation = self.clone();
        let csr = CsrParts::placed(queue, "the graph", &self.csr)?;
        set(queue, &csr, &mut relation.attributes)?;
        relation.eligible = Arc::new(Prepared::new(queue, &csr, &relation.attributes)?);
        relation.pairs[1] = Arc::default();
        queue.wait()?;
        Ok(Arc::new(relation))
    }
}

/// One relation of a [`Graph`]. Each `with_` method does for this relation what its namesake on
/// [`Graph`] does for a graph that has only one, and returns the whole graph.
#[derive(Debug)]
pub struct RelationRef<'g, B: Backend, I: Id> {
    pub(super) graph: &'g Graph<B, I>,
    pub(super) number: usize,
}

impl<'g, B: Backend, I: Id> RelationRef<'g, B, I> {
    /// Its name.
    pub fn name(&self) -> &'g str {
        &self.relation().name
    }

    /// The name of the node type that its edges come from.
    pub fn src_type(&self) -> &'g str {
        &self.graph.node_types[self.relation().src_type].name
    }

    /// The name of the node type that its edges lead into.
    pub fn dst_type(&self) -> &'g str {
        &self.graph.node_types[self.relation().dst_type].name
    }

    /// The number of its edges, eligible or not.
    pub fn num_edges(&self) -> usize {
        self.relation().csr.num_entries()
    }

    /// See [`Graph::with_weights`].
    pub fn with_weights<W: Float>(&self, weights: impl Into<Buffer<W>>) -> Result<Graph<B, I>> {
        let weights = weights.into();
        self.attach("weights", weights.len(), |queue, csr, attributes| {
            attributes.weights = Some(prepare::checked_weights(queue, csr, &weights)?);
            Ok(())
        })
    }

    /// See [`Graph::with_tag_bias`].
    pub fn with_tag_bias<T: Integer, W: Float>(
        &self,
        tags: impl Into<Buffer<T>>,
        bias: &[W],
    ) -> Result<Graph<B, I>> {
        let tags = tags.into();
        prepare::checked_bias(bias)?;
        self.attach("tags", tags.len(), |queue, csr, attributes| {
            let tags = prepare::checked_labels(queue, csr, "tags", &tags, bias.len())?;
            let bias = queue.place("bias", &bias.into())?;
            attributes.weights = Some(Reals::new(&queue.gather(&bias, &tags.values)?));
            Ok(())
        })
    }

    /// See [`Graph::with_mask`].
    pub fn with_mask(&self, mask: impl Into<Buffer<bool>>) -> Result<Graph<B, I>> {
        let mask = mask.into().reinterpret();
        self.attach("mask", mask.len(), |queue, csr, attributes| {
            attributes.mask = Some(prepare::by_position(queue, csr, "mask", &mask)?);
            Ok(())
        })
    }

    /// See [`Graph::with_edge_types`].
    pub fn with_edge_types<T: Integer>(
        &self,
        types: impl Into<Buffer<T>>,
        num_types: usize,
    ) -> Result<Graph<B, I>> {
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

    /// See [`Graph::with_edge_times`].
    pub fn with_edge_times<T: Time>(&self, times: impl Into<Buffer<T>>) -> Result<Graph<B, I>> {
        let Times { keys, real } = Times::new("times", &times.into())?;
        time::same_kind("times", real, self.graph.real_times)?;
        let graph = self.attach("times", keys.len(), |queue, csr, attributes| {
            attributes.times = Some(prepare::by_position(queue, csr, "times", &keys)?);
            Ok(())
        })?;
        Ok(Graph {
            real_times: Some(real),
            ..graph
        })
    }

    /// See [`Graph::with_edge_features`].
    pub fn with_edge_features(&self, name: &str, features: Features) -> Result<Graph<B, I>> {
        let (what, rows) = (format!("the table {name:?}"), features.num_rows());
        self.change(&what, rows, |queue, relation| {
            let csr = CsrParts::placed(queue, "the graph", &relation.csr)?;
            prepare::ensure_covered(queue, &csr, &what, rows)?;
            let mut relation = relation.clone();
            attach_features(queue, &mut relation.features, name, features)?;
            Ok(Arc::new(relation))
        })
    }

    fn relation(&self) -> &'g Relation<I> {
        &self.graph.relations[self.number]
    }

    fn attach(
        &self,
        name: &str,
        len: usize,
        set: impl FnOnce(&mut B::Queue, &CsrParts<I>, &mut Attributes) -> Result<()>,
    ) -> Result<Graph<B, I>> {
        self.change(name, len, |queue, relation| relation.with(queue, set))
    }

    /// The graph with this relation as `change` makes it from `len` `name`d values.
    fn change(
        &self,
        name: &str,
        len: usize,
        change: impl FnOnce(&mut B::Queue, &Relation<I>) -> Result<Arc<Relation<I>>>,
    ) -> Result<Graph<B, I>> {
        let (mut graph, relation, edges) = (self.graph.clone(), self.relation(), self.num_edges());
        let changed = || {
            ensure!(
                len <= edges || !relation.consecutive_ids,
                Shape,
                "{name} has {len} elements, but there are {edges} edges"
            );
            change(&mut self.graph.backend.queue(Cores::All)?, relation)
        };
        graph.relations[self.number] =
            changed().map_err(|error| self.graph.in_relation(self.number, error))?;
        Ok(graph)
    }
}
