//! The names and parameters of the reference workload, which most tables time.

use clap::ValueEnum;
use graph_sampling::Layout;

/// The fanout of each hop, from the seeds outward.
pub const FANOUTS: [usize; 3] = [15, 10, 5];
/// The fanouts in a graph with types. Two relations lead into a node, so they add up to about
/// [`FANOUTS`].
pub const RELATION_FANOUTS: [usize; 3] = [8, 5, 3];
/// The number of `f32` features of a node, in the rows that gather features.
pub const FEATURE_WIDTH: usize = 100;

/// A way to sample the reference graph. All are without replacement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Workload {
    /// Uniform, as blocks.
    Blocks,
    /// Uniform, as a subgraph.
    Subgraph,
    /// Weighted, as blocks.
    Weighted,
}

impl Workload {
    /// Every workload.
    pub const ALL: [Self; 3] = [Self::Blocks, Self::Subgraph, Self::Weighted];

    /// Its name in rows and in the peers' scripts.
    pub fn name(self) -> &'static str {
        match self {
            Self::Blocks => "blocks",
            Self::Subgraph => "subgraph",
            Self::Weighted => "weighted",
        }
    }

    /// The name of its row for one `mode`, such as `loader`.
    pub fn row(self, mode: &str) -> String {
        format!("{}/{mode}", self.name())
    }

    /// Its layout.
    pub fn layout(self) -> Layout {
        match self {
            Self::Blocks | Self::Weighted => Layout::Blocks,
            Self::Subgraph => Layout::Subgraph,
        }
    }
}
