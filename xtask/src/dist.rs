//! `cargo xtask dist`: builds and audits the source distribution and each platform's wheel.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use xshell::Shell;

use crate::cross::{LINUX_ARM, LINUX_X86, MACOS, Target, Toolchain, WINDOWS};
use crate::shared::{root, target_dir};
use crate::wheel::{self, PACKAGE};

const MAX_WHEEL_BYTES: u64 = 15_000_000;
/// It stands for glibc 2.17, the oldest that Rust supports.
const MANYLINUX: &str = "manylinux_2_17";

pub fn run(sh: &Shell) -> Result<()> {
    let tools = Toolchain::install(sh)?;
    sh.remove_path(folder())?;
    sh.copy_file(wheel::sdist(sh)?, sh.create_dir(folder())?)?;
    for target in [LINUX_X86, WINDOWS, MACOS, LINUX_ARM] {
        build(sh, &tools, target)?;
    }
    for file in sh.read_dir(folder())? {
        let megabytes = file.metadata()?.len() as f64 / 1e6;
        println!("{megabytes:>5.1} MB  {}", file.display());
    }
    Ok(())
}

/// The wheel that [`run`] has built for `target`.
pub fn wheel_for(sh: &Shell, target: Target) -> Result<PathBuf> {
    let tag = match target {
        LINUX_X86 => "_x86_64",
        LINUX_ARM => "_aarch64",
        WINDOWS => "win_amd64",
        MACOS => "_arm64",
        Target(other) => bail!("{other} has no wheel"),
    };
    let is_wanted = |file: &PathBuf| file.to_string_lossy().ends_with(&format!("{tag}.whl"));
    let found = sh.read_dir(folder())?.into_iter().find(is_wanted);
    found.with_context(|| format!("there is no wheel for {}", target.0))
}

fn folder() -> PathBuf {
    target_dir().join("dist")
}

/// Gives the linker stubs of the system's libraries that Zig does not know.
fn linker_arguments(tools: &Toolchain<'_>, target: Target) -> Result<Vec<String>> {
    let argument = match target {
        // Arrow's time zones name a framework of macOS.
        MACOS => format!("-Lframework={}", root().join("xtask/macos").display()),
        LINUX_X86 | LINUX_ARM => {
            let zig_target = target.0.replace("-unknown", "");
            let stub = target_dir().join(format!("tools/cross/libgcc_s-{zig_target}.so"));
            (tools.command("python")?)
                .args(["-m", "ziglang", "cc", "-target", &zig_target])
                .args(["-shared", "-nostdlib", "-Wl,-soname,libgcc_s.so.1", "-o"])
                .args([&stub, &root().join("xtask/linux/libgcc_s.c")])
                .run()?;
            format!("-Clink-arg={}", stub.display())
        }
        _ => return Ok(Vec::new()),
    };
    Ok(vec!["--".into(), argument])
}

fn build(sh: &Shell, tools: &Toolchain<'_>, target: Target) -> Result<()> {
    let is_linux = matches!(target, LINUX_X86 | LINUX_ARM);
    (tools.maturin(target)?)
        .args(["--release", "--strip"])
        .args(is_linux.then(|| format!("--compatibility={MANYLINUX}")))
        .arg(format!("--manifest-path={PACKAGE}/Cargo.toml"))
        .arg("--out")
        .arg(folder())
        .args(linker_arguments(tools, target)?)
        .run()?;
    let wheel = wheel_for(sh, target)?;
    let bytes = wheel.metadata()?.len();
    ensure!(
        bytes < MAX_WHEEL_BYTES,
        "a wheel must stay under {MAX_WHEEL_BYTES} bytes, but this has {bytes}"
    );
    let abi3 = tools.command("abi3audit")?.args(["--strict", "--summary"]);
    abi3.arg(&wheel).run()?;
    if is_linux {
        let report = tools
            .command("auditwheel")?
            .arg("show")
            .arg(&wheel)
            .read()?;
        let report = Vec::from_iter(report.split_whitespace()).join(" ");
        let verdict = format!("consistent with the following platform tag: \"{MANYLINUX}_");
        ensure!(report.contains(&verdict), "auditwheel says: {report}");
    }
    Ok(())
}
