"""The graph that samplers draw from."""

import dataclasses
import errno
import os
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _inputs, _native, _pickling, _scalars
from ._array import output
from ._builder import GraphBuilder
from ._device import Device, DeviceLike
from ._id_table import IdTable
from ._inputs import Input
from ._matrix import Csr
from ._schema import NodeType, Relation, by_name

Path: TypeAlias = str | os.PathLike[str]
Progress: TypeAlias = Callable[[int, int | None], object]

_PLAIN = ("node", "edge", "node")
_ID_TABLES = ("id_table", "edge_type_names")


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
        self._tables: dict[Any, _inputs.Table] = {}
        self._id_tables: dict[tuple[str, str], IdTable] = {}
        self._mapped: _pickling.Mapped | None = None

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
        _scalars.instance(csr, Csr, "csr")
        chosen = csr._device if device is None else Device.of(device)
        builder = GraphBuilder(cls, chosen, id_dtype).node_type(_PLAIN[0], csr.shape[0])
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
        path: Path,
        *,
        mmap: bool = False,
        weighted: bool | None = None,
        header: bool | None = None,
        skip_rows: int = 0,
        columns: Iterable[Literal["src", "dst", "weight", "time", "type", "_"]] | None = None,
        named_ids: bool = False,
        undirected: bool = False,
        num_nodes: int | None = None,
        progress: Progress | None = None,
        device: DeviceLike = "cpu",
        id_dtype: DTypeLike | None = None,
    ) -> "Graph":
        """The graph in a store or a file, whose format is known by its contents.

        It may be an edge list, Matrix Market, `.npy`, `.npz`, Parquet or a folder of CSR arrays.
        Sparse or named ids are numbered through an `id_table`. Messages name an option as the
        command's flag: `--skip-rows` is `skip_rows`.

        Args:
            path: The file or folder.
            mmap: Maps a store in place of reading it. Processes then share one copy, and the graph
                pickles as its path. Nothing may write to its files while it is in use.
            weighted: Requires edge weights, or leaves them out. By default they are read if
                `columns` has one for them, or a store has them.
            header: Whether the first row names the columns. By default the file decides.
            skip_rows: Lines to skip at the top of a text file.
            columns: What each column holds. Later ones are ignored.
            named_ids: Takes every id as a name, even if it looks like a number.
            undirected: Adds the reverse of every edge but self-loops, after the file's own.
            num_nodes: Says that the nodes are `range(num_nodes)`, and the file's ids among those.
            progress: Called now and then with the bytes read and their total, which a pipe lacks.
            device: Where to sample.
            id_dtype: By default the store's own, or for a file int32 if that will do.
        """
        if columns is not None:
            columns = _scalars.items(columns, "columns")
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
        name, chosen = _scalars.path(path), Device.of(device)
        wide = None if id_dtype is None else _inputs.id_dtype(id_dtype) == "int64"
        report = _scalars.callback(progress, "progress")
        native, tables = _native.read_graph(name, options, chosen.backend, wide, report)
        graph = cls(native, chosen)
        for kind, found in zip(_ID_TABLES, tables, strict=True):
            graph._id_tables |= {(kind, owner): IdTable._wrap(table) for owner, table in found}
        if mmap:
            contents = graph.node_types, graph.relations
            graph._mapped = _pickling.Mapped(os.path.realpath(name), weighted, contents)
        return graph

    def save(self, path: Path, *, force: bool = False, progress: Progress | None = None) -> None:
        """Writes this graph and all that is attached to it as a store, which `from_file` can map.

        An interruption leaves the old store or none, never a part.

        Args:
            path: The store's folder, which must not exist or be empty.
            force: Replaces a store that is there already, but never anything else.
            progress: Called now and then with the bytes written and their total.

        >>> import tempfile
        >>> from graph_sampling import Graph
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     Graph.from_edges(3, [0, 1], [2, 2]).save(f"{folder}/store")
        ...     Graph.from_file(f"{folder}/store", mmap=True)
        Graph(num_nodes=3, num_edges=2, device='cpu', id_dtype='int64')
        """
        self._ensure_unmoved()
        tables = tuple(
            [(key[1], table._native) for key, table in self._id_tables.items() if key[0] == kind]
            for kind in _ID_TABLES
        )
        name, report = _scalars.path(path), _scalars.callback(progress, "progress")
        try:
            _native.write_store(name, self._native, tables, _scalars.flag(force, "force"), report)
        except OSError as error:
            # Without a number, it is the writer that refuses, and not the system.
            if type(error) is OSError and error.errno is None and os.path.lexists(name):
                raise FileExistsError(errno.EEXIST, str(error)) from None
            raise

    def read_seeds(self, path: Path, *, node_type: str | None = None) -> NDArray[np.int64]:
        """The nodes in a text file or an `.npy` array, which has their ids from the `id_table`."""
        nodes, table = self.node_type(node_type), self.id_table(node_type)
        native = None if table is None else table._native
        return output(_native.read_seeds(_scalars.path(path), nodes.num_nodes, native))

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
        return Csr._wrap(
            self._native.csr(self.relation(relation).name), self._device, is_private=True
        )

    def id_table(self, node_type: str | None = None) -> IdTable | None:
        """The file's own id for each node, unless its ids are the node numbers."""
        return self._id_tables.get(("id_table", self.node_type(node_type).name))

    def edge_type_names(self, relation: str | None = None) -> IdTable | None:
        """What the file calls each edge type, unless it has no types or has their numbers."""
        return self._id_tables.get(("edge_type_names", self.relation(relation).name))

    def with_id_table(self, table: IdTable, *, node_type: str | None = None) -> "Graph":
        """Keeps your own id for each node, which `save` writes and `read_seeds` uses."""
        nodes = self.node_type(node_type)
        return self._with("id_table", nodes.name, _one_for_each(table, nodes.num_nodes, "nodes"))

    def with_edge_type_names(self, names: IdTable, *, relation: str | None = None) -> "Graph":
        """Keeps a name for each edge type, which `save` writes."""
        edges = self.relation(relation)
        table = _one_for_each(names, edges.num_edge_types or 0, "edge types")
        return self._with("edge_type_names", edges.name, table)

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
        self, name: str, features: Input, *, node_type: str | None = None, upload: bool = False
    ) -> "Graph":
        """Attaches a table with a row of any shape per node. Each batch has its nodes' rows.

        The table is borrowed, unless it is strided, unaligned or byte-swapped, so later batches see
        what you write to it. It may be in memory, memory-mapped, or on the graph's GPU.
        A GPU gathers far faster from its own memory, and `upload` copies the table there.

        >>> from graph_sampling import Graph, NeighborSampler
        >>> graph = Graph.from_edges(3, [2], [0]).with_node_features("x", [[0, 1], [2, 3], [4, 5]])
        >>> NeighborSampler(graph, [1]).sample([0]).node_features("x").tolist()
        [[0, 1], [4, 5]]
        """
        return self._with_table("node", self.node_type(node_type).name, name, features, upload)

    def with_edge_features(
        self, name: str, features: Input, *, relation: str | None = None, upload: bool = False
    ) -> "Graph":
        """As `with_node_features`, with a row per edge id."""
        return self._with_table("edge", self.relation(relation).name, name, features, upload)

    @cached_property
    def _node_types(self) -> dict[str, NodeType]:
        return by_name(NodeType, self._native.node_types())

    @cached_property
    def _relations(self) -> dict[str, Relation]:
        return by_name(Relation, self._native.relations())

    def _with(self, what: str, where: str, *values: Any) -> "Graph":
        graph = Graph(self._native, self._device)
        graph._tables, graph._id_tables = self._tables, self._id_tables
        # What a later step must match to replace this one.
        key: tuple[str, ...] = ("weights" if what == "tag_bias" else what, where)
        if what in _ID_TABLES:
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

    def _with_table(self, kind: str, where: str, name: str, values: Any, upload: bool) -> "Graph":
        what = f"the table {_scalars.instance(name, str, 'name')!r}"
        table = _inputs.Table(values, what, self._device, _scalars.flag(upload, "upload"))
        return self._with(f"{kind}_features", where, name, table)

    def _ensure_unmoved(self) -> None:
        for table in self._tables.values():
            table.ensure_unmoved()

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickling.reduce(self)

    def __deepcopy__(self, memo: Any) -> "Graph":
        return self

    def __copy__(self) -> "Graph":
        return self

    def __repr__(self) -> str:
        sizes = f"num_nodes={self.num_nodes}, num_edges={self.num_edges}"
        return f"Graph({sizes}, device={self.device!r}, id_dtype={self.id_dtype!r})"


def _one_for_each(table: IdTable, count: int, things: str) -> IdTable:
    if len(_scalars.instance(table, IdTable, "the table")) != count:
        raise ValueError(f"the table has {len(table)} ids, but there are {count} {things}")
    return table
