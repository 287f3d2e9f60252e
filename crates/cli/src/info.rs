//! `graph-sampling info`.

use std::fmt;

use anyhow::Result;
use graph_sampling::io::{GraphFile, IdTable};
use graph_sampling::{Cpu, Features, Id, NodeTypeRef, RelationRef};
use serde::Serialize;

use crate::args::InfoArgs;
use crate::histogram::Histogram;
use crate::output::{count, print_report, with_spinner};
use crate::reading::read;

pub fn run(args: &InfoArgs) -> Result<()> {
    let file = read(args.reading.reader(), &args.graph)?;
    let name = args.graph.display().to_string();
    let summary = with_spinner("Preparing the graph", || match file.id_bits() {
        32 => Summary::of::<u32>(name, &file),
        _ => Summary::of::<u64>(name, &file),
    })?;
    print_report(&summary, args.json)
}

/// What is not skipped is the JSON.
#[derive(Serialize)]
struct Summary {
    #[serde(skip)]
    name: String,
    nodes: usize,
    edges: usize,
    max_in_degree: usize,
    /// Both are empty for a homogeneous graph.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    node_types: Vec<NodeType>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    relations: Vec<Relation>,
    /// Only for a homogeneous graph: what its nodes and edges have, and their degrees.
    #[serde(skip)]
    plain: Option<(Attached, Attached, Histogram)>,
}

#[derive(Serialize)]
struct NodeType {
    name: String,
    nodes: usize,
    #[serde(skip)]
    attached: Attached,
}

#[derive(Serialize)]
struct Relation {
    name: String,
    src_type: String,
    dst_type: String,
    edges: usize,
    max_in_degree: usize,
    #[serde(skip)]
    attached: Attached,
}

/// A few words for each thing that is attached.
type Attached = Vec<String>;

fn attached<'a>(
    flags: &[(bool, &str)],
    tables: impl Iterator<Item = (&'a str, &'a Features)>,
) -> Attached {
    let flags = flags.iter().filter(|(set, _)| *set);
    let tables =
        tables.map(|(name, table)| format!("features {name:?} of width {}", table.width()));
    flags
        .map(|&(_, word)| word.to_owned())
        .chain(tables)
        .collect()
}

impl NodeType {
    fn of<I: Id>(nodes: &NodeTypeRef<Cpu, I>, ids: Option<&IdTable>) -> Self {
        let flags = [(ids.is_some(), "an id table"), (nodes.has_times(), "times")];
        Self {
            name: nodes.name().to_owned(),
            nodes: nodes.num_nodes(),
            attached: attached(&flags, nodes.feature_tables()),
        }
    }
}

impl Relation {
    fn of<I: Id>(edges: &RelationRef<Cpu, I>) -> Self {
        let types = edges.num_edge_types();
        let flags = [
            (edges.has_weights(), "weights"),
            (edges.has_mask(), "a mask"),
            (edges.has_times(), "times"),
            (
                types.is_some(),
                &format!("types ({})", count(types.unwrap_or(0))),
            ),
        ];
        Self {
            name: edges.name().to_owned(),
            src_type: edges.src_type().to_owned(),
            dst_type: edges.dst_type().to_owned(),
            edges: edges.num_edges(),
            max_in_degree: edges.max_in_degree(),
            attached: attached(&flags, edges.feature_tables()),
        }
    }
}

impl Summary {
    fn of<I: Id>(name: String, file: &GraphFile) -> Result<Self> {
        let graph = file.clone().into_graph::<_, I>(&Cpu::new())?;
        let node_type =
            |nodes: NodeTypeRef<_, _>| NodeType::of(&nodes, file.id_table_of(nodes.name()));
        let mut node_types: Vec<_> = graph.node_types().map(node_type).collect();
        let mut relations: Vec<_> = graph.relations().map(|it| Relation::of(&it)).collect();
        let (max_in_degree, mut plain) = (graph.max_in_degree(), None);
        if (node_types.len(), relations.len()) == (1, 1) {
            let degrees = Histogram::new(&graph.csr()?.offsets().to_host()?, max_in_degree);
            plain = Some((
                node_types.remove(0).attached,
                relations.remove(0).attached,
                degrees,
            ));
        }
        Ok(Self {
            name,
            nodes: graph.num_nodes(),
            edges: graph.num_edges(),
            max_in_degree,
            node_types,
            relations,
            plain,
        })
    }
}

fn with(attached: &Attached) -> String {
    match attached.is_empty() {
        true => String::new(),
        false => format!(", with {}", attached.join(", ")),
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (nodes, edges) = (count(self.nodes), count(self.edges));
        writeln!(f, "Graph      {}", self.name)?;
        if let Some((of_nodes, of_edges, degrees)) = &self.plain {
            let mean = self.edges as f64 / self.nodes.max(1) as f64;
            writeln!(f, "Nodes      {nodes}{}", with(of_nodes))?;
            writeln!(f, "Edges      {edges}{}", with(of_edges))?;
            writeln!(
                f,
                "In-degree  mean {mean:.1}, max {}",
                count(self.max_in_degree)
            )?;
            return write!(f, "\n{degrees}");
        }
        writeln!(f, "Nodes      {nodes}\nEdges      {edges}")?;
        writeln!(f, "\nNode type {:>15}  Name", "Nodes")?;
        for (
            number,
            NodeType {
                name,
                nodes,
                attached,
            },
        ) in self.node_types.iter().enumerate()
        {
            writeln!(
                f,
                "{number:>9} {:>15}  {name:?}{}",
                count(*nodes),
                with(attached)
            )?;
        }
        writeln!(f, "\n Relation {:>15}  Max in-degree  Name", "Edges")?;
        for (number, it) in self.relations.iter().enumerate() {
            let (edges, degree) = (count(it.edges), count(it.max_in_degree));
            let Relation {
                name,
                src_type,
                dst_type,
                ..
            } = it;
            write!(f, "{number:>9} {edges:>15} {degree:>14}  ")?;
            writeln!(
                f,
                "{name:?} from {src_type:?} to {dst_type:?}{}",
                with(&it.attached)
            )?;
        }
        Ok(())
    }
}
