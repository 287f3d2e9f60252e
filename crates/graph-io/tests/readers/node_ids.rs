use graph_core::ErrorKind::{Duplicate, Format};
use graph_io::IdTable;
use test_support::{assert_error, host};

use crate::{NAME, graph, pairs, read, spelled};

#[test]
fn integers_are_used_as_they_are_below_a_bound_that_grows_with_the_file() {
    for (edges, bound) in [(1, 1 << 20), (110_000, 1_100_000)] {
        let read = |id: usize| graph(format!("{}{id} 3\n", "3 3\n".repeat(edges - 1)), "");
        let (plain, sparse) = (read(bound - 1), read(bound));
        assert_eq!((plain.num_nodes, plain.id_table.is_none()), (bound, true));
        assert_eq!(
            (sparse.num_nodes, pairs(&sparse).last()),
            (2, Some(&(1, 0)))
        );
    }
}

#[test]
fn sparse_integers_are_numbered_in_ascending_order() {
    let graph = graph("1000000000000000 7\n-5000000000 7\n7 1e+05\n", "");
    assert_eq!(pairs(&graph), [(3, 1), (0, 1), (1, 2)]);
    let ids = host(graph.id_table.unwrap().integers().unwrap());
    assert_eq!(ids, [-5_000_000_000, 7, 100_000, 1_000_000_000_000_000]);
}

#[test]
fn every_spelling_of_names_gives_the_clean_graph() {
    for (contents, flags) in [
        ("Ada L,bob\nbob,#5\n", ""),
        ("\u{feff}Ada L;bob;\r\n;;\r\nbob ; #5;\r\n", ""),
        ("# people\nAda L\tbob # friends\n% more\nbob\t#5", ""),
        ("\"Ada L\" bob\nbob #5\n", ""),
        ("\"Ada L\" bob {'a': 1, 'b': 2}\nbob #5 {}\n", ""),
        (
            "sep=;\nWho knows whom\nSource;Target\nAda L;bob\nbob;#5\n",
            "",
        ),
        ("p1,p2,since\nAda L,bob,1999\nbob,#5,2001\n", ""),
        ("who,whom\nAda L,bob\nbob,#5\n", "--header"),
        ("People\nwho,whom\nAda L,bob\nbob,#5\n", "--header"),
        ("People\nAda L,bob\nbob,#5\n", "--skip-rows 1"),
        (
            "Ada L\tknows\tbob\nbob\tlikes, a lot\t#5\n",
            "--columns src,_,dst",
        ),
    ] {
        let graph = graph(contents, flags);
        assert_eq!(spelled(&graph), "Ada L>bob bob>#5", "{contents:?}");
        assert_eq!((graph.num_nodes, pairs(&graph)), (3, vec![(0, 1), (1, 2)]));
    }
}

#[test]
fn names_stay_as_they_are_written() {
    for (contents, flags, expected) in [
        ("a,b\n007,7\n7,07\n", "", "007>7 7>07"),
        ("1 18446744073709551617\n", "", "1>18446744073709551617"),
        ("ada,1\nada,2\nbob,1\n", "", "ada>1 ada>2 bob>1"),
        ("ada bob\nbob eve\n1 2\n", "", "ada>bob bob>eve 1>2"),
        ("Nan,Na\nNa,inf\nNa,K\n", "", "Nan>Na Na>inf Na>K"),
        ("user1,item1\nuser2,item2\n", "", "user1>item1 user2>item2"),
        ("ada,bob\neve,ian\n", "", "ada>bob eve>ian"),
        ("(S)-x,[y]\n[y],z\n", "", "(S)-x>[y] [y]>z"),
        ("(a,b)\n", "--named-ids", "(a>b)"),
        (
            "NA,DE\nDE,null\nFR,DE\n",
            "--named-ids",
            "NA>DE DE>null FR>DE",
        ),
        ("10.0.0.1 10.0.0.2\n", "", "10.0.0.1>10.0.0.2"),
        ("a3f9 12e4\n12e0 a3f9\n", "", "a3f9>12e4 12e0>a3f9"),
        (
            "\"Doe, \"\"J\"\"\",Zoë\n\" Zoë\",Zoë\n",
            "",
            "Doe, \"J\">Zoë  Zoë>Zoë",
        ),
        ("PAR1\tPAR2\n", "", "PAR1>PAR2"),
        (
            "1.0 1\n-1 1e3\n#N/A x\n",
            "--named-ids",
            "1.0>1 -1>1e3 #N/A>x",
        ),
        (
            "#rust,ada\nada,bob\n#go,bob\n",
            "--named-ids",
            "#rust>ada ada>bob #go>bob",
        ),
        ("from,to\nto,from\n", "--header=false", "from>to to>from"),
    ] {
        assert_eq!(spelled(&graph(contents, flags)), expected);
    }
    let latin_1 = graph(b"Zo\xeb,Zo\xe9\n", "").id_table.unwrap();
    assert_eq!(host(latin_1.name_arrays().unwrap().0), b"Zo\xebZo\xe9");
}

#[test]
fn what_names_leave_open_is_an_error_with_the_flag_that_settles_it() {
    for (contents, words) in [
        (
            "who,whom\nada,bob\nbob,eve\neve,ada\n",
            ["line 1", "--header"],
        ),
        (
            "My graph\nwho whom\nada bob\nbob eve\neve ada\n",
            ["line 1", "--skip-rows"],
        ),
        ("0,1\nada,bob\nbob,eve\n", ["line 1", "--header"]),
        ("from,to\nto,from\n", ["line 1", "--header=false"]),
        ("People\nada,bob\n", ["line 1", "--skip-rows 1"]),
        ("ada,bob\nDoe, J,bob\n", ["line 2", "3 cells"]),
        ("New York Los Angeles\n", ["line 1", "--columns"]),
        (
            "ada\tknows\tbob\nbob\tknows\teve\n",
            ["line 1", "--columns src,type,dst"],
        ),
        (
            "source\tkind\ttarget\nada\tknows\tbob\n",
            ["line 1", "--columns src,_,dst"],
        ),
        (
            "source,target\nada,bob\nsource,target\n",
            ["line 3", "repeats the header"],
        ),
        ("ada,bob\n#rust,bob\n", ["line 2", "--named-ids"]),
        ("#rust,bob\nada,bob\n", ["line 1", "--named-ids"]),
        ("ada,bob\nbob,1.0\n", ["line 2", "--named-ids"]),
        ("ada,bob\nbob,#N/A\n", ["line 2", "--named-ids"]),
        ("ada,bob\nbob,NULL\n", ["line 2", "--named-ids"]),
        ("ada,bob\n\\N,bob\n", ["line 2", "missing value"]),
        ("ada,bob\nbob,nan\n", ["line 2", "missing value"]),
        ("{\"source\":1,\"target\":2}\n", ["line 1", "JSON"]),
        (
            "{\"s\": \"a\", \"t\": \"b\", \"w\": 1}\n",
            ["line 1", "JSON"],
        ),
        ("(1, 2)\n(2, 3)\n", ["line 1", "--named-ids"]),
        ("[[1, 2],\n[2, 3]]\n", ["line 1", "brackets"]),
        ("0 1\n1 2\n2 NA\n", ["line 3", "--named-ids"]),
    ] {
        assert_error(read(contents, ""), Format, &[NAME, words[0], words[1]]);
    }
}

#[test]
fn a_header_is_never_an_edge_because_another_edge_is_isolated() {
    let headers = "user_id,item_id node1,node2 follower,followee sender,receiver lender,lendee u,v \
                   userId,movieId Kunde,Händler";
    for header in headers.split(' ') {
        for rows in ["ada,bob", "ada,bob\nbob,eve\nian,joe", "U1,P1\nU2,P2"] {
            let text = format!("{header}\n{rows}\n");
            assert_error(read(&text, ""), Format, &["line 1", header, "--header"]);
            let edges = rows.replace(',', ">").replace('\n', " ");
            assert_eq!(spelled(&graph(&text, "--header")), edges);
            assert_eq!(pairs(&graph(&text, "--header=false"))[0], (0, 1));
        }
    }
}

#[test]
fn a_late_name_renumbers_all_before_it_or_is_taken_for_a_slip() {
    let numbers: String = (0..70_000)
        .map(|edge| format!("{} {}\n", edge % 1000, edge / 9))
        .collect();
    let names: String = (0..21).map(|name| format!("n{name}x 5\n")).collect();
    let check = |text: String, flags| {
        let expected: Vec<_> = text.lines().map(|line| line.replace(' ', ">")).collect();
        let (late, from_the_start) = (graph(&text, flags), graph(&text, "--named-ids"));
        assert!(spelled(&late) == expected.join(" ") && pairs(&late) == pairs(&from_the_start));
    };
    check(format!("{numbers}{names}"), "");
    check(format!("{numbers}007 7\n"), "");
    assert_error(
        read(format!("{numbers}Total 70000\n"), ""),
        Format,
        &["line 70001", "Total", "--named-ids"],
    );
    // Skipping the first line as a header was right only if all ids were numbers.
    assert_error(
        read(format!("ada bob\n{numbers}{names}"), ""),
        Format,
        &["line 1", "--header=false"],
    );
}

#[test]
fn a_table_finds_ids_both_ways() {
    let integers = IdTable::from_integers([9, -4, 7]).unwrap();
    assert_eq!(
        ["9", "-4", "09", "x"].map(|id| integers.find(id)),
        [Some(0), Some(1), None, None]
    );
    assert_eq!(
        (integers.get(1).as_deref(), integers.get(3)),
        (Some("-4"), None)
    );
    let names = IdTable::from_names(["ab", "", "7"]).unwrap();
    assert_eq!(
        (names.find("ab"), names.find(""), names.find_integer(7)),
        (Some(0), Some(1), Some(2))
    );
}

#[test]
fn a_table_lists_each_id_once() {
    let (kind, words) = (Duplicate, ["ids[2] is \"9\"", "ids[0]"]);
    assert_error(IdTable::from_integers([9, -4, 9, -4]), kind, &words);
    assert_error(IdTable::from_names(["9", "", "9"]), kind, &words);
}
