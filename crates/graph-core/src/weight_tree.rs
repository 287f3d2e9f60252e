//! Weighted draws whose cost does not depend on how uneven the weights are. `kernels/weight_tree.cuh`
//! takes the same steps.
//!
//! The units of [`weights`](crate::weights) fail when the entries that are left to draw weigh
//! almost nothing beside the rest of their group, as under a cut-off when weights grow with time.
//! This tree gives the weight of any run of entries by adding up a few nodes. It never subtracts
//! one sum from another, so a run's weight is precise whatever lies around it.
//!
//! Node `i` of level 0 is the sum of the [`LEAF`] weights from `LEAF * i` on, added in order. A node
//! of a higher level is the sum of the two below it. Only nodes that have all their weights exist.
//! They ignore the borders of groups, and a draw uses only those that lie inside its span.

use std::ops::Range;

use crate::weights::{Reals, WeightTable, is_long};
use crate::{Float, Key};

/// The number of weights in a node of level 0.
pub const LEAF: usize = 16;

/// A span whose weights add up to this much is declined, because its sums could overflow.
const TOO_HEAVY: f64 = f64::from_bits((1023 + 1020) << 52);
/// Sums below the inverse of this are multiplied by it, which keeps their products precise.
const MAGNIFIER: f64 = f64::from_bits((1023 + 900) << 52);

/// The length of the tree's array for this many weights.
pub fn len(weights: usize) -> usize {
    weights / LEAF * 2
}

/// Where a node is in the array, which lists the nodes from left to right.
#[inline]
fn place(level: u32, index: usize) -> usize {
    ((2 * index + 1) << level) - 1
}

/// Sets the nodes of level 0 in a part of the array, from the weights that lie below that part.
pub fn sum_leaves<W: Float>(weights: &[W], tree: &mut [f64]) {
    for (leaf, nodes) in weights.as_chunks::<LEAF>().0.iter().zip(tree.chunks_mut(2)) {
        nodes[0] = leaf.iter().fold(0.0, |sum, &weight| sum + weight.into());
    }
}

/// Sets the nodes of all higher levels.
pub fn sum_levels(tree: &mut [f64]) {
    let leaves = tree.len() / 2;
    for level in 1..usize::BITS - leaves.leading_zeros() {
        for index in 0..leaves >> level {
            let below = |child| tree[place(level - 1, 2 * index + child)];
            tree[place(level, index)] = below(0) + below(1);
        }
    }
}

/// Fills `picks[found..]` with storage positions of `span`, drawn one after another in proportion
/// to weight from those that are neither picked nor `excluded`. The latter are ascending and inside
/// the span. Pick `j` uses the key `key.at(u64::MAX - 1).at(j)`.
///
/// It declines and returns false if the span is not [long](is_long), or is too heavy to add up.
#[must_use]
pub fn draw(
    table: &WeightTable,
    (span, excluded): (Range<u64>, &[u64]),
    key: Key,
    picks: &mut [u64],
    found: usize,
) -> bool {
    if !is_long(picks.len() as u64, span.end - span.start) {
        return false;
    }
    let nodes = table.tree.host();
    match &table.weights {
        Reals::F32(weights) => {
            Tree::new(weights.host(), nodes, excluded).draw(span, key, picks, found)
        }
        Reals::F64(weights) => {
            Tree::new(weights.host(), nodes, excluded).draw(span, key, picks, found)
        }
    }
}

struct Tree<'a, W> {
    weights: &'a [W],
    nodes: &'a [f64],
    excluded: &'a [u64],
}

/// The entries between two picks, and the weight of those that are not excluded.
struct Gap {
    entries: Range<u64>,
    weight: f64,
}

impl<'a, W: Float> Tree<'a, W> {
    fn new(weights: &'a [W], nodes: &'a [f64], excluded: &'a [u64]) -> Self {
        Self {
            weights,
            nodes,
            excluded,
        }
    }

    fn draw(&self, span: Range<u64>, key: Key, picks: &mut [u64], found: usize) -> bool {
        let mut gaps = Vec::with_capacity(picks.len());
        gaps.push(self.gap(span));
        if gaps[0].weight >= TOO_HEAVY {
            return false;
        }
        for nth in 0..picks.len() {
            if nth > 0 {
                let pick = picks[nth - 1];
                let at = gaps.iter().position(|gap| gap.entries.contains(&pick));
                let gap = &mut gaps[at.expect("picks are distinct")];
                let after = self.gap(pick + 1..gap.entries.end);
                *gap = self.gap(gap.entries.start..pick);
                gaps.push(after);
            }
            if nth >= found {
                picks[nth] = self.draw_one(&gaps, key.at(u64::MAX - 1).at(nth as u64));
            }
        }
        true
    }

    fn draw_one(&self, gaps: &[Gap], key: Key) -> u64 {
        let total = gaps.iter().fold(0.0, |total, gap| total + gap.weight);
        let scale = if total < 1.0 / MAGNIFIER {
            MAGNIFIER
        } else {
            1.0
        };
        let mut target = Target {
            rest: key.fraction() * (total * scale),
            scale,
        };
        let gap = target.among(gaps.iter().map(|gap| (&gap.entries, gap.weight)));
        let run = match self.excluded {
            [] => gap.clone(),
            _ => target.among(self.runs(gap).map(|run| (run.clone(), self.weight(run)))),
        };
        // The pick is in `first..=last`. The last entry takes whatever rounding leaves over.
        let (mut first, mut last) = (run.start, run.end - 1);
        while first < last {
            let (weight, len) = self.first_part(first..last);
            match target.is_in(weight) {
                true => last = first + len - 1,
                false => first += len,
            }
        }
        first
    }

    fn gap(&self, entries: Range<u64>) -> Gap {
        let weight = self
            .runs(&entries)
            .fold(0.0, |sum, run| sum + self.weight(run));
        Gap { entries, weight }
    }

    /// The runs into which the excluded positions cut `entries`, empty ones too.
    fn runs(&self, entries: &Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let Range { mut start, end } = *entries;
        let later = &self.excluded[self.excluded.partition_point(|&at| at < start)..];
        let ends = later.iter().copied().take_while(move |&at| at < end);
        (ends.chain([end])).map(move |end| std::mem::replace(&mut start, end + 1)..end)
    }

    fn weight(&self, mut run: Range<u64>) -> f64 {
        let mut sum = 0.0;
        while !run.is_empty() {
            let (weight, len) = self.first_part(run.clone());
            (sum, run.start) = (sum + weight, run.start + len);
        }
        sum
    }

    /// The weight and the length of the largest node that `run` starts with, or else of its first
    /// entry.
    #[inline(always)]
    fn first_part(&self, run: Range<u64>) -> (f64, u64) {
        let (start, leaves) = (run.start as usize, (run.end - run.start) as usize / LEAF);
        if !start.is_multiple_of(LEAF) || leaves == 0 {
            return (self.weights[start].into(), 1);
        }
        let level = (start / LEAF).trailing_zeros().min(leaves.ilog2());
        let node = self.nodes[place(level, (start / LEAF) >> level)];
        (node, (LEAF as u64) << level)
    }
}

/// A random point in a sum of weights, which are passed over one by one.
struct Target {
    /// How far the point is past the weights so far, times `scale`.
    rest: f64,
    scale: f64,
}

impl Target {
    /// Whether the point is in the next `weight`. If not, that weight is passed over.
    #[inline(always)]
    fn is_in(&mut self, weight: f64) -> bool {
        let is_in = self.rest < weight * self.scale;
        if !is_in {
            self.rest -= weight * self.scale;
        }
        is_in
    }

    /// The part that holds the point. If rounding carries it past all, that is the last with weight.
    fn among<T>(&mut self, parts: impl Iterator<Item = (T, f64)>) -> T {
        let mut chosen = None;
        for (part, weight) in parts.filter(|&(_, weight)| weight > 0.0) {
            chosen = Some(part);
            if self.is_in(weight) {
                break;
            }
        }
        chosen.expect("an eligible entry is left")
    }
}
