//! Runs the scripts in `python/`, which time other libraries.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use graph_sampling::Layout;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::run::Run;
use crate::timing::Timing;
use crate::variants::{FEATURE_WIDTH, RELATION_FANOUTS};
use crate::workload::FANOUTS;

macro_rules! embed {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../python/", $name)))),*] };
}

/// Embedded, so that the binary works alone on another machine.
const SCRIPTS: &[(&str, &str)] = embed![
    "cores.py",
    "derived.py",
    "dgl_operations.py",
    "dgl_sampling.py",
    "package.py",
    "pandas_convert.py",
    "pyg_sampling.py",
    "timing.py",
    "torch_baseline.py"
];

/// One peer's time for one job at one setting.
#[derive(Deserialize)]
pub struct Measurement {
    /// The workload or operation.
    pub job: String,
    /// The library and its version.
    pub peer: String,
    /// How it was called and how it used the cores.
    pub setting: String,
    /// The result.
    #[serde(flatten)]
    pub timing: Timing,
}

impl Measurement {
    /// Fails unless the peer's result has the size of ours, give or take the share `tolerance`.
    pub fn ensure_agrees(&self, ours: Timing, tolerance: f64) -> Result<()> {
        let Self {
            job,
            peer,
            setting,
            timing,
        } = self;
        ensure!(
            (timing.items - ours.items).abs() <= tolerance * ours.items,
            "{job}: {peer} ({setting}) gives {:.0} items and we give {:.0}, so the work differs",
            timing.items,
            ours.items
        );
        Ok(())
    }
}

/// The quickest of `measurements`.
pub fn fastest<'a>(
    measurements: impl IntoIterator<Item = &'a Measurement>,
) -> Option<&'a Measurement> {
    measurements
        .into_iter()
        .min_by(|a, b| a.timing.seconds.total_cmp(&b.timing.seconds))
}

/// Has the peers that sample in `layout` time `jobs` on the arrays in `folder`, if they were given.
pub fn time_sampling(
    run: &Run,
    layout: Layout,
    folder: &Path,
    jobs: &[&str],
) -> Result<Vec<Measurement>> {
    time_sampling_with(run, layout, folder, jobs, json!({}))
}

/// The same, with `changes` to the fields of the scripts' request.
pub fn time_sampling_with(
    run: &Run,
    layout: Layout,
    folder: &Path,
    jobs: &[&str],
    changes: Value,
) -> Result<Vec<Measurement>> {
    let (python, script) = match layout {
        Layout::Blocks => (&run.options.dgl_python, "dgl_sampling.py"),
        _ => (&run.options.pyg_python, "pyg_sampling.py"),
    };
    match python {
        Some(python) if !jobs.is_empty() => {
            let mut request = request(run, folder, run.budget(1.5), jobs)?;
            for (field, value) in changes.as_object().into_iter().flatten() {
                request[field] = value.clone();
            }
            run_script(run, python, script, &request)
        }
        _ => Ok(Vec::new()),
    }
}

/// Has `script` time `jobs` on the arrays in `folder`, for `budget` at each setting.
pub fn time(
    run: &Run,
    python: &Path,
    script: &str,
    folder: &Path,
    budget: Duration,
    jobs: &[&str],
) -> Result<Vec<Measurement>> {
    if jobs.is_empty() {
        return Ok(Vec::new());
    }
    run_script(run, python, script, &request(run, folder, budget, jobs)?)
}

/// The `Request` of `python/timing.py`.
fn request(run: &Run, folder: &Path, budget: Duration, jobs: &[&str]) -> Result<Value> {
    Ok(json!({
        "folder": folder,
        "jobs": jobs,
        "seconds": budget.as_secs_f64(),
        "cores": std::thread::available_parallelism()?,
        "batch_size": run.batch_size(),
        "fanouts": FANOUTS,
        "relation_fanouts": RELATION_FANOUTS,
        "feature_width": FEATURE_WIDTH,
    }))
}

fn run_script(run: &Run, python: &Path, script: &str, request: &Value) -> Result<Vec<Measurement>> {
    let scripts = run.options.cache.join("python");
    fs::create_dir_all(&scripts)?;
    for (name, source) in SCRIPTS {
        fs::write(scripts.join(name), source)?;
    }
    let mut command = Command::new(python);
    command.arg(scripts.join(script)).arg(request.to_string());
    // One thread until a script asks for more: OpenMP's pool does not survive a fork.
    command.envs([
        ("OMP_NUM_THREADS", "1"),
        ("DGLBACKEND", "pytorch"),
        ("PYTHONWARNINGS", "ignore"),
    ]);
    let lines = output(&mut command)?;
    serde_json::Deserializer::from_slice(&lines)
        .into_iter()
        .collect::<Result<_, _>>()
        .with_context(|| format!("cannot read the output of {script}"))
}

/// What a command that must succeed prints.
pub fn output(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run {program}"))?;
    ensure!(
        output.status.success(),
        "{program} failed with {}",
        output.status
    );
    Ok(output.stdout)
}
