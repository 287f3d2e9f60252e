//! Drawing for another rank, as its [`question`](super::question) asks.

use graph_core::{Buffer, Frontier, Id, Key, LaborKeys, Picks, Queue, Result, Rule, View, host};

use crate::builder::Draw;
use crate::builder::filter::BatchFilter;
use crate::graph::shards::{Message, Shards};
use crate::seeds::{Excluded, SeedRules};

/// One draw of a question, in the backend's memory.
struct Asked<'d, I: Id> {
    relation: usize,
    draw: Draw<'d>,
    key: Key,
    rows: Buffer<I>,
    names: Buffer<u64>,
    seed_numbers: Buffer<I>,
    filter: BatchFilter,
}

/// For each draw of `question`, where the picks of each row start, and their sources, ids and
/// times. `how` says how the relation with a given number is drawn from.
pub(super) fn answer<'d, I: Id>(
    queue: &mut impl Queue,
    shards: &Shards<I>,
    mut question: Message,
    rules: &SeedRules,
    how: impl Fn(usize) -> Draw<'d>,
) -> Result<Message> {
    let (mut asked, mut picks) = (Vec::new(), Vec::new());
    while !question.is_empty() {
        asked.push(Asked::read(queue, shards, &mut question, rules, &how)?);
        picks.push(Picks::new(queue, 0)?);
    }
    let requests = Vec::from_iter(asked.iter().map(|it| {
        let shard = &shards.relations[it.relation];
        let frontier = Frontier {
            seed_numbers: rules.is_disjoint().then(|| View::from(&it.seed_numbers)),
            ..Frontier::from(&it.rows)
        };
        let mut request =
            it.filter
                .request((it.relation, &shard.relation), frontier, &it.draw, it.key);
        (request.row_names, request.needs_offsets) = (Some(&it.names), true);
        if let Rule::Labor(labor) = &mut request.rule {
            labor.edge_names = shard.edge_names();
        }
        request
    }));
    let offsets = queue.pick_all(&requests, &mut Vec::from_iter(&mut picks))?;

    let mut answer = Message::default();
    for ((asked, picks), offsets) in asked.iter().zip(picks).zip(offsets) {
        let shard = &shards.relations[asked.relation];
        let offsets = queue.finish(offsets.expect("they were asked for"))?;
        let (sources, ids) = (queue.finish(picks.columns)?, queue.finish(picks.edge_ids)?);
        // A shard's own edge ids are its positions.
        let times = shard.relation.times_at(queue, &ids)?;
        queue.wait()?;
        answer.push_numbers(offsets.to_host()?.iter().copied())?;
        answer.push(sources.download()?);
        shard.push_edge_ids(queue, &ids, &mut answer)?;
        answer.push(times.download()?);
    }
    Ok(answer)
}

impl<'d, I: Id> Asked<'d, I> {
    fn read(
        queue: &mut impl Queue,
        shards: &Shards<I>,
        question: &mut Message,
        rules: &SeedRules,
        how: impl Fn(usize) -> Draw<'d>,
    ) -> Result<Self> {
        let header = question.pop::<u64>()?;
        let relation = header.host()[0] as usize;
        let [key, columns, edges] = [1, 2, 3].map(|at| Key::from_bits(header.host()[at]));
        let (shard, nodes) = (&shards.relations[relation], question.pop::<I>()?);
        let rows = host::collect(nodes.host().iter().map(|&node| shard.row_of(node)))?;
        let (names, seed_numbers) = (question.pop_numbers()?.widened()?, question.pop()?);
        let limits = Some(question.pop()?).filter(|_| rules.temporal.is_some());
        let excluded = Excluded {
            relation,
            positions: question.pop()?.to_vec()?,
            seed_bounds: Some(question.pop()?.to_vec()?).filter(|it| !it.is_empty()),
        };
        let own = how(relation);
        let per_row = shard.relation.eligible.most_picks(own.fanouts, own.replace);
        let draw = Draw {
            labor: own.labor.map(|_| LaborKeys { columns, edges }),
            most_rows: rows.len(),
            most_edges: rows.len().saturating_mul(per_row),
            ..own
        };
        Ok(Self {
            relation,
            draw,
            key,
            rows: queue.place("rows", &rows.into())?,
            names: queue.place("names", &names)?,
            seed_numbers: queue.place("seeds", &seed_numbers)?,
            filter: BatchFilter::of_lists(queue, rules, limits, &[excluded])?,
        })
    }
}
