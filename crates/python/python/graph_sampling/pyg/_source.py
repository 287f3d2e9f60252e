"""Builds a `Graph` from a `Data` or `HeteroData`, or checks that a given one matches it."""

import copy
import weakref
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.sampler import NumNeighbors

from .. import _inputs, _scalars
from .._array import Array
from .._device import Device
from .._graph import Graph
from .._schema import PLAIN, Triple, joined, triple_of

AnyData: TypeAlias = Data | HeteroData
EdgeType: TypeAlias = Triple
# The nodes and the edges of a `Data` have the key None.
NodeKey: TypeAlias = str | None
EdgeKey: TypeAlias = EdgeType | None
# The value of `time_attr` that selects the times attached to the argument `graph`.
GRAPH_TIMES = "time"
EDGES_AT_ONCE = 2**20


def node_stores(data: AnyData) -> dict[NodeKey, Any]:
    return dict(data.node_items()) if isinstance(data, HeteroData) else {None: data.stores[0]}


def edge_stores(data: AnyData) -> dict[EdgeKey, Any]:
    return dict(data.edge_items()) if isinstance(data, HeteroData) else {None: data.stores[0]}


def check(data: Any, graph: Any) -> None:
    _scalars.optional(graph, Graph, "graph")
    if not isinstance(data, Data | HeteroData):
        raise TypeError(
            f"data must be a Data or a HeteroData, not {type(data).__name__}: for a graph or "
            "features that are kept elsewhere, see the argument graph and ShardedFeatures"
        )


def has_times(graph: Graph | None) -> bool:
    return graph is not None and any(
        [each.has_times for each in graph.node_types] + [each.has_times for each in graph.relations]
    )


def edge_index(data: AnyData, key: EdgeKey) -> list[Any]:
    """The sources and the destinations of one edge type."""
    store = data.stores[0] if key is None else data[key]
    if "edge_index" not in store or "adj_t" in store or "adj" in store:
        raise ValueError(f"{_place(key)} needs an edge_index, and no adj or adj_t")
    name = f"{_place(key)}.edge_index"
    return _inputs.two_rows(_scalars.instance(store.edge_index, torch.Tensor, name), name)


def _place(key: NodeKey | EdgeKey) -> str:
    return "data" if key is None else f"data[{key!r}]"


class Source:
    """The graph of `data`, and the graph's names for PyG's node types and edge types.

    `links` is the edge type to predict. It gets a relation even if `data` has no such edges.
    """

    def __init__(self, data: AnyData, graph: Graph | None, device: Any, links: EdgeKey) -> None:
        self.relations: dict[EdgeKey, str]
        if graph is None:
            self.graph = _build(data, "cpu" if device is None else device, links)
            self.relations = {key: _names(key)[1] for key in edge_stores(data)}
            self.link_relation = _names(links)[1]
        else:
            self.graph = graph
            if device is not None and str(Device.of(device)) != graph.device:
                raise ValueError(f"device is {device}, but graph is on {graph.device}")
            self.relations = _relations_of(graph, data)
            if links is not None and links not in self.relations:
                raise ValueError(f"graph has no relation {links!r}")
            self.link_relation = self.relations.get(links, "")
            for key, store in edge_stores(data).items():
                if "edge_index" in store and key in self.relations:
                    _same_edges(data, key, graph, self.relations[key])
        self.node_types: dict[NodeKey, str] = {
            each.name if isinstance(data, HeteroData) else None: each.name
            for each in self.graph.node_types
        }
        moves = device is not None or self.graph.device != "cpu"
        self.device = torch.device(self.graph.device) if moves else None
        # For each edge type, the last `edge_index` known to match the graph, and its version.
        self._matching: dict[EdgeKey, tuple[weakref.ref[torch.Tensor], int | None]] = {
            key: (weakref.ref(store.edge_index), _version(store.edge_index))
            for key, store in edge_stores(data).items()
            if "edge_index" in store and key in self.relations
        }

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_matching": {}}

    def check_edge_order(self, data: AnyData, keys: list[EdgeKey]) -> None:
        """Raises `ValueError` if the `edge_index` of these edge types no longer matches the graph.

        Edge attributes are gathered by the graph's edge ids, so they would go to the wrong edges.
        The edges are compared only after an `edge_index` has been replaced or written to.
        """
        for key in keys:
            edges = (data.stores[0] if key is None else data[key]).get("edge_index")
            known, version = self._matching.get(key, (lambda: None, None))
            if edges is None or (known() is edges and version == _version(edges)):
                continue
            try:
                _same_edges(data, key, self.graph, self.relations[key])
            except ValueError as error:
                raise ValueError(
                    f"{_place(key)}.edge_index has changed since the loader copied it, so edge "
                    "attributes would be given to the wrong edges: make a new loader"
                ) from error
            self._matching[key] = weakref.ref(edges), _version(edges)

    def described(self, data: AnyData) -> AnyData:
        """A shallow copy of `data` that has the graph's numbers of nodes and edges.

        PyG needs those numbers to tell node attributes from edge attributes.
        """
        data = copy.copy(data)
        for edge_key, name in self.relations.items():
            edges = self.graph.relation(name).num_edges
            store = data if edge_key is None else data[edge_key]
            if "edge_index" not in store:
                store.edge_index = torch.zeros((), dtype=torch.long).expand(2, edges)
                # Otherwise PyG would guess the number of nodes from the placeholder.
                for key in (None,) if edge_key is None else edge_key[::2]:
                    nodes = data if key is None else data[key]
                    if "x" not in nodes and "num_nodes" not in nodes:
                        nodes.num_nodes = self.graph.node_type(self.node_types[key]).num_nodes
            _same_size(edge_key, store.edge_index.shape[1], edges, "edges")
        for key, store in node_stores(data).items():
            known = self.graph.node_type(self.node_types.get(key, key))
            _same_size(key, store.num_nodes, known.num_nodes, "nodes")
        if strangers := edge_stores(data).keys() - self.relations.keys():
            raise ValueError(f"data has the edge type {strangers.pop()!r}, but the graph does not")
        return data

    def attach_weights(self, data: AnyData, name: str) -> None:
        stores = {key: store for key, store in edge_stores(data).items() if name in store}
        if not stores:
            raise ValueError(f"weight_attr is {name!r}, but no edges have that attribute")
        for key, store in stores.items():
            self.graph = self.graph.with_weights(store[name], relation=self.relations[key])

    def attach_times(self, data: AnyData, name: str) -> None:
        if has_times(self.graph) and not any(name in store for store in data.stores):
            if name == GRAPH_TIMES:
                return
            raise ValueError(
                f"time_attr is {name!r}, which data does not have: the graph's own times are "
                f"{GRAPH_TIMES!r}"
            )
        nodes = {k: s for k, s in node_stores(data).items() if name in s and s.is_node_attr(name)}
        edges = {k: s for k, s in edge_stores(data).items() if name in s and s.is_edge_attr(name)}
        if len(nodes) + len(edges) < max(sum(name in store for store in data.stores), 1):
            raise ValueError(f"time_attr is {name!r}, which is not a node or an edge attribute")
        for node_key, store in nodes.items():
            node_type = self.node_types[node_key]
            self.graph = self.graph.with_node_times(store[name], node_type=node_type)
        for edge_key, store in edges.items():
            relation = self.relations[edge_key]
            self.graph = self.graph._with_edge_times(store[name], relation, alone=True)

    def fanouts(self, num_neighbors: Any) -> dict[str, Any]:
        """Converts PyG's `num_neighbors` to arguments for `NeighborSampler`."""
        default = None
        if isinstance(num_neighbors, NumNeighbors):
            num_neighbors, default = num_neighbors.values, num_neighbors.default
        if not isinstance(num_neighbors, Mapping):
            return {"fanouts": _scalars.integers(num_neighbors, "num_neighbors", least=-1)}
        if None in self.relations:
            raise ValueError("num_neighbors is listed by edge type, but data is not a HeteroData")
        by_type = NumNeighbors(dict(num_neighbors), default).get_values(list(self.relations))
        return {
            "fanouts": [0] * max(map(len, by_type.values()), default=0),
            "relation_fanouts": {self.relations[key]: hops for key, hops in by_type.items()},
        }


def _version(tensor: torch.Tensor) -> int | None:
    return None if tensor.is_inference() else int(tensor._version)


def _names(key: EdgeKey) -> EdgeType:
    """The graph's names for an edge type. Unlike PyG's, a relation's name must be unique."""
    return PLAIN if key is None else (key[0], joined(key), key[2])


def _build(data: AnyData, device: Any, links: EdgeKey) -> Graph:
    edges = {edge_key: edge_index(data, edge_key) for edge_key in edge_stores(data)}
    if links is not None:
        edges.setdefault(links, [[], []])
    counts = {key: store.num_nodes for key, store in node_stores(data).items()}
    for key in (*counts, *(end for edge_key in edges if edge_key for end in edge_key[::2])):
        if counts.get(key) is None:
            raise ValueError(f"{_place(key)} needs num_nodes, or node features to infer it from")

    narrow = max(counts.values(), default=0) < 2**31
    builder = Graph.builder(device=device, id_dtype="int32" if narrow else "int64")
    for key, count in counts.items():
        builder.node_type(PLAIN[0] if key is None else key, count)
    for edge_key, (sources, destinations) in edges.items():
        builder.relation(_names(edge_key), sources, destinations)
    return builder.build()


def _relations_of(graph: Graph, data: AnyData) -> dict[EdgeKey, str]:
    if isinstance(data, HeteroData):
        return {key: graph.relation(key).name for key in map(triple_of, graph.relations)}
    if len(graph.node_types) > 1 or len(graph.relations) > 1:
        raise ValueError("graph has several node types or relations, so data must be a HeteroData")
    return {None: graph.relation().name}


def _same_edges(data: AnyData, key: EdgeKey, graph: Graph, relation: str) -> None:
    """Raises unless each edge id is the same edge in `data` and in `graph`, as attributes need."""
    sources, destinations = (Array(row).numpy() for row in edge_index(data, key))
    _same_size(key, len(sources), graph.relation(relation).num_edges, "edges")
    # The arrays are only read here, so the copies that `Graph.csr` would make are not needed.
    arrays = graph._native.csr(relation).arrays()
    offsets, columns, edge_ids = (None if it is None else Array(it).numpy() for it in arrays)
    assert offsets is not None and columns is not None
    for start in range(0, len(columns), EDGES_AT_ONCE):
        end = min(start + EDGES_AT_ONCE, len(columns))
        ids = np.arange(start, end) if edge_ids is None else edge_ids[start:end]
        first, last = np.searchsorted(offsets, [start, end - 1], side="right") - 1
        degrees = np.diff(offsets[first : last + 2].clip(start, end))
        src, dst = columns[start:end], np.repeat(np.arange(first, last + 1), degrees)
        differs = (sources.take(ids, mode="clip") != src) | (ids >= len(sources))
        differs |= destinations.take(ids, mode="clip") != dst
        for at in np.flatnonzero(differs)[:1]:
            raise ValueError(
                f"the graph's edge {ids[at]} goes from {src[at]} to {dst[at]}, but not in "
                f"{_place(key)}.edge_index: both must list the same edges in the same order"
            )


def _same_size(key: NodeKey | EdgeKey, found: int | None, wanted: int, what: str) -> None:
    if found != wanted:
        raise ValueError(f"{_place(key)} has {found} {what}, but the graph has {wanted}")
