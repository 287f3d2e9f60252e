//! Fixed lists of negative destinations.

use std::fmt::Debug;
use std::sync::Arc;

use graph_core::{Buffer, Id, Result, check, ensure};

/// The lists of all links, end to end, with ids of any type.
pub(super) trait GivenLists: Debug + Send + Sync {
    /// The lists on the host, if they have this shape and name only nodes below `num_nodes`.
    fn checked(&self, shape: [usize; 2], num_nodes: usize) -> Result<Arc<dyn GivenLists>>;

    /// The node at a position of checked lists, or `None` for padding.
    fn get(&self, position: usize) -> Option<u64>;
}

impl<J: Id> GivenLists for Buffer<J> {
    fn checked(&self, shape: [usize; 2], num_nodes: usize) -> Result<Arc<dyn GivenLists>> {
        let ([links, per_link], len) = (shape, self.len());
        ensure!(
            links.checked_mul(per_link) == Some(len),
            Shape,
            "candidates has {len} elements, but must have {per_link} for each of the {links} links"
        );
        let lists = self.download()?;
        let bound = (num_nodes as u64).min(J::LARGEST.saturating_add(1));
        let is_outside = |&id: &J| id.bits() >= bound && id != padding();
        if let Some(at) = lists.host().iter().position(is_outside) {
            let (link, id) = (format!("candidates[{}]", at / per_link), lists.host()[at]);
            return Err(check::out_of_range(
                &link,
                at % per_link,
                id,
                num_nodes,
                "nodes",
            ));
        }
        Ok(Arc::new(lists))
    }

    fn get(&self, position: usize) -> Option<u64> {
        let id = self.host()[position];
        (id != padding()).then(|| id.bits())
    }
}

fn padding<J: Id>() -> J {
    J::with_bits(u64::MAX)
}
