//! Draws the negatives of one batch.

use std::collections::BTreeSet;
use std::sync::Arc;

use graph_core::weights::finish_time;
use graph_core::{Backend, Id, Key, Queue, Result, ensure};

use super::candidates::{Candidates, Eligible};
use super::given::GivenLists;
use super::true_pairs::TruePairs;
use super::{Amount, Negatives};
use crate::Graph;
use crate::seeds::SeedRules;
use crate::seeds::temporal::Period;

/// The sources and the destinations of a batch's pairs, each with the place in the batch of the
/// link that it belongs to. Negatives that share their link's source add only a destination.
pub type Ends<I> = [Vec<(I, usize)>; 2];

/// The most negatives in a batch, limited because their ends need local ids.
const MOST: usize = 1 << 30;

/// [`Negatives`], checked against a relation.
#[derive(Debug)]
pub struct NegativeSampler<I: Id> {
    amount: Amount,
    distinct: bool,
    per_seed: bool,
    cycles: bool,
    takes_earliest: bool,
    given: Option<Arc<dyn GivenLists>>,
    sources: Candidates,
    destinations: Candidates,
    avoided: Option<TruePairs<I>>,
}

/// One link of the batch.
#[derive(Clone, Copy)]
struct Link<I> {
    src: I,
    dst: I,
    /// The last time that its negatives may have.
    last: Option<u64>,
    /// The key of its negatives, if they must not depend on the rest of the batch.
    own_key: Option<Key>,
}

impl<I: Id> Link<I> {
    /// The key of its `nth` negative, which has this `place` among those of the batch.
    fn key(&self, nth: usize, place: usize, batch: Key) -> Key {
        (self.own_key).map_or(batch.at(place as u64), |key| key.at(nth as u64))
    }
}

impl Negatives {
    fn check(&self) -> Result<()> {
        let [src_weights, dst_weights] = self.weights.each_ref().map(Option::is_some);
        match self.amount {
            Amount::Binary(ratio) => {
                ensure!(
                    ratio.is_finite() && ratio >= 0.0,
                    BadOption,
                    "the ratio of negatives is {ratio}, but must be finite and not negative"
                );
                ensure!(
                    !self.distinct,
                    BadOption,
                    "distinct is an option of triplet negatives, which each link has a list of"
                );
            }
            Amount::Triplet(_) => ensure!(
                !src_weights,
                BadOption,
                "triplet negatives keep their link's source, so src_weights would be ignored"
            ),
        }
        ensure!(
            self.given.is_none() || !(dst_weights || self.filtered || self.distinct),
            BadOption,
            "given negatives are used as they are, so they cannot be weighted, filtered or distinct"
        );
        Ok(())
    }
}

impl<I: Id> NegativeSampler<I> {
    /// A sampler for this many `links` of the relation with this `number`.
    pub fn new<B: Backend>(
        queue: &mut impl Queue,
        graph: &Graph<B, I>,
        rules: &SeedRules,
        (number, links): (usize, usize),
        negatives: &Negatives,
    ) -> Result<Self> {
        negatives.check()?;
        let (relation, [src_weights, dst_weights]) = (&graph.relations[number], &negatives.weights);
        let candidates = |name, node_type: usize, weights: &Option<Arc<[f64]>>| {
            Candidates::new(
                name,
                &graph.node_types[node_type],
                graph.existing_nodes(node_type)?,
                weights.as_deref(),
                rules.temporal.is_some(),
            )
        };
        let given = match (&negatives.given, negatives.amount) {
            (Some(lists), Amount::Triplet(per_link)) => {
                Some(lists.checked([links, per_link], graph.node_types[relation.dst_type].count)?)
            }
            _ => None,
        };
        let known = negatives.known.clone().transpose()?;
        let avoided = || TruePairs::new(queue, graph, number, known.as_deref());
        Ok(Self {
            amount: negatives.amount,
            distinct: negatives.distinct,
            per_seed: rules.per_seed,
            cycles: negatives.cycles,
            takes_earliest: negatives.takes_earliest,
            given,
            sources: candidates("src_weights", relation.src_type, src_weights)?,
            destinations: candidates("dst_weights", relation.dst_type, dst_weights)?,
            avoided: negatives.filtered.then(avoided).transpose()?,
        })
    }

    /// The number of negatives in a batch of this many `links`.
    pub fn count(&self, links: usize) -> usize {
        match self.amount {
            Amount::Binary(ratio) => (links as f64 * ratio).ceil() as usize,
            Amount::Triplet(per_link) => links.saturating_mul(per_link),
        }
    }

    /// Appends the negatives of the links in `ends`, and returns whether each is valid. `inputs`
    /// gives the links' positions in the loader's list, and `periods` their time limits if the
    /// sampler is temporal.
    pub fn append(
        &self,
        ends: &mut Ends<I>,
        inputs: &[usize],
        periods: &[Period],
        key: Key,
    ) -> Result<Vec<bool>> {
        let count = self.count(inputs.len());
        ensure!(
            count <= MOST,
            Overflow,
            "a batch would have at least {count} negatives, but the limit is {MOST}"
        );
        // Each negative has two ends, and each end is stored three times: here, as a seed and as a
        // local id.
        graph_core::host::ensure_room(count * 2 * 48)?;
        let links = Vec::from_iter((0..inputs.len()).map(|at| {
            let (src, dst, period) = (ends[0][at].0, ends[1][at].0, periods.get(at));
            let cutoff = period.map_or(0, |period| period.cutoff.real().to_bits());
            Link {
                src,
                dst,
                last: period.map_or(Some(u64::MAX), |period| period.last),
                own_key: self
                    .per_seed
                    .then(|| key.at_list([src.bits(), dst.bits(), cutoff])),
            }
        }));
        // With the links in the key, requests that share a batch number get other negatives.
        let key = key.at_list(ends.iter().flatten().map(|(node, _)| node.bits()));
        Ok(match self.amount {
            Amount::Binary(_) => self.append_pairs(ends, &links, key),
            Amount::Triplet(_) => self.append_triplets(&mut ends[1], &links, inputs, key),
        })
    }

    fn append_pairs(&self, ends: &mut Ends<I>, links: &[Link<I>], key: Key) -> Vec<bool> {
        // Showing that no pair exists is slow, and also holds for every earlier cut-off.
        let mut none_until = None;
        let append = |place: usize| {
            let (at, nth) = (place % links.len(), place / links.len());
            let link = &links[at];
            let pair = (none_until < Some(link.last)).then(|| {
                let sources = self.eligible(&self.sources, link);
                let destinations = self.eligible(&self.destinations, link);
                self.pair(&sources, &destinations, link.key(nth, place, key))
            });
            let pair = pair.flatten();
            none_until = none_until.max(pair.is_none().then_some(link.last));
            let (src, dst) = pair.unwrap_or((link.src, link.dst));
            ends[0].push((src, at));
            ends[1].push((dst, at));
            pair.is_some()
        };
        (0..self.count(links.len())).map(append).collect()
    }

    fn append_triplets(
        &self,
        destinations: &mut Vec<(I, usize)>,
        links: &[Link<I>],
        inputs: &[usize],
        key: Key,
    ) -> Vec<bool> {
        let (per_link, count) = (self.count(1), self.count(links.len()));
        let mut valid = vec![false; count];
        destinations.resize(links.len() + count, (I::zeroed(), 0));
        for (at, (link, input)) in links.iter().zip(inputs).enumerate() {
            let place = |nth: usize| match self.cycles {
                true => nth * links.len() + at,
                false => at * per_link + nth,
            };
            let key = |nth: usize| link.key(nth, place(nth), key);
            let eligible = self.eligible(&self.destinations, link);
            let found = match &self.given {
                Some(lists) => {
                    let positions = (input * per_link..).take(per_link);
                    Vec::from_iter(positions.map(|it| lists.get(it).map(I::with_bits)))
                }
                None if self.distinct => {
                    let found = self.distinct_destinations(link, &eligible, key(0));
                    Vec::from_iter(found.into_iter().map(Some))
                }
                None => {
                    let draws =
                        (0..per_link).map(|nth| self.destination(link, &eligible, key(nth)));
                    Vec::from_iter(draws.take_while(Option::is_some))
                }
            };
            for nth in 0..per_link {
                let dst = found.get(nth).copied().flatten();
                destinations[links.len() + place(nth)] = (dst.unwrap_or(link.dst), at);
                valid[place(nth)] = dst.is_some();
            }
        }
        valid
    }

    fn eligible<'a>(&self, candidates: &'a Candidates, link: &Link<I>) -> Eligible<'a> {
        let earliest = self.takes_earliest.then(|| candidates.earliest_time());
        candidates.until(link.last.max(earliest.flatten()))
    }

    /// Whether `dst` may be the destination of a triplet negative of `link`.
    fn allows(&self, link: &Link<I>, dst: I) -> bool {
        match &self.avoided {
            Some(avoided) => dst != link.dst && !avoided.contains(link.src, dst),
            None => dst != link.dst || !self.distinct,
        }
    }

    /// Draws a destination for `link`, rejecting those that are not allowed. Once the rejections
    /// have cost about as much as listing the allowed destinations, it lists them and draws from the
    /// list, so that it always ends.
    fn destination(&self, link: &Link<I>, eligible: &Eligible<'_>, key: Key) -> Option<I> {
        let attempts = 1..=attempts(eligible.len) * u64::from(eligible.len > 0);
        let mut draws = attempts.map(|attempt| id(eligible.draw(key.at(attempt))));
        let listed = || eligible.draw_by(|dst| self.allows(link, id(dst)).into(), key.at(0));
        (draws.find(|&dst| self.allows(link, dst))).or_else(|| listed().map(id))
    }

    /// As [`destination`](Self::destination), for all of a link's negatives without a repeat. They
    /// are fewer if the allowed destinations are.
    fn distinct_destinations(&self, link: &Link<I>, eligible: &Eligible<'_>, key: Key) -> Vec<I> {
        let (wanted, mut taken) = (self.count(1), BTreeSet::new());
        let attempts = (attempts(eligible.len) + 2 * wanted as u64) * u64::from(eligible.len > 0);
        let mut is_new = |&dst: &usize| self.allows(link, id(dst)) && taken.insert(dst);
        let draws = (1..=attempts).map(|attempt| eligible.draw(key.at(attempt)));
        let mut found = Vec::from_iter(draws.filter(&mut is_new).take(wanted));
        if found.len() < wanted {
            // The order of an exponential race is that of drawing one by one.
            let finish = |dst| {
                (
                    finish_time(key.at(0), dst as u64, eligible.weight(dst)),
                    dst,
                )
            };
            let mut race = Vec::from_iter(eligible.nodes().map(finish));
            race.sort_unstable();
            let rest = race.into_iter().map(|(_, dst)| dst).filter(is_new);
            found.extend(rest.take(wanted - found.len()));
        }
        found.into_iter().map(id).collect()
    }

    /// As [`destination`](Self::destination), but draws both ends. Listing the allowed pairs costs
    /// a pass over the true ones.
    fn pair(
        &self,
        sources: &Eligible<'_>,
        destinations: &Eligible<'_>,
        key: Key,
    ) -> Option<(I, I)> {
        if sources.len == 0 || destinations.len == 0 {
            return None;
        }
        let draw = |key: Key| {
            (
                id(sources.draw(key.at(1))),
                id(destinations.draw(key.at(2))),
            )
        };
        let Some(avoided) = &self.avoided else {
            return Some(draw(key.at(1)));
        };
        let listed = || {
            let (key, free_weight) = (key.at(0), |dst| avoided.free_weight(sources, id(dst)));
            let dst = id(destinations.draw_by(free_weight, key.at(1))?);
            let src = sources.draw_by(|src| (!avoided.contains(id(src), dst)).into(), key.at(2))?;
            Some((id(src), dst))
        };
        let mut draws = (1..=attempts(avoided.len())).map(|attempt| draw(key.at(attempt)));
        (draws.find(|&(src, dst)| !avoided.contains(src, dst))).or_else(listed)
    }
}

fn attempts(listing_cost: usize) -> u64 {
    32 + listing_cost as u64 / 4
}

fn id<I: Id>(node: usize) -> I {
    I::with_bits(node as u64)
}
