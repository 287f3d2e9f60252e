"""Reading and writing graphs."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _description, _inputs, _native, _pickling, _scalars
from ._array import output
from ._device import Device, DeviceLike, GraphMemory
from ._graph_base import ID_TABLES, GraphBase
from ._id_table import IdTable
from ._schema import RelationName

Path: TypeAlias = str | os.PathLike[str]
Role: TypeAlias = Literal["src", "dst", "weight", "time", "type", "_"]
Progress: TypeAlias = Callable[[int, int | None], object]

_DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(
        ("weighted", "header", "columns", "separator", "format", "bipartite", "num_nodes")
    ),
    **dict.fromkeys(("mmap", "named_ids", "undirected", "drop_unknown"), False),
    "skip_rows": 0,
}


class GraphFiles(GraphBase):
    """The part of `Graph` that deals with files and their ids."""

    @classmethod
    def from_file(
        cls,
        path: Path,
        *,
        mmap: bool = False,
        weighted: bool | None = None,
        header: bool | None = None,
        skip_rows: int = 0,
        columns: Iterable[Role] | Mapping[Role, str] | str | None = None,
        separator: str | None = None,
        format: Literal["edges", "edge-index", "adjacency-list", "matrix", "metis"] | None = None,
        bipartite: bool | None = None,
        drop_unknown: bool = False,
        named_ids: bool = False,
        undirected: bool = False,
        num_nodes: int | None = None,
        progress: Progress | None = None,
        device: DeviceLike = "cpu",
        id_dtype: DTypeLike | None = None,
        graph_memory: GraphMemory = "device",
    ) -> Self:
        """The graph in a store or a file, whose format is detected from its contents.

        It may be an edge list, Matrix Market, `.npy`, `.npz`, Parquet, a folder of CSR arrays, an
        OGB data set, or a `.toml` description of tables. Sparse or named ids are numbered through
        an `id_table`. A file that may be misread raises an error that says which option settles it.

        Args:
            path: The file or folder.
            mmap: Memory-maps a store instead of reading it. Processes then share one copy, and the
                graph pickles as its path. Nothing may write to its files while it is in use.
            weighted: `True` requires edge weights, and `False` leaves them out. By default they
                are read if `columns` has a weight column, or if a store has them.
            header: Whether the first row names the columns. By default this is detected.
            skip_rows: Lines to skip at the top of a text file.
            columns: What each column holds, as a list or as `"src,dst"`. Later ones are ignored.
                Or their names, as in `{"src": "payer", "dst": "payee"}`.
            separator: `"tab"`, `"space"`, or punctuation such as `"|"`. By default it is detected.
            format: How the lines of a text file make edges.
            bipartite: Gives the sources and the destinations the node types `"src"` and `"dst"`,
                each with its own ids. By default that is so only if the file declares it.
            drop_unknown: As in `from_tables`, for a description of tables.
            named_ids: Takes every id as a name, even if it looks like a number.
            undirected: Adds the reverse of every edge but self-loops, after the file's own. A mask
                or an exclusion that hides an edge then hides its twin too.
            num_nodes: Declares that the nodes are `range(num_nodes)`. The file's ids must be in
                that range, and are never renumbered.
            progress: Called periodically with the bytes read and their total, or `None` as the
                total of a pipe.
            device: Where to sample.
            id_dtype: The type of node ids. By default it is the store's own, or for a file int32
                if the ids fit.
            graph_memory: `"host"` keeps the graph out of the memory of the GPU that samples it.
        """
        if isinstance(columns, Mapping):
            names = (_scalars.instance(it, str, "each column's name") for it in columns.values())
            columns = [f"{role}={name}" for role, name in zip(columns, names, strict=True)]  # type: ignore[misc]
        if columns is not None:
            listed: Any = columns.split(",") if isinstance(columns, str) else columns
            columns = _scalars.items(listed, "columns")
            for column in columns:
                _scalars.instance(column, str, "each column")
        options: dict[str, Any] = {
            "columns": columns,
            "skip_rows": _scalars.integer(skip_rows, "skip_rows"),
            "num_nodes": None if num_nodes is None else _scalars.integer(num_nodes, "num_nodes"),
        }
        options |= _flags(
            mmap=mmap, named_ids=named_ids, undirected=undirected, drop_unknown=drop_unknown
        )
        options |= _flags(**_given(weighted=weighted, header=header, bipartite=bipartite))
        for key, text in _given(separator=separator, format=format).items():
            options[key] = _scalars.instance(text, str, key)
        name, chosen = _scalars.path(path), Device.of(device).with_graphs_in(graph_memory)
        # The stamp is taken before reading. If the store is replaced meanwhile, unpickling then
        # refuses the new store instead of mistaking it for this one.
        stamp = _pickling.stamp(name) if mmap else None
        graph = cls._read(name, options, chosen, id_dtype, progress)
        if mmap:
            graph._mapped = _pickling.Mapped(os.path.realpath(name), weighted, stamp)
        return graph

    @classmethod
    def from_tables(
        cls,
        nodes: Mapping[str, Mapping[str, Any]],
        edges: Mapping[str, Mapping[str, Any]],
        *,
        drop_unknown: bool = False,
        named_ids: bool = False,
        device: DeviceLike = "cpu",
        id_dtype: DTypeLike | None = None,
        graph_memory: GraphMemory = "device",
    ) -> Self:
        """The graph of some node tables and edge tables.

        A `table` is a pandas or Polars data frame, anything else with the Arrow C stream interface,
        or the path of a CSV or Parquet file. Each node type gets an `id_table`, in which integers
        are in ascending order and names in the order of their rows.

        Args:
            nodes: For each node type, its `table`, the column with its `id`, and perhaps its `time`
                and its `features`. Those are a list of columns, which become the float32 table
                `"x"`, or a dict with a column or a list for each name. With `{}`, the nodes are the
                ids that edges name.
            edges: For each relation, its `src_type` and `dst_type`, and either a `table` with the
                columns `src` and `dst`, or a `foreign_key` column in the table of `src_type`. It
                may have a `weight`, a `time`, `features`, and the name of a `reverse` to add.
            drop_unknown: Leaves out the edges with an id that no node has, and warns of how many.
                By default such an edge raises `ValueError`.
            named_ids: Takes every id as a name, even if it looks like a number.
            device: Where to sample.
            id_dtype: The type of node ids. By default it is int32 if they fit.
            graph_memory: `"host"` keeps the graph out of the memory of the GPU that samples it.
        """
        chosen = Device.of(device).with_graphs_in(graph_memory)
        origin = _description.describe(nodes=nodes, edges=edges)
        return cls._read(
            origin, _flags(drop_unknown=drop_unknown, named_ids=named_ids), chosen, id_dtype, None
        )

    @classmethod
    def _read(
        cls,
        origin: Any,
        options: dict[str, Any],
        device: Device,
        id_dtype: DTypeLike | None,
        progress: Any,
    ) -> Self:
        wide = None if id_dtype is None else _inputs.id_dtype(id_dtype) == "int64"
        report, options = _scalars.callback(progress, "progress"), _DEFAULTS | options
        native, tables, notes = _native.read_graph(origin, options, device.backend, wide, report)
        graph = cls(native, device)
        for kind, found in zip(ID_TABLES, tables, strict=True):
            graph._id_tables |= {(kind, owner): IdTable._wrap(table) for owner, table in found}
        for note in notes:
            warnings.warn(note, stacklevel=3)
        return graph

    def save(self, path: Path, *, force: bool = False, progress: Progress | None = None) -> None:
        """Writes this graph and all that is attached to it as a store, which `from_file` can map.

        An interruption leaves the old store or nothing, never a partial store.

        Args:
            path: The store's folder, which must not exist or be empty.
            force: Replaces a store that is there already, but never anything else. A graph
                without edges never replaces a store that has some.
            progress: Called periodically with the bytes written and their total.

        >>> import tempfile
        >>> from graph_sampling import Graph
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     Graph.from_edges(3, [0, 1], [2, 2]).save(f"{folder}/store")
        ...     Graph.from_file(f"{folder}/store", mmap=True)
        Graph(num_nodes=3, num_edges=2, device='cpu', id_dtype='int64')
        """
        native = self._with_latest_tables()
        tables = tuple(
            [(key[1], table._native) for key, table in self._id_tables.items() if key[0] == kind]
            for kind in ID_TABLES
        )
        name, report = _scalars.path(path), _scalars.callback(progress, "progress")
        _native.write_store(name, native, tables, _scalars.flag(force, "force"), report)

    def read_seeds(self, path: Path, *, node_type: str | None = None) -> NDArray[np.int64]:
        """Reads nodes from text or an `.npy` array, looking their ids up in any `id_table`."""
        nodes, table = self.node_type(node_type), self.id_table(node_type)
        native = None if table is None else table._native
        return output(_native.read_seeds(_scalars.path(path), nodes.num_nodes, native))

    def id_table(self, node_type: str | None = None) -> IdTable | None:
        """Each node's original id, or `None` if the file's ids are the node numbers."""
        return self._id_tables.get(("id_table", self.node_type(node_type).name))

    def edge_type_names(self, relation: RelationName | None = None) -> IdTable | None:
        """The file's name for each edge type, or `None` if it has no types or only numbers."""
        return self._id_tables.get(("edge_type_names", self.relation(relation).name))

    def with_id_table(self, table: IdTable, *, node_type: str | None = None) -> Self:
        """Keeps your own id for each node, which `save` writes and `read_seeds` uses."""
        nodes = self.node_type(node_type)
        return self._with("id_table", nodes.name, _one_for_each(table, nodes.num_nodes, "nodes"))

    def with_edge_type_names(self, names: IdTable, *, relation: RelationName | None = None) -> Self:
        """Keeps a name for each edge type, which `save` writes."""
        edges = self.relation(relation)
        table = _one_for_each(names, edges.num_edge_types or 0, "edge types")
        return self._with("edge_type_names", edges.name, table)


def verify_store(path: Path, *, progress: Progress | None = None) -> bool:
    """Reads every file of a store, and raises `ValueError` unless it has its checksum.

    It returns False for a store from an early release, which has no checksums, so that only its
    structure could be checked. `Graph.from_file` checks the same, unless it maps the store.
    """
    return _native.verify_store(_scalars.path(path), _scalars.callback(progress, "progress"))


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _flags(**options: Any) -> dict[str, Any]:
    return {name: _scalars.flag(value, name) for name, value in options.items()}


def _one_for_each(table: IdTable, count: int, things: str) -> IdTable:
    if len(_scalars.instance(table, IdTable, "the table")) != count:
        raise ValueError(f"the table has {len(table)} ids, but there are {count} {things}")
    return table
