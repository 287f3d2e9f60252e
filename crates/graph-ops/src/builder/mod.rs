//! Builds batches, for any sampler.
//!
//! A sampler calls [`BatchBuilder::begin`]. In each hop it then calls `draw`, `number` and
//! `end_hop`. A last hop may instead be one call of `draw_to_reduce`. At last `finish` gives the
//! batches. Each step covers all relations of all batches, so that a GPU can do it in a few launches.
//!
//! A sampler that only chooses nodes calls [`induced_batch`] instead.

mod bounds;
mod chosen;
mod fanout;
pub(crate) mod fanout_lists;
mod filter;
mod finish;
mod partial;
mod reduce;
mod remote;
mod subgraph;
mod times;

use graph_core::{Backend, Cores, Count, Id, Incoming, Key, Result, SamplingOps};

pub use bounds::Layout;
pub(crate) use bounds::{Bounds, Draw};
pub(crate) use chosen::induced_batch;
pub use fanout::Fanout;
pub(crate) use finish::gather;
pub(crate) use reduce::LastHop;
pub use subgraph::Subgraph;

use crate::Graph;
use crate::seeds::{Request, exclude_remotely};
use partial::PartialBatch;

/// Batches under construction. Their sizes stay in the backend's memory until `finish`, so a GPU is
/// waited for only once.
pub(crate) struct BatchBuilder<'a, B: Backend, I: Id> {
    graph: &'a Graph<B, I>,
    batches: Vec<PartialBatch<I, B::Queue>>,
    last_hop: Option<&'a LastHop>,
    /// It comes after the buffers, so that it is dropped after them.
    queue: B::Queue,
}

/// Edges that have been drawn, and whose sources still have their ids in the graph.
#[must_use = "a batch has local ids, so its edges must be numbered"]
pub(crate) struct Drawn {
    /// For each batch and relation, where they start in its picks, if the draw could yield any.
    starts: Vec<Option<Count>>,
}

impl<'a, B: Backend, I: Id> BatchBuilder<'a, B, I> {
    /// Puts the seeds of each batch on the backend. A GPU also reserves the worst case, if that is
    /// modest.
    pub fn begin(
        graph: &'a Graph<B, I>,
        mut batches: Vec<(Request<I>, Bounds)>,
        layout: Layout,
        cores: Cores,
    ) -> Result<Self> {
        if let Some(shards) = &graph.shards {
            let requests = batches.iter_mut().map(|(request, _)| request);
            exclude_remotely(graph, shards, &mut Vec::from_iter(requests))?;
        }
        let mut queue = graph.backend.queue(cores)?;
        let begin =
            |(request, bounds)| PartialBatch::new(&mut queue, graph, request, layout, bounds);
        Ok(Self {
            graph,
            batches: batches.into_iter().map(begin).collect::<Result<_>>()?,
            last_hop: None,
            queue,
        })
    }

    /// Draws edges into the nodes that this hop samples, once in a hop. `how` is given the numbers
    /// of a batch and a relation.
    pub fn draw<'d>(&mut self, how: impl Fn(usize, usize) -> (Draw<'d>, Key)) -> Result<Drawn> {
        if let Some(shards) = &self.graph.shards {
            return self.draw_remotely(shards, how);
        }
        let (graph, indexes) = (self.graph, self.graph.relations.node_indexes()?);
        // An index serves one frontier in a call.
        let indexes = (self.batches.len() == 1).then_some(indexes);
        let (mut requests, mut picks, mut starts) = (Vec::new(), Vec::new(), Vec::new());
        for (at, batch) in self.batches.iter_mut().enumerate() {
            for (number, edges) in batch.relations.iter_mut().enumerate() {
                let (draw, key) = how(at, number);
                let earlier = edges.most_drawn.replace(draw.most_edges);
                assert!(earlier.is_none(), "a hop draws only once");
                starts.push((draw.most_edges > 0).then(|| edges.picks.count()));
                if draw.most_edges > 0 {
                    let relation = (number, &*graph.relations[number]);
                    let frontier = batch.nodes[relation.1.dst_type].frontier(draw.most_rows);
                    let mut request = batch.filter.request(relation, frontier, &draw, key);
                    request.node_index = indexes.and_then(|indexes| indexes.of(number));
                    request.needs_offsets &= edges.unnumbered.is_none();
                    requests.push(request);
                    picks.push(edges.unnumbered.as_mut().unwrap_or(&mut edges.picks));
                }
            }
        }
        let mut offsets = self.queue.pick_all(&requests, &mut picks)?.into_iter();
        let all = self.batches.iter_mut().flat_map(|it| &mut it.relations);
        for (edges, _) in all.zip(&starts).filter(|(_, start)| start.is_some()) {
            edges.offsets = offsets.next().flatten();
        }
        Ok(Drawn { starts })
    }

    /// As [`draw`](Self::draw), for a last hop whose sources never join the batch. `finish` reduces
    /// their rows of a table instead.
    pub fn draw_to_reduce<'d>(
        &mut self,
        last_hop: &'a LastHop,
        how: impl Fn(usize, usize) -> (Draw<'d>, Key),
    ) -> Result<()> {
        self.last_hop = Some(last_hop);
        (self.batches.iter_mut()).try_for_each(|it| it.begin_reduced_hop(&mut self.queue))?;
        self.draw(how).map(drop)
    }

    /// Gives the sources of drawn edges their local ids, and adds the new ones to their batches.
    ///
    /// This is a separate pass on the CPU too. One loop that drew and numbered was at least a tenth
    /// slower on an AMD Zen 3, because TLB misses overlap only in a tight loop.
    pub fn number(&mut self, drawn: Drawn) -> Result<()> {
        let (mut maps, mut incoming) = (Vec::new(), Vec::new());
        let starts = drawn.starts.chunks(self.graph.relations.len());
        for (batch, starts) in self.batches.iter_mut().zip(starts) {
            let (first_map, is_disjoint) = (maps.len(), batch.request.rules.is_disjoint());
            maps.extend(batch.nodes.iter_mut().map(|nodes| &mut nodes.map));
            let lists = batch.relations.iter_mut().zip(self.graph.relations.iter());
            for ((edges, relation), start) in lists.zip(starts) {
                let owners = (first_map + relation.dst_type, &edges.picks.owners);
                incoming.extend(start.map(|start| Incoming {
                    map: first_map + relation.src_type,
                    ids: &mut edges.picks.columns,
                    start,
                    owners: is_disjoint.then_some(owners),
                }));
            }
        }
        self.queue.intern_all(&mut maps, &mut incoming)
    }

    /// Closes the hop, so that the next one samples the nodes which this one found.
    pub fn end_hop(&mut self) -> Result<()> {
        let (graph, queue) = (self.graph, &mut self.queue);
        (self.batches.iter_mut()).try_for_each(|batch| batch.end_hop(queue, graph))
    }
}
