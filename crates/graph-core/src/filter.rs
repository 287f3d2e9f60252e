//! Time windows and excluded edges, which limit the entries that one batch may pick.

use crate::host::HostMemory;
use crate::{Buffer, Id, Result};

/// Limits that change from batch to batch, and so cannot be applied to the matrix in advance.
/// Ineligible entries are removed before drawing, so they never use up the fanout.
///
/// A group's *span* is its entries, narrowed by the window. Its *eligible* entries are those of the
/// span that are not excluded. With [`Window::latest`] and more eligible entries than the fanout,
/// the span then starts at the first of the last `fanout` of them (and is empty for a fanout of 0).
#[derive(Clone, Copy)]
pub struct Filter<'a> {
    /// The time window of each row, in temporal sampling.
    pub window: Option<Window<'a>>,
    /// Storage positions that are never picked, fewer than 2^32 in all. They are ascending and
    /// distinct, or with `excluded_by_seed`, each seed's part of them is.
    pub excluded: Option<&'a Buffer<u64>>,
    /// Which part of `excluded` applies to each row. Without it, all of them apply to every row.
    /// The part for a row of [seed](crate::Frontier::seed_numbers) `s` runs from the element `2 * s`
    /// of this list up to the next. Seeds may share a part.
    pub excluded_by_seed: Option<&'a Buffer<u64>>,
}

impl Filter<'_> {
    /// Leaves every entry eligible.
    pub const NONE: Self = Self {
        window: None,
        excluded: None,
        excluded_by_seed: None,
    };
}

/// For each row of a frontier, the times that the entries it picks may have.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    /// Each entry's time. They never decrease within a group.
    pub times: &'a Buffer<u64>,
    /// The window for a row of [seed](crate::Frontier::seed_numbers) `s` runs from `limits[2 * s]` to
    /// `limits[2 * s + 1]`, both included. It is empty if the first is greater than the second.
    pub limits: &'a Buffer<u64>,
    /// Whether only the last `fanout` eligible entries count.
    pub latest: bool,
}

/// The row of a matrix that holds node `id`, if only some nodes have rows.
///
/// Word `w` of `index` covers the 32 nodes from `32 * w` on. Its low half has a bit for each, which
/// is set if the node has a row. Its high half counts the earlier nodes that have one. Nodes
/// without a row share the empty row 0, and the others have the rows from 1 on, in order.
#[inline]
pub fn sparse_row(index: &[u64], id: u64) -> u64 {
    let (word, bit) = (index[(id / 32) as usize], 1 << (id % 32));
    let row = (word >> 32) + u64::from((word & (bit - 1)).count_ones()) + 1;
    if word & bit == 0 { 0 } else { row }
}

/// The index for [`sparse_row`], given the `nodes` that have rows. They must ascend, be below
/// `num_nodes`, and be fewer than 2^32.
pub fn sparse_index<I: Id>(nodes: &[I], num_nodes: usize) -> Result<Buffer<u64>> {
    let mut index = HostMemory::<u64>::mostly_untouched(num_nodes.div_ceil(32))?;
    for (rows_before, node) in (0u64..).zip(nodes.iter().map(|id| id.bits())) {
        let word = &mut index[(node / 32) as usize];
        *word = if *word == 0 { rows_before << 32 } else { *word } | 1 << (node % 32);
    }
    Ok(index.into())
}
