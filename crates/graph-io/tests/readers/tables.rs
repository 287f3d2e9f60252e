//! Descriptions of several tables.

use graph_core::ErrorKind::{BadOption, BadWeight, Duplicate, Format, NotListed};
use graph_core::Result;
use graph_io::GraphArrays;
use test_support::assert_error;

use crate::ogb::listed;
use crate::{fixture, folder_of, open_typed, outline};

const DESCRIPTION: &str = r#"
[nodes.user]
table = "users.csv"
id = "name"

[nodes.item]
table = "items.csv"
id = "sku"
time = "since"
features = { x = ["price", "new"], y = "class" }

[nodes.brand]

[edges.buys]
table = "orders.csv"
src = "who"
dst = "what"
src_type = "user"
dst_type = "item"
weight = "amount"
time = "at"
features = ["amount"]
reverse = "bought_by"

[edges.made_by]
foreign_key = "brand"
src_type = "item"
dst_type = "brand"
"#;
const USERS: &str = "name,about\nbob,\"two\n\nlines, \"\"quoted\"\"\"\nNA,item # 5\nada,\n";
const ITEMS: &str = "sku,price,new,class,since,brand\n30,1.5,true,2,1970-01-04,9.0\n10,2,False,0,1970-01-02,\n20,3,1,1,1970-01-03,8.0\n";
const ORDERS: &str = "at,what,who,amount\n1970-01-05,30,ada,2\n1970-01-06,10.0,NA,0.5\n";
const EXPECTED: &str = "user 3, item 3, brand 2; buys: ada>30 NA>10; made_by: 30>9 20>8";

/// Reads the shop after replacing `old` by `new` in every file.
fn shop([old, new]: [&str; 2], flags: &str) -> Result<GraphArrays> {
    let files = [
        ("graph.toml", DESCRIPTION),
        ("users.csv", USERS),
        ("items.csv", ITEMS),
        ("orders.csv", ORDERS),
    ];
    let folder = folder_of(&files.map(|(name, text)| (name, text.replace(old, new))));
    open_typed(folder.path().join("graph.toml"), flags)
}

#[test]
fn features_and_times_follow_their_ids() {
    let graph = shop(["\n", "\r\n"], "").unwrap();
    assert_eq!(outline(&graph), EXPECTED);
    let (items, buys) = (&graph.node_types[1], &graph.relations[0]);
    assert_eq!(
        items.id_table.as_ref().unwrap().integers().unwrap().host(),
        [10, 20, 30]
    );
    assert_eq!(
        listed(&items.features),
        ["x [2] [2.0, 0.0, 3.0, 1.0, 1.5, 1.0]", "y [] [0, 1, 2]"]
    );
    assert_eq!(
        format!("{:?}", items.times),
        "Some(Whole([86400, 172800, 259200]))"
    );
    assert_eq!(
        format!("{:?} {:?}", buys.weights, buys.reverse),
        "Some(F64([2.0, 0.5])) Some(\"bought_by\")"
    );
    assert_eq!(listed(&buys.features), ["x [1] [2.0, 0.5]"]);
}

#[test]
fn tables_are_read_as_spreadsheets_save_them() {
    for change in [
        ["sku,price", "\u{feff}Items\n\nsku , price"],
        ["0.5\n", "0.5,\n,,,\n\n"],
    ] {
        assert_eq!(outline(&shop(change, "").unwrap()), EXPECTED);
    }
    let orders = "at;what;who;amount\r1970-01-05;30;ada;2\r1970-01-06;10;NA;0,5";
    assert_eq!(
        listed(&shop([ORDERS, orders], "").unwrap().relations[0].features),
        ["x [1] [2.0, 0.5]"]
    );
}

#[test]
fn one_time_with_a_fraction_makes_all_times_floats() {
    let graph = shop(["1970-01-06", "1970-01-06 00:00:00.5"], "").unwrap();
    assert_eq!(
        format!("{:?}", graph.node_types[1].times),
        "Some(Real([86400.0, 172800.0, 259200.0]))"
    );
}

#[test]
fn a_bad_row_is_an_error_with_its_file_and_line() {
    for (change, kind, words) in [
        (["8.0", "NA"], Format, ["items.csv: line 4", "--named-ids"]),
        (["8.0", "1.23457E+15"], Format, ["nodes.brand", "rounded"]),
        (
            ["8.0", "-1"],
            graph_core::ErrorKind::OutOfRange,
            ["nodes.brand", "-1"],
        ),
        (
            ["\n20,", "\nTotal,"],
            Format,
            ["items.csv", "\"Total\" is not a number"],
        ),
        (
            ["ada,\n", "ada,\"a\neve,12\" disk\n"],
            Format,
            ["users.csv: line 6", "later line"],
        ),
        (
            [USERS, "name\tabout\nada\t\"a\nNA\tsize 12\"\n"],
            Format,
            ["users.csv: line 2", "later line"],
        ),
        (
            ["ada,\n", "bob,\n"],
            Duplicate,
            ["users.csv: line 6", "\"bob\" is on line 2 too"],
        ),
        (
            ["\n20,", "\n30.0,"],
            Duplicate,
            ["items.csv", "\"30\" and \"30.0\""],
        ),
        (
            ["ada,\n", ",a\n"],
            Format,
            ["users.csv: line 6", "id is missing"],
        ),
        (
            ["30,ada", "31,ada"],
            NotListed,
            ["orders.csv: line 2", "\"31\" is not an id"],
        ),
        (
            ["30,ada", "30,"],
            Format,
            ["orders.csv: line 2", "--drop-unknown"],
        ),
        (
            ["1.5,true", ",true"],
            Format,
            ["items.csv: line 2", "\"price\": the feature is missing"],
        ),
        (
            ["False", "old"],
            Format,
            ["items.csv: line 3", "\"old\" is not a number"],
        ),
        (["ada,2", "ada,-2"], BadWeight, ["orders.csv: line 2", "-2"]),
        (
            ["ada,2", "ada,2,5"],
            Format,
            ["orders.csv: line 2", "5 cells"],
        ),
        (
            ["ada,\n", "ada,\"open\neve,\n"],
            Format,
            ["users.csv: line 6", "never closed"],
        ),
        (
            ["ada,\n", "name,about\n"],
            Format,
            ["users.csv: line 6", "repeats the header"],
        ),
        (
            ["at,what", "at,item"],
            Format,
            ["orders.csv: line 1", "\"what\", only \"at\", \"item\""],
        ),
        (
            [ORDERS, "at,what,who,amount\n5,30,ada,2\n"],
            Format,
            ["orders.csv: line 2", "items.csv: line 2"],
        ),
    ] {
        assert_error(shop(change, ""), kind, &words);
    }
}

#[test]
fn a_bad_description_is_an_error_with_its_key() {
    for (change, kind, words) in [
        (["weight =", "weigth ="], Format, ["line 20", "weigth"]),
        (
            ["src_type = \"user\"", "src_type = \"users\""],
            NotListed,
            ["edges.buys", "\"user\", \"item\""],
        ),
        (
            ["id = \"name\"", ""],
            BadOption,
            ["nodes.user", "table and id"],
        ),
        (
            ["src = \"who\"", ""],
            BadOption,
            ["edges.buys", "foreign_key"],
        ),
        (
            ["\"bought_by\"", "\"made_by\""],
            Duplicate,
            ["graph.toml", "\"made_by\""],
        ),
    ] {
        assert_error(shop(change, ""), kind, &words);
    }
}

#[test]
fn unknown_ids_can_be_dropped_and_are_counted() {
    let rows = "1970-01-05,31,ada,x\n,30,,\n".repeat(700);
    let graph = shop(["ada,2\n", &format!("ada,2\n{rows}")], "--drop-unknown").unwrap();
    assert_eq!(
        (outline(&graph), graph.reading.dropped_edges),
        (EXPECTED.into(), 1400)
    );
    assert_eq!(listed(&graph.relations[0].features), ["x [1] [2.0, 0.5]"]);
    assert!(
        graph.reading.notes[0].contains("dropped 1400 edges of \"buys\". The first is on line 3")
    );
}

#[test]
fn parquet_has_nulls_and_lists() {
    let description = |features: &str| {
        let table = std::path::absolute(fixture("nodes.parquet")).unwrap();
        format!(
            "nodes.n = {{ table = {table:?}, id = 'id', features = {features} }}\nedges.e.foreign_key = 'parent'"
        )
    };
    let read = |features| {
        open_typed(
            folder_of(&[("g.toml", description(features))])
                .path()
                .join("g.toml"),
            "",
        )
    };
    let graph = read("['embedding', 'id']").unwrap();
    assert_eq!(outline(&graph), "n 3; e: 5>1 3>5");
    assert_eq!(
        listed(&graph.node_types[0].features),
        ["x [3] [3.0, 4.0, 1.0, 5.0, 6.0, 3.0, 1.0, 2.0, 5.0]"]
    );
    assert_error(
        read("['parent']"),
        Format,
        &["nodes.parquet: row 2", "missing"],
    );
    assert_error(
        read("['ragged']"),
        graph_core::ErrorKind::Shape,
        &["row 2", "2 numbers"],
    );
}

#[test]
fn a_table_may_be_a_folder_of_text() {
    let description = "nodes.n = {}\nedges.e = { table = 'parts', src = 'a', dst = 'b' }";
    let parts = [
        ("parts/0.csv", "a,b\n1,2\n"),
        ("parts/1.csv", ""),
        ("parts/2.csv", "b,a\n1,2\n"),
    ];
    let folder = folder_of(&[&parts[..], &[("g.toml", description)]].concat());
    assert_eq!(
        outline(&open_typed(folder.path().join("g.toml"), "").unwrap()),
        "n 2; e: 1>2 2>1"
    );
}
