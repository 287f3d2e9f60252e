//! The way from seeds to a batch: in each hop, pick edges and then number their sources.

use graph_core::{
    Backend, Count, Frontier, Id, IdMap, Key, List, Pick, Picks, Queue, Result, View,
};

use super::batch::{Batch, Block, Edges};
use super::bounds::Bounds;
use super::{Layout, NeighborSampler};

/// Where one hop of one relation lies in the batch's lists, while the counts may be pending.
struct Marks {
    relation: usize,
    rows: [Count; 2],
    edges: [Count; 2],
    offsets: List<u64>,
}

/// The marks of a hop's relations, and the number of nodes of each type after it.
type Hop = (Vec<Marks>, Vec<Count>);

impl<B: Backend, I: Id> NeighborSampler<B, I> {
    /// Samples from checked `seeds`, one list per node type.
    pub(super) fn sample_hops(
        &self,
        queue: &mut B::Queue,
        seeds: &[&[I]],
        key: Key,
    ) -> Result<Batch<I>> {
        let graph = &self.graph;
        let bounds = Bounds::new(self, seeds)?;
        let reserve = B::Queue::DEFERRED && bounds.within_budget();

        let mut maps = Vec::with_capacity(seeds.len());
        for ((seeds, &most), &universe) in seeds.iter().zip(&bounds.nodes).zip(&graph.node_counts) {
            let mut nodes = queue.list(if reserve { most } else { seeds.len() })?;
            queue.append(&mut nodes, View::Host(seeds))?;
            let map = IdMap::new(nodes, Some(universe), most);
            map.bound_after(0)?;
            maps.push(map);
        }
        let picks = bounds
            .edges
            .iter()
            .map(|&most| Picks::new(queue, if reserve { most } else { 0 }));
        let mut picks = picks.collect::<Result<Vec<_>>>()?;

        let mut starts = vec![Count::Exact(0); maps.len()];
        let mut ends: Vec<Count> = maps.iter().map(|map| map.ids.count()).collect();
        let mut hops = Vec::with_capacity(bounds.steps.len());
        for (hop, steps) in bounds.steps.iter().enumerate() {
            let mut marks = Vec::with_capacity(steps.len());
            for (number, (relation, step)) in graph.relations.iter().zip(steps).enumerate() {
                let (picks, dst_type) = (&mut picks[number], relation.dst_type);
                let (start, end, before) = (starts[dst_type], ends[dst_type], picks.count());
                let frontier = Frontier {
                    ids: maps[dst_type].ids.view(),
                    start,
                    end,
                    bound: step.rows,
                };
                let key = key.at(hop as u64).at(number as u64);
                let pick = relation
                    .eligible
                    .pick(frontier, &step.fanouts, self.replace, key);
                let offsets = queue.pick(
                    &Pick {
                        bound: step.edges,
                        ..pick
                    },
                    picks,
                )?;
                queue.intern(&mut maps[relation.src_type], &mut picks.columns, before)?;
                let edges = [before, picks.count()];
                marks.push(Marks {
                    relation: number,
                    rows: [start, end],
                    edges,
                    offsets,
                });
            }
            if self.layout == Layout::Subgraph {
                starts = ends;
            }
            ends = maps.iter().map(|map| map.ids.count()).collect();
            hops.push((marks, ends.clone()));
        }

        queue.wait()?;
        let nodes = maps.into_iter().map(|map| map.ids).collect();
        self.assemble(queue, seeds, nodes, picks, hops)
    }

    fn assemble(
        &self,
        queue: &mut B::Queue,
        seeds: &[&[I]],
        nodes: Vec<List<I>>,
        picks: Vec<Picks<I>>,
        hops: Vec<Hop>,
    ) -> Result<Batch<I>> {
        let nodes = nodes
            .into_iter()
            .map(|ids| queue.finish(ids))
            .collect::<Result<Vec<_>>>()?;
        let edges = picks.into_iter().map(|picks| Edges::finish(queue, picks));
        let edges = edges.collect::<Result<Vec<_>>>()?;
        let mut blocks = Vec::with_capacity(hops.len() * edges.len());
        for (marks, node_counts) in hops {
            for marks in marks {
                let relation = &self.graph.relations[marks.relation];
                let rows = queue.resolve(marks.rows[0])?..queue.resolve(marks.rows[1])?;
                let span = queue.resolve(marks.edges[0])?..queue.resolve(marks.edges[1])?;
                let num_src = queue.resolve(node_counts[relation.src_type])?;
                blocks.push(Block {
                    src_nodes: nodes[relation.src_type].slice(0..num_src)?,
                    dst_nodes: nodes[relation.dst_type].slice(0..rows.end)?,
                    edges: edges[marks.relation].slice(span)?,
                    offsets: queue.finish(marks.offsets)?,
                    rows,
                });
            }
        }
        let num_seeds = seeds.iter().map(|seeds| seeds.len()).sum();
        Ok(Batch {
            nodes,
            num_seeds,
            edges,
            blocks,
        })
    }
}
