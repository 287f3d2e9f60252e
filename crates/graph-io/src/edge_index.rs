//! A `[2, E]` array: a row of sources above a row of destinations.

use graph_core::host::HostMemory;
use graph_core::{Buffer, Id, Result, ensure};
use npyz::Order;

use crate::npy::{self, Array};
use crate::{Destinations, GraphArrays, Ids, ReadOptions, limits};

pub fn read(array: Array, options: &ReadOptions) -> Result<GraphArrays> {
    let shape = &array.shape[..];
    ensure!(
        matches!(shape, [2, _]),
        Shape,
        "the shape is {shape:?}, but must be [2, E], sources above destinations{}",
        match shape {
            [_, 2] => ": save the transpose, array.T",
            [_] => ". For indptr.npy and indices.npy, name their folder",
            _ => "",
        }
    );
    array.expect_integers()?;
    ensure!(
        !options.weighted(),
        Format,
        "a [2, E] array has no weights: they come from an edge list's third column, or from \
         weights.npy beside indptr.npy and indices.npy"
    );
    limits::listed_edges(array.len / 2)?;
    // The width is known only at the end. Few graphs need the second reading.
    let (num_nodes, narrow) = read_rows(&array)?;
    let [sources, destinations] = if u32::try_from(num_nodes).is_ok() {
        narrow.map(Ids::U32)
    } else {
        drop(narrow);
        read_rows(&array)?.1.map(Ids::U64)
    };
    Ok(GraphArrays::new(
        num_nodes,
        sources,
        Destinations::Listed(destinations),
    ))
}

/// The node count, and the two rows cut to the width of `I`.
fn read_rows<I: Id>(array: &Array) -> Result<(usize, [Buffer<I>; 2])> {
    let (mut num_nodes, num_edges) = (0, array.len / 2);
    let mut ids = HostMemory::<I>::zeroed(array.len)?;
    array.for_each_chunk(
        |id| limits::nodes_up_to(id).map(|nodes| num_nodes = num_nodes.max(nodes)),
        |start, chunk| match array.order {
            Order::C => npy::store(&mut ids[start..], chunk),
            Order::Fortran => {
                for (position, &id) in (start..).zip(chunk) {
                    ids[position % 2 * num_edges + position / 2] = I::with_bits(id);
                }
            }
        },
    )?;
    let ids = Buffer::from(ids);
    let rows = [ids.slice(0..num_edges)?, ids.slice(num_edges..array.len)?];
    Ok((num_nodes, rows))
}
