//! What the tests of graph-sampling share: the [`Serial`] oracle, seeded [`graphs`], checks of
//! [`frequencies`], and the macro that runs one test body [`on_every_backend`].

pub mod frequencies;
pub mod graphs;
pub mod npy;
mod precompiled;
mod serial;

use std::fmt::Debug;
use std::io::Write;
use std::path::{Path, PathBuf};

use graph_core::{Buffer, Element, ErrorKind, Number, Result};
use rand::SeedableRng;

#[doc(hidden)]
pub use precompiled::precompiled;
pub use serial::Serial;

/// Turns each `fn name<B: Backend>(backend: &B)` into the tests `cpu::name` and `cuda::name`.
/// Use it once in a module, in a crate that depends on both backends.
///
/// After `threads: [1, 2, 8];` each CPU test runs once for each of those thread counts.
#[macro_export]
macro_rules! on_every_backend {
    (threads: $threads:expr; $($test:ident),+ $(,)?) => {
        mod cpu {
            $(#[test]
            fn $test() {
                for threads in $threads {
                    super::$test(&backend_cpu::Cpu::with_threads(threads).unwrap());
                }
            })+
        }

        mod cuda {
            $(#[test]
            #[ignore = "needs a GPU or `cargo xtask emulate`"]
            fn $test() {
                super::$test(&backend_cuda::Cuda::new(0).unwrap());
            })+
        }
    };
    ($($test:ident),+ $(,)?) => {
        $crate::on_every_backend!(threads: [backend_cpu::Cpu::new().threads()]; $($test),+);
    };
}

/// A test's size: `full`, or `reduced` where it runs slowly, as on the emulated CUDA driver, under
/// compute-sanitizer and under Wine.
pub fn scaled<T>(full: T, reduced: T) -> T {
    let is_set = |name| std::env::var_os(name).is_some();
    if is_set("GRAPH_SAMPLING_EMULATED") || is_set("GRAPH_SAMPLING_REDUCED") {
        reduced
    } else {
        full
    }
}

/// The path of a file of the published graphs, which are not part of the repository. Unless
/// `GRAPH_SAMPLING_DATA` names their folder, this prints that the test is skipped and returns
/// `None`.
pub fn real_data(name: &str) -> Option<PathBuf> {
    let folder = std::env::var_os("GRAPH_SAMPLING_DATA");
    if folder.is_none() {
        // Writing to stderr directly bypasses the harness, which hides the output of passing tests.
        let line = format!("SKIPPED {name}: GRAPH_SAMPLING_DATA is not set\n");
        std::io::stderr().write_all(line.as_bytes()).unwrap();
    }
    Some(Path::new(&folder?).join(name))
}

/// The generator of all test inputs.
pub type Random = rand_pcg::Pcg64Mcg;

/// A generator that gives the same inputs on every run.
pub fn random(seed: u64) -> Random {
    Random::seed_from_u64(seed)
}

/// Numbers of any type with these low bits.
pub fn from_bits<T: Number>(bits: &[u64]) -> Vec<T> {
    bits.iter().copied().map(T::with_bits).collect()
}

/// The bits of a buffer's elements, wherever they are, so that checks need not know the type.
pub fn bits<T: Number>(buffer: &Buffer<T>) -> Vec<u64> {
    host(buffer).into_iter().map(T::bits).collect()
}

/// A buffer's elements, wherever they are.
pub fn host<T: Element>(buffer: &Buffer<T>) -> Vec<T> {
    buffer.to_vec().expect("the download works")
}

/// Like `assert_eq!`, but names the first difference instead of printing long lists.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(actual: &[T], expected: &[T], what: &str) {
    let longest = actual.len().max(expected.len());
    if let Some(at) = (0..longest).find(|&at| actual.get(at) != expected.get(at)) {
        panic!(
            "{what}: element {at} is {:?} of {} elements, but should be {:?} of {}",
            actual.get(at),
            actual.len(),
            expected.get(at),
            expected.len()
        );
    }
}

/// Asserts that `result` is an error of `kind` whose message has each of `words`.
#[track_caller]
pub fn assert_error<T>(result: Result<T>, kind: ErrorKind, words: &[&str]) {
    let Err(error) = result else {
        panic!("expected a {kind:?} error with {words:?}, but the call worked");
    };
    let message = error.to_string();
    assert_eq!(error.kind(), kind, "{message}");
    for word in words {
        assert!(message.contains(word), "{word:?} is not in {message:?}");
    }
}
