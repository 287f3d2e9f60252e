//! The description that says how tables make a graph. `docs/guides/tables.md` explains its keys.

use graph_core::{Result, ensure, error};
use indexmap::IndexMap;
use serde::Deserialize;

use crate::errors::listed;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub nodes: IndexMap<String, NodeTable>,
    pub edges: IndexMap<String, EdgeTable>,
}

/// A node type. Without a table, its nodes are the ids that edges name.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeTable {
    pub table: Option<String>,
    pub id: Option<String>,
    pub time: Option<String>,
    pub features: Option<FeatureColumns>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EdgeTable {
    table: Option<String>,
    src: Option<String>,
    dst: Option<String>,
    /// A column of the sources' own table, in place of the three keys above.
    pub foreign_key: Option<String>,
    src_type: Option<String>,
    dst_type: Option<String>,
    pub weight: Option<String>,
    pub time: Option<String>,
    pub features: Option<FeatureColumns>,
    pub reverse: Option<String>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "features must be a list of columns, or give a column or a list for each name"
)]
pub enum FeatureColumns {
    /// The columns of the one table `x`.
    Plain(Vec<String>),
    Named(IndexMap<String, OneOrMore>),
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum OneOrMore {
    One(String),
    More(Vec<String>),
}

/// Where a relation's edges are.
pub struct Ends<'a> {
    pub table: &'a str,
    pub columns: [&'a str; 2],
    pub node_types: [usize; 2],
}

impl Description {
    /// Checks all keys, so that a mistake shows before any table is read. Returns each relation's ends.
    pub fn check(&self) -> Result<Vec<Ends<'_>>> {
        ensure!(
            !self.edges.is_empty(),
            BadOption,
            "a graph needs at least one relation"
        );
        for (name, nodes) in &self.nodes {
            let has_columns =
                nodes.id.is_some() || nodes.time.is_some() || nodes.features.is_some();
            ensure!(
                if nodes.table.is_some() {
                    nodes.id.is_some()
                } else {
                    !has_columns
                },
                BadOption,
                "nodes.{name}: give both table and id, or no key at all to take the ids from the edges"
            );
        }
        let mut names = Vec::from_iter(self.edges.keys());
        names.extend(
            self.edges
                .values()
                .filter_map(|edges| edges.reverse.as_ref()),
        );
        names.sort_unstable();
        if let Some([name, _]) = names.array_windows().find(|[one, next]| one == next) {
            return Err(error!(
                Duplicate,
                "there is more than one relation called {name:?}"
            ));
        }
        let ends = |(name, edges)| {
            self.ends(edges)
                .map_err(|it| it.at(format_args!("edges.{name}")))
        };
        self.edges.iter().map(ends).collect()
    }

    fn ends<'a>(&'a self, edges: &'a EdgeTable) -> Result<Ends<'a>> {
        let number = |key: &str, name: &Option<String>| {
            let found = match name {
                Some(name) => self.nodes.get_index_of(name),
                None => (self.nodes.len() == 1).then_some(0),
            };
            let types = Vec::from_iter(self.nodes.keys());
            found.ok_or_else(|| {
                error!(
                    NotListed,
                    "{key} must be one of the node types {}",
                    listed(&types)
                )
            })
        };
        let node_types = [
            number("src_type", &edges.src_type)?,
            number("dst_type", &edges.dst_type)?,
        ];
        let own = &self.nodes[node_types[0]];
        let keys = match (&edges.table, &edges.src, &edges.dst, &edges.foreign_key) {
            (None, None, None, key) => (&own.table, &own.id, key),
            (table, src, dst, None) => (table, src, dst),
            _ => (&None, &None, &None),
        };
        let (Some(table), Some(src), Some(dst)) = keys else {
            return Err(error!(
                BadOption,
                "give table, src and dst, or else only foreign_key, which is a column in the table of src_type"
            ));
        };
        Ok(Ends {
            table,
            columns: [src, dst],
            node_types,
        })
    }
}
