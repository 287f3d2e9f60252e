//! A relation's edges and their values, as users read and attach them.

use std::sync::Arc;

use graph_core::parts::TimeValues;
use graph_core::weights::Reals;
use graph_core::{
    ArrayOps, Backend, Buffer, Cores, Csr, CsrParts, Element, Features, Float, Id, Integer,
    MemoryOps, Number, Queue, Result, ensure, host,
};

use super::{Graph, Relation, attach_features, suggest_host_memory, with_graph_queue};
use crate::arrays::time::{Time, Times};
use crate::graph::attributes::{self, Attributes};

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

/// The attributes that hide edges from sampling. They are also applied to reverse relations,
/// through which a hidden edge would otherwise leak into a batch.
#[derive(Clone, Copy)]
enum Hiding {
    Mask,
    Times,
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

    /// See [`Graph::with_weights`].
    pub fn with_weights<W: Float>(&self, weights: impl Into<Buffer<W>>) -> Result<Graph<B, I>> {
        let weights = weights.into();
        if let Some(graph) = self.on_host(|it| it.with_weights(&weights)) {
            return graph;
        }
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
        if let Some(graph) = self.on_host(|it| it.with_tag_bias(&tags, bias)) {
            return graph;
        }
        attributes::checked_bias(bias)?;
        self.attach("tags", tags.len(), |queue, csr, attributes| {
            let tags = attributes::checked_labels(queue, csr, "tags", &tags, bias.len())?;
            let bias = queue.place("bias", &bias.into())?;
            attributes.weights = Some(Reals::new(&queue.gather(&bias, &tags.values)?));
            Ok(())
        })
    }

    /// See [`Graph::with_mask`]. The mask also applies to the
    /// [reverse](crate::GraphBuilder::reverse), and to any relation that has exactly these edges in
    /// the opposite direction and no mask of its own.
    pub fn with_mask(&self, mask: impl Into<Buffer<bool>>) -> Result<Graph<B, I>> {
        let mask = mask.into();
        if let Some(graph) = self.on_host(|it| it.with_mask(&mask)) {
            return graph;
        }
        let mut mask = mask.reinterpret();
        if let Some(twins) = self.relation().twins()?
            && mask.len() == self.num_edges()
        {
            mask = twins.hide_both(&mask.to_host()?)?;
        }
        self.attach_both_ways(Hiding::Mask, "mask", &mask, |attributes, mask| {
            attributes.mask = Some(mask);
        })
    }

    /// See [`Graph::with_edge_types`].
    pub fn with_edge_types<T: Integer>(
        &self,
        types: impl Into<Buffer<T>>,
        num_types: usize,
    ) -> Result<Graph<B, I>> {
        let types = types.into();
        if let Some(graph) = self.on_host(|it| it.with_edge_types(&types, num_types)) {
            return graph;
        }
        self.attach("types", types.len(), |queue, csr, attributes| {
            attributes.labels = Some(attributes::checked_types(queue, csr, &types, num_types)?);
            Ok(())
        })
    }

    /// See [`Graph::with_edge_times`]. Like a [mask](Self::with_mask), the times also apply to the
    /// reverse.
    pub fn with_edge_times<T: Time>(&self, times: impl Into<Buffer<T>>) -> Result<Graph<B, I>> {
        self.with_checked_times(Times::new("times", &times.into())?)
    }

    /// As [`with_edge_times`](Self::with_edge_times), for times of any scale.
    #[doc(hidden)]
    pub fn with_checked_times(&self, times: Times) -> Result<Graph<B, I>> {
        if let Some(graph) = self.on_host(|it| it.with_checked_times(times.clone())) {
            return graph;
        }
        let set = |attributes: &mut Attributes, keys| {
            (attributes.times, attributes.clock) = (Some(keys), Some(times.clock));
        };
        let graph = self.attach_both_ways(Hiding::Times, "times", &times.keys, set)?;
        graph.with_one_scale()
    }

    /// See [`Graph::with_edge_features`].
    pub fn with_edge_features(&self, name: &str, features: Features) -> Result<Graph<B, I>> {
        Ok(self.replaced(self.with_table(name, features)?))
    }

    pub(super) fn with_table(&self, name: &str, features: Features) -> Result<Relation<I>> {
        let (what, rows) = (format!("the list of rows of {name:?}"), features.num_rows());
        self.changed(&what, rows, |queue, relation| {
            if !relation.consecutive_ids || rows < self.num_edges() {
                (self.graph).ensure_whole(format_args!(
                    "the table {name:?}, whose rows are not just its edges,"
                ))?;
                with_graph_queue!(self.graph.backend, queue => {
                    let csr = relation.csr.parts(queue)?;
                    attributes::ensure_covered(queue, &csr, &what, rows)
                })?;
            }
            let mut relation = relation.clone();
            attach_features(queue, &mut relation.features, name, features)?;
            Ok(relation)
        })
    }

    fn relation(&self) -> &'g Relation<I> {
        &self.graph.relations[self.number]
    }

    /// The result of `change` on the CPU, if the graph stays in host memory.
    fn on_host(
        &self,
        change: impl FnOnce(RelationRef<'_, B::Host, I>) -> Result<Graph<B::Host, I>>,
    ) -> Option<Result<Graph<B, I>>> {
        let changed =
            change(RelationRef::new(&self.graph.on_host()?, self.number).alone(self.alone));
        Some(changed.map(|graph| graph.with_backend(self.graph.backend.clone())))
    }

    fn attach(
        &self,
        name: &str,
        len: usize,
        set: impl FnOnce(&mut B::Queue, &CsrParts<I>, &mut Attributes) -> Result<()>,
    ) -> Result<Graph<B, I>> {
        let changed = self.changed(name, len, |queue, relation| relation.with(queue, set))?;
        Ok(self.replaced(changed))
    }

    /// Attaches `values`, which are listed by edge id, to this relation and to its reverses. `set`
    /// gets them in each relation's storage order.
    fn attach_both_ways<T: Number>(
        &self,
        what: Hiding,
        name: &str,
        values: &Buffer<T>,
        set: impl Fn(&mut Attributes, Buffer<T>),
    ) -> Result<Graph<B, I>> {
        let mut graph = self.graph.clone();
        let mut in_storage_order = None;
        for number in [self.number].into_iter().chain(self.relation().reverse) {
            graph = RelationRef::new(&graph, number).attach(
                name,
                values.len(),
                |queue, csr, attributes| {
                    let values = attributes::by_position(queue, csr, name, values)?;
                    in_storage_order.get_or_insert_with(|| values.clone());
                    set(attributes, values);
                    Ok(())
                },
            )?;
            graph
                .relations
                .change(number, |it| it.inherited[what as usize] = false);
        }
        let Some(values) = in_storage_order.filter(|_| !self.alone && graph.relations.len() > 1)
        else {
            return Ok(graph);
        };
        let queue = &mut graph.backend.queue(Cores::All)?;
        for number in self.graph.reverses_by_content(self.number)? {
            let reverse = &graph.relations[number];
            let has_own = match what {
                Hiding::Mask => reverse.attributes.mask.is_some(),
                Hiding::Times => reverse.attributes.times.is_some(),
            } && !reverse.inherited[what as usize];
            if has_own || reverse.reverse.is_some() {
                continue;
            }
            let counterparts =
                graph.counterparts(queue, [self.number, number], matches!(what, Hiding::Mask))?;
            let mut reverse = reverse.with(queue, |queue, _, attributes| {
                set(attributes, queue.gather(&values, &counterparts)?);
                Ok(())
            })?;
            reverse.inherited[what as usize] = true;
            graph.relations.set(number, reverse);
        }
        Ok(graph)
    }

    /// The graph with `relation` in place of this one.
    fn replaced(&self, relation: Relation<I>) -> Graph<B, I> {
        let mut graph = self.graph.clone();
        // New times would match parallel edges to their reverses differently.
        graph.reverse_ids = Arc::default();
        graph.relations.set(self.number, relation);
        graph
    }

    /// The result of `change` for this relation. First checks that the argument `name`, which has
    /// `len` values, has no more values than there are edge ids.
    fn changed(
        &self,
        name: &str,
        len: usize,
        change: impl FnOnce(&mut B::Queue, &Relation<I>) -> Result<Relation<I>>,
    ) -> Result<Relation<I>> {
        let (relation, edges) = (self.relation(), self.num_edges());
        let changed = || {
            ensure!(
                len <= edges || !relation.consecutive_ids,
                Shape,
                "{name} has {len} elements, but there are {edges} edges"
            );
            change(&mut self.graph.backend.queue(Cores::All)?, relation)
        };
        changed().map_err(|error| {
            self.graph
                .in_relation(self.number, suggest_host_memory(error))
        })
    }
}

/// A table with one value in each row.
fn list<T: Element>(values: impl Into<Buffer<T>>) -> Result<Option<Features>> {
    Features::list(values).map(Some)
}
