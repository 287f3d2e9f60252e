//! `graph-sampling convert`.

use std::fmt;
use std::time::Instant;

use anyhow::{Context, Result};
use graph_sampling::io::{GraphFile, Spelling, StoreWriter};
use graph_sampling::{Cpu, Id};
use indicatif::HumanBytes;
use serde::Serialize;

use crate::args::ConvertArgs;
use crate::features;
use crate::output::{byte_progress, count, print_report, with_spinner};
use crate::reading::read;

pub fn run(args: &ConvertArgs) -> Result<()> {
    let started = Instant::now();
    let writer = StoreWriter::new(&args.out)
        .spelling(Spelling::Flag)
        .force(args.force);
    // Check the destination and the feature files first, because reading the graph may take
    // minutes.
    writer.check()?;
    let tables = features::open(&args.node_features)?;
    let file = read(args.reading.reader(args.weighted), &args.graph)?;
    let (nodes, edges) = (file.num_nodes(), file.num_edges());
    let writer = writer.ids_from(&file);
    let bytes = match file.id_bits() {
        32 => write::<u32>(writer, file, tables, args)?,
        _ => write::<u64>(writer, file, tables, args)?,
    };
    let report = Report {
        name: args.out.display().to_string(),
        nodes,
        edges,
        bytes,
        seconds: started.elapsed().as_secs_f64(),
    };
    print_report(&report, args.json).context("the store was written")
}

fn write<I: Id>(
    writer: StoreWriter,
    file: GraphFile,
    tables: Vec<features::Table>,
    args: &ConvertArgs,
) -> Result<u64> {
    let node_type = args.node_type.as_deref();
    let ids = crate::node_type::id_table(&file, node_type);
    let graph = with_spinner("Sorting the edges", || {
        file.into_unpacked_graph::<_, I>(&Cpu::new())
    })?;
    let graph = features::attach(graph, tables, ids.as_ref(), args)?;
    let writer = writer.progress(byte_progress("Writing")?);
    Ok(writer.write(&graph)?)
}

#[derive(Serialize)]
struct Report {
    #[serde(skip)]
    name: String,
    nodes: usize,
    edges: usize,
    bytes: u64,
    seconds: f64,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Store  {}", self.name)?;
        writeln!(f, "Nodes  {}", count(self.nodes))?;
        writeln!(f, "Edges  {}", count(self.edges))?;
        writeln!(f, "Size   {}", HumanBytes(self.bytes))?;
        writeln!(f, "Time   {:.3} s", self.seconds)
    }
}
