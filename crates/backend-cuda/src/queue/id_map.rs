//! The launches of `kernels/id_map.cuh`.

use graph_core::{Buffer, Count, Id, IdMap, List, MemoryOps, Result};

use super::CudaQueue;
use crate::abi::{self, Kernel};

/// A table with a slot for every possible id needs no probing and no comparisons. That is worth up
/// to this many times the memory of a hashed one, all of which has to be cleared.
const DENSE_ALLOWANCE: usize = 2;

/// The index of an id map.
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
        let (end, most) = (ids.count(), self.most_between(start, ids.count()));
        if most == 0 {
            return Ok(());
        }
        map.ids.set_count(self.settled(map.ids.count()));
        let bound = map.bound_after(most)?;
        self.reserve(&mut map.ids, bound)?;
        let known = self.indexed(map, bound)?;
        let incoming = abi::Incoming {
            values: self.words(ids.view()),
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
        let (known, len) = (self.indexed(map, map.bound_after(0)?)?, ids.len());
        let (ids, (numbers, out)) = (self.words(ids), self.output(len)?);
        self.launch(Kernel::look_up_ids, len, &[&known, &ids, &len, &out])?;
        Ok(numbers.into_buffer(len))
    }

    /// `map` as a kernel argument, with a table that holds its ids and has room for `most`.
    fn indexed<I: Id>(&mut self, map: &mut Map<I>, most: usize) -> Result<abi::IdMap> {
        let roomy = |table: &Table| table.dense || table.slots.count().bound() >= 2 * most;
        let (table, is_new) = match map.table.take().filter(roomy) {
            Some(table) => (table, false),
            None => (self.empty_table(map)?, true),
        };
        let argument = abi::IdMap {
            table: abi::Table {
                slots: self.words(table.slots.view()).data,
                len: table.slots.count().bound(),
            },
            dense: table.dense.into(),
            ids: self.words(map.ids.view()),
            known: self.count(map.ids.count()),
        };
        map.table = Some(table);
        if is_new {
            // To an empty map, the ids' provisional numbers are their positions, which is final.
            let empty = abi::IdMap {
                known: abi::Count::default(),
                ..argument
            };
            let all = abi::Incoming {
                values: argument.ids,
                end: argument.known,
                ..Default::default()
            };
            self.launch(Kernel::claim_ids, map.ids.count().bound(), &[&empty, &all])?;
        }
        Ok(argument)
    }

    /// Sized by the capacity of the map's list, so that it is rebuilt no more often than that grows.
    fn empty_table<I: Id>(&mut self, map: &Map<I>) -> Result<Table> {
        let hashed = 2 * map.ids.capacity().clamp(1, Map::<I>::LIMIT);
        let dense = map
            .universe
            .filter(|&universe| universe <= DENSE_ALLOWANCE * hashed);
        let len = dense.unwrap_or(hashed);
        let (slots, words) = self.output(len)?;
        self.fill::<u32>(words.data, 0xff, len)?;
        Ok(Table {
            slots,
            dense: dense.is_some(),
        })
    }
}
