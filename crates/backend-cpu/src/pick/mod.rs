//! The `pick_all` and `induce` primitives, which draw entries (edges) from the rows of a frontier.
//!
//! A row consists of one or more *groups* of entries, each with its own fanout. Groups are
//! processed in *tiles* of up to [`lanes::LANES`]. A tile goes through three steps, each a tight
//! loop: [`rows`] finds the groups, [`uniform`], [`weighted`] or [`labor`] draws positions, and
//! [`writer`] reads the entries at those positions.

mod attempts;
mod by_node;
mod draw;
mod filter;
mod induce;
mod labor;
mod lanes;
mod members;
mod rows;
mod seen;
mod sparse;
mod tiles;
mod uniform;
mod weighted;
mod writer;

use std::collections::BTreeMap;

use graph_core::{Id, List, Pick, Picks, Result};

use self::by_node::Member;
use self::draw::pick_rows;
pub use self::induce::induce;
use self::rows::Rows;
use self::sparse::NodesWithRows;
use crate::CpuQueue;
use crate::queue::elements_mut;

pub fn pick_all<I: Id>(
    queue: &mut CpuQueue,
    requests: &[Pick<'_, I>],
    picks: &mut [Picks<I>],
) -> Result<Vec<Option<List<u64>>>> {
    let mut offsets = Vec::with_capacity(requests.len());
    let mut by_index = BTreeMap::new();
    for (request, picks) in requests.iter().zip(picks) {
        offsets.push(match request.node_index {
            Some((index, number)) if !request.needs_offsets => {
                let entry = by_index.entry(std::ptr::from_ref(index));
                let (_, members) = entry.or_insert_with(|| (index, Vec::new()));
                members.push(Member {
                    number,
                    request,
                    picks,
                });
                None
            }
            _ => pick(queue, request, picks)?,
        });
    }
    for (index, mut members) in by_index.into_values() {
        by_node::pick(queue, index, &mut members)?;
    }
    Ok(offsets)
}

fn pick<I: Id>(
    queue: &mut CpuQueue,
    pick: &Pick<'_, I>,
    picks: &mut Picks<I>,
) -> Result<Option<List<u64>>> {
    let (first, ids) = rows::frontier(pick);
    let Some(index) = pick.sparse_rows else {
        let offsets = pick_rows(queue, &Rows::new(pick, ids, None), picks)?;
        return Ok(pick.needs_offsets.then_some(offsets));
    };
    let present = NodesWithRows::new(index.host(), ids, first);
    let starts = pick_rows(queue, &present.rows(pick), picks)?;
    let offsets = pick.needs_offsets.then(|| {
        let mut offsets = queue.unfilled_list(ids.len() + 1)?;
        present.spread(starts.view().host(), first, elements_mut(&mut offsets));
        Ok(offsets)
    });
    offsets.transpose()
}
