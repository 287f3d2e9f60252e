//! One relation with more edges, or between more nodes.

use std::sync::Arc;

use graph_core::weights::Reals;
use graph_core::{Buffer, CsrParts, Entries, Id, Number, Queue, Result, host};

use super::NewEdges;
use super::merge::Merge;
use crate::arrays::time::Times;
use crate::graph::attributes::{self, Attributes, Labels};
use crate::graph::matrix::Matrix;
use crate::graph::sparse::SparseRows;
use crate::graph::topology::Topology;
use crate::graph::{NodeType, Relation};

/// The nodes that a relation joins once it has grown.
pub(super) struct Ends<'a> {
    pub sources: &'a NodeType,
    pub destinations: usize,
    pub old_destinations: usize,
    pub may_be_sparse: bool,
}

impl<I: Id> Relation<I> {
    /// This relation with `new` edges, which have the values that it needs, and still its old tables.
    pub(super) fn grown(
        &self,
        queue: &mut impl Queue,
        ends: &Ends<'_>,
        new: Option<&NewEdges<I>>,
    ) -> Result<Self> {
        let counts = (ends.sources.count, ends.destinations);
        if new.is_none() && ends.destinations == ends.old_destinations {
            let mut same = self.clone();
            (same.csr.num_columns, same.partial_reverses) = (counts.0, Arc::default());
            same.oriented = Arc::default();
            return Ok(same);
        }
        if new.is_some() {
            self.ensure_consecutive_ids(queue, "appending edges")?;
        }
        let none = NewEdges::new(Vec::new(), Vec::new());
        let new = new.unwrap_or(&none);
        let added = Topology::from_edges(queue, counts, &new.ends[0], &new.ends[1])?.csr;
        let old_offsets = self.full_offsets(queue, ends.old_destinations)?;
        queue.wait()?;
        let merge = Merge::new(&old_offsets.to_host()?, &added.offsets.to_host()?)?;
        let entries = merge.entries(
            &self.csr.entries,
            &Matrix::new(added.clone()).entries,
            counts.0,
        )?;
        let (entries, mut offsets) = (
            placed(queue, entries)?,
            queue.place("offsets", &merge.offsets)?,
        );
        let sparse_rows = match ends.may_be_sparse {
            true => SparseRows::compact(queue, &mut offsets, entries.count())?,
            false => None,
        };
        let (name, types) = (Arc::clone(&self.name), (self.src_type, self.dst_type));
        let matrix = Matrix::of_entries(counts.0, offsets, entries);
        let mut grown = Self {
            reverse: self.reverse,
            features: self.features.clone(),
            undirected: self.undirected,
            appended_at: self.appended_at.clone(),
            inherited: self.inherited,
            consecutive_ids: self.consecutive_ids || !added.columns.is_empty(),
            ..Self::new(queue, name, types, matrix, sparse_rows)?
        };
        if self.undirected && !added.columns.is_empty() {
            grown.appended_at.push(self.csr.num_entries() as u64);
        }
        if self.attributes.is_empty() {
            return queue.wait().map(|()| grown);
        }
        grown.with(queue, |queue, csr, attributes| {
            *attributes = self.merged_attributes(queue, &merge, (&added, new))?;
            if let Some(times) = &ends.sources.times {
                let keys = queue.place("times", &times.keys)?;
                attributes.source_times = Some(queue.gather(&keys, &csr.columns)?);
            }
            Ok(())
        })
    }

    /// Its attributes, merged with those of the `new` edges, which are sorted into `csr`.
    fn merged_attributes(
        &self,
        queue: &mut impl Queue,
        merge: &Merge,
        (csr, new): (&CsrParts<I>, &NewEdges<I>),
    ) -> Result<Attributes> {
        let mut all = self.attributes.clone();
        if let Some((old, mask)) = all.mask.as_mut().zip(new.mask.as_ref()) {
            let mask = attributes::by_position(queue, csr, "mask", &mask.reinterpret())?;
            *old = merged(queue, merge, old, &mask)?;
        }
        if let Some((old, weights)) = all.weights.as_mut().zip(new.weights.as_ref()) {
            let weights = match weights {
                Reals::F32(weights) => attributes::checked_weights(queue, csr, weights)?,
                Reals::F64(weights) => attributes::checked_weights(queue, csr, weights)?,
            };
            queue.wait()?;
            *old = merged_weights(queue, merge, old, &weights)?;
        }
        if let Some((old, (types, count))) = all.labels.as_mut().zip(new.types.as_ref()) {
            let types = attributes::checked_types(queue, csr, types, old.count.max(*count))?;
            let values = merged(queue, merge, &old.values, &types.values)?;
            *old = Labels { values, ..types };
        }
        if let Some(times) = new.times.clone().transpose()?
            && let Some(old) = self.times()?
        {
            let [old, Times { keys, clock }] = old.with_common_clock(&times)?;
            let keys = attributes::by_position(queue, csr, "times", &keys)?;
            (all.times, all.clock) = (Some(merged(queue, merge, &old.keys, &keys)?), Some(clock));
        }
        Ok(all)
    }
}

fn placed<I: Id>(queue: &mut impl Queue, entries: Entries<I>) -> Result<Entries<I>> {
    Ok(match entries {
        Entries::Packed(words) => Entries::Packed(queue.place("entries", &words)?),
        Entries::Apart { columns, edge_ids } => Entries::Apart {
            columns: queue.place("sources", &columns)?,
            edge_ids: edge_ids
                .map(|ids| queue.place("edge_ids", &ids))
                .transpose()?,
        },
    })
}

fn merged<T: Number>(
    queue: &mut impl Queue,
    merge: &Merge,
    old: &Buffer<T>,
    new: &Buffer<T>,
) -> Result<Buffer<T>> {
    queue.wait()?;
    queue.place("values", &merge.values(old, new)?)
}

/// The weights stay `f32` if that holds the new ones exactly.
fn merged_weights(
    queue: &mut impl Queue,
    merge: &Merge,
    old: &Reals,
    new: &Reals,
) -> Result<Reals> {
    let wide = |weights: &Reals| match weights {
        Reals::F64(weights) => weights.download(),
        Reals::F32(weights) => {
            host::collect(weights.to_host()?.iter().map(|&it| f64::from(it))).map(Buffer::from)
        }
    };
    let new = wide(new)?;
    let narrow = new.host().iter().map(|&weight| weight as f32);
    match old {
        Reals::F32(old) if narrow.clone().map(f64::from).eq(new.host().iter().copied()) => {
            merged(queue, merge, old, &host::collect(narrow)?.into()).map(Reals::F32)
        }
        _ => merged(queue, merge, &wide(old)?, &new).map(Reals::F64),
    }
}
