//! Leaks on published graphs. Each is counted with its guard on, and again with it off to show
//! that the count would notice.

mod files;

use std::collections::HashSet;

use graph_sampling::{Backend, Exclude, Layout, Subgraph};
use test_support::{on_every_backend, scaled};

use crate::case::{Case, Clock, Draws, Links};
use crate::sample::Sample;

on_every_backend!(
    cora_leaks_no_target,
    pubmed_leaks_no_target,
    bitcoin_alpha_leaks_no_target,
    acm_leaks_no_target,
    hetionet_leaks_no_target,
    fb15k_237_leaks_no_target,
    bitcoin_alpha_leaks_no_future_edge,
    pubmed_leaks_no_future_paper,
);

/// Predicts about `len` evenly spread edges of the first relation, with filtered negatives.
fn with_links(case: Case, len: usize, exclude: Exclude) -> Case {
    let all = &case.relations[0].pairs;
    let edges = Vec::from_iter((0..all.len() as u64).step_by(all.len() / len));
    let links = Links {
        relation: 0,
        pairs: edges.iter().map(|&edge| all[edge as usize]).collect(),
        edges: Some(edges),
        exclude,
        negatives: Some(Draws {
            amount: 1.0,
            filtered: true,
            ..Draws::default()
        }),
    };
    Case {
        links: Some(links),
        batch_size: len / 2 + 1,
        shuffle: true,
        ..case
    }
}

/// How many sampled edges join the ends of one of their batch's links: forwards, and backwards.
fn leaked_links(case: &Case, samples: &[Sample]) -> [usize; 2] {
    let reverse = case.relations.iter().position(|r| r.reverse_of == Some(0));
    [(0, false), (reverse.unwrap_or(0), true)].map(|(number, turned)| {
        let [src_type, dst_type] = case.relations[number].types;
        let leaks = samples.iter().map(|sample| {
            let links = sample
                .inputs
                .iter()
                .map(|&link| case.links.as_ref().unwrap().pairs[link]);
            let links: HashSet<_> = links
                .map(|(a, b)| if turned { (b, a) } else { (a, b) })
                .collect();
            let id = |node_type: usize, local: u32| sample.nodes[node_type].ids[local as usize];
            let edges = sample.relations[number].edges.iter();
            edges
                .filter(|edge| links.contains(&(id(src_type, edge.0), id(dst_type, edge.1))))
                .count()
        });
        leaks.sum()
    })
}

fn leaks_no_target(backend: &impl Backend, case: Option<Case>, len: usize) {
    let Some(case) = case else { return };
    let leaks = |exclude, layout, subgraph| {
        let case = Case {
            layout,
            subgraph,
            ..with_links(case.clone(), scaled(len, len / 4), exclude)
        };
        leaked_links(&case, &case.check(backend)).map(|count| count > 0)
    };
    let (blocks, both) = (Layout::Blocks, Exclude::TargetsAndReverses);
    assert_eq!(
        leaks(Exclude::Nothing, blocks, Subgraph::Sampled),
        [true, true]
    );
    assert_eq!(
        leaks(Exclude::Targets, blocks, Subgraph::Sampled),
        [false, true]
    );
    assert_eq!(leaks(both, blocks, Subgraph::Sampled), [false, false]);
    for &subgraph in scaled(&[Subgraph::Bidirectional, Subgraph::Induced][..], &[]) {
        assert_eq!(leaks(both, Layout::Subgraph, subgraph), [false, false]);
    }
}

fn cora_leaks_no_target<B: Backend>(backend: &B) {
    leaks_no_target(backend, files::cora(), 400);
}

fn pubmed_leaks_no_target<B: Backend>(backend: &B) {
    leaks_no_target(backend, files::pubmed(), 200);
}

fn bitcoin_alpha_leaks_no_target<B: Backend>(backend: &B) {
    leaks_no_target(backend, files::bitcoin_alpha(), 400);
}

fn acm_leaks_no_target<B: Backend>(backend: &B) {
    leaks_no_target(backend, files::acm(), 400);
}

/// With many relations the batch must stay narrow. Hubs would then hide the targets by chance, so
/// the first hop takes all edges of the links' relation and of its reverse.
fn narrowed(mut case: Case, hops: usize) -> Case {
    for (number, relation) in case.relations.iter_mut().enumerate() {
        relation.fanouts = vec![1; hops];
        if relation.reverse_of.unwrap_or(number) == 0 {
            relation.fanouts[0] = -1;
        }
    }
    case
}

fn hetionet_leaks_no_target<B: Backend>(backend: &B) {
    leaks_no_target(backend, files::hetionet().map(|case| narrowed(case, 2)), 24);
}

fn fb15k_237_leaks_no_target<B: Backend>(backend: &B) {
    leaks_no_target(
        backend,
        files::fb15k_237().map(|case| narrowed(case, 1)),
        24,
    );
}

/// Gives each link the cut-off `time(edge)`, and counts what `late` finds in a batch with a cut-off
/// for each node. Without time, the same disjoint batches must leak.
fn leaks_no_future(
    backend: &impl Backend,
    case: Case,
    time: impl Fn(usize) -> i64,
    late: impl Fn(&Sample, &[i64]) -> [usize; 2],
    window: i64,
) {
    let case = with_links(case, scaled(300, 40), Exclude::Nothing);
    let edges = case.links.as_ref().unwrap().edges.as_ref().unwrap();
    let cutoffs = Vec::from_iter(edges.iter().map(|&edge| time(edge as usize)));
    let leaks = |clock: Option<Clock>, layout, subgraph| {
        let case = Case {
            cutoffs: clock.map(|_| cutoffs.clone()),
            disjoint: true,
            clock,
            layout,
            subgraph,
            ..case.clone()
        };
        let mut leaks = [false; 2];
        for sample in case.check(backend) {
            // Sources, their negatives, destinations and their negatives each list all links.
            let link = |&seed: &u32| sample.inputs[seed as usize % sample.inputs.len()];
            let seeds = sample.nodes[0].seed_numbers.iter().flatten();
            let late = late(
                &sample,
                &Vec::from_iter(seeds.map(|seed| cutoffs[link(seed)])),
            );
            leaks = [0, 1].map(|kind| leaks[kind] || late[kind] > 0);
        }
        leaks
    };
    let clock = |latest, strict, window| {
        Some(Clock {
            latest,
            strict,
            window,
        })
    };
    let (blocks, sampled) = (Layout::Blocks, Subgraph::Sampled);
    assert_eq!(leaks(None, blocks, sampled), [true, true]);
    assert_eq!(
        leaks(clock(false, false, None), blocks, sampled),
        [false, true]
    );
    assert_eq!(
        leaks(clock(true, false, Some(window)), blocks, sampled),
        [false, true]
    );
    for (latest, subgraph) in [(false, Subgraph::Induced), (true, Subgraph::Bidirectional)] {
        let leaks = leaks(clock(latest, true, None), Layout::Subgraph, subgraph);
        assert_eq!(leaks, [false, false]);
    }
}

/// How many times are after their cut-off, and how many exactly at it.
fn count_late(times_and_cutoffs: impl Iterator<Item = (i64, i64)>) -> [usize; 2] {
    times_and_cutoffs.fold([0, 0], |[after, at], (time, cutoff)| {
        [
            after + usize::from(time > cutoff),
            at + usize::from(time == cutoff),
        ]
    })
}

fn bitcoin_alpha_leaks_no_future_edge<B: Backend>(backend: &B) {
    let Some(case) = files::bitcoin_alpha() else {
        return;
    };
    let times = case.relations[0].times.clone().unwrap();
    let late = |sample: &Sample, cutoffs: &[i64]| {
        let edges = sample.relations[0].edges.iter();
        count_late(edges.map(|&(_, dst, edge)| (times[edge as usize], cutoffs[dst as usize])))
    };
    leaks_no_future(backend, case, |edge| times[edge], late, 30 * 24 * 3600);
}

fn pubmed_leaks_no_future_paper<B: Backend>(backend: &B) {
    let Some(case) = files::pubmed() else { return };
    let (times, pairs) = (
        case.types[0].times.clone().unwrap(),
        case.relations[0].pairs.clone(),
    );
    let cited = |edge: usize| times[pairs[edge].0 as usize].max(times[pairs[edge].1 as usize]);
    // Every node counts, negatives too, except the ends of the links themselves.
    let late = |sample: &Sample, cutoffs: &[i64]| {
        let (links, nodes) = (sample.inputs.len(), sample.nodes[0].ids.iter().enumerate());
        let drawn = nodes.filter(|(local, _)| ![0, 2].contains(&(local / links)));
        count_late(drawn.map(|(local, &node)| (times[node as usize], cutoffs[local])))
    };
    leaks_no_future(backend, case, cited, late, 5);
}
