//! The two ways of timing. `python/timing.py` times the peers in the same modes.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Deserialize;

/// How long a loader is timed, and each setting of a peer that samples.
pub const LOADER_SECONDS: f64 = 1.5;

/// Whether a timing stands alone or is one of several rounds.
#[derive(Clone, Copy)]
pub enum Length {
    /// The only timing of a row.
    Whole,
    /// One round, which is a third as long.
    Round,
}

/// The time of one batch or one call, and the size of its result.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Timing {
    /// The time that it takes.
    pub seconds: f64,
    /// The number of edges or elements that it returns.
    pub items: f64,
}

impl Timing {
    /// The mean of `count` batches or calls with these totals.
    pub fn mean(count: usize, seconds: f64, items: usize) -> Self {
        Self {
            seconds: seconds / count as f64,
            items: items as f64 / count as f64,
        }
    }

    /// Millions of items a second.
    pub fn rate(self) -> f64 {
        self.items / self.seconds / 1e6
    }

    /// The time in milliseconds.
    pub fn milliseconds(self) -> f64 {
        self.seconds * 1e3
    }
}

/// Runs one epoch to warm up and then whole epochs for `budget`, and returns the mean batch.
/// `epoch` takes the epoch's number and returns its number of edges.
pub fn epochs(
    budget: Duration,
    batches_per_epoch: usize,
    mut epoch: impl FnMut(u64) -> Result<usize>,
) -> Result<Timing> {
    epoch(0)?;
    let (began, mut done, mut edges) = (Instant::now(), 0, 0);
    while done == 0 || began.elapsed() < budget {
        done += 1;
        edges += epoch(done as u64)?;
    }
    Ok(Timing::mean(
        done * batches_per_epoch,
        began.elapsed().as_secs_f64(),
        edges,
    ))
}

/// Makes one call to warm up and then at least three for `budget`, and returns the median.
/// `call` returns the size of its result.
pub fn calls(budget: Duration, mut call: impl FnMut() -> Result<usize>) -> Result<Timing> {
    call()?;
    let (began, mut timings) = (Instant::now(), Vec::new());
    while timings.len() < 3 || began.elapsed() < budget {
        let started = Instant::now();
        let items = call()?;
        timings.push(Timing::mean(1, started.elapsed().as_secs_f64(), items));
    }
    timings.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Ok(timings[timings.len() / 2])
}
