//! A walk sampler whose options are checked, and whose relations are ready.

use std::sync::Arc;

use graph_core::walk::{Node2Vec, Walk, Walked};
use graph_core::{Backend, Buffer, Id, Key, Queue, Result, ensure};

use super::WalkSampler;
use crate::graph::{Orientation, Relation};
use crate::seeds::checked_ids;

#[derive(Debug)]
pub struct Walker<B: Backend, I: Id> {
    pub sampler: WalkSampler<B, I>,
    /// The type of the starts, and then the type that each relation of the path leads to.
    pub node_types: Vec<usize>,
    path: Vec<Arc<Relation<I>>>,
    /// For node2vec, the only relation of the path with sorted rows.
    sorted: Option<Arc<Relation<I>>>,
}

impl<B: Backend, I: Id> Walker<B, I> {
    pub fn new(sampler: &WalkSampler<B, I>) -> Result<Self> {
        let (graph, mut metapath) = (&sampler.graph, sampler.metapath.clone());
        graph.mapped_files.ensure_unchanged()?;
        if metapath.is_empty() {
            let count = graph.relations.len();
            ensure!(
                count == 1,
                BadOption,
                "the graph has {count} relations, so a walk needs a metapath"
            );
            metapath.push(0);
        }
        let node_types = chained(sampler, &metapath)?;
        if sampler.node2vec.is_some() {
            metapath.dedup();
            ensure!(
                metapath.len() == 1 && node_types[0] == node_types[1],
                BadOption,
                "node2vec needs one relation within one node type"
            );
        }
        let (rows, sorted) = match sampler.backward {
            true => (Orientation::Incoming, Orientation::SortedIncoming),
            false => (Orientation::Outgoing, Orientation::Outgoing),
        };
        let path = metapath.iter().map(|&number| graph.oriented(number, rows));
        let sorted = sampler
            .node2vec
            .map(|_| graph.oriented(metapath[0], sorted));
        Ok(Self {
            sampler: sampler.clone(),
            node_types,
            path: path.collect::<Result<_>>()?,
            sorted: sorted.transpose()?,
        })
    }

    /// The number of nodes at which a walk can start.
    pub fn num_starts(&self) -> usize {
        self.sampler.graph.node_types[self.node_types[0]].count
    }

    /// The list called `name` on the host. Each of it must be such a node.
    pub fn checked_starts(&self, name: &str, starts: &Buffer<I>) -> Result<Buffer<I>> {
        let things = match &self.sampler.graph.node_types[..] {
            [_] => "nodes".into(),
            types => format!("nodes of the type {:?}", types[self.node_types[0]].name),
        };
        checked_ids(name, starts, self.num_starts(), &things)
    }

    pub fn walk(&self, queue: &mut impl Queue, starts: Vec<I>, key: Key) -> Result<Walked<I>> {
        let sampler = &self.sampler;
        let cell_bytes = size_of::<I>() + usize::from(sampler.edge_ids) * size_of::<u64>();
        let cells = starts
            .len()
            .max(1)
            .saturating_mul(sampler.length.saturating_add(1));
        (queue.ensure_fits(cells.saturating_mul(cell_bytes)))
            .map_err(|error| error.at(format_args!("walks of {} steps", sampler.length)))?;
        let node2vec = sampler.node2vec.zip(self.sorted.as_ref());
        let starts = &queue.place("starts", &starts.into())?;
        queue.walk(&Walk {
            starts,
            steps: sampler.length,
            path: self.path.iter().map(|it| it.walk_rows()).collect(),
            stops: &sampler.stops,
            node2vec: node2vec.map(|((p, q), sorted)| Node2Vec {
                p,
                q,
                sorted: sorted.walk_rows(),
            }),
            key,
            needs_edge_ids: sampler.edge_ids,
        })
    }

    /// Takes walks, and calls `visit` on the host with the row of each and its number of steps.
    pub fn for_each_walk(
        &self,
        queue: &mut impl Queue,
        (starts, key): (Vec<I>, Key),
        mut visit: impl FnMut(&[I], usize),
    ) -> Result<()> {
        let walked = self.walk(queue, starts, key)?;
        queue.wait()?;
        let (nodes, lengths) = (walked.nodes.to_host()?, walked.lengths.to_host()?);
        let rows = nodes.chunks_exact(self.sampler.length + 1).zip(&*lengths);
        rows.for_each(|(row, &steps)| visit(row, steps as usize));
        Ok(())
    }
}

/// The node types along `metapath`, or `BadOption` where it does not chain.
fn chained<B: Backend, I: Id>(
    sampler: &WalkSampler<B, I>,
    metapath: &[usize],
) -> Result<Vec<usize>> {
    let graph = &sampler.graph;
    let ends = |number: usize| {
        let Relation {
            src_type, dst_type, ..
        } = *graph.relations[number];
        if sampler.backward {
            (dst_type, src_type)
        } else {
            (src_type, dst_type)
        }
    };
    let again = (sampler.length > metapath.len()).then_some(&metapath[0]);
    for (step, (&one, &next)) in metapath
        .iter()
        .zip(metapath[1..].iter().chain(again))
        .enumerate()
    {
        let (reached, needed) = (ends(one).1, ends(next).0);
        ensure!(
            reached == needed,
            BadOption,
            "the metapath does not chain: step {step} reaches the type {:?} through {:?}, but {:?} \
             then starts at {:?}",
            graph.node_types[reached].name,
            graph.relations[one].name,
            graph.relations[next].name,
            graph.node_types[needed].name
        );
    }
    let reached = metapath.iter().map(|&number| ends(number).1);
    Ok([ends(metapath[0]).0].into_iter().chain(reached).collect())
}
