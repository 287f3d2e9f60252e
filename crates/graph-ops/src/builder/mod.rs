//! Builds one batch, for any sampler.
//!
//! A sampler calls [`BatchBuilder::begin`]. In each hop it then calls `draw` and `number` for the
//! relations that it samples, and `end_hop`. At last `finish` gives the batch.

mod bounds;
mod fanout;
pub(crate) mod fanout_lists;
mod filter;
mod finish;
mod found;
mod subgraph;

use graph_core::{
    Backend, Cores, Count, Frontier, Id, Key, List, MemoryOps, Pick, Picks, Result, SamplingOps,
};

pub use bounds::Layout;
pub(crate) use bounds::{Bounds, Draw};
pub use fanout::Fanout;
pub use subgraph::Subgraph;

use crate::Graph;
use crate::seeds::Request;
use filter::BatchFilter;
use found::FoundNodes;

/// A batch under construction. Its sizes stay in the backend's memory until `finish`, so a GPU is
/// waited for only once.
pub(crate) struct BatchBuilder<'a, B: Backend, I: Id> {
    graph: &'a Graph<B, I>,
    layout: Layout,
    bounds: Bounds,
    /// The number of hops that have ended.
    hop: usize,
    /// The nodes found so far, for each node type.
    nodes: Vec<FoundNodes<I, B::Queue>>,
    /// For each node type, how many nodes it has before each hop and after the last.
    node_counts: Vec<Vec<Count>>,
    relations: Vec<DrawnEdges<I>>,
    filter: BatchFilter,
    /// It comes after the buffers, so that it is dropped after them.
    queue: B::Queue,
    request: Request<I>,
}

/// The edges that have been drawn in one relation.
struct DrawnEdges<I: Id> {
    picks: Picks<I>,
    /// One for each hop that has ended.
    hops: Vec<HopRange>,
    /// The row offsets of the current hop's draw.
    offsets: Option<List<u64>>,
    /// The most edges that the current hop's draw could yield, once it has drawn.
    most_drawn: Option<usize>,
}

/// Where one hop lies in a relation's picks.
struct HopRange {
    /// The local id of the first node that drew.
    first_row: Count,
    /// The number of picks after the hop.
    end: Count,
    /// The row offsets, which are left out where they would be far longer than the edges.
    offsets: Option<List<u64>>,
}

/// Edges that have been drawn, and whose sources still have their ids in the graph.
#[must_use = "a batch has local ids, so its edges must be numbered"]
pub(crate) struct Drawn {
    relation: usize,
    /// Their start in the relation's picks, or none if the draw could yield no edge.
    start: Option<Count>,
}

impl<'a, B: Backend, I: Id> BatchBuilder<'a, B, I> {
    /// Puts the seeds on the backend. A GPU also reserves the worst case, if that is modest.
    pub fn begin(
        graph: &'a Graph<B, I>,
        request: Request<I>,
        layout: Layout,
        bounds: Bounds,
        cores: Cores,
    ) -> Result<Self> {
        let mut queue = graph.backend.queue(cores)?;
        let reserve = B::Queue::DEFERRED && bounds.within_budget();
        let capacity = |most: usize| if reserve { most } else { 0 };
        let (mut nodes, mut first_seed) = (Vec::new(), 0);
        for (number, seeds) in request.seeds.iter().enumerate() {
            let (count, most) = (graph.node_types[number].count, bounds.nodes[number]);
            let first = request.rules.is_disjoint().then_some(first_seed);
            let sizes = (capacity(most), most);
            nodes.push(FoundNodes::new(&mut queue, seeds, count, sizes, first)?);
            first_seed += seeds.len();
        }
        let relations = bounds.edges.iter().map(|&most| {
            Ok(DrawnEdges {
                picks: Picks::new(&mut queue, capacity(most))?,
                hops: Vec::new(),
                offsets: None,
                most_drawn: None,
            })
        });
        let seed_counts = nodes.iter().map(|nodes| vec![nodes.nodes().count()]);
        Ok(Self {
            graph,
            layout,
            hop: 0,
            node_counts: seed_counts.collect(),
            nodes,
            relations: relations.collect::<Result<_>>()?,
            filter: BatchFilter::new(&mut queue, &request)?,
            bounds,
            queue,
            request,
        })
    }

    /// Draws edges into the nodes that this hop samples. A hop draws at most once in a relation.
    pub fn draw(&mut self, relation: usize, how: &Draw, key: Key) -> Result<Drawn> {
        let (number, relation) = (relation, &*self.graph.relations[relation]);
        let earlier = self.relations[number].most_drawn.replace(how.most_edges);
        assert!(earlier.is_none(), "a hop draws once in each relation");
        let start = (how.most_edges > 0).then(|| self.relations[number].picks.count());
        if start.is_some() {
            let owners = &self.nodes[relation.dst_type];
            let frontier = Frontier {
                ids: owners.nodes().view(),
                start: self.first_row(relation.dst_type),
                end: self.node_counts[relation.dst_type][self.hop],
                bound: how.most_rows,
            };
            let pick = Pick {
                bound: how.most_edges,
                ..relation
                    .eligible
                    .pick(frontier, &how.fanouts, how.replace, key)
            };
            let pick = self
                .filter
                .apply((number, relation), owners.seed_numbers(), pick);
            let edges = &mut self.relations[number];
            let offsets = self.queue.pick(&pick, &mut edges.picks)?;
            edges.offsets = pick.needs_offsets.then_some(offsets);
        }
        Ok(Drawn {
            relation: number,
            start,
        })
    }

    /// Gives the sources of drawn edges their local ids, and adds the new ones to the batch.
    ///
    /// This is a separate pass on the CPU too. One loop that drew and numbered was at least a tenth
    /// slower on an AMD Zen 3, because TLB misses overlap only in a tight loop.
    pub fn number(&mut self, drawn: Drawn) -> Result<()> {
        let Some(start) = drawn.start else {
            return Ok(());
        };
        let (queue, relation) = (&mut self.queue, &self.graph.relations[drawn.relation]);
        let picks = &mut self.relations[drawn.relation].picks;
        let owners = &self.nodes[relation.dst_type];
        let keys = self.nodes[relation.src_type].keys(queue, owners, picks, start)?;
        self.nodes[relation.src_type].intern(queue, keys, &mut picks.columns, start)
    }

    /// Closes the hop, so that the next one samples the nodes which this one found.
    pub fn end_hop(&mut self) -> Result<()> {
        for (number, relation) in self.graph.relations.iter().enumerate() {
            let first_row = self.first_row(relation.dst_type);
            let edges = &mut self.relations[number];
            edges.hops.push(HopRange {
                first_row,
                end: edges.picks.count(),
                offsets: edges.offsets.take(),
            });
        }
        for (nodes, counts) in self.nodes.iter_mut().zip(&mut self.node_counts) {
            counts.push(nodes.end_hop(&mut self.queue)?);
        }
        if self.hop == 0 && !B::Queue::DEFERRED && self.bounds.within_budget() {
            self.reserve_where_likely()?;
        }
        for edges in &mut self.relations {
            edges.most_drawn = None;
        }
        self.hop += 1;
        Ok(())
    }

    /// The local id of the first node of this type that the current hop samples.
    fn first_row(&self, node_type: usize) -> Count {
        match self.layout {
            Layout::Subgraph if self.hop > 0 => self.node_counts[node_type][self.hop - 1],
            _ => Count::Exact(0),
        }
    }

    /// A relation that filled most of its first hop will likely fill the others too. Reserving room
    /// for all of them now avoids copying its picks in each hop.
    fn reserve_where_likely(&mut self) -> Result<()> {
        for (edges, &most) in self.relations.iter_mut().zip(&self.bounds.edges) {
            if 2 * edges.picks.count().bound() > edges.most_drawn.unwrap_or(0) {
                edges.picks.reserve(&mut self.queue, most)?;
            }
        }
        Ok(())
    }
}
