//! The reference workload on a GPU, beside the CPU backend and the PyTorch baseline.

use anyhow::Result;
use graph_sampling::{Backend, Cpu};

use crate::peers;
use crate::report::{Table, Target, figure};
use crate::run::Run;
use crate::tables::{edge_tolerance, ways};
use crate::timing::Timing;
use crate::workload::{self, Workload};

/// Prints the rows `WORKLOAD/WAY`, and then the baseline's.
pub fn print(run: &Run, gpu: &impl Backend) -> Result<()> {
    let mut table = table("Sampling on the GPU, where the goal is 5,000 M edges/s");
    let graph = run.dataset.graph(gpu)?;
    let mut loaders = Vec::new();
    for workload in Workload::ALL {
        let (ways, cpu_row) = (ways::wanted(run, workload, &[]), workload.row("cpu"));
        let cpu = run
            .wants(&cpu_row)
            .then(|| time_cpu(run, workload))
            .transpose()?;
        let mut print = |row: &str, timing, target| print_row(&mut table, row, timing, target, cpu);
        if let Some(cpu) = cpu {
            print(&cpu_row, cpu, None);
        }
        if ways.is_empty() {
            continue;
        }
        let sampler = workload.sampler(run, &graph)?;
        for (row, way) in ways {
            let timing = way.time(run, &sampler)?;
            let judged = way == ways::Way::Loader && workload != Workload::Weighted;
            print(&row, timing, judged.then_some(Target::AtLeast(2000.0)));
            if judged {
                loaders.push((workload, timing));
            }
        }
    }
    print_baseline(run, &loaders)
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
    let sampler = workload.sampler(run, &run.dataset.graph(&Cpu::new())?)?;
    workload::time_loader(run, &workload::loader(run, &sampler))
}

fn print_baseline(run: &Run, loaders: &[(Workload, Timing)]) -> Result<()> {
    let jobs = [Workload::Blocks, Workload::Subgraph].into_iter();
    let jobs: Vec<_> = jobs
        .filter(|job| run.wants(&job.row("baseline")))
        .map(Workload::name)
        .collect();
    if !jobs.is_empty() && std::env::var_os("GRAPH_SAMPLING_EMULATED").is_some() {
        println!("\nSkipped the PyTorch baseline: the stand-in driver cannot run PyTorch.");
        return Ok(());
    }
    let python = &run.options.torch_python;
    let measured = peers::time(
        run,
        python,
        "torch_baseline.py",
        &run.folder,
        run.budget(1.0),
        &jobs,
    )?;
    let mut table = Table::new(
        "The PyTorch baseline on the same GPU",
        [
            "Row",
            "Baseline",
            "Edges a batch",
            "ms a batch",
            "M edges/s",
            "Our loader, times this",
        ],
    );
    for baseline in &measured {
        let ours = loaders
            .iter()
            .find(|(workload, _)| workload.name() == baseline.job);
        if let Some(&(_, ours)) = ours {
            baseline.ensure_agrees(ours, edge_tolerance(run))?;
        }
        table.row([
            &format!("{}/baseline", baseline.job),
            &format!("{}, {}", baseline.peer, baseline.setting),
            &figure(baseline.timing.items),
            &figure(baseline.timing.milliseconds()),
            &figure(baseline.timing.rate()),
            &figure(ours.map(|(_, ours)| ours.rate() / baseline.timing.rate()))
                .against(Target::AtLeast(5.0)),
        ]);
    }
    Ok(())
}
