//! Launches the kernels of `kernels/pick.cuh`, which sample neighbours.

use graph_core::weights::{Reals, WeightTable};
use graph_core::{ALL, Count, Entries, Id, List, MemoryOps, Pick, Picks, Result, Rule, ensure};

use super::CudaQueue;
use crate::abi::{self, Address, AnyArray, FEW_PICKS, Kernel, MAX_JOBS, WARP};

/// Requests share their launches as long as their items need at most this much scratch memory.
const ITEM_BYTES_TOGETHER: usize = 256 << 20;

type Offsets = Vec<Option<List<u64>>>;

impl CudaQueue {
    pub(super) fn pick_entries<I: Id>(
        &mut self,
        mut requests: &[Pick<'_, I>],
        mut picks: &mut [&mut Picks<I>],
    ) -> Result<Offsets> {
        if self.fitting_together(requests) < requests.len().min(MAX_JOBS) {
            // The frontiers' real sizes are usually far below their bounds.
            self.synchronize()?;
        }
        let mut offsets = Vec::with_capacity(requests.len());
        while !requests.is_empty() {
            let count = self.fitting_together(requests).max(1);
            let these = requests
                .split_off(..count)
                .zip(picks.split_off_mut(..count));
            let (these, their_picks) = these.expect("each request has its picks");
            offsets.extend(self.pick_together(these, their_picks)?);
        }
        Ok(offsets)
    }

    /// How many of the first `requests` fit the limits of one launch.
    fn fitting_together<I: Id>(&self, requests: &[Pick<'_, I>]) -> usize {
        let mut bytes = 0usize;
        let fits = |(at, pick): &(usize, &Pick<'_, I>)| {
            let group = usize::from(stores_items(pick)) * size_of::<abi::Group>();
            let items = self.most_rows(pick).saturating_mul(pick.groups());
            bytes = bytes.saturating_add(items.saturating_mul(size_of::<u64>() + group));
            *at == 0 || bytes <= ITEM_BYTES_TOGETHER
        };
        requests
            .iter()
            .take(MAX_JOBS)
            .enumerate()
            .take_while(fits)
            .count()
    }

    fn most_rows<I: Id>(&self, pick: &Pick<'_, I>) -> usize {
        let (frontier, end) = (
            pick.frontier,
            self.exact_if_known(pick.frontier.end).bound(),
        );
        match self.exact_if_known(frontier.start) {
            Count::Exact(start) => frontier.bound.min(end - start),
            Count::Pending { .. } => frontier.bound.min(end),
        }
    }

    fn pick_together<I: Id>(
        &mut self,
        requests: &[Pick<'_, I>],
        picks: &mut [&mut Picks<I>],
    ) -> Result<Offsets> {
        self.reuse_scratch();
        let rows = Vec::from_iter(requests.iter().map(|pick| self.most_rows(pick)));
        let items =
            (requests.iter().zip(&rows)).map(|(pick, rows)| rows.saturating_mul(pick.groups()));
        let items = Vec::from_iter(items);
        let mut jobs = self.pick_arguments(requests, &items)?;

        let (mut afters, mut offsets) = (Vec::new(), Vec::new());
        for (at, (job, pick)) in jobs.iter_mut().zip(requests).enumerate() {
            let before = self.exact_if_known(picks[at].count());
            picks[at].set_count(before);
            let (after, num_offsets);
            job.out.before = self.count(before);
            (after, job.picks_after) = self.counter(before.bound().saturating_add(pick.bound))?;
            (num_offsets, job.num_row_offsets) = self.counter(rows[at] + 1)?;
            afters.push(after);
            offsets.push(None);
            if pick.needs_offsets {
                let (list, array) = self.output(rows[at] + 1)?;
                offsets[at].insert(list).set_count(num_offsets);
                job.row_offsets = array.data;
            }
            if let Rule::Biased { tag_offsets, bias } = pick.rule {
                let (tag_offsets, bias) = (self.array(tag_offsets).data, self.upload(bias)?);
                self.launch(Kernel::share_picks, rows[at], &[job, &tag_offsets, &bias])?;
            }
        }
        let tiles = jobs.iter().map(|job| (job, job.picks.num_tiles));
        self.launch_job_blocks(Kernel::count_picks, tiles)?;

        let added = self.lengthen(picks, &afters)?;
        for (job, picks) in jobs.iter_mut().zip(picks) {
            job.out = abi::Picks {
                before: job.out.before,
                ..self.picks_argument(picks)
            };
        }
        self.add_draw_memory(requests, &mut jobs, &added)?;

        let is_drawn_apart = |job: &abi::Pick| job.weights.sums != 0 || job.labor.is_used != 0;
        let emitted =
            |at: usize| added[at].max(offsets[at].as_ref().map_or(0, |it| it.count().bound()));
        for kernel in [
            Kernel::record_draws,
            Kernel::draw_weighted,
            Kernel::draw_labor,
            Kernel::emit_picks,
            Kernel::emit_sparse_picks,
            Kernel::emit_weighted_picks,
        ] {
            let threads = |at: usize, job: &abi::Pick| match (kernel, is_drawn_apart(job)) {
                (Kernel::record_draws, false) if job.table_slots != 0 => added[at],
                (Kernel::draw_weighted, true) => items[at].saturating_mul(job.team_size),
                (Kernel::draw_labor, _) if job.labor.is_used != 0 => items[at].saturating_mul(WARP),
                (Kernel::emit_picks, false) if job.sparse_rows == 0 => emitted(at),
                (Kernel::emit_sparse_picks, false) if job.sparse_rows != 0 => emitted(at),
                (Kernel::emit_weighted_picks, true) => emitted(at),
                _ => 0,
            };
            let jobs = jobs
                .iter()
                .enumerate()
                .map(|(at, job)| (job, threads(at, job)));
            self.launch_jobs(kernel, jobs)?;
        }
        Ok(offsets)
    }

    /// The number of picks that `request` would yield. Waits.
    pub(super) fn count_picks<I: Id>(&mut self, request: &Pick<'_, I>) -> Result<usize> {
        self.reuse_scratch();
        let rows = self.most_rows(request);
        let items = [rows.saturating_mul(request.groups())];
        let (mut job, total);
        job = self.pick_arguments(std::slice::from_ref(request), &items)?[0];
        (total, job.picks_after) = self.counter(request.bound)?;
        (_, job.num_row_offsets) = self.counter(rows + 1)?;
        let tiles = std::iter::once((&job, job.picks.num_tiles));
        self.launch_job_blocks(Kernel::count_picks, tiles)?;
        self.resolve(total)
    }

    /// Gives each of `picks` its count in `afters`, and returns the most picks that this adds to
    /// each. If one may lack the room, it waits for the exact counts.
    fn lengthen<I: Id>(
        &mut self,
        picks: &mut [&mut Picks<I>],
        afters: &[Count],
    ) -> Result<Vec<usize>> {
        if (picks.iter().zip(afters)).any(|(picks, after)| after.bound() > picks.capacity()) {
            self.synchronize()?;
        }
        let (mut added, mut copies) = (Vec::new(), Vec::new());
        for (picks, &after) in picks.iter_mut().zip(afters) {
            let (before, after) = (picks.count(), self.exact_if_known(after));
            if after.bound() > picks.capacity() {
                self.ensure_fits(after.bound().saturating_mul(Picks::<I>::BYTES))?;
                self.reserve_later(&mut picks.owners, after.bound(), &mut copies)?;
                self.reserve_later(&mut picks.columns, after.bound(), &mut copies)?;
                self.reserve_later(&mut picks.edge_ids, after.bound(), &mut copies)?;
            }
            picks.set_count(after);
            added.push(self.max_between(before, after));
        }
        self.copy_lists(&copies).map(|()| added)
    }

    /// `picks` as a kernel argument, for appending to them.
    pub(super) fn picks_argument<I: Id>(&mut self, picks: &Picks<I>) -> abi::Picks {
        abi::Picks {
            owners: self.array(picks.owners.view()),
            columns: self.array(picks.columns.view()),
            edge_ids: self.array(picks.edge_ids.view()).data,
            before: self.count(picks.count()),
        }
    }

    /// The `requests` as kernel arguments without outputs, each with scratch memory for its `items`.
    fn pick_arguments<I: Id>(
        &mut self,
        requests: &[Pick<'_, I>],
        items: &[usize],
    ) -> Result<Vec<abi::Pick>> {
        let stored = requests.iter().zip(items);
        let stored = stored.map(|(pick, &items)| if stores_items(pick) { items } else { 0 });
        let groups = self.scratch_parts::<abi::Group>(&Vec::from_iter(stored))?;
        let prefixes = self.prefixes::<u64>(items)?;
        let mut arguments = Vec::with_capacity(requests.len());
        for ((pick, items), picks) in requests.iter().zip(groups).zip(prefixes) {
            arguments.push(abi::Pick {
                items,
                picks,
                ..self.pick_argument(pick)?
            });
        }
        Ok(arguments)
    }

    fn pick_argument<I: Id>(&mut self, pick: &Pick<'_, I>) -> Result<abi::Pick> {
        let mut argument = abi::Pick {
            offsets: self.array(pick.offsets).data,
            sparse_rows: self.array_or_null(pick.sparse_rows).data,
            filter: self.filter(pick),
            rows: self.array(pick.frontier.ids),
            start: self.count(pick.frontier.start),
            end: self.count(pick.frontier.end),
            groups: pick.groups(),
            fanout: pick.fanouts[0],
            replace: pick.replace.into(),
            biased: matches!(pick.rule, Rule::Biased { .. }).into(),
            key: pick.key.bits(),
            seed_keys: self.array_or_null(pick.seed_keys).data,
            row_names: self.array_or_null(pick.row_names).data,
            ..abi::Pick::default()
        };
        (argument.packed, argument.columns, argument.edge_ids) = self.entries(&pick.entries);
        if pick.fanouts.iter().any(|&other| other != argument.fanout) {
            argument.fanouts = self.upload(pick.fanouts)?;
        }
        if let Rule::Weighted(table) = pick.rule {
            argument.weights = self.weight_table(table);
        }
        if let Rule::Labor(labor) = pick.rule {
            argument.labor = abi::Labor {
                is_used: 1,
                columns: labor.keys.columns.bits(),
                edges: labor.keys.edges.bits(),
                parallel: self.array_or_null(labor.parallel).data,
                edge_names: self.array_or_null(labor.edge_names.listed).data,
                edge_shift: labor.edge_names.shift,
            };
            if let Some(weights) = labor.weights {
                argument.weights.weights = self.reals(weights);
            }
        }
        Ok(argument)
    }

    fn filter<I: Id>(&mut self, pick: &Pick<'_, I>) -> abi::Filter {
        let (given, window) = (pick.filter, pick.filter.window);
        abi::Filter {
            times: self.array_or_null(window.map(|it| it.times)).data,
            seed_numbers: self.array_or_null(pick.frontier.seed_numbers),
            limits: self.array_or_null(window.map(|it| it.limits)).data,
            latest: window.is_some_and(|it| it.latest).into(),
            excluded: self.array_or_null(given.excluded).data,
            num_excluded: given.excluded.map_or(0, |it| it.len()),
            excluded_bounds: self.array_or_null(given.excluded_by_seed).data,
        }
    }

    /// Gives the `jobs` what their draws without replacement need for up to `added` picks: empty
    /// hash tables if a group can draw more than `FEW_PICKS`, and teams and gaps if they are weighted.
    fn add_draw_memory<I: Id>(
        &mut self,
        requests: &[Pick<'_, I>],
        jobs: &mut [abi::Pick],
        added: &[usize],
    ) -> Result<()> {
        let (mut slots, mut gaps, limit) = (Vec::new(), Vec::new(), u32::MAX as usize);
        for ((pick, job), &picks) in requests.iter().zip(&mut *jobs).zip(added) {
            let drawn = pick
                .fanouts
                .iter()
                .filter(|&&it| it != ALL && !pick.replace && job.labor.is_used == 0);
            let most = drawn.copied().max().unwrap_or(0);
            ensure!(
                most <= FEW_PICKS || picks < limit,
                Overflow,
                "{picks} picks are too many for one call: the limit is {limit}"
            );
            slots.push(if most > FEW_PICKS { 2 * picks } else { 0 });
            if most > 0 && matches!(pick.rule, Rule::Weighted(_)) {
                // A team gets as many lanes as the largest fanout, up to a warp, so that one round
                // of attempts usually yields all of a group's picks.
                job.team_size = (most.min(WARP as u64) as usize).next_power_of_two();
            }
            gaps.push(if job.team_size > 0 { picks } else { 0 });
        }
        let (tables, gaps) = (
            self.scratch_parts::<u32>(&slots)?,
            self.scratch_parts::<abi::Gap>(&gaps)?,
        );
        if let Some(&first) = tables.iter().find(|&&address| address != 0) {
            self.fill::<u32>(first, 0xff, slots.iter().sum())?;
        }
        for ((job, table), gaps) in jobs.iter_mut().zip(tables).zip(gaps) {
            (job.table_slots, job.gaps) = (table, gaps);
        }
        Ok(())
    }

    /// The packed words, the columns and the edge ids. Those that are not used are null.
    pub(super) fn entries<I: Id>(&mut self, entries: &Entries<I>) -> (Address, AnyArray, AnyArray) {
        let null = AnyArray::POSITIONS;
        match entries {
            Entries::Apart { columns, edge_ids } => (
                0,
                self.array(columns),
                self.array_or_null(edge_ids.as_ref()),
            ),
            Entries::Packed(words) => (self.array(words).data, null, null),
        }
    }

    pub(super) fn weight_table(&mut self, table: &WeightTable) -> abi::WeightTable {
        abi::WeightTable {
            weights: self.reals(&table.weights),
            sums: self.array(&table.sums).data,
            exponents: self.array(&table.exponents).data,
            tree: self.array(&table.tree).data,
        }
    }

    pub(super) fn reals(&mut self, weights: &Reals) -> AnyArray {
        match weights {
            Reals::F32(weights) => self.array(weights),
            Reals::F64(weights) => self.array(weights),
        }
    }
}

/// Whether the kernels store each item's span. With sparse rows they find it again.
fn stores_items<I: Id>(pick: &Pick<'_, I>) -> bool {
    pick.sparse_rows.is_none()
}
