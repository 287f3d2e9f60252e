//! A batch's nodes of one type.

use std::sync::Arc;

use graph_core::{Buffer, Features, Id, Result};

use crate::graph::NamedFeatures;

/// The nodes of one type in a [`Batch`](crate::Batch). Each type has its own local ids.
#[derive(Clone, Debug)]
pub struct SampledNodes<I: Id> {
    pub(crate) name: Arc<str>,
    pub(crate) ids: Buffer<I>,
    pub(crate) seeds: Buffer<I>,
    pub(crate) seed_numbers: Option<Buffer<I>>,
    pub(crate) counts: Vec<usize>,
    pub(crate) features: NamedFeatures,
}

impl<I: Id> SampledNodes<I> {
    /// The name of the type.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The graph's id of each node: the seeds in order, then the others as they were first picked,
    /// by hop, relation, row and pick. A seed that was given twice is listed and sampled twice.
    /// When it is picked as a neighbour, the edge refers to its first copy.
    pub fn ids(&self) -> &Buffer<I> {
        &self.ids
    }

    /// The graph's ids of the seeds. They are a copy of the first [`ids`](Self::ids), so keeping
    /// them does not keep the others in memory.
    pub fn seeds(&self) -> &Buffer<I> {
        &self.seeds
    }

    /// The number of seeds, which are the first nodes.
    pub fn num_seeds(&self) -> usize {
        self.counts[0]
    }

    /// How many nodes were known before each hop, and after the last.
    pub fn counts(&self) -> &[usize] {
        &self.counts
    }

    /// In disjoint mode, the number of the seed that each node belongs to. Seeds are numbered from
    /// 0 through all node types, in the graph's order.
    pub fn seed_numbers(&self) -> Option<&Buffer<I>> {
        self.seed_numbers.as_ref()
    }

    /// A row of the named table for each node, or `NotListed`.
    pub fn features(&self, name: &str) -> Result<&Features> {
        super::table(&self.features, name)
    }

    /// Every table's name and [rows](Self::features), in the graph's order.
    pub fn feature_tables(&self) -> impl ExactSizeIterator<Item = (&str, &Features)> {
        self.features.iter().map(|(name, table)| (&**name, table))
    }
}
