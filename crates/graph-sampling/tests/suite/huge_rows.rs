//! Rows of billions of edges over 32-bit nodes, in host memory that is never written.
#![cfg(unix)]

use graph_core::CsrParts;
use graph_sampling::{Backend, Buffer, Graph, NeighborSampler};
use memmap2::{MmapMut, MmapOptions};
use test_support::Serial;

use crate::distributions::assert_uniform_pairs;
use crate::sample::Sample;

const DEGREES: [u64; 3] = [u32::MAX as u64, 2, 3 << 31];

struct Zeros(MmapMut);

impl AsRef<[u32]> for Zeros {
    fn as_ref(&self) -> &[u32] {
        bytemuck::cast_slice(&self.0)
    }
}

fn sample(backend: &impl Backend, seeds: &[u32], fanout: usize, replace: bool) -> Sample {
    let offsets = test_support::graphs::offsets_of(DEGREES);
    let bytes = 4 * offsets[3] as usize;
    let pages = MmapOptions::new().len(bytes).no_reserve_swap().map_anon();
    // Checking the columns would read 40 GB of zeros.
    let csr = CsrParts {
        num_columns: 3,
        offsets: offsets.into(),
        columns: Buffer::from_owner(Zeros(pages.unwrap())),
        edge_ids: None,
        columns_sorted: false,
    };
    let graph = Graph::from_csr(backend, &csr.assume_valid()).unwrap();
    assert_eq!(graph.max_in_degree() as u64, DEGREES[2]);
    let sampler = NeighborSampler::new(&graph, [fanout]).replace(replace);
    Sample::of(&sampler.sample(seeds).unwrap())
}

fn checked(seeds: &[u32], fanout: usize, replace: bool) -> Sample {
    let on_cpu = sample(&backend_cpu::Cpu::new(), seeds, fanout, replace);
    on_cpu.assert_equals(&sample(&Serial, seeds, fanout, replace));
    on_cpu
}

#[test]
fn offsets_and_edge_ids_pass_32_bits() {
    let hop = &checked(&[1, 2], 100, false).hops[0];
    assert_eq!(hop.offsets, [0, 2, 102]);
    assert_eq!(hop.edge_ids[..2], [(1 << 32) - 1, 1 << 32]);
    assert!(hop.edge_ids[2..].iter().all(|&edge| edge > 1 << 32));
}

#[test]
fn draws_are_uniform_past_32_bits() {
    for replace in [false, true] {
        let sample = checked(&[0, 2].repeat(4000), 2, replace);
        let rows = |first| sample.hops[0].picks().skip(first).step_by(2);
        assert_uniform_pairs(rows(0), 0, DEGREES[0]);
        assert_uniform_pairs(rows(1), DEGREES[0] + DEGREES[1], DEGREES[2]);
    }
}
