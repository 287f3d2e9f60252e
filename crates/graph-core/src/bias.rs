//! How a tag-biased row shares its fanout among its tags. `kernels/bias.cuh` is its twin.

use crate::{ALL, Key};

/// Sets `picks[t]` to the number of picks that tag `t` gets, where the entries at
/// `offsets[t]..offsets[t + 1]` each weigh `bias[t]`.
///
/// Entries of one tag are alike, so drawing a tag for each pick and then that many of its entries
/// uniformly is a weighted draw that never scans the row.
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
    for draw in 0..fanout {
        let left = |tag: usize| eligible(tag) - if replace { 0 } else { picks[tag] };
        let open = tags.clone().filter(|&tag| left(tag) > 0);
        // Relative to the largest bias still in play, the sum neither overflows nor vanishes.
        let largest = open.clone().map(|tag| bias[tag]).fold(0.0, f64::max);
        let weight = |tag: usize| bias[tag] / largest * left(tag) as f64;
        let total = open.clone().fold(0.0, |sum, tag| sum + weight(tag));
        let target = row.at(draw).fraction() * total;
        let (mut sum, mut chosen) = (0.0, 0);
        for tag in open {
            (sum, chosen) = (sum + weight(tag), tag);
            if target < sum {
                break;
            }
        }
        picks[chosen] += 1;
    }
}
