//! Row-wise sampling with a bias for each tag.

use graph_core::{
    ArrayOps, Backend, Buffer, Coo, Cores, Csr, Float, Id, MemoryOps, Pick, Picks, Result, Rule,
    Test, ensure, error,
};

use super::RowOptions;
use super::request::{Request, uniform};
use crate::Fanout;
use crate::graph::attributes;

/// As [`sample_rows`](super::sample_rows), where each entry with the tag `t` weighs `bias[t]`.
///
/// `csr` and `tag_offsets` must come from the same call of
/// [`sort_by_tag`](crate::ops::sort_by_tag). The time for a row depends on the number of tags and
/// picks, but not on its degree.
///
/// # Errors
///
/// `Shape` unless there are `bias.len() + 1` offsets for each row, and those of each requested row
/// rise from 0 to its degree. `BadWeight` if a bias is negative, infinite or NaN, and `BadOption`
/// if `options` has weights or a mask. Otherwise as for [`sample_rows`](super::sample_rows).
///
/// # Examples
///
/// ```
/// use graph_sampling::ops::{RowOptions, sample_rows_by_tag, sort_by_tag};
/// use graph_sampling::{Cpu, Csr};
///
/// let cpu = Cpu::new();
/// let csr = Csr::new(&cpu, (1, 4), [0, 4], [3, 1, 2, 0])?;
/// let sorted = sort_by_tag(&cpu, &csr, [1, 0, 0, 1], 2)?;
/// let (csr, offsets) = (sorted.matrix(), sorted.tag_offsets());
/// let picks = sample_rows_by_tag(&cpu, csr, [0], offsets, &[1.0, 0.0], 3, &RowOptions::new())?;
/// assert_eq!(picks.columns().to_vec()?, [1, 2]);
/// # Ok::<(), graph_sampling::Error>(())
/// ```
pub fn sample_rows_by_tag<I: Id, W: Float>(
    backend: &impl Backend,
    csr: &Csr<I>,
    rows: impl Into<Buffer<I>>,
    tag_offsets: impl Into<Buffer<u64>>,
    bias: &[W],
    fanout: impl Into<Fanout>,
    options: &RowOptions,
) -> Result<Coo<I>> {
    ensure!(
        options.is_uniform(),
        BadOption,
        "sampling by tag takes its weights from the bias, so options may have no weights or mask"
    );
    let fanout = fanout.into().checked("fanout", options.replace)?;
    let (bias, tag_offsets) = (&attributes::checked_bias(bias)?, tag_offsets.into());
    let (num_rows, tags, cells) = (csr.num_rows(), bias.len(), tag_offsets.len());
    ensure!(
        num_rows.checked_mul(tags + 1) == Some(cells),
        Shape,
        "tag_offsets has {cells} elements, but must have {} for each of {num_rows} rows, since \
         bias has {tags}",
        tags + 1
    );

    let queue = &mut backend.queue(Cores::All)?;
    let (request, matrix) = Request::new(queue, csr, &rows.into(), options)?;
    let (csr, tag_offsets) = (
        matrix.into_csr(),
        &queue.place("tag_offsets", &tag_offsets)?,
    );
    let bad_offsets = Test::BadTagOffsets {
        offsets: &csr.offsets,
        tag_offsets,
        tags,
    };
    if let Some(at) = queue.find(&request.rows, bad_offsets)? {
        let row = queue.read(&request.rows, at)?.bits() as usize;
        let degree = queue.read(&csr.offsets, row + 1)? - queue.read(&csr.offsets, row)?;
        let own = tag_offsets.slice(row * (tags + 1)..(row + 1) * (tags + 1))?;
        let own = Buffer::from(own.to_vec()?);
        return Err(error!(
            Shape,
            "the tag_offsets of row {row} are {own:?}, but must rise from 0 to its degree, {degree}"
        ));
    }
    if tags == 0 {
        return request.nothing(queue);
    }

    let biased = |fanout| Pick {
        rule: Rule::Biased { tag_offsets, bias },
        ..uniform(&csr, &request.rows, fanout, options.replace, request.key)
    };
    let bytes =
        |rows: usize| rows.saturating_mul(Picks::<I>::BYTES.saturating_mul(fanout as usize));
    if graph_core::repeats(fanout, options.replace)
        && queue.ensure_fits(bytes(request.rows.len())).is_err()
    {
        // The worst case does not fit in memory, and a backend learns the true total only after
        // drawing a tag for every pick. One draw from each row shows much sooner how many rows have
        // eligible entries, and so whether the result fits.
        let yielding = request.answer(queue, &biased(&1))?.num_entries();
        queue.ensure_fits(bytes(yielding))?;
    }
    request.answer(queue, &biased(&fanout))
}
