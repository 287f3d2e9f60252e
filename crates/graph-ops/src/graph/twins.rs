//! The two directions of each edge in a graph that was read as undirected.

use std::sync::Arc;

use graph_core::{Buffer, Id, Result, ensure};

use super::Relation;

/// Pairs each edge of a file with its *twin*: the reverse edge that was added for it.
///
/// The reverses follow the file's edges in the same order, and self-loops have none. So only the
/// ids of the self-loops need to be stored to get from either id to the other.
#[derive(Debug)]
pub(crate) struct Twins {
    /// The number of the file's own edges.
    originals: u64,
    /// The ids of the self-loops, ascending.
    self_loops: Vec<u64>,
    /// For each self-loop, how many of the edges before it have a twin.
    twinned_before: Vec<u64>,
}

impl Twins {
    /// The id of the edge's twin. A self-loop is its own.
    pub fn of(&self, edge: u64) -> u64 {
        match edge.checked_sub(self.originals) {
            Some(rank) => rank + self.twinned_before.partition_point(|&it| it <= rank) as u64,
            None => match self.self_loops.binary_search(&edge) {
                Ok(_) => edge,
                Err(loops_before) => self.originals + edge - loops_before as u64,
            },
        }
    }

    /// A mask of all edges in which an edge is hidden if `mask` hides it or its twin.
    pub fn hide_both(&self, mask: &[u8]) -> Buffer<u8> {
        let is_kept = |edge: u64| mask[edge as usize] & mask[self.of(edge) as usize];
        Vec::from_iter((0..mask.len() as u64).map(is_kept)).into()
    }
}

impl<I: Id> Relation<I> {
    /// The twins of its edges, if it was read as undirected.
    pub fn twins(&self) -> Result<Option<Arc<Twins>>> {
        if !self.undirected || self.twins.get().is_some() {
            return Ok(self.twins.get().cloned());
        }
        let edge_ids = self.csr.edge_ids().map(Buffer::to_host).transpose()?;
        let mut self_loops = Vec::new();
        self.for_each_edge(|src, dst, position| {
            if src == dst {
                self_loops.push(
                    edge_ids
                        .as_ref()
                        .map_or(position as u64, |ids| ids[position]),
                );
            }
        })?;
        self_loops.sort_unstable();
        self_loops.dedup();
        let twice_originals = (self.csr.num_entries() + self_loops.len()) as u64;
        let originals = twice_originals / 2;
        ensure!(
            self.consecutive_ids
                && twice_originals.is_multiple_of(2)
                && self_loops.last() < Some(&originals),
            Format,
            "the store says that {:?} is undirected, but its edges do not come in pairs",
            self.name
        );
        let twinned_before = (0..).zip(&self_loops).map(|(loops, edge)| edge - loops);
        let twins = Twins {
            originals,
            twinned_before: twinned_before.collect(),
            self_loops,
        };
        Ok(Some(Arc::clone(self.twins.get_or_init(|| Arc::new(twins)))))
    }
}
