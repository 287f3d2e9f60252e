//! Our `graph-sampling` command beside another build of it, usually that of an earlier commit.

use anyhow::Result;

use crate::peers::Job;
use crate::report::{Table, figure};
use crate::run::Run;
use crate::workload::Workload;
use crate::{cli, rounds};

/// Prints the rows `against/WORKLOAD`, if `--against-cli` names the other build.
pub fn print(run: &Run) -> Result<()> {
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
        let row = format!("against/{}", workload.name());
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
