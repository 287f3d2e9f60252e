//! A whole graph as plain arrays: what `graph-ops` makes of one, and what `graph-io` saves.
//!
//! Nothing here is checked. Arrays of edges are in the order of `sources`, except for features,
//! which have a row per edge id.
#![allow(missing_docs, reason = "the other fields are named as in the API")]

use std::sync::Arc;

use crate::weights::Reals;
use crate::{Buffer, Features, Id};

/// The node type and the relation of a graph that was built without names.
pub const PLAIN: (&str, &str, &str) = ("node", "edge", "node");

/// Tables by name, in the order they were attached.
pub type NamedFeatures = Vec<(Arc<str>, Features)>;

#[derive(Clone, Debug)]
pub struct GraphParts<I: Id> {
    pub node_types: Vec<NodeTypeParts>,
    pub relations: Vec<RelationParts<I>>,
    /// How many of its integer times make 1. It is more than 1 for dates with fractions of a second.
    pub ticks_per_second: u64,
    /// If its float times were widened from a narrower type, the digits of that type's significand.
    pub time_digits: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct NodeTypeParts {
    pub name: Arc<str>,
    pub count: usize,
    /// Whether the count is only a file's largest id plus 1, so that a node without an edge is a gap
    /// in the ids.
    pub inferred_count: bool,
    pub times: Option<TimeValues>,
    pub features: NamedFeatures,
}

#[derive(Clone, Debug)]
pub struct RelationParts<I: Id> {
    pub name: Arc<str>,
    /// Positions among the node types.
    pub src_type: usize,
    pub dst_type: usize,
    /// The position of the relation that has these edges turned round.
    pub reverse: Option<usize>,
    /// The destination of each row, ascending. None if every node has a row.
    pub rows: Option<Buffer<I>>,
    pub offsets: Buffer<u64>,
    pub sources: Buffer<I>,
    /// None if they are the positions.
    pub edge_ids: Option<Buffer<u64>>,
    /// Whether the edge ids are 0, 1, 2 and so on, in some order.
    pub consecutive_ids: bool,
    /// Whether the edges are a file's, followed by the reverse of each that is not a self-loop.
    pub undirected: bool,
    pub weights: Option<Reals>,
    pub mask: Option<Buffer<bool>>,
    /// Each edge's type, and the number of types.
    pub edge_types: Option<(Buffer<u32>, usize)>,
    pub times: Option<TimeValues>,
    pub features: NamedFeatures,
}

/// Times of either kind.
#[derive(Clone, Debug)]
pub enum TimeValues {
    Whole(Buffer<i64>),
    Real(Buffer<f64>),
}

/// A count of ticks as seconds. One moment gives one float, whatever the length of the ticks.
pub fn seconds(ticks: i128, per_second: u64) -> f64 {
    let per_second = i128::from(per_second);
    (ticks / per_second) as f64 + (ticks % per_second) as f64 / per_second as f64
}
