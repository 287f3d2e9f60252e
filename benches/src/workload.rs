//! The reference workload and its variants, through the public API.

use anyhow::Result;
use clap::ValueEnum;
use graph_sampling::{Backend, Buffer, Graph, Id, Layout, Loader, NeighborSampler};

use crate::dataset;
use crate::run::Run;
use crate::timing::{self, Timing};

/// From the seeds outward.
pub const FANOUTS: [usize; 3] = [15, 10, 5];

/// A way to sample the reference graph. All are without replacement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Workload {
    /// Uniform, as blocks.
    Blocks,
    /// Uniform, as a subgraph.
    Subgraph,
    /// Weighted, as blocks.
    Weighted,
}

impl Workload {
    /// Every workload.
    pub const ALL: [Self; 3] = [Self::Blocks, Self::Subgraph, Self::Weighted];

    /// Its name in rows and in the peers' scripts.
    pub fn name(self) -> &'static str {
        match self {
            Self::Blocks => "blocks",
            Self::Subgraph => "subgraph",
            Self::Weighted => "weighted",
        }
    }

    /// The name of its row for one `way` of running it.
    pub fn row(self, way: &str) -> String {
        format!("{}/{way}", self.name())
    }

    /// Its layout.
    pub fn layout(self) -> Layout {
        match self {
            Self::Blocks | Self::Weighted => Layout::Blocks,
            Self::Subgraph => Layout::Subgraph,
        }
    }

    /// Its sampler. Weights are attached here, so that preparing them is not timed.
    pub fn sampler<B: Backend>(
        self,
        run: &Run,
        graph: &Graph<B, i32>,
    ) -> Result<NeighborSampler<B, i32>> {
        Ok(match self {
            Self::Blocks | Self::Subgraph => {
                NeighborSampler::new(graph, FANOUTS).layout(self.layout())
            }
            Self::Weighted => {
                let weights = dataset::read::<f32>(&run.folder, "weights")?;
                NeighborSampler::new(&graph.with_weights(weights)?, FANOUTS)
            }
        })
    }
}

/// A loader over the run's seeds, with the default number of workers and prefetch depth.
pub fn loader<B: Backend>(run: &Run, sampler: &NeighborSampler<B, i32>) -> Loader<B, i32> {
    sampler
        .loader(&run.dataset.seeds)
        .batch_size(run.batch_size())
}

/// Times whole epochs, dropping each batch as it arrives.
pub fn time_loader<B: Backend, I: Id>(run: &Run, loader: &Loader<B, I>) -> Result<Timing> {
    timing::epochs(run.budget(1.5), loader.num_batches(), |epoch| {
        loader
            .epoch(epoch)
            .map(|batch| Ok(batch?.num_edges()))
            .sum()
    })
}

/// Times one batch of `size` seeds at a time, without a loader: the latency.
pub fn time_alone<B: Backend, I: Id>(
    run: &Run,
    sampler: &NeighborSampler<B, I>,
    seeds: &Buffer<I>,
    size: usize,
) -> Result<Timing> {
    const MOST_BATCHES: usize = 8192;
    let seeds = seeds.to_host()?;
    let batches = seeds.chunks(size).take(MOST_BATCHES);
    timing::epochs(run.budget(1.0), batches.len(), |epoch| {
        (0..)
            .zip(batches.clone())
            .map(|(batch, seeds)| Ok(sampler.sample_at(seeds, epoch, batch)?.num_edges()))
            .sum()
    })
}
