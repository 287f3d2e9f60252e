//! Reads the one-dimensional arrays that make up a sparse matrix.

use graph_core::weights::Reals;
use graph_core::{Buffer, Result, ensure};

use crate::npy::Array;
use crate::storage::values;
use crate::{Ids, ReadOptions, Storage, limits};

/// Reads offsets into the `num_edges` elements of `indices.npy`. If there are fewer rows than
/// `num_nodes`, empty rows are added.
pub fn read_offsets(
    array: Array,
    [num_edges, num_nodes]: [usize; 2],
    storage: &Storage,
) -> Result<Buffer<u64>> {
    let offsets = array.read_list(storage, |offset| {
        ensure!(offset >= 0, OutOfRange, "{offset} is negative");
        Ok(offset as u64)
    })?;
    limits::offsets(offsets.host(), num_edges, "elements in indices.npy")?;
    if offsets.len() > num_nodes {
        return Ok(offsets);
    }
    let longer = values(offsets.host()).chain(std::iter::repeat(num_edges as u64));
    storage.collect(num_nodes + 1, longer)
}

/// Reads ids, which must be below `bound`, at the width that `num_nodes` needs.
pub fn read_ids(array: Array, [bound, num_nodes]: [usize; 2], storage: &Storage) -> Result<Ids> {
    let check = |id| limits::known_node(id, bound).map(|()| id as u64);
    match u32::try_from(num_nodes) {
        Ok(_) => array.read_list(storage, check).map(Ids::U32),
        Err(_) => array.read_list(storage, check).map(Ids::U64),
    }
}

pub fn read_weights(array: Array, num_edges: usize, options: &ReadOptions) -> Result<Reals> {
    ensure!(
        array.len == num_edges,
        Shape,
        "there are {} weights for {num_edges} edges",
        array.len
    );
    array.read_weights(options)
}
