//! The reference workload on a GPU, beside the CPU backend and the PyTorch baseline.

use anyhow::Result;
use graph_sampling::{Backend, Cpu, Graph};

use crate::peers::{Job, Script};
use crate::report::{Table, Target, figure};
use crate::run::Run;
use crate::sampling;
use crate::tables::modes::{self, Mode};
use crate::timing::{Length, Timing};
use crate::workload::Workload;

/// Prints the rows `WORKLOAD/MODE`, and then the baseline's.
pub fn print(run: &Run, gpu: &impl Backend) -> Result<()> {
    let mut table = table("Sampling on the GPU, where the goal is 5,000 M edges/s");
    let graph = run.dataset.graph(gpu)?;
    for workload in Workload::ALL {
        let (modes, cpu_row) = (modes::wanted(run, workload, &[]), workload.row("cpu"));
        let cpu = run
            .wants(&cpu_row)
            .then(|| time_cpu(run, workload))
            .transpose()?;
        let mut print = |row: &str, timing, target| print_row(&mut table, row, timing, target, cpu);
        if let Some(cpu) = cpu {
            print(&cpu_row, cpu, None);
        }
        if modes.is_empty() {
            continue;
        }
        let sampler = sampling::sampler(run, workload, &graph)?;
        for (row, mode) in modes {
            let timing = mode.time(run, Length::Whole, &sampler)?;
            let judged = mode == Mode::Loader && workload != Workload::Weighted;
            print(&row, timing, judged.then_some(Target::AtLeast(2000.0)));
        }
    }
    print_baseline(run, &graph)
}

/// A table for [`print_row`].
pub(super) fn table(title: &'static str) -> Table<5> {
    Table::new(
        title,
        [
            "Row",
            "Edges a batch",
            "ms a batch",
            "M edges/s",
            "Times the CPU backend",
        ],
    )
}

/// Prints `timing` beside the `target` for its rate, and beside the CPU backend's.
pub(super) fn print_row(
    table: &mut Table<5>,
    row: &str,
    timing: Timing,
    target: Option<Target>,
    cpu: Option<Timing>,
) {
    table.row([
        &row,
        &figure(timing.items),
        &figure(timing.milliseconds()),
        &figure(timing.rate()).against(target),
        &figure(cpu.map(|cpu| timing.rate() / cpu.rate())),
    ]);
}

fn time_cpu(run: &Run, workload: Workload) -> Result<Timing> {
    let sampler = sampling::sampler(run, workload, &run.dataset.graph(&Cpu::new())?)?;
    sampling::time_loader(run, Length::Whole, &sampling::loader(run, &sampler))
}

/// Compares like with like: the baseline runs on one CUDA stream, so our loader gets one worker.
fn print_baseline<B: Backend>(run: &Run, graph: &Graph<B, i32>) -> Result<()> {
    let mut workloads = vec![Workload::Blocks, Workload::Subgraph];
    workloads.retain(|workload| run.wants(&workload.row("baseline")));
    if !workloads.is_empty() && std::env::var_os("GRAPH_SAMPLING_EMULATED").is_some() {
        println!("\nSkipped the PyTorch baseline: the stand-in driver cannot run PyTorch.");
        return Ok(());
    }
    let mut script = Script::new(run, Some(&run.options.torch_python), "torch_baseline.py");
    let mut table = Table::new(
        "One stream against one stream. The baseline is our own code in PyTorch tensor operations",
        [
            "Row",
            "Baseline",
            "Edges a batch",
            "Baseline, M edges/s",
            "Our loader with one worker, M edges/s",
            "Times the baseline",
        ],
    );
    for workload in workloads {
        let (row, sampler) = (
            workload.row("baseline"),
            sampling::sampler(run, workload, graph)?,
        );
        let job = Job {
            seconds: 1.0,
            ..Job::new(run, &row, workload.name())
        };
        let mut ours = || Mode::Workers(1).time(run, Length::Round, &sampler);
        let comparison = script.compare(&job, &mut [&mut ours])?;
        let baseline = comparison
            .rival
            .as_ref()
            .expect("the script has an interpreter");
        table.row([
            &row,
            &format!("{}, {}", baseline.peer, baseline.setting),
            &figure(baseline.rounds.median().items),
            &figure(baseline.rounds.median().rate()),
            &figure(comparison.ours[0].median().rate()),
            &comparison.speedup(0).against(Target::AtLeast(5.0)),
        ]);
    }
    Ok(())
}
