//! Bad input and combinations without a meaning, each with its message.

use graph_sampling::ErrorKind::*;
use graph_sampling::{
    Backend, Csr, Exclude, Features, Graph, GraphBuilder, LinkSeeds, Negatives, NeighborSampler,
    NodeSeeds, Share, Subgraph, Temporal,
};
use test_support::{assert_error, on_every_backend};

on_every_backend!(
    graphs,
    attributes,
    samplers,
    seed_nodes,
    links,
    negatives,
    ranks_and_positions,
    names_that_a_batch_lacks,
);

fn shop<B: Backend>(backend: &B) -> GraphBuilder<B, u32> {
    (Graph::builder(backend)
        .node_type("user", 2)
        .node_type("item", 3))
    .relation(("user", "buys", "item"), [0, 1, 1, 0], [2, 0, 1, 1])
    .relation(("user", "knows", "user"), [0], [1])
}

fn sampler<B: Backend>(builder: GraphBuilder<B, u32>) -> NeighborSampler<B, u32> {
    NeighborSampler::new(&builder.build().unwrap(), [2, 2])
}

fn temporal<B: Backend>(backend: &B) -> NeighborSampler<B, u32> {
    let graph = shop(backend).build().unwrap();
    let graph = graph.node_type("user").unwrap().with_node_times([1, 2]);
    NeighborSampler::new(&graph.unwrap(), [2])
        .temporal(Temporal::new())
        .unwrap()
}

fn table(rows: usize) -> Features {
    Features::new(vec![0f32; 2 * rows], 2).unwrap()
}

fn graphs<B: Backend>(backend: &B) {
    let shop = || shop(backend);
    let with = |names, src: &[u32], dst: &[u32]| shop().relation(names, src, dst).build();
    let likes = ("user", "likes", "item");
    assert_error(
        Graph::<_, u32>::builder(backend).build(),
        BadOption,
        &["at least one relation"],
    );
    assert_error(
        shop().node_type("user", 1).build(),
        Duplicate,
        &["node type", "\"user\""],
    );
    assert_error(
        shop().node_type("big", 1 << 32).build(),
        Overflow,
        &["4294967296", "\"big\"", "u32"],
    );
    assert_error(
        with(("user", "buys", "item"), &[], &[]),
        Duplicate,
        &["relation", "\"buys\""],
    );
    assert_error(
        with(("user", "r", "shop"), &[], &[]),
        NotListed,
        &["\"r\"", "\"shop\""],
    );
    assert_error(
        with(likes, &[0], &[]),
        Shape,
        &["\"likes\"", "sources has 1"],
    );
    assert_error(
        with(likes, &[0, 2], &[0, 2]),
        OutOfRange,
        &["\"likes\"", "sources[1] is 2"],
    );
    assert_error(
        with(likes, &[0], &[3]),
        OutOfRange,
        &["destinations[0] is 3"],
    );
    assert_error(
        shop().reverse("sells", "r").build(),
        NotListed,
        &["earlier", "\"sells\""],
    );
    assert_error(shop().reverse("r", "r").build(), NotListed, &["earlier"]);
    for again in ["buys", "back"] {
        let twice = shop().reverse("buys", "back").reverse(again, "other");
        assert_error(twice.build(), Duplicate, &[again, "has a reverse already"]);
    }
    let by_source = Csr::new(backend, (2, 3), [0u64, 0, 1], [2u32]).unwrap();
    let words = ["2 rows and 3 columns", "3 destinations", "2 sources"];
    assert_error(
        shop().relation_from_csr(likes, &by_source).build(),
        Shape,
        &words,
    );
}

fn attributes<B: Backend>(backend: &B) {
    let graph = shop(backend).build().unwrap();
    assert_error(
        graph.node_type("users"),
        NotListed,
        &["\"users\"", "[\"user\", \"item\"]"],
    );
    assert_error(
        graph.relation("sells"),
        NotListed,
        &["\"sells\"", "\"buys\""],
    );
    assert_error(graph.csr(), BadOption, &["2 relations", "named"]);
    assert_error(graph.with_weights([1.0; 4]), BadOption, &["2 relations"]);
    assert_error(graph.with_node_times([1; 2]), BadOption, &["2 node types"]);

    let (user, buys) = (
        graph.node_type("user").unwrap(),
        graph.relation("buys").unwrap(),
    );
    assert_error(
        user.with_node_times([1; 3]),
        Shape,
        &["times has 3", "2 of type \"user\""],
    );
    assert_error(
        user.with_node_times([0.0, f32::NAN]),
        OutOfRange,
        &["times[1] is NaN"],
    );
    assert_error(
        user.with_node_features("x", table(3)),
        Shape,
        &["\"x\" has 3", "\"user\""],
    );
    assert_error(
        buys.with_edge_times([f64::NAN; 4]),
        OutOfRange,
        &["times[0] is NaN"],
    );
    assert_error(
        buys.with_weights([1.0, -1.0, 1.0, 1.0]),
        BadWeight,
        &["\"buys\"", "edge 1"],
    );
    for (len, words) in [
        (3, "has 3 elements, so edge 3"),
        (5, "has 5 elements, but there are 4"),
    ] {
        assert_error(
            buys.with_edge_times(vec![0; len]),
            Shape,
            &["\"buys\"", words],
        );
        assert_error(
            buys.with_edge_features("x", table(len)),
            Shape,
            &["\"x\"", words],
        );
    }
    let (whole, real) = (user.with_node_times([1; 2]), buys.with_edge_times([1.0; 4]));
    let mixed = whole
        .unwrap()
        .relation("buys")
        .unwrap()
        .with_edge_times([1.0; 4]);
    assert_error(mixed, BadOption, &["are integers", "in floats"]);
    let mixed = real
        .unwrap()
        .node_type("user")
        .unwrap()
        .with_node_times([1; 2]);
    assert_error(mixed, BadOption, &["are floats", "in integers"]);

    assert_error(Features::new([1u8; 5], 2), Shape, &["5 values", "width 2"]);
    assert_error(Features::new([1u8; 0], 0), Shape, &["width 0"]);
    assert_error(table(1).values::<u32>(), BadOption, &["f32", "u32"]);
}

fn samplers<B: Backend>(backend: &B) {
    let plain = || sampler(shop(backend));
    assert_error(
        plain().relation_fanouts("sells", [1, 1]),
        NotListed,
        &["\"sells\""],
    );
    assert_error(
        plain().relation_fanouts("buys", [1]),
        Shape,
        &["\"buys\"", "1 fanouts", "2 hops"],
    );
    assert_error(
        plain().subgraph(Subgraph::Bidirectional),
        BadOption,
        &["\"buys\"", "no reverse"],
    );
    assert_error(
        plain().temporal(Temporal::new()),
        BadOption,
        &["node or edge times"],
    );
    let huge = plain()
        .relation_fanouts("knows", [1, 1 << 31])
        .unwrap()
        .replace(true);
    let batch = huge
        .node_loader(NodeSeeds::of_type("user", [0]))
        .and_then(|l| l.batch(0, 0));
    assert_error(batch, Overflow, &["\"knows\"", "fanouts[1] is 2147483648"]);

    let window = |window| temporal(backend).temporal(window);
    assert_error(
        window(Temporal::new().window(-1)),
        BadOption,
        &["window is -1"],
    );
    assert_error(
        window(Temporal::new().window(f64::NAN)),
        BadOption,
        &["window is NaN"],
    );
    assert_error(
        window(Temporal::new().window(f32::INFINITY)),
        BadOption,
        &["window is inf"],
    );
    assert_error(
        window(Temporal::new().window(1.5)),
        BadOption,
        &["integers", "the window"],
    );

    // Future edges would come in through the direction that has no times.
    let graph = shop(backend).reverse("buys", "sold to").build().unwrap();
    for (timed, untimed) in [("buys", "sold to"), ("sold to", "buys")] {
        let graph = graph
            .relation(timed)
            .unwrap()
            .with_edge_times([1; 4])
            .unwrap();
        let sampler = NeighborSampler::new(&graph, [1]).temporal(Temporal::new());
        assert_error(
            sampler,
            BadOption,
            &[&format!("{timed:?} has edge times"), untimed],
        );
    }
}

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
        &["labels has 3", "has 2"],
    );
    assert_error(
        plain.node_loader(users().cutoffs([1, 1])),
        BadOption,
        &["make it temporal"],
    );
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
    assert_error(
        temporal.node_loader(users().cutoffs([1.0; 2])),
        BadOption,
        &["cutoffs", "floats"],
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
        load(edge().reverse_relation("knows")),
        BadOption,
        &["are not excluded"],
    );

    // A target that is sampled in the reverse relation would be turned round into its own.
    let mirrored = sampler(shop(backend).reverse("buys", "sold to"));
    let mirrored = mirrored.subgraph(Subgraph::Bidirectional).unwrap();
    let loader = mirrored.link_loader(edge().exclude(Exclude::Targets));
    assert_error(
        loader,
        BadOption,
        &["bidirectional", "\"sold to\"", "TargetsAndReverses"],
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
    assert_error(batch.node_features("x"), NotListed, &["table \"x\""]);
    assert_error(batch.edge_features("x"), NotListed, &["table \"x\""]);
    assert!(batch.pairs().is_none() && batch.labels().is_none() && batch.seed_numbers().is_none());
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
