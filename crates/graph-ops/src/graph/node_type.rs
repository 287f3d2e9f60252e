//! A kind of node, and the values attached to its nodes.

use std::sync::{Arc, OnceLock};

use graph_core::{Backend, Buffer, Cores, Features, Id, Result, ensure};

use super::time_tables::TimeTables;
use super::{Graph, NamedFeatures, attach_features, suggest_host_memory};
use crate::arrays::time::{Time, Times};

#[derive(Clone, Debug)]
pub(crate) struct NodeType {
    pub name: Arc<str>,
    pub count: usize,
    pub times: Option<Times>,
    pub(super) time_tables: TimeTables,
    pub features: NamedFeatures,
    /// Whether the count was inferred as a file's largest id plus 1, so that some ids may be
    /// unused.
    pub inferred_count: bool,
    /// Which nodes have an edge, or `None` if all do. It is computed on first use.
    pub(super) existing: Arc<OnceLock<Option<Buffer<bool>>>>,
}

impl NodeType {
    pub(super) fn new(name: Arc<str>, count: usize) -> Self {
        Self {
            name,
            count,
            times: None,
            time_tables: TimeTables::default(),
            features: Vec::new(),
            inferred_count: false,
            existing: Arc::default(),
        }
    }

    pub fn ensure_one_per_node(&self, what: &str, len: usize, units: &str) -> Result<()> {
        let (nodes, name) = (self.count, &self.name);
        ensure!(
            len == nodes,
            Shape,
            "{what} has {len} {units}, but there are {nodes} nodes of type {name:?}"
        );
        Ok(())
    }
}

/// One node type of a [`Graph`]. Each `with_` method works like the [`Graph`] method of the same
/// name, but applies to this type. It returns the whole graph.
#[derive(Debug)]
pub struct NodeTypeRef<'g, B: Backend, I: Id> {
    pub(super) graph: &'g Graph<B, I>,
    pub(super) number: usize,
}

impl<'g, B: Backend, I: Id> NodeTypeRef<'g, B, I> {
    /// Its name.
    pub fn name(&self) -> &'g str {
        &self.nodes().name
    }

    /// The number of its nodes.
    pub fn num_nodes(&self) -> usize {
        self.nodes().count
    }

    /// Whether its nodes have times.
    pub fn has_times(&self) -> bool {
        self.nodes().times.is_some()
    }

    /// Its tables of features with their names, in the order they were attached.
    pub fn feature_tables(
        &self,
    ) -> impl ExactSizeIterator<Item = (&'g str, &'g Features)> + use<'g, B, I> {
        let tables = self.nodes().features.iter();
        tables.map(|(name, table)| (&**name, table))
    }

    /// See [`Graph::with_node_times`].
    pub fn with_node_times<T: Time>(&self, times: impl Into<Buffer<T>>) -> Result<Graph<B, I>> {
        self.with_checked_times(Times::new("times", &times.into())?)
    }

    /// As [`with_node_times`](Self::with_node_times), for times of any scale.
    #[doc(hidden)]
    pub fn with_checked_times(&self, times: Times) -> Result<Graph<B, I>> {
        if let Some(graph) = &self.graph.on_host() {
            let number = self.number;
            let changed = NodeTypeRef { graph, number }.with_checked_times(times)?;
            return Ok(changed.with_backend(self.graph.backend.clone()));
        }
        self.nodes()
            .ensure_one_per_node("times", times.len(), "elements")?;
        let mut graph = self.graph.clone();
        (graph.set_node_times(self.number, times)).map_err(suggest_host_memory)?;
        graph.with_one_scale()
    }

    /// See [`Graph::with_node_features`].
    pub fn with_node_features(&self, name: &str, features: Features) -> Result<Graph<B, I>> {
        let mut graph = self.graph.clone();
        graph.node_types[self.number] = self.with_table(name, features)?;
        Ok(graph)
    }

    pub(super) fn with_table(&self, name: &str, features: Features) -> Result<Arc<NodeType>> {
        self.nodes().ensure_one_per_node(
            &format!("the table {name:?}"),
            features.num_rows(),
            "rows",
        )?;
        self.graph.pin_before_tables();
        let queue = &mut self.graph.backend.queue(Cores::One)?;
        let mut node_type = self.nodes().clone();
        attach_features(queue, &mut node_type.features, name, features)?;
        Ok(Arc::new(node_type))
    }

    fn nodes(&self) -> &'g NodeType {
        &self.graph.node_types[self.number]
    }
}
