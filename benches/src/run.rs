//! The state that all the tables of one benchmark run share.

use std::cell::Cell;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::chart::Chart;
use crate::dataset::{self, Dataset};
use crate::generate::{self, Size};
use crate::options::{Device, Options};
use crate::timing::Length;

/// The options and the graph.
pub struct Run {
    /// The command line.
    pub options: Options,
    /// Where the graph's files are.
    pub folder: PathBuf,
    /// The graph and the seeds.
    pub dataset: Dataset,
    /// The chart, to which the tables add their comparisons.
    pub chart: Chart,
    any_wanted: Cell<bool>,
}

impl Run {
    /// Reads the graph, generating it first if need be.
    pub fn new(options: Options) -> Result<Self> {
        let folder = match &options.graph {
            Some(folder) => folder.clone(),
            None => {
                let folder = options
                    .cache
                    .join(if options.quick { "tiny" } else { "reference" });
                dataset::ensure(&folder, |partial| {
                    let dataset = generate::dataset(Self::size(&options))?;
                    dataset.write(partial)?;
                    dataset::write(
                        partial,
                        "weights",
                        &generate::weights(dataset.columns.len())?,
                    )
                })?;
                folder
            }
        };
        let dataset = Dataset::read(&folder)?;
        Ok(Self {
            options,
            folder,
            dataset,
            chart: Chart::default(),
            any_wanted: Cell::new(false),
        })
    }

    /// The size of the graph that `options` generate.
    pub fn size(options: &Options) -> Size {
        if options.quick {
            Size::TINY
        } else {
            Size::REFERENCE
        }
    }

    /// Whether the filters select `row`.
    pub fn wants(&self, row: &str) -> bool {
        let filters = &self.options.filters;
        let wanted = filters.is_empty() || filters.iter().any(|filter| row.contains(filter));
        self.any_wanted.set(self.any_wanted.get() || wanted);
        wanted
    }

    /// Whether the filters have selected any row so far.
    pub fn any_wanted(&self) -> bool {
        self.any_wanted.get()
    }

    /// The number of seeds in a batch.
    pub fn batch_size(&self) -> usize {
        if self.options.quick { 32 } else { 1024 }
    }

    /// The number of batches in an epoch.
    pub fn batches_per_epoch(&self) -> usize {
        self.dataset.seeds.len().div_ceil(self.batch_size())
    }

    /// The fraction by which two samplers' mean edges per batch may differ, as their draws do.
    pub fn edge_tolerance(&self) -> f64 {
        if self.options.quick { 0.2 } else { 0.02 }
    }

    /// The same as [`Self::budget`], or a third of it for one round.
    pub fn budget_for(&self, length: Length, seconds: f64) -> Duration {
        match length {
            Length::Whole => self.budget(seconds),
            Length::Round => self.budget(seconds) / 3,
        }
    }

    /// How long to time something that a full run on the CPU times for `seconds`.
    pub fn budget(&self, seconds: f64) -> Duration {
        Duration::from_secs_f64(match self.options.backend {
            _ if self.options.quick => 0.002,
            Device::Cpu => seconds,
            // A GPU samples an epoch in milliseconds, so a shorter timing is enough.
            Device::Cuda => seconds / 4.0,
        })
    }
}
