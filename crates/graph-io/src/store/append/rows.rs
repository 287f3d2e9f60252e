//! Takes the values of new nodes from a table that may also list old ones.

use std::fmt::Display;

use graph_core::parts::{NamedFeatures, NodeTypeParts, TimeValues, seconds};
use graph_core::{DType, Features, Result, ensure, error, host};

use crate::arrays::change_times;
use crate::errors::quoted;
use crate::{KnownIds, table};

/// One node type of the store.
pub(super) struct NodeRows<'a> {
    pub old: &'a NodeTypeParts,
    /// The ids of its old and new nodes.
    pub ids: KnownIds,
}

impl NodeRows<'_> {
    /// The new nodes' rows of `table`, whose row `n` is that of the node `numbers[n]`.
    pub fn new_features(&self, name: &str, table: &Features, numbers: &[u64]) -> Result<Features> {
        let table = &like_old(table, name, &self.old.features)?;
        let old = self.old.features.iter().find(|it| *it.0 == *name);
        // The graph reports a table that it lacks, or that has another type.
        let old = old.filter(|it| (it.1.dtype(), it.1.width()) == (table.dtype(), table.width()));
        let is_same = |at, node| old.is_none_or(|old| row(table, at) == row(&old.1, node));
        let rows = self.new_rows(format_args!("row of {name:?}"), numbers, is_same)?;
        table::select(table, rows.into_iter())
    }

    /// As [`new_features`](Self::new_features), for times. The store's have `per_second` ticks.
    pub fn new_times(
        &self,
        times: &TimeValues,
        numbers: &[u64],
        per_second: u64,
    ) -> Result<TimeValues> {
        let real = |times: &TimeValues, at: usize, per_second| match times {
            TimeValues::Whole(times) => seconds(times.host()[at].into(), per_second),
            TimeValues::Real(times) => times.host()[at],
        };
        let is_same = |at: usize, node: usize| match (times, &self.old.times) {
            (TimeValues::Whole(new), Some(TimeValues::Whole(old))) if per_second == 1 => {
                new.host()[at] == old.host()[node]
            }
            (_, old) => old
                .as_ref()
                .is_none_or(|old| real(times, at, 1) == real(old, node, per_second)),
        };
        let mut new = Some(times.clone());
        change_times(&mut new, &mut |table| {
            let rows = self.new_rows("time", &numbers[..table.num_rows()], is_same)?;
            table::select(table, rows.into_iter())
        })?;
        Ok(new.expect("it was given"))
    }

    /// For each new node, its position among `numbers`. An old node there must have a value that
    /// `is_same` as the store's, given that position and its number.
    fn new_rows(
        &self,
        what: impl Display,
        numbers: &[u64],
        is_same: impl Fn(usize, usize) -> bool,
    ) -> Result<Vec<usize>> {
        let mut rows = host::collect((self.old.count..self.ids.count).map(|_| usize::MAX))?;
        let id = |node| quoted(&self.ids.spelling(node)).to_string();
        for (at, &node) in numbers.iter().enumerate() {
            let node = node as usize;
            match node.checked_sub(self.old.count) {
                Some(new) => ensure!(
                    std::mem::replace(&mut rows[new], at) == usize::MAX,
                    Duplicate,
                    "the node {} has more than one {what}",
                    id(node)
                ),
                None => ensure!(
                    is_same(at, node),
                    Duplicate,
                    "the node {} has another {what} in the store, and appending changes no old node",
                    id(node)
                ),
            }
        }
        match rows.iter().position(|&row| row == usize::MAX) {
            Some(new) => Err(error!(
                Shape,
                "the new node {} has no {what}",
                id(self.old.count + new)
            )),
            None => Ok(rows),
        }
    }
}

fn row(table: &Features, at: usize) -> &[u8] {
    &table.bytes().host()[at * table.row_bytes()..][..table.row_bytes()]
}

/// `table` in the form of the `old` table of that name. A column of floats that happens to hold only
/// whole numbers in one file has been read as integers.
pub(super) fn like_old(table: &Features, name: &str, old: &NamedFeatures) -> Result<Features> {
    let Some((_, old)) = old
        .iter()
        .find(|it| *it.0 == *name && it.1.width() == table.width())
    else {
        return Ok(table.clone());
    };
    fn rounded<T: Copy>(values: &[T], round: fn(T) -> f32, width: usize) -> Result<Features> {
        Features::new(host::collect(values.iter().copied().map(round))?, width)
    }
    let table = match (table.dtype(), old.dtype()) {
        (DType::I64, DType::F32) => {
            rounded(table.values::<i64>()?.host(), |it| it as f32, old.width())?
        }
        (DType::F64, DType::F32) => {
            rounded(table.values::<f64>()?.host(), |it| it as f32, old.width())?
        }
        _ => table.clone(),
    };
    table.with_row_shape(old.row_shape())
}
