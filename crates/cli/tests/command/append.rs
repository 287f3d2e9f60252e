//! Appending files to a store.

use std::fs;

use graph_sampling::io::{Column, GraphFile, GraphReader, StoreAppender};
use graph_sampling::{Cpu, Graph, NeighborSampler};
use test_support::{host, npy};

use crate::scratch::{Scratch, edges, weight};

fn open(scratch: &Scratch) -> (GraphFile, Graph<Cpu, u32>) {
    let file = GraphReader::new()
        .mmap(!cfg!(windows))
        .read(scratch.path("store"))
        .unwrap();
    (file.clone(), file.into_graph(&Cpu::new()).unwrap())
}

fn ids(file: &GraphFile, node_type: &str) -> Vec<String> {
    let table = file.id_table_of(node_type).unwrap();
    Vec::from_iter((0..table.len()).map(|it| table.get(it).unwrap().into_owned()))
}

fn ends(graph: &Graph<Cpu, u32>, relation: &str) -> Vec<(u32, u32)> {
    let (sources, destinations) = graph.relation(relation).unwrap().edges().unwrap();
    host(&sources)
        .into_iter()
        .zip(host(&destinations))
        .collect()
}

/// A store of `first`, to which `second` has been appended with the same `options`.
fn grown(first: &str, second: &str, options: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("first.csv", first);
    scratch.write("second.csv", second);
    scratch.run(&format!("convert first.csv store {options}"));
    scratch.run(&format!("append store second.csv {options}"));
    scratch
}

#[test]
fn the_store_is_that_of_the_whole_list_and_readers_keep_the_old() {
    let scratch = Scratch::new();
    let line = |(edge, (from, to))| format!("{from} {to} {}\n", weight(edge));
    let lines = Vec::from_iter(edges().into_iter().enumerate().map(line));
    scratch.write("first.txt", lines[..1500].concat());
    scratch.write("second.txt", lines[1500..].concat());
    scratch.run("convert edges.txt whole --weighted");
    scratch.run("convert first.txt store --weighted");
    let sampler = NeighborSampler::new(&open(&scratch).1, [5, 5]);
    let before = host(sampler.sample(&[0, 1]).unwrap().edge_ids());
    let report = scratch.json("append store second.txt --weighted");
    assert_eq!(
        ["nodes", "new_nodes", "new_edges"].map(|it| report[it].as_u64().unwrap()),
        [300, 50, 503]
    );
    assert!(scratch.files("store") == scratch.files("whole"));
    assert_eq!(host(sampler.sample(&[0, 1]).unwrap().edge_ids()), before);
}

#[test]
fn old_ids_keep_their_numbers() {
    for (first, second, expected) in [
        (
            "src,dst\n9000000,5000000\n",
            "src,dst\n7,9000000\n",
            ["5000000", "9000000", "7"],
        ),
        (
            "src,dst\nbob,ada\n",
            "src,dst\nal,ada\n",
            ["bob", "ada", "al"],
        ),
        ("src,dst\nbob,ada\n", "src,dst\n7,7\n", ["bob", "ada", "7"]),
        (
            "src,dst\n1,0\n",
            "src,dst\n9000000,1\n",
            ["0", "1", "9000000"],
        ),
    ] {
        let (file, graph) = open(&grown(first, second, ""));
        assert_eq!(ids(&file, "node"), expected);
        assert_eq!(ends(&graph, "edge")[1].0, 2);
    }
    // On its own, the second file has so few edges that its ids would be renumbered.
    let scratch = grown("src,dst\n0,1\n", "src,dst\n0,1\n", "--num-nodes 3000000");
    scratch.write("third.csv", "src,dst\n2999999,1\n");
    scratch.run("append store third.csv");
    let (file, graph) = open(&scratch);
    assert!(file.id_table().is_none() && ends(&graph, "edge")[2] == (2_999_999, 1));
}

#[test]
fn an_undirected_store_keeps_its_twins() {
    let scratch = grown("src,dst\n0,1\n2,2\n", "src,dst\n3,3\n1,3\n", "--undirected");
    scratch.write("third.csv", "src,dst\n0,2\n");
    scratch.run("append store third.csv");
    let graph = open(&scratch).1;
    assert_eq!(
        ends(&graph, "edge"),
        [
            (0, 1),
            (2, 2),
            (1, 0),
            (3, 3),
            (1, 3),
            (3, 1),
            (0, 2),
            (2, 0)
        ]
    );
    for (edge, twin) in [(0, 2), (4, 5), (7, 6)] {
        let masked = graph
            .with_mask(Vec::from_iter((0..8).map(|it| it != edge)))
            .unwrap();
        let mask = masked
            .relation("edge")
            .unwrap()
            .edge_mask()
            .unwrap()
            .unwrap();
        let expected = Vec::from_iter((0..8).map(|it| it != edge && it != twin));
        assert_eq!(host(&mask.values::<bool>().unwrap()), expected);
    }
}

#[test]
fn sides_and_types_have_ids_of_their_own() {
    let options = "--bipartite --undirected --columns src,dst,type";
    let scratch = grown("a,b,c\n5,5,buy\n", "a,b,c\n6,5,view\n5,6,buy\n", options);
    scratch.write("third.csv", "a,b,c\n4,6,view\n");
    scratch.run("append store third.csv --columns src,dst,type");
    let (file, graph) = open(&scratch);
    assert_eq!(
        [ids(&file, "src").concat(), ids(&file, "dst").concat()],
        ["564", "56"]
    );
    assert_eq!(ends(&graph, "rev_edge"), [(0, 0), (0, 1), (1, 0), (1, 2)]);
    assert_eq!(
        file.edge_type_names_of("edge").unwrap().get(1).unwrap(),
        "view"
    );
    let types = graph
        .relation("edge")
        .unwrap()
        .edge_types()
        .unwrap()
        .unwrap();
    assert_eq!(host(&types.values::<i64>().unwrap()), [0, 1, 0, 1]);
}

#[test]
fn new_nodes_get_their_features() {
    let scratch = Scratch::new();
    scratch.write("first.csv", "src,dst\nbob,ada\n");
    scratch.write("second.csv", "src,dst\nal,ada\ncy,bob\n");
    let features = |ids: &str, values: &[i64]| {
        scratch.write("ids.txt", ids);
        scratch.write("x.npy", npy::list("<i8", values));
    };
    let options = "--node-features x=x.npy --feature-ids ids.txt";
    features("ada\nbob\n", &[1, 2]);
    scratch.run(&format!("convert first.csv store {options}"));
    let append = format!("append store second.csv {options}");
    scratch.fails(
        "append store second.csv",
        &["have a table \"x\"", "--node-features"],
    );
    features("cy\n", &[4]);
    scratch.fails(
        &append,
        &["x.npy", "the new node \"al\" has no row of \"x\""],
    );
    features("cy\nal\nada\n", &[4, 3, 9]);
    scratch.fails(&append, &["\"ada\" has another row"]);
    features("cy\nal\nada\n", &[4, 3, 1]);
    scratch.run(&append);
    let batch = NeighborSampler::new(&open(&scratch).1, [0])
        .sample(&[0, 1, 2, 3])
        .unwrap();
    assert_eq!(
        host(&batch.node_features("x").unwrap().values::<i64>().unwrap()),
        [2, 1, 3, 4]
    );
}

const SHOP: &str = r#"
[nodes.user]
table = "users.csv"
id = "id"
features = { age = "age" }
[nodes.order]
table = "orders.csv"
id = "id"
time = "at"
[edges.by]
src_type = "order"
dst_type = "user"
foreign_key = "user"
reverse = "placed"
"#;

#[test]
fn a_description_may_refer_to_old_nodes() {
    let scratch = Scratch::new();
    let day = |users: &str, orders: &str| {
        scratch.write("users.csv", format!("id,age\n{users}"));
        scratch.write("orders.csv", format!("id,user,at\n{orders}"));
    };
    scratch.write("shop.toml", SHOP);
    day("ada,30.5\nbob,40\n", "20,bob,1\n10,ada,2\n");
    scratch.run("convert shop.toml store");
    for (users, orders, words) in [
        ("cy,50\n", "5,nobody,3\n", "\"nobody\" is not an id"),
        ("cy,50\n", "10,ada,2\n", "list only new rows"),
        (
            "bob,41\n",
            "5,ada,3\n",
            "\"bob\" has another row of \"age\"",
        ),
    ] {
        day(users, orders);
        scratch.fails("append store shop.toml", &[words]);
    }
    day("cy,50\nbob,40\n", "6,ada,4\n5,cy,3\n");
    scratch.run("append store shop.toml");
    scratch.write("more.csv", "src,dst\n5,bob\n");
    scratch.run("append store more.csv --named-ids");
    let (file, graph) = open(&scratch);
    assert_eq!(ids(&file, "order"), ["10", "20", "5", "6"]);
    assert_eq!(
        ends(&graph, "placed"),
        [(1, 1), (0, 0), (0, 3), (2, 2), (1, 2)]
    );
    let users = graph.node_type("user").unwrap();
    let ages = users
        .feature_tables()
        .next()
        .unwrap()
        .1
        .values::<f32>()
        .unwrap();
    assert_eq!(host(&ages), [30.5, 40.0, 50.0]);
}

#[test]
fn a_failure_changes_nothing() {
    let scratch = grown("a,b,c\n0,1,5\n", "a,b,c\n1,2,6\n", "--columns src,dst,time");
    let before = scratch.files("store");
    for (lines, arguments, words) in [
        ("src,dst\n2,3\n", "", "have times, but the new edges do not"),
        ("a,b,c\n2,3,\n", "--columns src,dst,time", "line 2"),
        (
            "a,b,c\nx,y,7\n",
            "--columns src,dst,time",
            "the store's ids are whole numbers",
        ),
        (
            "a,b,c\n2,3,7\n",
            "--columns src,dst,time --relation other",
            "no relation \"other\"",
        ),
    ] {
        scratch.write("bad.csv", lines);
        scratch.fails(&format!("append store bad.csv {arguments}"), &[words]);
    }
    let again = "append store second.csv --columns src,dst,time";
    let reader = GraphReader::new().columns([Column::Src, Column::Dst, Column::Time]);
    let (store, file) = (scratch.path("store"), scratch.path("second.csv"));
    let other_run = StoreAppender::new(&store, &reader, &file, None).unwrap();
    scratch.fails(again, &["another run is appending"]);
    scratch.run("info store");
    drop(other_run);
    scratch.fails("append first.csv second.csv", &["not a store"]);
    scratch.fails("append store store", &["a store cannot be appended"]);
    assert!(scratch.files("store") == before);

    let mut damaged = before["relation-0-times.npy"].clone();
    *damaged.last_mut().unwrap() ^= 1;
    fs::remove_file(scratch.path("store/relation-0-times.npy")).unwrap();
    scratch.write("store/relation-0-times.npy", damaged);
    scratch.fails(again, &["relation-0-times.npy", "checksum"]);
}

#[test]
fn a_file_that_contradicts_the_store_changes_nothing() {
    let scratch = Scratch::new();
    scratch.write("first.csv", "s,d,t\n1,2,1704067200000\n");
    scratch.write("dates.csv", "s,d,t\n2,3,2024-01-02\n");
    let columns = "--columns src=s,dst=d,time=t";
    scratch.run(&format!("convert first.csv store {columns}"));
    let before = scratch.files("store");
    for (arguments, words) in [
        ("dates.csv", "different units"),
        ("first.csv --undirected", "the store was not"),
        ("first.csv --bipartite", "two types"),
    ] {
        scratch.fails(&format!("append store {arguments} {columns}"), &[words]);
    }
    assert!(scratch.files("store") == before);
}

#[test]
fn the_store_settles_doubts_about_ids_that_it_has() {
    let first = "src,dst\na1,12\nb1,13\nc1,d1\n";
    let names = grown(first, "src,dst\n12,13\n13,12\na1,12\n", "");
    assert_eq!(open(&names).1.num_nodes(), 6);
    let hashes = grown("src,dst\n-7,-9000000000000\n", "src,dst\n5,-7\n", "");
    assert_eq!(open(&hashes).1.num_nodes(), 3);
}

#[test]
fn each_end_of_an_edge_list_has_its_own_kind_of_id() {
    let scratch = Scratch::new();
    let columns = "--columns src=user,dst=item";
    scratch.write("first.csv", "user,item\nann,1\nbob,2\n");
    scratch.write("second.csv", "user,item\nann,2\ncy,1\n");
    scratch.write("bad.csv", "user,item\nann,bob\n");
    scratch.run(&format!("convert first.csv store --bipartite {columns}"));
    let report = scratch.json(&format!("append store second.csv {columns}"));
    assert!(report["new_nodes"] == 1 && report["edges"] == 4, "{report}");
    let refusal = ["\"bob\"", "whole numbers"];
    scratch.fails(&format!("append store bad.csv {columns}"), &refusal);
}
