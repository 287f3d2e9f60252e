//! GraphSAINT's norms, which undo the bias of drawing some nodes and edges more often than others.

use graph_core::host::HostMemory;
use graph_core::{Backend, Buffer, Features, Id, Result};

use super::{SaintSampler, ensure_count};
use crate::graph::Relation;
use crate::loader::KeyPurpose;

/// What stands for a node's count of 0, and for an edge's norm of 0 / 0.
const IF_UNSEEN: f64 = 0.1;
const LARGEST_EDGE_NORM: f64 = 10_000.0;
/// The limit on the coverage, and on the steps of an epoch.
const MOST_PASSES: usize = 1_000_000;

impl<B: Backend, I: Id> SaintSampler<B, I> {
    /// This sampler with the `f32` tables `node_norm` and `edge_norm` on its [graph](Self::graph), so
    /// that every batch has their rows. A model multiplies its loss by the first, and its messages by
    /// the second.
    ///
    /// It samples whole epochs of `steps` batches, apart from those of any loader, until they have
    /// held `coverage` times the graph's `N` nodes. Of these `S` batches, let `C` count those that
    /// have a node or an edge. Then `node_norm` is `S / (N × C(node))`, with 0.1 for a count of 0. And
    /// `edge_norm` is `C(destination) / C(edge)`, but at most 10,000, and 0.1 for 0 / 0.
    ///
    /// # Errors
    ///
    /// `BadOption` unless `coverage` and `steps` are from 1 to a million.
    pub fn with_norms(mut self, coverage: usize, steps: usize) -> Result<Self> {
        fn tables<'a>(
            owners: impl Iterator<Item = &'a str>,
            name: &'a str,
            norms: Vec<Buffer<f32>>,
        ) -> Result<Vec<(&'a str, &'a str, Features)>> {
            let named = |(owner, values)| Ok((owner, name, Features::list(values)?));
            owners.zip(norms).map(named).collect()
        }
        let ([of_nodes, of_edges], graph) = (self.norms(coverage, steps)?, &self.graph);
        self.graph = graph.with_tables(
            tables(
                graph.node_types().map(|it| it.name()),
                "node_norm",
                of_nodes,
            )?,
            tables(graph.relations().map(|it| it.name()), "edge_norm", of_edges)?,
        )?;
        Ok(self)
    }

    /// The norms of each node type and of each relation, on the host.
    #[doc(hidden)]
    pub fn norms(&self, coverage: usize, steps: usize) -> Result<[Vec<Buffer<f32>>; 2]> {
        ensure_count("coverage", coverage, MOST_PASSES)?;
        ensure_count("steps", steps, MOST_PASSES)?;
        let (graph, zeros) = (&self.graph, HostMemory::<u64>::zeroed);
        let of_nodes = graph.node_types.iter().map(|it| zeros(it.count));
        let mut of_nodes = of_nodes.collect::<Result<Vec<_>>>()?;
        let of_edges = graph.relations.iter().map(|it| zeros(num_edge_ids(it)?));
        let mut of_edges = of_edges.collect::<Result<Vec<_>>>()?;

        let purpose = KeyPurpose::SaintNorms;
        let loader = Self {
            purpose,
            gathers: false,
            ..self.clone()
        }
        .loader(steps)?;
        let (mut epochs, mut missing) = (0, coverage.saturating_mul(graph.num_nodes()));
        while missing > 0 {
            for batch in loader.epoch(epochs) {
                let batch = batch?;
                missing = missing.saturating_sub(batch.num_nodes());
                for (nodes, counts) in batch.node_types().iter().zip(&mut of_nodes) {
                    count(nodes.ids(), counts)?;
                }
                for (edges, counts) in batch.relations().iter().zip(&mut of_edges) {
                    count(edges.edge_ids(), counts)?;
                }
            }
            epochs += 1;
        }

        let (batches, nodes) = (epochs as f64 * steps as f64, graph.num_nodes() as f64);
        let node_norms = of_nodes.iter().map(|counts| {
            let norm = |&count: &u64| (batches / (nodes * (count as f64).max(IF_UNSEEN))) as f32;
            graph_core::host::collect(counts.iter().map(norm)).map(Buffer::from)
        });
        let edge_norms = (graph.relations.iter().zip(&of_edges))
            .map(|(relation, counts)| edge_norms(relation, &of_nodes[relation.dst_type], counts));
        Ok([
            node_norms.collect::<Result<_>>()?,
            edge_norms.collect::<Result<_>>()?,
        ])
    }
}

fn count<T: Id>(ids: &Buffer<T>, counts: &mut [u64]) -> Result<()> {
    ids.to_host()?
        .iter()
        .for_each(|id| counts[id.bits() as usize] += 1);
    Ok(())
}

/// One more than the largest edge id, which a matrix of the user's may have chosen freely.
fn num_edge_ids<I: Id>(relation: &Relation<I>) -> Result<usize> {
    let mut bound = 0;
    relation.for_each_edge(|_, _, id| bound = bound.max(id as usize + 1))?;
    Ok(bound)
}

fn edge_norms<I: Id>(
    relation: &Relation<I>,
    of_nodes: &[u64],
    of_edges: &[u64],
) -> Result<Buffer<f32>> {
    let mut norms = HostMemory::<f32>::zeroed(of_edges.len())?;
    let by_id = &mut *norms;
    relation.for_each_edge(|_, dst, id| {
        let ratio = of_nodes[dst as usize] as f64 / of_edges[id as usize] as f64;
        by_id[id as usize] = if ratio.is_nan() {
            IF_UNSEEN
        } else {
            ratio.min(LARGEST_EDGE_NORM)
        } as f32;
    })?;
    Ok(norms.into())
}
