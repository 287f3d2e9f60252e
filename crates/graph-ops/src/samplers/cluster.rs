//! Batches that are whole parts of a given partition, as in Cluster-GCN.

use std::collections::HashMap;

use graph_core::{Backend, Buffer, Cores, Id, Integer, Queue, Result, check, ensure, error, host};

use crate::builder::induced_batch;
use crate::graph::with_graph_queue;
use crate::loader::BatchSource;
use crate::seeds::Request;
use crate::{Batch, BatchId, Graph, Loader, arrays};

/// Makes batches of some parts of a partition, with every eligible edge among their nodes.
///
/// The nodes are in the order of the parts, and ascend within a part. All of them count as seeds.
/// Edges between two parts of a batch are kept. Nothing is random but a loader's shuffle.
#[derive(Clone, Debug)]
pub struct ClusterSampler<B: Backend, I: Id> {
    graph: Graph<B, I>,
    /// For each node type.
    members: Vec<Members<I>>,
    num_parts: usize,
    gathers: bool,
    seed: u64,
}

/// The nodes of one type, sorted by part, on the host.
#[derive(Clone, Debug)]
struct Members<I: Id> {
    offsets: Buffer<u64>,
    nodes: Buffer<I>,
}

impl<B: Backend, I: Id> ClusterSampler<B, I> {
    /// A sampler for a `partition` that gives each node a part in `0..num_parts`. A part may be empty.
    ///
    /// # Errors
    ///
    /// `Shape` unless there is a part for each node, and `OutOfRange` if one is outside that range.
    pub fn new<T: Integer>(
        graph: &Graph<B, I>,
        partition: impl Into<Buffer<T>>,
        num_parts: usize,
    ) -> Result<Self> {
        let only = &graph.node_types[graph.node_type_number(None)?];
        Self::per_node_type(graph, [(&*only.name, partition)], num_parts)
    }

    /// As [`new`](Self::new), with the name and the partition of each node type.
    ///
    /// # Errors
    ///
    /// Also `NotListed` for an unknown type, `Duplicate` for one that is repeated, and `Shape` for
    /// one that is left out.
    pub fn per_node_type<'a, T: Integer>(
        graph: &Graph<B, I>,
        partitions: impl IntoIterator<Item = (&'a str, impl Into<Buffer<T>>)>,
        num_parts: usize,
    ) -> Result<Self> {
        let mut members = vec![None; graph.node_types.len()];
        for (name, partition) in partitions {
            let (number, partition) = (graph.node_type_number(Some(name))?, partition.into());
            let what = match members.len() {
                1 => "partition".into(),
                _ => format!("partition[{name:?}]"),
            };
            graph.node_types[number].ensure_one_per_node(&what, partition.len(), "elements")?;
            let grouped = with_graph_queue!(graph.backend, queue => {
                Members::new(queue, &what, &partition, num_parts)
            })?;
            let earlier = members[number].replace(grouped);
            ensure!(earlier.is_none(), Duplicate, "{name:?} has two partitions");
        }
        let members = members
            .into_iter()
            .zip(&graph.node_types)
            .map(|(members, nodes)| {
                members
                    .ok_or_else(|| error!(Shape, "the node type {:?} has no partition", nodes.name))
            });
        Ok(Self {
            graph: graph.clone(),
            members: members.collect::<Result<_>>()?,
            num_parts,
            gathers: true,
            seed: 0,
        })
    }

    /// Sets the random seed of the shuffle, which is 0 at first.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// As [`NeighborSampler::gathers`](crate::NeighborSampler::gathers).
    #[doc(hidden)]
    #[must_use]
    pub fn gathers(self, gathers: bool) -> Self {
        Self { gathers, ..self }
    }

    /// The batch of these `parts`. It fails as a [loader](Self::loader) does.
    pub fn sample(&self, parts: &[usize]) -> Result<Batch<I>> {
        let loader = self.loader(parts.iter().copied())?;
        loader.sample_all(BatchId { epoch: 0, batch: 0 }, Cores::All)
    }

    /// A loader whose seeds are `parts`, such as `0..num_parts`. Its batch size counts parts, and is 1
    /// at first.
    ///
    /// # Errors
    ///
    /// `OutOfRange` if there is no such part. A batch that has a part twice fails with `Duplicate`.
    pub fn loader(&self, parts: impl IntoIterator<Item = usize>) -> Result<Loader<B, I>> {
        let checked = parts
            .into_iter()
            .enumerate()
            .map(|(at, part)| match part < self.num_parts {
                true => Ok(part),
                false => Err(check::out_of_range(
                    "parts",
                    at,
                    part as i64,
                    self.num_parts,
                    "parts",
                )),
            });
        let (sampler, parts) = (self.clone(), checked.collect::<Result<Vec<_>>>()?);
        self.graph.pin()?;
        let len = parts.len();
        Ok(Loader::new(&self.graph, Ok(Source { sampler, parts }), len, self.seed).batch_size(1))
    }
}

impl<I: Id> Members<I> {
    fn new<T: Integer>(
        queue: &mut impl Queue,
        name: &str,
        partition: &Buffer<T>,
        num_parts: usize,
    ) -> Result<Self> {
        let partition = queue.place(name, partition)?;
        check::in_range(queue, name, &partition, num_parts, "parts")?;
        arrays::offsets_len(queue, num_parts)?;
        let parts = check::widen(queue, &partition)?;
        let grouped = queue.group(&parts, num_parts, &parts, None)?;
        let nodes = arrays::cast::<_, I>(queue, &grouped.edge_ids)?;
        queue.wait()?;
        Ok(Self {
            offsets: grouped.offsets.download()?,
            nodes: nodes.download()?,
        })
    }

    fn of(&self, parts: &[usize]) -> Result<Vec<I>> {
        let (offsets, mut nodes) = (self.offsets.host(), Vec::new());
        for &part in parts {
            let own = &self.nodes.host()[offsets[part] as usize..offsets[part + 1] as usize];
            host::reserve(&mut nodes, own.len())?;
            nodes.extend_from_slice(own);
        }
        Ok(nodes)
    }
}

#[derive(Debug)]
struct Source<B: Backend, I: Id> {
    sampler: ClusterSampler<B, I>,
    parts: Vec<usize>,
}

impl<B: Backend, I: Id> BatchSource<Batch<I>> for Source<B, I> {
    fn sample(&self, _: BatchId, inputs: Vec<usize>, cores: Cores) -> Result<Batch<I>> {
        let (parts, mut seen) = (
            Vec::from_iter(inputs.iter().map(|&it| self.parts[it])),
            HashMap::new(),
        );
        for (&part, &at) in parts.iter().zip(&inputs) {
            if let Some(first) = seen.insert(part, at) {
                return Err(error!(
                    Duplicate,
                    "parts[{at}] is {part}, as is parts[{first}]: a batch's parts must be distinct"
                ));
            }
        }
        let ClusterSampler {
            graph,
            members,
            gathers,
            ..
        } = &self.sampler;
        let nodes = members
            .iter()
            .map(|it| it.of(&parts))
            .collect::<Result<_>>()?;
        induced_batch(graph, Request::new(nodes, inputs), &[], *gathers, cores)
    }
}
