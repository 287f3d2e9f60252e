//! `graph-sampling sample`.

use std::time::Instant;

use anyhow::{Context, Result};
use graph_sampling::io::{BatchWriter, GraphFile, IdTable};
use graph_sampling::{Backend, Graph, Id, NeighborSampler, NodeSeeds};

use crate::args::SampleArgs;
use crate::backend::Job;
use crate::batch_folder::BatchFolder;
use crate::output::{count, print_report, print_to_stderr, sampling_progress, with_spinner};
use crate::reading::{nodes_or_all, print_notes, read};
use crate::totals::Totals;
use crate::{generated, node_type};

impl Job for SampleArgs {
    fn run_on(&self, backend: &impl Backend, name: String) -> Result<()> {
        run_on(backend, name, self)
    }
}

fn run_on(backend: &impl Backend, backend_name: String, args: &SampleArgs) -> Result<()> {
    let mut totals = Totals::new(backend_name, args);
    let Some(path) = &args.graph else {
        if args.json {
            print_to_stderr(format_args!("note: sampling {}", generated::NAME));
        }
        let generate =
            || generated::power_law(backend, generated::NODES, args.weighted == Some(true));
        let graph = with_spinner("Generating a graph", generate)?;
        sample(&graph, None, BatchWriter::new(), args, &mut totals)?;
        return print_report(&totals, args.json);
    };
    let file = read(args.reading.reader(args.weighted)?, path)?;
    print_notes(file.reading());
    match file.id_bits() {
        32 => sample_file::<u32>(backend, file, args, &mut totals)?,
        _ => sample_file::<u64>(backend, file, args, &mut totals)?,
    }
    print_report(&totals, args.json)
}

fn sample_file<I: Id>(
    backend: &impl Backend,
    file: GraphFile,
    args: &SampleArgs,
    totals: &mut Totals,
) -> Result<()> {
    let ids = file
        .id_table_of(node_type::name(&file, args.node_type.as_deref())?)
        .cloned();
    let writer = BatchWriter::new().ids_from(&file);
    let graph = with_spinner("Preparing the graph", || file.into_graph::<_, I>(backend))?;
    sample(&graph, ids.as_ref(), writer, args, totals)
}

/// Pins a graph in host memory, and gives it the feature cache.
fn ready<B: Backend, I: Id>(graph: &Graph<B, I>, args: &SampleArgs) -> Result<Graph<B, I>> {
    if let copied @ 1.. = graph.pin()? {
        print_to_stderr(format_args!(
            "note: this GPU cannot pin the graph where it is, so {} bytes were copied to pinned memory",
            count(copied)
        ));
    }
    let Some(bytes) = args.feature_cache else {
        return Ok(graph.clone());
    };
    let graph = graph.with_feature_cache(bytes).context("--feature-cache")?;
    let mut tables = graph.node_types().flat_map(|it| it.feature_tables());
    if tables.all(|(_, table)| table.access().cached_rows == 0) {
        print_to_stderr(
            "note: nothing is cached: --feature-cache needs --backend cuda, a store with node \
             features, and room for a row",
        );
    }
    drop(tables);
    Ok(graph)
}

/// Samples every batch of the run. `ids` is the id table of the seeds' node type.
fn sample<B: Backend, I: Id>(
    graph: &Graph<B, I>,
    ids: Option<&IdTable>,
    writer: BatchWriter,
    args: &SampleArgs,
    totals: &mut Totals,
) -> Result<()> {
    let graph = &ready(graph, args)?;
    let seed_type = match &args.node_type {
        Some(name) => graph.node_type(name)?,
        None => graph.node_types().next().context("there is no node type")?,
    };
    let seeds = nodes_or_all("--seeds", args.seeds.as_deref(), seed_type.num_nodes(), ids)?;
    let (nodes, edges) = (count(graph.num_nodes()), count(graph.num_edges()));
    totals.graph_size = format!("{nodes} nodes, {edges} edges");
    if graph.relations().any(|edges| edges.has_weights()) {
        totals.graph_size += ", picked by weight";
    }
    let mut loader = NeighborSampler::new(graph, &args.fanouts.0)
        .seed(args.seed)
        .replace(args.replace)
        .labor(args.labor)
        .layer_dependency(args.layer_dependency)
        .layout(args.layout.into())
        .node_loader(NodeSeeds::of_type(seed_type.name(), seeds))?
        .batch_size(args.batch_size)
        .shuffle(args.shuffle);
    if let Some(threads) = args.backend.threads {
        loader = loader.workers(threads);
    }
    let batches = loader.num_batches().saturating_mul(args.epochs);
    let is_empty = batches == 0 || graph.num_edges() == 0;
    let open = |path| BatchFolder::open(path, writer, batches, is_empty, args.force);
    let mut folder = args.out.as_deref().map(open).transpose()?;
    if loader.num_batches() == 0 {
        print_to_stderr("note: there are no seed nodes, so nothing is sampled");
    }

    let progress = sampling_progress(batches, "batches")?;
    let started = Instant::now();
    let epochs = (0..args.epochs as u64).flat_map(|epoch| loader.epoch(epoch));
    for (number, batch) in epochs.take(batches).enumerate() {
        let batch = batch?;
        totals.add(&batch);
        if let Some(folder) = &mut folder {
            let writing = Instant::now();
            folder.write(number, &batch)?;
            totals.write_seconds += writing.elapsed().as_secs_f64();
        }
        progress.inc(1);
    }
    totals.seconds = started.elapsed().as_secs_f64();
    totals.add_tables(graph);
    folder.map_or(Ok(()), BatchFolder::finish)
}
