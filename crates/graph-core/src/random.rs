//! Counter-based random streams. `kernels/random.cuh` takes the same integer steps.

/// A node in a tree of random streams, and itself 64 random bits.
///
/// A draw is named by its path, such as seed, epoch, batch, hop, relation, row, draw. It does not
/// depend on any other draw having been made, so threads and devices may make them in any order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(u64);

impl Key {
    /// The key whose bits are all 0.
    pub const ZERO: Self = Self(0);

    /// The root of the tree for a random seed.
    #[inline]
    pub fn new(seed: u64) -> Self {
        Self(0).at(seed)
    }

    /// The key that has these [`bits`](Self::bits).
    #[inline]
    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// Child number `index`: that output of the SplitMix64 generator whose state is this key.
    #[inline]
    pub fn at(self, index: u64) -> Self {
        let step = index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut z = self.0.wrapping_add(step);
        z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(z ^ (z >> 31))
    }

    /// A child that depends on each of `values` and on their order.
    pub fn at_list(self, values: impl IntoIterator<Item = u64>) -> Self {
        self.at(self.sum_of_list(0, values))
    }

    /// The share of [`at_list`](Self::at_list)'s index that comes from the `values` of a list from the
    /// position `first` on. The shares of all its parts add up to that index, wrapping.
    pub fn sum_of_list(self, first: u64, values: impl IntoIterator<Item = u64>) -> u64 {
        // The terms are independent and summed, so the processor can work on many at once.
        let terms = (first..)
            .zip(values)
            .map(|(at, value)| self.at(at).at(value).0);
        terms.fold(0, u64::wrapping_add)
    }

    /// The random bits.
    #[inline]
    pub fn bits(self) -> u64 {
        self.0
    }

    /// An exactly uniform integer in `0..bound`, by Lemire's method. Redraws use child 0.
    #[inline]
    pub fn below(mut self, bound: u64) -> u64 {
        loop {
            let product = u128::from(self.0) * u128::from(bound);
            let low = product as u64;
            if low >= bound || low >= bound.wrapping_neg() % bound {
                return (product >> 64) as u64;
            }
            self = self.at(0);
        }
    }

    /// The part of [`below`](Self::below) that can be vectorised. Returns the result and a check
    /// word. If that word is 0, which happens once in 2^32 draws, the result may be wrong and the
    /// caller must use `below`.
    #[inline]
    pub fn probably_below(self, bound: u32) -> (u32, u32) {
        let [high, low] = [self.0 >> 32, self.0 & 0xffff_ffff].map(|half| half * u64::from(bound));
        let product = high + (low >> 32);
        ((product >> 32) as u32, product as u32)
    }

    /// A uniform multiple of 2^-53 in `0.0..1.0`.
    #[inline]
    pub fn fraction(self) -> f64 {
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn children_are_splitmix64() {
        assert_eq!(Key(0).at(0).bits(), 0xe220_a839_7b1d_cdaf);
        assert_eq!(Key(0).at(1).bits(), 0x6e78_9e6a_a1b9_65f4);
    }

    #[test]
    fn a_bound_near_the_word_size_is_unbiased() {
        // Without redraws, half of all draws below 3 * 2^62 would be multiples of 3.
        let draws = (0..30_000).map(|i| Key::new(1).at(i).below(3 << 62));
        let multiples = draws.filter(|draw| draw % 3 == 0).count();
        assert!((9_600..10_400).contains(&multiples), "{multiples}");
    }
}
