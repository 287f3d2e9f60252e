//! Taking a graph apart into plain arrays, and checking such arrays to put it together again.

use std::sync::Arc;

use graph_core::parts::{GraphParts, NodeTypeParts, RelationParts, TimeValues};
use graph_core::weights::Reals;
use graph_core::{
    Backend, Buffer, Cores, CsrParts, Id, MemoryOps, Pinning, Queue, Result, check, ensure, error,
    host,
};

use super::builder::check_names;
use super::reverses::ReverseIds;
use super::sparse::SparseRows;
use super::topology::Topology;
use super::{Graph, NamedFeatures, NodeType, Relation, Relations, with_graph_queue, within};
use crate::arrays::time::{Scale, Times};
use crate::graph::attributes::{self, Attributes};

/// The arrays of `graph`, which stay where they are. Only times, a mask and packed
/// entries are copied.
pub fn to_parts<B: Backend, I: Id>(graph: &Graph<B, I>) -> Result<GraphParts<I>> {
    if let Some(graph) = graph.on_host() {
        return to_parts(&graph);
    }
    graph.mapped_files.ensure_unchanged()?;
    let node_type = |nodes: &Arc<NodeType>| {
        Ok(NodeTypeParts {
            name: Arc::clone(&nodes.name),
            count: nodes.count,
            inferred_count: nodes.inferred_count,
            times: nodes.times.as_ref().map(Times::values).transpose()?,
            features: nodes.features.clone(),
        })
    };
    let queue = &mut graph.backend.queue(Cores::All)?;
    let relation = |relation: &Arc<Relation<I>>| {
        let (csr, attributes) = (relation.csr.parts(queue)?, &relation.attributes);
        queue.wait()?;
        let (rows, offsets) = match &relation.sparse_rows {
            Some(sparse) => sparse.listed(&csr.offsets).map(|(a, b)| (Some(a), b))?,
            None => (None, csr.offsets),
        };
        let mask = attributes.mask.as_ref().map(Buffer::to_host).transpose()?;
        let mask = mask.map(|mask| host::collect(mask.iter().map(|&byte| byte != 0)));
        let labels = attributes.labels.clone();
        Ok(RelationParts {
            name: Arc::clone(&relation.name),
            src_type: relation.src_type,
            dst_type: relation.dst_type,
            reverse: relation.reverse,
            rows,
            offsets,
            sources: csr.columns,
            edge_ids: csr.edge_ids,
            consecutive_ids: relation.consecutive_ids,
            undirected: relation.undirected,
            appended_at: relation.appended_at.clone(),
            inherited: relation.inherited,
            weights: attributes.weights.clone(),
            mask: mask.transpose()?.map(Buffer::from),
            edge_types: labels.map(|labels| (labels.values, labels.count)),
            times: relation.times()?.as_ref().map(Times::values).transpose()?,
            features: relation.features.clone(),
        })
    };
    let (node_types, relations) = (graph.node_types.iter(), graph.relations.iter());
    let digits = graph.clock.and_then(|clock| clock.digits);
    Ok(GraphParts {
        node_types: node_types.map(node_type).collect::<Result<_>>()?,
        relations: relations.map(relation).collect::<Result<_>>()?,
        ticks_per_second: graph
            .clock
            .map_or(1, |clock| clock.scale.ticks_per_second()),
        time_digits: digits.filter(|&digits| digits < f64::MANTISSA_DIGITS),
        mapped_files: graph.mapped_files.clone(),
    })
}

/// Builds a graph from `parts`, which are not trusted: everything that sampling relies on is
/// checked. Arrays that are on `backend` already are shared.
pub fn from_parts<B: Backend, I: Id>(backend: &B, parts: &GraphParts<I>) -> Result<Graph<B, I>> {
    let mut graph = with_graph_queue!(*backend, queue => assemble(backend, queue, parts))?;
    graph.pin_before_tables();
    let queue = &mut backend.queue(Cores::One)?;
    let mut pin = |tables: &mut NamedFeatures| {
        for (_, table) in tables {
            *table = table.clone().pinned_for(queue, Pinning::InPlace);
        }
    };
    (graph.node_types.iter_mut()).for_each(|it| pin(&mut Arc::make_mut(it).features));
    for number in 0..graph.relations.len() {
        graph.relations.change(number, |it| pin(&mut it.features));
    }
    // All stored times have one scale, so this converts none of them.
    graph.with_one_scale()
}

fn assemble<B: Backend, I: Id>(
    backend: &B,
    queue: &mut impl Queue,
    parts: &GraphParts<I>,
) -> Result<Graph<B, I>> {
    check_names::<I>(
        parts.node_types.iter().map(|it| (&it.name, it.count)),
        parts.relations.iter().map(|relation| &relation.name),
    )?;
    let mut assembly = Assembly {
        queue,
        parts,
        node_types: Vec::new(),
        scale: None,
    };
    for nodes in &parts.node_types {
        let name = &nodes.name;
        let added = assembly.add_node_type(nodes);
        added.map_err(|error| error.at(format_args!("in the node type {name:?}")))?;
    }
    let several = parts.relations.len() > 1;
    let relation = |(number, edges): (usize, &RelationParts<I>)| {
        let relation = assembly.relation(number, edges).map(Arc::new);
        relation.map_err(|error| within(several.then_some(&edges.name), error))
    };
    let relations = parts.relations.iter().enumerate().map(relation);
    let relations = relations.collect::<Result<Vec<_>>>()?;
    for relation in &relations {
        let covered = features_cover_edges(assembly.queue, relation, &relations);
        covered.map_err(|error| within(several.then_some(&relation.name), error))?;
    }
    assembly.queue.wait()?;
    Ok(Graph {
        backend: backend.clone(),
        node_types: assembly.node_types,
        relations: Relations::new(relations),
        clock: None,
        mapped_files: parts.mapped_files.clone(),
        reverse_ids: ReverseIds::default(),
        shards: None,
    })
}

struct Assembly<'a, Q, I: Id> {
    queue: &'a mut Q,
    parts: &'a GraphParts<I>,
    node_types: Vec<Arc<NodeType>>,
    /// The scale of the times that have been read so far.
    scale: Option<Scale>,
}

impl<Q: Queue, I: Id> Assembly<'_, Q, I> {
    fn add_node_type(&mut self, parts: &NodeTypeParts) -> Result<()> {
        let nodes = NodeType {
            inferred_count: parts.inferred_count,
            times: self.times(parts.times.as_ref())?,
            features: parts.features.clone(),
            ..NodeType::new(Arc::clone(&parts.name), parts.count)
        };
        if let Some(times) = &nodes.times {
            nodes.ensure_one_per_node("times", times.keys.len(), "elements")?;
        }
        for (name, table) in &nodes.features {
            nodes.ensure_one_per_node(&format!("the table {name:?}"), table.num_rows(), "rows")?;
        }
        self.node_types.push(Arc::new(nodes));
        Ok(())
    }

    fn times(&mut self, values: Option<&TimeValues>) -> Result<Option<Times>> {
        let Some(values) = values else {
            return Ok(None);
        };
        let times = Times::of_stored(values, self.parts.ticks_per_second)?;
        let times = times.widened_from(self.parts.time_digits.unwrap_or(u32::MAX));
        ensure!(
            *self.scale.get_or_insert(times.clock.scale) == times.clock.scale,
            BadOption,
            "some of the graph's times are integers, and others are floats"
        );
        Ok(Some(times))
    }

    fn relation(&mut self, number: usize, parts: &RelationParts<I>) -> Result<Relation<I>> {
        let types = (parts.src_type, parts.dst_type);
        let node_type = |number: usize| {
            let nodes = self.node_types.get(number).cloned();
            nodes.ok_or_else(|| error!(OutOfRange, "there is no node type {number}"))
        };
        let (src, dst) = (node_type(types.0)?, node_type(types.1)?);
        if let Some(reverse) = parts.reverse {
            let mirrors = |other: &RelationParts<I>| {
                (other.reverse, other.dst_type, other.src_type) == (Some(number), types.0, types.1)
                    && other.sources.len() == parts.sources.len()
                    && other.consecutive_ids == parts.consecutive_ids
            };
            ensure!(
                reverse != number && self.parts.relations.get(reverse).is_some_and(mirrors),
                Shape,
                "its reverse is relation {reverse}, which does not have its edges reversed"
            );
        }
        let (topology, sparse_rows) = topology(self.queue, (src.count, dst.count), parts)?;
        let mut attributes = self.attributes(&topology.csr, parts)?;
        if let Some(times) = &src.times {
            let keys = self.queue.place("times", &times.keys)?;
            attributes.source_times = Some(self.queue.gather(&keys, &topology.csr.columns)?);
        }
        let name = Arc::clone(&parts.name);
        let mut relation = topology.into_relation(self.queue, name, types, sparse_rows)?;
        (relation.reverse, relation.features) = (parts.reverse, parts.features.clone());
        (relation.undirected, relation.inherited) = (parts.undirected, parts.inherited);
        relation.appended_at.clone_from(&parts.appended_at);
        if attributes.is_empty() {
            return Ok(relation);
        }
        relation.with(self.queue, |_, _, none_yet| {
            *none_yet = attributes;
            Ok(())
        })
    }

    fn attributes(&mut self, csr: &CsrParts<I>, parts: &RelationParts<I>) -> Result<Attributes> {
        let times = self.times(parts.times.as_ref())?;
        let (queue, edges) = (&mut *self.queue, ("sources", csr.columns.len()));
        // The values are in storage order already, so they must not be looked up by edge id.
        let csr = &CsrParts {
            edge_ids: None,
            ..csr.clone()
        };
        let mut attributes = Attributes::default();
        if let Some(weights) = &parts.weights {
            check::same_len(("weights", weights.count()), edges)?;
            attributes.weights = Some(match weights {
                Reals::F32(weights) => attributes::checked_weights(queue, csr, weights)?,
                Reals::F64(weights) => attributes::checked_weights(queue, csr, weights)?,
            });
        }
        if let Some(mask) = &parts.mask {
            check::same_len(("mask", mask.len()), edges)?;
            attributes.mask = Some(queue.place("mask", &mask.reinterpret())?);
        }
        if let Some((types, count)) = &parts.edge_types {
            check::same_len(("types", types.len()), edges)?;
            attributes.labels = Some(attributes::checked_types(queue, csr, types, *count)?);
        }
        if let Some(times) = times {
            check::same_len(("times", times.keys.len()), edges)?;
            attributes.times = Some(queue.place("times", &times.keys)?);
            attributes.clock = Some(times.clock);
        }
        Ok(attributes)
    }
}

fn topology<I: Id>(
    queue: &mut impl Queue,
    (num_src, num_dst): (usize, usize),
    parts: &RelationParts<I>,
) -> Result<(Topology<I>, Option<SparseRows<I>>)> {
    let edges = parts.sources.len();
    let offsets = check::offsets(queue, "offsets", &parts.offsets, Some(edges))?;
    let (given, rows) = (offsets.len(), parts.rows.as_ref());
    let rows = rows.map_or(num_dst, Buffer::len);
    ensure!(
        given - 1 == rows,
        Shape,
        "offsets has {given} elements, but must have one more than the {rows} rows"
    );
    let columns = queue.place("sources", &parts.sources)?;
    check::in_range(queue, "sources", &columns, num_src, "nodes")?;
    let edge_ids = parts.edge_ids.as_ref().map(|ids| {
        if !parts.consecutive_ids {
            return check::edge_ids(queue, ids, edges);
        }
        check::same_len(("edge_ids", ids.len()), ("sources", edges))?;
        let ids = queue.place("edge_ids", ids)?;
        check::in_range(queue, "edge_ids", &ids, edges, "edges").map(|()| ids)
    });
    let mut csr = CsrParts {
        num_columns: num_src,
        offsets,
        columns,
        edge_ids: edge_ids.transpose()?,
        columns_sorted: false,
    };
    let sparse = |rows| SparseRows::of_listed(queue, num_dst, rows, &mut csr.offsets);
    let sparse_rows = parts.rows.as_ref().map(sparse).transpose()?;
    let topology = Topology {
        csr,
        consecutive_ids: parts.consecutive_ids,
    };
    Ok((topology, sparse_rows))
}

/// Checks that each feature table has a row for every edge id of the relation. The ids of its
/// reverse count too, because a bidirectional subgraph looks them up in the same tables.
fn features_cover_edges<I: Id>(
    queue: &mut impl Queue,
    relation: &Relation<I>,
    relations: &[Arc<Relation<I>>],
) -> Result<()> {
    let reverse = relation.reverse.map(|reverse| &*relations[reverse]);
    for (name, table) in &relation.features {
        let (what, rows) = (format!("the list of rows of {name:?}"), table.num_rows());
        if relation.consecutive_ids {
            check::same_len((&what, rows), ("sources", relation.csr.num_entries()))?;
            continue;
        }
        for relation in reverse.into_iter().chain([relation]) {
            let csr = relation.csr.parts(queue)?;
            attributes::ensure_covered(queue, &csr, &what, rows)?;
        }
    }
    Ok(())
}
