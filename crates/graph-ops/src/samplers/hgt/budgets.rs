//! The budgets of one node type in one batch. The backend numbers the nodes, and the host adds up.

use std::collections::BinaryHeap;

use graph_core::weights::{earliest_finish_time, finish_time};
use graph_core::{Buffer, Id, Key, Picks, Queue, Result, host};

use crate::arrays::numbering::Numbering;

/// What one node shares out in one relation. Integer sums do not depend on their order.
const WHOLE: u64 = 1 << 32;
/// Stands for the budget of a node that is in the batch. Adding to it saturates.
const IN_BATCH: u64 = u64::MAX;

pub(super) struct Budgets<Q: Queue, I> {
    numbering: Numbering<Q, I>,
    /// Each node that has been met, with its budget, by its number.
    nodes: Vec<(I, u64)>,
}

impl<Q: Queue, I: Id> Budgets<Q, I> {
    /// For a type of `count` nodes, which expects up to this many `offers`.
    pub fn new(queue: &mut Q, count: usize, seeds: &[I], offers: usize) -> Result<Self> {
        let mut budgets = Self {
            numbering: Numbering::new(queue, Some(count), offers)?,
            nodes: Vec::new(),
        };
        let seeds = queue.place("seeds", &seeds.into())?;
        budgets.add(queue, &seeds, std::iter::repeat(IN_BATCH))?;
        Ok(budgets)
    }

    /// Each row of `picks` shares a whole budget among its sources.
    pub fn add_offers(&mut self, queue: &mut Q, picks: Picks<I>) -> Result<()> {
        let (owners, sources) = (queue.finish(picks.owners)?, queue.finish(picks.columns)?);
        queue.wait()?;
        let owners = owners.to_host()?;
        let rows = owners.chunk_by(|one, other| one == other);
        let shares = rows.flat_map(|row| std::iter::repeat_n(WHOLE / row.len() as u64, row.len()));
        self.add(queue, &sources, shares)
    }

    fn add(
        &mut self,
        queue: &mut Q,
        nodes: &Buffer<I>,
        shares: impl Iterator<Item = u64>,
    ) -> Result<()> {
        let numbers = self.numbering.add(queue, nodes)?;
        let new = self.numbering.len(queue)? - self.nodes.len();
        queue.wait()?;
        host::reserve(&mut self.nodes, new)?;
        self.nodes.resize(self.nodes.len() + new, (I::zeroed(), 0));
        let (numbers, nodes) = (numbers.to_host()?, nodes.to_host()?);
        for ((number, &node), share) in numbers.iter().zip(&*nodes).zip(shares) {
            let entry = &mut self.nodes[number.bits() as usize];
            *entry = (node, entry.1.saturating_add(share));
        }
        Ok(())
    }

    /// Moves `count` nodes into the batch: the first to finish a race whose rates are the squared
    /// budgets, with ties going to the lower id.
    pub fn draw(&mut self, count: usize, key: Key) -> Vec<I> {
        let (mut leaders, mut to_beat) = (BinaryHeap::new(), u64::MAX);
        for (number, &(node, budget)) in self.nodes.iter().enumerate().filter(|_| count > 0) {
            let weight = budget as f64 * budget as f64;
            if earliest_finish_time(key, node.bits(), weight) > to_beat || budget == IN_BATCH {
                continue;
            }
            let runner = (finish_time(key, node.bits(), weight), node, number);
            if leaders.len() < count {
                leaders.push(runner);
            } else if let Some(mut last) = leaders.peek_mut().filter(|last| runner < **last) {
                *last = runner;
            }
            if leaders.len() == count {
                to_beat = leaders.peek().map_or(to_beat, |last| last.0);
            }
        }
        let join = |(_, node, number): (u64, I, usize)| {
            self.nodes[number].1 = IN_BATCH;
            node
        };
        leaders.into_sorted_vec().into_iter().map(join).collect()
    }
}
