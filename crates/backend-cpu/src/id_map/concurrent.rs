//! Interning one large list on all threads.
//!
//! The known ids and the incoming ones are numbered as one sequence of positions. Threads
//! [claim](super::claim) slots for them, a bitmap flags the first occurrences, and an id's number
//! is the count of flags before its first occurrence.

use graph_core::{Id, Result};

use super::claim::{Atomic, Claims};
use super::table::{BLOCK, Homes, Table};
use crate::CpuQueue;
use crate::crew::{CHUNK, Grain, chunks, split_off};
use crate::machine::{atomic, vectorized};
use crate::queue::elements_mut;

/// Whether to intern `incoming` ids on several threads.
pub fn pays(queue: &CpuQueue, table: &Table, known: usize, incoming: usize) -> bool {
    // A dense table is so cheap to fill alone that two threads lose to one.
    let fewest = if table.index.hash.is_some() { 2 } else { 4 };
    // The table is used up, and rebuilding it must not cost more than the call did.
    incoming >= known && queue.crew(incoming / 4, Grain::Random).threads >= fewest
}

/// Numbers `ids`, appends the new ones to the `known` in `room`, and returns the new length.
pub fn intern<I: Id>(
    queue: &CpuQueue,
    mut table: Table,
    room: &mut [I],
    known: usize,
    ids: &mut [I],
) -> Result<usize> {
    let crew = queue.crew(ids.len(), Grain::Random);
    let (old, mut room) = room.split_at_mut(known);
    let mut links = queue.junk::<u32>(known + ids.len())?;
    let links = elements_mut(&mut links);
    let index = table.index;
    let claims = Claims {
        slots: atomic(table.slots_mut()),
        base: index.base,
        links: atomic(links),
    };
    let id_at = |position: u32| match (position as usize).checked_sub(known) {
        Some(at) => ids[at],
        None => old[position as usize],
    };
    crew.for_each(chunks(ids.len(), CHUNK), |chunk| {
        let (first, part) = (known + chunk.start, &ids[chunk]);
        let mut homes = Homes::new(index, claims.slots, part);
        for (block, these) in part.chunks(BLOCK).enumerate() {
            if index.hash.is_some() {
                homes.prefetch_holders(|slot| claims.slots[slot].get(), ids, known as u32, block);
            }
            let homes = homes.next(claims.slots, part, block);
            for ((position, &id), home) in (first + block * BLOCK..).zip(these).zip(homes) {
                let has_same_id = |other| index.hash.is_none() || id_at(other) == id;
                claims.claim(home, position as u32, has_same_id);
            }
        }
    })?;

    let firsts = Firsts::new(queue, known, &links[known..])?;
    let parts = chunks(ids.len(), CHUNK).zip(ids.chunks_mut(CHUNK));
    let parts = parts.map(|(chunk, ids)| {
        let new = firsts.before(chunk.end) - firsts.before(chunk.start);
        (chunk.start, ids, split_off(&mut room, new))
    });
    crew.for_each(parts, |(start, ids, new)| {
        vectorized(
            #[inline(always)]
            || firsts.renumber(start, ids, new),
        );
    })?;
    Ok(known + firsts.before(firsts.links.len()))
}

/// Which incoming ids are new and occur for the first time.
struct Firsts<'a> {
    known: usize,
    links: &'a [u32],
    /// For each 32 incoming ids, their flags and the number of flags before them.
    blocks: Vec<(u32, u32)>,
}

impl<'a> Firsts<'a> {
    fn new(queue: &CpuQueue, known: usize, links: &'a [u32]) -> Result<Self> {
        let mut blocks = vec![(0, 0); links.len() / 32 + 1];
        let crew = queue.crew(links.len() / 4, Grain::Streaming);
        crew.for_chunks(&mut blocks, |range, blocks| {
            let starts = range.map(|block| (known + 32 * block) as u32);
            for ((flags, _), start) in blocks.iter_mut().zip(starts) {
                let links = links[start as usize - known..].iter().take(32);
                for (bit, &link) in (0..).zip(links) {
                    *flags |= u32::from(link == start + bit) << bit;
                }
            }
        })?;
        let mut total = 0;
        for (flags, before) in &mut blocks {
            *before = total;
            total += flags.count_ones();
        }
        Ok(Self {
            known,
            links,
            blocks,
        })
    }

    #[inline(always)]
    fn before(&self, at: usize) -> usize {
        let (flags, before) = self.blocks[at / 32];
        (before + (flags & ((1 << (at % 32)) - 1)).count_ones()) as usize
    }

    #[inline(always)]
    fn number(&self, mut link: u32) -> usize {
        loop {
            let Some(at) = (link as usize).checked_sub(self.known) else {
                return link as usize;
            };
            if self.blocks[at / 32].0 >> (at % 32) & 1 == 1 {
                return self.known + self.before(at);
            }
            link = self.links[at];
        }
    }

    #[inline(always)]
    fn renumber<I: Id>(&self, start: usize, ids: &mut [I], new: &mut [I]) {
        // `start` is a multiple of 32, since chunks are.
        let (mut new, links) = (new.iter_mut(), self.links[start..].chunks(32));
        let blocks = self.blocks[start / 32..].iter().zip(links);
        for (ids, (&(mut flags, _), links)) in ids.chunks_mut(32).zip(blocks) {
            for next in new.by_ref().take(flags.count_ones() as usize) {
                *next = ids[flags.trailing_zeros() as usize];
                flags &= flags - 1;
            }
            for (id, &link) in ids.iter_mut().zip(links) {
                *id = I::with_bits(self.number(link) as u64);
            }
        }
    }
}
