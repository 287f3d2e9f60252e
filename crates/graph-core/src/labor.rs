//! LABOR-0, in which rows agree on their picks. `kernels/labor.cuh` takes the same steps.
//!
//! Each column has one random variate, which all rows share, and a row takes the entries with the
//! smallest variates. Each row alone has the distribution of a plain draw without replacement.

use crate::weights::{self, Reals};
use crate::{Buffer, Key};

/// The random keys of the variates.
#[derive(Clone, Copy, Debug)]
pub struct LaborKeys {
    /// The key of the columns' variates.
    pub columns: Key,
    /// The key of the variates of parallel entries, which are named by their edge ids.
    pub edges: Key,
}

/// What [`Rule::Labor`](crate::Rule::Labor) needs to rank entries.
#[derive(Clone, Copy)]
pub struct Labor<'a> {
    /// The random keys.
    pub keys: LaborKeys,
    /// A bit for each storage position, 64 to a word, which is set if an earlier entry of the row
    /// has the same column. Such a *parallel* entry has a variate of its own, or else a row would
    /// take both or neither. It is `None` if no entry is parallel.
    pub parallel: Option<&'a Buffer<u64>>,
    /// Each entry's weight, by storage position. All are positive and finite.
    pub weights: Option<&'a Reals>,
}

impl Labor<'_> {
    /// The rank of the entry at `position`, for a host backend. Lower ranks are picked first.
    #[inline]
    pub fn rank(&self, position: usize, column: u64, edge_id: impl FnOnce() -> u64) -> u64 {
        let word = self.parallel.map_or(0, |it| it.host()[position / 64]);
        let (key, name) = match word >> (position % 64) & 1 {
            0 => (self.keys.columns, column),
            _ => (self.keys.edges, edge_id()),
        };
        match self.weights {
            None => key.at(name).bits(),
            Some(weights) => weights::finish_time(key, name, weights.get(position)),
        }
    }
}
