"""The graph that samplers draw from."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from numpy.typing import DTypeLike

from . import _inputs, _native, _scalars
from ._builder import GraphBuilder
from ._device import Device, DeviceLike
from ._inputs import Input
from ._matrix import Csr

_PLAIN = ("node", "edge", "node")


@dataclass(frozen=True, kw_only=True)
class NodeType:
    """One node type of a `Graph`."""

    name: str
    """Its name."""
    num_nodes: int
    """The number of its nodes."""
    has_times: bool
    """Whether its nodes have times."""
    feature_tables: tuple[str, ...]
    """The names of its tables of features."""
    _number: int = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Relation:
    """One relation of a `Graph`."""

    name: str
    """Its name."""
    src_type: str
    """The name of the node type that its edges come from."""
    dst_type: str
    """The name of the node type that its edges lead into."""
    num_edges: int
    """The number of its edges, eligible or not."""
    max_in_degree: int
    """The most of its edges that lead into one node."""
    reverse: str | None
    """The name of its reverse, or of the relation whose reverse it is."""
    has_weights: bool
    """Whether its edges have weights or a tag bias."""
    has_mask: bool
    """Whether its edges have a mask."""
    has_times: bool
    """Whether its edges have times of their own."""
    num_edge_types: int | None
    """The number of edge types, if its edges have types."""
    feature_tables: tuple[str, ...]
    """The names of its tables of features."""
    _number: int = field(repr=False)


class Graph:
    """A directed graph on a device, ready for sampling. It is immutable.

    Sampling follows edges into a node, so an undirected graph must list each edge both ways. A
    homogeneous graph has one node type, `"node"`, and one relation, `"edge"`.

    Each `with_` method returns a new graph, which shares this one's memory and also has a value for
    each node or edge, listed by id. On a graph with several node types or relations, name one.

    Every constructor takes `device`, which is `"cpu"`, `"cuda"`, `"cuda:N"`, a `torch.device` or a
    `Cpu`, and `id_dtype`, the type of node ids in batches: int32, which is faster and smaller, or
    int64. By default it is int32 if the arrays that you give are no wider.
    """

    def __init__(self, native: _native.Graph, device: Device) -> None:
        """Not for users: call a `from_` method or `builder`."""
        self._native, self._device = native, device
        self._tables: dict[tuple[str, str, str], _inputs.Table] = {}

    @classmethod
    def from_edges(
        cls,
        num_nodes: int,
        sources: Input,
        destinations: Input,
        *,
        device: DeviceLike = "cpu",
        id_dtype: DTypeLike | None = None,
    ) -> "Graph":
        """The graph whose edge `e` goes from `sources[e]` to `destinations[e]`.

        Nodes are `range(num_nodes)`, and may be isolated. Self-loops and parallel edges are kept.
        """
        builder = cls.builder(device=device, id_dtype=id_dtype).node_type(_PLAIN[0], num_nodes)
        return builder.relation(_PLAIN, sources, destinations).build()

    @classmethod
    def from_csr(
        cls, csr: Csr, *, device: DeviceLike | None = None, id_dtype: DTypeLike | None = None
    ) -> "Graph":
        """The graph in which row `v` of a square matrix lists the sources of the edges into `v`.

        DGL and PyTorch Geometric call that CSC. By default it is on the matrix's device.
        """
        chosen = _scalars.instance(csr, Csr, "csr")._device if device is None else device
        builder = GraphBuilder(cls, Device.of(chosen), id_dtype).node_type(_PLAIN[0], csr.shape[0])
        return builder.relation_from_csr(_PLAIN, csr).build()

    @classmethod
    def from_scipy(
        cls,
        matrix: Any,
        *,
        weighted: bool = False,
        device: DeviceLike = "cpu",
        id_dtype: DTypeLike | None = None,
    ) -> "Graph":
        """The graph with an edge from `i` to `j` for each stored `matrix[i, j]`.

        The matrix is square and in any of SciPy's sparse formats. Edge ids are positions in
        `matrix.tocoo()`, and stored zeros and repeats are edges too. If `weighted`, the values are
        the weights.
        """
        if not hasattr(matrix, "tocoo"):
            raise TypeError(f"matrix must be a SciPy sparse matrix, not {type(matrix).__name__}")
        if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
            raise ValueError(f"matrix has the shape {matrix.shape}, but must be square")
        coo = matrix.tocoo(copy=False)
        graph = cls.from_edges(coo.shape[0], coo.row, coo.col, device=device, id_dtype=id_dtype)
        return graph.with_weights(coo.data) if _scalars.flag(weighted, "weighted") else graph

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        *,
        weighted: bool = False,
        mmap: bool = True,
        device: DeviceLike = "cpu",
        id_dtype: DTypeLike | None = None,
    ) -> "Graph":
        """The graph in a file or a store. A mapped store pickles as its path."""
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Writes this graph as a store, which `from_file` can map."""
        raise NotImplementedError

    @classmethod
    def builder(
        cls, *, device: DeviceLike = "cpu", id_dtype: DTypeLike | None = None
    ) -> GraphBuilder:
        """Starts a heterogeneous graph, with named node types and relations."""
        return GraphBuilder(cls, Device.of(device), id_dtype)

    @property
    def device(self) -> str:
        """`"cpu"` or `"cuda:N"`: where it is sampled, and where its batches are."""
        return str(self._device)

    @property
    def id_dtype(self) -> str:
        """`"int32"` or `"int64"`: the type of node ids. Edge ids and offsets are always int64."""
        return "int64" if self._native.wide else "int32"

    @property
    def num_nodes(self) -> int:
        """The number of nodes of all types."""
        return sum(each.num_nodes for each in self.node_types)

    @property
    def num_edges(self) -> int:
        """The number of edges of all relations, eligible or not."""
        return sum(each.num_edges for each in self.relations)

    @property
    def max_in_degree(self) -> int:
        """The most edges of one relation that lead into one node."""
        return max(each.max_in_degree for each in self.relations)

    @property
    def node_types(self) -> tuple[NodeType, ...]:
        """The node types, in the order they were added."""
        return tuple(self._node_types.values())

    @property
    def relations(self) -> tuple[Relation, ...]:
        """The relations, in the order they were added."""
        return tuple(self._relations.values())

    def node_type(self, name: str | None = None) -> NodeType:
        """The node type with this name, or without a name the only one."""
        return _scalars.named(self._node_types, name, "node type")

    def relation(self, name: str | None = None) -> Relation:
        """The relation with this name, or without a name the only one."""
        return _scalars.named(self._relations, name, "relation")

    def csr(self, *, relation: str | None = None) -> Csr:
        """A relation's edges, in a matrix whose rows are destinations and columns are sources."""
        return Csr._private(self._native.csr(self.relation(relation).name), self._device)

    def with_weights(self, weights: Input, *, relation: str | None = None) -> "Graph":
        """Makes each draw proportional to a weight per edge. An edge of weight 0 is never picked.

        >>> from graph_sampling import Graph, NeighborSampler
        >>> graph = Graph.from_edges(3, [1, 2], [0, 0]).with_weights([0.0, 2.5])
        >>> NeighborSampler(graph, [2]).sample([0]).nodes
        array([0, 2])
        """
        values = _inputs.weights(weights, "weights", self._device)
        return self._with("weights", self.relation(relation).name, values)

    def with_tag_bias(self, tags: Input, bias: Input, *, relation: str | None = None) -> "Graph":
        """Gives edge `e` the weight `bias[tags[e]]`, in place of any earlier weights."""
        values = _inputs.ids(tags, "tags", "uint32"), _inputs.doubles(bias, "bias")
        return self._with("tag_bias", self.relation(relation).name, *values)

    def with_mask(self, mask: Input, *, relation: str | None = None) -> "Graph":
        """Makes only the edges whose `mask` is true eligible. Edge ids do not change."""
        return self._with("mask", self.relation(relation).name, _inputs.mask(mask, "mask"))

    def with_edge_types(
        self, types: Input, num_types: int, *, relation: str | None = None
    ) -> "Graph":
        """Gives each edge a type in `range(num_types)`. Each type is then sampled separately."""
        values = _inputs.ids(types, "types", "uint32"), _scalars.integer(num_types, "num_types")
        return self._with("edge_types", self.relation(relation).name, *values)

    def with_edge_times(self, times: Input, *, relation: str | None = None) -> "Graph":
        """Gives each edge a time, in any order, for a temporal sampler.

        A graph's times and its cut-offs are all integers or all floats.
        """
        return self._with("edge_times", self.relation(relation).name, _inputs.times(times, "times"))

    def with_node_times(self, times: Input, *, node_type: str | None = None) -> "Graph":
        """Gives each node a time, which is its default cut-off. No edge precedes its source."""
        values = _inputs.times(times, "times")
        return self._with("node_times", self.node_type(node_type).name, values)

    def with_node_features(
        self, name: str, features: Input, *, node_type: str | None = None
    ) -> "Graph":
        """Attaches a table with a row of any shape per node. Each batch has its nodes' rows.

        The table is borrowed, unless it is strided, unaligned or byte-swapped, so later batches see
        what you write to it. It may be in memory, memory-mapped, or on the graph's GPU.

        >>> from graph_sampling import Graph, NeighborSampler
        >>> graph = Graph.from_edges(3, [2], [0]).with_node_features("x", [[0, 1], [2, 3], [4, 5]])
        >>> NeighborSampler(graph, [1]).sample([0]).node_features("x").tolist()
        [[0, 1], [4, 5]]
        """
        return self._with_table("node", self.node_type(node_type).name, name, features)

    def with_edge_features(
        self, name: str, features: Input, *, relation: str | None = None
    ) -> "Graph":
        """As `with_node_features`, with a row per edge id."""
        return self._with_table("edge", self.relation(relation).name, name, features)

    @cached_property
    def _node_types(self) -> dict[str, NodeType]:
        return _by_name(NodeType, self._native.node_types())

    @cached_property
    def _relations(self) -> dict[str, Relation]:
        return _by_name(Relation, self._native.relations())

    def _with(self, what: str, where: str, *values: Any) -> "Graph":
        graph = Graph(self._native.attach(where, what, values), self._device)
        graph._tables = self._tables
        return graph

    def _with_table(self, kind: str, where: str, name: str, features: Any) -> "Graph":
        what = f"the table {_scalars.instance(name, str, 'name')!r}"
        table = _inputs.Table(features, what, self._device)
        graph = self._with(f"{kind}_features", where, name, table.array)
        graph._tables = self._tables | {(kind, where, name): table}
        return graph

    def _ensure_unmoved(self) -> None:
        for table in self._tables.values():
            table.ensure_unmoved()

    def __repr__(self) -> str:
        sizes = f"num_nodes={self.num_nodes}, num_edges={self.num_edges}"
        return f"Graph({sizes}, device={self.device!r}, id_dtype={self.id_dtype!r})"


def _by_name(kind: type[_scalars.T], facts: list[dict[str, Any]]) -> dict[str, _scalars.T]:
    found = {}
    for number, each in enumerate(facts):
        each |= {"_number": number, "feature_tables": tuple(each.pop("features"))}
        found[each["name"]] = kind(**each)
    return found
