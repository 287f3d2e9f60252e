//! The primitives that copy, convert and rearrange arrays.

use graph_core::{
    ArrayOps, Backend, Combine, Cores, ErrorKind, Id, MemoryOps, Number, Piece, Tally, View,
};
use half::{bf16, f16};
use test_support::graphs::{offsets_of, values_below};
use test_support::{assert_error, host, on_every_backend};

use super::{
    degrees, get, get_list, large, noise, past_scan_tiles, position, put, put_list, sizes, special,
};

on_every_backend!(
    threads: [1, 2, 8];
    lists_keep_their_elements_as_they_grow,
    impossible_sizes_are_refused,
    bools_survive_placing_and_gathering,
    gather,
    convert,
    combine,
    repeat,
    tally_and_group,
    splice,
);

fn lists_keep_their_elements_as_they_grow<B: Backend>(backend: &B) {
    agree!(backend, "append", |queue| {
        let mut list = put_list::<u16>(queue, &[7, 8, 9])?;
        for len in sizes() {
            let more = put(queue, &noise(len, 0))?;
            let needed = list.count().bound() + len;
            queue.reserve(&mut list, needed)?;
            queue.append(&mut list, View::from(&more))?;
        }
        Ok(vec![get_list(queue, list)?])
    });
}

fn impossible_sizes_are_refused<B: Backend>(backend: &B) {
    let queue = &mut backend.queue(Cores::All).unwrap();
    for size in [1 << 50, usize::MAX / 8 + 1, usize::MAX] {
        assert_error(queue.ensure_fits(size), ErrorKind::Overflow, &[]);
        assert_error(queue.list::<u64>(size), ErrorKind::Overflow, &[]);
    }
    let values = put::<u8>(queue, &[4, 5]).unwrap();
    assert_eq!(queue.read(&values, 1).unwrap(), 5);
}

fn bools_survive_placing_and_gathering<B: Backend>(backend: &B) {
    let queue = &mut backend.queue(Cores::All).unwrap();
    let flags = queue.place("flags", &[true, false, true].into()).unwrap();
    let positions = put::<u32>(queue, &[1, 2, 1, 0]).unwrap();
    let gathered = queue.gather(&flags, &positions).unwrap();
    queue.wait().unwrap();
    assert_eq!(host(&gathered), [false, true, false, true]);
}

fn gather<B: Backend>(backend: &B) {
    fn check<T: Number, P: Id>(backend: &impl Backend, len: usize) {
        let (values, positions) = (noise(len / 2 + 1, 0), values_below(len / 2 + 1, len, 1));
        agree!(backend, format!("gather of {len}"), |queue| {
            let (values, positions) = (put::<T>(queue, &values)?, put::<P>(queue, &positions)?);
            let gathered = queue.gather(&values, &positions)?;
            Ok(vec![get(queue, &gathered)?])
        });
    }
    for len in sizes() {
        check::<u8, u32>(backend, len);
        check::<f16, i64>(backend, len);
        check::<f32, u64>(backend, len);
        check::<u64, i32>(backend, len);
    }
}

fn convert<B: Backend>(backend: &B) {
    fn check<T: Number, U: Number>(backend: &impl Backend, len: usize) {
        let values = [special::<T>(len / 2), noise(len - len / 2, 0)].concat();
        let what = format!("convert of {len} {}", std::any::type_name::<(T, U)>());
        agree!(backend, what, |queue| {
            let values = put::<T>(queue, &values)?;
            let converted = queue.convert::<T, U>(&values)?;
            Ok(vec![get_list(queue, converted)?])
        });
    }
    for len in sizes() {
        check::<i32, u64>(backend, len);
        check::<u64, u32>(backend, len);
    }
    check::<i8, i32>(backend, 300);
    check::<u32, u8>(backend, 300);
    check::<i64, i16>(backend, 300);
    check::<f16, u32>(backend, 300);
    check::<bf16, u32>(backend, 300);
    check::<f32, u32>(backend, 300);
    check::<f64, u64>(backend, 300);
}

fn combine<B: Backend>(backend: &B) {
    fn check<I: Id>(backend: &impl Backend, len: usize, majors: usize, stride: u64) {
        let (major, minor) = (values_below(majors, len, 0), noise(len, 1));
        agree!(backend, format!("combine of {len}"), |queue| {
            let (major, minor) = (put::<I>(queue, &major)?, put::<u32>(queue, &minor)?);
            let keys = queue.combine(&major, &minor, Combine::Stride(stride))?;
            Ok(vec![get(queue, &keys)?])
        });
    }
    for len in sizes() {
        check::<u32>(backend, len, 1 << 32, 1 << 32);
        check::<i64>(backend, len, 1 << 40, 3);
    }
}

fn repeat<B: Backend>(backend: &B) {
    let mut cases = Vec::from_iter(sizes().into_iter().map(|rows| degrees(rows, 3000)));
    cases.extend([vec![0; 700], vec![0, 0, large() as u64, 0]]);
    for lengths in cases {
        let (rows, offsets) = (lengths.len(), offsets_of(lengths));
        agree!(backend, format!("repeat of {rows} rows"), |queue| {
            let (len, offsets) = (offsets[rows] as usize, put(queue, &offsets)?);
            let narrow = queue.repeat::<i32>(&offsets, len)?;
            let wide = queue.repeat::<u64>(&offsets, len)?;
            Ok(vec![get(queue, &narrow)?, get(queue, &wide)?])
        });
    }
}

fn tally_and_group<B: Backend>(backend: &B) {
    fn check<K: Id, I: Id>(backend: &impl Backend, keys: &[u64], num_keys: usize, ids: bool) {
        let (columns, edge_ids) = (noise(keys.len(), 2), noise(keys.len(), 3));
        let what = format!("group of {} by {num_keys} keys", keys.len());
        agree!(backend, what, |queue| {
            let (keys, columns) = (put::<K>(queue, keys)?, put::<I>(queue, &columns)?);
            let edge_ids = put(queue, &edge_ids)?;
            let counts = queue.tally(&keys, num_keys, Tally::Count)?;
            let firsts = queue.tally(&keys, num_keys, Tally::First)?;
            let grouped = queue.group(&keys, num_keys, &columns, ids.then_some(&edge_ids))?;
            let sorted = queue.repeat::<K>(&grouped.offsets, keys.len())?;
            let starts = queue.starts(&sorted, num_keys)?;
            Ok(vec![
                get(queue, &starts)?,
                get(queue, &counts)?,
                get(queue, &firsts)?,
                get(queue, &grouped.offsets)?,
                get(queue, &grouped.columns)?,
                get(queue, &grouped.edge_ids)?,
            ])
        });
    }
    for len in sizes() {
        let num_keys = len.div_ceil(3);
        check::<u32, i64>(backend, &values_below(num_keys, len, 0), num_keys, true);
        check::<i64, u32>(backend, &values_below(5, len, 1), 7, false);
    }
    let (len, sparse) = (large(), past_scan_tiles());
    let ascending = Vec::from_iter((0..len as u64).map(|at| at / 3));
    let descending = Vec::from_iter((0..len as u64).rev());
    let with_hub = [values_below(len, len / 2, 0), vec![17; len / 2]].concat();
    for (keys, num_keys) in [
        (vec![0; len], 1),
        (vec![256; 700], 257),
        (ascending, len),
        (descending, len),
        (with_hub, len),
        (values_below(sparse, 100, 0), sparse),
    ] {
        check::<u32, i64>(backend, &keys, num_keys, false);
    }
}

fn splice<B: Backend>(backend: &B) {
    /// Every third piece counts from 0, and pieces from `first_strict` on allow too little.
    fn check<I: Id>(backend: &impl Backend, lengths: &[u64], first_strict: usize) {
        let what = format!("splice of {}, strict at {first_strict}", lengths.len());
        agree!(backend, what, |queue| {
            let mut pieces = Vec::new();
            for (number, &len) in lengths.iter().enumerate() {
                let values = Vec::from_iter((0..len).map(|at| at ^ 1));
                let allowed = match number % 2 {
                    _ if number < first_strict => 0..len + 1,
                    0 => 0..len - len / 4,
                    _ => 1..len + 1,
                };
                pieces.push(Piece {
                    values: (number % 3 != 1).then_some(put::<I>(queue, &values)?),
                    len: len as usize,
                    shift: [0, 1000, 1 << 33, 5u64.wrapping_neg()][number % 4],
                    allowed: (number % 5 != 4).then_some(allowed),
                });
            }
            let (joined, outside) = queue.splice(&pieces)?;
            Ok(vec![get_list(queue, joined)?, position(outside)])
        });
    }
    let mut cases = Vec::from_iter(sizes().into_iter().map(|len| vec![len as u64; 2]));
    cases.extend([vec![], vec![0, 5, 0, 0, 9, 0], degrees(300, 2000)]);
    for lengths in cases {
        check::<u32>(backend, &lengths, 0);
        check::<i64>(backend, &lengths, lengths.len() / 2);
        check::<u32>(backend, &lengths, lengths.len());
    }
}
