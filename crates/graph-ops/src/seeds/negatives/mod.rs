//! Negative sampling: drawing the pairs of nodes that a link predictor learns to score low.

mod candidates;
mod draw;
mod given;
mod true_pairs;

use std::sync::Arc;

use graph_core::{Buffer, Float, Id, Result};

pub(super) use draw::{Ends, NegativeSampler};
use given::GivenLists;
use true_pairs::KnownPairs;

/// How to draw the negative pairs of a batch, for
/// [`LinkSeeds::negatives`](crate::LinkSeeds::negatives).
///
/// Negatives are drawn independently, and anew in each epoch. With a temporal sampler and node
/// times, no node later than the cut-off is drawn. If the node count was inferred from a file, ids
/// that occur in no edge are not drawn either. Where no pair can be drawn, a copy of the link takes
/// the negative's place, and is marked as not [valid](crate::Pairs::valid).
#[derive(Clone, Debug)]
pub struct Negatives {
    amount: Amount,
    /// The node weights for drawing sources and for drawing destinations.
    weights: [Option<Arc<[f64]>>; 2],
    filtered: bool,
    known: Option<Result<Arc<KnownPairs>>>,
    distinct: bool,
    given: Option<Arc<dyn GivenLists>>,
    cycles: bool,
    takes_earliest: bool,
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

    /// As [`triplet`](Self::triplet), with fixed destinations: `per_link` for each of the loader's
    /// links, list after list. A shorter list is filled up with -1, or with the largest value of an
    /// unsigned type, which gives negatives that are not [valid](crate::Pairs::valid).
    pub fn given<J: Id>(candidates: impl Into<Buffer<J>>, per_link: usize) -> Self {
        Self {
            given: Some(Arc::new(candidates.into())),
            ..Self::triplet(per_link)
        }
    }

    fn new(amount: Amount) -> Self {
        Self {
            amount,
            weights: [None, None],
            filtered: false,
            known: None,
            distinct: false,
            given: None,
            cycles: false,
            takes_earliest: false,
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
    /// even if they are masked. A triplet also avoids its own link. The other pairs keep their
    /// relative probabilities.
    #[must_use]
    pub fn filtered(self, filtered: bool) -> Self {
        Self { filtered, ..self }
    }

    /// Makes the negatives [filtered](Self::filtered), and also avoids the pairs from `sources[i]`
    /// to `destinations[i]`, such as links that are held out of the graph. If the relation lists
    /// every edge in both directions, both directions of a pair are avoided.
    #[must_use]
    pub fn known_pairs<J: Id>(
        self,
        sources: impl Into<Buffer<J>>,
        destinations: impl Into<Buffer<J>>,
    ) -> Self {
        Self {
            known: Some(KnownPairs::new([sources.into(), destinations.into()]).map(Arc::new)),
            ..self.filtered(true)
        }
    }

    /// Sets whether a link's triplet negatives all differ from each other and from the link, as a
    /// ranking needs. Each is drawn from the candidates that are left.
    #[must_use]
    pub fn distinct(self, distinct: bool) -> Self {
        Self { distinct, ..self }
    }

    /// Follows a rule of PyG's loader, for its drop-in replacement: triplet negative `j` belongs to
    /// link `j % links`. If the batch has no `mask` for negatives that do not exist, a link that is
    /// earlier than every node gets the earliest nodes.
    #[doc(hidden)]
    #[must_use]
    pub fn as_in_pyg(mut self, mask: bool) -> Self {
        (self.cycles, self.takes_earliest) = (true, !mask);
        self
    }

    fn weighted<W: Float>(mut self, side: usize, weights: &[W]) -> Self {
        self.weights[side] = Some(weights.iter().map(|&weight| weight.into()).collect());
        self
    }
}
