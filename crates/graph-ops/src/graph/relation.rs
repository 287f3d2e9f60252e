//! The edges from one node type to another.

use std::sync::{Arc, OnceLock};

use graph_core::{Buffer, CsrParts, Id, Queue, Result};

use super::NamedFeatures;
use super::matrix::Matrix;
use super::pairs::PairIndex;
use super::sparse::SparseRows;
use super::time_tables::TimeTables;
use super::topology::Topology;
use super::twins::Twins;
use crate::graph::attributes::Attributes;
use crate::graph::prepare::Prepared;

#[derive(Clone, Debug)]
pub(crate) struct Relation<I: Id> {
    pub name: Arc<str>,
    pub src_type: usize,
    pub dst_type: usize,
    /// The relation that has these edges in the opposite direction, with the same ids.
    pub reverse: Option<usize>,
    /// All edges.
    pub csr: Matrix<I>,
    pub sparse_rows: Option<SparseRows<I>>,
    pub eligible: Arc<Prepared<I>>,
    /// The tables that were attached to it. [`Graph::edge_tables`](super::Graph) adds the shared.
    pub features: NamedFeatures,
    pub(super) time_tables: TimeTables,
    pub max_in_degree: usize,
    /// The number of edges that are not in `csr`, because the graph is sharded.
    pub(super) sharded_edges: usize,
    /// The indexes by source and destination, of all edges and of the eligible ones. Each is built
    /// on first use.
    pub(super) pairs: [Arc<OnceLock<Arc<PairIndex<I>>>>; 2],
    /// The storage position of the eligible edge with each id. It is built on first use, on the
    /// host.
    pub(super) positions: Arc<OnceLock<Buffer<u64>>>,
    /// The eligible edges in each `Orientation`. Each is built on first use.
    pub(super) oriented: Arc<[OnceLock<Arc<Self>>; 3]>,
    /// Checksums of the edges as they are and reversed, computed on first use.
    pub(super) checksums: Arc<OnceLock<[u64; 2]>>,
    /// The numbers of the relations that hold some of its edges reversed, found on first use.
    pub(super) partial_reverses: Arc<OnceLock<Vec<usize>>>,
    /// Whether the edges were read as undirected: a file's edges, followed by their reverses.
    pub undirected: bool,
    /// If so, the first id of each list that was appended, and is followed by its own reverses.
    pub(super) appended_at: Vec<u64>,
    /// The pairing of each edge with its reverse, if `undirected`. It is built on first use.
    pub(super) twins: Arc<OnceLock<Arc<Twins>>>,
    /// For the mask and for the times, whether they were copied from a relation that has the same
    /// edges reversed, and not attached to this one.
    pub(super) inherited: [bool; 2],
    pub(super) consecutive_ids: bool,
    pub(super) attributes: Attributes,
}

impl<I: Id> Topology<I> {
    pub(super) fn into_relation(
        self,
        queue: &mut impl Queue,
        name: Arc<str>,
        types: (usize, usize),
        sparse_rows: Option<SparseRows<I>>,
    ) -> Result<Relation<I>> {
        Ok(Relation {
            consecutive_ids: self.consecutive_ids,
            ..Relation::new(queue, name, types, Matrix::new(self.csr), sparse_rows)?
        })
    }
}

impl<I: Id> Relation<I> {
    /// A relation without attributes, whose edge ids are 0, 1, 2 and so on, in some order.
    pub(super) fn new(
        queue: &mut impl Queue,
        name: Arc<str>,
        (src_type, dst_type): (usize, usize),
        csr: Matrix<I>,
        sparse_rows: Option<SparseRows<I>>,
    ) -> Result<Self> {
        let (attributes, pairs) = (Attributes::default(), Arc::default());
        let eligible = Arc::new(Prepared::as_stored(queue, &csr.offsets, &csr.entries)?);
        Ok(Self {
            name,
            src_type,
            dst_type,
            reverse: None,
            csr,
            sparse_rows,
            max_in_degree: eligible.max_group_len as usize,
            sharded_edges: 0,
            eligible,
            features: Vec::new(),
            time_tables: TimeTables::default(),
            pairs: [Arc::clone(&pairs), pairs],
            positions: Arc::default(),
            oriented: Arc::default(),
            checksums: Arc::default(),
            partial_reverses: Arc::default(),
            undirected: false,
            appended_at: Vec::new(),
            twins: Arc::default(),
            inherited: [false; 2],
            consecutive_ids: true,
            attributes,
        })
    }

    pub fn num_edges(&self) -> usize {
        self.csr.num_entries() + self.sharded_edges
    }

    /// The destination node that each of the matrix's `rows` belongs to.
    pub fn nodes_of_rows(&self, queue: &mut impl Queue, rows: Buffer<I>) -> Result<Buffer<I>> {
        match &self.sparse_rows {
            Some(sparse) => queue.gather(&sparse.nodes, &rows),
            None => Ok(rows),
        }
    }

    /// An offset for each of the destination type's `nodes`, and then the number of edges.
    pub(super) fn full_offsets(&self, queue: &mut impl Queue, nodes: usize) -> Result<Buffer<u64>> {
        if self.sparse_rows.is_none() {
            return Ok(self.csr.offsets.clone());
        }
        let rows = queue.repeat(&self.csr.offsets, self.csr.num_entries())?;
        let destinations = self.nodes_of_rows(queue, rows)?;
        crate::arrays::offsets_of_sorted(queue, &destinations, nodes)
    }

    /// Its edges reversed, with the same ids. `counts` are the result's numbers of source and
    /// destination nodes.
    pub(super) fn turned_round(
        &self,
        queue: &mut impl Queue,
        counts: (usize, usize),
    ) -> Result<Topology<I>> {
        let (csr, consecutive_ids) = (self.csr.parts(queue)?, self.consecutive_ids);
        let rows = queue.repeat::<I>(&csr.offsets, csr.columns.len())?;
        let sources = self.nodes_of_rows(queue, rows)?;
        let mut csr =
            Topology::sorted(queue, counts, &sources, &csr.columns, csr.edge_ids.as_ref())?;
        // Each row is sorted by edge id, which gives the order that the user would get by passing
        // the edge list with its ends swapped.
        if let Some(edge_ids) = &mut csr.edge_ids {
            let order = queue.sort_groups(&csr.offsets, edge_ids)?;
            csr.columns = queue.gather(&csr.columns, &order)?;
            *edge_ids = queue.gather(edge_ids, &order)?;
        }
        Ok(Topology {
            csr,
            consecutive_ids,
        })
    }

    /// Calls `visit` with the source, the destination and the id of every edge, on the host.
    pub fn for_each_edge(&self, mut visit: impl FnMut(u64, u64, u64)) -> Result<()> {
        let (offsets, entries) = (self.csr.offsets.to_host()?, self.csr.entries.download()?);
        let nodes = self.sparse_rows.as_ref().map(|rows| rows.nodes.to_host());
        let nodes = nodes.transpose()?;
        for (row, &[start, end]) in offsets.array_windows().enumerate() {
            let dst = nodes.as_ref().map_or(row as u64, |nodes| nodes[row].bits());
            for position in start as usize..end as usize {
                let (src, id) = entries.get(position);
                visit(src, dst, id);
            }
        }
        Ok(())
    }

    /// This relation with its entries packed, if they can be.
    pub(super) fn packed(&self, queue: &mut impl Queue) -> Result<Self> {
        let mut relation = self.clone();
        relation.csr.entries = relation.csr.entries.packed(queue, self.csr.num_columns)?;
        if self.eligible.is_as_stored {
            Arc::make_mut(&mut relation.eligible).entries = relation.csr.entries.clone();
        }
        Ok(relation)
    }

    /// This relation after `set` has changed its attributes.
    pub(super) fn with<Q: Queue>(
        &self,
        queue: &mut Q,
        set: impl FnOnce(&mut Q, &CsrParts<I>, &mut Attributes) -> Result<()>,
    ) -> Result<Self> {
        let (csr, mut attributes) = (self.csr.parts(queue)?, self.attributes.clone());
        set(queue, &csr, &mut attributes)?;
        let mut eligible = Prepared::new(queue, &csr, &attributes)?;
        drop(csr);
        eligible.entries = match eligible.is_as_stored {
            true => self.csr.entries.clone(),
            false => eligible.entries.packed(queue, self.csr.num_columns)?,
        };
        queue.wait()?;
        Ok(Self {
            eligible: Arc::new(eligible),
            attributes,
            pairs: [Arc::clone(&self.pairs[0]), Arc::default()],
            positions: Arc::default(),
            oriented: Arc::default(),
            time_tables: TimeTables::default(),
            ..self.clone()
        })
    }
}
