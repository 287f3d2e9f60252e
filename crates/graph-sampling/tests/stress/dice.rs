//! Random arguments, of which a few are odd, and the judgement of each call's outcome.

use std::collections::BTreeMap;
use std::panic::Location;

use graph_sampling::{Cpu, ErrorKind, Fanout, Integer, Result};
use rand::RngExt;
use rand::seq::SliceRandom;
use test_support::{Random, random};

/// For each call in the source, how often it gave a result and how often an error.
pub type Tally = BTreeMap<&'static Location<'static>, [usize; 2]>;

/// No machine holds this many of anything, so that no case really takes much memory.
const VAST: [usize; 7] = [
    1 << 52,
    1 << 61,
    1 << 62,
    i64::MAX as usize,
    1 << 63,
    usize::MAX - 1,
    usize::MAX,
];

pub struct Dice<'t> {
    pub cpu: Cpu,
    random: Random,
    oddness: f64,
    /// Whether a size was so large that valid input may be an `Overflow`.
    vast: bool,
    tally: &'t mut Tally,
}

impl<'t> Dice<'t> {
    pub fn new(case: u64, tally: &'t mut Tally) -> Self {
        let mut random = random(case);
        Self {
            cpu: Cpu::with_threads(random.random_range(1..=3)).unwrap(),
            oddness: [0.0, 0.02, 0.05, 0.2][random.random_range(0..4)],
            random,
            vast: false,
            tally,
        }
    }

    /// The result of a call that must work if and only if its input is `valid`.
    #[track_caller]
    pub fn call<T>(&mut self, valid: bool, result: Result<T>) -> Option<T> {
        if let Err(error) = &result {
            let too_large = self.vast && error.kind() == ErrorKind::Overflow;
            assert!(!valid || too_large, "valid input was refused: {error}");
        }
        self.attempt(valid, result)
    }

    /// The result of a call that may fail, and must unless its input is `plausible`.
    #[track_caller]
    pub fn attempt<T>(&mut self, plausible: bool, result: Result<T>) -> Option<T> {
        match &result {
            Ok(_) => assert!(plausible, "invalid input was accepted"),
            // That is how a worker's panic arrives.
            Err(error) => assert_ne!(error.kind(), ErrorKind::Backend, "{error}"),
        }
        self.tally.entry(Location::caller()).or_default()[usize::from(result.is_err())] += 1;
        result.ok()
    }

    pub fn flip(&mut self) -> bool {
        self.random.random()
    }

    pub fn one_in(&mut self, chances: u32) -> bool {
        self.random.random_ratio(1, chances)
    }

    /// Whether the next argument is to be odd.
    pub fn odd(&mut self) -> bool {
        self.random.random_bool(self.oddness)
    }

    pub fn up_to(&mut self, most: usize) -> usize {
        self.random.random_range(0..=most)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.up_to(choices.len() - 1)].clone()
    }

    pub fn list<T>(&mut self, len: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..len).map(|_| make(self)).collect()
    }

    pub fn shuffled<T>(&mut self, mut list: Vec<T>) -> Vec<T> {
        list.shuffle(&mut self.random);
        list
    }

    pub fn seed(&mut self) -> u64 {
        let any = self.random.random();
        self.pick(&[0, 1, u64::MAX, any])
    }

    /// A length, now and then past those at which the backend changes its method.
    pub fn length(&mut self) -> usize {
        let most = self.pick(&[2, 8, 8, 20, 20, 40, 70, 300]);
        self.up_to(most)
    }

    /// The `right` length, or one near it.
    pub fn near(&mut self, right: usize) -> usize {
        match self.odd() {
            true => self.pick(&[0, right.saturating_sub(1), right.saturating_add(1)]),
            false => right,
        }
    }

    /// A size that memory is allocated for.
    pub fn size(&mut self, usual: usize) -> usize {
        if !self.odd() {
            return usual;
        }
        self.vast = true;
        self.pick(&VAST)
    }

    /// A number that nothing is allocated for, so that it may be at the edge of 32 bits too.
    pub fn count(&mut self, usual: usize) -> usize {
        let (vast, usual) = (self.pick(&VAST), self.near(usual));
        if !self.odd() {
            return usual;
        }
        self.vast = true;
        self.pick(&[1 << 31, (1 << 32) - 1, 1 << 32, (1 << 32) + 1, vast, vast])
    }

    pub fn fanout(&mut self) -> Fanout {
        let usual = self.pick(&[0, 1, 1, 2, 2, 3, 5, 9]);
        match self.one_in(6) {
            true => Fanout::All,
            false => Fanout::Count(self.count(usual)),
        }
    }

    /// Ids below `bound`, mostly at the ends of that range. One may be odd.
    pub fn ids<T: Integer>(&mut self, len: usize, bound: usize) -> Vec<T> {
        let last = bound.saturating_sub(1);
        let mut ids = self.list(len, |dice| {
            let (any, few) = (dice.up_to(last), dice.up_to(last.min(2)));
            dice.pick(&[any, any, few, last - few])
        });
        let odd = [bound, (1 << 31) - 1, 1 << 31, 1 << 32, 1 << 63, usize::MAX];
        self.spoil(&mut ids, &odd);
        Vec::from_iter(ids.into_iter().map(|id| T::with_bits(id as u64)))
    }

    /// About `len` such ids.
    pub fn about<T: Integer>(&mut self, len: usize, bound: usize) -> Vec<T> {
        let len = self.near(len);
        self.ids(len, bound)
    }

    /// About `len` weights, which may differ by any factor.
    pub fn weights(&mut self, len: usize) -> Vec<f64> {
        let all = [1.0, 0.3, 0.0, 7.0, -0.0, 1e-30, 1e30, 5e-324, f64::MAX];
        let (kinds, len) = (1 + self.up_to(all.len() - 1), self.near(len));
        let first = if self.flip() {
            0
        } else {
            self.up_to(kinds - 1)
        };
        let mut weights = self.list(len, |dice| dice.pick(&all[first..kinds]));
        let odd = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -1.0, -5e-324];
        self.spoil(&mut weights, &odd);
        weights
    }

    /// About `len` times, which keep their order as `i64` unless one is NaN.
    pub fn times(&mut self, len: usize) -> Vec<f64> {
        let all = [0.0, -0.0, 1.0, 2.0, -3.0, 9.0, f64::INFINITY, f64::MIN];
        let len = self.near(len);
        let mut times = self.list(len, |dice| dice.pick(&all));
        self.spoil(&mut times, &[f64::NAN, -f64::NAN]);
        times
    }

    pub fn mask(&mut self, len: usize) -> Vec<bool> {
        let len = self.near(len);
        self.list(len, |dice| !dice.one_in(3))
    }

    /// The `right` name, or one that nothing has.
    pub fn name<'n>(&mut self, right: &'n str) -> &'n str {
        if self.odd() { "no such\0name" } else { right }
    }

    /// Now and then replaces an element by an `odd` one.
    pub fn spoil<T: Clone>(&mut self, list: &mut [T], odd: &[T]) {
        if self.odd() && !list.is_empty() {
            list[self.up_to(list.len() - 1)] = self.pick(odd);
        }
    }
}

/// Ids as positions, in which a negative one is beyond any bound.
pub fn raw<T: Integer>(ids: &[T]) -> Vec<usize> {
    Vec::from_iter(ids.iter().map(|id| id.bits() as usize))
}

pub fn read<T: Integer>(ids: &graph_sampling::Buffer<T>) -> Vec<usize> {
    raw(ids.as_slice().unwrap())
}

pub fn all_below<T: Integer>(ids: &[T], bound: usize) -> bool {
    let fits = |id: &T| id.bits() <= T::LARGEST && id.bits() < bound as u64;
    ids.iter().all(fits)
}

pub fn fits<T: Integer>(count: usize) -> bool {
    count as u64 <= T::LARGEST
}

pub fn is_weight(weight: &f64) -> bool {
    weight.is_finite() && *weight >= 0.0
}

/// How many picks a row with this many eligible entries gives.
pub fn picks_due(eligible: usize, fanout: Fanout, replace: bool) -> usize {
    match fanout {
        Fanout::Count(count) if replace && eligible > 0 => count,
        Fanout::Count(count) => count.min(eligible),
        _ => eligible,
    }
}
