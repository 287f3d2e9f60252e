"""A graph's sizes, node types and relations, and the record of what is attached to it."""

import dataclasses
from functools import cached_property
from typing import Any, Self

from . import _native, _pickling, _scalars
from ._device import Device
from ._id_table import IdTable
from ._schema import NodeType, Relation, RelationName, by_name, triple_of
from ._tables import Table

ID_TABLES = ("id_table", "edge_type_names")


class GraphBase:
    """The part of `Graph` that describes it, and keeps track of what is attached."""

    @_scalars.not_for_users(
        "Graph.from_edges(num_nodes, sources, destinations), from_file or builder",
        _native.Graph,
        Device,
    )
    def __init__(self, native: _native.Graph, device: Device) -> None:
        """Not for users: call a `from_` method or `builder`."""
        self._native, self._device = native, device
        self._tables: dict[Any, Table] = {}
        self._id_tables: dict[tuple[str, str], IdTable] = {}
        self._mapped: _pickling.Mapped | None = None

    @property
    def device(self) -> str:
        """`"cpu"` or `"cuda:N"`: where the graph is sampled, and where its batches are."""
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
        """The number of edges of all relations, including masked edges."""
        return sum(each.num_edges for each in self.relations)

    @property
    def max_in_degree(self) -> int:
        """The largest in-degree of any node within a single relation."""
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
        """The node type with this name. The name may be omitted if there is only one type."""
        return _scalars.named(self._node_types, name, "node type")

    def relation(self, name: RelationName | None = None) -> Relation:
        """The relation with this name. The name may be omitted if there is only one relation.

        Here and in every `relation` argument, `("a", "to", "b")` stands for the relation from `a`
        to `b` whose name is `"to"` or `"a__to__b"`.
        """
        if not isinstance(name, tuple):
            return _scalars.named(self._relations, name, "relation")
        found = [each for each in self.relations if triple_of(each) == name]
        if not found:
            known = [triple_of(each) for each in self.relations]
            raise ValueError(f"there is no relation {name!r}, only {_scalars.some(known)}")
        return _scalars.only(found, f"relations {name!r}", "rename one")

    @cached_property
    def _node_types(self) -> dict[str, NodeType]:
        return by_name(NodeType, self._native.node_types())

    @cached_property
    def _relations(self) -> dict[str, Relation]:
        return by_name(Relation, self._native.relations())

    def _with(self, what: str, where: str, *values: Any) -> Self:
        graph = type(self)(self._native, self._device)
        graph._tables, graph._id_tables = self._tables, self._id_tables
        # A later call with the same key replaces what this call attaches.
        key: tuple[str, ...] = ("weights" if what == "tag_bias" else what, where)
        if what in ID_TABLES:
            graph._id_tables = self._id_tables | {(what, where): values[0]}
        elif what.endswith("_features"):
            name, table = values
            graph._native = self._native.attach(where, what, (name, table.array))
            graph._tables = self._tables | {(key := (*key, name)): table}
        else:
            graph._native = self._native.attach(where, what, values)
        if what == "edge_types":
            stale = "edge_type_names", where
            graph._id_tables = {it: table for it, table in self._id_tables.items() if it != stale}
        if self._mapped:
            steps = {other: step for other, step in self._mapped.steps.items() if other != key}
            steps[key] = what, where, *values
            graph._mapped = dataclasses.replace(self._mapped, steps=steps)
        return graph

    def _with_latest_tables(self) -> _native.Graph:
        """The native graph, with every table as it is now."""
        native = self._native
        for (what, where, name), table in self._tables.items():
            native = native.attach(where, what, (name, table.latest()))
        return native

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __copy__(self) -> Self:
        return self

    def __repr__(self) -> str:
        sizes = f"num_nodes={self.num_nodes}, num_edges={self.num_edges}"
        return f"Graph({sizes}, device={self.device!r}, id_dtype={self.id_dtype!r})"
