//! Checks that two backends give the same bytes on every workload, over several epochs.

use std::iter::zip;

use anyhow::{Context, Result, bail, ensure};
use graph_sampling::{Backend, Batch, Buffer, Element, Loader, Pairs, SampledEdges, SampledNodes};

use crate::run::Run;
use crate::sampling;
use crate::tables::host_memory;
use crate::variants::{FEATURES, GraphKind, Inputs, Loaders, Variant};
use crate::workload::Workload;

/// More workers than a backend has by default, so that they compete for the device.
const MANY_WORKERS: usize = 12;
/// The batches in an epoch of a variant. There are few, because some take hundreds of megabytes.
const VARIANT_BATCHES: usize = 8;

/// Compares every batch of `epochs` shuffled epochs of each workload. The second of the GPUs keeps
/// its graphs in host memory.
pub fn check<B: Backend>(
    run: &Run,
    expected: &impl Backend,
    [actual, host_graphs]: [&B; 2],
    epochs: u64,
) -> Result<()> {
    let graphs = (run.dataset.graph(expected)?, run.dataset.graph(actual)?);
    for workload in Workload::ALL {
        let expected = sampling::loader(run, &sampling::sampler(run, workload, &graphs.0)?);
        let actual = sampling::loader(run, &sampling::sampler(run, workload, &graphs.1)?);
        same_epochs(workload.name(), expected, actual, epochs)?;
    }
    let inputs = Inputs::new(run)?;
    for workload in Workload::ALL {
        let expected = inputs.graph(expected, GraphKind::HostFeatures)?;
        let actual = inputs.graph(host_graphs, GraphKind::HostFeatures)?;
        let actual = actual.with_feature_cache(host_memory::cache_bytes(run))?;
        let seeds = &run.dataset.seeds;
        let seeds = seeds.slice(0..seeds.len().min(VARIANT_BATCHES * run.batch_size()))?;
        let expected = sampling::sampler(run, workload, &expected)?.loader(&seeds);
        let actual = sampling::sampler(run, workload, &actual)?.loader(&seeds);
        same_epochs(
            &format!("{} in host memory", workload.name()),
            expected.batch_size(run.batch_size()),
            actual.batch_size(run.batch_size()),
            epochs.min(2),
        )?;
    }
    let (mut expected, mut actual) = (
        Loaders::new(&inputs, expected),
        Loaders::new(&inputs, actual),
    );
    for variant in Variant::ALL {
        let expected = expected.get(variant, VARIANT_BATCHES)?;
        same_epochs(
            &variant.name(),
            expected,
            actual.get(variant, VARIANT_BATCHES)?,
            epochs,
        )?;
    }
    Ok(())
}

fn same_epochs(
    name: &str,
    expected: Loader<impl Backend, i32>,
    actual: Loader<impl Backend, i32>,
    epochs: u64,
) -> Result<()> {
    let (expected, default_workers) = (expected.shuffle(true), actual.shuffle(true));
    let many_workers = default_workers.clone().workers(MANY_WORKERS);
    let (mut batches, mut edges) = (0, 0);
    for epoch in 0..epochs {
        let loader = if epoch % 4 < 2 {
            &default_workers
        } else {
            &many_workers
        };
        // Even epochs are collected first, so that the workers run at full speed. Odd epochs are
        // compared as they arrive, so that the workers reuse memory that was just read.
        let mut actual: Box<dyn Iterator<Item = _>> = Box::new(loader.epoch(epoch));
        if epoch % 2 == 0 {
            actual = Box::new(actual.collect::<Vec<_>>().into_iter());
        }
        for (number, expected) in expected.epoch(epoch).enumerate() {
            let place = || format!("{name}, epoch {epoch}, batch {number}");
            let actual = actual
                .next()
                .context("the batch is missing")
                .with_context(place)?
                .with_context(place)?;
            same_batch(&expected?, &actual).with_context(place)?;
            batches += 1;
            edges += actual.num_edges();
        }
        ensure!(
            actual.next().is_none(),
            "{name}, epoch {epoch}: there are extra batches"
        );
    }
    println!("{name}: {batches} batches with {edges} edges are equal");
    Ok(())
}

fn same_batch(expected: &Batch<i32>, actual: &Batch<i32>) -> Result<()> {
    let (wanted, found) = (shape(expected), shape(actual));
    ensure!(wanted == found, "the shape is {found}, not {wanted}");
    for (expected, actual) in zip(expected.relations(), actual.relations()) {
        same_edges(expected, actual).with_context(|| format!("relation {}", expected.name()))?;
    }
    for (expected, actual) in zip(expected.node_types(), actual.node_types()) {
        same_nodes(expected, actual).with_context(|| format!("node type {}", expected.name()))?;
    }
    if let Some((expected, actual)) = expected.pairs().zip(actual.pairs()) {
        same("the pairs' src", expected.src(), actual.src())?;
        same("the pairs' dst", expected.dst(), actual.dst())?;
    }
    ensure!(expected.inputs() == actual.inputs(), "the inputs differ");
    Ok(())
}

/// A batch's names and counts, and which optional arrays it has.
fn shape(batch: &Batch<i32>) -> String {
    let types = batch.node_types().iter().map(|nodes| {
        let has = (
            nodes.seed_numbers().is_some(),
            nodes.features(FEATURES).is_ok(),
        );
        (nodes.name(), nodes.num_seeds(), nodes.counts(), has)
    });
    let relations = batch.relations().iter().map(|edges| {
        let hops = edges.blocks().iter().map(|block| {
            (
                block.num_src(),
                block.num_dst(),
                block.num_edges(),
                block.rows(),
            )
        });
        (edges.name(), Vec::from_iter(hops))
    });
    let positives = batch.pairs().map(Pairs::num_positive);
    format!(
        "{:?}",
        (Vec::from_iter(types), Vec::from_iter(relations), positives)
    )
}

fn same_edges(expected: &SampledEdges<i32>, actual: &SampledEdges<i32>) -> Result<()> {
    same("src", expected.src(), actual.src())?;
    same("dst", expected.dst(), actual.dst())?;
    same("edge_ids", expected.edge_ids(), actual.edge_ids())?;
    for (hop, (expected, actual)) in zip(expected.blocks(), actual.blocks()).enumerate() {
        same(
            &format!("offsets of hop {hop}"),
            &expected.offsets()?,
            &actual.offsets()?,
        )?;
    }
    Ok(())
}

fn same_nodes(expected: &SampledNodes<i32>, actual: &SampledNodes<i32>) -> Result<()> {
    same("ids", expected.ids(), actual.ids())?;
    if let Some((expected, actual)) = expected.seed_numbers().zip(actual.seed_numbers()) {
        same("seed_numbers", expected, actual)?;
    }
    if let Ok(expected) = expected.features(FEATURES) {
        same::<f32>(
            "features",
            &expected.values()?,
            &actual.features(FEATURES)?.values()?,
        )?;
    }
    Ok(())
}

fn same<T: Element>(name: &str, expected: &Buffer<T>, actual: &Buffer<T>) -> Result<()> {
    let (expected, actual) = (expected.to_host()?, actual.to_host()?);
    let (wanted, found) = (expected.len(), actual.len());
    ensure!(wanted == found, "{name} has {found} elements, not {wanted}");
    if let Some(at) = zip(&*expected, &*actual).position(|(expected, actual)| expected != actual) {
        bail!("{name}[{at}] is {}, not {}", actual[at], expected[at]);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use graph_sampling::{Cpu, NeighborSampler};

    use super::*;
    use crate::generate::{self, Size};

    #[test]
    fn a_different_draw_of_the_same_shape_is_found() -> Result<()> {
        let dataset = generate::dataset(Size::TINY)?;
        let graph = dataset.graph(&Cpu::new())?;
        let nodes: Vec<i32> = (0..dataset.num_nodes() as i32).collect();
        let sample = |seed| NeighborSampler::new(&graph, [3]).seed(seed).sample(&nodes);
        same_batch(&sample(1)?, &sample(1)?)?;
        let error = same_batch(&sample(1)?, &sample(2)?)
            .unwrap_err()
            .root_cause()
            .to_string();
        assert!(error.starts_with("src["), "{error}");
        Ok(())
    }
}
