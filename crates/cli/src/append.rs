//! `graph-sampling append`.

use std::fmt;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, bail, ensure};
use graph_sampling::io::{Spelling, StoreAppender, read_seeds};
use graph_sampling::{Cpu, ErrorKind, Id};
use indicatif::HumanBytes;
use serde::Serialize;

use crate::args::AppendArgs;
use crate::interruptible::interruptible;
use crate::output::{byte_progress, count, print_report, with_spinner};
use crate::reading::print_notes;
use crate::{features, node_type};

pub fn run(args: &AppendArgs) -> Result<()> {
    let started = Instant::now();
    let tables = features::open(&args.node_features)?;
    let reader = args
        .reading
        .reader(args.weighted)?
        .progress(byte_progress("Reading")?);
    let mut appender =
        StoreAppender::new(&args.store, &reader, &args.graph, args.relation.as_deref())?;
    drop(reader);
    print_notes(&appender.additions.reading);
    add_features(&mut appender, tables, args)?;
    let (old_nodes, old_edges) = (appender.store.num_nodes(), appender.store.num_edges());
    let dropped_edges = appender.additions.reading.dropped_edges;
    let (nodes, edges, bytes) = match appender.id_bits() {
        32 => write::<u32>(appender)?,
        _ => write::<u64>(appender)?,
    };
    let report = Report {
        name: args.store.display().to_string(),
        nodes,
        edges,
        new_nodes: nodes - old_nodes,
        new_edges: edges - old_edges,
        dropped_edges,
        bytes,
        seconds: started.elapsed().as_secs_f64(),
    };
    print_report(&report, args.json).context("the edges were appended")
}

fn add_features(
    appender: &mut StoreAppender,
    tables: Vec<features::Table<'_>>,
    args: &AppendArgs,
) -> Result<()> {
    if tables.is_empty() {
        return Ok(());
    }
    let StoreAppender {
        store, additions, ..
    } = appender;
    let name = node_type::name(store, args.node_type.as_deref())?;
    let number = store.node_type_names().take_while(|&it| it != name).count();
    let total = store.node_count(name)? + additions.nodes[number].count;
    let listed = match (&args.feature_ids, additions.tables.nodes.get(name)) {
        (Some(path), ids) => Some(
            read_seeds::<u64>(path, total, ids)
                .context("--feature-ids")?
                .to_vec()?,
        ),
        (None, Some(_)) => bail!(features::NEEDS_IDS),
        (None, None) => None,
    };
    for (file, table) in tables {
        let (path, rows, new) = (
            file.path.display(),
            table.num_rows(),
            additions.nodes[number].count,
        );
        let last = || Vec::from_iter(total.saturating_sub(rows) as u64..total as u64);
        match &listed {
            Some(ids) => ensure!(
                rows == ids.len(),
                "{path} has {rows} rows, but --feature-ids lists {} ids",
                ids.len()
            ),
            None => ensure!(
                rows == new || rows == total,
                "{path} has {rows} rows, but there are {new} new nodes, and {total} in all. If the \
                 last nodes have no edges, add --num-nodes"
            ),
        }
        let added = additions.add_features(
            number,
            &file.name,
            &table,
            &listed.clone().unwrap_or_else(last),
        );
        added.with_context(|| path.to_string())?;
    }
    Ok(())
}

/// Returns the numbers of nodes, edges and bytes that the store then has.
fn write<I: Id>(appender: StoreAppender) -> Result<(usize, usize, u64)> {
    let grown = with_spinner("Merging the edges", || appender.grown::<_, I>(&Cpu::new()));
    let (graph, writer) = grown.map_err(|error| match error.kind() {
        ErrorKind::Shape => anyhow!(
            "{error}. Give the options that the store was converted with, such as --columns, \
             --weighted and --node-features"
        ),
        _ => error.into(),
    })?;
    let bytes = interruptible(writer.spelling(Spelling::Flag), |writer| {
        writer.write(&graph)
    })?;
    Ok((graph.num_nodes(), graph.num_edges(), bytes))
}

#[derive(Serialize)]
struct Report {
    #[serde(skip)]
    name: String,
    nodes: usize,
    edges: usize,
    new_nodes: usize,
    new_edges: usize,
    dropped_edges: usize,
    bytes: u64,
    seconds: f64,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Store  {}", self.name)?;
        writeln!(
            f,
            "Nodes  {} ({} new)",
            count(self.nodes),
            count(self.new_nodes)
        )?;
        writeln!(
            f,
            "Edges  {} ({} new)",
            count(self.edges),
            count(self.new_edges)
        )?;
        writeln!(f, "Size   {}", HumanBytes(self.bytes))?;
        writeln!(f, "Time   {:.3} s", self.seconds)
    }
}
