//! `graph-sampling walk`.

use std::collections::{BTreeSet, HashSet};
use std::fs;

use test_support::frequencies::assert_distribution;
use test_support::npy;

use crate::scratch::{NODES, Scratch, assert_failure, edges, weight};

/// The lines of the text that the command writes for these arguments.
fn written(scratch: &Scratch, arguments: &str) -> Vec<Vec<String>> {
    scratch.run(&format!("walk {arguments} --out walks.txt"));
    let text = fs::read_to_string(scratch.path("walks.txt")).unwrap();
    Vec::from_iter(
        text.lines()
            .map(|line| line.split(' ').map(String::from).collect()),
    )
}

#[test]
fn text_and_npy_have_the_same_walks_along_edges() {
    let (scratch, arguments) = (
        Scratch::new(),
        "edges.txt --length 6 --walks-per-node 2 --weighted",
    );
    let eligible = edges()
        .into_iter()
        .enumerate()
        .filter(|it| weight(it.0) > 0.0);
    let (eligible, mut cells) = (
        HashSet::<(i64, i64)>::from_iter(eligible.map(|it| it.1)),
        Vec::new(),
    );
    let (lines, mut steps) = (written(&scratch, arguments), 0);
    for (number, line) in (0..).zip(&lines) {
        let mut walk = Vec::from_iter(line.iter().map(|it| it.parse::<i64>().unwrap()));
        let last = walk[walk.len() - 1];
        assert_eq!(walk[0], number % NODES);
        assert!(walk.windows(2).all(|it| eligible.contains(&(it[0], it[1]))));
        assert!(walk.len() == 7 || eligible.iter().all(|it| it.0 != last));
        steps += walk.len() - 1;
        walk.resize(7, last);
        cells.extend(walk);
    }
    let report = scratch.json(&format!("walk {arguments} --out walks.npy"));
    assert_eq!(
        (&report["walks"], &report["steps"]),
        (&600.into(), &steps.into())
    );
    assert!(report["seconds"].as_f64().unwrap() > 0.0);
    let file = fs::read(scratch.path("walks.npy")).unwrap();
    assert!(file.ends_with(&npy::encode("<i8", &cells)));
    assert!(String::from_utf8_lossy(&file[..128]).contains("(600, 7"));
}

#[test]
fn only_the_random_seed_changes_the_walks() {
    let scratch = Scratch::new();
    let [one, three, other] = ["--threads 1", "--threads 3", "--seed 1"].map(|option| {
        written(
            &scratch,
            &format!("edges.txt --length 9 --p 2 --q 0.5 {option}"),
        )
    });
    assert!(one == three && one != other);
}

#[test]
fn walks_have_the_ids_of_the_file_and_the_bias_of_node2vec() {
    let scratch = Scratch::new();
    scratch.write(
        "named.csv",
        "src,dst\nann,bob\nbob,ann\nbob,cy\ncy,ann\nbob,dé\n",
    );
    scratch.write("starts.txt", "ann\n");
    let arguments = "named.csv --length 2 --starts starts.txt --walks-per-node 20000 --p 2 --q 0.5";
    assert_distribution(
        written(&scratch, arguments)
            .into_iter()
            .map(|walk| walk.join(" ")),
        [("ann", 1.0), ("cy", 2.0), ("dé", 4.0)]
            .map(|(end, odds)| (format!("ann bob {end}"), odds / 7.0)),
    );
    scratch.run_with_note("walk named.csv --length 2 --out walks.npy", "node numbers");
}

#[test]
fn a_note_says_what_to_do_if_most_walks_end_early() {
    let scratch = Scratch::new();
    scratch.write("gaps.txt", "1 20\n20 30\n");
    scratch.run_with_note("walk gaps.txt --length 5", "add --undirected");
    let lines = written(&scratch, "gaps.txt --length 5 --undirected --named-ids");
    assert_eq!(Vec::from_iter(lines.iter().map(Vec::len)), [6; 3]);
}

#[test]
fn bad_input_is_named_and_an_old_file_is_kept() {
    let scratch = Scratch::new();
    scratch.write("walks.txt", "old");
    scratch.write("starts.txt", "5\n300\n");
    scratch.write("spaced.csv", "src,dst\nNew York,Rome\n");
    for (arguments, words) in [
        ("edges.txt --length 2 --p 0", &["p", "0"][..]),
        ("edges.txt --length 2 --q nan", &["q", "NaN"]),
        (
            "edges.txt --length 2 --starts starts.txt",
            &["starts.txt", "300"],
        ),
        ("edges.txt --length 18446744073709551615", &["steps"]),
        ("spaced.csv --length 2", &["New York"]),
    ] {
        scratch.fails(&format!("walk {arguments} --out walks.txt"), words);
    }
    scratch.fails(
        "walk edges.txt --length 2 --out walks.csv",
        &[".npy or .txt"],
    );
    scratch.fails(
        "walk edges.txt --length 2 --out edges.txt",
        &["would change the input"],
    );
    scratch.fails(
        "walk edges.txt --length 2 --out no/walks.txt",
        &["cannot write"],
    );
    if cfg!(unix) {
        let arguments = "walk edges.txt --length 80 --out walks.txt";
        let full_disk = scratch.limited(arguments, "trap '' XFSZ; ulimit -f 1");
        assert_failure(&full_disk, &["cannot write walks.txt"]);
    }
    let files = scratch.files("");
    let names = BTreeSet::from(["edges.txt", "spaced.csv", "starts.txt", "walks.txt"]);
    assert!(files.keys().eq(names) && files["walks.txt"] == b"old");
}

#[test]
fn an_empty_run_writes_a_new_file_but_replaces_none() {
    let scratch = Scratch::new();
    scratch.write("empty.txt", "");
    scratch.write("walks.txt", "old");
    for input in [
        "empty.txt",
        "empty.txt --num-nodes 5",
        "edges.txt --starts empty.txt",
    ] {
        scratch.fails(
            &format!("walk {input} --length 2 --out walks.txt"),
            &["empty", "walks.txt is not replaced"],
        );
    }
    scratch.run_with_note(
        "walk edges.txt --starts empty.txt --length 2 --out new.txt",
        "no start nodes",
    );
    let files = scratch.files("");
    assert!(files["walks.txt"] == b"old" && files["new.txt"].is_empty());
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs a GPU or `cargo xtask emulate`"]
fn cuda_writes_the_walks_that_the_cpu_does() {
    let scratch = Scratch::new();
    for options in ["", "--weighted --p 0.25 --q 4"] {
        let [cpu, cuda] = ["cpu", "cuda"].map(|backend| {
            written(
                &scratch,
                &format!("edges.txt --length 9 {options} --backend {backend}"),
            )
        });
        assert!(cpu.len() == NODES as usize && cpu == cuda);
    }
}
