//! Random walks, written to follow the documentation of [`Walk`] sentence by sentence.

use std::ops::Range;

use graph_core::walk::{self, NO_EDGE, Walk, WalkRows, Walked};
use graph_core::weights::{Scale, divided_finish_time};
use graph_core::{Id, Key, sparse_row};

use crate::from_bits;

pub fn walk<I: Id>(request: &Walk<'_, I>) -> Walked<I> {
    assert!(request.node2vec.is_none() || request.path.len() == 1);
    let (mut all_nodes, mut all_edges, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
    for (number, start) in (0..).zip(request.starts.host()) {
        let (mut nodes, mut edges) = (vec![start.bits()], Vec::new());
        for step in 0..request.steps {
            let key = request.key.at(number).at(step as u64);
            let rows = &request.path[step % request.path.len()];
            let stop = request.stops[step.min(request.stops.len() - 1)];
            if walk::stops_before(key, stop) || span(rows, nodes[step]).1.is_empty() {
                break;
            }
            let (node, edge) = rows.entries.get(position(request, rows, &nodes, key));
            nodes.push(node);
            edges.push(edge);
        }
        lengths.push(edges.len() as u64);
        nodes.resize(request.steps + 1, nodes[edges.len()]);
        edges.resize(request.steps, NO_EDGE);
        all_nodes.extend(nodes);
        all_edges.extend(edges);
    }
    Walked {
        nodes: from_bits(&all_nodes).into(),
        edge_ids: request.needs_edge_ids.then(|| all_edges.into()),
        lengths: lengths.into(),
    }
}

/// A node's row, and the positions of its entries.
fn span<I: Id>(rows: &WalkRows<'_, I>, node: u64) -> (usize, Range<usize>) {
    let row = (rows.sparse_rows).map_or(node, |index| sparse_row(index.host(), node)) as usize;
    let offsets = rows.offsets.host();
    (row, offsets[row] as usize..offsets[row + 1] as usize)
}

/// The entry that a walk takes after it has visited `nodes`.
fn position<I: Id>(
    request: &Walk<'_, I>,
    rows: &WalkRows<'_, I>,
    nodes: &[u64],
    key: Key,
) -> usize {
    let (row, entries) = span(rows, nodes[nodes.len() - 1]);
    let bias = request.node2vec.as_ref().filter(|_| nodes.len() > 1);
    let divisor = |position: usize| {
        let Some(bias) = bias else { return 1.0 };
        let (column, previous) = (rows.entries.get(position).0, nodes[nodes.len() - 2]);
        let columns = span(&bias.sorted, column)
            .1
            .map(|at| bias.sorted.entries.get(at).0);
        match column == previous {
            true => bias.p,
            false if columns.into_iter().any(|it| it == previous) => 1.0,
            false => bias.q,
        }
    };
    let weight = |position| rows.weights.map_or(1.0, |it| it.weights.get(position));
    let hit = |draw: Key| {
        let Some(table) = rows.weights else {
            return Some(entries.start + draw.below(entries.len() as u64) as usize);
        };
        let sums = &table.sums.host()[entries.clone()];
        let unit = draw.below(sums[sums.len() - 1].into()) as u32;
        let at = sums.partition_point(|&sum| sum <= unit);
        let scale = Scale::new(table.exponents.host()[row]);
        let stands = sums[at] != unit + 1 || scale.accepts(weight(entries.start + at), draw);
        stands.then_some(entries.start + at)
    };
    let attempt = |draw: Key| {
        let is_accepted =
            |&at: &usize| bias.is_none_or(|it| draw.at(2).fraction() < it.chance(divisor(at)));
        hit(draw).filter(is_accepted)
    };
    let time = |&at: &usize| {
        divided_finish_time(key, (at - entries.start) as u64, weight(at), divisor(at))
    };
    (0..walk::attempts(entries.len() as u64))
        .find_map(|number| attempt(key.at(number)))
        .or_else(|| entries.clone().min_by_key(time))
        .expect("the row is not empty")
}
