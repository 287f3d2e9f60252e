//! Turns drawn edges into a batch: exact sizes, the kind of subgraph, and features.

use std::sync::Arc;

use graph_core::{ArrayOps, Backend, Buffer, Cores, Id, MemoryOps, Queue, Result, Side};

use super::subgraph::{Subgraph, bidirectional, induced};
use super::{BatchBuilder, HopRange};
use crate::arrays::{counting, join};
use crate::batch::{Batch, Block, Edges, Offsets, Pairs, SampledEdges, SampledNodes};
use crate::graph::NamedFeatures;
use crate::seeds::Request;

impl<B: Backend, I: Id> BatchBuilder<'_, B, I> {
    /// Waits for the backend, and gives the batch with the edges that `subgraph` asks for.
    pub fn finish(mut self, subgraph: Subgraph) -> Result<Batch<I>> {
        let (graph, queue) = (self.graph, &mut self.queue);
        let (pairs, labels) = (pairs(queue, &self.request)?, labels(queue, &self.request)?);
        let (mut sampled, mut hops) = (Vec::new(), Vec::new());
        for drawn in self.relations {
            sampled.push(Edges::finish(queue, drawn.picks)?);
            hops.push(drawn.hops);
        }
        let edges = graph
            .relations
            .iter()
            .enumerate()
            .map(|(number, relation)| match subgraph {
                Subgraph::Sampled => Ok(sampled[number].clone()),
                Subgraph::Bidirectional => {
                    bidirectional(queue, &sampled[number], &sampled[graph.reverse_of(number)?])
                }
                Subgraph::Induced => {
                    induced(queue, (number, relation), &mut self.nodes, &self.filter)
                }
            });
        let edges = edges.collect::<Result<Vec<_>>>()?;

        let mut node_types = Vec::with_capacity(graph.node_types.len());
        let found = self.nodes.into_iter().zip(self.node_counts);
        for (node_type, (nodes, counts)) in graph.node_types.iter().zip(found) {
            let (ids, seed_numbers) = nodes.finish(queue)?;
            let counts = counts.into_iter().map(|count| queue.resolve(count));
            node_types.push(SampledNodes {
                name: Arc::clone(&node_type.name),
                counts: counts.collect::<Result<_>>()?,
                features: gather(queue, &node_type.features, &ids)?,
                ids,
                seed_numbers,
            });
        }

        let is_by_hop = subgraph == Subgraph::Sampled;
        let derived_offsets = derived_offsets(graph.backend.clone());
        let mut relations = Vec::with_capacity(edges.len());
        for (number, (hops, edges)) in hops.into_iter().zip(edges).enumerate() {
            let relation = &graph.relations[number];
            let sources = &node_types[relation.src_type];
            let destinations = &node_types[relation.dst_type];
            let mut end = 0;
            let block = |(hop, range): (usize, HopRange)| {
                let start = std::mem::replace(&mut end, queue.resolve(range.end)?);
                Ok(Block {
                    src_nodes: sources.ids.slice(0..sources.counts[hop + 1])?,
                    dst_nodes: destinations.ids.slice(0..destinations.counts[hop])?,
                    first_edge: is_by_hop.then_some(start),
                    edges: sampled[number].slice(start..end)?,
                    first_row: queue.resolve(range.first_row)?,
                    offsets: match range.offsets {
                        Some(offsets) => Offsets::Stored(queue.finish(offsets)?),
                        None => derived_offsets.clone(),
                    },
                })
            };
            let blocks = hops.into_iter().enumerate().map(block);
            relations.push(SampledEdges {
                name: Arc::clone(&relation.name),
                types: [&sources.name, &destinations.name].map(Arc::clone),
                blocks: blocks.collect::<Result<_>>()?,
                features: gather(queue, &relation.features, &edges.ids)?,
                edges,
                is_by_hop,
            });
        }
        queue.wait()?;
        Ok(Batch {
            node_types,
            relations,
            inputs: self.request.inputs,
            labels,
            pairs,
        })
    }
}

/// Finds a block's offsets from its destinations, for the few callers who ask.
fn derived_offsets<I: Id>(backend: impl Backend) -> Offsets<I> {
    Offsets::Derived(Arc::new(move |block| {
        let (queue, rows) = (&mut backend.queue(Cores::All)?, block.rows());
        let sorted = graph_core::check::widen(queue, block.dst())?;
        let rows = join(queue, &[counting(rows.start as u64, rows.len() + 1)])?;
        let offsets = queue.search(&sorted, &rows, Side::Left)?;
        queue.wait().map(|()| offsets)
    }))
}

fn pairs<I: Id>(queue: &mut impl Queue, request: &Request<I>) -> Result<Option<Pairs<I>>> {
    let Some((relation, [src, dst])) = &request.pairs else {
        return Ok(None);
    };
    Ok(Some(Pairs {
        relation: Arc::clone(relation),
        src: queue.place("src", &src.into())?,
        dst: queue.place("dst", &dst.into())?,
        num_positive: request.inputs.len(),
    }))
}

fn labels<I>(queue: &mut impl Queue, request: &Request<I>) -> Result<Option<graph_core::Features>> {
    let Some(labels) = &request.labels else {
        return Ok(None);
    };
    let rows: Vec<u64> = request.inputs.iter().map(|&input| input as u64).collect();
    let rows = queue.place("inputs", &rows.into())?;
    labels.gather(queue, &rows)
}

fn gather<P: Id>(
    queue: &mut impl Queue,
    tables: &NamedFeatures,
    rows: &Buffer<P>,
) -> Result<NamedFeatures> {
    let mut gathered = Vec::with_capacity(tables.len());
    for (name, table) in tables {
        gathered.extend(
            table
                .gather(queue, rows)?
                .map(|rows| (Arc::clone(name), rows)),
        );
    }
    Ok(gathered)
}
