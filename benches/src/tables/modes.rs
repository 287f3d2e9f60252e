//! The modes in which a sampler is timed, on either backend.

use anyhow::Result;
use graph_sampling::{Backend, NeighborSampler};

use crate::run::Run;
use crate::sampling;
use crate::timing::{Length, Timing};
use crate::workload::Workload;

/// How batches are asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// From a loader with its defaults.
    Loader,
    /// From a loader with this many workers.
    Workers(usize),
    /// One call at a time.
    Alone,
}

impl Mode {
    /// Times `sampler`.
    pub fn time<B: Backend>(
        self,
        run: &Run,
        length: Length,
        sampler: &NeighborSampler<B, i32>,
    ) -> Result<Timing> {
        let loader = sampling::loader(run, sampler);
        match self {
            Self::Loader => sampling::time_loader(run, length, &loader),
            Self::Workers(workers) => sampling::time_loader(run, length, &loader.workers(workers)),
            Self::Alone => {
                sampling::time_alone(run, length, sampler, &run.dataset.seeds, run.batch_size())
            }
        }
    }

    fn name(self) -> String {
        match self {
            Self::Loader => "loader".into(),
            Self::Workers(workers) => format!("workers-{workers}"),
            Self::Alone => "alone".into(),
        }
    }
}

/// The rows of `workload` that the filters select. `--workers` replaces `usual_workers`.
pub fn wanted(run: &Run, workload: Workload, usual_workers: &[usize]) -> Vec<(String, Mode)> {
    let asked = &run.options.workers;
    let workers = if asked.is_empty() {
        usual_workers
    } else {
        asked
    };
    [Mode::Loader]
        .into_iter()
        .chain(workers.iter().copied().map(Mode::Workers))
        .chain([Mode::Alone])
        .map(|mode| (workload.row(&mode.name()), mode))
        .filter(|(row, _)| run.wants(row))
        .collect()
}
