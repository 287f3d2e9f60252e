//! Runs the reference workload with the `graph-sampling` command.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::run::Run;
use crate::system;
use crate::timing::Timing;
use crate::workload::{FANOUTS, Workload};

const TIMED_EPOCHS: u64 = 4;

#[derive(Deserialize)]
struct Summary {
    batches: usize,
    edges: usize,
    seconds: f64,
}

/// The command that samples `epochs` of `workload` with `binary`.
pub fn command(run: &Run, binary: &Path, workload: Workload, epochs: u64) -> Command {
    let mut command = Command::new(binary);
    command
        .arg("sample")
        .arg(&run.folder)
        .arg("--seeds")
        .arg(run.folder.join("seeds.npy"))
        .args([
            "--fanouts",
            &FANOUTS.map(|fanout| fanout.to_string()).join(","),
        ])
        .args(["--batch-size", &run.batch_size().to_string()])
        .args(["--epochs", &epochs.to_string(), "--json"])
        .args(match workload {
            Workload::Blocks => &[][..],
            Workload::Subgraph => &["--layout", "subgraph"],
            Workload::Weighted => &["--weighted"],
        });
    command
}

/// The time that the command reports, which includes its cold first batches.
pub fn time(run: &Run, binary: &Path, workload: Workload) -> Result<Timing> {
    let output = system::output(&mut command(run, binary, workload, TIMED_EPOCHS))?;
    let summary: Summary = serde_json::from_slice(&output).context("cannot read the CLI's JSON")?;
    Ok(Timing::mean(
        summary.batches,
        summary.seconds,
        summary.edges,
    ))
}
