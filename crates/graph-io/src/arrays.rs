//! The arrays that every reader of a graph file returns.

use graph_core::host::HostMemory;
use graph_core::parts::TimeValues;
use graph_core::weights::Reals;
use graph_core::{Buffer, Id, Result};

use crate::IdTable;

/// A graph as its file stores it. An edge's id is its position in these arrays.
#[derive(Clone, Debug)]
pub struct GraphArrays {
    /// The number of nodes. Every id is below it.
    pub num_nodes: usize,
    /// Whether `num_nodes` was inferred as the largest id plus 1, so that some numbers may be gaps
    /// and not nodes.
    pub inferred_count: bool,
    /// Whether the file's edges are followed by the reverse of each that is not a self-loop.
    pub undirected: bool,
    /// The node that each edge leaves.
    pub sources: Ids,
    /// The node that each edge enters.
    pub destinations: Destinations,
    /// Each edge's weight, finite and not negative, if weights were asked for.
    pub weights: Option<Reals>,
    /// Each edge's time, if a column has times. They are integers unless one has a fraction, and
    /// are never NaN.
    pub times: Option<TimeValues>,
    /// Each edge's type, if a column has them.
    pub edge_types: Option<EdgeTypes>,
    /// The file's original id for each node, unless those ids are used as the node numbers.
    pub id_table: Option<IdTable>,
}

impl GraphArrays {
    /// A graph with only edges: no weights, times, types or id table.
    pub fn new(num_nodes: usize, sources: Ids, destinations: Destinations) -> Self {
        Self {
            num_nodes,
            inferred_count: false,
            undirected: false,
            sources,
            destinations,
            weights: None,
            times: None,
            edge_types: None,
            id_table: None,
        }
    }
}

/// A type for each edge.
#[derive(Clone, Debug)]
pub struct EdgeTypes {
    /// Each edge's type, below `count`.
    pub types: Buffer<u32>,
    /// The number of types, which is at least 1.
    pub count: usize,
    /// The file's name for each type, unless the file's numbers are used as they are.
    pub names: Option<IdTable>,
}

/// How a file gives its edges' destinations.
#[derive(Clone, Debug)]
pub enum Destinations {
    /// One destination per edge.
    Listed(Ids),
    /// The edges into node `v` are `offsets[v]..offsets[v + 1]`.
    Grouped(Buffer<u64>),
}

/// Node ids, in 32 bits wherever the node count allows.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each variant is named for its type")]
pub enum Ids {
    U32(Buffer<u32>),
    U64(Buffer<u64>),
}

impl Ids {
    /// The number of ids.
    pub fn count(&self) -> usize {
        match self {
            Self::U32(ids) => ids.len(),
            Self::U64(ids) => ids.len(),
        }
    }

    /// The ids as `I`, which must hold the node count. They are copied only to change their width.
    pub fn into_buffer<I: Id>(self) -> Result<Buffer<I>> {
        match self {
            Self::U32(ids) => cast(&ids),
            Self::U64(ids) => cast(&ids),
        }
    }
}

fn cast<A: Id, B: Id>(ids: &Buffer<A>) -> Result<Buffer<B>> {
    if size_of::<A>() == size_of::<B>() {
        return Ok(ids.reinterpret());
    }
    let mut copy = HostMemory::zeroed(ids.len())?;
    for (to, from) in copy.iter_mut().zip(&*ids.to_host()?) {
        *to = B::with_bits(from.bits());
    }
    Ok(copy.into())
}
