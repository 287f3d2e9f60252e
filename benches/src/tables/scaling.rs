//! The loader at each number of threads, beside the memory floor at that number.

use anyhow::Result;
use graph_sampling::Cpu;

use crate::report::{Table, Target, figure};
use crate::run::Run;
use crate::timing::Length;
use crate::workload::Workload;
use crate::{floor, rounds, sampling};

/// Prints the rows `threads-N/cpu`, for the powers of two and for all threads.
pub fn print(run: &Run) -> Result<()> {
    let all = Cpu::new();
    let powers = (0..)
        .map(|power| 1 << power)
        .take_while(|&it| it < all.threads());
    let rows = powers
        .chain([all.threads()])
        .map(|it| (format!("threads-{it}/cpu"), it));
    let rows = Vec::from_iter(rows.filter(|(row, _)| run.wants(row)));
    if rows.is_empty() {
        return Ok(());
    }
    let mut table = Table::new(
        "Blocks on the CPU, by number of threads",
        [
            "Row",
            "ms a batch",
            "M edges/s",
            "The floor, M edges/s",
            "Share of the floor",
        ],
    );
    let traces = floor::traces(run, &all)?;
    for (row, threads) in rows {
        let graph = run.dataset.graph(&Cpu::with_threads(threads)?)?;
        let loader = sampling::loader(run, &sampling::sampler(run, Workload::Blocks, &graph)?);
        let mut ours = || sampling::time_loader(run, Length::Round, &loader);
        let mut floor = || floor::time(run, &traces, threads);
        let rounds = rounds::alternate(run.options.rounds, &mut [&mut ours, &mut floor])?;
        let target = (threads == 16).then_some(Target::AtLeast(0.45));
        table.row([
            &row,
            &figure(rounds[0].median().milliseconds()),
            &figure(rounds[0].median().rate()),
            &figure(rounds[1].median().rate()),
            &rounds[0].speedup_over(&rounds[1]).against(target),
        ]);
    }
    Ok(())
}
