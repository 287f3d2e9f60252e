//! A checksum of a graph, which shows whether a saved state was made with the same graph.

use graph_core::weights::Reals;
use graph_core::{Backend, Buffer, Id, Key, Number, Result};

use super::Graph;
use super::shards::Shard;

/// A checksum of everything that affects sampling from `graph`. It does not depend on the backend,
/// the id type, the features or on shards. Checkpoints store it, so it must stay the same in later
/// releases.
pub fn fingerprint<B: Backend, I: Id>(graph: &Graph<B, I>) -> Result<u64> {
    if let Some(shards) = &graph.shards {
        return Ok(shards.fingerprint);
    }
    of_shards(
        graph,
        &Vec::from_iter(graph.relations.iter().map(Shard::whole)),
        Ok,
    )
}

/// The fingerprint of a graph of which this rank has these `shards`. `total` adds up a number from
/// each rank.
pub(super) fn of_shards<B: Backend, I: Id>(
    graph: &Graph<B, I>,
    shards: &[Shard<I>],
    total: impl Fn(u64) -> Result<u64>,
) -> Result<u64> {
    let mut key = Key::ZERO;
    for nodes in &graph.node_types {
        key = key.at_list([nodes.count as u64, nodes.inferred_count.into()]);
        key = key.at(sum(
            key,
            nodes.times.as_ref().map(|times| &times.keys),
            (0, 0),
        )?);
    }
    for (relation, shard) in graph.relations.iter().zip(shards) {
        let (attributes, mut edges) = (&shard.relation.attributes, 0u64);
        shard.for_each_edge(|src, dst, id| {
            edges = edges.wrapping_add(key.at(id).at(src).at(dst).bits());
        })?;
        key = key.at_list([
            relation.src_type as u64,
            relation.dst_type as u64,
            total(edges)?,
        ]);
        key = key.at(relation.undirected.into());
        key = (relation.appended_at.iter()).fold(key, |key, &first| key.at(first));
        let (types, part) = (
            attributes.labels.as_ref(),
            (shard.padding, shard.first_edge),
        );
        key = key.at(total(sum(key, attributes.mask.as_ref(), part)?)?);
        key = key.at(total(sum(key, attributes.times.as_ref(), part)?)?);
        key = key.at(total(sum(key, types.map(|types| &types.values), part)?)?);
        key = match &attributes.weights {
            Some(Reals::F32(weights)) => key.at(total(sum(key, Some(weights), part)?)?),
            Some(Reals::F64(weights)) => key.at(total(sum(key, Some(weights), part)?)?),
            None => key,
        };
    }
    Ok(key.bits())
}

/// The share of the `values` after the first `skipped`, which start at `first` in a whole list.
fn sum<T: Number>(
    key: Key,
    values: Option<&Buffer<T>>,
    (skipped, first): (usize, u64),
) -> Result<u64> {
    let values = values.map(Buffer::to_host).transpose()?.unwrap_or_default();
    Ok(key.sum_of_list(first, values.iter().skip(skipped).map(|value| value.bits())))
}
