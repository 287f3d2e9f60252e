//! `convert --memory` writes the store that `convert` does, and limits on memory give errors.

use std::fmt::Write;

use rand::RngExt;
use test_support::npy;

use crate::scratch::Scratch;

/// Enough for several windows, and for every list to reach its file, with the least memory.
const EDGES: usize = 150_000;
const NODES: i64 = 5000;

fn rows(line: impl Fn(usize, i64, i64) -> String) -> String {
    let mut random = test_support::random(5);
    (0..EDGES).fold(String::new(), |mut text, edge| {
        let hub = random.random_range(1..=NODES) * i64::from(edge % 3 > 0) + 1;
        let [src, dst] = [NODES, hub.min(NODES)].map(|bound| random.random_range(0..bound));
        writeln!(text, "{}", line(edge, src, dst)).unwrap();
        text
    })
}

#[track_caller]
fn assert_same_store(scratch: &Scratch, arguments: &str) {
    scratch.run(&format!("convert {arguments} in-memory --force"));
    scratch.run(&format!(
        "convert {arguments} on-disk --force --memory 16MiB"
    ));
    assert!(
        scratch.files("in-memory") == scratch.files("on-disk"),
        "{arguments}"
    );
}

#[test]
fn every_kind_of_file_gives_the_same_store() {
    let scratch = Scratch::new();
    scratch.write(
        "values",
        rows(|edge, src, dst| format!("{src},{dst},{},{edge}.5,t{}", edge % 7, edge % 3)),
    );
    scratch.write(
        "sorted",
        rows(|edge, src, _| format!("{src} {}", edge / 40)),
    );
    scratch.write(
        "late-name",
        rows(|edge, src, dst| format!("{src} {}{dst}", ["", "n"][edge * 3 / EDGES / 2])),
    );
    scratch.write(
        "sparse",
        rows(|_, src, dst| format!("{} {}", src << 33, dst << 33)),
    );
    scratch.write("array", npy::edge_index("<i4", &[3, 1, 2], &[2, 2, 0]));
    let ids = Vec::from_iter((0..NODES).rev());
    scratch.write("ids.npy", npy::list("<i8", &ids));
    for arguments in [
        "values --columns src,dst,weight,time,type --undirected",
        "values --columns src,dst,weight --bipartite --undirected",
        "sorted --node-features x=ids.npy --feature-ids ids.npy",
        "late-name",
        "sparse",
        "array --num-nodes 9",
    ] {
        assert_same_store(&scratch, arguments);
    }
    assert_same_store(&Scratch::new(), "/dev/null");
    scratch.fails(
        "convert on-disk copy --memory 1G",
        &["sorted already", "--mmap"],
    );
    scratch.fails("convert array copy --memory 1M", &["--memory", "16 MiB"]);
    scratch.fails(
        "convert array copy --memory 20M --num-nodes 9000000",
        &["9000000 nodes needs", "MiB"],
    );
}

#[test]
fn tables_give_the_same_store() {
    let scratch = Scratch::new();
    let nodes = String::from_iter(
        (0..NODES)
            .rev()
            .map(|id| format!("{id},{id},{}\n", ["", "1"][usize::from(id < 9)])),
    );
    scratch.write("nodes.csv", format!("id,at,boss\n{nodes}"));
    scratch.write(
        "edges.csv",
        format!(
            "a,b,at\n{}",
            rows(|edge, src, dst| format!("{src},k{dst},{edge}"))
        ),
    );
    let description = r#"
        nodes.n = { table = "nodes.csv", id = "id", time = "at", features = ["at", "id"] }
        nodes.k = {}
        edges.boss = { foreign_key = "boss", src_type = "n", dst_type = "n", reverse = "staff" }
        [edges.e]
        table = "edges.csv"
        src = "a"
        dst = "b"
        src_type = "n"
        dst_type = "k"
        weight = "at"
        time = "at"
        features = ["at"]
    "#;
    scratch.write("graph.toml", format!("{description}reverse = 'back'"));
    assert_same_store(&scratch, "graph.toml");
    let back =
        "[edges.back]\ntable = 'edges.csv'\nsrc = 'b'\ndst = 'a'\nsrc_type = 'k'\ndst_type = 'n'";
    scratch.write("graph.toml", format!("{description}{back}"));
    scratch.fails(
        "convert graph.toml other --memory 1G",
        &["\"back\" is the reverse"],
    );
}

#[test]
fn an_empty_relation_and_its_reverse_give_the_same_store() {
    let scratch = Scratch::new();
    scratch.write("none.csv", "a,b\n");
    scratch.write(
        "none.toml",
        "nodes.n = {}\nedges.e = { table = 'none.csv', src = 'a', dst = 'b', reverse = 'r' }",
    );
    assert_same_store(&scratch, "none.toml");
}

#[test]
#[cfg(target_os = "linux")]
fn running_out_of_addresses_is_an_error() {
    let scratch = Scratch::new();
    let page = "a/long/path/".repeat(12);
    scratch.write(
        "names",
        rows(|edge, src, _| format!("{page}{edge},{page}x{edge}/{src}")),
    );
    let mut outcomes = Vec::new();
    for megabytes in (60..=260).step_by(25) {
        let limits = format!("ulimit -c 0; ulimit -v {}", megabytes << 10);
        let output = scratch.limited("info names --header=false", &limits);
        assert!(
            matches!(output.status.code(), Some(0 | 1)),
            "{megabytes} MB: {output:?}"
        );
        outcomes.push(String::from_utf8_lossy(&output.stderr).contains("ulimit -v allows"));
    }
    assert!(outcomes.contains(&true), "{outcomes:?}");
}
