//! The CPU's implementation of `SamplingOps` and `ArrayOps`. Most primitives reinterpret their ids
//! as unsigned integers and call the code for that width in [`mod@crate::by_width`].

use bytemuck::{cast_slice, cast_slice_mut};
use graph_core::walk::{Node2Vec, Walk, WalkRows, Walked};
use graph_core::weights::{Reals, WeightTable};
use graph_core::{
    ArrayOps, Buffer, Combine, Frontier, Grouped, Half, Id, IdMap, Incoming, List, MemoryOps,
    NodeSet, Number, Pick, Picks, Piece, Reducer, Result, SamplingOps, Side, Tally, Test, View,
};

use crate::by_width::by_width;
use crate::id_map::IncomingIds;
use crate::queue::{elements_mut, finished};
use crate::{CpuQueue, arrays, find, id_map, segments};

impl SamplingOps for CpuQueue {
    type Table = id_map::Table;

    fn pick_all<I: Id>(
        &mut self,
        requests: &[Pick<'_, I>],
        picks: &mut [&mut Picks<I>],
    ) -> Result<Vec<Option<List<u64>>>> {
        by_width!(I, code => {
            let requests = Vec::from_iter(requests.iter().map(pick_of_bits));
            let mut taken = Vec::from_iter(picks.iter_mut().map(|picks| picks.take_as()));
            let offsets = (code.pick_all)(self, &requests, &mut taken);
            picks.iter_mut().zip(taken).for_each(|(picks, mut taken)| **picks = taken.take_as());
            offsets
        })
    }

    fn weigh(&mut self, offsets: &Buffer<u64>, weights: Reals) -> Result<WeightTable> {
        let (sums, exponents) = match &weights {
            Reals::F32(weights) => segments::weigh(self, offsets.host(), weights.host()),
            Reals::F64(weights) => segments::weigh(self, offsets.host(), weights.host()),
        }?;
        let tree = match &weights {
            Reals::F32(weights) => segments::sum_weights(self, weights.host()),
            Reals::F64(weights) => segments::sum_weights(self, weights.host()),
        }?;
        Ok(WeightTable {
            weights,
            sums: finished(sums),
            exponents: finished(exponents),
            tree: finished(tree),
        })
    }

    fn intern_all<I: Id>(
        &mut self,
        maps: &mut [&mut IdMap<I, Self::Table>],
        incoming: &mut [Incoming<'_, I>],
    ) -> Result<()> {
        by_width!(I, code => {
            let incoming = incoming.iter_mut().map(|list| {
                let start = list.start.bound();
                IncomingIds {
                    map: list.map,
                    ids: cast_slice_mut(&mut elements_mut(list.ids)[start..]),
                    owners: list.owners.map(|(map, owners)| (map, &bits(owners.view())[start..])),
                }
            });
            let mut taken = Vec::from_iter(maps.iter_mut().map(|map| map.take_as()));
            let result = (code.intern_all)(self, &mut taken, incoming.collect());
            maps.iter_mut().zip(taken).for_each(|(map, mut taken)| **map = taken.take_as());
            result
        })
    }

    fn lookup<I: Id>(
        &mut self,
        map: &mut IdMap<I, Self::Table>,
        ids: &Buffer<I>,
    ) -> Result<Buffer<I>> {
        by_width!(I, code => {
            let mut taken = map.take_as();
            let numbers = (code.lookup)(self, &mut taken, bits(ids));
            *map = taken.take_as();
            Ok(finished(numbers?).reinterpret())
        })
    }

    fn induce<I: Id>(
        &mut self,
        sources: &NodeSet<I>,
        requests: &[Pick<'_, I>],
    ) -> Result<Vec<Picks<I>>> {
        by_width!(I, code => {
            let sources = NodeSet {
                ids: sources.ids.reinterpret(),
                seed_numbers: sources.seed_numbers.as_ref().map(Buffer::reinterpret),
                universe: sources.universe,
            };
            let requests = Vec::from_iter(requests.iter().map(pick_of_bits));
            let mut picks = (code.induce)(self, &sources, &requests)?;
            Ok(picks.iter_mut().map(Picks::take_as).collect())
        })
    }

    fn walk<I: Id>(&mut self, request: &Walk<'_, I>) -> Result<Walked<I>> {
        by_width!(I, code => {
            let starts = request.starts.reinterpret();
            let Walked { nodes, edge_ids, lengths } = (code.walk)(self, &walk_of_bits(request, &starts))?;
            Ok(Walked { nodes: nodes.reinterpret(), edge_ids, lengths })
        })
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

    fn reduce_rows<P: Id>(
        &mut self,
        table: &Buffer<u8>,
        reducer: Reducer,
        rows: &Buffer<P>,
        offsets: &Buffer<u64>,
    ) -> Result<Buffer<f32>> {
        let table = self.place("the table", table)?;
        let (table, offsets) = (table.host(), offsets.host());
        by_width!(P, code => (code.reduce_rows)(self, table, reducer, bits(rows), offsets))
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

    fn half<I: Id>(&mut self, words: &Buffer<u64>, half: Half) -> Result<Buffer<I>> {
        by_width!(I, code => Ok(finished((code.half)(self, words.host(), half)?).reinterpret()))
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

/// The same request with its ids reinterpreted as `U`.
fn pick_of_bits<'a, I: Id, U: Id>(pick: &Pick<'a, I>) -> Pick<'a, U> {
    let (frontier, view) = (pick.frontier, |ids: View<'a, I>| View::Host(bits(ids)));
    Pick {
        offsets: pick.offsets,
        sparse_rows: pick.sparse_rows,
        node_index: pick.node_index,
        entries: pick.entries.reinterpret(),
        frontier: Frontier {
            ids: view(frontier.ids),
            seed_numbers: frontier.seed_numbers.map(view),
            start: frontier.start,
            end: frontier.end,
            bound: frontier.bound,
        },
        fanouts: pick.fanouts,
        replace: pick.replace,
        filter: pick.filter,
        rule: pick.rule,
        key: pick.key,
        seed_keys: pick.seed_keys,
        row_names: pick.row_names,
        needs_offsets: pick.needs_offsets,
        bound: pick.bound,
    }
}

/// The same request with its ids reinterpreted as `U`, as its `starts` are already.
fn walk_of_bits<'a, I: Id, U: Id>(walk: &Walk<'a, I>, starts: &'a Buffer<U>) -> Walk<'a, U> {
    let rows = |rows: &WalkRows<'a, I>| WalkRows {
        offsets: rows.offsets,
        sparse_rows: rows.sparse_rows,
        entries: rows.entries.reinterpret(),
        weights: rows.weights,
    };
    Walk {
        starts,
        steps: walk.steps,
        path: walk.path.iter().map(rows).collect(),
        stops: walk.stops,
        node2vec: walk.node2vec.as_ref().map(|bias| Node2Vec {
            p: bias.p,
            q: bias.q,
            sorted: rows(&bias.sorted),
        }),
        key: walk.key,
        needs_edge_ids: walk.needs_edge_ids,
    }
}
