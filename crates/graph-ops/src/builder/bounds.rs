//! The worst-case size of a batch, which lets a GPU sample it without reporting sizes to the host.

use graph_core::{Backend, Features, Id, LaborKeys, Picks};

use crate::Graph;

/// A GPU reserves a batch's worst case up to this many nodes and edges together, and then waits
/// once per batch. For a larger batch it waits in each hop to learn the real size.
const BUDGET: usize = 1 << 24;

/// Which nodes each hop samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layout {
    /// Every node found so far, as in DGL. Each hop is the bipartite graph of one layer.
    #[default]
    Blocks,
    /// Only the nodes that the last hop found, as in PyTorch Geometric. The hops together are one
    /// graph, which all layers use.
    Subgraph,
}

/// The most that a batch can hold.
pub(crate) struct Bounds {
    /// The most nodes of each type.
    pub nodes: Vec<usize>,
    /// The most edges of each relation.
    pub edges: Vec<usize>,
    /// The most edges of each relation in a last hop that is reduced, which `nodes` and `edges`
    /// leave out. It is empty if there is no such hop.
    pub reduced: Vec<usize>,
}

/// How one hop draws in one relation.
#[derive(Clone, Copy)]
pub(crate) struct Draw<'a> {
    /// A checked fanout for each edge type.
    pub fanouts: &'a [u64],
    pub replace: bool,
    /// If given, it draws by LABOR-0. The relation's parallel edges must have been found.
    pub labor: Option<LaborKeys>,
    /// The most nodes that draw.
    pub most_rows: usize,
    /// The most edges that they yield.
    pub most_edges: usize,
}

impl Bounds {
    /// The bounds of a batch with this many `seeds` of each type and these `fanouts`, which are
    /// listed by hop, relation and edge type. Also gives its draws, listed by hop and relation.
    pub fn of_hops<'a, B: Backend, I: Id>(
        graph: &Graph<B, I>,
        (seeds, is_disjoint): (&[usize], bool),
        layout: Layout,
        fanouts: &'a [Vec<Vec<u64>>],
        replace: bool,
    ) -> (Self, Vec<Vec<Draw<'a>>>) {
        let copies = if is_disjoint {
            total(seeds.iter().copied())
        } else {
            1
        };
        let (mut nodes, mut rows) = (seeds.to_vec(), seeds.to_vec());
        let mut edges = vec![0usize; graph.relations.len()];
        let mut hops = Vec::with_capacity(fanouts.len());
        for hop in fanouts {
            let mut found = vec![0usize; nodes.len()];
            let mut draws = Vec::with_capacity(edges.len());
            for ((relation, fanouts), edges) in graph.relations.iter().zip(hop).zip(&mut edges) {
                let eligible = &relation.eligible;
                let per_row = eligible.most_picks(fanouts, replace);
                let most_rows = rows[relation.dst_type];
                let mut most = most_rows.saturating_mul(per_row);
                if graph.shards.is_none()
                    && !fanouts
                        .iter()
                        .any(|&fanout| graph_core::repeats(fanout, replace))
                {
                    // Without replacement, a hop picks an edge once for each copy of its
                    // destination. Only repeated seeds and disjoint mode make several copies.
                    let repeats = seeds[relation.dst_type].saturating_mul(per_row);
                    most = most.min(
                        repeats.saturating_add(eligible.entries.count().saturating_mul(copies)),
                    );
                }
                *edges = edges.saturating_add(most);
                found[relation.src_type] = found[relation.src_type].saturating_add(most);
                draws.push(Draw {
                    fanouts,
                    replace,
                    labor: None,
                    most_rows,
                    most_edges: most,
                });
            }
            hops.push(draws);
            for (number, node_type) in graph.node_types.iter().enumerate() {
                // A disjoint batch's id map knows no bound on its keys, and needs room for all.
                let distinct = if is_disjoint {
                    usize::MAX
                } else {
                    node_type.count
                };
                let limit = distinct.saturating_add(seeds[number]);
                nodes[number] = nodes[number].saturating_add(found[number]).min(limit);
                rows[number] = match layout {
                    Layout::Blocks => nodes[number],
                    Layout::Subgraph => found[number].min(distinct),
                };
            }
        }
        let reduced = Vec::new();
        (
            Self {
                nodes,
                edges,
                reduced,
            },
            hops,
        )
    }

    /// Whether the worst case is small enough to reserve memory for.
    pub fn within_budget(&self) -> bool {
        total(
            self.nodes
                .iter()
                .chain(&self.edges)
                .chain(&self.reduced)
                .copied(),
        ) <= BUDGET
    }

    /// The size of the worst case, with its features.
    pub fn bytes<B: Backend, I: Id>(&self, graph: &Graph<B, I>) -> usize {
        let row_bytes = |(_, table): &(_, Features)| table.row_bytes();
        let nodes = self.nodes.iter().zip(&graph.node_types).map(|(count, it)| {
            count.saturating_mul(total(
                it.features.iter().map(row_bytes).chain([size_of::<I>()]),
            ))
        });
        let edges = self.edges.iter().enumerate().map(|(number, count)| {
            let rows = graph.edge_tables(number).map(row_bytes);
            count.saturating_mul(total(rows.chain([Picks::<I>::BYTES])))
        });
        let sharded = graph.shards.iter().flat_map(|shards| {
            let nodes = self.nodes.iter().zip(&shards.node_tables);
            let owners = nodes.chain(self.edges.iter().zip(&shards.edge_tables));
            owners.map(|(count, tables)| {
                count.saturating_mul(total(tables.iter().map(|it| it.1.row_bytes())))
            })
        });
        total(nodes.chain(edges).chain(sharded))
    }
}

fn total(sizes: impl Iterator<Item = usize>) -> usize {
    sizes.fold(0, usize::saturating_add)
}
