//! Random small graphs under random combinations of every option.

use graph_sampling::Backend;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use test_support::graphs::Edges;
use test_support::{on_every_backend, scaled};

use crate::case::{Case, LAYOUTS, Weights};

on_every_backend!(any_options_give_a_right_batch_with_the_oracles_bytes);

fn weights(edges: usize) -> impl Strategy<Value = Weights> {
    let single = || select(&[0.0, 1e-45, 1e-9, 0.5, 1.0, 3.0, f32::MAX][..]);
    let double = select(&[0.0, 5e-324, 0.1, 1.0, 7.0, 1e308][..]);
    prop_oneof![
        vec(single(), edges).prop_map(Weights::Single),
        vec(double, edges).prop_map(Weights::Double),
        (vec(0..3u8, edges), vec(single(), 3)).prop_map(|(tags, bias)| Weights::Tags(tags, bias)),
    ]
}

fn case_and_seeds(
    nodes: usize,
    edges: usize,
    types: u8,
) -> impl Strategy<Value = (Case, Vec<u64>)> {
    let node = move || 0..nodes as u64;
    let fanout = select(&[-1, 0, 1, 2, 3, 5, 17, 33][..]);
    let options = (select(&LAYOUTS[..]), any::<bool>(), any::<u64>());
    let attributes = (
        option::of(weights(edges)),
        option::of(vec(prop::bool::weighted(0.7), edges)),
        vec(0..types, edges),
    );
    let case = (
        vec((node(), node()), edges),
        vec(vec(fanout, usize::from(types)), 0..4),
        options,
        attributes,
    );
    let case = case.prop_map(
        move |(pairs, fanouts, (layout, replace, seed), (weights, mask, labels))| Case {
            edges: Edges::new(nodes, pairs),
            fanouts,
            layout,
            replace,
            seed,
            weights,
            mask,
            types: (types > 1).then_some((labels, types.into())),
        },
    );
    (case, vec(node(), 0..12))
}

fn any_options_give_a_right_batch_with_the_oracles_bytes<B: Backend>(backend: &B) {
    let mut runner = TestRunner::new(Config {
        cases: scaled(1500, 60),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    });
    let shapes = (1..40usize, 0..200usize, 1..4u8);
    let cases = shapes.prop_flat_map(|(nodes, edges, types)| case_and_seeds(nodes, edges, types));
    let outcome = runner.run(&(cases, any::<bool>()), |((case, seeds), wide)| {
        match wide {
            true => case.sample_as::<i64>(backend, &seeds),
            false => case.sample(backend, &seeds),
        };
        Ok(())
    });
    outcome.unwrap();
}
