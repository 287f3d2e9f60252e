//! A last hop that is reduced to the mean or the sum of a table.

use graph_sampling::ErrorKind::{BadOption, NotListed};
use graph_sampling::{
    Backend, Batch, Fanout, Features, Graph, Layout, NeighborSampler, NodeSeeds, Reduction,
    Subgraph, bf16, f16,
};
use test_support::graphs::values_below;
use test_support::{assert_error, bits, from_bits, host, on_every_backend};

on_every_backend!(
    the_rows_are_those_of_the_same_draws_without_reducing,
    special_values_have_fixed_bits,
    only_relations_that_draw_need_the_table,
    what_cannot_be_reduced_is_refused,
);

const WIDTH: usize = 11;
const TYPES: [(&str, usize); 2] = [("a", 60), ("b", 400)];

/// Values that every type holds exactly, but whose sum in `f32` depends on the order.
fn values(rows: usize) -> Vec<f32> {
    let values = values_below(100, rows * WIDTH, rows as u64).into_iter();
    Vec::from_iter(values.map(|it| (it as f32 - 50.0) * 2f32.powi(it as i32 % 29 - 20)))
}

fn typed<B: Backend>(backend: &B, table: impl Fn(Vec<f32>) -> Features) -> Graph<B, u32> {
    let ids = |bound, len, seed| from_bits::<u32>(&values_below(bound, len, seed));
    let mut graph = Graph::builder(backend)
        .node_type("a", 60)
        .node_type("b", 400)
        .relation(("a", "aa", "a"), ids(60, 200, 1), ids(50, 200, 2))
        .relation(("b", "ba", "a"), ids(400, 500, 3), ids(60, 500, 4))
        .relation(("a", "ab", "b"), ids(60, 30, 5), ids(400, 30, 6))
        .build()
        .unwrap();
    for (name, rows) in TYPES {
        let node_type = graph.node_type(name).unwrap();
        graph = node_type
            .with_node_features("x", table(values(rows)))
            .unwrap();
    }
    graph
}

/// What the first layer of a model computes from the whole batch, in one relation.
fn expected(batch: &Batch<u32>, relation: usize, layout: Layout, reduction: Reduction) -> Vec<u64> {
    let edges = &batch.relations()[relation];
    let sources = batch.node_type(edges.src_type()).unwrap();
    let (_, rows) = TYPES.into_iter().find(|it| it.0 == sources.name()).unwrap();
    let (table, ids, last) = (
        values(rows),
        host(sources.ids()),
        edges.blocks().last().unwrap(),
    );
    let (src, dst) = match layout {
        Layout::Blocks => (host(last.src()), host(last.dst())),
        _ => (host(edges.src()), host(edges.dst())),
    };
    let mut result = Vec::new();
    for node in 0..last.num_dst() as u32 {
        let picks = Vec::from_iter((0..src.len()).filter(|&at| dst[at] == node));
        let divisor = if reduction == Reduction::Mean {
            picks.len().max(1)
        } else {
            1
        };
        for column in 0..WIDTH {
            let value = |&at: &usize| table[ids[src[at] as usize] as usize * WIDTH + column];
            let sum = picks.iter().map(value).fold(0.0, |sum, value| sum + value);
            result.push((sum / divisor as f32).to_bits().into());
        }
    }
    result
}

fn the_rows_are_those_of_the_same_draws_without_reducing<B: Backend>(backend: &B) {
    let tables: [fn(Vec<f32>) -> Features; 3] = [
        |it| Features::new(it, WIDTH).unwrap(),
        |it| Features::new(Vec::from_iter(it.into_iter().map(f16::from_f32)), WIDTH).unwrap(),
        |it| Features::new(Vec::from_iter(it.into_iter().map(bf16::from_f32)), WIDTH).unwrap(),
    ];
    for (case, table) in tables.into_iter().enumerate() {
        let on_host = typed(backend, table);
        let uploaded = typed(backend, |it| table(it).upload(backend).unwrap());
        for (graph, layout, reduction, fanouts) in [
            (&on_host, Layout::Blocks, Reduction::Mean, &[3, 4][..]),
            (&uploaded, Layout::Subgraph, Reduction::Mean, &[2, 2, 3]),
            (&uploaded, Layout::Blocks, Reduction::Sum, &[7]),
            (&on_host, Layout::Subgraph, Reduction::Sum, &[3, 0]),
        ] {
            let whole = NeighborSampler::new(graph, fanouts).layout(layout);
            let whole = whole.labor(case == 1).disjoint(case == 2);
            let reducing = whole.clone().reduce_last_hop("x", reduction).unwrap();
            let seeds = || NodeSeeds::of_type("a", [0, 7, 7, 59]);
            let [whole, batch] =
                [whole, reducing].map(|it| it.sample_nodes(seeds(), 0, 0).unwrap());
            for (nodes, all) in batch.node_types().iter().zip(whole.node_types()) {
                assert_eq!(nodes.counts(), &all.counts()[..fanouts.len()]);
                assert!(host(all.ids()).starts_with(&host(nodes.ids())));
            }
            for (number, edges) in batch.relations().iter().enumerate() {
                assert_eq!(edges.blocks().len(), fanouts.len() - 1);
                let actual = host(&edges.reduced().unwrap().values::<f32>().unwrap());
                let actual = Vec::from_iter(actual.iter().map(|it| u64::from(it.to_bits())));
                assert!(
                    actual == expected(&whole, number, layout, reduction),
                    "{case} {fanouts:?}"
                );
            }
        }
    }
}

fn special_values_have_fixed_bits<B: Backend>(backend: &B) {
    // The columns are a NaN with a payload, both infinities, one infinity and a subnormal number.
    let rows: [u16; 8] = [0xfd55, 0x7c00, 0xfc00, 1, 0x3c00, 0xfc00, 0x3c00, 0x8003];
    let table = Features::new(rows.map(f16::from_bits).to_vec(), 4).unwrap();
    let graph = Graph::from_edges(backend, 2, [0u32, 1], [0, 0]).unwrap();
    for table in [table.upload(backend).unwrap(), table] {
        let sampler = NeighborSampler::new(
            &graph.with_node_features("x", table).unwrap(),
            [Fanout::All],
        );
        let batch = sampler
            .reduce_last_hop("x", Reduction::Mean)
            .unwrap()
            .sample(&[0, 1])
            .unwrap();
        let reduced = batch.reduced().unwrap().values::<f32>().unwrap();
        let expected = [
            0x7fc0_0000,
            0x7fc0_0000,
            0xff80_0000,
            0xb380_0000,
            0,
            0,
            0,
            0,
        ];
        assert_eq!(bits(&reduced.reinterpret::<u32>()), expected);
    }
}

fn only_relations_that_draw_need_the_table<B: Backend>(backend: &B) {
    let graph = typed(backend, |it| Features::new(it, WIDTH).unwrap());
    let table = Features::new(values(60), WIDTH).unwrap();
    let graph = graph.node_type("a").unwrap().with_node_features("y", table);
    let sampler =
        NeighborSampler::new(&graph.unwrap(), [2, 2]).reduce_last_hop("y", Reduction::Sum);
    let (sampler, seeds) = (sampler.unwrap(), || NodeSeeds::of_type("a", [0, 1]));
    assert_error(
        sampler.sample_nodes(seeds(), 0, 0),
        NotListed,
        &["\"y\"", "\"ba\""],
    );
    let sampler = sampler.relation_fanouts("ba", [2, 0]).unwrap();
    let batch = sampler.sample_nodes(seeds(), 0, 0).unwrap();
    assert!(batch.relation("aa").unwrap().reduced().is_ok());
    assert_error(
        batch.relation("ba").unwrap().reduced(),
        BadOption,
        &["\"ba\""],
    );
    // In this layout the first layer also reads the picks of the first hop.
    let sampler = sampler.layout(Layout::Subgraph);
    assert_error(sampler.sample_nodes(seeds(), 0, 0), NotListed, &["\"ba\""]);
}

fn what_cannot_be_reduced_is_refused<B: Backend>(backend: &B) {
    let graph = Graph::from_edges(backend, 2, [0u32], [1]).unwrap();
    let graph = graph
        .with_node_features("x", Features::new([1f32, 2.0], 1).unwrap())
        .unwrap();
    let graph = graph
        .with_node_features("y", Features::new([1i64, 2], 1).unwrap())
        .unwrap();
    let reducing = |fanouts: &[usize], table| {
        NeighborSampler::new(&graph, fanouts).reduce_last_hop(table, Reduction::Mean)
    };
    assert_error(reducing(&[1], "z"), NotListed, &["\"z\""]);
    assert_error(reducing(&[1], "y"), BadOption, &["\"y\"", "int64"]);
    assert_error(
        reducing(&[], "x").unwrap().sample(&[1]),
        BadOption,
        &["no last hop"],
    );
    let induced = reducing(&[1], "x").unwrap().subgraph(Subgraph::Induced);
    assert_error(induced.unwrap().sample(&[1]), BadOption, &["induced"]);
    let plain = NeighborSampler::new(&graph, [1]).sample(&[1]).unwrap();
    assert_error(plain.reduced(), BadOption, &["does not reduce"]);
}
