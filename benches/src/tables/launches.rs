//! How many kernels a batch launches. The stand-in driver gives the same counts as a GPU.

use anyhow::Result;
use graph_sampling::{Backend, Layout, Loader};

use crate::report::{Table, Target, figure};
use crate::run::Run;
use crate::sampling;
use crate::variants::{Inputs, Kind, Loaders, Variant};
use crate::workload::Workload;

/// Prints the rows `ROW/launches`. `launches` gives the number that `gpu` has made so far.
pub fn print<B: Backend>(run: &Run, gpu: &B, launches: &dyn Fn() -> u64) -> Result<()> {
    let mut table = Table::new("Kernel launches of a loader", ["Row", "Launches a batch"]);
    let mut print = |row: &str, loader: Loader<B, i32>, batches: usize, limit| {
        let before = launches();
        // The end of an epoch is enough for one worker, and is quick on the stand-in too.
        let loader = loader.workers(1);
        let epoch = loader.resume(0, loader.num_batches().saturating_sub(batches));
        let taken = epoch
            .map(|batch| batch.map(|_| 1))
            .sum::<Result<u32, _>>()?;
        let mean = (launches() - before) as f64 / f64::from(taken);
        table.row([&row, &figure(mean).against(Target::AtMost(limit))]);
        anyhow::Ok(())
    };
    let row = Workload::Blocks.row("launches");
    if run.wants(&row) {
        let sampler = sampling::sampler(run, Workload::Blocks, &run.dataset.graph(gpu)?)?;
        print(&row, sampling::loader(run, &sampler), 10, 5.0)?;
    }
    let many = Variant(Kind::ManyRelations, Layout::Subgraph);
    if run.wants(&many.row("launches")) {
        let inputs = Inputs::new(run)?;
        let loader = Loaders::new(&inputs, gpu).get(many, run.batches_per_epoch())?;
        print(&many.row("launches"), loader, 1, 40.0)?;
    }
    Ok(())
}
