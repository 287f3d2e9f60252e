//! Lets a GPU sample a graph that stays in host memory.

use std::sync::Arc;

use graph_core::weights::{Reals, WeightTable};
use graph_core::{Backend, Buffer, Cores, Entries, Id, MemoryOps, Number, Pinning, Result};

use super::prepare::{Pinned, Prepared};
use super::{Graph, Relation};

/// The arrays with an element for each node go to the device, if it has this many times their size.
const DEVICE_DIVISOR: usize = 4;

impl<B: Backend, I: Id> Graph<B, I> {
    /// Pins a graph that a GPU keeps in host memory, which the first sampler or loader otherwise
    /// does. Any other graph is left alone.
    ///
    /// Returns the bytes that could not be pinned where they are, and so were copied to pinned
    /// memory. That happens to a memory-mapped store if the GPU cannot pin a read-only mapping.
    ///
    /// # Errors
    ///
    /// `Overflow` if the host has too little memory to pin. The call may then be repeated.
    #[doc(hidden)]
    pub fn pin(&self) -> Result<usize> {
        self.pin_relations(&self.relations)
    }

    pub(super) fn pin_relations(&self, relations: &[Arc<Relation<I>>]) -> Result<usize> {
        if self.backend.graph_host().is_none() {
            return Ok(0);
        }
        let (queue, mut copied) = (&mut self.backend.queue(Cores::One)?, 0);
        let offsets: usize = relations.iter().map(|it| it.eligible.offsets.len()).sum();
        let uploads = queue.ensure_fits(offsets.saturating_mul(size_of::<u64>() * DEVICE_DIVISOR));
        for relation in relations {
            let slot = &relation.eligible.pinned;
            if slot.get().is_none() {
                let pinned = Pinner::new(queue, uploads.is_ok()).relation(relation);
                let pinned = pinned.map_err(|error| error.at("pinning the graph"))?;
                slot.get_or_init(|| Arc::new(pinned));
            }
            copied += slot.get().map_or(0, |pinned| pinned.copied_bytes);
        }
        Ok(copied)
    }

    /// Gives the graph the first claim to pinned memory, because a table can do without.
    pub(super) fn pin_before_tables(&self) {
        let _the_first_sampler_reports_it = self.pin();
    }

    /// The same graph as the backend that prepares it sees it, if it stays in host memory.
    pub(super) fn on_host(&self) -> Option<Graph<B::Host, I>> {
        Some(self.clone().with_backend(self.backend.graph_host()?))
    }

    pub(super) fn with_backend<C: Backend>(self, backend: C) -> Graph<C, I> {
        Graph {
            backend,
            node_types: self.node_types,
            relations: self.relations,
            clock: self.clock,
            mapped_files: self.mapped_files,
            reverse_ids: self.reverse_ids,
            shards: self.shards,
        }
    }
}

impl<I: Id> Relation<I> {
    /// Its eligible edges and the index of its sparse rows, as the backend that samples reads them.
    pub fn for_sampling(&self) -> (&Prepared<I>, Option<&Buffer<u64>>) {
        match self.eligible.pinned.get() {
            Some(pinned) => (&pinned.eligible, pinned.sparse_rows.as_ref()),
            None => (
                &self.eligible,
                self.sparse_rows.as_ref().map(|it| &it.index),
            ),
        }
    }
}

/// Makes arrays on the host readable by a device.
pub(super) struct Pinner<'q, Q> {
    queue: &'q mut Q,
    /// Whether the device has room for the arrays with an element for each node.
    uploads: bool,
    copied: usize,
}

impl<'q, Q: MemoryOps> Pinner<'q, Q> {
    pub fn new(queue: &'q mut Q, uploads: bool) -> Self {
        Self {
            queue,
            uploads,
            copied: 0,
        }
    }

    fn relation<I: Id>(mut self, relation: &Relation<I>) -> Result<Pinned<I>> {
        let host = &*relation.eligible;
        let eligible = Prepared {
            offsets: self.per_node(&host.offsets)?,
            entries: match &host.entries {
                Entries::Packed(words) => Entries::Packed(self.per_edge(words)?),
                Entries::Apart { columns, edge_ids } => Entries::Apart {
                    columns: self.per_edge(columns)?,
                    edge_ids: edge_ids.as_ref().map(|it| self.per_edge(it)).transpose()?,
                },
            },
            weights: host
                .weights
                .as_ref()
                .map(|it| self.weights(it))
                .transpose()?,
            times: host
                .times
                .as_ref()
                .map(|it| self.per_edge(it))
                .transpose()?,
            ..host.clone()
        };
        let sparse_rows = relation.sparse_rows.as_ref();
        let sparse_rows = sparse_rows.map(|it| self.per_node(&it.index)).transpose()?;
        self.queue.wait()?;
        Ok(Pinned {
            eligible,
            sparse_rows,
            copied_bytes: self.copied,
        })
    }

    fn weights(&mut self, table: &WeightTable) -> Result<WeightTable> {
        Ok(WeightTable {
            weights: match &table.weights {
                Reals::F32(weights) => Reals::F32(self.per_edge(weights)?),
                Reals::F64(weights) => Reals::F64(self.per_edge(weights)?),
            },
            sums: self.per_edge(&table.sums)?,
            exponents: self.per_node(&table.exponents)?,
            tree: self.per_edge(&table.tree)?,
        })
    }

    fn per_node<T: Number>(&mut self, array: &Buffer<T>) -> Result<Buffer<T>> {
        // Other libraries may have filled the device.
        let uploaded = self
            .uploads
            .then(|| self.queue.place("offsets", array).ok());
        uploaded.flatten().map_or_else(|| self.per_edge(array), Ok)
    }

    pub fn per_edge<T: Number>(&mut self, array: &Buffer<T>) -> Result<Buffer<T>> {
        self.queue.pin(array, Pinning::InPlace).or_else(|_| {
            self.copied += size_of_val(array.host());
            self.queue.pin(array, Pinning::Copy)
        })
    }
}
