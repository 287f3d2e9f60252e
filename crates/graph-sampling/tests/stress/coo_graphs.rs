//! Whole graphs of edge lists: making blocks of them, and joining them.

use graph_sampling::ops::{self, BlockOptions, CooGraph, CooRelation};
use graph_sampling::{Coo, Id};

use crate::dice::{Dice, all_below, fits, raw, read};
use crate::matrices::joined;
use crate::plain::{Format, Plain, are_ends, ends};
use crate::values::distinct;

/// The number of node types, and the two of each relation.
type Schema = (usize, Vec<[usize; 2]>);

fn schema(dice: &mut Dice) -> Schema {
    let (last, relations) = (dice.pick(&[0, 0, 1, 2]), dice.pick(&[0, 1, 1, 2, 3]));
    let relations = dice.list(relations, |dice| [(); 2].map(|()| dice.up_to(last)));
    (last + 1, relations)
}

fn graph<I: Id>(dice: &mut Dice, (types, joins): &Schema) -> Option<CooGraph<I>> {
    let counts = dice.list(*types, |dice| {
        let usual = dice.up_to(9);
        dice.size(usual)
    });
    if (*types, joins.len()) == (1, 1) && dice.flip() {
        let shape = (counts[0], dice.near(counts[0]));
        if dice.flip() {
            let coo = Coo::random(dice, shape)?;
            return dice.call(shape.0 == shape.1, CooGraph::from_coo(coo));
        }
        let ends = ends::<I>(dice, shape);
        let graph = CooGraph::from_edges(&dice.cpu, shape.0, &ends[0], &ends[1]);
        return dice.call(are_ends(&ends, (shape.0, shape.0)), graph);
    }
    let total = (counts.iter()).try_fold(0, |total: usize, &count| total.checked_add(count));
    let mut valid = total.is_some() && counts.iter().all(|&count| fits::<I>(count));
    let mut relations = Vec::new();
    for &[src, dst] in joins {
        let shape = (counts[src], dice.near(counts[dst]));
        let (coo, src) = (Coo::random(dice, shape)?, dice.count(src));
        valid &= counts.get(src) == Some(&shape.0) && counts[dst] == shape.1;
        relations.push(CooRelation::new(src, dst, coo));
    }
    dice.call(valid, CooGraph::new(counts, relations))
}

fn contents<I: Id>(graph: &CooGraph<I>) -> (Vec<usize>, Vec<([usize; 2], Plain)>) {
    let (counts, relations) = (graph.node_counts(), graph.relations());
    let relations = Vec::from_iter(relations.iter().map(|relation| {
        let (types, plain) = (
            [relation.src_type(), relation.dst_type()],
            relation.edges().plain(),
        );
        assert_eq!(plain.shape, types.map(|at| counts[at]).into());
        (types, plain)
    }));
    let edges: usize = relations.iter().map(|it| it.1.entries.len()).sum();
    assert_eq!(graph.num_edges(), edges);
    assert_eq!(graph.num_nodes(), counts.iter().sum::<usize>());
    assert_eq!(graph.edges().is_some(), relations.len() == 1);
    (counts.to_vec(), relations)
}

/// A list of nodes for each type, which mostly has all of them once.
fn node_lists<I: Id>(dice: &mut Dice, counts: &[usize]) -> Vec<Vec<I>> {
    let list = |&count: &usize| {
        let len = dice.pick(&[0, 2, 60, 60]) * count.min(1);
        let nodes = dice.ids(len, count);
        if dice.odd() { nodes } else { distinct(&nodes) }
    };
    let mut lists = Vec::from_iter(counts.iter().map(list));
    lists.resize(dice.near(counts.len()), Vec::new());
    lists
}

pub fn blocks<I: Id>(dice: &mut Dice) -> Option<()> {
    let schema = schema(dice);
    let graph = graph::<I>(dice, &schema)?;
    let ((counts, relations), include) = (contents(&graph), dice.flip());
    let given = [3, 2].map(|chances| dice.one_in(chances).then(|| node_lists::<I>(dice, &counts)));
    let mut options = BlockOptions::new().include_dst_in_src(include);
    options = match given[0].as_deref() {
        Some([nodes]) => options.src_nodes(nodes),
        Some(lists) => options.src_nodes_by_type(lists),
        None => options,
    };
    options = match given[1].as_deref() {
        Some([nodes]) => options.dst_nodes(nodes),
        Some(lists) => options.dst_nodes_by_type(lists),
        None => options,
    };
    let plausible = given.iter().flatten().all(|lists| {
        let is_good =
            |(list, &count): (&Vec<I>, _)| all_below(list, count) && *list == distinct(list);
        lists.len() == counts.len() && lists.iter().zip(&counts).all(is_good)
    });
    let block = dice.attempt(plausible, ops::to_block(&dice.cpu, &graph, &options))?;

    let sides = [block.src_nodes_by_type(), block.dst_nodes_by_type()];
    let [src, dst] = sides.map(|lists| Vec::from_iter(lists.iter().map(read)));
    for (nodes, given) in [&src, &dst].into_iter().zip(&given) {
        assert!(nodes.iter().all(|nodes| *nodes == distinct(nodes)));
        for (nodes, given) in nodes.iter().zip(given.iter().flatten()) {
            assert_eq!(*nodes, raw(given));
        }
    }
    assert!(!include || src.iter().zip(&dst).all(|(src, dst)| src.starts_with(dst)));
    let (_, local) = contents(block.graph());
    for (at, ([from, into], plain)) in relations.iter().enumerate() {
        let edges = local[at].1.entries.iter();
        let ids = read(&block.edge_ids_by_relation()[at]);
        let found = edges
            .zip(ids)
            .map(|(it, id)| [src[*from][it[0]], dst[*into][it[1]], id]);
        let due = if dst[*into].is_empty() {
            &[][..]
        } else {
            &plain.entries
        };
        assert_eq!(Vec::from_iter(found), due);
    }
    let only = |lists: &[Vec<usize>]| (lists.len() == 1).then(|| lists[0].clone());
    assert_eq!(block.src_nodes().ok().map(read), only(&src));
    assert_eq!(block.dst_nodes().ok().map(read), only(&dst));
    let edges = (local.len() == 1).then(|| local[0].1.entries.len());
    let ends = [block.src(), block.dst()].map(|ends| ends.ok().map(|it| it.len()));
    assert_eq!(ends, [edges; 2]);
    assert_eq!(block.edge_ids().ok().map(|it| it.len()), edges);
    Some(())
}

pub fn batches_of_graphs<I: Id>(dice: &mut Dice) -> Option<()> {
    let (cpu, shared, len) = (&dice.cpu.clone(), schema(dice), dice.up_to(4));
    let graphs = dice.list(len, |dice| {
        let schema = if dice.odd() {
            schema(dice)
        } else {
            shared.clone()
        };
        graph::<I>(dice, &schema)
    });
    let graphs = Vec::from_iter(graphs.into_iter().flatten());
    let parts = Vec::from_iter(graphs.iter().map(contents));
    let schemas = parts.iter().map(|(counts, relations)| {
        (
            counts.len(),
            Vec::from_iter(relations.iter().map(|it| it.0)),
        )
    });
    let alike = distinct(&Vec::from_iter(schemas)).len() < 2;
    let batch = dice.attempt(alike, ops::batch_graphs(cpu, &graphs))?;
    assert_eq!(batch.num_graphs(), graphs.len());

    let (counts, relations) = contents(batch.graph());
    for (at, (_, plain)) in relations.iter().enumerate() {
        let plains = Vec::from_iter(parts.iter().map(|part| part.1[at].1.clone()));
        let (due, cuts) = joined::<I>(&plains).unwrap();
        assert_eq!((plain, batch.edge_offsets(at)), (&due, Some(&cuts[0][..])));
    }
    let at = dice.count(0);
    assert_eq!(batch.edge_offsets(at).is_some(), at < relations.len());
    assert_eq!(batch.node_offsets(at).is_some(), at < counts.len());
    if let Some(numbers) = dice.call(at < counts.len(), batch.graph_numbers(cpu, at)) {
        let due = (0..parts.len()).flat_map(|number| vec![number; parts[number].0[at]]);
        assert_eq!(read(&numbers), Vec::from_iter(due));
    }
    let again = dice.call(true, ops::unbatch_graphs(cpu, &batch))?;
    assert_eq!(Vec::from_iter(again.iter().map(contents)), parts);
    Some(())
}
