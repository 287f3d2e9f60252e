//! The work after training: single requests, embeddings for every node, and appending edges.

use std::hint::black_box;

use anyhow::Result;
use graph_core::Key;
use graph_sampling::{Buffer, Cpu, NewEdges};

use crate::dataset::on_huge_pages;
use crate::peers::{Job, Script};
use crate::report::{Table, Target, figure};
use crate::run::Run;
use crate::{rounds, timing};

/// Prints the rows `python/request-...`, `python/inference...` and `append/...`.
pub fn print(run: &Run, cpu: &Cpu) -> Result<()> {
    print_python(run)?;
    print_appends(run, cpu)
}

fn print_python(run: &Run) -> Result<()> {
    let Some(python) = &run.options.package_python else {
        return Ok(());
    };
    let columns = [
        "Row",
        "Edges or nodes",
        "ms",
        "Peer",
        "Its best setting",
        "Its ms",
        "Times the peer",
    ];
    let mut table = Table::new("Requests and inference", columns);
    let [mut package, mut pyg] = [(); 2].map(|()| Script::new(run, Some(python), "serving.py"));
    for (name, least) in [
        ("request-median", Some(3.0)),
        ("request-p99", Some(3.0)),
        ("inference", Some(2.0)),
        ("inference-sparse", None),
    ] {
        let [row, ours, theirs] = [
            format!("python/{name}"),
            format!("{name}/ours"),
            format!("{name}/pyg"),
        ];
        if !run.wants(&row) {
            continue;
        }
        package.begin_job(&Job {
            search: false,
            ..Job::new(run, &row, &ours)
        })?;
        let comparison = pyg.compare(
            &Job::new(run, &row, &theirs),
            &mut [&mut || package.time_round()],
        )?;
        package.end_job()?;
        let (ours, rival) = (
            &comparison.ours[0],
            comparison.rival.expect("there is an interpreter"),
        );
        table.row([
            &row,
            &figure(ours.median().items),
            &figure(ours.median().milliseconds()),
            &rival.peer,
            &rival.setting,
            &figure(rival.rounds.median().milliseconds()),
            &rival
                .rounds
                .time_relative_to(ours)
                .against(least.map(Target::AtLeast)),
        ]);
    }
    Ok(())
}

/// Appends 1% more random edges. The reference graph has no edge ids until it first grows.
fn print_appends(run: &Run, cpu: &Cpu) -> Result<()> {
    let columns = ["Row", "New edges", "ms", "Copying, ms", "Times the copy"];
    let mut table = Table::new("Appending", columns);
    let (dataset, budget) = (&run.dataset, run.budget(0.5));
    let (nodes, count) = (dataset.num_nodes() as u64, dataset.columns.len() / 100);
    for (row, has_grown) in [("append/reference", false), ("append/again", true)] {
        if !run.wants(row) {
            continue;
        }
        let [sources, destinations] = [0, 1].map(|end| {
            let node = |edge| Key::new(end).at(edge).below(nodes) as i32;
            Buffer::from(Vec::from_iter((0..count as u64).map(node)))
        });
        let edges = || [NewEdges::new(&sources, &destinations)];
        let (mut graph, mut words) = (dataset.graph(cpu)?, None);
        if has_grown {
            graph = graph.append([], edges())?;
            words = graph.csr()?.edge_ids().cloned();
        }
        let append = || Ok(graph.append([], edges())?.num_edges());
        let copy = || {
            black_box(on_huge_pages(dataset.offsets.host())?);
            Ok(match &words {
                Some(words) => black_box(on_huge_pages(words.host())?).len(),
                None => black_box(on_huge_pages(dataset.columns.host())?).len(),
            })
        };
        let rounds = rounds::alternate(
            run.options.rounds,
            &mut [&mut || timing::calls(budget, append), &mut || {
                timing::calls(budget, copy)
            }],
        )?;
        table.row([
            &row,
            &count,
            &figure(rounds[0].median().milliseconds()),
            &figure(rounds[1].median().milliseconds()),
            &rounds[0]
                .time_relative_to(&rounds[1])
                .against(Target::AtMost(3.0)),
        ]);
    }
    Ok(())
}
