//! Times graph-sampling and prints the report. `cargo xtask bench` builds and runs this.

use anyhow::{Result, ensure};
use benches::options::{Command, Device, Options};
use benches::run::Run;
use benches::tables;
use clap::Parser;
use graph_sampling::{Backend, Cpu};

fn main() -> Result<()> {
    let options = Options::parse();
    match (&options.command, options.backend) {
        (&Some(Command::Equal { epochs }), _) => {
            let ([gpu, host_graphs], name, _) = open_gpu()?;
            println!("Comparing {name} with the CPU");
            benches::equal::check(
                &Run::new(options)?,
                &Cpu::new(),
                [&gpu, &host_graphs],
                epochs,
            )
        }
        (&Some(Command::Consume { workload, epochs }), _) => {
            tables::memory::consume(&Run::new(options)?, workload, epochs)
        }
        (Some(Command::Peak { command }), _) => tables::memory::print_peak(command),
        (None, Device::Cpu) => report(options, None, |run| {
            let cpu = Cpu::new();
            tables::cpu::print(run, &cpu)?;
            tables::scaling::print(run)?;
            tables::against::print(run)?;
            tables::shapes::print(run, &cpu)?;
            if let Some(file) = &run.options.chart {
                std::fs::write(file, run.chart.svg(cpu.threads(), &cpu_name())?)?;
            }
            tables::variants::print_cpu(run, &cpu)?;
            tables::hard_cases::print(run, &cpu, 2.5)?;
            tables::samplers::print(run, &cpu)?;
            tables::python::print(run, &cpu)?;
            tables::serving::print(run, &cpu)?;
            tables::sharding::print(run, &cpu)?;
            tables::step::print(run)?;
            tables::memory::print(run, &cpu)?;
            tables::operations::print_cpu(run, &cpu)?;
            tables::convert::print(run)?;
            tables::beyond_memory::print(run, &cpu)?;
            tables::large::print(run, &cpu)
        }),
        (None, Device::Cuda) => {
            let ([gpu, host_graphs], name, launches) = open_gpu()?;
            report(options, Some(&name), |run| {
                // A host without PyTorch fails the run, but only after every other row.
                let sampling = tables::gpu::print(run, &gpu);
                sampling
                    .and(tables::operations::print_gpu(run, &gpu))
                    .and(tables::variants::print_gpu(run, &gpu))
                    .and(tables::hard_cases::print(run, &gpu, 4.0))
                    .and(tables::host_memory::print(run, &gpu, &host_graphs))
                    .and(tables::samplers::print(run, &gpu))
                    .and(tables::launches::print(run, &gpu, &launches))
                    .and(tables::step::print(run))
                    .and(tables::against::print(run))
                    // A GPU's host usually has many cores.
                    .and(tables::scaling::print(run))
            })
        }
    }
}

fn report(options: Options, gpu: Option<&str>, tables: impl Fn(&Run) -> Result<()>) -> Result<()> {
    let run = Run::new(options)?;
    let (cpu, threads) = (cpu_name(), Cpu::new().threads());
    let gpu = gpu.map(|name| format!("GPU: {name}. ")).unwrap_or_default();
    println!(
        "{gpu}Processor: {cpu}, with {threads} threads. This is graph-sampling {}.",
        env!("CARGO_PKG_VERSION")
    );
    println!(
        "The graph has {} nodes and {} edges. An epoch is {} batches of {} seeds.",
        run.dataset.num_nodes(),
        run.dataset.columns.len(),
        run.batches_per_epoch(),
        run.batch_size()
    );
    println!(
        "A figure such as `2.00 [1.90 to 2.20]` is the median and the range of {} alternating rounds.",
        run.options.rounds
    );
    if run.options.quick || cfg!(debug_assertions) {
        println!("This is a quick run or a debug build: its figures and verdicts mean nothing.");
    }
    tables(&run)?;
    ensure!(
        run.any_wanted(),
        "no row's name contains any of {:?}",
        run.options.filters
    );
    Ok(())
}

/// The processor's name. A virtual machine's is often vague, so the family and model follow it.
fn cpu_name() -> String {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let field = |name: &str| {
        let mut fields = info.lines().filter_map(|line| line.split_once(": "));
        fields.find_map(|(key, value)| (key.trim() == name).then_some(value))
    };
    match ["model name", "cpu family", "model"].map(field) {
        [Some(name), Some(family), Some(model)] => {
            format!("{name} (family {family}, model {model})")
        }
        [name, ..] => name.unwrap_or(std::env::consts::ARCH).to_owned(),
    }
}

/// The GPU with its graphs on the device and on the host, its name, and a function that counts its launches.
#[cfg(feature = "cuda")]
fn open_gpu() -> Result<([impl Backend; 2], String, impl Fn() -> u64)> {
    let gpu = graph_sampling::Cuda::new(0)?;
    let both = [
        gpu.clone(),
        gpu.graph_memory(graph_sampling::GraphMemory::Host),
    ];
    Ok((both, gpu.name().to_owned(), move || gpu.launches()))
}

#[cfg(not(feature = "cuda"))]
fn open_gpu() -> Result<([impl Backend; 2], String, impl Fn() -> u64)> {
    Err::<([Cpu; 2], _, fn() -> u64), _>(anyhow::anyhow!(
        "this needs a build of `benches` with `--features cuda`"
    ))
}
