//! How the neighbour sampler makes a batch: each hop draws in every relation.

use std::sync::Arc;

use graph_core::{Backend, Cores, Id, Result};

use super::NeighborSampler;
use crate::builder::{BatchBuilder, Bounds, fanout_lists};
use crate::loader::{BatchSource, KeyPurpose};
use crate::seeds::Inputs;
use crate::{Batch, BatchId, Loader};

#[derive(Debug)]
struct Source<B: Backend, I: Id> {
    sampler: NeighborSampler<B, I>,
    inputs: Inputs<I>,
}

impl<B: Backend, I: Id> BatchSource<I> for Source<B, I> {
    fn sample(&self, at: BatchId, inputs: Vec<usize>, cores: Cores) -> Result<Batch<I>> {
        self.sampler.sample_some(&self.inputs, inputs, at, cores)
    }
}

impl<B: Backend, I: Id> NeighborSampler<B, I> {
    pub(super) fn loader_over(&self, inputs: Inputs<I>) -> Result<Loader<B, I>> {
        // An impossible fanout is reported now, and not by the first batch.
        fanout_lists::checked(&self.graph, &self.fanouts, self.replace)?;
        let (len, sampler) = (inputs.len, self.clone());
        let source = Arc::new(Source { sampler, inputs });
        Ok(Loader::new(&self.graph.backend, Ok(source), len, self.seed))
    }

    pub(super) fn sample_all(
        &self,
        inputs: &Inputs<I>,
        at: BatchId,
        cores: Cores,
    ) -> Result<Batch<I>> {
        self.sample_some(inputs, (0..inputs.len).collect(), at, cores)
    }

    /// Samples the `inputs` at these `positions`.
    fn sample_some(
        &self,
        inputs: &Inputs<I>,
        positions: Vec<usize>,
        at: BatchId,
        cores: Cores,
    ) -> Result<Batch<I>> {
        let (graph, layout) = (&self.graph, self.layout);
        let fanouts = fanout_lists::checked(graph, &self.fanouts, self.replace)?;
        let request = inputs.request(
            graph,
            positions,
            KeyPurpose::Negatives.in_batch(self.seed, at),
        )?;
        // With the seeds in the key, requests that share a batch number still draw differently.
        let mut key = KeyPurpose::Neighbors.in_batch(self.seed, at);
        for seeds in &request.seeds {
            key = key.at_list(seeds.iter().map(|seed| seed.bits()));
        }
        let (bounds, hops) = Bounds::of_hops(graph, &request, layout, fanouts, self.replace);
        let mut builder = BatchBuilder::begin(graph, request, layout, bounds, cores)?;
        for (hop, draws) in hops.iter().enumerate() {
            for (relation, how) in draws.iter().enumerate() {
                let drawn = builder.draw(relation, how, key.at(hop as u64).at(relation as u64))?;
                builder.number(drawn)?;
            }
            builder.end_hop()?;
        }
        builder.finish(self.subgraph)
    }
}
