//! Published files, which are not part of the repository. `GRAPH_SAMPLING_DATA` names their folder.

use std::fs;

use test_support::real_data;

use crate::{fixture, open, pairs, weights};

#[test]
fn graphs_have_their_published_counts() {
    let (triples, timed) = ("--columns src,type,dst", "--columns src,dst,_,time");
    for (name, flags, nodes, edges, types) in [
        ("acm/pa.txt", "", None, 13_407, None),
        ("acm/ps.txt", "", None, 4019, None),
        ("as20/as20graph.txt", "", Some(65_106), 26_467, None),
        (
            "as20/as20graph.txt",
            "--named-ids",
            Some(6474),
            26_467,
            None,
        ),
        (
            "bitcoin-alpha/soc-sign-bitcoinalpha.csv",
            timed,
            None,
            24_186,
            None,
        ),
        (
            "bitcoin-otc/soc-sign-bitcoinotc.csv.gz",
            timed,
            None,
            35_592,
            None,
        ),
        (
            "cnr-2000/cnr-2000.edges.txt.gz",
            "",
            Some(325_557),
            3_216_152,
            None,
        ),
        ("cora/cora.cites", "", Some(2708), 5429, None),
        ("cora/edge_index.npy", "", Some(2708), 10_556, None),
        (
            "ego-facebook/facebook_combined.txt.gz",
            "--undirected",
            None,
            2 * 88_234,
            None,
        ),
        ("enzymes/ENZYMES_A.txt", "", None, 74_564, None),
        (
            "fb15k-237/train.txt.gz",
            triples,
            Some(14_505),
            272_115,
            Some(237),
        ),
        (
            "hetionet-5k/edges-5k.sif.gz",
            triples,
            None,
            99_676,
            Some(24),
        ),
        ("lastfm-asia/edges.csv", "", None, 27_806, None),
        ("mutag/MUTAG_A.txt", "", None, 7442, None),
        ("pubmed/edge_index.npy", "", Some(19_717), 88_648, None),
        (
            "slashdot0902/soc-Slashdot0902.txt.gz",
            "",
            None,
            948_464,
            None,
        ),
        ("wn18rr/train.txt", triples, Some(40_559), 86_835, Some(11)),
    ] {
        let Some(path) = real_data(name) else {
            return;
        };
        let graph = open(path, flags).unwrap();
        assert_eq!(
            (graph.num_nodes, graph.sources.count()),
            (nodes.unwrap_or(graph.num_nodes), edges),
            "{name}"
        );
        assert_eq!(graph.edge_types.map(|types| types.count), types, "{name}");
    }
}

#[test]
fn format_tests_give_scipys_entries_or_are_refused() {
    let Some(data) = real_data("formats-mtx").map(|folder| folder.with_file_name("")) else {
        return;
    };
    let digests = fs::read_to_string(fixture("scipy_digests.txt")).unwrap();
    for line in digests.lines().filter(|line| !line.starts_with('#')) {
        let cells: Vec<_> = line.split(' ').collect();
        let [rows, columns, entries, hash] =
            [1, 2, 3, 4].map(|at| cells[at].parse::<usize>().unwrap());
        let (path, nodes) = (data.join(cells[0]), rows.max(columns));
        let flags = if rows == columns {
            String::new()
        } else {
            format!("--num-nodes {nodes}")
        };
        let graph = open(&path, &flags).unwrap();
        let ids = pairs(&graph).into_iter().flat_map(<[u32; 2]>::from);
        let found = ids.fold(0, |hash, id| (hash * 31 + id as usize) % 1_000_003);
        assert_eq!(
            (graph.num_nodes, graph.sources.count(), found),
            (nodes, entries, hash),
            "{line}"
        );

        let sum = |graph| {
            (1..)
                .zip(weights(&graph))
                .map(|(at, weight)| f64::from(at) * weight)
                .sum::<f64>()
        };
        let found = open(&path, &format!("{flags} --weighted")).ok().map(sum);
        assert_eq!(found, cells[5].parse().ok(), "{line}");
    }
    for folder in [
        "formats-mtx/fast_matrix_market",
        "formats-numpy/npyz",
        "formats-numpy/ndarray-npy",
    ] {
        for entry in fs::read_dir(data.join(folder)).unwrap() {
            let name = format!("{folder}/{}", entry.unwrap().file_name().display());
            // SciPy does not take CR as the end of a line.
            let is_graph =
                digests.contains(&format!("{name} ")) || name.ends_with("windows_newlines.mtx");
            assert!(is_graph || open(data.join(&name), "").is_err(), "{name}");
        }
    }
}
