//! `cargo xtask memcheck`: runs the tests of the CPU's unsafe code under valgrind.

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::shared::{executables, require};

/// Test targets of the `graph-sampling` crate, with filters for the tests that reach unsafe code.
const TESTS: [(&str, &[&str]); 3] = [
    // Buffers, slices, empty lists and mapped stores, with unusual sizes and shapes.
    ("stress", &[]),
    // Each primitive's lists, prefetches and vector code.
    ("suite", &["primitives::"]),
    // Pooled and huge-page memory, and atomics on several threads.
    ("operations", &["threads_change_no_byte"]),
];

const VALGRIND: [&str; 6] = [
    "--quiet",
    "--error-exitcode=1",
    "--leak-check=full",
    "--show-leak-kinds=definite",
    "--errors-for-leak-kinds=definite",
    // Otherwise a thread that spins can starve the one that it waits for.
    "--fair-sched=yes",
];

#[derive(clap::Args)]
pub struct Options {
    /// The test targets to run; by default, all.
    #[arg(value_parser = TESTS.map(|(target, _)| target))]
    targets: Vec<String>,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    require(sh, "valgrind", "valgrind")?;
    let mut tests = TESTS.to_vec();
    if !options.targets.is_empty() {
        tests.retain(|(target, _)| options.targets.iter().any(|named| named == target));
    }
    let targets = tests.iter().flat_map(|&(target, _)| ["--test", target]);
    let built = executables(cmd!(
        sh,
        "cargo test --no-run --package graph-sampling --features io {targets...}"
    ))?;
    let mut failed = Vec::new();
    for (target, filters) in tests {
        let program = built.iter().find(|program| program.name == target);
        let program = program.with_context(|| format!("cargo did not build {target}"))?;
        let (path, _inside) = (&program.path, sh.push_dir(&program.package_dir));
        for filter in filters {
            let listed = cmd!(sh, "{path} {filter} --list --format=terse").read()?;
            ensure!(!listed.is_empty(), "{target} has no test called {filter}");
        }
        let valgrind = cmd!(sh, "valgrind {VALGRIND...} {path} --quiet {filters...}");
        if valgrind.env("GRAPH_SAMPLING_REDUCED", "1").run().is_err() {
            failed.push(target);
        }
    }
    ensure!(failed.is_empty(), "memcheck failed in {failed:?}");
    println!("memcheck found no error.");
    Ok(())
}
