//! The values and sizes that every format refuses, before anything is allocated for them.

use std::fmt::Display;

use graph_core::host::ensure_fits;
use graph_core::{Result, ensure, error};

/// What building and sampling a graph may take for each node, even one without edges: its offset,
/// a count while the edges are sorted, and its places among the seeds and in id tables.
const BYTES_PER_NODE: usize = 32;

/// What building a graph from a list may take for each edge: the list, the sorted sources, the
/// edge id and a weight.
const BYTES_PER_LISTED_EDGE: usize = 28;

/// The node count of a graph whose largest id is `id`, if such a graph fits in memory. The error
/// is to follow the id's place.
pub fn nodes_up_to(id: u64) -> Result<usize> {
    let nodes = usize::try_from(id).map_or(usize::MAX, |id| id.saturating_add(1));
    ensure!(
        ensure_fits(nodes.saturating_mul(BYTES_PER_NODE)).is_ok(),
        Overflow,
        "the id {id} is too large: every number up to it counts as a node, and at \
         {BYTES_PER_NODE} bytes each they do not fit in this machine's memory. Number the nodes \
         from 0, without large gaps"
    );
    Ok(nodes)
}

/// Fails unless a graph can be built from a list of this many edges.
pub fn listed_edges(edges: usize) -> Result<()> {
    ensure!(
        ensure_fits(edges.saturating_mul(BYTES_PER_LISTED_EDGE)).is_ok(),
        Overflow,
        "{edges} edges, at {BYTES_PER_LISTED_EDGE} bytes each while they are sorted, do not fit \
         in this machine's memory"
    );
    Ok(())
}

/// Fails unless `id` is a node of the graph. The error is to follow the id's place.
pub fn known_node(id: u64, num_nodes: usize) -> Result<()> {
    ensure!(
        id < num_nodes as u64,
        OutOfRange,
        "the id {id} is outside 0..{num_nodes}: the graph has {num_nodes} nodes"
    );
    Ok(())
}

/// Fails unless `weight`, which the file spells as `shown`, is finite and not negative.
#[inline]
pub fn usable_weight(weight: f64, shown: impl Display) -> Result<()> {
    ensure!(
        (0.0..f64::INFINITY).contains(&weight),
        BadWeight,
        "the weight is {shown}, but weights must be finite and not negative"
    );
    Ok(())
}

/// Fails unless `offsets` starts at 0, never decreases and ends at `total`, a number of `things`.
pub fn offsets(offsets: &[u64], total: usize, things: &str) -> Result<()> {
    let (Some(&first), Some(&last)) = (offsets.first(), offsets.last()) else {
        return Err(error!(
            Shape,
            "the array is empty, but offsets start with 0"
        ));
    };
    ensure!(
        first == 0,
        Shape,
        "index 0: the first offset is {first}, but must be 0"
    );
    for (index, &[before, offset]) in (1usize..).zip(offsets.array_windows()) {
        ensure!(
            before <= offset,
            Shape,
            "index {index}: the offset {offset} is less than the {before} before it, but offsets \
             never decrease"
        );
    }
    ensure!(
        last == total as u64,
        Shape,
        "index {}: the last offset is {last}, but there are {total} {things}",
        offsets.len() - 1
    );
    Ok(())
}
