//! Walking a frontier to find each group's entries and how many picks it gets.

use std::ops::Range;

use graph_core::{Id, Pick, Rule, View, bias};

use super::filter::{BLOCK, Exclusions, Searches, Span, skipped};
use super::lanes::LANES;
use super::tiles::{Eligible, Tile, Tiler};
use crate::machine::{AHEAD, prefetch};

/// The position of the frontier's first node in its list, and the frontier's nodes.
pub fn frontier<'a, I: Id>(pick: &Pick<'a, I>) -> (usize, &'a [I]) {
    let (start, end) = (pick.frontier.start.bound(), pick.frontier.end.bound());
    (start, &pick.frontier.ids.host()[start..end])
}

/// The rows of a [`Pick`] that are drawn from.
pub struct Rows<'a, I: Id> {
    pub pick: &'a Pick<'a, I>,
    ids: &'a [I],
    /// Each row's position in the frontier's list. `None` means that they are consecutive from
    /// `first_owner`.
    owners: Option<&'a [I]>,
    first_owner: usize,
    offsets: &'a [u64],
    /// Empty unless the batch is disjoint.
    seed_numbers: &'a [I],
    exclusions: Option<Exclusions<'a>>,
}

impl<'a, I: Id> Rows<'a, I> {
    pub fn new(pick: &'a Pick<'a, I>, ids: &'a [I], owners: Option<&'a [I]>) -> Self {
        Self {
            pick,
            ids,
            owners,
            first_owner: pick.frontier.start.bound(),
            offsets: pick.offsets.host(),
            seed_numbers: pick.frontier.seed_numbers.map_or(&[], View::host),
            exclusions: Exclusions::new(&pick.filter, pick.entries.count(), ids.len()),
        }
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Sets the number of picks of each row in `run`.
    pub fn count(&self, run: Range<usize>, counts: &mut [u64]) {
        let pick = self.pick;
        if let Rule::Biased { tag_offsets, bias } = pick.rule {
            for (at, count) in run.zip(counts) {
                let cuts = self.cuts(tag_offsets.host(), at, bias.len() + 1, bias.len());
                let tags = cuts.windows(2).zip(bias).filter(|&(_, &bias)| bias > 0.0);
                let eligible = tags.map(|(tag, _)| tag[1] - tag[0]).sum();
                *count = pick.quota(pick.fanouts[0], eligible);
            }
        } else if self.is_filtered() {
            counts.fill(0);
            self.for_each_filtered(run.clone(), |span, eligible| {
                let count = &mut counts[span.at - run.start];
                *count = count.saturating_add(pick.quota(pick.fanouts[span.group], eligible.len));
            });
        } else {
            (run.zip(counts)).for_each(|(at, count)| *count = self.unfiltered_picks(at));
        }
    }

    /// How many picks all rows would yield without their filter, saturating.
    pub fn most_picks(&self) -> usize {
        let counts = (0..self.len()).map(|at| self.unfiltered_picks(at));
        counts.fold(0, u64::saturating_add) as usize
    }

    #[inline(always)]
    fn unfiltered_picks(&self, at: usize) -> u64 {
        let fanouts = self.pick.fanouts;
        let cuts = self.cuts(self.offsets, at, fanouts.len(), fanouts.len());
        let groups = cuts.windows(2).zip(fanouts);
        let quotas = groups.map(|(group, &fanout)| self.pick.quota(fanout, group[1] - group[0]));
        quotas.fold(0, u64::saturating_add)
    }

    /// Visits, a tile at a time, the groups of the rows in `run`. Sets
    /// `starts`, unless it is empty, to the number of picks before each row.
    pub fn for_each_tile(
        &self,
        run: Range<usize>,
        starts: &mut [u64],
        visit: &mut dyn FnMut(&Tile),
    ) {
        let pick = self.pick;
        let mut tiler = Tiler::new(pick, starts, visit);
        match pick.rule {
            Rule::Biased { tag_offsets, bias } => {
                let (fanout, tags) = (pick.fanouts[0], bias.len());
                let mut shares = vec![0; tags];
                for at in run {
                    let (owner, row) = self.start_row(&mut tiler, at);
                    let start = self.cuts(self.offsets, at, 1, 0)[0];
                    let cuts = self.cuts(tag_offsets.host(), at, tags + 1, tags);
                    let key = pick.key.at(u64::MAX - 1).at(owner as u64);
                    bias::share(cuts, bias, fanout, pick.replace, key, &mut shares);
                    for (tag, &share) in shares.iter().enumerate() {
                        let entries = start + cuts[tag]..start + cuts[tag + 1];
                        let (draws, index) = (owner * tags + tag, row * tags + tag);
                        tiler.push(owner, draws, index, entries.into(), fanout, share);
                    }
                }
            }
            _ if self.is_filtered() => self.tile_filtered(run, &mut tiler),
            _ if pick.fanouts.len() == 1 => self.tile_plain(run, &mut tiler),
            _ => self.tile_groups(run, &mut tiler),
        }
        tiler.flush();
    }

    #[inline(always)]
    fn tile_plain(&self, run: Range<usize>, tiler: &mut Tiler<'_, I>) {
        let offsets = self.offsets;
        for id in self.ids[run.clone()].iter().take(2 * AHEAD) {
            prefetch(offsets, id.bits() as usize);
        }
        for first in run.clone().step_by(LANES) {
            let ids = &self.ids[first..run.end.min(first + LANES)];
            let later = self.ids.get(first + 2 * AHEAD..).unwrap_or_default();
            let entries = |lane: usize| {
                if let Some(later) = later.get(lane) {
                    prefetch(offsets, later.bits() as usize);
                    prefetch(offsets, later.bits() as usize + 1);
                }
                let row = ids[lane].bits() as usize;
                let end = offsets[row + 1];
                offsets[row]..end
            };
            if let Some(owners) = self.owners {
                let owners = owners[first..][..ids.len()]
                    .iter()
                    .map(|owner| owner.bits() as usize);
                tiler.visit_plain(first, ids, owners, entries);
            } else {
                let owner = self.first_owner + first;
                tiler.visit_plain(first, ids, owner..owner + ids.len(), entries);
            }
        }
    }

    #[inline(always)]
    fn tile_groups(&self, run: Range<usize>, tiler: &mut Tiler<'_, I>) {
        let (fanouts, groups) = (self.pick.fanouts, self.pick.fanouts.len());
        for at in run {
            let (owner, row) = self.start_row(tiler, at);
            let cuts = self.cuts(self.offsets, at, groups, groups);
            for (group, &fanout) in fanouts.iter().enumerate() {
                let entries = cuts[group]..cuts[group + 1];
                let quota = self.pick.quota(fanout, entries.end - entries.start);
                let (draws, index) = (owner * groups + group, row * groups + group);
                tiler.push(owner, draws, index, entries.into(), fanout, quota);
            }
        }
    }

    pub fn is_filtered(&self) -> bool {
        self.pick.filter.window.is_some() || self.exclusions.is_some()
    }

    #[inline(never)]
    fn tile_filtered(&self, mut run: Range<usize>, tiler: &mut Tiler<'_, I>) {
        let fanouts = self.pick.fanouts;
        self.for_each_filtered(run.clone(), |span, eligible| {
            (run.start..span.at + 1).for_each(|at| tiler.start_row(at));
            run.start = span.at + 1;
            let (fanout, draws) = (fanouts[span.group], span.owner * fanouts.len() + span.group);
            let quota = self.pick.quota(fanout, eligible.len);
            tiler.push(span.owner, draws, span.index, eligible, fanout, quota);
        });
        run.for_each(|at| tiler.start_row(at));
    }

    /// Visits the groups of the rows in `run`, each with the entries that the filter leaves
    /// eligible. Groups that yield no picks may be skipped.
    #[inline(always)]
    fn for_each_filtered(&self, mut run: Range<usize>, mut visit: impl FnMut(&Span, Eligible)) {
        let (fanouts, groups) = (self.pick.fanouts, self.pick.fanouts.len());
        let (mut spans, mut searches) = (
            Vec::with_capacity(BLOCK.min(run.len())),
            Searches::default(),
        );
        while !run.is_empty() {
            while spans.len() < BLOCK
                && let Some(at) = run.next()
            {
                let (owner, row) = (self.owner(at), self.ids[at].bits() as usize);
                let cuts = self.cuts(self.offsets, at, groups, groups);
                for (group, &fanout) in fanouts.iter().enumerate() {
                    let (index, entries) = (row * groups + group, cuts[group]..cuts[group + 1]);
                    if fanout > 0 && !entries.is_empty() {
                        spans.push(Span {
                            at,
                            owner,
                            seed: (self.seed_numbers.get(owner)).map_or(0, |it| it.bits() as usize),
                            group,
                            index,
                            entries,
                            is_cut: false,
                        });
                    }
                }
            }
            if let Some(window) = &self.pick.filter.window {
                searches.narrow(window, &mut spans);
            }
            spans
                .iter()
                .for_each(|span| visit(span, self.eligible(span)));
            spans.clear();
        }
    }

    /// The entries of a span that stay eligible after exclusions and any limit to the latest.
    #[inline(always)]
    fn eligible(&self, span: &Span) -> Eligible {
        let (all, mut within) = match &self.exclusions {
            Some(exclusions) => (exclusions.positions, exclusions.within(span)),
            None => (&[][..], 0..0),
        };
        let Range { mut start, end } = span.entries;
        if self.pick.filter.window.is_some_and(|window| window.latest) {
            let older =
                (end - start - within.len() as u64).saturating_sub(self.pick.fanouts[span.group]);
            if older > 0 {
                let skipped = skipped(&all[within.clone()], start + older);
                start += older + skipped as u64;
                within.start += skipped;
            }
        }
        Eligible {
            start,
            len: end - start - within.len() as u64,
            excluded: [within.start as u32, within.end as u32],
            is_cut: span.is_cut | (start > span.entries.start),
        }
    }

    /// Starts row `at` in `tiler`. Returns the row's position in the frontier's list and its number
    /// in the matrix.
    #[inline(always)]
    fn start_row(&self, tiler: &mut Tiler<'_, I>, at: usize) -> (usize, usize) {
        tiler.start_row(at);
        (self.owner(at), self.ids[at].bits() as usize)
    }

    #[inline(always)]
    fn owner(&self, at: usize) -> usize {
        self.owners
            .map_or(self.first_owner + at, |owners| owners[at].bits() as usize)
    }

    /// The offsets that delimit the `groups` groups of row `at`, from a table that has `stride`
    /// offsets for each row. Also prefetches those of a later row.
    #[inline(always)]
    fn cuts(&self, table: &'a [u64], at: usize, stride: usize, groups: usize) -> &'a [u64] {
        if let Some(later) = self.ids.get(at + AHEAD) {
            prefetch(table, later.bits() as usize * stride);
            prefetch(table, later.bits() as usize * stride + groups);
        }
        &table[self.ids[at].bits() as usize * stride..][..groups + 1]
    }
}
