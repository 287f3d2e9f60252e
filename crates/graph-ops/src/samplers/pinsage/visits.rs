//! Counts the visits of one seed after another, and makes a batch of the most visited nodes.

use std::cmp::Reverse;
use std::iter::repeat_n;
use std::sync::Arc;

use graph_core::walk::NO_EDGE;
use graph_core::{Count, Features, Id, IdMap, Queue, Result, check, host};

use crate::batch::{Edges, Offsets};
use crate::builder::gather;
use crate::graph::NodeType;
use crate::{Batch, Block, SampledEdges, SampledNodes};

/// The table has at least this many slots for each visit, so that few searches take a second look.
const SLOTS_PER_VISIT: usize = 4;
/// This many comparisons without branches take about as long as the shortest selection.
const FEW_COMPARISONS: usize = 256;

pub(super) struct Visits<I> {
    most_neighbors: usize,
    /// The first `len` are the current seed's visits.
    visited: Vec<I>,
    len: usize,
    /// A hash table of nodes and their counts, in which a count of 0 marks a free slot. It is empty
    /// between seeds.
    table: Vec<(I, i64)>,
    /// Room for the numbers of the slots that are in use, and for their counts and nodes as one number.
    used: Vec<usize>,
    ranks: Vec<u128>,
    /// The neighbours of the earlier seeds, with their counts and where each seed's start.
    neighbors: Vec<I>,
    counts: Vec<i64>,
    offsets: Vec<u64>,
}

impl<I: Id> Visits<I> {
    /// For this many `seeds`, each of which makes up to `most_visits`.
    pub fn new(most_visits: usize, most_neighbors: usize, seeds: usize) -> Result<Self> {
        let slots = (most_visits * SLOTS_PER_VISIT).next_power_of_two();
        let mut visits = Self {
            most_neighbors,
            visited: host::collect(repeat_n(I::zeroed(), most_visits))?,
            len: 0,
            table: host::collect(repeat_n((I::zeroed(), 0), slots))?,
            used: host::collect(repeat_n(0, most_visits))?,
            ranks: Vec::new(),
            neighbors: Vec::new(),
            counts: Vec::new(),
            offsets: vec![0],
        };
        let most_edges = seeds.saturating_mul(most_visits.min(most_neighbors));
        host::reserve(&mut visits.neighbors, most_edges)?;
        host::reserve(&mut visits.counts, most_edges)?;
        Ok(visits)
    }

    /// Adds `node` if it `was_reached`, without a branch that would be mispredicted.
    #[inline]
    pub fn add(&mut self, node: I, was_reached: bool) {
        self.visited[self.len] = node;
        self.len += usize::from(was_reached);
    }

    pub fn end_seed(&mut self) {
        let (table, used, mut distinct) = (&mut self.table[..], &mut self.used[..], 0);
        let last = table.len() - 1;
        for &node in &self.visited[..std::mem::take(&mut self.len)] {
            let mut slot = (node.bits().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize & last;
            // The minimum makes this one branch, which is seldom taken.
            while (table[slot].0.bits() ^ node.bits()).min(table[slot].1 as u64) != 0 {
                slot = (slot + 1) & last;
            }
            used[distinct] = slot;
            distinct += usize::from(table[slot].1 == 0);
            table[slot] = (node, table[slot].1 + 1);
        }
        self.ranks.extend(used[..distinct].iter().map(|&slot| {
            let (node, count) = (table[slot].0, std::mem::take(&mut table[slot].1));
            (count as u128) << 64 | u128::from(node.bits())
        }));
        let kept = self.most_neighbors.min(distinct);
        sort_largest(&mut self.ranks, kept);
        for rank in self.ranks.drain(..).take(kept) {
            self.neighbors.push(I::with_bits(rank as u64));
            self.counts.push((rank >> 64) as i64);
        }
        self.offsets.push(self.neighbors.len() as u64);
    }

    /// The batch of `seeds` of this type, which are the loader's `inputs`.
    pub fn into_batch(
        mut self,
        queue: &mut impl Queue,
        node_type: &NodeType,
        (seeds, inputs): (Vec<I>, Vec<usize>),
        gathers: bool,
    ) -> Result<Batch<I>> {
        let (num_seeds, num_edges) = (seeds.len(), self.neighbors.len());
        check::fits_id::<I>("seeds", num_seeds)?;
        // Without walks, no seed has been ended.
        self.offsets.resize(num_seeds + 1, 0);
        let seeds = queue.place("seeds", &seeds.into())?;
        let offsets = queue.place("offsets", &self.offsets.into())?;
        let neighbors = queue.place("neighbors", &self.neighbors.into())?;
        let mut map = IdMap::new(
            queue.convert(&seeds)?,
            Some(node_type.count),
            num_seeds + num_edges,
        );
        let mut sources = queue.convert(&neighbors)?;
        queue.intern(&mut map, &mut sources, Count::Exact(0))?;
        let ids = queue.finish(map.ids)?;
        let edges = Edges {
            src: queue.finish(sources)?,
            dst: queue.repeat(&offsets, num_edges)?,
            ids: queue.place("edge_ids", &vec![NO_EDGE; num_edges].into())?,
        };
        let counts = Features::list(queue.place("counts", &self.counts.into())?)?;
        let features = gather(queue, &node_type.features, gathers.then_some(&ids))?;
        queue.wait()?;
        let block = Block {
            src_nodes: ids.clone(),
            dst_nodes: seeds.clone(),
            edges: edges.clone(),
            first_edge: Some(0),
            first_row: 0,
            offsets: Offsets::Stored(offsets),
        };
        let name = || Arc::clone(&node_type.name);
        Ok(Batch {
            node_types: vec![SampledNodes {
                name: name(),
                counts: vec![num_seeds, ids.len()],
                ids,
                seeds,
                seed_numbers: None,
                features,
            }],
            relations: vec![SampledEdges {
                name: "visits".into(),
                types: [name(), name()],
                edges,
                blocks: vec![block],
                features: vec![("counts".into(), counts)],
                times: None,
                is_by_hop: true,
                reduced: None,
            }],
            inputs,
            labels: None,
            pairs: None,
            cutoffs: None,
        })
    }
}

/// Moves the `count` largest of `values` to the front, in falling order.
fn sort_largest(values: &mut [u128], count: usize) {
    if count.saturating_mul(values.len()) > FEW_COMPARISONS {
        values.select_nth_unstable_by_key(count - 1, |&value| Reverse(value));
        return values[..count].sort_unstable_by_key(|&value| Reverse(value));
    }
    for at in 1..values.len() {
        let mut value = values[at];
        for leader in &mut values[..at.min(count)] {
            (*leader, value) = (value.max(*leader), value.min(*leader));
        }
        values[at] = value;
    }
}
