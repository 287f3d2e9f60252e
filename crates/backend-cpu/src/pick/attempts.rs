//! Finding the entries that weighted draws hit, for many groups at once.
//!
//! An *attempt* draws one of a group's weight units, and *hits* the entry that holds that unit (see
//! [`graph_core::weights`]). A binary search of a long row's running sums would miss the cache at
//! every step. But the sums rise about evenly, so interpolation gives a guess at the entry, the sum
//! found there corrects the guess, and a few entries around the corrected guess are compared at
//! once.

use graph_core::Key;
use graph_core::weights::{Scale, WeightTable, attempts};
use wide::u32x8;

use super::lanes::{self, LANES, Lanes};
use super::tiles::Group;
use crate::machine::prefetch;
use crate::scattered;

/// Stored in place of an offset to mark an attempt that failed.
pub const FAILED: u32 = u32::MAX;

/// How many entries are compared around a corrected guess.
const WINDOW: usize = 8;

/// A group that is drawn from by weight.
#[derive(Clone, Copy)]
pub struct WeightedGroup<'a> {
    pub group: &'a Group,
    /// The running sums of units just before the group's span and at the span's last entry.
    pub base: u32,
    pub last: u32,
}

impl WeightedGroup<'_> {
    /// How many attempts it may make to find this many distinct picks.
    #[inline(always)]
    pub fn attempts(&self, picks: usize) -> u64 {
        let units = self.last - self.base;
        attempts(picks as u64, self.group.span_len(), units.into())
    }
}

/// Makes attempts in up to [`LANES`] groups.
pub struct Attempts<'a> {
    table: &'a WeightTable,
    sums: &'a [u32],
    excluded: &'a [u64],
    /// The unit that each attempt drew, in a row for each attempt, and the running sum that was
    /// found at its first guess.
    units: Vec<Lanes>,
    found: Vec<u32>,
    positions: Vec<u64>,
    spans: Spans,
}

impl<'a> Attempts<'a> {
    pub fn new(table: &'a WeightTable, excluded: &'a [u64]) -> Self {
        Self {
            table,
            sums: table.sums.host(),
            excluded,
            units: Vec::new(),
            found: Vec::new(),
            positions: Vec::new(),
            spans: Spans::EMPTY,
        }
    }

    /// Sets `hits[row][lane]` to the offset that attempt `firsts[lane] + row` hits in
    /// `groups[lane]`, or to [`FAILED`].
    #[inline(always)]
    pub fn make(&mut self, groups: &[WeightedGroup<'_>], firsts: &Lanes<u64>, hits: &mut [Lanes]) {
        let (width, len) = (groups.len().min(LANES), groups.len() * hits.len());
        self.spans.set(groups);
        let spans = &self.spans;
        let units = lanes::rows(&mut self.units, hits.len());
        if self.positions.len() < len {
            self.positions.resize(len, 0);
            self.found.resize(len, 0);
        }
        let (positions, found) = (&mut self.positions[..len], &mut self.found[..len]);

        for (row, (units, positions)) in units
            .iter_mut()
            .zip(positions.chunks_exact_mut(width))
            .enumerate()
        {
            let key = |lane: usize| spans.keys[lane].at(firsts[lane] + row as u64);
            lanes::below(&mut units[..lanes::padded(width)], key, |lane| {
                spans.totals[lane]
            });
            for lane in 0..width {
                positions[lane] = spans.starts[lane] + u64::from(spans.guess(lane, units[lane]));
            }
        }
        scattered::read(self.sums, positions, found);

        let rows = positions
            .chunks_exact_mut(width)
            .zip(found.chunks_exact(width));
        for ((positions, found), units) in rows.zip(units.iter_mut()) {
            for lane in 0..width {
                let guess = (positions[lane] - spans.starts[lane]) as u32;
                // The sum at a guess that is right is half an entry above the unit, on average.
                let error =
                    spans.guess(lane, found[lane] - spans.bases[lane]) as i32 - guess as i32;
                let first = (guess as i32 - (WINDOW / 2 - 1) as i32).wrapping_sub(error);
                let first = first.max(0).min(spans.lasts[lane] as i32);
                positions[lane] = spans.starts[lane] + u64::from(first as u32);
                units[lane] += spans.bases[lane];
            }
        }

        let (units, positions) = (&self.units, &self.positions[..len]);
        for (row, hits) in hits.iter_mut().enumerate() {
            let later = positions.get(row * width + 24..).unwrap_or_default();
            let (units, positions) = (&units[row], &positions[row * width..][..width]);
            for lane in 0..width {
                if let Some(&later) = later.get(lane) {
                    prefetch(self.sums, later as usize);
                    prefetch(self.sums, later as usize + WINDOW - 1);
                }
                let (first, start, unit) =
                    (positions[lane] as usize, spans.starts[lane], units[lane]);
                let offset = first as u64 - start;
                hits[lane] = match self.in_window(first, offset == 0, unit) {
                    Some(step) => offset as u32 + step,
                    None => self.search(
                        &groups[lane],
                        firsts[lane] + row as u64,
                        unit,
                        offset as usize,
                    ),
                };
            }
        }
        if !self.excluded.is_empty() {
            for (lane, weighted) in groups.iter().enumerate() {
                if !weighted.group.excluded(self.excluded).is_empty() {
                    hits.iter_mut()
                        .for_each(|hits| hits[lane] = self.unless_excluded(weighted, hits[lane]));
                }
            }
        }
    }

    /// The offset that one attempt hits, or [`FAILED`].
    pub fn make_one(&self, weighted: &WeightedGroup<'_>, number: u64) -> u32 {
        let unit = weighted
            .group
            .key
            .at(number)
            .below((weighted.last - weighted.base).into());
        self.unless_excluded(
            weighted,
            self.search(weighted, number, weighted.base + unit as u32, 0),
        )
    }

    /// How far after `first` the entry that holds `unit` is. Returns `None` if the window at
    /// `first` cannot tell, or if `unit` is the entry's last and so needs the acceptance test.
    #[inline(always)]
    fn in_window(&self, first: usize, starts_span: bool, unit: u32) -> Option<u32> {
        // A span's last sum is above every unit, so what the window holds past it does not matter.
        let window = self.sums.get(first..)?.first_chunk::<WINDOW>()?;
        let above = u32x8::from_array(*window)
            .simd_gt(u32x8::splat(unit))
            .to_bitmask();
        let step = above.trailing_zeros();
        let is_found = (step < WINDOW as u32) & ((step > 0) | starts_span);
        (is_found & (window[step as usize % WINDOW] != unit + 1)).then_some(step)
    }

    /// The result of attempt `number`, which drew `unit`, by a search outward from the offset
    /// `near`.
    #[cold]
    fn search(&self, weighted: &WeightedGroup<'_>, number: u64, unit: u32, near: usize) -> u32 {
        let group = weighted.group;
        let sums = &self.sums[group.start as usize..][..group.span_len() as usize];
        let (mut low, mut high, mut reach) = (near, near, WINDOW);
        while low > 0 && sums[low] > unit {
            (low, high, reach) = (low.saturating_sub(reach), low, 4 * reach);
        }
        while sums[high] <= unit {
            (low, high, reach) = (high, (high + reach).min(sums.len() - 1), 4 * reach);
        }
        let offset = low + sums[low..high].partition_point(|&sum| sum <= unit);
        let accepts = || {
            let scale = Scale::new(self.table.exponents.host()[group.index]);
            let weight = self.table.weights.get(group.start as usize + offset);
            scale.accepts(weight, group.key.at(number))
        };
        match sums[offset] == unit + 1 && !accepts() {
            true => FAILED,
            false => offset as u32,
        }
    }

    fn unless_excluded(&self, weighted: &WeightedGroup<'_>, offset: u32) -> u32 {
        let position = weighted.group.start + u64::from(offset);
        match weighted
            .group
            .excluded(self.excluded)
            .binary_search(&position)
        {
            Ok(_) => FAILED,
            Err(_) => offset,
        }
    }
}

/// The spans of the weighted groups in the lanes, with an array for each field.
struct Spans {
    keys: Lanes<Key>,
    starts: Lanes<u64>,
    /// The offset of each span's last entry.
    lasts: Lanes,
    bases: Lanes,
    totals: Lanes,
    /// Entries for each unit, times 2^32 and rounded down.
    densities: Lanes,
}

impl Spans {
    const EMPTY: Self = Self {
        keys: [Key::ZERO; LANES],
        starts: [0; LANES],
        lasts: [0; LANES],
        bases: [0; LANES],
        totals: [1; LANES],
        densities: [0; LANES],
    };

    #[inline(always)]
    fn set(&mut self, groups: &[WeightedGroup<'_>]) {
        let spans = self;
        for (lane, weighted) in (0..LANES).zip(groups) {
            let (len, total) = (weighted.group.span_len(), weighted.last - weighted.base);
            spans.keys[lane] = weighted.group.key;
            spans.starts[lane] = weighted.group.start;
            spans.lasts[lane] = len as u32 - 1;
            spans.bases[lane] = weighted.base;
            spans.totals[lane] = total;
            // Every entry has at least one unit, so this fits.
            spans.densities[lane] = (((len << 32) - 1) / u64::from(total)) as u32;
        }
    }

    /// The offset that would hold a span's `unit`th unit, or its last, if all weights were equal.
    #[inline(always)]
    fn guess(&self, lane: usize, unit: u32) -> u32 {
        ((u64::from(unit) * u64::from(self.densities[lane])) >> 32) as u32
    }
}
