//! The memory floor: the time to make only the reads of the graph that any sampler must make,
//! with every address known in advance.

use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use graph_sampling::{Batch, Cpu};

use crate::run::Run;
use crate::sampling;
use crate::system::prefetch;
use crate::timing::Timing;
use crate::workload::Workload;

const ROWS_AHEAD: usize = 64;
const PICKS_AHEAD: usize = 96;
const REPLAYS: usize = 2;

/// The rows and edges that one batch of blocks reads. Each list is padded for prefetching.
pub struct Trace {
    rows: Vec<u32>,
    picks: Vec<u32>,
}

impl Trace {
    fn of(batch: &Batch<i32>) -> Result<Self> {
        // The last hop's rows include all the earlier ones, so each row is read once.
        let num_rows = batch.blocks().last().map_or(0, |block| block.num_dst());
        let mut rows: Vec<u32> = batch.nodes().to_host()?[..num_rows]
            .iter()
            .map(|&row| row as u32)
            .collect();
        // A graph made from bare CSR arrays has its positions as edge ids.
        let mut picks: Vec<u32> = batch
            .edge_ids()
            .to_host()?
            .iter()
            .map(|&id| id.try_into())
            .collect::<Result<_, _>>()?;
        rows.extend([0; ROWS_AHEAD]);
        picks.extend([0; PICKS_AHEAD]);
        Ok(Self { rows, picks })
    }

    /// Makes the reads, and returns the number of edges.
    fn replay(&self, offsets: &[i64], columns: &[i32]) -> usize {
        let mut sum = 0;
        for rows in self.rows.windows(ROWS_AHEAD + 1) {
            prefetch(offsets, rows[ROWS_AHEAD] as usize);
            sum += offsets[rows[0] as usize + 1] - offsets[rows[0] as usize];
        }
        for picks in self.picks.windows(PICKS_AHEAD + 1) {
            prefetch(columns, picks[PICKS_AHEAD] as usize);
            sum += i64::from(columns[picks[0] as usize]);
        }
        black_box(sum);
        self.picks.len() - PICKS_AHEAD
    }
}

/// Samples one epoch, and records what each batch reads.
pub fn traces(run: &Run, cpu: &Cpu) -> Result<Vec<Trace>> {
    let sampler = sampling::sampler(run, Workload::Blocks, &run.dataset.graph(cpu)?)?;
    sampling::loader(run, &sampler)
        .epoch(0)
        .map(|batch| Trace::of(&batch?))
        .collect()
}

/// Times `threads` that each replay their own share of the batches, and adds up their rates.
pub fn time(run: &Run, traces: &[Trace], threads: usize) -> Result<Timing> {
    let (offsets, columns) = (
        run.dataset.offsets.to_host()?,
        run.dataset.columns.to_host()?,
    );
    let replay_share = |rank: usize| {
        let began = Instant::now();
        let share = (0..REPLAYS).flat_map(|_| traces.iter().skip(rank).step_by(threads));
        let edges: usize = share.map(|trace| trace.replay(&offsets, &columns)).sum();
        (edges, edges as f64 / began.elapsed().as_secs_f64())
    };
    let shares: Vec<_> = std::thread::scope(|scope| {
        let ranks = 0..threads.min(traces.len());
        let running: Vec<_> = ranks
            .map(|rank| scope.spawn(move || replay_share(rank)))
            .collect();
        running
            .into_iter()
            .map(|thread| thread.join().expect("the traces are in range"))
            .collect()
    });
    let edges: usize = shares.iter().map(|share| share.0).sum();
    let rate: f64 = shares.iter().map(|share| share.1).sum();
    Ok(Timing::mean(
        REPLAYS * traces.len(),
        edges as f64 / rate,
        edges,
    ))
}
