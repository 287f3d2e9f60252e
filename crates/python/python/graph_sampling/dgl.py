"""DGL's blocks, and a sampler for DGL's `DataLoader`. This module needs `dgl` and `torch`."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import dgl
import torch
from torch import Tensor

from . import _sampler, _scalars, _seeds
from ._batch import Batch, Block
from ._graph import Graph
from ._schema import PLAIN, Triple
from ._tensors import tensor

__all__ = ["NeighborSampler", "to_blocks"]


def to_blocks(batch: Batch) -> list[Any]:
    """A batch's hops as DGL blocks in DGL's order: the input layer first, and the seeds last.

    They share the batch's memory, and have the graph's ids in `srcdata[dgl.NID]`,
    `dstdata[dgl.NID]` and `edata[dgl.EID]`. Only the offsets are copied, if node ids are int32 or
    the layout is not `"blocks"`. A graph without names of its own gets DGL's `_N` and `_E`.
    """
    relations = _scalars.instance(batch, Batch, "batch").relations
    names = [(each.src_type, each.name, each.dst_type) for each in relations]
    if names == [PLAIN] and len(batch.node_types) == 1:
        return _blocks(batch, ["_N"], [("_N", "_E", "_N")])
    return _blocks(batch, [each.name for each in batch.node_types], names)


def _blocks(batch: Batch, node_types: list[str], edge_types: list[Triple]) -> list[Any]:
    nodes = dict(zip(node_types, batch.node_types, strict=True))
    edges = dict(zip(edge_types, batch.relations, strict=True))
    ids, blocks = {name: tensor(each.ids) for name, each in nodes.items()}, []
    for hop in reversed(range(len(batch.relations[0].blocks))):
        num_src = {name: each.counts[hop + 1] for name, each in nodes.items()}
        num_dst = {name: each.counts[hop] for name, each in nodes.items()}
        block = dgl.create_block(
            {name: _compressed(each.blocks[hop]) for name, each in edges.items()},
            num_src_nodes=num_src,
            num_dst_nodes=num_dst,
            node_count_check=False,
        )
        for name in nodes:
            block.srcnodes[name].data[dgl.NID] = ids[name][: num_src[name]]
            block.dstnodes[name].data[dgl.NID] = ids[name][: num_dst[name]]
        for edge_type, each in edges.items():
            block.edges[edge_type].data[dgl.EID] = tensor(each.blocks[hop].edge_ids)
        blocks.append(block)
    return blocks


def _compressed(block: Block) -> tuple[str, tuple[Tensor, Tensor, Tensor]]:
    sources = tensor(block.src)
    offsets = tensor(block.offsets).to(sources.dtype)
    if block.rows.start:
        offsets = torch.cat([offsets.new_zeros(block.rows.start), offsets])
    return "csc", (offsets, sources, sources.new_empty(0))


class NeighborSampler(dgl.dataloading.BlockSampler):  # type: ignore[misc]
    """`dgl.dataloading.NeighborSampler`, for DGL's `DataLoader` and `as_edge_prediction_sampler`.

    Its random numbers come from torch, so `torch.manual_seed` makes a run repeatable.

    Args:
        fanouts: For each layer, from the input to the seeds, a fanout or a dict of one for each
            edge type. -1 is all.
        edge_dir: Must be `"in"`.
        prob: The edge feature with the weights. Edge types that lack it are sampled uniformly.
        mask: The edge feature that says which edges may be sampled.
        replace: Whether an edge may be picked again.
        prefetch_node_feats: As in DGL, like the next three.
        prefetch_labels: Features of the seeds that the `DataLoader` is to prefetch.
        prefetch_edge_feats: Features of the edges that it is to prefetch.
        output_device: Where to move the blocks.
        fused: Chooses between two ways in DGL that have one meaning. Here there is one way.
    """

    def __init__(
        self,
        fanouts: Sequence[int | Mapping[Any, int]],
        edge_dir: str = "in",
        prob: str | None = None,
        mask: str | None = None,
        replace: bool = False,
        prefetch_node_feats: Any = None,
        prefetch_labels: Any = None,
        prefetch_edge_feats: Any = None,
        output_device: Any = None,
        fused: bool = True,
    ) -> None:
        super().__init__(prefetch_node_feats, prefetch_labels, prefetch_edge_feats, output_device)
        _scalars.choice(edge_dir, "edge_dir", "in")
        _scalars.flag(fused, "fused")
        self._layers = _scalars.items(fanouts, "fanouts")
        if not self._layers:
            raise ValueError("fanouts is empty, but there must be a layer")
        self._replace = _scalars.flag(replace, "replace")
        self._prob = _scalars.optional(prob, str, "prob")
        self._mask = _scalars.optional(mask, str, "mask")
        self._prepared: tuple[list[Any], list[int]] = [], []

    def prepare(self, g: Any) -> None:
        """Copies the edges, weights and mask of `g`, which the first batch does otherwise.

        Call it before a `DataLoader` starts worker processes, so that they share the copy. Later
        changes to the graph, the weights or the mask are noticed, and copied again.
        """
        _scalars.instance(g, dgl.DGLGraph, "g")
        builder = Graph.builder(device=g.device, id_dtype=g.idtype)
        for name in g.ntypes:
            builder.node_type(name, g.num_nodes(name))
        for edge_type in g.canonical_etypes:
            names = edge_type[0], _relation(g, edge_type), edge_type[2]
            builder.relation(names, *g.edges(etype=edge_type, order="eid"))
        graph = builder.build()
        for relation, weights in _edge_values(g, self._prob, "prob").items():
            graph = graph.with_weights(weights, relation=relation)
        for relation, mask in _edge_values(g, self._mask, "mask").items():
            graph = graph._with_mask(mask != 0, relation, alone=True)

        hops = [_fanouts(g, layer) for layer in reversed(self._layers)]
        by_relation = {name: [hop[name] for hop in hops] for name in hops[0]}
        self._sampler = _sampler.NeighborSampler(
            graph, [0] * len(hops), relation_fanouts=by_relation, replace=self._replace
        )
        self._prepared = self._parts_of(g)

    def _parts_of(self, g: Any) -> tuple[list[Any], list[int]]:
        """The objects that the copy of `g` is made from, and the count of writes to its tensors."""
        stores = (g.edges[edge_type].data for edge_type in g.canonical_etypes)
        names = [name for name in (self._prob, self._mask) if name is not None]
        tensors = [data[name] for data in stores for name in names if name in data] if names else []
        # Adding or removing edges replaces `_graph`.
        return [g, g._graph, *tensors], [it._version for it in tensors if not it.is_inference()]

    def _is_prepared_for(self, g: Any) -> bool:
        (then, writes_then), (now, writes_now) = self._prepared, self._parts_of(g)
        return list(map(id, then)) == list(map(id, now)) and writes_then == writes_now

    def sample_blocks(
        self, g: Any, seed_nodes: Any, exclude_eids: Any = None
    ) -> tuple[Any, Any, list[Any]]:
        """The input nodes, the seeds and the blocks, whose nodes and edges have `g`'s features.

        The edges `exclude_eids` are left out before drawing, so they use up no fanout.
        """
        in_worker = torch.utils.data.get_worker_info() is not None
        if not self._is_prepared_for(_scalars.instance(g, dgl.DGLGraph, "g")):
            if in_worker:
                message = "each worker copies the graph: call sampler.prepare(g) before they start"
                warnings.warn(message, stacklevel=2)
            self.prepare(g)
        seeds = _by_type(seed_nodes, g.ntypes, "seed_nodes")
        excluded = {}
        if exclude_eids is not None:
            by_type = _by_type(exclude_eids, g.canonical_etypes, "exclude_eids")
            excluded = {_relation(g, name): ids for name, ids in by_type.items()}
        nodes = _seeds.nodes(
            self._sampler.graph, seeds or {g.ntypes[0]: []}, exclude_edges=excluded, alone=True
        )
        epoch = int(torch.randint(2**63 - 1, (), device="cpu"))
        # Worker processes fill the cores already, so each keeps to one thread.
        batch = self._sampler._sample(nodes, epoch, 0, one_thread=in_worker)

        blocks = _blocks(batch, g.ntypes, g.canonical_etypes)
        for block in blocks:
            _give_features(block, g)
        if self.output_device is not None:
            blocks = [block.to(self.output_device) for block in blocks]
        return blocks[0].srcdata[dgl.NID], seed_nodes, blocks


def _relation(g: Any, edge_type: Any) -> str:
    """Edge types may share their middle name, but relations may not."""
    try:
        return ":".join(g.to_canonical_etype(edge_type))
    except dgl.DGLError as error:
        raise ValueError(str(error)) from None


def _fanouts(g: Any, layer: Any) -> dict[str, int]:
    by_type = layer if isinstance(layer, Mapping) else dict.fromkeys(g.canonical_etypes, layer)
    found = {
        _relation(g, name): _scalars.fanout(each, "a fanout") for name, each in by_type.items()
    }
    if found.keys() != {_relation(g, edge_type) for edge_type in g.canonical_etypes}:
        raise ValueError(f"a layer has fanouts for {list(found)}, but g has {g.canonical_etypes}")
    return found


def _edge_values(g: Any, name: str | None, argument: str) -> dict[str, Tensor]:
    stores = {_relation(g, edge_type): g.edges[edge_type].data for edge_type in g.canonical_etypes}
    found = {relation: data[name].reshape(-1) for relation, data in stores.items() if name in data}
    if name is not None and not found:
        raise ValueError(f"{argument} is {name!r}, but no edges have that feature")
    return found


def _by_type(ids: Any, types: list[Any], argument: str) -> Mapping[Any, Any]:
    if not isinstance(ids, Mapping) and len(types) != 1:
        raise ValueError(f"g has {len(types)} types, so {argument} must be a dict")
    return ids if isinstance(ids, Mapping) else {types[0]: ids}


def _give_features(block: Any, g: Any) -> None:
    """Gives `block` views of `g`'s features that are gathered when they are read, as DGL does."""

    def view(frame: Any, own: Any, id_name: str) -> Any:
        part = frame.subframe(own[id_name])
        part[id_name] = own[id_name]
        return part

    nodes = zip(block.ntypes, block._node_frames, strict=True)
    edges = zip(block.canonical_etypes, block._edge_frames, strict=True)
    dgl.utils.set_new_frames(
        block,
        node_frames=[view(g._node_frames[g.get_ntype_id(t)], own, dgl.NID) for t, own in nodes],
        edge_frames=[view(g._edge_frames[g.get_etype_id(t)], own, dgl.EID) for t, own in edges],
    )
