//! Times the `graph-sampling` command as it converts a text edge list and maps the resulting store.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::Deserialize;

use super::memory::peak_megabytes;
use crate::dataset::Dataset;
use crate::peers::{Comparison, Job, Script};
use crate::report::{BLANK, Figure, Table, Target, figure};
use crate::run::Run;
use crate::timing::Timing;
use crate::{generate, system};

const TEXT: &str = "edges.csv";

/// What converting one file costs. Times are medians of the rounds, and the peak is the highest.
struct Costs {
    text_megabytes: f64,
    store_megabytes: f64,
    seconds: f64,
    peak_megabytes: f64,
    map_seconds: Figure,
    comparison: Comparison,
}

/// Prints the rows whose names start with `convert/`.
pub fn print(run: &Run) -> Result<()> {
    let Some(binary) = &run.options.cli else {
        return Ok(());
    };
    print_in_memory(run, binary)?;
    print_on_disk(run, binary)
}

/// Prints the row `convert/on-disk`.
fn print_on_disk(run: &Run, binary: &Path) -> Result<()> {
    const ROW: &str = "convert/on-disk";
    const MEGABYTES: f64 = 512.0;
    if !run.wants(ROW) {
        return Ok(());
    }
    fs::create_dir_all(&run.options.cache)?;
    let scratch = tempfile::tempdir_in(&run.options.cache)?;
    let (text, store) = (scratch.path().join(TEXT), scratch.path().join("store"));
    write_text(&text, &run.dataset, true)?;
    let convert = |flags: &[String]| -> Result<_> {
        let (mut command, began) = (Command::new(binary), Instant::now());
        let peak = peak_megabytes(command.arg("convert").args([&text, &store]).args(flags))?;
        let seconds = began.elapsed().as_secs_f64();
        // The manifest has the checksum of every array.
        let manifest = fs::read(store.join("manifest.json"))?;
        fs::remove_dir_all(&store)?;
        Ok((seconds, peak, manifest))
    };
    let (mut times, mut ratios, mut peak) = ([Vec::new(), Vec::new()], Vec::new(), 0f64);
    for _ in 0..run.options.rounds {
        let (in_memory, _, expected) = convert(&[])?;
        let (on_disk, megabytes, manifest) = convert(&[format!("--memory={MEGABYTES}M")])?;
        ensure!(manifest == expected, "--memory wrote another store");
        times[0].push(in_memory);
        times[1].push(on_disk);
        ratios.push(on_disk / in_memory);
        peak = peak.max(megabytes);
    }
    let headings = [
        "Row",
        "Seconds in memory",
        "Seconds on disk",
        "Times as long",
        "Peak on disk, MB",
    ];
    let [in_memory, on_disk] = times.map(Figure::median_of);
    Table::new("Converting on disk", headings).row([
        &ROW,
        &in_memory,
        &on_disk,
        &Figure::median_of(ratios).against(Target::AtMost(2.5)),
        &figure(peak).against(Target::AtMost(MEGABYTES)),
    ]);
    Ok(())
}

/// Prints the rows `convert/sorted` and `convert/shuffled`, in three tables.
fn print_in_memory(run: &Run, binary: &Path) -> Result<()> {
    let mut speed = Table::new(
        "Converting a text edge list",
        [
            "Row",
            "Text, MB",
            "Seconds",
            "Peer",
            "Peer, seconds",
            "Our time over the peer's",
        ],
    );
    let mut measured = Vec::new();
    for (row, shuffled) in [("convert/sorted", false), ("convert/shuffled", true)] {
        if !run.wants(row) {
            continue;
        }
        fs::create_dir_all(&run.options.cache)?;
        let scratch = tempfile::tempdir_in(&run.options.cache)?;
        let folder = scratch.path();
        let tenth = generate::dataset(Run::size(&run.options).tenth())?;
        let small = measure(run, row, binary, None, folder, &tenth, shuffled)?;
        let pandas = run.options.pandas_python.as_ref();
        let full = measure(run, row, binary, pandas, folder, &run.dataset, shuffled)?;
        let (ours, peer) = (&full.comparison.ours[0], full.comparison.rival.as_ref());
        let share = peer.map_or(figure(None), |peer| ours.time_relative_to(&peer.rounds));
        speed.row([
            &row,
            &figure(full.text_megabytes),
            &figure(full.seconds),
            &peer.map_or(BLANK, |peer| &peer.peer),
            &figure(peer.map(|peer| peer.rounds.median().seconds)),
            &share.against(Target::AtMost(0.5)),
        ]);
        measured.push((row, full, small));
    }
    let mut store = Table::new(
        "The store",
        [
            "Row",
            "Store, MB",
            "Peak while converting, MB",
            "Times the store",
            "Seconds to map and check",
        ],
    );
    for (row, full, _) in &measured {
        store.row([
            row,
            &figure(full.store_megabytes),
            &figure(full.peak_megabytes),
            &figure(full.peak_megabytes / full.store_megabytes).against(Target::Under(2.0)),
            &full.map_seconds.against(Target::Under(1.0)),
        ]);
    }
    let mut growth = Table::new(
        "Converting ten times the edges",
        ["Row", "Times the text", "Times as long", "Times the memory"],
    );
    for (row, full, small) in &measured {
        growth.row([
            row,
            &figure(full.text_megabytes / small.text_megabytes),
            &figure(full.seconds / small.seconds).against(Target::AtMost(12.0)),
            &figure(full.peak_megabytes / small.peak_megabytes).against(Target::AtMost(12.0)),
        ]);
    }
    Ok(())
}

/// Writes `dataset` as text in `folder`, and converts that in turns with `pandas`, if it is given.
fn measure(
    run: &Run,
    row: &str,
    binary: &Path,
    pandas: Option<&PathBuf>,
    folder: &Path,
    dataset: &Dataset,
    shuffled: bool,
) -> Result<Costs> {
    #[derive(Deserialize)]
    struct Info {
        edges: usize,
    }
    let (text, store) = (folder.join(TEXT), folder.join("store"));
    write_text(&text, dataset, shuffled)?;
    let (mut map_seconds, mut peak, mut store_bytes) = (Vec::new(), 0.0, 0);
    let mut convert = || {
        let began = Instant::now();
        peak = peak_megabytes(Command::new(binary).arg("convert").args([&text, &store]))?.max(peak);
        let seconds = began.elapsed().as_secs_f64();

        let began = Instant::now();
        let info = system::output(
            Command::new(binary)
                .args(["info", "--mmap", "--json"])
                .arg(&store),
        )?;
        map_seconds.push(began.elapsed().as_secs_f64());
        let Info { edges } = serde_json::from_slice(&info)?;
        ensure!(
            edges == dataset.columns.len(),
            "the store has {edges} edges"
        );

        let sizes = fs::read_dir(&store)?.map(|file| Ok(file?.metadata()?.len()));
        store_bytes = sizes.sum::<Result<u64>>()?;
        fs::remove_dir_all(&store)?;
        Ok(Timing::mean(1, seconds, edges))
    };
    let job = Job {
        folder,
        search: false,
        tolerance: 0.0,
        ..Job::new(run, row, TEXT)
    };
    let comparison =
        Script::new(run, pandas, "pandas_convert.py").compare(&job, &mut [&mut convert])?;
    Ok(Costs {
        text_megabytes: fs::metadata(text)?.len() as f64 / 1e6,
        store_megabytes: store_bytes as f64 / 1e6,
        seconds: comparison.ours[0].median().seconds,
        peak_megabytes: peak,
        map_seconds: Figure::median_of(map_seconds),
        comparison,
    })
}

fn write_text(path: &Path, dataset: &Dataset, shuffled: bool) -> Result<()> {
    let (offsets, columns) = (dataset.offsets.to_host()?, dataset.columns.to_host()?);
    let mut edges = Vec::with_capacity(columns.len());
    for (node, &[start, end]) in (0..).zip(offsets.array_windows()) {
        edges.extend(
            columns[start as usize..end as usize]
                .iter()
                .map(|&source| [source, node]),
        );
    }
    if shuffled {
        edges.shuffle(&mut generate::stream(20, 0));
    }
    let lines = |edges: &[[i32; 2]]| -> Result<Vec<u8>> {
        let mut text = Vec::new();
        for [source, destination] in edges {
            writeln!(text, "{source},{destination}")?;
        }
        Ok(text)
    };
    let mut file = File::create(path)?;
    for edges in edges.chunks(1 << 22) {
        for text in edges
            .par_chunks(1 << 16)
            .map(lines)
            .collect::<Result<Vec<_>>>()?
        {
            file.write_all(&text)?;
        }
    }
    // Sync now, or the operating system would write the file to disk during the timings.
    Ok(file.sync_all()?)
}
