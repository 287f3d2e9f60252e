//! A graph whose edges and features are spread over several processes, or *ranks*.
//!
//! Such a [`Graph`] has all its node types, and relations without entries that only describe the
//! edges. Each rank has a range of every relation's rows in its [`Shards`], and draws from those for
//! the other ranks. Whatever uses [`Ranks`] is a collective, which all ranks call in the same order.

mod load;
mod padding;
mod ranks;
mod table;

use std::fmt::Display;
use std::sync::Arc;

use graph_core::{Backend, Buffer, EdgeNames, Id, Queue, Result, ensure};

pub use load::from_shard;
pub use ranks::Transport;
pub(crate) use ranks::{Message, Numbers, Ranks, SHORT_RUN, copy_run};
pub(crate) use table::{ShardedTable, fetch};

use super::{Graph, Relation};

pub(crate) type NamedTables = Vec<(Arc<str>, ShardedTable)>;

/// What one rank has of a graph.
#[derive(Debug)]
pub(crate) struct Shards<I: Id> {
    pub ranks: Ranks,
    pub relations: Vec<Shard<I>>,
    /// For each node type, and for each relation with those that it shares with its reverse.
    pub node_tables: Vec<NamedTables>,
    pub edge_tables: Vec<NamedTables>,
    pub(super) fingerprint: u64,
}

/// One rank's rows of one relation.
#[derive(Debug)]
pub(crate) struct Shard<I: Id> {
    /// Its sources are the graph's nodes, but its rows and its edge ids count from 0.
    pub relation: Arc<Relation<I>>,
    /// The first destination of each rank, and then the number of nodes.
    cuts: Vec<u64>,
    /// The first of this rank's destinations, and the position of its first edge in the whole relation.
    first_node: u64,
    pub(super) first_edge: u64,
    /// The length of a [first row](padding) that belongs to no node. With 0 there is no such row.
    pub(super) padding: usize,
    /// The graph's id for each of the shard's, unless the graph's are positions too.
    edge_ids: Option<Buffer<u64>>,
}

impl<I: Id> Shard<I> {
    /// All of a relation.
    pub fn whole(relation: &Arc<Relation<I>>) -> Self {
        Self {
            relation: Arc::clone(relation),
            cuts: Vec::new(),
            first_node: 0,
            first_edge: 0,
            padding: 0,
            edge_ids: None,
        }
    }

    /// The rank that has the edges into `node`.
    #[inline]
    pub fn rank_of(&self, node: I) -> usize {
        rank_of(&self.cuts, node.bits())
    }

    /// The row of one of this rank's destinations.
    #[inline]
    pub fn row_of(&self, node: I) -> I {
        I::with_bits(node.bits() - self.first_node + u64::from(self.padding > 0))
    }

    pub fn edge_names(&self) -> EdgeNames<'_> {
        EdgeNames {
            listed: self.edge_ids.as_ref(),
            shift: self.first_edge.wrapping_sub(self.padding as u64),
        }
    }

    /// Adds to `message` the ids in the graph of the shard's edges with these `ids`.
    pub fn push_edge_ids(
        &self,
        queue: &mut impl Queue,
        ids: &Buffer<u64>,
        message: &mut Message,
    ) -> Result<()> {
        let (ids, shift) = match &self.edge_ids {
            Some(listed) => (queue.gather(listed, ids)?, 0),
            None => (ids.clone(), self.edge_names().shift),
        };
        queue.wait()?;
        message.push_numbers(ids.to_host()?.iter().map(|id| id.wrapping_add(shift)))
    }

    /// Calls `visit` with the source, the destination and the id that each edge has in the graph.
    pub fn for_each_edge(&self, mut visit: impl FnMut(u64, u64, u64)) -> Result<()> {
        let listed = self.edge_ids.as_ref().map(Buffer::download).transpose()?;
        let names = EdgeNames {
            listed: listed.as_ref(),
            ..self.edge_names()
        };
        self.relation.for_each_edge(|src, row, id| {
            if let Some(row) = row.checked_sub(u64::from(self.padding > 0)) {
                visit(src, self.first_node + row, names.of(id));
            }
        })
    }
}

/// The rank whose range has `id`, given where each starts and the last ends.
#[inline]
fn rank_of(cuts: &[u64], id: u64) -> usize {
    cuts[1..cuts.len() - 1].partition_point(|&cut| cut <= id)
}

impl<B: Backend, I: Id> Graph<B, I> {
    /// Fails with `BadOption` if the graph is sharded, saying that `what` cannot work then.
    pub(crate) fn ensure_whole(&self, what: impl Display) -> Result<()> {
        ensure!(
            self.shards.is_none(),
            BadOption,
            "{what} needs the whole graph, but this one is sharded"
        );
        Ok(())
    }

    /// The names of the sharded tables of each node type, and of each relation.
    #[doc(hidden)]
    pub fn sharded_tables(&self) -> [Vec<Vec<&str>>; 2] {
        let Some(shards) = &self.shards else {
            return Default::default();
        };
        [&shards.node_tables, &shards.edge_tables].map(|owners| {
            Vec::from_iter(
                owners
                    .iter()
                    .map(|it| Vec::from_iter(it.iter().map(|it| &*it.0))),
            )
        })
    }

    /// The relations whose entries this process has.
    pub(crate) fn relations_with_edges(&self) -> Vec<&Relation<I>> {
        match &self.shards {
            Some(shards) => shards.relations.iter().map(|it| &*it.relation).collect(),
            None => self.relations.iter().map(|it| &**it).collect(),
        }
    }
}
