"""Training in several processes, on `torch.distributed`. This module needs `torch`.

Every rank has the whole graph, usually as one mapped store for each host, and samples its own
`share` of each epoch. Features that are too large for a host can be `ShardedFeatures`.
"""

import math
from typing import Any, Literal, Self

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from . import _inputs, _scalars
from ._array import Array
from ._inputs import Input
from ._ranks import Rank
from ._tensors import host_ids, tensor

__all__ = ["ShardedFeatures", "share"]

# A rank whose ids are bad sends a negative count, which stands for the class of its error.
_FAILURES = {-1: IndexError, -2: TypeError, -3: ValueError}


def share(
    kind: Literal["padded", "exact"] = "padded", *, group: dist.ProcessGroup | None = None
) -> dict[str, Any]:
    """The arguments `rank`, `world_size` and `share` that give a loader this process's share.

    Pass them as `**share()` to any loader of this package. Every rank then takes the same number of
    steps, so none waits for ever in a collective.

    Args:
        kind: `"padded"`, for training, fills the last batches up with the epoch's first seeds.
            `"exact"`, for evaluation, gives each seed once, so a last batch may be empty.
        group: The processes to share among. By default, all.
    """
    _scalars.choice(kind, "kind", "padded", "exact")
    return {"rank": Rank.in_group(group), "world_size": dist.get_world_size(group), "share": kind}


class ShardedFeatures:
    """A table whose rows are spread over the ranks, and fetched with collectives.

    Making one is itself a collective: every rank of the group must do it, in the same order.

    Args:
        rows: This rank's rows, which follow those of the ranks before it. There may be any number,
            of any shape and element type. They are borrowed, and may be memory-mapped or on a GPU.
        group: The processes that hold the table. By default, all.
    """

    def __init__(self, rows: Input, *, group: dist.ProcessGroup | None = None) -> None:
        self._group = group
        # NCCL moves only GPU tensors, and gloo is quickest with the host's.
        on_gpu = dist.get_backend(group) == "nccl"
        self._wire = torch.device("cuda", torch.cuda.current_device()) if on_gpu else "cpu"
        mine: Any
        try:
            self._rows = _as_tensor(rows)
            mine = len(self._rows), (tuple(self._rows.shape[1:]), str(self._rows.dtype))
        except (TypeError, ValueError) as error:
            mine = TypeError(str(error)) if isinstance(error, TypeError) else ValueError(str(error))
        shards: list[Any] = [None] * dist.get_world_size(group)
        dist.all_gather_object(shards, mine, group)
        for rank, shard in enumerate(shards):
            if isinstance(shard, Exception):
                raise type(shard)(f"on rank {rank}, {shard}")
            if shard[1] != shards[0][1]:
                raise ValueError(
                    f"rank {rank} has rows of {shard[1]}, but rank 0 of {shards[0][1]}"
                )
        self._starts = torch.tensor([0] + [count for count, _ in shards]).cumsum(0)
        self._first = int(self._starts[dist.get_rank(group)])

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
        failure = None
        try:
            distinct, order = torch.unique(self._checked(ids), return_inverse=True)
            wanted = torch.searchsorted(distinct, self._starts).diff()
        except (IndexError, TypeError, ValueError) as error:
            code = next(code for code, kind in _FAILURES.items() if isinstance(error, kind))
            failure, wanted = error, torch.full_like(self._starts[1:], code)
        ones = [1] * len(wanted)
        owed = self._exchange(wanted, ones, ones).tolist()
        if (code := min(owed)) < 0:
            raise failure or _FAILURES[code](f"rank {owed.index(code)} asked for bad ids")

        asked = self._exchange(distinct, wanted.tolist(), owed) - self._first
        sent = self._rows.index_select(0, asked.to(self._rows.device))
        # As bytes, which every backend can send, whatever their type.
        row_bytes = math.prod(sent.shape[1:]) * sent.element_size()
        raw = sent.contiguous().view(-1).view(torch.uint8).view(len(sent), row_bytes)
        raw = self._exchange(raw, owed, wanted.tolist())
        rows = raw.view(-1).view(sent.dtype).view(len(raw), *sent.shape[1:])
        device = torch.device(str(getattr(ids, "device", "cpu")))
        return rows.to(device).index_select(0, order.to(device))

    def _checked(self, ids: Input) -> Tensor:
        values, count = host_ids(ids, "ids"), self.shape[0]
        if len(outside := np.flatnonzero((values < 0) | (values >= count))):
            at = outside[0]
            raise IndexError(f"ids[{at}] is {values[at]}, but the table has {count} rows")
        return tensor(values)

    def _exchange(self, values: Tensor, sent: list[int], received: list[int]) -> Tensor:
        """Sends each rank its count of `values`, and returns what the ranks send, end to end."""
        values = values.to(self._wire)
        arrived = values.new_empty(sum(received), *values.shape[1:])
        dist.all_to_all_single(arrived, values, received, sent, self._group)
        return arrived

    def __repr__(self) -> str:
        return f"ShardedFeatures(shape={self.shape}, dtype={self._rows.dtype})"


def _as_tensor(rows: Any) -> Tensor:
    if isinstance(rows, Tensor) and rows.layout == torch.strided and rows.ndim > 0:
        return rows.detach()
    return tensor(Array(_inputs.borrow(rows, "rows")))
