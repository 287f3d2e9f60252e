"""Describes new nodes and edges to the native library, and carries a graph's tables over."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _inputs, _native, _scalars, _times
from ._array import output
from ._id_table import native_ids
from ._schema import NodeType, Relation, RelationName
from ._torch_memory import is_tensor

if TYPE_CHECKING:
    from ._graph import Graph


class Additions:
    """Collects the arguments of `Graph.append`."""

    def __init__(self, graph: "Graph") -> None:
        self._graph, self._id_tables = graph, dict(graph._id_tables)
        self._nodes: dict[str, dict[str, Any]] = {}
        self._edges: list[dict[str, Any]] = []

    def add_nodes(self, nodes: Any, times: Any, features: Any) -> None:
        if not isinstance(nodes, Mapping):
            if nodes is not None or times is not None or features is not None:
                self._add_nodes_of(self._graph.node_type(), nodes, times, features)
            return
        by_type = [_mapping(times, "node_times"), _mapping(features, "node_features")]
        for name in {**nodes, **by_type[0], **by_type[1]}:
            values = (each.get(name) for each in by_type)
            self._add_nodes_of(self._graph.node_type(name), nodes.get(name), *values)

    def _add_nodes_of(self, owner: NodeType, nodes: Any, times: Any, features: Any) -> None:
        table = self._id_tables.get(("id_table", owner.name))
        if nodes is not None and _scalars.is_list(nodes) != (table is not None):
            wanted = "has no id table, so nodes must be a count"
            wanted = wanted if table is None else "has an id table, so nodes must list the new ids"
            raise TypeError(f"the node type {owner.name!r} {wanted}")
        count = 0
        if nodes is not None:
            count = (
                _scalars.integer(nodes, "nodes")
                if table is None
                else self._add_ids(owner.name, nodes)
            )
        self._nodes[owner.name] = {
            "node_type": owner.name,
            "count": count,
            "times": None if times is None else _times.checked(times, "node_times"),
            "features": self._rows("node_features", owner, features),
        }

    def _add_ids(self, node_type: str, ids: Any) -> int:
        old = self._id_tables["id_table", node_type]
        self._id_tables["id_table", node_type] = table = old.append(
            self._checked_ids(ids, node_type)
        )
        return len(table) - len(old)

    def numbers(self, relation: Relation, ends: tuple[Any, Any]) -> list[Any]:
        """The numbers of the nodes that have these ids. Unknown ids become nodes, edge by edge."""
        types = relation.src_type, relation.dst_type
        wanted = [self._checked_ids(*each) for each in zip(ends, types, strict=True)]
        unknown = [
            (at, end, ids[at])
            for end, ids in enumerate(wanted)
            for at in np.flatnonzero(self._find(ids, types[end]) < 0)
        ]
        for node_type in dict.fromkeys(types):
            new = [*dict.fromkeys(it for _, end, it in sorted(unknown) if types[end] == node_type)]
            if node_type not in self._nodes:
                self._add_nodes_of(self._graph.node_type(node_type), None, None, None)
            nodes = self._nodes[node_type]
            if new and (nodes["times"] or nodes["features"]):
                raise ValueError(
                    f"the id {new[0]!r} is new, so list it in nodes, in the order of the rows of "
                    "node_features and node_times"
                )
            nodes["count"] += self._add_ids(node_type, new)
        return [self._find(*each) for each in zip(wanted, types, strict=True)]

    def _find(self, ids: Any, node_type: str) -> Any:
        return output(self._id_tables["id_table", node_type]._native.find(native_ids(ids)))

    def _checked_ids(self, ids: Any, node_type: str) -> list[Any]:
        """The `ids` as the type's table has its own: as integers or as strings."""
        if (table := self._id_tables.get(("id_table", node_type))) is None:
            raise ValueError(f"by_id is set, but the node type {node_type!r} has no id table")
        given, has_names = native_ids(ids), len(table) and not table._native.integers()
        if not isinstance(given, list):
            integers: list[Any] = output(given).tolist()
            return [*map(str, integers)] if has_names else integers
        names = [name.decode(errors="surrogateescape") for name in given]
        if has_names or not len(table):
            if "" in names:
                raise ValueError("an id is empty")
            return names
        for name in names:
            if not re.fullmatch("0|-?[1-9][0-9]*", name):
                raise ValueError(
                    f"the id {name!r} is text, but those of {node_type!r} are integers"
                )
        return [*map(int, names)]

    def add_edges(
        self,
        relation: RelationName,
        ends: tuple[Any, Any],
        *,
        weights: Any = None,
        times: Any = None,
        types: Any = None,
        mask: Any = None,
        edge_features: Any = None,
    ) -> None:
        owner = self._graph.relation(relation)
        self._edges.append(
            {
                "relation": owner.name,
                "ends": _inputs.pairs(ends, "the edges", self._graph.id_dtype),
                "weights": None if weights is None else _inputs.weights(weights, "weights"),
                "times": None if times is None else _times.checked(times, "times"),
                "types": None if types is None else _inputs.ids(types, "types", "uint32"),
                "mask": None if mask is None else _inputs.mask(mask, "mask"),
                "features": self._rows("edge_features", owner, edge_features),
            }
        )

    def _rows(
        self, kind: str, owner: NodeType | Relation, tables: Any
    ) -> list[tuple[str, _native.Array]]:
        found = []
        for name, rows in _mapping(tables, kind).items():
            what = f"{kind}[{_scalars.instance(name, str, 'the name of a table')!r}]"
            if name in owner.feature_tables and not (is_tensor(rows) or _inputs.is_on_cuda(rows)):
                dtype = self._graph._table_array((kind, owner.name, name), latest=True).dtype
                rows = _converted(_inputs.as_numpy(rows, what), dtype)
            array = _inputs.borrow(rows, what)
            found.append((name, _inputs.copy_to(array, what, array.dtype, _inputs.HOST)))
        return found

    def build(self) -> "Graph":
        graph = self._graph
        growing = {("node_features", name) for name, it in self._nodes.items() if it["count"]}
        for edges in self._edges:
            if edges["ends"][0].shape[0]:
                own = graph.relation(edges["relation"])
                growing |= {("edge_features", own.name), ("edge_features", own.reverse or own.name)}
        copied = {key: table for key, table in graph._tables.items() if key[:2] in growing}
        for key, table in copied.items():
            if table.trained() is not None:
                raise ValueError(
                    f"the table {key[2]!r} requires gradients, which would not reach a copy with "
                    "more rows: append to a graph without it, and attach the larger table"
                )
        old = graph._attach_tables({key: table.latest() for key, table in copied.items()})
        grown = type(graph)(old.append([*self._nodes.values()], self._edges), graph._device)
        grown._tables = {key: it for key, it in graph._tables.items() if key not in copied}
        grown._id_tables = self._id_tables
        return grown


def _mapping(value: Any, name: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping | None):
        raise TypeError(f"{name} must be a dict, not {type(value).__name__}")
    return value or {}


def _converted(rows: Any, dtype: str) -> Any:
    """The numbers in a table's type, unless that would do more than round them."""
    if dtype == "bfloat16" or rows.dtype.kind not in "biuf":
        return rows
    with np.errstate(all="ignore"):
        converted = rows.astype(dtype, copy=False)
    is_kept = (
        np.isfinite(converted) == np.isfinite(rows)
        if dtype in _inputs.FLOATS
        else converted == rows
    )
    return converted if is_kept.all() else rows
