//! `cargo xtask test`: every check that needs no GPU.

mod background;
mod drop_ins;
mod outside;
mod package;
mod platforms;

use std::collections::HashMap;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use xshell::{Shell, cmd};

use self::background::BackgroundStep;
use crate::cuda_tests::{CudaTests, FILTER};
use crate::emulate::{self, StandIn};
use crate::shared::{python_env, target_dir};
use crate::{api, gpu_kit, kernels, wheel};

const PYTHON_TOOLS: [&str; 3] = ["ruff==0.17.8", wheel::MYPY, wheel::NUMPY];

#[derive(clap::Args)]
pub struct Options {
    /// The steps to run [default: those up to targets]
    #[arg(value_name = "STEP")]
    steps: Vec<Step>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Hash, ValueEnum)]
enum Step {
    /// rustfmt
    Format,
    /// ruff and mypy
    Python,
    /// clippy, on all targets and features
    Clippy,
    /// cargo test --workspace
    Workspace,
    /// rustdoc has no warnings, docs/api is current, and CHANGELOG.md names every removed item
    Api,
    /// The committed PTX is current
    Kernels,
    /// The stand-in CUDA driver, which runs kernels on the CPU, catches deliberate bugs
    StandIn,
    /// The CUDA tests on the stand-in
    Cuda,
    /// The Python wheel, with NumPy alone and then with PyTorch and pytest
    Wheel,
    /// The DGL drop-in, in the same wheel
    Dgl,
    /// clippy for Arm, Windows and macOS, and actionlint
    Targets,
    /// The GPU kit works on the stand-in
    Kit,
    /// The README's example, built by git URL, with and without CUDA
    Outside,
    /// The CUDA tests again, with threads in another order, under ASan and UBSan
    Sanitized,
    /// The drop-ins on the oldest DGL and PyG that they support
    OldVersions,
    /// The Python package, built by pip from its sdist and from a git URL
    FromSource,
    /// The `graph-sampling` crate by git URL with the other feature sets, the CLI, and the packaged crates
    EveryBuild,
    /// `cargo xtask dist`, and its wheels on x86-64, under qemu and under Wine
    Dist,
    /// The Rust tests under Wine
    Windows,
    /// The example that trains with candle, and sharing the CUDA driver with candle's
    Candle,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let mut steps = options.steps.clone();
    if steps.is_empty() {
        steps.extend(Step::value_variants());
        steps.retain(|step| !step.is_slow());
    }
    let mut summary = String::new();
    let mut failed = Vec::new();
    let mut background = HashMap::new();
    let mut has_wheel = false;
    for (at, &step) in steps.iter().enumerate() {
        if let Some((later, niceness)) = step.starts_early()
            && steps[at..].contains(&later)
            && emulate::SUPPORTED
        {
            background.insert(later, BackgroundStep::start(&later.name(), niceness)?);
        }
        let name = step.name();
        println!("\n== {name}");
        let start = Instant::now();
        let started = background.remove(&step);
        let outcome = if !step.is_portable() && !emulate::SUPPORTED {
            "SKIPPED: it needs x86-64 Linux"
        } else if let Err(error) =
            started.map_or_else(|| step.run(sh, has_wheel), BackgroundStep::finish)
        {
            eprintln!("Error: {error:#}");
            failed.push(name.clone());
            "FAILED"
        } else {
            has_wheel |= matches!(step, Step::Wheel | Step::Dgl | Step::OldVersions);
            "passed"
        };
        summary += &format!("{name:<12} {:>4} s  {outcome}\n", start.elapsed().as_secs());
    }
    print!("\n{summary}");
    ensure!(
        failed.is_empty(),
        "to run the failed steps again: cargo xtask test {}",
        failed.join(" ")
    );
    Ok(())
}

impl Step {
    fn name(self) -> String {
        let value = self.to_possible_value().expect("no step is hidden");
        value.get_name().into()
    }

    /// A later step that starts in the background with this one, and its niceness.
    fn starts_early(self) -> Option<(Self, u8)> {
        match self {
            // It has a build folder of its own, so it can use whatever time the others leave.
            Self::Format => Some((Self::Targets, 19)),
            // The steps from here on often leave a core idle.
            Self::Api => Some((Self::Wheel, 0)),
            _ => None,
        }
    }

    /// Whether the step installs or builds so much that it runs only when it is named.
    fn is_slow(self) -> bool {
        self > Self::Targets
    }

    fn is_portable(self) -> bool {
        self <= Self::Api
    }

    /// Runs the step. `has_wheel` says whether an earlier step of this run built the wheel.
    fn run(self, sh: &Shell, has_wheel: bool) -> Result<()> {
        let wheel = || package::tested_wheel(sh, has_wheel);
        match self {
            Self::Format => format(sh)?,
            Self::Python => python(sh)?,
            Self::Clippy => cmd!(
                sh,
                "cargo clippy --locked --workspace --all-targets --all-features -- -D warnings"
            )
            .run()?,
            Self::Api => api::run(
                sh,
                &api::Options {
                    check: true,
                    release: false,
                },
            )?,
            Self::Kernels => kernels::run(sh, &kernels::Options { check: true })?,
            Self::Workspace => cmd!(sh, "cargo test --locked --workspace --no-fail-fast").run()?,
            Self::StandIn => emulate::self_test::run(sh)?,
            Self::Cuda => cuda(sh, &StandIn::new(sh, 1, false)?)?,
            Self::Sanitized => cuda(sh, &StandIn::new(sh, 2, true)?)?,
            Self::Wheel => package::run(sh)?,
            Self::Dgl => drop_ins::dgl(sh, &wheel()?)?,
            Self::OldVersions => drop_ins::old_versions(sh, &wheel()?)?,
            Self::FromSource => package::from_source(sh)?,
            Self::EveryBuild => outside::every_build::run(sh)?,
            Self::Targets => platforms::targets(sh)?,
            Self::Dist => platforms::wheels(sh)?,
            Self::Windows => platforms::windows(sh)?,
            Self::Candle => outside::candle::run(sh)?,
            Self::Kit => kit(sh)?,
            Self::Outside => outside::run(sh)?,
        }
        Ok(())
    }
}

fn format(sh: &Shell) -> Result<()> {
    cmd!(sh, "cargo fmt --all --check").run()?;
    let example = outside::candle::EXAMPLE;
    Ok(cmd!(sh, "cargo fmt --check --manifest-path={example}/Cargo.toml").run()?)
}

fn python(sh: &Shell) -> Result<()> {
    let tools = python_env(sh, "lint", &PYTHON_TOOLS)?.join("bin");
    cmd!(sh, "{tools}/ruff check").run()?;
    cmd!(sh, "{tools}/ruff format --check").run()?;
    Ok(cmd!(sh, "{tools}/mypy").run()?)
}

fn cuda(sh: &Shell, stand_in: &StandIn) -> Result<()> {
    let tests = CudaTests::build(sh)?;
    let mut failed = Vec::new();
    for harness in tests.libraries.iter().chain(&tests.cli_tests) {
        let _as_cargo_does = sh.push_dir(&harness.package_dir);
        let command = stand_in.command(sh, &harness.path)?.args(FILTER);
        failed.extend(command.run().err().map(|error| error.to_string()));
    }
    ensure!(failed.is_empty(), "{}", failed.join("\n"));
    Ok(())
}

/// Runs a GPU kit on the stand-in driver. The kit is a debug build, which compiles faster.
fn kit(sh: &Shell) -> Result<()> {
    let kit = target_dir().join("emulator/gpu-kit");
    gpu_kit::write(sh, &kit, "dev")?;
    let script = StandIn::new(sh, 3, false)?.command(sh, kit.join("run.sh"))?;
    // A Python with NumPy, for the kit's tests of the package.
    let python = python_env(sh, "lint", &PYTHON_TOOLS)?.join("bin/python");
    let script = script.arg("--python").arg(python);
    // The `cuda` step runs all the Rust tests, so a few show that the kit can run them.
    let script = script.args(["--quick", "--filter", "id_map"]);
    Ok(script.arg(kit.join("report.txt")).run()?)
}
