"""Samplers that choose nodes, and then take every eligible edge among them."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self, Unpack

from . import _inputs, _scalars, _seeds
from ._array import output, read_only
from ._batch import Batch
from ._graph import Graph
from ._inputs import Input
from ._loader import Loader
from ._sampler_base import LoaderOptions, Sampler
from ._schema import RelationName
from ._walks import WalkSampler


class ClusterSampler(Sampler[Batch]):
    """Makes batches of some parts of a given partition, as in Cluster-GCN.

    The nodes are in the order of the parts, and ascend within a part. All of them count as seeds.
    Edges between two parts of a batch are kept.

    Args:
        graph: What to sample.
        partition: The part of each node, or a dict of those by node type.
        num_parts: The number of parts, which may be empty. By default it is the largest plus 1.
        seed: The random seed of a loader's shuffle.

    >>> from graph_sampling import ClusterSampler, Graph
    >>> graph = Graph.from_edges(5, [0, 2, 3, 1], [1, 0, 4, 3])
    >>> batch = ClusterSampler(graph, [1, 0, 1, 0, 2]).sample([1, 0])
    >>> batch.nodes, batch.edge_ids
    (array([0, 2, 1, 3]), array([1, 0, 3]))
    """

    _KIND = "cluster"

    def __init__(
        self,
        graph: Graph,
        partition: Input | Mapping[str, Input],
        num_parts: int | None = None,
        *,
        seed: int = 0,
    ) -> None:
        _scalars.instance(graph, Graph, "graph")
        by_type: Any = partition if isinstance(partition, Mapping) else {None: partition}
        lists = [
            (graph.node_type(name).name, _inputs.ids(parts, "partition", "int64"))
            for name, parts in by_type.items()
        ]
        if num_parts is None:
            num_parts = max((int(output(it).max(initial=-1)) + 1 for _, it in lists), default=0)
        options = {"partitions": lists, "num_parts": _scalars.integer(num_parts, "num_parts")}
        self._start(graph, seed, options)

    @property
    def num_parts(self) -> int:
        """The number of parts."""
        return int(self._options["num_parts"])

    def sample(self, parts: Input) -> Batch:
        """The batch of these parts, which must be distinct."""
        return self._sample(_seeds.plain(_inputs.ids(parts, "parts", "int64")), 0, 0)

    def loader(self, parts: Input | None = None, **options: Unpack[LoaderOptions]) -> Loader:
        """A loader for these parts, or for all.

        The options are those of `NeighborSampler.loader`, but `batch_size` counts parts and is 1.
        """
        listed = _inputs.ids(range(self.num_parts) if parts is None else parts, "parts", "int64")
        options.setdefault("batch_size", 1)
        return self._loader(_seeds.plain(listed), **options)


class SaintSampler(Sampler[Batch]):
    """Makes GraphSAINT's batches, of the nodes that a number of independent draws touch.

    The nodes ascend, and all of them count as seeds. Degrees count eligible edges within their
    relation, and only walks follow weights.

    Args:
        graph: What to sample.
        mode: What a draw is. `"node"` is a node in proportion to its out-degree. `"edge"` is both
            ends of an edge, in proportion to 1 / its source's out-degree + 1 / its destination's
            in-degree. `"walk"` is a uniform node and a walk from it.
        draws: The number of draws in a batch.
        walk_length: The steps of a walk, which that mode needs.
        metapath: As in `WalkSampler`.
        seed: The random seed.

    >>> from graph_sampling import Graph, SaintSampler
    >>> cycle = Graph.from_edges(3, [0, 1, 2], [1, 2, 0])
    >>> sampler = SaintSampler(cycle, "walk", 1, walk_length=2).with_norms(10, steps=5)
    >>> [batch.edge_features("edge_norm").tolist() for batch in sampler.loader(2).epoch(0)]
    [[1.0, 1.0, 1.0], [1.0, 1.0, 1.0]]
    """

    _KIND = "saint"

    def __init__(
        self,
        graph: Graph,
        mode: Literal["node", "edge", "walk"],
        draws: int,
        *,
        walk_length: int | None = None,
        metapath: Iterable[RelationName] | None = None,
        seed: int = 0,
    ) -> None:
        _scalars.instance(graph, Graph, "graph")
        walks = None
        if _scalars.choice(mode, "mode", "node", "edge", "walk") == "walk":
            length = _scalars.integer(walk_length, "walk_length")
            walks = WalkSampler(graph, length, metapath=metapath)._options
        elif walk_length is not None or metapath is not None:
            raise ValueError(f"walk_length and metapath are for walks, but mode is {mode!r}")
        options = {"mode": mode, "draws": _scalars.integer(draws, "draws"), "walks": walks}
        self._start(graph, seed, options)

    def with_norms(self, coverage: int, steps: int) -> Self:
        """This sampler with the tables `"node_norm"` and `"edge_norm"` on its `graph`.

        A model multiplies its loss by the first and its messages by the second, which undoes the
        bias of the draws. They are estimated from whole epochs of `steps` batches, until those
        have held `coverage` times the graph's nodes.
        """
        sizes = _scalars.integer(coverage, "coverage"), _scalars.integer(steps, "steps")
        graph = self._graph
        of_nodes, of_edges = graph._native.saint_norms(self._options, self._options["seed"], sizes)
        tables = [
            ("node_features", nodes.name, "node_norm", read_only(norms))
            for nodes, norms in zip(graph.node_types, of_nodes, strict=True)
        ] + [
            ("edge_features", relation.name, "edge_norm", read_only(norms))
            for relation, norms in zip(graph.relations, of_edges, strict=True)
        ]
        return self._with_options(graph._with_tables(tables))

    def sample(self, *, epoch: int = 0, batch: int = 0) -> Batch:
        """Samples what a `loader` would give as number `batch` of `epoch`."""
        return self._sample(_seeds.plain(1), epoch, batch)

    def loader(self, steps: int, **options: Unpack[LoaderOptions]) -> Loader:
        """A loader whose epochs have this many batches, over all ranks together.

        The options are those of `NeighborSampler.loader`, apart from `batch_size`.
        """
        if options.setdefault("batch_size", 1) != 1:
            raise ValueError("a GraphSAINT batch is one step: give draws in place of batch_size")
        return self._loader(_seeds.plain(_scalars.integer(steps, "steps")), **options)


class HgtSampler(Sampler[Batch]):
    """Draws a given number of nodes of each type in each hop, as HGT's budget sampling does.

    When a node joins the batch, each relation into it offers `m` of its edges, uniformly and up to
    50. Each of those adds `1 / m` to its source's budget. A hop draws nodes that are not in the
    batch yet, in proportion to the square of their budget. Times make no difference, nor do
    weights other than 0.

    Args:
        graph: What to sample.
        counts: The number of nodes of each type for each hop, or such a list for each node type.
            A type that is left out gets none.
        seed: The random seed.

    >>> from graph_sampling import Graph, HgtSampler
    >>> batch = HgtSampler(Graph.from_edges(4, [1, 2, 3], [0, 1, 2]), [5, 5]).sample([0])
    >>> batch.nodes, batch.edge_ids
    (array([0, 1, 2]), array([0, 1]))
    """

    _KIND = "hgt"

    def __init__(
        self, graph: Graph, counts: Iterable[int] | Mapping[str, Iterable[int]], *, seed: int = 0
    ) -> None:
        _scalars.instance(graph, Graph, "graph")
        by_type = []
        if isinstance(counts, Mapping):
            by_type = [
                (graph.node_type(name).name, _scalars.integers(own, f"counts[{name!r}]"))
                for name, own in counts.items()
            ]
            counts = [0] * max((len(own) for _, own in by_type), default=0)
        options = {"counts": _scalars.integers(counts, "counts"), "node_type_counts": by_type}
        self._start(graph, seed, options)

    def sample(
        self,
        seeds: Input | Mapping[str, Input],
        *,
        labels: Input | None = None,
        epoch: int = 0,
        batch: int = 0,
    ) -> Batch:
        """Samples what a `loader` would give for these seeds as number `batch` of `epoch`."""
        return self._sample(_seeds.nodes(self._graph, seeds, labels=labels), epoch, batch)

    def loader(
        self,
        seeds: Input | Mapping[str, Input],
        *,
        labels: Input | None = None,
        **options: Unpack[LoaderOptions],
    ) -> Loader:
        """A loader for seed nodes. The arguments are those of `NeighborSampler.loader`."""
        return self._loader(_seeds.nodes(self._graph, seeds, labels=labels), **options)
