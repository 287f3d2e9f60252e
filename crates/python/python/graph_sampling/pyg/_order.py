"""The order that a torch `sampler` or `batch_sampler` gives, and the means to resume it."""

import itertools
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DistributedSampler

from .. import _scalars
from ._progress import Pass

# What a state holds of the latest pass: its seed and its epoch, the epoch that the sampler was in,
# how many batches were read, and their checksum.
KEYS = ("order_seed", "order_epoch", "order_sampler_epoch", "order_batches", "order_checksum")
NO_EPOCH = -1


class EpochListener:
    """Stands where Lightning looks for a sampler with `set_epoch`.

    That call is all that a loader hears when Lightning resumes from the end of an epoch.
    """

    def __init__(self, sampler: Any, set_epoch: Callable[[int], None]) -> None:
        self._sampler, self.set_epoch = sampler, set_epoch

    def __iter__(self) -> Iterator[Any]:
        yield from self._sampler

    def __len__(self) -> int:
        return len(self._sampler)


class SamplerOrder:
    """Reads the user's sampler, which is `given`, through the loader's `batches`."""

    def __init__(
        self, given: Any, batches: Iterable[Any], positions: Callable[[Any], Tensor], seeds: bool
    ) -> None:
        """If it `seeds` the sampler, what that draws from torch follows the loader's seed."""
        self._given, self._batches, self._positions, self._seeds = given, batches, positions, seeds
        self._inner = getattr(given, "sampler", given)
        self._last_set = NO_EPOCH
        # Its order differs between ranks, but follows from its options and its epoch.
        is_distributed = getattr(type(self._inner), "__iter__", None) is DistributedSampler.__iter__
        self.distributed: Any = self._inner if is_distributed else None

    def description(self) -> list[Any]:
        """What must be the same in a loader that resumes, on any rank."""
        names = ("num_replicas", "shuffle", "seed", "drop_last") if self.distributed else ()
        kinds = [type(each).__qualname__ for each in (self._given, self._inner)]
        sizes = [getattr(self._given, name, None) for name in ("batch_size", "drop_last")]
        return [*kinds, *sizes, *(getattr(self.distributed, name) for name in names)]

    @property
    def epoch(self) -> int:
        """The epoch that the sampler was last told of."""
        for each in self._with_epochs():
            if isinstance(epoch := getattr(each, "epoch", None), int):
                return epoch
        return self._last_set

    def set_epoch(self, epoch: int) -> None:
        if epoch != NO_EPOCH:
            self._last_set = epoch
            for each in self._with_epochs():
                each.set_epoch(epoch)

    def _with_epochs(self) -> list[Any]:
        both = [self._given] if self._inner is self._given else [self._given, self._inner]
        return [each for each in both if hasattr(each, "set_epoch")]

    def load(self, state: Mapping[str, Any]) -> dict[str, int]:
        """Brings the sampler to where it was, and returns what the resumed pass must repeat."""
        order = {key: _scalars.integer(state[key], key, -1, 2**64) for key in KEYS if key in state}
        if order and len(order) < len(KEYS):
            raise ValueError("state does not come from a loader's state_dict")
        self.set_epoch(order.get("order_sampler_epoch", NO_EPOCH))
        if order and state["position"]:
            return order
        if order:
            self._repeat(order["order_seed"], order["order_epoch"], order)
        self.set_epoch(_scalars.integer(state.get("sampler_epoch", NO_EPOCH), "sampler_epoch", -1))
        return {}

    def read(self, current: Pass) -> Iterator[Tensor]:
        """The positions of all the batches of a pass, from its first."""
        expected, checksum = current.order, 0
        current.order = {"order_seed": current.seed, "order_epoch": current.epoch}
        current.order |= {"order_sampler_epoch": self.epoch, "order_batches": 0}
        current.order |= {"order_checksum": 0}
        for count, batch in enumerate(self._repeat(current.seed, current.epoch, expected), 1):
            if not self.distributed:
                checksum = _extend(checksum, batch)
                current.order |= {"order_batches": count, "order_checksum": checksum}
            yield batch

    def _repeat(self, seed: int, epoch: int, expected: Mapping[str, int]) -> Iterator[Tensor]:
        """The batches of an epoch, once those that a state knows of have turned out the same."""
        batches = map(self._positions, self._drawn(seed, epoch))
        head, checksum = list(itertools.islice(batches, expected.get("order_batches", 0))), 0
        for batch in head:
            checksum = _extend(checksum, batch)
        if checksum != expected.get("order_checksum", 0):
            raise ValueError(
                "the sampler does not repeat the order that it had when the state was saved, so "
                "the run cannot be resumed: use shuffle=True, or a sampler whose order follows "
                "from set_epoch"
            )
        return itertools.chain(head, batches)

    def _drawn(self, seed: int, epoch: int) -> Iterator[Any]:
        if not self._seeds:
            yield from self._batches
            return
        # Torch's generator keeps only 32 bits of a seed.
        state = torch.Generator().manual_seed(zlib.crc32(b"%d %d" % (seed, epoch))).get_state()
        batches: Iterator[Any] | None = None
        while True:
            outer = torch.get_rng_state()
            torch.set_rng_state(state)
            try:
                batches = batches or iter(self._batches)
                batch = next(batches, None)
            finally:
                state = torch.get_rng_state()
                torch.set_rng_state(outer)
            if batch is None:
                return
            yield batch


def _extend(checksum: int, batch: Tensor) -> int:
    return zlib.crc32(batch.numpy().tobytes() + b";", checksum)
