//! Random walks: uniform, weighted, along a metapath, or biased as in node2vec.

mod walker;

use graph_core::{Backend, Buffer, Cores, Id, MemoryOps, Result, ensure, host};

pub(super) use self::walker::Walker;
use crate::loader::{BatchSource, KeyPurpose};
use crate::{BatchId, Graph, Loader, Walks};

/// Takes a random walk from each of a list of start nodes.
///
/// A step follows one eligible edge *out of* the walk's node, in proportion to weight if the graph
/// has weights. A node without such an edge ends the walk. Times and edge types make no difference.
/// The first use builds a transposed copy of the relation, which the graph keeps.
///
/// As with a [`NeighborSampler`](crate::NeighborSampler), the walks are the same on every backend
/// and with any number of threads. Walks from a repeated start are independent.
#[derive(Clone, Debug)]
pub struct WalkSampler<B: Backend, I: Id> {
    pub(super) graph: Graph<B, I>,
    pub(super) length: usize,
    /// The numbers of the relations. It is empty if the graph's only one is meant.
    metapath: Vec<usize>,
    /// The chance of ending before each step. The last also holds for any later steps.
    stops: Vec<f64>,
    /// `p` and `q`, unless both are 1.
    node2vec: Option<(f64, f64)>,
    backward: bool,
    edge_ids: bool,
    seed: u64,
}

impl<B: Backend, I: Id> WalkSampler<B, I> {
    /// A sampler of walks that take `length` steps, and so visit one node more.
    pub fn new(graph: &Graph<B, I>, length: usize) -> Self {
        Self {
            graph: graph.clone(),
            length,
            metapath: Vec::new(),
            stops: vec![0.0],
            node2vec: None,
            backward: false,
            edge_ids: false,
            seed: 0,
        }
    }

    /// Names the relation of each step, which a graph with several needs. The list repeats if the
    /// walks are longer. Each relation must start at the node type where the one before it ends, or
    /// else sampling fails with `BadOption`.
    ///
    /// # Errors
    ///
    /// `NotListed` for an unknown relation, and `BadOption` if there is none.
    pub fn metapath(self, relations: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let numbers = relations.into_iter();
        let numbers = numbers.map(|name| self.graph.relation_number(Some(name.as_ref())));
        let metapath = numbers.collect::<Result<Vec<_>>>()?;
        ensure!(
            !metapath.is_empty(),
            BadOption,
            "the metapath has no relations"
        );
        Ok(Self { metapath, ..self })
    }

    /// Sets the chance that a walk ends before each step, the first too.
    ///
    /// # Errors
    ///
    /// `BadOption` unless it is from 0 to 1.
    pub fn stop_probability(self, probability: f64) -> Result<Self> {
        let stops = vec![checked_probability("the stop probability", probability)?];
        Ok(Self { stops, ..self })
    }

    /// As [`stop_probability`](Self::stop_probability), with one for each step.
    ///
    /// # Errors
    ///
    /// Also `Shape` unless there are as many as steps.
    pub fn stop_probabilities(self, probabilities: &[f64]) -> Result<Self> {
        let (given, length) = (probabilities.len(), self.length);
        ensure!(
            given == length,
            Shape,
            "there are {given} stop probabilities, but a walk has {length} steps"
        );
        let checked = (0..).zip(probabilities).map(|(step, &probability)| {
            checked_probability(
                format_args!("the stop probability of step {step}"),
                probability,
            )
        });
        let stops = checked.chain([Ok(0.0)]).collect::<Result<_>>()?;
        Ok(Self { stops, ..self })
    }

    /// Biases the walks as node2vec does. Having come from `t`, an edge to `x` has its weight divided
    /// by `p` if `x` is `t`, by 1 if a step could lead from `x` to `t`, and otherwise by `q`.
    ///
    /// The distribution is exact. Extreme values make a step slower, but it never takes longer than a
    /// few passes over its node's edges. The walks must stay in one relation.
    ///
    /// # Errors
    ///
    /// `BadOption` unless both are finite and above 0.
    pub fn node2vec(self, p: f64, q: f64) -> Result<Self> {
        for (name, value) in [("p", p), ("q", q)] {
            ensure!(
                value > 0.0 && value.is_finite(),
                BadOption,
                "{name} is {value}, but must be finite and above 0"
            );
        }
        let node2vec = Some((p, q)).filter(|&bias| bias != (1.0, 1.0));
        Ok(Self { node2vec, ..self })
    }

    /// Sets whether a step follows an edge *into* its node, to that edge's source. This needs no
    /// transposed copy, and on an undirected graph it has the same distribution.
    #[must_use]
    pub fn backward(self, backward: bool) -> Self {
        Self { backward, ..self }
    }

    /// Sets whether the walks have their [edge ids](Walks::edge_ids). By default they do not.
    #[must_use]
    pub fn edge_ids(self, edge_ids: bool) -> Self {
        Self { edge_ids, ..self }
    }

    /// Sets the random seed, which is 0 at first.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Walks from each of `starts`: [`sample_at`](Self::sample_at) epoch 0 and batch 0.
    pub fn sample(&self, starts: &[I]) -> Result<Walks<I>> {
        self.sample_at(starts, 0, 0)
    }

    /// The walks that a [loader](Self::loader) would give for these starts as number `batch` of
    /// `epoch`.
    pub fn sample_at(&self, starts: &[I], epoch: u64, batch: u64) -> Result<Walks<I>> {
        self.loader(starts)?
            .sample_all(BatchId { epoch, batch }, Cores::All)
    }

    /// A loader that cuts `starts` into batches, and walks from them on worker threads.
    ///
    /// # Errors
    ///
    /// `OutOfRange` if a start is no node, and `BadOption` if the metapath is missing or does not
    /// chain, or node2vec has several relations.
    pub fn loader(&self, starts: impl Into<Buffer<I>>) -> Result<Loader<B, I, Walks<I>>> {
        let walker = Walker::new(self)?;
        let starts = walker.checked_starts("starts", &starts.into())?;
        let len = starts.len();
        Ok(Loader::new(
            &self.graph,
            Ok(Source { walker, starts }),
            len,
            self.seed,
        ))
    }
}

pub(super) fn checked_probability(name: impl std::fmt::Display, value: f64) -> Result<f64> {
    ensure!(
        (0.0..=1.0).contains(&value),
        BadOption,
        "{name} is {value}, but must be from 0 to 1"
    );
    Ok(value)
}

#[derive(Debug)]
struct Source<B: Backend, I: Id> {
    walker: Walker<B, I>,
    starts: Buffer<I>,
}

impl<B: Backend, I: Id> BatchSource<Walks<I>> for Source<B, I> {
    fn sample(&self, at: BatchId, inputs: Vec<usize>, cores: Cores) -> Result<Walks<I>> {
        let (sampler, all) = (&self.walker.sampler, self.starts.host());
        let starts = host::collect(inputs.iter().map(|&input| all[input]))?;
        let key = KeyPurpose::Walks.for_seeds(sampler.seed, at, &[&starts]);
        let queue = &mut sampler.graph.backend.queue(cores)?;
        let walked = self.walker.walk(queue, starts, key)?;
        queue.wait()?;
        let names = self.walker.node_types.iter();
        Ok(Walks {
            nodes: walked.nodes,
            edge_ids: walked.edge_ids,
            lengths: walked.lengths,
            max_length: sampler.length,
            node_types: names
                .map(|&it| sampler.graph.node_types[it].name.clone())
                .collect(),
            inputs,
        })
    }
}
