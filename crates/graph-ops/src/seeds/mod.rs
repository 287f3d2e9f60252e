//! A loader's inputs, which are seed nodes or links, and the [`Request`] that a batch of them
//! becomes. This work is done on the host for every backend.

mod exclusion;
mod links;
mod negatives;
mod nodes;
mod remote_edges;
mod temporal;

use std::sync::Arc;

use graph_core::{Backend, Buffer, Cores, Features, Id, Key, Result, check, ensure};

pub use exclusion::Exclude;
pub(crate) use exclusion::Excluded;
use exclusion::Targets;
pub use links::LinkSeeds;
pub use negatives::Negatives;
pub use nodes::NodeSeeds;
pub(crate) use remote_edges::exclude_remotely;
use temporal::Period;
pub use temporal::Temporal;

use crate::Graph;
use crate::arrays::time::{Clock, Instant, Times};

/// The options of a sampler that decide how its seeds are checked and requested.
#[derive(Clone, Debug, Default)]
pub(crate) struct SeedRules {
    pub temporal: Option<Temporal>,
    /// Whether the user asked for disjoint mode, which a temporal sampler has regardless.
    pub disjoint: bool,
    /// Whether each seed and link draws by a key of its own.
    pub per_seed: bool,
    /// Whether the batch's edges will also be reversed.
    pub bidirectional: bool,
}

impl SeedRules {
    pub fn is_disjoint(&self) -> bool {
        self.disjoint || self.temporal.is_some()
    }

    /// The times that a seed with this cut-off may see, if the sampler is temporal.
    fn period<B: Backend, I: Id>(&self, graph: &Graph<B, I>, cutoff: Instant) -> Option<Period> {
        Some(self.temporal.as_ref()?.period(cutoff, graph.clock?.scale))
    }
}

/// The optional cut-off and label of each seed node or link.
#[derive(Clone, Debug, Default)]
struct Annotations {
    cutoffs: Option<Result<Times>>,
    labels: Option<Features>,
}

/// A loader's checked inputs: nodes or links.
#[derive(Debug)]
pub(crate) struct Inputs<I: Id> {
    pub len: usize,
    rules: SeedRules,
    kind: Kind<I>,
    cutoffs: Option<Times>,
    labels: Option<Features>,
}

#[derive(Debug)]
enum Kind<I: Id> {
    Nodes(nodes::Nodes<I>),
    Links(Box<links::Links<I>>),
}

/// The seeds of one batch, and the limits on what they may see.
pub(crate) struct Request<I: Id> {
    pub rules: SeedRules,
    /// For each node type. Seeds are numbered through these lists in order.
    pub seeds: Vec<Vec<I>>,
    /// For each node type, the times that each seed may see if the sampler is temporal.
    pub periods: Vec<Vec<Period>>,
    /// Whether the cut-offs of all the loader's inputs are whole numbers, as no cut-offs are.
    pub has_whole_cutoffs: bool,
    /// The edges that must not be picked, with at most one entry for each relation.
    pub excluded: Vec<Excluded>,
    /// On a sharded graph, the links from which [`exclude_remotely`] has yet to find those.
    targets: Option<Targets<I>>,
    pub pairs: Option<LocalPairs<I>>,
    /// The positions of this batch's inputs in the loader's list.
    pub inputs: Vec<usize>,
    /// The labels of all the loader's inputs, and not only of this batch's.
    pub labels: Option<Features>,
}

impl<I: Id> Request<I> {
    /// A request for `seeds` of each type, which may see every eligible edge.
    pub fn new(seeds: Vec<Vec<I>>, inputs: Vec<usize>) -> Self {
        Self {
            rules: SeedRules::default(),
            periods: vec![Vec::new(); seeds.len()],
            seeds,
            has_whole_cutoffs: true,
            excluded: Vec::new(),
            targets: None,
            pairs: None,
            inputs,
            labels: None,
        }
    }
}

/// The links of one batch, followed by their negatives.
pub(crate) struct LocalPairs<I> {
    pub relation: Arc<str>,
    /// The local ids of the sources and of the destinations.
    pub ends: [Vec<I>; 2],
    pub valid: Vec<bool>,
}

impl<I: Id> Inputs<I> {
    fn new<B: Backend>(
        graph: &Graph<B, I>,
        rules: &SeedRules,
        len: usize,
        kind: Kind<I>,
        annotations: Annotations,
    ) -> Result<Self> {
        let (cutoffs, labels) = (annotations.cutoffs.transpose()?, annotations.labels);
        if let Some(cutoffs) = &cutoffs {
            ensure!(
                rules.temporal.is_some(),
                BadOption,
                "the seeds have cut-offs, but the sampler would ignore them: make it temporal"
            );
            check::same_len(("cutoffs", cutoffs.len()), ("seeds", len))?;
            if let Some(clock) = graph.clock {
                Clock::join(("cutoffs", cutoffs.clock), ("the graph's times", clock))?;
            }
        }
        if let Some(labels) = &labels {
            let rows = labels.num_rows();
            ensure!(
                rows == len,
                Shape,
                "labels has {rows} rows, but there are {len} seeds"
            );
            let queue = &graph.backend.queue(Cores::One)?;
            check::reachable(queue, "labels", labels.location())?;
        }
        Ok(Self {
            len,
            rules: rules.clone(),
            kind,
            cutoffs,
            labels,
        })
    }

    pub fn is_disjoint(&self) -> bool {
        self.rules.is_disjoint()
    }

    /// For each of the graph's node types, the most seeds that a batch of this size has.
    pub fn most_seeds(&self, node_types: usize, batch_size: usize) -> Vec<usize> {
        let (mut seeds, inputs) = (vec![0usize; node_types], batch_size.min(self.len));
        match &self.kind {
            Kind::Nodes(nodes) => nodes.node_types().for_each(|it| seeds[it] = inputs),
            Kind::Links(links) => {
                for (it, ends) in links.most_ends(inputs) {
                    seeds[it] = seeds[it].saturating_add(ends);
                }
            }
        }
        seeds
    }

    /// The request for the inputs at these positions. `key` draws the negatives.
    pub fn request<B: Backend>(
        &self,
        graph: &Graph<B, I>,
        inputs: Vec<usize>,
        key: Key,
    ) -> Result<Request<I>> {
        // The lists of seeds, with their times and local ids, grow without further checks.
        graph_core::host::ensure_room(inputs.len().saturating_mul(64))?;
        let mut request = Request {
            rules: self.rules.clone(),
            has_whole_cutoffs: self.cutoffs.as_ref().is_none_or(|it| it.clock.is_whole()),
            labels: self.labels.clone(),
            ..Request::new(vec![Vec::new(); graph.node_types.len()], inputs)
        };
        match &self.kind {
            Kind::Nodes(nodes) => nodes.fill(graph, self.cutoffs.as_ref(), &mut request),
            Kind::Links(links) => links.fill(graph, self.cutoffs.as_ref(), key, &mut request)?,
        }
        Ok(request)
    }
}

/// The `name`d ids on the host, each of which must be one of `bound` `things`.
pub(crate) fn checked_ids<I: Id>(
    name: &str,
    ids: &Buffer<I>,
    bound: usize,
    things: &str,
) -> Result<Buffer<I>> {
    let ids = ids.download()?;
    let values = ids.host();
    let bound_bits = (bound as u64).min(I::LARGEST.saturating_add(1));
    match values.iter().position(|id| id.bits() >= bound_bits) {
        Some(at) => Err(check::out_of_range(name, at, values[at], bound, things)),
        None => Ok(ids),
    }
}
