//! A brute-force search over plain edge lists, which shares no code with the library.
//!
//! It retraces a batch hop by hop. A row whose picks are determined (all neighbours, a fanout that
//! covers them, or the latest k) must equal what the search finds. Any other row must have its
//! exact quota of eligible edges. All else in the batch follows from the picks, and must be equal.

mod seeds;

use std::collections::{HashMap, HashSet};

use graph_sampling::{Exclude, Layout, Subgraph};

use crate::case::{Case, feature_row};
use crate::sample::{Edge, Sample};

pub struct Model<'a> {
    case: &'a Case,
    /// For each relation and destination, the edges in storage order.
    incoming: Vec<HashMap<u32, Vec<usize>>>,
    /// For each relation, whether it is its own reverse.
    is_symmetric: Vec<bool>,
}

/// A node of a batch, and in disjoint mode the number of the seed that it belongs to.
type Instance = (u32, Option<u32>);

/// What the search knows of one batch.
#[derive(Default)]
struct Search {
    /// For each type.
    nodes: Vec<Vec<Instance>>,
    local_ids: HashMap<(usize, Instance), u32>,
    /// For each seed, if the sampler is temporal.
    cutoffs: Vec<i64>,
    /// For each seed of a disjoint batch of links, the link that it belongs to.
    links: Vec<usize>,
    /// Relations and edge ids: for each of those seeds, or else once for all.
    excluded: Vec<HashSet<(usize, usize)>>,
}

impl Search {
    fn add(&mut self, node_type: usize, instance: Instance) -> u32 {
        self.nodes[node_type].push(instance);
        let last = self.nodes[node_type].len() as u32 - 1;
        *self.local_ids.entry((node_type, instance)).or_insert(last)
    }

    fn find(&self, node_type: usize, instance: Instance) -> Option<u32> {
        self.local_ids.get(&(node_type, instance)).copied()
    }
}

impl<'a> Model<'a> {
    pub fn new(case: &'a Case) -> Self {
        let incoming = case.relations.iter().map(|relation| {
            let mut rows = HashMap::<_, Vec<_>>::new();
            for edge in 0..relation.pairs.len() {
                rows.entry(relation.pairs[edge].1).or_default().push(edge);
            }
            rows
        });
        let incoming = incoming.collect();
        let is_symmetric = Vec::from_iter(case.relations.iter().map(|it| it.is_reverse_of(it)));
        Self {
            case,
            incoming,
            is_symmetric,
        }
    }

    pub fn check(&self, sample: &Sample) {
        let case = self.case;
        assert_eq!(sample.nodes.len(), case.types.len());
        assert_eq!(sample.relations.len(), case.relations.len());
        let mut search = self.start(sample);
        search.excluded = match search.links.is_empty() {
            true => vec![self.excluded(&sample.inputs)],
            false => Vec::from_iter(search.links.iter().map(|&link| self.excluded(&[link]))),
        };
        let counts = self.retrace(sample, &mut search);
        for (number, nodes) in sample.nodes.iter().enumerate() {
            let (ids, seeds): (Vec<_>, Vec<_>) = search.nodes[number].iter().copied().unzip();
            assert_eq!(nodes.ids, ids, "the nodes of type {number}");
            let seeds = self
                .is_disjoint()
                .then(|| seeds.into_iter().flatten().collect());
            assert_eq!(nodes.seed_numbers, seeds);
            assert!(
                nodes
                    .counts
                    .iter()
                    .eq(counts.iter().map(|counts| &counts[number]))
            );
            assert_eq!(
                nodes.features,
                self.rows(number, ids.into_iter().map(u64::from))
            );
        }
        for (number, relation) in sample.relations.iter().enumerate() {
            let edges = self.subgraph(sample, &search, number);
            assert_eq!(relation.edges, edges, "the edges of relation {number}");
            assert_eq!(relation.features, self.rows(number, relation.ids()));
        }
        let inputs = sample.inputs.iter().map(|&input| input as u64);
        assert_eq!(sample.labels, self.rows(0, inputs));
    }

    /// Returns the number of nodes of each type before each hop and after the last.
    fn retrace(&self, sample: &Sample, search: &mut Search) -> Vec<Vec<usize>> {
        let sizes = |search: &Search| Vec::from_iter(search.nodes.iter().map(Vec::len));
        let (mut counts, num_hops) = (vec![sizes(search)], self.case.relations[0].fanouts.len());
        assert!(sample.relations.iter().all(|r| r.hops.len() == num_hops));
        for hop in 0..num_hops {
            for (number, relation) in self.case.relations.iter().enumerate() {
                let ([src_type, dst_type], block) =
                    (relation.types, &sample.relations[number].hops[hop]);
                let only_new = self.case.layout == Layout::Subgraph && hop > 0;
                let first = if only_new {
                    counts[hop - 1][dst_type]
                } else {
                    0
                };
                assert_eq!(block.rows, first..counts[hop][dst_type]);
                assert_eq!(block.offsets.len(), block.rows.len() + 1);
                assert_eq!(block.offsets[0], 0);
                assert_eq!(block.offsets[block.rows.len()], block.edges.len() as u64);
                for (row, picks) in block.rows.clone().zip(block.picks()) {
                    let instance = search.nodes[dst_type][row];
                    self.check_row(
                        self.eligible(search, number, instance),
                        (number, hop),
                        picks,
                    );
                    for &(src, dst, edge) in picks {
                        let source = (relation.pairs[edge as usize].0, instance.1);
                        let known = search.find(src_type, source);
                        let local = known.unwrap_or_else(|| search.add(src_type, source));
                        assert_eq!((src, dst), (local, row as u32));
                    }
                }
            }
            counts.push(sizes(search));
        }
        counts
    }

    fn check_row(&self, eligible: Vec<usize>, (number, hop): (usize, usize), picks: &[Edge]) {
        let fanout = usize::try_from(self.case.relations[number].fanouts[hop]).ok();
        let mut rest = picks;
        for mut group in eligible.chunk_by(|&a, &b| self.group(number, a) == self.group(number, b))
        {
            let is_timed = self.time(number, group[0]).is_some();
            if is_timed && self.case.clock.is_some_and(|clock| clock.latest) {
                group = &group[group.len().saturating_sub(fanout.unwrap_or(usize::MAX))..];
            }
            let repeats = self.case.replace && fanout.is_some();
            let most = if repeats { usize::MAX } else { group.len() };
            let quota = fanout.unwrap_or(most).min(most);
            let picked = rest
                .split_off(..quota)
                .expect("a row is short of its quota");
            let picked = Vec::from_iter(picked.iter().map(|edge| edge.2 as usize));
            if !repeats && quota == group.len() {
                assert_eq!(picked, group, "relation {number} in hop {hop}");
            }
            assert!(
                picked.iter().all(|edge| group.contains(edge)),
                "{picked:?} of {group:?}"
            );
            assert!(repeats || HashSet::<_>::from_iter(&picked).len() == quota);
        }
        assert_eq!(rest, [], "picks beyond the quota of {eligible:?}");
    }

    /// The edges of a relation that this instance of a node may pick, by edge type and time.
    fn eligible(&self, search: &Search, number: usize, (node, seed): Instance) -> Vec<usize> {
        let relation = &self.case.relations[number];
        let is_visible = |edge| {
            let (Some(clock), Some(time)) = (self.case.clock, self.time(number, edge)) else {
                return true;
            };
            let cutoff = search.cutoffs[seed.unwrap() as usize];
            let earliest = clock
                .window
                .map_or(i64::MIN, |window| cutoff.saturating_sub(window));
            earliest <= time && self.is_in_time(time, cutoff)
        };
        let own_list = seed.filter(|_| !search.links.is_empty());
        let excluded = &search.excluded[own_list.unwrap_or(0) as usize];
        let mut edges = self.incoming[number]
            .get(&node)
            .cloned()
            .unwrap_or_default();
        edges.retain(|&edge| {
            (relation.weights.as_ref()).is_none_or(|weights| weights[edge] > 0.0)
                && relation.mask.as_ref().is_none_or(|mask| mask[edge])
                && !excluded.contains(&(number, edge))
                && is_visible(edge)
        });
        edges.sort_by_key(|&edge| (self.group(number, edge), self.time(number, edge)));
        edges
    }

    fn subgraph(&self, sample: &Sample, search: &Search, number: usize) -> Vec<Edge> {
        let relation = &self.case.relations[number];
        let sampled = |number: usize| {
            let hops = sample.relations[number].hops.iter();
            hops.flat_map(|hop| hop.edges.iter().copied())
        };
        match self.case.subgraph {
            Subgraph::Bidirectional => {
                let turned = sampled(self.reverse(number)).map(|(src, dst, id)| (dst, src, id));
                let (both, mut seen) = (sampled(number).chain(turned), HashSet::new());
                both.filter(|&(src, dst, _)| seen.insert((src, dst)))
                    .collect()
            }
            Subgraph::Induced => {
                let mut edges = Vec::new();
                for (dst, &instance) in (0..).zip(&search.nodes[relation.types[1]]) {
                    for edge in self.eligible(search, number, instance) {
                        let src =
                            search.find(relation.types[0], (relation.pairs[edge].0, instance.1));
                        edges.extend(src.map(|src| (src, dst, edge as u64)));
                    }
                }
                edges
            }
            _ => sampled(number).collect(),
        }
    }

    fn excluded(&self, inputs: &[usize]) -> HashSet<(usize, usize)> {
        let mut excluded = HashSet::new();
        let Some(links) = self
            .case
            .links
            .as_ref()
            .filter(|l| l.exclude != Exclude::Nothing)
        else {
            return excluded;
        };
        for &link in inputs {
            let (src, dst) = links.pairs[link];
            let edge = links.edges.as_ref().map(|edges| edges[link] as usize);
            let own_time = |(number, edge): (usize, usize)| {
                Some(self.case.relations[number].times.as_ref()?[edge])
            };
            let cutoff = self
                .case
                .clock
                .and(self.case.cutoffs.as_ref())
                .map(|it| it[link]);
            let now = edge
                .and_then(|edge| own_time((links.relation, edge)))
                .or(cutoff);
            let is_no_history = |&edge: &(usize, usize)| {
                cutoff.is_none() || own_time(edge).is_none_or(|time| Some(time) >= now)
            };
            match edge {
                Some(edge) => excluded.extend([(links.relation, edge)]),
                None => {
                    excluded.extend(self.between(links.relation, src, dst).filter(is_no_history));
                }
            }
            if links.exclude == Exclude::TargetsAndReverses {
                let (own, reverse) = (links.relation, self.reverse(links.relation));
                let mut reverses = vec![(reverse, dst, src)];
                if reverse != own && self.is_symmetric[own] {
                    reverses.extend([(own, dst, src), (reverse, src, dst)]);
                }
                let reverses = reverses
                    .into_iter()
                    .flat_map(|(r, from, to)| self.between(r, from, to));
                excluded.extend(reverses.filter(is_no_history));
            }
        }
        excluded
    }

    /// The edges of a relation from `src` to `dst`, each with that relation's number.
    fn between(&self, number: usize, src: u32, dst: u32) -> impl Iterator<Item = (usize, usize)> {
        let row = self.incoming[number].get(&dst).into_iter().flatten();
        let edges = row.filter(move |&&edge| self.case.relations[number].pairs[edge].0 == src);
        edges.map(move |&edge| (number, edge))
    }

    fn reverse(&self, number: usize) -> usize {
        let relations = &self.case.relations;
        let later = relations.iter().position(|r| r.reverse_of == Some(number));
        relations[number].reverse_of.or(later).unwrap_or(number)
    }

    fn group(&self, number: usize, edge: usize) -> u8 {
        let groups = self.case.relations[number].groups.as_ref();
        groups.map_or(0, |groups| groups[edge])
    }

    fn time(&self, number: usize, edge: usize) -> Option<i64> {
        let relation = &self.case.relations[number];
        let own = relation.times.as_ref().map(|times| times[edge]);
        own.max(self.node_time(relation.types[0], relation.pairs[edge].0))
    }

    fn node_time(&self, node_type: usize, node: u32) -> Option<i64> {
        Some(self.case.types[node_type].times.as_ref()?[node as usize])
    }

    fn is_in_time(&self, time: i64, cutoff: i64) -> bool {
        time < cutoff || time == cutoff && !self.case.clock.unwrap().strict
    }

    fn is_disjoint(&self) -> bool {
        self.case.disjoint || self.case.clock.is_some()
    }

    fn rows(&self, owner: usize, ids: impl IntoIterator<Item = u64>) -> Option<Vec<u64>> {
        let values = ids.into_iter().flat_map(|id| feature_row(owner, id));
        self.case.features.then(|| values.collect())
    }
}
