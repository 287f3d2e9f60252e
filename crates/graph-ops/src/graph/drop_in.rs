//! Changes to a graph that only the Python package needs, for graphs with many edge types.

use std::collections::HashMap;
use std::sync::Arc;

use graph_core::{Backend, Features, Id, Result, ensure};

use super::{Graph, NodeTypeRef, RelationRef, Relations};

/// A feature table with the name of its node type or relation, and its own name.
type Table<'a> = (&'a str, &'a str, Features);

impl<B: Backend, I: Id> Graph<B, I> {
    /// Attaches many feature tables. Attaching them one by one would copy the graph's list of
    /// relations for each.
    #[doc(hidden)]
    pub fn with_tables(&self, of_nodes: Vec<Table<'_>>, of_edges: Vec<Table<'_>>) -> Result<Self> {
        let mut graph = self.clone();
        let numbers: HashMap<_, _> = self
            .node_types
            .iter()
            .map(|it| &*it.name)
            .zip(0..)
            .collect();
        for (owner, name, features) in of_nodes {
            let known = numbers.get(owner).copied();
            let number = known.map_or_else(|| self.node_type_number(Some(owner)), Ok)?;
            let nodes = NodeTypeRef {
                graph: &graph,
                number,
            };
            graph.node_types[number] = nodes.with_table(name, features)?;
        }
        for (owner, name, features) in of_edges {
            let number = self.relation_number(Some(owner))?;
            let relation = RelationRef::new(&graph, number).with_table(name, features)?;
            graph.relations.set(number, relation);
        }
        Ok(graph)
    }

    /// Adds a relation without edges, since PyG predicts links of types that a graph lacks.
    #[doc(hidden)]
    pub fn with_empty_relation(&self, names: (&str, &str, &str)) -> Result<Self> {
        ensure!(
            self.relation_number(Some(names.1)).is_err(),
            Duplicate,
            "the graph has a relation {:?} already",
            names.1
        );
        let mut builder = Self::builder(&self.backend);
        for nodes in &self.node_types {
            builder = builder.node_type(&nodes.name, nodes.count);
        }
        let empty = builder.relation(names, Vec::new(), Vec::new()).build()?;
        let mut graph = self.clone();
        graph.relations = Relations::new([&*self.relations, &*empty.relations].concat());
        graph.reverse_ids = Arc::default();
        Ok(graph)
    }
}
