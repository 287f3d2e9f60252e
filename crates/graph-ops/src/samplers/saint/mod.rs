//! GraphSAINT, whose batches are the subgraphs that random nodes, edges or walks touch.

mod draws;
mod norms;
mod touched;

use std::sync::Arc;

use graph_core::{Backend, Cores, Id, Result, ensure};

use self::draws::Mode;
use super::walk::Walker;
use crate::builder::induced_batch;
use crate::loader::{BatchSource, KeyPurpose};
use crate::seeds::Request;
use crate::{Batch, BatchId, Graph, Loader, WalkSampler};

const MOST_DRAWS: usize = 1_000_000_000;

/// Makes batches of the nodes that a number of independent draws touch, with every eligible edge among
/// them. The nodes ascend, and all of them count as seeds.
///
/// There are no seeds to go through, so an epoch is just a number of batches. Degrees count eligible
/// edges, within their relation. Only walks follow weights.
#[derive(Clone, Debug)]
pub struct SaintSampler<B: Backend, I: Id> {
    graph: Graph<B, I>,
    mode: Arc<Mode<B, I>>,
    draws: usize,
    purpose: KeyPurpose,
    gathers: bool,
    seed: u64,
}

impl<B: Backend, I: Id> SaintSampler<B, I> {
    /// Each of `draws` is a node, in proportion to its out-degree.
    ///
    /// # Errors
    ///
    /// `BadOption` if `draws` is not from 1 to 10⁹, or the graph has no eligible edge.
    pub fn nodes(graph: &Graph<B, I>, draws: usize) -> Result<Self> {
        Self::new(graph, Mode::nodes(graph)?, draws)
    }

    /// Each of `draws` is the two ends of an edge, in proportion to 1 / its source's out-degree + 1 /
    /// its destination's in-degree. It fails as [`nodes`](Self::nodes) does.
    pub fn edges(graph: &Graph<B, I>, draws: usize) -> Result<Self> {
        Self::new(graph, Mode::edges(graph)?, draws)
    }

    /// Each of `draws` is a uniform node, and one of `walks` from it. The random seed of `walks` is
    /// not used.
    ///
    /// # Errors
    ///
    /// `BadOption` for such `draws` or if no node can be a start, and as for [`WalkSampler::loader`].
    pub fn walks(walks: &WalkSampler<B, I>, draws: usize) -> Result<Self> {
        let walker = Walker::new(&walks.clone().edge_ids(false))?;
        ensure!(
            walker.num_starts() > 0,
            BadOption,
            "there is no node at which a walk could start"
        );
        Self::new(&walks.graph, Mode::Walks(Box::new(walker)), draws)
    }

    fn new(graph: &Graph<B, I>, mode: Mode<B, I>, draws: usize) -> Result<Self> {
        ensure_count("draws", draws, MOST_DRAWS)?;
        Ok(Self {
            graph: graph.clone(),
            mode: Arc::new(mode),
            draws,
            purpose: KeyPurpose::Saint,
            gathers: true,
            seed: 0,
        })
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

    /// The graph that it samples, with any [norms](Self::with_norms).
    #[doc(hidden)]
    pub fn graph(&self) -> &Graph<B, I> {
        &self.graph
    }

    /// The batch that a [loader](Self::loader) would give as number `batch` of `epoch`.
    pub fn sample_at(&self, epoch: u64, batch: u64) -> Result<Batch<I>> {
        self.loader(1)?
            .sample_all(BatchId { epoch, batch }, Cores::All)
    }

    /// A loader whose epochs have this many `steps`, over all ranks together. Its batch size must
    /// stay 1.
    pub fn loader(&self, steps: usize) -> Result<Loader<B, I>> {
        self.graph.pin()?;
        Ok(Loader::new(&self.graph, Ok(self.clone()), steps, self.seed).batch_size(1))
    }
}

impl<B: Backend, I: Id> BatchSource<Batch<I>> for SaintSampler<B, I> {
    fn sample(&self, at: BatchId, inputs: Vec<usize>, cores: Cores) -> Result<Batch<I>> {
        let steps = inputs.len();
        ensure!(
            steps <= 1,
            BadOption,
            "a GraphSAINT batch is one step, but the batch size is at least {steps}: set the number of draws instead"
        );
        // A rank's share of the last step may be empty.
        let (draws, key) = (self.draws * steps, self.purpose.in_batch(self.seed, at));
        let nodes = self.mode.draw(&self.graph, draws, key, cores)?;
        induced_batch(
            &self.graph,
            Request::new(nodes, inputs),
            &[],
            self.gathers,
            cores,
        )
    }
}

fn ensure_count(name: &str, value: usize, most: usize) -> Result<()> {
    ensure!(
        (1..=most).contains(&value),
        BadOption,
        "{name} is {value}, but must be from 1 to {most}"
    );
    Ok(())
}
