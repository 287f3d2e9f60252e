//! Turning a graph into a bipartite block with compact node numbers.

use graph_core::{
    Backend, Buffer, CooParts, Cores, Id, MemoryOps, Queue, Result, Test, check, ensure, error,
};

use super::{BlockOptions, CooBlock, CooGraph, CooRelation};
use crate::arrays;
use crate::arrays::numbering::Numbering;

/// Renumbers `graph` as a block, in which every edge runs from a source side to a destination side.
///
/// 1. The destinations are those of `options`, or else the edges' destinations by first occurrence.
/// 2. A relation into a type without destinations stays in the block, but with no edges. Every
///    other relation keeps all of its edges, in order.
/// 3. The sources are those of `options`, or else the destinations (unless `options` leaves them
///    out) and then the kept edges' sources by first occurrence.
///
/// # Errors
///
/// `Shape` unless given nodes have one list per type, or if given sources do not start with the
/// destinations that they are to include. `OutOfRange` for a node that does not exist, `Duplicate`
/// for one given twice, and `NotListed` for a kept edge with an end that is not among those given.
/// `Overflow` past 1.8 billion nodes of one type in the block.
///
/// # Examples
///
/// ```
/// use graph_sampling::Cpu;
/// use graph_sampling::ops::{BlockOptions, CooGraph, to_block};
///
/// let cpu = Cpu::new();
/// let graph = CooGraph::from_edges(&cpu, 8, [7, 2, 4], [2, 5, 5])?;
/// let block = to_block(&cpu, &graph, &BlockOptions::new().dst_nodes([5, 2]))?;
/// assert_eq!(block.src_nodes()?.to_vec()?, [5, 2, 7, 4]);
/// assert_eq!(block.src()?.to_vec()?, [2, 1, 3]);
/// assert_eq!(block.dst()?.to_vec()?, [1, 0, 0]);
/// assert_eq!(block.edge_ids()?.to_vec()?, [0, 1, 2]);
/// # Ok::<(), graph_sampling::Error>(())
/// ```
pub fn to_block<I: Id>(
    backend: &impl Backend,
    graph: &CooGraph<I>,
    options: &BlockOptions<I>,
) -> Result<CooBlock<I>> {
    let queue = &mut backend.queue(Cores::All)?;
    let num_types = graph.node_counts().len();
    let mut destinations = Side::of_each_type(queue, graph, "dst_nodes", &options.dst_nodes)?;
    let mut sources = Side::of_each_type(queue, graph, "src_nodes", &options.src_nodes)?;

    let mut matrices = Vec::with_capacity(graph.relations().len());
    for (at, relation) in graph.relations().iter().enumerate() {
        let into = &mut destinations[relation.dst_type()];
        let mut matrix = CooParts::placed(queue, "the graph", relation.edges())?;
        if into.given.as_ref().is_some_and(Buffer::is_empty) {
            let none = arrays::empty(queue)?;
            (matrix.rows, matrix.columns, matrix.edge_ids) = (none.clone(), none, None);
        }
        into.ends.push((at, matrix.columns.clone()));
        let from = &mut sources[relation.src_type()];
        from.ends.push((at, matrix.rows.clone()));
        matrices.push(matrix);
    }

    let (mut src_nodes, mut dst_nodes) = (Vec::new(), Vec::new());
    let sides = sources.into_iter().zip(destinations);
    for ((mut from, mut into), &count) in sides.zip(graph.node_counts()) {
        let include = options.include_dst_in_src;
        let (src, dst) = number_type(queue, count, &mut from, &mut into, include)?;
        for (at, rows) in from.ends {
            (matrices[at].rows, matrices[at].num_rows) = (rows, src.len());
        }
        for (at, columns) in into.ends {
            (matrices[at].columns, matrices[at].num_columns) = (columns, dst.len());
        }
        src_nodes.push(src);
        dst_nodes.push(dst);
    }

    let (mut relations, mut edge_ids) = (Vec::new(), Vec::new());
    for (mut matrix, relation) in matrices.into_iter().zip(graph.relations()) {
        let (ids, entries) = (matrix.edge_ids.take(), matrix.rows.len());
        edge_ids.push(arrays::explicit_ids(queue, ids, entries)?);
        (matrix.rows_sorted, matrix.columns_sorted) = (false, false);
        let (from, into) = (relation.src_type(), num_types + relation.dst_type());
        relations.push(CooRelation::new(from, into, matrix.assume_valid()));
    }
    queue.wait()?;
    let counts: Vec<_> = src_nodes
        .iter()
        .chain(&dst_nodes)
        .map(Buffer::len)
        .collect();
    Ok(CooBlock {
        graph: CooGraph::new(counts, relations)?,
        src_nodes,
        dst_nodes,
        edge_ids,
    })
}

/// The source side or the destination side of one node type.
struct Side<I> {
    name: String,
    given: Option<Buffer<I>>,
    /// For each relation with an end on this side, its index and its edges' nodes at that end.
    ends: Vec<(usize, Buffer<I>)>,
}

impl<I: Id> Side<I> {
    fn of_each_type(
        queue: &mut impl Queue,
        graph: &CooGraph<I>,
        name: &str,
        given: &Option<Vec<Buffer<I>>>,
    ) -> Result<Vec<Self>> {
        let types = graph.node_counts().len();
        let lists = given.as_ref().map_or(types, Vec::len);
        ensure!(
            lists == types,
            Shape,
            "{name} has {lists} lists, but the graph has {types} node types"
        );
        let side = |(node_type, &count): (usize, &usize)| {
            let name = format!("{name}[{node_type}]");
            let given = given
                .as_ref()
                .map(|all| queue.place(&name, &all[node_type]));
            let (given, ends) = (given.transpose()?, Vec::new());
            if let Some(nodes) = &given {
                check::in_range(queue, &name, nodes, count, "nodes")?;
            }
            Ok(Self { name, given, ends })
        };
        graph.node_counts().iter().enumerate().map(side).collect()
    }

    /// The most nodes that this side can have.
    fn bound(&self) -> usize {
        let ends = self.ends.iter().map(|(_, ends)| ends.len());
        self.given.as_ref().map_or(ends.sum(), Buffer::len)
    }

    /// Adds this side's nodes to `numbering`, which must be empty if the user gave the nodes, and
    /// replaces the edges' ends by their numbers. Errors call those ends `role`.
    fn number<Q: Queue>(
        &mut self,
        queue: &mut Q,
        numbering: &mut Numbering<Q, I>,
        role: &str,
    ) -> Result<()> {
        if let Some(nodes) = &self.given {
            numbering.start_with(queue, &self.name, nodes)?;
        }
        for (at, ends) in &mut self.ends {
            *ends = if self.given.is_some() {
                let name = format!("relation {at}'s {role}");
                numbering.find_all(queue, &name, ends, &self.name)?
            } else {
                numbering.add(queue, ends)?
            };
        }
        Ok(())
    }
}

/// Numbers both sides of a type with `count` nodes, and gives its sources and its destinations.
fn number_type<I: Id>(
    queue: &mut impl Queue,
    count: usize,
    from: &mut Side<I>,
    into: &mut Side<I>,
    include_dst_in_src: bool,
) -> Result<(Buffer<I>, Buffer<I>)> {
    // If the sources start with the destinations and were not given, one numbering serves both.
    let shared = include_dst_in_src && from.given.is_none();
    let incoming = into.bound() + if shared { from.bound() } else { 0 };
    let mut numbering = Numbering::new(queue, Some(count), incoming)?;
    into.number(queue, &mut numbering, "destinations")?;
    if shared {
        let num_dst = numbering.len(queue)?;
        from.number(queue, &mut numbering, "sources")?;
        let src = numbering.finish(queue)?;
        return Ok((src.clone(), src.slice(0..num_dst)?));
    }
    let dst = numbering.finish(queue)?;
    let mut numbering = Numbering::new(queue, Some(count), from.bound())?;
    from.number(queue, &mut numbering, "sources")?;
    if include_dst_in_src {
        let positions = numbering.lookup(queue, &dst)?;
        if let Some(at) = misplaced(queue, &positions)? {
            let (name, node) = (&from.name, queue.read(&dst, at)?);
            return Err(error!(
                Shape,
                "{name} must start with the destinations, but {name}[{at}] is not {node}"
            ));
        }
    }
    Ok((numbering.finish(queue)?, dst))
}

/// Finds an index `i` at which `positions[i]` is not `i`, if there is one. Values below the list's
/// length must be distinct.
fn misplaced<I: Id>(queue: &mut impl Queue, positions: &Buffer<I>) -> Result<Option<usize>> {
    if let Some(at) = check::first_outside(queue, positions, positions.len())? {
        return Ok(Some(at));
    }
    let Some(at) = queue.find(positions, Test::Descent)? else {
        return Ok(None);
    };
    let in_place = queue.read(positions, at)?.bits() == at as u64;
    Ok(Some(at - usize::from(in_place)))
}
