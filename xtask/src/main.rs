//! Development tasks of graph-sampling: `cargo xtask --help` lists them.

mod kernels;
mod shared;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// Development tasks of graph-sampling.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Compile kernels/ to the committed PTX, and print each kernel's resources.
    Kernels(kernels::Options),
}

fn main() -> Result<ExitCode> {
    let task = Task::parse();
    let sh = shared::shell()?;
    match task {
        Task::Kernels(options) => kernels::run(&sh, &options)?,
    }
    Ok(ExitCode::SUCCESS)
}
