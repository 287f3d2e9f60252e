//! The tests' reference backend, which implements each primitive directly from its documentation,
//! with no thought for speed.

mod draws;
mod span;

use std::collections::HashMap;
use std::ops::Range;

use graph_core::weights::{MAX_DEGREE, Reals, Scale, WeightTable};
use graph_core::{
    ArrayOps, Backend, Buffer, Combine, Cores, Count, Grouped, Id, IdMap, List, Location,
    MemoryOps, Number, Pick, Picks, Piece, Result, SamplingOps, Side, Tally, Test, View, host,
};

use crate::graphs::offsets_of;
use crate::{bits, from_bits};

/// The backend whose results all others must match byte for byte. It is also its own queue. It
/// panics if a primitive is called with inputs that the contract forbids.
#[derive(Clone, Copy, Debug)]
pub struct Serial;

impl Backend for Serial {
    type Queue = Self;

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

    fn pick<I: Id>(&mut self, pick: &Pick<'_, I>, picks: &mut Picks<I>) -> Result<List<u64>> {
        let rows = draws::plan(pick);
        let offsets = offsets_of(rows.iter().map(draws::Row::picks));
        let total = offsets[rows.len()] as usize;
        assert!(total <= pick.bound, "{total} picks pass their bound");
        picks.reserve(self, exact(picks.count()).saturating_add(total))?;
        let (owners, positions) = draws::draw(&rows);
        let positions = Buffer::from(positions);
        let columns = self.gather(pick.columns, &positions)?;
        let edge_ids = match pick.edge_ids {
            Some(ids) => self.gather(ids, &positions)?,
            None => positions,
        };
        self.append(&mut picks.owners, View::Host(&from_bits(&owners)))?;
        self.append(&mut picks.columns, (&columns).into())?;
        self.append(&mut picks.edge_ids, (&edge_ids).into())?;
        self.list_of(&offsets)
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
        Ok(WeightTable {
            weights,
            sums: sums.into(),
            exponents: exponents.into(),
        })
    }

    fn intern<I: Id>(
        &mut self,
        map: &mut IdMap<I, ()>,
        ids: &mut List<I>,
        start: Count,
    ) -> Result<()> {
        let range = exact(start)..exact(ids.count());
        map.bound_after(range.len())?;
        let ids = &mut ids.room_mut()[range];
        let (numbers, new) = number(&words(map.ids.view().host()), &words(ids), map.universe);
        ids.copy_from_slice(&from_bits(&numbers));
        self.extend(&mut map.ids, &from_bits(&new))
    }

    fn lookup<I: Id>(&mut self, map: &mut IdMap<I, ()>, ids: &Buffer<I>) -> Result<Buffer<I>> {
        map.bound_after(0)?;
        let known = words(map.ids.view().host());
        let (numbers, _) = number(&known, &bits(ids), map.universe);
        let if_known = |number| {
            I::with_bits(if number < known.len() as u64 {
                number
            } else {
                u64::MAX
            })
        };
        Ok(collect(numbers.into_iter().map(if_known)))
    }

    fn pair<I: Id>(
        &mut self,
        majors: View<'_, I>,
        shift: u32,
        picks: &Picks<I>,
        start: Count,
    ) -> Result<List<u64>> {
        let (owners, columns) = (picks.owners.view().host(), picks.columns.view().host());
        let pairs = Vec::from_iter((exact(start)..exact(picks.count())).map(|at| {
            let major = majors.host()[owners[at].bits() as usize].bits();
            major.strict_mul(1u64.strict_shl(shift)) | columns[at].bits()
        }));
        self.list_of(&pairs)
    }

    fn extract<I: Id>(
        &mut self,
        from: &List<u64>,
        start: Count,
        bits: Range<u32>,
        to: &mut List<I>,
        at: Count,
    ) -> Result<()> {
        assert!(bits.start < bits.end && bits.end <= 64);
        for (at, word) in (exact(at)..).zip(&from.view().host()[exact(start)..]) {
            let field = word << (64 - bits.end) >> (64 - bits.len());
            to.room_mut()[at] = I::with_bits(field);
        }
        Ok(())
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

// The next three functions have no type parameters, so this crate compiles them with optimisation.
// Generic code is compiled by the tests, which have none.

/// The number of each `incoming` id, which is its first position if the new ones follow the `known`
/// ones, and those new ids. It asserts that all ids are within the `universe`.
fn number(known: &[u64], incoming: &[u64], universe: Option<usize>) -> (Vec<u64>, Vec<u64>) {
    if let Some(universe) = universe {
        assert!(known.iter().chain(incoming).all(|&id| id < universe as u64));
    }
    let (mut firsts, mut new) = (HashMap::new(), Vec::new());
    for (position, &id) in (0..).zip(known) {
        firsts.entry(id).or_insert(position);
    }
    let numbers = Vec::from_iter(incoming.iter().map(|&id| {
        *firsts.entry(id).or_insert_with(|| {
            new.push(id);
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
