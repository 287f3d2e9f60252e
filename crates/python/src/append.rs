//! New nodes and edges as the Python half describes them.

use graph_sampling::{self as library, Backend, Graph, Id, Result};
use pyo3::prelude::*;

use crate::array::{Array, DType};
use crate::times::GivenTimes;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct NewNodes {
    node_type: String,
    count: usize,
    times: Option<GivenTimes>,
    features: Vec<(String, Array)>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct NewEdges {
    relation: String,
    ends: (Array, Array),
    weights: Option<Array>,
    times: Option<GivenTimes>,
    types: Option<Array>,
    mask: Option<Array>,
    features: Vec<(String, Array)>,
}

pub fn append<B: Backend, I: Id>(
    graph: &Graph<B, I>,
    nodes: &[NewNodes],
    edges: &[NewEdges],
) -> Result<Graph<B, I>> {
    let nodes = nodes
        .iter()
        .map(NewNodes::build)
        .collect::<Result<Vec<_>>>()?;
    let edges = edges
        .iter()
        .map(NewEdges::build)
        .collect::<Result<Vec<_>>>()?;
    graph.append(nodes, edges)
}

impl NewNodes {
    fn build(&self) -> Result<library::NewNodes> {
        let mut new = library::NewNodes::new(self.count).node_type(&self.node_type);
        if let Some(times) = &self.times {
            new = new.checked_times(times.checked("node_times"));
        }
        (self.features.iter()).try_fold(new, |new, (name, rows)| {
            Ok(new.features(name, rows.table()?))
        })
    }
}

impl NewEdges {
    fn build<I: Id>(&self) -> Result<library::NewEdges<I>> {
        let (sources, destinations) = (self.ends.0.trusted()?, self.ends.1.trusted()?);
        let mut new = library::NewEdges::new(sources, destinations).relation(&self.relation);
        new = match &self.weights {
            Some(weights) if weights.element() == DType::F32 => {
                new.weights(weights.trusted::<f32>()?)
            }
            Some(weights) => new.weights(weights.trusted::<f64>()?),
            None => new,
        };
        if let Some(times) = &self.times {
            new = new.checked_times(times.checked("times"));
        }
        if let Some(types) = &self.types {
            new = new.types(types.trusted()?, 0);
        }
        if let Some(mask) = &self.mask {
            new = new.mask(mask.trusted()?);
        }
        (self.features.iter()).try_fold(new, |new, (name, rows)| {
            Ok(new.features(name, rows.table()?))
        })
    }
}
