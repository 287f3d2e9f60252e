//! A batch as plain numbers, whatever its backend and id type.

use std::ops::Range;

use graph_sampling::{Batch, Id};
use test_support::{assert_same, bits};

#[derive(Debug)]
pub struct Sample {
    pub nodes: Vec<u64>,
    pub num_seeds: usize,
    pub hops: Vec<Hop>,
}

#[derive(Debug)]
pub struct Hop {
    pub rows: Range<usize>,
    pub num_src: usize,
    pub offsets: Vec<u64>,
    pub src: Vec<u64>,
    pub dst: Vec<u64>,
    pub edge_ids: Vec<u64>,
}

impl Sample {
    /// Downloads `batch`, and asserts that all of its accessors tell one story.
    pub fn of<I: Id>(batch: &Batch<I>) -> Self {
        let nodes = bits(batch.nodes());
        let hops = Vec::from_iter(batch.blocks().iter().map(|block| {
            let (num_src, num_dst) = (block.num_src(), block.num_dst());
            assert_same(&bits(block.src_nodes()), &nodes[..num_src], "src_nodes");
            assert_same(&bits(block.dst_nodes()), &nodes[..num_dst], "dst_nodes");
            assert_eq!(block.rows().end, num_dst);
            assert_eq!(block.num_edges(), block.edge_ids().len());
            Hop {
                rows: block.rows(),
                num_src,
                offsets: bits(&block.offsets().unwrap()),
                src: bits(block.src()),
                dst: bits(block.dst()),
                edge_ids: bits(block.edge_ids()),
            }
        }));
        let joined = |list: fn(&Hop) -> &[u64]| Vec::from_iter(hops.iter().map(list)).concat();
        assert_same(&bits(batch.src()), &joined(|hop| &hop.src), "src");
        assert_same(&bits(batch.dst()), &joined(|hop| &hop.dst), "dst");
        assert_same(&bits(batch.edge_ids()), &joined(|h| &h.edge_ids), "ids");
        assert_eq!(batch.num_edges(), batch.edge_ids().len());
        assert_eq!(batch.num_nodes(), nodes.len());
        Self {
            nodes,
            num_seeds: batch.num_seeds(),
            hops,
        }
    }

    pub fn seeds(&self) -> &[u64] {
        &self.nodes[..self.num_seeds]
    }

    /// Everything in the batch, as one list.
    pub fn words(&self) -> Vec<u64> {
        let mut words = vec![self.num_seeds as u64];
        for hop in &self.hops {
            words.extend([hop.rows.start, hop.rows.end, hop.num_src].map(|size| size as u64));
            for list in [&hop.offsets, &hop.src, &hop.dst, &hop.edge_ids] {
                words.extend(list);
            }
        }
        words.extend(&self.nodes);
        words
    }

    #[track_caller]
    pub fn assert_equals(&self, expected: &Self) {
        assert_same(&self.words(), &expected.words(), "the batch");
    }
}

impl Hop {
    /// The edge ids that each sampled row picked, in order.
    pub fn picks(&self) -> impl Iterator<Item = &[u64]> {
        let spans = self.offsets.windows(2);
        spans.map(|span| &self.edge_ids[span[0] as usize..span[1] as usize])
    }

    /// As [`picks`](Self::picks), each row ascending.
    pub fn subsets(&self) -> impl Iterator<Item = Vec<u64>> {
        self.picks().map(sorted)
    }
}

pub fn sorted(values: &[u64]) -> Vec<u64> {
    let mut values = values.to_vec();
    values.sort_unstable();
    values
}
