//! The draws of [`Rule::Uniform`](graph_core::Rule::Uniform).

use std::hint::select_unpredictable;
use std::ops::Range;

use graph_core::Id;

use super::rows::{Group, Method, Rows};
use super::seen::{FEW, Seen, among};
use super::writer::Writer;

pub fn draw_rows<I: Id>(rows: &Rows<'_, I>, run: Range<usize>, writer: &mut Writer<'_, I>) {
    let mut seen = Seen::default();
    rows.for_each_group(run, |group| {
        let offsets = writer.room(&group);
        match group.method {
            Method::Whole => count_up(offsets),
            Method::WithReplacement => {
                for (draw, offset) in (0..).zip(offsets) {
                    *offset = group.key.at(draw).below(group.len);
                }
            }
            Method::WithoutReplacement if group.picks <= FEW => floyd(&group, offsets, among),
            Method::WithoutReplacement => floyd_many(&group, offsets, &mut seen),
        }
        writer.commit(&group);
    });
}

/// Writes 0, 1, 2 and so on.
#[inline(always)]
pub fn count_up(offsets: &mut [u64]) {
    (0..).zip(offsets).for_each(|(at, offset)| *offset = at);
}

/// Floyd's method, where `is_repeat` tells whether an offset is among the picks so far.
#[inline(always)]
fn floyd(group: &Group, offsets: &mut [u64], mut is_repeat: impl FnMut(&[u64], u64) -> bool) {
    let first_top = group.len - offsets.len() as u64;
    for draw in 0..offsets.len() {
        let top = first_top + draw as u64;
        let offset = group.key.at(draw as u64).below(top + 1);
        offsets[draw] = select_unpredictable(is_repeat(&offsets[..draw], offset), top, offset);
    }
}

fn floyd_many(group: &Group, offsets: &mut [u64], seen: &mut Seen) {
    seen.reset(group.picks, group.len);
    floyd(group, offsets, |picked, offset| {
        // The last pick is missing from the set if it replaced a repeat.
        if let Some(&last) = picked.last() {
            seen.insert(last);
        }
        !seen.insert(offset)
    });
}
