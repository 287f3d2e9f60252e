"""A graph's sizes, node types and relations, and the record of what is attached to it."""

import dataclasses
import warnings
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any, Self, TypeAlias

from . import _native, _pickling, _scalars
from ._device import Device, GraphMemory
from ._feature_cache import FeatureAccess
from ._id_table import IdTable
from ._schema import NodeType, Relation, RelationName, Schema, by_name
from ._tables import Table

TableKey: TypeAlias = tuple[str, str, str]
"""`"node_features"` or `"edge_features"`, the name of a node type or relation, and a table's."""
ID_TABLES = ("id_table", "edge_type_names")


class GraphBase(Schema):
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
    def graph_memory(self) -> GraphMemory:
        """`"device"` if the edges are in a GPU's memory, and otherwise `"host"`."""
        return "host" if self._device.of_graphs.cuda is None else "device"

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

    def feature_access(self) -> tuple[FeatureAccess, ...]:
        """How batches get the rows of each feature table, and how often a cache has had them."""
        found = []
        for key in self._table_keys:
            (kind, owner, name), table = key, self._used_tables.get(key)
            nodes, edges = (owner, None) if kind == "node_features" else (None, owner)
            access = (table or self._table_array(key)).access()
            found.append(FeatureAccess(name=name, node_type=nodes, relation=edges, **access))
        return tuple(found)

    @cached_property
    def _table_keys(self) -> list[TableKey]:
        """The keys of all its tables, including those that came with a store."""
        kinds = ("node_features", self.node_types), ("edge_features", self.relations)
        return [
            (kind, owner.name, name)
            for kind, owners in kinds
            for owner in owners
            for name in owner.feature_tables
        ]

    @cached_property
    def _used_tables(self) -> dict[Any, Table]:
        """The `_tables`, each also under the key of any reverse relation that shares it."""
        if not any(key[0] == "edge_features" for key in self._tables):
            return self._tables
        return self._tables | {
            ("edge_features", each.name, name): table
            for each in self.relations
            for name in each.feature_tables[each._num_own_tables :]
            if (table := self._tables.get(("edge_features", each.reverse, name)))
        }

    def _table_array(self, key: TableKey, *, latest: bool = False) -> _native.Array:
        """What the workers gather from, or with `latest` the whole table as it is now."""
        if table := self._used_tables.get(key):
            return table.latest() if latest else table.array
        return self._native.table(key[0] == "edge_features", *key[1:])

    def _table_key(self, kind: str, owner: NodeType | Relation, name: str) -> TableKey:
        """The key of a table that `owner` must have."""
        _scalars.named(
            dict.fromkeys(owner.feature_tables), _scalars.instance(name, str, "name"), "table"
        )
        return kind, owner.name, name

    def _table_rows(self, key: TableKey, ids: _native.Array) -> _native.Array:
        """Gathers these rows of a table on the calling thread."""
        table = self._used_tables.get(key)
        return (
            table.rows(ids)
            if table
            else self._table_array(key).select_rows(ids, self._device.backend)
        )

    def _with_cache(self, keys: Iterable[TableKey], cache_bytes: int) -> Self:
        """This graph with one cache for those of these node tables whose rows a GPU can cache."""
        if self._device.cuda is None:
            return self
        tables, sizes = {}, []
        for key in keys:
            known, name = self._tables.get(key), f"the table {key[2]!r}"
            table = known.twin() if known else Table(self._table_array(key), name, self._device)
            if array := table.cacheable():
                tables[key] = table
                sizes.append((self._node_types[key[1]]._number, array.row_bytes))
            elif table.access()["path"] != "local":
                warnings.warn(
                    f"{name} is not cached. Only a contiguous table whose writes can be seen is: "
                    "a read-only NumPy array, or a tensor that neither requires grad nor was made "
                    "in inference mode",
                    stacklevel=3,
                )
        hot_nodes = self._native.hot_nodes(sizes, cache_bytes, (0, 0))
        for table, (number, _) in zip(tables.values(), sizes, strict=True):
            table.cache(hot_nodes[number])
        graph = self._with_borrowed(tables)
        # A store's tables must not be pickled with the graph.
        graph._mapped = self._mapped
        return graph

    def refresh_cache(self) -> None:
        """Fills the feature cache again, as the start of an epoch does.

        Call it after a write that a tensor does not count, such as one through `.data`.
        """
        for table in self._tables.values():
            table.refresh_cache()

    @cached_property
    def _node_types(self) -> dict[str, NodeType]:  # type: ignore[override]
        return by_name(NodeType, self._native.node_types())

    @cached_property
    def _relations(self) -> dict[str, Relation]:  # type: ignore[override]
        return by_name(Relation, self._native.relations())

    @cached_property
    def _names(self) -> tuple[frozenset[str], dict[Any, str]]:
        """The node types' names, and each relation's name by every way to refer to it.

        A graph passes them on to those made from it. A chain of `with_` calls then need not
        describe all relations of each graph in the chain.
        """
        triples = {key: found[0].name for key, found in self._by_triple.items() if len(found) == 1}
        return frozenset(self._node_types), {name: name for name in self._relations} | triples

    def _node_type_name(self, name: str | None) -> str:
        return name if type(name) is str and name in self._names[0] else self.node_type(name).name

    def _relation_name(self, name: RelationName | None) -> str:
        is_plain = all(type(part) is str for part in (name if type(name) is tuple else [name]))
        return (is_plain and self._names[1].get(name)) or self.relation(name).name

    def _with(self, what: str, where: str, *values: Any) -> Self:
        if what.endswith("_features"):
            name, table = values
            return self._with_borrowed({(what, where, name): table})
        native = self._native if what in ID_TABLES else self._native.attach(where, what, values)
        key = "weights" if what == "tag_bias" else what, where
        graph = self._derived(native, {key: (what, where, *values)})
        if what in ID_TABLES:
            graph._id_tables = self._id_tables | {(what, where): values[0]}
        elif what == "edge_types":
            stale = "edge_type_names", where
            graph._id_tables = {it: table for it, table in self._id_tables.items() if it != stale}
        return graph

    def _with_borrowed(self, tables: dict[TableKey, Table]) -> Self:
        native = self._attach_tables({key: table.array for key, table in tables.items()})
        graph = self._derived(native, {key: (*key, table) for key, table in tables.items()})
        graph._tables = self._tables | tables
        return graph

    def _derived(self, native: _native.Graph, steps: dict[Any, tuple[Any, ...]]) -> Self:
        """The graph that `steps` have made of this one. They replace steps with the same keys."""
        graph = type(self)(native, self._device)
        graph._tables, graph._id_tables, graph._names = self._tables, self._id_tables, self._names
        if self._mapped:
            kept = {key: step for key, step in self._mapped.steps.items() if key not in steps}
            graph._mapped = dataclasses.replace(self._mapped, steps=kept | steps)
        return graph

    def _attach_tables(self, arrays: Mapping[TableKey, _native.Array]) -> _native.Graph:
        of_nodes, of_edges = (
            [(where, name, array) for (what, where, name), array in arrays.items() if what == kind]
            for kind in ("node_features", "edge_features")
        )
        return self._native.attach_tables(of_nodes, of_edges) if arrays else self._native

    def _with_latest_tables(self) -> _native.Graph:
        """The native graph, with every table as it is now."""
        return self._attach_tables({key: table.latest() for key, table in self._tables.items()})

    _is_sharded = False

    def _new_sampler(self, kind: str, options: dict[str, Any]) -> _native.Sampler:
        return self._native.sampler(kind, options)

    def _ensure_whole(self, what: str) -> None:
        if self._is_sharded:
            raise ValueError(f"{what} needs the whole graph, but this one is sharded")

    def _on_all_ranks(self) -> AbstractContextManager[None]:
        """A block whose errors are raised on every rank that shares this graph."""
        return nullcontext()

    @property
    def _local_table_keys(self) -> list[TableKey]:
        """The tables of which this process has every row."""
        return self._table_keys

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __copy__(self) -> Self:
        return self

    def __repr__(self) -> str:
        sizes = f"num_nodes={self.num_nodes}, num_edges={self.num_edges}"
        return f"Graph({sizes}, device={self.device!r}, id_dtype={self.id_dtype!r})"
