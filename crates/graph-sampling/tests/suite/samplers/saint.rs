//! GraphSAINT's draws and norms.

use graph_sampling::ErrorKind::BadOption;
use graph_sampling::{Backend, Features, Graph, Result, SaintSampler, WalkSampler};
use test_support::frequencies::{assert_distribution, assert_frequency};
use test_support::graphs::Edges;
use test_support::{assert_error, bits, host, on_every_backend, scaled};

use super::{HUB, assert_induced, both_ways, directed, graph_of, shop};

on_every_backend!(
    one_draw_has_its_exact_distribution,
    directed_degrees_and_relations_count_apart,
    draws_cover_a_hub_evenly,
    a_batch_has_the_edges_among_its_ascending_nodes,
    the_norms_tend_to_their_exact_values,
    nodes_and_edges_that_are_never_drawn_have_norms,
    bad_options_are_named,
);

fn path<B: Backend>(backend: &B) -> Graph<B, u32> {
    graph_of(backend, &both_ways(4, [(0, 1), (1, 2), (2, 3)]))
}

/// The nodes of many batches, with 10 added to those of a second node type.
fn node_sets<B: Backend>(sampler: Result<SaintSampler<B, u32>>) -> impl Iterator<Item = Vec<u64>> {
    let loader = sampler.unwrap().loader(scaled(6_000, 400)).unwrap();
    loader.epoch(0).map(|batch| {
        let (batch, mut all) = (batch.unwrap(), Vec::new());
        for (first, nodes) in [0, 10].into_iter().zip(batch.node_types()) {
            all.extend(bits(nodes.ids()).into_iter().map(|node| first + node));
        }
        all
    })
}

fn sets<const N: usize>(odds: [(&[u64], f64); N]) -> [(Vec<u64>, f64); N] {
    let total: f64 = odds.iter().map(|it| it.1).sum();
    odds.map(|(nodes, odds)| (nodes.to_vec(), odds / total))
}

fn one_draw_has_its_exact_distribution<B: Backend>(backend: &B) {
    let graph = path(backend);
    assert_distribution(
        node_sets(SaintSampler::nodes(&graph, 1)),
        sets([(&[0], 1.0), (&[1], 2.0), (&[2], 2.0), (&[3], 1.0)]),
    );
    assert_distribution(
        node_sets(SaintSampler::edges(&graph, 1)),
        sets([(&[0, 1], 3.0), (&[1, 2], 2.0), (&[2, 3], 3.0)]),
    );
    let walks = WalkSampler::new(&directed(backend, 4, &[(0, 1), (0, 2)]), 2);
    assert_distribution(
        node_sets(SaintSampler::walks(&walks, 1)),
        sets([
            (&[0, 1], 1.0),
            (&[0, 2], 1.0),
            (&[1], 2.0),
            (&[2], 2.0),
            (&[3], 2.0),
        ]),
    );
}

fn directed_degrees_and_relations_count_apart<B: Backend>(backend: &B) {
    let graph = directed(backend, 5, &[(0, 1), (0, 2), (3, 2), (3, 4)]);
    let graph = graph.with_mask([true, true, true, false]).unwrap();
    assert_distribution(
        node_sets(SaintSampler::nodes(&graph, 1)),
        sets([(&[0], 2.0), (&[3], 1.0)]),
    );
    assert_distribution(
        node_sets(SaintSampler::edges(&graph, 1)),
        sets([(&[0, 1], 1.5), (&[0, 2], 1.0), (&[2, 3], 1.5)]),
    );
    let shop = shop(backend);
    assert_distribution(
        node_sets(SaintSampler::nodes(&shop, 1)),
        sets([
            (&[0], 2.0),
            (&[1], 2.0),
            (&[10], 1.0),
            (&[11], 2.0),
            (&[12], 1.0),
        ]),
    );
    assert_distribution(
        node_sets(SaintSampler::edges(&shop, 1)),
        sets([
            (&[0, 10], 1.5),
            (&[0, 11], 1.0),
            (&[1, 11], 1.0),
            (&[1, 12], 1.5),
        ]),
    );
}

fn draws_cover_a_hub_evenly<B: Backend>(backend: &B) {
    const DRAWS: usize = 20_000;
    let star = graph_of(
        backend,
        &both_ways(HUB as usize + 1, (0..HUB).map(|leaf| (leaf, HUB))),
    );
    let leaves = HUB as f64;
    for (sampler, chance) in [
        (SaintSampler::nodes(&star, DRAWS), 0.5 / leaves),
        (SaintSampler::edges(&star, DRAWS), 1.0 / leaves),
        (
            SaintSampler::walks(&WalkSampler::new(&star, 2), DRAWS),
            2.0 / leaves,
        ),
    ] {
        let nodes = bits(sampler.unwrap().sample_at(0, 0).unwrap().nodes());
        for quarter in 0..4 {
            let count = nodes
                .iter()
                .filter(|&&node| node * 4 / HUB == quarter)
                .count();
            let touched = 1.0 - (1.0 - chance).powi(DRAWS as i32);
            assert_frequency(count, HUB as usize / 4, touched, quarter);
        }
    }
}

fn a_batch_has_the_edges_among_its_ascending_nodes<B: Backend>(backend: &B) {
    let edges = Edges::awkward(3_000, 30_000, 3);
    let graph = graph_of(backend, &edges);
    // Few draws are sorted, and many are marked in a bitmap.
    for draws in [5, 400] {
        for sampler in [
            SaintSampler::nodes(&graph, draws),
            SaintSampler::edges(&graph, draws),
            SaintSampler::walks(&WalkSampler::new(&graph, 3), draws),
        ] {
            let batch = sampler.unwrap().sample_at(1, 2).unwrap();
            assert!(batch.num_nodes() > draws / 2 && bits(batch.nodes()).is_sorted());
            assert_induced(&batch, &edges, |_| true);
        }
    }
}

fn norms<B: Backend>(sampler: &SaintSampler<B, u32>) -> [Vec<f32>; 2] {
    let whole = graph_sampling::ClusterSampler::new(sampler.graph(), vec![0; 4], 1);
    let batch = whole.unwrap().sample(&[0]).unwrap();
    let values = |table: Result<&Features>| host(&table.unwrap().values::<f32>().unwrap());
    let mut by_id = Vec::from_iter(
        bits(batch.edge_ids())
            .into_iter()
            .zip(values(batch.edge_features("edge_norm"))),
    );
    by_id.sort_by_key(|it| it.0);
    [
        values(batch.node_features("node_norm")),
        by_id.into_iter().map(|it| it.1).collect(),
    ]
}

fn the_norms_tend_to_their_exact_values<B: Backend>(backend: &B) {
    let (coverage, tolerance) = scaled((5_000, 0.05), (300, 0.2));
    let sampler = SaintSampler::edges(&path(backend), 1).unwrap();
    let [of_nodes, of_edges] = norms(&sampler.with_norms(coverage, 100).unwrap());
    let expected = [
        2.0 / 3.0,
        0.4,
        0.4,
        2.0 / 3.0,
        5.0 / 3.0,
        1.0,
        2.5,
        2.5,
        1.0,
        5.0 / 3.0,
    ];
    for (actual, expected) in [of_nodes, of_edges].concat().into_iter().zip(expected) {
        assert!(
            (actual / expected - 1.0).abs() < tolerance,
            "{actual} is not {expected}"
        );
    }
}

fn nodes_and_edges_that_are_never_drawn_have_norms<B: Backend>(backend: &B) {
    // Every batch is node 0 alone, or else node 1 alone.
    let graph = directed(backend, 4, &[(0, 1), (1, 2)]);
    let sampler = SaintSampler::nodes(&graph, 1).unwrap();
    let [of_nodes, of_edges] = norms(&sampler.with_norms(10, 25).unwrap());
    assert_eq!(of_nodes[2..], [50.0 / (4.0 * 0.1); 2]);
    assert_eq!(of_edges, [10_000.0, 0.1]);
}

fn bad_options_are_named<B: Backend>(backend: &B) {
    let (graph, bare) = (path(backend), directed(backend, 3, &[]));
    assert_error(
        SaintSampler::nodes(&bare, 1),
        BadOption,
        &["no eligible edge"],
    );
    assert_error(
        SaintSampler::edges(&bare, 1),
        BadOption,
        &["no eligible edge"],
    );
    assert_error(SaintSampler::nodes(&graph, 0), BadOption, &["draws is 0"]);
    let nowhere = WalkSampler::new(&directed(backend, 0, &[]), 1);
    assert_error(SaintSampler::walks(&nowhere, 1), BadOption, &["no node"]);
    let sampler = SaintSampler::nodes(&graph, 1).unwrap();
    assert_error(sampler.with_norms(1, 0), BadOption, &["steps is 0"]);
}
