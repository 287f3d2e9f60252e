//! `--out` never mixes runs, and replaces one only when told to.

use std::fs;

use crate::scratch::Scratch;

/// A run that writes three batches.
const SAMPLE: &str = "sample edges.txt --batch-size 100 --out new/out";

#[test]
fn the_same_command_can_be_repeated_resumed_and_extended() {
    let scratch = Scratch::new();
    scratch.run(SAMPLE);
    let whole = scratch.files("new/out");
    scratch.run(SAMPLE);
    assert!(scratch.files("new/out") == whole);

    // A killed run leaves such a partial file.
    fs::remove_file(scratch.path("new/out/batch-000002.npz")).unwrap();
    scratch.write("new/out/.partial-batch-x1y2z3", "half");
    scratch.run(SAMPLE);
    assert!(scratch.files("new/out") == whole);

    scratch.run(&format!("{SAMPLE} --epochs 2"));
    assert_eq!(scratch.files("new/out").len(), 6);
}

#[test]
fn another_run_is_refused_and_changes_nothing() {
    let scratch = Scratch::new();
    scratch.run(&format!("{SAMPLE} --epochs 2"));
    let before = scratch.files("new/out");
    scratch.fails(SAMPLE, &["batch-000005.npz", "--force"]);
    let reseeded = format!("{SAMPLE} --epochs 3 --seed 1");
    scratch.fails(&reseeded, &["batch-000000.npz", "--force"]);
    let impossible = format!("{SAMPLE} --force --replace --fanouts 1000000000000");
    scratch.fails(&impossible, &["fanout"]);
    assert!(scratch.files("new/out") == before);

    fs::remove_file(scratch.path("new/out/batch-000000.npz")).unwrap();
    scratch.fails(&reseeded, &["not all the batches", "--force"]);
    assert_eq!(scratch.files("new/out").len(), 5);
}

#[test]
fn force_replaces_batches_and_nothing_else() {
    let scratch = Scratch::new();
    scratch.run(&format!("{SAMPLE} --epochs 2 --seed 1"));
    scratch.run("sample edges.txt --batch-size 100 --out expected");
    for folder in ["new/out", "expected"] {
        scratch.write(&format!("{folder}/batch-1.npz"), "the user's own");
    }
    scratch.run(&format!("{SAMPLE} --force"));
    assert!(scratch.files("new/out") == scratch.files("expected"));
}

#[test]
fn an_empty_input_replaces_no_batches_and_no_store() {
    let scratch = Scratch::new();
    scratch.run(SAMPLE);
    scratch.run("convert edges.txt store");
    let before = [scratch.files("new/out"), scratch.files("store")];
    scratch.write("empty.txt", "");
    scratch.write("header.csv", "source,target\n");
    for input in ["empty.txt", "header.csv", "empty.txt --num-nodes 5"] {
        scratch.fails(&format!("sample {input} --out new/out --force"), &["empty"]);
        scratch.fails(&format!("convert {input} store --force"), &["empty"]);
    }
    scratch.fails(&format!("{SAMPLE} --force --seeds empty.txt"), &["empty"]);
    assert!([scratch.files("new/out"), scratch.files("store")] == before);

    scratch.run_with_note("sample edges.txt --seeds empty.txt --out other", "no seed");
    for _ in 0..2 {
        scratch.run("convert empty.txt empty-store --force");
    }
}
