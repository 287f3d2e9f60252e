//! The CPU's implementation of `SamplingOps` and `ArrayOps`. Most primitives reinterpret their ids
//! as unsigned integers and call the code for that width in [`mod@crate::by_width`].

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use graph_core::weights::{Reals, WeightTable};
use graph_core::{
    ArrayOps, Buffer, Combine, Count, Filter, Frontier, Grouped, Id, IdMap, List, MemoryOps,
    Number, Pick, Picks, Piece, Result, SamplingOps, SeedParts, Side, Tally, Test, View, Window,
};

use crate::by_width::by_width;
use crate::queue::{elements_mut, finished};
use crate::{CpuQueue, arrays, find, id_map, segments};

impl SamplingOps for CpuQueue {
    type Table = id_map::Table;

    fn pick<I: Id>(&mut self, pick: &Pick<'_, I>, picks: &mut Picks<I>) -> Result<List<u64>> {
        by_width!(I, code => {
            let (columns, mut bits) = (pick.columns.reinterpret(), picks.take_as());
            let offsets = (code.pick)(self, &pick_of_bits(pick, &columns), &mut bits);
            *picks = bits.take_as();
            offsets
        })
    }

    fn weigh(&mut self, offsets: &Buffer<u64>, weights: Reals) -> Result<WeightTable> {
        let (sums, exponents) = match &weights {
            Reals::F32(weights) => segments::weigh(self, offsets.host(), weights.host()),
            Reals::F64(weights) => segments::weigh(self, offsets.host(), weights.host()),
        }?;
        Ok(WeightTable {
            weights,
            sums: finished(sums),
            exponents: finished(exponents),
        })
    }

    fn intern<I: Id>(
        &mut self,
        map: &mut IdMap<I, Self::Table>,
        ids: &mut List<I>,
        start: Count,
    ) -> Result<()> {
        let ids = &mut elements_mut(ids)[start.bound()..];
        by_width!(I, code => map.as_bits(|map| (code.intern)(self, map, cast_slice_mut(ids))))
    }

    fn lookup<I: Id>(
        &mut self,
        map: &mut IdMap<I, Self::Table>,
        ids: &Buffer<I>,
    ) -> Result<Buffer<I>> {
        by_width!(I, code => {
            let numbers = map.as_bits(|map| (code.lookup)(self, map, bits(ids)))?;
            Ok(finished(numbers).reinterpret())
        })
    }

    fn pair<I: Id>(
        &mut self,
        majors: View<'_, I>,
        shift: u32,
        picks: &Picks<I>,
        start: Count,
    ) -> Result<List<u64>> {
        let lists = [&picks.owners, &picks.columns];
        by_width!(I, code => {
            let [owners, columns] = lists.map(|list| &bits(list.view())[start.bound()..]);
            (code.pair)(self, bits(majors), shift, owners, columns)
        })
    }

    fn extract<I: Id>(
        &mut self,
        from: &List<u64>,
        start: Count,
        bits: Range<u32>,
        to: &mut List<I>,
        at: Count,
    ) -> Result<()> {
        let from = &from.view().host()[start.bound()..];
        let to = &mut to.room_mut()[at.bound()..][..from.len()];
        by_width!(I, code => (code.extract)(self, from, bits, cast_slice_mut(to)))
    }
}

impl ArrayOps for CpuQueue {
    fn find<T: Number>(&mut self, values: &Buffer<T>, test: Test<'_, T>) -> Result<Option<usize>> {
        if const { !is_like_an_id::<T>() } {
            return find::find(self, values.host(), test);
        }
        by_width!(T, code => {
            let rows;
            let test = match test {
                Test::AtLeast(bound) => Test::AtLeast(bound),
                Test::Zero => Test::Zero,
                Test::Descent => Test::Descent,
                Test::DescentWithin(given) => {
                    rows = given.reinterpret();
                    Test::DescentWithin(&rows)
                }
                Test::BadTagOffsets { offsets, tag_offsets, tags } => {
                    Test::BadTagOffsets { offsets, tag_offsets, tags }
                }
            };
            (code.find)(self, bits(values), test)
        })
    }

    fn max_group_len(&mut self, offsets: &Buffer<u64>) -> Result<u64> {
        segments::max_group_len(self, offsets.host())
    }

    fn gather_rows<P: Id>(
        &mut self,
        table: &Buffer<u8>,
        row_bytes: usize,
        rows: &Buffer<P>,
    ) -> Result<Buffer<u8>> {
        let table = self.place("the table", table)?;
        by_width!(P, code => (code.gather_rows)(self, table.host(), row_bytes, bits(rows)))
            .map(finished)
    }

    fn convert<T: Number, U: Number>(&mut self, values: &Buffer<T>) -> Result<List<U>> {
        arrays::convert(self, values.host())
    }

    fn combine<I: Id, J: Id>(
        &mut self,
        one: &Buffer<I>,
        other: &Buffer<J>,
        how: Combine,
    ) -> Result<Buffer<u64>> {
        arrays::combine(self, one.host(), other.host(), how).map(finished)
    }

    fn nonzero<T: Number>(&mut self, values: &Buffer<T>) -> Result<Buffer<u64>> {
        if const { !is_like_an_id::<T>() } {
            return find::nonzero(self, values.host()).map(finished);
        }
        by_width!(T, code => (code.nonzero)(self, bits(values))).map(finished)
    }

    fn search(
        &mut self,
        sorted: &Buffer<u64>,
        values: &Buffer<u64>,
        side: Side,
    ) -> Result<Buffer<u64>> {
        find::search(self, sorted.host(), values.host(), side).map(finished)
    }

    fn repeat<I: Id>(&mut self, offsets: &Buffer<u64>, len: usize) -> Result<Buffer<I>> {
        by_width!(I, code => Ok(finished((code.repeat)(self, offsets.host(), len)?).reinterpret()))
    }

    fn starts<K: Id>(&mut self, keys: &Buffer<K>, num_keys: usize) -> Result<Buffer<u64>> {
        by_width!(K, code => (code.starts)(self, bits(keys), num_keys)).map(finished)
    }

    fn tally<K: Id>(
        &mut self,
        keys: &Buffer<K>,
        num_keys: usize,
        tally: Tally,
    ) -> Result<Buffer<u64>> {
        by_width!(K, code => (code.tally)(self, bits(keys), num_keys, tally)).map(finished)
    }

    fn group<K: Id, I: Id>(
        &mut self,
        keys: &Buffer<K>,
        num_keys: usize,
        columns: &Buffer<I>,
        edge_ids: Option<&Buffer<u64>>,
    ) -> Result<Grouped<I>> {
        by_width!(I, code => {
            let ((narrow, wide), columns) = (code.group, &columns.reinterpret());
            let grouped = match size_of::<K>() {
                4 => narrow(self, bits(keys), num_keys, columns, edge_ids),
                _ => wide(self, bits(keys), num_keys, columns, edge_ids),
            }?;
            Ok(Grouped {
                offsets: grouped.offsets,
                columns: grouped.columns.reinterpret(),
                edge_ids: grouped.edge_ids,
            })
        })
    }

    fn sort_groups<K: Id>(
        &mut self,
        offsets: &Buffer<u64>,
        keys: &Buffer<K>,
    ) -> Result<Buffer<u64>> {
        by_width!(K, code => (code.sort_groups)(self, offsets.host(), bits(keys))).map(finished)
    }

    fn splice<I: Id>(&mut self, pieces: &[Piece<I>]) -> Result<(List<I>, Option<usize>)> {
        by_width!(I, code => {
            let pieces = pieces.iter().map(|piece| Piece {
                values: piece.values.as_ref().map(Buffer::reinterpret),
                len: piece.len,
                shift: piece.shift,
                allowed: piece.allowed.clone(),
            });
            let (mut joined, first_outside) = (code.splice)(self, &Vec::from_iter(pieces))?;
            Ok((joined.take_as(), first_outside))
        })
    }
}

/// Whether `T` is an integer of 32 or 64 bits.
const fn is_like_an_id<T: Number>() -> bool {
    T::INFINITY_BITS == 0 && size_of::<T>() >= size_of::<u32>()
}

/// The same elements as another type of their size.
fn bits<'a, T: Number, U: Id>(values: impl Into<View<'a, T>>) -> &'a [U] {
    cast_slice(values.into().host())
}

/// The same request with its ids reinterpreted as `U`. The caller has reinterpreted `columns`.
fn pick_of_bits<'a, I: Id, U: Id>(pick: &Pick<'a, I>, columns: &'a Buffer<U>) -> Pick<'a, U> {
    let (frontier, filter) = (pick.frontier, pick.filter);
    let view = |ids: View<'a, I>| View::Host(bits(ids));
    Pick {
        offsets: pick.offsets,
        sparse_rows: pick.sparse_rows,
        columns,
        edge_ids: pick.edge_ids,
        frontier: Frontier {
            ids: view(frontier.ids),
            start: frontier.start,
            end: frontier.end,
            bound: frontier.bound,
        },
        fanouts: pick.fanouts,
        replace: pick.replace,
        filter: Filter {
            window: filter.window.map(|window| Window {
                times: window.times,
                seed_numbers: view(window.seed_numbers),
                limits: window.limits,
                latest: window.latest,
            }),
            excluded: filter.excluded,
            excluded_by_seed: filter.excluded_by_seed.map(|parts| SeedParts {
                seed_numbers: view(parts.seed_numbers),
                bounds: parts.bounds,
            }),
        },
        rule: pick.rule,
        key: pick.key,
        needs_offsets: pick.needs_offsets,
        bound: pick.bound,
    }
}
