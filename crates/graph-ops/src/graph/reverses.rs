//! Detecting relations that hold each other's edges reversed, without being declared as reverses.

use graph_core::{ArrayOps, Backend, Buffer, Id, Key, Result, Tally};

use super::{Graph, Relation};

impl<B: Backend, I: Id> Graph<B, I> {
    /// The relations that hold exactly the edges of `relation` reversed, in any order and with any
    /// ids. A symmetric relation is its own reverse, and so is in the list too.
    pub(crate) fn reverses_by_content(&self, relation: usize) -> Result<Vec<usize>> {
        let (forward, mut found) = (&self.relations[relation], Vec::new());
        let edges = forward.csr.num_entries();
        for (number, other) in self.relations.iter().enumerate() {
            let could_be = (other.dst_type, other.src_type) == (forward.src_type, forward.dst_type)
                && other.csr.num_entries() == edges
                && edges > 0;
            let is_built = forward.reverse == Some(number);
            if is_built || could_be && other.checksums()?[0] == forward.checksums()?[1] {
                found.push(number);
            }
        }
        Ok(found)
    }

    /// For each storage position of `reverse`, the position in `forward` of the edge that it is the
    /// reverse of. Parallel edges are matched in the order in which they are stored.
    pub(super) fn counterparts(
        &self,
        queue: &mut B::Queue,
        [forward, reverse]: [usize; 2],
    ) -> Result<Buffer<u64>> {
        let num_sources = self.node_types[self.relations[forward].src_type].count;
        let (forward, reverse) = (&self.relations[forward].csr, &self.relations[reverse].csr);
        // Both lists of positions are ordered by the forward edge's source, and then destination.
        let there = queue.group(forward.columns(), num_sources, forward.columns(), None)?;
        let back = queue.sort_groups(reverse.offsets(), reverse.columns())?;
        let ranks = queue.tally(&back, back.len(), Tally::First)?;
        queue.gather(&there.edge_ids, &ranks)
    }
}

impl<I: Id> Relation<I> {
    /// Checksums of the edges as they are and reversed. Each is a sum of 64-bit hashes of the
    /// edges' ends, so it does not depend on the order of the edges.
    fn checksums(&self) -> Result<[u64; 2]> {
        if let Some(&sums) = self.checksums.get() {
            return Ok(sums);
        }
        let mut sums = [0u64; 2];
        self.for_each_edge(|src, dst, _| {
            for (sum, (from, to)) in sums.iter_mut().zip([(src, dst), (dst, src)]) {
                *sum = sum.wrapping_add(Key::new(from).at(to).bits());
            }
        })?;
        Ok(*self.checksums.get_or_init(|| sums))
    }
}
