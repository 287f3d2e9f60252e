//! Environments from conda-forge, for the libraries and tools that PyPI lacks.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::shared::{PIP_INSTALL, make_once, python_env, root, run_on_stderr, target_dir};

const MICROMAMBA: &str = "micromamba=2.9.0";
/// The conda client from PyPI that installs micromamba.
const RATTLER: &str = "py-rattler==0.28.0";

/// What to install in one environment.
pub struct Environment {
    /// The name of its folder in `target/tools`.
    pub name: &'static str,
    /// The packages from conda-forge.
    pub conda: &'static [&'static str],
    /// The packages from PyPI, which are installed afterwards.
    pub pip: &'static [&'static str],
    /// Environment variables for micromamba and pip.
    pub variables: &'static [(&'static str, &'static str)],
}

impl Environment {
    /// The folder that it is installed in.
    pub fn prefix(&self) -> PathBuf {
        target_dir().join("tools").join(self.name).join("env")
    }

    /// Returns the environment's Python. It is installed on first use, and again when its
    /// packages change.
    pub fn install(&self, sh: &Shell) -> Result<PathBuf> {
        let Self { conda, pip, .. } = *self;
        let (prefix, python) = (self.prefix(), self.prefix().join("bin/python"));
        let folder = prefix.parent().expect("it is in target/tools");
        make_once(sh, folder, &[conda, pip].concat().join(" "), || {
            let micromamba = micromamba(sh)?;
            // Steps that run at the same time share micromamba's cache of packages.
            let lock = File::create(target_dir().join("tools/conda.lock"))?;
            lock.lock()?;
            sh.remove_path(&prefix)?;
            let create = cmd!(sh, "{micromamba} create --yes --quiet --prefix {prefix}")
                .args(["--override-channels", "--channel", "conda-forge"])
                .args(conda);
            run_on_stderr(create.envs(self.variables.iter().copied()))?;
            if !pip.is_empty() {
                let install = cmd!(sh, "{python} {PIP_INSTALL...} {pip...}");
                run_on_stderr(install.envs(self.variables.iter().copied()))?;
            }
            Ok(())
        })?;
        Ok(python)
    }
}

/// The micromamba on `PATH`, or else one that this installs in `target/tools/micromamba`.
fn micromamba(sh: &Shell) -> Result<PathBuf> {
    if cmd!(sh, "micromamba --version").read().is_ok() {
        return Ok("micromamba".into());
    }
    let folder = target_dir().join("tools/micromamba");
    make_once(sh, &folder, MICROMAMBA, || {
        let python = python_env(sh, "rattler", &[RATTLER])?.join("bin/python");
        let script = root().join("xtask/install_micromamba.py");
        run_on_stderr(cmd!(sh, "{python} {script} {MICROMAMBA} {folder}"))
    })
    .context("cannot install micromamba from conda-forge: put one on PATH, and try again")?;
    Ok(folder.join("env/bin/micromamba"))
}
