//! Turns a matrix and what is known about its edges into rows that a backend can pick from.
//!
//! Ineligible entries are removed here, once, so that they never use up fanout and no draw has to
//! look at them.

use std::sync::{Arc, OnceLock};

use graph_core::weights::{MAX_DEGREE, Reals, WeightTable};
use graph_core::{
    Buffer, Combine, CsrParts, Entries, Filter, Frontier, Grouped, Id, Key, Number, Pick, Queue,
    Result, Rule, Side, Test, ensure,
};

use crate::graph::attributes::{Attributes, Labels};

/// The eligible entries of a matrix. Each row is cut into one group per label (edge type or tag),
/// and each group is sorted by time if there are times.
#[derive(Clone, Debug)]
pub(crate) struct Prepared<I: Id> {
    pub offsets: Buffer<u64>,
    pub entries: Entries<I>,
    /// Whether no entry was dropped or moved, so that `entries` are the matrix's own.
    pub is_as_stored: bool,
    pub weights: Option<WeightTable>,
    pub times: Option<Buffer<u64>>,
    pub groups: usize,
    /// The number of entries in the largest group.
    pub max_group_len: u64,
    /// The bits of [`graph_core::Labor::parallel`], which are found on first use.
    pub(super) parallel: OnceLock<Option<Buffer<u64>>>,
    /// What a GPU samples, if these arrays stay in host memory. It is made on first use.
    pub(super) pinned: OnceLock<Arc<Pinned<I>>>,
}

/// A relation in host memory, as a GPU reads it.
#[derive(Debug)]
pub(super) struct Pinned<I: Id> {
    pub eligible: Prepared<I>,
    /// The index of the relation's sparse rows.
    pub sparse_rows: Option<Buffer<u64>>,
    /// The size of the arrays that had to be copied to pinned memory.
    pub copied_bytes: usize,
}

impl<I: Id> Prepared<I> {
    pub fn new(queue: &mut impl Queue, csr: &CsrParts<I>, attributes: &Attributes) -> Result<Self> {
        let mut entries = Draft {
            csr: csr.clone(),
            is_as_stored: true,
            attributes: attributes.clone(),
        };
        entries.attributes.times = match (&attributes.times, &attributes.source_times) {
            (Some(own), Some(source)) => Some(queue.combine(own, source, Combine::Maximum)?),
            (own, source) => own.as_ref().or(source.as_ref()).cloned(),
        };
        if let Some(mask) = entries.attributes.mask.take() {
            entries.keep_nonzero(queue, &mask)?;
        }
        match entries.attributes.weights.clone() {
            Some(Reals::F32(weights)) => entries.keep_nonzero(queue, &weights)?,
            Some(Reals::F64(weights)) => entries.keep_nonzero(queue, &weights)?,
            None => {}
        }
        let groups = entries.group_by_label(queue)?;
        entries.sort_by_time(queue)?;
        let CsrParts {
            offsets,
            columns,
            edge_ids,
            ..
        } = entries.csr;
        let max_group_len = queue.max_group_len(&offsets)?;
        let weights = entries.attributes.weights.map(|weights| {
            ensure!(
                max_group_len <= MAX_DEGREE,
                Overflow,
                "a row has {max_group_len} weighted entries, but the limit is {MAX_DEGREE}"
            );
            queue.weigh(&offsets, weights)
        });
        let weights = weights.transpose()?;
        Ok(Self {
            offsets,
            entries: Entries::Apart { columns, edge_ids },
            is_as_stored: entries.is_as_stored,
            weights,
            times: entries.attributes.times,
            groups,
            max_group_len,
            parallel: OnceLock::new(),
            pinned: OnceLock::new(),
        })
    }

    /// The entries of a matrix that has no attributes, which are all eligible.
    pub fn as_stored(
        queue: &mut impl Queue,
        offsets: &Buffer<u64>,
        entries: &Entries<I>,
    ) -> Result<Self> {
        Ok(Self {
            offsets: offsets.clone(),
            entries: entries.clone(),
            is_as_stored: true,
            weights: None,
            times: None,
            groups: 1,
            max_group_len: queue.max_group_len(offsets)?,
            parallel: OnceLock::new(),
            pinned: OnceLock::new(),
        })
    }

    /// A request for picks from `frontier`, with one checked fanout per group.
    pub fn pick<'a>(
        &'a self,
        frontier: Frontier<'a, I>,
        fanouts: &'a [u64],
        replace: bool,
        key: Key,
    ) -> Pick<'a, I> {
        Pick {
            offsets: &self.offsets,
            sparse_rows: None,
            node_index: None,
            needs_offsets: true,
            seed_keys: None,
            row_names: None,
            filter: Filter::NONE,
            entries: self.entries.clone(),
            frontier,
            fanouts,
            replace,
            rule: self.weights.as_ref().map_or(Rule::Uniform, Rule::Weighted),
            key,
            bound: frontier
                .bound
                .saturating_mul(self.most_picks(fanouts, replace)),
        }
    }

    /// Where each row's entries start, and then their total.
    pub fn row_offsets(&self, queue: &mut impl Queue) -> Result<Buffer<u64>> {
        if self.groups == 1 {
            return Ok(self.offsets.clone());
        }
        let first_groups: Vec<u64> = (0..self.offsets.len() as u64)
            .step_by(self.groups)
            .collect();
        let first_groups = queue.place("groups", &first_groups.into())?;
        queue.gather(&self.offsets, &first_groups)
    }

    /// The most picks that one row can yield.
    pub fn most_picks(&self, fanouts: &[u64], replace: bool) -> usize {
        let quotas = fanouts
            .iter()
            .map(|&fanout| graph_core::quota(fanout, replace, self.max_group_len));
        quotas.fold(0, u64::saturating_add) as usize
    }
}

/// A matrix and its attributes, kept in step while entries are dropped and moved.
struct Draft<I: Id> {
    csr: CsrParts<I>,
    is_as_stored: bool,
    attributes: Attributes,
}

impl<I: Id> Draft<I> {
    fn keep_nonzero<T: Number>(
        &mut self,
        queue: &mut impl Queue,
        values: &Buffer<T>,
    ) -> Result<()> {
        if queue.find(values, Test::Zero)?.is_none() {
            return Ok(());
        }
        let kept = queue.nonzero(values)?;
        self.csr.offsets = queue.search(&kept, &self.csr.offsets, Side::Left)?;
        self.csr.columns = queue.gather(&self.csr.columns, &kept)?;
        self.reorder_attributes(queue, kept)
    }

    /// Cuts each row into one group per label, so that the matrix has an offset for each group.
    /// Returns the number of groups per row.
    fn group_by_label(&mut self, queue: &mut impl Queue) -> Result<usize> {
        let Some(labels) = self.attributes.labels.take() else {
            return Ok(1);
        };
        if labels.sorted {
            let groups = (self.csr.offsets.len() - 1).saturating_mul(labels.count);
            let keys = label_keys(queue, &self.csr, &labels)?;
            self.csr.offsets = crate::arrays::offsets_of_sorted(queue, &keys, groups)?;
            return Ok(labels.count);
        }
        let sorted = sort_by_label(queue, &self.csr, &labels, None)?;
        (self.csr.offsets, self.csr.columns) = (sorted.offsets, sorted.columns);
        self.reorder_attributes(queue, sorted.edge_ids)?;
        Ok(labels.count)
    }

    fn sort_by_time(&mut self, queue: &mut impl Queue) -> Result<()> {
        let Some(times) = &self.attributes.times else {
            return Ok(());
        };
        // Events are often listed in order of time, and then need no copy and no lookup of edge
        // ids.
        let groups = queue.repeat(&self.csr.offsets, times.len())?;
        if queue.find(times, Test::DescentWithin(&groups))?.is_none() {
            return Ok(());
        }
        drop(groups);
        let order = queue.sort_groups(&self.csr.offsets, times)?;
        self.csr.columns = queue.gather(&self.csr.columns, &order)?;
        self.reorder_attributes(queue, order)
    }

    /// Brings the edge ids and attributes into the entries' new order. `positions` gives each
    /// entry's previous position.
    fn reorder_attributes(&mut self, queue: &mut impl Queue, positions: Buffer<u64>) -> Result<()> {
        self.is_as_stored = false;
        match &mut self.attributes.weights {
            Some(Reals::F32(weights)) => *weights = queue.gather(weights, &positions)?,
            Some(Reals::F64(weights)) => *weights = queue.gather(weights, &positions)?,
            None => {}
        }
        if let Some(labels) = &mut self.attributes.labels {
            labels.values = queue.gather(&labels.values, &positions)?;
        }
        if let Some(times) = &mut self.attributes.times {
            *times = queue.gather(times, &positions)?;
        }
        self.csr.edge_ids = Some(match &self.csr.edge_ids {
            Some(edge_ids) => queue.gather(edge_ids, &positions)?,
            None => positions,
        });
        Ok(())
    }
}

/// Sorts each row by label, stably. The result has one offset per row and label, and carries
/// `edge_ids` along, or else the entries' old positions.
pub(crate) fn sort_by_label<I: Id>(
    queue: &mut impl Queue,
    csr: &CsrParts<I>,
    labels: &Labels,
    edge_ids: Option<&Buffer<u64>>,
) -> Result<Grouped<I>> {
    let groups = (csr.offsets.len() - 1).saturating_mul(labels.count);
    queue.ensure_fits(groups.saturating_mul(size_of::<u64>()))?;
    let keys = label_keys(queue, csr, labels)?;
    queue.group(&keys, groups, &csr.columns, edge_ids)
}

/// For each entry, its row times the number of labels, plus its label.
pub(crate) fn label_keys<I: Id>(
    queue: &mut impl Queue,
    csr: &CsrParts<I>,
    labels: &Labels,
) -> Result<Buffer<u64>> {
    let rows = queue.repeat::<I>(&csr.offsets, csr.columns.len())?;
    queue.combine(&rows, &labels.values, Combine::Stride(labels.count as u64))
}
