//! Single times, and their *keys*: `u64` values that sort in order of time, which is the form in
//! which backends compare times.

use graph_core::Number;

/// A type for times: `i32`, `u32`, `i64`, `u64` (up to 2^63 - 1), `f32` or `f64`. The unit is
/// yours, except that dates, from a file or from Python, are seconds since 1970.
///
/// A graph's times and its cut-offs may have different types, and are compared exactly. But a
/// float type must be able to hold every time that it is compared with. If it cannot, its own
/// values were probably rounded, which could let in edges from the future, so that is an error.
pub trait Time: Number {
    /// The binary digits of a float type's significand, or none for an integer type.
    #[doc(hidden)]
    const DIGITS: Option<u32>;

    /// The time without loss.
    #[doc(hidden)]
    fn instant(self) -> Instant;
}

macro_rules! time {
    ($($type:ty: $digits:expr, $instant:expr;)*) => {$(
        impl Time for $type {
            const DIGITS: Option<u32> = $digits;

            fn instant(self) -> Instant {
                $instant(self.into())
            }
        }
    )*};
}
time! {
    i32: None, Instant::whole;
    u32: None, Instant::whole;
    i64: None, Instant::whole;
    u64: None, Instant::whole;
    f32: Some(f32::MANTISSA_DIGITS), Instant::Real;
    f64: Some(f64::MANTISSA_DIGITS), Instant::Real;
}

/// A time or a duration.
#[derive(Clone, Copy, Debug)]
pub enum Instant {
    /// An integer, or a date that may have a fraction of a second.
    Ticks {
        /// The number of ticks.
        count: i128,
        /// How many ticks make a second, or one of the user's unit: a power of 1,000 up to 10^18.
        per_second: u64,
    },
    /// A float.
    Real(f64),
}

/// What the keys of a list of times stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scale {
    /// 64-bit counts of ticks, of which this many make a second. Plain integers have `Ticks(1)`.
    Ticks(u64),
    /// 64-bit floats.
    Real,
}

const SIGN: u64 = 1 << 63;

impl Scale {
    /// How many ticks make a second, as a store records it. For floats it is 1.
    pub(crate) fn ticks_per_second(self) -> u64 {
        match self {
            Self::Ticks(per_second) => per_second,
            Self::Real => 1,
        }
    }

    /// The time that has this key.
    pub(crate) fn instant(self, key: u64) -> Instant {
        match self {
            Self::Ticks(per_second) => Instant::Ticks {
                count: ticks_of_key(key).into(),
                per_second,
            },
            Self::Real if key & SIGN == 0 => Instant::Real(f64::from_bits(!key)),
            Self::Real => Instant::Real(f64::from_bits(key ^ SIGN)),
        }
    }
}

pub(crate) fn key_of_ticks(count: i64) -> u64 {
    count as u64 ^ SIGN
}

pub(crate) fn ticks_of_key(key: u64) -> i64 {
    (key ^ SIGN) as i64
}

pub(crate) fn key_of_real(time: f64) -> u64 {
    if time < 0.0 {
        !time.to_bits()
    } else {
        time.to_bits() | SIGN
    }
}

impl Instant {
    fn whole(count: i128) -> Self {
        Self::Ticks {
            count,
            per_second: 1,
        }
    }

    /// The time as a float, rounded as the file readers round a date.
    pub(crate) fn real(self) -> f64 {
        match self {
            Self::Ticks {
                count,
                per_second: 1,
            } => count as f64,
            Self::Ticks { count, per_second } => graph_core::parts::seconds(count, per_second),
            Self::Real(time) => time,
        }
    }

    /// Converts the time to ticks of which `wanted` make a second. Returns the whole ticks, rounded
    /// down, and the fraction of a tick that is left. A float that equals some tick's
    /// [`real`](Self::real) value counts as exactly that tick.
    pub(crate) fn in_ticks(self, wanted: u64) -> (i128, f64) {
        match self {
            Self::Ticks { count, per_second } if per_second == wanted => (count, 0.0),
            Self::Ticks { count, per_second } if per_second < wanted => {
                (count.saturating_mul((wanted / per_second).into()), 0.0)
            }
            Self::Ticks { count, per_second } => {
                let ratio = i128::from(per_second / wanted);
                let rest = count.rem_euclid(ratio);
                (count.div_euclid(ratio), rest as f64 / ratio as f64)
            }
            Self::Real(time) => {
                let whole = (time.trunc() as i128).saturating_mul(wanted.into());
                let rest = if time.is_finite() { time.fract() } else { 0.0 } * wanted as f64;
                let count = whole.saturating_add(rest.round() as i128);
                let per_second = wanted;
                if (Self::Ticks { count, per_second }).real() == time {
                    return (count, 0.0);
                }
                (
                    whole.saturating_add(rest.floor() as i128),
                    rest - rest.floor(),
                )
            }
        }
    }

    /// How many binary digits a float's significand needs to hold this time without rounding it to
    /// another time of its scale.
    pub(crate) fn digits_needed(self) -> u32 {
        let span = |bits: u64| (64 - bits.leading_zeros()).saturating_sub(bits.trailing_zeros());
        match self {
            Self::Ticks {
                count,
                per_second: 1,
            } => span(count.unsigned_abs() as u64),
            Self::Ticks { count, per_second } => match Self::Real(self.real()) {
                real if real.in_ticks(per_second).0 == count => real.digits_needed(),
                _ => u64::BITS,
            },
            Self::Real(time) => span(time.to_bits() & ((1 << 52) - 1) | 1 << 52),
        }
    }
}
