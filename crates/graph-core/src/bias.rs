//! How tag-biased sampling divides a row's fanout among its tags. `kernels/bias.cuh` does the same
//! on a GPU.

use crate::{ALL, Key};

/// Sets `picks[t]` to the number of picks that tag `t` gets, where the entries at
/// `offsets[t]..offsets[t + 1]` each weigh `bias[t]`.
///
/// All entries of a tag have the same weight. So drawing a tag for each pick, and then that many of
/// the tag's entries uniformly, is a weighted draw that never scans the row.
pub fn share(
    offsets: &[u64],
    bias: &[f64],
    fanout: u64,
    replace: bool,
    row: Key,
    picks: &mut [u64],
) {
    let eligible = |tag: usize| {
        if bias[tag] > 0.0 {
            offsets[tag + 1] - offsets[tag]
        } else {
            0
        }
    };
    let tags = 0..bias.len();
    let entries: u64 = tags.clone().map(eligible).sum();
    if entries == 0 || fanout == ALL || (!replace && fanout >= entries) {
        return tags.for_each(|tag| picks[tag] = eligible(tag));
    }
    picks.fill(0);
    let mut in_play = None;
    for draw in 0..fanout {
        let left = |tag: usize| eligible(tag) - if replace { 0 } else { picks[tag] };
        let mut open = tags.clone().filter(|&tag| left(tag) > 0);
        // Weights are taken relative to the largest bias of a tag that still has entries, so that
        // their sum neither overflows nor underflows.
        let largest =
            *in_play.get_or_insert_with(|| open.clone().map(|tag| bias[tag]).fold(0.0, f64::max));
        let weight = |tag: usize| (bias[tag] / largest).min(1.0) * left(tag) as i64 as f64;
        let total = tags.clone().fold(0.0, |sum, tag| sum + weight(tag));
        let target = row.at(draw).fraction() * total;
        // The first tag whose running sum is above the target, without a branch to mispredict.
        let (mut sum, mut chosen) = (0.0, 0);
        for tag in tags.clone() {
            sum += weight(tag);
            chosen += usize::from(sum <= target);
        }
        if chosen == bias.len() {
            chosen = open.next_back().expect("entries are left");
        }
        if left(chosen) == 1 {
            in_play = None;
        }
        picks[chosen] += 1;
    }
}
