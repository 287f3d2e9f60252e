//! A whole graph as plain arrays. `graph-ops` converts graphs to and from this form, and `graph-io`
//! saves and loads it.
//!
//! Nothing here is checked. Arrays of edges are in the order of `sources`, except for features,
//! which have a row per edge id.
#![allow(missing_docs, reason = "the other fields are named as in the API")]

use std::sync::Arc;

use crate::weights::Reals;
use crate::{Buffer, Features, Id, MappedFiles};

/// The node type and the relation of a graph that was built without names.
pub const PLAIN: (&str, &str, &str) = ("node", "edge", "node");

/// Feature tables by name, in the order in which they were attached.
pub type NamedFeatures = Vec<(Arc<str>, Features)>;

/// Adds a table, or replaces the one of that name.
pub fn put_features(tables: &mut NamedFeatures, name: &str, features: Features) {
    // Batch files identify tables by position, so a replacement keeps the old table's position.
    match tables.iter_mut().find(|(other, _)| **other == *name) {
        Some((_, table)) => *table = features,
        None => tables.push((name.into(), features)),
    }
}

#[derive(Clone, Debug)]
pub struct GraphParts<I: Id> {
    pub node_types: Vec<NodeTypeParts>,
    pub relations: Vec<RelationParts<I>>,
    /// How many units of the integer times make one second. It is more than 1 only for dates with
    /// fractions of a second.
    pub ticks_per_second: u64,
    /// If the float times were widened from a narrower type, the number of digits in that type's
    /// significand.
    pub time_digits: Option<u32>,
    pub mapped_files: MappedFiles,
}

#[derive(Clone, Debug)]
pub struct NodeTypeParts {
    pub name: Arc<str>,
    pub count: usize,
    /// Whether the count was inferred as a file's largest id plus 1. A node without an edge is then
    /// only a gap in the ids.
    pub inferred_count: bool,
    pub times: Option<TimeValues>,
    pub features: NamedFeatures,
}

#[derive(Clone, Debug)]
pub struct RelationParts<I: Id> {
    pub name: Arc<str>,
    /// The positions of the source's and the destination's type in `node_types`.
    pub src_type: usize,
    pub dst_type: usize,
    /// The position of the relation that holds the same edges in the opposite direction.
    pub reverse: Option<usize>,
    /// The destination of each row, ascending. None if every node has a row.
    pub rows: Option<Buffer<I>>,
    pub offsets: Buffer<u64>,
    pub sources: Buffer<I>,
    /// Each edge's id, or `None` if the ids are the positions in `sources`.
    pub edge_ids: Option<Buffer<u64>>,
    /// Whether the edge ids are 0, 1, 2 and so on, in some order.
    pub consecutive_ids: bool,
    /// Whether the edges are a file's, followed by the reverse of each that is not a self-loop.
    pub undirected: bool,
    /// If so, the first id of each list that was appended, and is followed by its own reverses.
    pub appended_at: Vec<u64>,
    /// Whether its mask, and whether its times, came from its reverse and are replaced with the reverse's.
    pub inherited: [bool; 2],
    pub weights: Option<Reals>,
    pub mask: Option<Buffer<bool>>,
    /// Each edge's type, and the number of types.
    pub edge_types: Option<(Buffer<u32>, usize)>,
    pub times: Option<TimeValues>,
    pub features: NamedFeatures,
}

/// What one of several ranks has read of a graph. Each relation has only a range of its rows, with
/// the offsets counted from the first of them, and each table has an even share of its rows.
#[derive(Clone, Debug)]
pub struct ShardParts<I: Id> {
    pub parts: GraphParts<I>,
    /// For each relation.
    pub ranges: Vec<ShardRange>,
    /// It differs between stores.
    pub checksum: u64,
}

#[derive(Clone, Debug)]
pub struct ShardRange {
    /// The first destination of each rank, and then the number of nodes.
    pub cuts: Vec<u64>,
    /// The storage position of this rank's first edge, and the number of all ranks' edges.
    pub first_edge: u64,
    pub num_edges: usize,
}

/// Timestamps, which are all integers or all floats.
#[derive(Clone, Debug)]
pub enum TimeValues {
    Whole(Buffer<i64>),
    Real(Buffer<f64>),
}

/// Converts a count of ticks to seconds. The same moment gives the same float, whatever the length
/// of a tick.
pub fn seconds(ticks: i128, per_second: u64) -> f64 {
    let per_second = i128::from(per_second);
    (ticks / per_second) as f64 + (ticks % per_second) as f64 / per_second as f64
}

/// Whether a relation, if it is one of several, keeps rows only for the nodes that it reaches. Its
/// index then costs 2 bits per node where offsets would cost 64, which matters in a graph with
/// hundreds of relations.
pub fn is_sparse(num_destinations: usize, edges: usize) -> bool {
    edges < num_destinations / 4 && edges < u32::MAX as usize
}
