//! A row for each basic operation.

use std::hint::black_box;

use anyhow::{Context, Result, ensure};
use graph_sampling::{Backend, Cpu};

use crate::operations::{Inputs, Operands, Operation, catalogue};
use crate::peers::{Job, Script};
use crate::report::{BLANK, Table, Target, figure};
use crate::run::Run;
use crate::timing::{self, Length, Timing};

const GROWTH: usize = 10;

/// Prints the rows `op/NAME`, beside a plain copy, the peer, and ten times the input.
pub fn print_cpu(run: &Run, cpu: &Cpu) -> Result<()> {
    let operations = wanted(run);
    if operations.is_empty() {
        return Ok(());
    }
    let inputs = inputs(run, 1)?;
    let operands = Operands::new(cpu, &inputs)?;
    let larger = Operands::new(cpu, &self::inputs(run, GROWTH)?)?;
    let (python, folder) = (
        run.options.dgl_python.as_ref(),
        run.options.cache.join("operations"),
    );
    if python.is_some() {
        inputs.write(&folder)?;
    }
    let mut script = Script::new(run, python, "dgl_operations.py");
    let mut table = Table::new(
        "Basic operations on the CPU",
        [
            "Row",
            "ms",
            "Result, MB",
            "Plain copy, ms",
            "Peer at its best",
            "Peer, ms",
            "Times the peer",
            "Ten times the input, times as long",
            "Ten times the copy, times as long",
        ],
    );
    for operation in &operations {
        let (row, mut bytes, mut grown_bytes) = (row(operation), 0, 0);
        let job = Job {
            folder: &folder,
            seconds: 0.3,
            tolerance: 0.0,
            ..Job::new(run, &row, operation.name)
        };
        let mut time_round = || time(run, Length::Round, operation, &operands, &mut bytes);
        let comparison = script.compare(&job, &mut [&mut time_round])?;
        let (ours, peer) = (comparison.ours[0].median(), comparison.rival.as_ref());
        let grown = time(run, Length::Whole, operation, &larger, &mut grown_bytes)?;
        let (copy, grown_copy) = (time_copy(run, bytes)?, time_copy(run, grown_bytes)?);
        table.row([
            &row,
            &figure(ours.milliseconds()),
            &figure(bytes as f64 / 1e6),
            &figure(copy.milliseconds()),
            &peer.map_or(BLANK.into(), |peer| {
                format!("{} {}", peer.peer, peer.setting)
            }),
            &figure(peer.map(|peer| peer.rounds.median().milliseconds())),
            &comparison
                .speedup(0)
                .against(Target::AtLeast(operation.times_the_peer)),
            &figure(grown.seconds / ours.seconds).against(Target::AtMost(15.0)),
            &figure(grown_copy.seconds / copy.seconds),
        ]);
    }
    Ok(())
}

/// Prints the rows `op/NAME`, with inputs and results on the device, beside the CPU backend.
pub fn print_gpu(run: &Run, gpu: &impl Backend) -> Result<()> {
    let operations = wanted(run);
    if operations.is_empty() {
        return Ok(());
    }
    let inputs = inputs(run, 1)?;
    let (on_gpu, on_cpu) = (
        Operands::new(gpu, &inputs)?,
        Operands::new(&Cpu::new(), &inputs)?,
    );
    let mut table = Table::new(
        "Basic operations on the GPU",
        [
            "Row",
            "ms",
            "Result, MB",
            "CPU backend, ms",
            "Times the CPU backend",
        ],
    );
    for (operation, on_host) in operations.iter().zip(wanted(run)) {
        let mut bytes = 0;
        let ours = time(run, Length::Whole, operation, &on_gpu, &mut bytes)?;
        let cpu = time(run, Length::Whole, &on_host, &on_cpu, &mut 0)?;
        let (row, items) = (row(operation), ours.items);
        ensure!(
            items == cpu.items,
            "{row} gives {items} items on the GPU, but {} on the CPU",
            cpu.items
        );
        table.row([
            &row,
            &figure(ours.milliseconds()),
            &figure(bytes as f64 / 1e6),
            &figure(cpu.milliseconds()),
            &figure(cpu.seconds / ours.seconds),
        ]);
    }
    Ok(())
}

fn row<B>(operation: &Operation<B>) -> String {
    format!("op/{}", operation.name)
}

fn wanted<B: Backend>(run: &Run) -> Vec<Operation<B>> {
    catalogue()
        .into_iter()
        .filter(|operation| run.wants(&row(operation)))
        .collect()
}

fn inputs(run: &Run, scale: usize) -> Result<Inputs> {
    let rows = run
        .dataset
        .seeds
        .len()
        .min(run.dataset.num_nodes() / GROWTH);
    Inputs::new(&run.dataset, rows * scale)
}

/// Times a call, and stores the size of its result in `bytes`.
fn time<B>(
    run: &Run,
    length: Length,
    operation: &Operation<B>,
    operands: &Operands<B>,
    bytes: &mut usize,
) -> Result<Timing> {
    timing::calls(run.budget_for(length, 0.2), || {
        let outcome = (operation.call)(operands).with_context(|| row(operation))?;
        *bytes = outcome.bytes;
        Ok(outcome.items)
    })
}

/// Times one thread's `memcpy` of `bytes` into memory that it has already touched.
fn time_copy(run: &Run, bytes: usize) -> Result<Timing> {
    let (from, mut to) = (vec![1u8; bytes], vec![0; bytes]);
    timing::calls(run.budget(0.02), || {
        black_box(&mut to).copy_from_slice(black_box(&from));
        Ok(bytes)
    })
}
