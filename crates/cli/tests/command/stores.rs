//! `convert`, and the other commands on stores.

use graph_sampling::io::{IdTable, StoreWriter};
use graph_sampling::{Cpu, Graph, Result};
use serde_json::json;
use test_support::npy;

use crate::checker::member;
use crate::scratch::{NODES, Scratch, edges};

#[test]
fn a_store_gives_the_batches_of_its_file() {
    let scratch = Scratch::new();
    let report = scratch.json("convert edges.txt store --weighted");
    let bytes: usize = scratch.files("store").values().map(Vec::len).sum();
    assert_eq!(
        [&report["nodes"], &report["edges"], &report["bytes"]],
        [&json!(NODES), &json!(edges().len()), &json!(bytes)]
    );
    assert_eq!(
        scratch.json("info store --mmap"),
        scratch.json("info edges.txt --columns src,dst,weight")
    );
    assert!(scratch.run("info store").contains("with weights"));
    scratch.run("convert store copy");
    scratch.run("convert store bare --weighted=false");
    for options in ["", "--layout subgraph --shuffle"] {
        let batches = |graph| {
            scratch.run(&format!(
                "sample {graph} {options} --batch-size 100 --out out --force"
            ));
            scratch.files("out")
        };
        let (uniform, weighted) = (batches("edges.txt"), batches("edges.txt --weighted"));
        assert!(uniform != weighted);
        for graph in ["store", "store --mmap --weighted", "copy"] {
            assert!(batches(graph) == weighted, "{graph}");
        }
        assert!(batches("store --weighted=false") == uniform && batches("bare") == uniform);
    }
}

#[test]
fn a_store_can_be_converted_onto_itself() {
    let scratch = Scratch::new();
    scratch.run("convert edges.txt store --weighted");
    let before = scratch.files("store");
    scratch.fails("convert store store", &["store", "--force"]);
    // Windows does not replace a store that is mapped.
    for options in ["", if cfg!(windows) { "" } else { "--mmap" }] {
        scratch.run(&format!("convert store ./store/. --force {options}"));
        assert!(scratch.files("store") == before);
    }
}

#[test]
fn a_taken_name_is_refused_before_anything_is_read() {
    let scratch = Scratch::new();
    for out in [".", "edges.txt"] {
        scratch.fails(&format!("convert missing.txt {out} --force"), &["no store"]);
    }
    scratch.fails("convert missing.txt store", &["missing.txt"]);
    scratch.fails("sample edges.txt --mmap", &["--mmap", "convert"]);
    assert!(scratch.files(".").keys().eq(["edges.txt"]));
}

/// A table whose row `n` is `[n, -n]`.
fn numbered_rows(rows: i64) -> Vec<u8> {
    let values = Vec::from_iter((0..rows).flat_map(|row| [row, -row]));
    npy::raw(
        "<i2",
        &format!("({rows}, 2)"),
        false,
        &npy::encode("<i2", &values),
    )
}

#[test]
fn attached_features_come_out_with_their_nodes() {
    let scratch = Scratch::new();
    scratch.write("x.npy", numbered_rows(NODES));
    scratch.write("y.npy", npy::list(">i8", &Vec::from_iter(1..=NODES)));
    scratch.run("convert edges.txt store --node-features x=x.npy --node-features ../y=y.npy");
    assert!(scratch.run("info store").contains("\"x\" of width 2"));
    assert_eq!(
        scratch.json("info store")["node_types"][0]["features"],
        json!([{"name": "x", "width": 2}, {"name": "../y", "width": 1}])
    );
    scratch.run("sample store --mmap --batch-size 200 --out out");
    let batch = &scratch.files("out")["batch-000001.npz"];
    let nodes = member::<i64>(batch, "nodes");
    let x = nodes.iter().flat_map(|&node| [node as i16, -node as i16]);
    assert_eq!(member::<i16>(batch, "node_features_0"), Vec::from_iter(x));
    let y = nodes.iter().map(|node| node + 1);
    assert_eq!(member::<i64>(batch, "node_features_1"), Vec::from_iter(y));

    scratch.write("more.npy", numbered_rows(NODES + 1));
    for (options, words) in [
        ("x=more.npy", ["more.npy has 301 rows", "--num-nodes 301"]),
        ("x.npy", ["a name and a file", "x=features.npy"]),
        ("x=edges.txt", ["edges.txt", ".npy"]),
        ("x=x.npy --node-features x=y.npy", ["two tables", "\"x\""]),
        ("x=x.npy --node-type user", ["--node-type", "\"user\""]),
    ] {
        scratch.fails(
            &format!("convert edges.txt other --node-features {options}"),
            &words,
        );
    }
}

fn write_library(scratch: &Scratch) -> Result<u64> {
    let graph = Graph::builder(&Cpu::new())
        .node_type("author", 3)
        .node_type("paper/", 2)
        .relation(("author", "writes", "paper/"), [2u64, 0, 1], [1, 1, 0])
        .reverse("writes", "written by")
        .build()?;
    StoreWriter::new(scratch.path("library"))
        .id_table(
            "author",
            &IdTable::from_names(["ada", "007", "zoë"]).unwrap(),
        )
        .id_table(
            "paper/",
            &IdTable::from_integers([5, 1_000_000_000_000_000])?,
        )
        .write(&graph)
}

#[test]
fn a_heterogeneous_store_is_described_and_sampled_by_its_own_ids() {
    let scratch = Scratch::new();
    write_library(&scratch).unwrap();
    let info = scratch.json("info library");
    assert_eq!([&info["nodes"], &info["edges"]], [5, 6]);
    assert_eq!(
        info["node_types"][1],
        json!({"name": "paper/", "nodes": 2, "has_id_table": true, "has_times": false, "features": []})
    );
    let relation = json!({
        "name": "written by", "src_type": "paper/", "dst_type": "author", "edges": 3, "max_in_degree": 1,
        "has_weights": false, "has_mask": false, "has_times": false, "num_edge_types": null, "features": [],
    });
    assert_eq!(info["relations"][1], relation);
    assert!(
        scratch
            .run("info library")
            .contains("\"writes\" from \"author\" to \"paper/\"")
    );

    scratch.fails("sample library", &["2 node types", "--node-type"]);
    scratch.fails(
        "sample library --node-type venue",
        &["\"venue\"", "\"author\""],
    );
    scratch.write("seeds.txt", "1000000000000000");
    let totals = scratch.json("sample library --node-type paper/ --seeds seeds.txt --fanouts -1,-1 --layout subgraph --out out");
    assert_eq!(totals["edges"], 4);
    let batch = &scratch.files("out")["batch-000000.npz"];
    for (name, values) in [
        ("type0_nodes", &[2, 0][..]),
        ("type0_counts", &[0, 2, 2]),
        ("type0_ids_offsets", &[0, 4, 7]),
        ("type1_nodes", &[1]),
        ("type1_ids", &[1_000_000_000_000_000]),
        ("relation0_src_0", &[0, 1]),
        ("relation0_edge_ids_0", &[0, 1]),
        ("relation1_src_0", &[]),
        ("relation1_dst_1", &[0, 1]),
    ] {
        assert_eq!(member::<i64>(batch, name), values, "{name}");
    }
    assert_eq!(member::<u8>(batch, "type0_ids"), "zoëada".as_bytes());
}

#[test]
fn features_of_named_nodes_need_their_ids() {
    let scratch = Scratch::new();
    write_library(&scratch).unwrap();
    scratch.write("x.npy", numbered_rows(3));
    let convert = "convert library library --force --node-type author --node-features x=x.npy";
    scratch.fails(convert, &["--feature-ids"]);
    let convert = format!("{convert} --feature-ids ids.txt");
    for (ids, word) in [
        ("zoë\nada\n", "lacks \"007\""),
        ("zoë\nada\n007\neve\n", "without an edge"),
        ("zoë\nada\nzoë\n", "row 0 and row 2"),
    ] {
        scratch.write("ids.txt", ids);
        scratch.fails(&convert, &["ids.txt", word]);
    }
    scratch.write("ids.txt", "zoë\nada\n007\n");
    scratch.run(&convert);
    scratch.run("sample library --node-type author --out out");
    let batch = &scratch.files("out")["batch-000000.npz"];
    assert_eq!(member::<u8>(batch, "type0_ids"), "ada007zoë".as_bytes());
    assert_eq!(
        member::<i16>(batch, "type0_node_features_0"),
        [1, -1, 2, -2, 0, 0]
    );
}

#[test]
fn the_advice_for_features_of_ids_from_1_works() {
    let scratch = Scratch::new();
    scratch.write("one.txt", "1 2\n2 3\n");
    scratch.write("x.npy", numbered_rows(3));
    let convert = "convert one.txt store --node-features x=x.npy";
    scratch.fails(convert, &["node 0", "--named-ids"]);
    let convert = format!("{convert} --feature-ids ids.txt");
    scratch.write("ids.txt", "1\n2\n3\n4\n");
    scratch.fails(&convert, &["line 4", "--num-nodes"]);
    scratch.write("ids.txt", "1\n2\n3\n");
    scratch.fails(&convert, &["lacks \"0\"", "--named-ids"]);
    assert_eq!(scratch.json(&format!("{convert} --named-ids"))["nodes"], 3);
}

#[test]
fn a_file_of_the_wrong_kind_is_named_as_such() {
    let scratch = Scratch::new();
    scratch.write("edges.txt", "0 1\n1 2\n2 0\n");
    scratch.run("convert edges.txt store");
    scratch.fails("info store/manifest.json", &["store's folder"]);
    scratch.fails(
        "convert edges.txt other --node-features x=edges.txt",
        &["only a .npy"],
    );
    scratch.fails("sample store --seeds 42", &["--seeds file", "42"]);
}

#[test]
fn verify_names_a_damaged_file() {
    let scratch = Scratch::new();
    scratch.run("convert edges.txt store");
    assert_eq!(scratch.json("verify store")["has_checksums"], true);
    let name = "relation-0-sources.npy";
    let mut bytes = scratch.files("store").remove(name).unwrap();
    bytes[200] ^= 1;
    std::fs::remove_file(scratch.path("store").join(name)).unwrap();
    scratch.write(&format!("store/{name}"), bytes);
    scratch.fails("verify store", &[name, "checksum"]);
    scratch.fails("verify edges.txt", &["not a store"]);
}
