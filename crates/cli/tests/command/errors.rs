//! Bad input ends in a message on stderr and a failing exit status. The readers' own tests have
//! the many ways in which a file can be bad.

use test_support::npy;

use crate::scratch::Scratch;

#[test]
fn a_bad_option_is_named() {
    let scratch = Scratch::new();
    for (options, words) in [
        ("--fanouts -2", ["--fanouts", "is -2"]),
        ("--fanouts 10,-2", ["hop 1", "is -2"]),
        ("--fanouts 10,,5", ["hop 1", "15,10,5"]),
        (
            "--fanouts 1000000000000 --replace",
            ["fanouts[0]", "1000000000000"],
        ),
        ("--batch-size 0", ["--batch-size", "at least 1"]),
        ("--epochs -1", ["--epochs", "at least 1"]),
        ("--threads 0", ["--threads", "at least 1"]),
        ("--threads 1000000", ["--threads", "1000000"]),
        ("--layout tree", ["tree", "subgraph"]),
        ("--labor --replace", ["--labor", "--replace"]),
        ("--layer-dependency", ["required", "--labor"]),
        ("--force", ["required", "--out"]),
        ("--out edges.txt", ["cannot create", "edges.txt"]),
    ] {
        scratch.fails(&format!("sample edges.txt {options}"), &words);
    }
}

#[test]
fn a_huge_fanout_without_replacement_takes_every_neighbour() {
    let scratch = Scratch::new();
    let totals = scratch.json("sample edges.txt --fanouts 4294967297");
    assert_eq!(totals["edges"], crate::scratch::edges().len());
}

#[test]
fn a_bad_file_is_named_with_the_place_and_the_value() {
    let scratch = Scratch::new();
    let array = npy::edge_index("<i8", &[0, 1], &[1, 0]);
    scratch.write("short.npy", &array[..array.len() - 8]);
    scratch.write("huge.txt", "0 1\n1.23E+15 1\n");
    scratch.write("rows/indptr.npy", npy::list("<i8", &[0, 2, 1, 2]));
    scratch.write("rows/indices.npy", npy::list("<i8", &[0, 1]));
    for (graph, words) in [
        ("missing.txt", ["missing.txt", "os error"]),
        ("short.npy", ["short.npy", "truncated"]),
        ("huge.txt", ["huge.txt: line 2", "1.23E+15"]),
        ("rows", ["indptr.npy: index 2", "1 is less than the 2"]),
    ] {
        scratch.fails(&format!("info {graph}"), &words);
        scratch.fails(&format!("sample {graph} --json --out out"), &words);
    }
    scratch.write("seeds.txt", "1\n300\n");
    scratch.fails(
        "sample edges.txt --seeds seeds.txt --out out",
        &["seeds.txt: line 2", "0..300"],
    );
    scratch.write("ratings.csv", "0,1,4\n1,2,-10\n");
    scratch.fails(
        "sample ratings.csv --weighted --out out",
        &["ratings.csv: line 2", "-10"],
    );
    assert!(!scratch.path("out").exists());
}
