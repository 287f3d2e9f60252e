"""Operations on whole graphs that are stored as edge lists."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import DTypeLike

from .. import _inputs, _native, _scalars
from .._array import Output, output
from .._device import DeviceLike
from .._inputs import Input
from .._matrix import Coo
from ._matrices import partition
from ._operands import Operands


@dataclass(frozen=True)
class CooRelation:
    """The edges from one node type of a `CooGraph` to another."""

    src_type: int
    """The number of the sources' type."""
    dst_type: int
    """The number of the destinations' type."""
    edges: Coo
    """The edges: rows are sources and columns are destinations."""

    def __post_init__(self) -> None:
        _scalars.integer(self.src_type, "src_type")
        _scalars.integer(self.dst_type, "dst_type")
        _scalars.instance(self.edges, Coo, "edges")


class CooGraph:
    """A graph stored as edge lists: a node count for each node type, and a list of relations.

    Nodes are numbered from 0 within their type. Each relation's matrix has the node counts of its
    two types as its shape.
    """

    def __init__(self, node_counts: Iterable[int], relations: Iterable[CooRelation]) -> None:
        self._node_counts = tuple(_scalars.integers(node_counts, "node_counts"))
        self._relations = tuple(
            _scalars.instance(relation, CooRelation, f"relations[{at}]")
            for at, relation in enumerate(_scalars.items(relations, "relations"))
        )
        given, (parts,) = _operands([self], None)
        _native.check_graph(given.dtype == "int64", parts)

    @classmethod
    def from_edges(
        cls,
        num_nodes: int,
        sources: Input,
        destinations: Input,
        *,
        device: DeviceLike | None = None,
        id_dtype: DTypeLike | None = None,
    ) -> "CooGraph":
        """A homogeneous graph. The arguments are those of a `Coo`."""
        count = _scalars.integer(num_nodes, "num_nodes")
        edges = Coo((count, count), sources, destinations, device=device, id_dtype=id_dtype)
        return cls.from_coo(edges)

    @classmethod
    def from_coo(cls, edges: Coo) -> "CooGraph":
        """A homogeneous graph, from a square matrix whose rows are sources."""
        relation = CooRelation(0, 0, edges)
        return cls([edges.shape[0]], [relation])

    @classmethod
    def _unchecked(cls, node_counts: Iterable[int], relations: Iterable[CooRelation]) -> "CooGraph":
        graph = object.__new__(cls)
        graph._node_counts, graph._relations = tuple(node_counts), tuple(relations)
        return graph

    @property
    def node_counts(self) -> tuple[int, ...]:
        """The number of nodes of each type."""
        return self._node_counts

    @property
    def relations(self) -> tuple[CooRelation, ...]:
        """The relations."""
        return self._relations

    @property
    def num_nodes(self) -> int:
        """The number of nodes of all types."""
        return sum(self._node_counts)

    @property
    def num_edges(self) -> int:
        """The number of edges of all relations."""
        return sum(relation.edges.num_entries for relation in self._relations)

    @property
    def edges(self) -> Coo:
        """The edges of the only relation."""
        return _scalars.only(self._relations, "relations", "use relations").edges

    def __repr__(self) -> str:
        return f"CooGraph(node_counts={self._node_counts}, num_edges={self.num_edges})"


def _operands(graphs: Sequence[CooGraph], device: Any) -> tuple[Operands, list[Any]]:
    matrices = [relation.edges for graph in graphs for relation in graph.relations]
    most = max((count for graph in graphs for count in graph.node_counts), default=0)
    given = Operands(matrices, device, most)
    natives = iter(given.natives)
    return given, [
        (graph.node_counts, [(it.src_type, it.dst_type, next(natives)) for it in graph.relations])
        for graph in graphs
    ]


def _result(given: Operands, parts: Any) -> CooGraph:
    counts, relations = parts
    found = (CooRelation(src, dst, given.matrix(Coo, edges)) for src, dst, edges in relations)
    return CooGraph._unchecked(counts, found)


@dataclass(frozen=True, kw_only=True, eq=False)
class CooBlock:
    """The result of `to_block`. Its properties need a single node type or a single relation."""

    graph: CooGraph
    """The bipartite graph. If the input has `T` node types, the sources of type `t` have the type
    `t` here, and the destinations have the type `T + t`."""
    src_nodes_by_type: tuple[Output, ...]
    """The ids that the source nodes have in the input graph."""
    dst_nodes_by_type: tuple[Output, ...]
    """The ids that the destination nodes have in the input graph."""
    edge_ids_by_relation: tuple[Output, ...]
    """The ids that the edges have in the input graph."""

    @property
    def src_nodes(self) -> Output:
        """The ids that the source nodes have in the input graph."""
        return _scalars.only(self.src_nodes_by_type, "node types", "use src_nodes_by_type")

    @property
    def dst_nodes(self) -> Output:
        """The ids that the destination nodes have in the input graph."""
        return _scalars.only(self.dst_nodes_by_type, "node types", "use dst_nodes_by_type")

    @property
    def src(self) -> Output:
        """Each edge's source, as a position in `src_nodes`."""
        return self.graph.edges.rows

    @property
    def dst(self) -> Output:
        """Each edge's destination, as a position in `dst_nodes`."""
        return self.graph.edges.columns

    @property
    def edge_ids(self) -> Output:
        """The ids that the edges have in the input graph."""
        return _scalars.only(self.edge_ids_by_relation, "relations", "use edge_ids_by_relation")


def to_block(
    graph: CooGraph,
    *,
    dst_nodes: Input | None = None,
    src_nodes: Input | None = None,
    dst_nodes_by_type: Iterable[Input] | None = None,
    src_nodes_by_type: Iterable[Input] | None = None,
    include_dst_in_src: bool = True,
    device: DeviceLike | None = None,
) -> CooBlock:
    """Renumbers a graph into a bipartite block, from its sources to its destinations.

    Args:
        graph: The graph. All its edges are kept, except those that lead into a node type for which
            no destinations are listed.
        dst_nodes: The destinations, without repeats. By default they are the edges' destinations,
            in order of first occurrence.
        src_nodes: The sources. By default they are the destinations and then the edges' sources.
        dst_nodes_by_type: In place of `dst_nodes`, a list for each node type.
        src_nodes_by_type: In place of `src_nodes`, a list for each node type.
        include_dst_in_src: Whether the sources start with the destinations.

    >>> from graph_sampling import ops
    >>> block = ops.to_block(ops.CooGraph.from_edges(8, [7, 2, 4], [2, 5, 5]), dst_nodes=[5, 2])
    >>> block.src_nodes, block.src, block.dst
    (array([5, 2, 7, 4]), array([2, 1, 3]), array([1, 0, 0]))
    """
    given, (parts,) = _operands([_scalars.instance(graph, CooGraph, "graph")], device)
    block, lists = _native.to_block(
        given.backend,
        given.dtype == "int64",
        parts,
        _node_lists(given, "dst_nodes", dst_nodes, dst_nodes_by_type),
        _node_lists(given, "src_nodes", src_nodes, src_nodes_by_type),
        _scalars.flag(include_dst_in_src, "include_dst_in_src"),
    )
    sources, destinations, edge_ids = (tuple(map(given.array, each)) for each in lists)
    return CooBlock(
        graph=_result(given, block),
        src_nodes_by_type=sources,
        dst_nodes_by_type=destinations,
        edge_ids_by_relation=edge_ids,
    )


def _node_lists(given: Operands, name: str, plain: Any, by_type: Any) -> list[_native.Array] | None:
    if by_type is None:
        return None if plain is None else [_inputs.ids(plain, name, given.dtype, given.device)]
    if plain is not None:
        raise TypeError(f"give either {name} or {name}_by_type")
    lists = enumerate(_scalars.items(by_type, f"{name}_by_type"))
    return [_inputs.ids(ids, f"{name}[{at}]", given.dtype, given.device) for at, ids in lists]


class GraphBatch:
    """Graphs joined into one, with their sizes. It comes from `batch_graphs`."""

    def __init__(self, native: _native.GraphBatch, graph: CooGraph, num_graphs: int) -> None:
        """Not for users: see `batch_graphs`."""
        self._native, self._graph, self._num_graphs = native, graph, num_graphs

    @property
    def graph(self) -> CooGraph:
        """The disjoint union of the graphs."""
        return self._graph

    @property
    def num_graphs(self) -> int:
        """The number of graphs."""
        return self._num_graphs

    def node_offsets(self, node_type: int = 0) -> list[int]:
        """The id of each graph's first node of this type, and then the number of such nodes."""
        return _at(self._native.node_offsets, node_type, "node_type")

    def edge_offsets(self, relation: int = 0) -> list[int]:
        """The id of each graph's first edge in this relation, and then the number of such edges."""
        return _at(self._native.edge_offsets, relation, "relation")

    def graph_numbers(self, node_type: int = 0) -> Output:
        """For each node of a type, the number of its graph: PyTorch Geometric's `batch` vector."""
        return output(self._native.graph_numbers(_scalars.integer(node_type, "node_type")))


def _at(lists: list[list[int]], number: int, name: str) -> list[int]:
    if _scalars.integer(number, name) >= len(lists):
        raise IndexError(f"{name} is {number}, but there are {len(lists)}")
    return lists[number]


def batch_graphs(graphs: Iterable[CooGraph], *, device: DeviceLike | None = None) -> GraphBatch:
    """Joins graphs that have the same node types and relations. Isolated nodes are kept.

    >>> from graph_sampling import ops
    >>> graphs = [ops.CooGraph.from_edges(2, [0], [1]), ops.CooGraph.from_edges(3, [2], [0])]
    >>> batch = ops.batch_graphs(graphs)
    >>> batch.graph.edges.rows, batch.graph_numbers()
    (array([0, 4]), array([0, 0, 1, 1, 1]))
    >>> [graph.num_nodes for graph in ops.unbatch_graphs(batch)]
    [2, 3]
    """
    listed = enumerate(_scalars.items(graphs, "graphs"))
    checked = [_scalars.instance(graph, CooGraph, f"graphs[{at}]") for at, graph in listed]
    given, parts = _operands(checked, device)
    native = _native.GraphBatch(given.backend, given.dtype == "int64", parts)
    return GraphBatch(native, _result(given, native.graph), len(checked))


def unbatch_graphs(batch: GraphBatch, *, device: DeviceLike | None = None) -> list[CooGraph]:
    """Splits a batch into the graphs that `batch_graphs` joined."""
    native = _scalars.instance(batch, GraphBatch, "batch")._native
    nodes, relations = native.node_offsets, batch.graph.relations
    cut = [
        partition(it.edges, edges, nodes[it.src_type], nodes[it.dst_type], device=device)
        for it, edges in zip(relations, native.edge_offsets, strict=True)
    ]
    return [
        CooGraph._unchecked(
            (offsets[at + 1] - offsets[at] for offsets in nodes),
            (
                CooRelation(it.src_type, it.dst_type, parts[at])
                for it, parts in zip(relations, cut, strict=True)
            ),
        )
        for at in range(batch.num_graphs)
    ]
