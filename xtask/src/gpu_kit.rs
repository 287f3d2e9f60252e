//! `cargo xtask gpu-kit`: packs what a GPU host without Rust or a network needs to test the backend.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::cuda_tests::CudaTests;
use crate::shared::{Executable, executables, require, target_dir};
use crate::wheel::{self, PACKAGE};

const MAX_BYTES: u64 = 50_000_000;
/// The folders in a kit's archive of programs.
const FOLDERS: [&str; 4] = ["bin", "tests", "cli-tests", "python"];

#[derive(clap::Args)]
pub struct Options {
    /// The folder to write [default: target/gpu-kit]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let kit = match &options.out {
        Some(out) => env::current_dir()?.join(out),
        None => target_dir().join("gpu-kit"),
    };
    write(sh, &kit, "release")
}

/// Writes a kit whose benchmark and Python package are built with the cargo profile `profile`.
pub fn write(sh: &Shell, kit: &Path, profile: &str) -> Result<()> {
    ensure!(
        crate::emulate::SUPPORTED,
        "the kit is for x86-64 Linux, and is built there"
    );
    require(sh, "strip", "binutils")?;
    require(sh, "xz", "xz-utils")?;
    let script = kit.join("run.sh");
    let is_kit = script.exists() && kit.join("version").exists();
    ensure!(
        is_kit || sh.read_dir(sh.create_dir(kit)?)?.is_empty(),
        "{} is neither empty nor an earlier kit",
        kit.display()
    );
    let tests = CudaTests::build(sh)?;
    let build = cmd!(
        sh,
        "cargo build --profile {profile} --package benches --features cuda"
    );
    let benches = Executable::take(&mut executables(build)?, "benches")?;

    sh.copy_file("xtask/gpu-kit.sh", &script)?;
    let commit = cmd!(sh, "git describe --always --dirty").read();
    sh.write_file(kit.join("version"), commit.as_deref().unwrap_or("unknown"))?;
    let programs = sh.create_temp_dir()?;
    let programs = programs.path();
    let [bin, library_tests, cli_tests, python] = FOLDERS.map(|name| programs.join(name));
    pack(sh, &[benches, tests.cli], &bin)?;
    pack(sh, &tests.libraries, &library_tests)?;
    pack(sh, &tests.cli_tests, &cli_tests)?;
    pack_python(sh, profile, &python)?;
    cmd!(
        sh,
        "tar -cJf {kit}/programs.tar.xz -C {programs} {FOLDERS...}"
    )
    .env("XZ_OPT", "-1 --threads=0")
    .run()?;

    let usage = cmd!(sh, "du --summarize --bytes {kit}").read()?;
    let bytes: u64 = usage.split('\t').next().context("no size")?.parse()?;
    println!("Wrote {} ({:.1} MB)", kit.display(), bytes as f64 / 1e6);
    ensure!(bytes < MAX_BYTES, "a kit must stay under {MAX_BYTES} bytes");
    Ok(())
}

/// Copies `programs` without their symbols. Tests keep cargo's hash, so names cannot clash.
fn pack(sh: &Shell, programs: &[Executable], folder: &Path) -> Result<()> {
    sh.create_dir(folder)?;
    for Executable { path, .. } in programs {
        let copy = folder.join(path.file_name().context("no file name")?);
        cmd!(sh, "strip {path} -o {copy}").quiet().run()?;
    }
    Ok(())
}

/// Unpacks the wheel beside its CUDA tests, so that they run without pip or pytest.
fn pack_python(sh: &Shell, profile: &str, folder: &Path) -> Result<()> {
    let wheel = wheel::build(sh, profile)?;
    cmd!(sh, "python3 -m zipfile --extract {wheel} {folder}").run()?;
    cmd!(sh, "strip {folder}/graph_sampling/_native.abi3.so").run()?;
    for name in [
        "common.py",
        "cuda_driver.py",
        "pyg_cases.py",
        "test_cuda.py",
        "test_cuda_host_memory.py",
        "test_cuda_training.py",
    ] {
        sh.copy_file(format!("{PACKAGE}/tests/{name}"), folder)?;
    }
    Ok(())
}
