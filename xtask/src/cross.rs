//! The platforms that have a wheel, and one toolchain that builds for all of them on Linux.

use std::env;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::conda::Environment;
use crate::shared::{script, target_dir};
use crate::wheel::MATURIN;

/// A platform, as Rust names it.
#[derive(Clone, Copy, PartialEq)]
pub struct Target(pub &'static str);

pub const LINUX_X86: Target = Target("x86_64-unknown-linux-gnu");
pub const LINUX_ARM: Target = Target("aarch64-unknown-linux-gnu");
/// Unlike the MSVC target, this one links without Microsoft's libraries.
pub const WINDOWS: Target = Target("x86_64-pc-windows-gnullvm");
pub const MACOS: Target = Target("aarch64-apple-darwin");

/// Zig compiles C and links for every target. Cargo compiles Rust's standard library from its
/// source, because conda-forge does not have it ready for each target at one version.
const TOOLS: Environment = Environment {
    name: "cross",
    conda: &[
        "python=3.11",
        "pip",
        "rust=1.95.0",
        "rust-src=1.95.0",
        "actionlint=1.7.12",
    ],
    pip: &[
        "ziglang==0.15.2",
        "cargo-zigbuild==0.24.1",
        "auditwheel==6.8.2",
        "abi3audit==0.0.26",
        MATURIN,
    ],
    variables: &[],
};

pub struct Toolchain<'a> {
    sh: &'a Shell,
    programs: PathBuf,
}

impl<'a> Toolchain<'a> {
    pub fn install(sh: &'a Shell) -> Result<Self> {
        ensure!(
            crate::emulate::SUPPORTED,
            "building for other platforms needs x86-64 Linux"
        );
        let mut programs = TOOLS.install(sh)?;
        programs.pop();
        Ok(Self { sh, programs })
    }

    /// The command that runs one of its programs.
    pub fn command(&self, program: &str) -> Result<Cmd<'a>> {
        let inherited = self.sh.var_os("PATH").unwrap_or_default();
        let folders = [self.programs.clone()].into_iter();
        let path = env::join_paths(folders.chain(env::split_paths(&inherited)))?;
        let program = self.programs.join(program);
        let command = cmd!(self.sh, "{program}").env("PATH", path);
        // Rustup sets this, and it would make our rustc load the compiler of rustup's toolchain.
        Ok(command.env_remove("LD_LIBRARY_PATH"))
    }

    /// The command that builds the wheel for `target`.
    pub fn maturin(&self, target: Target) -> Result<Cmd<'a>> {
        let command = self.build(target, "maturin", "build")?;
        if target != WINDOWS {
            return Ok(command.arg("--zig"));
        }
        // With `--zig`, maturin exports a wrong name for a module inside a package on Windows.
        let [cc, ar] = ["zig-cc", "zig-ar"].map(|name| self.programs.join(name));
        let zig = "exec cargo-zigbuild zig";
        script(
            self.sh,
            &cc,
            &format!("{zig} cc -- -target x86_64-windows-gnu"),
        )?;
        script(self.sh, &ar, &format!("{zig} ar --"))?;
        Ok(command
            .env("CARGO_TARGET_X86_64_PC_WINDOWS_GNULLVM_LINKER", &cc)
            .env("CC_x86_64_pc_windows_gnullvm", cc)
            .env("AR_x86_64_pc_windows_gnullvm", ar))
    }

    /// The command that builds for `target` with a subcommand of maturin or cargo-zigbuild.
    pub fn build(&self, target: Target, program: &str, subcommand: &str) -> Result<Cmd<'a>> {
        let command = (self.command(program)?)
            .args([subcommand, "--locked", "--target", target.0])
            // `cargo xtask` names the cargo that started it.
            .env("CARGO", self.programs.join("cargo"))
            .env("CARGO_TARGET_DIR", target_dir().join("cross"))
            .env("RUSTC_BOOTSTRAP", "1");
        Ok(match target {
            LINUX_X86 => command,
            _ => command.env("CARGO_UNSTABLE_BUILD_STD", "std,panic_unwind"),
        })
    }
}
