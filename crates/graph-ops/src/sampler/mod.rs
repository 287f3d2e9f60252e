//! Multi-hop neighbour sampling.

mod batch;
mod bounds;
mod hops;

use graph_core::{Backend, Buffer, Cores, Id, Key, Result, check, ensure};

pub use batch::{Batch, Block};

use crate::{Fanout, Graph, Loader};

/// Which nodes each hop samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layout {
    /// Every node found so far, as in DGL. Each hop is the bipartite graph of one layer.
    #[default]
    Blocks,
    /// Only the nodes that the last hop found, as in PyTorch Geometric. The hops together are one
    /// graph, which all layers use.
    Subgraph,
}

/// Samples the neighbourhoods of seed nodes, hop by hop, and renumbers them into a [`Batch`].
///
/// A sampler is immutable and can be shared between threads. A batch depends only on the graph,
/// the options, the seed nodes, the [random seed](Self::seed), the epoch and the batch number: not
/// on the backend, the threads or what was sampled before. A later release may draw a different,
/// equally distributed sample.
#[derive(Clone, Debug)]
pub struct NeighborSampler<B: Backend, I: Id> {
    pub(crate) graph: Graph<B, I>,
    /// For each hop, one fanout for all edge types or one for each.
    fanouts: Vec<Vec<Fanout>>,
    layout: Layout,
    replace: bool,
    seed: u64,
}

/// The independent uses of a random seed.
#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Neighbors,
    Shuffle,
}

impl<B: Backend, I: Id> NeighborSampler<B, I> {
    /// A sampler with one fanout per hop, from the seeds outward. It starts with the
    /// [blocks](Layout::Blocks) layout, no replacement and the random seed 0.
    pub fn new(graph: &Graph<B, I>, fanouts: impl IntoIterator<Item: Into<Fanout>>) -> Self {
        Self {
            graph: graph.clone(),
            fanouts: fanouts
                .into_iter()
                .map(|fanout| vec![fanout.into()])
                .collect(),
            layout: Layout::default(),
            replace: false,
            seed: 0,
        }
    }

    /// A sampler for a graph [with edge types](Graph::with_edge_types): `fanouts` has a list for
    /// each hop, with a fanout for each type.
    ///
    /// # Errors
    ///
    /// `Shape` if a hop's list is not as long as there are types.
    pub fn per_edge_type(
        graph: &Graph<B, I>,
        fanouts: impl IntoIterator<Item: IntoIterator<Item: Into<Fanout>>>,
    ) -> Result<Self> {
        let hops = fanouts
            .into_iter()
            .map(|hop| hop.into_iter().map(Into::into).collect());
        let fanouts: Vec<Vec<Fanout>> = hops.collect();
        let types = graph.relations[0].eligible.groups;
        for (hop, given) in fanouts.iter().map(Vec::len).enumerate() {
            ensure!(
                given == types,
                Shape,
                "fanouts[{hop}] lists {given} fanouts, but the graph has {types} edge types"
            );
        }
        Ok(Self {
            fanouts,
            ..Self::new(graph, [Fanout::All; 0])
        })
    }

    /// Sets the random seed.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets whether an edge may be picked again. With replacement, every node that has a neighbour
    /// gets exactly its fanout, which can be at most 2^31 - 1.
    #[must_use]
    pub fn replace(self, replace: bool) -> Self {
        Self { replace, ..self }
    }

    /// Sets which nodes each hop samples.
    #[must_use]
    pub fn layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// Samples one batch: [`sample_at`](Self::sample_at) epoch 0 and batch 0. Calling it again
    /// makes the same draws, so a training loop should use a [`loader`](Self::loader).
    pub fn sample(&self, seeds: &[I]) -> Result<Batch<I>> {
        self.sample_at(seeds, 0, 0)
    }

    /// Samples the batch that a loader would give for these seed nodes as number `batch` of
    /// `epoch`. A large batch uses all of the backend's threads.
    ///
    /// # Errors
    ///
    /// `OutOfRange` if a seed is no node, and `Overflow` if the batch would not fit in memory or a
    /// hop would take it past 2^31 - 1 nodes and new edges. The sampler stays usable.
    pub fn sample_at(&self, seeds: &[I], epoch: u64, batch: u64) -> Result<Batch<I>> {
        self.check_seeds(seeds)?;
        self.sample_checked(seeds, epoch, batch, Cores::All)
    }

    /// A loader that cuts `seeds` into batches and samples them ahead on worker threads. The seeds
    /// are kept on the host.
    pub fn loader(&self, seeds: impl Into<Buffer<I>>) -> Loader<B, I> {
        Loader::new(self.clone(), seeds.into())
    }

    pub(crate) fn check_seeds(&self, seeds: &[I]) -> Result<()> {
        let nodes = self.graph.num_nodes();
        match seeds.iter().position(|seed| seed.bits() >= nodes as u64) {
            Some(at) => Err(check::out_of_range("seeds", at, seeds[at], nodes, "nodes")),
            None => Ok(()),
        }
    }

    pub(crate) fn sample_checked(
        &self,
        seeds: &[I],
        epoch: u64,
        batch: u64,
        cores: Cores,
    ) -> Result<Batch<I>> {
        let queue = &mut self.graph.backend.queue(cores)?;
        let key = self.key(Stream::Neighbors, epoch).at(batch);
        self.sample_hops(queue, &[seeds], key)
    }

    pub(crate) fn key(&self, stream: Stream, epoch: u64) -> Key {
        Key::new(self.seed).at(stream as u64).at(epoch)
    }
}
