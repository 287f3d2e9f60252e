//! The Python package, beside the Rust loader and PyTorch Geometric's.

use anyhow::Result;
use graph_sampling::{Cpu, Layout, Loader};

use crate::peers::{self, Comparison, Job, Script};
use crate::report::{BLANK, Table, Target, figure};
use crate::rounds::{Contestant, Rounds};
use crate::run::Run;
use crate::sampling;
use crate::timing::{Length, Timing};
use crate::variants::{Inputs, Kind, Loaders, Variant};
use crate::workload::Workload;

/// Prints the rows `python/...`, and then PyG's rows.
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
    // Our package and PyG each have a process, as they would in a training program.
    let [mut package, mut pyg] = [(); 2].map(|()| Script::new(run, Some(python), "package.py"));
    for (name, times_pyg) in [
        ("blocks", None),
        ("features", Some(4.0)),
        ("relational", Some(6.0)),
        ("epoch", None),
    ] {
        let row = format!("python/{name}");
        if !run.wants(&row) {
            continue;
        }
        let (our_name, pyg_name) = (format!("{name}/ours"), format!("{name}/pyg"));
        let our_job = Job {
            seconds: 7.0,
            search: false,
            ..Job::new(run, &row, &our_name)
        };
        package.begin_job(&our_job)?;
        let mut time_package = || package.time_round();
        let mut time_rust = rust_loader(run, cpu, name)?
            .map(|loader| move || sampling::time_loader(run, Length::Whole, &loader));
        let mut ours: Vec<Contestant> = vec![&mut time_package];
        ours.extend(time_rust.as_mut().map(|time| time as Contestant));
        let comparison = match name {
            "blocks" => Comparison::without_peer(run, &mut ours)?,
            _ => pyg.compare(&Job::new(run, &row, &pyg_name), &mut ours)?,
        };
        package.end_job()?;

        let (ours, rust) = (&comparison.ours[0], comparison.ours.get(1));
        if let Some(rust) = rust {
            our_job.ensure_same_work("the Rust loader", rust.median(), ours.median())?;
        }
        let overhead = rust.map_or(figure(None), |rust| ours.time_relative_to(rust));
        let rival = comparison.rival.as_ref();
        table.row([
            &row,
            &figure(ours.median().items),
            &figure(ours.median().milliseconds()),
            &figure(rust.map(Rounds::median).map(Timing::milliseconds)),
            &overhead.against(Target::AtMost(1.15)),
            &rival.map_or(BLANK, |rival| &rival.setting),
            &figure(rival.map(|rival| rival.rounds.median().milliseconds())),
            &comparison
                .speedup(0)
                .against(times_pyg.map(Target::AtLeast)),
        ]);
    }
    peers::print_settings("PyTorch Geometric, at every setting tried", &[pyg]);
    Ok(())
}

/// The loader that does the work of `job` in Rust, if one does.
fn rust_loader(run: &Run, cpu: &Cpu, job: &str) -> Result<Option<Loader<Cpu, i32>>> {
    Ok(match job {
        "blocks" => {
            let sampler = sampling::sampler(run, Workload::Blocks, &run.dataset.graph(cpu)?)?;
            Some(sampling::loader(run, &sampler))
        }
        "features" => {
            let (inputs, variant) = (Inputs::new(run)?, Variant(Kind::Features, Layout::Subgraph));
            Some(Loaders::new(&inputs, cpu).get(variant, run.batches_per_epoch())?)
        }
        _ => None,
    })
}
