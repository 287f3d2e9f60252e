//! Runs every command on random files and flags, valid and not. Each run must end in time with a
//! message or a result, and a valid file with valid flags must give the right result.
//!
//! `GRAPH_SAMPLING_STRESS_CASES` sets how many files are tried.

use std::fs::{self, File};
use std::process::Output;
use std::time::{Duration, Instant};

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::Value;
use test_support::{Random, npy, random};

use crate::checker::{Checker, Run};
use crate::scratch::{Scratch, assert_failure};

/// A time limit far above what any run here needs, even on a busy machine.
const HANG: Duration = Duration::from_secs(300);

const COUNTS: &[&str] = &[
    "1",
    "2",
    "7",
    "4097",
    "0",
    "-1",
    "1e3",
    "18446744073709551615",
    "x",
];
const FILES: &[&str] = &["seeds", "x.npy", "graph", "store", "missing", "."];
const OUTS: &[&str] = &[
    "new",
    "new",
    "new/deep",
    "store",
    "graph",
    "graph/inside",
    "seeds",
    ".",
];

/// Each flag and some of its values.
type Flags = &'static [(&'static str, &'static [&'static str])];
const READING: Flags = &[
    ("--json", &[]),
    ("--mmap", &[]),
    ("--undirected", &[]),
    ("--named-ids", &[]),
    ("--header", &["true", "false", "maybe"]),
    ("--skip-rows", COUNTS),
    (
        "--num-nodes",
        &[
            "40",
            "1000",
            "0",
            "3",
            "1000000000000000",
            "18446744073709551615",
        ],
    ),
    (
        "--columns",
        &[
            "dst,src",
            "src,dst,weight",
            "src,dst,time",
            "src,type,dst",
            "_,src,dst",
            "src",
            "src,src",
            "a",
            "",
        ],
    ),
];
const SAMPLE: Flags = &[
    (
        "--fanouts",
        &[
            "3",
            "0",
            "-1,-1",
            "2,2,2,2,2",
            "-2",
            "",
            "4294967296",
            "99999999999999999999",
        ],
    ),
    ("--batch-size", COUNTS),
    ("--threads", COUNTS),
    ("--seed", COUNTS),
    ("--epochs", &["1", "3", "0", "x"]),
    ("--seeds", FILES),
    ("--out", OUTS),
    ("--layout", &["blocks", "subgraph", "tree"]),
    ("--backend", &["cpu", "abacus"]),
    ("--node-type", &["node", "edge", ""]),
    ("--shuffle", &[]),
    ("--replace", &[]),
    ("--weighted", &[]),
    ("--force", &[]),
];
const CONVERT: Flags = &[
    (
        "--node-features",
        &[
            "x=x.npy",
            "../x=x.npy",
            "x=seeds",
            "x=graph",
            "x=store",
            "=",
            "x",
        ],
    ),
    ("--node-features", &["y=x.npy"]),
    ("--feature-ids", FILES),
    ("--node-type", &["node", "edge"]),
    ("--weighted", &[]),
    ("--force", &[]),
];

struct Case {
    scratch: Scratch,
    random: Random,
}

#[test]
fn random_files_and_flags_give_a_result_or_a_message() {
    let cases = std::env::var("GRAPH_SAMPLING_STRESS_CASES").map_or(40, |it| it.parse().unwrap());
    let mut worked = 0;
    for seed in 0..cases {
        println!("case {seed}");
        let (scratch, random) = (Scratch::new(), random(seed));
        let mut case = Case { scratch, random };
        let edges = case.write_files();
        case.check_sound_runs(edges);
        for round in 0..12 {
            if round >= 4 {
                case.damage_a_file();
            }
            worked += u64::from(case.run_at_random());
        }
    }
    assert!(
        (cases..11 * cases).contains(&worked),
        "{worked} runs worked"
    );
}

impl Case {
    fn one_of<T: Copy>(&mut self, items: &[T]) -> T {
        *items.choose(&mut self.random).unwrap()
    }

    /// Returns the edges of `graph`.
    fn write_files(&mut self) -> Vec<(i64, i64)> {
        let (nodes, len) = (self.one_of(&[1, 3, 40]), self.one_of(&[1, 3, 9, 200]));
        let mut node = || self.random.random_range(0..nodes);
        let mut edges = Vec::from_iter((0..len).map(|_| (node(), node())));
        edges[0].0 = nodes - 1;
        let format = self.random.random_range(0..5);
        if format == 0 || self.random.random() {
            edges.sort_by_key(|edge| edge.1);
        }
        let (src, dst): (Vec<_>, Vec<_>) = edges.iter().copied().unzip();
        let element = self.one_of(&["<i8", ">i4", "<u2", "|i1"]);
        let (comma, end) = (
            self.one_of(&[",", ";", "\t", " "]),
            self.one_of(&["\n", "\r\n"]),
        );
        let lines = |shift: i64, comma: &str| {
            let line = |(src, dst): &(i64, i64)| {
                format!("{}{comma}{}{comma}2{end}", src + shift, dst + shift)
            };
            String::from_iter(edges.iter().map(line))
        };
        match format {
            0 => {
                let start = |node| dst.partition_point(|&other| other < node) as i64;
                let offsets = Vec::from_iter((0..=nodes).map(start));
                self.scratch
                    .write("graph/indptr.npy", npy::list("<i4", &offsets));
                self.scratch
                    .write("graph/indices.npy", npy::list(element, &src));
            }
            1 => self
                .scratch
                .write("graph", npy::edge_index(element, &src, &dst)),
            2 => {
                let banner = "%%MatrixMarket matrix coordinate integer general";
                self.scratch.write(
                    "graph",
                    format!("{banner}\n{nodes} {nodes} {len}\n{}", lines(1, " ")),
                );
            }
            _ => {
                let top = self.one_of(&["", "# edges\n", "\u{feff}"]);
                self.scratch
                    .write("graph", format!("{top}{}", lines(0, comma)));
            }
        }
        self.scratch
            .write("x.npy", npy::list(element, &Vec::from_iter(0..nodes)));
        let seeds = (0..nodes).rev().map(|node| format!("{node}{end}"));
        self.scratch.write("seeds", String::from_iter(seeds));
        edges
    }

    fn check_sound_runs(&mut self, edges: Vec<(i64, i64)>) {
        let nodes = edges.iter().map(|edge| edge.0).max().unwrap() + 1;
        assert_eq!(
            self.scratch.json("convert graph store")["edges"],
            edges.len()
        );
        let graph = self.one_of(&["graph", "store", "store --mmap"]);
        assert_eq!(self.scratch.json(&format!("info {graph}"))["nodes"], nodes);
        let run = Run {
            fanouts: self.one_of(&[&[-1][..], &[0, 2], &[3, -1, 1], &[50]]),
            batch_size: self.one_of(&[1, 16, 1000]),
            subgraph: self.random.random(),
            replace: self.random.random(),
        };
        let arguments = format!("{graph} --seeds seeds --threads {}", self.one_of(&[1, 3]));
        let seeds =
            Checker::new(edges, |_| true).sample(&self.scratch, &arguments, run, nodes as usize);
        assert!(seeds.into_iter().eq((0..nodes).rev()));
    }

    fn damage_a_file(&mut self) {
        let name = self.one_of(&["graph", "graph", "store", "seeds", "x.npy"]);
        let mut path = self.scratch.path(name);
        if let Ok(entries) = fs::read_dir(&path) {
            let mut inside = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
            inside.sort();
            path = inside.choose(&mut self.random).unwrap().clone();
        }
        let Ok(mut bytes) = fs::read(&path) else {
            return;
        };
        let start = self.random.random_range(0..=bytes.len());
        let end = bytes.len().min(start + self.one_of(&[0, 1, 1, 4, 1 << 20]));
        let junk: [&[u8]; 11] = [
            b"",
            b"\0",
            b"\xff",
            b"-",
            b"\"",
            b"\n",
            b",",
            b"7",
            b"nan",
            b"ada",
            b"000000000000009",
        ];
        let junk = self.one_of(&junk);
        bytes.splice(start..end, junk.iter().copied());
        fs::write(path, bytes).unwrap();
    }

    /// Whether the run worked.
    fn run_at_random(&mut self) -> bool {
        let (name, flags) = self.one_of(&[
            ("info", READING),
            ("sample", SAMPLE),
            ("sample", SAMPLE),
            ("convert", CONVERT),
        ]);
        let graph = self.one_of(&[
            "graph", "graph", "graph", "store", "store", "seeds", "x.npy", ".",
        ]);
        let out = Some(self.one_of(OUTS)).filter(|_| name == "convert");
        let mut arguments = format!("{name} {graph} {}", out.unwrap_or(""));
        for _ in 0..self.random.random_range(0..4) {
            let flags = self.one_of(&[flags, flags, READING]);
            let (flag, values) = self.one_of(flags);
            arguments += &match values.choose(&mut self.random) {
                Some(value) => format!(" {flag}={value}"),
                None => format!(" {flag}"),
            };
        }
        println!("  {arguments}");
        let output = self.output_in_time(&arguments);
        if !output.status.success() {
            assert_failure(&output, &[]);
            return false;
        }
        if arguments.contains("--json") {
            let report: Value = serde_json::from_slice(&output.stdout).unwrap();
            assert!(report["edges"].is_u64());
        }
        if let Some(out) = out {
            self.scratch.run(&format!("info {out} --mmap"));
        }
        true
    }

    fn output_in_time(&self, arguments: &str) -> Output {
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| self.scratch.path(name));
        let mut command = self.scratch.command(arguments);
        command
            .stdout(File::create(&stdout).unwrap())
            .stderr(File::create(&stderr).unwrap());
        let (mut child, began) = (command.spawn().unwrap(), Instant::now());
        while child.try_wait().unwrap().is_none() {
            if began.elapsed() > HANG {
                child.kill().unwrap();
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Output {
            status: child.wait().unwrap(),
            stdout: fs::read(stdout).unwrap(),
            stderr: fs::read(stderr).unwrap(),
        }
    }
}
