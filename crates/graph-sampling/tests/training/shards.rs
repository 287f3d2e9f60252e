//! A sharded graph gives the batches of the whole one. Here the ranks are threads.

use std::path::Path;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

use graph_core::List;
use graph_ops::{Transport, fingerprint};
use graph_sampling::ErrorKind::{BadOption, Format};
use graph_sampling::io::{GraphReader, StoreWriter};
use graph_sampling::{
    Backend, Batch, Buffer, Cpu, Exclude, Graph, LinkSeeds, Loader, Negatives, NeighborSampler,
    Result, Share, Subgraph,
};
use rand::RngExt;
use test_support::graphs::{Edges, values_below};
use test_support::{assert_error, bits, on_every_backend, random, scaled};

use crate::case::{Case, Clock, Relation};
use crate::generate::{self, CHOICES};
use crate::sample::Sample;

on_every_backend!(
    random_cases_give_the_same_batches,
    long_rows_with_uneven_weights_give_the_same_batches,
    a_draw_that_rounding_decides_is_the_same,
    a_graph_that_was_read_as_undirected_hides_twins_and_gaps,
);

/// A channel to each rank, and one from each.
struct Wires(usize, Vec<Sender<Vec<u64>>>, Mutex<Vec<Receiver<Vec<u64>>>>);

impl Transport for Wires {
    fn place(&self) -> (usize, usize) {
        (self.0, self.1.len())
    }

    fn announce(&self, counts: &[usize]) -> Result<Vec<usize>> {
        let arrived = self.swap(counts.iter().map(|&count| vec![count as u64]))?;
        Ok(arrived.into_iter().map(|count| count as usize).collect())
    }

    fn deliver(
        &self,
        (words, counts): (Buffer<u64>, &[usize]),
        _: (List<u64>, &[usize]),
    ) -> Result<Buffer<u64>> {
        let mut rest = words.host();
        let lists = counts
            .iter()
            .map(|&count| rest.split_off(..count).unwrap().to_vec());
        self.swap(lists).map(Buffer::from)
    }
}

impl Wires {
    fn swap(&self, lists: impl Iterator<Item = Vec<u64>>) -> Result<Vec<u64>> {
        for (wire, list) in self.1.iter().zip(lists) {
            let _unless_it_has_ended = wire.send(list);
        }
        let wires = self.2.lock().unwrap();
        let lists = wires
            .iter()
            .map(Receiver::recv)
            .collect::<Result<Vec<_>, _>>();
        Ok(lists
            .map_err(|_| graph_core::error!(Backend, "a rank has ended"))?
            .concat())
    }
}

/// What `job` returns on each rank, given the rank and its part of that rank's store.
fn on_ranks<B: Backend, T: Send>(
    backend: &B,
    stores: &[&Path],
    cache_bytes: usize,
    job: impl Fn(usize, Result<Graph<B, u32>>) -> T + Sync,
) -> Vec<T> {
    let mut senders = vec![Vec::new(); stores.len()];
    let mut wire_to = |_| {
        let wires = senders.iter_mut().map(|own| {
            let (sender, receiver) = channel();
            own.push(sender);
            receiver
        });
        Vec::from_iter(wires)
    };
    let receivers = Vec::from_iter(stores.iter().map(&mut wire_to));
    std::thread::scope(|scope| {
        let start = |(rank, (senders, receivers))| {
            let (wires, job) = (Arc::new(Wires(rank, senders, Mutex::new(receivers))), &job);
            let file = GraphReader::new().for_a_shard().read(stores[rank]);
            scope.spawn(move || {
                job(
                    rank,
                    file.and_then(|it| it.into_shard(backend, wires, cache_bytes)),
                )
            })
        };
        let threads = Vec::from_iter(senders.into_iter().zip(receivers).enumerate().map(start));
        threads.into_iter().map(|it| it.join().unwrap()).collect()
    })
}

fn described(batch: &Batch<u32>) -> (Sample, Vec<Option<Vec<u8>>>) {
    let times = batch.relations().iter().map(|it| it.times().unwrap());
    let times = times.map(|it| it.map(|it| it.bytes().to_vec().unwrap()));
    (Sample::of(batch), times.collect())
}

/// Compares the loader that `make` gives on each of `ranks` with that on `whole`, and returns the
/// number of edges in the batches.
fn compare<B: Backend>(
    backend: &B,
    (whole, ranks): (&Graph<Cpu, u32>, usize),
    cache_bytes: usize,
    make_whole: impl Fn(&Graph<Cpu, u32>) -> Result<Loader<Cpu, u32>> + Sync,
    make: impl Fn(&Graph<B, u32>) -> Result<Loader<B, u32>> + Sync,
) -> usize {
    let folder = tempfile::tempdir().unwrap();
    let store = folder.path().join("store");
    StoreWriter::new(&store).write(whole).unwrap();
    let edges = on_ranks(
        backend,
        &vec![&*store; ranks],
        cache_bytes,
        |rank, graph| {
            let graph = graph.unwrap();
            assert_eq!(fingerprint(&graph).unwrap(), fingerprint(whole).unwrap());
            assert_eq!(
                (graph.num_edges(), graph.max_in_degree()),
                (whole.num_edges(), whole.max_in_degree())
            );
            let loader = make(&graph)
                .unwrap()
                .rank(rank, ranks, Share::Exact)
                .drop_last(false);
            let expected = make_whole(whole)
                .unwrap()
                .rank(rank, ranks, Share::Exact)
                .drop_last(false);
            let (count, mut edges) = (loader.num_batches(), 0);
            for first in (0..count).step_by(3) {
                let batches = loader.batches(1, first..count.min(first + 3)).unwrap();
                for (position, batch) in (first..).zip(batches) {
                    assert_eq!(
                        described(&batch),
                        described(&expected.batch(1, position).unwrap())
                    );
                    edges += batch.num_edges();
                }
            }
            edges
        },
    );
    edges.into_iter().sum()
}

fn compare_case<B: Backend>(backend: &B, case: &Case, ranks: usize, cache_bytes: usize) -> usize {
    let whole = case.graph(&Cpu::new()).unwrap();
    compare(
        backend,
        (&whole, ranks),
        cache_bytes,
        |it| case.loader_on(it),
        |it| case.loader_on(it),
    )
}

fn random_cases_give_the_same_batches<B: Backend>(backend: &B) {
    let (mut random, cases) = (random(1), scaled(400, 30));
    let edges = (0..cases).map(|seed| {
        let choices = Vec::from_iter(CHOICES.into_iter().filter(|_| random.random()));
        let mut case = generate::case(&choices, seed);
        let has_times = case.relations.iter().any(|it| it.times.is_some());
        if case.subgraph != Subgraph::Bidirectional || has_times {
            case.subgraph = Subgraph::Sampled;
        }
        if let Some(links) = &mut case.links {
            links.edges = None;
            links
                .negatives
                .iter_mut()
                .for_each(|it| it.filtered = false);
        }
        println!("seed {seed}");
        compare_case(
            backend,
            &case,
            [1, 2, 3, 5][seed as usize % 4],
            [0, 200, 9999][seed as usize % 3],
        )
    });
    assert!(edges.sum::<usize>() > 20 * cases as usize);
}

/// Under a cut-off these draws use the weight tree, whose nodes depend on the rows' positions.
fn long_rows_with_uneven_weights_give_the_same_batches<B: Backend>(backend: &B) {
    let edges = Edges::random(9, 9 * 700, 2);
    let pairs = edges.sources.iter().zip(&edges.destinations);
    let mut relation = Relation::new(
        [0, 0],
        pairs.map(|(&a, &b)| (a as u32, b as u32)).collect(),
        &[3, 2],
    );
    let times = values_below(100, edges.num_edges(), 3);
    relation.weights = Some(
        times
            .iter()
            .map(|&it| if it > 70 { 1e30 } else { it as f32 })
            .collect(),
    );
    relation.times = Some(times.iter().map(|&it| it as i64).collect());
    relation.mask = Some((0..edges.num_edges()).map(|edge| edge % 7 > 0).collect());
    let case = Case {
        clock: Some(Clock {
            latest: false,
            strict: false,
            window: None,
        }),
        seeds: vec![(0, (0..27).map(|seed| seed % 9).collect())],
        cutoffs: Some(vec![60; 27]),
        batch_size: 4,
        ..Case::new(&[9], vec![relation])
    };
    for ranks in [2, 5] {
        assert!(compare_case(backend, &case, ranks, 0) > 100);
    }
}

/// Without its padding, a shard would add up a row's weights in other groups than the whole graph.
/// That changes only the last bits of the sum, which random weights never show. So this bisects one
/// weight, down to two adjacent floats that give different draws, and compares the batches at both.
fn a_draw_that_rounding_decides_is_the_same<B: Backend>(backend: &B) {
    const DEGREE: u32 = 301;
    fn last_row<B: Backend>(graph: &Graph<B, u32>, seed: u64) -> Result<Loader<B, u32>> {
        let sampler = NeighborSampler::new(graph, [2]).seed(seed);
        Ok(sampler.loader(vec![3]))
    }
    let (sources, destinations): (Vec<_>, Vec<_>) =
        (0..4 * DEGREE).map(|at| (at % 4, at / DEGREE)).unzip();
    let plain = Graph::from_edges(&Cpu::new(), 4, sources, destinations).unwrap();
    for seed in 0..6 {
        let mut random = random(seed);
        let mut weights = Vec::from_iter((0..4 * DEGREE).map(|_| random.random::<f64>()));
        // Once this entry is picked, the others weigh so little that only the tree can draw them.
        let heavy = 3 * DEGREE as usize;
        weights[heavy] = 1e30;
        let with_weight = |bits: u64| {
            let mut weights = weights.clone();
            weights[heavy + 1] = f64::from_bits(bits);
            plain.with_weights(weights).unwrap()
        };
        let drawn = |bits| {
            let loader = last_row(&with_weight(bits), seed).unwrap();
            Sample::of(&loader.rank(0, 2, Share::Exact).batch(1, 0).unwrap())
        };
        let [mut low, mut high] = [1e-3, 1e6].map(f64::to_bits);
        let below = drawn(low);
        assert_ne!(drawn(high), below);
        while high - low > 1 {
            let middle = low.midpoint(high);
            match drawn(middle) == below {
                true => low = middle,
                false => high = middle,
            }
        }
        for whole in [low, high].map(with_weight) {
            let edges = compare(
                backend,
                (&whole, 2),
                0,
                |it| last_row(it, seed),
                |it| last_row(it, seed),
            );
            assert_eq!(edges, 2);
        }
    }
}

fn a_graph_that_was_read_as_undirected_hides_twins_and_gaps<B: Backend>(backend: &B) {
    fn links<B: Backend>(
        graph: &Graph<B, u32>,
        edges: &Edges,
        disjoint: bool,
    ) -> Result<Loader<B, u32>> {
        let ends = [&edges.sources, &edges.destinations]
            .map(|it| Vec::from_iter(it[..60].iter().map(|&it| 2 * it as u32)));
        let links = LinkSeeds::pairs(&ends[0], &ends[1]).negatives(Negatives::binary(1.0));
        let sampler = NeighborSampler::new(graph, [9, 3])
            .disjoint(disjoint)
            .labor(!disjoint);
        Ok(sampler
            .link_loader(links.exclude(Exclude::Targets))?
            .batch_size(7))
    }
    let (edges, folder) = (Edges::awkward(40, 200, 4), tempfile::tempdir().unwrap());
    let lines = edges.sources.iter().zip(&edges.destinations);
    let text: String = lines
        .map(|(src, dst)| format!("{} {}\n", 2 * src, 2 * dst))
        .collect();
    std::fs::write(folder.path().join("edges.txt"), text).unwrap();
    let file = GraphReader::new()
        .undirected(true)
        .read(folder.path().join("edges.txt"));
    let whole = file.unwrap().into_graph(&Cpu::new()).unwrap();
    for disjoint in [false, true] {
        let found = compare(
            backend,
            (&whole, 3),
            0,
            |it| links(it, &edges, disjoint),
            |it| links(it, &edges, disjoint),
        );
        assert!(found > 1000);
    }
}

#[test]
fn a_store_that_differs_or_is_damaged_is_named() {
    let (cpu, folder) = (Cpu::new(), tempfile::tempdir().unwrap());
    let stores = [1u32, 2].map(|source| {
        let store = folder.path().join(format!("store-{source}"));
        let graph = Graph::from_edges(&cpu, 3, [source, 0], [0, 2]).unwrap();
        assert_eq!(bits(graph.csr().unwrap().offsets()), [0, 1, 1, 2]);
        StoreWriter::new(&store)
            .write(&graph)
            .map(|_| store)
            .unwrap()
    });
    on_ranks(&cpu, &[&stores[0], &stores[1]], 0, |_, graph| {
        assert_error(graph, BadOption, &["disagree on the store", "rank 1"]);
    });
    let files = std::fs::read_dir(&stores[0])
        .unwrap()
        .map(|it| it.unwrap().path());
    let offsets = files
        .into_iter()
        .find(|it| it.to_string_lossy().contains("offsets"))
        .unwrap();
    let clean = std::fs::read(&offsets).unwrap();
    for (at, value) in [(0, 1), (1, 9), (2, 0), (3, 7)] {
        let mut bytes = clean.clone();
        bytes[clean.len() - 32 + 8 * at] = value;
        std::fs::remove_file(&offsets).unwrap();
        std::fs::write(&offsets, bytes).unwrap();
        let errors = on_ranks(&cpu, &[&*stores[0]; 2], 0, |_, graph| graph.unwrap_err());
        assert!(
            errors
                .iter()
                .any(|it| it.kind() == Format && it.to_string().contains("damaged")),
            "{errors:?}"
        );
    }
}
