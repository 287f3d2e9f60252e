//! A file that may be misread is an error whose advice works, and any other says what it left out.

use graph_core::ErrorKind::{BadOption, Format};
use test_support::assert_error;

use crate::{EDGES, NAME, fixture, graph, open, pairs, read, spelled, weights};

#[test]
fn each_doubt_is_an_error_whose_advice_gives_the_right_graph() {
    let rows = String::from_iter((0..12).map(|row| format!("{},5,{}\n", 7 * row + 100, row % 2)));
    let filtered = ["5>0 5>1"; 6].join(" ");
    for (text, reason, advice, edges) in [
        (
            "# n,payer,payee\n9,3,7\n",
            "header",
            "--columns src=payer,dst=payee",
            "3>7",
        ),
        (
            "# row_id a b\n9 3 7\n",
            "header",
            "--columns src=a,dst=b",
            "3>7",
        ),
        (
            "to_account,from_account\n7,3\n",
            "destination first",
            "--columns dst,src",
            "3>7",
        ),
        ("a b\n17 3 7\n4 3 5\n", "next row has 3", "_,src,dst", ""),
        (
            "n,payer,payee\n9,3,7\n",
            "header",
            "--columns src=payer,dst=payee",
            "3>7",
        ),
        (
            "at,by,of\n2024-01-31,3,7\n",
            "header",
            "--columns src=by,dst=of",
            "3>7",
        ),
        (
            "payer,payee,date\n3,7,2024-01-31\n",
            "header",
            "--columns src=payer,dst=payee",
            "3>7",
        ),
        (
            "V1 V2 V3\n9 3 7\n",
            "header",
            "--columns src=V2,dst=V3",
            "3>7",
        ),
        (
            "# id src dst\n9 3 7\n",
            "column 2",
            "--columns _,src,dst",
            "3>7",
        ),
        (
            "1,3,7\n2,3,5\n3,4,7\n",
            "counts the rows",
            "--columns _,src,dst",
            "3>7 3>5 4>7",
        ),
        (&rows, "counts the rows", "--columns _,src,dst", &filtered),
        (
            "2024-01-31 12:00:00,3,7\n",
            "kinds",
            "--columns _,src,dst",
            "3>7",
        ),
        (
            "T1,3,7\nT2,3,5\n",
            "kinds",
            "--columns _,src,dst",
            "3>7 3>5",
        ),
        (
            "3,likes,7\n3,knows,5\n",
            "kinds",
            "--columns src,_,dst",
            "3>7 3>5",
        ),
        (
            "a,r,b\nb,r,c\n",
            "three names",
            "--columns src,type,dst",
            "a>b b>c",
        ),
        (
            "3 3 4 6\n7 5 7 3\n",
            "two long rows",
            "--format edge-index",
            "3>7 3>5 4>7 6>3",
        ),
        (
            "0 1 0\n0 0 1\n1 0 0\n",
            "square",
            "--format matrix",
            "0>1 1>2 2>0",
        ),
        (
            "2 .5 0 0\n0 0 0 0\n0 0 0 0\n7 0 0 0\n",
            "square",
            "--format matrix",
            "0>0 0>1 3>0",
        ),
        (
            "0,1,2,3\n9,3,7,1\n8,3,5,1\n",
            "pandas",
            "--header --columns _,src,dst",
            "3>7 3>5",
        ),
        (
            "3 7 5\n4 7\n5 4 3\n",
            "every row",
            "--format adjacency-list",
            "3>7 3>5 4>7 5>4 5>3",
        ),
        ("3 2\n2\n1 3\n2\n", "missing", "", ""),
        (
            "3|7|2024-01-31 12:00\n",
            "two ways",
            "--separator \"|\"",
            "3>7",
        ),
        (
            "Ada L|bob\nbob|Ada L\n",
            "two ways",
            "--separator \"|\"",
            "Ada L>bob bob>Ada L",
        ),
    ] {
        assert_error(read(text, ""), Format, &[NAME, "line ", reason, advice]);
        if !edges.is_empty() {
            assert_eq!(spelled(&graph(text, advice)), edges, "{text:?}");
        }
    }
}

#[test]
fn an_edge_list_in_doubt_is_read_once_the_user_says_so() {
    for text in ["a,b,c\n0,12,1\n12,3,1\n3,3,1\n", "0 12 1\n12 3 1\n3 3 1\n"] {
        for flags in ["--columns src,dst", "--format edges"] {
            assert_eq!(pairs(&graph(text, flags)), EDGES);
        }
    }
}

#[test]
fn weights_among_several_columns_must_be_named() {
    let text = "source,target,year,score\n3,7,2020,1.5\n";
    assert_error(
        read(text, "--weighted"),
        Format,
        &["\"year\", \"score\"", "weight=year"],
    );
    assert_eq!(
        weights(&graph(text, "--columns src=source,dst=target,weight=score")),
        [1.5]
    );
    assert_eq!(
        weights(&graph("source,target,score\n3,7,1.5\n", "--weighted")),
        [1.5]
    );
}

#[test]
fn a_file_without_doubts_says_what_was_left_out() {
    for (text, note) in [
        ("3 7 5\n4 7 6\n6 3 5\n", "column 3 was ignored"),
        ("0 1 .5\n1 2 .5\n2 3 .5\n3 4 .5\n", "column 3 was ignored"),
        (
            "node1,node2,at,by\n3,7,1,2\n",
            "the columns 3 \"at\", 4 \"by\" were ignored",
        ),
        ("ada,bob,2024-01-31\n", "column 3 was ignored"),
        ("0,1\n3,7\n", "--header"),
        ("# my small graph\n3 7 1\n", "column 3 was ignored"),
        ("% sym unweighted\n3 7\n", "--undirected"),
    ] {
        let notes = graph(text, "").reading.notes;
        assert!(
            notes.len() == 1 && notes[0].contains(note),
            "{text:?}: {notes:?}"
        );
    }
    let reading = graph("a;b;c\nx;ada;bob\n", "--columns src=b,dst=c").reading;
    assert!(reading.notes.is_empty());
    assert_eq!(
        reading.format,
        "text with the separator \";\" and a header on line 1"
    );
    assert_eq!(
        reading.details[0],
        "src is column 2 \"b\", dst is column 3 \"c\""
    );
    assert!(reading.details[2].contains("share one set of ids"));
    assert_eq!(reading.first_edges, [["edge", "ada", "bob"]]);
}

#[test]
fn columns_are_found_by_name() {
    for text in [
        "to,note,from\n12,\"a, b\",0\n3,,12\n3,c,3\n",
        "\u{feff}Payments from and to us\r\n\r\n\"from\";to;\r\n0;12;\r\n12;3;\r\n3;3;\r\n",
        "# edges from here to there\n# n from to\n1 0 12\n2 12 3\n3 3 3\n",
        "# edges from here to there\nfrom to\n0 12\n12 3\n3 3\n",
        ",from,to\n0,0,12\n1,12,3\n2,3,3\n",
        "at|from|to\n2024-01-31 12:00|0|12\n|12|3\n|3|3\n",
    ] {
        assert_eq!(
            pairs(&graph(text, "--columns src=from,dst=to")),
            EDGES,
            "{text:?}"
        );
    }
    for (text, words) in [
        (
            "Title\npayer,payee,amount\n1,2,3\n",
            ["line 2", "only \"payer\", \"payee\", \"amount\""],
        ),
        (
            "n,from,to\n1,3,7\n2,3,5\nTotal,6,12\n",
            ["line 4", "totals"],
        ),
        ("from,to,to\n1,2,3\n", ["line 1", "several columns"]),
        ("\"from\" \"to\"\n\"1\" 5 6\n", ["line 1", "next row has 3"]),
        ("from,to\na,b\nfrom,to\n", ["line 3", "repeats the header"]),
        ("", [NAME, "no header"]),
    ] {
        assert_error(read(text, "--columns src=from,dst=to"), Format, &words);
    }
    assert_error(
        read("a,b\n", "--columns src=a,dst=a"),
        BadOption,
        &["same column"],
    );
    let grouped = fixture("grouped.parquet");
    assert_eq!(
        pairs(&open(&grouped, "--columns src=user,dst=item").unwrap()),
        EDGES
    );
    assert_error(
        open(&grouped, "--columns src=user,dst=x"),
        Format,
        &["\"x\"", "\"n\", \"m\""],
    );
}

#[test]
fn unusual_separators_are_taken_only_where_no_usual_one_splits() {
    for (text, flags, edges) in [
        (
            "Person.id|Person.id|since\n3|7|2010-01-01T00:00\n",
            "",
            "3>7",
        ),
        ("3::7::4\n3::5::4\n", "", "3>7 3>5"),
        (
            "Gene::1\tGene::2\nGene::2\tDrug::a|b\n",
            "",
            "Gene::1>Gene::2 Gene::2>Drug::a|b",
        ),
        ("gi|1 gi|2\ngi|2 gi|3\n", "", "gi|1>gi|2 gi|2>gi|3"),
        ("3->7\n3->5\n", "--separator ->", "3>7 3>5"),
        ("a,b\tc\nc\ta,b\n", "--separator tab", "a,b>c c>a,b"),
    ] {
        assert_eq!(spelled(&graph(text, flags)), edges);
    }
    let error = read("3~7\n3~5\n", "").unwrap_err().to_string();
    assert!(
        error.contains("--separator") && !error.contains("--skip-rows"),
        "{error}"
    );
    assert_error(read("3x7\n", "--separator x"), BadOption, &["no separator"]);
}
