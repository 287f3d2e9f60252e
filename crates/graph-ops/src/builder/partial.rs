//! The nodes and edges that one batch has so far.

use graph_core::{
    Backend, Buffer, Count, DISJOINT_ID_BITS, Frontier, Id, IdMap, List, Picks, Queue, Result,
    View, check, ensure,
};

use super::bounds::{Bounds, Layout};
use super::filter::BatchFilter;
use crate::Graph;
use crate::seeds::Request;

pub(super) struct PartialBatch<I: Id, Q: Queue> {
    /// For each node type.
    pub nodes: Vec<FoundNodes<I, Q>>,
    pub relations: Vec<DrawnEdges<I>>,
    pub filter: BatchFilter,
    pub request: Request<I>,
    pub layout: Layout,
    bounds: Bounds,
}

/// The nodes of one type.
pub(super) struct FoundNodes<I, Q: Queue> {
    /// In disjoint mode, each seed has its own copy of a node.
    pub map: IdMap<I, Q::Table>,
    /// A copy of the first ids, which users can keep without the others.
    pub seeds: Buffer<I>,
    /// How many there were before each hop, the current one included.
    pub counts: Vec<Count>,
    /// The local id of the first node that the current hop samples.
    first_row: Count,
}

/// The edges that have been drawn in one relation.
pub(super) struct DrawnEdges<I: Id> {
    pub picks: Picks<I>,
    /// The picks of a last hop that is reduced. Their sources keep their ids in the graph.
    pub unnumbered: Option<Picks<I>>,
    /// The own time of each pick, if the relation has times and is sharded.
    pub times: Vec<u64>,
    /// One for each hop that has ended.
    pub hops: Vec<HopRange>,
    /// The row offsets of the current hop's draw.
    pub offsets: Option<List<u64>>,
    /// The most edges that the current hop's draw could yield, once it has drawn.
    pub most_drawn: Option<usize>,
}

/// Where one hop lies in a relation's picks.
pub(super) struct HopRange {
    /// The local id of the first node that drew.
    pub first_row: Count,
    /// The number of picks after the hop.
    pub end: Count,
    /// The row offsets, which are left out where they would be far longer than the edges.
    pub offsets: Option<List<u64>>,
}

impl<I: Id, Q: Queue> PartialBatch<I, Q> {
    pub fn new(
        queue: &mut Q,
        graph: &Graph<impl Backend, I>,
        request: Request<I>,
        layout: Layout,
        bounds: Bounds,
    ) -> Result<Self> {
        let reserve = Q::DEFERRED && bounds.within_budget();
        let capacity = |most: usize| if reserve { most } else { 0 };
        let (mut nodes, mut first_seed) = (Vec::new(), 0);
        for (number, seeds) in request.seeds.iter().enumerate() {
            let (count, most) = (graph.node_types[number].count, bounds.nodes[number]);
            let mut map = IdMap::new(list_of(queue, seeds, capacity(most))?, Some(count), most);
            map.bound_after(0)?;
            if request.rules.is_disjoint() {
                ensure!(
                    count as u64 >> DISJOINT_ID_BITS == 0,
                    Overflow,
                    "{count} nodes of one type are too many for disjoint mode: the limit is 2^{DISJOINT_ID_BITS} - 1"
                );
                check::fits_id::<i32>("seeds", first_seed + seeds.len())?;
                let numbers = (first_seed as u64..).take(seeds.len()).map(I::with_bits);
                map.seed_numbers = Some(list_of(queue, &Vec::from_iter(numbers), capacity(most))?);
            }
            first_seed += seeds.len();
            nodes.push(FoundNodes {
                seeds: queue.place("seeds", &seeds.into())?,
                counts: vec![map.ids.count()],
                first_row: Count::Exact(0),
                map,
            });
        }
        let relations = bounds.edges.iter().map(|&most| {
            Ok(DrawnEdges {
                picks: Picks::new(queue, capacity(most))?,
                unnumbered: None,
                times: Vec::new(),
                hops: Vec::new(),
                offsets: None,
                most_drawn: None,
            })
        });
        Ok(Self {
            nodes,
            relations: relations.collect::<Result<_>>()?,
            filter: BatchFilter::new(queue, &request)?,
            request,
            layout,
            bounds,
        })
    }

    /// Makes the next draw go to lists of its own.
    pub fn begin_reduced_hop(&mut self, queue: &mut Q) -> Result<()> {
        let reserve = Q::DEFERRED && self.bounds.within_budget();
        for (edges, &most) in self.relations.iter_mut().zip(&self.bounds.reduced) {
            edges.unnumbered = Some(Picks::new(queue, if reserve { most } else { 0 })?);
        }
        Ok(())
    }

    pub fn end_hop(&mut self, queue: &mut Q, graph: &Graph<impl Backend, I>) -> Result<()> {
        let may_reserve =
            !Q::DEFERRED && self.nodes[0].counts.len() == 1 && self.bounds.within_budget();
        for (number, edges) in self.relations.iter_mut().enumerate() {
            edges.hops.push(HopRange {
                first_row: self.nodes[graph.relations[number].dst_type].first_row,
                end: edges.picks.count(),
                offsets: edges.offsets.take(),
            });
            // A relation that filled most of its first hop will likely fill the others too.
            // Reserving room for all of them now avoids copying its picks in each hop.
            let most_drawn = edges.most_drawn.take().unwrap_or(0);
            if may_reserve && 2 * edges.picks.count().bound() > most_drawn {
                edges.picks.reserve(queue, self.bounds.edges[number])?;
            }
        }
        for nodes in &mut self.nodes {
            if self.layout == Layout::Subgraph {
                nodes.first_row = nodes.counts[nodes.counts.len() - 1];
            }
            nodes.counts.push(nodes.map.ids.count());
        }
        Ok(())
    }
}

impl<I: Id, Q: Queue> FoundNodes<I, Q> {
    /// The nodes that the current hop samples, of which there are at most `bound`.
    pub fn frontier(&self, bound: usize) -> Frontier<'_, I> {
        Frontier {
            ids: self.map.ids.view(),
            seed_numbers: self.map.seed_numbers.as_ref().map(List::view),
            start: self.first_row,
            end: self.counts[self.counts.len() - 1],
            bound,
        }
    }
}

fn list_of<T: Id>(queue: &mut impl Queue, values: &[T], capacity: usize) -> Result<List<T>> {
    let mut list = queue.list(capacity.max(values.len()))?;
    queue.append(&mut list, View::Host(values))?;
    Ok(list)
}
