//! Counts the visits of one seed after another, and makes a batch of the most visited nodes.

use std::cmp::Reverse;
use std::sync::Arc;

use graph_core::walk::NO_EDGE;
use graph_core::{Count, Features, Id, IdMap, Queue, Result, check, host};

use crate::batch::{Edges, Offsets};
use crate::builder::gather;
use crate::graph::NodeType;
use crate::{Batch, Block, SampledEdges, SampledNodes};

pub(super) struct Visits<I> {
    most_neighbors: usize,
    /// The current seed's visits, and room for their counts.
    visited: Vec<I>,
    counted: Vec<Reverse<(i64, I)>>,
    /// The neighbours of the earlier seeds, with their counts and where each seed's start.
    neighbors: Vec<I>,
    counts: Vec<i64>,
    offsets: Vec<u64>,
}

impl<I: Id> Visits<I> {
    pub fn new(most_neighbors: usize) -> Self {
        Self {
            most_neighbors,
            visited: Vec::new(),
            counted: Vec::new(),
            neighbors: Vec::new(),
            counts: Vec::new(),
            offsets: vec![0],
        }
    }

    /// Makes room for more `seeds`, each of which makes up to this many `visits`.
    pub fn reserve(&mut self, seeds: usize, visits: usize) -> Result<()> {
        let more = seeds * visits.min(self.most_neighbors);
        host::reserve(&mut self.neighbors, more)?;
        host::reserve(&mut self.counts, more)
    }

    #[inline]
    pub fn add(&mut self, node: I) {
        self.visited.push(node);
    }

    pub fn end_seed(&mut self) {
        self.visited.sort_unstable();
        let runs = self.visited.chunk_by(|one, other| one == other);
        self.counted
            .extend(runs.map(|run| Reverse((run.len() as i64, run[0]))));
        if self.counted.len() > self.most_neighbors {
            self.counted.select_nth_unstable(self.most_neighbors);
            self.counted.truncate(self.most_neighbors);
        }
        self.counted.sort_unstable();
        for Reverse((count, node)) in self.counted.drain(..) {
            self.neighbors.push(node);
            self.counts.push(count);
        }
        self.offsets.push(self.neighbors.len() as u64);
        self.visited.clear();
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
