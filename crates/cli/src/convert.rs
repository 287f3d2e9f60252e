//! `graph-sampling convert`.

use std::fmt;
use std::time::Instant;

use anyhow::{Context, Result};
use graph_sampling::io::{Disk, GraphFile, Spelling, Storage, StoreWriter};
use graph_sampling::{Cpu, Features, Id};
use indicatif::HumanBytes;
use serde::Serialize;

use crate::args::ConvertArgs;
use crate::features;
use crate::interruptible::interruptible;
use crate::output::{count, print_report, with_spinner};
use crate::reading::{print_notes, read};

pub fn run(args: &ConvertArgs) -> Result<()> {
    let started = Instant::now();
    let writer = StoreWriter::new(&args.out)
        .spelling(Spelling::Flag)
        .force(args.force);
    // Check the destination and the feature files first, because reading the graph may take
    // minutes.
    writer.check()?;
    let tables = features::open(&args.node_features)?;
    let storage = storage(args)?;
    let reader = args.reading.reader(args.weighted)?.storage(storage.clone());
    let file = read(reader, &args.graph)?;
    print_notes(file.reading());
    let (nodes, edges) = (file.num_nodes(), file.num_edges());
    let (writer, dropped_edges) = (writer.ids_from(&file), file.reading().dropped_edges);
    let (node_type, tables) = features::in_order(&file, tables, &storage, args)?;
    let bytes = match file.id_bits() {
        32 => write::<u32>(writer, file, (&node_type, tables), &storage)?,
        _ => write::<u64>(writer, file, (&node_type, tables), &storage)?,
    };
    let report = Report {
        name: args.out.display().to_string(),
        nodes,
        edges,
        dropped_edges,
        bytes,
        seconds: started.elapsed().as_secs_f64(),
    };
    print_report(&report, args.json).context("the store was written")
}

/// With `--memory`, temporary files go where the store will be, since `/tmp` may be in memory.
fn storage(args: &ConvertArgs) -> Result<Storage> {
    let Some(memory) = args.memory else {
        return Ok(Storage::Memory);
    };
    let out = std::path::absolute(&args.out)?;
    let folder = out.ancestors().skip(1).find(|it| it.is_dir());
    Ok(Storage::Disk(
        Disk::new(folder.unwrap_or(&out), memory).context("--memory")?,
    ))
}

fn write<I: Id>(
    writer: StoreWriter,
    file: GraphFile,
    (node_type, tables): (&str, Vec<(&str, Features)>),
    storage: &Storage,
) -> Result<u64> {
    const SORTING: &str = "Sorting the edges";
    if let Storage::Disk(disk) = storage {
        let sort = || file.sort_on_disk::<I>((node_type, tables), disk);
        let parts = with_spinner(SORTING, sort)?;
        return interruptible(writer, |writer| writer.write_parts(&parts));
    }
    let mut graph = with_spinner(SORTING, || file.into_unpacked_graph::<_, I>(&Cpu::new()))?;
    for (name, table) in tables {
        graph = graph
            .node_type(node_type)?
            .with_node_features(name, table)?;
    }
    interruptible(writer, |writer| writer.write(&graph))
}

#[derive(Serialize)]
struct Report {
    #[serde(skip)]
    name: String,
    nodes: usize,
    edges: usize,
    dropped_edges: usize,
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
