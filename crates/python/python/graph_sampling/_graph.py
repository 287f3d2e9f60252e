"""The graph that samplers draw from."""

import contextlib
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from numpy.typing import DTypeLike

from . import _inputs, _pickling, _scalars, _times
from ._append import Additions
from ._array import Output, output, read_only
from ._builder import GraphBuilder
from ._device import Device, DeviceLike, GraphMemory
from ._graph_base import TableKey
from ._graph_files import GraphFiles
from ._inputs import Input
from ._matrix import Csr
from ._schema import PLAIN, RelationName
from ._tables import Table


class Graph(GraphFiles):
    """A directed graph on a device, ready for sampling. It is immutable.

    Sampling follows edges into a node, so an undirected graph must list each edge both ways. A
    homogeneous graph has one node type, `"node"`, and one relation, `"edge"`.

    Each `with_` method takes a value for each node or edge, in order of id, and returns a new graph
    that has those values and shares this graph's memory. If the graph has several node types or
    relations, name one with `node_type` or `relation`.

    Every constructor takes `device`, which is `"cpu"`, `"cuda"` for torch's current GPU,
    `"cuda:N"`, a `torch.device` or a `Cpu`. It also takes `id_dtype`, the type of node ids in
    batches: int32, which is faster and smaller, or int64. By default it is int32 if that can hold
    every value of the types of your id arrays. With `graph_memory="host"`, a GPU samples a graph
    that stays in host memory, and so may be larger than its own.
    """

    @classmethod
    def from_edges(
        cls,
        num_nodes: int,
        sources: Input,
        destinations: Input,
        *,
        device: DeviceLike = "cpu",
        id_dtype: DTypeLike | None = None,
        graph_memory: GraphMemory = "device",
    ) -> "Graph":
        """The graph whose edge `e` goes from `sources[e]` to `destinations[e]`.

        Nodes are `range(num_nodes)`, and may be isolated. Self-loops and parallel edges are kept.
        """
        builder = cls.builder(device=device, id_dtype=id_dtype, graph_memory=graph_memory)
        return builder.node_type(PLAIN[0], num_nodes).relation(PLAIN, sources, destinations).build()

    @classmethod
    def from_csr(
        cls,
        csr: Csr,
        *,
        device: DeviceLike | None = None,
        id_dtype: DTypeLike | None = None,
        graph_memory: GraphMemory = "device",
    ) -> "Graph":
        """The graph in which row `v` of a square matrix lists the sources of the edges into `v`.

        DGL and PyTorch Geometric call that format CSC. By default the graph is on `csr`'s device.
        """
        _scalars.instance(csr, Csr, "csr")
        chosen = csr._device if device is None else Device.of(device)
        builder = GraphBuilder(cls, chosen.with_graphs_in(graph_memory), id_dtype)
        return builder.node_type(PLAIN[0], csr.shape[0]).relation_from_csr(PLAIN, csr).build()

    @classmethod
    def from_scipy(
        cls,
        matrix: Any,
        *,
        weighted: bool = False,
        device: DeviceLike = "cpu",
        id_dtype: DTypeLike | None = None,
        graph_memory: GraphMemory = "device",
    ) -> "Graph":
        """The graph with an edge from `i` to `j` for each stored `matrix[i, j]`.

        The matrix is square and in any of SciPy's sparse formats. Edge ids are positions in
        `matrix.tocoo()`, and stored zeros and duplicate entries are edges too. If `weighted` is
        true, the stored values become the edge weights.
        """
        if not hasattr(matrix, "tocoo"):
            raise TypeError(f"matrix must be a SciPy sparse matrix, not {type(matrix).__name__}")
        if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
            raise ValueError(f"matrix has the shape {matrix.shape}, but must be square")
        coo = matrix.tocoo(copy=False)
        graph = cls.from_edges(
            coo.shape[0],
            coo.row,
            coo.col,
            device=device,
            id_dtype=id_dtype,
            graph_memory=graph_memory,
        )
        return graph.with_weights(coo.data) if _scalars.flag(weighted, "weighted") else graph

    @classmethod
    def from_pyg(
        cls,
        data: Any,
        *,
        weight_attr: str | None = None,
        time_attr: str | None = None,
        device: DeviceLike = "cpu",
        id_dtype: DTypeLike | None = None,
        graph_memory: GraphMemory = "device",
    ) -> "Graph":
        """The graph of PyTorch Geometric's `data`, which several loaders can share as `graph=`.

        `data` is a `Data`, a `HeteroData`, or a `FeatureStore` and a `GraphStore`. Edge ids are
        positions in its `edge_index` or `adj_t`, and the edge type `("a", "to", "b")` becomes the
        relation `"a__to__b"`. Only the edges are copied, with the weights and the times that
        `weight_attr` and `time_attr` name. By default, ids are int32 if the nodes are few enough.
        """
        if "torch_geometric" not in sys.modules:
            raise TypeError(f"data must be a Data or a HeteroData, not {type(data).__name__}")
        from .pyg import _source

        data = _source.normalised(data)
        graph = _source.build(data, cls.builder, device, graph_memory, id_dtype)
        source = _source.Source(data, graph, None, is_checked=True)
        source.attach(data, weight_attr, time_attr)
        return source.graph

    @classmethod
    def builder(
        cls,
        *,
        device: DeviceLike = "cpu",
        id_dtype: DTypeLike | None = None,
        graph_memory: GraphMemory = "device",
    ) -> GraphBuilder:
        """Starts a heterogeneous graph, with named node types and relations."""
        return GraphBuilder(cls, Device.of(device).with_graphs_in(graph_memory), id_dtype)

    def csr(self, *, relation: RelationName | None = None) -> Csr:
        """A relation's edges, in a matrix whose rows are destinations and columns are sources.

        The matrix includes masked edges. To leave them out when you sample from it, pass
        `edge_mask()` as the `mask`.
        """
        return Csr._wrap(
            self._native.csr(self._relation_name(relation)), self._device.of_graphs, is_private=True
        )

    def edges(self, relation: RelationName | None = None) -> tuple[Output, Output]:
        """The source and the destination of each edge, by edge id, in new NumPy arrays."""
        sources, destinations = self._native.edges(self._relation_name(relation))
        return output(sources), output(destinations)

    def in_degrees(self, relation: RelationName | None = None) -> Output:
        """The number of edges into each node, masked ones included, in a new int64 NumPy array."""
        return output(self._native.degrees(self._relation_name(relation), True))

    def out_degrees(self, relation: RelationName | None = None) -> Output:
        """The number of edges that leave each node. See `in_degrees`."""
        return output(self._native.degrees(self._relation_name(relation), False))

    def node_features(self, name: str, *, node_type: str | None = None) -> Any:
        """A whole feature table: the very array that you attached, if the graph has borrowed it.

        Any other table, such as a store's, is a read-only NumPy array that shares its memory, or a
        copy as an `Array` if it is on a GPU or in bfloat16.
        """
        return self._whole_table(self._table_key("node_features", self.node_type(node_type), name))

    def edge_features(self, name: str, *, relation: RelationName | None = None) -> Any:
        """A whole table with a row for each edge id. See `node_features`."""
        return self._whole_table(self._table_key("edge_features", self.relation(relation), name))

    def _whole_table(self, key: TableKey) -> Any:
        table = self._used_tables.get(key)
        if table is not None and table.borrowed() is not None:
            return table.borrowed()
        return read_only(self._table_array(key))

    def edge_types(self, relation: RelationName | None = None) -> Output | None:
        """Each edge's type by edge id, in a new int64 NumPy array, or None without edge types.

        >>> from graph_sampling import Graph, NeighborSampler
        >>> graph = Graph.from_edges(3, [0, 2], [1, 0]).with_edge_types([4, 1], 5)
        >>> graph.edge_types()[NeighborSampler(graph, [-1]).sample([0]).edge_ids]
        array([1])
        """
        types = self._native.edge_types(self._relation_name(relation))
        return None if types is None else output(types)

    def edge_times(self, relation: RelationName | None = None) -> Output | None:
        """Each edge's own time by edge id, in a new NumPy array, or None without edge times.

        The times are int64, or float64 if the graph's times are floats. Dates are returned as
        seconds since 1970, or as `datetime64` if any of them has a fraction of a second.
        """
        times = self._native.edge_times(self._relation_name(relation))
        return None if times is None else _times.of_ticks(output(times[0]), times[1])

    def edge_mask(self, relation: RelationName | None = None) -> Output | None:
        """Whether each edge may be sampled, in a new NumPy array, or None without a mask."""
        mask = self._native.edge_mask(self._relation_name(relation))
        return None if mask is None else output(mask)

    def append(
        self,
        sources: Input | Iterable[str] = (),
        destinations: Input | Iterable[str] = (),
        *,
        relation: RelationName | None = None,
        by_id: bool = False,
        weights: Input | None = None,
        times: Input | None = None,
        types: Input | None = None,
        mask: Input | None = None,
        edge_features: Mapping[str, Input] | None = None,
        reverse: Mapping[str, Any] | None = None,
        nodes: Any = None,
        node_times: Input | Mapping[str, Input] | None = None,
        node_features: Mapping[str, Any] | None = None,
    ) -> "Graph":
        """A new graph with more edges and nodes. Old node numbers and edge ids stay as they are.

        It gives the batches of a graph that was built from the old edges followed by the new. This
        graph does not change. New nodes and edges need every kind of value that the old have. A
        table that grows is copied, so later writes to your array no longer reach it.

        Args:
            sources: The source of each new edge, as the number of an old or a new node.
            destinations: Its destination. The edge also joins the relation's `reverse`, and gets a
                twin in a graph that was read as undirected.
            relation: The relation of the edges, which a graph with several needs.
            by_id: Whether the two lists have the ids of an `id_table` in place of numbers. An id
                that is neither there nor in `nodes` becomes a new node, unless nodes have values.
            weights: Each new edge's weight.
            times: Its time.
            types: Its type.
            mask: Whether it may be sampled.
            edge_features: The new edges' rows of each table, by name.
            reverse: Other `weights`, `types` or `edge_features` for the reverse relation, by those
                names. They are needed only if its old ones differ from this relation's.
            nodes: The number of new nodes, or their ids if there is an `id_table`. With several
                node types, this and the next two arguments are dicts by type.
            node_times: Each new node's time.
            node_features: The new nodes' rows of each table, by name.

        >>> from graph_sampling import Graph
        >>> graph = Graph.from_edges(2, [0], [1]).with_edge_times([10])
        >>> graph.append([2], [1], times=[11], nodes=1).in_degrees()
        array([0, 2, 0])
        """
        new = Additions(self)
        new.add_nodes(nodes, node_times, node_features)
        values = {"weights": weights, "times": times, "types": types, "mask": mask}
        given = [sources, destinations, relation, edge_features, reverse, *values.values()]
        if all(it is None or (type(it) is tuple and not it) for it in given):
            return new.build()
        own = self.relation(relation)
        if _scalars.flag(by_id, "by_id"):
            sources, destinations = new.numbers(own, (sources, destinations))
        new.add_edges(own.name, (sources, destinations), edge_features=edge_features, **values)
        if reverse is not None:
            if own.reverse is None:
                raise ValueError(f"reverse is given, but {own.name!r} has no reverse relation")
            for name in _scalars.instance(reverse, dict, "reverse"):
                _scalars.choice(name, "a key of reverse", "weights", "types", "edge_features")
            new.add_edges(own.reverse, (destinations, sources), **reverse)
        return new.build()

    def with_weights(self, weights: Input, *, relation: RelationName | None = None) -> "Graph":
        """Makes each draw proportional to a weight per edge. An edge of weight 0 is never picked.

        >>> from graph_sampling import Graph, NeighborSampler
        >>> graph = Graph.from_edges(3, [1, 2], [0, 0]).with_weights([0.0, 2.5])
        >>> NeighborSampler(graph, [2]).sample([0]).nodes
        array([0, 2])
        """
        values = _inputs.weights(weights, "weights", self._device.of_graphs)
        return self._with("weights", self._relation_name(relation), values)

    def with_tag_bias(
        self, tags: Input, bias: Input, *, relation: RelationName | None = None
    ) -> "Graph":
        """Gives edge `e` the weight `bias[tags[e]]`, in place of any earlier weights."""
        values = _inputs.ids(tags, "tags", "uint32"), _inputs.doubles(bias, "bias")
        return self._with("tag_bias", self._relation_name(relation), *values)

    def with_mask(self, mask: Input, *, relation: RelationName | None = None) -> "Graph":
        """Lets samplers pick only the edges whose `mask` is true. Edge ids do not change.

        The mask replaces any earlier one. To keep both, pass `mask & graph.edge_mask()`.
        """
        return self._with_mask(mask, relation, alone=False)

    def _with_mask(self, mask: Input, relation: RelationName | None, *, alone: bool) -> "Graph":
        return self._with("mask", self._relation_name(relation), _inputs.mask(mask, "mask"), alone)

    def with_edge_types(
        self, types: Input, num_types: int, *, relation: RelationName | None = None
    ) -> "Graph":
        """Gives each edge a type in `range(num_types)`. Each type is then sampled separately."""
        values = _inputs.ids(types, "types", "uint32"), _scalars.integer(num_types, "num_types")
        return self._with("edge_types", self._relation_name(relation), *values)

    def with_edge_times(self, times: Input, *, relation: RelationName | None = None) -> "Graph":
        """Gives each edge a time, for a temporal sampler. The times need not be sorted.

        Times are integers, floats, dates or durations. Dates and durations are `datetime64` or
        `timedelta64` of any unit, or objects from the `datetime` module. When compared with plain
        numbers they count as seconds, since 1970 for dates. Times and cut-offs may have different
        types, unless one is a float type that cannot hold the other's values.
        """
        return self._with_edge_times(times, relation, alone=False)

    def _with_edge_times(
        self, times: Input, relation: RelationName | None, *, alone: bool
    ) -> "Graph":
        values = _times.checked(times, "times")
        return self._with("edge_times", self._relation_name(relation), values, alone)

    def with_node_times(self, times: Input, *, node_type: str | None = None) -> "Graph":
        """Gives each node a time, which is its default cut-off when it is a seed.

        An edge can be sampled only from the time of its source node on.
        """
        values = _times.checked(times, "times")
        return self._with("node_times", self._node_type_name(node_type), values)

    def with_node_features(
        self,
        name: str,
        features: Input,
        *,
        node_type: str | None = None,
        upload: bool = False,
        cache_bytes: int = 0,
    ) -> "Graph":
        """Attaches a feature table with one row of any shape per node, for batches to gather from.

        The table is not copied, unless it is a list. It may be in memory, memory-mapped, or on the
        graph's GPU. A batch has the rows as they are when you ask for it.

        Workers prefetch the rows of a contiguous CPU tensor that does not require grad, and of a
        contiguous read-only NumPy array, until they see the table change during an epoch. Other
        tables are gathered when you ask for the batch, which is slower.

        A GPU gathers far faster from its own memory, and `upload=True` copies the table there.
        Otherwise it pins a table on the host and reads the rows over the bus, apart from those in
        a cache of `cache_bytes`: see `with_feature_cache`.

        >>> from graph_sampling import Graph, NeighborSampler
        >>> graph = Graph.from_edges(3, [2], [0]).with_node_features("x", [[0, 1], [2, 3], [4, 5]])
        >>> NeighborSampler(graph, [1]).sample([0]).node_features("x").tolist()
        [[0, 1], [4, 5]]
        """
        key = "node_features", self._node_type_name(node_type), name
        if _scalars.integer(cache_bytes, "cache_bytes") and upload:
            raise ValueError("upload copies the whole table to the GPU, so it takes no cache_bytes")
        graph = self._with_table(*key, features, upload)
        return graph._with_cache([key], cache_bytes) if cache_bytes else graph

    def with_feature_cache(self, cache_bytes: int) -> "Graph":
        """Keeps the node features of the nodes with the most outgoing edges on the GPU.

        The node tables in host memory share the `cache_bytes`, including a store's. A table is
        left out, with a warning, unless it is contiguous and is a read-only NumPy array or a tensor
        that counts its writes. `feature_access` gives the hit rates. No batch changes, and on the
        CPU nothing is cached.

        The cache is refreshed after a tensor has been written to, and when an epoch starts.
        """
        keys = [key for key in self._table_keys if key[0] == "node_features"]
        return self._with_cache(keys, _scalars.integer(cache_bytes, "cache_bytes"))

    def with_edge_features(
        self,
        name: str,
        features: Input,
        *,
        relation: RelationName | None = None,
        upload: bool = False,
    ) -> "Graph":
        """Attaches a feature table with one row per edge id. See `with_node_features`.

        A relation and its `reverse` share a table, unless both have one of that name.
        """
        return self._with_table(
            "edge_features", self._relation_name(relation), name, features, upload
        )

    def _with_table(self, kind: str, where: str, name: str, values: Any, upload: bool) -> "Graph":
        what = f"the table {_scalars.instance(name, str, 'name')!r}"
        self._pin_before_tables()
        table = Table(values, what, self._device, _scalars.flag(upload, "upload"))
        return self._with(kind, where, name, table)

    def _with_tables(self, tables: Iterable[tuple[str, str, str, Any]]) -> "Graph":
        """Attaches many tables at once. Each is given by the first arguments of `_with_table`."""
        self._pin_before_tables()
        return self._with_borrowed(
            {
                (kind, where, name): Table(values, f"the table {name!r}", self._device)
                for kind, where, name, values in tables
            }
        )

    def _pin_before_tables(self) -> None:
        """A table that finds no pinned memory is staged, but a graph in host memory needs it."""
        if self._device.has_host_graphs:
            # The first sampler tries again, and reports a failure.
            with contextlib.suppress(ValueError):
                self._native.pin()

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickling.reduce(self)
