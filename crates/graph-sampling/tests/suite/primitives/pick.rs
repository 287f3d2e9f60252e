//! `pick_all` under each rule, `induce` and `weigh`.

use graph_core::weights::{Reals, Scale, WeightTable};
use graph_core::{
    ALL, Backend, Buffer, Count, Entries, Frontier, Id, Key, NodeSet, Pick, Picks, Queue, Result,
    Rule, SamplingOps,
};
use test_support::graphs::{offsets_of, values_below};
use test_support::{on_every_backend, scaled};

use super::filter::{Limits, Placed, SEEDS};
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
    many_requests_at_once,
    edges_among_nodes,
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
        let matrix = self.place::<I>(queue, replace)?;
        let whole = matrix.request();
        let part = Pick {
            entries: matrix.with_edge_ids.clone(),
            frontier: Frontier {
                start: Count::Exact(self.frontier / 3),
                end: Count::Exact(self.frontier / 2),
                ..whole.frontier
            },
            key: whole.key.at(0),
            bound: usize::MAX,
            ..whole.clone()
        };
        // Only the first call fits, so a GPU runs both its reserved path and the one that grows.
        let mut picks = Picks::new(queue, whole.bound)?;
        let first = queue.pick(&whole, &mut picks)?.unwrap();
        let second = queue.pick(&part, &mut picks)?.unwrap();
        let mut outputs = vec![get_list(queue, first)?, get_list(queue, second)?];
        outputs.extend(get_picks(queue, picks)?);
        if let Some(table) = &matrix.table {
            outputs.extend([get(queue, &table.sums)?, get(queue, &table.exponents)?]);
        }
        Ok(outputs)
    }

    fn place<I: Id>(&self, queue: &mut impl Queue, replace: bool) -> Result<Matrix<'_, I>> {
        let (groups, step) = match self.draw {
            Draw::Biased(bias) => (bias.len(), bias.len()),
            _ => (self.fanouts.len(), 1),
        };
        let rows = self.lengths.chunks_exact(groups);
        let starts = offsets_of(self.lengths[..rows.len() * groups].iter().copied());
        let entries = starts[starts.len() - 1] as usize;
        let cuts = rows.clone().flat_map(|row| offsets_of(row.iter().copied()));
        let frontier = values_below(rows.len(), self.frontier, 4);
        let row_of = |row: &u64| &self.lengths[*row as usize * groups..][..groups];
        let most = |row: &u64| {
            let runs = row_of(row).chunks(step).map(|run| run.iter().sum());
            let quota = |(len, &fanout)| graph_core::quota(fanout, replace, len);
            runs.zip(self.fanouts).map(quota).sum::<u64>() as usize
        };
        let columns = put(queue, &noise(entries, 6))?;
        let edge_ids = put(queue, &noise(entries, 5))?;
        Ok(Matrix {
            offsets: put(queue, &Vec::from_iter(starts.iter().copied().step_by(step)))?,
            tag_offsets: put(queue, &Vec::from_iter(cuts))?,
            table: weigh(queue, &starts, self.draw)?,
            limits: self.limits.place(queue, &starts, groups, &frontier)?,
            with_edge_ids: match replace {
                true => Entries::Packed(edge_ids),
                false => Entries::Apart {
                    columns: columns.clone(),
                    edge_ids: Some(edge_ids),
                },
            },
            columns,
            bound: frontier.iter().map(most).sum(),
            replace,
            case: self,
        })
    }
}

/// A [`Case`] as a queue's buffers.
struct Matrix<'a, I: Id> {
    case: &'a Case<'a>,
    offsets: Buffer<u64>,
    tag_offsets: Buffer<u64>,
    columns: Buffer<I>,
    with_edge_ids: Entries<I>,
    table: Option<WeightTable>,
    limits: Placed<I>,
    replace: bool,
    bound: usize,
}

impl<I: Id> Matrix<'_, I> {
    fn request(&self) -> Pick<'_, I> {
        let tag_offsets = &self.tag_offsets;
        Pick {
            needs_offsets: true,
            seed_keys: None,
            row_names: None,
            offsets: &self.offsets,
            entries: Entries::Apart {
                columns: self.columns.clone(),
                edge_ids: None,
            },
            sparse_rows: self.limits.sparse_rows.as_ref(),
            node_index: None,
            filter: self.limits.filter(),
            frontier: self.limits.frontier(),
            fanouts: self.case.fanouts,
            replace: self.replace,
            rule: match (self.case.draw, &self.table) {
                (Draw::Biased(bias), _) => Rule::Biased { tag_offsets, bias },
                (_, Some(table)) => Rule::Weighted(table),
                _ => Rule::Uniform,
            },
            key: Key::new(self.case.frontier as u64),
            bound: self.bound,
        }
    }
}

fn get_picks<I: Id>(queue: &mut impl Queue, picks: Picks<I>) -> Result<Outputs> {
    Ok(vec![
        get_list(queue, picks.owners)?,
        get_list(queue, picks.edge_ids)?,
        get_list(queue, picks.columns)?,
    ])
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
            let exact = weigh(queue, starts, Draw::Double(MILD))?.unwrap();
            return Ok(Some(WeightTable {
                sums: put(queue, &Vec::from_iter(sums))?,
                exponents: put(queue, &vec![0; starts.len() - 1])?,
                ..exact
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
    // Where a few weights dwarf the rest, redrawing fails and the tree or the race decides.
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

/// More requests than a GPU passes as an argument, and more than it takes in one launch.
fn many_requests_at_once<B: Backend>(backend: &B) {
    let lengths = Vec::from_iter([0].into_iter().chain(0..39).chain([100, 300]));
    let fanouts: [&[u64]; 5] = [&[3], &[40], &[ALL], &[0], &[2, 35]];
    let cases = Vec::from_iter((0..23).map(|at| Case {
        lengths: &lengths,
        frontier: [0, 1, 5, 300][at % 4],
        fanouts: fanouts[at % 5],
        draw: FILTERED_DRAWS[at % 3 / 2],
        limits: Limits::EVERY[at % 11],
    }));
    for (count, some) in [
        (2, &cases[2..]),
        (8, &cases),
        (23, &cases),
        (1030, &cases[..2]),
    ] {
        agree!(backend, format!("{count} requests"), |queue| {
            let matrices = (0..)
                .zip(some)
                .map(|(at, case)| case.place::<u32>(queue, at % 7 == 6));
            let matrices = matrices.collect::<Result<Vec<_>>>()?;
            let requests = (0..count).map(|at| Pick {
                needs_offsets: at % 2 == 0,
                key: Key::new(at as u64),
                ..matrices[at % matrices.len()].request()
            });
            let requests = Vec::from_iter(requests);
            let picks = requests.iter().map(|it| Picks::new(queue, it.bound));
            let (mut picks, mut outputs) = (picks.collect::<Result<Vec<_>>>()?, Vec::new());
            // The second call has to grow the lists.
            for _ in 0..2 {
                let offsets = queue.pick_all(&requests, &mut Vec::from_iter(&mut picks))?;
                for offsets in offsets.into_iter().flatten() {
                    outputs.push(get_list(queue, offsets)?);
                }
            }
            for picks in picks {
                outputs.extend(get_picks(queue, picks)?);
            }
            Ok(outputs)
        });
    }
}

fn edges_among_nodes<B: Backend>(backend: &B) {
    let lengths = Vec::from_iter([0].into_iter().chain(0..69).chain([128, 129, 258, 1000]));
    let entries = lengths.iter().sum::<u64>() as usize;
    // With the largest universe, many ids share a bit of the CPU's bitmap.
    for (at, limits) in Limits::EVERY.into_iter().chain([Limits::NONE]).enumerate() {
        let (universe, stride) = [(60, 1), (5000, 1), (1 << 32, 1 << 20)][at % 3];
        let is_disjoint = limits.needs_seeds() || at == 4;
        let case = Case {
            lengths: &lengths,
            frontier: [scaled(5000, 300), 40][at % 2],
            fanouts: [&[ALL][..], &[ALL, ALL]][at / 8],
            draw: Draw::Uniform,
            limits,
        };
        let spread = |values: Vec<u64>| Vec::from_iter(values.iter().map(|id| id * stride));
        let columns = spread(values_below(universe / stride as usize, entries, 1));
        let mut nodes =
            Vec::from_iter(values_below(SEEDS, 900, 2).into_iter().zip(columns.clone()));
        nodes.sort_unstable();
        nodes.dedup();
        let (seeds, ids): (Vec<_>, Vec<_>) = nodes.into_iter().unzip();
        agree!(backend, format!("inducing with {limits:?}"), |queue| {
            let matrix = case.place::<u32>(queue, false)?;
            let apart = Entries::Apart {
                columns: put(queue, &columns)?,
                edge_ids: Some(put(queue, &values_below(1 << 32, entries, 3))?),
            };
            let requests = [apart.clone().packed(queue, universe)?, apart].map(|entries| {
                let mut request = Pick {
                    entries,
                    ..matrix.request()
                };
                request.frontier.seed_numbers.take_if(|_| !is_disjoint);
                request
            });
            let sources = NodeSet {
                ids: put(queue, &ids)?,
                seed_numbers: is_disjoint.then(|| put(queue, &seeds)).transpose()?,
                universe,
            };
            let mut outputs = Vec::new();
            for picks in queue.induce(&sources, &requests)? {
                outputs.extend(get_picks(queue, picks)?);
            }
            Ok(outputs)
        });
    }
}
