//! Drawing for many groups at once, with a group in each lane of the vector registers.
//!
//! The loops here and in the callers run over lanes and have no branch, so the compiler turns them
//! into vector instructions. Call them inside [`vectorized`](crate::machine::vectorized).

use graph_core::Key;
use wide::u32x8;

/// How many groups are drawn from together.
pub const LANES: usize = 256;

/// Each pick is compared with all earlier ones, so a lane takes at most this many.
pub const MOST_PICKS: usize = 64;

/// A value for each lane.
pub type Lanes<T = u32> = [T; LANES];

/// How many lanes fill a vector register.
const VECTOR: usize = 8;

/// Rounds `width` up to whole vector registers, so that loops have no slow scalar remainder.
#[inline(always)]
pub fn padded(width: usize) -> usize {
    width.next_multiple_of(VECTOR).min(LANES)
}

/// Sets each of `draws` to `key(lane).below(bound(lane))`.
#[inline(always)]
pub fn below(draws: &mut [u32], key: impl Fn(usize) -> Key, bound: impl Fn(usize) -> u32) {
    let mut least_sure = u32::MAX;
    for (lane, draw) in draws.iter_mut().enumerate() {
        let sure;
        (*draw, sure) = key(lane).probably_below(bound(lane));
        least_sure = least_sure.min(sure);
    }
    if least_sure == 0 {
        for (lane, draw) in draws.iter_mut().enumerate() {
            *draw = key(lane).below(bound(lane).into()) as u32;
        }
    }
}

/// Replaces each draw that repeats one in the same lane of an `earlier` row by that lane of
/// `instead`. The number of `draws` must be [`padded`].
#[inline(always)]
pub fn replace_repeats(draws: &mut [u32], earlier: &[Lanes], instead: impl Fn(usize) -> u32x8) {
    // Left to itself, the compiler would use masked stores, which are slow on AMD.
    for (block, draws) in (0..LANES / VECTOR).zip(draws.as_chunks_mut().0) {
        let drawn = u32x8::from_array(*draws);
        let repeats = earlier
            .iter()
            .map(|earlier| vector(earlier, block).simd_eq(drawn));
        let is_repeat = repeats.fold(u32x8::ZERO, |any, repeat| any | repeat);
        *draws = is_repeat.select(instead(block), drawn).to_array();
    }
}

/// The `block`th register of a row.
#[inline(always)]
pub fn vector(row: &Lanes, block: usize) -> u32x8 {
    u32x8::from_array(row.as_chunks().0[block])
}

/// The first `len` rows of `table`, which grows to have them.
#[inline(always)]
pub fn rows(table: &mut Vec<Lanes>, len: usize) -> &mut [Lanes] {
    if table.len() < len {
        table.resize(len, [0; LANES]);
    }
    &mut table[..len]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draw_that_must_be_made_again_is() {
        // All its bits are 0, which every bound rejects unless it is a power of two.
        let rejected = Key::ZERO;
        let key = |lane| {
            if lane == 9 {
                rejected
            } else {
                Key::new(lane as u64)
            }
        };
        let mut draws = [0; 20];
        below(&mut draws, key, |_| 1000);
        assert_eq!(rejected.probably_below(1000), (0, 0));
        assert_eq!(draws[9], 883);
        assert!((0..20).all(|lane| u64::from(draws[lane]) == key(lane).below(1000)));
    }
}
