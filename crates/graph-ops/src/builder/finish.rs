//! Turns drawn edges into a batch: exact sizes, the kind of subgraph, and features.

use std::sync::Arc;

use graph_core::{ArrayOps, Backend, Buffer, Cores, Id, MemoryOps, Queue, Result, Side};

use super::partial::{HopRange, PartialBatch};
use super::subgraph::{Subgraph, bidirectional, induced};
use super::{BatchBuilder, LastHop, remote, times};
use crate::Graph;
use crate::arrays::{counting, join};
use crate::batch::{Batch, Block, Edges, Offsets, Pairs, SampledEdges, SampledNodes};
use crate::graph::NamedFeatures;
use crate::seeds::Request;

impl<B: Backend, I: Id> BatchBuilder<'_, B, I> {
    /// Waits for the backend, and gives the batches with the edges that `subgraph` asks for. With
    /// `gathers`, they have the rows of the graph's tables.
    pub fn finish(mut self, subgraph: Subgraph, gathers: bool) -> Result<Vec<Batch<I>>> {
        let (graph, queue) = (self.graph, &mut self.queue);
        // These need no count, so a GPU can start on them before the wait for the counts.
        let of_inputs = |batch: &PartialBatch<_, _>| {
            Ok((
                pairs(queue, &batch.request)?,
                labels(queue, &batch.request)?,
            ))
        };
        let of_inputs: Vec<_> = self.batches.iter().map(of_inputs).collect::<Result<_>>()?;
        let batches = self.batches.into_iter().zip(of_inputs);
        let batches = batches.map(|(batch, (pairs, labels))| {
            Ok(Batch {
                pairs,
                labels,
                ..assemble(queue, graph, batch, (subgraph, self.last_hop), gathers)?
            })
        });
        let mut batches = batches.collect::<Result<Vec<_>>>()?;
        if let Some(shards) = &graph.shards {
            remote::fetch_features(queue, (&graph.backend, shards), &mut batches)?;
        }
        queue.wait().map(|()| batches)
    }
}

/// The batch without its pairs and labels.
fn assemble<I: Id, Q: Queue>(
    queue: &mut Q,
    graph: &Graph<impl Backend, I>,
    batch: PartialBatch<I, Q>,
    (subgraph, last_hop): (Subgraph, Option<&LastHop>),
    gathers: bool,
) -> Result<Batch<I>> {
    let mut node_types = Vec::with_capacity(graph.node_types.len());
    for (node_type, nodes) in graph.node_types.iter().zip(batch.nodes) {
        let ids = queue.finish(nodes.map.ids)?;
        let seed_numbers = nodes.map.seed_numbers.map(|list| queue.finish(list));
        let counts = nodes.counts.into_iter().map(|count| queue.resolve(count));
        node_types.push(SampledNodes {
            name: Arc::clone(&node_type.name),
            counts: counts.collect::<Result<_>>()?,
            seeds: nodes.seeds,
            features: gather(queue, &node_type.features, gathers.then_some(&ids))?,
            seed_numbers: seed_numbers.transpose()?,
            ids,
        });
    }

    let (mut sampled, mut hops) = (Vec::new(), Vec::new());
    for drawn in batch.relations {
        sampled.push(Edges::finish(queue, drawn.picks)?);
        hops.push((drawn.hops, drawn.unnumbered, drawn.times));
    }
    let edges = match subgraph {
        Subgraph::Sampled => sampled.clone(),
        Subgraph::Induced | Subgraph::InducedByBlocks => {
            induced(queue, graph, &node_types, &batch.filter)?
        }
        Subgraph::Bidirectional => {
            let both_ways =
                |(number, edges)| bidirectional(queue, edges, &sampled[graph.reverse_of(number)?]);
            sampled
                .iter()
                .enumerate()
                .map(both_ways)
                .collect::<Result<_>>()?
        }
    };

    let is_by_hop = subgraph == Subgraph::Sampled;
    let are_whole = times::are_whole(graph, &batch.request);
    let derived_offsets = derived_offsets(graph.backend.clone());
    let mut relations = Vec::with_capacity(edges.len());
    for (number, ((hops, unnumbered, sent_times), edges)) in hops.into_iter().zip(edges).enumerate()
    {
        let relation = &graph.relations[number];
        let sources = &node_types[relation.src_type];
        let destinations = &node_types[relation.dst_type];
        let reduced = last_hop.zip(unnumbered).map(|(last_hop, picks)| {
            let picks = (&edges, Edges::finish(queue, picks)?);
            last_hop.reduce(
                queue,
                (number, batch.layout),
                [sources, destinations],
                picks,
            )
        });
        let reduced = reduced.transpose()?.flatten();
        let mut end = 0;
        let block = |(hop, range): (usize, HopRange)| {
            let start = std::mem::replace(&mut end, queue.resolve(range.end)?);
            Ok(Block {
                src_nodes: sources.ids.slice(0..sources.counts[hop + 1])?,
                dst_nodes: match hop {
                    0 => destinations.seeds.clone(),
                    _ => destinations.ids.slice(0..destinations.counts[hop])?,
                },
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
            features: gather(
                queue,
                graph.edge_tables(number),
                gathers.then_some(&edges.ids),
            )?,
            times: times::edge_times(graph, (number, are_whole), (&edges, sent_times), sources),
            edges,
            is_by_hop,
            reduced,
        });
    }
    Ok(Batch {
        node_types,
        relations,
        cutoffs: times::cutoffs(graph, &batch.request),
        inputs: batch.request.inputs,
        labels: None,
        pairs: None,
    })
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
    let Some(pairs) = &request.pairs else {
        return Ok(None);
    };
    let [src, dst] = &pairs.ends;
    Ok(Some(Pairs {
        relation: Arc::clone(&pairs.relation),
        src: queue.place("src", &src.into())?,
        dst: queue.place("dst", &dst.into())?,
        valid: queue.place("valid", &(&pairs.valid).into())?,
        num_positive: request.inputs.len(),
    }))
}

fn labels<I: Id>(
    queue: &mut impl Queue,
    request: &Request<I>,
) -> Result<Option<graph_core::Features>> {
    let Some(labels) = &request.labels else {
        return Ok(None);
    };
    let rows: Vec<u64> = request.inputs.iter().map(|&input| input as u64).collect();
    let rows = queue.place("inputs", &rows.into())?;
    labels.gather(queue, &rows)
}

/// The given `rows` of each table, or no tables without them.
pub(crate) fn gather<'a, P: Id>(
    queue: &mut impl Queue,
    tables: impl IntoIterator<Item = &'a (Arc<str>, graph_core::Features)>,
    rows: Option<&Buffer<P>>,
) -> Result<NamedFeatures> {
    let Some(rows) = rows else {
        return Ok(Vec::new());
    };
    let mut gathered = Vec::new();
    for (name, table) in tables {
        gathered.extend(
            table
                .gather(queue, rows)?
                .map(|rows| (Arc::clone(name), rows)),
        );
    }
    Ok(gathered)
}
