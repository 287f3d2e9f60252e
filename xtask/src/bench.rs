//! `cargo xtask bench`: builds the benchmarks, installs the peers and runs them.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::conda::Environment;
use crate::cuda_tests::CLI;
use crate::shared::{Executable, executables, make_once, require, run_on_stderr, target_dir};
use crate::wheel;

#[derive(clap::Args)]
pub struct Options {
    /// Time only the rows whose names contain one of these, such as `blocks/loader` or `op/`
    filters: Vec<String>,

    /// Where to sample
    #[arg(long, value_parser = ["cpu", "cuda"], default_value = "cpu")]
    backend: String,

    /// Also time DGL, GraphBolt, pyg-lib, torch.unique, pandas and PyG, installed from conda-forge
    #[arg(long)]
    peers: bool,

    /// Also time this commit's command and benchmark beside ours, in the rows `against/...`
    #[arg(long, value_name = "COMMIT")]
    against: Option<String>,

    /// How many alternating rounds each comparison has
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(3..), value_name = "N")]
    rounds: u16,

    /// Use this interpreter's DGL instead of installing it
    #[arg(long, requires = "peers", value_name = "FILE")]
    dgl_python: Option<PathBuf>,

    /// Use this interpreter's PyG, pyg-lib and torch-sparse instead of installing them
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

const BENCHES: &str = "benches";

const PANDAS: Environment = Environment {
    name: "pandas",
    conda: &["python=3.11", "pandas", "pyarrow", "scipy"],
    pip: &[],
    variables: &[],
};

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let on_cpu = options.backend == "cpu";
    ensure!(
        on_cpu || !(options.peers || options.large || options.beyond_memory),
        "--peers, --large and --beyond-memory work only with the CPU backend"
    );
    let against = options.against.as_ref();
    let against = against
        .map(|commit| build_commit(sh, commit, on_cpu))
        .transpose()?;
    let build = if on_cpu {
        // Build everything at once, because criterion changes the features of shared dependencies.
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
        program(BENCHES)?,
        &options.backend,
        target_dir().join("bench"),
    );
    let mut report = cmd!(sh, "{benches} --backend {backend} --cache {cache}")
        .args(&options.filters)
        .arg(format!("--rounds={}", options.rounds))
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
        report = report.arg("--cli").arg(program(CLI)?);
    }
    // The Python table needs none of the other tables' peers, and they do not need the wheel.
    let wants = |python: bool| {
        let selects = |filter: &String| filter.starts_with("python") == python;
        options.peers && (options.filters.is_empty() || options.filters.iter().any(selects))
    };
    // The steps need both the wheel and DGL.
    let needs_package = |it: &String| it.starts_with("step") || it.starts_with("sharded");
    let wants_steps = options.peers && options.filters.iter().any(needs_package);
    let package_python = match &options.package_python {
        None if wants(true) || wants_steps => Some(install_package(sh)?),
        given => given.clone(),
    };
    let interpreter = |given: &Option<PathBuf>, environment: Environment| match given {
        None if wants(false) => environment.install(sh).map(Some),
        _ => Ok(given.clone()),
    };
    for (flag, path) in [
        ("--graph", options.graph.clone()),
        (
            "--against-cli",
            against.as_ref().filter(|_| on_cpu).map(|it| it.join(CLI)),
        ),
        ("--against-benches", against.map(|it| it.join(BENCHES))),
        ("--chart", options.chart.clone()),
        (
            "--dgl-python",
            interpreter(&options.dgl_python, wheel::DGL)?,
        ),
        (
            "--pyg-python",
            interpreter(&options.pyg_python, wheel::TORCH)?,
        ),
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
        run_on_stderr(
            cmd!(sh, "{criterion} {mode}").env("CRITERION_HOME", target_dir().join("criterion")),
        )?;
    }
    // Relative paths are the user's, so the report runs in the user's folder.
    let _folder = sh.push_dir(std::env::current_dir()?);
    Ok(report.run()?)
}

/// An interpreter with PyTorch Geometric and a release build of our package.
fn install_package(sh: &Shell) -> Result<PathBuf> {
    let python = wheel::TORCH.install(sh)?;
    wheel::install(sh, &python, &wheel::build(sh, "release")?)?;
    Ok(python)
}

/// The folder with the command and the benchmark of `commit`, which are built only once.
fn build_commit(sh: &Shell, commit: &str, on_cpu: bool) -> Result<PathBuf> {
    let revision = format!("{commit}^{{commit}}");
    let hash = cmd!(
        sh,
        "git rev-parse --verify --quiet --end-of-options {revision}"
    )
    .read()
    .with_context(|| format!("git does not find the commit `{commit}` in this repository"))?;
    let folder = target_dir().join("against").join(&hash);
    let source = folder.join("source");
    let features = (!on_cpu).then_some("--features=benches/cuda");
    // Build it again when the compiler or its flags change, so that only the source differs.
    let flags = sh.var("RUSTFLAGS").unwrap_or_default();
    let recipe = format!("{} {flags} {features:?}", require(sh, "rustc", "Rust")?);
    make_once(sh, &folder, &recipe, || {
        sh.remove_path(&source)?;
        let archive = sh.create_dir(&source)?.join("source.tar");
        run_on_stderr(cmd!(sh, "git archive --output {archive} {hash}"))?;
        let _inside = sh.push_dir(&source);
        run_on_stderr(cmd!(sh, "tar -xf {archive}"))?;
        let build = cmd!(
            sh,
            "cargo build --release --locked --package graph-sampling-cli --package benches {features...}"
        );
        let mut built = executables(build.args(["--target-dir", "target"]))?;
        for name in [CLI, BENCHES] {
            sh.copy_file(Executable::take(&mut built, name)?.path, folder.join(name))?;
        }
        Ok(sh.remove_path(&source)?)
    })?;
    Ok(folder)
}
