//! Making a graph undirected.

use graph_core::host::HostMemory;
use graph_core::parts::TimeValues;
use graph_core::weights::Reals;
use graph_core::{Buffer, Id, Number, Result};

use crate::{Destinations, GraphArrays, Ids, ReadOptions, limits};

/// Applies [`add_reverses`] if the options ask for an undirected graph.
pub fn add_reverses_if_asked(graph: GraphArrays, options: &ReadOptions) -> Result<GraphArrays> {
    match options.undirected {
        true => add_reverses(graph),
        false => Ok(graph),
    }
}

/// Appends the reverse of every edge but self-loops, in order and with the same values.
pub fn add_reverses(graph: GraphArrays) -> Result<GraphArrays> {
    limits::listed_edges(2 * graph.sources.count())?;
    match graph.sources {
        Ids::U32(_) => add(graph, Ids::U32),
        Ids::U64(_) => add(graph, Ids::U64),
    }
}

fn add<I: Id>(mut graph: GraphArrays, ids: fn(Buffer<I>) -> Ids) -> Result<GraphArrays> {
    let sources = graph.sources.into_buffer::<I>()?;
    let destinations = match graph.destinations {
        Destinations::Listed(destinations) => destinations.into_buffer()?,
        Destinations::Grouped(offsets) => repeat_rows(&offsets.to_host()?)?,
    };
    let (from, to) = (sources.to_host()?, destinations.to_host()?);
    let reversed: Vec<bool> = from.iter().zip(&*to).map(|(from, to)| from != to).collect();
    graph.undirected = true;
    graph.sources = ids(followed_by(&sources, &destinations, &reversed)?);
    graph.destinations =
        Destinations::Listed(ids(followed_by(&destinations, &sources, &reversed)?));
    match &mut graph.weights {
        Some(Reals::F32(weights)) => *weights = followed_by(weights, weights, &reversed)?,
        Some(Reals::F64(weights)) => *weights = followed_by(weights, weights, &reversed)?,
        None => {}
    }
    match &mut graph.times {
        Some(TimeValues::Whole(times)) => *times = followed_by(times, times, &reversed)?,
        Some(TimeValues::Real(times)) => *times = followed_by(times, times, &reversed)?,
        None => {}
    }
    if let Some(edge_types) = &mut graph.edge_types {
        edge_types.types = followed_by(&edge_types.types, &edge_types.types, &reversed)?;
    }
    Ok(graph)
}

/// All elements of `first`, followed by those elements of `second` for which `chosen` is true.
fn followed_by<T: Number>(
    first: &Buffer<T>,
    second: &Buffer<T>,
    chosen: &[bool],
) -> Result<Buffer<T>> {
    let count = chosen.iter().filter(|&&chosen| chosen).count();
    let mut both = HostMemory::zeroed(first.len() + count)?;
    let (start, end) = both.split_at_mut(first.len());
    start.copy_from_slice(&first.to_host()?);
    let second = second.to_host()?;
    let marked = second.iter().zip(chosen).filter(|&(_, &chosen)| chosen);
    for (to, (&from, _)) in end.iter_mut().zip(marked) {
        *to = from;
    }
    Ok(both.into())
}

/// Expands CSR `offsets`, which have been checked, to the row of each entry.
pub fn repeat_rows<I: Id>(offsets: &[u64]) -> Result<Buffer<I>> {
    let mut rows = HostMemory::zeroed(offsets.last().map_or(0, |&count| count as usize))?;
    for (row, &[start, end]) in (0..).zip(offsets.array_windows()) {
        rows[start as usize..end as usize].fill(I::with_bits(row));
    }
    Ok(rows.into())
}
