//! Bad input and combinations without a meaning, each with its message.

mod loaders;

use graph_sampling::ErrorKind::*;
use graph_sampling::{
    Backend, Csr, Features, Graph, GraphBuilder, NeighborSampler, NodeSeeds, Subgraph, Temporal,
};
use test_support::{assert_error, on_every_backend};

on_every_backend!(graphs, attributes, samplers);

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
        &["times has 3", "2 nodes of type \"user\""],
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
    let (whole, real) = (
        user.with_node_times([i32::MAX; 2]),
        buys.with_edge_times([1f32; 4]),
    );
    let mixed = whole
        .unwrap()
        .relation("buys")
        .unwrap()
        .with_edge_times([1f32; 4]);
    assert_error(mixed, BadOption, &["\"buys\" are float32", "cannot hold"]);
    let mixed = real
        .unwrap()
        .node_type("user")
        .unwrap()
        .with_node_times([i32::MAX; 2]);
    assert_error(mixed, BadOption, &["\"buys\" are float32", "cannot hold"]);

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
}
