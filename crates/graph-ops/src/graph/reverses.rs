//! Detecting relations that hold each other's edges reversed, without being declared as reverses.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use graph_core::{Backend, Buffer, Id, Key, Queue, Result, Tally};

use super::indexes::by_source;
use super::{Graph, Listed, Relation};

/// What [`Graph::reverse_ids`] has computed so far, for each pair of relations.
pub(super) type ReverseIds = Arc<Mutex<BTreeMap<[usize; 2], Buffer<u64>>>>;

impl<B: Backend, I: Id> Graph<B, I> {
    /// The relations that hold exactly the edges of `relation` reversed, in any order and with any
    /// ids. A symmetric relation is its own reverse, and so is in the list too.
    pub(crate) fn reverses_by_content(&self, relation: usize) -> Result<Vec<usize>> {
        let (forward, mut found) = (&self.relations[relation], Vec::new());
        let edges = forward.num_edges();
        for (number, other) in self.relations.iter().enumerate() {
            let could_be = other.leads_back(forward) && other.num_edges() == edges;
            let is_built = forward.reverse == Some(number);
            if is_built || could_be && other.checksums()?[0] == forward.checksums()?[1] {
                found.push(number);
            }
        }
        Ok(found)
    }

    /// The relations in which every edge is the reverse of an edge of `relation`, such as a reverse
    /// from which repeated edges were dropped. There are none within one node type.
    pub(crate) fn partial_reverses(
        &self,
        queue: &mut impl Queue,
        relation: usize,
    ) -> Result<&[usize]> {
        let (forward, mut found) = (&self.relations[relation], Vec::new());
        if let Some(known) = forward.partial_reverses.get() {
            return Ok(known);
        }
        for (number, other) in self.relations.iter().enumerate() {
            if other.src_type != other.dst_type && other.leads_back(forward) {
                self.ensure_whole(format_args!(
                    "finding out whether {:?} has reverses of the links, when no reverse relation is named,",
                    other.name
                ))?;
                let (pairs, mut is_part) = (forward.pair_index(queue, Listed::All)?, true);
                other.for_each_edge(|src, dst, _| {
                    is_part = is_part && pairs.contains(I::with_bits(dst), I::with_bits(src));
                })?;
                found.extend(is_part.then_some(number));
            }
        }
        Ok(forward.partial_reverses.get_or_init(|| found))
    }

    /// For each storage position of `reverse`, the position in `forward` of the edge that it is the
    /// reverse of. Parallel edges are matched in the order in which they are stored, or `by_time` if
    /// both relations have times.
    pub(super) fn counterparts(
        &self,
        queue: &mut impl Queue,
        [forward, reverse]: [usize; 2],
        by_time: bool,
    ) -> Result<Buffer<u64>> {
        let [forward, reverse] = [forward, reverse].map(|number| &self.relations[number]);
        let times = forward.attributes.times.as_ref();
        let (forward_times, reverse_times) = times
            .zip(reverse.attributes.times.as_ref())
            .filter(|_| by_time)
            .unzip();
        let (csr, num_sources) = (&forward.csr, self.node_types[forward.src_type].count);
        // Both lists of positions are ordered by the forward edge's source, and then destination.
        let sources = csr.entries.columns(queue)?;
        let order = by_source(queue, &csr.offsets, &sources, forward_times)?;
        let sources = queue.gather(&sources, &order)?;
        let there = queue.group(&sources, num_sources, &sources, Some(&order))?;
        let sources = reverse.csr.entries.columns(queue)?;
        let back = by_source(queue, &reverse.csr.offsets, &sources, reverse_times)?;
        let ranks = queue.tally(&back, back.len(), Tally::First)?;
        queue.gather(&there.edge_ids, &ranks)
    }

    /// For each edge id of `forward`, the id of its counterpart in `reverse`, on the host.
    pub(crate) fn reverse_ids(
        &self,
        queue: &mut impl Queue,
        [forward, reverse]: [usize; 2],
    ) -> Result<Buffer<u64>> {
        let known = || {
            self.reverse_ids
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        if let Some(ids) = known().get(&[forward, reverse]) {
            return Ok(ids.clone());
        }
        let mut ids = self.counterparts(queue, [reverse, forward], true)?;
        if let Some(by_position) = &self.relations[reverse].csr.entries.edge_ids(queue)? {
            ids = queue.gather(by_position, &ids)?;
        }
        let ids = self.relations[forward].by_id(queue, &ids)?;
        queue.wait()?;
        let ids = ids.download()?;
        known().insert([forward, reverse], ids.clone());
        Ok(ids)
    }
}

impl<I: Id> Relation<I> {
    /// Whether it has edges, and they join the node types of `forward` the other way.
    fn leads_back(&self, forward: &Self) -> bool {
        (self.dst_type, self.src_type) == (forward.src_type, forward.dst_type)
            && self.num_edges() > 0
    }

    /// Checksums of the edges as they are and reversed. Each is a sum of 64-bit hashes of the
    /// edges' ends, so it does not depend on the order of the edges.
    fn checksums(&self) -> Result<[u64; 2]> {
        if let Some(&sums) = self.checksums.get() {
            return Ok(sums);
        }
        let mut sums = [0; 2];
        self.for_each_edge(|src, dst, _| add_to_checksums(&mut sums, src, dst))?;
        Ok(*self.checksums.get_or_init(|| sums))
    }
}

pub(super) fn add_to_checksums(sums: &mut [u64; 2], src: u64, dst: u64) {
    for (sum, (from, to)) in sums.iter_mut().zip([(src, dst), (dst, src)]) {
        *sum = sum.wrapping_add(Key::new(from).at(to).bits());
    }
}
