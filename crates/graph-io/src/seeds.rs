//! Lists of seed nodes.

use std::path::Path;

use graph_core::{Buffer, Id, Result, check, error};

use crate::edges::IdCell;
use crate::input::{Input, Meter, in_file};
use crate::text::{self, quoted};
use crate::{IdTable, limits};

/// Reads nodes, in order and with any repeats, from a text list or a `.npy` array of any integer
/// type. If the graph has an `id_table`, the file holds the ids in that, and the result their
/// numbers.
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
        Nodes {
            num_nodes,
            id_table,
        },
    );
    check::fits_id::<I>("nodes", num_nodes)?;
    let read = || match Input::open(path, &Meter::default())? {
        Input::Npy(array) => Ok(array.read_list::<I>(|id| nodes.find_integer(id))?.into()),
        Input::Text(reader) => {
            let seeds = text::read_ids(reader, nodes)?.into_iter().map(I::with_bits);
            Ok(seeds.collect::<Vec<_>>().into())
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

/// A graph's nodes, by the ids of its file.
#[derive(Clone, Copy)]
pub struct Nodes<'a> {
    num_nodes: usize,
    id_table: Option<&'a IdTable>,
}

impl Nodes<'_> {
    /// Whether some id is not a number, so that a word may be a seed.
    pub fn has_names(self) -> bool {
        let names = self.id_table.filter(|table| table.integers().is_none());
        let is_name = |id: &str| !IdCell::of(id.as_bytes()).is_number();
        names.is_some_and(|table| {
            (0..table.len()).any(|node| table.get(node).is_some_and(|id| is_name(&id)))
        })
    }

    pub fn find(self, id: &[u8]) -> Result<u64> {
        if let Some(table) = self.id_table.filter(|table| table.integers().is_none()) {
            return self.listed(table.find(id), id);
        }
        match IdCell::of(id) {
            IdCell::Integer(id) | IdCell::Respelled(id) => self.find_integer(id.into()),
            other => Err(error!(
                Format,
                "the id {} {}, but the graph's ids are whole numbers",
                quoted(id),
                other.why_no_number()
            )),
        }
    }

    fn find_integer(self, id: i128) -> Result<u64> {
        let Some(table) = self.id_table else {
            return limits::known_node(id, self.num_nodes).map(|()| id as u64);
        };
        let id = id.to_string();
        self.listed(table.find(&id), id.as_bytes())
    }

    fn listed(self, node: Option<usize>, id: &[u8]) -> Result<u64> {
        let Some(node) = node else {
            let example = self.id_table.and_then(|table| table.get(0));
            let mask = match id {
                b"0" | b"1" => ". If the file is a mask, list the ids of the nodes that it selects",
                _ => "",
            };
            return Err(error!(
                NotListed,
                "the id {} is not in the graph. List the ids in the graph's file, such as {}; \
                 put a # and a space before any other text{mask}",
                quoted(id),
                quoted(example.unwrap_or_default().as_bytes())
            ));
        };
        limits::known_node(node as i128, self.num_nodes).map(|()| node as u64)
    }
}
