use graph_core::ErrorKind::{Format, NotListed, OutOfRange, Overflow, Shape};
use graph_core::Result;
use graph_io::IdTable;
use test_support::{assert_error, npy};

use crate::arrays::INTEGER_TYPES;
use crate::{NAME, gzip, with_file};

fn read(contents: impl AsRef<[u8]>) -> Result<Vec<u32>> {
    with_file(contents, |path| {
        graph_io::read_seeds(path, 20, None)?.to_vec()
    })
}

#[test]
fn every_spelling_keeps_the_order_and_the_repeats() {
    let text = [
        "19\n0\n19\n",
        "\u{feff}19\r\n\r\n0 # first\r\n\"19\"",
        "19 0 19",
        "# train\n19, 0, 19,\n",
        "Training nodes\nnode_id\n19,\n0,\n19,\n",
        "node;split\n19;train\n0;train\n19;test\n",
        "1.900000000000000000e+01\n0.000000000000000000e+00\n19.0\n",
    ];
    let column = npy::raw("|u1", "(3, 1)", false, &[19, 0, 19]);
    let arrays = INTEGER_TYPES.map(|element| npy::list(element, &[19, 0, 19]));
    for contents in arrays
        .into_iter()
        .chain(text.map(Vec::from))
        .chain([column, gzip(text[0])])
    {
        assert_eq!(
            read(&contents).unwrap(),
            [19, 0, 19],
            "{}",
            contents.escape_ascii()
        );
    }
    assert_eq!(read("").unwrap(), [0u32; 0]);
    assert_eq!(read(npy::list("<i8", &[])).unwrap(), [0u32; 0]);
}

#[test]
fn a_bad_seed_is_an_error_that_names_the_place() {
    for (contents, kind, words) in [
        (
            "1\n\n20\n".into(),
            OutOfRange,
            ["line 3", "20 is outside 0..20"],
        ),
        ("1 4294967297".into(), OutOfRange, ["line 1", "4294967297"]),
        ("-1\n2\n".into(), OutOfRange, ["line 1", "-1"]),
        ("1O\n2\n".into(), Format, ["line 1", "1O"]),
        ("1\ntwo\n".into(), Format, ["line 2", "two"]),
        ("node\nabout 1\n2\n".into(), Format, ["line 2", "about 1"]),
        ("node\n#DIV/0!\n2\n".into(), Format, ["line 2", "#DIV/0!"]),
        ("node\ninf\n2\n".into(), Format, ["line 2", "inf"]),
        ("node\n１２\n2\n".into(), Format, ["line 2", "１２"]),
        ("[1, 2]".into(), Format, ["line 1", "[1"]),
        (
            "1,0\n2,1\n".into(),
            Format,
            ["line 1", "one id on each line"],
        ),
        ("1\n2 3\n".into(), Format, ["line 2", "one id on each line"]),
        (
            "node,label\n1,0\n".into(),
            Format,
            ["line 2", "one id on each line"],
        ),
        (
            npy::list("<i4", &[1, 20]),
            OutOfRange,
            ["index 1", "20 is outside 0..20"],
        ),
        (
            npy::list("|i1", &[1, 2, -128]),
            OutOfRange,
            ["index 2", "-128"],
        ),
        (
            npy::raw("|b1", "(2,)", false, &[0, 1]),
            Format,
            ["booleans", "flatnonzero"],
        ),
        (
            npy::edge_index("<i8", &[0, 1], &[1, 0]),
            Shape,
            ["[2, 2]", "one dimension"],
        ),
    ] {
        assert_error(read(contents), kind, &[NAME, words[0], words[1]]);
    }
}

#[test]
fn wide_ids_need_a_wide_type() {
    const NODES: usize = 1 << 40;
    for contents in ["7\n4294967296\n".into(), npy::list("<i8", &[7, 1 << 32])] {
        with_file(contents, |path| {
            let wide = graph_io::read_seeds::<i64>(path, NODES, None).unwrap();
            assert_eq!(wide.to_vec().unwrap(), [7, 1 << 32]);
            assert_error(
                graph_io::read_seeds::<u32>(path, NODES, None),
                Overflow,
                &["u32"],
            );
        });
    }
}

fn read_listed(table: &IdTable, contents: impl AsRef<[u8]>) -> Result<Vec<u32>> {
    with_file(contents, |path| {
        graph_io::read_seeds(path, table.len(), Some(table))?.to_vec()
    })
}

#[test]
fn seeds_are_the_graphs_own_ids() {
    let integers = IdTable::from_integers([5, 1 << 50]).unwrap();
    let digits = IdTable::from_names(["007", "7"]).unwrap();
    let names = IdTable::from_names(["New York", "Doe, \"J\"", "New", "#rust", "7"]).unwrap();
    for (table, contents, expected) in [
        (&integers, "paper\n1125899906842624\n5.0\n".into(), [1, 0]),
        (&integers, npy::list(">i8", &[1 << 50, 5]), [1, 0]),
        (&digits, "synset\n7\n007\n".into(), [1, 0]),
        (&names, "# seeds\nNew York\r\nDoe, \"J\"\n".into(), [0, 1]),
        (
            &names,
            "node,split\n\"Doe, \"\"J\"\"\",train\nNew York,test\n".into(),
            [1, 0],
        ),
        (&names, "id,label\nNew,1\n#rust,0\n".into(), [2, 3]),
        (&names, "#rust\nNew\n".into(), [3, 2]),
        (&names, "New York, 7".into(), [0, 4]),
        (&names, npy::list("<i4", &[7, 7]), [4, 4]),
    ] {
        assert_eq!(
            read_listed(table, &contents).unwrap(),
            expected,
            "{}",
            contents.escape_ascii()
        );
    }
    for (table, contents, words) in [
        (&integers, "5\n1\n".into(), ["line 2", "\"1\""]),
        (&integers, npy::list("<i8", &[5, 1]), ["index 1", "\"1\""]),
        (&digits, "07\n".into(), ["line 1", "such as \"007\""]),
        (&names, "Paris\nNew\n".into(), ["line 1", "Paris"]),
        (&names, "New Jersey\n".into(), ["line 1", "Jersey"]),
    ] {
        assert_error(read_listed(table, contents), NotListed, &words);
    }
}
