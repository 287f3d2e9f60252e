"""PinSAGE's neighbours."""

import dataclasses
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Unpack

from . import _scalars
from ._batch import Batch
from ._graph import Graph
from ._inputs import Input
from ._loader import Loader
from ._sampler_base import LoaderOptions, Sampler
from ._schema import RelationName, Schema
from ._seeds import Seeds
from ._tables import Watch
from ._walks import listed_starts, relation_names, start_type

VISITS = "visits"


class PinSageSampler(Sampler[Batch]):
    """Gives each seed the nodes that its random walks visit most often, as PinSAGE does.

    A `Batch` has the seeds' node type with its features, and one relation, `"visits"`. Each edge
    leads from a neighbour to its seed, by falling count and then falling id, and has its count in
    `edge_features("counts")`. These edges are not the graph's, so their ids are -1. For another
    layer, sample the batch's nodes.

    Args:
        graph: Where to walk.
        neighbors: The most neighbours of a seed. The seed itself may be one.
        walks: The number of walks from each seed.
        rounds: The most passes of a walk along the metapath. It visits the node at the end of each.
        stop_probability: The chance that a walk ends before each round but the first.
        metapath: The relations of a round, which must end in the node type where it starts.
        backward: As in `WalkSampler`.
        seed: The random seed.

    >>> from graph_sampling import Graph, PinSageSampler
    >>> cycle = Graph.from_edges(3, [0, 1, 2], [1, 2, 0])
    >>> batch = PinSageSampler(cycle, 2, walks=2, stop_probability=0).sample([0])
    >>> batch.nodes[batch.src], batch.edge_features("counts")
    (array([2, 1]), array([2, 2]))
    """

    _KIND = "pinsage"

    def __init__(
        self,
        graph: Graph,
        neighbors: int,
        *,
        walks: int = 200,
        rounds: int = 3,
        stop_probability: float = 0.5,
        metapath: Iterable[RelationName] | None = None,
        backward: bool = False,
        seed: int = 0,
    ) -> None:
        options = {
            "neighbors": _scalars.integer(neighbors, "neighbors"),
            "walks": _scalars.integer(walks, "walks"),
            "rounds": _scalars.integer(rounds, "rounds"),
            "stop_probability": _scalars.real(stop_probability, "stop_probability"),
            "metapath": relation_names(_scalars.instance(graph, Graph, "graph"), metapath),
            "backward": _scalars.flag(backward, "backward"),
        }
        self._start(graph, seed, options)

    def sample(self, seeds: Input, *, epoch: int = 0, batch: int = 0) -> Batch:
        """Samples what a `loader` would give for these seeds as number `batch` of `epoch`."""
        return self._sample(listed_starts(self, seeds, "seeds"), epoch, batch)

    def loader(self, seeds: Input, **options: Unpack[LoaderOptions]) -> Loader:
        """A loader for `seeds`. The options are those of `NeighborSampler.loader`."""
        return self._loader(listed_starts(self, seeds, "seeds"), **options)

    def _watch(self, seeds: Seeds, *, prefetches: bool) -> Watch:
        owner = "node_features", start_type(self)
        tables = {key: table for key, table in self._graph._tables.items() if key[:2] == owner}
        return Watch(tables, prefetches=prefetches)

    def _wrap(self, native: Any, watch: Watch) -> Batch:
        return Batch(native, self._schema, watch)

    @cached_property
    def _schema(self) -> Any:
        """What a batch needs to know of its node type and its relation."""
        name, schema = start_type(self), Schema()
        schema._node_types = {name: dataclasses.replace(self._graph.node_type(name), _number=0)}
        ends: dict[str, Any] = {"name": VISITS, "src_type": name, "dst_type": name, "_number": 0}
        schema._relations = {VISITS: dataclasses.replace(self._graph.relations[0], **ends)}
        return schema
