//! What a link must not see by default, and the history that it must keep.

use graph_sampling::ErrorKind::BadOption;
use graph_sampling::{
    Backend, Exclude, Fanout, Graph, LinkSeeds, Negatives, NeighborSampler, NodeSeeds, Temporal,
};
use test_support::{assert_error, host, on_every_backend};

on_every_backend!(
    links_with_negatives_hide_themselves_and_their_reverses,
    earlier_edges_between_the_same_nodes_are_history,
    a_disjoint_link_hides_only_its_own_edges,
    a_relation_with_the_edges_turned_round_is_the_reverse,
    parallel_edges_are_matched_to_their_reverses_by_time,
    a_reverse_without_repeated_edges_hides_the_link_too,
    times_of_different_types_are_compared_exactly,
    floats_that_may_have_been_rounded_are_refused,
);

/// The ids of the edges of each relation in the first batch, ascending.
pub fn seen<B: Backend>(sampler: &NeighborSampler<B, u32>, links: LinkSeeds<u32>) -> Vec<Vec<u64>> {
    let batch = sampler.link_loader(links).unwrap().batch(0, 0).unwrap();
    let sorted = |mut ids: Vec<u64>| {
        ids.sort_unstable();
        ids
    };
    Vec::from_iter(
        batch
            .relations()
            .iter()
            .map(|it| sorted(host(it.edge_ids()))),
    )
}

/// Negatives that add no seeds, so that only the links decide what a batch reaches.
pub fn with_negatives(links: LinkSeeds<u32>) -> LinkSeeds<u32> {
    links.negatives(Negatives::triplet(0))
}

fn links_with_negatives_hide_themselves_and_their_reverses<B: Backend>(backend: &B) {
    let path = Graph::from_edges(backend, 3, [0u32, 1, 1, 2], [1, 0, 2, 1]).unwrap();
    let (sampler, link) = (
        NeighborSampler::new(&path, [Fanout::All]),
        LinkSeeds::edges([0]),
    );
    assert_eq!(seen(&sampler, with_negatives(link.clone())), [[3]]);
    assert_eq!(seen(&sampler, link.clone()), [[0, 1, 3]]);
    let open = with_negatives(link.clone()).exclude(Exclude::Nothing);
    assert_eq!(seen(&sampler, open), [[0, 1, 3]]);

    let builder = Graph::builder(backend).node_type("a", 2).node_type("b", 1);
    let one_way = builder
        .relation(("a", "to", "b"), [0u32, 1], [0, 0])
        .build()
        .unwrap();
    let sampler = NeighborSampler::new(&one_way, [Fanout::All]);
    assert_eq!(seen(&sampler, with_negatives(link)), [[1]]);
}

fn earlier_edges_between_the_same_nodes_are_history<B: Backend>(backend: &B) {
    let graph = Graph::from_edges(backend, 2, [0u32, 1, 0, 1, 1], [1, 0, 1, 0, 0]).unwrap();
    let graph = graph.with_edge_times([10, 10, 20, 20, 25]).unwrap();
    // Node 0's time is later than the earlier edges, whose own times must still decide.
    for graph in [graph.with_node_times([20, 0]).unwrap(), graph] {
        let sampler = NeighborSampler::new(&graph, [Fanout::All]);
        let sampler = sampler.temporal(Temporal::new()).unwrap();
        for link in [
            LinkSeeds::edges([2]).cutoffs([20]),
            LinkSeeds::edges([2]).cutoffs([30]),
            LinkSeeds::pairs([0], [1]).cutoffs([20]),
        ] {
            assert_eq!(seen(&sampler, with_negatives(link)), [[0, 1]]);
        }
    }
}

fn a_disjoint_link_hides_only_its_own_edges<B: Backend>(backend: &B) {
    let star = Graph::from_edges(backend, 3, [1u32, 2], [0, 0]).unwrap();
    let links = LinkSeeds::edges([0, 1]).exclude(Exclude::Targets);
    let sampler = NeighborSampler::new(&star, [Fanout::All]);
    assert_eq!(seen(&sampler, links.clone()), [[0u64; 0]]);
    let loader = sampler.disjoint(true).link_loader(links).unwrap();
    assert_eq!(host(loader.batch(0, 0).unwrap().edge_ids()), [1, 0]);
}

fn a_relation_with_the_edges_turned_round_is_the_reverse<B: Backend>(backend: &B) {
    let graph = Graph::builder(backend)
        .node_type("a", 2)
        .node_type("b", 2)
        .relation(("a", "buys", "b"), [0u32, 0, 1], [0, 1, 0])
        .relation(("b", "other", "a"), [0, 1, 1], [0, 0, 1])
        .relation(("b", "sold_to", "a"), [0, 0, 1], [1, 0, 0])
        .build()
        .unwrap();
    let all = |graph: &Graph<B, u32>| NeighborSampler::new(graph, [Fanout::All]);
    let link = LinkSeeds::edges([0]).relation("buys");
    let hidden = seen(&all(&graph), with_negatives(link.clone()));
    assert_eq!(hidden, [vec![2], vec![0, 1], vec![2]]);

    // What hides an edge holds there too, unless the relation has its own.
    let mask = |graph: &Graph<B, u32>, name, mask: [bool; 3]| {
        graph.relation(name).unwrap().with_mask(mask).unwrap()
    };
    let masked = mask(&graph, "buys", [false, true, true]);
    assert_eq!(seen(&all(&masked), link.clone()), hidden);
    let again = mask(&masked, "buys", [true, false, true]);
    assert_eq!(seen(&all(&again), link.clone())[2], [1]);
    let own = mask(&mask(&graph, "sold_to", [true; 3]), "buys", [false; 3]);
    assert_eq!(seen(&all(&own), link.clone())[2], [1, 2]);
    let timed = graph
        .relation("buys")
        .unwrap()
        .with_edge_times([9, 1, 1])
        .unwrap();
    let sampler = all(&timed).temporal(Temporal::new()).unwrap();
    assert_eq!(seen(&sampler, link.cutoffs([5])), hidden);
}

/// Relations each way between one "a" and two "b", with these ids of "b".
fn there_and_back<B: Backend>(backend: &B, there: &[u32], back: &[u32]) -> Graph<B, u32> {
    Graph::builder(backend)
        .node_type("a", 1)
        .node_type("b", 2)
        .relation(("a", "there", "b"), vec![0; there.len()], there)
        .relation(("b", "back", "a"), back, vec![0; back.len()])
        .build()
        .unwrap()
}

fn parallel_edges_are_matched_to_their_reverses_by_time<B: Backend>(backend: &B) {
    let mut graph = there_and_back(backend, &[0, 0, 1], &[1, 0, 0]);
    let reverses_seen = |graph: &Graph<B, u32>, excluded: &[u64]| {
        let seeds = NodeSeeds::of_type("a", [0]).exclude_edges("there", excluded);
        let batch = NeighborSampler::new(graph, [Fanout::All]).sample_nodes(seeds, 0, 0);
        let mut ids = host(batch.unwrap().relation("back").unwrap().edge_ids());
        ids.sort_unstable();
        ids
    };
    assert_eq!(reverses_seen(&graph, &[1]), [0, 1]);
    for (name, times) in [("there", [1, 9, 5]), ("back", [5, 9, 1])] {
        graph = graph
            .relation(name)
            .unwrap()
            .with_edge_times(times)
            .unwrap();
    }
    assert_eq!(reverses_seen(&graph, &[1]), [0, 2]);
    let masked = graph
        .relation("there")
        .unwrap()
        .with_mask([true, false, true]);
    assert_eq!(reverses_seen(&masked.unwrap(), &[]), [0, 2]);
}

fn a_reverse_without_repeated_edges_hides_the_link_too<B: Backend>(backend: &B) {
    let reverses_seen = |there: &[u32]| {
        let sampler = NeighborSampler::new(&there_and_back(backend, there, &[0, 1]), [Fanout::All]);
        let link = LinkSeeds::edges([0]).relation("there");
        seen(&sampler, with_negatives(link)).remove(1)
    };
    assert_eq!(reverses_seen(&[0, 0, 1]), [1]);
    // Here "back" has an edge that "there" lacks, so it is another relation.
    assert_eq!(reverses_seen(&[0, 0, 0]), [0, 1]);
}

fn star<B: Backend>(backend: &B) -> Graph<B, u32> {
    Graph::from_edges(backend, 4, [1, 2, 3], [0; 3]).unwrap()
}

fn times_of_different_types_are_compared_exactly<B: Backend>(backend: &B) {
    let whole = star(backend).with_edge_times([-10, 20, 30]).unwrap();
    let real = star(backend).with_edge_times([-10f32, 20.0, 30.0]).unwrap();
    let mixed = whole.with_node_times([-10.5; 4]).unwrap();
    for graph in [whole, real, mixed] {
        let sees = |temporal: Temporal, seeds: NodeSeeds<u32>| {
            let sampler = NeighborSampler::new(&graph, [Fanout::All]).temporal(temporal);
            let loader = sampler.unwrap().node_loader(seeds).unwrap();
            host(loader.batch(0, 0).unwrap().edge_ids())
        };
        let (seed, strict) = (|| NodeSeeds::new([0]), || Temporal::new().strict(true));
        assert_eq!(sees(Temporal::new(), seed().cutoffs([20u32])), [0, 1]);
        assert_eq!(sees(Temporal::new(), seed().cutoffs([-10.5])), [0u64; 0]);
        assert_eq!(sees(Temporal::new(), seed().cutoffs([19.5f32])), [0]);
        assert_eq!(sees(strict(), seed().cutoffs([20.0])), [0]);
        assert_eq!(sees(strict(), seed().cutoffs([20.25])), [0, 1]);
        assert_eq!(sees(strict(), seed().cutoffs([f64::INFINITY])), [0, 1, 2]);
        assert_eq!(sees(strict().window(10), seed().cutoffs([30.5])), [2]);
        assert_eq!(sees(strict().window(10.5), seed().cutoffs([30.5])), [1, 2]);
        assert_eq!(sees(strict().window(9.75), seed().cutoffs([30])), [0u64; 0]);
    }
}

fn floats_that_may_have_been_rounded_are_refused<B: Backend>(backend: &B) {
    let loader = |graph: Graph<B, u32>, seeds: NodeSeeds<u32>| {
        let sampler = NeighborSampler::new(&graph, [1]).temporal(Temporal::new());
        sampler.unwrap().node_loader(seeds)
    };
    let (now, seed) = (1_700_000_070, || NodeSeeds::new([0]));
    let whole = star(backend).with_edge_times([now; 3]).unwrap();
    let real = star(backend).with_edge_times([f64::from(now); 3]).unwrap();
    for graph in [whole.clone(), real] {
        let rounded = seed().cutoffs([now as f32]);
        assert_error(loader(graph, rounded), BadOption, &["cutoffs are float32"]);
    }
    let rounded = star(backend).with_edge_times([now as f32; 3]).unwrap();
    let refused = loader(rounded.clone(), seed().cutoffs([now]));
    assert_error(refused, BadOption, &["graph's times are float32"]);
    let nanoseconds = star(backend)
        .with_edge_times([(1i64 << 60) + 1; 3])
        .unwrap();
    assert_error(
        loader(nanoseconds, seed().cutoffs([1.0])),
        BadOption,
        &["float64"],
    );
    assert_error(whole.with_node_times([0f32; 4]), BadOption, &["float32"]);

    // Times that have been replaced no longer count.
    let replaced = rounded.with_edge_times([now; 3]).unwrap();
    loader(replaced, seed().cutoffs([now])).unwrap();
}
