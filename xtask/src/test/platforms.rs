//! Checks the other platforms from x86-64 Linux: Arm under qemu, and Windows under Wine.

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use super::package;
use crate::conda::Environment;
use crate::cross::{LINUX_ARM, LINUX_X86, MACOS, Toolchain, WINDOWS};
use crate::dist::{self, wheel_for};
use crate::shared::{PIP_INSTALL, install_from_debian, make_once, root, script, target_dir};
use crate::wheel::{self, NUMPY, PACKAGE};

const NEWEST_PYTHON: Environment = Environment {
    name: "newest-python",
    conda: &["python=3.14=*_cp314", "pip"],
    pip: &[NUMPY],
    variables: &[],
};

const ARM_PYTHON: Environment = Environment {
    name: "arm-python",
    conda: &["python=3.13=*_cp313", "sysroot_linux-aarch64=2.28"],
    pip: &[],
    variables: &[
        ("CONDA_SUBDIR", "linux-aarch64"),
        ("CONDA_OVERRIDE_GLIBC", "2.28"),
    ],
};

const WINDOWS_PYTHON: Environment = Environment {
    name: "windows-python",
    conda: &["python=3.11"],
    pip: &[],
    variables: &[("CONDA_SUBDIR", "win-64")],
};

/// NumPy 2 calls a function of Windows that Wine 8 lacks.
const NUMPY_FOR_WINE: &str = "numpy==1.26.4";

/// The quick part: the code compiles for every target, and the release workflow is valid.
pub fn targets(sh: &Shell) -> Result<()> {
    let tools = Toolchain::install(sh)?;
    let workflows = sh.read_dir(".github/workflows")?;
    tools.command("actionlint")?.args(workflows).run()?;
    // The Python package depends on every other crate of the product.
    Ok((tools.build(LINUX_ARM, "cargo-zigbuild", "clippy")?)
        .args(["--target", WINDOWS.0, "--target", MACOS.0])
        .args(["--package=graph-sampling-python", "--", "-D", "warnings"])
        .run()?)
}

/// Builds the wheels, and runs each but that for macOS.
pub fn wheels(sh: &Shell) -> Result<()> {
    dist::run(sh)?;
    let tools = Toolchain::install(sh)?;
    let (folder, wheel) = (tempfile::tempdir()?, wheel_for(sh, LINUX_X86)?);
    package::check(sh, &wheel)?;

    // Each platform leaves a store here, and opens those that are here already.
    let _stores = sh.push_env("GRAPH_SAMPLING_STORES", folder.path().join("stores"));
    let _inside = sh.push_dir(folder.path());
    let tests = root().join(PACKAGE).join("tests/test_wheel.py");
    let python = NEWEST_PYTHON.install(sh)?;
    wheel::install(sh, &python, &wheel)?;
    cmd!(sh, "{python} {tests}").run()?;
    on_arm(sh, &tools, &tests)?;
    on_windows(sh, &tools, &tests)?;
    // Only now can Linux open the stores of the others.
    Ok(cmd!(sh, "{python} {tests}").run()?)
}

/// Runs what a plain `cargo test` does, for Windows, with the command's CUDA feature too.
pub fn windows(sh: &Shell) -> Result<()> {
    let tools = Toolchain::install(sh)?;
    let wine = wine(sh, &tools)?;
    Ok((tools.build(WINDOWS, "cargo-zigbuild", "test")?)
        .args(["--no-fail-fast", "--features=graph-sampling-cli/cuda"])
        .env("GRAPH_SAMPLING_REDUCED", "1")
        .env("CARGO_TARGET_X86_64_PC_WINDOWS_GNULLVM_RUNNER", wine)
        .run()?)
}

fn on_arm(sh: &Shell, tools: &Toolchain<'_>, tests: &Path) -> Result<()> {
    install_from_debian(sh, "qemu-aarch64", "qemu-user")?;
    ARM_PYTHON.install(sh)?;
    let prefix = ARM_PYTHON.prefix();
    // The tests start Python again, so it must know itself by the name of a script that emulates.
    let (python, shown) = (prefix.join("bin/emulated"), prefix.display());
    let qemu = format!("qemu-aarch64 -L '{shown}/aarch64-conda-linux-gnu/sysroot' -0 \"$0\"");
    script(sh, &python, &format!("exec {qemu} '{shown}/bin/python'"))?;
    (tools.command("python")?.args(PIP_INSTALL))
        .args([
            "--platform=manylinux_2_28_aarch64",
            "--platform=manylinux_2_17_aarch64",
        ])
        .args([
            "--python-version=3.13",
            "--only-binary=:all:",
            "--target=arm",
            NUMPY,
        ])
        .arg(wheel_for(sh, LINUX_ARM)?)
        .run()?;
    let packages = sh.current_dir().join("arm");
    Ok(cmd!(sh, "{python} {tests}")
        .env("PYTHONPATH", packages)
        .run()?)
}

fn on_windows(sh: &Shell, tools: &Toolchain<'_>, tests: &Path) -> Result<()> {
    let (wine, wheel) = (wine(sh, tools)?, wheel_for(sh, WINDOWS)?);
    WINDOWS_PYTHON.install(sh)?;
    let base = WINDOWS_PYTHON.prefix().join("python.exe");
    (tools.command("pip")?)
        .args([
            "download",
            "--quiet",
            "--platform=win_amd64",
            "--only-binary=:all:",
        ])
        .args(["--dest=downloads", NUMPY_FOR_WINE])
        .run()?;
    let python = "windows/Scripts/python.exe";
    let install = cmd!(sh, "{wine} {python} {PIP_INSTALL...} {wheel}");
    for command in [
        cmd!(sh, "{wine} {base} -m venv windows"),
        install.args(["--no-index", "--find-links=downloads"]),
        cmd!(sh, "{wine} {python} {tests}"),
    ] {
        // Under Wine, Python can write to a pipe but not to an inherited file.
        eprintln!("$ {command}");
        let output = command.ignore_status().output()?;
        io::stderr().write_all(&[output.stdout, output.stderr].concat())?;
        ensure!(output.status.success(), "it failed with {}", output.status);
    }
    Ok(())
}

/// A script that runs a Windows program, in a Wine folder of our own.
fn wine(sh: &Shell, tools: &Toolchain<'_>) -> Result<PathBuf> {
    // Debian keeps the 64-bit program off `PATH`.
    let program = env::var("WINE").unwrap_or("/usr/lib/wine/wine64".into());
    install_from_debian(sh, &program, "wine64")?;
    let folder = target_dir().join("tools/wine");
    let (wine, prefix) = (folder.join("run"), folder.join("prefix"));
    let source = root().join("xtask/wine/bcryptprimitives.c");
    make_once(sh, &folder, &(sh.read_file(&source)? + &program), || {
        // Without its debugger, a program that crashes ends instead of waiting.
        let settings = "WINEDEBUG=-all WINEDLLOVERRIDES=winedbg.exe=d";
        let command = format!(
            "{settings} WINEPREFIX='{}' exec '{program}'",
            prefix.display()
        );
        script(sh, &wine, &command)?;
        cmd!(sh, "{wine} wineboot --init").run()?;
        cmd!(sh, "{wine} winecfg /v win10").run()?;
        Ok((tools.command("python")?)
            .args([
                "-m",
                "ziglang",
                "cc",
                "-target",
                "x86_64-windows-gnu",
                "-shared",
            ])
            .arg(&source)
            .args(["-ladvapi32", "-o"])
            .arg(prefix.join("drive_c/windows/system32/bcryptprimitives.dll"))
            .run()?)
    })?;
    Ok(wine)
}
