//! HGT's budgets.

use graph_sampling::ErrorKind::{BadOption, NotListed, OutOfRange, Shape};
use graph_sampling::{Backend, HgtSampler, NodeSeeds};
use test_support::frequencies::{assert_distribution, assert_uniform};
use test_support::graphs::Edges;
use test_support::{assert_error, bits, on_every_backend, scaled};

use super::{HUB, assert_induced, directed, graph_of, shop};

on_every_backend!(
    nodes_are_drawn_in_turn_by_their_squared_budgets,
    budgets_carry_over_to_later_hops,
    a_hub_offers_fifty_uniform_edges_and_keeps_them,
    each_type_has_its_own_counts,
    a_batch_has_the_edges_among_its_nodes,
    bad_options_are_named,
);

/// The nodes that many batches of these seeds have drawn.
fn drawn<B: Backend>(
    sampler: &HgtSampler<B, u32>,
    seeds: &[u32],
) -> impl Iterator<Item = Vec<u64>> {
    let (count, repeated) = (seeds.len(), seeds.repeat(scaled(5_000, 300)));
    let loader = sampler
        .loader(NodeSeeds::new(repeated))
        .unwrap()
        .batch_size(count);
    loader
        .epoch(0)
        .map(move |batch| bits(batch.unwrap().nodes()).split_off(count))
}

fn nodes_are_drawn_in_turn_by_their_squared_budgets<B: Backend>(backend: &B) {
    let graph = directed(backend, 5, &[(2, 0), (3, 0), (3, 1)]);
    assert_distribution(
        drawn(&HgtSampler::new(&graph, [1]), &[0, 1]),
        [(vec![2], 0.1), (vec![3], 0.9)],
    );
    assert_distribution(
        drawn(&HgtSampler::new(&graph, [9]), &[0, 1]),
        [(vec![2, 3], 0.1), (vec![3, 2], 0.9)],
    );
}

fn budgets_carry_over_to_later_hops<B: Backend>(backend: &B) {
    // If 1 joins, 2 has a budget of 1/2 and 3 of 1. If 2 joins, it offers only the seed.
    let graph = directed(backend, 4, &[(1, 0), (2, 0), (3, 1), (0, 2)]);
    assert_distribution(
        drawn(&HgtSampler::new(&graph, [1, 1]), &[0]),
        [(vec![1, 2], 0.1), (vec![1, 3], 0.4), (vec![2, 1], 0.5)],
    );
}

fn a_hub_offers_fifty_uniform_edges_and_keeps_them<B: Backend>(backend: &B) {
    let star = Edges::new(HUB as usize + 1, (0..HUB).map(|leaf| (leaf, HUB)));
    let sampler = HgtSampler::new(&graph_of(backend, &star), [1000]);
    let batches = (0..scaled(300, 30)).map(|number| {
        let batch = sampler
            .sample_at(NodeSeeds::new([HUB as u32]), 0, number)
            .unwrap();
        assert_eq!((batch.num_nodes(), batch.num_edges()), (51, 50));
        bits(batch.nodes()).split_off(1)
    });
    assert_uniform(batches.flatten().map(|leaf| (leaf * 4 / HUB, leaf % 3)), 12);
}

fn each_type_has_its_own_counts<B: Backend>(backend: &B) {
    let sampler = HgtSampler::new(&shop(backend), [5, 5, 5]);
    let counts = |sampler: &HgtSampler<B, u32>| {
        let batch = sampler
            .sample_at(NodeSeeds::of_type("user", [0, 2]), 0, 0)
            .unwrap();
        ["user", "item"].map(|name| batch.node_type(name).unwrap().counts().to_vec())
    };
    assert_eq!(counts(&sampler), [[2, 2, 3, 3], [0, 2, 2, 3]]);
    let late = sampler.node_type_counts("item", [0, 5, 0]).unwrap();
    assert_eq!(counts(&late), [[2, 2, 2, 3], [0, 0, 2, 2]]);
}

fn a_batch_has_the_edges_among_its_nodes<B: Backend>(backend: &B) {
    let (edges, is_eligible) = (Edges::awkward(2_000, 40_000, 5), |edge: u64| edge % 5 != 1);
    let weights = Vec::from_iter((0..40_000).map(|edge| f32::from(is_eligible(edge))));
    let graph = graph_of(backend, &edges).with_weights(weights).unwrap();
    let batch = HgtSampler::new(&graph, [20, 100]).sample_at(NodeSeeds::new([0, 9, 1999]), 0, 0);
    assert_eq!(batch.as_ref().unwrap().num_nodes(), 123);
    assert_induced(&batch.unwrap(), &edges, is_eligible);
}

fn bad_options_are_named<B: Backend>(backend: &B) {
    let sampler = HgtSampler::new(&shop(backend), [1, 1]);
    assert_error(
        sampler.clone().node_type_counts("cart", [1, 1]),
        NotListed,
        &["cart"],
    );
    assert_error(
        sampler.clone().node_type_counts("item", [1]),
        Shape,
        &["item", "2 hops"],
    );
    assert_error(
        sampler.loader(NodeSeeds::of_type("user", [3])),
        OutOfRange,
        &["3"],
    );
    let timed = NodeSeeds::of_type("user", [0]).cutoffs([1i64]);
    assert_error(sampler.loader(timed), BadOption, &["cut-offs"]);
}
