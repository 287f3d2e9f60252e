//! The reading flags reach the readers, whose own tests have the details.

use crate::scratch::Scratch;

#[test]
fn every_reading_flag_has_its_effect() {
    let scratch = Scratch::new();
    scratch.write("pairs.txt", "0 1 5\n2 3 5\n2 4 5\n");
    scratch.write("words.txt", "from to\nto from\n");
    for (arguments, counts) in [
        ("pairs.txt", [5, 3, 1]),
        ("--header pairs.txt", [5, 2, 1]),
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
