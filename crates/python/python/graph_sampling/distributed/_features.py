"""A table whose rows are spread over the ranks."""

import math
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any, Self

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from .. import _inputs, _scalars
from .._array import Array, output
from .._graph import Graph
from .._inputs import Input
from .._tensors import host_ids, tensor
from ._channel import Channel
from ._graph import ShardedGraph


class ShardedFeatures:
    """A table whose rows are spread over the ranks, and fetched with collectives.

    Making one is itself a collective: every rank of the group must do it, in the same order.

    Args:
        rows: This rank's rows, which follow those of the ranks before it. There may be any number,
            of any shape and element type. They are borrowed, and may be memory-mapped or on a GPU.
        group: The processes that hold the table. By default, all.
    """

    def __init__(self, rows: Input, *, group: dist.ProcessGroup | None = None) -> None:
        self._channel = channel = Channel(group)
        with channel.on_all_ranks():
            self._rows = _as_tensor(rows)
            own = len(self._rows), f"{(tuple(self._rows.shape[1:]), str(self._rows.dtype))}"
            shards = channel.run("a table", lambda: channel.gather(own))
            for rank, (_, kind) in enumerate(shards):
                if kind != shards[0][1]:
                    raise ValueError(
                        f"rank {rank} has rows of {kind}, but rank 0 of {shards[0][1]}"
                    )
        self._starts = torch.tensor([0] + [count for count, _ in shards]).cumsum(0)
        self._first = int(self._starts[channel.rank])
        # Ascending ids, their rows, and the version of this rank's rows when those were fetched.
        self._cache: tuple[Tensor, Tensor, int | None] | None = None

    @classmethod
    def from_table(cls, table: Any, *, group: dist.ProcessGroup | None = None) -> Self:
        """Copies this rank's even share of a whole table, and reads no other row.

        `table` is anything that can be sliced, such as `numpy.load(path, mmap_mode="r")`.
        """
        rank, ranks = dist.get_rank(group), dist.get_world_size(group)
        rows = table[len(table) * rank // ranks : len(table) * (rank + 1) // ranks]
        return cls(rows.clone() if isinstance(rows, Tensor) else np.array(rows), group=group)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the whole table."""
        return int(self._starts[-1]), *self._rows.shape[1:]

    def fetch(self, ids: Input) -> Tensor:
        """The rows with these `ids`, in that order, on the device of `ids`.

        It is a collective: every rank must call it at the same step, if need be with no ids. A row
        that is asked for twice is sent once. No gradient flows back. If any rank's ids are bad,
        every rank raises, and the table stays usable.
        """
        return self._start(ids, is_ahead=False)()

    def transform(self, name: str = "x", node_type: str | None = None) -> Callable[[Any], Any]:
        """A transform that gives a PyG batch the rows at its `n_id`, as the attribute `name`.

        If the `transform` of one of this package's PyG loaders is such a one, or is a `Compose`
        that starts with some, the next batch's rows are fetched during the training step. This
        rank's rows must then not be written to during an epoch.
        """
        named = _scalars.instance(name, str, "name"), _scalars.optional(node_type, str, "node_type")
        return FetchRows(self, *named)

    def cache(self, cache_bytes: int, graph: Graph, node_type: str | None = None) -> None:
        """Keeps up to `cache_bytes` of the other ranks' rows on the host. It is a collective.

        The rows are those of the nodes that most of the edges of `graph` come from. After writing
        to the table's rows, call it again.
        """
        with self._channel.on_all_ranks():
            size = _scalars.integer(cache_bytes, "cache_bytes")
            nodes = _scalars.instance(graph, Graph, "graph").node_type(node_type)
            if nodes.num_nodes != self.shape[0]:
                raise ValueError(
                    f"graph has {nodes.num_nodes} nodes, but there are {self.shape[0]} rows"
                )
            if size and self._rows.is_inference():
                raise ValueError("writes to a tensor from inference mode go unseen: cache a clone")
            self._channel.run("a cache", lambda: self._channel.agree({"cache_bytes": size}))
            row_bytes = math.prod(self.shape[1:]) * self._rows.element_size()
            own = self._first, self._first + len(self._rows)

            def choose() -> Any:
                return graph._native.hot_nodes([(nodes._number, row_bytes)], size, own)

            is_sharded = isinstance(graph, ShardedGraph)
            lists = graph._channel.run("hot rows", choose) if is_sharded else choose()  # type: ignore[attr-defined]
            ids, self._cache = tensor(output(lists[nodes._number]).astype(np.int64)), None
            rows = self.fetch(ids)
            self._cache = (ids, rows, self._version()) if size else None

    def _start(self, ids: Input, *, is_ahead: bool) -> Callable[[], Tensor]:
        """Submits a fetch, and returns a function that waits for its rows."""
        device, cache, version = (
            torch.device(str(getattr(ids, "device", "cpu"))),
            self._cache,
            self._version(),
        )
        # Torch's current stream belongs to the thread, and may still be writing the rows.
        stream = torch.cuda.current_stream(self._rows.device) if self._rows.is_cuda else None
        failure = None
        try:
            distinct, order = torch.unique(self._checked(ids), return_inverse=True)
            if cache and cache[2] != version:
                raise RuntimeError(
                    "the rows have been written to since they were cached: call cache again"
                )
        except (IndexError, TypeError, ValueError, RuntimeError) as error:
            failure = error

        def task() -> Tensor:
            if failure:
                raise failure
            with torch.cuda.stream(stream) if stream else nullcontext():
                return self._rows_at(distinct, cache).index_select(0, order)

        def wait() -> Tensor:
            rows = future.result()
            if is_ahead and self._version() != version:
                raise RuntimeError(
                    "the rows were written to while the next batch's were being fetched: call "
                    "fetch in the training step, in place of transform"
                )
            return rows.to(device)

        future = self._channel.submit("rows", task)
        return wait

    def _rows_at(self, ids: Tensor, cache: tuple[Tensor, Tensor, Any] | None) -> Tensor:
        """The rows with these ascending ids, on the host."""
        if cache is None or not len(cache[0]):
            return self._remote_rows(ids)
        places = torch.searchsorted(cache[0], ids).clamp_(max=len(cache[0]) - 1)
        is_missing = cache[0][places] != ids
        both = torch.cat([self._remote_rows(ids[is_missing]), cache[1][places[~is_missing]]])
        return both.index_select(0, (~is_missing).argsort(stable=True).argsort())

    def _remote_rows(self, ids: Tensor) -> Tensor:
        wanted = torch.searchsorted(ids, self._starts).diff().tolist()
        asked, owed = self._channel.exchange(ids, wanted)
        sent = self._rows.index_select(0, (asked - self._first).to(self._rows.device)).cpu()
        # As bytes, which gloo can send whatever their type.
        row_bytes = math.prod(sent.shape[1:]) * sent.element_size()
        raw = sent.contiguous().view(-1).view(torch.uint8)
        raw, _ = self._channel.exchange(raw, [count * row_bytes for count in owed])
        return raw.view(sent.dtype).view(len(ids), *sent.shape[1:])

    def _version(self) -> int | None:
        return None if self._rows.is_inference() else int(self._rows._version)

    def _checked(self, ids: Input) -> Tensor:
        values, count = host_ids(ids, "ids"), self.shape[0]
        if len(outside := np.flatnonzero((values < 0) | (values >= count))):
            at = outside[0]
            raise IndexError(f"ids[{at}] is {values[at]}, but the table has {count} rows")
        return tensor(values)

    def __repr__(self) -> str:
        return f"ShardedFeatures(shape={self.shape}, dtype={self._rows.dtype})"


class FetchRows:
    """What `ShardedFeatures.transform` returns."""

    def __init__(self, features: ShardedFeatures, name: str, node_type: str | None) -> None:
        self._features, self._name, self._node_type = features, name, node_type

    def __call__(self, data: Any) -> Any:
        self.put(data, self._features.fetch(self._store(data).n_id))
        return data

    def start(self, ids_by_type: Mapping[Any, Tensor]) -> Callable[[], Tensor]:
        """Starts to fetch the rows of a sample, and returns a function that waits for them."""
        self._check(ids_by_type)
        return self._features._start(ids_by_type[self._node_type], is_ahead=True)

    def put(self, data: Any, rows: Tensor) -> None:
        store = self._store(data)
        store[self._name] = rows.to(store.n_id.device)

    def _store(self, data: Any) -> Any:
        self._check(getattr(data, "node_types", [None]))
        return data if self._node_type is None else data[self._node_type]

    def _check(self, node_types: Any) -> None:
        if self._node_type not in node_types:
            raise ValueError(
                f"node_type is {self._node_type!r}, but must be one of {[*node_types]}"
            )


def _as_tensor(rows: Any) -> Tensor:
    if isinstance(rows, Tensor) and rows.layout == torch.strided and rows.ndim > 0:
        return rows.detach()
    return tensor(Array(_inputs.borrow(rows, "rows")))
