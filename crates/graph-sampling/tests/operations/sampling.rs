//! Row-wise sampling against the table of how many picks are due.

use graph_sampling::ops::{self, EdgeTypes, RowOptions};
use graph_sampling::{Backend, Coo, Csr, Fanout};
use rand::RngExt;
use rand::seq::IndexedRandom;
use test_support::frequencies::assert_uniform;
use test_support::graphs::values_below;
use test_support::{Random, from_bits, host, scaled};

use crate::cases;
use crate::plain::{Entry, Plain, distinct};

test_support::on_every_backend!(
    every_row_gives_its_due,
    every_type_gives_its_due,
    every_row_gives_its_due_by_tag,
    a_row_listed_twice_is_sampled_independently,
    other_rows_are_not_checked,
    a_coo_costs_nothing_per_row_of_its_shape,
);

struct Case {
    matrix: Plain,
    rows: Vec<i64>,
    /// Three types or tags, by edge id.
    labels: Vec<u64>,
    eligible: Vec<bool>,
    fanouts: [Fanout; 3],
    replace: bool,
    plain_options: RowOptions,
    /// Perhaps with weights, a mask, or both.
    options: RowOptions,
}

impl Case {
    fn new(random: &mut Random) -> Self {
        let matrix = Plain::small(random);
        let (num_rows, len) = (matrix.shape.0, matrix.entries.len());
        let replace = random.random();
        let plain_options = RowOptions::new().replace(replace).seed(random.random());
        let (mut options, mut eligible) = (plain_options.clone(), vec![true; len]);
        if random.random() {
            eligible.fill_with(|| random.random_ratio(3, 4));
            options = options.mask(&eligible);
        }
        if random.random() {
            let choices = [0.0, -0.0, 1e-300, 1.0, 3.0, 1e300];
            let weights: Vec<f64> = (0..len).map(|_| *choices.choose(random).unwrap()).collect();
            (0..len).for_each(|id| eligible[id] &= weights[id] > 0.0);
            options = options.weights(weights);
        }
        let fanout = |_| Fanout::from_signed(random.random_range(-1..5)).unwrap();
        Self {
            fanouts: std::array::from_fn(fanout),
            rows: from_bits(&values_below(num_rows, num_rows, random.random())),
            labels: values_below(3, len, random.random()),
            matrix,
            eligible,
            replace,
            plain_options,
            options,
        }
    }

    /// Asserts that each row has as many `picks` as its fanouts require. `group` says which of the
    /// `fanouts` an edge id falls under.
    fn check(&self, picks: &Coo<i64>, fanouts: &[Fanout], group: impl Fn(usize) -> u64) {
        assert!(!picks.rows_sorted() && !picks.columns_sorted());
        let picks = Plain::from(picks);
        assert_eq!(picks.shape, self.matrix.shape);
        let mut rest = &picks.entries[..];
        for &row in &self.rows {
            for (label, &fanout) in (0..).zip(fanouts) {
                let mut open = self.matrix.entries.clone();
                open.retain(|entry| {
                    let id = entry.id as usize;
                    entry.row == row as u64 && self.eligible[id] && group(id) == label
                });
                rest = self.check_group(rest, &open, fanout);
            }
        }
        assert_eq!(rest, []);
    }

    /// Checks the first of `picks` against a group's eligible entries, and gives the others.
    fn check_group<'a>(&self, picks: &'a [Entry], open: &[Entry], fanout: Fanout) -> &'a [Entry] {
        match fanout {
            Fanout::Count(count) if !open.is_empty() && (self.replace || count < open.len()) => {
                let (drawn, rest) = picks.split_at(count);
                assert!(drawn.iter().all(|entry| open.contains(entry)), "{drawn:?}");
                assert!(self.replace || distinct(drawn).len() == count, "{drawn:?}");
                rest
            }
            _ => picks.strip_prefix(open).expect("the whole group, in order"),
        }
    }
}

fn every_row_gives_its_due<B: Backend>(backend: &B) {
    for mut random in cases() {
        let case = Case::new(&mut random);
        let (rows, fanout, options) = (&case.rows, case.fanouts[0], &case.options);
        let (coo, csr) = (case.matrix.coo(backend), case.matrix.csr(backend));
        let picks = ops::sample_rows(backend, &csr, rows, fanout, options).unwrap();
        case.check(&picks, &[fanout], |_| 0);
        let from_coo = ops::sample_rows(backend, &coo, rows, fanout, options).unwrap();
        assert_eq!(Plain::from(&from_coo), Plain::from(&picks));
    }
}

fn every_type_gives_its_due<B: Backend>(backend: &B) {
    for mut random in cases() {
        let mut case = Case::new(&mut random);
        case.labels.sort();
        let (labels, rows, options) = (&case.labels, &case.rows, &case.options);
        let sample = |csr: &Csr<i64>, types: &EdgeTypes<u64>, fanouts: &[Fanout]| {
            ops::sample_rows_by_type(backend, csr, rows, types, fanouts, options).unwrap()
        };
        let (csr, types, fanouts) = (
            &case.matrix.csr(backend),
            &EdgeTypes::new(labels, 3),
            &case.fanouts,
        );
        let picks = sample(csr, types, fanouts);
        case.check(&picks, fanouts, |id| labels[id]);
        case.check(&sample(csr, types, &fanouts[..1]), &[fanouts[0]; 3], |id| {
            labels[id]
        });

        let offsets = [0, 1, 2, 3].map(|label| labels.partition_point(|&it| it < label) as u64);
        let in_order = case
            .matrix
            .clone()
            .sorted_by(|entry| labels[entry.id as usize]);
        let coo = case.matrix.coo(backend);
        for same in [
            sample(csr, &EdgeTypes::from_offsets(offsets), fanouts),
            sample(&in_order.csr(backend), &types.clone().sorted(true), fanouts),
            ops::sample_rows_by_type(backend, &coo, rows, types, fanouts, options).unwrap(),
        ] {
            assert_eq!(Plain::from(&same), Plain::from(&picks));
        }
    }
}

fn every_row_gives_its_due_by_tag<B: Backend>(backend: &B) {
    for mut random in cases() {
        let mut case = Case::new(&mut random);
        let bias = [(); 3].map(|()| *[0.0, 1e-300, 1.0, 1e308].choose(&mut random).unwrap());
        let sorted = ops::sort_by_tag(backend, &case.matrix.csr(backend), &case.labels, 3).unwrap();
        let (csr, offsets) = (sorted.matrix(), sorted.tag_offsets());
        case.matrix = csr.into();
        case.eligible = case
            .labels
            .iter()
            .map(|&tag| bias[tag as usize] > 0.0)
            .collect();
        let (rows, fanout, options) = (&case.rows, case.fanouts[0], &case.plain_options);
        let picks = ops::sample_rows_by_tag(backend, csr, rows, offsets, &bias, fanout, options);
        case.check(&picks.unwrap(), &[fanout], |_| 0);
    }
}

fn a_row_listed_twice_is_sampled_independently<B: Backend>(backend: &B) {
    let csr = Csr::new(backend, (1, 3), [0, 3], [0_i64, 1, 2]).unwrap();
    let rows = vec![0; scaled(60_000, 4_000)];
    for options in [RowOptions::new(), RowOptions::new().weights([2.0; 3])] {
        let [picks, reseeded] = [1, 2].map(|seed| {
            let picks = ops::sample_rows(backend, &csr, &rows, 1, &options.clone().seed(seed));
            host(picks.unwrap().columns())
        });
        assert_uniform(picks.chunks(2), 9);
        assert_uniform(picks.iter().zip(&reseeded), 9);
    }
}

fn other_rows_are_not_checked<B: Backend>(backend: &B) {
    let csr = Csr::new(backend, (3, 4), [0, 2, 3, 4], [0_i64, 1, 2, 3]).unwrap();
    // Row 0 has bad weights and bad types out of order, and row 2 has neither.
    let options = &RowOptions::new().weights([f64::NAN, -1.0, 1.0]);
    let types = &EdgeTypes::new([9_u64, 8, 0], 1).sorted(true);
    let picks = ops::sample_rows_by_type(backend, &csr, [1], types, &[Fanout::All][..], options);
    assert_eq!(host(picks.unwrap().columns()), [2]);

    let (offsets, options) = ([7, 7, 0, 1, 7, 0], &RowOptions::new());
    let picks = ops::sample_rows_by_tag(backend, &csr, [1], offsets, &[1.0], 5, options);
    assert_eq!(host(picks.unwrap().columns()), [2]);
}

fn a_coo_costs_nothing_per_row_of_its_shape<B: Backend>(backend: &B) {
    let far = 1_i64 << 60;
    let coo = Coo::new(backend, (1 << 61, 3), [far, 5, far], [2, 1, 0]).unwrap();
    let picks = ops::sample_rows(backend, &coo, [far, 6], 2, &RowOptions::new()).unwrap();
    assert_eq!(
        (host(picks.rows()), host(picks.columns())),
        (vec![far; 2], vec![2, 0])
    );
}
