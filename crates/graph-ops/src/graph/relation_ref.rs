//! A relation's edges and their values, as users read and attach them.

use std::sync::Arc;

use graph_core::parts::TimeValues;
use graph_core::weights::Reals;
use graph_core::{
    Backend, Buffer, Cores, Csr, CsrParts, Features, Float, Id, Integer, Queue, Result, ensure,
};

use super::{Graph, Relation, attach_features};
use crate::arrays;
use crate::attributes::{self, Attributes};
use crate::time::{self, Time, Times};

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

    /// The most of its edges that lead into one node.
    pub fn max_in_degree(&self) -> usize {
        self.relation().max_in_degree
    }

    /// The name of its [reverse](crate::GraphBuilder::reverse), or of the relation whose reverse
    /// it is.
    pub fn reverse(&self) -> Option<&'g str> {
        Some(&self.graph.relations[self.relation().reverse?].name)
    }

    /// Whether its edges have weights or a tag bias.
    pub fn has_weights(&self) -> bool {
        self.relation().attributes.weights.is_some()
    }

    /// Whether its edges have a mask.
    pub fn has_mask(&self) -> bool {
        self.relation().attributes.mask.is_some()
    }

    /// Whether its edges have times of their own.
    pub fn has_times(&self) -> bool {
        self.relation().attributes.times.is_some()
    }

    /// The number of edge types, if its edges have types.
    pub fn num_edge_types(&self) -> Option<usize> {
        Some(self.relation().attributes.labels.as_ref()?.count)
    }

    /// Each edge's type by edge id, if its edges have types, as a new table of `i64` on the host.
    /// [Attach](Self::with_edge_features) that to get the types of a batch's edges.
    ///
    /// # Errors
    ///
    /// `BadOption` unless the edge ids are 0, 1, 2 and so on, in some order.
    pub fn edge_types(&self) -> Result<Option<Features>> {
        let Some(labels) = &self.relation().attributes.labels else {
            return Ok(None);
        };
        let queue = &mut self.graph.backend.queue(Cores::All)?;
        let types = self.relation().by_id(queue, &labels.values)?;
        let types: Buffer<i64> = arrays::cast(queue, &types)?;
        queue.wait()?;
        Features::new(types.download()?, 1)?
            .with_row_shape(&[])
            .map(Some)
    }

    /// As [`edge_types`](Self::edge_types), for the edges' own times: `i64`, or `f64` if they were
    /// given as floats.
    pub fn edge_times(&self) -> Result<Option<Features>> {
        let Some(keys) = &self.relation().attributes.times else {
            return Ok(None);
        };
        let queue = &mut self.graph.backend.queue(Cores::All)?;
        let keys = self.relation().by_id(queue, keys)?;
        queue.wait()?;
        let table = match time::values(&keys, self.graph.real_times == Some(true))? {
            TimeValues::Whole(times) => Features::new(times, 1),
            TimeValues::Real(times) => Features::new(times, 1),
        };
        table?.with_row_shape(&[]).map(Some)
    }

    /// Its tables of features with their names, in the order they were attached.
    pub fn feature_tables(
        &self,
    ) -> impl ExactSizeIterator<Item = (&'g str, &'g Features)> + use<'g, B, I> {
        let tables = self.relation().features.iter();
        tables.map(|(name, table)| (&**name, table))
    }

    /// All its edges, in a matrix with a row for each destination and a column for each source.
    /// It shares the graph's arrays, except that a relation which reaches few nodes gets an offset
    /// for every node. That is `Overflow` if they do not fit in memory.
    pub fn csr(&self) -> Result<Csr<I>> {
        let relation = self.relation();
        if relation.sparse_rows.is_none() {
            return Ok(relation.csr.clone());
        }
        let queue = &mut self.graph.backend.queue(Cores::All)?;
        let mut csr = CsrParts::placed(queue, "the graph", &relation.csr)?;
        let rows = queue.repeat(&csr.offsets, self.num_edges())?;
        let destinations = relation.nodes_of_rows(queue, rows)?;
        let num_dst = self.graph.node_types[relation.dst_type].count;
        csr.offsets = arrays::offsets_of_sorted(queue, &destinations, num_dst)?;
        queue.wait()?;
        Ok(csr.assume_valid())
    }

    /// See [`Graph::with_weights`].
    pub fn with_weights<W: Float>(&self, weights: impl Into<Buffer<W>>) -> Result<Graph<B, I>> {
        let weights = weights.into();
        self.attach("weights", weights.len(), |queue, csr, attributes| {
            attributes.weights = Some(attributes::checked_weights(queue, csr, &weights)?);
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
        attributes::checked_bias(bias)?;
        self.attach("tags", tags.len(), |queue, csr, attributes| {
            let tags = attributes::checked_labels(queue, csr, "tags", &tags, bias.len())?;
            let bias = queue.place("bias", &bias.into())?;
            attributes.weights = Some(Reals::new(&queue.gather(&bias, &tags.values)?));
            Ok(())
        })
    }

    /// See [`Graph::with_mask`]. It holds for the [reverse](crate::GraphBuilder::reverse) too.
    pub fn with_mask(&self, mask: impl Into<Buffer<bool>>) -> Result<Graph<B, I>> {
        let mask = mask.into().reinterpret();
        self.attach_both_ways("mask", mask.len(), |queue, csr, attributes| {
            attributes.mask = Some(attributes::by_position(queue, csr, "mask", &mask)?);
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
        self.attach("types", types.len(), |queue, csr, attributes| {
            attributes.labels = Some(attributes::checked_types(queue, csr, &types, num_types)?);
            Ok(())
        })
    }

    /// See [`Graph::with_edge_times`]. They hold for the [reverse](crate::GraphBuilder::reverse)
    /// too.
    pub fn with_edge_times<T: Time>(&self, times: impl Into<Buffer<T>>) -> Result<Graph<B, I>> {
        let Times { keys, real } = Times::new("times", &times.into())?;
        time::same_kind("times", real, self.graph.real_times)?;
        let graph = self.attach_both_ways("times", keys.len(), |queue, csr, attributes| {
            attributes.times = Some(attributes::by_position(queue, csr, "times", &keys)?);
            Ok(())
        })?;
        Ok(Graph {
            real_times: Some(real),
            ..graph
        })
    }

    /// See [`Graph::with_edge_features`].
    pub fn with_edge_features(&self, name: &str, features: Features) -> Result<Graph<B, I>> {
        let (what, rows) = (format!("the list of rows of {name:?}"), features.num_rows());
        self.change(&what, rows, |queue, relation| {
            let csr = CsrParts::placed(queue, "the graph", &relation.csr)?;
            attributes::ensure_covered(queue, &csr, &what, rows)?;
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

    /// For what hides an edge, which would otherwise come in through its reverse.
    fn attach_both_ways(
        &self,
        name: &str,
        len: usize,
        set: impl Fn(&mut B::Queue, &CsrParts<I>, &mut Attributes) -> Result<()>,
    ) -> Result<Graph<B, I>> {
        let graph = self.attach(name, len, &set)?;
        match self.relation().reverse {
            Some(number) => RelationRef {
                graph: &graph,
                number,
            }
            .attach(name, len, set),
            None => Ok(graph),
        }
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
