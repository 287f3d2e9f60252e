//! The chances of negative pairs.

use graph_sampling::{Backend, ErrorKind};
use test_support::frequencies::assert_distribution;
use test_support::{assert_error, on_every_backend, scaled};

use crate::case::{Case, Clock, Draws, Links, Relation};
use crate::model::Model;
use crate::sample::Sample;

on_every_backend!(
    pairs_are_drawn_in_proportion_to_their_weights,
    the_few_free_pairs_of_a_dense_graph_keep_their_ratios,
    free_pairs_of_negligible_weight_are_found,
    a_link_without_a_free_pair_gets_invalid_negatives,
    each_epoch_and_batch_draws_anew,
);

/// Many copies of the link from 0 to 0, in a relation between two types with these `counts`.
fn case(counts: [u32; 2], is_edge: impl Fn(u32, u32) -> bool, draws: Draws) -> Case {
    let pairs = (0..counts[0]).flat_map(|src| (0..counts[1]).map(move |dst| (src, dst)));
    let mut pairs = Vec::from_iter(pairs.filter(|&(src, dst)| is_edge(src, dst)));
    // Parallel edges must not count twice against a pair's neighbours.
    pairs.extend_from_within(..pairs.len() / 2);
    Case {
        links: Some(Links {
            pairs: vec![(0, 0); scaled(1500, 300)],
            negatives: Some(draws),
            ..Links::default()
        }),
        ..Case::new(
            &counts.map(|count| count as usize),
            vec![Relation::new([0, 1], pairs, &[])],
        )
    }
}

/// Binary and triplet draws, each uniform and with `weight` for each node.
fn every_draw(counts: [u32; 2], weight: fn(u32) -> f64, filtered: bool) -> Vec<Draws> {
    let weights = |side: usize| Some(Vec::from_iter((0..counts[side]).map(weight)));
    let draws = |(triplet, weights)| Draws {
        triplet,
        amount: 2.0,
        filtered,
        weights,
    };
    let kinds = [
        (false, [None, None]),
        (true, [None, None]),
        (false, [weights(0), weights(1)]),
        (true, [None, weights(1)]),
    ];
    kinds.into_iter().map(draws).collect()
}

fn assert_proportional(backend: &impl Backend, case: &Case) {
    let draws = case.links.as_ref().unwrap().negatives.as_ref().unwrap();
    let weight = |side: usize, node| {
        draws.weights[side]
            .as_ref()
            .map_or(1.0, |w| w[node as usize])
    };
    let pairs = Model::new(case).negatives(0);
    let weights = pairs
        .iter()
        .map(|&(src, dst)| weight(0, src) * weight(1, dst));
    let total: f64 = weights.clone().sum();
    let chances = pairs
        .iter()
        .copied()
        .zip(weights.map(|weight| weight / total));
    assert_distribution(case.check(backend)[0].negatives([0, 1]), chances);
}

/// `case`, in which every third node is later than the links' cut-off.
fn with_future_nodes(mut case: Case) -> Case {
    for nodes in &mut case.types {
        nodes.times = Some(
            (0..nodes.count as i64)
                .map(|node| [1, 0, 2][node as usize % 3])
                .collect(),
        );
    }
    Case {
        clock: Some(Clock::default()),
        cutoffs: Some(vec![1; case.num_inputs()]),
        ..case
    }
}

fn pairs_are_drawn_in_proportion_to_their_weights<B: Backend>(backend: &B) {
    for filtered in [false, true] {
        for draws in every_draw([4, 6], |node| f64::from((node + 1) % 5), filtered) {
            let case = case([4, 6], |src, dst| dst <= src, draws);
            assert_proportional(backend, &case);
            assert_proportional(backend, &with_future_nodes(case));
        }
    }
}

/// Redrawing then often fails, and the free pairs are listed.
fn the_few_free_pairs_of_a_dense_graph_keep_their_ratios<B: Backend>(backend: &B) {
    const FREE: [(u32, u32); 5] = [(0, 3), (0, 40), (4, 3), (5, 3), (6, 8)];
    for draws in every_draw([8, 150], |node| f64::from(1 + node % 7), true) {
        let case = case([8, 150], |src, dst| !FREE.contains(&(src, dst)), draws);
        assert_proportional(backend, &case);
        assert_proportional(backend, &with_future_nodes(case));
    }
}

fn free_pairs_of_negligible_weight_are_found<B: Backend>(backend: &B) {
    let weight = |node| if node == 1 { 1e40 } else { f64::from(1 + node) };
    for draws in every_draw([4, 5], weight, true) {
        let case = case([4, 5], |src, dst| src == 1 || dst == 1 || src == dst, draws);
        assert_proportional(backend, &case);
    }
}

fn a_link_without_a_free_pair_gets_invalid_negatives<B: Backend>(backend: &B) {
    let lacks_negatives = |mut case: Case| {
        case.links.as_mut().unwrap().pairs.truncate(5);
        case.cutoffs
            .iter_mut()
            .for_each(|cutoffs| cutoffs.truncate(5));
        assert!(!Model::new(&case).valid_pairs(&case.check(backend)[0])[5]);
    };
    let counts = [30; 2];
    for draws in every_draw(counts, |_| 1.0, true) {
        lacks_negatives(case(counts, |_, _| true, draws.clone()));
        lacks_negatives(with_future_nodes(case(
            counts,
            |_, dst| dst % 3 != 2,
            draws.clone(),
        )));
        let mut too_early = with_future_nodes(case(counts, |_, _| false, draws));
        too_early.cutoffs.as_mut().unwrap()[0] = -1;
        lacks_negatives(too_early);
    }
    for draws in every_draw(counts, |_| 0.0, false).split_off(2) {
        let loader = case(counts, |_, _| false, draws).loader(backend);
        assert_error(loader, ErrorKind::BadWeight, &["_weights are all 0"]);
    }
}

fn each_epoch_and_batch_draws_anew<B: Backend>(backend: &B) {
    for draws in every_draw([50, 50], |_| 1.0, false) {
        let loader = case([50, 50], |_, _| false, draws).loader(backend).unwrap();
        let loader = loader.batch_size(20);
        let drawn = |(epoch, at)| Sample::of(&loader.batch(epoch, at).unwrap()).negatives([0, 1]);
        let [first, again, next_batch, next_epoch] = [(0, 0), (0, 0), (0, 1), (1, 0)].map(drawn);
        assert!(first == again && first != next_batch && first != next_epoch);
    }
}
