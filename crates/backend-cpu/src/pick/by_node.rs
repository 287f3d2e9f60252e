//! Picking from many sparse matrices at once, through a [`NodeIndex`].
//!
//! A counting sort distributes the frontier's records into two buckets for each matrix. One has the
//! entries of short rows that are taken whole. The other lists the remaining rows, which are drawn
//! from as usual. Merging the two gives the matrix's picks in the frontier's order.
//!
//! Writing straight to the three lists of every matrix would save a copy, but was twice as slow,
//! because the cache cannot hold the ends of that many lists.

use graph_core::{Count, Id, IndexRecord, NodeIndex, Pick, Picks, Result, sparse_row};

use super::draw::pick_rows;
use super::rows::{Rows, frontier};
use crate::CpuQueue;
use crate::machine::prefetch;
use crate::queue::elements_mut;

/// How many nodes ahead a node's offsets and its records are prefetched.
const OFFSETS_AHEAD: usize = 12;
const RECORDS_AHEAD: usize = 4;
/// Of a node's records, every `RECORDS_PER_LINE`th of the first `PREFETCHED_RECORDS` is prefetched.
const RECORDS_PER_LINE: usize = 64 / size_of::<IndexRecord>();
const PREFETCHED_RECORDS: usize = 64;

/// A request to pick from one member of the index.
pub struct Member<'a, I: Id> {
    pub number: usize,
    pub request: &'a Pick<'a, I>,
    pub picks: &'a mut Picks<I>,
}

/// A record in a bucket: its node's position in the frontier's list, its column and its edge id.
type Sorted = [u32; 3];

pub fn pick<I: Id>(
    queue: &mut CpuQueue,
    index: &NodeIndex,
    members: &mut [Member<'_, I>],
) -> Result<()> {
    let (first, nodes) = frontier(members[0].request);
    let mut longest_whole = vec![0; index.members];
    for member in &*members {
        longest_whole[member.number] = longest_taken_whole(member.request);
    }
    // A record's bucket, and whether it stays there. A row that is drawn from is listed only once.
    let bucket_of = |record: IndexRecord| {
        let is_drawn = record.row_len() > longest_whole[record.member()];
        let stays = !is_drawn | record.is_first();
        let bucket = 2 * record.member() + usize::from(is_drawn);
        (bucket, usize::from(stays))
    };

    // Each bucket has a spare place at its end, so that every record is written without a branch.
    let mut starts = vec![1; 2 * index.members];
    for_each_node(index, nodes, |_, records| {
        for (bucket, stays) in records.iter().copied().map(bucket_of) {
            starts[bucket] += stays;
        }
    });
    let mut total = 0;
    for start in &mut starts {
        total += std::mem::replace(start, total);
    }
    let (mut words, mut ends) = (queue.unfilled_list::<u32>(3 * total)?, starts.clone());
    let sorted: &mut [Sorted] = elements_mut(&mut words).as_chunks_mut().0;
    for_each_node(index, nodes, |at, records| {
        for &record in records {
            let (bucket, stays) = bucket_of(record);
            let end = ends[bucket];
            ends[bucket] = end + stays;
            // The processor's own prefetcher cannot follow hundreds of buckets.
            prefetch(sorted, end + 8);
            sorted[end] = [(first + at) as u32, record.column, record.edge_id];
        }
    });

    let mut drawn = Picks::new(queue, 0)?;
    for member in members {
        let [whole, rows] = [0, 1].map(|it| 2 * member.number + it);
        let [whole, rows] = [whole, rows].map(|bucket| &sorted[starts[bucket]..ends[bucket]]);
        if whole.is_empty() {
            draw(queue, member.request, rows, member.picks)?;
        } else {
            drawn.set_count(Count::Exact(0));
            draw(queue, member.request, rows, &mut drawn)?;
            merge(queue, whole, &drawn, member.picks)?;
        }
    }
    Ok(())
}

/// The length up to which a copied row is sure to yield each of its entries once, in order.
fn longest_taken_whole<I: Id>(request: &Pick<'_, I>) -> u8 {
    let is_filtered = request.filter.window.is_some() || request.filter.excluded.is_some();
    match *request.fanouts {
        _ if is_filtered => 0,
        [fanout] if request.repeats(fanout) => u8::from(fanout == 1),
        [fanout] => fanout.min(NodeIndex::LONGEST_COPIED.into()) as u8,
        _ => 0,
    }
}

/// Visits the records of each of `nodes`, with the node's position among them.
#[inline(always)]
fn for_each_node<I: Id>(
    index: &NodeIndex,
    nodes: &[I],
    mut visit: impl FnMut(usize, &[IndexRecord]),
) {
    let (offsets, records) = (&*index.offsets, index.records());
    let range = |node: &I| {
        let node = node.bits() as usize;
        offsets[node] as usize..offsets[node + 1] as usize
    };
    for (at, node) in nodes.iter().enumerate() {
        if let Some(later) = nodes.get(at + OFFSETS_AHEAD) {
            prefetch(offsets, later.bits() as usize);
        }
        if let Some(later) = nodes.get(at + RECORDS_AHEAD) {
            let later = range(later).take(PREFETCHED_RECORDS);
            (later.step_by(RECORDS_PER_LINE)).for_each(|record| prefetch(records, record));
        }
        visit(at, &records[range(node)]);
    }
}

/// Appends the picks of the listed `rows`.
fn draw<I: Id>(
    queue: &mut CpuQueue,
    request: &Pick<'_, I>,
    rows: &[Sorted],
    picks: &mut Picks<I>,
) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let index = request.sparse_rows.expect("members are sparse").host();
    let nodes = request.frontier.ids.host();
    let node = |&[owner, ..]: &Sorted| nodes[owner as usize].bits();
    let owners = Vec::from_iter(rows.iter().map(|&[owner, ..]| I::with_bits(owner.into())));
    let rows = rows.iter().map(|it| sparse_row(index, node(it)));
    let rows = Vec::from_iter(rows.map(I::with_bits));
    pick_rows(queue, &Rows::new(request, &rows, Some(&owners)), picks).map(drop)
}

/// Appends the entries of the `whole` rows and the `drawn` picks, in order of their owners.
fn merge<I: Id>(
    queue: &mut CpuQueue,
    mut whole: &[Sorted],
    drawn: &Picks<I>,
    picks: &mut Picks<I>,
) -> Result<()> {
    let before = picks.count().bound();
    let after = before + whole.len() + drawn.count().bound();
    picks.reserve(queue, after)?;
    picks.set_count(Count::Exact(after));
    let owners = &mut picks.owners.room_mut()[before..after];
    let columns = &mut picks.columns.room_mut()[before..after];
    let edge_ids = &mut picks.edge_ids.room_mut()[before..after];
    let mut places = owners.iter_mut().zip(columns).zip(edge_ids);
    let (owners, columns) = (drawn.owners.view().host(), drawn.columns.view().host());
    let (edge_ids, mut next) = (drawn.edge_ids.view().host(), 0);
    loop {
        let drawer = owners.get(next).map_or(u64::MAX, |owner| owner.bits());
        let earlier = whole.iter().take_while(|it| u64::from(it[0]) < drawer);
        let mut taken = 0;
        for (entry, ((owner, column), edge_id)) in earlier.zip(&mut places) {
            let [from, to, id] = entry.map(u64::from);
            (*owner, *column, *edge_id) = (I::with_bits(from), I::with_bits(to), id);
            taken += 1;
        }
        whole = &whole[taken..];
        if next == owners.len() {
            return Ok(());
        }
        let row = owners[next..].iter().take_while(|it| it.bits() == drawer);
        for (&from, ((owner, column), edge_id)) in row.zip(&mut places) {
            (*owner, *column, *edge_id) = (from, columns[next], edge_ids[next]);
            next += 1;
        }
    }
}
