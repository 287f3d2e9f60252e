//! The primitives that look for something in an array.

use graph_core::{ArrayOps, Backend, Id, Number, Side, Test};
use half::{bf16, f16};
use test_support::graphs::{offsets_of, values_below};
use test_support::on_every_backend;

use super::{degrees, get, past_scan_tiles, position, put, sizes, special};

on_every_backend!(
    threads: [1, 2, 8];
    find_gives_the_first_match,
    find_and_nonzero_read_every_type,
    find_bad_tag_offsets,
    max_group_len,
    nonzero,
    search,
);

fn find_gives_the_first_match<B: Backend>(backend: &B) {
    fn check<I: Id>(backend: &impl Backend, len: usize, marks: &[usize]) {
        let (mut dips, mut peaks) = (Vec::from_iter(1..=len as u64), vec![5; len]);
        for &at in marks {
            (dips[at], peaks[at]) = (0, u64::MAX);
        }
        let rows = Vec::from_iter((0..len as u64).map(|at| at / 4));
        agree!(backend, format!("find of {marks:?} in {len}"), |queue| {
            let (dips, peaks) = (put::<I>(queue, &dips)?, put::<I>(queue, &peaks)?);
            let rows = put(queue, &rows)?;
            Ok(vec![
                position(queue.find(&dips, Test::Zero)?),
                position(queue.find(&dips, Test::Descent)?),
                position(queue.find(&dips, Test::DescentWithin(&rows))?),
                position(queue.find(&dips, Test::AtLeast(len as u64))?),
                position(queue.find(&peaks, Test::AtLeast(6))?),
                position(queue.find(&peaks, Test::AtLeast(1 << 32))?),
                position(queue.find(&peaks, Test::Descent)?),
            ])
        });
    }
    for len in sizes() {
        check::<i32>(backend, len, &[]);
        if len > 0 {
            // A power of two is where one thread's part ends and the next starts.
            let seam = len.next_power_of_two() / 4;
            check::<i64>(backend, len, &[0]);
            check::<i32>(backend, len, &[len - 1]);
            check::<i64>(backend, len, &[seam, len / 2, len - 1]);
        }
    }
}

fn find_and_nonzero_read_every_type<B: Backend>(backend: &B) {
    fn check<T: Number>(backend: &impl Backend) {
        let values = special::<T>(40);
        agree!(backend, std::any::type_name::<T>(), |queue| {
            let values = put::<T>(queue, &values)?;
            let nonzero = queue.nonzero(&values)?;
            let mut outputs = vec![get(queue, &nonzero)?];
            for start in 0..values.len() {
                let rest = values.slice(start..values.len())?;
                for test in [Test::Zero, Test::AtLeast(T::INFINITY_BITS.max(2))] {
                    outputs.push(position(queue.find(&rest, test)?));
                }
            }
            Ok(outputs)
        });
    }
    check::<i8>(backend);
    check::<u16>(backend);
    check::<f16>(backend);
    check::<bf16>(backend);
    check::<f32>(backend);
    check::<f64>(backend);
}

fn find_bad_tag_offsets<B: Backend>(backend: &B) {
    // Rows 0 and 1 are right. The others start late, fall, end early and end late.
    let offsets = [0, 3, 3, 6, 9, 12, 15];
    let tag_offsets = [0, 1, 3, 0, 0, 0, 1, 2, 3, 0, 4, 3, 0, 1, 2, 0, 1, 4];
    for len in sizes() {
        for last in 1..6 {
            let rows = [values_below(2, len, 0), vec![last]].concat();
            agree!(backend, format!("row {last} after {len}"), |queue| {
                let rows = put::<i32>(queue, &rows)?;
                let test = Test::BadTagOffsets {
                    offsets: &put(queue, &offsets)?,
                    tag_offsets: &put(queue, &tag_offsets)?,
                    tags: 2,
                };
                Ok(vec![position(queue.find(&rows, test)?)])
            });
        }
    }
}

fn max_group_len<B: Backend>(backend: &B) {
    for rows in sizes() {
        let hub_last = [degrees(rows, 0), vec![1 << 40]].concat();
        let cases = [degrees(rows, 100), hub_last].map(offsets_of);
        for offsets in [&cases[0], &cases[1], &cases[0][1..]] {
            agree!(backend, format!("max_group_len of {rows}"), |queue| {
                let offsets = put(queue, offsets)?;
                Ok(vec![vec![queue.max_group_len(&offsets)?]])
            });
        }
    }
}

fn nonzero<B: Backend>(backend: &B) {
    for len in sizes().into_iter().chain([past_scan_tiles()]) {
        for values in [vec![0; len], vec![1; len], values_below(2, len, 0)] {
            agree!(backend, format!("nonzero of {len}"), |queue| {
                let values = put::<u8>(queue, &values)?;
                let positions = queue.nonzero(&values)?;
                Ok(vec![get(queue, &positions)?])
            });
        }
    }
}

fn search<B: Backend>(backend: &B) {
    for len in sizes() {
        let mut sorted = values_below(len / 2 + 1, len, 0);
        sorted.sort_unstable();
        let values = [values_below(len / 2 + 3, len, 1), vec![0, u64::MAX]].concat();
        agree!(backend, format!("search in {len}"), |queue| {
            let (sorted, values) = (put(queue, &sorted)?, put(queue, &values)?);
            let found = [
                queue.search(&sorted, &values, Side::Left)?,
                queue.search(&sorted, &values, Side::Right)?,
                queue.search(&values.slice(len..len + 2)?, &sorted, Side::Right)?,
            ];
            found.iter().map(|found| get(queue, found)).collect()
        });
    }
}
