//! Long rows whose eligible edges weigh almost nothing beside the others, or beside each other.

use graph_sampling::{Backend, Graph, NeighborSampler, NodeSeeds, Temporal};
use test_support::frequencies::assert_distribution;
use test_support::{host, on_every_backend, scaled};

on_every_backend!(
    weights_that_grow_with_time_keep_their_odds_under_a_cut_off,
    light_edges_keep_their_odds_after_the_heavy_ones_are_taken,
);

/// A hub whose edge `e` has the time `e`.
fn hub<B: Backend>(backend: &B, weights: &[f64]) -> Graph<B, u32> {
    let graph =
        Graph::from_edges(backend, 2, vec![1; weights.len()], vec![0; weights.len()]).unwrap();
    let timed = graph
        .with_edge_times(Vec::from_iter(0..weights.len() as i64))
        .unwrap();
    timed.with_weights(weights).unwrap()
}

/// Asserts that `edges` fall into runs of `run` edges in proportion to `weights`.
fn assert_odds(edges: impl Iterator<Item = u64>, weights: &[f64], run: usize) {
    let total: f64 = weights.iter().sum();
    let chances = weights
        .chunks(run)
        .map(|run| run.iter().sum::<f64>() / total);
    assert_distribution(edges.map(|edge| edge / run as u64), (0..).zip(chances));
}

fn weights_that_grow_with_time_keep_their_odds_under_a_cut_off<B: Backend>(backend: &B) {
    let (trials, cutoff, excluded) = (scaled(20_000, 2_000), 1234, [1100, 1199, 1200, 1234]);
    // The second scale makes all the eligible weights subnormal.
    for scale in [1.0, 2f64.powi(-530) * 2f64.powi(-530)] {
        let mut weights =
            Vec::from_iter((0..5000).map(|edge| scale * 2f64.powf(f64::from(edge) / 80.0)));
        let sampler = NeighborSampler::new(&hub(backend, &weights), [3]).temporal(Temporal::new());
        excluded
            .iter()
            .for_each(|&edge| weights[edge as usize] = 0.0);
        for replace in [false, true] {
            let seeds = NodeSeeds::new(vec![0; trials]).cutoffs(vec![cutoff; trials]);
            let sampler = sampler.clone().unwrap().replace(replace);
            let batch = sampler.sample_nodes(seeds.exclude_edges("edge", excluded), 0, 0);
            let edges = host(batch.unwrap().edge_ids());
            assert_eq!(edges.len(), 3 * trials);
            assert!(
                edges
                    .iter()
                    .all(|edge| *edge <= cutoff && !excluded.contains(edge))
            );
            assert!(
                replace
                    || edges
                        .chunks(3)
                        .all(|it| it[0] != it[1] && it[0] != it[2] && it[1] != it[2])
            );
            // Only with replacement do later picks have the odds of the first.
            let independent = edges.into_iter().step_by(if replace { 1 } else { 3 });
            assert_odds(independent, &weights[..=cutoff as usize], 7);
        }
    }
}

fn light_edges_keep_their_odds_after_the_heavy_ones_are_taken<B: Backend>(backend: &B) {
    let light = Vec::from_iter((0..700).map(|edge| f64::from(1 + edge % 50)));
    let (mut weights, mut rest) = (light.clone(), light);
    for (edge, weight) in [(0, 1e200), (333, 1e100), (334, 1e50), (699, 1e150)] {
        (weights[edge], rest[edge]) = (weight, 0.0);
    }
    let batch =
        NeighborSampler::new(&hub(backend, &weights), [5]).sample(&vec![0; scaled(20_000, 1_000)]);
    let edges = host(batch.unwrap().edge_ids());
    assert!(
        edges
            .chunks(5)
            .all(|picks| picks[..4] == [0, 699, 333, 334])
    );
    assert_odds(edges.chunks(5).map(|picks| picks[4]), &rest, 9);
}
