"""The copy of a DGL graph that we sample, and the checks that it is still current."""

from typing import Any

import dgl
import torch
from torch import Tensor

from .._batch import Batch
from .._graph import Graph
from .._matrix import Csr
from .._tensors import tensor

# DGL reads an edge feature of these types as a mask, and any other as weights.
MASK_DTYPES = torch.bool, torch.int8, torch.uint8
# Looking up one edge's value costs about as much as comparing this many in a row.
LOOKUP_COST = 32


class GraphCopy:
    """The edges of a DGL graph, with the weights and the mask that it had at the last `update`.

    DGL reads those values in each batch, so a program may change them in any way. Torch does not
    count a write through `.data`, through NumPy or from another process, so this class keeps the
    values that it has attached, and compares them with the graph's.
    """

    def __init__(self, g: Any) -> None:
        builder = Graph.builder(device=g.device, id_dtype=g.idtype)
        for name in g.ntypes:
            builder.node_type(name, g.num_nodes(name))
        created = g.formats()["created"]
        for edge_type in g.canonical_etypes:
            names = edge_type[0], relation_name(g, edge_type), edge_type[2]
            if "coo" not in created and "csc" in created:
                builder.relation_from_csr(names, _in_edges(g, edge_type))
            else:
                listed = g if "coo" in created else g[edge_type].formats("coo")
                builder.relation(names, *listed.edges(etype=edge_type, order="eid"))
        self.graph = self._bare = builder.build()
        self._structure = g._graph
        self._names: tuple[str | None, str | None] = None, None
        self._values: dict[tuple[str, int], Tensor] = {}

    def has_edges_of(self, g: Any) -> bool:
        # Adding or removing nodes or edges replaces `_graph`.
        return self._structure is g._graph

    def update(self, g: Any, prob: str | None, mask: str | None) -> None:
        """Attaches the edge features `prob` and `mask` of `g`, as they are now."""
        values = {key: each.clone() for key, each in _edge_values(g, prob, mask).items()}
        graph = self._bare
        for number, relation in enumerate(graph.relations):
            weights, kept = values.get(("prob", number)), values.get(("mask", number))
            kept = None if kept is None else kept != 0
            if weights is not None and weights.dtype in MASK_DTYPES:
                kept = weights != 0 if kept is None else kept & (weights != 0)
            elif weights is not None:
                graph = graph.with_weights(weights, relation=relation.name)
            if kept is not None:
                graph = graph._with_mask(kept, relation.name, alone=True)
        self.graph, self._names, self._values = graph, (prob, mask), values

    def has_features(self, prob: str | None, mask: str | None) -> bool:
        """Whether the last `update` named these features."""
        return self._names == (prob, mask)

    def is_current_for(self, g: Any, batch: Batch) -> bool:
        """Whether `g` still has the attached values on every edge that `batch` could have drawn."""
        values = _edge_values(g, *self._names)
        if values.keys() != self._values.keys():
            return False
        for (argument, number), now in values.items():
            then = self._values[argument, number]
            if (now.shape, now.dtype, now.device) != (then.shape, then.dtype, then.device):
                return False
            # The last hop samples all the nodes that the earlier hops did.
            nodes = tensor(batch.relations[number].blocks[-1].dst_nodes)
            if (ids := _few_edges_into(nodes, g, g.canonical_etypes[number])) is not None:
                now, then = now[ids], then[ids]
            if not _equal(now, then):
                return False
        return True


def relation_name(g: Any, edge_type: Any) -> str:
    """Edge types may share their middle name, but relations may not."""
    try:
        return ":".join(g.to_canonical_etype(edge_type))
    except dgl.DGLError as error:
        raise ValueError(str(error)) from None


def _in_edges(g: Any, edge_type: Any) -> Csr:
    offsets, sources, edge_ids = g.adj_tensors("csc", etype=edge_type)
    shape = g.num_nodes(edge_type[2]), g.num_nodes(edge_type[0])
    # DGL leaves the ids empty if they are the positions.
    return Csr(shape, offsets, sources, edge_ids=edge_ids if len(edge_ids) else None)


def _edge_values(g: Any, prob: str | None, mask: str | None) -> dict[tuple[str, int], Tensor]:
    """The named features, by the argument that names them and the number of their edge type."""
    values: dict[tuple[str, int], Tensor] = {}
    for argument, name in ("prob", prob), ("mask", mask):
        if name is None:
            continue
        found = {
            (argument, number): frame[name].detach().flatten()
            for number, frame in enumerate(g._edge_frames)
            if name in frame
        }
        if not found:
            raise ValueError(f"prob or mask is {name!r}, but no edges have that feature")
        values |= found
    return values


def _few_edges_into(nodes: Tensor, g: Any, edge_type: Any) -> Tensor | None:
    """The ids of the edges into `nodes`, or None if it is faster to read all edges."""
    most = g.num_edges(edge_type) // LOOKUP_COST
    formats = g.formats()
    if len(nodes) >= most or "csc" not in formats["created"] + formats["not created"]:
        return None
    if g.in_degrees(nodes, etype=edge_type).sum() >= most:
        return None
    return g.in_edges(nodes, form="eid", etype=edge_type)


def _equal(first: Tensor, second: Tensor) -> bool:
    """Whether two lists of one length and type are equal, compared in words of 8 bytes."""
    if any(each.stride() != (1,) or each.storage_offset() for each in (first, second)):
        return bool(first.equal(second))
    end = len(first) // 8 * 8
    words = [each[:end].view(torch.int64) for each in (first, second)]
    return bool(words[0].equal(words[1]) and first[end:].equal(second[end:]))
