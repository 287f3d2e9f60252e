//! The node type that `--node-type` names, or else the graph's only one.

use anyhow::{Context, Result, ensure};
use graph_sampling::io::{GraphFile, IdTable};
use graph_sampling::{Backend, Graph, Id, NodeTypeRef};

pub fn find<'g, B: Backend, I: Id>(
    graph: &'g Graph<B, I>,
    name: Option<&str>,
) -> Result<NodeTypeRef<'g, B, I>> {
    let names: Vec<_> = graph.node_types().map(|nodes| nodes.name()).collect();
    ensure!(
        name.is_some() || names.len() == 1,
        "the graph has {} node types, so choose one with --node-type, such as {:?}",
        names.len(),
        names[0]
    );
    graph
        .node_type(name.unwrap_or(names[0]))
        .context("--node-type")
}

/// The id table of the node type that [`find`] will give for the graph of `file`.
pub fn id_table(file: &GraphFile, name: Option<&str>) -> Option<IdTable> {
    let name = name.or_else(|| file.node_type_names().next());
    file.id_table_of(name?).cloned()
}
