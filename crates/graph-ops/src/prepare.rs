//! Turns a matrix and what is known about its edges into rows that a backend can pick from.
//!
//! Ineligible entries are removed here, once, so that they never use up fanout and no draw has to
//! look at them.

use graph_core::weights::{MAX_DEGREE, Reals, WeightTable};
use graph_core::{
    Buffer, CsrParts, Filter, Float, Frontier, Grouped, Id, Integer, Key, Number, Pick, Queue,
    Result, Rule, Side, Test, check, ensure, error,
};

/// Values of a matrix's entries, checked and in storage order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Attributes {
    pub mask: Option<Buffer<u8>>,
    pub weights: Option<Reals>,
    pub labels: Option<Labels>,
    /// As ordered keys: each entry's own, and its column's.
    pub times: Option<Buffer<u64>>,
    pub source_times: Option<Buffer<u64>>,
}

impl Attributes {
    pub fn is_empty(&self) -> bool {
        matches!(
            self,
            Self {
                mask: None,
                weights: None,
                labels: None,
                times: None,
                source_times: None
            }
        )
    }
}

/// A type or tag in `0..count` for each entry.
#[derive(Clone, Debug)]
pub(crate) struct Labels {
    pub values: Buffer<u32>,
    pub count: usize,
    /// Whether they are known never to decrease along a row.
    pub sorted: bool,
}

/// The eligible entries of a matrix, each row cut into one group per label, and each group
/// sorted by time.
#[derive(Debug)]
pub(crate) struct Prepared<I: Id> {
    pub offsets: Buffer<u64>,
    pub columns: Buffer<I>,
    pub edge_ids: Option<Buffer<u64>>,
    pub weights: Option<WeightTable>,
    pub times: Option<Buffer<u64>>,
    pub groups: usize,
    /// The number of entries in the largest group.
    pub widest: u64,
}

impl<I: Id> Prepared<I> {
    pub fn new(queue: &mut impl Queue, csr: &CsrParts<I>, attributes: &Attributes) -> Result<Self> {
        let mut entries = Entries {
            csr: csr.clone(),
            attributes: attributes.clone(),
        };
        entries.attributes.times = match (&attributes.times, &attributes.source_times) {
            (Some(own), Some(source)) => Some(queue.maximum(own, source)?),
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
        let widest = queue.widest(&offsets)?;
        let weights = entries.attributes.weights.map(|weights| {
            ensure!(
                widest <= MAX_DEGREE,
                Overflow,
                "a row has {widest} weighted entries, but the limit is {MAX_DEGREE}"
            );
            queue.weigh(&offsets, weights)
        });
        let weights = weights.transpose()?;
        Ok(Self {
            offsets,
            columns,
            edge_ids,
            weights,
            times: entries.attributes.times,
            groups,
            widest,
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
            needs_offsets: true,
            filter: Filter::NONE,
            columns: &self.columns,
            edge_ids: self.edge_ids.as_ref(),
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
            .map(|&fanout| graph_core::quota(fanout, replace, self.widest));
        quotas.fold(0, u64::saturating_add) as usize
    }
}

/// A matrix and its attributes, kept in step while entries are dropped and moved.
struct Entries<I: Id> {
    csr: CsrParts<I>,
    attributes: Attributes,
}

impl<I: Id> Entries<I> {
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
        self.follow(queue, kept)
    }

    /// Leaves one offset per group in the matrix, and returns the number of groups per row.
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
        self.follow(queue, sorted.edge_ids)?;
        Ok(labels.count)
    }

    fn sort_by_time(&mut self, queue: &mut impl Queue) -> Result<()> {
        let Some(times) = &self.attributes.times else {
            return Ok(());
        };
        // Events are often listed in order, and then need no copy and no lookup of edge ids.
        let groups = queue.repeat(&self.csr.offsets, times.len())?;
        if queue.find(times, Test::DescentWithin(&groups))?.is_none() {
            return Ok(());
        }
        drop(groups);
        let order = queue.sort_groups(&self.csr.offsets, times)?;
        self.csr.columns = queue.gather(&self.csr.columns, &order)?;
        self.follow(queue, order)
    }

    /// Reorders edge ids and attributes after the entries, which came from `positions`.
    fn follow(&mut self, queue: &mut impl Queue, positions: Buffer<u64>) -> Result<()> {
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
    queue.combine(&rows, labels.count as u64, &labels.values)
}

/// The `name`d per-edge `values`, moved from edge id order to storage order and placed.
pub(crate) fn by_position<I: Id, T: Number>(
    queue: &mut impl Queue,
    csr: &CsrParts<I>,
    name: &str,
    values: &Buffer<T>,
) -> Result<Buffer<T>> {
    ensure_covered(queue, csr, name, values.len())?;
    let values = queue.place(name, values)?;
    match &csr.edge_ids {
        Some(edge_ids) => queue.gather(&values, edge_ids),
        None => values.slice(0..csr.columns.len()),
    }
}

/// `Shape` unless the `len` `name`d values include one for every edge id.
pub(crate) fn ensure_covered<I: Id>(
    queue: &mut impl Queue,
    csr: &CsrParts<I>,
    name: &str,
    len: usize,
) -> Result<()> {
    let missing = match &csr.edge_ids {
        Some(edge_ids) => check::first_outside(queue, edge_ids, len)?,
        None => (len < csr.columns.len()).then_some(len),
    };
    let Some(position) = missing else {
        return Ok(());
    };
    let edge = edge_id(queue, csr, position)?;
    Err(error!(
        Shape,
        "{name} has {len} elements, so edge {edge} has none"
    ))
}

/// [`by_position`] for weights, which must be finite and not negative.
pub(crate) fn checked_weights<I: Id, W: Float>(
    queue: &mut impl Queue,
    csr: &CsrParts<I>,
    weights: &Buffer<W>,
) -> Result<Reals> {
    let weights = by_position(queue, csr, "weights", weights)?;
    if let Some(position) = check::first_bad_weight(queue, &weights)? {
        let (edge, weight) = (
            edge_id(queue, csr, position)?,
            queue.read(&weights, position)?,
        );
        return Err(error!(
            BadWeight,
            "the weight of edge {edge} is {weight}, but must be finite and not negative"
        ));
    }
    Ok(Reals::new(&weights))
}

/// [`by_position`] for the `name`d types or tags, which must be in `0..count`.
pub(crate) fn checked_labels<I: Id, T: Integer>(
    queue: &mut impl Queue,
    csr: &CsrParts<I>,
    name: &str,
    labels: &Buffer<T>,
    count: usize,
) -> Result<Labels> {
    check::fits_id::<u32>(name, count)?;
    let labels = by_position(queue, csr, name, labels)?;
    if let Some(position) = check::first_outside(queue, &labels, count)? {
        let (edge, label) = (
            edge_id(queue, csr, position)?,
            queue.read(&labels, position)?,
        );
        return Err(check::out_of_range(name, edge as usize, label, count, name));
    }
    Ok(Labels {
        values: crate::arrays::cast(queue, &labels)?,
        count,
        sorted: false,
    })
}

/// [`checked_labels`] for a relation's edge types.
pub(crate) fn checked_types<I: Id, T: Integer>(
    queue: &mut impl Queue,
    csr: &CsrParts<I>,
    types: &Buffer<T>,
    num_types: usize,
) -> Result<Labels> {
    ensure!(
        num_types > 0,
        BadOption,
        "num_types is 0, but must be at least 1"
    );
    checked_labels(queue, csr, "types", types, num_types)
}

/// One weight per tag, each finite and not negative.
pub(crate) fn checked_bias<W: Float>(bias: &[W]) -> Result<Vec<f64>> {
    let checked = |(tag, &value): (usize, &W)| {
        let weight: f64 = value.into();
        ensure!(
            weight.is_finite() && weight >= 0.0,
            BadWeight,
            "bias[{tag}] is {value}, but must be finite and not negative"
        );
        Ok(weight)
    };
    bias.iter().enumerate().map(checked).collect()
}

/// The edge id of the entry at `position`, for a message.
pub(crate) fn edge_id<I: Id>(
    queue: &mut impl Queue,
    csr: &CsrParts<I>,
    position: usize,
) -> Result<u64> {
    csr.edge_ids
        .as_ref()
        .map_or(Ok(position as u64), |ids| queue.read(ids, position))
}
