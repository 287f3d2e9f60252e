//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};

use crate::workload::Workload;

/// Times graph-sampling and prints the figures, each beside its target, as Markdown.
#[derive(Parser)]
pub struct Options {
    /// A job to run in place of the benchmark.
    #[command(subcommand)]
    pub command: Option<Command>,

    /// Time only the rows whose names contain one of these, such as `blocks/loader` or `op/`
    pub filters: Vec<String>,

    /// Where to sample
    #[arg(long, value_enum, default_value_t = Device::Cpu)]
    pub backend: Device,

    /// Use a tiny graph and short timings, to check that the benchmark works
    #[arg(long, global = true)]
    pub quick: bool,

    /// Use this folder: indptr.npy (int64), indices.npy and seeds.npy (int32), weights.npy (float32)
    #[arg(long, global = true, value_name = "DIR")]
    pub graph: Option<PathBuf>,

    /// Where to keep generated graphs and the peers' inputs
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        default_value = "target/bench"
    )]
    pub cache: PathBuf,

    /// Also time a graph ten times the reference, which needs 8 GB of memory
    #[arg(long, conflicts_with = "graph")]
    pub large: bool,

    /// Also sample from a store larger than this machine's memory, which needs as much disk
    #[arg(long)]
    pub beyond_memory: bool,

    /// Also time the loader with each of these numbers of workers
    #[arg(long, value_delimiter = ',', value_name = "N,...")]
    pub workers: Vec<usize>,

    /// Draw the rows that have a peer as an SVG chart
    #[arg(long, value_name = "FILE")]
    pub chart: Option<PathBuf>,

    /// Also time this `graph-sampling` binary
    #[arg(long, value_name = "FILE")]
    pub cli: Option<PathBuf>,

    /// Compare the binary of `--cli` with this other build of it, in the rows `against/...`
    #[arg(long, requires = "cli", value_name = "FILE")]
    pub against_cli: Option<PathBuf>,

    /// Compare this program with this other build of it, in the rows `against/ROW`
    #[arg(long, value_name = "FILE")]
    pub against_benches: Option<PathBuf>,

    /// How many alternating rounds each comparison has
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(3..), value_name = "N")]
    pub rounds: u16,

    /// Also time DGL, GraphBolt and torch.unique with this interpreter
    #[arg(long, value_name = "FILE")]
    pub dgl_python: Option<PathBuf>,

    /// Also time pyg-lib with this interpreter
    #[arg(long, value_name = "FILE")]
    pub pyg_python: Option<PathBuf>,

    /// Also time pandas and SciPy with this interpreter
    #[arg(long, value_name = "FILE")]
    pub pandas_python: Option<PathBuf>,

    /// Also time our Python package beside PyTorch Geometric, with an interpreter that has both
    #[arg(long, value_name = "FILE")]
    pub package_python: Option<PathBuf>,

    /// The interpreter, with PyTorch, that times the baseline of `--backend cuda`
    #[arg(long, value_name = "FILE", default_value = "python3")]
    pub torch_python: PathBuf,
}

/// A backend.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Device {
    /// All cores
    Cpu,
    /// CUDA device 0
    Cuda,
}

/// The jobs other than timing.
#[derive(Subcommand)]
pub enum Command {
    /// Check that the GPU gives the CPU's bytes on every workload
    Equal {
        /// How many epochs of each workload to compare
        #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u64).range(1..))]
        epochs: u64,
    },
    /// Sample epochs of a workload, so that `peak` can measure their memory
    #[command(hide = true)]
    Consume {
        /// What to sample
        workload: Workload,
        /// How many epochs to sample
        epochs: u64,
    },
    /// Run a command and print its peak resident bytes
    #[command(hide = true)]
    Peak {
        /// The program and its arguments
        command: Vec<OsString>,
    },
}
