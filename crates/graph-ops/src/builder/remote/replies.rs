//! Putting the ranks' picks back in the order of the frontier.

use graph_core::{Buffer, Count, Id, Queue, Result, View};

use super::question::Route;
use crate::builder::partial::DrawnEdges;
use crate::graph::shards::{Message, Numbers, SHORT_RUN, copy_run};

/// Picks are appended about this many at a time, so that they are still in the cache.
const PICKS_AT_ONCE: usize = 1 << 15;

/// One rank's picks for one draw.
struct Reply<I> {
    offsets: Numbers,
    sources: Buffer<I>,
    ids: Numbers,
    times: Buffer<u64>,
    /// How many of its rows have been taken.
    taken: usize,
}

/// Appends to `edges` the next picks in the `replies` of the ranks that `route` names.
pub(super) fn append<I: Id>(
    queue: &mut impl Queue,
    route: &Route,
    replies: &mut [Message],
    edges: &mut DrawnEdges<I>,
) -> Result<()> {
    let read = |(message, &was_asked): (&mut Message, &bool)| {
        let reply = was_asked.then(|| {
            Ok(Reply::<I> {
                offsets: message.pop_numbers()?,
                sources: message.pop()?,
                ids: message.pop_numbers()?,
                times: message.pop()?,
                taken: 0,
            })
        });
        reply.transpose()
    };
    let mut replies =
        (replies.iter_mut().zip(&route.was_asked).map(read)).collect::<Result<Vec<_>>>()?;
    let (picks, more) = (
        &mut edges.picks,
        replies.iter().flatten().map(|it| it.sources.len()),
    );
    let total = queue.resolve(picks.count())? + more.sum::<usize>();
    picks.reserve(queue, total)?;

    let (mut owners, mut sources, mut ids) = (Vec::new(), Vec::new(), Vec::new());
    for (row, &rank) in route.ranks.iter().enumerate() {
        let reply = replies[rank as usize].as_mut().expect("the rank was asked");
        let own =
            reply.offsets.get(reply.taken) as usize..reply.offsets.get(reply.taken + 1) as usize;
        reply.taken += 1;
        let (owner, end) = (
            I::with_bits((route.first + row) as u64),
            owners.len() + own.len(),
        );
        owners.extend([owner; SHORT_RUN]);
        owners.resize(end, owner);
        copy_run(reply.sources.host(), own.clone(), &mut sources);
        reply.ids.copy_to(own.clone(), &mut ids);
        if !reply.times.is_empty() {
            edges.times.extend_from_slice(&reply.times.host()[own]);
        }
        if owners.len() >= PICKS_AT_ONCE || row + 1 == route.ranks.len() {
            queue.append(&mut picks.owners, View::Host(&owners))?;
            queue.append(&mut picks.columns, View::Host(&sources))?;
            queue.append(&mut picks.edge_ids, View::Host(&ids))?;
            owners.clear();
            sources.clear();
            ids.clear();
        }
    }
    picks.set_count(Count::Exact(total));
    Ok(())
}
