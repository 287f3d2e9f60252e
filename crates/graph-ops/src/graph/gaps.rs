//! Telling real nodes from unused ids, in a graph whose node count was inferred from a file.

use graph_core::{Backend, Buffer, Id, Result};

use super::Graph;

impl<B: Backend, I: Id> Graph<B, I> {
    /// Which nodes of a type exist, or `None` if all do. If the count was inferred from a file's
    /// largest id, a node exists only if it is an end of some edge, whether or not that edge is
    /// eligible.
    pub(crate) fn existing_nodes(&self, node_type: usize) -> Result<Option<Buffer<bool>>> {
        let nodes = &self.node_types[node_type];
        if !nodes.inferred_count || nodes.existing.get().is_some() {
            return Ok(nodes.existing.get().cloned().flatten());
        }
        graph_core::host::ensure_room(nodes.count)?;
        let mut is_named = vec![false; nodes.count];
        for relation in self.relations.iter() {
            relation.for_each_edge(|src, dst, _| {
                for (node, its_type) in [(src, relation.src_type), (dst, relation.dst_type)] {
                    if its_type == node_type {
                        is_named[node as usize] = true;
                    }
                }
            })?;
        }
        let existing = is_named.contains(&false).then(|| is_named.into());
        Ok(nodes.existing.get_or_init(|| existing).clone())
    }
}
