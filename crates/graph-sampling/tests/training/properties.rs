//! Random cases, against the model and the oracle.

use std::panic::{AssertUnwindSafe, catch_unwind};

use graph_sampling::Backend;
use rand::RngExt;
use test_support::{on_every_backend, random, scaled};

use crate::case::{Case, Clock, Draws, Links, Relation};
use crate::generate::{self, CHOICES, Choice};

on_every_backend!(
    each_option_alone,
    random_combinations,
    everything_at_once,
    a_batch_large_enough_for_all_threads,
);

/// Returns the number of edges that were sampled, so that callers can tell they checked some.
fn check(backend: &impl Backend, choices: &[Choice], seed: u64) -> usize {
    let case = generate::case(choices, seed);
    let samples = catch_unwind(AssertUnwindSafe(|| case.check(backend)));
    let samples = samples.unwrap_or_else(|_| panic!("seed {seed} with {choices:?}: {case:?}"));
    let relations = samples.iter().flat_map(|sample| &sample.relations);
    relations.map(|relation| relation.edges.len()).sum()
}

fn each_option_alone<B: Backend>(backend: &B) {
    for choice in CHOICES {
        let edges = (0..scaled(60, 8)).map(|seed| check(backend, &[choice], seed));
        assert!(edges.sum::<usize>() > 0, "{choice:?}");
    }
}

fn random_combinations<B: Backend>(backend: &B) {
    let (mut random, cases) = (random(1), scaled(2000, 50));
    let edges = (0..cases).map(|seed| {
        let choices = Vec::from_iter(CHOICES.into_iter().filter(|_| random.random()));
        check(backend, &choices, seed)
    });
    assert!(edges.sum::<usize>() > 20 * cases as usize);
}

fn everything_at_once<B: Backend>(backend: &B) {
    use Choice::*;
    for more in [
        &[][..],
        &[Exhaustive],
        &[Replacing, Grouped],
        &[Induced],
        &[Bidirectional],
    ] {
        let choices = [&[Typed, Timed, Weighted, Linked, Featured], more].concat();
        let edges = (0..scaled(150, 8)).map(|seed| check(backend, &choices, seed));
        assert!(edges.sum::<usize>() > 0, "{more:?}");
    }
}

/// Timed, weighted links between two types, with negatives, exclusion and features.
pub fn shop(num_links: usize) -> Case {
    let (mut random, edges) = (random(2), 20_000);
    let pairs = (0..edges).map(|_| (random.random_range(0..2000), random.random_range(0..700)));
    let mut buys = Relation::new([0, 1], pairs.collect(), &[3, 2]);
    buys.times = Some((0..edges).map(|_| random.random_range(0..100)).collect());
    buys.weights = Some(
        (0..edges)
            .map(|_| random.random_range(0..4u8).into())
            .collect(),
    );
    let links = Links {
        pairs: buys.pairs[..num_links].to_vec(),
        exclude: graph_sampling::Exclude::TargetsAndReverses,
        negatives: Some(Draws {
            amount: 1.0,
            filtered: true,
            ..Draws::default()
        }),
        ..Links::default()
    };
    Case {
        cutoffs: buys.times.as_ref().map(|times| times[..num_links].to_vec()),
        clock: Some(Clock::default()),
        links: Some(links),
        features: true,
        shuffle: true,
        ..Case::new(&[2000, 700], vec![buys.clone(), buys.reversed(0)])
    }
}

fn a_batch_large_enough_for_all_threads<B: Backend>(backend: &B) {
    use graph_sampling::{Layout, Subgraph};
    for subgraph in [
        Subgraph::Sampled,
        Subgraph::Bidirectional,
        Subgraph::Induced,
    ] {
        let case = Case {
            layout: Layout::Subgraph,
            subgraph,
            ..shop(scaled(5000, 100))
        };
        let nodes = &case.check(backend)[0].nodes[0].ids;
        assert!(nodes.len() > 5 * case.num_inputs());
    }
}
