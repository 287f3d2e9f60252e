//! `cargo xtask bench`: builds the benchmarks, installs the peers and runs them.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::shared::{Executable, executables, make_once, require, target_dir};
use crate::wheel;

#[derive(clap::Args)]
pub struct Options {
    /// Time only the rows whose names contain one of these, such as `blocks/loader` or `op/`
    filters: Vec<String>,

    /// Where to sample
    #[arg(long, value_parser = ["cpu", "cuda"], default_value = "cpu")]
    backend: String,

    /// Also time DGL, GraphBolt, pyg-lib, torch.unique, pandas and PyG, installed with micromamba
    #[arg(long)]
    peers: bool,

    /// Use this interpreter's DGL instead of installing it
    #[arg(long, requires = "peers", value_name = "FILE")]
    dgl_python: Option<PathBuf>,

    /// Use this interpreter's pyg-lib instead of installing it
    #[arg(long, requires = "peers", value_name = "FILE")]
    pyg_python: Option<PathBuf>,

    /// Use this interpreter's pandas, pyarrow and SciPy instead of installing them
    #[arg(long, value_name = "FILE")]
    pandas_python: Option<PathBuf>,

    /// Use this interpreter's graph-sampling, PyG and pyg-lib instead of installing them
    #[arg(long, value_name = "FILE")]
    package_python: Option<PathBuf>,

    /// The interpreter, with PyTorch, that times the baseline of `--backend cuda`
    #[arg(long, value_name = "FILE")]
    torch_python: Option<PathBuf>,

    /// Use a tiny graph and short timings, to check that the benchmark works
    #[arg(long)]
    quick: bool,

    /// Also time a graph ten times the reference, which needs 8 GB of memory
    #[arg(long)]
    large: bool,

    /// Use this folder of .npy files instead of generating the reference graph
    #[arg(long, value_name = "DIR")]
    graph: Option<PathBuf>,

    /// Also sample from a store larger than this machine's memory, which needs as much disk
    #[arg(long)]
    beyond_memory: bool,

    /// Draw the sampling rows and their peers as an SVG chart
    #[arg(long, requires = "peers", value_name = "FILE")]
    chart: Option<PathBuf>,

    /// Also time the loader with each of these numbers of workers
    #[arg(long, value_name = "N,...")]
    workers: Option<String>,
}

/// A Python environment with a peer in it.
struct Environment {
    name: &'static str,
    conda: &'static [&'static str],
    /// Installed afterwards, without their dependencies.
    pip: &'static [&'static str],
}

const DGL: Environment = Environment {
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
        "pip",
    ],
    pip: &["torchdata==0.7.1"],
};

const PYG: Environment = Environment {
    name: "pyg",
    conda: &["python=3.11", "pyg-lib=0.4.0", "numpy"],
    pip: &[],
};

const PANDAS: Environment = Environment {
    name: "pandas",
    conda: &["python=3.11", "pandas", "pyarrow", "scipy"],
    pip: &[],
};

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let on_cpu = options.backend == "cpu";
    ensure!(
        on_cpu || !(options.peers || options.large || options.beyond_memory),
        "--peers, --large and --beyond-memory are for the CPU backend"
    );
    let build = if on_cpu {
        // In one build, because criterion changes the features of shared dependencies.
        cmd!(
            sh,
            "cargo build --release --package benches --package graph-sampling-cli"
        )
        .args(["--bins", "--bench", "small_calls"])
    } else {
        cmd!(
            sh,
            "cargo build --release --package benches --features cuda"
        )
    };
    let mut built = executables(build)?;
    let mut program = |name| Executable::take(&mut built, name).map(|program| program.path);

    let (benches, backend, cache) = (
        program("benches")?,
        &options.backend,
        target_dir().join("bench"),
    );
    let mut report = cmd!(sh, "{benches} --backend {backend} --cache {cache}")
        .args(&options.filters)
        .args(options.quick.then_some("--quick"))
        .args(options.beyond_memory.then_some("--beyond-memory"))
        .args(options.large.then_some("--large"))
        .args(
            options
                .workers
                .iter()
                .map(|list| format!("--workers={list}")),
        );
    if on_cpu {
        report = report.arg("--cli").arg(program("graph-sampling")?);
    }
    // The Python table needs none of the other tables' peers, and they do not need the wheel.
    let wants = |python: bool| {
        let selects = |filter: &String| filter.starts_with("python") == python;
        options.peers && (options.filters.is_empty() || options.filters.iter().any(selects))
    };
    let package_python = match &options.package_python {
        None if wants(true) => Some(install_package(sh)?),
        given => given.clone(),
    };
    let interpreter = |given: &Option<PathBuf>, environment: Environment| match given {
        None if wants(false) => environment.install(sh).map(Some),
        _ => Ok(given.clone()),
    };
    for (flag, path) in [
        ("--graph", options.graph.clone()),
        ("--chart", options.chart.clone()),
        ("--dgl-python", interpreter(&options.dgl_python, DGL)?),
        ("--pyg-python", interpreter(&options.pyg_python, PYG)?),
        (
            "--pandas-python",
            interpreter(&options.pandas_python, PANDAS)?,
        ),
        ("--package-python", package_python),
        ("--torch-python", options.torch_python.clone()),
    ] {
        if let Some(path) = path {
            report = report.arg(flag).arg(path);
        }
    }

    if on_cpu && options.filters.is_empty() {
        let criterion = program("small_calls")?;
        let mode = if options.quick { "--test" } else { "--bench" };
        run_aside(
            cmd!(sh, "{criterion} {mode}").env("CRITERION_HOME", target_dir().join("criterion")),
        )?;
    }
    // Relative paths are the user's, so the report runs in the user's folder.
    let _folder = sh.push_dir(std::env::current_dir()?);
    Ok(report.run()?)
}

/// An interpreter with PyTorch Geometric and a release build of our package.
fn install_package(sh: &Shell) -> Result<PathBuf> {
    let python = wheel::torch_python(sh)?;
    wheel::install(sh, &python, &wheel::build(sh, "release")?)?;
    Ok(python)
}

impl Environment {
    /// The interpreter in `target/tools/NAME`, which is made on first use.
    fn install(&self, sh: &Shell) -> Result<PathBuf> {
        let Self { name, conda, pip } = *self;
        let folder = target_dir().join("tools").join(name);
        let (prefix, python) = (folder.join("env"), folder.join("env/bin/python"));
        make_once(sh, &folder, &[conda, pip].concat().join(" "), || {
            require(
                sh,
                "micromamba",
                "micromamba, or pass --dgl-python, --pyg-python and --pandas-python",
            )?;
            let create = cmd!(sh, "micromamba create --yes --quiet --prefix {prefix}")
                .args(["--override-channels", "--channel", "conda-forge"])
                .args(conda);
            // conda-forge builds this DGL only for CUDA, but it runs without a GPU.
            let pretend_cuda = (name == DGL.name).then_some(("CONDA_OVERRIDE_CUDA", "12.0"));
            run_aside(create.envs(pretend_cuda))?;
            if !pip.is_empty() {
                run_aside(cmd!(
                    sh,
                    "{python} -m pip install --quiet --no-deps {pip...}"
                ))?;
            }
            Ok(())
        })?;
        Ok(python)
    }
}

/// Runs `command` with its output on stderr, which leaves stdout to the report.
fn run_aside(command: Cmd<'_>) -> Result<()> {
    let shown = command.to_string();
    eprintln!("$ {shown}");
    let status = Command::from(command).stdout(std::io::stderr()).status()?;
    ensure!(status.success(), "`{shown}` failed with {status}");
    Ok(())
}
