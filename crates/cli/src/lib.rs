//! The graph-sampling command, as a function that its own program and the Python package both call.
//!
//! This crate promises no stability as a library. Programs depend on `graph-sampling`.

mod append;
mod args;
mod backend;
mod batch_folder;
mod convert;
mod doctor;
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

use std::ffi::OsString;

use clap::Parser;

use args::{Args, Command};

/// Runs the command with the `arguments` that follow its name, and returns its exit status.
///
/// It changes how the whole process handles signals and allocates, so the caller should then exit.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    graph_sampling::spare_addresses();
    let outcome = match Args::parse_from(arguments).command {
        Command::Append(args) => append::run(&args),
        Command::Convert(args) => convert::run(&args),
        Command::Doctor => doctor::run(),
        Command::Info(args) => info::run(&args),
        Command::Sample(args) => args.backend.run(&args),
        Command::Walk(args) => args.backend.run(&args),
        Command::Verify(args) => verify::run(&args),
    };
    match outcome {
        Ok(()) => 0,
        Err(error) => {
            output::print_to_stderr(format_args!("error: {error:#}"));
            1
        }
    }
}
