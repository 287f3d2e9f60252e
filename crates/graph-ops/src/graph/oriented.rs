//! A relation's eligible edges in the forms that walks follow: one group in each row, and rows of
//! either end. Each form is built on first use, and the graph's clones share it.

use std::sync::Arc;

use graph_core::walk::WalkRows;
use graph_core::weights::Reals;
use graph_core::{Backend, Buffer, Entries, Frontier, Id, Key, Pick, Queue, Result, Rule, host};

use super::matrix::Matrix;
use super::sparse::SparseRows;
use super::{Graph, Relation, with_graph_queue};

/// Which edges a node's row lists.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Orientation {
    /// Those into it, as they are stored.
    Incoming,
    /// Those into it, sorted by source, without weights and edge ids.
    SortedIncoming,
    /// Those out of it, sorted by destination.
    Outgoing,
}

impl<B: Backend, I: Id> Graph<B, I> {
    /// The relation with this `number` in that form, ready for sampling. The rows belong to the
    /// result's `dst_type`, and lead to its `src_type`.
    pub(crate) fn oriented(&self, number: usize, how: Orientation) -> Result<Arc<Relation<I>>> {
        let relation = &self.relations[number];
        let slot = &relation.oriented[how as usize];
        let oriented = match slot.get() {
            Some(known) => known,
            None if how == Orientation::Incoming && relation.eligible.groups == 1 => relation,
            None => {
                let may_be_sparse = self.relations.len() > 1;
                let destinations = self.node_types[relation.dst_type].count;
                let made = with_graph_queue!(self.backend, queue => match how {
                    Orientation::Incoming => relation.ungrouped(queue),
                    Orientation::SortedIncoming => relation.sorted(queue),
                    Orientation::Outgoing => relation.transposed(queue, destinations, may_be_sparse),
                })?;
                slot.get_or_init(|| Arc::new(made))
            }
        };
        self.pin_relations(std::slice::from_ref(oriented))?;
        Ok(Arc::clone(oriented))
    }
}

impl<I: Id> Relation<I> {
    /// The rows of an [oriented](Graph::oriented) relation.
    pub fn walk_rows(&self) -> WalkRows<'_, I> {
        let (eligible, sparse_rows) = self.for_sampling();
        WalkRows {
            offsets: &eligible.offsets,
            sparse_rows,
            entries: eligible.entries.clone(),
            weights: eligible.weights.as_ref(),
        }
    }

    /// A request to pick from the rows of `nodes` in an oriented relation, whatever its weights.
    pub fn pick_uniformly<'a>(
        &'a self,
        nodes: &'a Buffer<I>,
        fanout: &'a [u64; 1],
        key: Key,
    ) -> Pick<'a, I> {
        let (eligible, sparse_rows) = self.for_sampling();
        Pick {
            sparse_rows,
            needs_offsets: false,
            rule: Rule::Uniform,
            ..eligible.pick(Frontier::from(nodes), fanout, false, key)
        }
    }

    /// The nodes whose rows in an oriented relation have entries.
    pub fn nodes_with_edges(&self) -> Result<Vec<I>> {
        let offsets = self.eligible.offsets.to_host()?;
        let owners = self
            .sparse_rows
            .as_ref()
            .map(|it| it.nodes.to_host())
            .transpose()?;
        let mut nodes = Vec::new();
        host::reserve(&mut nodes, offsets.len().min(self.eligible.entries.count()))?;
        for (row, &[start, end]) in offsets.array_windows().enumerate() {
            let node = owners
                .as_ref()
                .map_or(I::with_bits(row as u64), |it| it[row]);
            nodes.extend((start < end).then_some(node));
        }
        Ok(nodes)
    }

    fn ungrouped(&self, queue: &mut impl Queue) -> Result<Self> {
        let weights = self.eligible.weights.as_ref().map(|it| it.weights.clone());
        let rows = self.with_rows(queue, self.eligible.entries.clone())?;
        rows.weighted(queue, weights)
    }

    fn sorted(&self, queue: &mut impl Queue) -> Result<Self> {
        let offsets = self.eligible.row_offsets(queue)?;
        let columns = self.eligible.entries.columns(queue)?;
        let order = queue.sort_groups(&offsets, &columns)?;
        let entries = Entries::Apart {
            columns: queue.gather(&columns, &order)?,
            edge_ids: None,
        };
        self.with_rows(queue, entries)
    }

    /// A relation with the rows of the eligible edges, and these `entries` in them.
    fn with_rows(&self, queue: &mut impl Queue, entries: Entries<I>) -> Result<Self> {
        let offsets = self.eligible.row_offsets(queue)?;
        let matrix = Matrix::of_entries(self.csr.num_columns, offsets, entries);
        let (name, types) = (Arc::clone(&self.name), (self.src_type, self.dst_type));
        Self::new(queue, name, types, matrix, self.sparse_rows.clone())
    }

    fn transposed(
        &self,
        queue: &mut impl Queue,
        destinations: usize,
        may_be_sparse: bool,
    ) -> Result<Self> {
        let (entries, num_sources) = (&self.eligible.entries, self.csr.num_columns);
        let mut weights = self.eligible.weights.as_ref().map(|it| it.weights.clone());
        let mut rows = {
            let offsets = self.eligible.row_offsets(queue)?;
            let rows = queue.repeat(&offsets, entries.count())?;
            let (sources, ends) = (entries.columns(queue)?, self.nodes_of_rows(queue, rows)?);
            crate::arrays::offsets_len(queue, num_sources)?;
            // Weights must move too, so with them the sort carries positions in place of edge ids.
            let ids = entries.edge_ids(queue)?.filter(|_| weights.is_none());
            queue.group(&sources, num_sources, &ends, ids.as_ref())?
        };
        if let Some(weights) = &mut weights {
            match weights {
                Reals::F32(values) => *values = queue.gather(values, &rows.edge_ids)?,
                Reals::F64(values) => *values = queue.gather(values, &rows.edge_ids)?,
            }
            if let Some(ids) = entries.edge_ids(queue)? {
                rows.edge_ids = queue.gather(&ids, &rows.edge_ids)?;
            }
        }
        let sparse_rows = match may_be_sparse {
            true => SparseRows::compact(queue, &mut rows.offsets, entries.count())?,
            false => None,
        };
        let entries = Entries::Apart {
            columns: rows.columns,
            edge_ids: Some(rows.edge_ids),
        };
        let matrix = Matrix::of_entries(destinations, rows.offsets, entries);
        let (name, types) = (Arc::clone(&self.name), (self.dst_type, self.src_type));
        let relation = Self::new(queue, name, types, matrix, sparse_rows)?;
        relation.weighted(queue, weights)?.packed(queue)
    }

    /// This relation with `weights` in storage order, if there are any.
    fn weighted(self, queue: &mut impl Queue, weights: Option<Reals>) -> Result<Self> {
        if weights.is_none() {
            return queue.wait().map(|()| self);
        }
        self.with(queue, |_, _, attributes| {
            attributes.weights = weights;
            Ok(())
        })
    }
}
