"""Builds a heterogeneous graph from its node types and relations."""

from typing import TYPE_CHECKING, Any, Self

from . import _inputs, _native, _scalars
from ._device import Device
from ._inputs import Input
from ._matrix import Csr
from ._schema import PLAIN

if TYPE_CHECKING:
    from ._graph import Graph


class GraphBuilder:
    """Collects the node types and relations of a `Graph`. It comes from `Graph.builder`.

    Node ids count from 0 in each type, and edge ids in each relation. Batches list types and
    relations in the order they were added. Each method adds to this builder and returns it.

    >>> from graph_sampling import Graph, NeighborSampler
    >>> builder = Graph.builder().node_type("author", 2).node_type("paper", 3)
    >>> builder = builder.relation(("author", "writes", "paper"), [0, 1, 1], [2, 2, 0])
    >>> graph = builder.reverse("writes", "written_by").build()
    >>> batch = NeighborSampler(graph, [-1]).loader({"paper": [2]}).batch(0, 0)
    >>> batch.node_type("author").ids
    array([0, 1])
    """

    @_scalars.not_for_users("Graph.builder()", type, Device, object)
    def __init__(self, graph_type: type["Graph"], device: Device, id_dtype: Any) -> None:
        """Not for users: see `Graph.builder`."""
        self._graph_type, self._device = graph_type, device
        self._id_dtype = None if id_dtype is None else _inputs.id_dtype(id_dtype)
        self._node_types: list[tuple[str, int]] = []
        self._relations: list[tuple[tuple[str, ...], Any]] = []
        self._given_dtypes: list[str] = []

    def node_type(self, name: str, num_nodes: int) -> Self:
        """Adds a type with `num_nodes` nodes."""
        count = _scalars.integer(num_nodes, "num_nodes")
        self._node_types.append((_scalars.instance(name, str, "name"), count))
        return self

    def relation(self, names: tuple[str, str, str], sources: Input, destinations: Input) -> Self:
        """Adds a relation whose edge `e` goes from `sources[e]` to `destinations[e]`.

        `names` are those of the source type, the relation and the destination type. No two
        relations may have the same name, so call `("a", "to", "b")` `"a__to__b"` if there is
        another `"to"`. `Graph.relation` and the PyG loaders still find it by that triple.
        """
        ends = _inputs.whole(sources, "sources"), _inputs.whole(destinations, "destinations")
        triple = _names(names, 3)
        self._given_dtypes += [ids.dtype for ids in ends]
        prefix = "" if triple == PLAIN else f"in the relation {triple[1]!r}: "
        copies = [
            _inputs.copy(ids, prefix + name, self._dtype_so_far(), self._device.of_graphs)
            for ids, name in zip(ends, ("sources", "destinations"), strict=True)
        ]
        self._relations.append((triple, copies))
        return self

    def relation_from_csr(self, names: tuple[str, str, str], csr: Csr) -> Self:
        """Adds a relation from a matrix in which each destination's row lists its sources."""
        self._relations.append((_names(names, 3), _scalars.instance(csr, Csr, "csr")))
        self._given_dtypes.append(csr.id_dtype)
        return self

    def reverse(self, forward: str, name: str) -> Self:
        """Adds the reverse of the relation `forward`, with the same edge ids.

        `forward` must have been added already. Link exclusion and bidirectional subgraphs treat
        each of the two as the other's reverse. A mask, edge times or edge features on either apply
        to both.
        """
        self._relations.append((_names((forward, name), 2), None))
        return self

    def build(self) -> "Graph":
        """Checks the graph and puts it on the device."""
        device, dtype = self._device.of_graphs, self._dtype_so_far()
        relations: list[Any] = []
        for names, edges in self._relations:
            if edges is None:
                relations.append(names)
            elif isinstance(edges, Csr):
                relations.append((names, edges._checked(device, dtype)))
            else:
                # The ids are converted again only if a later relation or node type needs int64.
                ends = (
                    ids if ids.dtype == dtype else _inputs.copy(ids, "ids", dtype, device)
                    for ids in edges
                )
                relations.append((names, *ends))
        native = _native.Graph(self._device.backend, dtype == "int64", self._node_types, relations)
        return self._graph_type(native, self._device)

    def _dtype_so_far(self) -> str:
        most_nodes = max((count for _, count in self._node_types), default=0)
        return self._id_dtype or _inputs.id_dtype(None, self._given_dtypes, most_nodes)


def _names(names: Any, count: int) -> tuple[str, ...]:
    found = _scalars.items(names, "names", count)
    return tuple(_scalars.instance(name, str, "a name") for name in found)
