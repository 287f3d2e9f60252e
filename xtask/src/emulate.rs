//! `cargo xtask emulate`: runs a command against the stand-in CUDA driver of `xtask/emulator/`. The
//! stand-in is a `libcuda.so.1` that runs the kernels on the CPU, so that tests need no GPU.

mod build;
pub mod self_test;

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use xshell::{Cmd, Shell, cmd};

use crate::kernels;

/// Whether the stand-in can be built on this kind of machine.
pub const SUPPORTED: bool = cfg!(all(target_arch = "x86_64", target_os = "linux"));

#[derive(clap::Args)]
pub struct Options {
    /// The seed that shuffles the order in which blocks, warps and lanes run. With 0 they run in
    /// ascending order.
    #[arg(long, value_name = "SEED", default_value_t = 1)]
    schedule: u64,
    /// Run the kernels under AddressSanitizer and UndefinedBehaviorSanitizer.
    #[arg(long)]
    sanitize: bool,
    /// The program to run, and its arguments.
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(sh: &Shell, options: &Options) -> Result<ExitCode> {
    let stand_in = StandIn::new(sh, options.schedule, options.sanitize)?;
    let (program, arguments) = options.command.split_first().context("no command")?;
    let status = Command::from(stand_in.command(sh, program)?.args(arguments))
        .current_dir(env::current_dir()?)
        .status()
        .with_context(|| format!("cannot run {}", program.display()))?;
    let code = status.code();
    let code = code.with_context(|| format!("{} ended with {status}", program.display()))?;
    Ok(ExitCode::from(code as u8))
}

/// A built stand-in driver, and the settings with which programs use it.
pub struct StandIn {
    folder: PathBuf,
    schedule: u64,
    sanitize: bool,
}

impl StandIn {
    /// Builds the stand-in for the project's kernels, unless it is up to date.
    pub fn new(sh: &Shell, schedule: u64, sanitize: bool) -> Result<Self> {
        // The source declares kernels through a macro and in many files, so their names are easier
        // to read from the PTX.
        let ptx = sh.read_file(kernels::PTX)?;
        let names = build::names_after(".entry ", &ptx);
        let folder = build::library(sh, Path::new(kernels::SOURCE), &names, sanitize)?;
        Ok(Self {
            folder,
            schedule,
            sanitize,
        })
    }

    /// The path of the stand-in's shared library.
    pub fn library(&self) -> PathBuf {
        self.folder.join("libcuda.so.1")
    }

    /// A command in which `program`, and whatever it starts, finds this driver.
    pub fn command<'a>(&self, sh: &'a Shell, program: impl AsRef<OsStr>) -> Result<Cmd<'a>> {
        let program = program.as_ref();
        let inherited = env::var_os("LD_LIBRARY_PATH");
        let inherited = inherited.iter().flat_map(env::split_paths);
        let libraries = env::join_paths([self.folder.clone()].into_iter().chain(inherited))?;
        let command = cmd!(sh, "{program}")
            .env("LD_LIBRARY_PATH", libraries)
            .env("GRAPH_SAMPLING_EMULATED", "1")
            .env("EMULATOR_SCHEDULE", self.schedule.to_string());
        if !self.sanitize {
            return Ok(command);
        }
        // AddressSanitizer's checks for leaks and for use after return do not work with fibers.
        let checks = "detect_leaks=0:detect_stack_use_after_return=0:allocator_may_return_null=1";
        let command = command
            .env("ASAN_OPTIONS", checks)
            .env("UBSAN_OPTIONS", "print_stacktrace=1");
        // The sanitizer's runtime must be the first library that a process loads. Under cargo it is
        // preloaded through a runner, so that it reaches the tests but not the compiler.
        let runtime = cmd!(sh, "g++ -print-file-name=libasan.so").read()?;
        Ok(if Path::new(program).ends_with("cargo") {
            let runner = format!("env LD_PRELOAD={runtime}");
            command.env("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER", runner)
        } else {
            command.env("LD_PRELOAD", runtime)
        })
    }
}
