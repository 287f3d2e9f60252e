//! The times of nodes and edges as tables by id, from which batches get theirs.

use std::sync::{Arc, OnceLock};

use graph_core::host::HostMemory;
use graph_core::{Backend, Buffer, Cores, Features, Id, Pinning, Queue, Result};

use super::{NodeType, Relation};
use crate::arrays::time::{Clock, Times};

/// A table of `f64` and one of `i64`. Each is made on first use, and shared by the graph's clones.
#[derive(Clone, Debug, Default)]
pub(super) struct TimeTables(Arc<[OnceLock<Features>; 2]>);

impl TimeTables {
    fn get(
        &self,
        backend: &impl Backend,
        whole: bool,
        times: impl FnOnce() -> Result<Times>,
    ) -> Result<&Features> {
        let slot = &self.0[usize::from(whole)];
        if let Some(table) = slot.get() {
            return Ok(table);
        }
        let table = times()?.table(whole)?;
        let table = match backend.graph_host() {
            Some(_) => table.pinned_for(&mut backend.queue(Cores::One)?, Pinning::InPlace),
            None => table.upload(backend)?,
        };
        Ok(slot.get_or_init(|| table))
    }
}

impl NodeType {
    /// Its nodes' times, which it must have, as `i64` if they are `whole`.
    pub fn time_table(&self, backend: &impl Backend, whole: bool) -> Result<&Features> {
        let times = || Ok(self.times.clone().expect("the caller has checked"));
        self.time_tables.get(backend, whole, times)
    }
}

impl<I: Id> Relation<I> {
    pub fn has_times(&self) -> bool {
        self.attributes.times.is_some()
    }

    pub fn clock(&self) -> Option<Clock> {
        self.attributes.clock
    }

    /// The own times of the edges at these storage `positions`, or none if it has no times.
    pub fn times_at(&self, queue: &mut impl Queue, positions: &Buffer<u64>) -> Result<Buffer<u64>> {
        let times = self.attributes.times.as_ref();
        times.map_or(Ok(Vec::new().into()), |times| {
            queue.gather(times, positions)
        })
    }

    /// As [`NodeType::time_table`], for its edges' own times.
    pub fn time_table(&self, backend: &impl Backend, whole: bool) -> Result<&Features> {
        self.time_tables.get(backend, whole, || {
            let Times { keys, clock } = self.times()?.expect("the caller has checked");
            let entries = self.csr.entries.download()?;
            let ids = (0..keys.len()).map(|position| entries.get(position).1 as usize);
            let mut by_id = HostMemory::zeroed(ids.clone().max().map_or(0, |id| id + 1))?;
            let slots = &mut *by_id;
            ids.zip(keys.host()).for_each(|(id, &key)| slots[id] = key);
            let keys = by_id.into();
            Ok(Times { keys, clock })
        })
    }
}
