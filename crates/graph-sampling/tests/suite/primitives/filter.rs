//! The inputs that narrow a `pick`: sparse rows, windows and exclusions.

use graph_core::{Buffer, Filter, Frontier, Id, Queue, Result, Window};
use rand::RngExt;
use test_support::graphs::values_below;
use test_support::random;

use super::put;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    sparse: bool,
    window: bool,
    latest: bool,
    /// How many entries in a hundred are excluded, if there is a list of them.
    excluded: Option<u32>,
    /// Whether seeds have lists of their own.
    by_seed: bool,
}

pub const SEEDS: usize = 33;

/// [`Limits`] as a queue's buffers.
pub struct Placed<I> {
    frontier: Buffer<I>,
    pub sparse_rows: Option<Buffer<u64>>,
    seed_numbers: Buffer<I>,
    window: Option<(Buffer<u64>, Buffer<u64>)>,
    latest: bool,
    excluded: Option<Buffer<u64>>,
    excluded_bounds: Option<Buffer<u64>>,
}

impl Limits {
    pub const NONE: Self = Self::new(false, None, None);
    pub const WINDOW: Self = Self::new(false, Some(false), None);
    pub const FEW_LEFT: Self = Self::new(false, None, Some(90));
    pub const LATEST: Self = Self::new(false, Some(true), Some(40));
    pub const ALL_AT_ONCE: Self = Self::new(true, Some(false), Some(20));
    pub const EVERY: [Self; 11] = [
        Self::new(true, None, None),
        Self::WINDOW,
        Self::new(false, Some(true), None),
        Self::new(false, None, Some(0)),
        Self::new(false, None, Some(5)),
        Self::FEW_LEFT,
        Self::new(false, None, Some(100)),
        Self::LATEST,
        Self::ALL_AT_ONCE,
        Self::new(false, None, Some(30)).by_seed(),
        Self::new(true, Some(true), Some(30)).by_seed(),
    ];

    pub fn needs_seeds(self) -> bool {
        self.window || self.by_seed
    }

    const fn by_seed(self) -> Self {
        Self {
            by_seed: true,
            ..self
        }
    }

    const fn new(sparse: bool, latest: Option<bool>, excluded: Option<u32>) -> Self {
        Self {
            sparse,
            window: latest.is_some(),
            latest: matches!(latest, Some(true)),
            excluded,
            by_seed: false,
        }
    }

    /// Limits for these `rows` of a matrix whose groups, `groups` to a row, begin at `starts`.
    pub fn place<I: Id>(
        self,
        queue: &mut impl Queue,
        starts: &[u64],
        groups: usize,
        rows: &[u64],
    ) -> Result<Placed<I>> {
        let (mut frontier, mut sparse_rows, mut window) = (rows.to_vec(), None, None);
        if self.sparse {
            let (index, nodes) = sparse_index((starts.len() - 1) / groups);
            frontier = Vec::from_iter(rows.iter().map(|&row| nodes[row as usize]));
            sparse_rows = Some(put(queue, &index)?);
        }
        if self.window {
            // Times have ties and cross the sign bit. Some windows are empty, and one is endless.
            let time = |step: u64| (1 << 63) - 20 + step;
            let mut times = values_below(40, starts[starts.len() - 1] as usize, 8);
            for cut in starts.windows(2) {
                times[cut[0] as usize..cut[1] as usize].sort_unstable();
            }
            let ends = values_below(25, 30, 9)
                .into_iter()
                .zip(values_below(36, 30, 10));
            let limits = ends.flat_map(|(first, last)| [time(first), time(last + 6)]);
            let limits = Vec::from_iter(limits.chain([0, u64::MAX, u64::MAX, 0, 0, 0]));
            window = Some((
                put(queue, &Vec::from_iter(times.into_iter().map(time)))?,
                put(queue, &limits)?,
            ));
        }
        let (mut random, mut excluded, mut lists) = (random(12), Vec::new(), vec![[0, 0]]);
        for _ in 0..if self.by_seed { 3 } else { 1 } {
            let (first, entries) = (excluded.len() as u64, 0..starts[starts.len() - 1]);
            let share = self.excluded.unwrap_or(0);
            excluded.extend(entries.filter(|_| share > 0 && random.random_ratio(share, 100)));
            lists.push([first, excluded.len() as u64]);
        }
        let bounds = Vec::from_iter(lists.into_iter().cycle().take(SEEDS).flatten());
        Ok(Placed {
            excluded: self.excluded.map(|_| put(queue, &excluded)).transpose()?,
            excluded_bounds: self.by_seed.then(|| put(queue, &bounds)).transpose()?,
            seed_numbers: put(queue, &values_below(SEEDS, rows.len(), 11))?,
            frontier: put(queue, &frontier)?,
            sparse_rows,
            window,
            latest: self.latest,
        })
    }
}

impl<I: Id> Placed<I> {
    pub fn frontier(&self) -> Frontier<'_, I> {
        Frontier {
            seed_numbers: Some((&self.seed_numbers).into()),
            ..Frontier::from(&self.frontier)
        }
    }

    pub fn filter(&self) -> Filter<'_> {
        Filter {
            window: self.window.as_ref().map(|(times, limits)| Window {
                times,
                limits,
                latest: self.latest,
            }),
            excluded: self.excluded.as_ref(),
            excluded_by_seed: self.excluded_bounds.as_ref(),
        }
    }
}

/// A sparse-row index that maps scattered nodes to rows 1 and up, and the node of each row,
/// including the empty row 0.
fn sparse_index(rows: usize) -> (Vec<u64>, Vec<u64>) {
    let mut nodes = vec![0];
    for gap in values_below(16, rows - 1, 13) {
        nodes.push(nodes[nodes.len() - 1] + if gap == 0 { 70 } else { 1 + gap % 2 });
    }
    let index = (0..=nodes[rows - 1] / 32).map(|word| {
        let before = nodes[1..].iter().filter(|&node| node / 32 < word).count() as u64;
        let inside = nodes[1..].iter().filter(|&node| node / 32 == word);
        inside.fold(before << 32, |bits, node| bits | 1 << (node % 32))
    });
    (index.collect(), nodes)
}
