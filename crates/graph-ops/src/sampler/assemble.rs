//! The way from sampled edges to a batch: exact sizes, the kind of subgraph, and features.

use std::sync::Arc;

use graph_core::{ArrayOps, Backend, Buffer, Cores, Id, MemoryOps, Queue, Result, Side};

use super::hops::{Marks, Sampled};
use super::{NeighborSampler, Subgraph};
use crate::arrays::{counting, join};
use crate::batch::{Batch, Block, Edges, Offsets, Pairs, SampledEdges, SampledNodes};
use crate::graph::NamedFeatures;
use crate::seeds::Request;

impl<B: Backend, I: Id> NeighborSampler<B, I> {
    pub(super) fn assemble(
        &self,
        queue: &mut B::Queue,
        request: Request<I>,
        mut batch: Sampled<I, B::Queue>,
    ) -> Result<Batch<I>> {
        let graph = &self.graph;
        let (pairs, labels) = (pairs(queue, &request)?, labels(queue, &request)?);
        let picks = std::mem::take(&mut batch.picks).into_iter();
        let sampled = picks
            .map(|picks| Edges::finish(queue, picks))
            .collect::<Result<Vec<_>>>()?;
        let edges = (0..sampled.len()).map(|relation| match self.subgraph {
            Subgraph::Sampled => Ok(sampled[relation].clone()),
            Subgraph::Bidirectional => self.bidirectional(queue, &sampled, relation),
            Subgraph::Induced => self.induced(queue, &mut batch, relation),
        });
        let edges = edges.collect::<Result<Vec<_>>>()?;

        let mut node_types = Vec::with_capacity(graph.node_types.len());
        for ((node_type, nodes), counts) in graph
            .node_types
            .iter()
            .zip(batch.nodes)
            .zip(batch.node_counts)
        {
            let (ids, seed_numbers) = nodes.finish(queue)?;
            node_types.push(SampledNodes {
                name: Arc::clone(&node_type.name),
                counts: counts
                    .into_iter()
                    .map(|count| queue.resolve(count))
                    .collect::<Result<_>>()?,
                features: gather(queue, &node_type.features, &ids)?,
                ids,
                seed_numbers,
            });
        }

        let is_by_hop = self.subgraph == Subgraph::Sampled;
        let (mut relations, derive_offsets) =
            (Vec::with_capacity(edges.len()), self.derive_offsets());
        for (number, (marks, edges)) in batch.marks.into_iter().zip(edges).enumerate() {
            let relation = &graph.relations[number];
            let (sources, destinations) = (
                &node_types[relation.src_type],
                &node_types[relation.dst_type],
            );
            let block = |(hop, marks): (usize, Marks)| {
                let span = queue.resolve(marks.edges[0])?..queue.resolve(marks.edges[1])?;
                Ok(Block {
                    src_nodes: sources.ids.slice(0..sources.counts[hop + 1])?,
                    dst_nodes: destinations.ids.slice(0..destinations.counts[hop])?,
                    first_edge: is_by_hop.then_some(span.start),
                    edges: sampled[number].slice(span)?,
                    first_row: queue.resolve(marks.first_row)?,
                    offsets: match marks.offsets {
                        Some(offsets) => Offsets::Stored(queue.finish(offsets)?),
                        None => derive_offsets.clone(),
                    },
                })
            };
            relations.push(SampledEdges {
                name: Arc::clone(&relation.name),
                types: [&sources.name, &destinations.name].map(Arc::clone),
                blocks: marks
                    .into_iter()
                    .enumerate()
                    .map(block)
                    .collect::<Result<_>>()?,
                features: gather(queue, &relation.features, &edges.ids)?,
                edges,
                is_by_hop,
            });
        }
        queue.wait()?;
        Ok(Batch {
            node_types,
            relations,
            inputs: request.inputs,
            labels,
            pairs,
        })
    }

    /// Finds a block's offsets from its destinations, for the few callers who ask.
    fn derive_offsets(&self) -> Offsets<I> {
        let backend = self.graph.backend.clone();
        Offsets::Derived(Arc::new(move |block| {
            let (queue, rows) = (&mut backend.queue(Cores::All)?, block.rows());
            let sorted = graph_core::check::widen(queue, block.dst())?;
            let rows = join(queue, &[counting(rows.start as u64, rows.len() + 1)])?;
            let offsets = queue.search(&sorted, &rows, Side::Left)?;
            queue.wait().map(|()| offsets)
        }))
    }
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
