//! A relation's edges and their values, as users read them.

mod attach;

use graph_core::parts::TimeValues;
use graph_core::{
    Backend, Buffer, Csr, Element, Features, Id, MemoryOps, Number, Queue, Result, host,
};

use super::{Graph, Relation, with_graph_queue};
use crate::arrays::time::Times;
use crate::graph::attributes::Attributes;

/// One relation of a [`Graph`]. Each `with_` method works like the [`Graph`] method of the same
/// name, but applies to this relation. It returns the whole graph.
#[derive(Debug)]
pub struct RelationRef<'g, B: Backend, I: Id> {
    graph: &'g Graph<B, I>,
    number: usize,
    /// If set, a mask or times are not copied to relations that hold the reversed edges without
    /// having been built as this one's reverse.
    alone: bool,
}

impl<'g, B: Backend, I: Id> RelationRef<'g, B, I> {
    pub(super) fn new(graph: &'g Graph<B, I>, number: usize) -> Self {
        Self {
            graph,
            number,
            alone: false,
        }
    }

    /// Makes a mask or times apply only to this relation and to one that was built as its reverse.
    /// PyG and DGL treat their edge types that way, and the drop-in replacements for their loaders
    /// must give the same batches.
    #[doc(hidden)]
    #[must_use]
    pub fn alone(self, alone: bool) -> Self {
        Self { alone, ..self }
    }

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
        self.relation().num_edges()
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
        self.relation().has_times()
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
        let types = self.by_id(&labels.values)?;
        list(host::collect(types.host().iter().copied().map(i64::from))?)
    }

    /// As [`edge_types`](Self::edge_types), for the mask: a `bool` that is true for each edge that
    /// may be sampled.
    pub fn edge_mask(&self) -> Result<Option<Features>> {
        let Some(mask) = &self.relation().attributes.mask else {
            return Ok(None);
        };
        let mask = self.by_id(mask)?;
        list(host::collect(mask.host().iter().map(|&byte| byte != 0))?)
    }

    /// As [`edge_types`](Self::edge_types), for the edges' own times: `i64`, or `f64` if the graph
    /// has times that are floats, or dates with fractions of a second.
    pub fn edge_times(&self) -> Result<Option<Features>> {
        let Some(times) = self.times_by_id()? else {
            return Ok(None);
        };
        times.table(times.clock.is_whole()).map(Some)
    }

    /// As [`edge_times`](Self::edge_times), but with dates as counts of ticks, and how many ticks
    /// make a second.
    #[doc(hidden)]
    pub fn exact_edge_times(&self) -> Result<Option<(Features, u64)>> {
        let Some(times) = self.times_by_id()? else {
            return Ok(None);
        };
        let table = match times.values()? {
            TimeValues::Whole(times) => list(times),
            TimeValues::Real(times) => list(times),
        };
        Ok(table?.zip(Some(times.clock.scale.ticks_per_second())))
    }

    fn times_by_id(&self) -> Result<Option<Times>> {
        let Attributes { times, clock, .. } = &self.relation().attributes;
        let keys = times.as_ref().map(|keys| self.by_id(keys)).transpose()?;
        Ok(keys.zip(*clock).map(|(keys, clock)| Times { keys, clock }))
    }

    /// A copy on the host of `values`, which are in storage order, in the order of the edge ids.
    fn by_id<T: Number>(&self, values: &Buffer<T>) -> Result<Buffer<T>> {
        with_graph_queue!(self.graph.backend, queue => {
            let values = self.relation().by_id(queue, values)?;
            queue.wait().and_then(|()| values.download())
        })
    }

    /// Its tables of features with their names, in the order they were attached. Those that it shares
    /// with its [reverse](crate::GraphBuilder::reverse) come last.
    pub fn feature_tables(
        &self,
    ) -> impl ExactSizeIterator<Item = (&'g str, &'g Features)> + use<'g, B, I> {
        let tables = self.graph.edge_tables(self.number);
        Vec::from_iter(tables.map(|(name, table)| (&**name, table))).into_iter()
    }

    /// How many of its [tables](Self::feature_tables) were attached to it, and not to its reverse.
    #[doc(hidden)]
    pub fn num_own_tables(&self) -> usize {
        self.relation().features.len()
    }

    /// The source and the destination of each edge, by edge id, in new arrays on the host.
    ///
    /// # Errors
    ///
    /// `BadOption` unless the edge ids are 0, 1, 2 and so on, in some order.
    pub fn edges(&self) -> Result<(Buffer<I>, Buffer<I>)> {
        with_graph_queue!(self.graph.backend, queue => self.relation().ends_by_id(queue))
    }

    /// For each node of the destination type, how many of these edges lead into it, eligible or not.
    /// The array is new, and on the host.
    pub fn in_degrees(&self) -> Result<Buffer<u64>> {
        let nodes = self.graph.node_types[self.relation().dst_type].count;
        self.relation().in_degrees(nodes)
    }

    /// As [`in_degrees`](Self::in_degrees), for the edges that leave each node of the source type.
    pub fn out_degrees(&self) -> Result<Buffer<u64>> {
        with_graph_queue!(self.graph.backend, queue => self.relation().out_degrees(queue))
    }

    /// All its edges, in a matrix with a row for each destination and a column for each source.
    ///
    /// The matrix shares the graph's arrays where it can. But if the graph had to sort the edges,
    /// it holds their sources and ids in a narrower form, so those are copied. And a relation that
    /// reaches few nodes stores offsets only for those, so a full list of offsets is built for it.
    /// Either fails with `Overflow` if it does not fit in memory.
    pub fn csr(&self) -> Result<Csr<I>> {
        with_graph_queue!(self.graph.backend, queue => self.full_csr(queue))
    }

    fn full_csr(&self, queue: &mut impl Queue) -> Result<Csr<I>> {
        let relation = self.relation();
        let mut csr = relation.csr.parts(queue)?;
        csr.offsets =
            relation.full_offsets(queue, self.graph.node_types[relation.dst_type].count)?;
        queue.wait()?;
        Ok(csr.assume_valid())
    }

    fn relation(&self) -> &'g Relation<I> {
        &self.graph.relations[self.number]
    }
}

/// A table with one value in each row.
fn list<T: Element>(values: impl Into<Buffer<T>>) -> Result<Option<Features>> {
    Features::list(values).map(Some)
}
