//! `graph-sampling info`.

use std::fmt;

use anyhow::Result;
use graph_sampling::io::{GraphFile, IdTable, Reading};
use graph_sampling::{Cpu, Features, Id, NodeTypeRef, RelationRef};
use serde::Serialize;

use crate::args::InfoArgs;
use crate::histogram::Histogram;
use crate::output::{count, print_report, with_spinner};
use crate::reading::{print_notes, read};

pub fn run(args: &InfoArgs) -> Result<()> {
    let file = read(args.reading.reader(args.weighted)?, &args.graph)?;
    if args.json {
        print_notes(file.reading());
    }
    let name = args.graph.display().to_string();
    let summary = with_spinner("Preparing the graph", || match file.id_bits() {
        32 => Summary::of::<u32>(name, &file),
        _ => Summary::of::<u64>(name, &file),
    })?;
    print_report(&summary, args.json)
}

/// The report of `info`. The fields that serde does not skip make up the output of `--json`.
#[derive(Serialize)]
struct Summary {
    #[serde(skip)]
    name: String,
    nodes: usize,
    edges: usize,
    max_in_degree: usize,
    node_types: Vec<NodeType>,
    relations: Vec<Relation>,
    #[serde(skip)]
    reading: Account,
    /// The histogram of in-degrees, which is shown only for a homogeneous graph.
    #[serde(skip)]
    degrees: Option<Histogram>,
}

/// The lines that say how the file was read.
struct Account(Reading);

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Read as    {}", self.0.format)?;
        self.0
            .details
            .iter()
            .try_for_each(|it| writeln!(f, "           {it}"))?;
        self.0
            .notes
            .iter()
            .try_for_each(|it| writeln!(f, "Note       {it}"))?;
        let relations = Vec::from_iter(self.0.first_edges.chunk_by(|one, next| one[0] == next[0]));
        for (number, edges) in relations.iter().enumerate() {
            // Names are quoted, because they may hold spaces and control characters.
            let id = |id: &String| {
                id.parse()
                    .map_or_else(|_| format!("{id:?}"), |_: i64| id.clone())
            };
            let shown = edges
                .iter()
                .map(|[_, src, dst]| format!("{} -> {}", id(src), id(dst)));
            let label = if number == 0 { "Starts" } else { "" };
            write!(f, "{label:<11}{}", Vec::from_iter(shown).join(", "))?;
            match relations.len() {
                1 => writeln!(f)?,
                _ => writeln!(f, " in {:?}", edges[0][0])?,
            }
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct NodeType {
    name: String,
    nodes: usize,
    has_id_table: bool,
    has_times: bool,
    features: Vec<Table>,
}

#[derive(Serialize)]
struct Relation {
    name: String,
    src_type: String,
    dst_type: String,
    edges: usize,
    max_in_degree: usize,
    has_weights: bool,
    has_mask: bool,
    has_times: bool,
    num_edge_types: Option<usize>,
    features: Vec<Table>,
}

#[derive(Serialize)]
struct Table {
    name: String,
    width: usize,
}

impl Table {
    fn of((name, table): (&str, &Features)) -> Self {
        Self {
            name: name.to_owned(),
            width: table.width(),
        }
    }
}

/// The end of a report's line, which lists what is attached: ", with weights, times".
fn attached(flags: &[(bool, &str)], tables: &[Table]) -> String {
    let flags = flags.iter().filter(|(set, _)| *set);
    let tables = tables
        .iter()
        .map(|Table { name, width }| format!("features {name:?} of width {width}"));
    let words: Vec<_> = flags
        .map(|&(_, word)| word.to_owned())
        .chain(tables)
        .collect();
    match words.is_empty() {
        true => String::new(),
        false => format!(", with {}", words.join(", ")),
    }
}

impl NodeType {
    fn of<I: Id>(nodes: &NodeTypeRef<Cpu, I>, ids: Option<&IdTable>) -> Self {
        Self {
            name: nodes.name().to_owned(),
            nodes: nodes.num_nodes(),
            has_id_table: ids.is_some(),
            has_times: nodes.has_times(),
            features: nodes.feature_tables().map(Table::of).collect(),
        }
    }

    fn attached(&self) -> String {
        let flags = [
            (self.has_id_table, "an id table"),
            (self.has_times, "times"),
        ];
        attached(&flags, &self.features)
    }
}

impl Relation {
    fn of<I: Id>(edges: &RelationRef<Cpu, I>) -> Self {
        Self {
            name: edges.name().to_owned(),
            src_type: edges.src_type().to_owned(),
            dst_type: edges.dst_type().to_owned(),
            edges: edges.num_edges(),
            max_in_degree: edges.max_in_degree(),
            has_weights: edges.has_weights(),
            has_mask: edges.has_mask(),
            has_times: edges.has_times(),
            num_edge_types: edges.num_edge_types(),
            features: edges.feature_tables().map(Table::of).collect(),
        }
    }

    fn attached(&self) -> String {
        let types = format!("types ({})", count(self.num_edge_types.unwrap_or(0)));
        let flags = [
            (self.has_weights, "weights"),
            (self.has_mask, "a mask"),
            (self.has_times, "times"),
            (self.num_edge_types.is_some(), types.as_str()),
        ];
        attached(&flags, &self.features)
    }
}

impl Summary {
    fn of<I: Id>(name: String, file: &GraphFile) -> Result<Self> {
        let graph = file.clone().into_unpacked_graph::<_, I>(&Cpu::new())?;
        let node_type =
            |nodes: NodeTypeRef<_, _>| NodeType::of(&nodes, file.id_table_of(nodes.name()));
        let node_types: Vec<_> = graph.node_types().map(node_type).collect();
        let relations: Vec<_> = graph.relations().map(|it| Relation::of(&it)).collect();
        let (max_in_degree, mut degrees) = (graph.max_in_degree(), None);
        if (node_types.len(), relations.len()) == (1, 1) {
            degrees = Some(Histogram::new(
                &graph.csr()?.offsets().to_host()?,
                max_in_degree,
            ));
        }
        Ok(Self {
            name,
            reading: Account(file.reading().clone()),
            nodes: graph.num_nodes(),
            edges: graph.num_edges(),
            max_in_degree,
            node_types,
            relations,
            degrees,
        })
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (nodes, edges) = (count(self.nodes), count(self.edges));
        write!(f, "Graph      {}\n{}", self.name, self.reading)?;
        if let Some(degrees) = &self.degrees {
            let mean = self.edges as f64 / self.nodes.max(1) as f64;
            writeln!(f, "Nodes      {nodes}{}", self.node_types[0].attached())?;
            writeln!(f, "Edges      {edges}{}", self.relations[0].attached())?;
            writeln!(
                f,
                "In-degree  mean {mean:.1}, max {}",
                count(self.max_in_degree)
            )?;
            return write!(f, "\n{degrees}");
        }
        writeln!(f, "Nodes      {nodes}\nEdges      {edges}")?;
        writeln!(f, "\nNode type {:>15}  Name", "Nodes")?;
        for (number, it) in self.node_types.iter().enumerate() {
            let (nodes, name) = (count(it.nodes), &it.name);
            writeln!(f, "{number:>9} {nodes:>15}  {name:?}{}", it.attached())?;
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
                it.attached()
            )?;
        }
        Ok(())
    }
}
