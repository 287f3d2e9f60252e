//! The Python package, beside the Rust loader and PyTorch Geometric's.

use std::path::Path;

use anyhow::{Context, Result};
use graph_sampling::{Cpu, Layout, Loader};

use crate::peers::{self, Measurement};
use crate::report::{BLANK, Table, Target, figure};
use crate::run::Run;
use crate::tables::beside_peers::print_peers;
use crate::tables::edge_tolerance;
use crate::timing::Timing;
use crate::variants::{Inputs, Kind, Loaders, Variant};
use crate::workload::{self, Workload};

/// Prints the rows `python/blocks`, `python/features` and `python/epoch`, and then PyG's rows.
pub fn print(run: &Run, cpu: &Cpu) -> Result<()> {
    let Some(python) = &run.options.package_python else {
        return Ok(());
    };
    let mut table = Table::new(
        "Python",
        [
            "Row",
            "Edges a batch",
            "ms a batch",
            "Rust, ms",
            "Times Rust's time",
            "PyG's best",
            "PyG, ms",
            "Times PyG",
        ],
    );
    let mut all_peers = Vec::new();
    for (job, times_pyg) in [("blocks", None), ("features", Some(4.0)), ("epoch", None)] {
        let row = format!("python/{job}");
        if !run.wants(&row) {
            continue;
        }
        // On either side of Python's timing, so that a drift in the machine's speed cancels out.
        let rust_loader = rust_loader(run, cpu, job)?;
        let time_rust = || {
            let timing = |loader| workload::time_loader(run, loader);
            rust_loader.as_ref().map(timing).transpose()
        };
        let before = time_rust()?;
        let ours = time(run, python, job, "ours")?.pop();
        let ours = ours.context("package.py measured nothing")?;
        let rust = before.zip(time_rust()?).map(|(before, after)| Timing {
            seconds: (before.seconds + after.seconds) / 2.0,
            ..before
        });
        drop(rust_loader);

        let theirs = match job {
            "blocks" => Vec::new(),
            _ => time(run, python, job, "pyg")?,
        };
        if let Some(rust) = rust {
            ours.ensure_agrees(rust, edge_tolerance(run))?;
        }
        for peer in &theirs {
            peer.ensure_agrees(ours.timing, edge_tolerance(run))?;
        }
        let (ours, rival) = (ours.timing, peers::fastest(&theirs));
        table.row([
            &row,
            &figure(ours.items),
            &figure(ours.milliseconds()),
            &figure(rust.map(Timing::milliseconds)),
            &figure(rust.map(|rust| ours.seconds / rust.seconds)).against(Target::AtMost(1.15)),
            &rival.map_or(BLANK, |peer| &peer.setting),
            &figure(rival.map(|peer| peer.timing.milliseconds())),
            &figure(rival.map(|peer| ours.rate() / peer.timing.rate()))
                .against(times_pyg.map(Target::AtLeast)),
        ]);
        all_peers.extend(theirs);
    }
    print_peers("PyTorch Geometric, at every setting tried", &all_peers);
    Ok(())
}

/// The loader that does the work of `job` in Rust, if one does.
fn rust_loader(run: &Run, cpu: &Cpu, job: &str) -> Result<Option<Loader<Cpu, i32>>> {
    Ok(match job {
        "blocks" => {
            let sampler = Workload::Blocks.sampler(run, &run.dataset.graph(cpu)?)?;
            Some(workload::loader(run, &sampler))
        }
        "features" => {
            let (inputs, variant) = (Inputs::new(run)?, Variant(Kind::Features, Layout::Subgraph));
            Some(Loaders::new(&inputs, cpu).get(variant, run.batches_per_epoch())?)
        }
        _ => None,
    })
}

fn time(run: &Run, python: &Path, job: &str, whose: &str) -> Result<Vec<Measurement>> {
    let jobs = [&*format!("{job}/{whose}")];
    peers::time(
        run,
        python,
        "package.py",
        &run.folder,
        run.budget(7.0),
        &jobs,
    )
}
