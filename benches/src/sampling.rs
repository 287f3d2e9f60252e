//! Building and timing the samplers of the reference workload, through the public API.

use anyhow::Result;
use graph_sampling::{Backend, Buffer, Graph, Id, Loader, NeighborSampler};

use crate::dataset;
use crate::run::Run;
use crate::timing::{self, LOADER_SECONDS, Length, Timing};
use crate::workload::{FANOUTS, Workload};

/// The sampler of `workload`. Weights are attached here, so that preparing them is not timed.
pub fn sampler<B: Backend>(
    run: &Run,
    workload: Workload,
    graph: &Graph<B, i32>,
) -> Result<NeighborSampler<B, i32>> {
    Ok(match workload {
        Workload::Blocks | Workload::Subgraph => {
            NeighborSampler::new(graph, FANOUTS).layout(workload.layout())
        }
        Workload::Weighted => {
            let weights = dataset::read::<f32>(&run.folder, "weights")?;
            NeighborSampler::new(&graph.with_weights(weights)?, FANOUTS)
        }
    })
}

/// A loader over the run's seeds, with the default number of workers and prefetch depth.
pub fn loader<B: Backend>(run: &Run, sampler: &NeighborSampler<B, i32>) -> Loader<B, i32> {
    sampler
        .loader(&run.dataset.seeds)
        .batch_size(run.batch_size())
}

/// Times whole epochs, dropping each batch as it arrives.
pub fn time_loader<B: Backend, I: Id>(
    run: &Run,
    length: Length,
    loader: &Loader<B, I>,
) -> Result<Timing> {
    time_items(run, length, loader, |batch| batch.num_edges())
}

/// As [`time_loader`], for a loader of anything, whose batches have this many `items`.
pub fn time_items<B: Backend, I: Id, T: Clone + Send + 'static>(
    run: &Run,
    length: Length,
    loader: &Loader<B, I, T>,
    items: fn(T) -> usize,
) -> Result<Timing> {
    timing::epochs(
        run.budget_for(length, LOADER_SECONDS),
        loader.num_batches(),
        |epoch| loader.epoch(epoch).map(|batch| Ok(items(batch?))).sum(),
    )
}

/// Times the latency of a batch, by sampling `size` seeds at a time without a loader.
pub fn time_alone<B: Backend, I: Id>(
    run: &Run,
    length: Length,
    sampler: &NeighborSampler<B, I>,
    seeds: &Buffer<I>,
    size: usize,
) -> Result<Timing> {
    const MOST_BATCHES: usize = 8192;
    let seeds = seeds.to_host()?;
    let batches = seeds.chunks(size).take(MOST_BATCHES);
    timing::epochs(run.budget_for(length, 1.0), batches.len(), |epoch| {
        (0..)
            .zip(batches.clone())
            .map(|(batch, seeds)| Ok(sampler.sample_at(seeds, epoch, batch)?.num_edges()))
            .sum()
    })
}
