//! Every written batch agrees with the input file.

use std::io::Cursor;

use test_support::npy;

use graph_sampling::io::BatchWriter;
use graph_sampling::{Cpu, Graph, NeighborSampler, Subgraph};

use crate::checker::{Checker, Run, member};
use crate::scratch::{NODES, Scratch, edges, weight};

const RUN: Run = Run {
    fanouts: &[4, 3],
    batch_size: 128,
    subgraph: false,
    replace: false,
};

fn all_nodes() -> Vec<i64> {
    (0..NODES).collect()
}

fn check_every_option(scratch: &Scratch, arguments: &str, checker: &Checker) {
    for fanouts in [&[4, 3, 2][..], &[-1, -1], &[10, -1], &[0, 2]] {
        for (subgraph, replace) in [(false, false), (false, true), (true, false), (true, true)] {
            let run = Run {
                fanouts,
                subgraph,
                replace,
                ..RUN
            };
            assert_eq!(
                checker.sample(scratch, arguments, run, NODES as usize),
                all_nodes()
            );
        }
    }
}

fn check_with_and_without_weights(scratch: &Scratch, graph: &str, edges: Vec<(i64, i64)>) {
    check_every_option(scratch, graph, &Checker::new(edges.clone(), |_| true));
    let positive = Checker::new(edges, |edge| weight(edge) > 0.0);
    check_every_option(scratch, &format!("{graph} --weighted"), &positive);
}

#[test]
fn from_an_edge_list() {
    check_with_and_without_weights(&Scratch::new(), "edges.txt", edges());
}

#[test]
fn from_an_edge_index() {
    let scratch = Scratch::new();
    let (sources, destinations): (Vec<_>, Vec<_>) = edges().into_iter().unzip();
    scratch.write("edges.npy", npy::edge_index("<i8", &sources, &destinations));
    check_every_option(&scratch, "edges.npy", &Checker::new(edges(), |_| true));
}

#[test]
fn from_a_folder() {
    let (scratch, mut edges) = (Scratch::new(), edges());
    edges.sort_by_key(|&(_, destination)| destination);
    let start = |node| edges.partition_point(|&(_, destination)| destination < node) as i64;
    let offsets: Vec<_> = (0..=NODES).map(start).collect();
    let sources: Vec<_> = edges.iter().map(|&(source, _)| source).collect();
    let weights: Vec<_> = (0..edges.len()).map(weight).collect();
    scratch.write("graph/indptr.npy", npy::list("<i8", &offsets));
    scratch.write("graph/indices.npy", npy::list("<i4", &sources));
    scratch.write("graph/weights.npy", npy::weights(&weights));
    check_with_and_without_weights(&scratch, "graph", edges);
}

#[test]
fn labor_gives_valid_batches_with_fewer_nodes() {
    let (scratch, checker) = (Scratch::new(), Checker::new(edges(), |_| true));
    let run = Run {
        fanouts: &[2, 2],
        batch_size: 20,
        ..RUN
    };
    let [plain, labor, dependent] = ["", "--labor", "--labor --layer-dependency"].map(|options| {
        let arguments = format!("edges.txt --epochs 2 {options}");
        let seeds = checker.sample(&scratch, &arguments, run, NODES as usize);
        assert_eq!(seeds, all_nodes().repeat(2));
        let files = scratch.files("out");
        let sizes = files.values().map(|it| member::<i64>(it, "nodes").len());
        sizes.sum::<usize>()
    });
    assert!(
        plain > labor && labor > dependent,
        "{plain}, {labor} and {dependent} nodes"
    );

    let positive = Checker::new(edges(), |edge| weight(edge) > 0.0);
    let (arguments, subgraph) = ("edges.txt --labor --weighted", true);
    let seeds = positive.sample(&scratch, arguments, Run { subgraph, ..RUN }, NODES as usize);
    assert_eq!(seeds, all_nodes());
}

#[test]
fn weights_decide_how_often_an_edge_is_picked() {
    let scratch = Scratch::new();
    scratch.write("pair.csv", "src,dst,weight\n1,0,1\n2,0,1e-30\n");
    scratch.write("seeds.txt", "0\n".repeat(200));
    // Any pick of the light edge would be a neighbour that this list lacks.
    let heavy_only = Checker::new(vec![(1, 0)], |_| true);
    let run = Run {
        fanouts: &[1],
        ..RUN
    };
    let seeds = heavy_only.sample(&scratch, "pair.csv --weighted --seeds seeds.txt", run, 200);
    assert_eq!(seeds.len(), 200);
}

#[test]
fn seed_files_are_sampled_in_order_in_every_epoch() {
    let (scratch, checker) = (Scratch::new(), Checker::new(edges(), |_| true));
    let seeds = [2, 1, 2, 299, 7];
    scratch.write("seeds.txt", "2\n1\n2\n299\n7\n");
    scratch.write("seeds.npy", npy::list(">u2", &seeds));
    for file in ["seeds.txt", "seeds.npy"] {
        let arguments = format!("edges.txt --epochs 2 --seeds {file}");
        let sampled = checker.sample(
            &scratch,
            &arguments,
            Run {
                batch_size: 3,
                ..RUN
            },
            5,
        );
        assert_eq!(sampled, seeds.repeat(2));
        let files = scratch.files("out");
        assert!(
            files["batch-000000.npz"] != files["batch-000002.npz"],
            "epochs draw alike"
        );
    }
}

#[test]
fn each_epoch_has_its_own_shuffle_of_all_seeds() {
    let (scratch, checker) = (Scratch::new(), Checker::new(edges(), |_| true));
    let mut seeds = checker.sample(
        &scratch,
        "edges.txt --shuffle --epochs 2",
        RUN,
        NODES as usize,
    );
    let (first, second) = seeds.split_at_mut(NODES as usize);
    assert_ne!(first, second);
    for epoch in [first, second] {
        assert!(!epoch.is_sorted());
        epoch.sort_unstable();
        assert_eq!(epoch, all_nodes());
    }
}

#[test]
fn the_bytes_follow_the_random_seed_and_not_the_threads() {
    let scratch = Scratch::new();
    let files = |options: &str| {
        scratch.run(&format!(
            "sample edges.txt --shuffle --batch-size 16 --out out --force {options}"
        ));
        scratch.files("out")
    };
    let expected = files("--seed 3 --threads 1");
    assert!(files("--seed 3 --threads 2") == expected);
    assert!(files("--seed 3 --threads 8") == expected);
    assert!(files("--seed 4 --threads 1") != expected);
}

#[test]
fn the_defaults_are_the_documented_ones() {
    let scratch = Scratch::new();
    scratch.write("seeds.txt", "1\n".repeat(1025));
    scratch.run("sample edges.txt --seeds seeds.txt --out implied");
    scratch.run(
        "sample edges.txt --seeds seeds.txt --out spelled --fanouts 15,10,5 --batch-size 1024 \
         --seed 0 --epochs 1 --layout blocks --backend cpu",
    );
    assert_eq!(scratch.files("implied").len(), 2);
    assert!(scratch.files("implied") == scratch.files("spelled"));
}

#[test]
fn the_file_of_an_induced_subgraph_has_all_its_edges() -> graph_sampling::Result<()> {
    let graph = Graph::from_edges(&Cpu::new(), 3, [1u32, 2, 1], [0, 0, 2])?;
    let sampler = NeighborSampler::new(&graph, [2]).subgraph(Subgraph::Induced)?;
    let mut file = Cursor::new(Vec::new());
    BatchWriter::new().write(&mut file, &sampler.sample(&[0])?)?;
    for (name, values) in [
        ("edge_ids_0", &[0, 1][..]),
        ("edge_ids", &[0, 1, 2]),
        ("src", &[1, 2, 1]),
        ("dst", &[0, 0, 2]),
    ] {
        assert_eq!(member::<i64>(file.get_ref(), name), values, "{name}");
    }
    Ok(())
}
