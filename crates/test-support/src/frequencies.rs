//! Checks that outcomes occur as often as they should. Comparing backends is not enough, because
//! all of them could make the same biased draw.

use std::collections::BTreeMap;
use std::fmt::Debug;

/// How far a count may be from its expectation, in standard deviations. Trials are seeded, so a
/// test that passes always passes. The margin makes a false alarm after a change to the draws
/// unlikely, about one in a million.
const DEVIATIONS: f64 = 5.0;

/// Asserts that `count` successes in `trials` are plausible at this `probability`.
#[track_caller]
pub fn assert_frequency(count: usize, trials: usize, probability: f64, what: impl Debug) {
    let expected = trials as f64 * probability;
    let deviation = (expected * (1.0 - probability)).max(0.0).sqrt();
    // Rare outcomes have a longer tail than the normal curve.
    let slack = if probability > 0.0 { 2.0 } else { 0.0 };
    assert!(
        (count as f64 - expected).abs() <= DEVIATIONS * deviation + slack,
        "{what:?} occurred {count} times in {trials}, but should about {expected:.1} times"
    );
}

/// Asserts that independent `outcomes` have these `probabilities`, and that no other occurs.
#[track_caller]
pub fn assert_distribution<T: Ord + Debug>(
    outcomes: impl IntoIterator<Item = T>,
    probabilities: impl IntoIterator<Item = (T, f64)>,
) {
    let mut counts = tally(outcomes);
    let trials = counts.values().sum();
    assert!(trials > 0, "there are no outcomes");
    for (outcome, probability) in probabilities {
        let count = counts.remove(&outcome).unwrap_or(0);
        assert_frequency(count, trials, probability, outcome);
    }
    assert!(counts.is_empty(), "impossible outcomes: {counts:?}");
}

/// Asserts that independent `outcomes` take exactly `possible` values, all equally often.
#[track_caller]
pub fn assert_uniform<T: Ord + Debug>(outcomes: impl IntoIterator<Item = T>, possible: usize) {
    let counts = tally(outcomes);
    assert_eq!(counts.len(), possible, "the number of distinct outcomes");
    let trials = counts.values().sum();
    for (outcome, count) in counts {
        assert_frequency(count, trials, 1.0 / possible as f64, outcome);
    }
}

fn tally<T: Ord>(outcomes: impl IntoIterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    for outcome in outcomes {
        *counts.entry(outcome).or_default() += 1;
    }
    counts
}
