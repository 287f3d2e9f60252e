//! Building and installing the Python package, and the environment with PyTorch that it is tried in.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::shared::{PIP_INSTALL, make_once, python_env, require, target_dir};

pub const PACKAGE: &str = "crates/python";
pub const MYPY: &str = "mypy==2.5.0";
pub const NUMPY: &str = "numpy==2.4.6";
const MATURIN: &str = "maturin==1.16.0";

/// PyPI has no pyg-lib, and its PyTorch for Linux brings gigabytes of CUDA libraries.
const FROM_CONDA_FORGE: [&str; 7] = [
    "python=3.11",
    "pytorch=2.7.1=cpu*",
    "pyg-lib=0.4.0=cpu*",
    NUMPY,
    "scipy=1.17.1",
    "pytest=9.1.1",
    "pip",
];
const FROM_PYPI: [&str; 3] = ["torch-geometric==2.8.1", "lightning==2.6.6", MYPY];

/// The Python of an environment with PyTorch, PyTorch Geometric, pyg-lib, Lightning, SciPy and pytest.
pub fn torch_python(sh: &Shell) -> Result<PathBuf> {
    let folder = target_dir().join("tools/torch");
    let (prefix, python) = (folder.join("env"), folder.join("env/bin/python"));
    let recipe = [FROM_CONDA_FORGE.join(" "), FROM_PYPI.join(" ")].join(" ");
    make_once(sh, &folder, &recipe, || {
        require(
            sh,
            "micromamba",
            "micromamba, which fetches PyTorch from conda-forge",
        )?;
        sh.remove_path(&prefix)?;
        let create = cmd!(sh, "micromamba create --quiet --yes --prefix {prefix}");
        let channel = ["--override-channels", "--channel", "conda-forge"];
        create.args(channel).args(FROM_CONDA_FORGE).run()?;
        Ok(cmd!(sh, "{python} {PIP_INSTALL...} {FROM_PYPI...}").run()?)
    })?;
    Ok(python)
}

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
