//! The draws of [`Pick`] and [`Rule`], sentence by sentence.

use std::collections::HashSet;
use std::ops::Range;

use graph_core::weights::{self, Scale, WeightTable};
use graph_core::{ALL, Id, Key, MAX_FANOUT_WITH_REPLACEMENT, Pick, Rule, bias};

use super::{exact, runs_up_to, slice};

/// A row of the frontier, and what it is to draw.
pub struct Row<'a> {
    /// Its position in the frontier's list.
    pub owner: u64,
    groups: Vec<Group<'a>>,
}

struct Group<'a> {
    entries: Range<u64>,
    picks: u64,
    repeats: bool,
    key: Key,
    weights: Option<(&'a WeightTable, Scale)>,
}

/// Works out every row's number of picks, so that an impossible total is refused before drawing.
pub fn plan<'a, I: Id>(pick: &Pick<'a, I>) -> Vec<Row<'a>> {
    let (start, end) = (exact(pick.frontier.start), exact(pick.frontier.end));
    assert!(start <= end && end - start <= pick.frontier.bound);
    assert!(end as u64 <= I::LARGEST.saturating_add(1));
    assert!(!pick.fanouts.is_empty());
    let allowed = |&fanout: &u64| fanout == ALL || fanout <= MAX_FANOUT_WITH_REPLACEMENT;
    assert!(!pick.replace || pick.fanouts.iter().all(allowed));
    let rows = (0..).zip(&pick.frontier.ids.host()[..end]).skip(start);
    rows.map(|(owner, row)| Row {
        owner,
        groups: groups(pick, owner, row.bits() as usize),
    })
    .collect()
}

fn groups<'a, I: Id>(pick: &Pick<'a, I>, owner: u64, row: usize) -> Vec<Group<'a>> {
    let (offsets, count) = (slice(pick.offsets), pick.groups());
    let key = |group: usize| pick.key.at(owner * count as u64 + group as u64);
    if let Rule::Biased { tag_offsets, bias } = pick.rule {
        let &[fanout] = pick.fanouts else {
            panic!("a biased row has one fanout");
        };
        assert!(!bias.is_empty() && bias.iter().all(|&b| b >= 0.0 && b.is_finite()));
        let cuts = &slice(tag_offsets)[row * (count + 1)..][..count + 1];
        assert!(runs_up_to(cuts, offsets[row + 1] - offsets[row]));
        let mut shares = vec![0; count];
        let row_key = pick.key.at(u64::MAX - 1).at(owner);
        bias::share(cuts, bias, fanout, pick.replace, row_key, &mut shares);
        return Vec::from_iter((0..count).map(|tag| Group {
            entries: offsets[row] + cuts[tag]..offsets[row] + cuts[tag + 1],
            picks: shares[tag],
            repeats: pick.repeats(fanout),
            key: key(tag),
            weights: None,
        }));
    }
    Vec::from_iter((0..count).map(|group| {
        let (index, fanout) = (row * count + group, pick.fanouts[group]);
        Group {
            entries: offsets[index]..offsets[index + 1],
            picks: pick.quota(fanout, offsets[index + 1] - offsets[index]),
            repeats: pick.repeats(fanout),
            key: key(group),
            weights: match pick.rule {
                Rule::Weighted(table) => Some((table, Scale::new(slice(&table.exponents)[index]))),
                _ => None,
            },
        }
    }))
}

impl Row<'_> {
    pub fn picks(&self) -> u64 {
        self.groups.iter().map(|group| group.picks).sum()
    }

    /// The storage positions of the picks.
    pub fn draw(&self) -> Vec<u64> {
        let mut positions = Vec::new();
        for group in &self.groups {
            positions.extend(group.draw().iter().map(|at| group.entries.start + at));
        }
        positions
    }
}

impl Group<'_> {
    fn len(&self) -> u64 {
        self.entries.end - self.entries.start
    }

    /// The offsets of the picks within the group.
    fn draw(&self) -> Vec<u64> {
        let (k, len) = (self.picks, self.len());
        match (self.weights, self.repeats) {
            (_, false) if k == len => (0..len).collect(),
            (None, true) => (0..k).map(|j| self.key.at(j).below(len)).collect(),
            (None, false) => self.floyd(),
            (Some((table, scale)), true) => {
                let first_hit = |j| (0..).find_map(|n| self.attempt(table, scale, j + n * k));
                (0..k).filter_map(first_hit).collect()
            }
            (Some((table, scale)), false) => self.distinct_by_weight(table, scale),
        }
    }

    fn floyd(&self) -> Vec<u64> {
        let mut picked = HashSet::new();
        Vec::from_iter((0..self.picks).map(|j| {
            let top = self.len() - self.picks + j;
            let drawn = self.key.at(j).below(top + 1);
            let offset = if picked.contains(&drawn) { top } else { drawn };
            picked.insert(offset);
            offset
        }))
    }

    fn distinct_by_weight(&self, table: &WeightTable, scale: Scale) -> Vec<u64> {
        let (k, mut picked) = (self.picks as usize, HashSet::new());
        let mut offsets: Vec<u64> = (0..weights::attempts(self.picks, self.len()))
            .filter_map(|attempt| self.attempt(table, scale, attempt))
            .filter(|&offset| picked.insert(offset))
            .take(k)
            .collect();
        if offsets.len() < k {
            let mut rest = Vec::from_iter((0..self.len()).filter(|at| !picked.contains(at)));
            let time = |at| weights::finish_time(self.key, at, self.weight(table, at));
            rest.sort_by_cached_key(|&at| (time(at), at));
            offsets.extend(&rest[..k - offsets.len()]);
        }
        offsets
    }

    fn attempt(&self, table: &WeightTable, scale: Scale, attempt: u64) -> Option<u64> {
        let sums = &slice(&table.sums)[self.entries.start as usize..self.entries.end as usize];
        let draw = self.key.at(attempt);
        let unit = draw.below(sums[sums.len() - 1].into());
        let hit = sums.partition_point(|&sum| u64::from(sum) <= unit);
        let last_unit = u64::from(sums[hit]) == unit + 1;
        let stands = !last_unit || scale.accepts(self.weight(table, hit as u64), draw);
        stands.then_some(hit as u64)
    }

    fn weight(&self, table: &WeightTable, offset: u64) -> f64 {
        table.weights.get((self.entries.start + offset) as usize)
    }
}
