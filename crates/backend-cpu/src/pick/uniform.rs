//! The draws of [`Rule::Uniform`](graph_core::Rule::Uniform).

use std::hint::select_unpredictable;

use super::filter::skipped;
use super::seen::Seen;
use super::tiles::{Group, Method, TILE};
use super::writer::Entries;
use crate::crew::split_off;

/// More of a group's entries than this would leave the cache before they are read.
pub const MOST_PREFETCHED: usize = 64;

/// Writes the positions of a tile's picks to the start of `positions`.
pub fn draw(tile: &[Group], entries: Entries<'_>, seen: &mut Seen, mut positions: &mut [u64]) {
    // A prefetch that misses the TLB holds up the instructions after it. Missing once for each
    // group in a tight loop lets those waits overlap, and the draws' own prefetches then hit.
    let mut firsts = [0; TILE];
    for (first, group) in firsts.iter_mut().zip(tile) {
        let tops = group.len.saturating_sub(group.picks as u64);
        *first = group.start + group.key.at(0).below(tops + 1);
    }
    firsts[..tile.len()]
        .iter()
        .for_each(|&at| entries.prefetch(at));

    for group in tile {
        let positions = split_off(&mut positions, group.picks);
        macro_rules! unrolled {
            ($($picks:literal)+) => {
                match (group.method, group.picks) {
                    (Method::Whole, _) => list(group, entries, positions),
                    $((Method::WithoutReplacement, $picks) => {
                        floyd_few::<$picks>(group, entries, positions);
                    })+
                    (Method::WithoutReplacement, _) => floyd(group, entries, seen, positions),
                    (Method::WithReplacement, _) => independent(group, entries, positions),
                }
            };
        }
        unrolled!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
    }
}

/// Moves a tile's picks, which were drawn as if nothing were `excluded`, past what is.
pub fn skip_excluded(tile: &[Group], excluded: &[u64], mut positions: &mut [u64]) {
    for group in tile {
        let (positions, excluded) = (
            split_off(&mut positions, group.picks),
            group.excluded(excluded),
        );
        if !excluded.is_empty() {
            positions
                .iter_mut()
                .for_each(|at| *at += skipped(excluded, *at) as u64);
        }
    }
}

/// Takes a group whole.
#[inline(always)]
pub fn list(group: &Group, entries: Entries<'_>, positions: &mut [u64]) {
    entries.prefetch(group.start + group.len - 1);
    for (at, position) in (group.start..).zip(positions) {
        *position = at;
    }
}

fn independent(group: &Group, entries: Entries<'_>, positions: &mut [u64]) {
    for (draw, position) in positions.iter_mut().enumerate() {
        *position = group.start + group.key.at(draw as u64).below(group.len);
        if draw < MOST_PREFETCHED {
            entries.prefetch(*position);
        }
    }
}

/// Floyd's method in registers and without a branch.
#[inline(always)]
fn floyd_few<const PICKS: usize>(group: &Group, entries: Entries<'_>, positions: &mut [u64]) {
    let (key, start, first_top) = (group.key, group.start, group.len - PICKS as u64);
    let mut picked = [u64::MAX; PICKS];
    for draw in 0..PICKS {
        let top = first_top + draw as u64;
        let offset = key.at(draw as u64).below(top + 1);
        picked[draw] = picked[..draw].iter().fold(offset, |pick, &earlier| {
            select_unpredictable(earlier == offset, top, pick)
        });
        positions[draw] = start + picked[draw];
        entries.prefetch(positions[draw]);
    }
}

fn floyd(group: &Group, entries: Entries<'_>, seen: &mut Seen, positions: &mut [u64]) {
    seen.reset(group.picks, group.len);
    let first_top = group.len - group.picks as u64;
    for (draw, position) in positions.iter_mut().enumerate() {
        let top = first_top + draw as u64;
        let offset = group.key.at(draw as u64).below(top + 1);
        let pick = select_unpredictable(seen.insert(offset), offset, top);
        seen.insert(pick);
        *position = group.start + pick;
        if draw < MOST_PREFETCHED {
            entries.prefetch(*position);
        }
    }
}
