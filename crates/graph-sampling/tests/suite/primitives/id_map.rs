//! `intern` and `lookup`, with dense and hashed tables.

use graph_core::{Backend, Count, Id, IdMap, Incoming, Result, SamplingOps};
use test_support::graphs::values_below;
use test_support::{on_every_backend, scaled};

use super::{get, get_list, large, noise, past_scan_tiles, put, put_list, sizes};

on_every_backend!(
    threads: [1, 2, 8];
    ids_are_numbered_by_first_occurrence,
    a_map_outgrows_its_expected_size,
    patterned_ids_are_like_any_others,
    no_id_is_reserved,
    a_reused_table_remembers_nothing,
    many_lists_come_into_several_maps,
);

struct Map<'a> {
    given: &'a [u64],
    universe: Option<usize>,
    expected: usize,
}

impl Map<'_> {
    /// Looks up each call's ids before and after interning them. The call leaves the first `skip`
    /// of its list alone.
    fn check<I: Id>(&self, backend: &impl Backend, calls: &[&[u64]], skip: usize) {
        let lengths = Vec::from_iter(calls.iter().map(|ids| ids.len()));
        let (given, universe) = (self.given.len(), self.universe);
        let what = format!("intern of {lengths:?} after {given}, below {universe:?}");
        agree!(backend, what, |queue| {
            let given = put_list::<I>(queue, self.given)?;
            let mut map = IdMap::new(given, universe, self.expected);
            let mut outputs = Vec::new();
            for ids in calls {
                let (sought, mut list) = (put(queue, ids)?, put_list(queue, ids)?);
                let before = (skip > 0).then(|| queue.lookup(&mut map, &sought));
                queue.intern(&mut map, &mut list, Count::Exact(skip.min(ids.len())))?;
                let after = queue.lookup(&mut map, &sought);
                for numbers in before.into_iter().chain([after]) {
                    outputs.push(get(queue, &numbers?)?);
                }
                outputs.push(get_list(queue, list)?);
            }
            outputs.push(get_list(queue, map.ids)?);
            Ok(outputs)
        });
    }
}

fn ids_are_numbered_by_first_occurrence<B: Backend>(backend: &B) {
    for len in sizes() {
        let [given, first, second] =
            [len / 4, len, len / 2].map(|count| values_below(len + 1, count, count as u64));
        let map = |universe| Map {
            given: &given,
            universe,
            expected: 2 * len,
        };
        map(Some(len + 1)).check::<u32>(backend, &[&first, &second], 0);
        map(Some(len + 1)).check::<i64>(backend, &[&first], 3);
        map(Some(1 << 31)).check::<u32>(backend, &[&first], 3);
        map(None).check::<i64>(backend, &[&first, &second], 0);
    }
}

fn a_map_outgrows_its_expected_size<B: Backend>(backend: &B) {
    let universe = past_scan_tiles();
    let ids = values_below(universe, universe, 0);
    let calls = [3, 0, 40, 1000, large(), 10, universe].map(|len| &ids[..len]);
    for (universe, expected) in [(Some(universe), 0), (None, 1)] {
        let map = Map {
            given: &[5, 9, 5],
            universe,
            expected,
        };
        map.check::<u32>(backend, &calls, 0);
    }
}

fn patterned_ids_are_like_any_others<B: Backend>(backend: &B) {
    let len = scaled(100_000, 4_500);
    let map = Map {
        given: &[],
        universe: None,
        expected: len,
    };
    // All equal, all distinct, and strides that defeat a hash of the low or the high bits.
    for stride in [0, 1, u64::MAX, 1 << 12, 1 << 32, 1 << 47] {
        let ids = Vec::from_iter((1..=len as u64).map(|at| at.wrapping_mul(stride)));
        map.check::<u32>(backend, &[&ids], 0);
        map.check::<i64>(backend, &[&ids], 0);
    }
}

fn no_id_is_reserved<B: Backend>(backend: &B) {
    let extremes = [u64::MAX, 0, 1 << 31, (1 << 31) - 1, 1 << 63, !(1 << 63), 1];
    for len in [20, large()] {
        let extreme = |noise: u64| *extremes.get(noise as usize % 10).unwrap_or(&noise);
        let ids = Vec::from_iter(noise(len, 0).into_iter().map(extreme));
        for given in [&[][..], &[u64::MAX, 0, u64::MAX]] {
            let map = Map {
                given,
                universe: None,
                expected: usize::MAX,
            };
            map.check::<i32>(backend, &[&ids], 1);
            map.check::<u64>(backend, &[&ids], 1);
        }
    }
}

fn a_reused_table_remembers_nothing<B: Backend>(backend: &B) {
    for round in 0..scaled(40, 6) {
        let ids = values_below(8192, 3000, round);
        let map = Map {
            given: &ids[..round as usize],
            universe: (round % 3 > 0).then_some(8192),
            expected: 4096,
        };
        map.check::<u32>(backend, &[&ids], 1);
    }
}

fn many_lists_come_into_several_maps<B: Backend>(backend: &B) {
    for is_disjoint in [false, true] {
        check_lists::<u32>(backend, &[0, 1, 300], 60, is_disjoint);
        check_lists::<u32>(backend, &[large(), 7, 0, 1000].repeat(3), 5000, is_disjoint);
        check_lists::<i64>(backend, &[700, 0, 33].repeat(7), (1 << 33) - 1, is_disjoint);
        // A GPU takes these in two launches, and more than a block's threads come into one map.
        check_lists::<i32>(backend, &[2; 1030], 300, is_disjoint);
    }
}

/// Twice interns lists of these `lengths` in three maps. The last map gets only the first list.
fn check_lists<I: Id>(
    backend: &impl Backend,
    lengths: &[usize],
    universe: usize,
    is_disjoint: bool,
) {
    const SEEDS: usize = 40;
    let what = format!(
        "{} lists below {universe}, disjoint: {is_disjoint}",
        lengths.len()
    );
    // Few distinct values, which reach the top of the universe.
    let ids = |len, seed| {
        let distinct = universe.min(2000);
        let values = values_below(distinct, len, seed).into_iter();
        Vec::from_iter(values.map(|id| id * (universe / distinct) as u64))
    };
    agree!(backend, what, |queue| {
        let (mut maps, mut outputs) = (Vec::new(), Vec::new());
        for at in 0..3 {
            let mut map = IdMap::new(put_list::<I>(queue, &ids(SEEDS, at))?, Some(universe), 100);
            let seeds = Vec::from_iter((0..SEEDS as u64).map(|seed| (seed + 9 * at) % 50));
            map.seed_numbers = is_disjoint.then(|| put_list(queue, &seeds)).transpose()?;
            maps.push(map);
        }
        for call in 0..2 {
            let lists = (0..).zip(lengths).map(|(at, &len)| {
                let mut owners = values_below(SEEDS, len, at);
                owners[..len / 2].sort_unstable();
                Ok((
                    put_list(queue, &ids(len, 2 * at + call))?,
                    put_list(queue, &owners)?,
                ))
            });
            let mut lists = lists.collect::<Result<Vec<_>>>()?;
            let incoming = lists
                .iter_mut()
                .enumerate()
                .map(|(at, (ids, owners))| Incoming {
                    map: if at == 0 { 2 } else { at % 3 % 2 },
                    start: Count::Exact(lengths[at].min(at % 2)),
                    owners: is_disjoint.then_some((at % 3, owners)),
                    ids,
                });
            queue.intern_all(
                &mut Vec::from_iter(&mut maps),
                &mut Vec::from_iter(incoming),
            )?;
            for (ids, _) in lists {
                outputs.push(get_list(queue, ids)?);
            }
        }
        for list in maps
            .into_iter()
            .flat_map(|map| [Some(map.ids), map.seed_numbers])
            .flatten()
        {
            outputs.push(get_list(queue, list)?);
        }
        Ok(outputs)
    });
}
