//! The reference graph sharded over several processes, beside the same processes with all of it.

use anyhow::Result;
use graph_sampling::io::StoreWriter;
use graph_sampling::{Cpu, Features};
use serde::Deserialize;
use serde_json::json;

use crate::peers::Script;
use crate::report::{Figure, Table, Target, figure};
use crate::run::Run;
use crate::timing::{LOADER_SECONDS, Length};
use crate::workload::{FANOUTS, FEATURE_WIDTH};

const MB: f64 = 1e6;

/// What `sharding.py` measures on two ranks. Traffic is what one rank sends for one of its batches.
#[derive(Deserialize)]
struct Sampling {
    /// Edges a second of both ranks together, in each round.
    sharded: Vec<f64>,
    whole: Vec<f64>,
    bytes: f64,
    exchanges: f64,
}

/// Prints the rows `sharded/...`, if there is an interpreter that has our package.
pub fn print(run: &Run, cpu: &Cpu) -> Result<()> {
    let table_bytes = run.dataset.num_nodes() * FEATURE_WIDTH * size_of::<f32>();
    let mut rows = vec![
        ("sharded/subgraph", "plain", 0, Some(Target::AtLeast(0.4))),
        ("sharded/blocks", "plain", 0, Some(Target::AtLeast(0.4))),
        ("sharded/subgraph-features", "featured", 0, None),
        (
            "sharded/subgraph-features-cache",
            "featured",
            table_bytes / 10,
            None,
        ),
    ];
    rows.retain(|row| run.wants(row.0));
    let (python, wants_memory) = (
        run.options.package_python.as_ref(),
        run.wants("sharded/memory"),
    );
    if python.is_none() || (rows.is_empty() && !wants_memory) {
        return Ok(());
    }
    let folder = tempfile::tempdir_in(&run.options.cache)?;
    {
        let graph = run.dataset.graph(cpu)?;
        StoreWriter::new(folder.path().join("plain")).write(&graph)?;
        let features = Features::new(vec![1f32; table_bytes / size_of::<f32>()], FEATURE_WIDTH)?;
        let featured = graph.with_node_features("x", features)?;
        StoreWriter::new(folder.path().join("featured")).write(&featured)?;
    }
    let mut script = Script::new(run, python, "sharding.py");

    if wants_memory {
        let store = folder.path().join("plain");
        let (whole, sharded): (f64, f64) = script.ask(json!({"job": "memory", "store": store}))?;
        let columns = [
            "Row",
            "The whole graph, MB",
            "The largest of 4 ranks, MB",
            "Share",
        ];
        let share = figure(sharded / whole).against(Target::AtMost(0.4));
        Table::new("Peak memory of a sharded graph", columns).row([
            &"sharded/memory",
            &figure(whole / MB),
            &figure(sharded / MB),
            &share,
        ]);
    }
    let columns = [
        "Row",
        "MB sent a batch",
        "Exchanges a batch",
        "M edges/s",
        "Whole, M edges/s",
        "Share",
    ];
    let mut table = Table::new(
        "Two ranks with a sharded graph, and with the whole one",
        columns,
    );
    for (row, store, cache_bytes, target) in rows {
        let found: Sampling = script.ask(json!({
            "job": "sampling",
            "store": folder.path().join(store),
            "cache_bytes": cache_bytes,
            "layout": if row.ends_with("blocks") { "blocks" } else { "subgraph" },
            "seeds": run.folder.join("seeds.npy"),
            "fanouts": FANOUTS,
            "batch_size": run.batch_size(),
            "rounds": run.options.rounds,
            "seconds": run.budget_for(Length::Whole, LOADER_SECONDS).as_secs_f64(),
        }))?;
        let rate =
            |rates: &[f64]| Figure::median_of(rates.iter().map(|it| it / 1e6).collect()).value();
        let shares = found.sharded.iter().zip(&found.whole).map(|(a, b)| a / b);
        table.row([
            &row,
            &figure(found.bytes / MB),
            &figure(found.exchanges),
            &figure(rate(&found.sharded)),
            &figure(rate(&found.whole)),
            &Figure::median_of(shares.collect()).against(target),
        ]);
    }
    Ok(())
}
