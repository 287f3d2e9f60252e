//! Limits on values and sizes that all formats share. They are checked before anything is
//! allocated.

use std::fmt::Display;

use graph_core::host::ensure_fits;
use graph_core::{Result, ensure, error};

use crate::storage::values;
use crate::{Column, OptionName, ReadOptions, Spelling};

/// The memory that building and sampling a graph may take for each node, even one without edges:
/// its offset, a counter while the edges are sorted, and its entries among the seeds and in id
/// tables.
const BYTES_PER_NODE: usize = 32;

/// The memory that building a graph from an edge list may take for each edge: the list itself, the
/// sorted sources, the edge id and a weight.
const BYTES_PER_LISTED_EDGE: usize = 28;

/// Ids below this are used as they are, however few the edges.
const ALWAYS_PLAIN: u64 = 1 << 20;

const NODES_PER_EDGE: u64 = 10;

/// The bound below which a file's ids are used as node numbers without renumbering. It keeps memory
/// in proportion to the number of edges.
pub fn plain_ids(edges: usize) -> u64 {
    ALWAYS_PLAIN.max(NODES_PER_EDGE.saturating_mul(edges as u64))
}

/// As [`plain_ids`], for the numbers of a file with this many `different` edge types.
pub fn plain_types(different: usize) -> u64 {
    (2 * different as u64).max(64)
}

/// Fails unless a graph with this many nodes fits in memory.
pub fn nodes(nodes: usize) -> Result<()> {
    ensure!(
        ensure_fits(nodes.saturating_mul(BYTES_PER_NODE)).is_ok(),
        Overflow,
        "{nodes} nodes, at {BYTES_PER_NODE} bytes each, do not fit in memory"
    );
    Ok(())
}

/// Checks the shape that a matrix file declares against its number of entries, and returns the node
/// count.
pub fn matrix_nodes(
    [rows, columns]: [u64; 2],
    entries: u64,
    options: &ReadOptions,
) -> Result<usize> {
    let ReadOptions {
        num_nodes,
        spelling,
        ..
    } = *options;
    let size = rows.max(columns);
    let count = usize::try_from(size).unwrap_or(usize::MAX);
    if let Some(num_nodes) = num_nodes {
        ensure!(
            count <= num_nodes,
            OutOfRange,
            "the matrix is {rows} by {columns}, but {option} is only {num_nodes}",
            option = spelling.name(OptionName::NumNodes)
        );
        return Ok(num_nodes);
    }
    ensure!(
        rows == columns || options.bipartite(),
        Shape,
        "the matrix is {rows} by {columns}, but a graph's is square. If row i and column i are \
         the same node, add {num_nodes}, and otherwise {bipartite}",
        bipartite = spelling.on(OptionName::Bipartite),
        num_nodes = spelling.with(OptionName::NumNodes, size)
    );
    let limit = NODES_PER_EDGE.saturating_mul(entries).max(1 << 24);
    ensure!(
        size <= limit,
        Overflow,
        "the matrix claims {size} nodes, but with {entries} entries the limit is {limit}. To have \
         them all, add {num_nodes}",
        num_nodes = spelling.with(OptionName::NumNodes, size)
    );
    options.storage.ensure_nodes_fit(count).map(|()| count)
}

/// Fails unless `id` is one of the nodes that the caller has declared.
#[inline]
pub fn below_num_nodes(id: i128, num_nodes: usize, spelling: Spelling) -> Result<()> {
    ensure!(
        (0..num_nodes as i128).contains(&id),
        OutOfRange,
        "the id {id} is outside 0..{num_nodes}, which {option} allows",
        option = spelling.name(OptionName::NumNodes)
    );
    Ok(())
}

/// Fails unless a graph can be built from a list of this many edges.
pub fn listed_edges(edges: usize) -> Result<()> {
    ensure!(
        ensure_fits(edges.saturating_mul(BYTES_PER_LISTED_EDGE)).is_ok(),
        Overflow,
        "{edges} edges, at {BYTES_PER_LISTED_EDGE} bytes each while they are sorted, do not fit \
         in memory"
    );
    Ok(())
}

/// Fails unless `id` is a node of the graph. The caller puts the id's place before the message.
pub fn known_node(id: i128, num_nodes: usize) -> Result<()> {
    ensure!(
        (0..num_nodes as i128).contains(&id),
        OutOfRange,
        "the id {id} is outside 0..{num_nodes}: the graph has {num_nodes} nodes"
    );
    Ok(())
}

/// Fails unless `weight`, which the file spells as `shown`, is finite and not negative.
#[inline]
pub fn usable_weight(weight: f64, shown: impl Display, spelling: Spelling) -> Result<()> {
    ensure!(
        (0.0..f64::INFINITY).contains(&weight),
        BadWeight,
        "the weight is {shown}, but weights must be finite and not negative{}",
        if weight < 0.0 && spelling != Spelling::Fixed {
            format!(
                ", since edges are picked in proportion to them. Signed ratings are not weights: \
                 leave out {weighted}, or put {} for them in {columns}",
                spelling.column(Column::Ignored),
                columns = spelling.name(OptionName::Columns),
                weighted = spelling.on(OptionName::Weighted)
            )
        } else {
            String::new()
        }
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
    let pairs = values(offsets).zip(values(&offsets[1..]));
    for (index, (before, offset)) in (1usize..).zip(pairs) {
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

/// Whether a file whose smallest id is the negative number `least` may use it to mark missing
/// values, as -1 or -999 often do. Ids that are signed hashes go far lower.
pub fn may_mark_a_missing_value(least: i64) -> bool {
    least.unsigned_abs() < ALWAYS_PLAIN
}
