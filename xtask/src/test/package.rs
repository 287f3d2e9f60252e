//! The Python package, installed as its users install it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use super::outside::snapshot;
use crate::emulate::StandIn;
use crate::shared::{PIP_INSTALL, root, target_dir};
use crate::wheel::{self, PACKAGE};

/// The cargo profile of the wheel that is tested.
const PROFILE: &str = "dev";

/// The wheel to test. If `is_built`, `run` has just made it.
pub fn tested_wheel(sh: &Shell, is_built: bool) -> Result<PathBuf> {
    if is_built {
        wheel::last_built(sh, PROFILE)
    } else {
        wheel::build(sh, PROFILE)
    }
}

pub fn run(sh: &Shell) -> Result<()> {
    check(sh, &wheel::build(sh, PROFILE)?)
}

/// Checks that the wheel works with NumPy alone, and then runs pytest beside PyTorch.
pub fn check(sh: &Shell, wheel: &Path) -> Result<()> {
    let python = wheel::TORCH.install(sh)?;
    let name = wheel.display().to_string();
    ensure!(name.contains("-cp311-abi3-"), "{name} is not an abi3 wheel");
    installs_and_samples(sh, wheel)?;

    wheel::install(sh, &python, wheel)?;
    let stand_in = StandIn::new(sh, 1, false)?;
    let _inside = sh.push_dir(PACKAGE);
    cmd!(sh, "{python} -m mypy.stubtest graph_sampling._native").run()?;
    let with_torch = stand_in.command(sh, &python)?;
    with_torch.arg("tests/test_cuda_host_memory.py").run()?;
    // The CUDA tests have run on the stand-in, and the DGL tests need another environment.
    let others = [
        "--ignore-glob=*/test_cuda*.py",
        "--ignore-glob=*/test_dgl*.py",
    ];
    Ok(cmd!(sh, "{python} -m pytest --quiet {others...}").run()?)
}

/// Checks that pip builds the package from its source distribution, and from a git URL.
pub fn from_source(sh: &Shell) -> Result<()> {
    installs_and_samples(sh, wheel::sdist(sh)?)?;
    let folder = tempfile::tempdir()?;
    let url = {
        let _inside = sh.push_dir(folder.path());
        snapshot(sh)?
    };
    installs_and_samples(sh, format!("git+{url}#subdirectory={PACKAGE}"))
}

/// Installs `requirement` in a new environment outside the repository, and samples with it on the
/// CPU and on the stand-in driver.
fn installs_and_samples(sh: &Shell, requirement: impl AsRef<OsStr>) -> Result<()> {
    let stand_in = StandIn::new(sh, 1, false)?;
    let folder = tempfile::tempdir()?;
    let _inside = sh.push_dir(folder.path());
    let python: PathBuf = folder.path().join("env/bin/python");
    cmd!(sh, "python3 -m venv env").run()?;
    cmd!(sh, "{python} {PIP_INSTALL...} {requirement}")
        .env_remove("CUDA_LIBRARY_PATH")
        .env_remove("CUDA_TOOLKIT_ROOT_DIR")
        .env("CARGO_TARGET_DIR", target_dir().join("outside"))
        .env("MATURIN_PEP517_ARGS", "--profile dev")
        .run()?;
    let installed = cmd!(sh, "{python} -m pip freeze").read()?;
    let is_needed = |line: &str| ["graph", "numpy=="].iter().any(|it| line.starts_with(it));
    ensure!(
        installed.lines().all(is_needed),
        "installing the package brought in more than NumPy:\n{installed}"
    );
    let tests = root().join(PACKAGE).join("tests");
    cmd!(sh, "{python} {tests}/test_wheel.py").run()?;
    let cuda_tests = stand_in.command(sh, &python)?;
    Ok(cuda_tests.arg(tests.join("test_cuda.py")).run()?)
}
