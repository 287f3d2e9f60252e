//! Runs the benchmark on its tiny graph, to show that it still works. No time is judged.

use std::process::{Command, Output};

fn benches(arguments: &[&str]) -> Output {
    let cache = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_benches"));
    command
        .args(arguments)
        .arg("--quick")
        .arg("--cache")
        .arg(cache.path())
        .output()
        .unwrap()
}

/// The names of the rows that a successful run prints.
fn rows(arguments: &[&str]) -> Vec<String> {
    let output = benches(arguments);
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let report = String::from_utf8(output.stdout).unwrap();
    let names = report
        .lines()
        .filter_map(|line| line.strip_prefix("| ")?.split(' ').next());
    names
        .filter(|name| name.contains('/'))
        .map(String::from)
        .collect()
}

#[test]
fn a_quick_run_prints_every_table() {
    let rows = rows(&["--large", "--beyond-memory"]);
    for row in [
        "floor/all-threads",
        "weighted/workers-1",
        "blocks-links-excluded/loader",
        "blocks-labor/loader",
        "subgraph-many-relations/loader",
        "sampler/node2vec-0.25-4-80",
        "sampler/hgt-1024-4",
        "append/reference",
        "memory/subgraph",
        "large/blocks",
        "store/beyond-memory",
        "shape/shuffled-edges/blocks",
        "shape/batch-of-1/subgraph",
        "op/sample-biased",
    ] {
        assert!(
            rows.iter().any(|found| found == row),
            "{row} is not in {rows:?}"
        );
    }
}

#[test]
fn filters_select_rows() {
    assert_eq!(
        rows(&["blocks/loader", "floor/one"]),
        ["floor/one-thread", "blocks/loader"]
    );
}

#[test]
fn a_filter_that_selects_nothing_is_an_error() {
    let output = benches(&["no-such-row"]);
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("no-such-row"));
}
