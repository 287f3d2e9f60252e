//! Groups a file's edges by destination on disk. The result is what `graph-ops` gives in memory.

use std::sync::Arc;

use graph_core::host::HostMemory;
use graph_core::parts::{GraphParts, NodeTypeParts, RelationParts, is_sparse};
use graph_core::{Buffer, Id, MappedFiles, Result, check, error};

use crate::storage::{chunks, values};
use crate::table::{self, release};
use crate::{Destinations, Disk, Edges, GraphArrays, Nodes, Storage};

/// The arrays of the graph's store, in temporary files.
pub fn sort_on_disk<I: Id>(graph: GraphArrays, disk: &Disk) -> Result<GraphParts<I>> {
    refuse_undeclared_reverses(&graph)?;
    let sorter = Sorter {
        disk,
        storage: Storage::Disk(disk.clone()),
        node_types: &graph.node_types,
        has_several: graph.relation_names().count() > 1,
    };
    let mut relations = Vec::new();
    for edges in graph.relations {
        let (number, reverse) = (relations.len(), sorter.reverse_of(&edges)?);
        relations.push(sorter.relation(edges, false)?);
        if let Some(reverse) = reverse {
            relations.push(sorter.relation(reverse, true)?);
            relations[number].reverse = Some(number + 1);
            relations[number + 1].reverse = Some(number);
        }
    }
    let node_type = |nodes: Nodes| NodeTypeParts {
        name: nodes.name,
        count: nodes.count,
        inferred_count: nodes.inferred_count,
        times: nodes.times,
        features: nodes.features,
    };
    Ok(GraphParts {
        node_types: graph.node_types.into_iter().map(node_type).collect(),
        relations,
        ticks_per_second: 1,
        time_digits: None,
        mapped_files: MappedFiles::default(),
    })
}

/// In memory, a relation gets the times of another whose edges it has in reverse. Matching their
/// edges would take a further sort, and without those times it would show the future.
fn refuse_undeclared_reverses(graph: &GraphArrays) -> Result<()> {
    let hasher = ahash::RandomState::new();
    let digest = |edges: &Edges, turned: bool| {
        let ends = edges.sources.iter().zip(edges.destinations.iter());
        let hashes =
            ends.map(|(src, dst)| hasher.hash_one(if turned { (dst, src) } else { (src, dst) }));
        hashes.fold(0, u64::wrapping_add)
    };
    for timed in graph.relations.iter().filter(|it| it.times.is_some()) {
        let may_be_reverse = |other: &&Edges| {
            other.ends == [timed.ends[1], timed.ends[0]]
                && other.sources.count() == timed.sources.count()
                && (other.times.is_none() && other.reverse.is_none())
                && digest(other, true) == digest(timed, false)
        };
        if let Some(other) = graph.relations.iter().find(may_be_reverse) {
            return Err(error!(
                BadOption,
                "{:?} is the reverse of {:?}, which has times. To sort on disk, give it times \
                 too, or make it with the key reverse",
                other.name,
                timed.name
            ));
        }
    }
    Ok(())
}

struct Sorter<'a> {
    disk: &'a Disk,
    storage: Storage,
    node_types: &'a [Nodes],
    has_several: bool,
}

/// A relation's edges in the order of their destinations.
struct Grouped<I> {
    offsets: Buffer<u64>,
    sources: Buffer<I>,
    edge_ids: Option<Buffer<u64>>,
}

impl Sorter<'_> {
    fn reverse_of(&self, edges: &Edges) -> Result<Option<Edges>> {
        let reverse = |name: &Arc<str>| {
            let sources = edges.destinations.listed(&self.storage)?;
            Ok(Edges {
                name: Arc::clone(name),
                ends: [edges.ends[1], edges.ends[0]],
                weights: edges.weights.clone(),
                times: edges.times.clone(),
                ..Edges::new(sources, Destinations::Listed(edges.sources.clone()))
            })
        };
        edges.reverse.as_ref().map(reverse).transpose()
    }

    fn relation<I: Id>(&self, mut edges: Edges, needs_ids: bool) -> Result<RelationParts<I>> {
        let [src_type, dst_type] = edges.ends;
        for end in edges.ends {
            check::fits_id::<I>("nodes", self.node_types[end].count)?;
        }
        let nodes = self.node_types[dst_type].count;
        let sources = edges.sources.clone().into_buffer::<I>(&self.storage)?;
        let Grouped {
            mut offsets,
            sources,
            edge_ids,
        } = match edges.destinations.clone() {
            Destinations::Grouped(offsets) => Grouped {
                offsets,
                sources,
                edge_ids: None,
            },
            Destinations::Listed(ids) => self.group(
                &mut edges,
                [sources, ids.into_buffer(&self.storage)?],
                needs_ids,
            )?,
        };
        let mut rows = None;
        if self.has_several && is_sparse(nodes, sources.len()) {
            let all = offsets.host();
            let filled = || {
                (0..)
                    .zip(values(all).zip(values(&all[1..])))
                    .filter(|(_, (start, end))| start < end)
            };
            let count = filled().count();
            rows = Some(
                self.storage
                    .collect(count, filled().map(|(node, _)| I::with_bits(node)))?,
            );
            offsets = self.storage.collect(
                count + 1,
                [0].into_iter().chain(filled().map(|(_, (_, end))| end)),
            )?;
        }
        Ok(RelationParts {
            name: edges.name,
            src_type,
            dst_type,
            reverse: None,
            rows,
            offsets,
            sources,
            edge_ids,
            consecutive_ids: true,
            undirected: edges.undirected,
            appended_at: Vec::new(),
            inherited: [false; 2],
            weights: edges.weights,
            mask: None,
            edge_types: edges.edge_types.map(|it| (it.types, it.count)),
            times: edges.times,
            features: edges.features,
        })
    }

    /// A stable counting sort, which also puts the weights, times and types of `edges` in order.
    /// Edges that are in order already get no ids, unless the caller `needs_ids`.
    fn group<I: Id>(
        &self,
        edges: &mut Edges,
        ends: [Buffer<I>; 2],
        needs_ids: bool,
    ) -> Result<Grouped<I>> {
        let ([sources, destinations], nodes) = (ends, self.node_types[edges.ends[1]].count);
        self.storage.ensure_nodes_fit(nodes)?;
        let mut memory = HostMemory::<u64>::zeroed(nodes + 1)?;
        let (next, mut last, mut is_sorted) = (&mut *memory, 0, true);
        for chunk in chunks(destinations.host(), 1) {
            is_sorted = is_sorted && last <= chunk[0].bits() && chunk.is_sorted();
            last = chunk[chunk.len() - 1].bits();
            chunk
                .iter()
                .for_each(|node| next[node.bits() as usize + 1] += 1);
        }
        (0..nodes).for_each(|node| next[node + 1] += next[node]);
        let offsets = self.storage.collect(nodes + 1, next.iter().copied())?;
        if is_sorted && (!needs_ids || sources.is_empty()) {
            return Ok(Grouped {
                offsets,
                sources,
                edge_ids: None,
            });
        }
        let mut tables = vec![table::from_list(&sources)?];
        edges.change_values(&mut |table| Ok(tables.push_mut(table.clone()).clone()))?;
        let tables = Vec::from_iter([None].into_iter().chain(tables.iter().map(Some)));
        let sorted = self
            .disk
            .permute(sources.len(), nodes, &tables, |rows, positions| {
                let chunk = &destinations.host()[rows];
                for (position, node) in positions.iter_mut().zip(chunk) {
                    let next = &mut next[node.bits() as usize];
                    (*position, *next) = (*next, *next + 1);
                }
                release(chunk);
            })?;
        let mut others = sorted[2..].iter().cloned();
        edges.change_values(&mut |_| Ok(others.next().expect("each table was sorted")))?;
        Ok(Grouped {
            offsets,
            sources: sorted[1].values()?,
            edge_ids: Some(sorted[0].values()?),
        })
    }
}
