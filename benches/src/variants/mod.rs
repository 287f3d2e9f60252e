//! Sampling with types, seeds kept apart, time, links or features, through the public API.

mod inputs;

use anyhow::Result;
use graph_sampling::Layout::{self, Blocks, Subgraph};
use graph_sampling::{
    Backend, Exclude, Fanout, Graph, LinkSeeds, Loader, Negatives, NeighborSampler, NodeSeeds,
    Temporal,
};

pub use inputs::{FEATURES, Inputs, Shape};

use crate::workload::{FANOUTS, RELATION_FANOUTS};

/// What a variant adds to the reference workload.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Two node types and four relations.
    Hetero,
    /// A neighbourhood for each seed.
    Disjoint,
    /// Uniform among the edges up to a cut-off.
    Temporal,
    /// The latest edges up to a cut-off.
    Latest,
    /// Edges as seeds, each with a negative.
    Links,
    /// The same, without the targets and their reverses.
    LinksExcluded,
    /// Node features from the backend's memory.
    Features,
    /// Node features from the host's memory, whatever the backend.
    HostFeatures,
    /// Two whole hops, over one relation.
    OneRelation,
    /// The same edges, in hundreds of relations.
    ManyRelations,
}

/// A kind of sampling in one layout.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Variant(pub Kind, pub Layout);

impl Variant {
    /// Every variant. Those that share a graph stand together, so that it is built once.
    pub const ALL: [Self; 14] = [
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
            Kind::Features => "features",
            Kind::HostFeatures => "host-features",
            Kind::OneRelation => "one-relation",
            Kind::ManyRelations => "many-relations",
        };
        format!("{layout}-{kind}")
    }

    /// The name of its row for one `way` of running it.
    pub fn row(self, way: &str) -> String {
        format!("{}/{way}", self.name())
    }

    /// The graph that it samples.
    pub fn shape(self) -> Shape {
        match self.0 {
            Kind::Hetero => Shape::Typed,
            Kind::Disjoint | Kind::OneRelation => Shape::Plain,
            Kind::Temporal | Kind::Latest => Shape::Timed,
            Kind::Links | Kind::LinksExcluded => Shape::Undirected,
            Kind::Features => Shape::Features,
            Kind::HostFeatures => Shape::HostFeatures,
            Kind::ManyRelations => Shape::Split,
        }
    }
}

/// Makes the variants' loaders on one backend, and keeps the last graph for the next.
pub struct Loaders<'a, B: Backend> {
    inputs: &'a Inputs<'a>,
    backend: &'a B,
    last: Option<(Shape, Graph<B, i32>)>,
}

impl<'a, B: Backend> Loaders<'a, B> {
    /// With no graph yet.
    pub fn new(inputs: &'a Inputs<'a>, backend: &'a B) -> Self {
        Self {
            inputs,
            backend,
            last: None,
        }
    }

    /// A loader with the default workers and prefetch depth, of at most `batches` an epoch.
    pub fn get(&mut self, variant: Variant, batches: usize) -> Result<Loader<B, i32>> {
        let (Variant(kind, layout), shape) = (variant, variant.shape());
        let graph = match self.last.take().filter(|(last, _)| *last == shape) {
            Some((_, graph)) => graph,
            None => self.inputs.graph(self.backend, shape)?,
        };
        let sampler = match kind {
            Kind::Hetero => NeighborSampler::new(&graph, RELATION_FANOUTS),
            // A fanout holds in each relation, so any other would give these two different edges.
            Kind::OneRelation | Kind::ManyRelations => {
                NeighborSampler::new(&graph, [Fanout::All; 2])
            }
            _ => NeighborSampler::new(&graph, FANOUTS),
        }
        .layout(layout);
        self.last = Some((shape, graph));

        let (dataset, batch_size) = (self.inputs.dataset(shape)?, self.inputs.run.batch_size());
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
