"""Builds a `Graph` from a `Data` or `HeteroData`, or checks that a given one matches it."""

import copy
import weakref
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.sampler import NumNeighbors

from .. import _inputs, _scalars
from .._array import Array, reader
from .._builder import GraphBuilder
from .._device import Device, GraphMemory
from .._graph import Graph
from .._schema import PLAIN, Triple, joined, triple_of
from . import _edges, _stores

AnyData: TypeAlias = Data | HeteroData
EdgeType: TypeAlias = Triple
# The nodes and the edges of a `Data` have the key None.
NodeKey: TypeAlias = str | None
EdgeKey: TypeAlias = EdgeType | None
# The value of `time_attr` that selects the times attached to the argument `graph`.
GRAPH_TIMES = "time"
EDGES_AT_ONCE = 2**20
# A graph needs a relation, so that of a `HeteroData` without edge types has one of this name.
NO_EDGES = "(no edges)"


def node_stores(data: AnyData) -> dict[NodeKey, Any]:
    return {None: data.stores[0]} if isinstance(data, Data) else dict(data.node_items())


def edge_stores(data: AnyData) -> dict[EdgeKey, Any]:
    return {None: data.stores[0]} if isinstance(data, Data) else dict(data.edge_items())


def normalised(data: Any, graph: Any = None, custom_cls: Any = None) -> AnyData:
    """The argument `data` as a `Data` or `HeteroData`. One of those is returned as it is.

    For a pair of stores this reads all the edges, and makes a `custom_cls` if that is given.
    """
    _scalars.optional(graph, Graph, "graph")
    if isinstance(data, Data | HeteroData):
        return data
    if not _stores.is_pair(data):
        raise TypeError(
            "data must be a Data or a HeteroData, or a tuple of a FeatureStore and a GraphStore, "
            f"not {type(data).__name__}"
        )
    return _stores.as_data(data[0], data[1], _scalars.callback(custom_cls, "custom_cls"))


def has_times(graph: Graph | None) -> bool:
    return graph is not None and any(
        [each.has_times for each in graph.node_types] + [each.has_times for each in graph.relations]
    )


def edges_of(data: AnyData, key: EdgeKey) -> tuple[Any, str, str]:
    """The edges of one type that are sampled, as the arguments of `_edges.ends`."""
    store, place = _store(data, key), _place(key)
    for form in _edges.forms(store, place):
        return store[form], form, place
    return torch.empty(2, 0, dtype=torch.long), "edge_index", place


def _store(data: AnyData, key: NodeKey | EdgeKey) -> Any:
    return data.stores[0] if key is None else data[key]


def _place(key: NodeKey | EdgeKey) -> str:
    return "data" if key is None else f"data[{key!r}]"


class Source:
    """The graph of `data`, and the graph's names for PyG's node types and edge types."""

    def __init__(
        self,
        data: AnyData,
        graph: Graph | None,
        device: Any,
        graph_memory: GraphMemory = "device",
        *,
        is_checked: bool = False,
    ) -> None:
        """A `graph` is compared with the edges of `data`, unless it `is_checked` already."""
        is_own = graph is None
        if graph is None:
            graph = build(data, Graph.builder, "cpu" if device is None else device, graph_memory)
        elif device is not None and str(Device.of(device)) != graph.device:
            raise ValueError(f"device is {device}, but graph is on {graph.device}")
        elif graph._device.with_graphs_in(graph_memory) != graph._device:
            raise ValueError(
                f"graph_memory is 'host', but graph is in the memory of {graph.device}"
            )
        self.graph = graph
        self.has_own_times = False
        """Whether the times are attributes of `data`, which its batches have too."""
        self.bare = graph
        """The graph without this loader's weights, times and links, for other loaders to share."""
        self.relations = _relations_of(graph, data)
        self.node_types: dict[NodeKey, str] = {
            each.name if isinstance(data, HeteroData) else None: each.name
            for each in graph.node_types
        }
        self.node_numbers = {
            key: graph.node_type(it)._number for key, it in self.node_types.items()
        }
        self.relation_numbers = {
            key: graph.relation(it)._number for key, it in self.relations.items()
        }
        self.read_ids = reader(graph.id_dtype, graph._device)
        self.read_edge_ids = reader("int64", graph._device)
        moves = device is not None or graph.device != "cpu"
        self.device = torch.device(graph.device) if moves else None
        # For each edge type and form, the last edges known to match the graph, and their version.
        self._matching: dict[tuple[EdgeKey, str], tuple[weakref.ref[Any], int | None]] = {}
        # The edge types whose batches have no `edge_index`, because `data` has none either.
        self.unlisted: set[EdgeKey] = set()
        for key, store in edge_stores(data).items():
            forms = _edges.forms(store, _place(key)) if key in self.relations else []
            if "edge_index" not in forms and (forms or is_own):
                self.unlisted.add(key)
            for form in forms[:1]:
                if not (is_own or is_checked):
                    _same_edges(store, form, key, graph, self.relations[key])
                self._matching[key, form] = weakref.ref(store[form]), _edges.version(store[form])
        self.link_relation = self.relations.get(None)
        """The relation of the links to predict."""

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_matching": {}}

    def with_links(self, links: EdgeType) -> "Source":
        """A copy for predicting links of this type, which gets a relation if `data` lacks it."""
        source = object.__new__(Source)
        source.__dict__.update(self.__dict__)
        source.link_relation = name = self.relations.get(links, joined(links))
        if links not in self.relations:
            src, dst = (self.graph.node_type(end).name for end in links[::2])
            source.graph = self.graph._with("empty_relation", name, src, dst)
        return source

    def check_edge_order(self, data: AnyData, keys: list[EdgeKey]) -> list[Any]:
        """Raises `ValueError` if the edges of these types no longer match the graph.

        Edge attributes are gathered by the graph's edge ids, so they would go to the wrong edges.
        The edges are compared only after they have been replaced or written to. The result has
        the tensors and matrices that hold them.
        """
        checked = []
        for key in keys:
            store = _store(data, key)
            for form in _edges.forms(store, _place(key)):
                self._check_form(store, form, key)
                checked.append(store[form])
        return checked

    def _check_form(self, store: Any, form: str, key: EdgeKey) -> None:
        edges = store[form]
        known, version = self._matching.get((key, form), (lambda: None, None))
        if known() is edges and version == _edges.version(edges):
            return
        try:
            _same_edges(store, form, key, self.graph, self.relations[key])
        except ValueError as error:
            sampled = _edges.forms(store, _place(key))[0]
            why, remedy = "has changed since the loader copied it", "make a new loader"
            if sampled != form:
                why, remedy = f"does not list the edges of {sampled} in their order", "remove one"
            raise ValueError(
                f"{_place(key)}.{form} {why}, so edge attributes would be given to the wrong "
                f"edges: {remedy}"
            ) from error
        self._matching[key, form] = weakref.ref(edges), _edges.version(edges)

    def described(self, data: AnyData) -> AnyData:
        """A shallow copy of `data` that has the graph's numbers of nodes and edges.

        PyG needs those numbers to tell node attributes from edge attributes.
        """
        data = copy.copy(data)
        for edge_key, name in self.relations.items():
            self._describe_edges(data, edge_key, name)
        for key, store in node_stores(data).items():
            known = self.graph.node_type(self.node_types.get(key, key))
            _same_size(key, store.num_nodes, known.num_nodes, "nodes")
        if strangers := edge_stores(data).keys() - self.relations.keys():
            raise ValueError(f"data has the edge type {strangers.pop()!r}, but the graph does not")
        return data

    def _describe_edges(self, data: AnyData, key: EdgeKey, name: str) -> None:
        relation, store = self.bare.relation(name), _store(data, key)
        forms = _edges.forms(store, _place(key))
        if forms:
            found = _edges.count(store[forms[0]], forms[0], _place(key))
            _same_size(key, found, relation.num_edges, "edges")
        if "edge_index" not in forms:
            store.edge_index = torch.zeros((), dtype=torch.long).expand(2, relation.num_edges)
            # Otherwise PyG would guess the number of nodes from the placeholder.
            for end in (None,) if key is None else key[::2]:
                nodes = _store(data, end)
                if "x" not in nodes and "num_nodes" not in nodes:
                    nodes.num_nodes = self.bare.node_type(self.node_types[end]).num_nodes
        if forms and (form := forms[0]) != "edge_index":
            matrix = store[form]
            if _edges.values(matrix) is not None:
                self._check_form(store, form, key)
            if key is None and "x" not in store and "num_nodes" not in store:
                store.num_nodes = self.bare.num_nodes
            del store[form]
            names = [name for name in store if name == "edge_index" or store.is_edge_attr(name)]
            names = [*dict.fromkeys([*names, *relation.feature_tables, "e_id"])]
            store[form] = _edges.Matrix(form, matrix, names)

    def attach(self, data: AnyData, weight_attr: str | None, time_attr: str | None) -> None:
        """Gives the graph the weights and the times that these attributes of `data` hold."""
        if weight_attr is not None:
            self._attach_weights(self.described(data), weight_attr)
        if time_attr is not None:
            self._attach_times(self.described(data), time_attr)

    def _attach_weights(self, data: AnyData, name: str) -> None:
        self.graph._ensure_whole("weight_attr, instead of weights in the store,")
        stores = {key: store for key, store in edge_stores(data).items() if name in store}
        if not stores:
            raise ValueError(f"weight_attr is {name!r}, but no edges have that attribute")
        for key, store in stores.items():
            self.graph = self.graph.with_weights(_whole(store[name]), relation=self.relations[key])

    def _attach_times(self, data: AnyData, name: str) -> None:
        if has_times(self.graph) and not any(name in store for store in data.stores):
            if name == GRAPH_TIMES:
                return
            raise ValueError(
                f"time_attr is {name!r}, which data does not have: the graph's own times are "
                f"{GRAPH_TIMES!r}"
            )
        self.graph._ensure_whole("a time_attr of data, instead of times in the store,")
        nodes = {k: s for k, s in node_stores(data).items() if _has(s, name, of_edges=False)}
        edges = {k: s for k, s in edge_stores(data).items() if _has(s, name, of_edges=True)}
        if len(nodes) + len(edges) < max(sum(name in store for store in data.stores), 1):
            raise ValueError(f"time_attr is {name!r}, which is not a node or an edge attribute")
        self.has_own_times = True
        for node_key, store in nodes.items():
            node_type = self.node_types[node_key]
            self.graph = self.graph.with_node_times(_whole(store[name]), node_type=node_type)
        for edge_key, store in edges.items():
            relation = self.relations[edge_key]
            self.graph = self.graph._with_edge_times(_whole(store[name]), relation, alone=True)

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


def _has(store: Any, name: str, *, of_edges: bool) -> bool:
    """Whether `store` has an attribute of its edges, or else of its nodes, with this name."""
    value = store.get(name)
    if isinstance(value, _stores.Stored):
        return value.of_edges == of_edges
    return value is not None and (store.is_edge_attr if of_edges else store.is_node_attr)(name)


def _whole(value: Any) -> Any:
    return value.whole() if isinstance(value, _stores.Stored) else value


def _names(key: EdgeKey) -> EdgeType:
    """The graph's names for an edge type. Unlike PyG's, a relation's name must be unique."""
    return PLAIN if key is None else (key[0], joined(key), key[2])


def build(
    data: AnyData,
    new_builder: Callable[..., GraphBuilder],
    device: Any,
    graph_memory: GraphMemory,
    id_dtype: Any = None,
) -> Graph:
    """The graph that has the edges of `data`."""
    edges = {edge_key: _edges.ends(*edges_of(data, edge_key)) for edge_key in edge_stores(data)}
    counts = {key: store.num_nodes for key, store in node_stores(data).items()}
    for key in (*counts, *(end for edge_key in edges if edge_key for end in edge_key[::2])):
        if counts.get(key) is None:
            raise ValueError(f"{_place(key)} needs num_nodes, or node features to infer it from")
    if not counts:
        raise ValueError("data has no node types")

    if id_dtype is None:
        id_dtype = "int32" if max(counts.values()) < 2**31 else "int64"
    builder = new_builder(device=device, id_dtype=id_dtype, graph_memory=graph_memory)
    for key, count in counts.items():
        builder.node_type(PLAIN[0] if key is None else key, count)
    for edge_key, (sources, destinations) in edges.items():
        builder.relation(_names(edge_key), sources, destinations)
    if not edges:
        first = str(next(iter(counts)))
        builder.relation((first, NO_EDGES, first), [], [])
    return builder.build()


def _relations_of(graph: Graph, data: AnyData) -> dict[EdgeKey, str]:
    if not isinstance(data, HeteroData):
        if graph._is_typed:
            raise ValueError(
                "graph has several node types or relations, so data must be a HeteroData"
            )
        return {None: graph.relation().name}
    keys = (triple_of(each) for each in graph.relations if each.name != NO_EDGES)
    return {key: graph.relation(key).name for key in keys}


def _same_edges(store: Any, form: str, key: EdgeKey, graph: Graph, relation: str) -> None:
    """Raises unless each edge id is the same edge in `store` and in `graph`, as attributes need."""
    graph._ensure_whole(
        f"comparing {_place(key)}.{form} with the edges, instead of leaving it out,"
    )
    ends = _edges.ends(store[form], form, _place(key))
    sources, destinations = (Array(_inputs.borrow(row, form)).numpy() for row in ends)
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
                f"{_place(key)}.{form}: both must list the same edges in the same order"
            )


def _same_size(key: NodeKey | EdgeKey, found: int | None, wanted: int, what: str) -> None:
    if found != wanted:
        raise ValueError(f"{_place(key)} has {found} {what}, but the graph has {wanted}")
