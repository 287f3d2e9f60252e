//! What loaders and batches refuse.

use graph_sampling::ErrorKind::*;
use graph_sampling::{
    Backend, Exclude, Graph, LinkSeeds, Negatives, NeighborSampler, NodeSeeds, Share, Subgraph,
};
use test_support::{assert_error, on_every_backend};

use super::{sampler, shop, table, temporal};

on_every_backend!(
    seed_nodes,
    links,
    negatives,
    ranks_and_positions,
    names_that_a_batch_lacks
);

fn seed_nodes<B: Backend>(backend: &B) {
    let (plain, temporal) = (sampler(shop(backend)), temporal(backend));
    let users = || NodeSeeds::of_type("user", [0, 1]);
    assert_error(plain.sample(&[0]), BadOption, &["2 node types"]);
    assert_error(
        plain.loader([0]).epoch(0).next().unwrap(),
        BadOption,
        &["2 node types"],
    );
    assert_error(
        plain.node_loader(users().and("shop", [0])),
        NotListed,
        &["\"shop\""],
    );
    let words = ["\"item\" seeds[1] is 3"];
    assert_error(
        plain.node_loader(users().and("item", [2, 3])),
        OutOfRange,
        &words,
    );
    assert_error(
        plain.node_loader(users().labels(table(3))),
        Shape,
        &["labels has 3 rows", "2 seeds"],
    );
    assert_error(
        plain.node_loader(users().cutoffs([1, 1])),
        BadOption,
        &["make it temporal"],
    );
    let impossible = plain
        .clone()
        .replace(true)
        .relation_fanouts("buys", [usize::MAX, 1]);
    assert_error(
        impossible.unwrap().node_loader(users()),
        graph_sampling::ErrorKind::Overflow,
        &["\"buys\"", "fanouts[0]"],
    );
    let too_late = users().cutoffs([0, u64::MAX]);
    assert_error(
        temporal.node_loader(too_late),
        OutOfRange,
        &["cutoffs[1] is 18446744073709551615"],
    );
    let no_size = plain.node_loader(users()).unwrap().batch_size(0);
    assert_eq!(no_size.num_batches(), 1);
    assert_error(no_size.batch(0, 0), BadOption, &["batch_size is 0"]);
    let words = ["no cut-offs", "\"item\""];
    assert_error(
        temporal.node_loader(users().and("item", [0])),
        BadOption,
        &words,
    );
    assert_error(
        temporal.node_loader(users().cutoffs([1])),
        Shape,
        &["cutoffs has 1", "has 2"],
    );
    let words = ["cutoffs[1] is NaN"];
    assert_error(
        temporal.node_loader(users().cutoffs([0.0, f64::NAN])),
        OutOfRange,
        &words,
    );
}

fn links<B: Backend>(backend: &B) {
    let (plain, temporal) = (sampler(shop(backend)), temporal(backend));
    let load = |links: LinkSeeds<u32>| plain.link_loader(links.relation("buys"));
    let edge = || LinkSeeds::edges([0]).relation("buys");
    assert_error(
        plain.link_loader(LinkSeeds::edges([0])),
        BadOption,
        &["2 relations"],
    );
    assert_error(
        plain.link_loader(edge().relation("sells")),
        NotListed,
        &["\"sells\""],
    );
    assert_error(
        load(LinkSeeds::edges([3, 4])),
        OutOfRange,
        &["edges[1] is 4"],
    );
    assert_error(
        load(LinkSeeds::pairs([0], [])),
        Shape,
        &["sources has 1", "destinations has 0"],
    );
    assert_error(
        load(LinkSeeds::pairs([2], [2])),
        OutOfRange,
        &["sources[0] is 2"],
    );
    assert_error(
        load(LinkSeeds::pairs([1], [3])),
        OutOfRange,
        &["destinations[0] is 3"],
    );
    assert_error(load(edge().labels(table(2))), Shape, &["labels has 2"]);
    assert_error(load(edge().cutoffs([1])), BadOption, &["make it temporal"]);
    assert_error(
        temporal.link_loader(edge()),
        BadOption,
        &["links have no cut-offs"],
    );
    assert_error(
        temporal.link_loader(edge().cutoffs([1, 2])),
        Shape,
        &["cutoffs has 2"],
    );

    let both = || edge().exclude(Exclude::TargetsAndReverses);
    assert_error(load(both()), BadOption, &["\"buys\"", "no reverse"]);
    assert_error(
        load(both().reverse_relation("sells")),
        NotListed,
        &["\"sells\""],
    );
    assert_error(
        load(both().reverse_relation("knows")),
        BadOption,
        &["\"knows\" cannot be"],
    );
    assert_error(
        load(edge().exclude(Exclude::Targets).reverse_relation("knows")),
        BadOption,
        &["are not excluded"],
    );

    // A target that is sampled in the reverse relation would be reversed into its own.
    let mirrored = sampler(shop(backend).reverse("buys", "sold to"));
    let mirrored = mirrored.subgraph(Subgraph::Bidirectional).unwrap();
    let loader = mirrored.link_loader(edge().exclude(Exclude::Targets));
    assert_error(
        loader,
        BadOption,
        &["bidirectional", "\"sold to\"", "targets and reverses"],
    );
}

fn negatives<B: Backend>(backend: &B) {
    let plain = sampler(shop(backend));
    let load = |negatives| {
        plain.link_loader(
            LinkSeeds::edges([0, 1])
                .relation("buys")
                .negatives(negatives),
        )
    };
    for ratio in [-1.0, f64::NAN, f64::INFINITY] {
        assert_error(
            load(Negatives::binary(ratio)),
            BadOption,
            &[&format!("is {ratio}")],
        );
    }
    let binary = || Negatives::binary(1.0);
    assert_error(
        load(binary().src_weights(&[1.0; 3])),
        Shape,
        &["src_weights has 3", "has 2"],
    );
    for weight in [-1.0, f64::NAN, f64::INFINITY] {
        let negatives = binary().dst_weights(&[1.0, 1.0, weight]);
        assert_error(
            load(negatives),
            BadWeight,
            &[&format!("dst_weights[2] is {weight}")],
        );
    }
    let ignored = Negatives::triplet(1).src_weights(&[1.0; 2]);
    assert_error(load(ignored), BadOption, &["triplet", "src_weights"]);
    for negatives in [Negatives::binary(1e300), Negatives::triplet(usize::MAX)] {
        let batch = load(negatives).and_then(|loader| loader.batch(0, 0));
        assert_error(batch, Overflow, &["negatives", "1073741824"]);
    }
}

fn ranks_and_positions<B: Backend>(backend: &B) {
    let loader = sampler(shop(backend)).node_loader(NodeSeeds::of_type("item", [0, 1, 2]));
    let loader = loader.unwrap().batch_size(2);
    let rank = |rank, world, share| loader.clone().rank(rank, world, share);
    for (loader, words) in [
        (
            rank(2, 2, Share::Padded),
            "rank is 2, but must be below the world size, 2",
        ),
        (rank(0, 0, Share::Exact), "world size, 0"),
        (rank(0, 2, Share::Exact).drop_last(true), "exactly once"),
        (rank(0, 2, Share::Padded).batch_size(0), "batch_size is 0"),
    ] {
        assert_error(loader.epoch(0).next().unwrap(), BadOption, &[words]);
        assert_error(loader.batch(0, 0), BadOption, &[words]);
    }
    assert_error(
        loader.batch(0, 2),
        OutOfRange,
        &["position is 2", "2 batches"],
    );
    for position in [3, usize::MAX] {
        let mut epoch = loader.resume(0, position);
        assert_error(
            epoch.next().unwrap(),
            OutOfRange,
            &[&format!("position is {position}")],
        );
        assert!(epoch.next().is_none());
    }
    let last_of_many = rank(usize::MAX - 1, usize::MAX, Share::Padded);
    assert_eq!(last_of_many.batch(0, 0).unwrap().num_seeds(), 1);
}

fn names_that_a_batch_lacks<B: Backend>(backend: &B) {
    let loader = sampler(shop(backend)).node_loader(NodeSeeds::of_type("item", [0]));
    let batch = loader.unwrap().batch(0, 0).unwrap();
    assert_error(batch.node_type("shop"), NotListed, &["node type \"shop\""]);
    assert_error(batch.relation("sells"), NotListed, &["relation \"sells\""]);
    assert_error(
        batch.node_types()[0].features("x"),
        NotListed,
        &["table \"x\""],
    );
    assert_error(
        batch.relations()[0].features("x"),
        NotListed,
        &["table \"x\""],
    );
    assert!(batch.pairs().is_none() && batch.labels().is_none());
    assert!(batch.node_types()[0].seed_numbers().is_none());
}

#[test]
#[ignore = "needs a GPU or `cargo xtask emulate`"]
fn the_cpu_takes_no_table_from_cuda() {
    let on_device = table(2)
        .upload(&backend_cuda::Cuda::new(0).unwrap())
        .unwrap();
    let graph = Graph::from_edges(&backend_cpu::Cpu::new(), 2, [0u32, 1], [1, 0]).unwrap();
    let (kind, words) = (graph_sampling::ErrorKind::Backend, ["download it first"]);
    assert_error(
        graph.with_node_features("x", on_device.clone()),
        kind,
        &words,
    );
    assert_error(
        graph.with_edge_features("x", on_device.clone()),
        kind,
        &words,
    );
    let seeds = NodeSeeds::new([0, 1]).labels(on_device);
    assert_error(
        NeighborSampler::new(&graph, [1]).node_loader(seeds),
        kind,
        &words,
    );
}
