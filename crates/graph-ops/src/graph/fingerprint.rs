//! A checksum of a graph, which shows whether a saved state was made with the same graph.

use graph_core::weights::Reals;
use graph_core::{Backend, Buffer, Id, Key, Number, Result};

use super::Graph;

/// A checksum of everything that affects sampling from `graph`. It does not depend on the backend,
/// the id type or the features. Checkpoints store it, so it must stay the same in later releases.
pub fn fingerprint<B: Backend, I: Id>(graph: &Graph<B, I>) -> Result<u64> {
    let mut key = Key::ZERO;
    for nodes in &graph.node_types {
        key = key.at_list([nodes.count as u64, nodes.inferred_count.into()]);
        key = mix(key, nodes.times.as_ref().map(|times| &times.keys))?;
    }
    for relation in graph.relations.iter() {
        let (attributes, mut sum) = (&relation.attributes, 0u64);
        relation.for_each_edge(|src, dst, id| {
            sum = sum.wrapping_add(key.at(id).at(src).at(dst).bits());
        })?;
        key = key.at_list([relation.src_type as u64, relation.dst_type as u64, sum]);
        key = key.at(relation.undirected.into());
        key = (relation.appended_at.iter()).fold(key, |key, &first| key.at(first));
        key = mix(key, attributes.mask.as_ref())?;
        key = mix(key, attributes.times.as_ref())?;
        key = mix(key, attributes.labels.as_ref().map(|types| &types.values))?;
        key = match &attributes.weights {
            Some(Reals::F32(weights)) => mix(key, Some(weights))?,
            Some(Reals::F64(weights)) => mix(key, Some(weights))?,
            None => key,
        };
    }
    Ok(key.bits())
}

fn mix<T: Number>(key: Key, values: Option<&Buffer<T>>) -> Result<Key> {
    let values = values.map(Buffer::to_host).transpose()?.unwrap_or_default();
    Ok(key.at_list(values.iter().map(|value| value.bits())))
}
