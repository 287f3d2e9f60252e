//! The draws, written to follow the documentation of [`Pick`] and [`Rule`] sentence by sentence.

use std::collections::HashSet;

use graph_core::weights::{self, Scale, WeightTable};
use graph_core::{ALL, Id, Key, MAX_FANOUT_WITH_REPLACEMENT, Pick, Rule, bias, weight_tree};

use super::span::{self, Span};
use super::{exact, runs_up_to, slice};

/// A row of the frontier, and what it is to draw.
pub struct Row<'a> {
    /// Its position in the frontier's list.
    owner: u64,
    groups: Vec<Group<'a>>,
}

struct Group<'a> {
    span: Span,
    picks: u64,
    repeats: bool,
    key: Key,
    weights: Option<Weights<'a>>,
    /// With [`Rule::Labor`], the rank and the offset of each eligible entry.
    ranks: Option<Vec<(u64, u64)>>,
}

#[derive(Clone, Copy)]
struct Weights<'a> {
    table: &'a WeightTable,
    scale: Scale,
    /// The running sum of the group's entries before the span.
    base: u64,
}

/// Works out every row's number of picks, so that an impossible total is refused before drawing.
pub fn plan<'a, I: Id>(pick: &Pick<'a, I>) -> Vec<Row<'a>> {
    let (start, end) = (exact(pick.frontier.start), exact(pick.frontier.end));
    assert!(start <= end && end - start <= pick.frontier.bound);
    assert!(end as u64 <= I::LARGEST.saturating_add(1));
    assert!(!pick.fanouts.is_empty());
    let allowed = |&fanout: &u64| fanout == ALL || fanout <= MAX_FANOUT_WITH_REPLACEMENT;
    assert!(!pick.replace || pick.fanouts.iter().all(allowed));
    let excluded = pick.filter.excluded.map_or(&[][..], slice);
    let is_one_list = pick.filter.excluded_by_seed.is_none();
    assert!(!is_one_list || excluded.is_sorted_by(|one, next| one < next));
    assert!(excluded.iter().max() < Some(&(pick.entries.count() as u64)));
    let rows = (0..).zip(&pick.frontier.ids.host()[..end]).skip(start);
    rows.map(|(owner, row)| Row {
        owner,
        groups: groups(pick, owner, span::row_of(pick, row.bits())),
    })
    .collect()
}

fn groups<'a, I: Id>(pick: &Pick<'a, I>, owner: u64, row: usize) -> Vec<Group<'a>> {
    let (offsets, count) = (slice(pick.offsets), pick.groups());
    let first_group = pick.row_name(owner as usize).wrapping_mul(count as u64);
    let key = |group: usize| pick.key.at(first_group.wrapping_add(group as u64));
    if let Rule::Biased { tag_offsets, bias } = pick.rule {
        let &[fanout] = pick.fanouts else {
            panic!("a biased row has one fanout");
        };
        assert!(!bias.is_empty() && bias.iter().all(|&b| b >= 0.0 && b.is_finite()));
        assert!(pick.sparse_rows.is_none());
        assert!(pick.filter.window.is_none() && pick.filter.excluded.is_none());
        let cuts = &slice(tag_offsets)[row * (count + 1)..][..count + 1];
        assert!(runs_up_to(cuts, offsets[row + 1] - offsets[row]));
        let mut shares = vec![0; count];
        let row_key = pick.key.at(u64::MAX - 1).at(owner);
        bias::share(cuts, bias, fanout, pick.replace, row_key, &mut shares);
        return Vec::from_iter((0..count).map(|tag| Group {
            span: Span::whole(offsets[row] + cuts[tag]..offsets[row] + cuts[tag + 1]),
            picks: shares[tag],
            repeats: pick.repeats(fanout),
            key: key(tag),
            weights: None,
            ranks: None,
        }));
    }
    Vec::from_iter((0..count).map(|group| {
        let (index, fanout) = (row * count + group, pick.fanouts[group]);
        let span = Span::new(pick, owner, offsets[index]..offsets[index + 1], fanout);
        let weights = match pick.rule {
            Rule::Weighted(table) => {
                let before = &slice(&table.sums)[offsets[index] as usize..span.start() as usize];
                Some(Weights {
                    table,
                    scale: Scale::new(slice(&table.exponents)[index]),
                    base: before.last().map_or(0, |&sum| sum.into()),
                })
            }
            _ => None,
        };
        let ranks = match pick.rule {
            Rule::Labor(labor) => Some(Vec::from_iter(span.eligible().map(|offset| {
                assert!(!pick.replace);
                let position = (span.start() + offset) as usize;
                let (column, edge_id) = pick.entries.get(position);
                (labor.rank(position, column, || edge_id), offset)
            }))),
            _ => None,
        };
        Group {
            ranks,
            picks: pick.quota(fanout, span.num_eligible()),
            span,
            repeats: pick.repeats(fanout),
            key: key(group),
            weights,
        }
    }))
}

impl Row<'_> {
    pub fn picks(&self) -> u64 {
        self.groups.iter().map(|group| group.picks).sum()
    }
}

/// The owner and the storage position of each pick of the `rows`.
pub fn draw(rows: &[Row<'_>]) -> (Vec<u64>, Vec<u64>) {
    let (mut owners, mut positions) = (Vec::new(), Vec::new());
    for row in rows {
        for group in &row.groups {
            positions.extend(group.draw().iter().map(|at| group.span.start() + at));
        }
        owners.resize(positions.len(), row.owner);
    }
    (owners, positions)
}

impl Group<'_> {
    /// The offsets of the picks within the span.
    fn draw(&self) -> Vec<u64> {
        let (k, len) = (self.picks, self.span.num_eligible());
        if let Some(mut ranks) = self.ranks.clone() {
            ranks.sort_unstable();
            let mut offsets = Vec::from_iter(ranks[..k as usize].iter().map(|&(_, at)| at));
            offsets.sort_unstable();
            return offsets;
        }
        let nth = |number| self.span.nth_eligible(number);
        match (self.weights, self.repeats) {
            (_, false) if k == len => self.span.eligible().collect(),
            (None, true) => (0..k).map(|j| nth(self.key.at(j).below(len))).collect(),
            (None, false) => self.floyd(len).into_iter().map(nth).collect(),
            (Some(weights), true) => (0..k).map(|j| self.one_by_weight(weights, j)).collect(),
            (Some(weights), false) => self.distinct_by_weight(weights),
        }
    }

    fn floyd(&self, len: u64) -> Vec<u64> {
        let mut picked = HashSet::new();
        Vec::from_iter((0..self.picks).map(|j| {
            let top = len - self.picks + j;
            let drawn = self.key.at(j).below(top + 1);
            let number = if picked.contains(&drawn) { top } else { drawn };
            picked.insert(number);
            number
        }))
    }

    fn one_by_weight(&self, weights: Weights, j: u64) -> u64 {
        (0..self.attempts(weights, 1))
            .find_map(|round| self.attempt(weights, j + round * self.picks))
            .unwrap_or_else(|| self.complete(weights, self.key.at(j), Vec::new(), 1)[0])
    }

    fn distinct_by_weight(&self, weights: Weights) -> Vec<u64> {
        let mut picked = HashSet::new();
        let hits = (0..self.attempts(weights, self.picks))
            .filter_map(|attempt| self.attempt(weights, attempt))
            .filter(|&offset| picked.insert(offset))
            .take(self.picks as usize);
        self.complete(weights, self.key, hits.collect(), self.picks as usize)
    }

    fn attempts(&self, weights: Weights, picks: u64) -> u64 {
        let last = slice(&weights.table.sums)[(self.span.start() + self.span.len() - 1) as usize];
        weights::attempts(picks, self.span.len(), u64::from(last) - weights.base)
    }

    /// Adds picks to those that attempts have `found`, until there are `k`.
    fn complete(&self, weights: Weights, key: Key, found: Vec<u64>, k: usize) -> Vec<u64> {
        if found.len() == k {
            return found;
        }
        let (start, (span, excluded)) = (self.span.start(), self.span.positions());
        let mut positions = Vec::from_iter(found.iter().map(|offset| start + offset));
        positions.resize(k, 0);
        if weight_tree::draw(
            weights.table,
            (span, &excluded),
            key,
            &mut positions,
            found.len(),
        ) {
            return Vec::from_iter(positions.iter().map(|position| position - start));
        }
        let mut picked = HashSet::new();
        let all = found.into_iter().chain(self.race(weights, key));
        all.filter(|&offset| picked.insert(offset))
            .take(k)
            .collect()
    }

    fn race(&self, weights: Weights, key: Key) -> Vec<u64> {
        let mut offsets = Vec::from_iter(self.span.eligible());
        let time = |at| weights::finish_time(key, at, self.weight(weights, at));
        offsets.sort_by_cached_key(|&at| (time(at), at));
        offsets
    }

    fn attempt(&self, weights: Weights, attempt: u64) -> Option<u64> {
        let Weights { table, scale, base } = weights;
        let sums = &slice(&table.sums)[self.span.start() as usize..][..self.span.len() as usize];
        let draw = self.key.at(attempt);
        let unit = base + draw.below(u64::from(sums[sums.len() - 1]) - base);
        let hit = sums.partition_point(|&sum| u64::from(sum) <= unit) as u64;
        let last_unit = u64::from(sums[hit as usize]) == unit + 1;
        let stands = !last_unit || scale.accepts(self.weight(weights, hit), draw);
        (stands && !self.span.excludes(hit)).then_some(hit)
    }

    fn weight(&self, weights: Weights, offset: u64) -> f64 {
        (weights.table.weights).get((self.span.start() + offset) as usize)
    }
}
