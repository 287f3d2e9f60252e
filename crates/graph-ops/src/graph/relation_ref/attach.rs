//! Attaching values to a relation's edges, and to their reverses where a value hides an edge.

use std::sync::Arc;

use graph_core::weights::Reals;
use graph_core::{
    ArrayOps, Backend, Buffer, Cores, CsrParts, Features, Float, Id, Integer, MemoryOps, Number,
    Result, ensure,
};

use super::RelationRef;
use crate::arrays::time::{Time, Times};
use crate::graph::attributes::{self, Attributes};
use crate::graph::{Graph, Relation, attach_features, suggest_host_memory, with_graph_queue};

/// The attributes that hide edges from sampling. They are also applied to reverse relations,
/// through which a hidden edge would otherwise leak into a batch.
#[derive(Clone, Copy)]
enum Hiding {
    Mask,
    Times,
}

impl<B: Backend, I: Id> RelationRef<'_, B, I> {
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

    pub(in crate::graph) fn with_table(
        &self,
        name: &str,
        features: Features,
    ) -> Result<Relation<I>> {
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
