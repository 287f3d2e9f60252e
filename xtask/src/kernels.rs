//! `cargo xtask kernels`: compiles the CUDA sources to the PTX that `backend-cuda` embeds.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::shared::{python_env, require, target_dir};

/// The one translation unit, which includes the other files of `kernels/`.
pub const SOURCE: &str = "kernels/kernels.cu";
/// The committed PTX.
pub const PTX: &str = "crates/backend-cuda/ptx/kernels.ptx";

/// `-fmad=false` forbids fused multiply-add, so that floating-point results equal the CPU's.
const NVCC_FLAGS: [&str; 5] = [
    "-std=c++17",
    "-O3",
    "-arch=compute_75",
    "-fmad=false",
    "-ptx",
];

/// PTX differs between compiler versions, so one version defines the committed file.
const PINNED_VERSION: &str = "13.0.88";
const PINNED_WHEELS: [&str; 6] = [
    "--no-deps",
    "nvidia-cuda-nvcc==13.0.88",
    "nvidia-nvvm==13.0.88",
    "nvidia-cuda-crt==13.0.88",
    "nvidia-cuda-runtime==13.0.96",
    "nvidia-cuda-cccl==13.0.85",
];

/// The pinned nvcc writes the first header, although the kernels use nothing that new. The second
/// lets driver 525 and Volta GPUs load them, and the assembler of that driver's CUDA checks it.
const HEADERS: [&str; 2] = [".version 9.0\n.target sm_75", ".version 8.0\n.target sm_70"];
const OLDEST_ASSEMBLER: [&str; 2] = ["--no-deps", "nvidia-cuda-nvcc-cu12==12.0.76"];

#[derive(clap::Args)]
pub struct Options {
    /// Leave the committed PTX alone, and fail unless it is what the pinned nvcc gives.
    #[arg(long)]
    pub check: bool,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    require(sh, "g++", "g++, which nvcc uses as its preprocessor")?;
    let nvcc = choose_nvcc(sh, options.check)?;
    let scratch = sh.create_dir(target_dir().join("kernels"))?;
    let fresh = scratch.join("kernels.ptx");
    cmd!(sh, "{nvcc} {NVCC_FLAGS...} {SOURCE} -o {fresh}").run()?;

    let ptx = sh.read_file(&fresh)?.replace(HEADERS[0], HEADERS[1]);
    sh.write_file(&fresh, &ptx)?;
    let ptxas = installed(sh, "old-ptxas", &OLDEST_ASSEMBLER)?.join("nvidia/cuda_nvcc/bin/ptxas");
    let cubin = fresh.with_extension("cubin");
    cmd!(sh, "{ptxas} -arch=sm_70 {fresh} -o {cubin}")
        .run()
        .context("the kernels need more than CUDA 12.0 and a Volta GPU have")?;
    if !sh.read_file(PTX).is_ok_and(|committed| committed == ptx) {
        ensure!(!options.check, "{PTX} is stale: run `cargo xtask kernels`");
        sh.write_file(PTX, ptx)?;
    }
    print_resources(sh, &nvcc, &fresh)
}

/// Returns the nvcc that `NVCC` names or that is on `PATH`. Installs the pinned version if there is
/// none, or if `must_be_pinned` is set and the one found is another version.
fn choose_nvcc(sh: &Shell, must_be_pinned: bool) -> Result<PathBuf> {
    let named = env::var_os("NVCC");
    let found = PathBuf::from(named.as_deref().unwrap_or("nvcc".as_ref()));
    match cmd!(sh, "{found} --version").read() {
        Ok(version) if version.contains(&format!("V{PINNED_VERSION}\n")) => return Ok(found),
        Ok(_) if !must_be_pinned => {
            eprintln!(
                "warning: this nvcc is not {PINNED_VERSION}, so `--check` will refuse its PTX"
            );
            return Ok(found);
        }
        Err(error) if named.is_some() => return Err(error).context("cannot run $NVCC"),
        _ => {}
    }
    Ok(installed(sh, "nvcc", &PINNED_WHEELS)?.join("nvidia/cu13/bin/nvcc"))
}

/// Installs `wheels` in an environment with this `name`, and returns the folder of its packages.
fn installed(sh: &Shell, name: &str, wheels: &[&str]) -> Result<PathBuf> {
    let python = python_env(sh, name, wheels)?.join("bin/python");
    let script = "import sysconfig; print(sysconfig.get_path('purelib'))";
    Ok(cmd!(sh, "{python} -c {script}").read()?.into())
}

/// Prints the registers and memory that each kernel needs on an H100, as `ptxas -v` reports them.
fn print_resources(sh: &Shell, nvcc: &Path, ptx: &Path) -> Result<()> {
    let cubin = ptx.with_extension("cubin");
    let assemble = cmd!(sh, "{nvcc} -arch=sm_90 -fmad=false -cubin -Xptxas=-v");
    let log = assemble.arg(ptx).arg("-o").arg(cubin).read_stderr()?;
    println!(
        "{:<32} registers   shared    stack   spills",
        "kernel (sm_90; sizes in bytes)"
    );
    for (name, [registers, shared, stack, spills]) in resources(&log) {
        println!("{name:<32} {registers:>9} {shared:>8} {stack:>8} {spills:>8}");
    }
    Ok(())
}

/// Each kernel's registers, shared memory, stack and spill stores, by name.
///
/// Stack and spills include those of the functions that the kernel calls.
fn resources(log: &str) -> Vec<(&str, [u64; 4])> {
    let sections = log.split("Compiling entry function '").skip(1);
    let units = [
        " registers",
        " bytes smem",
        " bytes stack frame",
        " bytes spill stores",
    ];
    let mut kernels: Vec<_> = sections
        .filter_map(|section| section.split_once('\''))
        .map(|(name, section)| (name, units.map(|unit| total(section, unit))))
        .collect();
    kernels.sort();
    kernels
}

/// Sums every number in `text` that is directly followed by `unit`.
fn total(text: &str, unit: &str) -> u64 {
    text.match_indices(unit)
        .filter_map(|(at, _)| text[..at].rsplit(' ').next()?.parse::<u64>().ok())
        .sum()
}

#[test]
fn resources_are_read_from_the_log_of_ptxas() {
    let log = "\
ptxas info    : Compiling entry function 'scan' for 'sm_90'
    16 bytes stack frame, 8 bytes spill stores, 4 bytes spill loads
ptxas info    : Used 32 registers, used 1 barriers, 132 bytes smem
ptxas info    : Compiling entry function 'fill' for 'sm_90'
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 8 registers, used 0 barriers";
    let expected = [("fill", [8, 0, 0, 0]), ("scan", [32, 132, 16, 8])];
    assert_eq!(resources(log), expected);
}
