//! Batches of samplers that choose nodes, and then take every edge among them.

use graph_core::{Backend, Cores, Id, MemoryOps, Result, View};

use super::{BatchBuilder, Bounds, Layout, Subgraph};
use crate::seeds::Request;
use crate::{Batch, Graph};

/// The batch of the request's seeds, followed by the nodes of each of `hops`, which are listed by
/// type and are not in the batch yet. With `gathers`, it has the rows of the graph's tables.
pub(crate) fn induced_batch<B: Backend, I: Id>(
    graph: &Graph<B, I>,
    request: Request<I>,
    hops: &[Vec<Vec<I>>],
    gathers: bool,
    cores: Cores,
) -> Result<Batch<I>> {
    let (seeds, layout) = (
        Vec::from_iter(request.seeds.iter().map(Vec::len)),
        Layout::Subgraph,
    );
    let (bounds, _) = Bounds::of_hops(graph, (&seeds, false), layout, &[], false);
    let mut builder = BatchBuilder::begin(graph, vec![(request, bounds)], layout, cores)?;
    for hop in hops {
        for (nodes, new) in builder.batches[0].nodes.iter_mut().zip(hop) {
            let len = nodes.map.ids.count().bound() + new.len();
            nodes.map.bound_after(new.len())?;
            builder.queue.reserve(&mut nodes.map.ids, len)?;
            builder.queue.append(&mut nodes.map.ids, View::Host(new))?;
        }
        builder.end_hop()?;
    }
    Ok(builder.finish(Subgraph::Induced, gathers)?.swap_remove(0))
}
