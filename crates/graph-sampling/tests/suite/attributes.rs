//! Weights, masks, edge types and tag bias: which edges they leave, and what bad ones give.

use graph_sampling::ErrorKind::{BadOption, BadWeight, OutOfRange, Shape};
use graph_sampling::{Backend, Graph, NeighborSampler};
use test_support::graphs::{Edges, values_below};
use test_support::{assert_error, on_every_backend, scaled};

use crate::case::{Case, Weights};
use crate::sample::Sample;

on_every_backend!(
    threads: [1, 2, 8];
    only_positive_weights_are_picked,
    nothing_is_picked_when_no_edge_is_eligible,
    a_tiny_bias_still_fills_the_fanout,
    each_edge_type_gets_its_own_fanout,
    large_graphs_with_attributes_alone_and_combined,
    attributes_compose_in_any_order_and_replace_earlier_ones,
    bad_weights_name_their_edge,
    bad_masks_tags_and_types_name_their_place,
);

fn only_positive_weights_are_picked<B: Backend>(backend: &B) {
    for fanout in [1, 3, -1] {
        let edges = Edges::from_rows(4, &[&[0, 1, 2, 3], &[2, 3]]);
        let case = Case {
            weights: Some(Weights::Single(vec![0.0, 2.0, -0.0, 1.0, 0.0, 0.0])),
            ..Case::new(edges, &[fanout])
        };
        for case in case.variants() {
            let hop = &case.sample(backend, &[0, 1].repeat(20)).hops[0];
            assert!(hop.edge_ids.iter().all(|edge| [1, 3].contains(edge)));
            assert!(hop.picks().skip(1).step_by(2).all(<[u64]>::is_empty));
        }
    }
}

fn nothing_is_picked_when_no_edge_is_eligible<B: Backend>(backend: &B) {
    for (degree, weight, eligible) in [(3, 0.0, true), (3, 1.0, false), (0, 1.0, true)] {
        let case = Case {
            weights: Some(Weights::Double(vec![weight; degree])),
            mask: Some(vec![eligible; degree]),
            types: Some((vec![1; degree], 2)),
            replace: true,
            ..Case::star(degree, 2)
        };
        assert!(case.trials(backend, 2).edge_ids.is_empty());
    }
}

fn a_tiny_bias_still_fills_the_fanout<B: Backend>(backend: &B) {
    let case = Case {
        weights: Some(Weights::Tags([0, 1].repeat(100), vec![0.1, 1e-9])),
        ..Case::star(200, 199)
    };
    for row in case.trials(backend, 10).picks() {
        let heavy = row.iter().filter(|&edge| edge % 2 == 0).count();
        assert_eq!((row.len(), heavy), (199, 100));
    }
}

fn each_edge_type_gets_its_own_fanout<B: Backend>(backend: &B) {
    for (types, fanouts, picked) in [
        ([0, 0, 1, 1, 1, 2], &[1, -1, 0][..], &[0, 1, 1, 1][..]),
        ([0, 1, 0, 1, 0, 1], &[1, 1], &[0, 1]),
        ([1, 1, 0, 1, 0, 1], &[2], &[0, 0, 1, 1]),
    ] {
        let case = Case {
            types: Some((types.into(), fanouts.len().max(2))),
            fanouts: vec![fanouts.into()],
            ..Case::star(6, 0)
        };
        for row in case.trials(backend, 20).picks() {
            let row_types = Vec::from_iter(row.iter().map(|&edge| types[edge as usize]));
            assert_eq!(row_types, picked);
        }
    }
}

/// A case with weights, a mask and three edge types, all seeded.
fn with_everything(nodes: usize) -> Case {
    let values = |bound, seed| values_below(bound, 8 * nodes, seed).into_iter();
    Case {
        weights: Some(Weights::Single(values(9, 1).map(|v| v as f32).collect())),
        mask: Some(values(4, 2).map(|v| v > 0).collect()),
        types: Some((values(3, 3).map(|v| v as u8).collect(), 3)),
        ..Case::new(Edges::awkward(nodes, 8 * nodes, 4), &[2, 2])
    }
}

fn large_graphs_with_attributes_alone_and_combined<B: Backend>(backend: &B) {
    let all = with_everything(scaled(25_000, 700));
    let seeds = values_below(all.edges.num_nodes, scaled(4_000, 300), 5);
    let tags = all.types.clone().unwrap().0;
    let mut cases = [(); 5].map(|()| Case::new(all.edges.clone(), &[3, 2]));
    cases[0].weights = all.weights.clone();
    cases[1].mask = all.mask.clone();
    cases[2].types = all.types.clone();
    cases[3].weights = Some(Weights::Tags(tags, vec![0.0, 0.25, 7.0]));
    cases[4] = all;
    cases[4].fanouts = vec![vec![2, 0, 3], vec![1, 4, 1]];
    for case in cases {
        case.sample_as::<i64>(backend, &seeds);
    }
}

fn attributes_compose_in_any_order_and_replace_earlier_ones<B: Backend>(backend: &B) {
    let case = with_everything(40);
    let plain = Case::new(case.edges.clone(), &[2, 2]);
    let (Some(Weights::Single(weights)), Some(mask), Some((types, count))) =
        (&case.weights, &case.mask, &case.types)
    else {
        unreachable!()
    };
    let original = plain.graph::<B, u32>(backend).unwrap();
    let graph = (original.with_mask([false; 320]))
        .and_then(|graph| graph.with_tag_bias(types, &[0f32, 0.0, 1.0]))
        .and_then(|graph| graph.with_edge_types([4u8; 320], 5))
        .and_then(|graph| graph.with_edge_types(types, *count))
        .and_then(|graph| graph.with_mask(mask))
        .and_then(|graph| graph.with_weights(weights))
        .unwrap();
    assert_eq!(graph.num_edges(), 320);
    for (case, graph) in [(&case, &graph), (&plain, &original)] {
        let batch = case.sampler_of(graph).sample(&[0, 1, 20]).unwrap();
        case.check(&Sample::of(&batch), 0, 0);
    }
}

/// No edge is stored at the position that its id names.
fn four_edges<B: Backend>(backend: &B) -> Graph<B, u32> {
    Graph::from_edges(backend, 4, [0, 0, 0, 0], [3, 2, 1, 0]).unwrap()
}

fn bad_weights_name_their_edge<B: Backend>(backend: &B) {
    let graph = four_edges(backend);
    assert_error(graph.with_weights([1f32; 3]), Shape, &["weights", "edge 3"]);
    assert_error(graph.with_weights([1f32; 5]), Shape, &["5", "4 edges"]);
    for bad in [f32::NAN, -f32::NAN, f32::INFINITY, -1.0, -1e-45] {
        let weights = [1.0, bad, 1.0, 1.0];
        let message = format!("edge 1 is {bad}");
        assert_error(graph.with_weights(weights), BadWeight, &[&message]);
        let wide = graph.with_weights(weights.map(f64::from));
        assert_error(wide, BadWeight, &["edge 1"]);
        let biased = graph.with_tag_bias([0u8; 4], &weights);
        assert_error(biased, BadWeight, &[&format!("bias[1] is {bad}")]);
    }
    let weighted = graph.with_weights([1f32; 4]).unwrap();
    let batch = NeighborSampler::new(&weighted, [1]).sample(&[2]).unwrap();
    assert_eq!(batch.edge_ids().to_vec().unwrap(), [1]);
}

fn bad_masks_tags_and_types_name_their_place<B: Backend>(backend: &B) {
    let graph = four_edges(backend);
    assert_error(graph.with_mask([true; 3]), Shape, &["mask", "edge 3"]);
    assert_error(graph.with_mask([true; 5]), Shape, &["mask", "5"]);
    for bad in [2, -1, 1i64 << 32] {
        let (labels, place) = ([0, bad, 1, 1], format!("[1] is {bad},"));
        let typed = graph.with_edge_types(labels, 2);
        assert_error(typed, OutOfRange, &["types", &place, "0..2"]);
        let tagged = graph.with_tag_bias(labels, &[1f32; 2]);
        assert_error(tagged, OutOfRange, &["tags", &place, "0..2"]);
    }
    assert_error(graph.with_edge_types([0u8; 3], 1), Shape, &["types"]);
    assert_error(
        graph.with_edge_types([0u8; 4], 0),
        BadOption,
        &["num_types"],
    );
    assert_error(graph.with_tag_bias([0u8; 3], &[1f32]), Shape, &["tags"]);
    let no_bias = graph.with_tag_bias([0u8; 4], &[1f32; 0]);
    assert_error(no_bias, OutOfRange, &["tags"]);

    let typed = graph.with_edge_types([0u8; 4], 2).unwrap();
    let sampler = NeighborSampler::per_edge_type(&typed, [vec![1, 1], vec![1, 1, 1]]);
    assert_error(sampler, Shape, &["fanouts[1]", "3", "2 edge types"]);
}
