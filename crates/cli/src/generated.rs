//! The graph that `sample` uses when it is given none, and that `doctor` samples.

use graph_sampling::{Backend, Graph, Result};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

pub const NAME: &str = "a generated power-law graph, as no GRAPH was given";
pub const NODES: usize = 200_000;
const EDGES_PER_NODE: usize = 20;

/// Generates the same graph on every run. The share of nodes with degree `d` falls as `d^-2.5`.
pub fn power_law<B: Backend>(backend: &B, nodes: usize, weighted: bool) -> Result<Graph<B, u32>> {
    let edges = nodes * EDGES_PER_NODE;
    let mut random = Pcg64Mcg::seed_from_u64(0);
    let mut endpoint = || {
        let uniform: f64 = random.random();
        let rank = (uniform * uniform * uniform * nodes as f64) as u64;
        // A prime stride spreads the hubs over the ids, and so over the batches.
        (rank * 7919 % nodes as u64) as u32
    };
    let (sources, destinations): (Vec<_>, Vec<_>) =
        (0..edges).map(|_| (endpoint(), endpoint())).unzip();
    let graph = Graph::from_edges(backend, nodes, sources, destinations)?;
    if !weighted {
        return Ok(graph);
    }
    graph.with_weights(random.random_iter().take(edges).collect::<Vec<f32>>())
}
