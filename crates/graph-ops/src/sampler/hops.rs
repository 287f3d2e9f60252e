//! The way from seeds to sampled edges: in each hop, pick edges and then number their sources.

use graph_core::{
    Backend, Buffer, Count, Filter, Frontier, Id, Key, List, MemoryOps, Pick, Picks, Queue, Result,
    SamplingOps, SeedParts, Window,
};

use super::bounds::Bounds;
use super::found::FoundNodes;
use super::{Layout, NeighborSampler};
use crate::seeds::{Excluded, Request};

/// A batch whose counts may still be pending.
pub(super) struct Sampled<I: Id, Q: Queue> {
    /// For each node type.
    pub nodes: Vec<FoundNodes<I, Q>>,
    /// For each node type, how many it has before each hop and after the last.
    pub node_counts: Vec<Vec<Count>>,
    /// For each relation. The picks' columns are local ids.
    pub picks: Vec<Picks<I>>,
    /// For each relation and hop.
    pub marks: Vec<Vec<Marks>>,
    pub visible: Visible,
}

/// What one batch may see of the graph, on the backend.
pub(super) struct Visible {
    /// The first and last time for each seed.
    limits: Option<Buffer<u64>>,
    /// Each [`Excluded`] of the request: its relation, its positions and any bounds.
    excluded: Vec<(usize, Buffer<u64>, Option<Buffer<u64>>)>,
}

/// Where one hop lies in a relation's picks.
pub(super) struct Marks {
    /// The first local id that it sampled.
    pub first_row: Count,
    pub edges: [Count; 2],
    /// Left out where they would be far longer than the edges.
    pub offsets: Option<List<u64>>,
}

impl<B: Backend, I: Id> NeighborSampler<B, I> {
    pub(super) fn sample_hops(
        &self,
        queue: &mut B::Queue,
        request: &Request<I>,
        key: Key,
    ) -> Result<Sampled<I, B::Queue>> {
        let bounds = Bounds::new(self, request)?;
        let mut batch = self.start(queue, request, &bounds)?;
        for (hop, steps) in bounds.steps.iter().enumerate() {
            for (number, (relation, step)) in self.graph.relations.iter().zip(steps).enumerate() {
                let counts = &batch.node_counts[relation.dst_type];
                let start = match self.layout {
                    Layout::Subgraph if hop > 0 => counts[hop - 1],
                    _ => Count::Exact(0),
                };
                let (before, mut offsets) = (batch.picks[number].count(), None);
                if step.edges > 0 {
                    let owners = &batch.nodes[relation.dst_type];
                    let frontier = Frontier {
                        ids: owners.nodes().view(),
                        start,
                        end: counts[hop],
                        bound: step.rows,
                    };
                    let key = key.at(hop as u64).at(number as u64);
                    let pick = Pick {
                        bound: step.edges,
                        ..self.pick(number, owners, &batch.visible, frontier, &step.fanouts, key)
                    };
                    let picks = &mut batch.picks[number];
                    offsets = Some(queue.pick(&pick, picks)?).filter(|_| pick.needs_offsets);
                    let keys = batch.nodes[relation.src_type].keys(queue, owners, picks, before)?;
                    batch.nodes[relation.src_type].intern(
                        queue,
                        keys,
                        &mut picks.columns,
                        before,
                    )?;
                }
                let edges = [before, batch.picks[number].count()];
                batch.marks[number].push(Marks {
                    first_row: start,
                    edges,
                    offsets,
                });
            }
            for (nodes, counts) in batch.nodes.iter_mut().zip(&mut batch.node_counts) {
                counts.push(nodes.end_hop(queue)?);
            }
            if hop == 0 && !B::Queue::DEFERRED && bounds.within_budget() {
                reserve_where_likely(queue, &mut batch.picks, &bounds)?;
            }
        }
        Ok(batch)
    }

    /// Puts the seeds on the backend. A device also reserves the worst case, if that is modest.
    fn start(
        &self,
        queue: &mut B::Queue,
        request: &Request<I>,
        bounds: &Bounds,
    ) -> Result<Sampled<I, B::Queue>> {
        let reserve = B::Queue::DEFERRED && bounds.within_budget();
        let capacity = |most: usize| if reserve { most } else { 0 };
        let (mut nodes, mut first_seed) = (Vec::new(), 0);
        for ((seeds, &most), node_type) in request
            .seeds
            .iter()
            .zip(&bounds.nodes)
            .zip(&self.graph.node_types)
        {
            let first = self.is_disjoint().then_some(first_seed);
            nodes.push(FoundNodes::new(
                queue,
                seeds,
                node_type.count,
                (capacity(most), most),
                first,
            )?);
            first_seed += seeds.len();
        }
        let picks = bounds
            .edges
            .iter()
            .map(|&most| Picks::new(queue, capacity(most)));
        let picks = picks.collect::<Result<Vec<_>>>()?;
        let limits = self.temporal.as_ref().map(|_| {
            let limits = request.periods.iter().flatten().flat_map(|it| it.limits());
            queue.place("limits", &limits.collect::<Vec<_>>().into())
        });
        let limits = limits.transpose()?;
        let excluded = request
            .excluded
            .iter()
            .filter(|excluded| !excluded.positions.is_empty());
        let excluded = excluded.map(|excluded: &Excluded| {
            let mut place = |values: &Vec<u64>| queue.place("excluded", &values.into());
            let bounds = excluded.seed_bounds.as_ref().map(&mut place).transpose()?;
            Ok((excluded.relation, place(&excluded.positions)?, bounds))
        });
        Ok(Sampled {
            visible: Visible {
                limits,
                excluded: excluded.collect::<Result<_>>()?,
            },
            node_counts: nodes
                .iter()
                .map(|nodes| vec![nodes.nodes().count()])
                .collect(),
            marks: picks.iter().map(|_| Vec::new()).collect(),
            nodes,
            picks,
        })
    }

    /// A request for picks in one relation by the `frontier` of `owners`, among the edges that this
    /// batch may see.
    pub(super) fn pick<'a>(
        &'a self,
        relation: usize,
        owners: &'a FoundNodes<I, B::Queue>,
        visible: &'a Visible,
        frontier: Frontier<'a, I>,
        fanouts: &'a [u64],
        key: Key,
    ) -> Pick<'a, I> {
        let excluded = visible
            .excluded
            .iter()
            .find(|(other, ..)| *other == relation);
        let relation = &self.graph.relations[relation];
        let window = || {
            Some(Window {
                times: relation.eligible.times.as_ref()?,
                seed_numbers: owners.seed_numbers()?,
                limits: visible.limits.as_ref()?,
                latest: self.temporal.as_ref()?.latest,
            })
        };
        let excluded_by_seed = || {
            Some(SeedParts {
                bounds: excluded?.2.as_ref()?,
                seed_numbers: owners.seed_numbers()?,
            })
        };
        Pick {
            sparse_rows: relation.sparse_rows.as_ref().map(|sparse| &sparse.index),
            needs_offsets: relation.sparse_rows.is_none(),
            filter: Filter {
                window: window(),
                excluded: excluded.map(|(_, positions, _)| positions),
                excluded_by_seed: excluded_by_seed(),
            },
            ..relation.eligible.pick(frontier, fanouts, self.replace, key)
        }
    }
}

/// A relation that filled most of its first hop will likely fill the others. Room for them all
/// spares copying its picks in each.
fn reserve_where_likely<I: Id>(
    queue: &mut impl Queue,
    picks: &mut [Picks<I>],
    bounds: &Bounds,
) -> Result<()> {
    for ((picks, first), &most) in picks.iter_mut().zip(&bounds.steps[0]).zip(&bounds.edges) {
        if 2 * picks.count().bound() > first.edges {
            picks.reserve(queue, most)?;
        }
    }
    Ok(())
}
