//! The flags that choose a backend. The doc comments here are their `--help`.
#![allow(
    rustdoc::broken_intra_doc_links,
    reason = "defaults are written in brackets"
)]

use anyhow::{Context, Result};
use clap::ValueEnum;
use graph_sampling::{Backend, Cpu};

#[cfg(not(feature = "cuda"))]
pub const WITHOUT_CUDA: &str = "this program was built without CUDA. Use the Python package's \
                                command, or build it with `--features cuda`";

#[derive(clap::Args)]
pub struct BackendArgs {
    /// Where to sample
    #[arg(long, value_enum, default_value_t = BackendName::Cpu)]
    backend: BackendName,

    /// Where --backend cuda keeps the graph; in host memory it may be larger than the GPU's
    #[arg(long, value_enum, default_value_t = MemoryName::Device)]
    graph_memory: MemoryName,

    /// Worker threads, each on its own batch [default: one per core, or enough to fill the GPU]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    pub threads: Option<usize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum BackendName {
    Cpu,
    Cuda,
}

#[derive(Clone, Copy, ValueEnum)]
enum MemoryName {
    Device,
    Host,
}

/// A command that can run on any backend.
pub trait Job {
    /// `name` describes the backend to the user.
    fn run_on(&self, backend: &impl Backend, name: String) -> Result<()>;
}

impl BackendArgs {
    pub fn run(&self, job: &impl Job) -> Result<()> {
        match self.backend {
            BackendName::Cpu => {
                let cpu = self.threads.map_or(Ok(Cpu::new()), Cpu::with_threads);
                let cpu = cpu.context("--threads")?;
                job.run_on(&cpu, format!("CPU, threads: {}", cpu.threads()))
            }
            #[cfg(feature = "cuda")]
            BackendName::Cuda => {
                let cuda = backend_cuda::Cuda::new(0).context("--backend cuda")?;
                let cuda = cuda.graph_memory(match self.graph_memory {
                    MemoryName::Device => backend_cuda::GraphMemory::Device,
                    MemoryName::Host => backend_cuda::GraphMemory::Host,
                });
                job.run_on(&cuda, format!("CUDA, {}", cuda.name()))
            }
            #[cfg(not(feature = "cuda"))]
            BackendName::Cuda => anyhow::bail!("--backend cuda: {WITHOUT_CUDA}"),
        }
    }
}

pub fn parse_count(text: &str) -> Result<usize, String> {
    let count = text.parse().ok().filter(|&count| count > 0);
    count.ok_or_else(|| "it must be a whole number of at least 1".to_owned())
}
