//! A graph with more nodes and edges. Samplers read it like any other, because the new edges are
//! merged into new arrays.

mod additions;
mod edges;
mod merge;
mod values;

use std::collections::BTreeMap;
use std::sync::Arc;

use graph_core::{Backend, Features, Id, Location, Queue, Result, ensure, host};

pub use additions::{NewEdges, NewNodes};

use self::values::{Needed, ensure_one_each};
use super::builder::check_names;
use super::{Graph, NamedFeatures, NodeType, Relations, find_table, with_graph_queue};
use crate::arrays::{self, time::Times};

impl<B: Backend, I: Id> Graph<B, I> {
    /// This graph with more `nodes` and `edges`. It gives the batches of a graph that was built from
    /// the old edges followed by the new. Old nodes and edges keep their numbers, and `self` does
    /// not change. What grows is copied, and the rest is shared.
    ///
    /// New nodes and edges need every kind of value that the old have, and no other.
    ///
    /// A relation's [reverse](crate::GraphBuilder::reverse) gets the new edges too, with the same
    /// values. If its old weights, types or features differ, list its edges as well, with those. In a
    /// graph that was read as undirected, the new edges are followed by their reverses.
    ///
    /// # Errors
    ///
    /// `Shape` if a value is missing, or has no place in the graph. `Duplicate` if a node type or a
    /// relation is listed twice, and `BadOption` unless a relation's edge ids are 0, 1, 2 and so on,
    /// in some order. Otherwise as for [`from_edges`](Self::from_edges) and the `with_` methods.
    pub fn append(
        &self,
        nodes: impl IntoIterator<Item = NewNodes>,
        edges: impl IntoIterator<Item = NewEdges<I>>,
    ) -> Result<Self> {
        self.mapped_files.ensure_unchanged()?;
        let nodes = by_number(nodes, |it| self.node_type_number(it.node_type.as_deref()))?;
        let edges = by_number(edges, |it| self.relation_number(it.relation.as_deref()))?;
        self.append_numbered(&nodes, &edges)
    }

    fn append_numbered(
        &self,
        nodes: &BTreeMap<usize, NewNodes>,
        edges: &BTreeMap<usize, NewEdges<I>>,
    ) -> Result<Self> {
        let (mut graph, mut of_nodes, mut of_edges) = (self.clone(), Vec::new(), Vec::new());
        for (&number, new) in nodes.iter().filter(|(_, new)| new.has_any_length()) {
            let old = &self.node_types[number];
            let mut grow = || {
                let tables = self.grown_tables(&old.features, &new.features, (new.count, "nodes"));
                of_nodes.extend(tables?.into_iter().map(|(name, it)| (&*old.name, name, it)));
                old.grown(new)
            };
            graph.node_types[number] =
                Arc::new(grow().map_err(|error| self.in_type(number, error))?);
        }
        check_names::<I>(
            graph.node_types.iter().map(|it| (&it.name, it.count)),
            self.relations.iter().map(|it| &it.name),
        )?;
        let edges = with_graph_queue!(self.backend, queue => self.edges_of_each(queue, edges))?;
        for (&number, new) in &edges {
            let (old, count) = (&self.relations[number], (new.ends[0].len(), "edges"));
            let tables = self.grown_tables(&old.features, &new.features, count);
            let tables = tables.map_err(|error| self.in_relation(number, error))?;
            of_edges.extend(tables.into_iter().map(|(name, it)| (&*old.name, name, it)));
        }
        graph.relations =
            with_graph_queue!(self.backend, queue => self.grown_relations(queue, &graph, &edges))?;
        graph.reverse_ids = Arc::default();
        for nodes in &mut graph.node_types {
            Arc::make_mut(nodes).existing = Arc::default();
        }
        for (&number, new) in nodes
            .iter()
            .filter(|(_, it)| it.count > 0 && !it.inferred_count)
        {
            // A node that the user has declared is no gap in the ids, even if it has no edge.
            let exists = graph.existing_nodes(number)?;
            if exists.is_some_and(|it| it.host()[it.len() - new.count..].contains(&false)) {
                let nodes = Arc::make_mut(&mut graph.node_types[number]);
                (nodes.inferred_count, nodes.existing) = (false, Arc::default());
            }
        }
        let graph = match graph.on_host() {
            Some(graph) => graph
                .rescaled_since(&self.node_types)?
                .with_backend(self.backend.clone()),
            None => graph.rescaled_since(&self.node_types)?,
        };
        graph.with_tables(of_nodes, of_edges)
    }

    /// The relations with their new `edges`, between the node types of `grown`.
    fn grown_relations(
        &self,
        queue: &mut impl Queue,
        grown: &Self,
        edges: &BTreeMap<usize, NewEdges<I>>,
    ) -> Result<Relations<I>> {
        let relations = self.relations.iter().enumerate().map(|(number, old)| {
            let ends = edges::Ends {
                sources: &grown.node_types[old.src_type],
                destinations: grown.node_types[old.dst_type].count,
                old_destinations: self.node_types[old.dst_type].count,
                may_be_sparse: self.relations.len() > 1,
            };
            let relation = old.grown(queue, &ends, edges.get(&number));
            relation
                .map(Arc::new)
                .map_err(|error| self.in_relation(number, error))
        });
        relations.collect::<Result<_>>().map(Relations::new)
    }

    /// Brings all times to one scale, after some node types have changed from the `old` ones.
    fn rescaled_since(mut self, old: &[Arc<NodeType>]) -> Result<Self> {
        for (number, old) in old.iter().enumerate() {
            let times = self.node_types[number]
                .times
                .clone()
                .zip(old.times.as_ref());
            if let Some((times, _)) = times.filter(|(new, old)| new.clock.scale != old.clock.scale)
            {
                self.set_node_times(number, times)?;
            }
        }
        self.with_one_scale()
    }

    /// Each `old` table followed by its `new` rows, one for each of `count` `things`, where it was.
    fn grown_tables<'a>(
        &self,
        old: &'a NamedFeatures,
        new: &NamedFeatures,
        (count, things): (usize, &str),
    ) -> Result<Vec<(&'a str, Features)>> {
        for (name, _) in new {
            Needed(things).check(
                format_args!("a table {name:?}"),
                find_table(old, name).is_some(),
                true,
            )?;
        }
        let grown = old.iter().map(|(name, table)| {
            let (what, rows) = (format!("the table {name:?}"), find_table(new, name));
            let rows =
                rows.ok_or_else(|| Needed(things).missing(format_args!("a table {name:?}")))?;
            ensure_one_each(&what, rows.num_rows(), (count, things))?;
            let grown = table.followed_by(rows).map_err(|error| error.at(what))?;
            match table.location() {
                Location::Host => Ok((&**name, grown)),
                _ => Ok((&**name, grown.upload(&self.backend)?)),
            }
        });
        grown.collect()
    }

    fn in_type(&self, number: usize, error: graph_core::Error) -> graph_core::Error {
        match self.node_types.len() {
            1 => error,
            _ => error.at(format_args!(
                "in the node type {:?}",
                self.node_types[number].name
            )),
        }
    }
}

impl NewNodes {
    /// Whether there are nodes or values. Without either, nothing is missing and nothing is copied.
    fn has_any_length(&self) -> bool {
        let times = self.times.as_ref();
        self.count > 0
            || times.is_some_and(|it| !it.as_ref().is_ok_and(|it| it.len() == 0))
            || self.features.iter().any(|(_, rows)| rows.num_rows() > 0)
    }
}

impl NodeType {
    /// This type with `new` nodes, and still its old tables.
    fn grown(&self, new: &NewNodes) -> Result<Self> {
        let new_times = new.times.clone().transpose()?;
        Needed("nodes").check("times", self.times.is_some(), new_times.is_some())?;
        let times = self.times.as_ref().zip(new_times).map(|(old, times)| {
            ensure_one_each("times", times.len(), (new.count, "nodes"))?;
            let [Times { keys, clock }, times] = old.with_common_clock(&times)?;
            let mut all = Vec::new();
            host::reserve(&mut all, keys.len() + times.len())?;
            all.extend(keys.host().iter().chain(times.keys.host()));
            let keys = all.into();
            Ok(Times { keys, clock })
        });
        let count = arrays::add("nodes", self.count, new.count)?;
        Ok(Self {
            times: times.transpose()?,
            features: self.features.clone(),
            inferred_count: self.inferred_count,
            ..Self::new(Arc::clone(&self.name), count)
        })
    }
}

fn by_number<T>(
    lists: impl IntoIterator<Item = T>,
    number_of: impl Fn(&T) -> Result<usize>,
) -> Result<BTreeMap<usize, T>> {
    let mut found = BTreeMap::new();
    for list in lists {
        ensure!(
            found.insert(number_of(&list)?, list).is_none(),
            Duplicate,
            "two lists are for one node type or one relation: join them"
        );
    }
    Ok(found)
}
