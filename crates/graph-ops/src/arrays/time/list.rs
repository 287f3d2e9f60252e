//! Checked lists of times, and the rule for which lists can be compared.

use graph_core::host::HostMemory;
use graph_core::parts::TimeValues;
use graph_core::{Buffer, Features, Number, Result, ensure, error};

use super::instant::{Instant, Scale, Time, key_of_real, key_of_ticks, ticks_of_key};

/// The scale and the precision of a list of times, which decide whether it can be compared with
/// another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Clock {
    pub scale: Scale,
    /// The binary digits in the significand of the narrowest float type in which any of the times
    /// were given. `None` if none was a float.
    pub digits: Option<u32>,
    /// The binary digits that a float's significand needs to hold every one of the times.
    pub(crate) needed: u32,
}

impl Clock {
    /// Whether the times are integers, or dates without fractions of a second.
    pub fn is_whole(self) -> bool {
        self.scale == Scale::Ticks(1)
    }

    /// The common clock of two named lists. Fails with `BadOption` if one is of a float type that
    /// cannot hold the other's times, since its own may then have been rounded.
    pub fn join((name, one): (&str, Self), (other_name, other): (&str, Self)) -> Result<Self> {
        for ((floats, narrow), (times, wide)) in [
            ((name, one), (other_name, other)),
            ((other_name, other), (name, one)),
        ] {
            if let Some(digits) = narrow.digits.filter(|&digits| digits < wide.needed) {
                let bits = match digits {
                    ..f32::MANTISSA_DIGITS => 16,
                    f32::MANTISSA_DIGITS => 32,
                    _ => 64,
                };
                return Err(error!(
                    BadOption,
                    "{floats} are float{bits}, which cannot hold all of {times}, so they may have \
                     been rounded past an edge's time: make both from the original values, in one \
                     type that holds them, such as int64 or float64"
                ));
            }
        }
        Ok(Self {
            scale: one.scale.max(other.scale),
            digits: one.digits.into_iter().chain(other.digits).min(),
            needed: one.needed.max(other.needed),
        })
    }
}

/// Checked times as ordered keys, on the host.
#[derive(Clone, Debug)]
pub struct Times {
    pub(crate) keys: Buffer<u64>,
    pub(crate) clock: Clock,
}

impl Times {
    /// Checks `times` and converts them to keys. Errors call them `name`.
    pub fn new<T: Time>(name: &str, times: &Buffer<T>) -> Result<Self> {
        let scale = T::DIGITS.map_or(Scale::Ticks(1), |_| Scale::Real);
        let times = times.to_host()?;
        let instants = times.iter().map(|time| time.instant());
        Self::of_instants(name, instants, scale, T::DIGITS)
    }

    /// Checks dates or durations as NumPy holds them: counts of a unit that lasts
    /// `ticks / per_second` seconds. They are kept exactly, in the coarsest ticks that lose
    /// nothing.
    pub fn of_dates(name: &str, counts: &[i64], ticks: u64, mut per_second: u64) -> Result<Self> {
        if let Some(at) = counts.iter().position(|&count| count == i64::MIN) {
            return Err(error!(OutOfRange, "{name}[{at}] is NaT, which is no time"));
        }
        let mut divisor = 1;
        while per_second > 1 && counts.iter().all(|count| count % (1000 * divisor) == 0) {
            (divisor, per_second) = (divisor * 1000, per_second / 1000);
        }
        let instants = counts.iter().map(|count| Instant::Ticks {
            count: i128::from(count / divisor) * i128::from(ticks),
            per_second,
        });
        Self::of_instants(name, instants, Scale::Ticks(per_second), None)
    }

    /// The times of a store. If they are integers, they count ticks of `1 / per_second` seconds.
    pub(crate) fn of_stored(values: &TimeValues, per_second: u64) -> Result<Self> {
        match values {
            TimeValues::Real(times) => Self::new("times", times),
            TimeValues::Whole(counts) => {
                let counts = counts.to_host()?;
                let instants = counts.iter().map(|&count| Instant::Ticks {
                    count: count.into(),
                    per_second,
                });
                Self::of_instants("times", instants, Scale::Ticks(per_second), None)
            }
        }
    }

    fn of_instants(
        name: &str,
        instants: impl ExactSizeIterator<Item = Instant>,
        scale: Scale,
        digits: Option<u32>,
    ) -> Result<Self> {
        let (mut keys, mut needed) = (HostMemory::zeroed(instants.len())?, 0);
        for (at, (key, instant)) in keys.iter_mut().zip(instants).enumerate() {
            *key = match scale {
                Scale::Real => {
                    let time = instant.real();
                    let is_time = !time.is_nan();
                    ensure!(is_time, OutOfRange, "{name}[{at}] is NaN, which is no time");
                    key_of_real(time)
                }
                Scale::Ticks(per_second) => {
                    let count = instant.in_ticks(per_second).0;
                    let too_far = |_| too_far(name, at, count, per_second);
                    key_of_ticks(count.try_into().map_err(too_far)?)
                }
            };
            needed = needed.max(instant.digits_needed());
        }
        let clock = Clock {
            scale,
            digits,
            needed,
        };
        let keys = keys.into();
        Ok(Self { keys, clock })
    }

    /// Records that these floats were widened from a type whose significand has only `digits`.
    #[must_use]
    pub fn widened_from(mut self, digits: u32) -> Self {
        self.clock.digits = self.clock.digits.map(|own| own.min(digits));
        self
    }

    /// The same times on a scale that holds them all.
    pub(crate) fn rescaled(&self, scale: Scale) -> Result<Self> {
        let instants = (0..self.len()).map(|at| self.instant(at));
        Self::of_instants("times", instants, scale, self.clock.digits)
    }

    /// These times and `new` ones on one scale, each with the clock of both.
    pub(crate) fn with_common_clock(&self, new: &Self) -> Result<[Self; 2]> {
        self.ensure_same_unit(new)?;
        let clock = Clock::join(
            ("the new times", new.clock),
            ("the graph's times", self.clock),
        )?;
        let converted = |times: &Self| {
            let keys = match times.clock.scale == clock.scale {
                true => times.keys.clone(),
                false => times.rescaled(clock.scale)?.keys,
            };
            Ok(Self { keys, clock })
        };
        Ok([converted(self)?, converted(new)?])
    }

    /// Fails if both lists look like points in the calendar, but in different units, as with dates
    /// beside milliseconds since 1970. Cut-offs would then let in edges from the future.
    fn ensure_same_unit(&self, new: &Self) -> Result<()> {
        // A date such as 20240102 is above the first, and is 84 times less than its seconds.
        const LEAST_DATE: f64 = 1e7;
        const LEAST_RATIO: f64 = 50.0;
        let latest = |times: &Self| {
            let key = times.keys.host().iter().max()?;
            Some(times.clock.scale.instant(*key).real()).filter(|&it| it > LEAST_DATE)
        };
        if let Some((old, new)) = latest(self).zip(latest(new)) {
            let (first, ratio) = (self.instant(0).real(), old.max(new) / old.min(new));
            ensure!(
                ratio < LEAST_RATIO || first.max(old) / first.min(old).max(1.0) >= LEAST_RATIO,
                BadOption,
                "the graph's times go up to {old} and the new ones to {new}, so they seem to have \
                 different units: write all in one way. A date counts as seconds since 1970"
            );
        }
        Ok(())
    }

    pub(crate) fn len(&self) -> usize {
        self.keys.len()
    }

    pub(crate) fn key(&self, at: usize) -> u64 {
        self.keys.host()[at]
    }

    pub(crate) fn instant(&self, at: usize) -> Instant {
        self.clock.scale.instant(self.key(at))
    }

    /// The times as a store has them: floats, or counts of ticks.
    pub(crate) fn values(&self) -> Result<TimeValues> {
        match self.clock.scale {
            Scale::Real => self.reals().map(TimeValues::Real),
            Scale::Ticks(_) => self.counts().map(TimeValues::Whole),
        }
    }

    /// The times as a table of `i64` if they are `whole`, and otherwise of `f64`.
    pub(crate) fn table(&self, whole: bool) -> Result<Features> {
        match whole {
            true => Features::list(self.counts()?),
            false => Features::list(self.reals()?),
        }
    }

    pub(crate) fn counts(&self) -> Result<Buffer<i64>> {
        self.map(ticks_of_key)
    }

    pub(crate) fn reals(&self) -> Result<Buffer<f64>> {
        self.map(|key| self.clock.scale.instant(key).real())
    }

    fn map<T: Number>(&self, value: impl Fn(u64) -> T) -> Result<Buffer<T>> {
        graph_core::host::collect(self.keys.host().iter().copied().map(value)).map(Buffer::from)
    }
}

#[cold]
fn too_far(name: &str, at: usize, count: i128, per_second: u64) -> graph_core::Error {
    let unit = match per_second {
        1 => String::new(),
        _ => format!(" ticks of 1/{per_second} of a second"),
    };
    let (which, limit) = match count < 0 {
        true => ("earliest", i64::MIN),
        false => ("latest", i64::MAX),
    };
    error!(
        OutOfRange,
        "{name}[{at}] is {count}{unit}, but the {which} time is {limit}"
    )
}
