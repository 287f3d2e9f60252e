//! The request and the result of [`walk`](crate::SamplingOps::walk), and the exact definition of a
//! step, which every backend must follow.

use crate::weights::WeightTable;
use crate::{Buffer, Entries, Id, Key};

/// The edge id of a step that was not taken.
pub const NO_EDGE: u64 = u64::MAX;

/// A matrix whose row for a node lists the steps that can be taken from it.
#[derive(Clone)]
pub struct WalkRows<'a, I: Id> {
    /// Where each row starts, and then the number of entries.
    pub offsets: &'a Buffer<u64>,
    /// If given, only some nodes have rows, which [`sparse_row`](crate::sparse_row) finds.
    pub sparse_rows: Option<&'a Buffer<u64>>,
    /// Where each step leads, and its edge id.
    pub entries: Entries<I>,
    /// The entries' weights, with one group for each row.
    pub weights: Option<&'a WeightTable>,
}

/// The bias of node2vec, which applies from a walk's second step on.
///
/// Having come from `t`, an entry with the column `x` has a *divisor*: `p` if `x` is `t`, otherwise
/// 1 if the row of `x` has the column `t`, and otherwise `q`. Without a bias, all divisors are 1.
#[derive(Clone)]
pub struct Node2Vec<'a, I: Id> {
    /// The divisor of a step back. It is finite and above 0, as is `q`.
    pub p: f64,
    /// The divisor of a step away.
    pub q: f64,
    /// The rows of the walk's only matrix, each sorted by column.
    pub sorted: WalkRows<'a, I>,
}

impl<I: Id> Node2Vec<'_, I> {
    /// The chance that an attempt with this divisor is accepted.
    #[inline]
    pub fn chance(&self, divisor: f64) -> f64 {
        self.p.min(self.q).min(1.0) / divisor
    }
}

/// A request for random walks.
///
/// Step `s` of walk `w` has the key `step = key.at(w).at(s)`. The walk ends before it if
/// [`stops_before`] says so, or if its node's row is empty. Otherwise it makes up to
/// [`attempts(len)`](attempts) among the row's `len` entries, and takes the first that succeeds.
///
/// Attempt `a` has the key `draw = step.at(a)`. Without weights it hits the entry `draw.below(len)`.
/// With weights it hits or fails as an attempt of [`Rule::Weighted`](crate::Rule::Weighted) does.
/// With a bias it also fails unless `draw.at(2).fraction()` is below the hit's
/// [`chance`](Node2Vec::chance).
///
/// If all attempts fail, the step takes the entry with the least
/// [`divided_finish_time`](crate::weights::divided_finish_time), and of several the first.
#[derive(Clone)]
pub struct Walk<'a, I: Id> {
    /// The node at which each walk starts.
    pub starts: &'a Buffer<I>,
    /// The most steps of a walk. The number of cells in the result fits `usize`.
    pub steps: usize,
    /// Step `s` uses `path[s % path.len()]`. Each matrix has rows for the columns of the one that is
    /// used before it. Never empty.
    pub path: Vec<WalkRows<'a, I>>,
    /// The chance of ending before each step. The last also holds for any later steps. Never empty.
    pub stops: &'a [f64],
    /// The bias, if any.
    pub node2vec: Option<Node2Vec<'a, I>>,
    /// The random key from which the keys of all draws are derived.
    pub key: Key,
    /// Whether the result must have edge ids.
    pub needs_edge_ids: bool,
}

/// Whether a walk ends before the step that has this key, given the `chance` of that.
#[inline]
pub fn stops_before(step: Key, chance: f64) -> bool {
    chance > 0.0 && step.at(u64::MAX - 2).fraction() < chance
}

/// How many attempts a step makes in a row of `len` entries. That many cost about as much as the race
/// that follows them, so no bias makes a step cost more than a few passes over its row.
#[inline]
pub fn attempts(len: u64) -> u64 {
    64 + len
}

/// Random walks, with a row for each.
pub struct Walked<I> {
    /// `steps + 1` nodes in each row. After a walk has ended, its last node is repeated.
    pub nodes: Buffer<I>,
    /// `steps` edge ids in each row, which are [`NO_EDGE`] after a walk has ended.
    pub edge_ids: Option<Buffer<u64>>,
    /// The number of steps that each walk has taken.
    pub lengths: Buffer<u64>,
}
