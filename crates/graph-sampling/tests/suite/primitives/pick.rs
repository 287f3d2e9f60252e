//! `pick` under each rule, and `weigh`.

use graph_core::weights::{Reals, Scale, WeightTable};
use graph_core::{ALL, Backend, Count, Frontier, Id, Key, Pick, Picks, Queue, Result, Rule};
use test_support::graphs::{offsets_of, values_below};
use test_support::{on_every_backend, scaled};

use super::filter::Limits;
use super::{Outputs, degrees, get, get_list, large, noise, past_scan_tiles, put, sizes};

on_every_backend!(
    threads: [1, 2, 8];
    frontiers_of_every_size,
    fanouts_of_every_size,
    groups_have_their_own_fanouts,
    hubs,
    rows_without_entries,
    weights_of_any_magnitude,
    a_last_unit_is_sometimes_rejected,
    biased_tags,
    weigh_many_groups,
    every_filter_with_every_rule,
    filtered_groups,
    filtered_hubs,
    filtered_frontiers_of_every_size,
    spans_of_negligible_weight,
);

/// The weight of an entry, from uniform bits.
type Weight = fn(u64) -> f64;

const MILD: Weight = |noise| 0.1 + (noise % 1000) as f64 / 300.0;

#[derive(Clone, Copy, Debug)]
enum Draw {
    Uniform,
    Single(Weight),
    Double(Weight),
    /// A table with a few units for each entry, so that last units are hit often.
    Coarse,
    Biased(&'static [f64]),
}

const EVERY_DRAW: [Draw; 3] = [Draw::Uniform, Draw::Single(MILD), Draw::Biased(&[1.0, 3.0])];

struct Case<'a> {
    /// The length of each group of each row.
    lengths: &'a [u64],
    frontier: usize,
    fanouts: &'a [u64],
    draw: Draw,
    limits: Limits,
}

impl Case<'_> {
    /// Checks it with and without replacement, each time for one id width.
    fn check(&self, backend: &impl Backend) {
        let (frontier, fanouts, draw) = (self.frontier, self.fanouts, self.draw);
        let wide = (frontier as u64 ^ fanouts[0]) % 2 == 1;
        for replace in [false, true] {
            let what = format!("{draw:?} {fanouts:?} from {frontier} rows, replace: {replace}");
            let what = format!("{what}, {:?}", self.limits);
            agree!(backend, what, |queue| if wide == replace {
                self.run::<i64>(queue, replace)
            } else {
                self.run::<u32>(queue, replace)
            });
        }
    }

    /// Picks twice into one list: from the whole frontier, then from a part and with edge ids.
    fn run<I: Id>(&self, queue: &mut impl Queue, replace: bool) -> Result<Outputs> {
        let groups = match self.draw {
            Draw::Biased(bias) => bias.len(),
            _ => self.fanouts.len(),
        };
        let rows = self.lengths.chunks_exact(groups);
        let starts = offsets_of(self.lengths[..rows.len() * groups].iter().copied());
        let entries = starts[starts.len() - 1] as usize;
        let table = weigh(queue, &starts, self.draw)?;
        let cuts = rows.clone().flat_map(|row| offsets_of(row.iter().copied()));
        let tag_offsets = &put(queue, &Vec::from_iter(cuts))?;
        let (rule, step) = match (self.draw, &table) {
            (Draw::Biased(bias), _) => (Rule::Biased { tag_offsets, bias }, groups),
            (_, Some(table)) => (Rule::Weighted(table), 1),
            _ => (Rule::Uniform, 1),
        };
        let frontier = values_below(rows.len(), self.frontier, 4);
        let row_of = |row: &u64| &self.lengths[*row as usize * groups..][..groups];
        let most = |row: &u64| {
            let runs = row_of(row).chunks(step).map(|run| run.iter().sum());
            let quota = |(len, &fanout)| graph_core::quota(fanout, replace, len);
            runs.zip(self.fanouts).map(quota).sum::<u64>() as usize
        };
        let limits = self.limits.place::<I>(queue, &starts, groups, &frontier)?;
        let edge_ids = put(queue, &noise(entries, 5))?;
        let whole = Pick {
            needs_offsets: true,
            offsets: &put(queue, &Vec::from_iter(starts.iter().copied().step_by(step)))?,
            columns: &put(queue, &noise(entries, 6))?,
            edge_ids: None,
            sparse_rows: limits.sparse_rows.as_ref(),
            filter: limits.filter(),
            frontier: Frontier::from(&limits.frontier),
            fanouts: self.fanouts,
            replace,
            rule,
            key: Key::new(self.frontier as u64),
            bound: frontier.iter().map(most).sum(),
        };
        let part = Pick {
            edge_ids: Some(&edge_ids),
            frontier: Frontier {
                start: Count::Exact(self.frontier / 3),
                end: Count::Exact(self.frontier / 2),
                ..whole.frontier
            },
            key: whole.key.at(0),
            bound: usize::MAX,
            ..whole
        };
        // Only the first call fits, so a GPU runs both its reserved path and the one that grows.
        let mut picks = Picks::new(queue, whole.bound)?;
        let first = queue.pick(&whole, &mut picks)?;
        let second = queue.pick(&part, &mut picks)?;
        let mut outputs = vec![
            get_list(queue, first)?,
            get_list(queue, second)?,
            get_list(queue, picks.owners)?,
            get_list(queue, picks.edge_ids)?,
            get_list(queue, picks.columns)?,
        ];
        if let Some(table) = table {
            outputs.extend([get(queue, &table.sums)?, get(queue, &table.exponents)?]);
        }
        Ok(outputs)
    }
}

fn weigh(queue: &mut impl Queue, starts: &[u64], draw: Draw) -> Result<Option<WeightTable>> {
    let noise = noise(starts[starts.len() - 1] as usize, 7);
    let bits = |to_bits: &dyn Fn(u64) -> u64| Vec::from_iter(noise.iter().map(|&n| to_bits(n)));
    let weights = match draw {
        Draw::Uniform | Draw::Biased(_) => return Ok(None),
        Draw::Single(weight) => {
            Reals::F32(put(queue, &bits(&|n| (weight(n) as f32).to_bits().into()))?)
        }
        Draw::Double(weight) => Reals::F64(put(queue, &bits(&|n| weight(n).to_bits()))?),
        Draw::Coarse => {
            let units = bits(&|n| Scale::new(0).units(MILD(n)).into());
            let sums = starts.windows(2).flat_map(|group| {
                let units = &units[group[0] as usize..group[1] as usize];
                offsets_of(units.iter().copied()).split_off(1)
            });
            return Ok(Some(WeightTable {
                weights: Reals::F64(put(queue, &bits(&|n| MILD(n).to_bits()))?),
                sums: put(queue, &Vec::from_iter(sums))?,
                exponents: put(queue, &vec![0; starts.len() - 1])?,
            }));
        }
    };
    let starts = put(queue, starts)?;
    queue.weigh(&starts, weights).map(Some)
}

fn check(backend: &impl Backend, lengths: &[u64], frontier: usize, fanouts: &[u64], draw: Draw) {
    Limits::NONE.check(backend, lengths, frontier, fanouts, draw);
}

impl Limits {
    fn check(
        self,
        backend: &impl Backend,
        lengths: &[u64],
        rows: usize,
        fanouts: &[u64],
        draw: Draw,
    ) {
        let case = Case {
            lengths,
            frontier: rows,
            fanouts,
            draw,
            limits: self,
        };
        case.check(backend);
    }
}

fn frontiers_of_every_size<B: Backend>(backend: &B) {
    let lengths = degrees(500, 300);
    for frontier in sizes() {
        for draw in EVERY_DRAW {
            check(backend, &lengths, frontier, &[3], draw);
        }
    }
    check(backend, &lengths, past_scan_tiles(), &[1], Draw::Uniform);
}

fn fanouts_of_every_size<B: Backend>(backend: &B) {
    // Each fanout meets rows that are shorter, as long, one longer and much longer.
    let lengths = Vec::from_iter((0..70).chain([128, 129, 257, 258, 1000, 5000]));
    let rare = scaled(&[2, 4, 5, 8, 9, 15, 31, 64, 65, 128, 257][..], &[]);
    for &fanout in [0, 1, 16, 17, 32, 33, 100, ALL].iter().chain(rare) {
        for draw in EVERY_DRAW {
            check(backend, &lengths, scaled(400, 150), &[fanout], draw);
        }
    }
}

fn groups_have_their_own_fanouts<B: Backend>(backend: &B) {
    let lengths = degrees(600, 300);
    for draw in [Draw::Uniform, Draw::Double(MILD)] {
        for fanouts in [&[1, ALL, 0][..], &[0, 0], &[40, 2], &[3; 35]] {
            check(backend, &lengths, 101, fanouts, draw);
        }
        check(backend, &lengths, large() / 2, &[2, 1, 1], draw);
    }
}

fn hubs<B: Backend>(backend: &B) {
    let hub = scaled(70_000, 4_500);
    for draw in EVERY_DRAW {
        for fanout in [10, hub / 8, hub - 1, ALL] {
            check(backend, &[2, hub, 0, 3], 5, &[fanout], draw);
        }
    }
}

fn rows_without_entries<B: Backend>(backend: &B) {
    for draw in EVERY_DRAW {
        for fanout in [2, 1_000_000, ALL] {
            check(backend, &[0; 4], 300, &[fanout], draw);
        }
    }
}

fn weights_of_any_magnitude<B: Backend>(backend: &B) {
    let lengths = Vec::from_iter((0..45).chain([300, 2000]));
    // Where a few weights dwarf the rest, redrawing fails and the race decides.
    for draw in [
        Draw::Double(|noise| if noise % 32 == 0 { 1e30 } else { MILD(noise) }),
        Draw::Double(|noise| if noise % 8 == 0 { f64::MAX } else { 5e-324 }),
        Draw::Double(|noise| f64::from_bits(1 + noise % f64::MAX.to_bits())),
        Draw::Double(|noise| f64::from_bits(1 + noise % 9)),
        Draw::Double(|_| 1e308),
        Draw::Single(|noise| f32::from_bits(1 + noise as u32 % f32::MAX.to_bits()).into()),
        Draw::Single(|noise| f32::from_bits(1 + noise as u32 % 9).into()),
    ] {
        for fanout in [4, 39] {
            check(backend, &lengths, scaled(400, 100), &[fanout], draw);
        }
    }
}

fn a_last_unit_is_sometimes_rejected<B: Backend>(backend: &B) {
    for fanout in [1, 4, 40] {
        check(backend, &degrees(200, 300), 300, &[fanout], Draw::Coarse);
    }
}

fn biased_tags<B: Backend>(backend: &B) {
    const MANY: [f64; 40] = [0.3; 40];
    let biases: [&[f64]; 6] = [
        &[2.0],
        &[0.0, 0.0],
        &[0.1, 1e-9],
        &[1.0, 0.0, 2.5],
        &[f64::MAX, 5e-324, f64::MAX, 1.0],
        &MANY,
    ];
    for bias in biases {
        for fanout in [3, 40, ALL] {
            let draw = Draw::Biased(bias);
            check(backend, &degrees(400, 300), 120, &[fanout], draw);
        }
    }
}

fn weigh_many_groups<B: Backend>(backend: &B) {
    for groups in sizes() {
        let starts = offsets_of(degrees(groups, groups as u64));
        agree!(backend, format!("weigh of {groups} groups"), |queue| {
            let table = weigh(queue, &starts, Draw::Single(MILD))?.unwrap();
            Ok(vec![
                get(queue, &table.sums)?,
                get(queue, &table.exponents)?,
            ])
        });
    }
}

const FILTERED_DRAWS: [Draw; 2] = [Draw::Uniform, Draw::Single(MILD)];

/// Row 0 is empty in all the filtered cases, as sparse rows need it to be.
fn every_filter_with_every_rule<B: Backend>(backend: &B) {
    let lengths = Vec::from_iter((0..70).chain([128, 129, 258, 1000]));
    let rare = scaled(&[1, 16, 31, 100][..], &[]);
    for limits in Limits::EVERY {
        for &fanout in [0, 3, 32, 33, ALL].iter().chain(rare) {
            for draw in FILTERED_DRAWS {
                limits.check(backend, &lengths, scaled(300, 60), &[fanout], draw);
            }
        }
    }
}

fn filtered_groups<B: Backend>(backend: &B) {
    let lengths = [vec![0; 3], degrees(600, 300)].concat();
    for limits in Limits::EVERY {
        for draw in [Draw::Uniform, Draw::Coarse] {
            for fanouts in [&[2, ALL, 0][..], &[40, 1]] {
                limits.check(backend, &lengths, scaled(301, 61), fanouts, draw);
            }
        }
    }
}

fn filtered_hubs<B: Backend>(backend: &B) {
    let hub = scaled(8_000, 1_200);
    for limits in [Limits::FEW_LEFT, Limits::ALL_AT_ONCE, Limits::LATEST] {
        for draw in FILTERED_DRAWS {
            for fanout in [10, hub / 16, ALL] {
                limits.check(backend, &[0, hub, 3], 9, &[fanout], draw);
            }
        }
    }
}

fn filtered_frontiers_of_every_size<B: Backend>(backend: &B) {
    let lengths = [vec![0], degrees(500, 100)].concat();
    for frontier in [0, 1, 33, 1025, large() / 4] {
        for draw in FILTERED_DRAWS {
            Limits::ALL_AT_ONCE.check(backend, &lengths, frontier, &[2], draw);
        }
    }
    Limits::ALL_AT_ONCE.check(backend, &[0; 4], 300, &[2], Draw::Uniform);
}

/// When the heavy entries are outside the window or excluded, every attempt fails.
fn spans_of_negligible_weight<B: Backend>(backend: &B) {
    let lengths = Vec::from_iter((0..45).chain([100, 300]));
    for limits in [Limits::WINDOW, Limits::FEW_LEFT, Limits::ALL_AT_ONCE] {
        for draw in [
            Draw::Double(|noise| if noise % 16 == 0 { 1e30 } else { MILD(noise) }),
            Draw::Double(|noise| if noise % 16 == 0 { 3e9 } else { MILD(noise) }),
            Draw::Double(|noise| f64::from_bits(1 + noise % f64::MAX.to_bits())),
        ] {
            for fanout in [2, 35] {
                limits.check(backend, &lengths, scaled(200, 40), &[fanout], draw);
            }
        }
    }
}
