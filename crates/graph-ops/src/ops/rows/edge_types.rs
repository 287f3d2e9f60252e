//! The two ways to give each edge a type.

use graph_core::{Buffer, CsrParts, Id, Integer, Queue, Result, Side, Test, check, error};

use crate::arrays::{cast, explicit_ids};
use crate::graph::attributes::{self, Labels};

/// The type of each edge, for [`sample_rows_by_type`](super::sample_rows_by_type).
#[derive(Clone, Debug)]
#[must_use]
pub struct EdgeTypes<T: Integer> {
    source: Source<T>,
    pub(super) count: usize,
    sorted: bool,
}

#[derive(Clone, Debug)]
enum Source<T: Integer> {
    Listed(Buffer<T>),
    Offsets(Buffer<u64>),
}

impl EdgeTypes<u64> {
    /// Edge `e` has the type `t` for which `offsets[t] <= e < offsets[t + 1]`. The offsets start
    /// at 0 and never decrease.
    pub fn from_offsets(offsets: impl Into<Buffer<u64>>) -> Self {
        let offsets = offsets.into();
        Self {
            count: offsets.len().saturating_sub(1),
            source: Source::Offsets(offsets),
            sorted: false,
        }
    }
}

impl<T: Integer> EdgeTypes<T> {
    /// Edge `e` has the type `types[e]`, which is in `0..num_types`.
    pub fn new(types: impl Into<Buffer<T>>, num_types: usize) -> Self {
        Self {
            source: Source::Listed(types.into()),
            count: num_types,
            sorted: false,
        }
    }

    /// Declares that types never decrease along a row, which saves sorting the requested rows. The
    /// claim is checked for those rows. It never changes the picks.
    pub fn sorted(mut self, sorted: bool) -> Self {
        self.sorted = sorted;
        self
    }

    /// The checked type of each entry of `csr`.
    pub(super) fn labels<I: Id>(
        &self,
        queue: &mut impl Queue,
        csr: &CsrParts<I>,
    ) -> Result<Labels> {
        let mut labels = match &self.source {
            Source::Listed(types) => {
                attributes::checked_labels(queue, csr, "types", types, self.count)?
            }
            Source::Offsets(offsets) => self.look_up(queue, csr, offsets)?,
        };
        if self.sorted {
            check_sorted(queue, csr, &labels)?;
            labels.sorted = true;
        }
        Ok(labels)
    }

    fn look_up<I: Id>(
        &self,
        queue: &mut impl Queue,
        csr: &CsrParts<I>,
        offsets: &Buffer<u64>,
    ) -> Result<Labels> {
        let count = self.count;
        let offsets = check::offsets(queue, "the types' offsets", offsets, None)?;
        let edge_ids = explicit_ids(queue, csr.edge_ids.clone(), csr.columns.len())?;
        let types = queue.search(&offsets.slice(1..count + 1)?, &edge_ids, Side::Right)?;
        if let Some(at) = check::first_outside(queue, &types, count)? {
            let (end, edge) = (queue.read(&offsets, count)?, queue.read(&edge_ids, at)?);
            return Err(error!(
                Shape,
                "the types' offsets end at {end}, so edge {edge} has no type"
            ));
        }
        Ok(Labels {
            values: cast(queue, &types)?,
            count,
            sorted: false,
        })
    }
}

fn check_sorted<I: Id>(queue: &mut impl Queue, csr: &CsrParts<I>, types: &Labels) -> Result<()> {
    // The requested rows are numbered in 32 bits.
    let rows = queue.repeat(&csr.offsets, csr.columns.len())?;
    let Some(at) = queue.find(&types.values, Test::DescentWithin(&rows))? else {
        return Ok(());
    };
    let edge = attributes::edge_id(queue, csr, at)?;
    let before = queue.read(&types.values, at - 1)?;
    let value = queue.read(&types.values, at)?;
    Err(error!(
        Unsorted,
        "types are declared sorted, but edge {edge} has type {value} and follows one of type \
         {before} in its row"
    ))
}
