//! Which times a seed may see.

use graph_core::{Result, ensure};

use crate::arrays::time::{Instant, Scale, Time, key_of_real, key_of_ticks};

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

/// A cut-off in the keys of a graph's times.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Period {
    /// The cut-off as it was given.
    pub cutoff: Instant,
    /// The first key inside the window.
    first: u64,
    /// The last key that the seed may see, if there is any.
    pub last: Option<u64>,
    /// The first key that is not earlier than the cut-off.
    pub present: u64,
}

impl Period {
    /// The first and the last key that the seed may see, as backends take them.
    pub fn limits(self) -> [u64; 2] {
        self.last.map_or([1, 0], |last| [self.first, last])
    }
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
        self.exact_window(duration.instant())
    }

    /// As [`window`](Self::window), for a duration that may count fractions of a second.
    #[doc(hidden)]
    #[must_use]
    pub fn exact_window(self, duration: Instant) -> Self {
        Self {
            window: Some(duration),
            ..self
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let duration = self.window.map_or(0.0, Instant::real);
        ensure!(
            duration.is_finite() && duration >= 0.0,
            BadOption,
            "the window is {duration}, but must be finite and not negative"
        );
        Ok(())
    }

    /// What a seed with this cut-off may see of a graph whose times have this scale.
    pub(crate) fn period(&self, cutoff: Instant, scale: Scale) -> Period {
        let Scale::Ticks(per_second) = scale else {
            let (real, window) = (cutoff.real(), self.window.map(Instant::real));
            return Period {
                cutoff,
                first: window.map_or(0, |window| key_of_real(real - window)),
                last: key_of_real(real).checked_sub(self.strict.into()),
                present: key_of_real(real),
            };
        };
        // The cut-off may lie between two ticks, or beyond all that 64 bits can count.
        let (whole, rest) = cutoff.in_ticks(per_second);
        let key = |count: i128| key_of_ticks(count.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
        let first = self.window.map_or(i128::MIN, |window| {
            let (length, length_rest) = window.in_ticks(per_second);
            let first = whole.saturating_sub(length);
            first.saturating_add((rest > length_rest).into())
        });
        let last = whole.saturating_sub((self.strict && rest == 0.0).into());
        Period {
            cutoff,
            first: key(first),
            last: (last >= i64::MIN.into() && first <= i64::MAX.into()).then(|| key(last)),
            present: key(whole.saturating_add((rest > 0.0).into())),
        }
    }
}
