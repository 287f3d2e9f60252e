//! The inputs as the operations take them, already on a backend.

use anyhow::Result;
use graph_core::{Cores, MemoryOps};
use graph_sampling::ops::{self, CooGraph, CooRelation, GraphBatch, SortedByTag};
use graph_sampling::{Backend, Buffer, Coo, Csr, Element};

use super::inputs::{BIAS, Hop, Inputs, PART_EDGES, PART_NODES, on_huge_pages};

/// Everything that the catalogue's calls read.
pub struct Operands<B> {
    pub(super) backend: B,
    pub(super) hop: Hop,
    pub(super) hop_floats: Buffer<f32>,
    pub(super) hop_graph: CooGraph<i32>,
    /// The hop's edges split into two relations, from each of two node types to the other.
    pub(super) hop_relations: CooGraph<i32>,
    pub(super) rows: Buffer<i32>,
    /// The matrix, with its positions as edge ids.
    pub(super) csr: Csr<i32>,
    /// The matrix, with edge ids in no order.
    pub(super) scattered: Csr<i32>,
    /// The matrix, with edge ids that rise along each row, so that their types are sorted.
    pub(super) ascending: Csr<i32>,
    pub(super) coo: Coo<i32>,
    pub(super) weights: Buffer<f32>,
    pub(super) wide_weights: Buffer<f64>,
    pub(super) mask: Buffer<bool>,
    pub(super) tags: Buffer<i32>,
    pub(super) by_tag: SortedByTag<i32>,
    pub(super) type_offsets: Buffer<u64>,
    pub(super) graphs: Vec<CooGraph<i32>>,
    pub(super) batch: GraphBatch<i32>,
    pub(super) coo_parts: Parts<Coo<i32>>,
    pub(super) csr_parts: Parts<Csr<i32>>,
}

/// The small graphs in one format, and their disjoint union.
pub(super) struct Parts<M> {
    pub each: Vec<M>,
    pub whole: M,
}

impl<B: Backend> Operands<B> {
    /// Puts `inputs` on `backend`.
    pub fn new(backend: &B, inputs: &Inputs) -> Result<Self> {
        let hop = Hop {
            num_nodes: inputs.hop.num_nodes,
            rows: place(backend, &inputs.hop.rows)?,
            src: place(backend, &inputs.hop.src)?,
            dst: place(backend, &inputs.hop.dst)?,
        };
        let (nodes, half) = (hop.num_nodes, hop.src.len() / 2);
        let relation = |from: usize, edges: std::ops::Range<usize>| -> Result<_> {
            let (src, dst) = (hop.src.slice(edges.clone())?, hop.dst.slice(edges)?);
            Ok(CooRelation::new(
                from,
                1 - from,
                Coo::new(backend, (nodes, nodes), src, dst)?,
            ))
        };
        let relations = [relation(0, 0..half)?, relation(1, half..hop.src.len())?];

        let matrix = &inputs.matrix;
        let shape = (matrix.num_nodes(), matrix.num_nodes());
        let csr = Csr::new(backend, shape, &matrix.offsets, &matrix.columns)?;
        let coo = Coo::new(backend, shape, &inputs.shuffled[0], &inputs.shuffled[1])?;
        let tags = place(backend, &inputs.tags)?;

        let (src, dst) = (
            place(backend, &inputs.parts[0])?,
            place(backend, &inputs.parts[1])?,
        );
        let (mut graphs, mut coos, mut csrs) = (Vec::new(), Vec::new(), Vec::new());
        for start in (0..src.len()).step_by(PART_EDGES) {
            let edges = start..start + PART_EDGES;
            let part = Coo::new(
                backend,
                (PART_NODES, PART_NODES),
                src.slice(edges.clone())?,
                dst.slice(edges)?,
            )?;
            graphs.push(CooGraph::from_coo(part.clone())?);
            csrs.push(ops::coo_to_csr(backend, &part)?);
            coos.push(part);
        }

        Ok(Self {
            backend: backend.clone(),
            hop_floats: place_mapped(backend, &inputs.hop.src, |id| id as f32)?,
            hop_graph: CooGraph::from_edges(backend, nodes, &hop.src, &hop.dst)?,
            hop_relations: CooGraph::new([nodes, nodes], relations)?,
            hop,
            rows: place(backend, &matrix.seeds)?,
            scattered: csr.with_edge_ids(backend, &inputs.permutation)?,
            ascending: ops::coo_to_csr(backend, &coo)?,
            by_tag: ops::sort_by_tag(backend, &csr, &tags, BIAS.len())?,
            csr,
            coo,
            weights: place(backend, &inputs.weights)?,
            wide_weights: place_mapped(backend, &inputs.weights, f64::from)?,
            mask: place_mapped(backend, &inputs.tags, |tag| tag % 2 == 1)?,
            tags,
            type_offsets: place(backend, &inputs.type_offsets.clone().into())?,
            batch: ops::batch_graphs(backend, &graphs)?,
            graphs,
            coo_parts: Parts {
                whole: ops::disjoint_union(backend, &coos)?,
                each: coos,
            },
            csr_parts: Parts {
                whole: ops::disjoint_union(backend, &csrs)?,
                each: csrs,
            },
        })
    }
}

fn place<T: Element>(backend: &impl Backend, values: &Buffer<T>) -> Result<Buffer<T>> {
    let mut queue = backend.queue(Cores::All)?;
    let placed = queue.place("an input", values)?;
    queue.wait()?;
    Ok(placed)
}

fn place_mapped<T: Element, U: Element>(
    backend: &impl Backend,
    values: &Buffer<T>,
    map: impl Fn(T) -> U,
) -> Result<Buffer<U>> {
    place(
        backend,
        &on_huge_pages(values.to_host()?.iter().copied().map(map)),
    )
}
