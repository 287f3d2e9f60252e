//! Builds and installs the Python package, and defines the environment in which it is tested.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::conda::Environment;
use crate::shared::{PIP_INSTALL, python_env, target_dir};

pub const PACKAGE: &str = "crates/python";
pub const MYPY: &str = "mypy==2.5.0";
pub const NUMPY: &str = "numpy==2.4.6";
const MATURIN: &str = "maturin==1.16.0";

/// The environment in which the package is tested, with PyTorch, PyG, pyg-lib and Lightning.
///
/// It comes from conda-forge, because PyPI has no pyg-lib, and PyPI's PyTorch for Linux brings
/// gigabytes of CUDA libraries.
pub const TORCH: Environment = Environment {
    name: "torch",
    conda: &[
        "python=3.11",
        "pytorch=2.7.1=cpu*",
        "pyg-lib=0.4.0=cpu*",
        NUMPY,
        "scipy=1.17.1",
        "pytest=9.1.1",
        "pip",
    ],
    pip: &["torch-geometric==2.8.1", "lightning==2.6.6", MYPY],
    variables: &[],
};

/// Builds the wheel with the cargo profile `profile`, and returns its path.
pub fn build(sh: &Shell, profile: &str) -> Result<PathBuf> {
    maturin(sh, profile, &["build", "--locked", "--profile", profile])
}

/// Packs the source distribution, and returns its path.
pub fn sdist(sh: &Shell) -> Result<PathBuf> {
    maturin(sh, "sdist", &["sdist"])
}

fn maturin(sh: &Shell, folder: &str, arguments: &[&str]) -> Result<PathBuf> {
    let maturin = python_env(sh, "maturin", &[MATURIN])?.join("bin/maturin");
    let out = target_dir().join("wheels").join(folder);
    sh.remove_path(&out)?;
    cmd!(
        sh,
        "{maturin} {arguments...} --manifest-path {PACKAGE}/Cargo.toml --out {out}"
    )
    .run()?;
    sh.read_dir(out)?.pop().context("maturin wrote nothing")
}

/// Puts `wheel` in the environment of `python`, in place of any earlier build.
pub fn install(sh: &Shell, python: &Path, wheel: &Path) -> Result<()> {
    Ok(cmd!(
        sh,
        "{python} {PIP_INSTALL...} --force-reinstall --no-deps {wheel}"
    )
    .run()?)
}
