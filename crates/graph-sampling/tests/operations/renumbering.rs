//! `unique` and `unique_and_compact`.

use graph_core::Number;
use graph_sampling::{Backend, Integer, ops};
use half::f16;
use rand::RngExt;
use rand::seq::IndexedRandom;
use test_support::{Random, bits, from_bits, host, scaled};

use crate::cases;
use crate::plain::distinct;

test_support::on_every_backend!(
    unique_matches_brute_force,
    compacting_then_mapping_back_is_the_identity,
    narrow_ids_may_use_every_value,
    strided_equal_and_distinct_ids_are_numbered,
);

/// Bits that repeat: small, or from the whole range, with both zeros and several NaNs.
fn random_bits<T: Number>(random: &mut Random) -> Vec<u64> {
    let mut pool: Vec<_> = (0..12).map(|_| random.random_range(0..40)).collect();
    if random.random() {
        let sign = 1 << (8 * size_of::<T>() - 1);
        pool.extend([
            0,
            sign,
            sign - 1,
            sign - 2,
            u64::MAX,
            T::INFINITY_BITS,
            random.random(),
        ]);
    }
    let len = random.random_range(0..60);
    (0..len).map(|_| *pool.choose(random).unwrap()).collect()
}

fn check_unique<T: Number>(backend: &impl Backend, random: &mut Random) {
    let input: Vec<T> = from_bits(&random_bits::<T>(random));
    let is_nan = |value: &T| value.ne(value);
    let equal = |a: &T, b: &T| a == b || (is_nan(a) && is_nan(b));
    let (mut values, mut inverse, mut counts) = (Vec::<T>::new(), Vec::new(), Vec::new());
    for element in &input {
        let at = values
            .iter()
            .position(|value| equal(value, element))
            .unwrap_or_else(|| {
                values.push(*element);
                counts.push(0);
                values.len() - 1
            });
        counts[at] += 1;
        inverse.push(at as u64);
    }
    let unique = ops::unique(backend, &input).unwrap();
    assert_eq!(bits(unique.values()), bits(&values.into()));
    assert_eq!(host(unique.inverse()), inverse);
    assert_eq!(host(&unique.counts(backend).unwrap()), counts);
    assert_eq!(ops::count_unique(backend, input).unwrap(), counts.len());
}

fn unique_matches_brute_force<B: Backend>(backend: &B) {
    for mut random in cases() {
        check_unique::<i8>(backend, &mut random);
        check_unique::<i64>(backend, &mut random);
        check_unique::<f16>(backend, &mut random);
        check_unique::<f64>(backend, &mut random);
    }
}

fn check_compact<T: Integer>(backend: &impl Backend, src: &[T], dst: &[T], first: &[T]) {
    let compacted = ops::unique_and_compact(backend, src, dst, first).unwrap();
    let ids = host(compacted.unique_ids());
    assert_eq!(ids, distinct([first, src].concat()));
    let back = |positions| Vec::from_iter(bits(positions).iter().map(|&at| ids[at as usize]));
    assert_eq!(back(compacted.src()), src);
    assert_eq!(back(compacted.dst()), dst);
}

fn compacting_then_mapping_back_is_the_identity<B: Backend>(backend: &B) {
    for mut random in cases() {
        let [src, first] = [(); 2].map(|()| from_bits::<i64>(&random_bits::<i64>(&mut random)));
        let listed = [&first[..], &src].concat();
        let dst: Vec<_> = (0..20)
            .filter_map(|_| listed.choose(&mut random).copied())
            .collect();
        check_compact(backend, &src, &dst, &distinct(first));
    }
}

fn narrow_ids_may_use_every_value<B: Backend>(backend: &B) {
    let all: Vec<_> = (i8::MIN..=i8::MAX).collect();
    check_compact(backend, &all, &all, &[-1, 5]);
}

fn strided_equal_and_distinct_ids_are_numbered<B: Backend>(backend: &B) {
    let len = scaled(400_000, 3_000);
    for stride in [0, 1, 1 << 12, 1 << 32, -1 << 40] {
        let ids: Vec<i64> = (0..len).map(|at| at * stride).collect();
        let unique = ops::unique(backend, &ids).unwrap();
        let step = u64::from(stride != 0);
        assert!(
            host(unique.inverse())
                .into_iter()
                .eq((0..len as u64).map(|at| at * step))
        );
        assert!(host(unique.values()) == ids[..if stride == 0 { 1 } else { ids.len() }]);
    }
}
