//! Whole training steps with their loaders, and what a fused last hop saves a loader.

use anyhow::Result;

use crate::options::Device;
use crate::peers::{Job, Script};
use crate::report::{Table, Target, figure};
use crate::rounds::{self, Rounds};
use crate::run::Run;

/// A round takes a third of this, and at least one step.
const SECONDS: f64 = 4.5;

/// A row's name after `step/`, our job, the job that it is compared with, and the least speedup.
type Row = (&'static str, &'static str, &'static str, Option<f64>);

const ON_CPU: &[Row] = &[
    ("fast-step", "fast-step", "baseline", Some(4.0)),
    ("one-call", "one-call", "baseline", Some(3.0)),
    ("baseline-labor", "baseline-labor", "baseline", None),
    ("fast-step-labor", "fast-step-labor", "baseline", None),
    ("one-call-labor", "one-call-labor", "baseline", None),
    ("stock-pyg", "fast-step", "stock-pyg", None),
    ("dgl", "fast-step", "dgl", None),
    ("dgl-labor", "fast-step-labor", "dgl-labor", None),
];
const ON_GPU: &[Row] = &[
    ("captured", "captured", "baseline", Some(3.0)),
    ("captured-labor", "captured-labor", "baseline", None),
];

/// Prints the rows `step/...`.
pub fn print(run: &Run) -> Result<()> {
    if run.options.package_python.is_none() {
        return Ok(());
    }
    let (device, rows) = match run.options.backend {
        Device::Cpu => ("cpu", ON_CPU),
        Device::Cuda => ("cuda", ON_GPU),
    };
    let mut sides = [(); 2].map(|()| Side {
        run,
        device,
        loaded: None,
    });
    print_steps(run, rows, &mut sides)?;
    print_loaders(run, &mut sides)
}

fn print_steps(run: &Run, rows: &[Row], sides: &mut [Side; 2]) -> Result<()> {
    let mut table = Table::new(
        "Training steps",
        [
            "Row",
            "Step",
            "Input rows",
            "ms a step",
            "Compared with",
            "Its input rows",
            "Its ms",
            "Times as fast",
        ],
    );
    for &(name, our_job, their_job, least) in rows {
        let row = format!("step/{name}");
        if (is_dgl(their_job) && run.options.dgl_python.is_none()) || !run.wants(&row) {
            continue;
        }
        let rounds = compare(run, sides, [our_job, their_job])?;
        let (ours, theirs) = (rounds[0].median(), rounds[1].median());
        let speedup = rounds[1].time_relative_to(&rounds[0]);
        table.row([
            &row,
            &our_job,
            &figure(ours.items),
            &figure(ours.milliseconds()),
            &their_job,
            &figure(theirs.items),
            &figure(theirs.milliseconds()),
            &speedup.against(least.map(Target::AtLeast)),
        ]);
    }
    Ok(())
}

fn print_loaders(run: &Run, sides: &mut [Side; 2]) -> Result<()> {
    let mut table = Table::new(
        "A fused last hop",
        [
            "Row",
            "ms a batch",
            "Gathering, ms",
            "Share of the time",
            "MB a batch",
            "Gathering, MB",
            "Share of the bytes",
        ],
    );
    for suffix in ["", "-labor"] {
        let jobs = ["fused", "gathering"].map(|kind| format!("{kind}-loader{suffix}"));
        let row = format!("step/{}", jobs[0]);
        if !run.wants(&row) {
            continue;
        }
        let rounds = compare(run, sides, [&jobs[0], &jobs[1]])?;
        let (fused, gathering) = (rounds[0].median(), rounds[1].median());
        let under = |bound| suffix.is_empty().then_some(Target::Under(bound));
        table.row([
            &row,
            &figure(fused.milliseconds()),
            &figure(gathering.milliseconds()),
            &rounds[0].time_relative_to(&rounds[1]).against(under(1.0)),
            &figure(fused.items / 1e6),
            &figure(gathering.items / 1e6),
            &figure(fused.items / gathering.items).against(under(0.5)),
        ]);
    }
    Ok(())
}

fn compare(run: &Run, [ours, theirs]: &mut [Side; 2], jobs: [&str; 2]) -> Result<Vec<Rounds>> {
    let (ours, theirs) = (ours.load(jobs[0])?, theirs.load(jobs[1])?);
    rounds::alternate(
        run.options.rounds,
        &mut [&mut || ours.time_round(), &mut || theirs.time_round()],
    )
}

fn is_dgl(job: &str) -> bool {
    job.starts_with("dgl")
}

/// One side of the comparisons. It keeps its job while rows share it, since a warm-up is slow.
struct Side<'a> {
    run: &'a Run,
    device: &'static str,
    loaded: Option<(String, Script<'a>)>,
}

impl<'a> Side<'a> {
    fn load(&mut self, name: &str) -> Result<&mut Script<'a>> {
        let (run, job) = (self.run, format!("{}/{name}", self.device));
        // Each job gets a new process, so that it inherits no memory from the last.
        let script = match self.loaded.take().filter(|(loaded, _)| *loaded == job) {
            Some((_, script)) => script,
            None => {
                let mut script = if is_dgl(name) {
                    Script::new(run, run.options.dgl_python.as_ref(), "dgl_step.py")
                } else {
                    Script::new(run, run.options.package_python.as_ref(), "step.py")
                };
                script.begin_job(&Job {
                    seconds: SECONDS,
                    search: false,
                    ..Job::new(run, &job, &job)
                })?;
                script
            }
        };
        Ok(&mut self.loaded.insert((job, script)).1)
    }
}
