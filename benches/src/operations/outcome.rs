//! The size of an operation's result.

use graph_sampling::ops::{CooBlock, CooGraph};
use graph_sampling::{Buffer, Coo, Csr, Element};

/// The size of the result of one call.
#[derive(Clone, Copy)]
pub struct Outcome {
    /// The count that the peer's result must agree with.
    pub items: usize,
    /// The size of the arrays, which a plain copy is timed on.
    pub bytes: usize,
}

impl Outcome {
    /// Counts the items and bytes of a call's `main` result.
    pub(super) fn of(main: &impl Arrays) -> Self {
        Self {
            items: main.items(),
            bytes: main.bytes(),
        }
    }

    /// Adds the bytes of `more`.
    pub(super) fn and(self, more: &impl Arrays) -> Self {
        Self {
            bytes: self.bytes + more.bytes(),
            ..self
        }
    }
}

/// A result, or a part of one.
pub(super) trait Arrays {
    fn items(&self) -> usize;
    fn bytes(&self) -> usize;
}

impl<T: Element> Arrays for Buffer<T> {
    fn items(&self) -> usize {
        self.len()
    }
    fn bytes(&self) -> usize {
        self.len() * size_of::<T>()
    }
}

impl Arrays for Coo<i32> {
    fn items(&self) -> usize {
        self.num_entries()
    }
    fn bytes(&self) -> usize {
        self.rows().bytes() + self.columns().bytes() + self.edge_ids().map_or(0, Arrays::bytes)
    }
}

impl Arrays for Csr<i32> {
    fn items(&self) -> usize {
        self.num_entries()
    }
    fn bytes(&self) -> usize {
        self.offsets().bytes() + self.columns().bytes() + self.edge_ids().map_or(0, Arrays::bytes)
    }
}

impl Arrays for CooGraph<i32> {
    fn items(&self) -> usize {
        self.num_edges()
    }
    fn bytes(&self) -> usize {
        self.relations()
            .iter()
            .map(|relation| relation.edges().bytes())
            .sum()
    }
}

impl Arrays for CooBlock<i32> {
    fn items(&self) -> usize {
        self.src_nodes_by_type().iter().map(Buffer::len).sum()
    }
    fn bytes(&self) -> usize {
        let nodes = self.src_nodes_by_type().iter().map(Arrays::bytes);
        let edges = self.edge_ids_by_relation().iter().map(Arrays::bytes);
        self.graph().bytes() + nodes.chain(edges).sum::<usize>()
    }
}

impl<T: Arrays> Arrays for Vec<T> {
    fn items(&self) -> usize {
        self.len()
    }
    fn bytes(&self) -> usize {
        self.iter().map(Arrays::bytes).sum()
    }
}
