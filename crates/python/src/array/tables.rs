//! What the methods of `Array` need for tables that cross the bus.

use graph_core::{Cores, check};
use graph_sampling::{Backend as _, Buffer, Cpu, FeatureAccess, FeaturePath, Features, Id, Result};
use pyo3::prelude::*;

/// The fields of Python's `FeatureAccess` that describe the table.
#[derive(IntoPyObject)]
pub struct Access {
    path: &'static str,
    reason: Option<String>,
    cached_rows: usize,
    lookups: u64,
    hits: u64,
}

impl From<FeatureAccess> for Access {
    fn from(access: FeatureAccess) -> Self {
        Self {
            path: match access.path {
                FeaturePath::Local => "local",
                FeaturePath::InPlace => "in_place",
                _ => "staged",
            },
            reason: access.reason,
            cached_rows: access.cached_rows,
            lookups: access.lookups,
            hits: access.hits,
        }
    }
}

/// Copies `rows` of a table on the host to `into`, which has exactly their size.
pub fn gather_into<I: Id>(
    cpu: &Cpu,
    table: &Features,
    rows: &Buffer<I>,
    into: &mut [u8],
) -> Result<()> {
    let (queue, _reading) = (&mut cpu.queue(Cores::All)?, table.read()?);
    check::in_range(queue, "rows", rows, table.num_rows(), "rows")?;
    queue.gather_into(table.bytes().host(), table.row_bytes(), rows.host(), into)
}
