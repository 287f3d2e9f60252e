//! Multi-hop neighbour sampling.

mod source;

use graph_core::{Backend, Buffer, Cores, Id, Reduction, Result, ensure};

use self::source::Source;
use crate::builder::LastHop;
use crate::builder::fanout_lists::{self, Fanouts, one_per_type, per_hop, per_hop_and_type};
use crate::seeds::SeedRules;
use crate::{
    Batch, BatchId, Fanout, Graph, Layout, LinkSeeds, Loader, NodeSeeds, Subgraph, Temporal,
};

/// Samples the neighbourhoods of seed nodes, hop by hop, and renumbers them into a [`Batch`].
///
/// A sampler is immutable and can be shared between threads. A batch depends only on the graph,
/// the options, the seeds, the [random seed](Self::seed), the epoch and the batch number: not on
/// the backend, the threads or what was sampled before. A later release may draw a different,
/// equally distributed sample.
#[derive(Clone, Debug)]
pub struct NeighborSampler<B: Backend, I: Id> {
    graph: Graph<B, I>,
    temporal: Option<Temporal>,
    /// The fanouts of each relation, which all have the same number of hops.
    fanouts: Vec<Fanouts>,
    layout: Layout,
    subgraph: Subgraph,
    disjoint: bool,
    per_seed: bool,
    replace: bool,
    labor: bool,
    layer_dependency: bool,
    last_hop: Option<LastHop>,
    gathers: bool,
    seed: u64,
}

impl<B: Backend, I: Id> NeighborSampler<B, I> {
    /// A sampler with one fanout per hop, from the seeds outward, which holds in each relation. It
    /// starts with the [blocks](Layout::Blocks) layout, no replacement and the random seed 0.
    pub fn new(graph: &Graph<B, I>, fanouts: impl IntoIterator<Item: Into<Fanout>>) -> Self {
        Self {
            graph: graph.clone(),
            temporal: None,
            fanouts: vec![per_hop(fanouts); graph.relations.len()],
            layout: Layout::default(),
            subgraph: Subgraph::default(),
            disjoint: false,
            per_seed: false,
            replace: false,
            labor: false,
            layer_dependency: false,
            last_hop: None,
            gathers: true,
            seed: 0,
        }
    }

    /// A sampler for a graph [with edge types](Graph::with_edge_types): `fanouts` has a list for
    /// each hop, with a fanout for each type.
    ///
    /// # Errors
    ///
    /// `Shape` if a hop's list is not as long as a relation has types.
    pub fn per_edge_type(
        graph: &Graph<B, I>,
        fanouts: impl IntoIterator<Item: IntoIterator<Item: Into<Fanout>>>,
    ) -> Result<Self> {
        let fanouts = per_hop_and_type(fanouts);
        (0..graph.relations.len()).try_for_each(|number| one_per_type(graph, number, &fanouts))?;
        Ok(Self {
            fanouts: vec![fanouts; graph.relations.len()],
            ..Self::new(graph, [Fanout::All; 0])
        })
    }

    /// Gives one relation its own fanout for each hop. A fanout of 0 leaves it out of that hop.
    ///
    /// # Errors
    ///
    /// `NotListed` if there is no such relation, and `Shape` unless there is a fanout per hop.
    pub fn relation_fanouts(
        self,
        relation: &str,
        fanouts: impl IntoIterator<Item: Into<Fanout>>,
    ) -> Result<Self> {
        self.with_fanouts(relation, per_hop(fanouts))
    }

    /// As [`relation_fanouts`](Self::relation_fanouts), with a fanout for each of the relation's
    /// edge types in each hop, as in [`per_edge_type`](Self::per_edge_type).
    pub fn relation_fanouts_per_edge_type(
        self,
        relation: &str,
        fanouts: impl IntoIterator<Item: IntoIterator<Item: Into<Fanout>>>,
    ) -> Result<Self> {
        let fanouts = per_hop_and_type(fanouts);
        one_per_type(
            &self.graph,
            self.graph.relation_number(Some(relation))?,
            &fanouts,
        )?;
        self.with_fanouts(relation, fanouts)
    }

    fn with_fanouts(mut self, relation: &str, fanouts: Fanouts) -> Result<Self> {
        let number = self.graph.relation_number(Some(relation))?;
        let (given, hops) = (fanouts.len(), self.num_hops());
        ensure!(
            given == hops,
            Shape,
            "{relation:?} is given {given} fanouts, but the sampler has {hops} hops"
        );
        self.fanouts[number] = fanouts;
        Ok(self)
    }

    /// Sets whether batches get the rows of the graph's tables. Python gathers them itself when
    /// they are to go into PyTorch's pinned memory.
    #[doc(hidden)]
    #[must_use]
    pub fn gathers(self, gathers: bool) -> Self {
        Self { gathers, ..self }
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

    /// Sets whether to draw by LABOR-0, which gives a batch fewer nodes. Each node's picks have the
    /// same distribution as without it, but nodes that share neighbours tend to pick the same ones.
    ///
    /// It reads every edge into a sampled node, so sampling takes longer. A disjoint batch gains
    /// little, because its seeds share no nodes. It cannot be combined with
    /// [`replace`](Self::replace): sampling then fails with `BadOption`.
    #[must_use]
    pub fn labor(self, labor: bool) -> Self {
        Self { labor, ..self }
    }

    /// Sets whether all hops of [`labor`](Self::labor) prefer the same neighbours, which gives fewer
    /// nodes still. Without LABOR, sampling then fails with `BadOption`.
    #[must_use]
    pub fn layer_dependency(self, layer_dependency: bool) -> Self {
        Self {
            layer_dependency,
            ..self
        }
    }

    /// Reduces the last hop to the mean or the sum of the named table of node features.
    ///
    /// The draws stay the same, but the nodes that only the last hop finds are neither numbered nor
    /// gathered. So a batch has one block fewer, and [`Batch::reduced`] has a row for each of its
    /// nodes, over the picks of all edge types. This suits only a model whose first layer averages or
    /// sums fixed input features.
    ///
    /// # Errors
    ///
    /// `NotListed` if there is no such table, and `BadOption` unless it holds `f32`, `f16` or `bf16`.
    /// Sampling fails with `NotListed` if a relation has picks to reduce but its source type lacks
    /// the table, and with `BadOption` if there is no hop, or if the [subgraph](Self::subgraph) is
    /// induced or bidirectional.
    pub fn reduce_last_hop(self, table: &str, reduction: Reduction) -> Result<Self> {
        self.graph.ensure_whole("reduce_last_hop")?;
        let last_hop = Some(LastHop::new(&self.graph, table, reduction)?);
        Ok(Self { last_hop, ..self })
    }

    /// Sets which nodes each hop samples. Blocks have the sampled edges, whatever
    /// [`subgraph`](Self::subgraph) said before.
    #[must_use]
    pub fn layout(self, layout: Layout) -> Self {
        let subgraph = match (layout, self.subgraph) {
            (Layout::Blocks, _) => Subgraph::Sampled,
            (Layout::Subgraph, Subgraph::InducedByBlocks) => Subgraph::Induced,
            (Layout::Subgraph, subgraph) => subgraph,
        };
        Self {
            layout,
            subgraph,
            ..self
        }
    }

    /// Chooses the [subgraph layout](Layout::Subgraph), with these edges among the sampled nodes.
    /// Only [`Subgraph::InducedByBlocks`] keeps the hops of the blocks layout.
    ///
    /// # Errors
    ///
    /// `BadOption` if edges are to be reversed, but a relation between two node types has no
    /// [reverse](crate::GraphBuilder::reverse) to hold them.
    pub fn subgraph(self, subgraph: Subgraph) -> Result<Self> {
        if subgraph == Subgraph::Bidirectional {
            (0..self.graph.relations.len())
                .try_for_each(|relation| self.graph.reverse_of(relation).map(drop))?;
        }
        let layout = match subgraph {
            Subgraph::InducedByBlocks => Layout::Blocks,
            _ => Layout::Subgraph,
        };
        Ok(Self {
            layout,
            subgraph,
            ..self
        })
    }

    /// Sets whether each seed gets a neighbourhood of its own. A node that several seeds reach is
    /// then listed and sampled once for each, and [`Batch::seed_numbers`] says whose it is. A
    /// temporal sampler is disjoint regardless.
    #[must_use]
    pub fn disjoint(self, disjoint: bool) -> Self {
        Self { disjoint, ..self }
    }

    /// Sets whether a seed's neighbourhood depends only on that seed, its cut-off and the
    /// [random seed](Self::seed), and a link's negatives only on that link and those two. Nothing
    /// then depends on the rest of the batch, so a prediction can be repeated in any other batch.
    /// Every epoch draws the same again, so this is for evaluating and serving.
    ///
    /// Sampling fails with `BadOption` unless the sampler is [disjoint](Self::disjoint).
    #[must_use]
    pub fn per_seed(self, per_seed: bool) -> Self {
        Self { per_seed, ..self }
    }

    /// Lets each seed see only the edges up to its cut-off. Seeds with different cut-offs cannot
    /// share nodes, so this implies [`disjoint`](Self::disjoint).
    ///
    /// # Errors
    ///
    /// `BadOption` if the graph has no times, or the window is negative or not finite.
    pub fn temporal(self, temporal: Temporal) -> Result<Self> {
        ensure!(
            self.graph.clock.is_some(),
            BadOption,
            "a temporal sampler needs a graph with node or edge times"
        );
        temporal.check()?;
        Ok(Self {
            temporal: Some(temporal),
            ..self
        })
    }

    /// Samples one batch: [`sample_at`](Self::sample_at) epoch 0 and batch 0. The same seeds
    /// get the same draws again, so a training loop should use a [`loader`](Self::loader).
    pub fn sample(&self, seeds: &[I]) -> Result<Batch<I>> {
        self.sample_at(seeds, 0, 0)
    }

    /// Samples the batch that a loader would give for these seed nodes as number `batch` of
    /// `epoch`. A large batch uses all of the backend's threads. It is the short form of
    /// [`sample_nodes`](Self::sample_nodes).
    ///
    /// # Errors
    ///
    /// `OutOfRange` if a seed is no node, and `Overflow` if the batch would not fit in memory or a
    /// hop would take it past 2^31 - 1 nodes and new edges. The sampler stays usable.
    pub fn sample_at(&self, seeds: &[I], epoch: u64, batch: u64) -> Result<Batch<I>> {
        self.sample_nodes(NodeSeeds::new(seeds), epoch, batch)
    }

    /// As [`sample_at`](Self::sample_at), for seed nodes that may have types, cut-offs and labels.
    /// No seeds give an empty batch.
    ///
    /// # Errors
    ///
    /// As for [`sample_at`](Self::sample_at) and [`node_loader`](Self::node_loader).
    pub fn sample_nodes(&self, seeds: NodeSeeds<I>, epoch: u64, batch: u64) -> Result<Batch<I>> {
        self.sample_nodes_on(seeds, BatchId { epoch, batch }, Cores::All)
    }

    /// Samples the batch that a [`link_loader`](Self::link_loader) would give for these links as
    /// number `batch` of `epoch`. No links give an empty batch.
    ///
    /// # Errors
    ///
    /// As for [`sample_at`](Self::sample_at) and [`link_loader`](Self::link_loader).
    pub fn sample_links(&self, links: LinkSeeds<I>, epoch: u64, batch: u64) -> Result<Batch<I>> {
        self.sample_links_on(links, BatchId { epoch, batch }, Cores::All)
    }

    /// As [`sample_nodes`](Self::sample_nodes), for a caller that may have to stay on one thread.
    #[doc(hidden)]
    pub fn sample_nodes_on(
        &self,
        seeds: NodeSeeds<I>,
        at: BatchId,
        cores: Cores,
    ) -> Result<Batch<I>> {
        Source::new(self, seeds.checked(&self.graph, &self.seed_rules())?)?.sample_all(at, cores)
    }

    /// As [`sample_links`](Self::sample_links), for a caller that may have to stay on one thread.
    #[doc(hidden)]
    pub fn sample_links_on(
        &self,
        links: LinkSeeds<I>,
        at: BatchId,
        cores: Cores,
    ) -> Result<Batch<I>> {
        Source::new(self, links.checked(&self.graph, &self.seed_rules())?)?.sample_all(at, cores)
    }

    /// A loader that cuts seed nodes into batches and samples them ahead on worker threads. It is
    /// the short form of [`node_loader`](Self::node_loader), whose errors it gives as an epoch's
    /// first item.
    pub fn loader(&self, seeds: impl Into<Buffer<I>>) -> Loader<B, I> {
        let seeds = seeds.into();
        let len = seeds.len();
        self.node_loader(NodeSeeds::new(seeds))
            .unwrap_or_else(|error| {
                Loader::new(&self.graph, Err::<Source<B, I>, _>(error), len, self.seed)
            })
    }

    /// A loader for seed nodes that may have types, cut-offs and labels.
    ///
    /// # Errors
    ///
    /// `OutOfRange` if a seed is no node, `NotListed` for an unknown type, `Shape` unless cut-offs
    /// and labels are one per seed, and `BadOption` if a type or cut-offs are needed and missing,
    /// or cut-offs are given to a sampler that is not temporal or [cannot be compared](crate::Time)
    /// with the graph's times.
    pub fn node_loader(&self, seeds: NodeSeeds<I>) -> Result<Loader<B, I>> {
        Source::new(self, seeds.checked(&self.graph, &self.seed_rules())?).map(Source::loader)
    }

    /// A loader for link prediction. A batch's seeds are the distinct ends of its pairs, ascending;
    /// or in disjoint mode every source and then every destination. [`Batch::pairs`] gives the
    /// pairs in local ids.
    ///
    /// Exclusion and filtered negatives need an index of the relation in host memory, which the
    /// first such loader builds and the graph keeps.
    ///
    /// # Errors
    ///
    /// As for [`node_loader`](Self::node_loader). Also `BadWeight` for the weights of negatives,
    /// and `BadOption` if reverses are to be excluded and no relation can hold them, or if a
    /// bidirectional subgraph would bring excluded targets back from their reverse relation.
    pub fn link_loader(&self, links: LinkSeeds<I>) -> Result<Loader<B, I>> {
        Source::new(self, links.checked(&self.graph, &self.seed_rules())?).map(Source::loader)
    }

    /// Fails if the options contradict each other or the graph. Otherwise gives the fanouts, by hop,
    /// relation and edge type.
    #[doc(hidden)]
    pub fn check(&self) -> Result<Vec<Vec<Vec<u64>>>> {
        let fanouts = fanout_lists::checked(&self.graph, &self.fanouts, self.replace)?;
        ensure!(
            !(self.labor && self.replace),
            BadOption,
            "LABOR draws without replacement, so labor and replace cannot both be set"
        );
        ensure!(
            self.labor || !self.layer_dependency,
            BadOption,
            "layer dependency is an option of LABOR, so labor must be set too"
        );
        ensure!(
            !self.per_seed || self.seed_rules().is_disjoint(),
            BadOption,
            "per_seed gives each seed draws of its own, so disjoint must be set too"
        );
        match self.subgraph {
            Subgraph::Induced | Subgraph::InducedByBlocks => {
                self.graph.ensure_whole("an induced subgraph")?
            }
            Subgraph::Bidirectional if self.graph.relations.iter().any(|it| it.has_times()) => {
                (self.graph).ensure_whole("a bidirectional subgraph whose edges have times")?;
            }
            _ => {}
        }
        if let Some(last_hop) = &self.last_hop {
            ensure!(
                self.num_hops() > 0,
                BadOption,
                "there is no last hop to reduce"
            );
            ensure!(
                self.subgraph == Subgraph::Sampled,
                BadOption,
                "an induced or bidirectional subgraph needs the nodes of the last hop, so that hop cannot be reduced"
            );
            last_hop.check(&self.graph, self.layout, &fanouts)?;
        }
        Ok(fanouts)
    }

    fn seed_rules(&self) -> SeedRules {
        SeedRules {
            temporal: self.temporal.clone(),
            disjoint: self.disjoint,
            per_seed: self.per_seed,
            bidirectional: self.subgraph == Subgraph::Bidirectional,
        }
    }

    fn num_hops(&self) -> usize {
        self.fanouts[0].len()
    }
}
