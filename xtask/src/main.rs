//! Development tasks of graph-sampling: `cargo xtask --help` lists them.

mod api;
mod bench;
mod conda;
mod cross;
mod cuda_tests;
mod dist;
mod emulate;
mod gpu_kit;
mod kernels;
mod memcheck;
mod shared;
mod test;
mod wheel;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// Development tasks of graph-sampling.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run every check that needs no GPU, installing what it needs under target/.
    Test(test::Options),
    /// Time the reference workload and every operation, and print the figures as Markdown.
    Bench(Box<bench::Options>),
    /// Write the source distribution and a wheel for each platform to target/dist.
    Dist,
    /// Write the listings of the public API in docs/api.
    Api(api::Options),
    /// Compile kernels/ to the committed PTX, and print each kernel's resources.
    Kernels(kernels::Options),
    /// Run a command against a stand-in CUDA driver, which runs the kernels on the CPU.
    Emulate(emulate::Options),
    /// Run the tests of the unsafe CPU code under valgrind.
    Memcheck(memcheck::Options),
    /// Write a folder that tests and times the CUDA backend on a GPU host without Rust.
    GpuKit(gpu_kit::Options),
}

fn main() -> Result<ExitCode> {
    let task = Task::parse();
    let sh = shared::shell()?;
    match task {
        Task::Test(options) => test::run(&sh, &options)?,
        Task::Bench(options) => bench::run(&sh, &options)?,
        Task::Dist => dist::run(&sh)?,
        Task::Api(options) => api::run(&sh, &options)?,
        Task::Kernels(options) => kernels::run(&sh, &options)?,
        Task::Memcheck(options) => memcheck::run(&sh, &options)?,
        Task::GpuKit(options) => gpu_kit::run(&sh, &options)?,
        Task::Emulate(options) => return emulate::run(&sh, &options),
    }
    Ok(ExitCode::SUCCESS)
}
