//! A graph with sampler options, and the rules that each of its batches must obey.

use std::collections::{HashMap, HashSet};

use graph_sampling::{Backend, Fanout, Graph, Id, Layout, NeighborSampler, Result};
use test_support::graphs::Edges;
use test_support::{Serial, assert_same, from_bits};

use crate::sample::{Hop, Sample};

pub const LAYOUTS: [Layout; 2] = [Layout::Blocks, Layout::Subgraph];

#[derive(Clone, Debug)]
pub struct Case {
    pub edges: Edges,
    /// For each hop, one fanout or one per edge type. -1 is all.
    pub fanouts: Vec<Vec<i64>>,
    pub layout: Layout,
    pub replace: bool,
    pub seed: u64,
    pub weights: Option<Weights>,
    pub mask: Option<Vec<bool>>,
    /// Each edge's type, and the number of types.
    pub types: Option<(Vec<u8>, usize)>,
}

#[derive(Clone, Debug)]
pub enum Weights {
    Single(Vec<f32>),
    Double(Vec<f64>),
    /// Each edge's tag, and each tag's bias.
    Tags(Vec<u8>, Vec<f32>),
}

impl Case {
    pub fn new(edges: Edges, fanouts: &[i64]) -> Self {
        Self {
            edges,
            fanouts: fanouts.iter().map(|&fanout| vec![fanout]).collect(),
            layout: Layout::Blocks,
            replace: false,
            seed: 42,
            weights: None,
            mask: None,
            types: None,
        }
    }

    /// One hop on a graph in which edge `e` leads from node `e + 1` to node 0.
    pub fn star(degree: usize, fanout: i64) -> Self {
        let edges = Edges::new(degree + 1, (1..=degree as u64).map(|source| (source, 0)));
        Self::new(edges, &[fanout])
    }

    /// This case in both layouts, without and with replacement.
    pub fn variants(&self) -> impl Iterator<Item = Self> {
        LAYOUTS.into_iter().flat_map(move |layout| {
            [false, true].map(|replace| Self {
                layout,
                replace,
                ..self.clone()
            })
        })
    }

    pub fn graph<B: Backend, I: Id>(&self, backend: &B) -> Result<Graph<B, I>> {
        let [sources, destinations] =
            [&self.edges.sources, &self.edges.destinations].map(|ends| from_bits::<I>(ends));
        let mut graph = Graph::from_edges(backend, self.edges.num_nodes, sources, destinations)?;
        graph = match &self.weights {
            Some(Weights::Single(weights)) => graph.with_weights(weights)?,
            Some(Weights::Double(weights)) => graph.with_weights(weights)?,
            Some(Weights::Tags(tags, bias)) => graph.with_tag_bias(tags, bias)?,
            None => graph,
        };
        if let Some(mask) = &self.mask {
            graph = graph.with_mask(mask)?;
        }
        if let Some((types, count)) = &self.types {
            graph = graph.with_edge_types(types, *count)?;
        }
        Ok(graph)
    }

    pub fn sampler<B: Backend, I: Id>(&self, backend: &B) -> NeighborSampler<B, I> {
        self.sampler_of(&self.graph(backend).unwrap())
    }

    /// A sampler with this case's options, on a graph that was built some other way.
    pub fn sampler_of<B: Backend, I: Id>(&self, graph: &Graph<B, I>) -> NeighborSampler<B, I> {
        let fanout = |&signed: &i64| Fanout::from_signed(signed).unwrap();
        let hops = self.fanouts.iter();
        let sampler = if hops.clone().all(|hop| hop.len() == 1) {
            NeighborSampler::new(graph, hops.flatten().map(fanout))
        } else {
            NeighborSampler::per_edge_type(graph, hops.map(|hop| hop.iter().map(fanout))).unwrap()
        };
        let sampler = sampler.layout(self.layout).replace(self.replace);
        sampler.seed(self.seed)
    }

    /// [`sample_as`](Self::sample_as) with 32-bit ids.
    pub fn sample(&self, backend: &impl Backend, seeds: &[u64]) -> Sample {
        self.sample_as::<u32>(backend, seeds)
    }

    /// A batch from `backend` that has passed [`check`](Self::check).
    pub fn sample_as<I: Id>(&self, backend: &impl Backend, seeds: &[u64]) -> Sample {
        let batch = self.sampler(backend).sample(&from_bits::<I>(seeds));
        let sample = Sample::of(&batch.unwrap());
        assert_same(sample.seeds(), seeds, "the seeds");
        self.check(&sample, 0, 0);
        sample
    }

    /// Asserts that `sample` obeys every rule, and is what the oracle draws with 64-bit ids.
    pub fn check(&self, sample: &Sample, epoch: u64, batch: u64) {
        self.check_rules(sample);
        let expected = (self.sampler::<_, u64>(&Serial)).sample_at(sample.seeds(), epoch, batch);
        sample.assert_equals(&Sample::of(&expected.unwrap()));
    }

    /// Searches outward from the seeds along the picked edge ids, using only the edge list.
    fn check_rules(&self, sample: &Sample) {
        let incoming = self.edges.incoming();
        let mut nodes = sample.seeds().to_vec();
        // From the back, so that a repeated seed ends with its first position.
        let numbered = nodes.iter().copied().enumerate().rev();
        let mut numbers: HashMap<u64, usize> = numbered.map(|(at, node)| (node, at)).collect();
        let mut rows = 0..nodes.len();
        assert_eq!(sample.hops.len(), self.fanouts.len());
        for (hop, fanouts) in sample.hops.iter().zip(&self.fanouts) {
            assert_eq!((&hop.rows, hop.offsets.len()), (&rows, rows.len() + 1));
            let (mut src, mut dst) = (Vec::new(), Vec::new());
            for (row, picks) in rows.clone().zip(hop.picks()) {
                self.check_row(&incoming, nodes[row], fanouts, picks);
                for &edge in picks {
                    let source = self.edges.sources[edge as usize];
                    src.push(*numbers.entry(source).or_insert_with(|| {
                        nodes.push(source);
                        nodes.len() - 1
                    }) as u64);
                    dst.push(row as u64);
                }
            }
            assert_same(&hop.src, &src, "src");
            assert_same(&hop.dst, &dst, "dst");
            assert_eq!((hop.num_src, hop.edge_ids.len()), (nodes.len(), src.len()));
            let subgraph = self.layout == Layout::Subgraph;
            rows = if subgraph { rows.end } else { 0 }..nodes.len();
        }
        assert_same(&sample.nodes, &nodes, "nodes");
    }

    /// Asserts that `node` picked as many of each type's eligible edges as it should, type by type.
    fn check_row(&self, incoming: &[Vec<u64>], node: u64, fanouts: &[i64], picks: &[u64]) {
        let (mut rest, types) = (picks, self.types.as_ref().map_or(1, |types| types.1));
        for (edge_type, &fanout) in fanouts.iter().cycle().take(types).enumerate() {
            let eligible = |&&edge: &&u64| {
                let edge = edge as usize;
                self.edges.destinations[edge] == node
                    && self.types.as_ref().map_or(0, |(types, _)| types[edge]) == edge_type as u8
                    && self.weight(edge) > 0.0
            };
            let repeats = self.replace && fanout >= 0;
            let most = usize::try_from(fanout).unwrap_or(usize::MAX);
            let available = incoming[node as usize].iter().filter(eligible);
            let due = match available.take(most).count() {
                1.. if repeats => most,
                available => available,
            };
            let own = rest.split_off(..due);
            let own = own.unwrap_or_else(|| panic!("node {node} picked too few: {picks:?}"));
            assert_eq!(own.iter().filter(eligible).count(), due, "{node}: {own:?}");
            let distinct = || HashSet::<&u64>::from_iter(own).len() == due;
            assert!(repeats || distinct(), "node {node} repeats: {own:?}");
        }
        assert!(rest.is_empty(), "node {node} picked too many: {picks:?}");
    }

    /// An edge's weight, which is 0 if it is masked.
    pub fn weight(&self, edge: usize) -> f64 {
        match &self.weights {
            _ if self.mask.as_ref().is_some_and(|mask| !mask[edge]) => 0.0,
            Some(Weights::Single(weights)) => weights[edge].into(),
            Some(Weights::Double(weights)) => weights[edge],
            Some(Weights::Tags(tags, bias)) => bias[usize::from(tags[edge])].into(),
            None => 1.0,
        }
    }

    /// The first hop of a batch whose seeds are `trials` copies of node 0.
    pub fn trials(&self, backend: &impl Backend, trials: usize) -> Hop {
        self.sample(backend, &vec![0; trials]).hops.swap_remove(0)
    }
}
