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
}

#[derive(Clone, Debug)]
pub struct NodeTypeParts {
    pub name: Arc<str>,
    pub count: usize,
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
