//! The nodes of one type that a batch has found so far.

use graph_core::{Buffer, Count, Id, IdMap, List, Picks, Queue, Result, View, ensure};

use crate::arrays;

/// Gives the sources of picked edges their local ids.
pub(super) enum FoundNodes<I, Q: Queue> {
    /// A node that several seeds reach is listed once.
    Shared(IdMap<I, Q::Table>),
    /// Each seed has its own copy of a node. The map's keys hold the seed's number above the node's
    /// id, and the two lists are those keys taken apart.
    Disjoint {
        keys: IdMap<u64, Q::Table>,
        id_bits: u32,
        nodes: List<I>,
        seed_numbers: List<I>,
    },
}

/// In disjoint mode, the key of each picked source. Otherwise a source's id is its key.
pub(super) struct Keys(Option<List<u64>>);

impl<I: Id, Q: Queue> FoundNodes<I, Q> {
    /// Starts with `seeds`, whose type has `num_nodes` nodes. It reserves `capacity` entries, and
    /// can grow to `most`. In disjoint mode the seeds are numbered from `first_seed`.
    pub fn new(
        queue: &mut Q,
        seeds: &[I],
        num_nodes: usize,
        (capacity, most): (usize, usize),
        first_seed: Option<usize>,
    ) -> Result<Self> {
        let nodes = list_of(queue, seeds, capacity)?;
        let Some(first_seed) = first_seed else {
            let map = IdMap::new(nodes, Some(num_nodes), most);
            return map.bound_after(0).map(|_| Self::Shared(map));
        };
        // A seed's number has at most 31 bits.
        let id_bits = num_nodes.max(1).ilog2() + 1;
        ensure!(
            id_bits <= 33,
            Overflow,
            "{num_nodes} nodes of one type are too many for disjoint mode: the limit is 2^33 - 1"
        );
        graph_core::check::fits_id::<i32>("seeds", first_seed + seeds.len())?;
        let numbers = first_seed as u64..(first_seed + seeds.len()) as u64;
        let keys: Vec<u64> = numbers
            .clone()
            .zip(seeds)
            .map(|(number, seed)| number << id_bits | seed.bits())
            .collect();
        let numbers: Vec<I> = numbers.map(I::with_bits).collect();
        Ok(Self::Disjoint {
            keys: IdMap::new(list_of(queue, &keys, capacity)?, None, most),
            id_bits,
            nodes,
            seed_numbers: list_of(queue, &numbers, capacity)?,
        })
    }

    /// The graph's id of each node. In disjoint mode, as of the last [`end_hop`](Self::end_hop).
    pub fn nodes(&self) -> &List<I> {
        match self {
            Self::Shared(map) => &map.ids,
            Self::Disjoint { nodes, .. } => nodes,
        }
    }

    pub fn seed_numbers(&self) -> Option<View<'_, I>> {
        match self {
            Self::Shared(_) => None,
            Self::Disjoint { seed_numbers, .. } => Some(seed_numbers.view()),
        }
    }

    /// The keys of the sources of `picks[start..]`, which were picked by nodes of `owners`.
    pub fn keys(
        &self,
        queue: &mut Q,
        owners: &Self,
        picks: &Picks<I>,
        start: Count,
    ) -> Result<Keys> {
        Ok(Keys(match (self, owners.seed_numbers()) {
            (Self::Disjoint { id_bits, .. }, Some(seed_numbers)) => {
                Some(queue.pair(seed_numbers, *id_bits, picks, start)?)
            }
            _ => None,
        }))
    }

    /// Replaces `sources[start..]`, which have these `keys`, by local ids. New nodes are added.
    pub fn intern(
        &mut self,
        queue: &mut Q,
        keys: Keys,
        sources: &mut List<I>,
        start: Count,
    ) -> Result<()> {
        match (self, keys.0) {
            (Self::Shared(map), _) => queue.intern(map, sources, start),
            (Self::Disjoint { keys: map, .. }, Some(mut keys)) => {
                queue.intern(map, &mut keys, Count::Exact(0))?;
                queue.extract(&keys, Count::Exact(0), 0..32, sources, start)
            }
            (Self::Disjoint { .. }, None) => {
                unreachable!("all types of a batch are disjoint or none")
            }
        }
    }

    /// The local id of each of `sources`, which have these `keys`, or all bits set if it has none.
    pub fn look_up(&mut self, queue: &mut Q, keys: Keys, sources: &Buffer<I>) -> Result<Buffer<I>> {
        match (self, keys.0) {
            (Self::Shared(map), _) => queue.lookup(map, sources),
            (Self::Disjoint { keys: map, .. }, Some(keys)) => {
                let keys = queue.finish(keys)?;
                let numbers = queue.lookup(map, &keys)?;
                arrays::cast(queue, &numbers)
            }
            (Self::Disjoint { .. }, None) => {
                unreachable!("all types of a batch are disjoint or none")
            }
        }
    }

    /// Splits the hop's new keys into nodes and seed numbers, and returns the number of nodes.
    pub fn end_hop(&mut self, queue: &mut Q) -> Result<Count> {
        if let Self::Disjoint {
            keys,
            id_bits,
            nodes,
            seed_numbers,
        } = self
        {
            let (before, after) = (nodes.count(), keys.ids.count());
            for (list, bits) in [(nodes, 0..*id_bits), (seed_numbers, *id_bits..64)] {
                queue.reserve(list, after.bound())?;
                queue.extract(&keys.ids, before, bits, list, before)?;
                list.set_count(after);
            }
        }
        Ok(self.nodes().count())
    }

    /// The nodes, and in disjoint mode their seed numbers.
    pub fn finish(self, queue: &mut Q) -> Result<(Buffer<I>, Option<Buffer<I>>)> {
        Ok(match self {
            Self::Shared(map) => (queue.finish(map.ids)?, None),
            Self::Disjoint {
                nodes,
                seed_numbers,
                ..
            } => (queue.finish(nodes)?, Some(queue.finish(seed_numbers)?)),
        })
    }
}

fn list_of<T: Id>(queue: &mut impl Queue, values: &[T], capacity: usize) -> Result<List<T>> {
    let mut list = queue.list(capacity.max(values.len()))?;
    queue.append(&mut list, View::Host(values))?;
    Ok(list)
}
