use graph_core::ErrorKind::{BadWeight, Format, OutOfRange};
use graph_core::parts::TimeValues;
use test_support::{assert_error, host};

use crate::{graph, pairs, read, types, weights, whole_times};

#[test]
fn weights_come_from_the_third_column() {
    for contents in [
        "0 1 0.5\n1 2 1234e-3\n2 0 0\n",
        "src,dst,weight,time\n0,1,.5,7\n1,2,1.234,8\n2,0,-0.0,9\n",
        "0;1;0,5\n1;2;1,234\n2;0;0\n",
        "0,1,\"0,5\"\n1,2,\"1,234\"\n2,0,0\n",
    ] {
        let graph = read(contents, "--weighted").unwrap();
        assert_eq!(pairs(&graph), [(0, 1), (1, 2), (2, 0)]);
        assert_eq!(weights(&graph), [0.5, 1.234, 0.0]);
    }
}

#[test]
fn a_doubtful_weight_is_an_error_only_if_weights_are_read() {
    for (contents, kind, words) in [
        ("0 1\n", Format, ["line 1", "--columns"]),
        ("0,1,2\n1,2,\n", Format, ["line 2", "missing"]),
        ("0 1 2\n1 2 heavy\n", Format, ["line 2", "\"heavy\""]),
        (
            "0 1 2\n1 2 -10\n",
            BadWeight,
            ["line 2", "-10, but weights must be finite and not negative"],
        ),
        ("0 1 NaN\n", BadWeight, ["line 1", "NaN"]),
        ("0 1 1e999\n", BadWeight, ["line 1", "1e999"]),
        ("0;1;2\n1;2;1,234\n", Format, ["line 2", "thousands"]),
        (
            "0;1;1.234\n1;2;0,5\n",
            Format,
            ["line 2", "line 1 has a point"],
        ),
        (
            "src,dst,time,weight\n0,1,7,2\n",
            Format,
            ["line 1", "column 4"],
        ),
    ] {
        assert_error(read(contents, "--weighted"), kind, &words);
        read(contents, "").unwrap();
    }
    let split_by_its_comma = read("src,dst,weight\n0,1,0,5\n", "--weighted");
    assert_error(split_by_its_comma, Format, &["line 1", "decimal commas"]);
}

#[test]
fn columns_that_would_take_a_value_for_an_id_are_refused() {
    let reordered = read("time,target,source\n7,0,1\n", TIMED);
    assert_error(reordered, Format, &["line 1", "column 1", "\"time\""]);
}

#[test]
fn a_named_column_of_weights_is_read_unless_weights_are_declined() {
    assert_eq!(
        weights(&graph("2 0 1\n", "--columns weight,src,dst")),
        [2.0]
    );
    let mut options = crate::options("--columns src,dst,weight");
    options.weighted = Some(false);
    let declined = crate::with_file("0 1 -2\n", |path| graph_io::read_graph(path, &options));
    assert!(declined.unwrap().relations[0].weights.is_none());
}

const TIMED: &str = "--columns src,dst,time";

#[test]
fn times_are_exact_integers_unless_one_has_a_fraction() {
    let whole = graph("0 1 1700000000123456789\n0 1 -5\n0 1 7.0\n", TIMED);
    assert_eq!(whole_times(&whole), [1_700_000_000_123_456_789, -5, 7]);
    let late_fraction = format!("{}0;1;0,25\n", "0;1;3\n".repeat(60_000));
    let Some(TimeValues::Real(times)) = graph(late_fraction, TIMED).times else {
        panic!("the fraction was lost");
    };
    assert_eq!(host(&times), [vec![3.0; 60_000], vec![0.25]].concat());
}

#[test]
fn iso_dates_become_seconds_in_utc() {
    for time in [
        "2024-01-31",
        "2024-01-31T00:00",
        "2024-01-31 00:00:00",
        "2024-01-31 00:00:00 UTC",
        "2024-01-31T00:00:00.000Z",
        "2024-01-31T01:30:00+01:30",
        "2024-01-30 19:00:00-05",
    ] {
        for row in [
            format!("a,b,when\n0,1,{time}"),
            format!("a\tb\twhen\nx\ty\t{time}"),
        ] {
            assert_eq!(whole_times(&graph(row, TIMED)), [1_706_659_200], "{time}");
        }
    }
    assert_eq!(
        whole_times(&graph("0 1 1970-01-01 00:01:01\n", TIMED)),
        [61]
    );
}

#[test]
fn a_doubtful_time_is_an_error() {
    for (contents, kind, words) in [
        ("0,1,5\n0,1,01/02/2024\n", Format, ["line 2", "ISO 8601"]),
        ("0,1,2024-02-30\n", Format, ["line 1", "2024-02-30"]),
        ("0,1,45322\n0,1,2024-01-31\n", Format, ["line 2", "one way"]),
        ("0,1,1.29E+09\n", Format, ["line 1", "rounded"]),
        (
            "0,1,1700000000123456789\n0,1,0.5\n",
            Format,
            ["1700000000123456789", "rounded"],
        ),
        ("0,1,5\n0,1,\n", Format, ["line 2", "time is missing"]),
        ("0,1,NaN\n", OutOfRange, ["line 1", "NaN"]),
    ] {
        assert_error(read(contents, TIMED), kind, &words);
    }
}

#[test]
fn types_keep_their_numbers_only_if_those_are_small() {
    for (cells, count, has_names) in [
        (["3", "0", "3"], 4, false),
        (["2024", "1999", "2024"], 2, true),
        (["likes", "07", "7"], 3, true),
    ] {
        let text = cells.map(|cell| format!("0,{cell},1\n")).concat();
        let graph = graph(text, "--columns src,type,dst");
        assert_eq!(types(&graph), cells);
        let types = graph.edge_types.unwrap();
        assert_eq!((types.count, types.names.is_some()), (count, has_names));
    }
}

#[test]
fn reverses_follow_the_edges_with_their_values_and_without_self_loops() {
    let graph = graph(
        "0 1 0.5 7 a\n1 1 1.5 8 b\n0 2 2.5 9 c\n",
        "--undirected --columns src,dst,weight,time,type",
    );
    assert_eq!(pairs(&graph), [(0, 1), (1, 1), (0, 2), (1, 0), (2, 0)]);
    assert_eq!(weights(&graph), [0.5, 1.5, 2.5, 0.5, 2.5]);
    assert_eq!(whole_times(&graph), [7, 8, 9, 7, 9]);
    assert_eq!(types(&graph), ["a", "b", "c", "a", "c"]);
}
