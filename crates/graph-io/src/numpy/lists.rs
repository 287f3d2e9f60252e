//! Reads the one-dimensional arrays that make up a sparse matrix.

use graph_core::weights::Reals;
use graph_core::{Buffer, Result, ensure};

use crate::npy::Array;
use crate::{Ids, Spelling, limits};

/// Reads offsets into the `num_edges` elements of `indices.npy`. If there are fewer rows than
/// `num_nodes`, empty rows are added.
pub fn read_offsets(array: Array, num_edges: usize, num_nodes: usize) -> Result<Buffer<u64>> {
    let offsets = array.read_list::<u64>(|offset| {
        ensure!(offset >= 0, OutOfRange, "{offset} is negative");
        Ok(offset as u64)
    })?;
    limits::offsets(&offsets, num_edges, "elements in indices.npy")?;
    if offsets.len() > num_nodes {
        return Ok(offsets.into());
    }
    let mut longer = offsets.to_vec();
    longer.resize(num_nodes + 1, num_edges as u64);
    Ok(longer.into())
}

/// Reads ids, which must be below `bound`, at the width that `num_nodes` needs.
pub fn read_ids(array: Array, bound: usize, num_nodes: usize) -> Result<Ids> {
    let check = |id| limits::known_node(id, bound).map(|()| id as u64);
    Ok(match u32::try_from(num_nodes) {
        Ok(_) => Ids::U32(array.read_list(check)?.into()),
        Err(_) => Ids::U64(array.read_list(check)?.into()),
    })
}

pub fn read_weights(array: Array, num_edges: usize, spelling: Spelling) -> Result<Reals> {
    ensure!(
        array.len == num_edges,
        Shape,
        "there are {} weights for {num_edges} edges",
        array.len
    );
    array.read_weights(spelling)
}
