//! Sampling with types, disjoint seeds, time, links or features, through the public API.

mod inputs;

use anyhow::Result;
use graph_sampling::Layout::{self, Blocks, Subgraph};
use graph_sampling::{
    Backend, Exclude, Fanout, Graph, LinkSeeds, Loader, Negatives, NeighborSampler, NodeSeeds,
    Temporal,
};

pub use inputs::{FEATURES, GraphKind, Inputs};

use crate::workload::{FANOUTS, RELATION_FANOUTS};

/// What a variant adds to the reference workload.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Two node types and four relations.
    Hetero,
    /// A separate neighbourhood for each seed.
    Disjoint,
    /// Uniform sampling among the edges up to each seed's cut-off time.
    Temporal,
    /// The latest edges up to a cut-off.
    Latest,
    /// Edges as seeds, each with a negative.
    Links,
    /// Like `Links`, but the target edges and their reverses are never sampled.
    LinksExcluded,
    /// Every edge among the nodes of two hops.
    Induced,
    /// LABOR-0, in which nodes tend to pick the same neighbours.
    Labor,
    /// Node features from the backend's memory.
    Features,
    /// Node features from the host's memory, whatever the backend.
    HostFeatures,
    /// Two hops of all neighbours, in a graph with one relation.
    OneRelation,
    /// Like `OneRelation`, but the edges are split among hundreds of relations.
    ManyRelations,
}

/// A kind of sampling in one layout.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Variant(pub Kind, pub Layout);

impl Variant {
    /// Every variant. Variants that share a graph are adjacent, so that it is built once.
    pub const ALL: [Self; 16] = [
        Self(Kind::Hetero, Blocks),
        Self(Kind::Hetero, Subgraph),
        Self(Kind::Disjoint, Blocks),
        Self(Kind::Disjoint, Subgraph),
        Self(Kind::OneRelation, Subgraph),
        Self(Kind::ManyRelations, Subgraph),
        Self(Kind::Temporal, Blocks),
        Self(Kind::Temporal, Subgraph),
        Self(Kind::Latest, Subgraph),
        Self(Kind::Links, Blocks),
        Self(Kind::Links, Subgraph),
        Self(Kind::LinksExcluded, Blocks),
        Self(Kind::Induced, Subgraph),
        Self(Kind::Labor, Blocks),
        Self(Kind::Features, Subgraph),
        Self(Kind::HostFeatures, Subgraph),
    ];

    /// Its name in rows and in the peers' scripts.
    pub fn name(self) -> String {
        let layout = if self.1 == Blocks {
            "blocks"
        } else {
            "subgraph"
        };
        let kind = match self.0 {
            Kind::Hetero => "hetero",
            Kind::Disjoint => "disjoint",
            Kind::Temporal => "temporal",
            Kind::Latest => "latest",
            Kind::Links => "links",
            Kind::LinksExcluded => "links-excluded",
            Kind::Induced => "induced",
            Kind::Labor => "labor",
            Kind::Features => "features",
            Kind::HostFeatures => "host-features",
            Kind::OneRelation => "one-relation",
            Kind::ManyRelations => "many-relations",
        };
        format!("{layout}-{kind}")
    }

    /// The name of its row for one `mode`, such as `loader`.
    pub fn row(self, mode: &str) -> String {
        format!("{}/{mode}", self.name())
    }

    /// The graph that it samples.
    pub fn graph_kind(self) -> GraphKind {
        match self.0 {
            Kind::Hetero => GraphKind::Typed,
            Kind::Disjoint | Kind::OneRelation => GraphKind::Plain,
            Kind::Temporal | Kind::Latest => GraphKind::Timed,
            Kind::Links | Kind::LinksExcluded => GraphKind::Undirected,
            Kind::Induced | Kind::Labor => GraphKind::Reference,
            Kind::Features => GraphKind::Features,
            Kind::HostFeatures => GraphKind::HostFeatures,
            Kind::ManyRelations => GraphKind::Split,
        }
    }
}

/// Makes the variants' loaders on one backend, and reuses the last graph when it can.
pub struct Loaders<'a, B: Backend> {
    inputs: &'a Inputs<'a>,
    backend: &'a B,
    last: Option<(GraphKind, Graph<B, i32>)>,
}

impl<'a, B: Backend> Loaders<'a, B> {
    /// Starts without a graph. The first call of [`Self::get`] builds one.
    pub fn new(inputs: &'a Inputs<'a>, backend: &'a B) -> Self {
        Self {
            inputs,
            backend,
            last: None,
        }
    }

    /// A loader with the default workers and prefetch depth, of at most `batches` an epoch.
    pub fn get(&mut self, variant: Variant, batches: usize) -> Result<Loader<B, i32>> {
        let (Variant(kind, layout), graph_kind) = (variant, variant.graph_kind());
        let graph = match self.last.take().filter(|(last, _)| *last == graph_kind) {
            Some((_, graph)) => graph,
            None => self.inputs.graph(self.backend, graph_kind)?,
        };
        let sampler = match kind {
            Kind::Hetero => NeighborSampler::new(&graph, RELATION_FANOUTS),
            // A fanout applies to each relation, so only `All` gives both graphs the same edges.
            Kind::OneRelation | Kind::ManyRelations => {
                NeighborSampler::new(&graph, [Fanout::All; 2])
            }
            Kind::Induced => NeighborSampler::new(&graph, &FANOUTS[1..])
                .subgraph(graph_sampling::Subgraph::Induced)?,
            Kind::Labor => NeighborSampler::new(&graph, FANOUTS).labor(true),
            _ => NeighborSampler::new(&graph, FANOUTS),
        }
        .layout(layout);
        self.last = Some((graph_kind, graph));

        let (dataset, batch_size) = (
            self.inputs.dataset(graph_kind)?,
            self.inputs.run.batch_size(),
        );
        let seeds = dataset
            .seeds
            .slice(0..dataset.seeds.len().min(batches * batch_size))?;
        let loader = match kind {
            Kind::Hetero => {
                sampler.node_loader(NodeSeeds::of_type(inputs::NODE_TYPES[0], seeds))?
            }
            Kind::Disjoint => sampler.disjoint(true).loader(seeds),
            Kind::Temporal | Kind::Latest => {
                // Times are below the number of nodes, and seeds below half of it.
                let half = dataset.num_nodes() as i64 / 2;
                let cutoffs: Vec<_> = seeds
                    .to_host()?
                    .iter()
                    .map(|&seed| half + i64::from(seed))
                    .collect();
                sampler
                    .temporal(Temporal::new().latest(kind == Kind::Latest))?
                    .node_loader(NodeSeeds::new(seeds).cutoffs(cutoffs))?
            }
            Kind::Links | Kind::LinksExcluded => {
                let edges: Vec<_> = seeds.to_host()?.iter().map(|&edge| edge as u64).collect();
                let links = LinkSeeds::edges(edges).negatives(Negatives::triplet(1));
                sampler.link_loader(match kind {
                    Kind::Links => links.exclude(Exclude::Nothing),
                    _ => links.exclude(Exclude::TargetsAndReverses),
                })?
            }
            _ => sampler.loader(seeds),
        };
        Ok(loader.batch_size(batch_size))
    }
}
