//! The repeated check that two backends give the same bytes on the reference workload.

use anyhow::{Context, Result, bail, ensure};
use graph_sampling::{Backend, Batch, Buffer, Element};

use crate::run::Run;
use crate::workload::{self, Workload};

/// More than a backend's default, to crowd the device.
const MANY_WORKERS: usize = 12;

/// Compares every batch of `epochs` shuffled epochs of each workload.
pub fn check(run: &Run, expected: &impl Backend, actual: &impl Backend, epochs: u64) -> Result<()> {
    let graphs = (run.dataset.graph(expected)?, run.dataset.graph(actual)?);
    for workload in Workload::ALL {
        let name = workload.name();
        let expected = workload::loader(run, &workload.sampler(run, &graphs.0)?).shuffle(true);
        let sampler = workload.sampler(run, &graphs.1)?;
        let (mut batches, mut edges) = (0, 0);
        for epoch in 0..epochs {
            let mut loader = workload::loader(run, &sampler).shuffle(true);
            if epoch % 4 >= 2 {
                loader = loader.workers(MANY_WORKERS);
            }
            // Holding a whole epoch lets the workers run flat out. Comparing as batches arrive has
            // them reuse memory that was just read.
            let mut actual: Box<dyn Iterator<Item = _>> = Box::new(loader.epoch(epoch));
            if epoch % 2 == 0 {
                actual = Box::new(actual.collect::<Vec<_>>().into_iter());
            }
            for (number, expected) in expected.epoch(epoch).enumerate() {
                let place = || format!("{name}, epoch {epoch}, batch {number}");
                let actual = actual
                    .next()
                    .context("the batch is missing")
                    .with_context(place)??;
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
    }
    Ok(())
}

fn same_batch(expected: &Batch<i32>, actual: &Batch<i32>) -> Result<()> {
    let shape = |batch: &Batch<i32>| {
        let blocks = batch.blocks().iter();
        let hops = blocks.map(|block| {
            (
                block.num_src(),
                block.num_dst(),
                block.num_edges(),
                block.rows(),
            )
        });
        (batch.num_seeds(), hops.collect::<Vec<_>>())
    };
    let (wanted, found) = (shape(expected), shape(actual));
    ensure!(wanted == found, "the shape is {found:?}, not {wanted:?}");
    same("nodes", expected.nodes(), actual.nodes())?;
    same("src", expected.src(), actual.src())?;
    same("dst", expected.dst(), actual.dst())?;
    same("edge_ids", expected.edge_ids(), actual.edge_ids())?;
    for (hop, (expected, actual)) in expected.blocks().iter().zip(actual.blocks()).enumerate() {
        same(
            &format!("offsets of hop {hop}"),
            expected.offsets(),
            actual.offsets(),
        )?;
    }
    Ok(())
}

fn same<T: Element>(name: &str, expected: &Buffer<T>, actual: &Buffer<T>) -> Result<()> {
    let (expected, actual) = (expected.to_host()?, actual.to_host()?);
    let (wanted, found) = (expected.len(), actual.len());
    ensure!(wanted == found, "{name} has {found} elements, not {wanted}");
    if let Some(at) = (0..wanted).find(|&at| expected[at] != actual[at]) {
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
            .to_string();
        assert!(error.starts_with("src["), "{error}");
        Ok(())
    }
}
