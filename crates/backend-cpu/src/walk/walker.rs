//! The steps of one thread's walks.

use std::ops::Range;

use graph_core::Id;
use graph_core::walk::{NO_EDGE, Walk, stops_before};

use super::attempts::{Attempts, Bias, Lane};
use super::rows::Rows;
use crate::machine::vectorized;

/// How many walks advance together.
pub const LANES: usize = 256;

/// The rows of the result that belong to consecutive walks, from number `first` on.
pub struct Part<'a, I> {
    pub first: usize,
    pub nodes: &'a mut [I],
    pub edge_ids: &'a mut [u64],
    pub lengths: &'a mut [u64],
}

/// Takes the walks of `part`.
pub fn run<I: Id>(request: &Walk<'_, I>, mut part: Part<'_, I>) {
    let path = Vec::from_iter(request.path.iter().map(Rows::new));
    let bias = request.node2vec.as_ref().map(Bias::new);
    let (mut lanes, mut attempts) = (Vec::with_capacity(LANES), Attempts::default());
    let (count, steps, stops) = (part.lengths.len(), request.steps, request.stops);
    vectorized(
        #[inline(always)]
        || {
            for first in (0..count).step_by(LANES) {
                let walks = first..count.min(first + LANES);
                part.begin(request, walks.clone(), &mut lanes);
                for (step, rows) in (0..steps).zip(path.iter().cycle()) {
                    approach(&mut lanes, rows, step, stops[step.min(stops.len() - 1)]);
                    draw(&mut lanes, rows, request.needs_edge_ids);
                    if lanes.is_empty() {
                        break;
                    }
                    attempts.settle(&mut lanes, rows, bias.as_ref().filter(|_| step > 0));
                    part.advance(&mut lanes, rows, step, steps);
                }
                if lanes.len() < walks.len() {
                    part.pad(walks, steps);
                }
            }
        },
    );
}

/// Ends the walks that stop before `step`, and prefetches the offsets of the others' rows.
#[inline(always)]
fn approach<I: Id>(lanes: &mut Vec<Lane>, rows: &Rows<'_, I>, step: usize, stop: f64) {
    if stop > 0.0 {
        // A branch would be mispredicted.
        let (all, mut kept) = (&mut lanes[..], 0);
        for at in 0..all.len() {
            let lane = all[at];
            all[kept] = lane;
            kept += usize::from(!stops_before(lane.key.at(step as u64), stop));
        }
        lanes.truncate(kept);
    }
    for lane in lanes {
        (lane.row, lane.step) = (rows.approach(lane.node), lane.key.at(step as u64));
    }
}

/// Ends the walks whose rows are empty, and makes the others' first attempt as if it were uniform.
#[inline(always)]
fn draw<I: Id>(lanes: &mut Vec<Lane>, rows: &Rows<'_, I>, needs_edge_ids: bool) {
    let mut has_dead_ends = false;
    for lane in lanes.iter_mut() {
        (lane.start, lane.len) = rows.span(lane.row);
        match lane.len {
            0 => has_dead_ends = true,
            _ => lane.aim(rows, 0, needs_edge_ids),
        }
    }
    if has_dead_ends {
        lanes.retain(|lane| lane.len > 0);
    }
}

impl<I: Id> Part<'_, I> {
    #[inline(always)]
    fn begin(&mut self, request: &Walk<'_, I>, walks: Range<usize>, lanes: &mut Vec<Lane>) {
        let (starts, steps) = (&request.starts.host()[self.first..], request.steps);
        self.lengths[walks.clone()].fill(0);
        if request.needs_edge_ids {
            self.edge_ids[walks.start * steps..walks.end * steps].fill(NO_EDGE);
        }
        lanes.clear();
        lanes.extend(walks.map(|walk| {
            self.nodes[walk * (steps + 1)] = starts[walk];
            let key = request.key.at((self.first + walk) as u64);
            Lane::new(walk, key, starts[walk].bits())
        }));
    }

    /// Moves each walk along the entry that it has settled on.
    #[inline(always)]
    fn advance(&mut self, lanes: &mut [Lane], rows: &Rows<'_, I>, step: usize, steps: usize) {
        for lane in lanes {
            (lane.previous, lane.node) = (lane.node, rows.column(lane.position));
            self.nodes[lane.walk * (steps + 1) + step + 1] = I::with_bits(lane.node);
            self.lengths[lane.walk] = step as u64 + 1;
            if !self.edge_ids.is_empty() {
                self.edge_ids[lane.walk * steps + step] = rows.edge_id(lane.position);
            }
        }
    }

    /// Repeats the last node of those `walks` that have ended early.
    #[inline(always)]
    fn pad(&mut self, walks: Range<usize>, steps: usize) {
        let rows = self.nodes[walks.start * (steps + 1)..].chunks_exact_mut(steps + 1);
        for (row, &length) in rows.zip(&self.lengths[walks]) {
            let last = row[length as usize];
            for (step, node) in (0..).zip(row) {
                *node = std::hint::select_unpredictable(step > length, last, *node);
            }
        }
    }
}
