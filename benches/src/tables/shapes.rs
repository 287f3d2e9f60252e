//! Other graphs and batch sizes on the CPU, beside the peers.

use std::path::Path;

use anyhow::Result;
use graph_sampling::{Cpu, Id, NeighborSampler};

use crate::dataset::Dataset;
use crate::peers::{self, Comparison, Job, SamplingPeers};
use crate::run::Run;
use crate::sampling;
use crate::shapes::{self, Shape};
use crate::tables::beside_peers::{BesidePeers, add_to_chart};
use crate::timing::Length;
use crate::workload::{FANOUTS, Workload};

const TIMES_THE_PEER: f64 = 3.0;

/// Prints the rows `SHAPE/WORKLOAD`, and then the peers' rows.
pub fn print(run: &Run, cpu: &Cpu) -> Result<()> {
    let mut table = BesidePeers::new("Other graphs and batch sizes");
    let mut peers = SamplingPeers::new(run);
    for shape in Shape::ALL {
        let mut workloads = vec![Workload::Blocks, Workload::Subgraph];
        workloads.retain(|&workload| run.wants(&row(shape, workload)));
        if workloads.is_empty() {
            continue;
        }
        let Some(folder) = shape.folder(run)? else {
            eprintln!("SKIPPED {}: it is not in GRAPH_SAMPLING_DATA", shape.name());
            continue;
        };
        let compare = match shape {
            Shape::WideIds => compare::<i64>,
            _ => compare::<i32>,
        };
        let comparisons = compare(run, cpu, &mut peers, shape, &folder, &workloads)?;
        for (workload, comparison) in workloads.into_iter().zip(comparisons) {
            table.row(&row(shape, workload), &comparison, Some(TIMES_THE_PEER));
            add_to_chart(run, workload, &shape.name(), &comparison);
        }
    }
    peers::print_settings(
        "The peers on those graphs, at every setting tried",
        &peers.0,
    );
    Ok(())
}

fn row(shape: Shape, workload: Workload) -> String {
    format!("shape/{}/{}", shape.name(), workload.name())
}

fn compare<I: Id>(
    run: &Run,
    cpu: &Cpu,
    peers: &mut SamplingPeers,
    shape: Shape,
    folder: &Path,
    workloads: &[Workload],
) -> Result<Vec<Comparison>> {
    // The graph has its own copy of the columns, so free the dataset before the peers load theirs.
    let (graph, seeds) = {
        let dataset = Dataset::read(folder)?;
        (
            shapes::graph::<I>(cpu, &dataset, folder)?,
            shapes::convert::<I>(&dataset.seeds)?,
        )
    };
    let (batch_size, one_batch_at_a_time) = match shape {
        Shape::SingleBatches(size) => (size, true),
        _ => (run.batch_size(), false),
    };
    let compare = |&workload: &Workload| {
        let sampler = NeighborSampler::new(&graph, FANOUTS).layout(workload.layout());
        let loader = sampler.loader(&seeds).batch_size(batch_size);
        let mut ours = || match shape {
            Shape::SingleBatches(size) => {
                sampling::time_alone(run, Length::Round, &sampler, &seeds, size)
            }
            _ => sampling::time_loader(run, Length::Round, &loader),
        };
        let row = row(shape, workload);
        let job = Job {
            folder,
            tolerance: tolerance(run, shape),
            batch_size,
            one_batch_at_a_time,
            wide_ids: shape == Shape::WideIds,
            ..Job::new(run, &row, workload.name())
        };
        peers.of(workload.layout()).compare(&job, &mut [&mut ours])
    };
    workloads.iter().map(compare).collect()
}

/// The fraction by which a peer's mean edges per batch may differ from ours. A peer gets through
/// fewer of the seeds, so its mean is noisier where batches are small or uneven.
fn tolerance(run: &Run, shape: Shape) -> f64 {
    match shape {
        _ if run.options.quick => 0.6,
        Shape::Crawl | Shape::LowDegree | Shape::SingleBatches(..=32) => 0.05,
        _ => run.edge_tolerance(),
    }
}
