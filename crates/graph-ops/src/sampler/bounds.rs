//! The worst-case size of a batch, which lets a device sample it without reporting back.

use graph_core::{Backend, Id, Result};

use super::{Layout, NeighborSampler};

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
    pub fn new<B: Backend, I: Id>(sampler: &NeighborSampler<B, I>, seeds: &[&[I]]) -> Result<Self> {
        let graph = &sampler.graph;
        let mut nodes: Vec<usize> = seeds.iter().map(|seeds| seeds.len()).collect();
        let mut edges = vec![0usize; graph.relations.len()];
        let mut rows = nodes.clone();
        let mut steps = Vec::with_capacity(sampler.fanouts.len());
        for (hop, fanouts) in sampler.fanouts.iter().enumerate() {
            let mut found = vec![0usize; nodes.len()];
            let mut hop_steps = Vec::with_capacity(edges.len());
            for (relation, edges) in graph.relations.iter().zip(&mut edges) {
                let eligible = &relation.eligible;
                let fanouts = fanouts.iter().cycle().take(eligible.groups);
                let fanouts =
                    fanouts.map(|k| k.checked(format_args!("fanouts[{hop}]"), sampler.replace));
                let fanouts = fanouts.collect::<Result<Vec<_>>>()?;
                let per_row = eligible.most_picks(&fanouts, sampler.replace);
                let rows = rows[relation.dst_type];
                let mut most = rows.saturating_mul(per_row);
                if !fanouts
                    .iter()
                    .any(|&fanout| graph_core::repeats(fanout, sampler.replace))
                {
                    // Only a repeated seed can pick an edge that this hop has picked already.
                    let repeats = seeds[relation.dst_type].len().saturating_mul(per_row);
                    most = most.min(repeats.saturating_add(eligible.columns.len()));
                }
                *edges = edges.saturating_add(most);
                found[relation.src_type] = found[relation.src_type].saturating_add(most);
                hop_steps.push(Step {
                    fanouts,
                    rows,
                    edges: most,
                });
            }
            steps.push(hop_steps);
            for (node_type, &count) in graph.node_counts.iter().enumerate() {
                let limit = count.saturating_add(seeds[node_type].len());
                nodes[node_type] = nodes[node_type].saturating_add(found[node_type]).min(limit);
                rows[node_type] = match sampler.layout {
                    Layout::Blocks => nodes[node_type],
                    Layout::Subgraph => found[node_type].min(count),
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
