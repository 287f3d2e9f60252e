//! How the neighbour sampler makes batches: each hop draws in every relation.

use std::sync::Arc;

use graph_core::{Backend, Cores, Id, Result};

use super::NeighborSampler;
use crate::builder::{BatchBuilder, Bounds, Draw, fanout_lists};
use crate::loader::{BatchSource, KeyPurpose};
use crate::seeds::Inputs;
use crate::{Batch, BatchId, Loader};

#[derive(Debug)]
pub(super) struct Source<B: Backend, I: Id> {
    sampler: NeighborSampler<B, I>,
    inputs: Inputs<I>,
    /// The checked fanouts, by hop, relation and edge type.
    fanouts: Vec<Vec<Vec<u64>>>,
}

impl<B: Backend, I: Id> Source<B, I> {
    pub fn new(sampler: &NeighborSampler<B, I>, inputs: Inputs<I>) -> Result<Self> {
        let fanouts = fanout_lists::checked(&sampler.graph, &sampler.fanouts, sampler.replace)?;
        // Otherwise each of a loader's workers would build them.
        sampler.graph.relations.node_indexes()?;
        Ok(Self {
            sampler: sampler.clone(),
            inputs,
            fanouts,
        })
    }

    pub fn loader(self) -> Loader<B, I> {
        let (backend, seed) = (self.sampler.graph.backend.clone(), self.sampler.seed);
        let len = self.inputs.len;
        Loader::new(&backend, Ok(Arc::new(self)), len, seed)
    }

    /// Samples all the inputs as one batch.
    pub fn sample_all(&self, at: BatchId, cores: Cores) -> Result<Batch<I>> {
        self.sample_one(at, (0..self.inputs.len).collect(), cores)
    }

    fn bounds(&self, seeds: &[usize]) -> (Bounds, Vec<Vec<Draw<'_>>>) {
        let (sampler, seeds) = (&self.sampler, (seeds, self.inputs.is_disjoint()));
        Bounds::of_hops(
            &sampler.graph,
            seeds,
            sampler.layout,
            &self.fanouts,
            sampler.replace,
        )
    }
}

impl<B: Backend, I: Id> BatchSource<I> for Source<B, I> {
    fn sample(&self, batches: Vec<(BatchId, Vec<usize>)>, cores: Cores) -> Result<Vec<Batch<I>>> {
        let (graph, seed) = (&self.sampler.graph, self.sampler.seed);
        let (mut requests, mut plans) = (Vec::new(), Vec::new());
        for (at, positions) in batches {
            let negatives = KeyPurpose::Negatives.in_batch(seed, at);
            let request = self.inputs.request(graph, positions, negatives)?;
            // With the seeds in the key, requests that share a batch number still draw differently.
            let mut key = KeyPurpose::Neighbors.in_batch(seed, at);
            for seeds in &request.seeds {
                key = key.at_list(seeds.iter().map(|seed| seed.bits()));
            }
            let (bounds, hops) = self.bounds(&Vec::from_iter(request.seeds.iter().map(Vec::len)));
            requests.push((request, bounds));
            plans.push((hops, key));
        }
        let mut builder = BatchBuilder::begin(graph, requests, self.sampler.layout, cores)?;
        for hop in 0..self.fanouts.len() {
            let drawn = builder.draw(|batch, relation| {
                let (hops, key) = &plans[batch];
                (hops[hop][relation], key.at(hop as u64).at(relation as u64))
            })?;
            builder.number(drawn)?;
            builder.end_hop()?;
        }
        builder.finish(self.sampler.subgraph)
    }

    fn batches_together(&self, batch_size: usize) -> usize {
        let graph = &self.sampler.graph;
        graph.backend.batches_together(|| {
            let seeds = self.inputs.most_seeds(graph.node_types.len(), batch_size);
            self.bounds(&seeds).0.bytes(graph)
        })
    }
}
