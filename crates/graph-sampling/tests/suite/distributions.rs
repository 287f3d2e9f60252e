//! How often each outcome occurs, against exact probabilities.

use std::collections::BTreeMap;

use graph_sampling::Backend;
use test_support::frequencies::{assert_distribution, assert_uniform};
use test_support::graphs::Edges;
use test_support::{on_every_backend, scaled};

use crate::case::{Case, Weights};
use crate::sample::{Sample, sorted};

on_every_backend!(
    every_subset_is_equally_likely,
    subsets_are_uniform_at_any_degree_and_fanout,
    draws_are_independent_across_slots_rows_and_hops,
    draws_are_independent_across_batches_epochs_and_random_seeds,
    draws_follow_weights,
    draws_follow_weights_that_are_far_apart,
    draws_follow_tag_bias,
    masked_edges_change_no_odds,
    edge_types_draw_independently,
);

fn trials() -> usize {
    scaled(40_000, 3_000)
}

fn every_subset_is_equally_likely<B: Backend>(backend: &B) {
    for (degree, fanout, subsets) in [(2, 1, 2), (5, 2, 10), (8, 4, 70), (34, 33, 34)] {
        let hop = Case::star(degree, fanout).trials(backend, trials());
        assert_uniform(hop.subsets(), subsets);
    }
}

fn subsets_are_uniform_at_any_degree_and_fanout<B: Backend>(backend: &B) {
    // Too many subsets to count each, so see which of the first, middle and last edge they hold.
    for (degree, fanout) in [(40, 16), (40, 17), (70, 32), (70, 33), (300, 100)] {
        let hop = Case::star(degree, fanout).trials(backend, trials() / 4);
        let marks = [0, degree as u64 / 2, degree as u64 - 1];
        let chance = |held: [bool; 3]| {
            let mut left = [(degree as i64 - fanout) as f64, fanout as f64];
            held.iter().fold(1.0, |chance, &held| {
                let step = left[usize::from(held)] / (left[0] + left[1]);
                left[usize::from(held)] -= 1.0;
                chance * step
            })
        };
        let patterns = (0..8).map(|bits| [1, 2, 4].map(|bit| bits & bit > 0));
        assert_distribution(
            hop.picks().map(|row| marks.map(|edge| row.contains(&edge))),
            patterns.map(|held| (held, chance(held))),
        );
    }
    let degree = scaled(1_000_000, 20_000);
    let hop = Case::star(degree, 2).trials(backend, trials());
    assert_uniform_pairs(hop.picks(), 0, degree as u64);
}

/// Asserts that pairs from the `degree` edges after `first`, which are a great many, fall evenly
/// into quarters and into remainders by 3.
pub fn assert_uniform_pairs<'a>(pairs: impl Iterator<Item = &'a [u64]>, first: u64, degree: u64) {
    let class = |edge: u64| (edge - first) * 4 / degree * 3 + edge % 3;
    let classes = pairs.map(|pair| sorted(&[class(pair[0]), class(pair[1])]));
    assert_distribution(classes, exact_subsets(&[1.0; 12], 2, true));
}

fn draws_are_independent_across_slots_rows_and_hops<B: Backend>(backend: &B) {
    let edges = Edges::from_rows(2, &[&[1; 8], &[0; 8]]);
    let case = Case {
        replace: true,
        ..Case::new(edges, &[64, 64])
    };
    let sample = case.sample(backend, &[0, 1].repeat(trials() / 100));
    let [first, second] = [0, 1].map(|hop| &sample.hops[hop].edge_ids);
    // The lags compare picks within a row, the same pick of later rows, and the picks beside it.
    for lag in [1, 2, 32, 64, 128, 63, 65] {
        let pairs = (first.chunks_exact(2 * lag))
            .flat_map(|run| run.iter().zip(&run[lag..]))
            .map(|(a, b)| (a % 8, b % 8));
        assert_uniform(pairs, 64);
    }
    assert_uniform(first.iter().zip(second).map(|(a, b)| (a % 8, b % 8)), 64);
}

fn draws_are_independent_across_batches_epochs_and_random_seeds<B: Backend>(backend: &B) {
    let sampler = Case::star(5, 2).sampler::<B, u32>(backend);
    let subsets = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 1 << 32)].map(|(s, e, b)| {
        let batch = sampler.clone().seed(s).sample_at(&vec![0; trials()], e, b);
        Vec::from_iter(Sample::of(&batch.unwrap()).hops[0].subsets())
    });
    for (at, one) in subsets.iter().enumerate() {
        for other in &subsets[..at] {
            assert_uniform(one.iter().zip(other), 100);
        }
    }
    // A row's draws are as even over random seeds as they are over positions.
    let one_row = (0..scaled(3000, 150)).map(|seed| {
        let batch = sampler.clone().seed(seed).sample(&[0]).unwrap();
        sorted(&batch.edge_ids().to_vec().unwrap())
    });
    assert_uniform(one_row, 10);
}

/// The chance of each ascending list of `picks` successive draws in proportion to `weights`.
fn exact_subsets(weights: &[f64], picks: usize, replace: bool) -> BTreeMap<Vec<u64>, f64> {
    let mut chances = BTreeMap::from([(Vec::new(), 1.0)]);
    for _ in 0..picks {
        for (drawn, chance) in std::mem::take(&mut chances) {
            let open = (0..).zip(weights.iter().copied());
            let open = Vec::from_iter(open.filter(|(edge, _)| replace || !drawn.contains(edge)));
            let largest = open.iter().map(|entry| entry.1).fold(0.0, f64::max);
            let total: f64 = open.iter().map(|entry| entry.1 / largest).sum();
            for (edge, weight) in open {
                let longer = sorted(&[&drawn[..], &[edge]].concat());
                *chances.entry(longer).or_default() += chance * (weight / largest) / total;
            }
        }
    }
    chances
}

/// Checks the subsets that a star draws, with and without replacement.
fn assert_exact(backend: &impl Backend, weights: Option<Weights>, star: Case) {
    for replace in [false, true] {
        let case = Case {
            replace,
            weights: weights.clone(),
            ..star.clone()
        };
        let weights = Vec::from_iter((0..case.edges.num_edges()).map(|edge| case.weight(edge)));
        let exact = exact_subsets(&weights, case.fanouts[0][0] as usize, replace);
        assert_distribution(case.trials(backend, trials()).subsets(), exact);
    }
}

fn draws_follow_weights<B: Backend>(backend: &B) {
    for fanout in [1, 3] {
        let weights = Weights::Single(vec![0.5, 0.0, 2.0, 1.25, 4.0, 0.1]);
        assert_exact(backend, Some(weights), Case::star(6, fanout));
    }
}

fn draws_follow_weights_that_are_far_apart<B: Backend>(backend: &B) {
    for (weights, fanout) in [
        ([1e308; 4], 1),
        ([5e-324, 1e-323, 1.5e-323, 2e-323], 2),
        // Here redrawing finds the light edges only at times, and then never.
        ([100.0, 1.0, 2.0, 3.0], 3),
        ([1.0, 1e30, 2.0, 3.0], 3),
        ([5e-324, f64::MAX, 1e-323, 1.0], 3),
    ] {
        let weights = Weights::Double(weights.into());
        assert_exact(backend, Some(weights), Case::star(4, fanout));
    }
}

fn draws_follow_tag_bias<B: Backend>(backend: &B) {
    for bias in [[1.0, 0.0, 3.0], [0.1, 1e-9, 2e-9]] {
        let tags = Weights::Tags(vec![2, 0, 1, 2, 0, 2], bias.into());
        assert_exact(backend, Some(tags), Case::star(6, 3));
    }
}

fn masked_edges_change_no_odds<B: Backend>(backend: &B) {
    let star = Case {
        mask: Some(vec![true, false, true, true, false, true]),
        ..Case::star(6, 2)
    };
    let weights = Weights::Double(vec![1.0, 1e9, 2.0, 0.0, 1.0, 3.0]);
    assert_exact(backend, None, star.clone());
    assert_exact(backend, Some(weights), star);
}

fn edge_types_draw_independently<B: Backend>(backend: &B) {
    for weights in [None, Some(Weights::Single(vec![1., 4., 2., 1., 3., 1.]))] {
        let case = Case {
            types: Some((vec![0, 1, 0, 1, 0, 1], 2)),
            fanouts: vec![vec![1, 2]],
            weights,
            ..Case::star(6, 0)
        };
        let [even, odd] = [0, 1].map(|edge_type| {
            let weights = (0..6).map(|e| case.weight(e) * f64::from(e % 2 == edge_type));
            exact_subsets(&Vec::from_iter(weights), edge_type + 1, false)
        });
        let mut exact = Vec::new();
        for (one, chance) in &even {
            exact.extend(
                odd.iter()
                    .map(|(two, p)| ((one[0], two.clone()), chance * p)),
            );
        }
        let hop = case.trials(backend, trials());
        assert_distribution(hop.picks().map(|row| (row[0], sorted(&row[1..]))), exact);
    }
}
