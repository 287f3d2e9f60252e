//! The arithmetic of weighted draws, which every backend follows step by step.
//! `kernels/weights.cuh` does the same on a GPU.
//!
//! A weight is scaled by a power of two and rounded up to a whole number of *units*, such that its
//! group has about 2^31 units in all. Running sums of units are integers, and so exact in any order
//! of addition. A draw picks one unit. An entry's weight covers only a fraction of its last unit,
//! so a draw of that unit is accepted with that probability. Rounding therefore costs a rare redraw
//! and adds no bias.

use std::hint::select_unpredictable;

use crate::{Buffer, Float, Key};

/// The most entries that a group drawn by weight may have: its units must fit 32 bits.
pub const MAX_DEGREE: u64 = (1 << 31) - 1;

/// Weights in either precision.
#[derive(Clone, Debug)]
pub enum Reals {
    /// Single precision.
    F32(Buffer<f32>),
    /// Double precision.
    F64(Buffer<f64>),
}

impl Reals {
    /// These weights, without a copy.
    pub fn new<W: Float>(weights: &Buffer<W>) -> Self {
        match size_of::<W>() {
            4 => Self::F32(weights.reinterpret()),
            _ => Self::F64(weights.reinterpret()),
        }
    }

    /// The number of weights.
    pub fn count(&self) -> usize {
        match self {
            Self::F32(weights) => weights.len(),
            Self::F64(weights) => weights.len(),
        }
    }

    /// The weight at `position`, for a host backend.
    #[inline]
    pub fn get(&self, position: usize) -> f64 {
        match self {
            Self::F32(weights) => weights.host()[position].into(),
            Self::F64(weights) => weights.host()[position],
        }
    }
}

/// Weights made ready for drawing by [`weigh`](crate::SamplingOps::weigh).
#[derive(Clone, Debug)]
pub struct WeightTable {
    /// Each entry's weight, by storage position. All are positive and finite.
    pub weights: Reals,
    /// For each entry, the units of its group's entries up to and including it.
    pub sums: Buffer<u32>,
    /// For each group, the exponent of its [`Scale`]; 0 for an empty group.
    pub exponents: Buffer<i32>,
    /// The nodes of the [`weight_tree`](crate::weight_tree) over all weights.
    pub tree: Buffer<f64>,
}

/// A power of two, as two factors because it may lie outside the range of `f64`.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    /// The power.
    pub exponent: i32,
    factors: [f64; 2],
}

impl Scale {
    /// 2 to the power `exponent`.
    #[inline]
    pub fn new(exponent: i32) -> Self {
        let halves = [exponent / 2, exponent - exponent / 2];
        let factors = halves.map(|half| f64::from_bits(((1023 + half) as u64) << 52));
        Self { exponent, factors }
    }

    /// A first scale for a group, which gives its largest weight at most 2^31 units.
    #[inline]
    pub fn for_largest(weight: f64) -> Self {
        Self::new(30 - split(weight).1)
    }

    /// The group's final scale, given the `total` of its units under this first one.
    #[inline]
    pub fn for_total(self, total: u64) -> Self {
        Self::new(self.exponent + 30 - total.ilog2() as i32)
    }

    /// The number of units that `weight` gets: at least 1.
    #[inline]
    pub fn units(self, weight: f64) -> u32 {
        self.apply(weight) as u32 + 1
    }

    /// Whether to accept `draw`, which hit the last, partly covered unit of `weight`.
    pub fn accepts(self, weight: f64, draw: Key) -> bool {
        let scaled = self.apply(weight);
        draw.at(1).fraction() < scaled - f64::from(scaled as u32)
    }

    #[inline]
    fn apply(self, weight: f64) -> f64 {
        weight * self.factors[0] * self.factors[1]
    }
}

/// Whether a span of `len` entries is so long that the [`weight_tree`](crate::weight_tree) yields
/// this many picks sooner than a race of all its entries.
#[inline]
pub fn is_long(picks: u64, len: u64) -> bool {
    len > 16 * picks + picks * picks / 32
}

/// How many attempts a span of `len` entries and `units` units makes to find `picks` distinct ones,
/// before the tree or a race chooses the rest. That many cost about as much as those do.
#[inline]
pub fn attempts(picks: u64, len: u64, units: u64) -> u64 {
    let usual = 32 + 8 * picks;
    // If most units are an entry's last, and hardly covered, nearly all attempts would fail.
    let of_long = select_unpredictable(units < 2 * len, 0, usual);
    select_unpredictable(is_long(picks, len), of_long, usual + len / 4)
}

/// The time at which the entry at `offset` in its group finishes an exponential race: an
/// exponential variate divided by its weight, as bits that sort in order of time. The order of
/// finishing is a weighted sample without replacement, however far apart the weights are.
pub fn finish_time(group: Key, offset: u64, weight: f64) -> u64 {
    time_bits(exponential(group.at(u64::MAX - 1).at(offset)), weight)
}

/// As [`finish_time`], for the weight `weight / divisor`, which may lie outside the range of `f64`.
pub fn divided_finish_time(group: Key, offset: u64, weight: f64, divisor: f64) -> u64 {
    let (weight, divisor) = (split(weight), split(divisor));
    let time = exponential(group.at(u64::MAX - 1).at(offset)) * divisor.0 / weight.0;
    // Three bits of the mantissa make room for the exponents of both.
    (time.to_bits() >> 3) + (((4096 + divisor.1 - weight.1) as u64) << 49)
}

/// A lower bound on [`finish_time`] that takes no loop. An exponential variate is never below the
/// first fraction that it draws.
#[inline(always)]
pub fn earliest_finish_time(group: Key, offset: u64, weight: f64) -> u64 {
    time_bits(group.at(u64::MAX - 1).at(offset).at(1).fraction(), weight)
}

#[inline(always)]
fn time_bits(variate: f64, weight: f64) -> u64 {
    let (mantissa, exponent) = split(weight);
    let time = variate / mantissa;
    // The unused sign bit gives the exponent room for the whole range of weights.
    time.to_bits() + (((1023 - exponent) as u64) << 52)
}

/// A standard exponential variate by von Neumann's method, which needs no logarithm: a fraction
/// is accepted if the falling run that it starts has odd length.
fn exponential(key: Key) -> f64 {
    let mut index = 0;
    let mut next = || {
        index += 1;
        key.at(index).fraction()
    };
    let mut whole = 0.0;
    loop {
        let fraction = next();
        let (mut last, mut odd) = (fraction, true);
        loop {
            let following = next();
            if following >= last {
                break;
            }
            (last, odd) = (following, !odd);
        }
        if odd {
            return whole + fraction;
        }
        whole += 1.0;
    }
}

/// A positive weight as a mantissa in `1.0..2.0` and a power of two.
#[inline]
fn split(weight: f64) -> (f64, i32) {
    let subnormal = weight < f64::MIN_POSITIVE;
    let (normal, bias) = if subnormal {
        (weight * (1u64 << 52) as f64, 1075)
    } else {
        (weight, 1023)
    };
    let bits = normal.to_bits();
    let mantissa = f64::from_bits(bits & ((1 << 52) - 1) | 1023 << 52);
    (mantissa, (bits >> 52) as i32 - bias)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_fill_31_bits_at_any_magnitude() {
        for weight in [5e-324, 1e-310, 1e-9, 1.0, 3.0, f64::MAX] {
            for len in [1, 3, 1000, MAX_DEGREE] {
                let first = Scale::for_largest(weight);
                let scale = first.for_total(len * u64::from(first.units(weight)));
                let total = len * u64::from(scale.units(weight));
                assert!((1 << 29..1 << 32).contains(&total), "{len} of {weight}");
            }
        }
    }

    #[test]
    fn races_are_won_in_proportion_to_weight() {
        for unit in [5e-324, 1.0, 1e307] {
            let heavy_wins = |&trial: &u64| {
                let group = Key::new(trial);
                finish_time(group, 0, 3.0 * unit) < finish_time(group, 1, unit)
            };
            let wins = (0..40_000).filter(heavy_wins).count();
            assert!((29_570..30_430).contains(&wins), "{wins} at {unit}");
        }
    }
}
