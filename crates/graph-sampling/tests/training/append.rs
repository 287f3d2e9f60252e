//! A graph that has grown gives the batches of one that was built whole.

use std::ops::Range;

use graph_sampling::{Backend, Cpu, Csr, ErrorKind, Features, Graph, NewEdges, NewNodes, Result};
use rand::RngExt;
use test_support::{Random, assert_error, host, on_every_backend, random, scaled};

use crate::case::{Case, Relation, feature_row, real};
use crate::generate::{self, CHOICES, Choice};
use crate::sample::Sample;

on_every_backend!(
    random_graphs_grow_in_two_steps,
    times_and_weights_widen_if_they_must,
    a_graph_gives_its_edges_and_degrees,
);

/// `case` with only the first of its edges, and with as few nodes as those need.
fn earlier(case: &Case, random: &mut Random) -> Case {
    let (mut case, mut needed) = (case.clone(), vec![0; case.types.len()]);
    for number in 0..case.relations.len() {
        let len = match case.relations[number].reverse_of {
            Some(forward) => case.relations[forward].pairs.len(),
            None => random.random_range(0..=case.relations[number].pairs.len()),
        };
        let relation = &mut case.relations[number];
        relation.pairs.truncate(len);
        relation.weights.iter_mut().for_each(|it| it.truncate(len));
        relation.mask.iter_mut().for_each(|it| it.truncate(len));
        relation.times.iter_mut().for_each(|it| it.truncate(len));
        relation.groups.iter_mut().for_each(|it| it.truncate(len));
        for &(src, dst) in &relation.pairs {
            for (node_type, node) in relation.types.into_iter().zip([src, dst]) {
                needed[node_type] = needed[node_type].max(node as usize + 1);
            }
        }
    }
    for (nodes, count) in case.types.iter_mut().zip(needed) {
        nodes.count = count;
        nodes.times.iter_mut().for_each(|it| it.truncate(count));
    }
    case
}

fn rows(owner: usize, ids: &Range<usize>) -> Features {
    let values = ids.clone().flat_map(|id| feature_row(owner, id as u64));
    Features::new(Vec::from_iter(values), 3).unwrap()
}

/// Appends what `all` has and `old` lacks.
fn grow<B: Backend>(graph: &Graph<B, u32>, old: &Case, all: &Case) -> Result<Graph<B, u32>> {
    let reals = |times: &[i64]| Vec::from_iter(times.iter().copied().map(real));
    let nodes = all.types.iter().enumerate().map(|(number, nodes)| {
        let ids = old.types[number].count..nodes.count;
        let new = NewNodes::new(ids.len()).node_type(&format!("t{number}"));
        let new = if all.features {
            new.features("x", rows(number, &ids))
        } else {
            new
        };
        match &nodes.times {
            Some(times) if all.real_times => new.times(reals(&times[ids])),
            Some(times) => new.times(&times[ids]),
            None => new,
        }
    });
    let edges = all.relations.iter().enumerate().map(|(number, relation)| {
        let ids = old.relations[number].pairs.len()..relation.pairs.len();
        let (sources, destinations): (Vec<_>, Vec<_>) =
            relation.pairs[ids.clone()].iter().copied().unzip();
        let mut new = NewEdges::new(sources, destinations).relation(&format!("r{number}"));
        if let Some(weights) = &relation.weights {
            new = new.weights(&weights[ids.clone()]);
        }
        if let Some(groups) = &relation.groups {
            new = new.types(
                Vec::from_iter(groups[ids.clone()].iter().map(|&it| u32::from(it))),
                2,
            );
        }
        if all.features {
            new = new.features("x", rows(number, &ids));
        }
        let is_forward = relation.reverse_of.is_none();
        if let Some(mask) = relation.mask.as_ref().filter(|_| is_forward) {
            new = new.mask(&mask[ids.clone()]);
        }
        match relation.times.as_ref().filter(|_| is_forward) {
            Some(times) if all.real_times => new.times(reals(&times[ids])),
            Some(times) => new.times(&times[ids]),
            None => new,
        }
    });
    graph.append(nodes, edges)
}

/// Whether some relation would take a mask or times from another that it only happens to mirror.
fn has_chance_reverses(case: &Case) -> bool {
    let mirrors = |(at, one): (usize, &Relation)| {
        let mut earlier = case.relations[..at].iter().enumerate();
        earlier.any(|(number, other)| one.reverse_of != Some(number) && one.is_reverse_of(other))
    };
    case.relations.iter().enumerate().any(mirrors)
}

fn random_graphs_grow_in_two_steps<B: Backend>(backend: &B) {
    let (mut random, mut edges) = (random(3), 0);
    let cases = scaled(400, 12);
    for seed in 0..cases {
        let choices = Vec::from_iter(
            CHOICES
                .into_iter()
                .filter(|&it| it != Choice::Exhaustive && random.random()),
        );
        let all = generate::case(&choices, seed);
        let second = earlier(&all, &mut random);
        let first = earlier(&second, &mut random);
        if has_chance_reverses(&first) {
            continue;
        }
        let old = first.graph(backend).unwrap();
        let grown = grow(&old, &first, &second).and_then(|it| grow(&it, &second, &all));
        let batches = |graph: &Graph<B, u32>| Sample::all(all.loader_on(graph).unwrap().epoch(1));
        let expected = batches(&all.graph(backend).unwrap());
        assert!(batches(&grown.unwrap()) == expected, "seed {seed}: {all:?}");
        assert_eq!(
            old.num_edges(),
            first
                .relations
                .iter()
                .map(|it| it.pairs.len())
                .sum::<usize>()
        );
        edges += expected
            .iter()
            .flat_map(|it| &it.relations)
            .map(|it| it.edges.len())
            .sum::<usize>();
    }
    assert!(edges > 5 * cases as usize, "{edges}");
}

fn times_and_weights_widen_if_they_must<B: Backend>(backend: &B) {
    let whole = Graph::from_edges(backend, 3, [0u32, 2], [1, 1]).unwrap();
    let whole = whole
        .with_weights([0.5, 0.1])
        .unwrap()
        .with_edge_times([3.0, 2.0])
        .unwrap();
    let whole = whole.with_node_times([1.0, 2.0, 2.5]).unwrap();
    let old = Graph::from_edges(backend, 2, [0u32], [1])
        .unwrap()
        .with_weights([0.5f32])
        .unwrap();
    let old = old
        .with_edge_times([3])
        .unwrap()
        .with_node_times([1, 2])
        .unwrap();
    let edges = NewEdges::new([2], [1]).weights([0.1]).times([2]);
    let grown = old
        .append([NewNodes::new(1).times([2.5])], [edges])
        .unwrap();
    assert_eq!(
        graph_ops::fingerprint(&grown).unwrap(),
        graph_ops::fingerprint(&whole).unwrap()
    );
}

fn a_graph_gives_its_edges_and_degrees<B: Backend>(backend: &B) {
    let builder = Graph::<_, u32>::builder(backend)
        .node_type("a", 3)
        .node_type("b", 40);
    let builder = builder.relation(("a", "few", "b"), [2, 0, 2], [30, 7, 7]);
    let graph = builder.reverse("few", "back").build().unwrap();
    let graph = graph
        .append([], [NewEdges::new([7], [1]).relation("back")])
        .unwrap();
    let few = graph.relation("few").unwrap();
    let (sources, destinations) = few.edges().unwrap();
    assert_eq!(
        [host(&sources), host(&destinations)],
        [[2, 0, 2, 1], [30, 7, 7, 7]]
    );
    assert_eq!(host(&few.out_degrees().unwrap()), [1, 1, 2]);
    let degrees = host(&few.in_degrees().unwrap());
    assert_eq!(
        (degrees.len(), degrees[7], degrees[30], degrees.iter().sum()),
        (40, 3, 1, 4)
    );
}

#[test]
fn missing_and_surplus_values_are_refused() {
    use ErrorKind::{BadOption, BadWeight, Duplicate, OutOfRange, Shape};
    let (cpu, row) = (Cpu::new(), || Features::new([1.0f32], 1).unwrap());
    let plain = Graph::from_edges(&cpu, 1, [0u32], [0]).unwrap();
    let (edge, node) = (|| NewEdges::new([0], [0]), || NewNodes::new(1));
    let refused = |graph: &Result<Graph<Cpu, u32>>, edges: NewEdges<u32>, kind, words| {
        assert_error(graph.as_ref().unwrap().append([], [edges]), kind, &[words]);
    };
    let (weighted, featured) = (
        plain.with_weights([1.0]),
        plain.with_edge_features("w", row()),
    );
    refused(
        &weighted,
        edge(),
        Shape,
        "have weights, but the new edges do not",
    );
    refused(&weighted, edge().weights([-1.0]), BadWeight, "is -1");
    refused(
        &weighted,
        edge().weights([1.0, 2.0]),
        Shape,
        "there are 1 new edges",
    );
    refused(
        &plain.with_edge_times([1]),
        edge(),
        Shape,
        "have times, but the new",
    );
    refused(
        &plain.with_mask([true]),
        edge(),
        Shape,
        "have a mask, but the new",
    );
    refused(
        &plain.with_edge_types([0], 2),
        edge().types([2], 0),
        OutOfRange,
        "types[0] is 2",
    );
    refused(&featured, edge(), Shape, "have a table \"w\", but the new");
    refused(
        &featured,
        edge().features("w", Features::new([1.0], 1).unwrap()),
        Shape,
        "are float64",
    );
    refused(
        &featured,
        edge().features("v", row()),
        Shape,
        "new edges have a table \"v\"",
    );
    refused(
        &Ok(plain.clone()),
        edge().times([1]),
        Shape,
        "the graph's edges do not",
    );
    refused(
        &Ok(plain.clone()),
        NewEdges::new([1], [0]),
        OutOfRange,
        "sources[0] is 1",
    );
    let csr = Csr::new(&cpu, (1, 1), [0u32, 1], [0u32])
        .unwrap()
        .with_edge_ids(&cpu, [5u32])
        .unwrap();
    refused(
        &Graph::from_csr(&cpu, &csr),
        edge(),
        BadOption,
        "edge ids to be 0..1",
    );
    assert_error(
        plain.append([], [edge(), edge()]),
        Duplicate,
        &["two lists"],
    );
    for (graph, words) in [
        (plain.with_node_times([1]), "times"),
        (plain.with_node_features("x", row()), "\"x\""),
    ] {
        assert_error(
            graph.unwrap().append([node()], []),
            Shape,
            &[words, "the new nodes do not"],
        );
    }
    let too_many = NewNodes::new(1 << 32);
    assert_error(
        plain.append([too_many], []),
        ErrorKind::Overflow,
        &["too many for u32"],
    );
}

#[test]
fn a_reverse_takes_only_values_that_were_equal() {
    let builder = Graph::<_, u32>::builder(&Cpu::new()).node_type("a", 2);
    let builder = builder
        .relation(("a", "there", "a"), [0, 1], [1, 0])
        .reverse("there", "back");
    let graph = builder
        .build()
        .unwrap()
        .relation("there")
        .unwrap()
        .with_weights([1.0, 2.0])
        .unwrap();
    let weighted = |back: [f64; 2]| graph.relation("back").unwrap().with_weights(back).unwrap();
    let there = || NewEdges::new([0], [0]).relation("there").weights([3.0]);
    assert_eq!(
        weighted([1.0, 2.0])
            .append([], [there()])
            .unwrap()
            .num_edges(),
        6
    );
    let (other, words) = (weighted([2.0, 1.0]), ["\"back\" has other weights"]);
    assert_error(other.append([], [there()]), ErrorKind::Shape, &words);
    let back = NewEdges::new([1], [0]).relation("back").weights([1.0]);
    assert_error(
        other.append([], [there(), back]),
        ErrorKind::Shape,
        &["reversed and in the same"],
    );
}
