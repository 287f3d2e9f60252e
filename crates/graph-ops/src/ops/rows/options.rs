//! The options of row-wise sampling: random seed, replacement, weights and mask.

use graph_core::weights::Reals;
use graph_core::{Buffer, CsrParts, Float, Id, Queue, Result};

use crate::graph::attributes::{self, Attributes};

/// How [`sample_rows`](super::sample_rows) and its variants draw. By default they draw uniformly
/// and without replacement, with the random seed 0.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RowOptions {
    pub(super) seed: u64,
    pub(super) replace: bool,
    weights: Option<Reals>,
    mask: Option<Buffer<u8>>,
}

impl RowOptions {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// The random seed. The same input and seed always give the same picks.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Whether an entry may be drawn again, so that a row with any eligible entry gives exactly
    /// its fanout.
    pub fn replace(mut self, replace: bool) -> Self {
        self.replace = replace;
        self
    }

    /// Draws in proportion to `weights[edge id]`. Only ratios matter, and an entry of weight 0 is
    /// not eligible.
    pub fn weights<W: Float>(mut self, weights: impl Into<Buffer<W>>) -> Self {
        self.weights = Some(Reals::new(&weights.into()));
        self
    }

    /// Makes only the entries with a true `mask[edge id]` eligible, with or without weights.
    pub fn mask(mut self, mask: impl Into<Buffer<bool>>) -> Self {
        self.mask = Some(mask.into().reinterpret());
        self
    }

    /// Whether all entries are equally likely.
    pub(super) fn is_uniform(&self) -> bool {
        self.weights.is_none() && self.mask.is_none()
    }

    /// The checked weights and mask of the entries of `csr`.
    pub(super) fn attributes<I: Id>(
        &self,
        queue: &mut impl Queue,
        csr: &CsrParts<I>,
    ) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        if let Some(mask) = &self.mask {
            attributes.mask = Some(attributes::by_position(queue, csr, "mask", mask)?);
        }
        attributes.weights = match &self.weights {
            Some(Reals::F32(weights)) => Some(attributes::checked_weights(queue, csr, weights)?),
            Some(Reals::F64(weights)) => Some(attributes::checked_weights(queue, csr, weights)?),
            None => None,
        };
        Ok(attributes)
    }
}
