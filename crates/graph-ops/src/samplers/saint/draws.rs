//! The three kinds of draws. None needs a table of weights.

use std::ops::Range;
use std::sync::Arc;

use graph_core::{Backend, Cores, Id, Key, Picks, Queue, Result, ensure};

use super::touched::Touched;
use crate::Graph;
use crate::graph::{Orientation, Relation};
use crate::samplers::walk::Walker;

/// Draws are made this many at a time, so that a large budget needs little memory.
const DRAWS_AT_ONCE: usize = 1 << 18;

#[derive(Debug)]
pub(super) enum Mode<B: Backend, I: Id> {
    /// The source of a uniform edge. These are the relations' numbers of eligible edges.
    Nodes(Sizes),
    /// A uniform entry of a uniform row, among all the rows of both orientations that have entries.
    Edges(Vec<Rows<I>>, Sizes),
    Walks(Box<Walker<B, I>>),
}

#[derive(Debug)]
pub(super) struct Rows<I: Id> {
    relation: Arc<Relation<I>>,
    nodes: Vec<I>,
}

/// Where each of several lists ends if they are laid end to end.
#[derive(Debug)]
pub(super) struct Sizes(Vec<u64>);

impl Sizes {
    fn new(sizes: impl Iterator<Item = usize>) -> Result<Self> {
        let ends = Vec::from_iter(sizes.scan(0, |total, size| {
            *total += size as u64;
            Some(*total)
        }));
        ensure!(
            ends.last() > Some(&0),
            BadOption,
            "the graph has no eligible edge, so GraphSAINT has none to draw"
        );
        Ok(Self(ends))
    }

    /// Draws a uniform element with each of these `numbers`, and gives their positions in each list.
    fn draw(&self, numbers: Range<usize>, key: Key) -> Vec<Vec<u64>> {
        let (ends, mut positions) = (&self.0, vec![Vec::new(); self.0.len()]);
        for number in numbers {
            let element = key.at(number as u64).below(ends[ends.len() - 1]);
            let list = ends.partition_point(|&end| end <= element);
            positions[list].push(element - list.checked_sub(1).map_or(0, |it| ends[it]));
        }
        positions
    }
}

impl<B: Backend, I: Id> Mode<B, I> {
    pub fn nodes(graph: &Graph<B, I>) -> Result<Self> {
        Sizes::new(graph.relations.iter().map(|it| it.eligible.entries.count())).map(Self::Nodes)
    }

    pub fn edges(graph: &Graph<B, I>) -> Result<Self> {
        let mut lists = Vec::new();
        for number in 0..graph.relations.len() {
            for orientation in [Orientation::Incoming, Orientation::Outgoing] {
                let relation = graph.oriented(number, orientation)?;
                let nodes = relation.nodes_with_edges()?;
                lists.push(Rows { relation, nodes });
            }
        }
        Sizes::new(lists.iter().map(|it| it.nodes.len())).map(|sizes| Self::Edges(lists, sizes))
    }

    /// The nodes of each type that this many `draws` touch, ascending.
    pub fn draw(
        &self,
        graph: &Graph<B, I>,
        draws: usize,
        key: Key,
        cores: Cores,
    ) -> Result<Vec<Vec<I>>> {
        let most = draws.saturating_mul(match self {
            Self::Nodes(_) => 1,
            Self::Edges(..) => 2,
            Self::Walks(walker) => walker.sampler.length.saturating_add(1),
        });
        let touched = graph
            .node_types
            .iter()
            .map(|it| Touched::new(it.count, most));
        let mut touched = touched.collect::<Result<Vec<_>>>()?;
        let queue = &mut graph.backend.queue(cores)?;
        for first in (0..draws).step_by(DRAWS_AT_ONCE) {
            let numbers = first..first + DRAWS_AT_ONCE.min(draws - first);
            // The first key chooses where a draw starts, and the second where it goes from there.
            let (starts, onward) = (key.at(0), key.at(1).at(first as u64));
            match self {
                Self::Nodes(sizes) => {
                    let lists = graph.relations.iter().zip(sizes.draw(numbers, starts));
                    for (relation, positions) in lists.filter(|it| !it.1.is_empty()) {
                        add_sources(queue, relation, positions, &mut touched)?;
                    }
                }
                Self::Edges(lists, sizes) => {
                    let lists = (0..).zip(lists).zip(sizes.draw(numbers, starts));
                    for ((number, rows), positions) in lists.filter(|it| !it.1.is_empty()) {
                        rows.add_edges(queue, &positions, onward.at(number), &mut touched)?;
                    }
                }
                Self::Walks(walker) => {
                    let (count, types) = (walker.num_starts() as u64, &walker.node_types);
                    let roots = numbers.map(|it| I::with_bits(starts.at(it as u64).below(count)));
                    walker.for_each_walk(queue, (roots.collect(), onward), |nodes, steps| {
                        let types = types[..1].iter().chain(types[1..].iter().cycle());
                        nodes[..=steps]
                            .iter()
                            .zip(types)
                            .for_each(|(&node, &it)| touched[it].add(node));
                    })?;
                }
            }
        }
        touched.into_iter().map(Touched::ascending).collect()
    }
}

fn add_sources<I: Id>(
    queue: &mut impl Queue,
    relation: &Relation<I>,
    positions: Vec<u64>,
    touched: &mut [Touched<I>],
) -> Result<()> {
    let positions = queue.place("positions", &positions.into())?;
    let sources = relation
        .for_sampling()
        .0
        .entries
        .columns_at(queue, &positions)?;
    queue.wait()?;
    sources
        .to_host()?
        .iter()
        .for_each(|&node| touched[relation.src_type].add(node));
    Ok(())
}

impl<I: Id> Rows<I> {
    /// Adds both ends of a uniform entry of the row at each of `positions`.
    fn add_edges(
        &self,
        queue: &mut impl Queue,
        positions: &[u64],
        key: Key,
        touched: &mut [Touched<I>],
    ) -> Result<()> {
        let nodes = Vec::from_iter(positions.iter().map(|&at| self.nodes[at as usize]));
        nodes
            .iter()
            .for_each(|&node| touched[self.relation.dst_type].add(node));
        let (mut picks, nodes) = (
            Picks::new(queue, nodes.len())?,
            queue.place("nodes", &nodes.into())?,
        );
        queue.pick(&self.relation.pick_uniformly(&nodes, &[1], key), &mut picks)?;
        let others = queue.finish(picks.columns)?;
        queue.wait()?;
        others
            .to_host()?
            .iter()
            .for_each(|&node| touched[self.relation.src_type].add(node));
        Ok(())
    }
}
