//! The node type that `--node-type` names, or else the graph's only one.

use anyhow::{Context, Result, bail};
use graph_sampling::io::GraphFile;

pub fn name<'a>(file: &'a GraphFile, given: Option<&'a str>) -> Result<&'a str> {
    match (given, &Vec::from_iter(file.node_type_names())[..]) {
        (Some(name), _) => file.node_count(name).map(|_| name).context("--node-type"),
        (None, [only]) => Ok(only),
        (None, names) => bail!(
            "the graph has {} node types, so choose one with --node-type, such as {:?}",
            names.len(),
            names.first().unwrap_or(&"")
        ),
    }
}
