//! The steps that all kinds of row-wise sampling share.

use graph_core::{
    ALL, Buffer, Coo, CooParts, CsrParts, Entries, Id, Key, Pick, Picks, Queue, Result, Rule, check,
};

use super::RowOptions;
use crate::arrays::numbering::Numbering;
use crate::arrays::{join, shifted};
use crate::ops::Matrix;
use crate::ops::convert::compress;
use crate::ops::matrix::Fields;

/// The rows that a call asks for, checked against the matrix.
pub(super) struct Request<I> {
    pub rows: Buffer<I>,
    num_rows: usize,
    num_columns: usize,
    /// The key from which all draws are derived. It depends on the random seed and on the rows.
    pub key: Key,
}

/// How many of the requested rows are mixed into the key. Requests for different rows then draw
/// independently even with the same seed. The limit spares a GPU sending a long list to the host.
const ROWS_IN_KEY: usize = 64;

impl<I: Id> Request<I> {
    /// Puts `matrix` and `rows` in the queue's location, and checks that the rows exist.
    pub fn new<M: Matrix<I>>(
        queue: &mut impl Queue,
        matrix: &M,
        rows: &Buffer<I>,
        options: &RowOptions,
    ) -> Result<(Self, Fields<I, M::Row>)> {
        check::fits_id::<I>("requested rows", rows.len())?;
        let first_rows = rows.slice(0..rows.len().min(ROWS_IN_KEY))?;
        let key =
            Key::new(options.seed).at_list(first_rows.to_host()?.iter().map(|row| row.bits()));
        let (matrix, rows) = (matrix.placed(queue)?, queue.place("rows", rows)?);
        check::in_range(queue, "rows", &rows, matrix.num_rows, "rows")?;
        let request = Self {
            rows,
            num_rows: matrix.num_rows,
            num_columns: matrix.num_columns,
            key,
        };
        Ok((request, matrix))
    }

    /// Runs `prepare` on a matrix that contains the requested rows: the whole matrix, or a copy of
    /// just those rows. Returns its result and the index of each requested row in that matrix. Bad
    /// values in rows that were not requested cause no error.
    pub fn prepare<M: Matrix<I>, Q: Queue, P>(
        &self,
        queue: &mut Q,
        matrix: Fields<I, M::Row>,
        prepare: impl Fn(&mut Q, &CsrParts<I>) -> Result<P>,
    ) -> Result<(P, Buffer<I>)> {
        let mut numbering = Numbering::new(queue, Some(self.num_rows), self.rows.len())?;
        let numbers = numbering.add(queue, &self.rows)?;
        // If most rows are requested, preparing the whole matrix is cheaper than copying them.
        let is_most = numbering.len(queue)? > self.num_rows - self.num_rows.div_ceil(4);
        let whole = if M::COMPRESSED {
            matrix.into_csr()
        } else {
            let mut coo = matrix.into_coo();
            if !is_most {
                coo.rows = numbering.lookup(queue, &coo.rows)?;
                (coo.num_rows, coo.rows_sorted) = (numbering.len(queue)?, false);
                drop_unlisted(queue, &mut coo)?;
                let csr = compress(queue, coo)?;
                return Ok((prepare(queue, &csr)?, numbers));
            }
            compress(queue, coo)?
        };
        // An error here may come from a row that was not requested. So it is ignored, and the
        // requested rows are prepared alone.
        if is_most && let Ok(prepared) = prepare(queue, &whole) {
            return Ok((prepared, self.rows.clone()));
        }
        let rows = numbering.finish(queue)?;
        let csr = take_rows(queue, &whole, &rows)?;
        Ok((prepare(queue, &csr)?, numbers))
    }

    /// Runs `pick`, whose frontier has one row for each requested one, and collects the result.
    pub fn answer(&self, queue: &mut impl Queue, pick: &Pick<'_, I>) -> Result<Coo<I>> {
        let mut picks = Picks::new(queue, 0)?;
        queue.pick(pick, &mut picks)?;
        self.collect(queue, picks)
    }

    /// An empty result, for when there is nothing to pick from.
    pub fn nothing(&self, queue: &mut impl Queue) -> Result<Coo<I>> {
        let picks = Picks::new(queue, 0)?;
        self.collect(queue, picks)
    }

    fn collect(&self, queue: &mut impl Queue, picks: Picks<I>) -> Result<Coo<I>> {
        let owners = queue.finish(picks.owners)?;
        let coo = CooParts {
            num_rows: self.num_rows,
            num_columns: self.num_columns,
            rows: queue.gather(&self.rows, &owners)?,
            columns: queue.finish(picks.columns)?,
            edge_ids: Some(queue.finish(picks.edge_ids)?),
            rows_sorted: false,
            columns_sorted: false,
        };
        queue.wait()?;
        Ok(coo.assume_valid())
    }
}

/// A request for uniform picks from `rows` of `csr`. It does no work on the other rows.
pub(super) fn uniform<'a, I: Id>(
    csr: &'a CsrParts<I>,
    rows: &'a Buffer<I>,
    fanout: &'a u64,
    replace: bool,
    key: Key,
) -> Pick<'a, I> {
    let most = graph_core::quota(*fanout, replace, csr.columns.len() as u64);
    Pick {
        offsets: &csr.offsets,
        sparse_rows: None,
        node_index: None,
        needs_offsets: true,
        seed_keys: None,
        row_names: None,
        filter: graph_core::Filter::NONE,
        entries: Entries::Apart {
            columns: csr.columns.clone(),
            edge_ids: csr.edge_ids.clone(),
        },
        frontier: rows.into(),
        fanouts: std::slice::from_ref(fanout),
        replace,
        rule: Rule::Uniform,
        key,
        bound: rows.len().saturating_mul(most as usize),
    }
}

fn take_rows<I: Id>(
    queue: &mut impl Queue,
    csr: &CsrParts<I>,
    rows: &Buffer<I>,
) -> Result<CsrParts<I>> {
    let mut picks = Picks::new(queue, 0)?;
    let offsets = queue.pick(&uniform(csr, rows, &ALL, false, Key::ZERO), &mut picks)?;
    Ok(CsrParts {
        offsets: queue.finish(offsets.expect("the request needs them"))?,
        columns: queue.finish(picks.columns)?,
        edge_ids: Some(queue.finish(picks.edge_ids)?),
        ..*csr
    })
}

/// Drops the entries of rows that were not requested, whose row `lookup` has set to all ones.
fn drop_unlisted<I: Id>(queue: &mut impl Queue, coo: &mut CooParts<I>) -> Result<()> {
    let zero_if_unlisted = join(queue, &[shifted(coo.rows.clone(), 1)])?;
    let kept = queue.nonzero(&zero_if_unlisted)?;
    coo.rows = queue.gather(&coo.rows, &kept)?;
    coo.columns = queue.gather(&coo.columns, &kept)?;
    coo.edge_ids = Some(match &coo.edge_ids {
        Some(edge_ids) => queue.gather(edge_ids, &kept)?,
        None => kept,
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use graph_core::{Csr, ErrorKind};

    use super::*;
    use crate::ops::{csr_to_coo, sample_rows};

    #[test]
    fn a_bad_weight_counts_only_in_a_requested_row_when_most_are() -> Result<()> {
        let cpu = backend_cpu::Cpu::new();
        let columns = Vec::from_iter((0..20).rev());
        let csr = Csr::new(&cpu, (10, 20), Vec::from_iter((0..=20).step_by(2)), columns)?;
        let coo = csr_to_coo(&cpu, &csr)?;
        let with_first = |first: f32| {
            let weights = (0..20u8).map(|edge| if edge == 0 { first } else { edge.into() });
            RowOptions::new().weights(Vec::from_iter(weights))
        };
        let (good, bad) = (with_first(1.0), with_first(f32::NAN));
        let others = [9, 1, 8, 2, 7, 3, 6, 4, 5];
        let expected = sample_rows(&cpu, &csr, others, 1, &good)?;
        for picks in [
            sample_rows(&cpu, &csr, others, 1, &bad)?,
            sample_rows(&cpu, &coo, others, 1, &bad)?,
        ] {
            assert_eq!(picks.rows().to_vec()?, others);
            assert_eq!(picks.columns().to_vec()?, expected.columns().to_vec()?);
        }
        let error = sample_rows(&cpu, &csr, Vec::from_iter(0..10), 1, &bad).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::BadWeight);
        Ok(())
    }
}
