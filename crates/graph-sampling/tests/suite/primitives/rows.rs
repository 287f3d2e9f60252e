//! The primitives behind disjoint batches, times and features.

use graph_core::{ArrayOps, Backend, Combine, Count, Id, MemoryOps, Picks, SamplingOps, View};
use test_support::graphs::{offsets_of, values_below};
use test_support::{from_bits, on_every_backend, scaled};

use super::{degrees, get, get_list, large, noise, put, put_list, sizes};

on_every_backend!(threads: [1, 2, 8]; pair, extract, gather_rows, maximum, sort_groups);

fn pair<B: Backend>(backend: &B) {
    fn check<I: Id>(backend: &impl Backend, len: usize, shift: u32, majors: usize) {
        agree!(backend, format!("pair of {len} at {shift}"), |queue| {
            let majors = put::<I>(queue, &values_below(majors, 50, 0))?;
            let picks = Picks {
                owners: put_list(queue, &values_below(50, len, 1))?,
                columns: put_list(queue, &values_below(1 << shift, len, 2))?,
                edge_ids: put_list(queue, &noise(len, 3))?,
            };
            let paired = |start| {
                let pairs = queue.pair(View::from(&majors), shift, &picks, Count::Exact(start))?;
                get_list(queue, pairs)
            };
            [0, len / 3, len].into_iter().map(paired).collect()
        });
    }
    for len in sizes() {
        check::<u32>(backend, len, 32, 1 << 32);
        check::<i64>(backend, len, 41, 1 << 23);
    }
    check::<u32>(backend, 100, 1, 9);
    check::<i64>(backend, 100, 63, 2);
}

fn extract<B: Backend>(backend: &B) {
    fn check<I: Id>(backend: &impl Backend, len: usize, low: u32, high: u32) {
        agree!(backend, format!("{low}..{high} of {len}"), |queue| {
            let from = put_list(queue, &noise(len, 0))?;
            let mut to = put_list::<I>(queue, &noise(len + 9, 1))?;
            for (start, at) in [(0, 5), (len / 2, 1), (len, 0)] {
                let (start, at) = (Count::Exact(start), Count::Exact(at));
                queue.extract(&from, start, low..high, &mut to, at)?;
            }
            Ok(vec![get_list(queue, to)?])
        });
    }
    for len in sizes() {
        check::<u32>(backend, len, 0, 13);
        check::<i64>(backend, len, 21, 64);
    }
    check::<u32>(backend, 100, 32, 64);
    check::<u32>(backend, 100, 3, 64);
    check::<i64>(backend, 100, 0, 64);
    check::<i64>(backend, 100, 63, 64);
}

fn gather_rows<B: Backend>(backend: &B) {
    fn check<P: Id>(backend: &impl Backend, len: usize, row_bytes: usize) {
        let (table, rows) = (noise(37 * row_bytes, 0), values_below(37, len, 1));
        agree!(backend, format!("{len} rows of {row_bytes}"), |queue| {
            let rows = put::<P>(queue, &rows)?;
            let on_host = from_bits::<u8>(&table).into();
            let (aligned, misaligned) = (queue.place("table", &on_host)?, put(queue, &table)?);
            let gathered = |table| {
                let gathered = queue.gather_rows(&table, row_bytes, &rows)?;
                get(queue, &gathered)
            };
            [on_host, aligned, misaligned]
                .into_iter()
                .map(gathered)
                .collect()
        });
    }
    for len in sizes() {
        check::<u32>(backend, len, 4);
    }
    for row_bytes in [1, 2, 3, 6, 8, 12, 16, 24, 400, 1433, 4096] {
        check::<i64>(backend, scaled(131, 11), row_bytes);
    }
    check::<u32>(backend, large() / 50, 400);
}

fn maximum<B: Backend>(backend: &B) {
    for len in sizes() {
        agree!(backend, format!("maximum of {len}"), |queue| {
            let (one, other) = (
                put::<u64>(queue, &noise(len, 0))?,
                put::<u64>(queue, &noise(len, 1))?,
            );
            let larger = queue.combine(&one, &other, Combine::Maximum)?;
            Ok(vec![get(queue, &larger)?])
        });
    }
}

fn sort_groups<B: Backend>(backend: &B) {
    fn check<K: Id>(backend: &impl Backend, offsets: &[u64], mask: u64) {
        let mut keys = noise(offsets[offsets.len() - 1] as usize, 0);
        keys.iter_mut().for_each(|key| *key &= mask);
        let what = format!("sort of {} keys with the bits {mask:x}", keys.len());
        agree!(backend, what, |queue| {
            let (offsets, keys) = (put(queue, offsets)?, put::<K>(queue, &keys)?);
            let order = queue.sort_groups(&offsets, &keys)?;
            Ok(vec![get(queue, &order)?])
        });
    }
    let mut cases = Vec::from_iter(
        sizes()
            .into_iter()
            .map(|len| degrees(len / 5, len as u64 / 4)),
    );
    cases.extend([vec![0; 70], vec![1025], Vec::from_iter(0..70)]);
    for offsets in cases.into_iter().map(offsets_of) {
        check::<u32>(backend, &offsets, 0x8000_0103);
        check::<u64>(backend, &offsets, u64::MAX);
    }
    let offsets = offsets_of(degrees(100, 500));
    check::<i64>(backend, &offsets, 1 << 63 | 1 << 32 | 1);
    check::<u32>(backend, &offsets, 0);
}
