//! The samplers other than the neighbour sampler.

mod clusters;
mod hgt;
mod pinsage;
mod saint;
mod same_bytes;
mod shadow;
mod walks;

use graph_sampling::{Backend, Batch, Graph};
use test_support::graphs::Edges;
use test_support::{assert_same, bits, from_bits};

/// The number of neighbours at which a peer's draws of 16 bits are visibly biased.
const HUB: u64 = 40_000;

fn graph_of<B: Backend>(backend: &B, edges: &Edges) -> Graph<B, u32> {
    let (sources, destinations) = (from_bits(&edges.sources), from_bits(&edges.destinations));
    Graph::from_edges(backend, edges.num_nodes, sources, destinations).unwrap()
}

fn directed<B: Backend>(backend: &B, nodes: usize, pairs: &[(u64, u64)]) -> Graph<B, u32> {
    graph_of(backend, &Edges::new(nodes, pairs.iter().copied()))
}

/// Each pair as an edge, followed by its reverse.
fn both_ways(nodes: usize, pairs: impl IntoIterator<Item = (u64, u64)>) -> Edges {
    Edges::new(nodes, pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]))
}

/// Users 0 to 2 have bought items 0 to 3. User 2 and item 3 have no edges.
fn shop<B: Backend>(backend: &B) -> Graph<B, u32> {
    let builder = Graph::builder(backend)
        .node_type("user", 3)
        .node_type("item", 4)
        .relation(("user", "buys", "item"), [0, 0, 1, 1], [0, 1, 1, 2]);
    builder.reverse("buys", "bought_by").build().unwrap()
}

/// Asserts that `batch` has exactly the eligible edges among its nodes, in the documented order.
#[track_caller]
fn assert_induced(batch: &Batch<u32>, edges: &Edges, is_eligible: impl Fn(u64) -> bool) {
    let (nodes, incoming) = (bits(batch.nodes()), edges.incoming());
    let mut local = vec![None; edges.num_nodes];
    for (number, &node) in (0u64..).zip(&nodes) {
        assert_eq!(local[node as usize].replace(number), None, "a repeat");
    }
    let mut expected = Vec::new();
    for (dst, &node) in (0u64..).zip(&nodes) {
        for &edge in incoming[node as usize]
            .iter()
            .filter(|&&it| is_eligible(it))
        {
            let src = local[edges.sources[edge as usize] as usize];
            expected.extend(src.map(|src| (src, dst, edge)));
        }
    }
    let ends = bits(batch.src()).into_iter().zip(bits(batch.dst()));
    let actual = ends.zip(bits(batch.edge_ids()));
    let actual = Vec::from_iter(actual.map(|((src, dst), edge)| (src, dst, edge)));
    assert_same(&actual, &expected, "the induced edges");
}
