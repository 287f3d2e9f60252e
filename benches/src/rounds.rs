//! Comparing contestants in alternating rounds.
//!
//! A machine's speed drifts from one minute to the next. So every round times each contestant in
//! turn, ratios are taken within a round, and the report gives their median and range.

use anyhow::Result;

use crate::report::Figure;
use crate::timing::Timing;

/// Times one side of a comparison for one round.
pub type Contestant<'a> = &'a mut dyn FnMut() -> Result<Timing>;

/// One contestant's timing in each round.
pub struct Rounds(Vec<Timing>);

/// Times `contestants` one after another, `count` times over.
pub fn alternate(count: u16, contestants: &mut [Contestant]) -> Result<Vec<Rounds>> {
    let mut all: Vec<_> = contestants.iter().map(|_| Rounds(Vec::new())).collect();
    for _ in 0..count {
        for (time, rounds) in contestants.iter_mut().zip(&mut all) {
            rounds.0.push(time()?);
        }
    }
    Ok(all)
}

impl Rounds {
    /// The round with the median time.
    pub fn median(&self) -> Timing {
        let mut timings = self.0.clone();
        timings.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        timings[timings.len() / 2]
    }

    /// This contestant's items a second, divided by those of `other` in the same round.
    pub fn speedup_over(&self, other: &Self) -> Figure {
        self.ratio(other, |this, other| this.rate() / other.rate())
    }

    /// This contestant's time, divided by that of `other` in the same round.
    pub fn time_relative_to(&self, other: &Self) -> Figure {
        self.ratio(other, |this, other| this.seconds / other.seconds)
    }

    fn ratio(&self, other: &Self, divide: fn(&Timing, &Timing) -> f64) -> Figure {
        let pairs = self.0.iter().zip(&other.0);
        Figure::median_of(pairs.map(|(this, other)| divide(this, other)).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::report::Target;

    #[test]
    fn contestants_take_turns_and_ratios_are_taken_within_a_round() -> Result<()> {
        // The machine slows down from round to round. The ratios are 10, 4 and 5.
        let seconds = RefCell::new([1.0, 10.0, 2.0, 8.0, 4.0, 20.0].into_iter());
        let next = || Ok(Timing::mean(1, seconds.borrow_mut().next().unwrap(), 100));
        let rounds = alternate(3, &mut [&mut &next, &mut &next])?;
        let (ours, theirs) = (&rounds[0], &rounds[1]);
        assert_eq!(ours.median().seconds, 2.0);
        let speedup = ours.speedup_over(theirs).against(Target::AtLeast(6.0));
        assert_eq!(speedup.to_string(), "5.00 [4.00 to 10.0] (≥ 6: **missed**)");
        let share = ours.time_relative_to(theirs);
        assert_eq!(share.to_string(), "0.200 [0.100 to 0.250]");
        Ok(())
    }
}
