//! The attempts of one step of many walks, which weights and node2vec's bias may reject.

use graph_core::walk::{Node2Vec, attempts};
use graph_core::weights::{Scale, divided_finish_time};
use graph_core::{Id, Key};

use super::rows::Rows;
use super::search::Searches;
use crate::machine::prefetch;

/// A walk that is under way.
#[derive(Clone, Copy)]
pub struct Lane {
    /// Its number within its thread's part, its key, and its present step's.
    pub walk: usize,
    pub key: Key,
    pub step: Key,
    pub node: u64,
    pub previous: u64,
    /// Its node's row, and that row's entries.
    pub row: usize,
    pub start: usize,
    pub len: usize,
    /// The entry that its attempt hits.
    pub position: usize,
}

impl Lane {
    #[inline(always)]
    pub fn new(walk: usize, key: Key, node: u64) -> Self {
        Self {
            walk,
            key,
            step: key,
            node,
            previous: node,
            row: 0,
            start: 0,
            len: 0,
            position: 0,
        }
    }

    /// Hits the entry that this `attempt` would without weights, and prefetches what comes next.
    #[inline(always)]
    pub fn aim<I: Id>(&mut self, rows: &Rows<'_, I>, attempt: u64, needs_edge_ids: bool) {
        self.position = self.start + self.step.at(attempt).below(self.len as u64) as usize;
        if rows.weights.is_some() {
            prefetch(rows.sums, self.position);
            prefetch(rows.sums, self.start + self.len - 1);
        } else {
            rows.prefetch_entry(self.position, needs_edge_ids);
        }
    }
}

pub struct Bias<'a, I: Id> {
    request: &'a Node2Vec<'a, I>,
    sorted: Rows<'a, I>,
}

impl<'a, I: Id> Bias<'a, I> {
    pub fn new(request: &'a Node2Vec<'a, I>) -> Self {
        let sorted = Rows::new(&request.sorted);
        Self { request, sorted }
    }
}

#[derive(Default)]
pub struct Attempts {
    /// The lanes that have no step yet, and whether the present attempt of each still stands.
    pending: Vec<(usize, bool)>,
    searches: Searches,
}

impl Attempts {
    /// Gives each of `lanes`, whose first attempts are aimed, the position of the entry that it takes.
    #[inline(always)]
    pub fn settle<I: Id>(
        &mut self,
        lanes: &mut [Lane],
        rows: &Rows<'_, I>,
        bias: Option<&Bias<'_, I>>,
    ) {
        if rows.weights.is_none() && bias.is_none() {
            return;
        }
        self.pending.extend((0..lanes.len()).map(|at| (at, true)));
        let mut attempt = 0;
        while !self.pending.is_empty() {
            self.apply_weights(lanes, rows, attempt);
            if let Some(bias) = bias {
                self.apply_bias(lanes, rows, bias, attempt);
            }
            attempt += 1;
            self.keep_failed();
            for (at, stands) in &mut self.pending {
                let lane = &mut lanes[*at];
                *stands = attempt < attempts(lane.len as u64);
                match *stands {
                    true => lane.aim(rows, attempt, false),
                    false => lane.position = race(lane, rows, bias, &mut self.searches),
                }
            }
            if attempt >= attempts(0) {
                self.pending.retain(|&(_, is_aimed)| is_aimed);
            }
        }
    }

    /// Keeps the lanes whose attempts have failed, without a branch that would be mispredicted.
    #[inline(always)]
    fn keep_failed(&mut self) {
        let (pending, mut failed) = (&mut self.pending[..], 0);
        for at in 0..pending.len() {
            pending[failed] = pending[at];
            failed += usize::from(!pending[at].1);
        }
        self.pending.truncate(failed);
    }

    /// Finds the entries that weighted attempts hit. A search starts where even weights would put it.
    #[inline(always)]
    fn apply_weights<I: Id>(&mut self, lanes: &mut [Lane], rows: &Rows<'_, I>, attempt: u64) {
        let Some(table) = rows.weights else { return };
        for (at, stands) in &mut self.pending {
            let lane = &mut lanes[*at];
            let (sums, draw) = (&rows.sums[lane.start..][..lane.len], lane.step.at(attempt));
            let unit = draw.below(sums[lane.len - 1].into()) as u32;
            let hit = first_above(sums, unit, lane.position - lane.start);
            lane.position = lane.start + hit;
            rows.prefetch_entry(lane.position, false);
            if sums[hit] == unit + 1 {
                let scale = Scale::new(table.exponents.host()[lane.row]);
                *stands = scale.accepts(rows.weight(lane.position), draw);
            }
        }
    }

    /// Rejects attempts as node2vec does. An edge is looked up only if the answer decides one.
    #[inline(always)]
    fn apply_bias<I: Id>(
        &mut self,
        lanes: &[Lane],
        rows: &Rows<'_, I>,
        bias: &Bias<'_, I>,
        attempt: u64,
    ) {
        let Bias { request, sorted } = bias;
        let [back, near, far] = [request.p, 1.0, request.q].map(|divisor| request.chance(divisor));
        for (number, (at, stands)) in self.pending.iter_mut().enumerate().filter(|it| it.1.1) {
            let (lane, node) = (&lanes[*at], rows.column(lanes[*at].position));
            let variate = lane.step.at(attempt).at(2).fraction();
            *stands = variate < if node == lane.previous { back } else { far };
            if node != lane.previous && *stands != (variate < near) {
                self.searches.add(sorted, number, node, lane.previous);
            }
        }
        self.searches
            .run(sorted, |number| self.pending[number].1 ^= true);
    }
}

/// The entry that a step takes after all its attempts have failed.
#[cold]
fn race<I: Id>(
    lane: &Lane,
    rows: &Rows<'_, I>,
    bias: Option<&Bias<'_, I>>,
    searches: &mut Searches,
) -> usize {
    let mut divisors = vec![1.0; lane.len];
    if let Some(Bias { request, sorted }) = bias {
        for (offset, divisor) in divisors.iter_mut().enumerate() {
            let node = rows.column(lane.start + offset);
            *divisor = if node == lane.previous {
                request.p
            } else {
                request.q
            };
            if node != lane.previous {
                searches.add(sorted, offset, node, lane.previous);
            }
        }
        searches.run(sorted, |offset| divisors[offset] = 1.0);
    }
    let time = |&at: &usize| {
        divided_finish_time(
            lane.step,
            at as u64,
            rows.weight(lane.start + at),
            divisors[at],
        )
    };
    lane.start + (0..lane.len).min_by_key(time).expect("the row has entries")
}

/// The position of the first of the rising `sums` that is above `unit`. It is probably near `guess`.
#[inline(always)]
fn first_above(sums: &[u32], unit: u32, guess: usize) -> usize {
    let mut reach = 4;
    loop {
        let (low, high) = (
            guess.saturating_sub(reach),
            (guess + reach).min(sums.len() - 1),
        );
        if (low == 0 || sums[low] <= unit) && sums[high] > unit {
            return low + sums[low..high].partition_point(|&sum| sum <= unit);
        }
        reach *= 4;
    }
}
