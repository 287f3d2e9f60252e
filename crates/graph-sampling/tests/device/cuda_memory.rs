//! Where results are, and what happens when the device is full.

use backend_cpu::Cpu;
use backend_cuda::Cuda;
use graph_sampling::{ErrorKind, Features, Graph, Location, NeighborSampler};
use test_support::{assert_error, host};

use crate::{count, graph, with_setting, with_settings};

#[test]
#[ignore = "needs a GPU or `cargo xtask emulate`"]
fn results_stay_on_the_device_and_outlive_their_backend() {
    let batch = NeighborSampler::new(&graph(500, 4000), [3, 2])
        .sample(&[1, 2])
        .unwrap();
    assert_eq!(batch.nodes().location(), Location::Cuda(0));
    assert_eq!(batch.nodes().as_slice(), None);
    assert_eq!(host(batch.nodes())[..2], [1, 2]);

    let [first, second] = batch.blocks() else {
        panic!("two hops")
    };
    let address = batch.edge_ids().device_ptr().unwrap();
    assert_eq!(first.edge_ids().device_ptr(), Some(address));
    assert_eq!(
        second.edge_ids().device_ptr(),
        Some(address + 8 * first.num_edges() as u64)
    );
}

#[test]
#[ignore = "needs a GPU or `cargo xtask emulate`"]
fn device_buffers_are_inputs_to_cuda_but_not_to_the_cpu() {
    let batch = NeighborSampler::new(&graph(500, 4000), [3])
        .sample(&[1, 2])
        .unwrap();
    let (nodes, src, dst) = (batch.num_nodes(), batch.src(), batch.dst());
    let on_device = Graph::from_edges(&Cuda::new(0).unwrap(), nodes, src, dst).unwrap();
    assert_eq!(host(on_device.csr().unwrap().columns()), host(src));
    let refused = Graph::from_edges(&Cpu::new(), nodes, src, dst);
    assert_error(
        refused,
        ErrorKind::Backend,
        &["sources", "CUDA device 0", "download"],
    );

    let table = Features::new(batch.edge_ids(), 1)
        .unwrap()
        .download()
        .unwrap();
    assert_eq!(
        table.values::<u64>().unwrap().as_slice(),
        Some(&host(batch.edge_ids())[..])
    );

    let from_device = NeighborSampler::new(&graph(500, 4000), [1]).loader(batch.nodes());
    let first = from_device.epoch(0).next().unwrap().unwrap();
    assert_eq!(host(first.nodes())[..nodes], host(batch.nodes()));
}

#[test]
#[ignore = "needs a GPU or `cargo xtask emulate`"]
fn a_batch_larger_than_the_device_is_an_error_and_the_next_one_works() {
    let graph = Graph::from_edges(&Cuda::new(0).unwrap(), 2, [0u32], [1]).unwrap();
    let sampler = NeighborSampler::new(&graph, [2_000_000_000]).replace(true);
    assert_error(
        sampler.sample(&[1; 100]),
        ErrorKind::Overflow,
        &["out of device memory"],
    );
    assert_eq!(sampler.sample(&[0]).unwrap().num_edges(), 0);
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn a_full_device_is_an_error_until_batches_are_dropped() {
    with_setting("EMULATOR_MEMORY", "4000000", || {
        let sampler = NeighborSampler::new(&graph(5000, 4000), [100, 100]);
        let sample = || sampler.sample(&[1, 2]);
        let expected = host(sample().unwrap().edge_ids());
        let held: Vec<_> = (0..200).map_while(|_| sample().ok()).collect();
        assert_error(
            sample(),
            ErrorKind::Overflow,
            &["out of device memory", "bytes"],
        );
        assert!(held.len() > 1 && held.iter().all(|batch| host(batch.edge_ids()) == expected));
        drop(held);
        assert_eq!(host(sample().unwrap().edge_ids()), expected);
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn emptying_the_cache_returns_the_memory_of_dropped_batches() {
    with_settings(&[], || {
        let gpu = Cuda::new(0).unwrap();
        let graph = Graph::from_edges(&gpu, 2, [0u32], [1]).unwrap();
        let sampler = NeighborSampler::new(&graph, [100_000]).replace(true);
        let kept = sampler.sample(&[1]).unwrap();
        gpu.empty_cache().unwrap();
        let before = count(c"live_bytes");
        drop(sampler.sample(&[1]).unwrap());
        assert!(count(c"live_bytes") > before + 1_000_000);
        gpu.empty_cache().unwrap();
        assert_eq!(count(c"live_bytes"), before);
        assert_eq!(host(kept.src()), [1; 100_000]);
    });
}
