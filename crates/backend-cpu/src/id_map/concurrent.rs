//! Interning one large list on all threads.
//!
//! The known ids and the incoming ones are numbered as one sequence of positions. Threads
//! [claim](super::claim) slots for them, a bitmap flags the first occurrences, and an id's number
//! is the count of flags before its first occurrence.

use graph_core::{Id, Result};

use super::claim::Claims;
use super::hashed::random_key;
use super::slots::Slots;
use crate::CpuQueue;
use crate::machine::{AHEAD, atomic, prefetch, vectorized};
use crate::queue::elements_mut;
use crate::threads::{CHUNK, MinChunk, chunks, split_off};

/// With fewer threads than this, the atomics and the second pass make the concurrent version no
/// faster than a single thread.
const FEWEST_THREADS: usize = 4;

/// Whether to intern `incoming` ids on several threads.
pub fn worth_threads(queue: &CpuQueue, known: usize, incoming: usize) -> bool {
    // The known ids are inserted again, which must not cost more than the incoming ones.
    incoming >= known && queue.loop_threads(incoming / 4, MinChunk::Random).count >= FEWEST_THREADS
}

/// Replaces each of `ids` by its number, and appends the new ids to `room`, whose first `known`
/// elements are the ids so far. Returns the new count, which is at most `most`. If `dense_len` is
/// given, all ids are below it and index the table directly. Otherwise they are hashed.
pub fn intern<I: Id>(
    queue: &CpuQueue,
    dense_len: Option<usize>,
    most: usize,
    room: &mut [I],
    known: usize,
    ids: &mut [I],
) -> Result<usize> {
    let threads = queue.loop_threads(ids.len(), MinChunk::Random);
    let (old, mut room) = room.split_at_mut(known);
    let mut links = queue.unfilled_list::<u32>(known + ids.len())?;
    let links = elements_mut(&mut links);
    let len = dense_len.unwrap_or((2 * most).next_power_of_two());
    let mut slots = Slots::new(&queue.process, len, links.len())?;
    let claims = Claims {
        base: slots.base,
        slots: atomic(slots.get_mut()),
        links: atomic(links),
    };
    let hash = dense_len.is_none().then(random_key);
    let home = |id: &I| match hash {
        Some(hash) => hash.at(id.bits()).bits() as usize & (len - 1),
        None => id.bits() as usize,
    };
    let id_at = |position: u32| match (position as usize).checked_sub(known) {
        Some(at) => ids[at],
        None => old[position as usize],
    };
    // The known ids are inserted first, so that a link to a known id always points to its first
    // occurrence.
    for (first, list) in [(0, &*old), (known, &*ids)] {
        threads.for_each(chunks(list.len(), CHUNK), |chunk| {
            for (at, id) in chunk.clone().zip(&list[chunk]) {
                if let Some(later) = list.get(at + 2 * AHEAD) {
                    prefetch(claims.slots, home(later));
                }
                let has_same_id = |other| hash.is_none() || id_at(other) == *id;
                claims.claim(home(id), (first + at) as u32, has_same_id);
            }
        })?;
    }

    let firsts = Firsts::new(queue, known, &links[known..])?;
    let parts = chunks(ids.len(), CHUNK).zip(ids.chunks_mut(CHUNK));
    let parts = parts.map(|(chunk, ids)| {
        let new = firsts.before(chunk.end) - firsts.before(chunk.start);
        (chunk.start, ids, split_off(&mut room, new))
    });
    threads.for_each(parts, |(start, ids, new)| {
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
    /// For each block of 32 incoming ids, a flag bit for each id and the number of flags that are
    /// set in earlier blocks.
    blocks: Vec<(u32, u32)>,
}

impl<'a> Firsts<'a> {
    fn new(queue: &CpuQueue, known: usize, links: &'a [u32]) -> Result<Self> {
        let mut blocks = vec![(0, 0); links.len() / 32 + 1];
        let threads = queue.loop_threads(links.len() / 4, MinChunk::Streaming);
        threads.for_chunks(&mut blocks, |range, blocks| {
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
