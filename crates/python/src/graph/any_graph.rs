//! What Python does with a graph, behind a trait that hides its backend and its id width.

use std::ops::Range;

use graph_sampling::io::StoreWriter;
use graph_sampling::{self as library, Id, Result};
use pyo3::prelude::*;

use super::Graph;
use crate::append::{NewEdges, NewNodes, append};
use crate::array::{Array, DType};
use crate::matrix::Matrix;
use crate::sampler::{Sampler, SamplerOptions};
use crate::samplers::{Kind, Saint};
use crate::times::GivenTimes;

pub enum Attribute {
    Weights((Array,)),
    TagBias((Array, Array)),
    /// The flag keeps it out of reverse relations that were detected and not declared.
    Mask((Array, bool)),
    EdgeTypes((Array, usize)),
    EdgeTimes((GivenTimes, bool)),
    NodeTimes((GivenTimes,)),
    /// With its source type and its destination type.
    EmptyRelation((String, String)),
}

/// A feature table with the name of its node type or relation, and its own name.
pub type Table = (String, String, Array);

impl Attribute {
    /// From the arguments of the `with_` method for `what`.
    pub fn new(what: &str, values: &Bound<'_, PyAny>) -> PyResult<Self> {
        match what {
            "weights" => values.extract().map(Self::Weights),
            "tag_bias" => values.extract().map(Self::TagBias),
            "mask" => values.extract().map(Self::Mask),
            "edge_types" => values.extract().map(Self::EdgeTypes),
            "edge_times" => values.extract().map(Self::EdgeTimes),
            "node_times" => values.extract().map(Self::NodeTimes),
            "empty_relation" => values.extract().map(Self::EmptyRelation),
            _ => unreachable!("Python attaches nothing else"),
        }
    }
}

#[derive(IntoPyObject)]
pub struct NodeTypeFacts {
    pub name: String,
    num_nodes: usize,
    has_times: bool,
    features: Vec<String>,
}

#[derive(IntoPyObject)]
pub struct RelationFacts {
    pub name: String,
    src_type: String,
    dst_type: String,
    num_edges: usize,
    max_in_degree: usize,
    reverse: Option<String>,
    has_weights: bool,
    has_mask: bool,
    has_times: bool,
    num_edge_types: Option<usize>,
    features: Vec<String>,
    _num_own_tables: usize,
}

pub trait AnyGraph: Send + Sync {
    fn is_wide(&self) -> bool;
    fn node_types(&self) -> Vec<NodeTypeFacts>;
    fn relations(&self) -> Vec<RelationFacts>;
    fn csr(&self, relation: &str) -> Result<Matrix>;
    fn edges(&self, relation: &str) -> Result<(Array, Array)>;
    fn degrees(&self, relation: &str, incoming: bool) -> Result<Array>;
    fn append(&self, nodes: &[NewNodes], edges: &[NewEdges]) -> Result<Graph>;
    fn edge_types(&self, relation: &str) -> Result<Option<Array>>;
    fn edge_mask(&self, relation: &str) -> Result<Option<Array>>;
    fn edge_times(&self, relation: &str) -> Result<Option<(Array, u64)>>;
    fn fingerprint(&self) -> Result<u64>;
    fn pin(&self) -> Result<usize>;
    fn hot_nodes(
        &self,
        tables: &[(usize, usize)],
        bytes: usize,
        skipped: Range<u64>,
    ) -> Result<Vec<Array>>;
    fn sharded_tables(&self) -> [Vec<Vec<&str>>; 2];
    fn table(&self, of_edges: bool, owner: &str, name: &str) -> Result<Option<Array>>;
    fn attach(&self, owner: &str, attribute: Attribute) -> Result<Graph>;
    fn attach_tables(&self, of_nodes: &[Table], of_edges: &[Table]) -> Result<Graph>;
    fn sampler(&self, options: SamplerOptions) -> Result<Sampler>;
    fn other_sampler(&self, kind: &Kind, seed: u64, gathers: bool) -> Result<Sampler>;
    fn saint_norms(
        &self,
        saint: &Saint,
        seed: u64,
        sizes: (usize, usize),
    ) -> Result<[Vec<Array>; 2]>;
    fn write(&self, writer: &StoreWriter) -> Result<u64>;
}

impl<B: library::Backend, I: Id> AnyGraph for library::Graph<B, I> {
    fn is_wide(&self) -> bool {
        size_of::<I>() == 8
    }

    fn node_types(&self) -> Vec<NodeTypeFacts> {
        let facts = |nodes: library::NodeTypeRef<B, I>| NodeTypeFacts {
            name: nodes.name().into(),
            num_nodes: nodes.num_nodes(),
            has_times: nodes.has_times(),
            features: nodes
                .feature_tables()
                .map(|(name, _)| name.into())
                .collect(),
        };
        self.node_types().map(facts).collect()
    }

    fn relations(&self) -> Vec<RelationFacts> {
        let facts = |relation: library::RelationRef<B, I>| RelationFacts {
            name: relation.name().into(),
            src_type: relation.src_type().into(),
            dst_type: relation.dst_type().into(),
            num_edges: relation.num_edges(),
            max_in_degree: relation.max_in_degree(),
            reverse: relation.reverse().map(String::from),
            has_weights: relation.has_weights(),
            has_mask: relation.has_mask(),
            has_times: relation.has_times(),
            num_edge_types: relation.num_edge_types(),
            _num_own_tables: relation.num_own_tables(),
            features: relation
                .feature_tables()
                .map(|(name, _)| name.into())
                .collect(),
        };
        self.relations().map(facts).collect()
    }

    fn csr(&self, relation: &str) -> Result<Matrix> {
        self.relation(relation)?.csr().map(Matrix::from)
    }

    fn edges(&self, relation: &str) -> Result<(Array, Array)> {
        let (sources, destinations) = self.relation(relation)?.edges()?;
        Ok((Array::new(&sources), Array::new(&destinations)))
    }

    fn degrees(&self, relation: &str, incoming: bool) -> Result<Array> {
        let degrees = match incoming {
            true => self.relation(relation)?.in_degrees(),
            false => self.relation(relation)?.out_degrees(),
        };
        Ok(Array::signed(&degrees?))
    }

    fn append(&self, nodes: &[NewNodes], edges: &[NewEdges]) -> Result<Graph> {
        append(self, nodes, edges).map(Graph::from)
    }

    fn edge_types(&self, relation: &str) -> Result<Option<Array>> {
        let table = self.relation(relation)?.edge_types()?;
        Ok(table.as_ref().map(Array::of_table))
    }

    fn edge_mask(&self, relation: &str) -> Result<Option<Array>> {
        let table = self.relation(relation)?.edge_mask()?;
        Ok(table.as_ref().map(Array::of_table))
    }

    fn edge_times(&self, relation: &str) -> Result<Option<(Array, u64)>> {
        let times = self.relation(relation)?.exact_edge_times()?;
        Ok(times.map(|(table, per_second)| (Array::of_table(&table), per_second)))
    }

    fn fingerprint(&self) -> Result<u64> {
        graph_ops::fingerprint(self)
    }

    fn pin(&self) -> Result<usize> {
        self.pin()
    }

    fn hot_nodes(
        &self,
        tables: &[(usize, usize)],
        bytes: usize,
        skipped: Range<u64>,
    ) -> Result<Vec<Array>> {
        let lists = self.hot_nodes(tables, bytes, &vec![skipped; self.node_types().len()])?;
        Ok(lists.iter().map(Array::new).collect())
    }

    fn sharded_tables(&self) -> [Vec<Vec<&str>>; 2] {
        self.sharded_tables()
    }

    fn table(&self, of_edges: bool, owner: &str, name: &str) -> Result<Option<Array>> {
        let is_it = |(other, _): &(&str, _)| *other == name;
        let found = match of_edges {
            true => self.relation(owner)?.feature_tables().find(is_it),
            false => self.node_type(owner)?.feature_tables().find(is_it),
        };
        Ok(found.map(|(_, table)| Array::of_table(table)))
    }

    fn attach(&self, owner: &str, attribute: Attribute) -> Result<Graph> {
        let (edges, nodes) = (|| self.relation(owner), || self.node_type(owner));
        let graph = match attribute {
            Attribute::Weights((values,)) => match values.element() {
                DType::F32 => edges()?.with_weights(values.trusted::<f32>()?),
                _ => edges()?.with_weights(values.trusted::<f64>()?),
            },
            Attribute::TagBias((tags, bias)) => {
                edges()?.with_tag_bias(tags.trusted::<u32>()?, &bias.trusted::<f64>()?.to_host()?)
            }
            Attribute::Mask((mask, alone)) => edges()?.alone(alone).with_mask(mask.trusted()?),
            Attribute::EdgeTypes((types, count)) => {
                edges()?.with_edge_types(types.trusted::<u32>()?, count)
            }
            Attribute::EdgeTimes((times, alone)) => edges()?
                .alone(alone)
                .with_checked_times(times.checked("times")?),
            Attribute::NodeTimes((times,)) => nodes()?.with_checked_times(times.checked("times")?),
            Attribute::EmptyRelation((src, dst)) => self.with_empty_relation((&src, owner, &dst)),
        };
        graph.map(Graph::from)
    }

    fn attach_tables(&self, of_nodes: &[Table], of_edges: &[Table]) -> Result<Graph> {
        let [of_nodes, of_edges] = [of_nodes, of_edges].map(|tables| {
            let tables = tables.iter();
            tables
                .map(|(owner, name, array)| Ok((&**owner, &**name, array.table()?)))
                .collect::<Result<_>>()
        });
        self.with_tables(of_nodes?, of_edges?).map(Graph::from)
    }

    fn sampler(&self, options: SamplerOptions) -> Result<Sampler> {
        options.build(self)
    }

    fn other_sampler(&self, kind: &Kind, seed: u64, gathers: bool) -> Result<Sampler> {
        kind.build(self, seed, gathers)
    }

    fn saint_norms(
        &self,
        saint: &Saint,
        seed: u64,
        (coverage, steps): (usize, usize),
    ) -> Result<[Vec<Array>; 2]> {
        let norms = saint.sampler(self)?.seed(seed).norms(coverage, steps)?;
        Ok(norms.map(|lists| lists.iter().map(Array::new).collect()))
    }

    fn write(&self, writer: &StoreWriter) -> Result<u64> {
        writer.write(self)
    }
}
