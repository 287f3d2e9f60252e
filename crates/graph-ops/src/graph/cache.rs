//! Chooses the feature rows that a GPU caches: those of the nodes that most edges come from.

use std::ops::Range;
use std::sync::Arc;

use graph_core::{
    Backend, Buffer, Cores, FeaturePath, Id, Queue, Result, Tally, error, host::HostMemory,
};

use super::{Graph, NodeTypeRef, with_graph_queue};

impl<B: Backend, I: Id> Graph<B, I> {
    /// This graph with a cache of at most `bytes` on its GPU, in place of any earlier one. It holds
    /// the rows of the nodes with the most outgoing edges, from every table of node features that
    /// is attached and on the host. [`Features::access`](graph_core::Features::access) gives its
    /// hit rate. No batch changes, and on the CPU nothing is cached.
    ///
    /// # Errors
    ///
    /// `Overflow` if the GPU has no room for it.
    pub fn with_feature_cache(&self, bytes: usize) -> Result<Self> {
        let of_type = |number: usize| {
            (0..self.node_types[number].features.len()).map(move |table| (number, table))
        };
        self.with_cached((0..self.node_types.len()).flat_map(of_type), bytes)
    }

    /// `tables` are given by the number of their node type, and their position among its tables.
    fn with_cached(
        &self,
        tables: impl Iterator<Item = (usize, usize)>,
        bytes: usize,
    ) -> Result<Self> {
        let table = |(number, at): (usize, usize)| &self.node_types[number].features[at].1;
        let tables =
            Vec::from_iter(tables.filter(|&it| table(it).access().path != FeaturePath::Local));
        let sizes = Vec::from_iter(tables.iter().map(|&it| (it.0, table(it).row_bytes())));
        let hot_nodes = self.hot_nodes(&sizes, bytes, &vec![0..0; self.node_types.len()])?;
        let mut graph = self.clone();
        let queue = &mut self.backend.queue(Cores::All)?;
        for (number, at) in tables {
            let cached = table((number, at)).with_own_cache();
            cached.fill_cache(queue, &hot_nodes[number])?;
            Arc::make_mut(&mut graph.node_types[number]).features[at].1 = cached;
        }
        Ok(graph)
    }

    /// For each node type, the ascending nodes whose rows fit a cache of `bytes`. `tables` has the
    /// node type and the size of a row of each table that shares the cache.
    /// The nodes in a type's `local` range need no cache.
    #[doc(hidden)]
    pub fn hot_nodes(
        &self,
        tables: &[(usize, usize)],
        bytes: usize,
        local: &[Range<u64>],
    ) -> Result<Vec<Buffer<u64>>> {
        let (mut node_bytes, mut room) = (vec![0; self.node_types.len()], bytes);
        for &(number, row_bytes) in tables {
            node_bytes[number] += row_bytes;
            let index_bytes = self.node_types[number].count.div_ceil(32) * size_of::<u64>();
            room = room.saturating_sub(index_bytes);
        }
        if tables.is_empty() || room == 0 {
            return Ok(vec![Vec::new().into(); node_bytes.len()]);
        }
        let degrees = self
            .eligible_out_degrees()?
            .iter()
            .zip(local)
            .map(|(degrees, local)| {
                (0..)
                    .zip(degrees.host())
                    .filter(|(node, _)| !local.contains(node))
            });
        let types = degrees.zip(node_bytes);
        // A byte saves the same traffic in any table, so all node types share one threshold.
        let mut bytes_by_degree = vec![0; 1 << u16::BITS];
        for (degrees, node_bytes) in types.clone() {
            degrees.for_each(|(_, &it)| bytes_by_degree[usize::from(it)] += node_bytes);
        }
        let mut threshold = u16::MAX;
        while threshold > 0 && bytes_by_degree[usize::from(threshold)] <= room {
            room -= bytes_by_degree[usize::from(threshold)];
            threshold -= 1;
        }
        let chosen = types.map(|(degrees, node_bytes)| {
            let is_hot = |&(_, &degree): &(u64, &u16)| {
                let takes_room = degree == threshold && node_bytes <= room;
                room -= if takes_room { node_bytes } else { 0 };
                node_bytes > 0 && (takes_room || degree > threshold)
            };
            let most = degrees.size_hint().1.unwrap_or(0).min(bytes / 4);
            graph_core::host::ensure_room(most * size_of::<u64>())?;
            let nodes = degrees.filter(is_hot).map(|(node, _)| node);
            Ok(Vec::from_iter(nodes.take(u32::MAX as usize)).into())
        });
        chosen.collect()
    }

    fn eligible_out_degrees(&self) -> Result<&[Buffer<u16>]> {
        let known = &self.relations.out_degrees;
        if let Some(degrees) = known.get() {
            return Ok(degrees);
        }
        let degrees = with_graph_queue!(self.backend, queue => self.count_out_degrees(queue))?;
        Ok(known.get_or_init(|| degrees))
    }

    /// The counts saturate, since every node that reaches the limit is worth caching.
    fn count_out_degrees(&self, queue: &mut impl Queue) -> Result<Vec<Buffer<u16>>> {
        let zeros = self
            .node_types
            .iter()
            .map(|it| HostMemory::<u16>::zeroed(it.count));
        let mut degrees = zeros.collect::<Result<Vec<_>>>()?;
        for relation in self.relations_with_edges() {
            let degrees = &mut *degrees[relation.src_type];
            let mut add = |node: usize, count: u64| {
                degrees[node] = degrees[node].saturating_add(count.try_into().unwrap_or(u16::MAX));
            };
            let (sources, nodes) = (
                relation.eligible.entries.columns(queue)?,
                relation.csr.num_columns,
            );
            // A relation with few edges must not cost a pass over all nodes.
            if sources.len() < nodes {
                queue.wait()?;
                (sources.to_host()?.iter()).for_each(|id| add(id.bits() as usize, 1));
            } else {
                let counts = queue.tally(&sources, nodes, Tally::Count)?;
                queue.wait()?;
                (counts.to_host()?.iter().enumerate()).for_each(|(node, &count)| add(node, count));
            }
        }
        if let Some(shards) = &self.shards {
            (degrees.iter_mut())
                .try_for_each(|it| shards.ranks.combine(it, u16::saturating_add))?;
        }
        Ok(degrees.into_iter().map(Buffer::from).collect())
    }
}

impl<B: Backend, I: Id> NodeTypeRef<'_, B, I> {
    /// As [`Graph::with_feature_cache`], for the one table with this name, or `NotListed`.
    pub fn with_feature_cache(&self, name: &str, bytes: usize) -> Result<Graph<B, I>> {
        let at = self.feature_tables().position(|(other, _)| other == name);
        let at = at.ok_or_else(|| error!(NotListed, "{:?} has no table {name:?}", self.name()))?;
        self.graph
            .with_cached([(self.number, at)].into_iter(), bytes)
    }
}
