//! The worst-case size of a batch, which lets a device sample it without reporting back.

use graph_core::{Backend, Id, Result};

use super::{Layout, NeighborSampler};
use crate::seeds::Request;

/// A device reserves a batch's worst case up to this many nodes and edges together, and then waits
/// once per batch. Past it, it waits in each hop to learn the real size.
const BUDGET: usize = 1 << 24;

/// What is known about a batch before it is sampled.
pub(super) struct Bounds {
    /// For each hop and relation.
    pub steps: Vec<Vec<Step>>,
    /// The most nodes of each type.
    pub nodes: Vec<usize>,
    /// The most edges of each relation.
    pub edges: Vec<usize>,
}

/// One relation in one hop.
pub(super) struct Step {
    /// A checked fanout for each edge type.
    pub fanouts: Vec<u64>,
    /// The most rows that are sampled.
    pub rows: usize,
    /// The most edges that they yield.
    pub edges: usize,
}

impl Bounds {
    pub fn new<B: Backend, I: Id>(
        sampler: &NeighborSampler<B, I>,
        request: &Request<I>,
    ) -> Result<Self> {
        let (graph, replace) = (&sampler.graph, sampler.replace);
        let seeds: Vec<usize> = request.seeds.iter().map(Vec::len).collect();
        let copies = if sampler.is_disjoint() {
            request.num_seeds()
        } else {
            1
        };
        let (mut nodes, mut rows) = (seeds.clone(), seeds.clone());
        let mut edges = vec![0usize; graph.relations.len()];
        let mut steps = Vec::with_capacity(sampler.num_hops());
        for hop in 0..sampler.num_hops() {
            let mut found = vec![0usize; nodes.len()];
            let mut hop_steps = Vec::with_capacity(edges.len());
            for (number, relation) in graph.relations.iter().enumerate() {
                let eligible = &relation.eligible;
                let fanouts = sampler.checked_fanouts(number, hop)?;
                let per_row = eligible.most_picks(&fanouts, replace);
                let rows = rows[relation.dst_type];
                let mut most = rows.saturating_mul(per_row);
                if !fanouts
                    .iter()
                    .any(|&fanout| graph_core::repeats(fanout, replace))
                {
                    // Only a node's further copies can pick an edge that this hop has picked.
                    let repeats = seeds[relation.dst_type].saturating_mul(per_row);
                    most = most
                        .min(repeats.saturating_add(eligible.columns.len().saturating_mul(copies)));
                }
                edges[number] = edges[number].saturating_add(most);
                found[relation.src_type] = found[relation.src_type].saturating_add(most);
                hop_steps.push(Step {
                    fanouts,
                    rows,
                    edges: most,
                });
            }
            steps.push(hop_steps);
            for (number, node_type) in graph.node_types.iter().enumerate() {
                // A disjoint batch's id map knows no bound on its keys, and needs room for all.
                let distinct = if sampler.is_disjoint() {
                    usize::MAX
                } else {
                    node_type.count
                };
                let limit = distinct.saturating_add(seeds[number]);
                nodes[number] = nodes[number].saturating_add(found[number]).min(limit);
                rows[number] = match sampler.layout {
                    Layout::Blocks => nodes[number],
                    Layout::Subgraph => found[number].min(distinct),
                };
            }
        }
        Ok(Self {
            steps,
            nodes,
            edges,
        })
    }

    pub fn within_budget(&self) -> bool {
        let sizes = self.nodes.iter().chain(&self.edges);
        sizes.fold(0usize, |total, &size| total.saturating_add(size)) <= BUDGET
    }
}
