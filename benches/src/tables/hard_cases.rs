//! Cases that could be far slower than a plain one with the same result size, beside that one.

use anyhow::Result;
use graph_sampling::{Backend, Graph, Layout, Loader, NeighborSampler, NodeSeeds, Temporal};
use rand::RngExt;

use crate::report::{Table, Target, figure};
use crate::run::Run;
use crate::timing::Length;
use crate::variants::{Inputs, Kind, Loaders, Variant};
use crate::{generate, rounds, sampling};

/// Prints the rows `CASE/loader`. Many relations should take at most `limit` times as long as one.
pub fn print<B: Backend>(run: &Run, backend: &B, limit: f64) -> Result<()> {
    let mut table = Table::new(
        "Hard cases beside plain ones",
        [
            "Row",
            "Edges a batch",
            "ms a batch",
            "The plain case, ms",
            "Times as long",
        ],
    );
    let mut print = |row: &str, loaders: [Loader<B, i32>; 2], limit| {
        let [mut hard, mut plain] =
            loaders.map(|loader| move || sampling::time_loader(run, Length::Round, &loader));
        let rounds = rounds::alternate(run.options.rounds, &mut [&mut hard, &mut plain])?;
        table.row([
            &row,
            &figure(rounds[0].median().items),
            &figure(rounds[0].median().milliseconds()),
            &figure(rounds[1].median().milliseconds()),
            &rounds[0]
                .time_relative_to(&rounds[1])
                .against(Target::AtMost(limit)),
        ]);
        anyhow::Ok(())
    };
    let [many, one] =
        [Kind::ManyRelations, Kind::OneRelation].map(|it| Variant(it, Layout::Subgraph));
    if run.wants(&many.row("loader")) {
        let inputs = Inputs::new(run)?;
        let mut loaders = Loaders::new(&inputs, backend);
        let [many_loader, one_loader] =
            [many, one].map(|it| loaders.get(it, run.batches_per_epoch()));
        print(&many.row("loader"), [many_loader?, one_loader?], limit)?;
    }
    let row = "decaying-weights/loader";
    if run.wants(row) {
        print(
            row,
            [decaying(run, backend, 52.0)?, decaying(run, backend, 1.0)?],
            20.0,
        )?;
    }
    Ok(())
}

/// A loader of one hub at random cut-offs. Its edges' weights halve this often as they age.
fn decaying<B: Backend>(run: &Run, backend: &B, half_lives: f64) -> Result<Loader<B, i32>> {
    const NODES: i32 = 5000;
    let (edges, mut rng) = (
        if run.options.quick { 2000 } else { 200_000 },
        generate::stream(30, 0),
    );
    let sources = Vec::from_iter((0..edges).map(|_| rng.random_range(0..NODES)));
    let mut times = |len| Vec::from_iter((0..len).map(|_| rng.random::<f64>()));
    let (times, cutoffs) = (times(edges), times(run.dataset.seeds.len()));
    let weights = Vec::from_iter(times.iter().map(|time| ((time - 1.0) * half_lives).exp2()));
    let graph = Graph::from_edges(backend, NODES as usize, sources, vec![0; edges])?;
    let graph = graph.with_edge_times(times)?.with_weights(weights)?;
    let sampler = NeighborSampler::new(&graph, [10]).temporal(Temporal::new())?;
    let seeds = NodeSeeds::new(vec![0; cutoffs.len()]).cutoffs(cutoffs);
    Ok(sampler.node_loader(seeds)?.batch_size(run.batch_size()))
}
