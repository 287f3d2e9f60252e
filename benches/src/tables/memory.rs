//! Peak memory. Each figure is measured in a fresh process.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Context, Result};
use graph_sampling::Cpu;

use crate::report::{Table, Target, figure};
use crate::run::Run;
use crate::workload::Workload;
use crate::{cli, sampling, system};

const FEW_EPOCHS: u64 = 2;
const MANY_EPOCHS: u64 = 8;
/// Two peaks may differ by about one batch, depending on how the workers are scheduled.
const FLAT_MEGABYTES: f64 = 20.0;

/// Prints the rows `memory/WORKLOAD` and `memory/cli`.
pub fn print(run: &Run, cpu: &Cpu) -> Result<()> {
    let mut table = Table::new(
        "Peak memory",
        [
            "Row",
            "Graph, MB",
            "Peak, MB",
            "MB a worker above the graph",
            "MB more after 8 epochs than after 2",
        ],
    );
    let mut print = |row: &str, command: &dyn Fn(u64) -> Result<Command>| -> Result<()> {
        if run.wants(row) {
            let few = peak_megabytes(&command(FEW_EPOCHS)?)?;
            let many = peak_megabytes(&command(MANY_EPOCHS)?)?;
            let (graph, peak) = (run.dataset.graph_bytes() as f64 / 1e6, few.max(many));
            table.row([
                &row,
                &figure(graph),
                &figure(peak),
                &figure((peak - graph) / cpu.threads() as f64).against(Target::AtMost(150.0)),
                &figure(many - few).against(Target::AtMost(FLAT_MEGABYTES)),
            ]);
        }
        Ok(())
    };
    for workload in [Workload::Blocks, Workload::Subgraph] {
        print(&format!("memory/{}", workload.name()), &|epochs| {
            let mut command = Command::new(std::env::current_exe()?);
            command.args(["consume", workload.name(), &epochs.to_string(), "--graph"]);
            command
                .arg(&run.folder)
                .args(run.options.quick.then_some("--quick"));
            Ok(command)
        })?;
    }
    if let Some(binary) = &run.options.cli {
        print("memory/cli", &|epochs| {
            Ok(cli::command(run, binary, Workload::Blocks, epochs))
        })?;
    }
    Ok(())
}

/// Takes `epochs` from a default loader, pausing in each so that the prefetch queue fills.
pub fn consume(run: &Run, workload: Workload, epochs: u64) -> Result<()> {
    let sampler = sampling::sampler(run, workload, &run.dataset.graph(&Cpu::new())?)?;
    let loader = sampling::loader(run, &sampler);
    for epoch in 0..epochs {
        for (number, batch) in loader.epoch(epoch).enumerate() {
            let _held = batch?;
            if number == 0 {
                std::thread::sleep(run.budget(0.2));
            }
        }
    }
    Ok(())
}

/// Runs `command`, and prints its peak resident bytes.
pub fn print_peak(command: &[OsString]) -> Result<()> {
    let (program, arguments) = command.split_first().context("there is no command")?;
    system::output(Command::new(program).args(arguments))?;
    println!("{}", system::peak_of_children()?);
    Ok(())
}

/// The peak memory of `command`. A child inherits its parent's peak, and this process is large, so
/// a small helper process starts the command.
pub(super) fn peak_megabytes(command: &Command) -> Result<f64> {
    let mut between = Command::new(std::env::current_exe()?);
    between
        .args(["peak", "--"])
        .arg(command.get_program())
        .args(command.get_args());
    Ok(serde_json::from_slice::<f64>(&system::output(&mut between)?)? / 1e6)
}
