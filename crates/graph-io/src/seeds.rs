//! Lists of seed nodes.

use std::path::Path;

use graph_core::{Buffer, Id, Result, check, error, host};

use crate::errors::in_file;
use crate::input::{ByteCounter, Input};
use crate::node_lookup::NodeLookup;
use crate::{IdTable, Storage, text};

/// Reads nodes from a text list or a `.npy` array of any integer type, keeping their order and any
/// repeats. If the graph has an `id_table`, the file holds the original ids, and the result holds
/// their node numbers.
///
/// # Errors
///
/// `NotListed` if an id is not in the table, `OutOfRange` unless every node is in `0..num_nodes`,
/// `Overflow` if `num_nodes` does not fit `I`, `BadOption` if the list is a mask with a 0 or a 1 for
/// each node, and `Io`, `Format` or `Shape` if the file is not such a list.
pub fn read_seeds<I: Id>(
    path: impl AsRef<Path>,
    num_nodes: usize,
    id_table: Option<&IdTable>,
) -> Result<Buffer<I>> {
    let (path, nodes) = (
        path.as_ref(),
        NodeLookup {
            num_nodes,
            id_table,
        },
    );
    check::fits_id::<I>("nodes", num_nodes)?;
    id_table.map_or(Ok(()), IdTable::prepare_lookups)?;
    let read = || match Input::open(path, &ByteCounter::default())? {
        Input::Npy(array) => array.read_list(&Storage::Memory, |id| nodes.find_integer(id)),
        Input::Text(reader) => {
            let seeds = text::read_ids(reader, nodes)?.into_iter().map(I::with_bits);
            host::collect(seeds).map(Buffer::from)
        }
        _ => Err(error!(
            Format,
            "the ids must be a text list or a .npy array, not an archive or a table"
        )),
    };
    in_file(path, || {
        let seeds: Buffer<I> = read()?;
        let [zero, one] = [0, 1].map(|id| nodes.find_integer(id).ok());
        let as_written = seeds.host().iter().map(|node| match Some(node.bits()) {
            node if node == zero => 0,
            node if node == one => 1,
            _ => u64::MAX,
        });
        check::not_a_mask("the list", as_written, num_nodes, "nodes").map(|()| seeds)
    })
}
