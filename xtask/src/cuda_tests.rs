//! The tests that need a CUDA driver: those that are ignored and have `cuda` in their path.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::shared::{Executable, executables};

/// The arguments that make a test harness run them.
pub const FILTER: [&str; 2] = ["--ignored", "cuda"];

/// The name of the CLI's binary.
pub const CLI: &str = "graph-sampling";

/// Built test harnesses that hold such tests.
pub struct CudaTests {
    /// The harnesses of the library crates.
    pub libraries: Vec<Executable>,
    /// The harnesses of the CLI.
    pub cli_tests: Vec<Executable>,
    /// The CLI with its `cuda` feature, which `cli_tests` run.
    pub cli: Executable,
}

impl CudaTests {
    /// Builds the harnesses, unless `cargo test --workspace` has.
    pub fn build(sh: &Shell) -> Result<Self> {
        let mut built = executables(cmd!(sh, "cargo test --no-run --workspace"))?;
        // The Python package turns the CLI's `cuda` feature on for the whole workspace.
        let cli = Executable::take(&mut built, CLI)?;
        let is_of_cli = |program: &Executable| program.package_dir == cli.package_dir;
        let (cli_tests, libraries) = built.into_iter().partition(is_of_cli);
        Ok(Self {
            libraries: with_cuda_tests(sh, libraries)?,
            cli_tests: with_cuda_tests(sh, cli_tests)?,
            cli,
        })
    }
}

fn with_cuda_tests(sh: &Shell, programs: Vec<Executable>) -> Result<Vec<Executable>> {
    let mut harnesses = Vec::new();
    for program in programs.into_iter().filter(|program| program.is_test) {
        let path = &program.path;
        if !cmd!(sh, "{path} {FILTER...} --list --format=terse")
            .read()?
            .is_empty()
        {
            harnesses.push(program);
        }
    }
    ensure!(
        !harnesses.is_empty(),
        "that build has no ignored test with `cuda` in its path"
    );
    Ok(harnesses)
}
