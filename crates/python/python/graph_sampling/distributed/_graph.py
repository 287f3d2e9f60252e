"""A graph whose edges and features are spread over the ranks."""

import dataclasses
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, NoReturn, Self

import torch.distributed as dist
from numpy.typing import DTypeLike

from .. import _native, _scalars
from .._device import Device, DeviceLike
from .._graph import Graph
from .._graph_base import ID_TABLES, TableKey
from .._graph_files import Path
from .._schema import NodeType, Relation, by_name
from ._channel import Channel
from ._sampling import ShardedSampler

# The methods of `Graph` that need all the edges, or all the rows of a table.
NEED_THE_WHOLE = """
    append csr edge_mask edge_times edge_types edges feature_access in_degrees out_degrees save
    with_edge_times with_edge_types with_feature_cache with_mask with_node_times with_tag_bias
    with_weights
"""


class ShardedGraph(Graph):
    """A graph of which each rank holds a part. Its batches equal those of the whole graph.

    Pass it to `NeighborSampler`, or as `graph=` to the PyG loaders. Making a loader and taking a
    batch are collectives, so every rank must do the same in the same order. It describes the whole
    graph, but the methods that would list or change all edges raise `ValueError`.
    """

    _is_sharded = True
    _channel: Channel

    @classmethod
    def from_file(  # type: ignore[override]
        cls,
        store: Path,
        group: dist.ProcessGroup | None = None,
        *,
        cache_bytes: int = 0,
        weighted: bool | None = None,
        device: DeviceLike = "cpu",
        id_dtype: DTypeLike | None = None,
    ) -> Self:
        """Reads this rank's part of a store. It is a collective.

        Args:
            store: An ordinary store, or the same copy of one on each host.
            group: The processes that hold the graph. By default, all.
            cache_bytes: How much of the other ranks' node features each rank keeps. Those are the
                rows of the nodes that the most edges come from.
            weighted: As in `Graph.from_file`.
            device: Where this rank keeps its edges, draws and makes its batches.
            id_dtype: As in `Graph.from_file`.
        """
        channel = Channel(group)

        def read(path: str, chosen: Device) -> Any:
            options = {
                "weighted": None if weighted is None else _scalars.flag(weighted, "weighted")
            }
            size = _scalars.integer(cache_bytes, "cache_bytes")
            facts = {"cache_bytes": size, "id_dtype": id_dtype, "the release": _native.__version__}
            channel.agree(options | facts)
            origin = path, (channel, channel.rank, channel.size), size
            return cls._read(origin, options, chosen, id_dtype, None)

        with channel.on_all_ranks():
            # Torch's current GPU is that of the caller's thread.
            path, chosen = _scalars.path(store), Device.of(device)
            graph: Self = channel.run("reading", lambda: read(path, chosen))
        graph._channel = channel
        return graph

    @cached_property
    def _node_types(self) -> dict[str, NodeType]:  # type: ignore[override]
        found = by_name(NodeType, self._native.node_types())
        for (name, own), tables in zip(
            found.items(), self._native.sharded_tables()[0], strict=True
        ):
            found[name] = dataclasses.replace(own, feature_tables=(*tables, *own.feature_tables))
        return found

    @cached_property
    def _relations(self) -> dict[str, Relation]:  # type: ignore[override]
        found = by_name(Relation, self._native.relations())
        for (name, own), tables in zip(
            found.items(), self._native.sharded_tables()[1], strict=False
        ):
            found[name] = dataclasses.replace(
                own,
                feature_tables=(*tables, *own.feature_tables),
                _num_own_tables=len(tables) + own._num_own_tables,
            )
        return found

    @property
    def _local_table_keys(self) -> list[TableKey]:
        return [key for key in self._table_keys if key in self._used_tables]

    def _table_array(self, key: TableKey, *, latest: bool = False) -> _native.Array:
        if key not in self._used_tables:
            self._ensure_whole(f"reading all of the table {key[2]!r}")
        return super()._table_array(key, latest=latest)

    def _with(self, what: str, where: str, *values: Any) -> Self:
        if what.endswith("_features"):
            if (key := (what, where, values[0])) in self._table_keys and key not in self._tables:
                self._ensure_whole(f"replacing the store's table {values[0]!r}")
        elif what not in ("empty_relation", *ID_TABLES):
            self._ensure_whole(f"attaching {what}")
        return super()._with(what, where, *values)

    def _with_cache(self, keys: Any, cache_bytes: int) -> NoReturn:
        raise ValueError("a sharded graph has only the cache that from_file gives it")

    def _derived(self, native: _native.Graph, steps: dict[Any, tuple[Any, ...]]) -> Self:
        graph = super()._derived(native, steps)
        graph._channel = self._channel
        return graph

    def _new_sampler(self, kind: str, options: dict[str, Any]) -> Any:
        if kind != "neighbor":
            self._ensure_whole(f"the {kind} sampler")
        return ShardedSampler(self._channel, super()._new_sampler(kind, options), options)

    def _on_all_ranks(self) -> AbstractContextManager[None]:
        return self._channel.on_all_ranks()

    def __reduce__(self) -> NoReturn:
        self._channel.__reduce__()

    def __repr__(self) -> str:
        return f"Sharded{super().__repr__()[:-1]}, ranks={self._channel.size})"


def _refusal(name: str) -> Any:
    def refuse(self: ShardedGraph, *args: Any, **kwargs: Any) -> None:
        """It needs the whole graph."""
        self._ensure_whole(name)

    return refuse


def _not_a_store(*args: Any, **kwargs: Any) -> NoReturn:
    """A sharded graph comes only from `from_file`."""
    raise TypeError("a ShardedGraph comes from a store: save a Graph, and use from_file")


for _name in NEED_THE_WHOLE.split():
    setattr(ShardedGraph, _name, _refusal(_name))
for _name in ("builder", "from_csr", "from_tables"):
    setattr(ShardedGraph, _name, staticmethod(_not_a_store))
