//! Lists of seed nodes.

use std::path::Path;

use graph_core::{Buffer, Id, Result, check};

use crate::input::{Input, in_file};
use crate::{IdTable, limits, text};

/// Reads node ids, in order and with any repeats, from a text list or a `.npy` array of any integer
/// type.
///
/// # Errors
///
/// `OutOfRange` unless every id is in `0..num_nodes`, `Overflow` if `num_nodes` does not fit `I`,
/// and `Io`, `Format` or `Shape` if the file is not such a list.
pub fn read_seeds<I: Id>(
    path: impl AsRef<Path>,
    num_nodes: usize,
    id_table: Option<&IdTable>,
) -> Result<Buffer<I>> {
    let path = path.as_ref();
    graph_core::ensure!(
        id_table.is_none(),
        BadOption,
        "seeds cannot be looked up in an id table"
    );
    check::fits_id::<I>("nodes", num_nodes)?;
    in_file(path, || match Input::open(path)? {
        Input::Npy(array) => {
            let seeds = array.read_integers(|id| limits::known_node(id, num_nodes))?;
            Ok(seeds.into())
        }
        Input::Text(reader) => text::read_ids(reader, num_nodes)?.into_buffer(),
    })
}
