//! Gives the sources and the destinations node types of their own.

use graph_core::host::HostMemory;
use graph_core::{Result, ensure};

use super::Names;
use crate::{Destinations, Edges, GraphArrays, Ids, Nodes, OptionName, ReadOptions};

/// The names of the two node types, unless the file has others.
pub const SIDES: [&str; 2] = ["src", "dst"];

/// Splits the one node type of `graph`. Each side has only the ids that occur on it.
pub fn split(graph: &mut GraphArrays, names: [&str; 2], options: &ReadOptions) -> Result<()> {
    let (shared, edges) = (&graph.node_types[0], &mut graph.relations[0]);
    let (src, sources) = side(shared, names[0], &edges.sources, options)?;
    let destinations = edges.destinations.listed(&options.storage)?;
    let (dst, destinations) = side(shared, names[1], &destinations, options)?;
    (edges.sources, edges.destinations) = (sources, Destinations::Listed(destinations));
    (edges.ends, graph.node_types) = ([0, 1], vec![src, dst]);
    Ok(())
}

fn side(shared: &Nodes, name: &str, ids: &Ids, options: &ReadOptions) -> Result<(Nodes, Ids)> {
    let (mut numbers, mut names) = (HostMemory::<u64>::zeroed(shared.count)?, Names::default());
    ids.iter().for_each(|node| numbers[node as usize] = 1);
    for (node, number) in numbers.iter_mut().enumerate().filter(|(_, it)| **it == 1) {
        let id = match &shared.id_table {
            Some(table) => table.spelling(node),
            None => node.to_string().into_bytes().into(),
        };
        *number = names.add(&id)? as u64;
    }
    let (table, order) = match options.named_ids {
        true => (names.into_table()?, None),
        false => names.into_ordered()?,
    };
    let number = |node: u64| {
        let number = numbers[node as usize];
        order.as_ref().map_or(number, |it| it[number as usize])
    };
    let ids = Ids::collect(
        ids.count(),
        table.len(),
        ids.iter().map(number),
        &options.storage,
    )?;
    Ok((Nodes::listed(name, table), ids))
}

/// Finishes the graph of a matrix of this `shape`. If it is to be bipartite, its rows and its
/// columns become two node types, which need no id tables.
pub fn as_matrix(
    mut graph: GraphArrays,
    shape: [u64; 2],
    format: &str,
    options: &ReadOptions,
) -> Result<GraphArrays> {
    if options.bipartite() {
        let (edges, counts) = (&mut graph.relations[0], shape.map(|size| size as usize));
        ensure!(
            !edges.undirected,
            BadOption,
            "{} does not apply to a symmetric matrix",
            options.spelling.name(OptionName::Bipartite)
        );
        edges.join([0, 1], counts)?;
        graph.node_types = SIDES
            .iter()
            .zip(counts)
            .map(|(name, it)| Nodes::named(name, it))
            .collect();
    }
    Ok(graph.read_as(format!(
        "{format}, whose rows are sources and whose columns are destinations"
    )))
}

impl Edges {
    /// Makes the edges join the node types `ends`, which have at most as many nodes as they were read with.
    pub(crate) fn join(&mut self, ends: [usize; 2], counts: [usize; 2]) -> Result<()> {
        self.ensure_between(counts)?;
        if let Destinations::Grouped(offsets) = &mut self.destinations {
            *offsets = offsets.slice(0..counts[1] + 1)?;
        }
        self.ends = ends;
        Ok(())
    }
}
