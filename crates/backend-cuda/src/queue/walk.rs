//! Launches the kernels of `kernels/walk.cuh`.

use graph_core::walk::{Walk, WalkRows, Walked};
use graph_core::{Id, MemoryOps, Result};

use super::CudaQueue;
use crate::abi::{self, Kernel};

impl CudaQueue {
    pub(super) fn take_walks<I: Id>(&mut self, walk: &Walk<'_, I>) -> Result<Walked<I>> {
        let (count, steps) = (walk.starts.len(), walk.steps);
        let path = Vec::from_iter(walk.path.iter().map(|rows| self.walk_rows(rows)));
        let (nodes, nodes_at) = self.output(count * (steps + 1))?;
        let edge_ids = (walk.needs_edge_ids.then(|| self.output(count * steps))).transpose()?;
        let (lengths, lengths_at) = self.output(count)?;
        let mut argument = abi::Walk {
            starts: self.array(walk.starts),
            count,
            steps,
            path: self.upload(&path)?,
            path_len: path.len(),
            stops: self.upload(walk.stops)?,
            num_stops: walk.stops.len(),
            key: walk.key.bits(),
            nodes: nodes_at,
            edge_ids: edge_ids.as_ref().map_or(0, |it| it.1.data),
            lengths: lengths_at.data,
            ..abi::Walk::default()
        };
        if let Some(bias) = &walk.node2vec {
            (argument.p, argument.q) = (bias.p, bias.q);
            argument.sorted = self.walk_rows(&bias.sorted);
        }
        let is_uniform = walk.node2vec.is_none() && walk.path.iter().all(|it| it.weights.is_none());
        let kernel = match is_uniform {
            true => Kernel::walk_uniformly,
            false => Kernel::walk_by_weight,
        };
        self.launch(kernel, count, &[&argument])?;
        Ok(Walked {
            nodes: self.finish(nodes)?,
            edge_ids: edge_ids.map(|it| self.finish(it.0)).transpose()?,
            lengths: self.finish(lengths)?,
        })
    }

    fn walk_rows<I: Id>(&mut self, rows: &WalkRows<'_, I>) -> abi::WalkRows {
        let (packed, columns, edge_ids) = self.entries(&rows.entries);
        abi::WalkRows {
            offsets: self.array(rows.offsets).data,
            sparse_rows: self.array_or_null(rows.sparse_rows).data,
            packed,
            columns,
            edge_ids,
            weights: (rows.weights).map_or_else(Default::default, |it| self.weight_table(it)),
        }
    }
}
