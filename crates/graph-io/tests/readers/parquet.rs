use std::fs;

use graph_core::ErrorKind::{BadOption, BadWeight, Format};
use test_support::assert_error;

use crate::{EDGES, NAME, fixture, open, pairs, read, spelled, types, weights, whole_times};

#[test]
fn every_writer_gives_the_same_graph() {
    for writer in ["pandas", "polars", "duckdb", "int96_gzip", "v2_lz4"] {
        let path = fixture(&format!("{writer}.parquet"));
        let graph = open(&path, "--columns src,dst,weight,time,type").unwrap();
        assert_eq!(
            (graph.num_nodes, pairs(&graph)),
            (13, EDGES.to_vec()),
            "{writer}"
        );
        assert_eq!(weights(&graph), [0.5, 0.0, 2.0], "{writer}");
        assert_eq!(
            whole_times(&graph),
            [86_400, 1_706_702_400, -86_400],
            "{writer}"
        );
        assert_eq!(types(&graph), ["b", "a", "b"], "{writer}");
        assert_eq!(
            pairs(&open(&path, "--columns src,dst --named-ids").unwrap()),
            [(0, 1), (1, 2), (2, 2)]
        );
    }
}

#[test]
fn ids_of_any_type_keep_their_spelling() {
    let graph = open(
        fixture("odd.parquet"),
        "--columns _,src,dst,_,_,time,_,type --named-ids",
    )
    .unwrap();
    assert_eq!(spelled(&graph), "ada>18446744073709551615 007>1 ada>1");
    assert_eq!(whole_times(&graph), [172_800; 3]);
    assert_eq!(types(&graph), ["f0f1f2f3-f4f5-f6f7-f8f9-fafbfcfdfeff"; 3]);
}

#[test]
fn a_column_that_cannot_serve_is_an_error() {
    for (name, flags, kind, words) in [
        ("odd", "", Format, ["\"record\"", "--columns"]),
        ("odd", "--columns _,src,_,dst", Format, ["row 2", "null"]),
        ("odd", "--columns _,src,_,_,dst", Format, ["row 3", "2.5"]),
        (
            "odd",
            "--columns _,src,_,_,_,dst",
            Format,
            ["row 1", "date"],
        ),
        (
            "odd",
            "--columns _,src,dst,_,_,_,weight",
            BadWeight,
            ["row 2", "-10"],
        ),
        (
            "reversed",
            "",
            Format,
            ["\"src\" in column 2", "--columns dst,src"],
        ),
        (
            "reversed",
            "--columns dst,src,time",
            Format,
            ["column 3", "only"],
        ),
        (
            "indexed",
            "--weighted",
            Format,
            ["column 3", "only [\"a\", \"b\"]"],
        ),
        (
            "grouped",
            "",
            Format,
            [r#"["n", "m", "user", "item"]"#, "--columns"],
        ),
        (
            "grouped",
            "--columns src,dst,weight",
            Format,
            ["index", "every one"],
        ),
        (
            "grouped_ends",
            "",
            Format,
            [r#"["n", "m", "source", "target"]"#, "--columns"],
        ),
        (
            "grouped_ends",
            "--columns src,dst,_,_",
            Format,
            ["index", "in that order"],
        ),
        ("ranged", "", Format, ["\"user\"", "reset_index"]),
        (
            "brotli",
            "",
            Format,
            ["Brotli is not supported", "Zstandard"],
        ),
        ("pandas", "--header", BadOption, ["--header", "Parquet"]),
    ] {
        assert_error(
            open(fixture(&format!("{name}.parquet")), flags),
            kind,
            &[name, words[0], words[1]],
        );
    }
}

#[test]
fn an_index_is_read_where_the_file_has_it() {
    for (name, flags) in [
        ("grouped", "--columns _,_,src,dst"),
        ("grouped_ends", "--columns _,_,src,dst"),
        ("indexed", ""),
    ] {
        let graph = open(fixture(&format!("{name}.parquet")), flags).unwrap();
        assert_eq!(pairs(&graph), EDGES, "{name}");
    }
}

#[test]
fn any_partition_key_may_be_a_column_of_ids() {
    let folder = tempfile::tempdir().unwrap();
    let part = folder.path().join("user_id=1");
    fs::create_dir(&part).unwrap();
    fs::copy(fixture("indexed.parquet"), part.join("0.parquet")).unwrap();
    assert_error(open(&folder, ""), Format, &["[\"user_id\"]", "--columns"]);
    assert_eq!(pairs(&open(&folder, "--columns src,dst").unwrap()), EDGES);
}

#[test]
fn a_damaged_file_is_an_error() {
    let good = fs::read(fixture("v2_lz4.parquet")).unwrap();
    assert_error(
        read(&good[..good.len() - 9], ""),
        Format,
        &[NAME, "damaged"],
    );
    let refused = (4..good.len()).step_by(3).filter(|&at| {
        let mut damaged = good.clone();
        damaged[at] ^= 0x55;
        read(damaged, "--columns src,dst,weight,time,type").is_err()
    });
    assert!(refused.count() > good.len() / 10);
}

#[test]
fn parts_are_read_in_natural_order_without_hidden_files() {
    let folder = tempfile::tempdir().unwrap();
    let put = |name: &str, contents: &[u8]| {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    };
    let good = fs::read(fixture("int96_gzip.parquet")).unwrap();
    for name in ["part-2.parquet", "year=2024/part-0"] {
        put(name, &good);
    }
    for name in ["_SUCCESS", ".part-2.parquet.crc"] {
        put(name, b"");
    }
    assert_eq!(pairs(&open(&folder, "").unwrap()), EDGES.repeat(2));

    // Parts are compared with the first one, so the error shows which part was read second.
    put(
        "part-10.parquet",
        &fs::read(fixture("reversed.parquet")).unwrap(),
    );
    assert_error(
        open(&folder, "--columns src,dst"),
        Format,
        &["part-10.parquet: this part"],
    );
    put("edges.csv", b"0,1\n");
    assert_error(open(&folder, ""), Format, &["edges.csv", "name that file"]);
    put("src=5/part-0", &good);
    assert_error(open(&folder, ""), Format, &["partitioned by src"]);
    put("_delta_log/0.json", b"");
    assert_error(open(&folder, ""), Format, &["Delta"]);
}
