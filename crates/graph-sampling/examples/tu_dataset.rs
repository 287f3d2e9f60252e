//! Batches the graphs of a dataset in the TU format, and takes the batch apart again.
//!
//!     cargo run --release --example tu_dataset -- FOLDER
//!
//! `NAME_A.txt` in the folder has a line `source, destination` for each edge, and
//! `NAME_graph_indicator.txt` a line with the graph of each node. Both count from 1.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use graph_sampling::ops::{self, CooGraph};
use graph_sampling::{Backend, default_backend};

fn main() -> Result<()> {
    let folder = std::env::args_os().nth(1);
    let folder = PathBuf::from(folder.context("usage: tu_dataset FOLDER")?);
    let backend = default_backend()?;
    let graph_of_node = read_numbers(&folder, "_graph_indicator.txt")?;
    let ends = read_numbers(&folder, "_A.txt")?;
    let graphs = split(&backend, &graph_of_node, &ends)?;

    let batch = ops::batch_graphs(&backend, &graphs)?;
    let whole = batch.graph();
    let (nodes, edges) = (whole.num_nodes(), whole.num_edges());
    let connected = ops::count_unique(&backend, edge_list(whole)?.concat())?;
    println!(
        "batched {} graphs: {nodes} nodes ({} isolated), {edges} edges",
        batch.num_graphs(),
        nodes - connected
    );
    ensure!(batch.graph_numbers(&backend, 0)?.to_vec()? == graph_of_node);
    println!("every node has the graph number that the file gives it");

    let again = ops::unbatch_graphs(&backend, &batch)?;
    ensure!(again.len() == graphs.len());
    for (after, before) in again.iter().zip(&graphs) {
        ensure!(after.num_nodes() == before.num_nodes());
        ensure!(edge_list(after)? == edge_list(before)?);
    }
    println!(
        "unbatched {} graphs, each equal to its original",
        again.len()
    );
    Ok(())
}

/// The sources and the destinations.
fn edge_list(graph: &CooGraph<u32>) -> Result<[Vec<u32>; 2]> {
    let edges = graph.edges().context("the graph is not homogeneous")?;
    Ok([edges.rows().to_vec()?, edges.columns().to_vec()?])
}

/// The dataset's graphs, each with its nodes numbered from 0.
fn split(
    backend: &impl Backend,
    graph_of_node: &[u32],
    ends: &[u32],
) -> Result<Vec<CooGraph<u32>>> {
    let members: Vec<_> = graph_of_node.chunk_by(u32::eq).collect();
    let mut first_nodes = vec![0];
    for (graph, nodes) in members.iter().enumerate() {
        let (node, named) = (first_nodes[graph] + 1, nodes[0] as usize + 1);
        ensure!(
            named == graph + 1,
            "node {node} is in graph {named}, out of order"
        );
        first_nodes.push(first_nodes[graph] + nodes.len() as u32);
    }

    let (pairs, []) = ends.as_chunks() else {
        anyhow::bail!("an edge has only one end");
    };
    let mut lists = vec![(Vec::new(), Vec::new()); members.len()];
    for (line, &[source, destination]) in (1..).zip(pairs) {
        let graph = graph_of_node.get(source as usize);
        let graph = graph.filter(|&graph| Some(graph) == graph_of_node.get(destination as usize));
        let graph = *graph.with_context(|| format!("edge {line} is not inside a graph"))? as usize;
        lists[graph].0.push(source - first_nodes[graph]);
        lists[graph].1.push(destination - first_nodes[graph]);
    }
    let mut graphs = Vec::new();
    for (nodes, (sources, destinations)) in members.iter().zip(lists) {
        graphs.push(CooGraph::from_edges(
            backend,
            nodes.len(),
            sources,
            destinations,
        )?);
    }
    Ok(graphs)
}

/// All numbers in the file whose name ends in `suffix`, counted from 0.
fn read_numbers(folder: &Path, suffix: &str) -> Result<Vec<u32>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot list {folder:?}"))?;
    let mut paths = entries.flatten().map(|entry| entry.path());
    let path = paths.find(|path| path.to_string_lossy().ends_with(suffix));
    let path = path.with_context(|| format!("{folder:?} has no *{suffix}"))?;
    let number = |word: &str| {
        let number = word.parse::<u32>().ok().and_then(|n| n.checked_sub(1));
        number.with_context(|| format!("{word:?} in {path:?} is not a number from 1 up"))
    };
    let text = fs::read_to_string(&path)?.replace(',', " ");
    text.split_whitespace().map(number).collect()
}
