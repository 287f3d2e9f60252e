//! Seeded graphs as plain edge lists.

use rand::RngExt;
use rand::seq::SliceRandom;

use crate::random;

/// A graph whose edge `e` runs from `sources[e]` to `destinations[e]`.
/// [`from_bits`](crate::from_bits) gives the lists in any id type.
#[derive(Clone, Debug)]
pub struct Edges {
    /// The number of nodes.
    pub num_nodes: usize,
    /// Each edge's source.
    pub sources: Vec<u64>,
    /// Each edge's destination.
    pub destinations: Vec<u64>,
}

impl Edges {
    /// The graph with these pairs of source and destination.
    pub fn new(num_nodes: usize, pairs: impl IntoIterator<Item = (u64, u64)>) -> Self {
        let (sources, destinations) = pairs.into_iter().unzip();
        Self {
            num_nodes,
            sources,
            destinations,
        }
    }

    /// The graph in which node `v` has the in-neighbours `rows[v]`, with edge ids in that order.
    pub fn from_rows(num_nodes: usize, rows: &[&[u64]]) -> Self {
        let pairs = (0..)
            .zip(rows)
            .flat_map(|(node, row)| row.iter().map(move |&source| (source, node)));
        Self::new(num_nodes, pairs)
    }

    /// A graph whose edges have uniformly random ends.
    pub fn random(num_nodes: usize, num_edges: usize, seed: u64) -> Self {
        let mut random = random(seed);
        let mut node = || random.random_range(0..num_nodes as u64);
        Self::new(num_nodes, (0..num_edges).map(|_| (node(), node())))
    }

    /// Shuffled edges with the awkward features of real graphs. Nodes 0, 1 and 2 are hubs, which
    /// receive a fifth of the edges and send as many. The last eighth of the nodes are isolated.
    /// About one edge in twenty is a self loop, and as many are parallel to another.
    pub fn awkward(num_nodes: usize, num_edges: usize, seed: u64) -> Self {
        let mut random = random(seed);
        let connected = (num_nodes - num_nodes / 8) as u64;
        let mut pairs: Vec<(u64, u64)> = Vec::new();
        for _ in 0..num_edges {
            let [source, destination] = [(); 2].map(|()| {
                let hub = random.random_ratio(1, 5);
                random.random_range(0..if hub { connected.min(3) } else { connected })
            });
            pairs.push(match (random.random_range(0..20), pairs.last()) {
                (0, _) => (source, source),
                (1, Some(&previous)) => previous,
                _ => (source, destination),
            });
        }
        pairs.shuffle(&mut random);
        Self::new(num_nodes, pairs)
    }

    /// The number of edges.
    pub fn num_edges(&self) -> usize {
        self.sources.len()
    }

    /// For each node, the ids of the edges into it, ascending.
    pub fn incoming(&self) -> Vec<Vec<u64>> {
        let mut rows = vec![Vec::new(); self.num_nodes];
        for (edge, &destination) in (0..).zip(&self.destinations) {
            rows[destination as usize].push(edge);
        }
        rows
    }
}

/// `len` uniform values in `0..bound`, which may repeat.
pub fn values_below(bound: usize, len: usize, seed: u64) -> Vec<u64> {
    let mut random = random(seed);
    (0..len)
        .map(|_| random.random_range(0..bound as u64))
        .collect()
}

/// The offsets of consecutive runs of these lengths: 0, and then each running total.
pub fn offsets_of(lengths: impl IntoIterator<Item = u64>) -> Vec<u64> {
    let mut offsets = vec![0];
    for length in lengths {
        offsets.push(offsets[offsets.len() - 1] + length);
    }
    offsets
}
