//! Times and durations as Python has them: numbers of any type, or NumPy's dates.

use graph_ops::{Instant, Times};
use graph_sampling::Result;
use pyo3::prelude::*;

use crate::array::{Array, Dtype};

/// The length of a date's unit: this many ticks, of which the second number make a second.
type Unit = (u64, u64);

/// A list of times in 64 bits, with the digits of the type that floats had, or the unit of dates.
#[derive(FromPyObject)]
pub struct GivenTimes(Array, Option<u32>, Option<Unit>);

impl GivenTimes {
    pub fn checked(&self, name: &str) -> Result<Times> {
        let Self(values, digits, unit) = self;
        match (values.element(), *unit) {
            (Dtype::F64, _) => Times::new(name, &values.trusted::<f64>()?)
                .map(|times| times.widened_from(digits.unwrap_or(u32::MAX))),
            (_, None) => Times::new(name, &values.trusted::<i64>()?),
            (_, Some((ticks, per_second))) => {
                Times::of_dates(name, values.trusted()?.host(), ticks, per_second)
            }
        }
    }
}

#[derive(Clone, Copy, FromPyObject)]
pub enum Duration {
    /// A count of some unit. A plain integer counts whole seconds.
    Count(i64, Unit),
    Real(f64),
}

impl From<Duration> for Instant {
    fn from(duration: Duration) -> Self {
        match duration {
            Duration::Count(count, (ticks, per_second)) => Self::Ticks {
                count: i128::from(count) * i128::from(ticks),
                per_second,
            },
            Duration::Real(duration) => Self::Real(duration),
        }
    }
}
