//! The feature tables that `convert` attaches to nodes.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use graph_sampling::io::{GraphFile, GraphReader, IdTable, Storage, read_seeds};
use graph_sampling::{Buffer, ErrorKind, Features, reserve};

use crate::args::{ConvertArgs, NamedFile};
use crate::node_type;

const HINT_FOR_IDS_FROM_ONE: &str = "Small whole ids are used as they are, so there is a node 0 \
    even if they count from 1. Give every node a row, or add --named-ids and --feature-ids to have \
    only the nodes that edges name";

pub const NEEDS_IDS: &str = "the graph's ids are names or far apart, so nothing says which row of \
    --node-features is whose: list each row's id in a file, and give that as --feature-ids";

pub type Table<'a> = (&'a NamedFile, Features);

/// Maps the files, so that they may exceed memory.
pub fn open(files: &[NamedFile]) -> Result<Vec<Table<'_>>> {
    let mut tables: Vec<Table> = Vec::new();
    for file in files {
        let name = &file.name;
        ensure!(
            tables.iter().all(|(other, _)| other.name != *name),
            "--node-features has two tables called {name:?}"
        );
        tables.push((
            file,
            GraphReader::new().mmap(true).read_features(&file.path)?,
        ));
    }
    Ok(tables)
}

/// The name of the chosen node type, and `tables` with their rows in the order of its nodes.
pub fn in_order<'a>(
    file: &GraphFile,
    tables: Vec<Table<'a>>,
    storage: &Storage,
    args: &ConvertArgs,
) -> Result<(String, Vec<(&'a str, Features)>)> {
    let mut ordered = Vec::new();
    if tables.is_empty() {
        return Ok((String::new(), ordered));
    }
    let node_type = node_type::name(file, args.node_type.as_deref())?;
    let (num_nodes, ids) = (file.node_count(node_type)?, file.id_table_of(node_type));
    let order = match &args.feature_ids {
        Some(path) => Some(node_of_each_row(path, num_nodes, ids)?),
        None if ids.is_some() => bail!(NEEDS_IDS),
        None => None,
    };
    for (NamedFile { name, path }, mut table) in tables {
        let (path, rows) = (path.display(), table.num_rows());
        let hint = match order.is_none() {
            true if rows > num_nodes => {
                format!(". If the last nodes have no edges, add --num-nodes {rows}")
            }
            true if rows + 1 == num_nodes => format!(". {HINT_FOR_IDS_FROM_ONE}"),
            true => String::new(),
            false => ", one for each id in --feature-ids".to_owned(),
        };
        ensure!(
            rows == num_nodes,
            "{path} has {rows} rows, but there are {num_nodes} nodes{hint}"
        );
        if let Some(order) = &order {
            let moved = storage.reorder(&table, &order.to_host()?);
            table = moved.with_context(|| format!("cannot put {path} in order"))?;
        }
        ordered.push((&name[..], table));
    }
    Ok((node_type.to_owned(), ordered))
}

/// The node of each row of the feature files, from the `--feature-ids` file at `path`.
fn node_of_each_row(path: &Path, num_nodes: usize, ids: Option<&IdTable>) -> Result<Buffer<u64>> {
    let nodes = read_seeds::<u64>(path, num_nodes, ids).map_err(|error| {
        let hint = match error.kind() {
            ErrorKind::NotListed => {
                ". A node without an edge is not in the graph: take out its id and its rows"
            }
            ErrorKind::OutOfRange => {
                ". If the last nodes have no edges, add --num-nodes with the largest id plus 1"
            }
            _ => "",
        };
        anyhow!("--feature-ids: {error}{hint}")
    })?;
    let path = path.display();
    let id = |node: usize| {
        ids.and_then(|ids| ids.get(node))
            .unwrap_or(node.to_string().into())
    };
    let mut rows = Vec::new();
    reserve(&mut rows, num_nodes)?;
    rows.resize(num_nodes, u64::MAX);
    for (row, &node) in (0..).zip(&*nodes.to_host()?) {
        let earlier = std::mem::replace(&mut rows[node as usize], row);
        ensure!(
            earlier == u64::MAX,
            "{path} gives both row {earlier} and row {row} the id {:?}",
            id(node as usize)
        );
    }
    if let Some(node) = rows.iter().position(|&row| row == u64::MAX) {
        bail!(
            "{path} lists {} ids, but must list each of the {num_nodes} nodes, and lacks {:?}. {}",
            nodes.len(),
            id(node),
            ids.map_or(HINT_FOR_IDS_FROM_ONE, |_| "Give every node a row")
        );
    }
    Ok(nodes)
}
