//! Launches the kernels of `kernels/pick.cuh`, which sample neighbours.

use graph_core::weights::Reals;
use graph_core::{ALL, Count, Filter, Id, List, MemoryOps, Pick, Picks, Result, Rule, ensure};

use super::CudaQueue;
use crate::abi::{self, Address, AnyArray, FEW_PICKS, Kernel, WARP};

impl CudaQueue {
    pub(super) fn pick_entries<I: Id>(
        &mut self,
        pick: &Pick<'_, I>,
        picks: &mut Picks<I>,
    ) -> Result<List<u64>> {
        self.reuse_scratch();
        let frontier = pick.frontier;
        let rows = match (
            self.exact_if_known(frontier.start),
            self.exact_if_known(frontier.end),
        ) {
            (Count::Exact(start), end) => frontier.bound.min(end.bound() - start),
            (_, end) => frontier.bound.min(end.bound()),
        };
        let (items, before) = (
            rows.saturating_mul(pick.groups()),
            self.exact_if_known(picks.count()),
        );
        let request = self.pick_argument(pick, items, before)?;
        if let Rule::Biased { tag_offsets, bias } = pick.rule {
            let (tag_offsets, bias) = (self.array(tag_offsets).data, self.upload(bias)?);
            self.launch(Kernel::share_picks, rows, &[&request, &tag_offsets, &bias])?;
        }

        let (mut after, after_at) = self.counter(before.bound().saturating_add(pick.bound))?;
        let (num_offsets, num_offsets_at) = self.counter(rows + 1)?;
        let tiles = request.picks.num_tiles;
        self.launch_blocks(
            Kernel::count_picks,
            tiles,
            &[&request, &after_at, &num_offsets_at],
        )?;
        if after.bound() > picks.capacity() {
            after = Count::Exact(self.resolve(after)?);
            picks.reserve(self, after.bound())?;
        }
        picks.set_count(after);
        let added = self.max_between(before, after);

        let out = abi::Picks {
            owners: self.array(picks.owners.view()),
            columns: self.array(picks.columns.view()),
            edge_ids: self.array(picks.edge_ids.view()).data,
            table_slots: self.draw_tables(pick, added)?,
        };
        let emit = if let Rule::Weighted(_) = pick.rule {
            if !pick.replace {
                // A team gets as many lanes as the largest fanout, up to a warp, so that one round
                // of attempts usually yields all of a group's picks.
                let drawn = pick.fanouts.iter().filter(|&&fanout| fanout != ALL);
                let team = drawn
                    .fold(1, |team, &fanout| fanout.clamp(team, WARP as u64))
                    .next_power_of_two();
                self.launch(
                    Kernel::draw_weighted,
                    items.saturating_mul(team as usize),
                    &[&request, &out, &team],
                )?;
            }
            Kernel::emit_weighted_picks
        } else {
            if out.table_slots != 0 {
                self.launch(Kernel::record_draws, added, &[&request, &out])?;
            }
            Kernel::emit_picks
        };
        let (mut offsets, mut offsets_at) =
            self.output(if pick.needs_offsets { rows + 1 } else { 0 })?;
        if pick.needs_offsets {
            offsets.set_count(num_offsets);
        } else {
            offsets_at.data = 0;
        }
        let threads = added.max(offsets.count().bound());
        self.launch(emit, threads, &[&request, &out, &offsets_at.data])?;
        Ok(offsets)
    }

    /// `pick` as a kernel argument, with scratch memory for up to `items` groups.
    fn pick_argument<I: Id>(
        &mut self,
        pick: &Pick<'_, I>,
        items: usize,
        before: Count,
    ) -> Result<abi::Pick> {
        let fanout = pick.fanouts[0];
        let shared = pick.fanouts.iter().all(|&other| other == fanout);
        let weights = match pick.rule {
            Rule::Weighted(table) => abi::WeightTable {
                weights: self.reals(&table.weights),
                sums: self.array(&table.sums).data,
                exponents: self.array(&table.exponents).data,
            },
            _ => abi::WeightTable::default(),
        };
        Ok(abi::Pick {
            offsets: self.array(pick.offsets).data,
            sparse_rows: self.array_or_positions(pick.sparse_rows).data,
            filter: self.filter(pick.filter),
            columns: self.array(pick.columns),
            edge_ids: self.array_or_positions(pick.edge_ids),
            rows: self.array(pick.frontier.ids),
            start: self.count(pick.frontier.start),
            end: self.count(pick.frontier.end),
            groups: pick.groups(),
            fanout,
            fanouts: if shared {
                0
            } else {
                self.upload(pick.fanouts)?
            },
            replace: pick.replace.into(),
            biased: matches!(pick.rule, Rule::Biased { .. }).into(),
            weights,
            key: pick.key.bits(),
            items: self.scratch::<abi::Group>(items)?,
            picks: self.prefix::<u64>(items)?,
            picks_before: self.count(before),
        })
    }

    fn filter<I: Id>(&mut self, given: Filter<'_, I>) -> abi::Filter {
        let mut filter = abi::Filter::default();
        if let Some(window) = given.window {
            filter.times = self.array(window.times).data;
            filter.seed_numbers = self.array(window.seed_numbers);
            filter.limits = self.array(window.limits).data;
            filter.latest = window.latest.into();
        }
        if let Some(excluded) = given.excluded {
            (filter.excluded, filter.num_excluded) = (self.array(excluded).data, excluded.len());
        }
        if let Some(parts) = given.excluded_by_seed {
            filter.seed_numbers = self.array(parts.seed_numbers);
            filter.excluded_bounds = self.array(parts.bounds).data;
        }
        filter
    }

    /// Allocates empty hash tables for the draws of up to `picks` picks. Returns null if none is
    /// needed, because no group can draw more than `FEW_PICKS` distinct entries.
    fn draw_tables<I: Id>(&mut self, pick: &Pick<'_, I>, picks: usize) -> Result<Address> {
        let many = |&fanout: &u64| fanout > FEW_PICKS && fanout != ALL;
        if pick.replace || !pick.fanouts.iter().any(many) {
            return Ok(0);
        }
        let limit = u32::MAX as usize;
        ensure!(
            picks < limit,
            Overflow,
            "{picks} picks are too many for one call: the limit is {limit}"
        );
        let slots = self.scratch::<u32>(2 * picks)?;
        self.fill::<u32>(slots, 0xff, 2 * picks)?;
        Ok(slots)
    }

    pub(super) fn reals(&mut self, weights: &Reals) -> AnyArray {
        match weights {
            Reals::F32(weights) => self.array(weights),
            Reals::F64(weights) => self.array(weights),
        }
    }
}
