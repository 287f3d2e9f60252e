//! The reference workload on the CPU, beside the memory floor and the peers.

use anyhow::Result;
use graph_sampling::Cpu;

use crate::peers::{self, Job, SamplingPeers};
use crate::report::{BLANK, Figure, Table, Target, figure};
use crate::rounds::Contestant;
use crate::run::Run;
use crate::tables::beside_peers::add_to_chart;
use crate::tables::modes::{self, Mode};
use crate::timing::{Length, Timing};
use crate::workload::Workload;
use crate::{cli, floor, sampling};

/// The peer that a workload is compared with, and how many times as fast we should be.
fn rival(workload: Workload) -> (&'static str, f64) {
    match workload {
        Workload::Blocks => ("DGL", 8.0),
        Workload::Subgraph => ("pyg-lib", 16.0),
        Workload::Weighted => ("DGL", 7.0),
    }
}

/// Prints the rows `floor/...` and `WORKLOAD/MODE`, and then the peers' rows.
pub fn print(run: &Run, cpu: &Cpu) -> Result<()> {
    let mut table = Table::new(
        "Sampling on the CPU",
        [
            "Row",
            "Edges a batch",
            "ms a batch",
            "M edges/s",
            "% of the floor",
            "Peer",
            "Times the peer",
        ],
    );
    let mut print =
        |row: &str, timing: Timing, floor: Option<Timing>, peer: Option<(&str, Figure)>| {
            table.row([
                &row,
                &figure(timing.items),
                &figure(timing.milliseconds()),
                &figure(timing.rate()),
                &figure(floor.map(|floor| 100.0 * timing.rate() / floor.rate()))
                    .against((row == "blocks/loader").then_some(Target::AtLeast(40.0))),
                &peer.map_or(BLANK, |(name, _)| name),
                &peer.map_or(figure(None), |(_, speedup)| speedup),
            ]);
        };

    let (mut floor_of_all, mut floor_of_one) = (None, None);
    for (row, threads, floor) in [
        ("floor/all-threads", cpu.threads(), &mut floor_of_all),
        ("floor/one-thread", 1, &mut floor_of_one),
    ] {
        if run.wants(row) {
            let timing = floor::time(run, &floor::traces(run, cpu)?, threads)?;
            print(row, timing, None, None);
            *floor = Some(timing);
        }
    }

    let mut peers = SamplingPeers::new(run);
    for workload in Workload::ALL {
        let mut modes = modes::wanted(run, workload, &[1]);
        let sampler = (!modes.is_empty())
            .then(|| sampling::sampler(run, workload, &run.dataset.graph(cpu)?))
            .transpose()?;

        // The loader and the command take turns with the peer.
        let (loader_row, cli_row) = (workload.row("loader"), workload.row("cli"));
        let loader = sampler.as_ref().filter(|_| run.wants(&loader_row));
        let mut time_loader =
            loader.map(|sampler| move || Mode::Loader.time(run, Length::Round, sampler));
        let binary = run.options.cli.as_ref().filter(|_| run.wants(&cli_row));
        let mut time_cli = binary.map(|binary| move || cli::time(run, binary, workload));
        let (rows, mut ours): (Vec<_>, Vec<_>) = [
            time_loader
                .as_mut()
                .map(|time| (&loader_row, time as Contestant)),
            time_cli.as_mut().map(|time| (&cli_row, time as Contestant)),
        ]
        .into_iter()
        .flatten()
        .unzip();
        if let Some(first_row) = rows.first() {
            let (peer, times) = rival(workload);
            let job = Job {
                peer,
                ..Job::new(run, first_row, workload.name())
            };
            let comparison = peers.of(workload.layout()).compare(&job, &mut ours)?;
            for (index, row) in rows.iter().enumerate() {
                let speedup = comparison.speedup(index).against(Target::AtLeast(times));
                let peer = comparison
                    .rival
                    .as_ref()
                    .map(|rival| (&*rival.peer, speedup));
                print(row, comparison.ours[index].median(), floor_of_all, peer);
            }
            if loader.is_some() {
                let label = match workload {
                    Workload::Weighted => "weighted",
                    _ => "reference",
                };
                add_to_chart(run, workload, label, &comparison);
            }
        }

        let Some(sampler) = &sampler else { continue };
        modes.retain(|(_, mode)| *mode != Mode::Loader);
        for (row, mode) in modes {
            let floor = if mode == Mode::Workers(1) {
                floor_of_one
            } else {
                floor_of_all
            };
            print(&row, mode.time(run, Length::Whole, sampler)?, floor, None);
        }
    }
    peers::print_settings("The peers, at every setting tried", &peers.0);
    Ok(())
}
