//! Graphs of more than 2^32 edges. Their arrays are zero pages, which take no memory, except for
//! planted values on both sides of position 2^32.
#![cfg(target_os = "linux")]

use std::marker::PhantomData;
use std::ops::Range;

use graph_core::{CsrParts, Number};
use graph_sampling::ErrorKind::OutOfRange;
use graph_sampling::ops::{self, RowOptions};
use graph_sampling::{Buffer, Cpu, Csr, Fanout, Features, Graph, Layout, NeighborSampler, Result};
use memmap2::{Advice, MmapMut, MmapOptions};
use test_support::assert_error;

use crate::dice::{picks_due, read};

const LINE: usize = 1 << 32;
const EDGES: usize = LINE + (1 << 25);
const PLANTED: Range<usize> = LINE - (1 << 20)..EDGES;
const NODES: usize = EDGES >> 7;

struct Pages<T>(MmapMut, PhantomData<T>);

impl<T: Number> AsRef<[T]> for Pages<T> {
    fn as_ref(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }
}

fn planted<T: Number>(value: impl Fn(usize) -> usize) -> Buffer<T> {
    let bytes = EDGES * size_of::<T>();
    let mut pages = MmapOptions::new()
        .len(bytes)
        .no_reserve_swap()
        .map_anon()
        .unwrap();
    let _only_a_hint = pages.advise(Advice::HugePage);
    let values: &mut [T] = bytemuck::cast_slice_mut(&mut pages);
    PLANTED.for_each(|at| values[at] = T::with_bits(value(at) as u64));
    Buffer::from_owner(Pages(pages, PhantomData))
}

/// A planted source is one of the last nodes, whose rows are planted too.
fn source(position: usize) -> usize {
    match PLANTED.contains(&position) {
        true => NODES - 1 - position % 250_007,
        false => 0,
    }
}

/// It is its own inverse.
fn shuffled_id(position: usize) -> usize {
    position ^ 0x5555
}

/// Checks every pick's row, source, edge id and feature, and counts those past position 2^32.
fn check(csr: &Csr<u32>, seeds: &[u32], fanouts: &[Fanout]) -> Result<usize> {
    let cpu = Cpu::new();
    let position = |id| {
        if csr.edge_ids().is_some() {
            shuffled_id(id)
        } else {
            id
        }
    };
    let offsets = csr.offsets().as_slice().unwrap();
    let span = |node: usize| offsets[node] as usize..offsets[node + 1] as usize;
    let mut past = 0;
    let mut check_row = |node, sources: &[usize], ids: &[usize], fanout, replace| {
        assert_eq!(ids.len(), picks_due(span(node).len(), fanout, replace));
        let mut positions = Vec::from_iter(ids.iter().copied().map(position));
        assert!(positions.iter().all(|at| span(node).contains(at)));
        assert!(
            positions
                .iter()
                .map(|&at| source(at))
                .eq(sources.iter().copied())
        );
        past += positions.iter().filter(|&&at| at >= LINE).count();
        positions.sort_unstable();
        assert!(replace || positions.is_sorted_by(|a, b| a < b));
    };
    let mut graph = Graph::from_csr(&cpu, csr)?;
    // Attaching would read every edge id.
    if csr.edge_ids().is_none() {
        graph = graph.with_edge_features("source", Features::new(csr.columns(), 1)?)?;
    }
    assert_eq!(graph.num_edges(), EDGES);
    for (replace, layout) in [(false, Layout::Blocks), (true, Layout::Subgraph)] {
        let sampler = NeighborSampler::new(&graph, fanouts)
            .replace(replace)
            .layout(layout);
        let by_workers = sampler.loader(seeds).batch_size(100).workers(2).epoch(0);
        for batch in by_workers.chain([sampler.sample(seeds)]) {
            let batch = batch?;
            let nodes = read(batch.nodes());
            if csr.edge_ids().is_none() {
                let due = read(batch.edge_ids()).into_iter().map(source);
                assert!(due.eq(read(&batch.edge_features("source")?.values::<u32>()?)));
            }
            for (block, &fanout) in batch.blocks().iter().zip(fanouts) {
                let sources = Vec::from_iter(read(block.src()).iter().map(|&at| nodes[at]));
                let ids = read(block.edge_ids());
                for (row, at) in block.rows().zip(read(&block.offsets()?).windows(2)) {
                    let (sources, ids) = (&sources[at[0]..at[1]], &ids[at[0]..at[1]]);
                    check_row(nodes[row], sources, ids, fanout, replace);
                }
            }
        }
        for (seed, &node) in (0..).zip(seeds) {
            let options = RowOptions::new().seed(seed).replace(replace);
            let picks = ops::sample_rows(&cpu, csr, [node], fanouts[0], &options)?;
            let ids = picks.edge_ids().map(read).unwrap_or_default();
            check_row(
                node as usize,
                &read(picks.columns()),
                &ids,
                fanouts[0],
                replace,
            );
        }
    }
    Ok(past)
}

/// Unchecked, since each check of an array takes longer than all the sampling.
fn matrix(offsets: &Buffer<u64>, edge_ids: Option<Buffer<u64>>) -> Csr<u32> {
    let parts = CsrParts {
        num_columns: NODES,
        offsets: offsets.clone(),
        columns: planted(source),
        edge_ids,
        columns_sorted: false,
    };
    parts.assume_valid()
}

fn one_row() -> Buffer<u64> {
    Vec::from_iter((0..=NODES).map(|node| if node > 1 { EDGES as u64 } else { 0 })).into()
}

#[test]
#[ignore = "maps 50 GB"]
fn any_rows_give_the_planted_edges() -> Result<()> {
    let _turn = crate::alone();
    let counts = |counts: &[usize]| Vec::from_iter(counts.iter().map(Fanout::from));

    // Rows of about 128 edges, of which one straddles the line.
    let mut offsets = Vec::from_iter((0..=NODES as u64).map(|node| 128 * node + node % 2 * 3));
    offsets[LINE >> 7] += 2;
    let offsets = offsets.into();
    let seeds = Vec::from_iter((0..1000).map(|step| (LINE >> 7) as u32 - 100 + step));
    for edge_ids in [None, Some(planted(shuffled_id))] {
        let narrow = matrix(&offsets, edge_ids);
        for fanouts in [counts(&[10, 5]), counts(&[100]), vec![Fanout::All]] {
            assert!(check(&narrow, &seeds, &fanouts)? > 10_000);
        }
    }

    // One row has all the edges, so one pick in 129 is past the line.
    let wide = matrix(&one_row(), None);
    for fanout in [10, 300] {
        let past = check(&wide, &[1; 4000], &counts(&[fanout]))?;
        let due = 6 * 4000 * fanout / 129;
        println!("{past} picks of fanout {fanout} were past 2^32, and about {due} were due");
        assert!(past.abs_diff(due) < due / 7);
    }
    Ok(())
}

#[test]
#[ignore = "reads 17 GB of zero pages"]
fn the_check_reaches_a_bad_source() {
    let _turn = crate::alone();
    let sources = planted::<u32>(|at| if at == LINE + 7 { NODES } else { 0 });
    let refused = Csr::new(&Cpu::new(), (NODES, NODES), one_row(), sources);
    assert_error(refused, OutOfRange, &[&format!("[{}]", LINE + 7)]);
}
