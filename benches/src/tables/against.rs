//! This build beside another, usually that of an earlier commit.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::options::Device;
use crate::peers::Job;
use crate::report::{Figure, Table, figure};
use crate::run::Run;
use crate::workload::Workload;
use crate::{cli, rounds, system};

const PREFIX: &str = "against/";

/// Prints the rows `against/...`, if the command line names the other build.
pub fn print(run: &Run) -> Result<()> {
    print_commands(run)?;
    print_benchmarks(run)
}

/// Prints the rows `against/WORKLOAD`, which time the two builds' commands.
fn print_commands(run: &Run) -> Result<()> {
    let (Some(ours), Some(other)) = (&run.options.cli, &run.options.against_cli) else {
        return Ok(());
    };
    let mut table = Table::new(
        "Our command beside the other build",
        [
            "Row",
            "Edges a batch",
            "M edges/s",
            "The other build, M edges/s",
            "Times as fast as the other build",
        ],
    );
    for workload in Workload::ALL {
        let row = format!("{PREFIX}{}", workload.name());
        if !run.wants(&row) {
            continue;
        }
        let [mut ours, mut other] =
            [ours, other].map(|binary| move || cli::time(run, binary, workload));
        let rounds = rounds::alternate(run.options.rounds, &mut [&mut ours, &mut other])?;
        let (ours, other) = (rounds[0].median(), rounds[1].median());
        Job::new(run, &row, workload.name()).ensure_same_work("the other build", other, ours)?;
        table.row([
            &row,
            &figure(ours.items),
            &figure(ours.rate()),
            &figure(other.rate()),
            &rounds[0].speedup_over(&rounds[1]),
        ]);
    }
    Ok(())
}

/// Prints the rows `against/ROW`, which run the two builds' own benchmarks for that row.
fn print_benchmarks(run: &Run) -> Result<()> {
    let Some(other) = &run.options.against_benches else {
        return Ok(());
    };
    let usual = match run.options.backend {
        Device::Cpu => &["shape/shuffled-edges/blocks", "blocks-disjoint/loader"][..],
        Device::Cuda => &["blocks/loader"],
    };
    let usual = usual
        .iter()
        .copied()
        .filter(|row| run.wants(&format!("{PREFIX}{row}")));
    let named = run
        .options
        .filters
        .iter()
        .filter(|it| it.starts_with(PREFIX) && run.wants(it));
    let named = named.filter_map(|it| it.strip_prefix(PREFIX));
    let filters = Vec::from_iter(usual.chain(named.filter(|it| it.contains('/'))));
    if filters.is_empty() {
        return Ok(());
    }
    let mut times = BTreeMap::<String, Vec<[f64; 2]>>::new();
    for _ in 0..run.options.rounds {
        let ours = milliseconds(run, &std::env::current_exe()?, &filters)?;
        let other = milliseconds(run, other, &filters)?;
        for (row, ours) in ours {
            let both = other.get(&row).map(|&other| [ours, other]);
            times.entry(row).or_default().extend(both);
        }
    }
    times.retain(|_, times| !times.is_empty());
    ensure!(
        !times.is_empty(),
        "the two builds share no row of {filters:?}"
    );
    let mut table = Table::new(
        "Our benchmark beside the other build's",
        [
            "Row",
            "ms",
            "The other build, ms",
            "Times as fast as the other build",
        ],
    );
    for (row, times) in times {
        let median = |of: fn(&[f64; 2]) -> f64| Figure::median_of(times.iter().map(of).collect());
        let row = format!("{PREFIX}{row}");
        table.row([
            &row,
            &figure(median(|it| it[0]).value()),
            &figure(median(|it| it[1]).value()),
            &median(|it| it[1] / it[0]),
        ]);
    }
    Ok(())
}

/// Runs a `benches` program, and reads each row's time from its report.
fn milliseconds(run: &Run, program: &Path, filters: &[&str]) -> Result<BTreeMap<String, f64>> {
    let mut command = Command::new(program);
    command.args(filters).arg("--cache").arg(&run.options.cache);
    command.args(
        run.options
            .graph
            .iter()
            .flat_map(|it| [Path::new("--graph"), it]),
    );
    command.args(run.options.quick.then_some("--quick"));
    command.args((run.options.backend == Device::Cuda).then_some("--backend=cuda"));
    Ok(times_in(&String::from_utf8(system::output(&mut command)?)?))
}

fn times_in(report: &str) -> BTreeMap<String, f64> {
    let (mut times, mut column) = (BTreeMap::new(), None);
    for line in report.lines().filter_map(|line| line.strip_prefix("| ")) {
        let cells = Vec::from_iter(line.split(" | "));
        if cells[0] == "Row" {
            column = cells
                .iter()
                .position(|name| ["ms a batch", "ms"].contains(name));
        } else if let Some(time) = column.and_then(|column| cells[column].parse().ok()) {
            times.insert(cells[0].to_owned(), time);
        }
    }
    times
}

#[test]
fn times_are_read_from_each_table_that_has_them() {
    let report = "\
| Row | Edges a batch | ms a batch | Peer |
|---|---|---|---|
| blocks/loader | 806891 | 9.52 | - |
| Row | Peak, MB | Graph, MB |
| memory/cli | 635 | 514 |
| Row | ms | Result, MB |
| op/unique | 7.42 | 13.6 |";
    let expected = [("blocks/loader".into(), 9.52), ("op/unique".into(), 7.42)];
    assert_eq!(times_in(report), expected.into());
}
