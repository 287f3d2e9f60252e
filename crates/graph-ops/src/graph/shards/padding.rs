//! Gives a shard's weights the alignment that they have in the whole relation.
//!
//! The nodes of a [weight tree](graph_core::weight_tree) start at positions that are multiples of
//! their size, and a draw depends on which nodes a row has. So a weighted shard starts with a row that
//! belongs to no node. It moves each entry to its true position, modulo the largest node in any row.

use graph_core::host::HostMemory;
use graph_core::parts::{RelationParts, TimeValues};
use graph_core::weights::Reals;
use graph_core::{Buffer, Id, Number, Result, host};

use super::Ranks;

/// Adds that row to `parts` if it is needed, and returns its length.
pub(super) fn pad<I: Id>(
    ranks: &Ranks,
    parts: &mut RelationParts<I>,
    max_degree: u64,
) -> Result<usize> {
    let Some(weights) = &parts.weights else {
        return Ok(0);
    };
    let mask = parts.mask.as_ref().map(Buffer::host);
    let is_eligible = |&at: &usize| weights.get(at) != 0.0 && mask.is_none_or(|mask| mask[at]);
    let eligible = (0..parts.sources.len()).filter(is_eligible).count();
    let before: u64 = ranks.gather_one(eligible as u64)?[..ranks.own].iter().sum();
    let len = (before % max_degree.min(eligible as u64).next_power_of_two()) as usize;
    if len == 0 {
        return Ok(0);
    }
    let offsets = parts
        .offsets
        .host()
        .iter()
        .map(|offset| offset.wrapping_add(len as u64));
    parts.offsets = after(1, 0, &host::collect(offsets)?.into())?;
    if let Some(rows) = &mut parts.rows {
        let later = rows
            .host()
            .iter()
            .map(|row| I::with_bits(row.bits().wrapping_add(1)));
        *rows = after(1, I::zeroed(), &host::collect(later)?.into())?;
    }
    parts.sources = after(len, I::zeroed(), &parts.sources)?;
    parts.edge_ids = parts
        .edge_ids
        .as_ref()
        .map(|it| after(len, 0, it))
        .transpose()?;
    match &mut parts.weights {
        Some(Reals::F32(weights)) => *weights = after(len, 1.0, weights)?,
        Some(Reals::F64(weights)) => *weights = after(len, 1.0, weights)?,
        None => {}
    }
    if let Some(mask) = &mut parts.mask {
        let kept = (0..len + mask.len()).map(|at| at < len || mask.host()[at - len]);
        *mask = host::collect(kept)?.into();
    }
    if let Some((types, _)) = &mut parts.edge_types {
        *types = after(len, 0, types)?;
    }
    match &mut parts.times {
        Some(TimeValues::Whole(times)) => *times = after(len, 0, times)?,
        Some(TimeValues::Real(times)) => *times = after(len, 0.0, times)?,
        None => {}
    }
    Ok(len)
}

/// `list` after `len` copies of `filler`.
fn after<T: Number>(len: usize, filler: T, list: &Buffer<T>) -> Result<Buffer<T>> {
    let mut longer = HostMemory::zeroed(len + list.len())?;
    longer[..len].fill(filler);
    longer[len..].copy_from_slice(list.host());
    Ok(longer.into())
}
