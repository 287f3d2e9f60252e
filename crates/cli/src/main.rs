//! The graph-sampling command.

mod append;
mod args;
mod backend;
mod batch_folder;
mod convert;
mod features;
mod generated;
mod histogram;
mod info;
mod interruptible;
mod node_type;
mod output;
mod reading;
mod sample;
mod totals;
mod verify;
mod walk;

use std::process::ExitCode;

use clap::Parser;

use args::{Args, Command};

fn main() -> ExitCode {
    graph_sampling::spare_addresses();
    let outcome = match Args::parse().command {
        Command::Append(args) => append::run(&args),
        Command::Convert(args) => convert::run(&args),
        Command::Info(args) => info::run(&args),
        Command::Sample(args) => args.backend.run(&args),
        Command::Walk(args) => args.backend.run(&args),
        Command::Verify(args) => verify::run(&args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::print_to_stderr(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
