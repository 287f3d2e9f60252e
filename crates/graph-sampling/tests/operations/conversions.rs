//! Conversions, transposes and `sort_by_tag`.

use graph_sampling::{Backend, ops};
use rand::RngExt;
use test_support::graphs::values_below;
use test_support::host;

use crate::cases;
use crate::plain::{Entry, Plain};

test_support::on_every_backend!(
    conversions_are_stable_sorts,
    sorting_by_tag_matches_brute_force
);

fn swapped(mut matrix: Plain) -> Plain {
    matrix.shape = (matrix.shape.1, matrix.shape.0);
    for Entry { row, column, .. } in &mut matrix.entries {
        std::mem::swap(row, column);
    }
    matrix
}

fn conversions_are_stable_sorts<B: Backend>(backend: &B) {
    for mut random in cases() {
        let plain = Plain::small(&mut random);
        let by_row = plain.clone().sorted_by(|entry| entry.row);
        let coo = plain.coo::<i64>(backend);
        let csr = ops::coo_to_csr(backend, &coo).unwrap();
        assert_eq!(Plain::from(&csr), by_row);

        let sorted = ops::csr_to_coo(backend, &csr).unwrap();
        assert!(sorted.rows_sorted());
        assert_eq!(Plain::from(&sorted), by_row);
        assert_eq!(
            Plain::from(&ops::coo_to_csr(backend, &sorted).unwrap()),
            by_row
        );

        assert_eq!(
            Plain::from(&ops::transpose(backend, &coo).unwrap()),
            swapped(plain)
        );
        let flipped = ops::transpose(backend, &csr).unwrap();
        assert_eq!(
            Plain::from(&flipped),
            swapped(by_row).sorted_by(|entry| entry.row)
        );
        assert!(flipped.columns_sorted() && flipped.declare_columns_sorted(backend).is_ok());
    }
}

fn sorting_by_tag_matches_brute_force<B: Backend>(backend: &B) {
    for mut random in cases() {
        let plain = Plain::small(&mut random);
        let num_tags = random.random_range(usize::from(!plain.entries.is_empty())..4);
        let tags = values_below(num_tags, plain.entries.len(), random.random());
        let sorted =
            ops::sort_by_tag(backend, &plain.csr::<i64>(backend), &tags, num_tags).unwrap();

        let due = plain.sorted_by(|entry| (entry.row, tags[entry.id as usize]));
        assert_eq!(Plain::from(sorted.matrix()), due);
        let mut offsets = Vec::new();
        for row in 0..due.shape.0 as u64 {
            for tag in 0..=num_tags as u64 {
                let before = |entry: &&Entry| entry.row == row && tags[entry.id as usize] < tag;
                offsets.push(due.entries.iter().filter(before).count() as u64);
            }
        }
        assert_eq!(host(sorted.tag_offsets()), offsets);
    }
}
