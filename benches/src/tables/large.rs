//! How the time of a batch grows with the graph.

use anyhow::Result;
use graph_sampling::Cpu;

use crate::dataset::Dataset;
use crate::generate;
use crate::report::{Table, Target, figure};
use crate::run::Run;
use crate::sampling;
use crate::timing::Length;
use crate::workload::Workload;

/// Prints the rows `large/WORKLOAD`, if `--large` asks for them.
pub fn print(run: &Run, cpu: &Cpu) -> Result<()> {
    let mut workloads = vec![Workload::Blocks, Workload::Subgraph];
    workloads
        .retain(|workload| run.options.large && run.wants(&format!("large/{}", workload.name())));
    if workloads.is_empty() {
        return Ok(());
    }
    let large = generate::dataset(Run::size(&run.options).times(10))?;
    let mut table = Table::new(
        "A graph ten times as large",
        [
            "Row",
            "Edges a batch",
            "ms a batch",
            "Edges a batch, large",
            "ms a batch, large",
            "Times as long",
        ],
    );
    for workload in workloads {
        let time = |dataset: &Dataset| {
            let sampler = sampling::sampler(run, workload, &dataset.graph(cpu)?)?;
            sampling::time_loader(
                run,
                Length::Whole,
                &sampler.loader(&dataset.seeds).batch_size(run.batch_size()),
            )
        };
        let (reference, large) = (time(&run.dataset)?, time(&large)?);
        table.row([
            &format!("large/{}", workload.name()),
            &figure(reference.items),
            &figure(reference.milliseconds()),
            &figure(large.items),
            &figure(large.milliseconds()),
            &figure(large.seconds / reference.seconds).against(Target::Under(2.0)),
        ]);
    }
    Ok(())
}
