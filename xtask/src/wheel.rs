//! Builds and installs the Python package, and defines the environments in which it is tested.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::conda::Environment;
use crate::shared::{PIP_INSTALL, python_env, target_dir};

pub const PACKAGE: &str = "crates/python";
pub const MYPY: &str = "mypy==2.5.0";
pub const NUMPY: &str = "numpy==2.4.6";
pub const PYTEST: &str = "pytest==9.1.1";
pub const MATURIN: &str = "maturin==1.16.0";

/// The main test environment, with PyTorch, PyG, pyg-lib, torch-sparse, Lightning and Accelerate.
///
/// It comes from conda-forge, because PyPI has no pyg-lib, and PyPI's PyTorch for Linux brings
/// gigabytes of CUDA libraries.
pub const TORCH: Environment = Environment {
    name: "torch",
    conda: &[
        "python=3.11",
        "pytorch=2.7.1=cpu*",
        "pyg-lib=0.4.0=cpu*",
        "pytorch_sparse=0.6.18",
        NUMPY,
        "scipy=1.17.1",
        PYTEST,
        "pip",
    ],
    pip: &[
        "torch-geometric==2.8.1",
        "lightning==2.6.6",
        "accelerate==1.16.0",
        "pymetis",
        "pandas",
        "polars",
        "pyarrow",
        MYPY,
    ],
    variables: &[],
};

/// The environment in which DGL is tested and timed. DGL needs an older PyTorch than `TORCH` has.
pub const DGL: Environment = Environment {
    name: "dgl",
    conda: &[
        "python=3.11",
        "dgl=2.3.0",
        "numpy<2",
        "scipy",
        "pandas",
        "pydantic",
        "pyyaml",
        "setuptools<80",
        PYTEST,
        "pip",
    ],
    pip: &["torchdata==0.7.1"],
    // Pip must not replace conda-forge's PyTorch, so it installs no dependencies.
    variables: &[("PIP_NO_DEPS", "1")],
};

/// Builds the wheel with the cargo profile `profile`, and returns its path.
pub fn build(sh: &Shell, profile: &str) -> Result<PathBuf> {
    maturin(sh, profile, &["build", "--locked", "--profile", profile])
}

/// The path of the wheel that `build` last made with `profile`.
pub fn last_built(sh: &Shell, profile: &str) -> Result<PathBuf> {
    let mut files = sh.read_dir(output_dir(profile))?;
    files.pop().context("maturin wrote nothing")
}

/// Packs the source distribution, and returns its path.
pub fn sdist(sh: &Shell) -> Result<PathBuf> {
    maturin(sh, "sdist", &["sdist"])
}

fn maturin(sh: &Shell, folder: &str, arguments: &[&str]) -> Result<PathBuf> {
    let maturin = python_env(sh, "maturin", &[MATURIN])?.join("bin/maturin");
    let out = output_dir(folder);
    sh.remove_path(&out)?;
    cmd!(
        sh,
        "{maturin} {arguments...} --manifest-path {PACKAGE}/Cargo.toml --out {out}"
    )
    .run()?;
    last_built(sh, folder)
}

fn output_dir(folder: &str) -> PathBuf {
    target_dir().join("wheels").join(folder)
}

/// Puts `wheel` in the environment of `python`, in place of any earlier build.
pub fn install(sh: &Shell, python: &Path, wheel: &Path) -> Result<()> {
    Ok(cmd!(
        sh,
        "{python} {PIP_INSTALL...} --force-reinstall --no-deps {wheel}"
    )
    .run()?)
}
