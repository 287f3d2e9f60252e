//! A graph, a sampler and its inputs as plain data, which any backend and the model can read.

use graph_sampling::{
    Backend, Batch, Exclude, Fanout, Features, Graph, Layout, LinkSeeds, Loader, Negatives,
    NeighborSampler, NodeSeeds, Result, Subgraph, Temporal,
};
use test_support::{Serial, host};

use crate::model::Model;
use crate::sample::Sample;

/// The epoch that [`Case::check`] samples.
const EPOCH: u64 = 3;

/// Node type `t` is called `"t{t}"`, and relation `r` is called `"r{r}"`.
#[derive(Clone, Debug, Default)]
pub struct Case {
    pub types: Vec<NodeType>,
    pub relations: Vec<Relation>,
    pub layout: Layout,
    pub subgraph: Subgraph,
    pub disjoint: bool,
    pub per_seed: bool,
    pub labor: bool,
    pub replace: bool,
    pub clock: Option<Clock>,
    /// Whether times reach the library as floats: a quarter of their value here.
    pub real_times: bool,
    pub features: bool,
    /// Lists of seed nodes, each with its type. Unused if there are links.
    pub seeds: Vec<(usize, Vec<u32>)>,
    pub links: Option<Links>,
    pub cutoffs: Option<Vec<i64>>,
    pub batch_size: usize,
    pub shuffle: bool,
    pub seed: u64,
}

#[derive(Clone, Debug, Default)]
pub struct NodeType {
    pub count: usize,
    pub times: Option<Vec<i64>>,
}

#[derive(Clone, Debug, Default)]
pub struct Relation {
    /// Of the sources and of the destinations.
    pub types: [usize; 2],
    pub pairs: Vec<(u32, u32)>,
    pub reverse_of: Option<usize>,
    pub weights: Option<Vec<f32>>,
    pub mask: Option<Vec<bool>>,
    pub times: Option<Vec<i64>>,
    /// One of two edge types for each edge.
    pub groups: Option<Vec<u8>>,
    /// For each hop, with -1 for all.
    pub fanouts: Vec<i64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Clock {
    pub latest: bool,
    pub strict: bool,
    pub window: Option<i64>,
}

#[derive(Clone, Debug, Default)]
pub struct Links {
    pub relation: usize,
    pub pairs: Vec<(u32, u32)>,
    /// If given, the library gets these ids in place of their `pairs`.
    pub edges: Option<Vec<u64>>,
    pub exclude: Exclude,
    pub negatives: Option<Draws>,
}

#[derive(Clone, Debug, Default)]
pub struct Draws {
    pub triplet: bool,
    pub amount: f64,
    pub filtered: bool,
    pub weights: [Option<Vec<f64>>; 2],
}

/// The row that node, edge or input `id` has in the table of type or relation number `owner`.
pub fn feature_row(owner: usize, id: u64) -> [u64; 3] {
    [id, owner as u64, !id]
}

fn table(owner: usize, rows: usize) -> Result<Features> {
    let values = (0..rows as u64).flat_map(|id| feature_row(owner, id));
    Features::new(Vec::from_iter(values), 3)
}

pub fn real(time: i64) -> f64 {
    time as f64 / 4.0
}

/// Calls a method with whole or real times.
macro_rules! timed {
    ($case:expr, $receiver:expr, $method:ident, $times:expr) => {
        match $case.real_times {
            true => $receiver.$method(Vec::from_iter($times.iter().copied().map(real))),
            false => $receiver.$method($times),
        }
    };
}

impl Relation {
    pub fn new(types: [usize; 2], pairs: Vec<(u32, u32)>, fanouts: &[i64]) -> Self {
        Self {
            types,
            pairs,
            fanouts: fanouts.to_vec(),
            ..Self::default()
        }
    }

    /// Whether it has edges, and they are exactly those of `other` reversed.
    pub fn is_reverse_of(&self, other: &Self) -> bool {
        let [mut own, mut turned] = [self.clone(), other.reversed(0)];
        own.pairs.sort_unstable();
        turned.pairs.sort_unstable();
        !own.pairs.is_empty() && (own.types, own.pairs) == (turned.types, turned.pairs)
    }

    /// The reverse of this relation, which has that `number`.
    pub fn reversed(&self, number: usize) -> Self {
        Self {
            types: [self.types[1], self.types[0]],
            pairs: self.pairs.iter().map(|&(src, dst)| (dst, src)).collect(),
            reverse_of: Some(number),
            ..self.clone()
        }
    }
}

impl Case {
    /// A graph with that many nodes of each type, whose inputs will make one batch.
    pub fn new(counts: &[usize], relations: Vec<Relation>) -> Self {
        let node_type = |&count| NodeType { count, times: None };
        Self {
            types: counts.iter().map(node_type).collect(),
            relations,
            batch_size: usize::MAX,
            ..Self::default()
        }
    }

    /// An epoch's batches, which must satisfy the model and have the oracle's bytes.
    pub fn check(&self, backend: &impl Backend) -> Vec<Sample> {
        let (samples, model) = (self.run(backend), Model::new(self));
        for (sample, valid) in &samples {
            model.check(sample);
            assert_eq!(*valid, model.valid_pairs(sample));
        }
        assert!(samples == self.run(&Serial), "the oracle has other bytes");
        samples.into_iter().map(|(sample, _)| sample).collect()
    }

    /// The batches, each with which of its pairs are valid.
    fn run(&self, backend: &impl Backend) -> Vec<(Sample, Vec<bool>)> {
        let batches = self
            .loader(backend)
            .unwrap()
            .epoch(EPOCH)
            .map(Result::unwrap);
        let valid = |batch: &Batch<u32>| batch.pairs().map_or_else(Vec::new, |it| host(it.valid()));
        let samples = Vec::from_iter(batches.map(|batch| (Sample::of(&batch), valid(&batch))));
        assert_eq!(samples.len(), self.num_inputs().div_ceil(self.batch_size));
        samples
    }

    pub fn num_inputs(&self) -> usize {
        let seeds = self.seeds.iter().map(|(_, seeds)| seeds.len()).sum();
        self.links.as_ref().map_or(seeds, |links| links.pairs.len())
    }

    pub fn loader<B: Backend>(&self, backend: &B) -> Result<Loader<B, u32>> {
        self.loader_on(&self.graph(backend)?)
    }

    pub fn loader_on<B: Backend>(&self, graph: &Graph<B, u32>) -> Result<Loader<B, u32>> {
        let sampler = self.sampler(graph)?;
        let loader = match &self.links {
            Some(links) => sampler.link_loader(self.link_seeds(links)?)?,
            None => sampler.node_loader(self.node_seeds()?)?,
        };
        Ok(loader.batch_size(self.batch_size).shuffle(self.shuffle))
    }

    pub fn graph<B: Backend>(&self, backend: &B) -> Result<Graph<B, u32>> {
        let mut builder = Graph::builder(backend);
        for (number, nodes) in self.types.iter().enumerate() {
            builder = builder.node_type(&format!("t{number}"), nodes.count);
        }
        for (number, relation) in self.relations.iter().enumerate() {
            let (name, [src, dst]) = (
                format!("r{number}"),
                relation.types.map(|t| format!("t{t}")),
            );
            let (sources, destinations): (Vec<_>, Vec<_>) = relation.pairs.iter().copied().unzip();
            builder = match relation.reverse_of {
                Some(forward) => builder.reverse(&format!("r{forward}"), &name),
                None => builder.relation((&src, &name, &dst), sources, destinations),
            };
        }
        let mut graph = builder.build()?;
        for (number, nodes) in self.types.iter().enumerate() {
            let name = &format!("t{number}");
            if let Some(times) = &nodes.times {
                graph = timed!(self, graph.node_type(name)?, with_node_times, times)?;
            }
            if self.features {
                let table = table(number, nodes.count)?;
                graph = graph.node_type(name)?.with_node_features("x", table)?;
            }
        }
        for (number, relation) in self.relations.iter().enumerate() {
            let name = &format!("r{number}");
            if let Some(weights) = &relation.weights {
                graph = graph.relation(name)?.with_weights(weights)?;
            }
            // A reverse gets its times and its mask from the forward relation.
            let forward = relation.reverse_of.is_none();
            if let Some(times) = relation.times.as_ref().filter(|_| forward) {
                graph = timed!(self, graph.relation(name)?, with_edge_times, times)?;
            }
            if self.features {
                let table = table(number, relation.pairs.len())?;
                graph = graph.relation(name)?.with_edge_features("x", table)?;
            }
            if let Some(mask) = relation.mask.as_ref().filter(|_| forward) {
                graph = graph.relation(name)?.with_mask(mask)?;
            }
            if let Some(groups) = &relation.groups {
                graph = graph.relation(name)?.with_edge_types(groups, 2)?;
            }
        }
        Ok(graph)
    }

    fn sampler<B: Backend>(&self, graph: &Graph<B, u32>) -> Result<NeighborSampler<B, u32>> {
        let fanouts = |relation: &Relation| -> Result<Vec<_>> {
            relation
                .fanouts
                .iter()
                .copied()
                .map(Fanout::from_signed)
                .collect()
        };
        let mut sampler = NeighborSampler::new(graph, fanouts(&self.relations[0])?);
        for (number, relation) in self.relations.iter().enumerate().skip(1) {
            sampler = sampler.relation_fanouts(&format!("r{number}"), fanouts(relation)?)?;
        }
        if self.subgraph != Subgraph::Sampled {
            sampler = sampler.subgraph(self.subgraph)?;
        }
        if let Some(clock) = self.clock {
            let temporal = Temporal::new().latest(clock.latest).strict(clock.strict);
            sampler = sampler.temporal(match clock.window {
                Some(window) if self.real_times => temporal.window(real(window)),
                Some(window) => temporal.window(window),
                None => temporal,
            })?;
        }
        let sampler = sampler.layout(self.layout).disjoint(self.disjoint);
        let sampler = sampler.per_seed(self.per_seed).labor(self.labor);
        Ok(sampler.replace(self.replace).seed(self.seed))
    }

    fn node_seeds(&self) -> Result<NodeSeeds<u32>> {
        let (node_type, ids) = &self.seeds[0];
        let mut seeds = NodeSeeds::of_type(&format!("t{node_type}"), ids);
        for (node_type, ids) in &self.seeds[1..] {
            seeds = seeds.and(&format!("t{node_type}"), ids);
        }
        if let Some(cutoffs) = &self.cutoffs {
            seeds = timed!(self, seeds, cutoffs, cutoffs);
        }
        Ok(match self.features {
            true => seeds.labels(table(0, self.num_inputs())?),
            false => seeds,
        })
    }

    fn link_seeds(&self, links: &Links) -> Result<LinkSeeds<u32>> {
        let (sources, destinations): (Vec<_>, Vec<_>) = links.pairs.iter().copied().unzip();
        let seeds = match &links.edges {
            Some(edges) => LinkSeeds::edges(edges),
            None => LinkSeeds::pairs(sources, destinations),
        };
        let mut seeds = seeds.relation(&format!("r{}", links.relation));
        if let Some(draws) = &links.negatives {
            let mut negatives = match draws.triplet {
                true => Negatives::triplet(draws.amount as usize),
                false => Negatives::binary(draws.amount),
            };
            if let Some(weights) = &draws.weights[0] {
                negatives = negatives.src_weights(weights);
            }
            if let Some(weights) = &draws.weights[1] {
                negatives = negatives.dst_weights(weights);
            }
            seeds = seeds.negatives(negatives.filtered(draws.filtered));
        }
        if let Some(cutoffs) = &self.cutoffs {
            seeds = timed!(self, seeds, cutoffs, cutoffs);
        }
        if self.features {
            seeds = seeds.labels(table(0, self.num_inputs())?);
        }
        Ok(seeds.exclude(links.exclude))
    }
}
