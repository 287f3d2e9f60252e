//! `graph-sampling doctor`.

use std::env::consts::{ARCH, OS};
use std::fmt::Display;
use std::io::Cursor;

use anyhow::{Result, ensure};
use graph_sampling::io::BatchWriter;
use graph_sampling::{Backend, Cpu, NeighborSampler};
use indicatif::HumanBytes;

use crate::generated;
use crate::output::print;

const NODES: usize = 5_000;

pub fn run() -> Result<()> {
    let cores = Cpu::new().threads();
    let memory = HumanBytes(graph_sampling::memory() as u64);
    show("Version", env!("CARGO_PKG_VERSION"))?;
    show("Platform", format_args!("{OS} on {ARCH}"))?;
    show("Cores", cores)?;
    show("Memory", format_args!("{memory} may be used"))?;
    show("Huge pages", huge_pages())?;

    let mut check = Check {
        expected: small_batch(&Cpu::with_threads(1)?)?,
        faults: Vec::new(),
    };
    let checksum = crc32fast::hash(&check.expected);
    show(
        "Batch",
        format_args!("checksum {checksum:08x}, on one thread"),
    )?;
    let threads = cores.max(2);
    let outcome = check.on(&Cpu::with_threads(threads)?);
    check.report(
        "CPU",
        outcome.map(|same| format!("{threads} threads: {same}")),
    )?;
    gpus(&mut check)?;
    ensure!(check.faults.is_empty(), "{}", check.faults.join("\n"));
    show("Result", "every backend that this machine has works")
}

/// Each line is printed at once, so that a hanging driver leaves the earlier ones to be read.
fn show(label: &str, value: impl Display) -> Result<()> {
    print(&format!("{label:<12}{value}\n"))
}

fn huge_pages() -> &'static str {
    let modes = std::fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled");
    match modes {
        Ok(modes) if modes.contains("[never]") => {
            "off: large graphs are sampled faster with transparent_hugepage=madvise"
        }
        Ok(_) => "on",
        Err(_) => "not offered by this system",
    }
}

/// The files of two batches, one uniform and one weighted.
fn small_batch(backend: &impl Backend) -> Result<Vec<u8>> {
    let (seeds, mut files) = (Vec::from_iter(0..512), Vec::new());
    for weighted in [false, true] {
        let graph = generated::power_law(backend, NODES, weighted)?;
        let batch = NeighborSampler::new(&graph, [15, 10, 5]).sample(&seeds)?;
        let mut file = Vec::new();
        BatchWriter::new().write(Cursor::new(&mut file), &batch)?;
        files.append(&mut file);
    }
    Ok(files)
}

/// Compares backends with one CPU thread, and goes on after a fault.
struct Check {
    expected: Vec<u8>,
    faults: Vec<String>,
}

impl Check {
    fn on(&self, backend: &impl Backend) -> Result<&'static str> {
        let is_same = small_batch(backend)? == self.expected;
        ensure!(is_same, "its batch differs from that of one CPU thread");
        Ok("the same batch")
    }

    fn report(&mut self, label: &str, outcome: Result<String>) -> Result<()> {
        match outcome {
            Ok(description) => show(label, description),
            Err(fault) => {
                self.faults.push(format!("{label}: {fault:#}"));
                show(label, "FAILED")
            }
        }
    }
}

#[cfg(not(feature = "cuda"))]
fn gpus(_: &mut Check) -> Result<()> {
    show("Driver", crate::backend::WITHOUT_CUDA)
}

/// Having no driver is no fault, but having one that does not work is.
#[cfg(feature = "cuda")]
fn gpus(check: &mut Check) -> Result<()> {
    use backend_cuda::{Cuda, Driver};

    if let Err(absent) = Driver::find() {
        return show("Driver", absent);
    }
    let Driver { version, devices } = match Driver::start() {
        Ok(driver) => driver,
        Err(fault) => return check.report("Driver", Err(fault.into())),
    };
    show("Driver", format_args!("CUDA {}.{}", version.0, version.1))?;
    for device in 0..devices {
        let outcome = Cuda::new(device).map_err(Into::into).and_then(|gpu| {
            let memory = HumanBytes(gpu.memory() as u64);
            Ok(format!("{}, {memory}: {}", gpu.name(), check.on(&gpu)?))
        });
        check.report(&format!("GPU {device}"), outcome)?;
    }
    Ok(())
}
