//! The pairs that filtered negatives avoid: a relation's edges, and those that the user knows.

use std::sync::{Arc, OnceLock};

use graph_core::{Backend, Buffer, Id, Queue, Result, check, ensure, host};

use super::candidates::Eligible;
use crate::Graph;
use crate::graph::{Listed, PairIndex};

/// Pairs as their destination and then their source, ascending and distinct.
type Sorted = Buffer<u64>;

/// True pairs that need not be edges. They are sorted once, however many loaders use them.
#[derive(Debug)]
pub(super) struct KnownPairs {
    sorted: Sorted,
    /// The pairs and their reverses, which are sorted on first use.
    both_ways: OnceLock<Sorted>,
    /// For the sources and for the destinations, the id that needs the most nodes.
    largest: [Option<Largest>; 2],
}

#[derive(Debug)]
struct Largest {
    position: usize,
    /// A negative id is larger than any number of nodes.
    bits: u64,
    shown: String,
}

impl KnownPairs {
    pub fn new<J: Id>([sources, destinations]: [Buffer<J>; 2]) -> Result<Self> {
        check::same_len(
            ("the known sources", sources.len()),
            ("the known destinations", destinations.len()),
        )?;
        let ends = [sources.to_host()?, destinations.to_host()?];
        let largest = ends.each_ref().map(|ids| {
            let (position, id) = ids.iter().enumerate().max_by_key(|(_, id)| id.bits())?;
            let bits = if id.bits() > J::LARGEST {
                u64::MAX
            } else {
                id.bits()
            };
            let shown = id.to_string();
            Some(Largest {
                position,
                bits,
                shown,
            })
        });
        let pairs = ends[0].iter().zip(&*ends[1]);
        Ok(Self {
            sorted: sorted(host::collect(
                pairs.map(|(src, dst)| [dst.bits(), src.bits()]),
            )?),
            both_ways: OnceLock::new(),
            largest,
        })
    }

    fn ensure_between(&self, counts: [usize; 2]) -> Result<()> {
        let ends = ["source", "destination"]
            .iter()
            .zip(&self.largest)
            .zip(counts);
        for ((end, largest), count) in ends {
            if let Some(Largest {
                position,
                bits,
                shown,
            }) = largest
            {
                ensure!(
                    *bits < count as u64,
                    OutOfRange,
                    "the {end} of known pair {position} is {shown}, outside 0..{count}: there are {count} nodes"
                );
            }
        }
        Ok(())
    }

    fn both_ways(&self) -> Result<Sorted> {
        if let Some(known) = self.both_ways.get() {
            return Ok(known.clone());
        }
        let mut both = Vec::new();
        host::reserve(&mut both, self.sorted.len())?;
        let turned = |&[dst, src]: &[u64; 2]| [[dst, src], [src, dst]];
        both.extend(pairs(&self.sorted).iter().flat_map(turned));
        Ok(self.both_ways.get_or_init(|| sorted(both)).clone())
    }
}

fn sorted(mut pairs: Vec<[u64; 2]>) -> Sorted {
    pairs.sort_unstable();
    pairs.dedup();
    pairs.into_flattened().into()
}

fn pairs(sorted: &Sorted) -> &[[u64; 2]] {
    sorted.host().as_chunks().0
}

#[derive(Debug)]
pub(super) struct TruePairs<I: Id> {
    edges: Arc<PairIndex<I>>,
    known: Sorted,
}

impl<I: Id> TruePairs<I> {
    pub fn new<B: Backend>(
        queue: &mut impl Queue,
        graph: &Graph<B, I>,
        number: usize,
        known: Option<&KnownPairs>,
    ) -> Result<Self> {
        graph.ensure_whole("filtering negatives")?;
        let relation = &graph.relations[number];
        let known = known.map(|known| {
            let types = [relation.src_type, relation.dst_type];
            known.ensure_between(types.map(|it| graph.node_types[it].count))?;
            match graph.reverses_by_content(number)?.contains(&number) {
                true => known.both_ways(),
                false => Ok(known.sorted.clone()),
            }
        });
        Ok(Self {
            known: known.transpose()?.unwrap_or_else(|| Vec::new().into()),
            edges: relation.pair_index(queue, Listed::All)?,
        })
    }

    /// How many there are, with repeats.
    pub fn len(&self) -> usize {
        self.edges.num_edges() + pairs(&self.known).len()
    }

    pub fn contains(&self, src: I, dst: I) -> bool {
        let pair = [dst.bits(), src.bits()];
        self.edges.contains(src, dst) || pairs(&self.known).binary_search(&pair).is_ok()
    }

    /// The weight of the `sources` that make no true pair with `dst`.
    pub fn free_weight(&self, sources: &Eligible<'_>, dst: I) -> f64 {
        let neighbors = self.edges.sources(dst).chunk_by(|one, other| one == other);
        let known = pairs(&self.known);
        let known = known[known.partition_point(|it| it[0] < dst.bits())..].iter();
        let known = known
            .take_while(|it| it[0] == dst.bits())
            .map(|it| I::with_bits(it[1]));
        let others = known.filter(|&src| !self.edges.contains(src, dst));
        let taken = neighbors.map(|parallel| parallel[0]).chain(others);
        let taken: f64 = taken.map(|src| sources.weight(src.bits() as usize)).sum();
        let free = sources.total() - taken;
        if free > sources.total() / f64::from(1 << 20) {
            return free;
        }
        // The subtraction has lost too many digits to tell a small weight from 0, so the weights are
        // summed directly.
        let is_free = |&src: &usize| !self.contains(I::with_bits(src as u64), dst);
        sources
            .nodes()
            .filter(is_free)
            .map(|src| sources.weight(src))
            .sum()
    }
}
