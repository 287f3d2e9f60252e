//! Launches the kernels of `kernels/id_map.cuh`, which map global ids to local ids.

use graph_core::{Buffer, Id, IdMap, Incoming, List, Result};

use super::CudaQueue;
use crate::abi::{self, AnyArray, Kernel, MAX_JOBS};

/// A dense table has a slot for every possible id, so it needs no probing and no comparisons. But
/// all of its slots must be cleared, so it is used only if it is at most this many times as large
/// as a hash table would be.
const MAX_DENSE_RATIO: usize = 2;

/// The part of an id map that finds an id's number, either by hashing or by direct indexing.
pub struct Table {
    slots: List<u32>,
    dense: bool,
}

pub(super) type Map<I> = IdMap<I, Table>;

/// The lists that come into one map, each with the most ids that it has.
type Lists<'a, 'l, I> = Vec<(&'a Incoming<'l, I>, usize)>;

impl CudaQueue {
    pub(super) fn number_ids<I: Id>(
        &mut self,
        maps: &mut [&mut Map<I>],
        incoming: &[Incoming<'_, I>],
    ) -> Result<()> {
        (incoming.chunks(MAX_JOBS)).try_for_each(|some| self.number_together(maps, some))
    }

    fn number_together<I: Id>(
        &mut self,
        maps: &mut [&mut Map<I>],
        incoming: &[Incoming<'_, I>],
    ) -> Result<()> {
        self.reuse_scratch();
        let mut lists = vec![Lists::new(); maps.len()];
        for list in incoming {
            let most = self.max_between(list.start, list.ids.count());
            lists[list.map].extend((most > 0).then_some((list, most)));
        }
        let (mut used, mut mosts, mut copies) = (Vec::new(), Vec::new(), Vec::new());
        for (map, lists) in maps.iter_mut().zip(&lists).filter(|(_, it)| !it.is_empty()) {
            let known = self.exact_if_known(map.ids.count());
            map.lists().for_each(|list| list.set_count(known));
            let most = lists.iter().map(|&(_, most)| most).sum();
            let bound = map.bound_after(most)?;
            map.lists()
                .try_for_each(|list| self.reserve_later(list, bound, &mut copies))?;
            used.push((&mut **map, bound));
            mosts.push(most);
        }
        self.copy_lists(&copies)?;

        let arguments = self.map_arguments(&mut used)?;
        let hashed = (arguments.iter().zip(&mosts))
            .map(|(map, &most)| if map.dense == 0 { most } else { 0 });
        let slots = self.scratch_parts::<u32>(&Vec::from_iter(hashed))?;
        let (claims, prefixes) = (
            self.scratch_parts::<u32>(&mosts)?,
            self.prefixes::<u32>(&mosts)?,
        );
        let mut jobs = Vec::with_capacity(used.len());
        for (at, (map, bound)) in used.into_iter().enumerate() {
            let (after, known_after) = self.counter(bound)?;
            map.lists().for_each(|list| list.set_count(after));
            jobs.push(abi::Numbering {
                map: arguments[at],
                slots: slots[at],
                claims: claims[at],
                new_ids: prefixes[at],
                known_after,
                ..abi::Numbering::default()
            });
        }
        lists.retain(|lists| !lists.is_empty());
        let to_join = self.set_values(&mut jobs, &lists, maps)?;

        let to_join = || to_join.iter().map(|(list, most)| (list, *most));
        let by_ids = || jobs.iter().zip(mosts.iter().copied());
        self.launch_jobs(Kernel::collect_ids, to_join())?;
        self.launch_jobs(Kernel::claim_ids, by_ids())?;
        let by_tiles = jobs.iter().map(|job| (job, job.new_ids.num_tiles));
        self.launch_job_blocks(Kernel::flag_new_ids, by_tiles)?;
        self.launch_jobs(Kernel::number_ids, by_ids())?;
        self.launch_jobs(Kernel::return_numbers, to_join())
    }

    /// Gives each job the values to number: its only list, or else scratch memory to join its
    /// `lists` in. Returns the lists that must be joined, each with the most ids that it has.
    fn set_values<I: Id>(
        &mut self,
        jobs: &mut [abi::Numbering],
        lists: &[Lists<'_, '_, I>],
        maps: &[&mut Map<I>],
    ) -> Result<Vec<(abi::ListToJoin, usize)>> {
        let mut to_join = Vec::new();
        for (job, lists) in jobs.iter_mut().zip(lists) {
            let first = to_join.len();
            for (earlier_lists, &(list, most)) in lists.iter().enumerate() {
                let seeds = list
                    .owners
                    .and_then(|(map, _)| maps[map].seed_numbers.as_ref());
                let argument = abi::ListToJoin {
                    ids: self.array(list.ids.view()),
                    start: self.count(list.start),
                    end: self.count(list.ids.count()),
                    owners: self.array_or_null(list.owners.map(|(_, owners)| owners.view())),
                    seed_numbers: self.array_or_null(seeds.map(List::view)),
                    earlier_lists,
                    ..abi::ListToJoin::default()
                };
                to_join.push((argument, most));
            }
            let is_disjoint = lists[0].0.owners.is_some();
            if let Some((only, _)) = to_join.pop_if(|_| lists.len() == 1 && !is_disjoint) {
                (job.values.ids, job.start, job.end) = (only.ids, only.start, only.end);
                continue;
            }
            let most = lists.iter().map(|&(_, most)| most).sum();
            let width = if is_disjoint { 8 } else { size_of::<I>() };
            let (data, (len, len_at)) = (self.scratch::<u8>(most * width)?, self.counter(most)?);
            (job.values.ids, job.end) = (AnyArray { data, width }, self.count(len));
            (to_join[first..].iter_mut()).for_each(|(list, _)| list.joined = job.values.ids);
            to_join[first + lists.len() - 1].0.joined_len = len_at;
        }
        Ok(to_join)
    }

    pub(super) fn look_up_ids<I: Id>(
        &mut self,
        map: &mut Map<I>,
        ids: &Buffer<I>,
    ) -> Result<Buffer<I>> {
        let (most, len) = (map.bound_after(0)?, ids.len());
        let known = self.map_arguments(&mut [(map, most)])?[0];
        let (ids, (numbers, out)) = (self.array(ids), self.output(len)?);
        self.launch(Kernel::look_up_ids, len, &[&known, &ids, &len, &out])?;
        Ok(numbers.into_buffer(len))
    }

    /// Returns `maps` as kernel arguments. First rebuilds each table that is missing, or has no
    /// room for the number of ids that its map is given with.
    pub(super) fn map_arguments<I: Id>(
        &mut self,
        maps: &mut [(&mut Map<I>, usize)],
    ) -> Result<Vec<abi::IdMap>> {
        let (mut arguments, mut refills) = (Vec::new(), Vec::new());
        for (map, most) in maps {
            let has_room = |table: &Table| table.dense || table.slots.count().bound() >= 2 * *most;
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
                keys: abi::Keys {
                    ids: self.array(map.ids.view()),
                    seed_numbers: self.array_or_null(map.seed_numbers.as_ref().map(List::view)),
                },
                known: self.count(map.ids.count()),
            };
            map.table = Some(table);
            arguments.push(argument);
            if is_new {
                // The known ids are inserted as if they were new to an empty map. Each then claims
                // its slot with its position, which is already its number.
                let mut all = abi::Numbering {
                    map: argument,
                    values: argument.keys,
                    end: argument.known,
                    ..abi::Numbering::default()
                };
                all.map.known = abi::Count::default();
                refills.push((all, map.ids.count().bound()));
            }
        }
        self.launch_jobs(
            Kernel::claim_ids,
            refills.iter().map(|(all, most)| (all, *most)),
        )?;
        Ok(arguments)
    }

    /// Allocates a table for the capacity of the map's list of ids, so that the table has to be
    /// rebuilt only when that list is reallocated.
    fn empty_table<I: Id>(&mut self, map: &Map<I>) -> Result<Table> {
        let hashed = 2 * map.ids.capacity().clamp(1, Map::<I>::LIMIT);
        let dense = map
            .universe
            .filter(|&universe| universe <= MAX_DENSE_RATIO * hashed && map.seed_numbers.is_none());
        let len = dense.unwrap_or(hashed);
        let (slots, array) = self.output(len)?;
        self.fill::<u32>(array.data, 0xff, len)?;
        Ok(Table {
            slots,
            dense: dense.is_some(),
        })
    }
}
