//! Runs the scripts in `python/`, which time other libraries. We call those libraries peers.
//!
//! `python/protocol.py` describes the messages.

use std::fmt::Display;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use graph_sampling::Layout;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::report::{Figure, Table, figure};
use crate::rounds::{self, Contestant, Rounds};
use crate::run::Run;
use crate::timing::{LOADER_SECONDS, Length, Timing};
use crate::workload::{FANOUTS, FEATURE_WIDTH, RELATION_FANOUTS};

macro_rules! embed {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../python/", $name)))),*] };
}

/// The scripts are embedded, so that the binary works on a machine without the repository.
const SCRIPTS: &[(&str, &str)] = embed![
    "cores.py",
    "derived.py",
    "dgl_operations.py",
    "dgl_samplers.py",
    "dgl_sampling.py",
    "dgl_step.py",
    "package.py",
    "pandas_convert.py",
    "protocol.py",
    "pyg_samplers.py",
    "pyg_sampling.py",
    "serving.py",
    "sharding.py",
    "step.py",
    "timing.py",
    "torch_baseline.py"
];

/// `step.py` times the model of this example.
const EXAMPLE: (&str, &str) = (
    "fast_step.py",
    include_str!("../../crates/python/examples/fast_step.py"),
);

/// What a script is asked to time.
pub struct Job<'a> {
    /// The row of the report that the job is for.
    pub row: &'a str,
    /// The script's name for the workload or operation.
    pub name: &'a str,
    /// The folder with the input arrays.
    pub folder: &'a Path,
    /// How long the search times each setting. A round takes a third of this.
    pub seconds: f64,
    /// Whether to search for the fastest setting. A job with only one setting needs no search.
    pub search: bool,
    /// Only peers whose names start with this can win the search.
    pub peer: &'a str,
    /// The fraction by which the size of the peer's result may differ from ours.
    pub tolerance: f64,
    /// The number of seeds in a batch.
    pub batch_size: usize,
    /// Whether the peer must sample one batch at a time, and so in one process.
    pub one_batch_at_a_time: bool,
    /// Whether the peer must use 64-bit ids.
    pub wide_ids: bool,
}

impl<'a> Job<'a> {
    /// A job on the run's graph, with the batch size and the timing of the reference workload.
    pub fn new(run: &'a Run, row: &'a str, name: &'a str) -> Self {
        Self {
            row,
            name,
            folder: &run.folder,
            seconds: LOADER_SECONDS,
            search: true,
            peer: "",
            tolerance: run.edge_tolerance(),
            batch_size: run.batch_size(),
            one_batch_at_a_time: false,
            wide_ids: false,
        }
    }

    /// Fails unless the result of `who` has the size of ours, within the job's tolerance.
    pub fn ensure_same_work(&self, who: &str, theirs: Timing, ours: Timing) -> Result<()> {
        ensure!(
            (theirs.items - ours.items).abs() <= self.tolerance * ours.items,
            "{}: {who} returns {:.0} items and we return {:.0}, so the two do different work",
            self.row,
            theirs.items,
            ours.items
        );
        Ok(())
    }
}

/// One setting's time in the search for the fastest.
#[derive(Deserialize)]
struct Trial {
    peer: String,
    setting: String,
    #[serde(flatten)]
    timing: Timing,
}

/// A script's reply to a job: the setting that it will time in rounds, and all that it tried.
#[derive(Deserialize)]
struct Choice {
    peer: String,
    setting: String,
    tried: Vec<Trial>,
}

/// The peer that a row is compared with, at its fastest setting.
pub struct Rival {
    /// The library and its version.
    pub peer: String,
    /// How it was called and how it used the cores.
    pub setting: String,
    /// Its timings.
    pub rounds: Rounds,
}

/// The outcome of alternating rounds.
pub struct Comparison {
    /// The timings of our contestants, in the order in which they were given.
    pub ours: Vec<Rounds>,
    /// The peer, unless the command line gave no interpreter for it.
    pub rival: Option<Rival>,
}

impl Comparison {
    /// Times only `ours`, in the same rounds as if there were a peer.
    pub fn without_peer(run: &Run, ours: &mut [Contestant]) -> Result<Self> {
        let ours = rounds::alternate(run.options.rounds, ours)?;
        Ok(Self { ours, rival: None })
    }

    /// How many times as fast as the peer our contestant number `index` is.
    pub fn speedup(&self, index: usize) -> Figure {
        let speedup = |rival: &Rival| self.ours[index].speedup_over(&rival.rounds);
        self.rival.as_ref().map_or(figure(None), speedup)
    }
}

/// A script, which starts on its first job and then serves all later ones.
pub struct Script<'a> {
    run: &'a Run,
    python: Option<&'a PathBuf>,
    name: &'static str,
    process: Option<(Child, BufReader<ChildStdout>)>,
    /// Every trial so far, with its row.
    tried: Vec<(String, Trial)>,
}

impl<'a> Script<'a> {
    /// The script `name`. Without an interpreter, its comparisons time only our side.
    pub fn new(run: &'a Run, python: Option<&'a PathBuf>, name: &'static str) -> Self {
        Self {
            run,
            python,
            name,
            process: None,
            tried: Vec::new(),
        }
    }

    /// Has the script find its fastest setting for `job`, and then alternates `ours` with that.
    ///
    /// Fails if the peer's result differs in size from that of the first of `ours`.
    pub fn compare(&mut self, job: &Job, ours: &mut [Contestant]) -> Result<Comparison> {
        if self.python.is_none() {
            return Comparison::without_peer(self.run, ours);
        }
        let Choice {
            peer,
            setting,
            tried,
        } = self.choose(job)?;
        let count = self.run.options.rounds;
        let mut theirs = || self.time_round();
        let ours = ours.iter_mut().map(|time| &mut **time as Contestant);
        let mut all: Vec<_> = ours.chain([&mut theirs as Contestant]).collect();
        let mut ours = rounds::alternate(count, &mut all)?;
        let rounds = ours.pop().expect("the peer is the last contestant");
        self.end_job()?;

        if tried.is_empty() {
            job.ensure_same_work(&peer, rounds.median(), ours[0].median())?;
        }
        for trial in tried {
            let who = format!("{} ({})", trial.peer, trial.setting);
            job.ensure_same_work(&who, trial.timing, ours[0].median())?;
            self.tried.push((job.row.into(), trial));
        }
        let rival = Some(Rival {
            peer,
            setting,
            rounds,
        });
        Ok(Comparison { ours, rival })
    }

    /// Has the script load `job`, for a caller that runs the rounds itself.
    pub fn begin_job(&mut self, job: &Job) -> Result<()> {
        self.choose(job).map(drop)
    }

    /// Times the current job for one round.
    pub fn time_round(&mut self) -> Result<Timing> {
        self.ask("round")
    }

    /// Has the script free the current job's memory.
    pub fn end_job(&mut self) -> Result<()> {
        self.ask("done")
    }

    fn choose(&mut self, job: &Job) -> Result<Choice> {
        let seconds = |length| self.run.budget_for(length, job.seconds).as_secs_f64();
        let message = json!({
            "search": job.search,
            "peer": job.peer,
            "search_seconds": seconds(Length::Whole),
            "round_seconds": seconds(Length::Round),
            // These are the fields of `Request` in `python/timing.py`.
            "request": {
                "job": job.name,
                "folder": job.folder,
                "cores": std::thread::available_parallelism()?,
                "batch_size": job.batch_size,
                "fanouts": FANOUTS,
                "relation_fanouts": RELATION_FANOUTS,
                "feature_width": FEATURE_WIDTH,
                "one_batch_at_a_time": job.one_batch_at_a_time,
                "wide_ids": job.wide_ids,
            },
        });
        self.ask(message)
    }

    /// Sends one line to the script, and reads its reply.
    pub fn ask<T: DeserializeOwned>(&mut self, message: impl Display) -> Result<T> {
        let name = self.name;
        let (child, replies) = match &mut self.process {
            Some(process) => process,
            None => self.process.insert(self.start()?),
        };
        let stdin = child.stdin.as_mut().expect("stdin is piped");
        let mut line = String::new();
        let sent = stdin.write_all(format!("{message}\n").as_bytes());
        if sent.is_err() || replies.read_line(&mut line)? == 0 {
            anyhow::bail!("{name} ended without a reply, with {}", child.wait()?);
        }
        serde_json::from_str(&line).with_context(|| format!("{name} gave the reply {line:?}"))
    }

    fn start(&self) -> Result<(Child, BufReader<ChildStdout>)> {
        let python = self.python.context("the script has no interpreter")?;
        let scripts = self.run.options.cache.join("python");
        fs::create_dir_all(&scripts)?;
        for (name, source) in SCRIPTS.iter().chain([&EXAMPLE]) {
            fs::write(scripts.join(name), source)?;
        }
        let mut child = Command::new(python)
            .arg(scripts.join(self.name))
            // Scripts start with one thread, because OpenMP's thread pool does not survive a fork.
            .env("OMP_NUM_THREADS", "1")
            .envs([("DGLBACKEND", "pytorch"), ("PYTHONWARNINGS", "ignore")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot run {}", python.display()))?;
        let replies = BufReader::new(child.stdout.take().expect("stdout is piped"));
        Ok((child, replies))
    }
}

impl Drop for Script<'_> {
    fn drop(&mut self) {
        if let Some((child, _)) = &mut self.process {
            // `wait` closes the script's stdin first, which makes it exit.
            let _ = child.wait();
        }
    }
}

/// The scripts of the peers that sample: DGL and GraphBolt for blocks, and pyg-lib for subgraphs.
pub struct SamplingPeers<'a>(pub [Script<'a>; 2]);

impl<'a> SamplingPeers<'a> {
    /// Both scripts, with the interpreters that the command line gave.
    pub fn new(run: &'a Run) -> Self {
        Self([
            Script::new(run, run.options.dgl_python.as_ref(), "dgl_sampling.py"),
            Script::new(run, run.options.pyg_python.as_ref(), "pyg_sampling.py"),
        ])
    }

    /// The script that samples in `layout`.
    pub fn of(&mut self, layout: Layout) -> &mut Script<'a> {
        &mut self.0[usize::from(layout != Layout::Blocks)]
    }
}

/// Prints a row for each setting that `scripts` tried in their searches.
pub fn print_settings(title: &'static str, scripts: &[Script]) {
    let columns = [
        "Row",
        "Peer",
        "Setting",
        "Edges a batch",
        "ms a batch",
        "M edges/s",
    ];
    let mut table = Table::new(title, columns);
    for (row, trial) in scripts.iter().flat_map(|script| &script.tried) {
        table.row([
            row,
            &trial.peer,
            &trial.setting,
            &figure(trial.timing.items),
            &figure(trial.timing.milliseconds()),
            &figure(trial.timing.rate()),
        ]);
    }
}
