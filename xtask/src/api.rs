//! `cargo xtask api`: lists the public API, so that every change to it shows in a diff.

mod released;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::Value;
use xshell::{Shell, cmd};

use crate::cuda_tests::CLI;
use crate::shared::{Executable, executables, python_env, target_dir};

const FOLDER: &str = "docs/api";
const READERS: [&str; 2] = ["beautifulsoup4==4.15.0", "griffe==2.4.1"];

#[derive(clap::Args)]
pub struct Options {
    /// Leave the committed listings alone, and fail unless they are current.
    #[arg(long)]
    pub check: bool,

    /// Only record the names in the committed listings as released. Run this at a release.
    #[arg(long, conflicts_with = "check")]
    pub release: bool,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    if options.release {
        return released::record(sh, FOLDER);
    }
    let python = python_env(sh, "api", &READERS)?.join("bin/python");
    build_docs(sh)?;
    let pages = target_dir().join("doc/graph_sampling");
    let listings = [
        (
            "rust.txt",
            cmd!(sh, "{python} xtask/api/list_rust.py {pages}").read()?,
        ),
        (
            "python.txt",
            cmd!(sh, "{python} xtask/api/list_python.py crates/python/python").read()?,
        ),
        ("cli.txt", command_line(sh)?),
    ];
    let mut is_current = true;
    for (name, listing) in listings {
        let (path, listing) = (
            Path::new(FOLDER).join(name),
            format!("{}\n", listing.trim()),
        );
        if !options.check {
            sh.write_file(path, listing)?;
        } else if sh.read_file(&path)? != listing {
            let diff = cmd!(sh, "git --no-pager diff --no-index -- {path} -");
            diff.stdin(listing).ignore_status().run()?;
            is_current = false;
        }
    }
    ensure!(
        is_current,
        "the public API has changed. If that is intended, run `cargo xtask api` and commit {FOLDER}"
    );
    released::check(sh, FOLDER)
}

/// Runs rustdoc on everything, and fails on a warning.
fn build_docs(sh: &Shell) -> Result<()> {
    let doc = cmd!(
        sh,
        "cargo doc --locked --workspace --all-features --no-deps"
    );
    Ok(doc.env("RUSTDOCFLAGS", "-D warnings").run()?)
}

/// Each command's usage, its flags with their defaults and choices, and the keys of its JSON.
fn command_line(sh: &Shell) -> Result<String> {
    // The tests use the same build, so nothing is compiled again.
    let build = cmd!(sh, "cargo test --locked --workspace --no-run");
    let program = Executable::take(&mut executables(build)?, CLI)?.path;
    let folder = tempfile::tempdir()?;
    let _inside = sh.push_dir(folder.path());
    // The graph has edge types and features, so that every JSON key has a value.
    sh.write_file("edges.txt", "0 1 0\n1 2 1\n")?;
    let header = "{'descr':'|u1','fortran_order':False,'shape':(3,)}\n";
    let npy = [
        b"\x93NUMPY\x01\0",
        &[header.len() as u8, 0][..],
        header.as_bytes(),
        &[0; 3],
    ];
    sh.write_file("x.npy", npy.concat())?;

    let mut listing = String::new();
    for (command, arguments) in [
        (
            "convert",
            &[
                "edges.txt",
                "store",
                "--columns=src,dst,type",
                "--node-features=x=x.npy",
            ][..],
        ),
        ("info", &["store"]),
        ("sample", &["store", "--out=batches"]),
        ("verify", &["store"]),
        ("walk", &["store", "--length=1"]),
        ("append", &["store", "edges.txt", "--columns=src,dst,type"]),
        ("doctor", &[]),
    ] {
        writeln!(listing, "\n# {command}")?;
        let help = cmd!(sh, "{program} {command} -h").read()?;
        for line in help.lines().map(str::trim) {
            if line.starts_with("Usage:") || line.starts_with("--") {
                let flag = line.split("  ").next().unwrap_or(line);
                let values = line.find("[default: ").map_or("", |at| &line[at..]);
                writeln!(listing, "{}", format!("{flag} {values}").trim_end())?;
            }
        }
        if !help.contains("--json") {
            continue;
        }
        let json = cmd!(sh, "{program} {command} {arguments...} --json").read()?;
        let mut keys = BTreeSet::new();
        collect_keys("json", &serde_json::from_str(&json)?, &mut keys);
        keys.iter().try_for_each(|key| writeln!(listing, "{key}"))?;
    }
    Ok(listing)
}

fn collect_keys(path: &str, value: &Value, keys: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Object(fields) => {
            let fields = fields.iter();
            return fields
                .for_each(|(key, value)| collect_keys(&format!("{path}.{key}"), value, keys));
        }
        Value::Array(items) => {
            return items
                .iter()
                .for_each(|item| collect_keys(&format!("{path}[]"), item, keys));
        }
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "text",
    };
    keys.insert(format!("{path}: {kind}"));
}
