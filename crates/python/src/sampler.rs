//! A sampler of any graph, and the options of the neighbour sampler.

use std::sync::Arc;

use graph_core::Cores;
use graph_ops::BatchId;
use graph_sampling::{
    Backend, Fanout, Graph, Id, NeighborSampler, Reduction, Result, Subgraph, Temporal,
};
use pyo3::prelude::*;

use crate::batch::Sampled;
use crate::call::{LONG, run};
use crate::loader::{Item, Loader, LoaderOptions};
use crate::seeds::{NodesOrLinks, SeedOptions};
use crate::times::Duration;

#[pyclass(frozen, module = "graph_sampling._native")]
pub struct Sampler {
    typed: Arc<dyn AnySampler>,
    /// The most edges that one seed can lead to.
    edges_per_seed: usize,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct SamplerOptions {
    fanouts: Fanouts,
    relation_fanouts: Vec<(String, Fanouts)>,
    seed: u64,
    replace: bool,
    labor: bool,
    layer_dependency: bool,
    /// The table that the last hop is reduced to, and whether that is by its mean.
    reduce_last_hop: Option<(String, bool)>,
    /// None in the blocks layout.
    subgraph: Option<String>,
    disjoint: bool,
    per_seed: bool,
    gathers: bool,
    /// Whether it takes the latest edges, whether it is strict, and the window.
    temporal: Option<(bool, bool, Option<Duration>)>,
}

#[derive(FromPyObject)]
enum Fanouts {
    PerHop(Vec<i64>),
    PerEdgeType(Vec<Vec<i64>>),
}

pub fn fanouts(signed: &[i64]) -> Result<Vec<Fanout>> {
    signed.iter().copied().map(Fanout::from_signed).collect()
}

fn fanouts_per_type(signed: &[Vec<i64>]) -> Result<Vec<Vec<Fanout>>> {
    signed.iter().map(|hop| fanouts(hop)).collect()
}

impl SamplerOptions {
    pub fn build<B: Backend, I: Id>(self, graph: &Graph<B, I>) -> Result<Sampler> {
        let mut sampler = match &self.fanouts {
            Fanouts::PerHop(hops) => NeighborSampler::new(graph, fanouts(hops)?),
            Fanouts::PerEdgeType(hops) => {
                NeighborSampler::per_edge_type(graph, fanouts_per_type(hops)?)?
            }
        };
        for (relation, own) in &self.relation_fanouts {
            sampler = match own {
                Fanouts::PerHop(hops) => sampler.relation_fanouts(relation, fanouts(hops)?),
                Fanouts::PerEdgeType(hops) => {
                    sampler.relation_fanouts_per_edge_type(relation, fanouts_per_type(hops)?)
                }
            }?;
        }
        sampler = sampler.seed(self.seed).replace(self.replace);
        sampler = (sampler.labor(self.labor)).layer_dependency(self.layer_dependency);
        sampler = match &self.reduce_last_hop {
            None => sampler,
            Some((table, true)) => sampler.reduce_last_hop(table, Reduction::Mean)?,
            Some((table, false)) => sampler.reduce_last_hop(table, Reduction::Sum)?,
        };
        sampler = match self.subgraph.as_deref() {
            None => sampler,
            Some("bidirectional") => sampler.subgraph(Subgraph::Bidirectional)?,
            Some("induced") => sampler.subgraph(Subgraph::Induced)?,
            Some("induced by blocks") => sampler.subgraph(Subgraph::InducedByBlocks)?,
            Some(_) => sampler.subgraph(Subgraph::Sampled)?,
        };
        if let Some((latest, strict, window)) = self.temporal {
            let temporal = Temporal::new().latest(latest).strict(strict);
            sampler = sampler.temporal(match window {
                None => temporal,
                Some(window) => temporal.exact_window(window.into()),
            })?;
        }
        sampler = sampler.disjoint(self.disjoint).per_seed(self.per_seed);
        sampler.check()?;
        Ok(Sampler {
            typed: Arc::new(sampler.gathers(self.gathers)),
            edges_per_seed: self.edges_per_seed(graph).unwrap_or(LONG),
        })
    }

    /// The most edges that one seed can lead to, if the fanouts are plain counts for each hop.
    fn edges_per_seed<B: Backend, I: Id>(&self, graph: &Graph<B, I>) -> Option<usize> {
        let reads_whole_rows = self.labor
            || self
                .subgraph
                .as_ref()
                .is_some_and(|it| it.starts_with("induced"));
        let plain = self.relation_fanouts.is_empty() && !reads_whole_rows;
        let (Fanouts::PerHop(hops), true) = (&self.fanouts, plain) else {
            return None;
        };
        let groups = graph
            .relations()
            .map(|each| each.num_edge_types().unwrap_or(1));
        let groups = groups.sum();
        hops.iter().try_fold(1usize, |total, &fanout| {
            let picks = usize::try_from(fanout).ok()?.checked_mul(groups)?;
            total.checked_mul(picks.checked_add(1)?)
        })
    }
}

trait AnySampler: Send + Sync {
    fn sample(&self, seeds: &SeedOptions, at: BatchId, cores: Cores) -> Result<Sampled>;
    fn loader(&self, options: &LoaderOptions) -> Result<Loader>;
}

impl<B: Backend, I: Id> AnySampler for NeighborSampler<B, I> {
    fn sample(&self, seeds: &SeedOptions, at: BatchId, cores: Cores) -> Result<Sampled> {
        let sampled = match seeds.build()? {
            NodesOrLinks::Nodes(nodes) => self.sample_nodes_on(nodes, at, cores),
            NodesOrLinks::Links(links) => self.sample_links_on(links, at, cores),
        };
        sampled.map(Sampled::from)
    }

    fn loader(&self, options: &LoaderOptions) -> Result<Loader> {
        options.configure(match options.seeds.build()? {
            NodesOrLinks::Nodes(nodes) => self.node_loader(nodes),
            NodesOrLinks::Links(links) => self.link_loader(links),
        }?)
    }
}

type MakeLoader<L> = Box<dyn Fn(&SeedOptions) -> Result<L> + Send + Sync>;

impl<B: Backend, I: Id, T: Item> AnySampler for MakeLoader<graph_sampling::Loader<B, I, T>> {
    fn sample(&self, seeds: &SeedOptions, at: BatchId, cores: Cores) -> Result<Sampled> {
        self(seeds)?.sample_all(at, cores).map(T::into)
    }

    fn loader(&self, options: &LoaderOptions) -> Result<Loader> {
        options.configure(self(&options.seeds)?)
    }
}

impl Sampler {
    /// The sampler whose loaders `make` gives.
    pub fn of_loaders<B: Backend, I: Id, T: Item>(
        edges_per_seed: usize,
        make: impl Fn(&SeedOptions) -> Result<graph_sampling::Loader<B, I, T>> + Send + Sync + 'static,
    ) -> Self {
        let typed = Arc::new(Box::new(make) as MakeLoader<_>);
        Self {
            typed,
            edges_per_seed,
        }
    }
}

#[pymethods]
impl Sampler {
    fn sample(
        &self,
        py: Python<'_>,
        seeds: SeedOptions,
        epoch: u64,
        batch: u64,
        one_thread: bool,
    ) -> PyResult<Sampled> {
        let (sampler, at) = (Arc::clone(&self.typed), BatchId { epoch, batch });
        let cores = if one_thread { Cores::One } else { Cores::All };
        let size = seeds
            .plain_len()
            .map_or(LONG, |len| len.saturating_mul(self.edges_per_seed));
        run(py, size, move || sampler.sample(&seeds, at, cores))
    }

    fn loader(&self, py: Python<'_>, options: LoaderOptions) -> PyResult<Loader> {
        let sampler = Arc::clone(&self.typed);
        run(py, LONG, move || sampler.loader(&options))
    }
}
