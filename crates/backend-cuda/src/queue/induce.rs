//! Launches the kernels of `kernels/induce.cuh`, which find the edges among a set of nodes.

use std::ops::Range;

use graph_core::{
    Buffer, Count, Frontier, Id, IdMap, List, MemoryOps, NodeSet, Pick, Picks, Result, SamplingOps,
};

use super::CudaQueue;
use super::id_map::Map;
use crate::abi::Kernel;

/// Every edge into the nodes is listed, but at most this many at a time, or those of one node.
const EDGES_AT_ONCE: usize = 1 << 24;

impl CudaQueue {
    pub(super) fn induce_edges<I: Id>(
        &mut self,
        sources: &NodeSet<I>,
        requests: &[Pick<'_, I>],
    ) -> Result<Vec<Picks<I>>> {
        let len = sources.ids.len();
        let mut map = IdMap::new(self.copy(&sources.ids)?, Some(sources.universe), len);
        let seed_numbers = sources.seed_numbers.as_ref().map(|seeds| self.copy(seeds));
        map.seed_numbers = seed_numbers.transpose()?;
        let mut edges = Vec::with_capacity(requests.len());
        for request in requests {
            let mut kept = Picks::new(self, 0)?;
            let all = request.frontier.start.bound()..request.frontier.end.bound();
            let mut parts = Vec::from_iter((!all.is_empty()).then_some(all));
            while let Some(Range { start, end }) = parts.pop() {
                let part = Pick {
                    frontier: Frontier {
                        start: Count::Exact(start),
                        end: Count::Exact(end),
                        ..request.frontier
                    },
                    needs_offsets: false,
                    ..request.clone()
                };
                let may_be_large = end - start > 1 && request.bound > EDGES_AT_ONCE;
                if may_be_large && self.count_picks(&part)? > EDGES_AT_ONCE {
                    let middle = start.midpoint(end);
                    parts.extend([middle..end, start..middle]);
                    continue;
                }
                self.append_found(&mut map, &part, &mut kept)?;
                // This releases the part's memory.
                self.wait()?;
            }
            edges.push(kept);
        }
        self.wait().map(|()| edges)
    }

    /// Appends to `kept` the picks of `request` whose column is in `map`.
    fn append_found<I: Id>(
        &mut self,
        map: &mut Map<I>,
        request: &Pick<'_, I>,
        kept: &mut Picks<I>,
    ) -> Result<()> {
        let (len, mut all) = (map.ids.count().bound(), Picks::new(self, 0)?);
        let map = self.map_arguments(&mut [(map, len)])?[0];
        self.pick(request, &mut all)?;
        let (count, all) = (self.resolve(all.count())?, self.picks_argument(&all));
        let (numbers, found) = (self.scratch::<u32>(count)?, self.prefix::<u32>(count)?);
        let seeds = self.array_or_null(request.frontier.seed_numbers);
        let (num_found, num_found_at) = self.counter(count)?;
        self.launch_blocks(
            Kernel::find_columns,
            found.num_tiles,
            &[&map, &all, &count, &seeds, &numbers, &found, &num_found_at],
        )?;
        let after = kept.count().bound() + self.resolve(num_found)?;
        kept.reserve(self, after)?;
        let out = self.picks_argument(kept);
        kept.set_count(Count::Exact(after));
        self.launch(
            Kernel::keep_found_picks,
            count,
            &[&all, &count, &numbers, &found, &out],
        )
    }

    fn copy<I: Id>(&mut self, values: &Buffer<I>) -> Result<List<I>> {
        let mut list = self.list(values.len())?;
        self.append(&mut list, values.into()).map(|()| list)
    }
}
