//! One-off sampling from some rows of a matrix. For repeated sampling from one graph, use
//! [`Graph`](crate::Graph), which prepares its weights and types in advance.

mod biased;
mod edge_types;
mod options;
mod request;

use graph_core::{Backend, Buffer, Coo, Cores, Id, Integer, Queue, Result, check, ensure};

pub use self::biased::sample_rows_by_tag;
pub use self::edge_types::EdgeTypes;
pub use self::options::RowOptions;
use self::request::{Request, uniform};
use super::Matrix;
use crate::Fanout;
use crate::arrays::offsets_len;
use crate::graph::prepare::Prepared;

/// Draws up to `fanout` entries from each of `rows`.
///
/// The result has the shape, the row and column numbers and the edge ids of `matrix`, and its
/// entries are grouped by element of `rows`. A row listed twice is sampled twice, independently.
///
/// A row gives all of its eligible entries, in order, if the fanout is [`Fanout::All`], or if it is
/// at least their number and sampling is without replacement. Otherwise entries are drawn one after
/// another, each in proportion to its weight. A [`Coo`] gives the same picks as the result of its
/// [`coo_to_csr`](super::coo_to_csr).
///
/// # Errors
///
/// `OutOfRange` if a row does not exist. `Shape` if an entry of a requested row has no weight or
/// mask, and `BadWeight` if its weight is negative, infinite or NaN; other rows are not checked.
/// `Overflow` if the picks do not fit in memory, or a fanout with replacement is 2³¹ or more.
///
/// # Examples
///
/// ```
/// use graph_sampling::ops::{RowOptions, sample_rows};
/// use graph_sampling::{Cpu, Csr};
///
/// let cpu = Cpu::new();
/// let csr = Csr::new(&cpu, (3, 4), [0, 3, 3, 4], [3, 1, 2, 0])?;
/// let picks = sample_rows(&cpu, &csr, [2, 1, 0], 2, &RowOptions::new().seed(42))?;
/// assert_eq!(picks.rows().to_vec()?, [2, 0, 0]);
///
/// let weighted = RowOptions::new().weights([3.0, 0.0, 1.0, 1.0]);
/// assert_eq!(sample_rows(&cpu, &csr, [0], 2, &weighted)?.columns().to_vec()?, [3, 2]);
/// # Ok::<(), graph_sampling::Error>(())
/// ```
pub fn sample_rows<I: Id, M: Matrix<I>>(
    backend: &impl Backend,
    matrix: &M,
    rows: impl Into<Buffer<I>>,
    fanout: impl Into<Fanout>,
    options: &RowOptions,
) -> Result<Coo<I>> {
    let fanout = fanout.into().checked("fanout", options.replace)?;
    let queue = &mut backend.queue(Cores::All)?;
    let (request, matrix) = Request::new(queue, matrix, &rows.into(), options)?;
    if M::COMPRESSED && options.is_uniform() {
        let csr = matrix.into_csr();
        return request.answer(
            queue,
            &uniform(&csr, &request.rows, &fanout, options.replace, request.key),
        );
    }
    let (eligible, rows) = request.prepare::<M, _, _>(queue, matrix, |queue, csr| {
        let attributes = options.attributes(queue, csr)?;
        Prepared::new(queue, csr, &attributes)
    })?;
    draw(queue, &request, &eligible, &rows, &[fanout], options)
}

/// As [`sample_rows`], with each row split by edge type and each type drawn from on its own.
///
/// `fanouts` has one fanout per type, or a single one for every type. A row's picks come in
/// ascending order of type.
///
/// # Errors
///
/// `Shape` for any other number of fanouts, or offsets of types that do not rise from 0. For an
/// entry of a requested row: `Shape` if it has no type, `OutOfRange` if that type does not exist,
/// and `Unsorted` if it is out of order despite [`EdgeTypes::sorted`]. Otherwise as for
/// [`sample_rows`].
///
/// # Examples
///
/// ```
/// use graph_sampling::ops::{EdgeTypes, RowOptions, sample_rows_by_type};
/// use graph_sampling::{Cpu, Csr, Fanout};
///
/// let cpu = Cpu::new();
/// let csr = Csr::new(&cpu, (1, 4), [0, 3], [3, 1, 2])?;
/// let (types, fanouts) = (EdgeTypes::new([1, 0, 0], 2), [Fanout::All, Fanout::Count(1)]);
/// let picks = sample_rows_by_type(&cpu, &csr, [0], &types, fanouts, &RowOptions::new())?;
/// assert_eq!(picks.columns().to_vec()?, [1, 2, 3]);
/// # Ok::<(), graph_sampling::Error>(())
/// ```
pub fn sample_rows_by_type<I: Id, M: Matrix<I>, T: Integer>(
    backend: &impl Backend,
    matrix: &M,
    rows: impl Into<Buffer<I>>,
    types: &EdgeTypes<T>,
    fanouts: impl IntoIterator<Item: Into<Fanout>>,
    options: &RowOptions,
) -> Result<Coo<I>> {
    let checked = |(at, fanout): (usize, Fanout)| {
        fanout.checked(format_args!("fanouts[{at}]"), options.replace)
    };
    let fanouts = fanouts.into_iter().map(Into::into).enumerate().map(checked);
    let mut fanouts = fanouts.collect::<Result<Vec<_>>>()?;
    let (given, count) = (fanouts.len(), types.count);
    ensure!(
        given == count || given == 1,
        Shape,
        "fanouts has {given} elements, but must have one, or one for each of {count} types"
    );
    check::fits_id::<u32>("types", count)?;
    graph_core::host::ensure_room(count.saturating_mul(size_of::<u64>()))?;

    let queue = &mut backend.queue(Cores::All)?;
    let (request, matrix) = Request::new(queue, matrix, &rows.into(), options)?;
    offsets_len(queue, request.rows.len().saturating_mul(count))?;
    let (eligible, rows) = request.prepare::<M, _, _>(queue, matrix, |queue, csr| {
        let mut attributes = options.attributes(queue, csr)?;
        attributes.labels = Some(types.labels(queue, csr)?);
        let has_entries = !csr.columns.is_empty();
        has_entries
            .then(|| Prepared::new(queue, csr, &attributes))
            .transpose()
    })?;
    let Some(eligible) = eligible else {
        return request.nothing(queue);
    };
    fanouts.resize(count, fanouts[0]);
    draw(queue, &request, &eligible, &rows, &fanouts, options)
}

/// Draws the result of `request` from `eligible`, in which `rows` are the requested rows.
fn draw<I: Id>(
    queue: &mut impl Queue,
    request: &Request<I>,
    eligible: &Prepared<I>,
    rows: &Buffer<I>,
    fanouts: &[u64],
    options: &RowOptions,
) -> Result<Coo<I>> {
    request.answer(
        queue,
        &eligible.pick(rows.into(), fanouts, options.replace, request.key),
    )
}
