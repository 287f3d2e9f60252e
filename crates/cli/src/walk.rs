//! `graph-sampling walk`.

use std::fmt;
use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use graph_sampling::io::{GraphFile, IdTable, WalkWriter};
use graph_sampling::{Backend, Id, WalkSampler, Walks};
use serde::Serialize;
use tempfile::NamedTempFile;

use crate::args::WalkArgs;
use crate::backend::Job;
use crate::interruptible::Interruption;
use crate::output::{count, print_report, print_to_stderr, sampling_progress, with_spinner};
use crate::reading::{nodes_or_all, print_notes, read};

/// A batch has about this many nodes. Its size enters the draws, so no other option may change it.
const NODES_PER_BATCH: usize = 1 << 21;

impl Job for WalkArgs {
    fn run_on(&self, backend: &impl Backend, name: String) -> Result<()> {
        let out = self
            .out
            .as_deref()
            .map(|path| Out::new(path, self))
            .transpose()?;
        let file = read(self.reading.reader(self.weighted)?, &self.graph)?;
        print_notes(file.reading());
        let report = match file.id_bits() {
            32 => walk::<u32>(backend, file, out, self)?,
            _ => walk::<u64>(backend, file, out, self)?,
        };
        print_report(
            &Report {
                backend: name,
                out: self.out.clone(),
                ..report
            },
            self.json,
        )
    }
}

fn walk<I: Id>(
    backend: &impl Backend,
    file: GraphFile,
    out: Option<Out<'_>>,
    args: &WalkArgs,
) -> Result<Report> {
    let refusal = "the command walks only on a graph with one node type and one relation: a \
                   metapath needs Python or Rust";
    ensure!(file.node_type_names().len() == 1, refusal);
    let ids = file.id_table().cloned();
    let graph = with_spinner("Preparing the graph", || file.into_graph::<_, I>(backend))?;
    ensure!(graph.relations().len() == 1, refusal);
    let sampler = WalkSampler::new(&graph, args.length)
        .node2vec(args.p, args.q)?
        .seed(args.seed);
    let starts = nodes_or_all::<I>(
        "--starts",
        args.starts.as_deref(),
        graph.num_nodes(),
        ids.as_ref(),
    )?;
    let starts = starts.to_host()?;
    with_spinner("Transposing the graph", || sampler.sample(&[]))?;
    let walks = starts
        .len()
        .checked_mul(args.walks_per_node)
        .context("there are too many walks to count")?;
    if let Some(Out { path, .. }) = out {
        let is_empty = walks == 0 || graph.num_edges() == 0;
        ensure!(
            !(is_empty && path.exists()),
            "this run is empty, with no start nodes or no edges, so {} is not replaced: check \
             the input, or remove it first",
            path.display()
        );
    }
    if walks == 0 {
        print_to_stderr("note: there are no start nodes, so there are no walks");
    }

    let mut report = Report {
        walks,
        ..Report::default()
    };
    let progress = sampling_progress(walks, "walks")?;
    Interruption::during(|interruption| {
        let mut open = out
            .map(|out| out.open(ids, walks, args.length))
            .transpose()?;
        let started = Instant::now();
        for_each_batch(&sampler, &starts, args, |batch| {
            let lengths = batch.lengths().to_host()?;
            report.steps += lengths.iter().sum::<u64>();
            if let Some(open) = &mut open {
                let writing = Instant::now();
                let written = open.writer.write(&batch.nodes().to_host()?, &lengths);
                written.with_context(|| cannot_write(open.path))?;
                report.write_seconds += writing.elapsed().as_secs_f64();
            }
            progress.inc(lengths.len() as u64);
            Ok(interruption.check()?)
        })?;
        report.seconds = started.elapsed().as_secs_f64();
        open.map_or(Ok(()), OpenOut::finish)
    })?;
    if (2 * u128::from(report.steps)) < walks as u128 * args.length as u128 {
        print_to_stderr(
            "note: the walks took under half of their steps, since no edge leads out of many nodes. \
             If the file lists each edge once, add --undirected. If its ids have gaps, add \
             --named-ids, or else each unused number is a node too",
        );
    }
    Ok(report)
}

/// Walks once from each of `starts`, and then again, as often as `--walks-per-node` says.
fn for_each_batch<B: Backend, I: Id>(
    sampler: &WalkSampler<B, I>,
    starts: &[I],
    args: &WalkArgs,
    mut visit: impl FnMut(Walks<I>) -> Result<()>,
) -> Result<()> {
    let batch_size = NODES_PER_BATCH.div_ceil(args.length.saturating_add(1));
    // Few starts are repeated within an epoch, so that it has enough work for the threads.
    let copies = (16 * batch_size / starts.len().max(1)).max(1);
    let firsts = (0..args.walks_per_node).step_by(copies);
    for (epoch, first) in (0..).zip(firsts.take_while(|_| !starts.is_empty())) {
        let repeated = starts.repeat(copies.min(args.walks_per_node - first));
        let mut loader = sampler.loader(repeated)?.batch_size(batch_size);
        if let Some(threads) = args.backend.threads {
            loader = loader.workers(threads);
        }
        loader.epoch(epoch).try_for_each(|batch| visit(batch?))?;
    }
    Ok(())
}

/// The `--out` file, which is replaced only once all walks are written.
struct Out<'a> {
    path: &'a Path,
    folder: PathBuf,
    is_text: bool,
}

struct OpenOut<'a> {
    path: &'a Path,
    writer: WalkWriter<BufWriter<File>>,
    partial: NamedTempFile,
}

impl<'a> Out<'a> {
    fn new(path: &'a Path, args: &WalkArgs) -> Result<Self> {
        let shown = path.display();
        let is_text = match path.extension().and_then(|it| it.to_str()) {
            Some("txt") => true,
            Some("npy") => false,
            _ => bail!("--out is {shown}, but must end in .npy or .txt"),
        };
        ensure!(!path.is_dir(), "--out is {shown}, which is a folder");
        let folder = std::path::absolute(path)?.with_file_name("");
        let folder = folder.canonicalize().with_context(|| cannot_write(path))?;
        let target = path.canonicalize().unwrap_or_else(|_| folder.clone());
        for input in [&args.graph].into_iter().chain(&args.starts) {
            ensure!(
                !input
                    .canonicalize()
                    .is_ok_and(|input| target.starts_with(input)),
                "--out is {shown}, which would change the input {}",
                input.display()
            );
        }
        Ok(Self {
            path,
            folder,
            is_text,
        })
    }

    fn open(self, ids: Option<IdTable>, walks: usize, steps: usize) -> Result<OpenOut<'a>> {
        let path = self.path;
        // `create_new` gives the user's usual permissions, where `tempfile`'s own are private.
        let partial = tempfile::Builder::new()
            .prefix(".partial-walks-")
            .make_in(&self.folder, |path| File::create_new(path))
            .with_context(|| cannot_write(path))?;
        let file = BufWriter::with_capacity(1 << 20, partial.as_file().try_clone()?);
        if ids.is_some() && !self.is_text {
            print_to_stderr(
                "note: a .npy file has node numbers; a .txt file would have the graph's own ids",
            );
        }
        let writer = match self.is_text {
            true => WalkWriter::text(file, ids, steps),
            false => WalkWriter::npy(file, walks as u64, steps),
        };
        Ok(OpenOut {
            path,
            writer: writer.with_context(|| cannot_write(path))?,
            partial,
        })
    }
}

impl OpenOut<'_> {
    fn finish(self) -> Result<()> {
        let path = self.path;
        self.writer.finish().with_context(|| cannot_write(path))?;
        let moved = self.partial.persist(path).map_err(|it| it.error);
        moved.map(drop).with_context(|| cannot_write(path))
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

#[derive(Default, Serialize)]
struct Report {
    #[serde(skip)]
    backend: String,
    #[serde(skip)]
    out: Option<PathBuf>,
    walks: usize,
    /// The steps that were taken, which are fewer if walks end early.
    steps: u64,
    seconds: f64,
    write_seconds: f64,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rate = self.steps as f64 / self.seconds.max(f64::MIN_POSITIVE) / 1e6;
        writeln!(f, "Backend  {}", self.backend)?;
        writeln!(f, "Walks    {}", count(self.walks))?;
        writeln!(f, "Steps    {}", count(self.steps as usize))?;
        writeln!(
            f,
            "Time     {:.3} s, {rate:.1} million steps a second",
            self.seconds
        )?;
        match &self.out {
            Some(path) => writeln!(f, "Written  {}", path.display()),
            None => writeln!(
                f,
                "Nothing was written: add --out walks.txt or --out walks.npy"
            ),
        }
    }
}
