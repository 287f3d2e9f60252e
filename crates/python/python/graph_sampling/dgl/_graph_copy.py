"""The copy of a DGL graph that we sample, and the checks that it is still current."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, cast
from weakref import WeakKeyDictionary

import dgl
import torch
from torch import Tensor

from .. import _scalars
from .._graph import Graph
from .._matrix import Csr
from .._scalars import T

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
        self.graph = self.bare = builder.build()
        self._structure = g._graph
        self._names: tuple[str | None, str | None] = None, None
        self._values: dict[tuple[str, int], Tensor] = {}
        self._sampler: tuple[Any, Any] = None, None

    def has_edges_of(self, g: Any) -> bool:
        # Adding or removing nodes or edges replaces `_graph`.
        return self._structure is g._graph

    def update(self, g: Any, prob: str | None, mask: str | None) -> None:
        """Attaches the edge features `prob` and `mask` of `g`, as they are now."""
        values = {key: each.clone() for key, each in _edge_values(g, prob, mask).items()}
        graph = self.bare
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

    def sample(
        self,
        g: Any,
        features: tuple[str | None, str | None],
        sample: Callable[[Graph], T],
        rows_read: Callable[[T, int], Tensor | None],
        *,
        outgoing: bool = False,
    ) -> T:
        """What `sample` gives on this copy with the weights and the mask that `g` has now.

        `rows_read` is given a result and a relation's number. It returns the nodes whose incoming
        or `outgoing` edges mattered, or None for all.
        """
        # Only a result can tell which edges matter, so it is sampled first and checked afterwards.
        if self._names == features:
            result = sample(self.graph)
            if self._is_current(g, partial(rows_read, result), outgoing):
                return result
        self.update(g, *features)
        return sample(self.graph)

    def sampler(self, kind: Callable[..., T], *arguments: Any, **options: Any) -> T:
        """A sampler of this copy, which is made again only if anything differs from the last."""
        if self._sampler[0] != (key := (self.graph, kind, arguments, options)):
            self._sampler = key, kind(self.graph, *arguments, **options)
        return cast(T, self._sampler[1])

    def _is_current(self, g: Any, rows: Callable[[int], Tensor | None], outgoing: bool) -> bool:
        values = _edge_values(g, *self._names)
        if values.keys() != self._values.keys():
            return False
        for (argument, number), now in values.items():
            then = self._values[argument, number]
            if (now.shape, now.dtype, now.device) != (then.shape, then.dtype, then.device):
                return False
            if (
                ids := _few_edges(rows(number), g, g.canonical_etypes[number], outgoing)
            ) is not None:
                now, then = now[ids], then[ids]
            if not _equal(now, then):
                return False
        return True


class GraphCopies:
    """A copy of each DGL graph that has been sampled, for as long as that graph exists."""

    def __init__(self, copies: Any = ()) -> None:
        self._copies: WeakKeyDictionary[Any, GraphCopy] = WeakKeyDictionary(copies)

    def of(self, g: Any, advice: str = "call sampler.prepare(g)") -> GraphCopy:
        copy = self._copies.get(_scalars.instance(g, dgl.DGLGraph, "g"))
        if copy is None or not copy.has_edges_of(g):
            if in_worker():
                message = f"each worker copies the graph: {advice} before they start"
                warnings.warn(message, stacklevel=4)
            copy = self._copies[g] = GraphCopy(g)
        return copy

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker that is spawned gets the graphs in the same pickle, so its copies still match.
        return GraphCopies, (dict(self._copies),)


def in_worker() -> bool:
    """Whether this is one of several processes that fill the cores, and so keep to one thread."""
    return torch.utils.data.get_worker_info() is not None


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


def _few_edges(nodes: Tensor | None, g: Any, edge_type: Any, outgoing: bool) -> Tensor | None:
    """The ids of the edges into or out of `nodes`, or None if it is faster to read all edges."""
    most, formats = g.num_edges(edge_type) // LOOKUP_COST, g.formats()
    form, degrees, edges = ("csc", g.in_degrees, g.in_edges)
    if outgoing:
        form, degrees, edges = "csr", g.out_degrees, g.out_edges
    if (
        nodes is None
        or len(nodes) >= most
        or form not in formats["created"] + formats["not created"]
    ):
        return None
    if degrees(nodes, etype=edge_type).sum() >= most:
        return None
    return edges(nodes, form="eid", etype=edge_type)


def _equal(first: Tensor, second: Tensor) -> bool:
    """Whether two lists of one length and type are equal, compared in words of 8 bytes."""
    if any(each.stride() != (1,) or each.storage_offset() for each in (first, second)):
        return bool(first.equal(second))
    end = len(first) // 8 * 8
    words = [each[:end].view(torch.int64) for each in (first, second)]
    return bool(words[0].equal(words[1]) and first[end:].equal(second[end:]))
