//! The distinct nodes that a batch's draws have touched.

use graph_core::{Id, Result, host};

/// Nodes of one type. Either form takes at most 8 bytes for each that may be added.
pub(super) enum Touched<I> {
    Listed(Vec<I>),
    /// A bit for each node of the type, which spares the sort.
    Marked(Vec<u64>),
}

impl<I: Id> Touched<I> {
    /// An empty set of nodes below `count`, to which at most `most` will be added.
    pub fn new(count: usize, most: usize) -> Result<Self> {
        let words = count.div_ceil(64);
        Ok(match words <= most {
            true => Self::Marked(host::collect(std::iter::repeat_n(0, words))?),
            false => Self::Listed(Vec::new()),
        })
    }

    #[inline]
    pub fn add(&mut self, node: I) {
        match self {
            Self::Listed(nodes) => nodes.push(node),
            Self::Marked(words) => words[(node.bits() / 64) as usize] |= 1 << (node.bits() % 64),
        }
    }

    pub fn ascending(self) -> Result<Vec<I>> {
        match self {
            Self::Listed(mut nodes) => {
                nodes.sort_unstable();
                nodes.dedup();
                Ok(nodes)
            }
            Self::Marked(words) => {
                let mut nodes = Vec::new();
                host::reserve(
                    &mut nodes,
                    words.iter().map(|it| it.count_ones() as usize).sum(),
                )?;
                for (first, mut word) in (0u64..).step_by(64).zip(words) {
                    while word != 0 {
                        nodes.push(I::with_bits(first + u64::from(word.trailing_zeros())));
                        word &= word - 1;
                    }
                }
                Ok(nodes)
            }
        }
    }
}
