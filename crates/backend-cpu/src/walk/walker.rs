//! The rounds of one thread's walks.

use graph_core::walk::{NO_EDGE, Walk, attempts, stops_before};
use graph_core::weights::{Scale, divided_finish_time};
use graph_core::{Id, Key};

use super::rows::Rows;
use super::search::Searches;
use crate::machine::{prefetch, vectorized};

/// How many walks advance together.
pub const LANES: usize = 128;

/// The rows of the result that belong to consecutive walks, from number `first` on.
pub struct Part<'a, I> {
    pub first: usize,
    pub nodes: &'a mut [I],
    pub edge_ids: &'a mut [u64],
    pub lengths: &'a mut [u64],
}

/// A walk that is under way.
#[derive(Clone, Copy)]
struct Lane {
    /// Its number within the part, and its key.
    walk: usize,
    key: Key,
    /// The step that it is attempting, and the position of that step's matrix in the path.
    step: usize,
    leg: usize,
    attempt: u64,
    /// Its node's row, and that row's entries.
    row: usize,
    start: usize,
    len: usize,
    /// The attempt's key, the entry that it hits, and whether it still stands.
    draw: Key,
    position: usize,
    stands: bool,
}

pub struct Walker<'a, I: Id> {
    request: &'a Walk<'a, I>,
    path: Vec<Rows<'a, I>>,
    sorted: Option<Rows<'a, I>>,
    part: Part<'a, I>,
    searches: Searches,
}

impl<'a, I: Id> Walker<'a, I> {
    pub fn new(request: &'a Walk<'a, I>, part: Part<'a, I>) -> Self {
        Self {
            path: request.path.iter().map(Rows::new).collect(),
            sorted: request.node2vec.as_ref().map(|it| Rows::new(&it.sorted)),
            searches: Searches::default(),
            request,
            part,
        }
    }

    pub fn run(mut self) {
        let is_weighted = self.path.iter().any(|rows| rows.weights.is_some());
        let (mut lanes, mut waiting) = (Vec::with_capacity(LANES), 0..self.part.lengths.len());
        vectorized(
            #[inline(always)]
            || {
                while !(lanes.is_empty() && waiting.is_empty()) {
                    let room = LANES - lanes.len();
                    lanes.extend(waiting.by_ref().take(room).map(|walk| self.begin(walk)));
                    self.draw(&mut lanes);
                    if is_weighted {
                        self.find_weighted(&mut lanes);
                    }
                    self.apply_bias(&mut lanes);
                    lanes.iter_mut().for_each(|lane| self.advance(lane));
                }
            },
        );
    }

    #[inline(always)]
    fn begin(&mut self, walk: usize) -> Lane {
        let start = self.request.starts.host()[self.part.first + walk];
        self.part.nodes[walk * (self.request.steps + 1)] = start;
        Lane {
            walk,
            key: self.request.key.at((self.part.first + walk) as u64),
            step: 0,
            leg: 0,
            attempt: 0,
            row: self.path[0].approach(start.bits()),
            start: 0,
            len: 0,
            draw: Key::ZERO,
            position: 0,
            stands: false,
        }
    }

    /// Ends the walks that take no further step, and starts an attempt in each of the others.
    #[inline(always)]
    fn draw(&mut self, lanes: &mut Vec<Lane>) {
        let (request, mut at) = (self.request, 0);
        while let Some(lane) = lanes.get_mut(at) {
            let (rows, step) = (&self.path[lane.leg], lane.key.at(lane.step as u64));
            if lane.attempt == 0 {
                let stop = request.stops[lane.step.min(request.stops.len() - 1)];
                (lane.start, lane.len) = match lane.step == request.steps {
                    true => (0, 0),
                    false => rows.span(lane.row),
                };
                if lane.len == 0 || stops_before(step, stop) {
                    self.end(&lanes.swap_remove(at));
                    continue;
                }
            }
            (lane.draw, lane.stands) = (step.at(lane.attempt), true);
            if rows.weights.is_some() {
                prefetch(rows.sums, lane.start + lane.len - 1);
            } else {
                lane.position = lane.start + lane.draw.below(lane.len as u64) as usize;
                rows.prefetch_entry(lane.position, request.needs_edge_ids);
            }
            at += 1;
        }
    }

    /// Finds the entries that weighted attempts hit. A search starts where even weights would put it.
    #[inline(always)]
    fn find_weighted(&self, lanes: &mut [Lane]) {
        for lane in lanes.iter_mut() {
            let rows = &self.path[lane.leg];
            if rows.weights.is_some() {
                lane.position = lane.start + lane.draw.below(lane.len as u64) as usize;
                prefetch(rows.sums, lane.position);
            }
        }
        for lane in lanes {
            let rows = &self.path[lane.leg];
            let Some(table) = rows.weights else { continue };
            let sums = &rows.sums[lane.start..][..lane.len];
            let unit = lane.draw.below(sums[lane.len - 1].into()) as u32;
            let hit = first_above(sums, unit, lane.position - lane.start);
            lane.position = lane.start + hit;
            rows.prefetch_entry(lane.position, self.request.needs_edge_ids);
            if sums[hit] == unit + 1 {
                let scale = Scale::new(table.exponents.host()[lane.row]);
                lane.stands = scale.accepts(rows.weight(lane.position), lane.draw);
            }
        }
    }

    /// Rejects attempts as node2vec does. An edge is looked up only if the answer decides one.
    #[inline(always)]
    fn apply_bias(&mut self, lanes: &mut [Lane]) {
        let Some((bias, sorted)) = self.request.node2vec.as_ref().zip(self.sorted.as_ref()) else {
            return;
        };
        let [back, near, far] = [bias.p, 1.0, bias.q].map(|divisor| bias.chance(divisor));
        for (at, lane) in lanes.iter_mut().enumerate() {
            if lane.step == 0 || !lane.stands {
                continue;
            }
            let (node, previous) = (self.path[0].column(lane.position), self.previous(lane));
            let variate = lane.draw.at(2).fraction();
            lane.stands = variate < if node == previous { back } else { far };
            if node != previous && lane.stands != (variate < near) {
                self.searches.add(sorted, at, node, previous);
            }
        }
        self.searches.run(sorted, |at| lanes[at].stands ^= true);
    }

    #[inline(always)]
    fn advance(&mut self, lane: &mut Lane) {
        if !lane.stands {
            lane.attempt += 1;
            if lane.attempt < attempts(lane.len as u64) {
                return;
            }
            lane.position = self.race(lane);
        }
        let (rows, steps) = (&self.path[lane.leg], self.request.steps);
        let node = rows.column(lane.position);
        if self.request.needs_edge_ids {
            self.part.edge_ids[lane.walk * steps + lane.step] = rows.edge_id(lane.position);
        }
        (lane.step, lane.attempt) = (lane.step + 1, 0);
        self.part.nodes[lane.walk * (steps + 1) + lane.step] = I::with_bits(node);
        if lane.step < steps {
            lane.leg = if lane.leg + 1 == self.path.len() {
                0
            } else {
                lane.leg + 1
            };
            lane.row = self.path[lane.leg].approach(node);
        }
    }

    /// The entry that a step takes after all its attempts have failed.
    #[cold]
    fn race(&mut self, lane: &Lane) -> usize {
        let (rows, mut divisors) = (&self.path[lane.leg], vec![1.0; lane.len]);
        let bias = self.request.node2vec.as_ref().zip(self.sorted.as_ref());
        if let Some((bias, sorted)) = bias.filter(|_| lane.step > 0) {
            let previous = self.previous(lane);
            for (offset, divisor) in divisors.iter_mut().enumerate() {
                let node = rows.column(lane.start + offset);
                *divisor = if node == previous { bias.p } else { bias.q };
                if node != previous {
                    self.searches.add(sorted, offset, node, previous);
                }
            }
            self.searches.run(sorted, |offset| divisors[offset] = 1.0);
        }
        let key = lane.key.at(lane.step as u64);
        let time = |&at: &usize| {
            divided_finish_time(key, at as u64, rows.weight(lane.start + at), divisors[at])
        };
        lane.start + (0..lane.len).min_by_key(time).expect("the row has entries")
    }

    /// The node that a walk was at before its present one.
    #[inline(always)]
    fn previous(&self, lane: &Lane) -> u64 {
        self.part.nodes[lane.walk * (self.request.steps + 1) + lane.step - 1].bits()
    }

    #[inline(always)]
    fn end(&mut self, lane: &Lane) {
        let steps = self.request.steps;
        let nodes = &mut self.part.nodes[lane.walk * (steps + 1)..][lane.step..=steps];
        nodes.fill(nodes[0]);
        if self.request.needs_edge_ids {
            self.part.edge_ids[lane.walk * steps..][lane.step..steps].fill(NO_EDGE);
        }
        self.part.lengths[lane.walk] = lane.step as u64;
    }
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
