//! The samplers other than the neighbour sampler. Each is a way to make a loader for some seeds.

use graph_sampling::{
    Backend, ClusterSampler, Graph, HgtSampler, Id, PinSageSampler, Result, SaintSampler,
    WalkSampler,
};
use pyo3::prelude::*;

use crate::array::Array;
use crate::call::LONG;
use crate::sampler::Sampler;
use crate::seeds::SeedOptions;

pub enum Kind {
    Walk(Walks),
    Cluster(Clusters),
    Saint(Saint),
    Hgt(Hgt),
    PinSage(PinSage),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Walks {
    length: usize,
    metapath: Option<Vec<String>>,
    stop_probability: Stops,
    p: f64,
    q: f64,
    backward: bool,
    edge_ids: bool,
}

#[derive(FromPyObject)]
enum Stops {
    Same(f64),
    PerStep(Vec<f64>),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Clusters {
    partitions: Vec<(String, Array)>,
    num_parts: usize,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Saint {
    mode: String,
    draws: usize,
    walks: Option<Walks>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Hgt {
    counts: Vec<usize>,
    node_type_counts: Vec<(String, Vec<usize>)>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct PinSage {
    neighbors: usize,
    walks: usize,
    rounds: usize,
    stop_probability: f64,
    metapath: Option<Vec<String>>,
    backward: bool,
}

impl Kind {
    pub fn new(name: &str, options: &Bound<'_, PyAny>) -> PyResult<Self> {
        match name {
            "walk" => options.extract().map(Self::Walk),
            "cluster" => options.extract().map(Self::Cluster),
            "saint" => options.extract().map(Self::Saint),
            "hgt" => options.extract().map(Self::Hgt),
            "pinsage" => options.extract().map(Self::PinSage),
            _ => unreachable!("Python has no other samplers"),
        }
    }

    /// Also does the work on the whole graph that the first batch would, and checks the options.
    pub fn build<B: Backend, I: Id>(
        &self,
        graph: &Graph<B, I>,
        seed: u64,
        gathers: bool,
    ) -> Result<Sampler> {
        Ok(match self {
            Self::Walk(options) => {
                let sampler = options.sampler(graph)?.seed(seed);
                sampler.loader(Vec::new())?;
                let is_biased = (options.p, options.q) != (1.0, 1.0);
                let work = options
                    .length
                    .saturating_mul(if is_biased { 16 } else { 1 });
                Sampler::of_loaders(work.max(1), move |seeds| sampler.loader(seeds.ids()?))
            }
            Self::Cluster(options) => {
                let lists = options.partitions.iter();
                let lists = lists.map(|(name, parts)| Ok((&**name, parts.trusted::<i64>()?)));
                let lists = lists.collect::<Result<Vec<_>>>()?;
                let sampler = ClusterSampler::per_node_type(graph, lists, options.num_parts)?;
                let sampler = sampler.seed(seed).gathers(gathers);
                Sampler::of_loaders(LONG, move |seeds| {
                    sampler.loader(seeds.ids::<i64>()?.to_host()?.iter().map(|&it| it as usize))
                })
            }
            Self::Saint(options) => {
                let sampler = options.sampler(graph)?.seed(seed).gathers(gathers);
                let steps = |seeds: &SeedOptions| seeds.plain_len().unwrap_or(0);
                Sampler::of_loaders(LONG, move |seeds| sampler.loader(steps(seeds)))
            }
            Self::Hgt(options) => {
                let mut sampler = HgtSampler::new(graph, options.counts.clone());
                for (name, counts) in &options.node_type_counts {
                    sampler = sampler.node_type_counts(name, counts.clone())?;
                }
                let sampler = sampler.seed(seed).gathers(gathers);
                Sampler::of_loaders(LONG, move |seeds| sampler.loader(seeds.nodes()?))
            }
            Self::PinSage(options) => {
                let mut sampler = PinSageSampler::new(graph, options.neighbors)
                    .walks(options.walks)
                    .rounds(options.rounds)
                    .stop_probability(options.stop_probability)?;
                if let Some(relations) = &options.metapath {
                    sampler = sampler.metapath(relations)?;
                }
                let sampler = sampler
                    .backward(options.backward)
                    .seed(seed)
                    .gathers(gathers);
                sampler.loader(Vec::new())?;
                let work = options.walks.saturating_mul(options.rounds).max(1);
                Sampler::of_loaders(work, move |seeds| sampler.loader(seeds.ids()?))
            }
        })
    }
}

impl Walks {
    fn sampler<B: Backend, I: Id>(&self, graph: &Graph<B, I>) -> Result<WalkSampler<B, I>> {
        let mut sampler = WalkSampler::new(graph, self.length).node2vec(self.p, self.q)?;
        if let Some(relations) = &self.metapath {
            sampler = sampler.metapath(relations)?;
        }
        sampler = match &self.stop_probability {
            Stops::Same(probability) => sampler.stop_probability(*probability),
            Stops::PerStep(probabilities) => sampler.stop_probabilities(probabilities),
        }?;
        Ok(sampler.backward(self.backward).edge_ids(self.edge_ids))
    }
}

impl Saint {
    pub fn sampler<B: Backend, I: Id>(&self, graph: &Graph<B, I>) -> Result<SaintSampler<B, I>> {
        match (&self.walks, &*self.mode) {
            (Some(walks), _) => SaintSampler::walks(&walks.sampler(graph)?, self.draws),
            (None, "node") => SaintSampler::nodes(graph, self.draws),
            (None, _) => SaintSampler::edges(graph, self.draws),
        }
    }
}
