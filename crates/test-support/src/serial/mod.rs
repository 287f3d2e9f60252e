//! The tests' reference backend, which implements each primitive directly from its documentation,
//! with no thought for speed.

mod draws;
mod span;
mod walks;

use std::collections::HashMap;

use graph_core::walk::{Walk, Walked};
use graph_core::weights::{MAX_DEGREE, Reals, Scale, WeightTable};
use graph_core::{
    ArrayOps, Backend, Buffer, Combine, Cores, Count, DISJOINT_ID_BITS, DType, Grouped, Half, Id,
    IdMap, Incoming, List, Location, MemoryOps, NodeSet, Number, Pick, Picks, Piece, Reducer,
    Reduction, Result, SamplingOps, Side, Tally, Test, View, bf16, f16, host, weight_tree,
};

use crate::graphs::offsets_of;
use crate::{bits, from_bits};

/// The backend whose results all others must match byte for byte. It is also its own queue. It
/// panics if a primitive is called with inputs that the contract forbids.
#[derive(Clone, Copy, Debug)]
pub struct Serial;

impl Backend for Serial {
    type Queue = Self;
    type Host = Self;

    fn queue(&self, _: Cores) -> Result<Self> {
        Ok(Self)
    }

    fn workers(&self) -> usize {
        1
    }
}

impl Serial {
    fn list_of<T: Number>(&mut self, elements: &[T]) -> Result<List<T>> {
        let mut list = self.list(elements.len())?;
        self.append(&mut list, View::Host(elements))?;
        Ok(list)
    }

    fn extend<T: Number>(&mut self, list: &mut List<T>, elements: &[T]) -> Result<()> {
        self.reserve(list, exact(list.count()) + elements.len())?;
        self.append(list, View::Host(elements))
    }
}

impl MemoryOps for Serial {
    const DEFERRED: bool = false;

    fn location(&self) -> Location {
        Location::Host
    }

    fn ensure_fits(&self, bytes: usize) -> Result<()> {
        host::ensure_fits(bytes)
    }

    fn list<T: Number>(&mut self, capacity: usize) -> Result<List<T>> {
        const ARBITRARY_FILL: u64 = 0xa5c3_96e1_d2b4_87f9;
        let bytes = capacity.saturating_mul(size_of::<T>());
        self.ensure_fits(bytes)?;
        Ok(List::on_host(vec![ARBITRARY_FILL; bytes.div_ceil(8)]))
    }

    fn append<T: Number>(&mut self, list: &mut List<T>, elements: View<'_, T>) -> Result<()> {
        let start = exact(list.count());
        let end = start + elements.len();
        list.room_mut()[start..end].copy_from_slice(elements.host());
        list.set_count(Count::Exact(end));
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        Ok(())
    }

    fn resolve(&mut self, count: Count) -> Result<usize> {
        Ok(exact(count))
    }
}

impl SamplingOps for Serial {
    /// No table is kept: a map's numbers are worked out from its ids on every call.
    type Table = ();

    fn pick_all<I: Id>(
        &mut self,
        requests: &[Pick<'_, I>],
        picks: &mut [&mut Picks<I>],
    ) -> Result<Vec<Option<List<u64>>>> {
        assert_eq!(requests.len(), picks.len());
        let pick = |(request, picks): (&Pick<'_, I>, &mut &mut Picks<I>)| {
            let rows = draws::plan(request);
            let offsets = offsets_of(rows.iter().map(draws::Row::picks));
            let total = offsets[rows.len()] as usize;
            assert!(total <= request.bound, "{total} picks pass their bound");
            picks.reserve(self, exact(picks.count()).saturating_add(total))?;
            let (owners, positions) = draws::draw(&rows);
            let entries = positions.iter().map(|&at| request.entries.get(at as usize));
            let (columns, edge_ids): (Vec<_>, Vec<_>) = entries.unzip();
            self.append(&mut picks.owners, View::Host(&from_bits(&owners)))?;
            self.append(&mut picks.columns, View::Host(&from_bits(&columns)))?;
            self.append(&mut picks.edge_ids, View::Host(&edge_ids))?;
            (request.needs_offsets.then(|| self.list_of(&offsets))).transpose()
        };
        requests.iter().zip(picks).map(pick).collect()
    }

    fn weigh(&mut self, offsets: &Buffer<u64>, weights: Reals) -> Result<WeightTable> {
        let len = match &weights {
            Reals::F32(weights) => weights.len(),
            Reals::F64(weights) => weights.len(),
        };
        assert!(runs_up_to(slice(offsets), len as u64));
        let (mut sums, mut exponents) = (Vec::new(), Vec::new());
        for cut in slice(offsets).windows(2) {
            assert!(cut[1] - cut[0] <= MAX_DEGREE);
            let group = Vec::from_iter((cut[0]..cut[1]).map(|at| weights.get(at as usize)));
            assert!(group.iter().all(|&w| w > 0.0 && w.is_finite()));
            let Some(largest) = group.iter().copied().reduce(f64::max) else {
                exponents.push(0);
                continue;
            };
            let first = Scale::for_largest(largest);
            let scale = first.for_total(group.iter().map(|&w| u64::from(first.units(w))).sum());
            exponents.push(scale.exponent);
            let mut sum = 0u32;
            for weight in group {
                sum = sum.strict_add(scale.units(weight));
                sums.push(sum);
            }
        }
        let mut tree = vec![0.0; weight_tree::len(len)];
        weight_tree::sum_leaves(
            &Vec::from_iter((0..len).map(|at| weights.get(at))),
            &mut tree,
        );
        weight_tree::sum_levels(&mut tree);
        Ok(WeightTable {
            weights,
            tree: tree.into(),
            sums: sums.into(),
            exponents: exponents.into(),
        })
    }

    fn intern_all<I: Id>(
        &mut self,
        maps: &mut [&mut IdMap<I, ()>],
        incoming: &mut [Incoming<'_, I>],
    ) -> Result<()> {
        let seeds_of =
            |map: &IdMap<I, ()>| map.seed_numbers.as_ref().map(|it| words(it.view().host()));
        let seeds_before = Vec::from_iter(maps.iter().map(|map| seeds_of(map)));
        for list in incoming {
            let (map, range) = (
                &mut *maps[list.map],
                exact(list.start)..exact(list.ids.count()),
            );
            map.bound_after(range.len())?;
            assert_eq!(list.owners.is_some(), map.seed_numbers.is_some());
            let seeds = list.owners.map(|(map, owners)| {
                let owners = words(&owners.view().host()[range.clone()]);
                at_positions(seeds_before[map].as_ref().expect("a disjoint map"), &owners)
            });
            let ids = &mut list.ids.room_mut()[range];
            let known = keys(words(map.ids.view().host()), seeds_of(map), map.universe);
            let (numbers, new) = number(&known, &keys(words(ids), seeds.clone(), map.universe));
            self.extend(&mut map.ids, &from_bits(&at_positions(&words(ids), &new)))?;
            if let Some((list, seeds)) = map.seed_numbers.as_mut().zip(seeds) {
                self.extend(list, &from_bits(&at_positions(&seeds, &new)))?;
            }
            ids.copy_from_slice(&from_bits(&numbers));
        }
        Ok(())
    }

    fn lookup<I: Id>(&mut self, map: &mut IdMap<I, ()>, ids: &Buffer<I>) -> Result<Buffer<I>> {
        map.bound_after(0)?;
        assert!(map.seed_numbers.is_none());
        let known = keys(words(map.ids.view().host()), None, map.universe);
        let (numbers, _) = number(&known, &keys(bits(ids), None, map.universe));
        let if_known = |number| {
            I::with_bits(if number < known.len() as u64 {
                number
            } else {
                u64::MAX
            })
        };
        Ok(collect(numbers.into_iter().map(if_known)))
    }

    fn induce<I: Id>(
        &mut self,
        sources: &NodeSet<I>,
        requests: &[Pick<'_, I>],
    ) -> Result<Vec<Picks<I>>> {
        let (seeds, universe) = (sources.seed_numbers.as_ref(), Some(sources.universe));
        let known = keys(bits(&sources.ids), seeds.map(bits), universe);
        let induce = |request: &Pick<'_, I>| {
            assert!(
                request
                    .fanouts
                    .iter()
                    .all(|&fanout| fanout == graph_core::ALL)
            );
            assert_eq!(request.frontier.seed_numbers.is_some(), seeds.is_some());
            let mut all = Picks::new(self, 0)?;
            self.pick(request, &mut all)?;
            let [owners, columns] = [&all.owners, &all.columns].map(|it| words(it.view().host()));
            let seeds = request.frontier.seed_numbers;
            let seeds = seeds.map(|seeds| at_positions(&words(seeds.host()), &owners));
            let (numbers, _) = number(&known, &keys(columns, seeds, universe));
            let kept = (0..)
                .zip(&numbers)
                .filter(|&(_, &number)| number < known.len() as u64);
            let kept = Vec::from_iter(kept.map(|(at, _)| at));
            Ok(Picks {
                owners: self.list_of(&from_bits(&at_positions(&owners, &kept)))?,
                columns: self.list_of(&from_bits(&at_positions(&numbers, &kept)))?,
                edge_ids: self.list_of(&at_positions(all.edge_ids.view().host(), &kept))?,
            })
        };
        requests.iter().map(induce).collect()
    }

    fn walk<I: Id>(&mut self, request: &Walk<'_, I>) -> Result<Walked<I>> {
        Ok(walks::walk(request))
    }
}

impl ArrayOps for Serial {
    fn find<T: Number>(&mut self, values: &Buffer<T>, test: Test<'_, T>) -> Result<Option<usize>> {
        let values = slice(values);
        let descends = |at: usize| at > 0 && values[at].bits() < values[at - 1].bits();
        Ok((0..values.len()).find(|&at| match test {
            Test::AtLeast(bound) => values[at].canonical_bits() >= bound,
            Test::Zero => values[at].canonical_bits() == 0,
            Test::Descent => descends(at),
            Test::DescentWithin(rows) => {
                assert_eq!(rows.len(), values.len());
                descends(at) && slice(rows)[at] == slice(rows)[at - 1]
            }
            Test::BadTagOffsets {
                offsets,
                tag_offsets,
                tags,
            } => {
                let (row, offsets) = (values[at].bits() as usize, slice(offsets));
                let cuts = &slice(tag_offsets)[row * (tags + 1)..][..tags + 1];
                !runs_up_to(cuts, offsets[row + 1] - offsets[row])
            }
        }))
    }

    fn max_group_len(&mut self, offsets: &Buffer<u64>) -> Result<u64> {
        assert!(slice(offsets).is_sorted());
        let steps = slice(offsets).windows(2).map(|pair| pair[1] - pair[0]);
        Ok(steps.max().unwrap_or(0))
    }

    fn gather_rows<P: Id>(
        &mut self,
        table: &Buffer<u8>,
        row_bytes: usize,
        rows: &Buffer<P>,
    ) -> Result<Buffer<u8>> {
        gather_rows(slice(table), row_bytes, &bits(rows))
    }

    fn reduce_rows<P: Id>(
        &mut self,
        table: &Buffer<u8>,
        reducer: Reducer,
        rows: &Buffer<P>,
        offsets: &Buffer<u64>,
    ) -> Result<Buffer<f32>> {
        assert!(runs_up_to(slice(offsets), rows.len() as u64));
        let value = |row: &P, column: usize| {
            let bytes = &slice(table)
                [(row.bits() as usize * reducer.width + column) * reducer.dtype.size()..];
            match reducer.dtype {
                DType::F32 => f32::from_ne_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
                DType::F16 => f16::from_ne_bytes([bytes[0], bytes[1]]).to_f32(),
                DType::Bf16 => bf16::from_ne_bytes([bytes[0], bytes[1]]).to_f32(),
                other => panic!("{other:?} cannot be reduced"),
            }
        };
        let mut reduced = Vec::new();
        for cut in slice(offsets).windows(2) {
            let rows = &slice(rows)[cut[0] as usize..cut[1] as usize];
            for column in 0..reducer.width {
                let mut sum = rows.iter().fold(0.0, |sum, row| sum + value(row, column));
                if reducer.reduction == Reduction::Mean && !rows.is_empty() {
                    sum /= rows.len() as f32;
                }
                reduced.push(if sum.is_nan() { Reducer::NAN } else { sum });
            }
        }
        Ok(reduced.into())
    }

    fn convert<T: Number, U: Number>(&mut self, values: &Buffer<T>) -> Result<List<U>> {
        let convert = |value: &T| U::with_bits(value.canonical_bits());
        self.list_of(&Vec::from_iter(slice(values).iter().map(convert)))
    }

    fn combine<I: Id, J: Id>(
        &mut self,
        one: &Buffer<I>,
        other: &Buffer<J>,
        how: Combine,
    ) -> Result<Buffer<u64>> {
        assert_eq!(one.len(), other.len());
        let pairs = bits(one).into_iter().zip(bits(other));
        Ok(collect(pairs.map(|(one, other)| match how {
            Combine::Maximum => one.max(other),
            Combine::Stride(stride) => one.strict_mul(stride).strict_add(other),
        })))
    }

    fn half<I: Id>(&mut self, words: &Buffer<u64>, half: Half) -> Result<Buffer<I>> {
        Ok(collect(
            slice(words).iter().map(|&word| I::with_bits(half.of(word))),
        ))
    }

    fn nonzero<T: Number>(&mut self, values: &Buffer<T>) -> Result<Buffer<u64>> {
        let positions = (0..values.len()).filter(|&at| slice(values)[at].canonical_bits() != 0);
        Ok(collect(positions.map(|at| at as u64)))
    }

    fn search(
        &mut self,
        sorted: &Buffer<u64>,
        values: &Buffer<u64>,
        side: Side,
    ) -> Result<Buffer<u64>> {
        assert!(slice(sorted).is_sorted());
        Ok(collect(slice(values).iter().map(|value| {
            slice(sorted).partition_point(|element| match side {
                Side::Left => element < value,
                Side::Right => element <= value,
            }) as u64
        })))
    }

    fn repeat<I: Id>(&mut self, offsets: &Buffer<u64>, len: usize) -> Result<Buffer<I>> {
        assert!(runs_up_to(slice(offsets), len as u64));
        self.ensure_fits(len.saturating_mul(size_of::<I>()))?;
        let runs = (0..).zip(slice(offsets).windows(2));
        Ok(collect(runs.flat_map(|(row, run)| {
            (run[0]..run[1]).map(move |_| I::with_bits(row))
        })))
    }

    fn starts<K: Id>(&mut self, keys: &Buffer<K>, num_keys: usize) -> Result<Buffer<u64>> {
        assert!(slice(keys).is_sorted());
        let counts = self.tally(keys, num_keys, Tally::Count)?;
        Ok(offsets_of(bits(&counts)).into())
    }

    fn tally<K: Id>(
        &mut self,
        keys: &Buffer<K>,
        num_keys: usize,
        tally: Tally,
    ) -> Result<Buffer<u64>> {
        self.ensure_fits(num_keys.saturating_mul(8))?;
        let mut entries = match tally {
            Tally::Count => vec![0; num_keys],
            Tally::First => vec![u64::MAX; num_keys],
        };
        for (position, key) in (0..).zip(bits(keys)) {
            let entry = &mut entries[key as usize];
            *entry = match tally {
                Tally::Count => *entry + 1,
                Tally::First => position.min(*entry),
            };
        }
        Ok(entries.into())
    }

    fn group<K: Id, I: Id>(
        &mut self,
        keys: &Buffer<K>,
        num_keys: usize,
        columns: &Buffer<I>,
        edge_ids: Option<&Buffer<u64>>,
    ) -> Result<Grouped<I>> {
        assert_eq!(columns.len(), keys.len());
        assert!(edge_ids.is_none_or(|ids| ids.len() == keys.len()));
        let counts = self.tally(keys, num_keys, Tally::Count)?;
        let order = sorted_positions(&[0, keys.len() as u64], &bits(keys));
        Ok(Grouped {
            offsets: offsets_of(bits(&counts)).into(),
            columns: self.gather(columns, &order)?,
            edge_ids: match edge_ids {
                Some(ids) => self.gather(ids, &order)?,
                None => order,
            },
        })
    }

    fn sort_groups<K: Id>(
        &mut self,
        offsets: &Buffer<u64>,
        keys: &Buffer<K>,
    ) -> Result<Buffer<u64>> {
        Ok(sorted_positions(slice(offsets), &bits(keys)))
    }

    fn splice<I: Id>(&mut self, pieces: &[Piece<I>]) -> Result<(List<I>, Option<usize>)> {
        let len = (pieces.iter()).fold(0usize, |len, piece| len.saturating_add(piece.len));
        self.ensure_fits(len.saturating_mul(size_of::<I>()))?;
        let (mut joined, mut first_outside) = (Vec::new(), None);
        for piece in pieces {
            let counting = || (0..piece.len as u64).collect();
            let values = piece.values.as_ref().map_or_else(counting, bits);
            assert_eq!(values.len(), piece.len);
            for value in values {
                if (piece.allowed.as_ref()).is_some_and(|range| !range.contains(&value)) {
                    first_outside.get_or_insert(joined.len());
                }
                joined.push(value.wrapping_add(piece.shift));
            }
        }
        Ok((self.list_of(&from_bits(&joined))?, first_outside))
    }
}

// The next functions have no type parameters, so this crate compiles them with optimisation.
// Generic code is compiled by the tests, which have none.

/// What a map tells apart: the `ids`, together with their `seeds` in disjoint mode. It asserts that
/// all ids are within the `universe`.
fn keys(ids: Vec<u64>, seeds: Option<Vec<u64>>, universe: Option<usize>) -> Vec<u64> {
    assert!(universe.is_none_or(|universe| ids.iter().all(|&id| id < universe as u64)));
    let Some(seeds) = seeds else {
        return ids;
    };
    Vec::from_iter(ids.into_iter().zip(seeds).map(|(id, seed)| {
        assert!(id >> DISJOINT_ID_BITS == 0 && seed >> 31 == 0);
        seed << DISJOINT_ID_BITS | id
    }))
}

fn at_positions(values: &[u64], positions: &[u64]) -> Vec<u64> {
    Vec::from_iter(positions.iter().map(|&at| values[at as usize]))
}

/// The number of each `incoming` key, which is its first position if the new ones follow the
/// `known` ones, and the positions of those new keys in `incoming`.
fn number(known: &[u64], incoming: &[u64]) -> (Vec<u64>, Vec<u64>) {
    let (mut firsts, mut new) = (HashMap::new(), Vec::new());
    for (position, &id) in (0..).zip(known) {
        firsts.entry(id).or_insert(position);
    }
    let numbers = Vec::from_iter((0..).zip(incoming).map(|(position, &id)| {
        *firsts.entry(id).or_insert_with(|| {
            new.push(position);
            (known.len() + new.len() - 1) as u64
        })
    }));
    (numbers, new)
}

fn gather_rows(table: &[u8], row_bytes: usize, rows: &[u64]) -> Result<Buffer<u8>> {
    let mut gathered = Serial.list(rows.len().saturating_mul(row_bytes))?;
    for &row in rows {
        let bytes = &table[row as usize * row_bytes..][..row_bytes];
        Serial.append(&mut gathered, View::Host(bytes))?;
    }
    Serial.finish(gathered)
}

/// The positions of `keys`, with each group that `offsets` delimit in stable order of its keys.
fn sorted_positions(offsets: &[u64], keys: &[u64]) -> Buffer<u64> {
    assert!(runs_up_to(offsets, keys.len() as u64));
    let mut order = Vec::from_iter(0..keys.len() as u64);
    for cut in offsets.windows(2) {
        order[cut[0] as usize..cut[1] as usize].sort_by_key(|&position| keys[position as usize]);
    }
    order.into()
}

fn words<I: Id>(ids: &[I]) -> Vec<u64> {
    Vec::from_iter(ids.iter().map(|id| id.bits()))
}

/// Whether `offsets` rise from 0 to `total`.
fn runs_up_to(offsets: &[u64], total: u64) -> bool {
    offsets.first() == Some(&0) && offsets.is_sorted() && offsets.last() == Some(&total)
}

fn exact(count: Count) -> usize {
    match count {
        Count::Exact(count) => count,
        Count::Pending { .. } => panic!("a count from another queue"),
    }
}

fn slice<T>(buffer: &Buffer<T>) -> &[T] {
    buffer.host()
}

fn collect<T: Number>(elements: impl Iterator<Item = T>) -> Buffer<T> {
    Vec::from_iter(elements).into()
}
