//! What a walk sampler returns.

use std::sync::Arc;

use graph_core::{Buffer, Id};

/// Random walks in the order of their starts, in the backend's memory. Nodes have their ids in the
/// graph. The arrays have a row for each walk, one after another.
#[derive(Clone, Debug)]
pub struct Walks<I: Id> {
    pub(crate) nodes: Buffer<I>,
    pub(crate) edge_ids: Option<Buffer<u64>>,
    pub(crate) lengths: Buffer<u64>,
    pub(crate) max_length: usize,
    /// The type of the starts, and then the type that each relation of the metapath leads to.
    pub(crate) node_types: Arc<[Arc<str>]>,
    pub(crate) inputs: Vec<usize>,
}

impl<I: Id> Walks<I> {
    /// The number of walks.
    pub fn num_walks(&self) -> usize {
        self.lengths.len()
    }

    /// The number of steps of a walk that does not end early.
    pub fn max_length(&self) -> usize {
        self.max_length
    }

    /// `max_length + 1` nodes for each walk. A walk that ends early repeats its last node.
    pub fn nodes(&self) -> &Buffer<I> {
        &self.nodes
    }

    /// If the sampler [was asked for them](crate::WalkSampler::edge_ids), `max_length` edge ids for
    /// each walk. Those of the steps that it did not take are `u64::MAX`.
    pub fn edge_ids(&self) -> Option<&Buffer<u64>> {
        self.edge_ids.as_ref()
    }

    /// The number of steps that each walk has taken.
    pub fn lengths(&self) -> &Buffer<u64> {
        &self.lengths
    }

    /// The type of the node that a walk has reached after this many `steps`.
    pub fn node_type(&self, steps: usize) -> &str {
        let path = self.node_types.len() - 1;
        &self.node_types[steps.checked_sub(1).map_or(0, |step| step % path + 1)]
    }

    /// Which of the loader's starts these are, as positions in the list that it was given.
    pub fn inputs(&self) -> &[usize] {
        &self.inputs
    }
}
