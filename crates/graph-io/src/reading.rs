//! The account of how a file was read, by which users can check that it was understood.

use crate::{GraphArrays, IdTable};

/// How many of a relation's edges are shown.
pub const SHOWN_EDGES: usize = 3;

/// How a graph's file was read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Reading {
    /// The format, as in "text, separated by commas, with a header on line 1".
    pub format: String,
    /// Sentences that say which columns were read, and what their ids stand for.
    pub details: Vec<String>,
    /// Sentences about what was left out or assumed, which a program should pass on to its user.
    pub notes: Vec<String>,
    /// The number of edges that were left out because an id is unknown.
    pub dropped_edges: usize,
    /// The first few edges of each relation: its name, and the file's ids of the two ends.
    pub first_edges: Vec<[String; 3]>,
    /// Whether the file is a list of pairs, in which nothing shows that both are of one kind.
    pub(crate) may_be_bipartite: bool,
}

impl Reading {
    pub(crate) fn show_edges(
        &mut self,
        relation: &str,
        tables: [Option<&IdTable>; 2],
        edges: impl Iterator<Item = (u64, u64)>,
    ) {
        let id = |end: usize, node: u64| {
            let listed = tables[end].and_then(|table| table.get(node as usize));
            listed.map_or_else(|| node.to_string(), String::from)
        };
        let shown = |(src, dst)| [relation.to_owned(), id(0, src), id(1, dst)];
        self.first_edges.extend(edges.take(SHOWN_EDGES).map(shown));
    }
}

impl GraphArrays {
    pub(crate) fn with_first_edges(mut self) -> Self {
        for edges in &self.relations {
            let tables = edges.ends.map(|end| self.node_types[end].id_table.as_ref());
            let ends = edges.sources.iter().zip(edges.destinations.iter());
            self.reading.show_edges(&edges.name, tables, ends);
        }
        self
    }
}
