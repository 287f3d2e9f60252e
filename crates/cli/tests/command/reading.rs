//! The reading flags reach the readers, whose own tests have the details.

use crate::scratch::Scratch;

#[test]
fn every_reading_flag_has_its_effect() {
    let scratch = Scratch::new();
    scratch.write("pairs.txt", "0 1 5\n2 3 5\n2 4 5\n");
    scratch.write("words.txt", "from to\nto from\n");
    for (arguments, counts) in [
        ("pairs.txt", [5, 3, 1]),
        ("--header pairs.txt --columns src,dst", [5, 2, 1]),
        ("words.txt --header=false", [2, 2, 1]),
        ("pairs.txt --skip-rows 2", [5, 1, 1]),
        ("pairs.txt --columns src,_,dst", [6, 3, 3]),
        ("pairs.txt --columns src,_,dst --named-ids", [3, 3, 3]),
        ("pairs.txt --undirected", [5, 6, 2]),
        ("pairs.txt --num-nodes 9", [9, 3, 1]),
    ] {
        assert_eq!(scratch.counts(arguments), counts, "{arguments}");
    }
    scratch.fails(
        "info pairs.txt --columns source,dst",
        &["\"source\"", "src, dst"],
    );
    scratch.fails("sample --undirected", &["GRAPH"]);
}

#[test]
fn seeds_are_names_and_a_fanout_applies_to_each_type() {
    let scratch = Scratch::new();
    scratch.write(
        "triples.tsv",
        "ada\tknows\tbob\neve\tlikes\tbob\nian\tlikes\tbob\nbob\tlikes\tada\n",
    );
    let command = "sample triples.tsv --columns src,type,dst --fanouts 1 --seeds seeds.txt";
    let info = scratch.json("info triples.tsv --columns src,type,dst");
    assert_eq!(info["relations"][0]["num_edge_types"], 2);
    scratch.write("seeds.txt", "bob\n");
    assert_eq!(scratch.json(command)["edges"], 2);
    scratch.write("seeds.txt", "bob\n1\n");
    scratch.fails(command, &["seeds.txt: line 2", "\"1\" is not in the graph"]);
}

#[test]
fn a_mask_is_not_taken_for_a_list_of_seeds() {
    let scratch = Scratch::new();
    scratch.write("mask.txt", "0\n1\n1\n0\n");
    scratch.write("plain.csv", "0,1\n2,3\n");
    scratch.write("sparse.csv", "0,1\n2000000,3000000\n");
    scratch.write("far.csv", "7000000,8000000\n2000000,3000000\n");
    for graph in [
        "plain.csv",
        "plain.csv --named-ids",
        "sparse.csv",
        "far.csv",
    ] {
        scratch.fails(&format!("sample {graph} --seeds mask.txt"), &["is a mask"]);
    }
    scratch.write("seeds.txt", "0\n1\n1\n");
    scratch.run("sample plain.csv --seeds seeds.txt");
}

#[test]
fn info_shows_how_a_file_was_read() {
    let scratch = Scratch::new();
    scratch.write("pay.txt", "n|payer|payee\n1|ada|7\n2|bob|7\n");
    scratch.fails(
        "info pay.txt",
        &[
            "\"n\", \"payer\", \"payee\"",
            "--columns src=payer,dst=payee",
        ],
    );
    let by_name = "info pay.txt --columns src=payer,dst=payee --separator |";
    let report = scratch.run(by_name);
    for line in [
        "a header on line 1",
        "src is column 2 \"payer\"",
        "share one set of ids",
        "\"ada\" -> 7, \"bob\" -> 7",
    ] {
        assert!(report.contains(line), "{report}");
    }
    let info = scratch.json(&format!("{by_name} --bipartite --undirected"));
    assert_eq!(info["relations"][1]["name"], "rev_edge");
    scratch.write("lists.txt", "0 1 2\n");
    assert_eq!(
        scratch.counts("lists.txt --format adjacency-list"),
        [3, 2, 1]
    );
    scratch.write("wide.txt", "0 1 2 3\n".replace('0', "5"));
    scratch.run_with_note(
        "convert wide.txt store",
        "note: the columns 3, 4 were ignored",
    );
    assert!(scratch.run("info store").contains("5 -> 1"));
    scratch.fails(
        "info pay.txt --columns src=payer,dst",
        &["\"dst\" names no column"],
    );
}

#[test]
fn dropped_edges_are_counted() {
    let scratch = Scratch::new();
    scratch.write("staff.csv", "id,boss\n1,\n2,1\n3,9\n");
    scratch.write(
        "g.toml",
        "nodes.n = { table = 'staff.csv', id = 'id' }\nedges.e.foreign_key = 'boss'",
    );
    scratch.fails(
        "convert g.toml store",
        &["staff.csv: line 4", "--drop-unknown"],
    );
    let report = scratch.run_with_note(
        "convert g.toml store --drop-unknown --json",
        "dropped 1 edges",
    );
    assert!(
        report.contains(r#""nodes":3,"edges":1,"dropped_edges":1"#),
        "{report}"
    );
}
