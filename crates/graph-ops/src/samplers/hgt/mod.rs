//! HGT's budget sampling, which gives a batch a fixed number of nodes of each type.

mod budgets;

use std::sync::Arc;

use graph_core::{Backend, Cores, Id, Key, MemoryOps, Picks, Result, SamplingOps, ensure};

use self::budgets::Budgets;
use crate::builder::induced_batch;
use crate::graph::{Orientation, Relation};
use crate::loader::{BatchSource, KeyPurpose};
use crate::seeds::{Inputs, SeedRules};
use crate::{Batch, BatchId, Graph, Loader, NodeSeeds};

/// The most edges that a node offers in one relation.
const MOST_OFFERS: u64 = 50;

/// Samples as the Heterogeneous Graph Transformer does: a given number of nodes of each type in each
/// hop, and then every eligible edge among them.
///
/// When a node joins the batch, each relation into it offers `m` of its edges, uniformly and up to
/// 50. Each of those adds `1 / m` to its source's *budget*. A hop draws nodes that are not in the
/// batch yet, one after another and in proportion to the square of their budget, and lists them in
/// that order. A node without a budget is never drawn. Weights and times make no difference, except
/// that an edge of weight 0 is not eligible.
#[derive(Clone, Debug)]
pub struct HgtSampler<B: Backend, I: Id> {
    graph: Graph<B, I>,
    /// For each node type, how many nodes each hop draws.
    counts: Vec<Vec<usize>>,
    gathers: bool,
    seed: u64,
}

impl<B: Backend, I: Id> HgtSampler<B, I> {
    /// A sampler that draws `counts[h]` nodes of each type in hop `h`.
    pub fn new(graph: &Graph<B, I>, counts: impl IntoIterator<Item = usize>) -> Self {
        Self {
            graph: graph.clone(),
            counts: vec![Vec::from_iter(counts); graph.node_types.len()],
            gathers: true,
            seed: 0,
        }
    }

    /// Gives one node type its own count for each hop.
    ///
    /// # Errors
    ///
    /// `NotListed` if there is no such type, and `Shape` unless there is a count per hop.
    pub fn node_type_counts(
        mut self,
        node_type: &str,
        counts: impl IntoIterator<Item = usize>,
    ) -> Result<Self> {
        let own = &mut self.counts[self.graph.node_type_number(Some(node_type))?];
        let (counts, hops) = (Vec::from_iter(counts), own.len());
        ensure!(
            counts.len() == hops,
            Shape,
            "{node_type:?} is given {} counts, but the sampler has {hops} hops",
            counts.len()
        );
        *own = counts;
        Ok(self)
    }

    /// Sets the random seed, which is 0 at first.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// As [`NeighborSampler::gathers`](crate::NeighborSampler::gathers).
    #[doc(hidden)]
    #[must_use]
    pub fn gathers(self, gathers: bool) -> Self {
        Self { gathers, ..self }
    }

    /// The batch that a [loader](Self::loader) would give for these seeds as number `batch` of `epoch`.
    pub fn sample_at(&self, seeds: NodeSeeds<I>, epoch: u64, batch: u64) -> Result<Batch<I>> {
        self.loader(seeds)?
            .sample_all(BatchId { epoch, batch }, Cores::All)
    }

    /// A loader for seed nodes, which may have types and labels.
    ///
    /// # Errors
    ///
    /// As for [`NeighborSampler::node_loader`](crate::NeighborSampler::node_loader), and `BadOption`
    /// if the seeds have cut-offs or excluded edges.
    pub fn loader(&self, seeds: NodeSeeds<I>) -> Result<Loader<B, I>> {
        let graph = &self.graph;
        ensure!(
            !seeds.limits_edges(),
            BadOption,
            "HGT takes neither cut-offs nor excluded edges: give the graph a mask"
        );
        let inputs = seeds.checked(graph, &SeedRules::default())?;
        graph.pin()?;
        let relations =
            (0..graph.relations.len()).map(|it| graph.oriented(it, Orientation::Incoming));
        let (len, relations) = (inputs.len, relations.collect::<Result<_>>()?);
        let source = Source {
            sampler: self.clone(),
            inputs,
            relations,
        };
        Ok(Loader::new(graph, Ok(source), len, self.seed))
    }
}

#[derive(Debug)]
struct Source<B: Backend, I: Id> {
    sampler: HgtSampler<B, I>,
    inputs: Inputs<I>,
    /// The graph's relations, without their edge types.
    relations: Vec<Arc<Relation<I>>>,
}

impl<B: Backend, I: Id> Source<B, I> {
    /// The nodes of each hop and type.
    fn choose(&self, seeds: &[Vec<I>], key: Key, cores: Cores) -> Result<Vec<Vec<Vec<I>>>> {
        let HgtSampler { graph, counts, .. } = &self.sampler;
        let queue = &mut graph.backend.queue(cores)?;
        let sizes = seeds
            .iter()
            .map(Vec::len)
            .chain(counts.iter().flatten().copied());
        let offers = sizes
            .fold(0, usize::saturating_add)
            .saturating_mul(MOST_OFFERS as usize);
        let budgets = graph.node_types.iter().zip(seeds);
        let budgets = budgets.map(|(nodes, seeds)| Budgets::new(queue, nodes.count, seeds, offers));
        let mut budgets = budgets.collect::<Result<Vec<_>>>()?;
        let mut hops: Vec<Vec<Vec<I>>> = Vec::new();
        for hop in 0..counts[0].len() {
            let key = key.at(hop as u64);
            let joined = hops.last().map_or(seeds, Vec::as_slice).iter();
            let joined = joined.map(|nodes| queue.place("nodes", &nodes.into()));
            let joined = joined.collect::<Result<Vec<_>>>()?;
            for (number, relation) in (0..).zip(&self.relations) {
                let (nodes, mut picks) = (&joined[relation.dst_type], Picks::new(queue, 0)?);
                if !nodes.is_empty() {
                    let request =
                        relation.pick_uniformly(nodes, &[MOST_OFFERS], key.at(0).at(number));
                    queue.pick(&request, &mut picks)?;
                    budgets[relation.src_type].add_offers(queue, picks)?;
                }
            }
            let types = (0..).zip(&mut budgets).zip(counts);
            let drawn = types
                .map(|((number, budgets), counts)| budgets.draw(counts[hop], key.at(1).at(number)));
            hops.push(drawn.collect());
        }
        Ok(hops)
    }
}

impl<B: Backend, I: Id> BatchSource<Batch<I>> for Source<B, I> {
    fn sample(&self, at: BatchId, inputs: Vec<usize>, cores: Cores) -> Result<Batch<I>> {
        let HgtSampler {
            graph,
            gathers,
            seed,
            ..
        } = &self.sampler;
        let request = self.inputs.request(graph, inputs, Key::ZERO)?;
        let key = KeyPurpose::Hgt.for_seeds(*seed, at, &request.seeds);
        let hops = self.choose(&request.seeds, key, cores)?;
        induced_batch(graph, request, &hops, *gathers, cores)
    }
}
