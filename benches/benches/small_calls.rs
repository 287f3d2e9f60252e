//! Criterion benchmarks of calls that are small enough for fixed costs to show.
#![allow(missing_docs, reason = "criterion's macros make public items")]

use std::time::Duration;

use benches::generate::{self, Size};
use benches::operations::{Inputs, Operands, catalogue};
use benches::workload::FANOUTS;
use criterion::{Criterion, criterion_group, criterion_main};
use graph_sampling::{Cpu, Layout, NeighborSampler};

const NODES: usize = 100_000;
const ROWS: usize = 64;

fn small_calls(criterion: &mut Criterion) {
    let (cpu, dataset) = (
        Cpu::new(),
        generate::dataset(Size::all_seeds(NODES)).unwrap(),
    );
    let (graph, seeds) = (
        dataset.graph(&cpu).unwrap(),
        dataset.seeds.to_vec().unwrap(),
    );
    for (name, layout) in [("blocks", Layout::Blocks), ("subgraph", Layout::Subgraph)] {
        let sampler = NeighborSampler::new(&graph, FANOUTS).layout(layout);
        criterion.bench_function(name, |bencher| {
            bencher.iter(|| sampler.sample(&seeds[..ROWS]).unwrap())
        });
    }
    let operands = Operands::new(&cpu, &Inputs::new(&dataset, ROWS).unwrap()).unwrap();
    for operation in catalogue() {
        criterion.bench_function(&format!("op/{}", operation.name), |bencher| {
            bencher.iter(|| (operation.call)(&operands).unwrap());
        });
    }
}

criterion_group! {
    name = all;
    config = Criterion::default()
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(300))
        .sample_size(20)
        .nresamples(2_000);
    targets = small_calls
}
criterion_main!(all);
