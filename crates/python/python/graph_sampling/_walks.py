"""Random walks."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _inputs, _scalars, _seeds
from ._array import Output, optional_output, output
from ._graph import Graph
from ._inputs import Input
from ._loader import Loader
from ._sampler_base import LoaderOptions, Sampler
from ._schema import RelationName
from ._seeds import Seeds
from ._tables import Watch


@dataclass(frozen=True, kw_only=True, eq=False)
class Walks:
    """Random walks in the order of their starts, on the graph's device."""

    nodes: Output
    """The graph's ids, of shape `[walks, length + 1]`. A walk that ends repeats its last node."""
    edge_ids: Output | None
    """If asked for, of shape `[walks, length]`, with -1 for the steps that were not taken."""
    lengths: Output
    """The number of steps that each walk has taken."""
    inputs: NDArray[np.int64]
    """The positions of the starts in the loader's list, always as a NumPy array."""


class WalkSampler(Sampler[Walks]):
    """Takes a random walk from each of a list of start nodes.

    A step follows one eligible edge out of the walk's node, in proportion to weight if the graph
    has weights. A node without such an edge ends the walk. The walks are the same on every device,
    and those from a repeated start are independent.

    Args:
        graph: Where to walk. It keeps the transposed copy that the first sampler builds.
        length: The number of steps, so a walk visits one node more.
        metapath: The relation of each step, which a graph with several needs. It repeats if the
            walks are longer. Each node's id is that within its type.
        stop_probability: The chance that a walk ends before each step, or a list of one for each.
        p: node2vec's bias. Having come from `t`, an edge back to `t` has its weight divided by `p`.
        q: An edge to any other node has its weight divided by `q`, unless that has an edge to `t`.
        backward: Whether a step follows an edge into its node. This needs no transposed copy.
        edge_ids: Whether the walks have their edge ids.
        seed: The random seed.

    >>> from graph_sampling import Graph, WalkSampler
    >>> walks = WalkSampler(Graph.from_edges(3, [0, 1], [1, 2]), 3).sample([0, 2])
    >>> walks.nodes.tolist(), walks.lengths.tolist()
    ([[0, 1, 2, 2], [2, 2, 2, 2]], [2, 0])
    """

    _KIND = "walk"

    def __init__(
        self,
        graph: Graph,
        length: int,
        *,
        metapath: Iterable[RelationName] | None = None,
        stop_probability: float | Iterable[float] = 0.0,
        p: float = 1.0,
        q: float = 1.0,
        backward: bool = False,
        edge_ids: bool = False,
        seed: int = 0,
    ) -> None:
        stops: Any = stop_probability
        if _scalars.is_list(stops):
            stops = output(_inputs.doubles(stops, "stop_probability")).tolist()
        else:
            stops = _scalars.real(stops, "stop_probability")
        options = {
            "length": _scalars.integer(length, "length"),
            "metapath": relation_names(_scalars.instance(graph, Graph, "graph"), metapath),
            "stop_probability": stops,
            "p": _scalars.real(p, "p"),
            "q": _scalars.real(q, "q"),
            "backward": _scalars.flag(backward, "backward"),
            "edge_ids": _scalars.flag(edge_ids, "edge_ids"),
        }
        self._start(graph, seed, options)

    def sample(self, starts: Input, *, epoch: int = 0, batch: int = 0) -> Walks:
        """The walks that a `loader` would give for these starts as number `batch` of `epoch`."""
        return self._sample(listed_starts(self, starts, "starts"), epoch, batch)

    def loader(self, starts: Input, **options: Unpack[LoaderOptions]) -> Loader[Walks]:
        """A loader of walks from `starts`. The options are those of `NeighborSampler.loader`."""
        return self._loader(listed_starts(self, starts, "starts"), **options)

    def _watch(self, seeds: Seeds, *, prefetches: bool) -> Watch:
        return Watch({})

    def _wrap(self, native: Any, watch: Watch) -> Walks:
        return Walks(
            nodes=output(native["nodes"]),
            edge_ids=optional_output(native["edge_ids"]),
            lengths=output(native["lengths"]),
            inputs=output(native["inputs"]),
        )


def relation_names(graph: Graph, metapath: Any) -> list[str] | None:
    if metapath is None:
        return None
    return [graph._relation_name(it) for it in _scalars.items(metapath, "metapath")]


def start_type(sampler: Sampler[Any]) -> str:
    """The node type at which a sampler's walks start."""
    first = sampler.graph.relation((sampler._options["metapath"] or [None])[0])
    return first.dst_type if sampler._options["backward"] else first.src_type


def listed_starts(sampler: Sampler[Any], starts: Any, name: str) -> Seeds:
    ids = _inputs.ids(starts, name, sampler.graph.id_dtype)
    ids.refuse_mask(name, sampler.graph.node_type(start_type(sampler)).num_nodes, "nodes")
    return _seeds.plain(ids)
