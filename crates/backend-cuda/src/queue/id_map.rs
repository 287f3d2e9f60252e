//! Launches the kernels of `kernels/id_map.cuh`, which map global ids to local ids.

use graph_core::{Buffer, Count, Id, IdMap, List, MemoryOps, Result};

use super::CudaQueue;
use crate::abi::{self, Kernel};

/// A dense table has a slot for every possible id, so it needs no probing and no comparisons. But
/// all of its slots must be cleared, so it is used only if it is at most this many times as large
/// as a hash table would be.
const MAX_DENSE_RATIO: usize = 2;

/// The part of an id map that finds an id's number, either by hashing or by direct indexing.
pub struct Table {
    slots: List<u32>,
    dense: bool,
}

type Map<I> = IdMap<I, Table>;

impl CudaQueue {
    pub(super) fn number_ids<I: Id>(
        &mut self,
        map: &mut Map<I>,
        ids: &mut List<I>,
        start: Count,
    ) -> Result<()> {
        self.reuse_scratch();
        let (end, most) = (ids.count(), self.max_between(start, ids.count()));
        if most == 0 {
            return Ok(());
        }
        map.ids.set_count(self.exact_if_known(map.ids.count()));
        let bound = map.bound_after(most)?;
        self.reserve(&mut map.ids, bound)?;
        let known = self.map_argument(map, bound)?;
        let incoming = abi::IncomingIds {
            values: self.array(ids.view()),
            start: self.count(start),
            end: self.count(end),
            slots: if known.dense == 0 {
                self.scratch::<u32>(most)?
            } else {
                0
            },
            claims: self.scratch::<u32>(most)?,
        };
        let (new_ids, (after, after_at)) = (self.prefix::<u32>(most)?, self.counter(bound)?);
        self.launch(Kernel::claim_ids, most, &[&known, &incoming])?;
        self.launch_blocks(
            Kernel::flag_new_ids,
            new_ids.num_tiles,
            &[&known, &incoming, &new_ids, &after_at],
        )?;
        self.launch(Kernel::number_ids, most, &[&known, &incoming, &new_ids])?;
        map.ids.set_count(after);
        Ok(())
    }

    pub(super) fn look_up_ids<I: Id>(
        &mut self,
        map: &mut Map<I>,
        ids: &Buffer<I>,
    ) -> Result<Buffer<I>> {
        let (known, len) = (self.map_argument(map, map.bound_after(0)?)?, ids.len());
        let (ids, (numbers, out)) = (self.array(ids), self.output(len)?);
        self.launch(Kernel::look_up_ids, len, &[&known, &ids, &len, &out])?;
        Ok(numbers.into_buffer(len))
    }

    /// Returns `map` as a kernel argument. First rebuilds its table, if that is missing or has no
    /// room for `most` ids.
    fn map_argument<I: Id>(&mut self, map: &mut Map<I>, most: usize) -> Result<abi::IdMap> {
        let has_room = |table: &Table| table.dense || table.slots.count().bound() >= 2 * most;
        let (table, is_new) = match map.table.take().filter(has_room) {
            Some(table) => (table, false),
            None => (self.empty_table(map)?, true),
        };
        let argument = abi::IdMap {
            table: abi::Table {
                slots: self.array(table.slots.view()).data,
                len: table.slots.count().bound(),
            },
            dense: table.dense.into(),
            ids: self.array(map.ids.view()),
            known: self.count(map.ids.count()),
        };
        map.table = Some(table);
        if is_new {
            // The known ids are inserted as if they were new to an empty map. Each then claims its
            // slot with its position, which is already its number, so no other kernel is needed.
            let empty = abi::IdMap {
                known: abi::Count::default(),
                ..argument
            };
            let all = abi::IncomingIds {
                values: argument.ids,
                end: argument.known,
                ..Default::default()
            };
            self.launch(Kernel::claim_ids, map.ids.count().bound(), &[&empty, &all])?;
        }
        Ok(argument)
    }

    /// Allocates a table for the capacity of the map's list of ids, so that the table has to be
    /// rebuilt only when that list is reallocated.
    fn empty_table<I: Id>(&mut self, map: &Map<I>) -> Result<Table> {
        let hashed = 2 * map.ids.capacity().clamp(1, Map::<I>::LIMIT);
        let dense = map
            .universe
            .filter(|&universe| universe <= MAX_DENSE_RATIO * hashed);
        let len = dense.unwrap_or(hashed);
        let (slots, array) = self.output(len)?;
        self.fill::<u32>(array.data, 0xff, len)?;
        Ok(Table {
            slots,
            dense: dense.is_some(),
        })
    }
}
