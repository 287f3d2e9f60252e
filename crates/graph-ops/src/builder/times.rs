//! A batch's cut-offs and its edges' times. They are found only for the callers who ask.

use std::sync::Arc;

use graph_core::{Backend, Features, Id, host};

use crate::Graph;
use crate::arrays::time::Times;
use crate::batch::{Edges, OnRequest, SampledNodes};
use crate::seeds::Request;

/// Whether the batch's times are `i64`. All have one type, so that they can be subtracted.
pub(super) fn are_whole<I: Id>(graph: &Graph<impl Backend, I>, request: &Request<I>) -> bool {
    request.has_whole_cutoffs && graph.clock.is_none_or(|clock| clock.is_whole())
}

pub(super) fn cutoffs<I: Id>(
    graph: &Graph<impl Backend, I>,
    request: &Request<I>,
) -> Option<OnRequest<Features>> {
    request.rules.temporal.as_ref()?;
    let cutoffs = Vec::from_iter(request.periods.iter().flatten().map(|it| it.cutoff));
    let (backend, whole) = (graph.backend.clone(), are_whole(graph, request));
    Some(OnRequest::new(move || {
        let table = match whole {
            true => Features::list(host::collect(
                cutoffs.iter().map(|it| it.in_ticks(1).0 as i64),
            )?),
            false => Features::list(host::collect(cutoffs.iter().map(|it| it.real()))?),
        };
        table?.upload(&backend)
    }))
}

/// The times of the `edges` of the relation with this `number`, or else those of their `sources`.
/// A sharded relation has sent its times with the edges.
pub(super) fn edge_times<I: Id>(
    graph: &Graph<impl Backend, I>,
    (number, whole): (usize, bool),
    (edges, sent_times): (&Edges<I>, Vec<u64>),
    sources: &SampledNodes<I>,
) -> Option<OnRequest<Features>> {
    graph.clock?;
    let (backend, relation) = (graph.backend.clone(), Arc::clone(&graph.relations[number]));
    if let Some(clock) = relation.clock().filter(|_| graph.shards.is_some()) {
        let times = Times {
            keys: sent_times.into(),
            clock,
        };
        return Some(OnRequest::new(move || times.table(whole)?.upload(&backend)));
    }
    if relation.has_times() {
        let ids = edges.ids.clone();
        return Some(OnRequest::new(move || {
            relation
                .time_table(&backend, whole)?
                .select_rows(&backend, &ids)
        }));
    }
    let node_type = Arc::clone(&graph.node_types[relation.src_type]);
    node_type.times.as_ref()?;
    let (nodes, src) = (sources.ids.clone(), edges.src.clone());
    Some(OnRequest::new(move || {
        let of_nodes = node_type
            .time_table(&backend, whole)?
            .select_rows(&backend, &nodes)?;
        of_nodes.select_rows(&backend, &src)
    }))
}
