//! Tests the drop-ins against the versions of DGL and PyG that the `wheel` step does not have.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::conda::Environment;
use crate::shared::{PIP_INSTALL, make_once, run_on_stderr, target_dir};
use crate::wheel::{self, PACKAGE, PYTEST};

/// The oldest DGL that we support. Only PyPI has it, and it is linked against PyPI's PyTorch.
const OLD_DGL: Environment = Environment {
    name: "old-dgl",
    conda: &["python=3.11", "pip"],
    pip: &[
        "dgl==2.1.0",
        "torch==2.2.1",
        "torchdata==0.7.1",
        "numpy<2",
        "pandas",
        "pydantic",
        "pyyaml",
        "setuptools<80",
        PYTEST,
    ],
    variables: &[],
};

/// The oldest PyG that we support.
const OLD_PYG: &str = "torch-geometric==2.5.0";

/// Runs the DGL tests on the DGL that the benchmarks use.
pub fn dgl(sh: &Shell, wheel: &Path) -> Result<()> {
    dgl_in(sh, &wheel::DGL, wheel)
}

/// Runs the tests of each drop-in on the oldest version of its library, even if the other's fail.
pub fn old_versions(sh: &Shell, wheel: &Path) -> Result<()> {
    let outcomes = [
        ("DGL", dgl_in(sh, &OLD_DGL, wheel)),
        ("PyG", old_pyg(sh, wheel)),
    ];
    let failed: Vec<_> = outcomes
        .into_iter()
        .filter_map(|(name, outcome)| Some(format!("the oldest {name}: {:#}", outcome.err()?)))
        .collect();
    ensure!(failed.is_empty(), "{}", failed.join("\n"));
    Ok(())
}

fn dgl_in(sh: &Shell, environment: &Environment, wheel: &Path) -> Result<()> {
    let python = environment.install(sh)?;
    wheel::install(sh, &python, wheel)?;
    // Without this variable, DGL writes its choice of backend to the user's home folder.
    let tests = pytest(sh, &python, "test_dgl")?.env("DGLBACKEND", "pytorch");
    Ok(tests.run()?)
}

/// PyG is pure Python, so a folder on `PYTHONPATH` can take the place of the environment's PyG.
fn old_pyg(sh: &Shell, wheel: &Path) -> Result<()> {
    let python = wheel::TORCH.install(sh)?;
    wheel::install(sh, &python, wheel)?;
    let folder = target_dir().join("tools/old-pyg");
    let packages = folder.join("packages");
    make_once(sh, &folder, OLD_PYG, || {
        sh.remove_path(&packages)?;
        run_on_stderr(cmd!(
            sh,
            "{python} {PIP_INSTALL...} --no-deps --target {packages} {OLD_PYG}"
        ))
    })?;
    let tests = pytest(sh, &python, "test_pyg_")?.env("PYTHONPATH", packages);
    Ok(tests.run()?)
}

/// The command that runs the package's test files whose names start with `prefix`.
fn pytest<'a>(sh: &'a Shell, python: &Path, prefix: &str) -> Result<Cmd<'a>> {
    let is_wanted = |path: &PathBuf| {
        path.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with(prefix))
    };
    let mut files = sh.read_dir(Path::new(PACKAGE).join("tests"))?;
    files.retain(is_wanted);
    ensure!(!files.is_empty(), "no test file starts with {prefix}");
    Ok(cmd!(sh, "{python} -m pytest --quiet {files...}"))
}
