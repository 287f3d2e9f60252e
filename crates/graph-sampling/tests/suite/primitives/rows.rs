//! The primitives behind packed entries, times and features.

use graph_core::{ArrayOps, Backend, Combine, Half, Id, MemoryOps};
use test_support::graphs::{offsets_of, values_below};
use test_support::{from_bits, on_every_backend, scaled};

use super::{degrees, get, large, noise, put, sizes};

on_every_backend!(threads: [1, 2, 8]; half, gather_rows, maximum, sort_groups);

fn half<B: Backend>(backend: &B) {
    for len in sizes() {
        agree!(backend, format!("halves of {len}"), |queue| {
            let words = put(queue, &noise(len, 0))?;
            let high = queue.half::<u32>(&words, Half::High)?;
            let low = queue.half::<i64>(&words, Half::Low)?;
            Ok(vec![get(queue, &high)?, get(queue, &low)?])
        });
    }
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
