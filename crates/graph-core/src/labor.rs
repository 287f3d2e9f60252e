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
    /// What stands for an edge id in its variate.
    pub edge_names: EdgeNames<'a>,
}

/// The ids that the edges of a matrix have in a whole graph, of which it may be only a shard.
#[derive(Clone, Copy, Default)]
pub struct EdgeNames<'a> {
    /// If given, the name for each of the matrix's edge ids.
    pub listed: Option<&'a Buffer<u64>>,
    /// Otherwise this is added to an id, wrapping.
    pub shift: u64,
}

impl EdgeNames<'_> {
    /// The name of the edge with this `id`, for a host backend.
    #[inline]
    pub fn of(&self, id: u64) -> u64 {
        (self.listed).map_or(id.wrapping_add(self.shift), |names| {
            names.host()[id as usize]
        })
    }
}

impl Labor<'_> {
    /// The rank of the entry at `position`, for a host backend. Lower ranks are picked first.
    #[inline]
    pub fn rank(&self, position: usize, column: u64, edge_id: impl FnOnce() -> u64) -> u64 {
        let word = self.parallel.map_or(0, |it| it.host()[position / 64]);
        let (key, name) = match word >> (position % 64) & 1 {
            0 => (self.keys.columns, column),
            _ => (self.keys.edges, self.edge_names.of(edge_id())),
        };
        match self.weights {
            None => variate(key, name).into(),
            Some(weights) => weights::finish_time(key, name, weights.get(position)),
        }
    }
}

/// The uniform variate of a column or an edge id, for draws without weights.
///
/// Every entry of a row needs one, so it takes only 32-bit steps, which vector units do several
/// times as fast as those of [`Key::at`]. Each step can be undone, so names that differ only in
/// their low 32 bits never tie.
#[inline(always)]
pub fn variate(key: Key, name: u64) -> u32 {
    let (low, high) = (name as u32, (name >> 32) as u32);
    let mut bits = (low ^ key.bits() as u32).wrapping_mul(0xed5a_d4bb);
    bits = (bits ^ bits >> 16).wrapping_add((key.bits() >> 32) as u32);
    bits = (bits ^ high.wrapping_mul(0x9e37_79b1)).wrapping_mul(0xac4c_1b51);
    bits = (bits ^ bits >> 15).wrapping_mul(0x3184_8bab);
    bits ^ bits >> 14
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_with_a_pattern_come_in_every_order_equally_often() {
        for step in [1, 3, 1 << 8, 1 << 16, 0x1_0001, 1 << 30, 1 << 32] {
            let mut counts = std::collections::BTreeMap::<_, f64>::new();
            for trial in 0..48_000 {
                let mut order = [0, 1, 2, 3];
                order.sort_by_key(|at| variate(Key::new(trial), at * step));
                *counts.entry(order).or_default() += 1.0;
            }
            // With 23 degrees of freedom, chance exceeds this once in 100,000 times.
            let squares: f64 = counts
                .values()
                .map(|it| (it - 2000.0).powi(2) / 2000.0)
                .sum();
            assert!(counts.len() == 24 && squares < 64.0, "{squares} at {step}");
        }
    }
}
