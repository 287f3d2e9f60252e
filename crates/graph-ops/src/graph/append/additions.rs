//! The nodes and the edges to append, as users describe them.

use graph_core::parts::put_features;
use graph_core::weights::Reals;
use graph_core::{Buffer, Features, Float, Id, Result};

use crate::arrays::time::{Time, Times};
use crate::graph::NamedFeatures;

/// Nodes of one type for [`Graph::append`](crate::Graph::append). They get the next numbers.
#[derive(Clone, Debug)]
pub struct NewNodes {
    pub(super) node_type: Option<String>,
    pub(super) count: usize,
    pub(super) inferred_count: bool,
    pub(super) times: Option<Result<Times>>,
    pub(super) features: NamedFeatures,
}

impl NewNodes {
    /// This many nodes.
    pub fn new(count: usize) -> Self {
        Self {
            node_type: None,
            count,
            inferred_count: false,
            times: None,
            features: Vec::new(),
        }
    }

    /// Sets whether the count only follows from a file's largest id, so that some may be unused.
    #[doc(hidden)]
    #[must_use]
    pub fn inferred_count(mut self, inferred_count: bool) -> Self {
        self.inferred_count = inferred_count;
        self
    }

    /// Names their type, which a graph with several needs.
    #[must_use]
    pub fn node_type(self, name: &str) -> Self {
        let node_type = Some(name.into());
        Self { node_type, ..self }
    }

    /// Sets each node's time.
    #[must_use]
    pub fn times<T: Time>(self, times: impl Into<Buffer<T>>) -> Self {
        self.checked_times(Times::new("times", &times.into()))
    }

    /// As [`times`](Self::times), for times of any scale.
    #[doc(hidden)]
    #[must_use]
    pub fn checked_times(self, times: Result<Times>) -> Self {
        let times = Some(times);
        Self { times, ..self }
    }

    /// Sets their rows of the named table, which must have its type and its shape of a row.
    #[must_use]
    pub fn features(mut self, name: &str, rows: Features) -> Self {
        put_features(&mut self.features, name, rows);
        self
    }
}

/// Edges of one relation for [`Graph::append`](crate::Graph::append). They get the next ids.
#[derive(Clone, Debug)]
pub struct NewEdges<I: Id> {
    pub(super) relation: Option<String>,
    pub(super) ends: [Buffer<I>; 2],
    pub(super) weights: Option<Reals>,
    pub(super) times: Option<Result<Times>>,
    pub(super) types: Option<(Buffer<u32>, usize)>,
    pub(super) mask: Option<Buffer<bool>>,
    pub(super) features: NamedFeatures,
}

impl<I: Id> NewEdges<I> {
    /// The edges from `sources[i]` to `destinations[i]`, which may be old or new nodes.
    pub fn new(sources: impl Into<Buffer<I>>, destinations: impl Into<Buffer<I>>) -> Self {
        Self {
            relation: None,
            ends: [sources.into(), destinations.into()],
            weights: None,
            times: None,
            types: None,
            mask: None,
            features: Vec::new(),
        }
    }

    /// Names their relation, which a graph with several needs.
    #[must_use]
    pub fn relation(self, name: &str) -> Self {
        let relation = Some(name.into());
        Self { relation, ..self }
    }

    /// Sets each edge's weight. In a relation with a tag bias, that is the bias of its tag.
    #[must_use]
    pub fn weights<W: Float>(self, weights: impl Into<Buffer<W>>) -> Self {
        let weights = Some(Reals::new(&weights.into()));
        Self { weights, ..self }
    }

    /// Sets each edge's time.
    #[must_use]
    pub fn times<T: Time>(self, times: impl Into<Buffer<T>>) -> Self {
        self.checked_times(Times::new("times", &times.into()))
    }

    /// As [`times`](Self::times), for times of any scale.
    #[doc(hidden)]
    #[must_use]
    pub fn checked_times(self, times: Result<Times>) -> Self {
        let times = Some(times);
        Self { times, ..self }
    }

    /// Sets each edge's type. The relation then has at least `num_types` types.
    #[must_use]
    pub fn types(self, types: impl Into<Buffer<u32>>, num_types: usize) -> Self {
        let types = Some((types.into(), num_types));
        Self { types, ..self }
    }

    /// Sets whether each edge may be sampled.
    #[must_use]
    pub fn mask(self, mask: impl Into<Buffer<bool>>) -> Self {
        let mask = Some(mask.into());
        Self { mask, ..self }
    }

    /// As [`NewNodes::features`].
    #[must_use]
    pub fn features(mut self, name: &str, rows: Features) -> Self {
        put_features(&mut self.features, name, rows);
        self
    }
}
