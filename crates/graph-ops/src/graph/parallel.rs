//! Finds parallel edges, to which LABOR gives random variates of their own.

use graph_core::host::HostMemory;
use graph_core::{EdgeNames, Id, Labor, LaborKeys, Queue, Result};

use super::Relation;
use super::pinned::Pinner;

impl<I: Id> Relation<I> {
    /// Makes [`labor`](Self::labor) usable. The first call reads every eligible edge, on the host.
    pub fn find_parallel_edges(&self, queue: &mut impl Queue) -> Result<()> {
        let eligible = &self.eligible;
        if eligible.parallel.get().is_some() {
            return Ok(());
        }
        let (offsets, entries) = (eligible.offsets.to_host()?, eligible.entries.download()?);
        let offsets = graph_core::host::collect(offsets.iter().copied().step_by(eligible.groups))?;
        let mut parallel = HostMemory::<u64>::zeroed(entries.count().div_ceil(64))?;
        let mut seen = HostMemory::<u64>::zeroed(self.csr.num_columns.div_ceil(64))?;
        let (bits, seen) = (&mut *parallel, &mut *seen);
        let mut columns = Vec::new();
        for &[start, end] in offsets.array_windows() {
            let row = start as usize..end as usize;
            columns.clear();
            columns.extend(row.clone().map(|position| entries.get(position).0 as usize));
            for (position, &column) in row.zip(&columns) {
                if seen[column / 64] >> (column % 64) & 1 == 1 {
                    bits[position / 64] |= 1 << (position % 64);
                }
                seen[column / 64] |= 1 << (column % 64);
            }
            columns.iter().for_each(|column| seen[column / 64] = 0);
        }
        let has_any = bits.iter().any(|&word| word != 0);
        let parallel = has_any.then(|| match eligible.pinned.get() {
            None => queue.place("parallel", &parallel.into()),
            Some(_) => Pinner::new(queue, false).per_edge(&parallel.into()),
        });
        let parallel = parallel.transpose()?;
        queue.wait()?;
        eligible.parallel.get_or_init(|| parallel);
        Ok(())
    }

    /// How LABOR ranks the eligible edges.
    pub fn labor(&self, keys: LaborKeys) -> Labor<'_> {
        let parallel = self.eligible.parallel.get();
        Labor {
            keys,
            edge_names: EdgeNames::default(),
            parallel: parallel.expect("the sampler has found them").as_ref(),
            weights: self
                .for_sampling()
                .0
                .weights
                .as_ref()
                .map(|table| &table.weights),
        }
    }
}
