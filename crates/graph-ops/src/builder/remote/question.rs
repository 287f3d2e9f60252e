//! Asking each rank to draw from its rows of a frontier. [`answer`](super::answer) reads these lists.

use graph_core::{Buffer, Frontier, Id, Key, LaborKeys, Queue, Result, View, host};

use crate::graph::shards::{Message, Shard};
use crate::seeds::Excluded;

/// The nodes of one type that a hop samples.
pub(super) struct HostFrontier<I> {
    /// The local id of the first.
    first: usize,
    nodes: Vec<I>,
    /// Empty unless the batch is disjoint.
    seed_numbers: Vec<I>,
    /// What stands for each row in its keys, if that is not its local id.
    names: Option<Vec<u64>>,
}

/// Which rank was asked about each row of a frontier.
pub(super) struct Route {
    pub first: usize,
    pub ranks: Vec<u32>,
    /// For each rank, whether it was asked about any.
    pub was_asked: Vec<bool>,
}

impl<I: Id> HostFrontier<I> {
    pub fn new(
        queue: &mut impl Queue,
        frontier: Frontier<'_, I>,
        seed_keys: Option<&[u64]>,
    ) -> Result<Self> {
        let (first, end) = (queue.resolve(frontier.start)?, queue.resolve(frontier.end)?);
        let mut download = |list: View<'_, I>| -> Result<Vec<I>> {
            if let View::Host(elements) = list {
                return Ok(elements[first..end].to_vec());
            }
            let mut copy = queue.list(list.len())?;
            queue.append(&mut copy, list)?;
            let copy = queue.finish(copy)?;
            queue.wait()?;
            copy.slice(first..end)?.to_vec()
        };
        let nodes = download(frontier.ids)?;
        let seed_numbers = frontier
            .seed_numbers
            .map(download)
            .transpose()?
            .unwrap_or_default();
        let names = seed_keys.map(|keys| {
            let name = |(node, seed): (&I, &I)| {
                Key::from_bits(keys[seed.bits() as usize])
                    .at(node.bits())
                    .bits()
            };
            nodes.iter().zip(&seed_numbers).map(name).collect()
        });
        Ok(Self {
            first,
            nodes,
            seed_numbers,
            names,
        })
    }

    /// Adds a draw in the relation with this `number` to the question for each rank that has rows.
    pub fn ask(
        &self,
        questions: &mut [Message],
        (number, shard): (usize, &Shard<I>),
        (key, labor): (Key, Option<LaborKeys>),
        (limits, excluded): (&Buffer<u64>, Option<&Excluded>),
    ) -> Result<Route> {
        let ranks = host::collect(self.nodes.iter().map(|&node| shard.rank_of(node) as u32))?;
        let mut rows = vec![Vec::new(); questions.len()];
        (0u32..)
            .zip(&ranks)
            .for_each(|(row, &rank)| rows[rank as usize].push(row));
        let labor = labor.map_or([0; 2], |keys| [keys.columns.bits(), keys.edges.bits()]);
        for (rank, (question, rows)) in questions.iter_mut().zip(&rows).enumerate() {
            if rows.is_empty() {
                continue;
            }
            let rows = rows.iter().map(|&row| row as usize);
            let name = |row| {
                self.names
                    .as_ref()
                    .map_or((self.first + row) as u64, |it| it[row])
            };
            let excluded = excluded.map(|all| all.on_rank(rank));
            let (positions, bounds) = excluded
                .map(|it| (it.positions, it.seed_bounds))
                .unwrap_or_default();
            question.push([number as u64, key.bits(), labor[0], labor[1]]);
            question.push(Vec::from_iter(rows.clone().map(|row| self.nodes[row])));
            question.push_numbers(rows.clone().map(name))?;
            question.push(Vec::from_iter(
                rows.map_while(|row| self.seed_numbers.get(row).copied()),
            ));
            question.push(limits);
            question.push(positions);
            question.push(bounds.unwrap_or_default());
        }
        let was_asked = rows.iter().map(|rows| !rows.is_empty()).collect();
        Ok(Route {
            first: self.first,
            ranks,
            was_asked,
        })
    }
}
