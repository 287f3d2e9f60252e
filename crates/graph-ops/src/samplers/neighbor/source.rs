//! How the neighbour sampler makes batches: each hop draws in every relation.

use graph_core::{Backend, Cores, Id, Key, LaborKeys, Result};

use super::NeighborSampler;
use crate::builder::{BatchBuilder, Bounds, Draw};
use crate::loader::{BatchSource, KeyPurpose};
use crate::seeds::{Inputs, Request};
use crate::{Batch, BatchId, Loader};

/// On a sharded graph, up to this many batches share each exchange, if their worst case is this small.
const BATCHES_IN_AN_EXCHANGE: usize = 4;
const BYTES_IN_AN_EXCHANGE: usize = 1 << 30;

#[derive(Debug)]
pub(super) struct Source<B: Backend, I: Id> {
    sampler: NeighborSampler<B, I>,
    inputs: Inputs<I>,
    /// The checked fanouts, by hop, relation and edge type.
    fanouts: Vec<Vec<Vec<u64>>>,
}

impl<B: Backend, I: Id> Source<B, I> {
    pub fn new(sampler: &NeighborSampler<B, I>, inputs: Inputs<I>) -> Result<Self> {
        let fanouts = sampler.check()?;
        sampler.graph.pin()?;
        // Otherwise each of a loader's workers would build them.
        sampler.graph.relations.node_indexes()?;
        if sampler.labor {
            let queue = &mut sampler.graph.backend.queue(Cores::One)?;
            let relations = sampler.graph.relations_with_edges();
            relations
                .iter()
                .try_for_each(|it| it.find_parallel_edges(queue))?;
        }
        Ok(Self {
            sampler: sampler.clone(),
            inputs,
            fanouts,
        })
    }

    pub fn loader(self) -> Loader<B, I> {
        let (graph, seed, len) = (
            self.sampler.graph.clone(),
            self.sampler.seed,
            self.inputs.len,
        );
        Loader::new(&graph, Ok(self), len, seed)
    }

    /// Samples all the inputs as one batch.
    pub fn sample_all(&self, at: BatchId, cores: Cores) -> Result<Batch<I>> {
        self.sample(at, graph_core::host::collect(0..self.inputs.len)?, cores)
    }

    /// The bounds and the draws of the first `hops`.
    fn bounds(&self, seeds: &[usize], hops: usize) -> (Bounds, Vec<Vec<Draw<'_>>>) {
        let (sampler, seeds) = (&self.sampler, (seeds, self.inputs.is_disjoint()));
        Bounds::of_hops(
            &sampler.graph,
            seeds,
            sampler.layout,
            &self.fanouts[..hops],
            sampler.replace,
        )
    }

    /// The number of hops whose nodes join the batch.
    fn numbered_hops(&self) -> usize {
        self.fanouts.len() - usize::from(self.sampler.last_hop.is_some())
    }

    /// The key for the batch at this place in the run. With draws for each seed, all share one.
    fn key(&self, purpose: KeyPurpose, at: BatchId) -> Key {
        match self.sampler.per_seed {
            true => purpose.in_epoch(self.sampler.seed, 0),
            false => purpose.in_batch(self.sampler.seed, at),
        }
    }

    /// The bounds of the batch at this place in the run, and how it draws.
    fn plan(&self, at: BatchId, request: &Request<I>) -> (Bounds, Plan<'_>) {
        let seeds = Vec::from_iter(request.seeds.iter().map(Vec::len));
        let (mut bounds, hops) = self.bounds(&seeds, self.fanouts.len());
        if let Some(reduced) = hops.get(self.numbered_hops()) {
            bounds = self.bounds(&seeds, self.numbered_hops()).0;
            bounds.reduced = reduced.iter().map(|draw| draw.most_edges).collect();
        }
        let purpose = match self.sampler.labor {
            true => KeyPurpose::Labor,
            false => KeyPurpose::Neighbors,
        };
        let key = match self.sampler.per_seed {
            true => self.key(purpose, at),
            false => purpose.for_seeds(self.sampler.seed, at, &request.seeds),
        };
        (bounds, Plan { hops, key })
    }

    fn draw<'a>(&self, plan: &Plan<'a>, hop: usize, relation: usize) -> (Draw<'a>, Key) {
        let sampler = &self.sampler;
        let labor = sampler.labor.then(|| {
            let key = plan.key.at(if sampler.layer_dependency {
                0
            } else {
                hop as u64
            });
            // All relations share the variates of the nodes of one type.
            let node_type = sampler.graph.relations[relation].src_type;
            LaborKeys {
                columns: key.at(0).at(node_type as u64),
                edges: key.at(1).at(relation as u64),
            }
        });
        let draw = Draw {
            labor,
            ..plan.hops[hop][relation]
        };
        (draw, plan.key.at(hop as u64).at(relation as u64))
    }
}

/// One batch's draws, by hop and relation, and its random key.
struct Plan<'a> {
    hops: Vec<Vec<Draw<'a>>>,
    key: Key,
}

impl<B: Backend, I: Id> BatchSource<Batch<I>> for Source<B, I> {
    fn sample(&self, at: BatchId, inputs: Vec<usize>, cores: Cores) -> Result<Batch<I>> {
        Ok(self
            .sample_together(vec![(at, inputs)], cores)?
            .swap_remove(0))
    }

    fn sample_together(
        &self,
        batches: Vec<(BatchId, Vec<usize>)>,
        cores: Cores,
    ) -> Result<Vec<Batch<I>>> {
        let graph = &self.sampler.graph;
        let (mut requests, mut plans) = (Vec::new(), Vec::new());
        for (at, positions) in batches {
            let negatives = self.key(KeyPurpose::Negatives, at);
            let request = self.inputs.request(graph, positions, negatives)?;
            let (bounds, plan) = self.plan(at, &request);
            requests.push((request, bounds));
            plans.push(plan);
        }
        let plans = &plans;
        let in_hop = |hop| move |batch: usize, relation| self.draw(&plans[batch], hop, relation);
        let mut builder = BatchBuilder::begin(graph, requests, self.sampler.layout, cores)?;
        for hop in 0..self.numbered_hops() {
            let drawn = builder.draw(in_hop(hop))?;
            builder.number(drawn)?;
            builder.end_hop()?;
        }
        if let Some(last_hop) = &self.sampler.last_hop {
            builder.draw_to_reduce(last_hop, in_hop(self.numbered_hops()))?;
        }
        builder.finish(self.sampler.subgraph, self.sampler.gathers)
    }

    fn batches_together(&self, batch_size: usize) -> usize {
        let graph = &self.sampler.graph;
        let bytes = || {
            let seeds = self.inputs.most_seeds(graph.node_types.len(), batch_size);
            self.bounds(&seeds, self.fanouts.len()).0.bytes(graph)
        };
        match graph.shards {
            Some(_) => (BYTES_IN_AN_EXCHANGE / bytes().max(1)).clamp(1, BATCHES_IN_AN_EXCHANGE),
            None => graph.backend.batches_together(bytes),
        }
    }
}
