//! The reference workload on the CPU, beside the memory floor and the peers.

use anyhow::Result;
use graph_sampling::Cpu;

use crate::peers::{self, Measurement};
use crate::report::{BLANK, Table, Target, figure};
use crate::run::Run;
use crate::tables::beside_peers::print_peers;
use crate::tables::edge_tolerance;
use crate::tables::ways::{self, Way};
use crate::timing::Timing;
use crate::workload::Workload;
use crate::{cli, floor};

/// The peer that a workload is held against, and by how many times we should beat it.
fn rival(workload: Workload) -> (&'static str, f64) {
    match workload {
        Workload::Blocks => ("DGL", 8.0),
        Workload::Subgraph => ("pyg-lib", 16.0),
        Workload::Weighted => ("DGL", 7.0),
    }
}

/// Prints the rows `floor/...` and `WORKLOAD/WAY`, and then the peers' rows.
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
        |row: &str, timing: Timing, floor: Option<Timing>, peer: Option<(&Measurement, f64)>| {
            table.row([
                &row,
                &figure(timing.items),
                &figure(timing.milliseconds()),
                &figure(timing.rate()),
                &figure(floor.map(|floor| 100.0 * timing.rate() / floor.rate()))
                    .against((row == "blocks/loader").then_some(Target::AtLeast(40.0))),
                &peer.map_or(BLANK, |(peer, _)| &peer.peer),
                &figure(peer.map(|(peer, _)| timing.rate() / peer.timing.rate()))
                    .against(peer.map(|(_, times)| Target::AtLeast(times))),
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

    let mut all_peers = Vec::new();
    for workload in Workload::ALL {
        let mut rows = Vec::new();
        let ways = ways::wanted(run, workload, &[1]);
        if !ways.is_empty() {
            let sampler = workload.sampler(run, &run.dataset.graph(cpu)?)?;
            for (row, way) in ways {
                rows.push((row, way, way.time(run, &sampler)?));
            }
        }
        if let Some(binary) = &run.options.cli
            && run.wants(&workload.row("cli"))
        {
            rows.push((
                workload.row("cli"),
                Way::Loader,
                cli::time(run, binary, workload)?,
            ));
        }

        let mut peers = Vec::new();
        if let Some(&(_, _, ours)) = rows.iter().find(|row| row.1 == Way::Loader) {
            peers = time_peers(run, workload, ours)?;
        }
        let (name, times) = rival(workload);
        let rival = peers::fastest(peers.iter().filter(|peer| peer.peer.starts_with(name)));
        for (row, way, timing) in rows {
            if row == workload.row("loader") {
                let label = if workload == Workload::Weighted {
                    "weighted"
                } else {
                    "reference"
                };
                run.chart.add(workload, label, timing, rival);
            }
            match way {
                Way::Loader => print(&row, timing, floor_of_all, rival.map(|peer| (peer, times))),
                Way::Workers(1) => print(&row, timing, floor_of_one, None),
                _ => print(&row, timing, floor_of_all, None),
            }
        }
        all_peers.append(&mut peers);
    }
    print_peers("The peers, at every setting tried", &all_peers);
    Ok(())
}

fn time_peers(run: &Run, workload: Workload, ours: Timing) -> Result<Vec<Measurement>> {
    let peers = peers::time_sampling(run, workload.layout(), &run.folder, &[workload.name()])?;
    for peer in &peers {
        peer.ensure_agrees(ours, edge_tolerance(run))?;
    }
    Ok(peers)
}
