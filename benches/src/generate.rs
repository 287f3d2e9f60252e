//! Generates graphs from a fixed seed, with the size and skew of ogbn-products.
//!
//! Degrees are log-normal. Sources are drawn in proportion to degree, four in five of them from
//! the destination's community. Communities are random sets, so nodes with close ids are not
//! close in the graph.

use anyhow::Result;
use graph_core::host::HostMemory;
use graph_sampling::Buffer;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::weighted::WeightedAliasIndex;
use rand_distr::{Distribution, LogNormal};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

use crate::dataset::Dataset;

const SEED: u64 = 20_261_225;
const DEGREE_SIGMA: f64 = 1.15;
const MAX_DEGREE: usize = 17_481;
const HUB_DEGREE: usize = 1_000_000;
const COMMUNITY_SIZE: usize = 4_000;
const FAR_SHARE: f64 = 0.2;

/// The size of a generated graph. Rounding the degrees moves the number of edges a little.
#[derive(Clone, Copy)]
pub struct Size {
    nodes: usize,
    edges: usize,
    seeds: usize,
    /// How many of the nodes get [`HUB_DEGREE`] in place of a random degree.
    hubs: usize,
}

impl Size {
    /// The size of the reference graph.
    pub const REFERENCE: Self = Self {
        nodes: 2_449_029,
        edges: 123_718_280,
        seeds: 64 * 1024,
        hubs: 0,
    };

    /// The reference graph with 32 hubs, which have a fifth of all edges.
    pub const HUBS: Self = Self {
        hubs: 32,
        ..Self::REFERENCE
    };

    /// A graph with three edges per node.
    pub const LOW_DEGREE: Self = Self {
        nodes: 10_000_000,
        edges: 30_000_000,
        ..Self::REFERENCE
    };

    /// A graph with far more nodes than a batch reaches.
    pub const MANY_NODES: Self = Self {
        nodes: 50_000_000,
        edges: 500_000_000,
        ..Self::REFERENCE
    };

    /// A graph small enough that its types, times and reverse edges can be derived in seconds.
    pub const MEDIUM: Self = Self {
        nodes: 1_000_000,
        edges: 21_000_000,
        ..Self::REFERENCE
    };

    /// A graph small enough for the stand-in CUDA driver, which runs kernels on the CPU.
    pub const TINY: Self = Self {
        nodes: 600,
        edges: 12_000,
        seeds: 128,
        hubs: 0,
    };

    /// A graph of `nodes` nodes with the reference graph's mean degree. Every node is a seed.
    pub fn all_seeds(nodes: usize) -> Self {
        let edges = nodes * Self::REFERENCE.edges / Self::REFERENCE.nodes;
        Self {
            nodes,
            edges,
            seeds: nodes,
            hubs: 0,
        }
    }

    /// A tenth of the nodes and edges, with as many seeds if there are enough nodes.
    pub fn tenth(self) -> Self {
        Self {
            nodes: self.nodes / 10,
            edges: self.edges / 10,
            seeds: self.seeds.min(self.nodes / 10),
            ..self
        }
    }

    /// The number of seeds in an epoch.
    pub fn seeds(self) -> usize {
        self.seeds
    }

    /// `factor` times the nodes and edges, with as many seeds.
    pub fn times(self, factor: usize) -> Self {
        Self {
            nodes: self.nodes * factor,
            edges: self.edges * factor,
            ..self
        }
    }
}

/// The random generator of one part of one job. Each part has its own, so that the result does not
/// depend on the number of threads.
pub fn stream(job: u32, part: usize) -> Pcg64Mcg {
    Pcg64Mcg::seed_from_u64(SEED ^ (u64::from(job) << 48) ^ part as u64)
}

/// Generates a graph and distinct seed nodes.
pub fn dataset(size: Size) -> Result<Dataset> {
    let rng = &mut stream(0, 0);
    let degrees = degrees(size, rng)?;
    let mut offsets = HostMemory::<i64>::zeroed(size.nodes + 1)?;
    for (node, &degree) in degrees.iter().enumerate() {
        offsets[node + 1] = offsets[node] + degree as i64;
    }

    let mut columns = HostMemory::<i32>::zeroed(offsets[size.nodes] as usize)?;
    let mut rest = &mut columns[..];
    let mut rows: Vec<(i32, &mut [i32])> = (0..)
        .zip(&degrees)
        .map(|(node, &degree)| {
            (
                node,
                rest.split_off_mut(..degree).expect("the degrees add up"),
            )
        })
        .collect();
    rows.shuffle(rng);
    let anywhere = WeightedAliasIndex::new(degrees.iter().map(|&degree| degree as f64).collect())?;
    rows.par_chunks_mut(COMMUNITY_SIZE)
        .enumerate()
        .for_each(|(number, community)| connect(community, &anywhere, stream(1, number)));

    let seeds = distinct_nodes(rng, size.nodes, size.seeds);
    Ok(Dataset {
        offsets: offsets.into(),
        columns: columns.into(),
        seeds,
    })
}

/// `count` of the nodes below `num_nodes`, in a random order.
pub fn distinct_nodes(rng: &mut Pcg64Mcg, num_nodes: usize, count: usize) -> Buffer<i32> {
    let nodes = rand::seq::index::sample(rng, num_nodes, count);
    nodes
        .iter()
        .map(|node| node as i32)
        .collect::<Vec<_>>()
        .into()
}

/// Positive weights, uniform over about 0 to 1.
pub fn weights(len: usize) -> Result<Buffer<f32>> {
    let mut weights = HostMemory::<f32>::zeroed(len)?;
    weights
        .par_chunks_mut(1 << 20)
        .enumerate()
        .for_each(|(number, chunk)| {
            let mut rng = stream(2, number);
            chunk.fill_with(|| rng.random::<f32>() + 1e-3);
        });
    Ok(weights.into())
}

fn degrees(size: Size, rng: &mut Pcg64Mcg) -> Result<Vec<usize>> {
    let raw: Vec<f64> = LogNormal::new(0.0, DEGREE_SIGMA)?
        .sample_iter(rng)
        .take(size.nodes)
        .collect();
    let scale = size.edges as f64 / raw.iter().sum::<f64>();
    let degree = |raw: &f64| ((raw * scale).round() as usize).min(MAX_DEGREE);
    let mut degrees: Vec<_> = raw.iter().map(degree).collect();
    for hub in 0..size.hubs {
        degrees[hub * (size.nodes / size.hubs)] = HUB_DEGREE;
    }
    Ok(degrees)
}

fn connect(
    community: &mut [(i32, &mut [i32])],
    anywhere: &WeightedAliasIndex<f64>,
    mut rng: Pcg64Mcg,
) {
    let near: Vec<i32> = community
        .iter()
        .flat_map(|(node, row)| std::iter::repeat_n(*node, row.len()))
        .collect();
    let mut far = Vec::new();
    for source in community.iter_mut().flat_map(|(_, row)| row.iter_mut()) {
        if rng.random_bool(FAR_SHARE) {
            far.push(source);
        } else {
            *source = near[rng.random_range(0..near.len())];
        }
    }
    // These draws miss the cache. In a loop of their own, the processor overlaps the misses.
    for source in far {
        *source = anywhere.sample(&mut rng) as i32;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_graph_does_not_depend_on_the_threads() -> Result<()> {
        let columns = |threads| -> Result<Vec<i32>> {
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()?;
            Ok(pool
                .install(|| dataset(Size::all_seeds(3 * COMMUNITY_SIZE)))?
                .columns
                .to_vec()?)
        };
        assert!(columns(1)? == columns(3)?);
        Ok(())
    }
}
