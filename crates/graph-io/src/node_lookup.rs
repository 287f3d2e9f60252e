//! Finds the node that an id in a seed file stands for.

use graph_core::{Result, error};

use crate::edges::IdCell;
use crate::errors::quoted;
use crate::{IdTable, limits};

/// Looks up a graph's nodes by the ids that its file gave them.
#[derive(Clone, Copy)]
pub struct NodeLookup<'a> {
    pub num_nodes: usize,
    pub id_table: Option<&'a IdTable>,
}

impl NodeLookup<'_> {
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

    pub fn find_integer(self, id: i128) -> Result<u64> {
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
