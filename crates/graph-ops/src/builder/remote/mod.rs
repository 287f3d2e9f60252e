//! Building batches from a sharded graph.
//!
//! In each hop, one exchange sends every frontier node to the rank that has its row, along with the
//! name by which that row draws. Another brings back the picks, which are put in the frontier's order.
//! They are then just what the whole graph would have given.

mod answer;
mod question;
mod replies;

use std::sync::Arc;

use graph_core::{Backend, Id, Key, Queue, Result, check};

use self::question::HostFrontier;
use super::filter::{limits_of, seed_keys_of};
use super::{BatchBuilder, Draw, Drawn};
use crate::Batch;
use crate::graph::shards::{Shards, fetch};

impl<B: Backend, I: Id> BatchBuilder<'_, B, I> {
    /// [`draw`](Self::draw) for a sharded graph. It is a collective.
    pub(super) fn draw_remotely<'d>(
        &mut self,
        shards: &Shards<I>,
        how: impl Fn(usize, usize) -> (Draw<'d>, Key),
    ) -> Result<Drawn> {
        let (graph, queue) = (self.graph, &mut self.queue);
        let (mut questions, mut routes) = (shards.ranks.messages(), Vec::new());
        for (at, batch) in self.batches.iter_mut().enumerate() {
            let (limits, seed_keys) = (limits_of(&batch.request), seed_keys_of(&batch.request));
            let limits = limits.unwrap_or_default().into();
            let frontiers = batch
                .nodes
                .iter()
                .map(|it| HostFrontier::new(queue, it.frontier(0), seed_keys.as_deref()));
            let frontiers = frontiers.collect::<Result<Vec<_>>>()?;
            for (number, edges) in batch.relations.iter_mut().enumerate() {
                let (draw, key) = how(at, number);
                edges.most_drawn = Some(draw.most_edges);
                let excluded = batch
                    .request
                    .excluded
                    .iter()
                    .find(|it| it.relation == number);
                let frontier = &frontiers[graph.relations[number].dst_type];
                let route = (draw.most_edges > 0).then(|| {
                    let shard = (number, &shards.relations[number]);
                    frontier.ask(
                        &mut questions,
                        shard,
                        (key, draw.labor),
                        (&limits, excluded),
                    )
                });
                routes.push(route.transpose()?);
            }
        }
        // The ranks have the same options, so this rank's first batch says how any of them draws.
        let rules = &self.batches[0].request.rules;
        let answer = |question| answer::answer(queue, shards, question, rules, |it| how(0, it).0);
        let mut replies = shards.ranks.ask(questions, answer)?;

        let (all, mut starts) = (
            self.batches.iter_mut().flat_map(|it| &mut it.relations),
            Vec::new(),
        );
        for (edges, route) in all.zip(routes) {
            starts.push(route.as_ref().map(|_| edges.picks.count()));
            route.map_or(Ok(()), |route| {
                replies::append(queue, &route, &mut replies, edges)
            })?;
        }
        Ok(Drawn { starts })
    }
}

/// Gives `batches` their rows of the sharded tables. It is a collective.
pub(super) fn fetch_features<I: Id>(
    queue: &mut impl Queue,
    (backend, shards): (&impl Backend, &Shards<I>),
    batches: &mut [Batch<I>],
) -> Result<()> {
    let (mut wanted, mut names, mut owners) = (Vec::new(), Vec::new(), Vec::new());
    for batch in batches {
        let nodes = batch.node_types.iter_mut().zip(&shards.node_tables);
        let nodes = nodes.filter(|it| !it.1.is_empty());
        let nodes =
            nodes.map(|(it, tables)| Ok((check::widen(queue, &it.ids)?, &mut it.features, tables)));
        let edges = batch.relations.iter_mut().zip(&shards.edge_tables);
        let edges = edges.filter(|it| !it.1.is_empty());
        let edges = edges.map(|(it, tables)| Ok((it.edges.ids.clone(), &mut it.features, tables)));
        for (ids, features, tables) in nodes.chain(edges).collect::<Result<Vec<_>>>()? {
            queue.wait()?;
            let ids = ids.download()?;
            wanted.extend(tables.iter().map(|(_, table)| (table, ids.clone())));
            names.extend(
                tables
                    .iter()
                    .map(|(name, _)| (owners.len(), Arc::clone(name))),
            );
            owners.push(features);
        }
    }
    if wanted.is_empty() {
        return Ok(());
    }
    for ((owner, name), rows) in names.into_iter().zip(fetch(queue, &shards.ranks, &wanted)?) {
        owners[owner].push((name, rows.upload(backend)?));
    }
    Ok(())
}
