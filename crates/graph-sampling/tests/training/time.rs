//! Cut-offs at their limits, and the chances of the edges that they leave.

use graph_sampling::{Backend, Exclude, Fanout, Graph, NeighborSampler, NodeSeeds, Temporal, Time};
use test_support::frequencies::assert_distribution;
use test_support::{host, on_every_backend, scaled};

use crate::case::{Case, Clock, Links, Relation};

on_every_backend!(
    the_seeds_cutoff_holds_at_every_hop,
    times_of_every_type_keep_their_order,
    draws_follow_the_weights_of_the_eligible,
    light_edges_keep_their_ratios_beside_a_heavy_one,
);

fn the_seeds_cutoff_holds_at_every_hop<B: Backend>(backend: &B) {
    // Edge 1 is later than edge 0, which leads to it, but not than the second seed's cut-off.
    let mut chain = Relation::new([0, 0], vec![(1, 0), (2, 1), (3, 2)], &[-1; 3]);
    chain.times = Some(vec![1, 5, 9]);
    let case = Case {
        layout: graph_sampling::Layout::Subgraph,
        clock: Some(Clock::default()),
        seeds: vec![(0, vec![0, 0])],
        cutoffs: Some(vec![4, 5]),
        ..Case::new(&[4], vec![chain])
    };
    let sample = &case.check(backend)[0];
    assert_eq!(sample.nodes[0].ids, [0, 0, 1, 1, 2]);
    assert_eq!(sample.nodes[0].seed_numbers, Some(vec![0, 1, 0, 1, 1]));
    assert_eq!(sample.relations[0].edges, [(2, 0, 0), (3, 1, 0), (4, 3, 1)]);
}

/// The edges, all into one node and with these `times`, that a seed sees.
fn seen<T: Time>(backend: &impl Backend, times: &[T], temporal: Temporal, cutoff: T) -> Vec<u64> {
    let ends = vec![0u32; times.len()];
    let graph = Graph::from_edges(backend, 1, &ends, &ends).unwrap();
    let sampler = NeighborSampler::new(&graph.with_edge_times(times).unwrap(), [Fanout::All]);
    let seeds = NodeSeeds::new([0]).cutoffs([cutoff]);
    let loader = sampler.temporal(temporal).unwrap().node_loader(seeds);
    host(loader.unwrap().batch(0, 0).unwrap().edge_ids())
}

fn times_of_every_type_keep_their_order<B: Backend>(backend: &B) {
    fn check<T: Time>(backend: &impl Backend, ascending: &[T]) {
        let (inclusive, strict) = (Temporal::new(), Temporal::new().strict(true));
        let descending = Vec::from_iter(ascending.iter().rev().copied());
        let by_time = Vec::from_iter((0..ascending.len() as u64).rev());
        for (at, &cutoff) in ascending.iter().enumerate() {
            assert_eq!(
                seen(backend, &descending, inclusive.clone(), cutoff),
                by_time[..=at]
            );
            assert_eq!(
                seen(backend, &descending, strict.clone(), cutoff),
                by_time[..at]
            );
            let instant = Temporal::new().window(T::zeroed());
            assert_eq!(seen(backend, &descending, instant, cutoff), [by_time[at]]);
        }
    }
    check(backend, &[i32::MIN, -1, 0, i32::MAX]);
    check(backend, &[0, 1 << 31, u32::MAX]);
    check(backend, &[i64::MIN, -1, 1 << 53, (1 << 53) + 1, i64::MAX]);
    check(
        backend,
        &[f32::NEG_INFINITY, -1.5, -1e-45, 0.0, 0.1, f32::INFINITY],
    );
    check(backend, &[f64::MIN, -5e-324, -0.0, 5e-324, f64::MAX]);

    let (zeros, strict) = ([0.0, -0.0], Temporal::new().strict(true));
    assert_eq!(seen(backend, &zeros, Temporal::new(), -0.0), [0, 1]);
    assert_eq!(seen(backend, &zeros, strict, 0.0), [0; 0]);
    let (times, longest) = ([i64::MIN, -1, 0], Temporal::new().window(i64::MAX));
    assert_eq!(seen(backend, &times, longest.clone(), -5), [0]);
    assert_eq!(seen(backend, &times, longest, i64::MAX), [2]);
}

/// Many equal links into node 0, whose edge `e` comes from node `e + 1` and has an unsorted time.
/// The window holds the edges 1, 2, 4, 5 and 7, and the links exclude edge 4.
fn star(weights: Option<&[f32]>, fanout: i64, replace: bool) -> Case {
    let mut star = Relation::new([0, 0], (1..9).map(|src| (src, 0)).collect(), &[fanout]);
    star.times = Some(vec![9, 5, 3, 1, 4, 6, 7, 3]);
    star.weights = weights.map(<[f32]>::to_vec);
    let trials = scaled(6000, 400);
    Case {
        clock: Some(Clock {
            window: Some(3),
            ..Clock::default()
        }),
        links: Some(Links {
            pairs: vec![(5, 0); trials],
            edges: Some(vec![4; trials]),
            exclude: Exclude::Targets,
            ..Links::default()
        }),
        cutoffs: Some(vec![6; trials]),
        replace,
        ..Case::new(&[9], vec![star])
    }
}

/// Asserts that two picks are successive draws from the `eligible` edges, in any order.
fn assert_pairs(backend: &impl Backend, case: &Case, eligible: &[u64]) {
    let weights = case.relations[0].weights.as_ref();
    let weight = |edge: u64| weights.map_or(1.0, |weights| weights[edge as usize].into());
    let total: f64 = eligible.iter().map(|&edge| weight(edge)).sum();
    let in_order = |first, second| {
        let left = if case.replace {
            total
        } else {
            total - weight(first)
        };
        weight(first) / total * weight(second) / left
    };
    let mut chances = Vec::new();
    for (at, &one) in eligible.iter().enumerate() {
        chances.extend(case.replace.then(|| ((one, one), in_order(one, one))));
        for &other in &eligible[at + 1..] {
            chances.push(((one, other), in_order(one, other) + in_order(other, one)));
        }
    }
    let sample = &case.check(backend)[0];
    let rows = sample.relations[0].hops[0]
        .picks()
        .filter(|row| !row.is_empty());
    let pairs = rows.map(|row| (row[0].2.min(row[1].2), row[0].2.max(row[1].2)));
    assert_distribution(pairs, chances);
}

fn draws_follow_the_weights_of_the_eligible<B: Backend>(backend: &B) {
    for weights in [None, Some(&[9.0, 1.0, 2.0, 9.0, 9.0, 4.0, 9.0, 0.5][..])] {
        for replace in [false, true] {
            assert_pairs(backend, &star(weights, 2, replace), &[1, 2, 5, 7]);
        }
        let mut latest = star(weights, 2, true);
        latest.clock.as_mut().unwrap().latest = true;
        assert_pairs(backend, &latest, &[1, 5]);
    }
}

fn light_edges_keep_their_ratios_beside_a_heavy_one<B: Backend>(backend: &B) {
    // The heavy edge is too early, excluded or too late. Its weight leaves each light edge a few
    // integer units, or none.
    for (heavy, weight) in [
        (3, 1e30),
        (4, 1e30),
        (0, 1e30),
        (3, 2e9),
        (4, 100.0),
        (6, 3e10),
    ] {
        let mut weights = [1.0, 1.0, 2.0, 1.0, 1.0, 4.0, 1.0, 0.5];
        weights[heavy] = weight;
        for replace in [false, true] {
            assert_pairs(backend, &star(Some(&weights), 2, replace), &[1, 2, 5, 7]);
        }
    }
}
