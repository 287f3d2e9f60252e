//! Excluding links from a sharded graph. The ranks that own the links' ends say which edges lie
//! between them, and the batch's own rank applies the usual rules to those.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use graph_core::{Backend, Buffer, Cores, Id, Queue, Result};

use super::exclusion::EdgeLookup;
use super::{Excluded, Request};
use crate::Graph;
use crate::graph::shards::{Message, Shard, Shards};
use crate::graph::{Listed, Twins};

/// An excluded position has its rank above this many bits.
const POSITION_BITS: u32 = 48;

/// Finds the excluded edges of each of `requests`, in one question to each rank.
pub(crate) fn exclude_remotely<B: Backend, I: Id>(
    graph: &Graph<B, I>,
    shards: &Shards<I>,
    requests: &mut [&mut Request<I>],
) -> Result<()> {
    if requests.iter().all(|it| it.targets.is_none()) {
        return Ok(());
    }
    let (mut questions, mut asked) = (shards.ranks.messages(), Vec::new());
    for targets in requests.iter().flat_map(|it| &it.targets) {
        for exclusion in targets.exclusions.iter() {
            let (number, mut by_rank) = (exclusion.relation, vec![Vec::new(); questions.len()]);
            let has_twins = graph.relations[number].undirected;
            let pairs = targets
                .links
                .iter()
                .flat_map(|it| exclusion.pairs(it.ends, has_twins));
            pairs.for_each(|(src, dst)| {
                by_rank[shards.relations[number].rank_of(dst)].push([src, dst])
            });
            for (question, pairs) in questions.iter_mut().zip(&mut by_rank) {
                pairs.sort_unstable();
                pairs.dedup();
                question.push([number as u64]);
                question.push(pairs.as_flattened());
            }
            asked.push(by_rank);
        }
    }
    let queue = &mut graph.backend.queue(Cores::One)?;
    let mut answers = shards.ranks.ask(questions, |mut question| {
        let mut answer = Message::default();
        while !question.is_empty() {
            let shard = &shards.relations[question.pop::<u64>()?.host()[0] as usize];
            list_edges(queue, shard, &question.pop()?, &mut answer)?;
        }
        Ok(answer)
    })?;
    let mut asked = asked.into_iter();
    for request in requests {
        let Some(targets) = request.targets.take() else {
            continue;
        };
        for (exclusion, pairs) in targets.exclusions.iter().zip(&mut asked) {
            let twins = graph.relations[exclusion.relation].twins()?;
            let edges = RemoteEdges::read(&pairs, &mut answers, twins)?;
            request.excluded.push(exclusion.excluded(&edges, &targets)?);
        }
    }
    Ok(())
}

/// Adds to `answer` how many eligible edges lie between each of `pairs`, and their positions, ids and times.
fn list_edges<I: Id>(
    queue: &mut impl Queue,
    shard: &Shard<I>,
    pairs: &Buffer<I>,
    answer: &mut Message,
) -> Result<()> {
    let index = shard.relation.pair_index(queue, Listed::Eligible)?;
    let (mut counts, mut positions, mut times) = (Vec::new(), Vec::new(), Vec::new());
    for &[src, dst] in pairs.host().as_chunks().0 {
        let (found, their_times) = index.between(src, shard.row_of(dst));
        counts.push(found.len() as u64);
        positions.extend_from_slice(found);
        times.extend_from_slice(their_times.unwrap_or_default());
    }
    let ids = Vec::from_iter(positions.iter().map(|&position| index.edge_id(position)));
    let ids = queue.place("ids", &ids.into())?;
    answer.push(counts);
    answer.push(positions);
    shard.push_edge_ids(queue, &ids, answer)?;
    answer.push(times);
    Ok(())
}

/// The edges between some pairs of nodes, from all ranks.
#[derive(Default)]
struct RemoteEdges {
    /// Each pair's part of `positions`, and of `times` if the relation has any.
    by_pair: HashMap<[u64; 2], Range<usize>>,
    positions: Vec<u64>,
    times: Vec<u64>,
    id_at: HashMap<u64, u64>,
    position_of: HashMap<u64, u64>,
    twins: Option<Arc<Twins>>,
}

impl RemoteEdges {
    /// Reads each rank's answer about the `pairs` that it was asked for.
    fn read<I: Id>(
        pairs: &[Vec<[I; 2]>],
        answers: &mut [Message],
        twins: Option<Arc<Twins>>,
    ) -> Result<Self> {
        let mut edges = Self {
            twins,
            ..Self::default()
        };
        for (rank, (pairs, answer)) in (0u64..).zip(pairs.iter().zip(answers)) {
            let (counts, mut end) = (answer.pop::<u64>()?, edges.positions.len());
            for (&pair, &count) in pairs.iter().zip(counts.host()) {
                edges
                    .by_pair
                    .insert(pair.map(I::bits), end..end + count as usize);
                end += count as usize;
            }
            let (positions, ids) = (answer.pop::<u64>()?, answer.pop_numbers()?);
            for (at, position) in positions.host().iter().enumerate() {
                let position = rank << POSITION_BITS | position;
                edges.positions.push(position);
                edges.id_at.insert(position, ids.get(at));
                edges.position_of.insert(ids.get(at), position);
            }
            edges.times.extend(answer.pop::<u64>()?.host());
        }
        Ok(edges)
    }
}

impl<I: Id> EdgeLookup<I> for RemoteEdges {
    fn between(&self, src: I, dst: I) -> (&[u64], Option<&[u64]>) {
        let range = self.by_pair[&[src.bits(), dst.bits()]].clone();
        (&self.positions[range.clone()], self.times.get(range))
    }

    fn edge_id(&self, position: u64) -> u64 {
        self.id_at[&position]
    }

    fn with_twins(&self, ids: impl Iterator<Item = u64>) -> Option<Vec<u64>> {
        let twins = self.twins.as_ref()?;
        let both = ids.flat_map(|id| [id, twins.of(id)]);
        Some(
            both.filter_map(|id| self.position_of.get(&id).copied())
                .collect(),
        )
    }
}

impl Excluded {
    /// The part of a sharded graph's excluded edges that `rank` has, with its own positions.
    pub fn on_rank(&self, rank: usize) -> Self {
        let (mut positions, mut before) = (Vec::new(), vec![0]);
        for &position in &self.positions {
            let is_own = position >> POSITION_BITS == rank as u64;
            positions.extend(is_own.then_some(position % (1 << POSITION_BITS)));
            before.push(positions.len() as u64);
        }
        let own_bounds = |all: &Vec<u64>| all.iter().map(|&at| before[at as usize]).collect();
        Self {
            relation: self.relation,
            positions,
            seed_bounds: self.seed_bounds.as_ref().map(own_bounds),
        }
    }
}
