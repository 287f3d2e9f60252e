//! Every primitive of the backend contract, against the oracle.

/// Runs a block on the oracle's queue and on one of `backend`, and asserts equal [`Outputs`].
macro_rules! agree {
    ($backend:expr, $what:expr, |$queue:ident| $body:expr) => {{
        let what = format!("{} on {:?}", $what, $backend);
        let expected = super::outputs(&test_support::Serial, &what, |$queue| $body);
        let actual = super::outputs($backend, &what, |$queue| $body);
        assert_eq!(actual.len(), expected.len(), "{what}");
        for (number, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
            test_support::assert_same(actual, expected, &format!("output {number} of {what}"));
        }
    }};
}

mod arrays;
mod filter;
mod id_map;
mod pick;
mod rows;
mod search;

use graph_core::{Backend, Buffer, Cores, List, Number, Queue, Result, View};
use rand::RngExt;
use test_support::{bits, from_bits, random, scaled};

/// The bits of everything that a primitive returned.
type Outputs = Vec<Vec<u64>>;

fn outputs<B: Backend>(
    backend: &B,
    what: &str,
    run: impl FnOnce(&mut B::Queue) -> Result<Outputs>,
) -> Outputs {
    let outputs = backend.queue(Cores::All).and_then(|mut q| run(&mut q));
    outputs.unwrap_or_else(|error| panic!("{what}: {error}"))
}

/// Sizes around a warp, a block and a tile, and a [`large`] one.
fn sizes() -> Vec<usize> {
    let mut sizes = vec![0, 1, 32, 33, 256, 257, 1024, 1025, large()];
    sizes.extend(scaled(&[2, 31, 64, 255, 1023, 2048, 4097, 16_384][..], &[]));
    sizes
}

/// Enough for all CPU threads to take part, and for a GPU thread to get several elements.
fn large() -> usize {
    scaled(300_007, 5_003)
}

/// Enough for a GPU's scan to run out of tiles and lengthen them more than once.
fn past_scan_tiles() -> usize {
    scaled(1_100_009, 9_001)
}

/// Uniform bits.
fn noise(len: usize, seed: u64) -> Vec<u64> {
    let mut random = random(seed);
    (0..len).map(|_| random.random()).collect()
}

/// `len` row lengths: many short or empty, some around a warp, and a hub in the middle.
fn degrees(len: usize, hub: u64) -> Vec<u64> {
    let mut random = random(len as u64);
    let degree = |row| match random.random_range(0..16) {
        _ if row == len / 2 => hub,
        0..4 => 0,
        4 => random.random_range(0..80),
        _ => random.random_range(1..6),
    };
    (0..len).map(degree).collect()
}

/// Places values one element into an allocation, where wide loads would be misaligned.
fn put<T: Number>(queue: &mut impl Queue, values: &[u64]) -> Result<Buffer<T>> {
    let padded = from_bits::<T>(&[&[u64::MAX], values, &[u64::MAX]].concat());
    let placed = queue.place("values", &padded.into())?;
    placed.slice(1..values.len() + 1)
}

/// A list of `values` with no more room than the backend gives unasked.
fn put_list<T: Number>(queue: &mut impl Queue, values: &[u64]) -> Result<List<T>> {
    let mut list = queue.list(values.len())?;
    queue.append(&mut list, View::Host(&from_bits(values)))?;
    Ok(list)
}

fn get<T: Number>(queue: &mut impl Queue, buffer: &Buffer<T>) -> Result<Vec<u64>> {
    queue.wait()?;
    Ok(bits(buffer))
}

fn get_list<T: Number>(queue: &mut impl Queue, list: List<T>) -> Result<Vec<u64>> {
    let buffer = queue.finish(list)?;
    get(queue, &buffer)
}

fn position(found: Option<usize>) -> Vec<u64> {
    found.into_iter().map(|at| at as u64).collect()
}

/// The bits of zeros, infinities, NaNs and their neighbours in `T`, or of an integer's extremes.
fn special<T: Number>(len: usize) -> Vec<u64> {
    let (sign, infinity) = (1 << (8 * size_of::<T>() - 1), T::INFINITY_BITS);
    let magnitudes = [
        0,
        0,
        1,
        infinity,
        infinity + 1,
        infinity.max(1) - 1,
        sign - 1,
    ];
    let value = |noise: u64| magnitudes[(noise >> 1) as usize % 7] | (sign * (noise & 1));
    noise(len, 1).into_iter().map(value).collect()
}
