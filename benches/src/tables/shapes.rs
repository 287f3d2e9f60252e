//! Other graphs and batch sizes on the CPU, beside the peers.

use std::path::Path;

use anyhow::Result;
use graph_sampling::{Cpu, Id, NeighborSampler};
use serde_json::json;

use crate::dataset::Dataset;
use crate::peers;
use crate::run::Run;
use crate::shapes::{self, Shape};
use crate::tables::beside_peers::{BesidePeers, print_peers};
use crate::timing::Timing;
use crate::workload::{self, FANOUTS, Workload};

const TIMES_THE_PEER: f64 = 3.0;

/// Prints the rows `SHAPE/WORKLOAD`, and then the peers' rows.
pub fn print(run: &Run, cpu: &Cpu) -> Result<()> {
    let mut table = BesidePeers::new("Other graphs and batch sizes");
    let mut all_peers = Vec::new();
    for shape in Shape::ALL {
        let row = |workload: Workload| format!("shape/{}/{}", shape.name(), workload.name());
        let mut workloads = vec![Workload::Blocks, Workload::Subgraph];
        workloads.retain(|&workload| run.wants(&row(workload)));
        if workloads.is_empty() {
            continue;
        }
        let Some(folder) = shape.folder(run)? else {
            eprintln!("SKIPPED {}: it is not in GRAPH_SAMPLING_DATA", shape.name());
            continue;
        };
        let timings = match shape {
            Shape::WideIds => time::<i64>(run, cpu, shape, &folder, &workloads)?,
            _ => time::<i32>(run, cpu, shape, &folder, &workloads)?,
        };
        for (workload, ours) in workloads.into_iter().zip(timings) {
            let mut peers = time_peers(run, shape, &folder, workload)?;
            for peer in &mut peers {
                peer.job = row(workload);
                peer.ensure_agrees(ours, tolerance(run, shape))?;
            }
            let rival = peers::fastest(&peers);
            table.row(&row(workload), ours, rival, Some(TIMES_THE_PEER));
            run.chart.add(workload, &shape.name(), ours, rival);
            all_peers.append(&mut peers);
        }
    }
    print_peers("The peers on those, at every setting tried", &all_peers);
    Ok(())
}

fn time<I: Id>(
    run: &Run,
    cpu: &Cpu,
    shape: Shape,
    folder: &Path,
    workloads: &[Workload],
) -> Result<Vec<Timing>> {
    let dataset = Dataset::read(folder)?;
    let graph = shapes::graph::<I>(cpu, &dataset, folder)?;
    let seeds = shapes::convert::<I>(&dataset.seeds)?;
    let time = |workload: &Workload| {
        let sampler = NeighborSampler::new(&graph, FANOUTS).layout(workload.layout());
        match shape {
            Shape::Alone(size) => workload::time_alone(run, &sampler, &seeds, size),
            _ => workload::time_loader(run, &sampler.loader(&seeds).batch_size(run.batch_size())),
        }
    };
    workloads.iter().map(time).collect()
}

fn time_peers(
    run: &Run,
    shape: Shape,
    folder: &Path,
    workload: Workload,
) -> Result<Vec<peers::Measurement>> {
    let changes = match shape {
        Shape::Alone(size) => json!({"batch_size": size, "alone": true}),
        Shape::WideIds => json!({"wide_ids": true}),
        _ => json!({}),
    };
    peers::time_sampling_with(run, workload.layout(), folder, &[workload.name()], changes)
}

/// By what share a peer's mean edges per batch may differ from ours. It times fewer of the seeds,
/// which shows where batches are small or uneven.
fn tolerance(run: &Run, shape: Shape) -> f64 {
    match shape {
        _ if run.options.quick => 0.6,
        Shape::Crawl | Shape::LowDegree | Shape::Alone(..=32) => 0.05,
        _ => super::edge_tolerance(run),
    }
}
