"""Turns a batch into DGL's blocks, or into one graph."""

from collections.abc import Mapping
from typing import Any

import dgl
import torch
from dgl.frame import Frame
from dgl.heterograph import DGLBlock
from dgl.heterograph_index import (
    create_heterograph_from_relations,
    create_unitgraph_from_coo,
    create_unitgraph_from_csr,
)
from torch import Tensor

from .. import _scalars
from .._batch import Batch, Block, SampledEdges, SampledNodes
from .._schema import PLAIN, Triple
from .._tensors import tensor

FORMATS = ["coo", "csr", "csc"]


def to_blocks(batch: Batch) -> list[Any]:
    """A batch's hops as DGL blocks in DGL's order: the input layer first, and the seeds last.

    They share the batch's memory, and have the graph's ids in `srcdata[dgl.NID]`,
    `dstdata[dgl.NID]` and `edata[dgl.EID]`. Edge ids are int64, as in the batch. Only the offsets
    are copied, if node ids are int32 or the layout is not `"blocks"`. A graph without names of its
    own gets DGL's `_N` and `_E`.
    """
    _scalars.instance(batch, Batch, "batch")
    nodes = {each.name: each for each in batch.node_types}
    edges = {(each.src_type, each.name, each.dst_type): each for each in batch.relations}
    if list(edges) == [PLAIN] and len(nodes) == 1:
        return _blocks({"_N": batch.node_types[0]}, {("_N", "_E", "_N"): edges[PLAIN]})
    # DGL sorts the types of a new graph by name.
    return _blocks(dict(sorted(nodes.items())), dict(sorted(edges.items())))


def blocks_of(g: Any, batch: Batch) -> list[Any]:
    """The blocks of a batch from a copy of `g`, with `g`'s types, id type and features."""
    nodes = dict(zip(g.ntypes, batch.node_types, strict=True))
    edges = dict(zip(g.canonical_etypes, batch.relations, strict=True))
    return _blocks(nodes, edges, g)


def subgraph_of(g: Any, batch: Batch) -> Any:
    """The edges of a batch from a copy of `g` as one graph, with `g`'s types and features."""
    nodes = {each.name: tensor(each.ids) for each in batch.node_types}
    relations = [
        create_unitgraph_from_coo(
            len({each.src_type, each.dst_type}),
            len(nodes[each.src_type]),
            len(nodes[each.dst_type]),
            tensor(each.src),
            tensor(each.dst),
            FORMATS,
        )
        for each in batch.relations
    ]
    sizes = dgl.utils.toindex([len(ids) for ids in nodes.values()], "int64")
    edge_ids = [tensor(each.edge_ids).to(g.idtype) for each in batch.relations]
    return dgl.DGLGraph(
        create_heterograph_from_relations(g._graph.metagraph, relations, sizes),
        g.ntypes,
        g.etypes,
        _frames(g._node_frames, [*nodes.values()], dgl.NID),
        _frames(g._edge_frames, edge_ids, dgl.EID),
    )


def _blocks(
    nodes: Mapping[str, SampledNodes], edges: Mapping[Triple, SampledEdges], g: Any = None
) -> list[Any]:
    # `dgl.create_block` would sort the types, but DGL's `DataLoader` pairs a block's features with
    # the graph's by position. In DGL 2.1 it would also scan every edge.
    names = list(nodes)
    sources = [names.index(src) for src, _, _ in edges]
    destinations = [len(names) + names.index(dst) for _, _, dst in edges]
    metagraph = dgl.graph_index.from_coo(2 * len(names), sources, destinations, True)
    all_ids = [(tensor(each.ids), each.counts) for each in nodes.values()]
    node_features = [None] * len(nodes) if g is None else g._node_frames
    edge_features = [None] * len(edges) if g is None else g._edge_frames

    blocks = []
    hops = zip(*(each.blocks for each in edges.values()), strict=True)
    for hop, parts in enumerate(hops):
        # A block lists every node type twice: first as a source, and then as a destination.
        node_ids = [ids[: counts[end]] for end in (hop + 1, hop) for ids, counts in all_ids]
        if hop == 0:
            # Users keep the seeds of every batch, which must not keep all of its nodes alive.
            node_ids[len(nodes) :] = [tensor(each.seeds) for each in nodes.values()]
        edge_ids = [tensor(part.edge_ids) for part in parts]
        if g is not None:
            edge_ids = [ids.to(g.idtype) for ids in edge_ids]
        sizes = dgl.utils.toindex([len(ids) for ids in node_ids], "int64")
        block = DGLBlock(
            create_heterograph_from_relations(metagraph, [*map(_csc, parts)], sizes),
            (names, names),
            [name for _, name, _ in edges],
            _frames(node_features * 2, node_ids, dgl.NID),
            _frames(edge_features, edge_ids, dgl.EID),
        )
        blocks.append(block)
    return blocks[::-1]


def _csc(block: Block) -> Any:
    """One relation of a block, in the format that DGL's forward pass reads."""
    sources = tensor(block.src)
    offsets = tensor(block.offsets).to(sources.dtype)
    if block.rows.start:
        offsets = torch.cat([offsets.new_zeros(block.rows.start), offsets])
    # DGL lets a CSC leave out its edge ids, but some of its kernels then crash.
    positions = torch.arange(len(sources), dtype=sources.dtype, device=sources.device)
    return create_unitgraph_from_csr(
        2, block.num_src, block.num_dst, offsets, sources, positions, FORMATS, transpose=True
    )


def _frames(features: list[Any], ids: list[Tensor], id_name: str) -> list[Any]:
    """For each type, its ids and a view of their features that is gathered when it is read."""
    frames = []
    for whole, rows in zip(features, ids, strict=True):
        frame = Frame(num_rows=len(rows)) if whole is None else whole.subframe(rows)
        frame[id_name] = rows
        frames.append(frame)
    return frames
