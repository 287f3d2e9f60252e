//! PinSAGE, in which a node's neighbours are those that short walks from it visit most.

mod visits;

use graph_core::{Backend, Buffer, Cores, Id, Result, ensure, host};

use self::visits::Visits;
use super::walk::{Walker, checked_probability};
use crate::loader::{BatchSource, KeyPurpose};
use crate::{Batch, BatchId, Graph, Loader, WalkSampler};

/// About this many walks are taken at a time, so that their traces stay in the cache.
const WALKS_AT_ONCE: usize = 1 << 14;

/// Gives each seed the nodes that its random walks visit most often, as PinSAGE does.
///
/// A *round* is one pass along the metapath, which must end in the node type where it starts. The node
/// at the end of each whole round counts as visited, even if it is the seed.
///
/// A [`Batch`] has that one node type, with its features, and one relation, `"visits"`, in one block.
/// Each edge leads from a neighbour to its seed, by falling count and then falling id, and has the
/// count in the `i64` table `"counts"`. These edges are not the graph's, so their ids are `u64::MAX`.
/// For another layer, sample the batch's nodes.
#[derive(Clone, Debug)]
pub struct PinSageSampler<B: Backend, I: Id> {
    /// Walks of one round.
    round: WalkSampler<B, I>,
    neighbors: usize,
    walks: usize,
    rounds: usize,
    stop_probability: f64,
    gathers: bool,
    seed: u64,
}

impl<B: Backend, I: Id> PinSageSampler<B, I> {
    /// A sampler that keeps up to this many `neighbors` of each seed. It starts with 200 walks of up to
    /// 3 rounds, and a stop probability of 0.5.
    pub fn new(graph: &Graph<B, I>, neighbors: usize) -> Self {
        Self {
            round: WalkSampler::new(graph, 1),
            neighbors,
            walks: 200,
            rounds: 3,
            stop_probability: 0.5,
            gathers: true,
            seed: 0,
        }
    }

    /// Names the relations of a round, which a graph with several needs. It fails as
    /// [`WalkSampler::metapath`] does.
    pub fn metapath(mut self, relations: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let relations = Vec::from_iter(relations);
        self.round.length = relations.len();
        self.round = self.round.metapath(relations)?;
        Ok(self)
    }

    /// Sets the number of walks from each seed.
    #[must_use]
    pub fn walks(self, walks: usize) -> Self {
        Self { walks, ..self }
    }

    /// Sets the most rounds of a walk.
    #[must_use]
    pub fn rounds(self, rounds: usize) -> Self {
        Self { rounds, ..self }
    }

    /// Sets the chance that a walk ends before each round but the first.
    ///
    /// # Errors
    ///
    /// `BadOption` unless it is from 0 to 1.
    pub fn stop_probability(mut self, probability: f64) -> Result<Self> {
        self.stop_probability = checked_probability("the stop probability", probability)?;
        Ok(self)
    }

    /// See [`WalkSampler::backward`].
    #[must_use]
    pub fn backward(mut self, backward: bool) -> Self {
        self.round = self.round.backward(backward);
        self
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

    /// Samples one batch: [`sample_at`](Self::sample_at) epoch 0 and batch 0.
    pub fn sample(&self, seeds: &[I]) -> Result<Batch<I>> {
        self.sample_at(seeds, 0, 0)
    }

    /// The batch that a [loader](Self::loader) would give for these seeds as number `batch` of `epoch`.
    pub fn sample_at(&self, seeds: &[I], epoch: u64, batch: u64) -> Result<Batch<I>> {
        self.loader(seeds)?
            .sample_all(BatchId { epoch, batch }, Cores::All)
    }

    /// A loader for seeds of the type at which the metapath starts.
    ///
    /// # Errors
    ///
    /// As for [`WalkSampler::loader`], and `BadOption` if the metapath ends in another type.
    pub fn loader(&self, seeds: impl Into<Buffer<I>>) -> Result<Loader<B, I>> {
        let (graph, per_round) = (&self.round.graph, self.round.length);
        let mut walks = self.round.clone();
        walks.length = per_round.saturating_mul(self.rounds);
        let cells = self
            .walks
            .max(1)
            .saturating_mul(walks.length.saturating_add(1));
        host::ensure_fits(cells.saturating_mul(size_of::<u64>()))
            .map_err(|error| error.at("the walks of one seed"))?;
        let stops = (0..walks.length).map(|step| match step > 0 && step % per_round == 0 {
            true => self.stop_probability,
            false => 0.0,
        });
        let stops = host::collect(stops)?;
        let walker = Walker::new(&walks.stop_probabilities(&stops)?)?;
        let [first, last] = [0, per_round].map(|at| &graph.node_types[walker.node_types[at]].name);
        ensure!(
            first == last,
            BadOption,
            "the metapath starts at the type {first:?}, so it must end there, and not at {last:?}"
        );
        let seeds = walker.checked_starts("seeds", &seeds.into())?;
        let (len, sampler) = (seeds.len(), self.clone());
        Ok(Loader::new(
            graph,
            Ok(Source {
                sampler,
                walker,
                seeds,
            }),
            len,
            self.seed,
        ))
    }
}

#[derive(Debug)]
struct Source<B: Backend, I: Id> {
    sampler: PinSageSampler<B, I>,
    walker: Walker<B, I>,
    seeds: Buffer<I>,
}

impl<B: Backend, I: Id> BatchSource<Batch<I>> for Source<B, I> {
    fn sample(&self, at: BatchId, inputs: Vec<usize>, cores: Cores) -> Result<Batch<I>> {
        let (sampler, graph) = (&self.sampler, &self.sampler.round.graph);
        let (walks, per_round) = (sampler.walks, sampler.round.length);
        let seeds = host::collect(inputs.iter().map(|&input| self.seeds.host()[input]))?;
        let key = KeyPurpose::PinSage.for_seeds(sampler.seed, at, &[&seeds]);
        let queue = &mut graph.backend.queue(cores)?;
        let mut visits = Visits::new(walks * sampler.rounds, sampler.neighbors, seeds.len())?;
        for (number, seeds) in (0..).zip(seeds.chunks((WALKS_AT_ONCE / walks.max(1)).max(1))) {
            let (mut starts, mut left) = (Vec::with_capacity(seeds.len() * walks), walks);
            seeds
                .iter()
                .for_each(|&seed| starts.resize(starts.len() + walks, seed));
            self.walker
                .for_each_walk(queue, (starts, key.at(number)), |nodes, steps| {
                    for step in (1..=sampler.rounds).map(|round| round * per_round) {
                        visits.add(nodes[step], step <= steps);
                    }
                    left -= 1;
                    if left == 0 {
                        visits.end_seed();
                        left = walks;
                    }
                })?;
        }
        let node_type = &graph.node_types[self.walker.node_types[0]];
        visits.into_batch(queue, node_type, (seeds, inputs), sampler.gathers)
    }
}
