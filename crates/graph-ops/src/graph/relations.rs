//! A graph's list of relations, with the indexes that span several of them.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use graph_core::{Buffer, Id, Result};

use super::Relation;
use super::by_node::NodeIndexes;

/// The relations of a graph, in order. Only [`set`](Self::set) changes one, so no index goes stale.
#[derive(Clone, Debug)]
pub(crate) struct Relations<I: Id> {
    list: Vec<Arc<Relation<I>>>,
    numbers: Arc<HashMap<Arc<str>, usize>>,
    node_indexes: Arc<OnceLock<NodeIndexes>>,
    /// For each node type, how many eligible edges leave each node. It is counted on first use.
    pub(super) out_degrees: Arc<OnceLock<Vec<Buffer<u16>>>>,
}

impl<I: Id> Relations<I> {
    pub fn new(list: Vec<Arc<Relation<I>>>) -> Self {
        let numbers = list.iter().map(|it| Arc::clone(&it.name)).zip(0..);
        Self {
            numbers: Arc::new(numbers.collect()),
            node_indexes: Arc::default(),
            out_degrees: Arc::default(),
            list,
        }
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.numbers.get(name).copied()
    }

    /// Replaces a relation by one of the same name.
    pub fn set(&mut self, number: usize, relation: Relation<I>) {
        if !Arc::ptr_eq(&self.list[number].eligible, &relation.eligible) {
            (self.node_indexes, self.out_degrees) = Default::default();
        }
        self.list[number] = Arc::new(relation);
    }

    /// Replaces a relation by a changed copy.
    pub fn change(&mut self, number: usize, change: impl FnOnce(&mut Relation<I>)) {
        let mut relation = Relation::clone(&self.list[number]);
        change(&mut relation);
        self.set(number, relation);
    }

    /// The indexes by node, which are made once and shared by the graph's clones.
    pub fn node_indexes(&self) -> Result<&NodeIndexes> {
        if let Some(indexes) = self.node_indexes.get() {
            return Ok(indexes);
        }
        let indexes = NodeIndexes::new(self)?;
        Ok(self.node_indexes.get_or_init(|| indexes))
    }
}

impl<I: Id> Deref for Relations<I> {
    type Target = [Arc<Relation<I>>];

    fn deref(&self) -> &Self::Target {
        &self.list
    }
}
