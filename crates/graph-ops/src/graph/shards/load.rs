//! Builds a sharded graph from each rank's part, and finds out what is true of the whole.

use std::sync::Arc;

use graph_core::host::{self, HostMemory};
use graph_core::parts::{
    GraphParts, NodeTypeParts, RelationParts, ShardParts, ShardRange, TimeValues,
};
use graph_core::weights::Reals;
use graph_core::{Backend, Buffer, Cores, Id, Queue, Result, check, error};

use super::padding::pad;
use super::{NamedTables, Ranks, Shard, ShardedTable, Shards, Transport};
use crate::graph::reverses::add_to_checksums;
use crate::graph::{Graph, NamedFeatures, fingerprint, from_parts};

/// The graph of which this rank has read `shard`. It is a collective. Each rank keeps up to
/// `cache_bytes` of the other ranks' node features.
pub fn from_shard<B: Backend, I: Id>(
    backend: &B,
    shard: ShardParts<I>,
    transport: Arc<dyn Transport>,
    cache_bytes: usize,
) -> Result<Graph<B, I>> {
    let (
        ranks,
        ShardParts {
            mut parts,
            ranges,
            checksum,
        },
    ) = (Ranks::new(transport), shard);
    let checksums = ranks.gather_one(checksum)?;
    if let Some(rank) = checksums.iter().position(|&it| it != checksums[0]) {
        return Err(error!(
            BadOption,
            "the ranks disagree on the store: that of rank {rank} is not that of rank 0"
        ));
    }
    let queue = &mut backend.queue(Cores::All)?;
    let mut take = |tables: &mut NamedFeatures| -> Result<NamedTables> {
        let table = |(name, rows)| Ok((name, ShardedTable::new(queue, &ranks, rows)?));
        std::mem::take(tables).into_iter().map(table).collect()
    };
    let node_tables = parts.node_types.iter_mut().map(|it| take(&mut it.features));
    let node_tables = node_tables.collect::<Result<_>>()?;
    let edge_tables = parts.relations.iter_mut().map(|it| take(&mut it.features));
    let edge_tables = with_shared(edge_tables.collect::<Result<_>>()?, &parts);

    let described = parts.relations.iter().map(without_edges).collect();
    let mut graph = from_parts(
        backend,
        &GraphParts {
            relations: described,
            ..parts.clone()
        },
    )?;
    let (relations, max_degrees) = own_rows(backend, &ranks, parts, &ranges)?;
    for (number, shard) in relations.iter().enumerate() {
        let needed = shard
            .relation
            .attributes
            .clock
            .map_or(0, |clock| clock.needed);
        let needed = ranks
            .gather_one(needed.into())?
            .into_iter()
            .fold(0, u64::max);
        graph.relations.change(number, |relation| {
            relation.sharded_edges = ranges[number].num_edges;
            relation.max_in_degree = max_degrees[number] as usize;
            Arc::make_mut(&mut relation.eligible).max_group_len = max_degrees[number];
            relation
                .attributes
                .clock
                .iter_mut()
                .for_each(|clock| clock.needed = needed as u32);
        });
    }
    let mut graph = graph.with_one_scale()?;
    graph.survey(&ranks, &relations)?;
    let fingerprint = fingerprint::of_shards(&graph, &relations, |own| ranks.total(own))?;
    graph.shards = Some(Arc::new(Shards {
        ranks,
        relations,
        node_tables,
        edge_tables,
        fingerprint,
    }));
    graph.cache_remote_rows(queue, cache_bytes)?;
    graph.shards.iter().for_each(|it| it.ranks.pool.clear());
    Ok(graph)
}

/// Each relation's `own` tables, followed by those of its reverse that have other names.
fn with_shared<I: Id>(own: Vec<NamedTables>, parts: &GraphParts<I>) -> Vec<NamedTables> {
    let all = |(tables, relation): (&NamedTables, &RelationParts<I>)| {
        let shared = relation
            .reverse
            .and_then(|it| own.get(it))
            .into_iter()
            .flatten();
        let shared = shared.filter(|(name, _)| tables.iter().all(|it| it.0 != *name));
        tables.iter().chain(shared).cloned().collect()
    };
    own.iter().zip(&parts.relations).map(all).collect()
}

fn without_edges<I: Id>(parts: &RelationParts<I>) -> RelationParts<I> {
    fn empty<T: graph_core::Element>() -> Buffer<T> {
        Vec::new().into()
    }
    RelationParts {
        rows: Some(empty()),
        offsets: [0].into(),
        sources: empty(),
        edge_ids: None,
        weights: parts.weights.as_ref().map(|_| Reals::F32(empty())),
        mask: parts.mask.as_ref().map(|_| empty()),
        edge_types: parts
            .edge_types
            .as_ref()
            .map(|&(_, count)| (empty(), count)),
        times: parts.times.as_ref().map(|times| match times {
            TimeValues::Whole(_) => TimeValues::Whole(empty()),
            TimeValues::Real(_) => TimeValues::Real(empty()),
        }),
        ..parts.clone()
    }
}

/// This rank's shard of each relation, and the largest degree on any rank. The shards are checked and
/// prepared as a graph in which each relation leads to a node type of its own.
fn own_rows<B: Backend, I: Id>(
    backend: &B,
    ranks: &Ranks,
    mut parts: GraphParts<I>,
    ranges: &[ShardRange],
) -> Result<(Vec<Shard<I>>, Vec<u64>)> {
    let (queue, mut facts, mut max_degrees) =
        (&mut backend.queue(Cores::All)?, Vec::new(), Vec::new());
    for (relation, range) in parts.relations.iter_mut().zip(ranges) {
        let (first_node, end) = (range.cuts[ranks.own], range.cuts[ranks.own + 1]);
        if let Some(rows) = &mut relation.rows {
            let own = rows
                .host()
                .iter()
                .map(|it| I::with_bits(it.bits().wrapping_sub(first_node)));
            *rows = host::collect(own)?.into();
        }
        let degrees = relation
            .offsets
            .host()
            .windows(2)
            .map(|it| it[1].saturating_sub(it[0]));
        let max_degree = degrees.fold(0, u64::max);
        max_degrees.push(ranks.gather_one(max_degree)?.into_iter().fold(0, u64::max));
        let padding = pad(ranks, relation, max_degree)?;
        let edge_ids = relation
            .edge_ids
            .take()
            .map(|ids| checked_ids(queue, &ids, relation, range));
        facts.push((first_node, padding, edge_ids.transpose()?));
        (relation.dst_type, relation.reverse) = (parts.node_types.len(), None);
        (relation.undirected, relation.consecutive_ids) = (false, true);
        parts.node_types.push(NodeTypeParts {
            name: format!("the rows {first_node}..{end} of {}", relation.name).into(),
            count: (end - first_node) as usize + usize::from(padding > 0),
            inferred_count: false,
            times: None,
            features: Vec::new(),
        });
    }
    let own = from_parts(backend, &parts)?;
    own.pin()?;
    let shards = own.relations.iter().zip(ranges).zip(facts);
    let shards = shards.map(
        |((relation, range), (first_node, padding, edge_ids))| Shard {
            relation: Arc::clone(relation),
            cuts: range.cuts.clone(),
            first_node,
            first_edge: range.first_edge,
            padding,
            edge_ids,
        },
    );
    Ok((shards.collect(), max_degrees))
}

fn checked_ids<I: Id>(
    queue: &mut impl Queue,
    ids: &Buffer<u64>,
    relation: &RelationParts<I>,
    range: &ShardRange,
) -> Result<Buffer<u64>> {
    let ids = check::edge_ids(queue, ids, relation.sources.len())?;
    if relation.consecutive_ids {
        check::in_range(queue, "edge_ids", &ids, range.num_edges, "edges")?;
    }
    queue.wait().map(|()| ids)
}

impl<B: Backend, I: Id> Graph<B, I> {
    /// Finds out now what a whole graph finds out on first use, since that needs all ranks.
    fn survey(&self, ranks: &Ranks, shards: &[Shard<I>]) -> Result<()> {
        let flags = self
            .node_types
            .iter()
            .map(|it| it.count * usize::from(it.inferred_count));
        let mut is_named = flags
            .map(HostMemory::<u8>::zeroed)
            .collect::<Result<Vec<_>>>()?;
        for (relation, shard) in self.relations.iter().zip(shards) {
            let (mut sums, mut self_loops) = ([0; 2], Vec::new());
            shard.for_each_edge(|src, dst, id| {
                add_to_checksums(&mut sums, src, dst);
                self_loops.extend((relation.undirected && src == dst).then_some(id));
                for (node, node_type) in [(src, relation.src_type), (dst, relation.dst_type)] {
                    is_named[node_type]
                        .get_mut(node as usize)
                        .into_iter()
                        .for_each(|it| *it = 1);
                }
            })?;
            ranks.combine(&mut sums, u64::wrapping_add)?;
            relation.checksums.get_or_init(|| sums);
            if relation.undirected {
                let lists = ranks.gather(self_loops)?;
                relation.set_twins(lists.iter().flat_map(Buffer::host).copied().collect())?;
            }
        }
        for (nodes, mut is_named) in self.node_types.iter().zip(is_named) {
            ranks.combine(&mut is_named, u8::max)?;
            let exists = is_named
                .contains(&0)
                .then(|| host::collect(is_named.iter().map(|&it| it > 0)));
            let exists = exists.transpose()?.map(Buffer::from);
            nodes.existing.get_or_init(|| exists);
        }
        Ok(())
    }

    fn cache_remote_rows(&mut self, queue: &mut impl Queue, bytes: usize) -> Result<()> {
        let shards = self.shards.as_ref().expect("the graph is sharded");
        let (mut sizes, mut own) = (Vec::new(), vec![0..0; self.node_types.len()]);
        for (number, tables) in shards.node_tables.iter().enumerate() {
            for (name, table) in tables {
                let what = format!("the table {name:?}");
                self.node_types[number].ensure_one_per_node(&what, table.num_rows(), "rows")?;
                sizes.push((number, table.row_bytes()));
                own[number] = table.own_rows(&shards.ranks);
            }
        }
        // A rank without room would otherwise leave the others to count the degrees alone.
        let bytes = shards
            .ranks
            .gather_one(bytes as u64)?
            .into_iter()
            .fold(u64::MAX, u64::min);
        let hot_nodes = self.hot_nodes(&sizes, bytes as usize, &own)?;
        self.relations.out_degrees = Arc::default();
        let shards = self
            .shards
            .as_mut()
            .and_then(Arc::get_mut)
            .expect("nothing shares them yet");
        for (tables, nodes) in shards.node_tables.iter_mut().zip(hot_nodes) {
            for (_, table) in tables {
                table.cache(queue, &shards.ranks, &nodes)?;
            }
        }
        Ok(())
    }
}
