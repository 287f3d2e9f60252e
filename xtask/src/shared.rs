//! What several tasks need: the workspace's folders, installed tools and built executables.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use xshell::{Cmd, Shell, cmd};

/// The arguments that make `python` install packages.
pub const PIP_INSTALL: [&str; 5] = [
    "-m",
    "pip",
    "install",
    "--quiet",
    "--disable-pip-version-check",
];

/// The top folder of the workspace.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("xtask is a folder of the workspace")
}

/// Cargo's target folder, which also holds everything that a task installs or generates.
pub fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// A shell in the top folder of the workspace.
pub fn shell() -> Result<Shell> {
    let sh = Shell::new()?;
    sh.change_dir(root());
    Ok(sh)
}

/// The output of `program --version`, or an error that says `what` to install.
pub fn require(sh: &Shell, program: &str, what: &str) -> Result<String> {
    cmd!(sh, "{program} --version")
        .read()
        .with_context(|| format!("cannot run `{program}`: install {what}"))
}

/// Installs Debian's `package`, unless its `program` runs already.
pub fn install_from_debian(sh: &Shell, program: &str, package: &str) -> Result<()> {
    if require(sh, program, package).is_err() {
        let install = ["install", "--yes", "--no-install-recommends", package];
        (cmd!(sh, "apt-get update").run())
            .and_then(|()| cmd!(sh, "apt-get {install...}").run())
            .with_context(|| format!("install {package}, which needs root, and try again"))?;
    }
    Ok(())
}

/// Runs `command` with its output on stderr, because stdout may be carrying a benchmark's report.
pub fn run_on_stderr(command: Cmd<'_>) -> Result<()> {
    let shown = command.to_string();
    eprintln!("$ {shown}");
    let status = Command::from(command).stdout(std::io::stderr()).status()?;
    ensure!(status.success(), "`{shown}` failed with {status}");
    Ok(())
}

/// The folder of a Python environment, `target/tools/NAME`, made by `pip install PIP_ARGS`.
///
/// It is made once, and again when the arguments change. Its programs are in `bin/`.
pub fn python_env(sh: &Shell, name: &str, pip_args: &[&str]) -> Result<PathBuf> {
    let folder = target_dir().join("tools").join(name);
    let python = folder.join("bin/python");
    make_once(sh, &folder, &pip_args.join(" "), || {
        require(sh, "python3", "Python 3")?;
        run_on_stderr(cmd!(sh, "python3 -m venv --clear {folder}"))
            .context("install Python's venv module (on Debian, python3-venv)")?;
        run_on_stderr(cmd!(sh, "{python} {PIP_INSTALL...} {pip_args...}"))
    })?;
    Ok(folder)
}

/// Calls `make` to fill `folder`, unless it last succeeded there with the same `recipe`.
pub fn make_once(
    sh: &Shell,
    folder: &Path,
    recipe: &str,
    make: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let stamp = sh.create_dir(folder)?.join("recipe");
    // Two tasks may want the same folder at once.
    let lock = std::fs::File::create(folder.with_added_extension("lock"))?;
    lock.lock()?;
    if !sh.read_file(&stamp).is_ok_and(|last| last == recipe) {
        sh.remove_path(&stamp)?;
        make()?;
        sh.write_file(&stamp, recipe)?;
    }
    Ok(())
}

/// Writes a script that passes its arguments to the shell's `command`.
pub fn script(sh: &Shell, path: &Path, command: &str) -> Result<()> {
    sh.write_file(path, format!("#!/bin/sh\n{command} \"$@\"\n"))?;
    Ok(cmd!(sh, "chmod +x {path}").quiet().run()?)
}

/// A program that cargo built.
pub struct Executable {
    /// The name of its cargo target.
    pub name: String,
    /// Where it is.
    pub path: PathBuf,
    /// The folder of its package.
    pub package_dir: PathBuf,
    /// Whether it is a test harness.
    pub is_test: bool,
}

impl Executable {
    /// Takes the program called `name`, and not its test harness, out of `built`.
    pub fn take(built: &mut Vec<Self>, name: &str) -> Result<Self> {
        let mut found = built.extract_if(.., |program| program.name == name && !program.is_test);
        found
            .next()
            .with_context(|| format!("cargo did not build {name}"))
    }
}

/// Runs a `cargo build` or `cargo test --no-run` command, and lists the programs it built.
pub fn executables(cargo: Cmd<'_>) -> Result<Vec<Executable>> {
    eprintln!("$ {cargo}");
    let cargo = cargo.arg("--message-format=json-render-diagnostics");
    let output = Command::from(cargo).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the build failed");
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let messages = messages.collect::<Result<Vec<_>, _>>()?;
    let executable = |message: &Value| {
        Some(Executable {
            name: message["target"]["name"].as_str()?.into(),
            path: message["executable"].as_str()?.into(),
            package_dir: Path::new(message["manifest_path"].as_str()?)
                .parent()?
                .into(),
            // Cargo marks a benchmark as a test too.
            is_test: message["profile"]["test"].as_bool()?
                && message["target"]["kind"][0] != "bench",
        })
    };
    Ok(messages.iter().filter_map(executable).collect())
}
