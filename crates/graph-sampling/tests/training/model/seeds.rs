//! The seeds that a batch must start from, given its inputs and the negatives that it drew.

use super::{Model, Search};
use crate::case::Links;
use crate::sample::Sample;

/// A node type, a node, perhaps a cut-off, and in a disjoint batch of links its link.
type Seed = (usize, u32, Option<i64>, Option<usize>);

impl Model<'_> {
    pub(super) fn start(&self, sample: &Sample) -> Search {
        let mut seeds = match &self.case.links {
            Some(links) => self.link_seeds(links, sample),
            None => self.node_seeds(sample),
        };
        seeds.sort_by_key(|seed| seed.0);
        let mut search = Search {
            nodes: vec![Vec::new(); self.case.types.len()],
            ..Search::default()
        };
        for (number, (node_type, node, cutoff, link)) in (0..).zip(seeds) {
            search.add(node_type, (node, self.is_disjoint().then_some(number)));
            search.cutoffs.extend(cutoff);
            search.links.extend(link);
        }
        search
    }

    fn cutoff(&self, input: usize) -> Option<i64> {
        self.case.cutoffs.as_ref().map(|cutoffs| cutoffs[input])
    }

    fn node_seeds(&self, sample: &Sample) -> Vec<Seed> {
        let lists = self.case.seeds.iter();
        let all = Vec::from_iter(lists.flat_map(|(t, ids)| ids.iter().map(move |&id| (*t, id))));
        let seeds = Vec::from_iter(sample.inputs.iter().map(|&input| {
            let (node_type, node) = all[input];
            (
                node_type,
                node,
                self.cutoff(input).or(self.node_time(node_type, node)),
                None,
            )
        }));
        assert!(
            seeds.is_sorted_by_key(|seed| seed.0),
            "inputs are not in the seeds' order"
        );
        assert_eq!(sample.pairs, None);
        seeds
    }

    fn link_seeds(&self, links: &Links, sample: &Sample) -> Vec<Seed> {
        let (types, inputs) = (self.case.relations[links.relation].types, &sample.inputs);
        let draws = links.negatives.clone().unwrap_or_default();
        let negatives = sample.negatives(types);
        assert_eq!(
            negatives.len(),
            (inputs.len() as f64 * draws.amount).ceil() as usize
        );

        // Each pair with its link, and which of the batch's sources it uses.
        let positives = inputs.iter().enumerate();
        let mut pairs = Vec::from_iter(positives.map(|(at, &link)| (links.pairs[link], link, at)));
        for (number, pair) in negatives.into_iter().enumerate() {
            let (at, source) = match draws.triplet {
                true => (
                    number / draws.amount as usize,
                    number / draws.amount as usize,
                ),
                false => (number % inputs.len(), pairs.len()),
            };
            assert!(
                self.is_negative(pair, inputs[at])
                    || pair == links.pairs[inputs[at]] && self.negatives(inputs[at]).is_empty(),
                "{pair:?} for link {}",
                inputs[at]
            );
            pairs.push((pair, inputs[at], source));
        }
        let own_source = pairs.iter().enumerate().filter(|(at, pair)| pair.2 == *at);
        let seed = |node_type, node, link| {
            (
                node_type,
                node,
                self.cutoff(link),
                self.is_disjoint().then_some(link),
            )
        };
        let mut seeds =
            Vec::from_iter(own_source.map(|(_, &((src, _), link, _))| seed(types[0], src, link)));
        let first_dst = if types[0] == types[1] { seeds.len() } else { 0 };
        seeds.extend(
            pairs
                .iter()
                .map(|&((_, dst), link, _)| seed(types[1], dst, link)),
        );
        if !self.is_disjoint() {
            seeds.sort_unstable();
            seeds.dedup();
        }
        let shared = |side: usize, node| {
            let of_type = seeds.iter().filter(|seed| seed.0 == types[side]);
            of_type.take_while(|seed| seed.1 != node).count()
        };
        let local = pairs
            .iter()
            .enumerate()
            .map(|(at, &((src, dst), _, source))| match self.is_disjoint() {
                true => (source as u32, (first_dst + at) as u32),
                false => (shared(0, src) as u32, shared(1, dst) as u32),
            });
        assert_eq!(sample.pairs, Some(local.collect()));
        seeds
    }

    /// For each pair of the sample, whether it is a link or a negative that exists.
    pub fn valid_pairs(&self, sample: &Sample) -> Vec<bool> {
        let (Some(links), inputs) = (&self.case.links, &sample.inputs) else {
            return Vec::new();
        };
        let draws = links.negatives.clone().unwrap_or_default();
        let negatives = sample.negatives(self.case.relations[links.relation].types);
        let exists = negatives
            .into_iter()
            .enumerate()
            .map(|(number, pair)| match draws.triplet {
                true => self.is_negative(pair, inputs[number / draws.amount as usize]),
                false => self.is_negative(pair, inputs[number % inputs.len()]),
            });
        inputs.iter().map(|_| true).chain(exists).collect()
    }

    /// Whether this pair may be drawn as a negative with the cut-off of `link`.
    pub fn is_negative(&self, (src, dst): (u32, u32), link: usize) -> bool {
        let links = self.case.links.as_ref().unwrap();
        let draws = links.negatives.as_ref().unwrap();
        let can_draw = |side: usize, node: u32| {
            let time = self.node_time(self.case.relations[links.relation].types[side], node);
            (draws.weights[side].as_ref()).is_none_or(|weights| weights[node as usize] > 0.0)
                && (time.zip(self.cutoff(link))).is_none_or(|(time, at)| self.is_in_time(time, at))
        };
        let src_fits = match draws.triplet {
            true => src == links.pairs[link].0,
            false => can_draw(0, src),
        };
        let is_edge = || self.between(links.relation, src, dst).next().is_some();
        let is_own = draws.triplet && dst == links.pairs[link].1;
        src_fits && can_draw(1, dst) && !(draws.filtered && (is_own || is_edge()))
    }

    /// Every pair that may be drawn with the cut-off of `link`.
    pub fn negatives(&self, link: usize) -> Vec<(u32, u32)> {
        let relation = &self.case.relations[self.case.links.as_ref().unwrap().relation];
        let [sources, destinations] = relation.types.map(|t| self.case.types[t].count as u32);
        let pairs = (0..sources).flat_map(|src| (0..destinations).map(move |dst| (src, dst)));
        pairs.filter(|&pair| self.is_negative(pair, link)).collect()
    }
}
