//! LABOR-0: each row keeps its distribution, and rows agree on their picks.

use graph_sampling::ErrorKind::BadOption;
use graph_sampling::{
    Backend, Graph, Layout, LinkSeeds, Negatives, NeighborSampler, NodeSeeds, Temporal,
};
use test_support::frequencies::{assert_distribution, assert_uniform};
use test_support::graphs::values_below;
use test_support::{Serial, assert_error, from_bits, host, on_every_backend, scaled};

use crate::sample::Sample;

on_every_backend!(
    rows_that_share_a_source_agree_on_it,
    relations_share_the_variates_of_a_node_type,
    weights_and_parallel_edges_keep_their_odds,
    with_layer_dependency_fewer_picks_are_among_more,
    every_option_gives_the_batches_of_the_oracle,
    contradictions_are_refused,
);

/// The edge ids that copies of one small graph pick. Each copy has its own nodes, and so its own
/// variates. `edges` lists a source and a destination, and the first `rows` nodes are the seeds.
fn trials<B: Backend>(
    backend: &B,
    edges: &[(u32, u32)],
    weights: Option<&[f32]>,
    (rows, fanout): (u32, usize),
) -> Vec<Vec<u64>> {
    let copies = scaled(12_000, 600);
    let ends = (0..copies).flat_map(|at| edges.iter().map(move |(a, b)| (8 * at + a, 8 * at + b)));
    let (sources, destinations): (Vec<_>, Vec<_>) = ends.unzip();
    let mut graph = Graph::from_edges(backend, 8 * copies as usize, sources, destinations).unwrap();
    if let Some(weights) = weights {
        graph = graph.with_weights(weights.repeat(copies as usize)).unwrap();
    }
    let seeds = Vec::from_iter((0..copies).flat_map(|at| 8 * at..8 * at + rows));
    let batch = NeighborSampler::new(&graph, [fanout])
        .labor(true)
        .sample(&seeds);
    let picks = host(batch.unwrap().edge_ids());
    let own = |picks: &[u64]| Vec::from_iter(picks.iter().map(|id| id % edges.len() as u64));
    picks.chunks(rows as usize * fanout).map(own).collect()
}

fn rows_that_share_a_source_agree_on_it<B: Backend>(backend: &B) {
    let picks = trials(backend, &[(2, 0), (3, 0), (3, 1), (4, 1)], None, (2, 1));
    let chances = [([1, 2], 2.0), ([0, 3], 2.0), ([0, 2], 1.0), ([1, 3], 1.0)];
    assert_distribution(
        picks,
        chances.map(|(it, sixths)| (it.to_vec(), sixths / 6.0)),
    );
    // Each pair of five sources is as likely, and is listed in storage order.
    let five = Vec::from_iter((1..6).map(|source| (source, 0)));
    assert_uniform(trials(backend, &five, None, (1, 2)), 10);
}

fn relations_share_the_variates_of_a_node_type<B: Backend>(backend: &B) {
    let (sources, destinations) = (Vec::from_iter(1..100u32), vec![0; 99]);
    let graph = Graph::builder(backend)
        .node_type("node", 100)
        .relation(("node", "one", "node"), &sources[..], &destinations[..])
        .relation(("node", "other", "node"), sources, destinations);
    let sampler = NeighborSampler::new(&graph.build().unwrap(), [5]).labor(true);
    assert_eq!(sampler.sample(&[0]).unwrap().num_nodes(), 6);
}

fn weights_and_parallel_edges_keep_their_odds<B: Backend>(backend: &B) {
    let picks = trials(backend, &[(1, 0), (2, 0)], Some(&[1.0, 3.0]), (1, 1));
    assert_distribution(picks, [(vec![0], 0.25), (vec![1], 0.75)]);
    let parallel = [(1, 0), (1, 0), (2, 0)];
    assert_uniform(trials(backend, &parallel, None, (1, 1)), 3);
    assert_uniform(trials(backend, &parallel, Some(&[2.0; 3]), (1, 2)), 3);
}

fn with_layer_dependency_fewer_picks_are_among_more<B: Backend>(backend: &B) {
    let graph = Graph::from_edges(backend, 500, Vec::from_iter(1..500u32), vec![0; 499]).unwrap();
    for (is_dependent, nodes) in [(true, 41..42), (false, 42..47)] {
        let sampler = NeighborSampler::new(&graph, [40, 5]).labor(true);
        let batch = sampler.layer_dependency(is_dependent).sample(&[0]).unwrap();
        assert!(nodes.contains(&batch.num_nodes()));
    }
}

/// Rows of about 90 edges, many of them parallel, with each kind of attribute.
fn samples<B: Backend>(backend: &B) -> Vec<Vec<Sample>> {
    const EDGES: usize = 900;
    let values = |bound, seed| values_below(bound, EDGES, seed);
    let (sources, destinations) = (from_bits(&values(150, 1)), from_bits(&values(10, 2)));
    let plain: Graph<B, u32> = Graph::from_edges(backend, 150, sources, destinations).unwrap();
    let weights = Vec::from_iter(values(40, 3).iter().map(|&it| (it as f64).powi(5)));
    let narrow = Vec::from_iter(weights.iter().map(|&it| it as f32));
    let mask = Vec::from_iter(values(3, 4).iter().map(|&it| it > 0));
    let mut samples = Vec::new();
    for graph in [
        plain.with_weights(weights),
        plain
            .with_weights(narrow)
            .and_then(|it| it.with_edge_types(values(2, 5), 2)),
        plain.with_mask(mask),
        Ok(plain),
    ] {
        let graph = graph.unwrap().with_edge_times(values(9, 6)).unwrap();
        let sampler = NeighborSampler::new(&graph, [35, 3]).labor(true);
        let seeds = || NodeSeeds::new([0, 1, 1, 149]);
        let temporal = sampler.clone().temporal(Temporal::new()).unwrap();
        let links = LinkSeeds::pairs([3, 4], [5, 6]).negatives(Negatives::triplet(1));
        for loader in [
            sampler.node_loader(seeds().exclude_edges("edge", Vec::from_iter(0..200))),
            temporal.node_loader(seeds().cutoffs([0, 8, 4, 1])),
            sampler.layout(Layout::Subgraph).link_loader(links),
        ] {
            samples.push(Sample::all(loader.unwrap().epoch(0)));
        }
    }
    samples
}

fn every_option_gives_the_batches_of_the_oracle<B: Backend>(backend: &B) {
    for (case, (actual, expected)) in samples(backend).iter().zip(samples(&Serial)).enumerate() {
        assert!(*actual == expected, "case {case}");
    }
}

fn contradictions_are_refused<B: Backend>(backend: &B) {
    let sampler = NeighborSampler::new(&Graph::from_edges(backend, 2, [0u32], [1]).unwrap(), [1]);
    let with_replacement = sampler.clone().labor(true).replace(true);
    assert_error(with_replacement.sample(&[1]), BadOption, &["replace"]);
    assert_error(
        sampler.layer_dependency(true).sample(&[1]),
        BadOption,
        &["labor"],
    );
}
