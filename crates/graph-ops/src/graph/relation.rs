//! The edges from one node type to another.

use std::sync::{Arc, OnceLock};

use graph_core::{Buffer, Csr, CsrParts, Id, Queue, Result};

use super::NamedFeatures;
use super::pairs::PairIndex;
use super::sparse::SparseRows;
use super::topology::Topology;
use crate::attributes::Attributes;
use crate::prepare::Prepared;

#[derive(Clone, Debug)]
pub(crate) struct Relation<I: Id> {
    pub name: Arc<str>,
    pub src_type: usize,
    pub dst_type: usize,
    /// The relation that has these edges turned round, with the same ids.
    pub reverse: Option<usize>,
    /// All edges.
    pub csr: Csr<I>,
    pub sparse_rows: Option<SparseRows<I>>,
    pub eligible: Arc<Prepared<I>>,
    pub features: NamedFeatures,
    pub max_in_degree: usize,
    /// Made on first use: for all edges, and for the eligible ones.
    pub(super) pairs: [Arc<OnceLock<Arc<PairIndex<I>>>>; 2],
    /// Made on first use, on the host: where the eligible edge with each id is stored.
    pub(super) positions: Arc<OnceLock<Buffer<u64>>>,
    pub(super) consecutive_ids: bool,
    pub(super) attributes: Attributes,
}

impl<I: Id> Relation<I> {
    pub(super) fn new(
        queue: &mut impl Queue,
        name: Arc<str>,
        (src_type, dst_type): (usize, usize),
        Topology {
            csr,
            consecutive_ids,
        }: Topology<I>,
        sparse_rows: Option<SparseRows<I>>,
    ) -> Result<Self> {
        let (attributes, pairs) = (Attributes::default(), Arc::default());
        let eligible = Arc::new(Prepared::new(queue, &csr, &attributes)?);
        Ok(Self {
            name,
            src_type,
            dst_type,
            reverse: None,
            csr: csr.assume_valid(),
            sparse_rows,
            max_in_degree: eligible.widest as usize,
            eligible,
            features: Vec::new(),
            pairs: [Arc::clone(&pairs), pairs],
            positions: Arc::default(),
            consecutive_ids,
            attributes,
        })
    }

    /// The destination node that each of the matrix's `rows` belongs to.
    pub fn nodes_of_rows(&self, queue: &mut impl Queue, rows: Buffer<I>) -> Result<Buffer<I>> {
        match &self.sparse_rows {
            Some(sparse) => queue.gather(&sparse.nodes, &rows),
            None => Ok(rows),
        }
    }

    /// This relation after `set` has changed its attributes.
    pub(super) fn with<Q: Queue>(
        &self,
        queue: &mut Q,
        set: impl FnOnce(&mut Q, &CsrParts<I>, &mut Attributes) -> Result<()>,
    ) -> Result<Arc<Self>> {
        let mut relation = self.clone();
        let csr = CsrParts::placed(queue, "the graph", &self.csr)?;
        let mut attributes = self.attributes.clone();
        set(queue, &csr, &mut attributes)?;
        relation.set_attributes(queue, attributes)?;
        Ok(Arc::new(relation))
    }

    pub(super) fn set_attributes(
        &mut self,
        queue: &mut impl Queue,
        attributes: Attributes,
    ) -> Result<()> {
        let csr = CsrParts::placed(queue, "the graph", &self.csr)?;
        self.eligible = Arc::new(Prepared::new(queue, &csr, &attributes)?);
        (self.attributes, self.pairs[1]) = (attributes, Arc::default());
        self.positions = Arc::default();
        queue.wait()
    }
}
