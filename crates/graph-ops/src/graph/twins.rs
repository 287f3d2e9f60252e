//! The two directions of each edge in a graph that was read as undirected.

use graph_core::{Buffer, Result, host};

/// Pairs each edge of a file with its *twin*: the reverse edge that was added for it.
#[derive(Debug)]
pub(crate) struct Twins {
    /// The first edge id and the twins of the file, and of each list that was appended to it.
    parts: Vec<(u64, Part)>,
}

impl Twins {
    /// The twins among that many `edges`, or none if the edges cannot come in pairs. Appended lists
    /// start at the ids `appended_at`.
    pub fn new(edges: usize, appended_at: &[u64], mut self_loops: Vec<u64>) -> Option<Self> {
        self_loops.sort_unstable();
        self_loops.dedup();
        let cuts = [&[0], appended_at, &[edges as u64]].concat();
        let part = |&[first, end]: &[u64; 2]| {
            let [from, to] = [first, end].map(|cut| self_loops.partition_point(|&it| it < cut));
            let own = self_loops.get(from..to)?.iter().map(|edge| edge - first);
            Some((first, Part::new(end.checked_sub(first)?, own.collect())?))
        };
        let parts = cuts.array_windows().map(part).collect::<Option<_>>()?;
        Some(Self { parts })
    }

    /// The id of the edge's twin. A self-loop is its own.
    pub fn of(&self, edge: u64) -> u64 {
        let (first, part) = &self.parts[self.parts.partition_point(|it| it.0 <= edge) - 1];
        first + part.twin(edge - first)
    }

    /// A mask of all edges in which an edge is hidden if `mask` hides it or its twin.
    pub fn hide_both(&self, mask: &[u8]) -> Result<Buffer<u8>> {
        let is_kept = |edge: usize| mask[edge] & mask[self.of(edge as u64) as usize];
        host::collect((0..mask.len()).map(is_kept)).map(Buffer::from)
    }
}

/// One list of edges, with ids from 0. Their reverses follow in the same order, and self-loops have
/// none. So only the ids of the self-loops need to be stored to get from either id to the other.
#[derive(Debug)]
struct Part {
    /// The number of the list's own edges.
    originals: u64,
    /// The ids of the self-loops, ascending.
    self_loops: Vec<u64>,
    /// For each self-loop, how many of the edges before it have a twin.
    twinned_before: Vec<u64>,
}

impl Part {
    fn new(edges: u64, self_loops: Vec<u64>) -> Option<Self> {
        let twice_originals = edges + self_loops.len() as u64;
        let originals = twice_originals / 2;
        let is_paired = twice_originals.is_multiple_of(2) && self_loops.last() < Some(&originals);
        let twinned_before = (0..).zip(&self_loops).map(|(loops, edge)| edge - loops);
        is_paired.then_some(Self {
            originals,
            twinned_before: twinned_before.collect(),
            self_loops,
        })
    }

    fn twin(&self, edge: u64) -> u64 {
        match edge.checked_sub(self.originals) {
            Some(rank) => rank + self.twinned_before.partition_point(|&it| it <= rank) as u64,
            None => match self.self_loops.binary_search(&edge) {
                Ok(_) => edge,
                Err(loops_before) => self.originals + edge - loops_before as u64,
            },
        }
    }
}
