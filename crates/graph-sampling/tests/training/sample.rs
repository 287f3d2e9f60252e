//! A batch as plain numbers, whatever its backend.

use std::ops::Range;

use graph_sampling::{Batch, Buffer, Features, Result};
use test_support::host;

/// The local ids of the source and the destination, and the edge id.
pub type Edge = (u32, u32, u64);

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Sample {
    pub nodes: Vec<Nodes>,
    pub relations: Vec<Edges>,
    pub inputs: Vec<usize>,
    pub labels: Option<Vec<u64>>,
    pub pairs: Option<Vec<(u32, u32)>>,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Nodes {
    pub ids: Vec<u32>,
    pub seed_numbers: Option<Vec<u32>>,
    pub counts: Vec<usize>,
    pub features: Option<Vec<u64>>,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Edges {
    pub edges: Vec<Edge>,
    pub hops: Vec<Hop>,
    pub features: Option<Vec<u64>>,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Hop {
    pub rows: Range<usize>,
    pub offsets: Vec<u64>,
    pub edges: Vec<Edge>,
}

impl Sample {
    /// Downloads `batch`, with its tables called `"x"`, and asserts that its accessors agree.
    pub fn of(batch: &Batch<u32>) -> Self {
        let values = |table: &Features| host(&table.values::<u64>().unwrap());
        let nodes = batch.node_types().iter().map(|nodes| Nodes {
            ids: host(nodes.ids()),
            seed_numbers: nodes.seed_numbers().map(host),
            counts: nodes.counts().to_vec(),
            features: nodes.features("x").ok().map(values),
        });
        let relations = batch.relations().iter().map(|relation| {
            let [sources, destinations] = [relation.src_type(), relation.dst_type()]
                .map(|name| batch.node_type(name).unwrap());
            let hops = relation.blocks().iter().enumerate().map(|(hop, block)| {
                assert_eq!(block.num_src(), sources.counts()[hop + 1]);
                assert_eq!(block.num_dst(), destinations.counts()[hop]);
                Hop {
                    rows: block.rows(),
                    offsets: host(&block.offsets().unwrap()),
                    edges: zip(block.src(), block.dst(), block.edge_ids()),
                }
            });
            Edges {
                edges: zip(relation.src(), relation.dst(), relation.edge_ids()),
                hops: hops.collect(),
                features: relation.features("x").ok().map(values),
            }
        });
        let pairs = batch.pairs().map(|pairs| {
            assert_eq!(pairs.num_positive(), batch.inputs().len());
            assert_eq!(pairs.src().len(), pairs.dst().len());
            Vec::from_iter(host(pairs.src()).into_iter().zip(host(pairs.dst())))
        });
        Self {
            nodes: nodes.collect(),
            relations: relations.collect(),
            inputs: batch.inputs().to_vec(),
            labels: batch.labels().map(values),
            pairs,
        }
    }

    /// All batches of an epoch, none of which may fail.
    pub fn all(epoch: impl Iterator<Item = Result<Batch<u32>>>) -> Vec<Self> {
        epoch.map(|batch| Self::of(&batch.unwrap())).collect()
    }

    /// The negative pairs in the graph's ids, for links between these node types.
    pub fn negatives(&self, [src_type, dst_type]: [usize; 2]) -> Vec<(u32, u32)> {
        let (sources, destinations) = (&self.nodes[src_type].ids, &self.nodes[dst_type].ids);
        let negatives = self.pairs.as_ref().unwrap()[self.inputs.len()..].iter();
        Vec::from_iter(
            negatives.map(|&(src, dst)| (sources[src as usize], destinations[dst as usize])),
        )
    }
}

impl Edges {
    pub fn ids(&self) -> Vec<u64> {
        self.edges.iter().map(|edge| edge.2).collect()
    }
}

impl Hop {
    /// The edges of each sampled row.
    pub fn picks(&self) -> impl Iterator<Item = &[Edge]> {
        let spans = self.offsets.windows(2);
        spans.map(|span| &self.edges[span[0] as usize..span[1] as usize])
    }
}

fn zip(src: &Buffer<u32>, dst: &Buffer<u32>, ids: &Buffer<u64>) -> Vec<Edge> {
    assert!(src.len() == ids.len() && dst.len() == ids.len());
    let (src, dst, ids) = (host(src), host(dst), host(ids));
    Vec::from_iter((0..ids.len()).map(|at| (src[at], dst[at], ids[at])))
}
