//! Times of nodes, edges and seeds, and what a seed may see of them.

use graph_core::host::HostMemory;
use graph_core::parts::TimeValues;
use graph_core::{Buffer, Number, Result, ensure, error};

/// A type for times: `i32`, `u32`, `i64`, `u64` (up to 2^63 - 1), `f32` or `f64`. The unit is yours.
///
/// A graph's times, its cut-offs and its window must be all integers or all floats, because one
/// cannot hold every value of the other.
pub trait Time: Number {
    /// The time without loss.
    #[doc(hidden)]
    fn instant(self) -> Instant;
}

/// A time or a duration of either kind.
#[derive(Clone, Copy, Debug)]
pub enum Instant {
    /// From an integer type.
    Whole(i128),
    /// From a float type.
    Real(f64),
}

macro_rules! time {
    ($($type:ty => $kind:ident),*) => {$(
        impl Time for $type {
            fn instant(self) -> Instant {
                Instant::$kind(self.into())
            }
        }
    )*};
}
time!(i32 => Whole, u32 => Whole, i64 => Whole, u64 => Whole, f32 => Real, f64 => Real);

const SIGN: u64 = 1 << 63;

impl Instant {
    fn is_real(self) -> bool {
        matches!(self, Self::Real(_))
    }

    /// Bits that are ordered as the times are: the only form that backends see.
    fn key(self) -> u64 {
        match self {
            Self::Whole(time) => time as u64 ^ SIGN,
            Self::Real(time) if time < 0.0 => !time.to_bits(),
            Self::Real(time) => time.to_bits() | SIGN,
        }
    }

    /// The key of the time this long before `key`.
    fn before(self, key: u64) -> u64 {
        match self {
            Self::Whole(duration) => key.saturating_sub(duration as u64),
            Self::Real(duration) => Self::Real(real_time(key) - duration).key(),
        }
    }
}

fn real_time(key: u64) -> f64 {
    f64::from_bits(if key & SIGN == 0 { !key } else { key ^ SIGN })
}

/// The times that have these keys, on the host.
pub(crate) fn values(keys: &Buffer<u64>, real: bool) -> Result<TimeValues> {
    let keys = keys.to_host()?;
    let keys = keys.iter().copied();
    Ok(if real {
        TimeValues::Real(Vec::from_iter(keys.map(real_time)).into())
    } else {
        TimeValues::Whole(Vec::from_iter(keys.map(|key| (key ^ SIGN) as i64)).into())
    })
}

/// Checked times as ordered keys, on the host.
#[derive(Clone, Debug)]
pub(crate) struct Times {
    pub keys: Buffer<u64>,
    pub real: bool,
}

impl Times {
    pub fn new<T: Time>(name: &str, times: &Buffer<T>) -> Result<Self> {
        let key = |(at, time): (usize, &T)| match time.instant() {
            Instant::Real(real) if real.is_nan() => {
                Err(error!(OutOfRange, "{name}[{at}] is NaN, which is no time"))
            }
            Instant::Whole(whole) if whole > i64::MAX.into() => Err(error!(
                OutOfRange,
                "{name}[{at}] is {whole}, but the latest time is {}",
                i64::MAX
            )),
            instant => Ok(instant.key()),
        };
        let mut keys = HostMemory::zeroed(times.len())?;
        for (to, time) in keys.iter_mut().zip(times.to_host()?.iter().enumerate()) {
            *to = key(time)?;
        }
        Ok(Self {
            keys: keys.into(),
            real: T::zeroed().instant().is_real(),
        })
    }

    pub fn get(&self, at: usize) -> u64 {
        self.keys.host()[at]
    }
}

/// Fails unless the `name`d times are of the same kind as the graph's, if it has any.
pub(crate) fn same_kind(name: &str, real: bool, graphs: Option<bool>) -> Result<()> {
    let kind = |real| if real { "floats" } else { "integers" };
    ensure!(
        graphs.is_none_or(|graphs| graphs == real),
        BadOption,
        "the graph's times are {}, so {name} cannot be in {}",
        kind(!real),
        kind(real)
    );
    Ok(())
}

/// How a seed's cut-off limits its neighbourhood, for
/// [`NeighborSampler::temporal`](crate::NeighborSampler::temporal).
///
/// At every hop, an edge is eligible if its time is at most the cut-off of the seed that reached
/// it. An edge's time is the later of its own and its source node's; with neither, it is always
/// eligible.
#[derive(Clone, Debug, Default)]
pub struct Temporal {
    pub(crate) latest: bool,
    strict: bool,
    window: Option<Instant>,
}

impl Temporal {
    /// Draws among all eligible edges, as without time.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets whether only the latest `fanout` eligible edges count. Of equal times, the edge stored
    /// later counts as later. Without replacement they are all taken; with it, they are drawn from.
    #[must_use]
    pub fn latest(self, latest: bool) -> Self {
        Self { latest, ..self }
    }

    /// Sets whether an edge exactly at the cut-off is too late. By default it is eligible.
    #[must_use]
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Makes edges earlier than the cut-off minus `duration` ineligible.
    #[must_use]
    pub fn window(self, duration: impl Time) -> Self {
        Self {
            window: Some(duration.instant()),
            ..self
        }
    }

    /// Checks this against a graph whose times are `real` or not.
    pub(crate) fn check(&self, real: bool) -> Result<()> {
        let Some(window) = self.window else {
            return Ok(());
        };
        let duration = match window {
            Instant::Whole(duration) => duration as f64,
            Instant::Real(duration) => duration,
        };
        ensure!(
            duration.is_finite() && duration >= 0.0,
            BadOption,
            "the window is {duration}, but must be finite and not negative"
        );
        same_kind("the window", window.is_real(), Some(real))
    }

    /// The last key that a seed with this cut-off may see, if there is any.
    pub(crate) fn last(&self, cutoff: u64) -> Option<u64> {
        cutoff.checked_sub(self.strict.into())
    }

    /// The first and last key that a seed with this cut-off may see.
    pub(crate) fn limits(&self, cutoff: u64) -> [u64; 2] {
        let first = self.window.map_or(0, |window| window.before(cutoff));
        self.last(cutoff).map_or([1, 0], |last| [first, last])
    }
}
