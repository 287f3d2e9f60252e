//! Checking the per-edge values that users attach, and putting them into the edges' storage order.

use graph_core::weights::Reals;
use graph_core::{
    Buffer, CsrParts, Float, Id, Integer, Number, Queue, Result, check, ensure, error,
};

use crate::arrays::time::Clock;

/// Values of a matrix's entries, checked and in storage order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Attributes {
    pub mask: Option<Buffer<u8>>,
    pub weights: Option<Reals>,
    pub labels: Option<Labels>,
    /// Each entry's own time, as a key that sorts in order of time. `source_times` has the time of
    /// each entry's source node in the same form.
    pub times: Option<Buffer<u64>>,
    pub source_times: Option<Buffer<u64>>,
    /// The clock of `times`.
    pub clock: Option<Clock>,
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
                source_times: None,
                clock: None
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

/// Reorders per-edge `values` from edge id order to storage order, in the queue's location. Errors
/// call them `name`.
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

/// Fails with `Shape` unless the argument `name`, which has `len` values, has one for every edge
/// id.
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

/// [`by_position`] for types or tags, which must be in `0..count`.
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

/// The edge id of the entry at `position`, for an error message.
pub(crate) fn edge_id<I: Id>(
    queue: &mut impl Queue,
    csr: &CsrParts<I>,
    position: usize,
) -> Result<u64> {
    csr.edge_ids
        .as_ref()
        .map_or(Ok(position as u64), |ids| queue.read(ids, position))
}
