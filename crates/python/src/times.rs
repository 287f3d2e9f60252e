//! Times and durations as Python has them: numbers of any type, or NumPy's dates.

use graph_ops::{Instant, Times};
use graph_sampling::Result;
use pyo3::prelude::*;

use crate::array::{Array, DType};

/// A NumPy date unit, as the ticks in one unit and the ticks in one second.
type Unit = (u64, u64);

/// Times widened to 64 bits, with the significand bits of their float type, or their date unit.
#[derive(FromPyObject)]
pub struct GivenTimes(Array, Option<u32>, Option<Unit>);

impl GivenTimes {
    pub fn checked(&self, name: &str) -> Result<Times> {
        let Self(values, digits, unit) = self;
        match (values.element(), *unit) {
            (DType::F64, _) => Times::new(name, &values.trusted::<f64>()?)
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
