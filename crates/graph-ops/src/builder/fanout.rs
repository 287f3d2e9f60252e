//! How many neighbours to pick.

use std::fmt;

use graph_core::{ALL, MAX_FANOUT_WITH_REPLACEMENT, Result, ensure};

/// How many of a node's neighbours to pick. A plain number converts to [`Fanout::Count`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fanout {
    /// This many. Without replacement, a node with fewer neighbours gives them all.
    Count(usize),
    /// Every neighbour once, with or without replacement.
    All,
}

impl Fanout {
    /// Reads a fanout as DGL and PyTorch Geometric write it, with -1 for all neighbours.
    ///
    /// # Errors
    ///
    /// `BadFanout` below -1.
    pub fn from_signed(fanout: i64) -> Result<Self> {
        ensure!(
            fanout >= -1,
            BadFanout,
            "a fanout is {fanout}, but must be at least 0, or -1 for all neighbours"
        );
        Ok(usize::try_from(fanout).map_or(Self::All, Self::Count))
    }

    /// The fanout as backends take it. `name` says which argument it is.
    pub(crate) fn checked(self, name: impl fmt::Display, replace: bool) -> Result<u64> {
        let Self::Count(count) = self else {
            return Ok(ALL);
        };
        let limit = MAX_FANOUT_WITH_REPLACEMENT;
        ensure!(
            !replace || count as u64 <= limit,
            Overflow,
            "{name} is {count}, but with replacement a fanout can be at most {limit}"
        );
        Ok(count as u64)
    }
}

impl From<usize> for Fanout {
    fn from(count: usize) -> Self {
        Self::Count(count)
    }
}

impl From<&Fanout> for Fanout {
    fn from(fanout: &Fanout) -> Self {
        *fanout
    }
}

impl From<&usize> for Fanout {
    fn from(count: &usize) -> Self {
        Self::Count(*count)
    }
}
