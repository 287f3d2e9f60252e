//! A GPU whose features or graph stay in host memory, beside what the bus allows.

use anyhow::{Result, ensure};
use graph_core::{ArrayOps, Cores, MemoryOps, Pinning, View};
use graph_sampling::{Backend, Buffer, FeaturePath, Features, Graph, Loader};

use crate::report::{Table, Target, figure};
use crate::rounds::{self, Rounds};
use crate::run::Run;
use crate::sampling;
use crate::timing::{self, LOADER_SECONDS, Length, Timing};
use crate::variants::{FEATURES, GraphKind, Inputs};
use crate::workload::{FEATURE_WIDTH, Workload};

const ROWS: [&str; 3] = [
    "host-features/loader",
    "host-features-cached/loader",
    "host-graph/loader",
];

/// The floors replay this many batches.
const FLOOR_BATCHES: usize = 8;

/// The size of a cache for a fifth of the feature rows, and for its index.
pub fn cache_bytes(run: &Run) -> usize {
    let nodes = run.dataset.num_nodes();
    nodes / 5 * FEATURE_WIDTH * size_of::<f32>() + nodes.div_ceil(32) * size_of::<u64>()
}

/// Prints the rows whose names start with `host-`. `host_graphs` is `gpu` with its graphs in host memory.
pub fn print<B: Backend>(run: &Run, gpu: &B, host_graphs: &B) -> Result<()> {
    let mut table = Table::new(
        "Features or the graph in host memory",
        [
            "Row",
            "ms a batch",
            "Hit rate",
            "Compared with",
            "Its ms",
            "Times its rate",
        ],
    );
    let mut print =
        |row: &str, hit_rate: Option<f64>, other: &str, rounds: [&Rounds; 2], target| {
            let [ours, theirs] = rounds.map(|it| figure(it.median().milliseconds()));
            let ratio = rounds[1].time_relative_to(rounds[0]);
            let ratio = ratio.against(Target::AtLeast(target));
            table.row([&row, &ours, &figure(hit_rate), &other, &theirs, &ratio]);
        };
    if run.wants(ROWS[0]) | run.wants(ROWS[1]) {
        let graph = Inputs::new(run)?.graph(gpu, GraphKind::HostFeatures)?;
        let cached = graph.with_feature_cache(cache_bytes(run))?;
        let access = features(&graph).access();
        ensure!(
            access.path == FeaturePath::InPlace,
            "the table is not pinned: {access:?}"
        );
        let (plain, with_cache) = (loader(run, &graph)?, loader(run, &cached)?);
        let rounds = rounds::alternate(
            run.options.rounds,
            &mut [
                &mut || sampling::time_loader(run, Length::Round, &plain),
                &mut || sampling::time_loader(run, Length::Round, &with_cache),
                &mut plain_copy(run, gpu, features(&graph), &plain)?,
            ],
        )?;
        print(
            ROWS[0],
            None,
            "One pinned copy",
            [&rounds[0], &rounds[2]],
            0.7,
        );
        let hit_rate = features(&cached).access().hit_rate();
        print(ROWS[1], hit_rate, ROWS[0], [&rounds[1], &rounds[0]], 1.7);
    }
    if run.wants(ROWS[2]) {
        let loader = loader(run, &run.dataset.graph(host_graphs)?)?;
        let rounds = rounds::alternate(
            run.options.rounds,
            &mut [
                &mut || sampling::time_loader(run, Length::Round, &loader),
                &mut picked_entries(run, gpu, &loader)?,
            ],
        )?;
        print(
            ROWS[2],
            None,
            "Reading the picks",
            [&rounds[0], &rounds[1]],
            0.6,
        );
    }
    Ok(())
}

fn loader<B: Backend>(run: &Run, graph: &Graph<B, i32>) -> Result<Loader<B, i32>> {
    let sampler = sampling::sampler(run, Workload::Subgraph, graph)?;
    Ok(sampling::loader(run, &sampler))
}

fn features<B: Backend>(graph: &Graph<B, i32>) -> &Features {
    let mut tables = graph.node_types().flat_map(|it| it.feature_tables());
    tables
        .find(|(name, _)| *name == FEATURES)
        .expect("attached")
        .1
}

/// Times one copy from the pinned `table`, of as many bytes as a batch of `loader` gathers.
fn plain_copy<'a, B: Backend>(
    run: &'a Run,
    gpu: &'a B,
    table: &Features,
    loader: &Loader<B, i32>,
) -> Result<impl FnMut() -> Result<Timing> + use<'a, B>> {
    let nodes = loader
        .epoch(0)
        .take(FLOOR_BATCHES)
        .map(|it| Ok(it?.num_nodes()));
    let nodes = nodes.collect::<Result<Vec<_>>>()?;
    let bytes = nodes.iter().sum::<usize>() / nodes.len() * table.row_bytes();
    let pinned = gpu
        .queue(Cores::All)?
        .pin(table.bytes(), Pinning::Existing)?;
    let pinned = pinned.slice(0..bytes)?;
    Ok(move || {
        timing::calls(run.budget_for(Length::Round, LOADER_SECONDS), || {
            let queue = &mut gpu.queue(Cores::All)?;
            let mut copy = queue.list(bytes)?;
            queue.append(&mut copy, View::from(&pinned))?;
            Ok(queue.wait().map(|()| bytes)?)
        })
    })
}

/// Times a kernel that only reads the sources of a batch's picks from pinned memory.
fn picked_entries<'a, B: Backend>(
    run: &'a Run,
    gpu: &'a B,
    loader: &Loader<B, i32>,
) -> Result<impl FnMut() -> Result<Timing> + use<'a, B>> {
    // The reference graph's edge ids are storage positions.
    let picks = loader
        .epoch(0)
        .take(FLOOR_BATCHES)
        .map(|it| Ok(it?.edge_ids().clone()));
    let picks: Vec<Buffer<u64>> = picks.collect::<Result<_>>()?;
    let sources = gpu
        .queue(Cores::All)?
        .pin(&run.dataset.columns, Pinning::InPlace)?;
    Ok(move || {
        timing::epochs(
            run.budget_for(Length::Round, LOADER_SECONDS),
            picks.len(),
            |_| {
                let queue = &mut gpu.queue(Cores::All)?;
                let read = picks.iter().map(|it| Ok(queue.gather(&sources, it)?.len()));
                let entries = read.sum::<Result<usize>>()?;
                Ok(queue.wait().map(|()| entries)?)
            },
        )
    })
}
