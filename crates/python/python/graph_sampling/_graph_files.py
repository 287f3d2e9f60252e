"""Reading and writing graphs."""

import os
from collections.abc import Callable, Iterable
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _inputs, _native, _pickling, _scalars
from ._array import output
from ._device import Device, DeviceLike, GraphMemory
from ._graph_base import ID_TABLES, GraphBase
from ._id_table import IdTable
from ._schema import RelationName

Path: TypeAlias = str | os.PathLike[str]
Progress: TypeAlias = Callable[[int, int | None], object]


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
        columns: Iterable[Literal["src", "dst", "weight", "time", "type", "_"]] | str | None = None,
        named_ids: bool = False,
        undirected: bool = False,
        num_nodes: int | None = None,
        progress: Progress | None = None,
        device: DeviceLike = "cpu",
        id_dtype: DTypeLike | None = None,
        graph_memory: GraphMemory = "device",
    ) -> Self:
        """The graph in a store or a file, whose format is detected from its contents.

        It may be an edge list, Matrix Market, `.npy`, `.npz`, Parquet or a folder of CSR arrays.
        Sparse or named ids are numbered through an `id_table`.

        Args:
            path: The file or folder.
            mmap: Memory-maps a store instead of reading it. Processes then share one copy, and the
                graph pickles as its path. Nothing may write to its files while it is in use.
            weighted: `True` requires edge weights, and `False` leaves them out. By default they
                are read if `columns` has a weight column, or if a store has them.
            header: Whether the first row names the columns. By default this is detected.
            skip_rows: Lines to skip at the top of a text file.
            columns: What each column holds, as a list or as `"src,dst"`. Later ones are ignored.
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
        if columns is not None:
            listed: Any = columns.split(",") if isinstance(columns, str) else columns
            columns = _scalars.items(listed, "columns")
            for column in columns:
                _scalars.instance(column, str, "each column")
        options = {
            "mmap": _scalars.flag(mmap, "mmap"),
            "weighted": None if weighted is None else _scalars.flag(weighted, "weighted"),
            "header": None if header is None else _scalars.flag(header, "header"),
            "skip_rows": _scalars.integer(skip_rows, "skip_rows"),
            "columns": columns,
            "named_ids": _scalars.flag(named_ids, "named_ids"),
            "undirected": _scalars.flag(undirected, "undirected"),
            "num_nodes": None if num_nodes is None else _scalars.integer(num_nodes, "num_nodes"),
        }
        name, chosen = _scalars.path(path), Device.of(device).with_graphs_in(graph_memory)
        wide = None if id_dtype is None else _inputs.id_dtype(id_dtype) == "int64"
        report = _scalars.callback(progress, "progress")
        # The stamp is taken before reading. If the store is replaced meanwhile, unpickling then
        # refuses the new store instead of mistaking it for this one.
        stamp = _pickling.stamp(name) if mmap else None
        native, tables = _native.read_graph(name, options, chosen.backend, wide, report)
        graph = cls(native, chosen)
        for kind, found in zip(ID_TABLES, tables, strict=True):
            graph._id_tables |= {(kind, owner): IdTable._wrap(table) for owner, table in found}
        if mmap:
            graph._mapped = _pickling.Mapped(os.path.realpath(name), weighted, stamp)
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


def _one_for_each(table: IdTable, count: int, things: str) -> IdTable:
    if len(_scalars.instance(table, IdTable, "the table")) != count:
        raise ValueError(f"the table has {len(table)} ids, but there are {count} {things}")
    return table
