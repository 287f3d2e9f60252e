//! Negative sampling: drawing the pairs of nodes that a link predictor learns to score low.

use std::sync::Arc;

use graph_core::{Backend, Float, Id, Key, Queue, Result, ensure, error};

use super::candidates::{Candidates, Eligible};
use super::temporal::Period;
use crate::Graph;
use crate::graph::{Listed, PairIndex};

/// The sources and the destinations of a batch's pairs, each with the place in the batch of the
/// link that it belongs to. Negatives that share their link's source add only a destination.
pub(super) type Ends<I> = [Vec<(I, usize)>; 2];

/// The most negatives in a batch, limited because their ends need local ids.
const MOST: usize = 1 << 30;

/// How to draw the negative pairs of a batch, for
/// [`LinkSeeds::negatives`](crate::LinkSeeds::negatives).
///
/// Negatives are drawn independently, and anew in each epoch. With a temporal sampler and node
/// times, no node later than the cut-off is drawn. If the node count was inferred from a file, ids
/// that occur in no edge are not drawn either. A batch for which no pair can be drawn is a
/// `BadOption` error.
#[derive(Clone, Debug)]
pub struct Negatives {
    amount: Amount,
    /// The node weights for drawing sources and for drawing destinations.
    weights: [Option<Arc<[f64]>>; 2],
    filtered: bool,
    as_in_pyg: bool,
}

#[derive(Clone, Copy, Debug)]
enum Amount {
    Binary(f64),
    Triplet(usize),
}

impl Negatives {
    /// `ceil(ratio * links)` pairs per batch, with both ends drawn. Negative `j` has the cut-off of
    /// link `j % links`.
    pub fn binary(ratio: f64) -> Self {
        Self::new(Amount::Binary(ratio))
    }

    /// `per_link` pairs for each link, which keep the link's source and cut-off and have a drawn
    /// destination. The negatives of one link are listed together.
    pub fn triplet(per_link: usize) -> Self {
        Self::new(Amount::Triplet(per_link))
    }

    fn new(amount: Amount) -> Self {
        Self {
            amount,
            weights: [None, None],
            filtered: false,
            as_in_pyg: false,
        }
    }

    /// Draws sources in proportion to a weight per node. Only binary negatives draw sources.
    #[must_use]
    pub fn src_weights<W: Float>(self, weights: &[W]) -> Self {
        self.weighted(0, weights)
    }

    /// Draws destinations in proportion to a weight per node.
    #[must_use]
    pub fn dst_weights<W: Float>(self, weights: &[W]) -> Self {
        self.weighted(1, weights)
    }

    /// Sets whether to avoid pairs that are real edges of the relation, whatever their time and
    /// even if they are masked. The other pairs keep their relative probabilities.
    #[must_use]
    pub fn filtered(self, filtered: bool) -> Self {
        Self { filtered, ..self }
    }

    /// Sets whether to follow two rules of PyG's loader, for its drop-in replacement. Triplet
    /// negative `j` belongs to link `j % links`, and a link that is earlier than every node gets
    /// the earliest nodes as negatives.
    #[doc(hidden)]
    #[must_use]
    pub fn as_in_pyg(self, as_in_pyg: bool) -> Self {
        Self { as_in_pyg, ..self }
    }

    fn weighted<W: Float>(mut self, side: usize, weights: &[W]) -> Self {
        self.weights[side] = Some(weights.iter().map(|&weight| weight.into()).collect());
        self
    }
}

/// [`Negatives`], checked against a relation.
#[derive(Debug)]
pub(super) struct NegativeSampler<I: Id> {
    amount: Amount,
    as_in_pyg: bool,
    sources: Candidates,
    destinations: Candidates,
    /// The pairs to avoid.
    edges: Option<Arc<PairIndex<I>>>,
}

impl<I: Id> NegativeSampler<I> {
    pub fn new<B: Backend>(
        queue: &mut impl Queue,
        graph: &Graph<B, I>,
        is_temporal: bool,
        relation: usize,
        negatives: &Negatives,
    ) -> Result<Self> {
        let (relation, [src_weights, dst_weights]) =
            (&graph.relations[relation], &negatives.weights);
        match negatives.amount {
            Amount::Binary(ratio) => ensure!(
                ratio.is_finite() && ratio >= 0.0,
                BadOption,
                "the ratio of negatives is {ratio}, but must be finite and not negative"
            ),
            Amount::Triplet(_) => ensure!(
                src_weights.is_none(),
                BadOption,
                "triplet negatives keep their link's source, so src_weights would be ignored"
            ),
        }
        let candidates = |name, node_type: usize, weights: &Option<Arc<[f64]>>| {
            Candidates::new(
                name,
                &graph.node_types[node_type],
                graph.existing_nodes(node_type)?,
                weights.as_deref(),
                is_temporal,
            )
        };
        Ok(Self {
            amount: negatives.amount,
            as_in_pyg: negatives.as_in_pyg,
            sources: candidates("src_weights", relation.src_type, src_weights)?,
            destinations: candidates("dst_weights", relation.dst_type, dst_weights)?,
            edges: negatives
                .filtered
                .then(|| relation.pair_index(queue, Listed::All))
                .transpose()?,
        })
    }

    /// The number of negatives in a batch of this many `links`.
    pub fn count(&self, links: usize) -> usize {
        match self.amount {
            Amount::Binary(ratio) => (links as f64 * ratio).ceil() as usize,
            Amount::Triplet(per_link) => links.saturating_mul(per_link),
        }
    }

    /// Appends the negatives of the links whose ends are in `sources` and `destinations`. `inputs`
    /// gives the links' positions in the loader's list, and `periods` their time limits if the
    /// sampler is temporal.
    pub fn append(
        &self,
        [sources, destinations]: &mut Ends<I>,
        inputs: &[usize],
        periods: &[Period],
        key: Key,
    ) -> Result<()> {
        let links = sources.len();
        let count = self.count(links);
        ensure!(
            count <= MOST,
            Overflow,
            "a batch would have at least {count} negatives, but the limit is {MOST}"
        );
        // Each negative has two ends, and each end is stored three times: here, as a seed and as a
        // local id.
        graph_core::host::ensure_room(count * 2 * 48)?;
        for negative in 0..count {
            let (src, link) = match self.amount {
                Amount::Triplet(per_link) if !self.as_in_pyg => sources[negative / per_link],
                _ => sources[negative % links],
            };
            let last = periods
                .get(link)
                .map_or(Some(u64::MAX), |period| period.last);
            let eligible = self.eligible(&self.destinations, last);
            let key = key.at(negative as u64);
            let dst = match self.amount {
                Amount::Triplet(_) => self.destination(src, &eligible, key),
                Amount::Binary(_) => self
                    .pair(&self.eligible(&self.sources, last), &eligible, key)
                    .map(|(src, dst)| {
                        sources.push((src, link));
                        dst
                    }),
            };
            let none = || {
                error!(
                    BadOption,
                    "no negative exists for link {}: every pair is a real edge, has a weight of 0 or is later than its cut-off",
                    inputs[link]
                )
            };
            destinations.push((dst.ok_or_else(none)?, link));
        }
        Ok(())
    }

    fn eligible<'a>(&self, candidates: &'a Candidates, last: Option<u64>) -> Eligible<'a> {
        let earliest = self.as_in_pyg.then(|| candidates.earliest_time());
        candidates.until(last.max(earliest.flatten()))
    }

    fn is_free(&self, src: I, dst: I) -> bool {
        self.edges
            .as_ref()
            .is_none_or(|edges| !edges.contains(src, dst))
    }

    /// Draws a destination for `src`, rejecting real edges if negatives are filtered. Once the
    /// rejections have cost about as much as listing the allowed destinations, it lists them and
    /// draws from the list, so that it always ends.
    fn destination(&self, src: I, eligible: &Eligible<'_>, key: Key) -> Option<I> {
        let attempts = if eligible.len == 0 {
            0
        } else {
            attempts(eligible.len)
        };
        let mut draws = (1..=attempts).map(|attempt| id(eligible.draw(key.at(attempt))));
        let listed = || {
            eligible
                .draw_by(|dst| self.is_free(src, id(dst)).into(), key.at(0))
                .map(id)
        };
        draws.find(|&dst| self.is_free(src, dst)).or_else(listed)
    }

    /// As [`destination`](Self::destination), but draws both ends. Listing the allowed pairs costs
    /// a pass over the edges.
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
        let Some(edges) = &self.edges else {
            return Some(draw(key.at(1)));
        };
        let mut draws = (1..=attempts(edges.num_edges())).map(|attempt| draw(key.at(attempt)));
        draws
            .find(|&(src, dst)| self.is_free(src, dst))
            .or_else(|| {
                let key = key.at(0);
                let dst =
                    id(destinations
                        .draw_by(|dst| free_weight(edges, sources, id(dst)), key.at(1))?);
                let src = sources.draw_by(|src| self.is_free(id(src), dst).into(), key.at(2))?;
                Some((id(src), dst))
            })
    }
}

fn attempts(listing_cost: usize) -> u64 {
    32 + listing_cost as u64 / 4
}

fn id<I: Id>(node: usize) -> I {
    I::with_bits(node as u64)
}

/// The weight of the `sources` that have no edge into `dst`.
fn free_weight<I: Id>(edges: &PairIndex<I>, sources: &Eligible<'_>, dst: I) -> f64 {
    let neighbors = edges.sources(dst).chunk_by(|one, other| one == other);
    let taken: f64 = neighbors
        .map(|parallel| sources.weight(parallel[0].bits() as usize))
        .sum();
    let free = sources.total() - taken;
    if free > sources.total() / f64::from(1 << 20) {
        return free;
    }
    // The subtraction has lost too many digits to tell a small weight from 0, so the weights are
    // summed directly.
    let free = sources.nodes().filter(|&src| !edges.contains(id(src), dst));
    free.map(|src| sources.weight(src)).sum()
}
