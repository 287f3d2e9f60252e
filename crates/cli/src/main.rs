//! The graph-sampling command.

mod args;
mod batch_folder;
mod generated;
mod info;
mod output;
mod reading;
mod sample;
mod totals;

use std::process::ExitCode;

use clap::Parser;

use args::{Args, Command};

fn main() -> ExitCode {
    let outcome = match Args::parse().command {
        Command::Info(args) => info::run(&args),
        Command::Sample(args) => sample::run(&args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::print_to_stderr(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
