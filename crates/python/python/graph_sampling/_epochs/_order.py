"""The order that a torch `sampler` or `batch_sampler` gives, and how to resume it."""

import itertools
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DistributedSampler

from .. import _scalars
from .._tensors import host_ids, tensor
from ._progress import Pass

# What a state records of the latest pass: its seed and its epoch, the epoch that the sampler was
# in, how many batches were read, their checksum, and whether the sampler was read to its end.
KEYS = (
    "order_seed",
    "order_epoch",
    "order_sampler_epoch",
    "order_batches",
    "order_checksum",
    "order_is_complete",
)
NO_EPOCH = -1


class EpochListener:
    """Wraps a sampler, so that Lightning's call of its `set_epoch` reaches the loader.

    When Lightning resumes from the end of an epoch, it makes this call but loads no state.
    """

    def __init__(self, sampler: Any, set_epoch: Callable[[int], None]) -> None:
        self._sampler, self.set_epoch = sampler, set_epoch

    def __iter__(self) -> Iterator[Any]:
        yield from self._sampler

    def __len__(self) -> int:
        return len(self._sampler)


class SamplerOrder:
    """Reads the user's sampler, `given`, through the loader's batch sampler, `batches`."""

    def __init__(self, given: Any, batches: Iterable[Any], count: int, has_seed: bool) -> None:
        """The loader has `count` inputs. `has_seed` says that the user gave it a seed."""
        self._given, self._batches, self._count = given, batches, count
        self._inner = getattr(given, "sampler", given)
        self._last_set = NO_EPOCH
        # A DistributedSampler's order differs between ranks, so a state has no checksum of it.
        # Its options and its epoch determine the order.
        is_distributed = getattr(type(self._inner), "__iter__", None) is DistributedSampler.__iter__
        self.distributed: Any = self._inner if is_distributed else None
        # Ranks that give their loaders the same seed still expect a sampler to follow each rank's
        # own torch seed. That is read at first use. It is 0 where the order does not depend on it.
        self._torch_seed: int | None = None if has_seed and not is_distributed else 0

    def description(self) -> list[Any]:
        """The sampler's options, which must be the same in a loader that resumes on any rank."""
        names = ("num_replicas", "shuffle", "seed", "drop_last") if self.distributed else ()
        kinds = [type(each).__qualname__ for each in (self._given, self._inner)]
        sizes = [getattr(self._given, name, None) for name in ("batch_size", "drop_last")]
        return [*kinds, *sizes, *(getattr(self.distributed, name) for name in names)]

    @property
    def epoch(self) -> int:
        """The epoch that was last set on the sampler."""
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

    def state(self) -> dict[str, int]:
        return {
            "sampler_epoch": self.epoch,
            "sampler_torch_seed": self._first_torch_seed(),
            "sampler_generator": self._generator_checksum(),
        }

    def _first_torch_seed(self) -> int:
        if self._torch_seed is None:
            self._torch_seed = torch.initial_seed()
        return self._torch_seed

    def _generator_checksum(self) -> int:
        """A checksum of the state of the sampler's own generator, or 0 if it has none."""
        for each in (self._given, self._inner):
            if isinstance(generator := getattr(each, "generator", None), torch.Generator):
                return _extend(0, generator.get_state())
        return 0

    def load(self, state: Mapping[str, Any]) -> dict[str, int]:
        """Brings the sampler to where it was, and returns what the resumed pass must repeat."""
        order = {key: _scalars.integer(state[key], key, -1, 2**64) for key in KEYS if key in state}
        if order and len(order) < len(KEYS):
            raise ValueError("state does not come from a loader's state_dict")
        self.set_epoch(order.get("order_sampler_epoch", NO_EPOCH))
        if "sampler_torch_seed" in state:
            self._torch_seed = _scalars.word(state["sampler_torch_seed"], "sampler_torch_seed")
        if (checksum := state.get("sampler_generator")) is not None:
            order["sampler_generator"] = _scalars.word(checksum, "sampler_generator")
        if state["position"]:
            return order
        # Reading the previous pass again advances the sampler as it did in the saved run.
        self._repeat(order.get("order_seed", 0), order.get("order_epoch", 0), order)
        self.set_epoch(_scalars.integer(state.get("sampler_epoch", NO_EPOCH), "sampler_epoch", -1))
        return {}

    def read(self, current: Pass) -> Iterator[Tensor]:
        """Yields the positions of each batch of a pass, including those before its position."""
        expected, checksum = current.order, 0
        current.order = {"order_seed": current.seed, "order_epoch": current.epoch_of_seed}
        current.order |= {"order_sampler_epoch": self.epoch, "order_batches": 0}
        current.order |= {"order_checksum": 0, "order_is_complete": 0}
        batches = self._repeat(current.seed, current.epoch_of_seed, expected)
        for count, batch in enumerate(batches, 1):
            if not self.distributed:
                checksum = _extend(checksum, batch)
                current.order |= {"order_batches": count, "order_checksum": checksum}
            yield batch
        if not self.distributed:
            current.order["order_is_complete"] = 1

    def _repeat(self, seed: int, epoch: int, expected: Mapping[str, int]) -> Iterator[Tensor]:
        """Returns the batches of an epoch, after checking those that a state has recorded."""
        batches = map(self._positions, self._drawn(seed, epoch))
        # A sampler may draw after its last batch, as RandomSampler does, so ask for one more.
        count = expected.get("order_batches", 0) + expected.get("order_is_complete", 0)
        head, checksum = list(itertools.islice(batches, count)), 0
        for batch in head:
            checksum = _extend(checksum, batch)
        found = {"order_checksum": checksum, "sampler_generator": self._generator_checksum()}
        if any(expected.get(key, value) != value for key, value in found.items()):
            raise ValueError(
                "the sampler does not repeat the order that it had when the state was saved, so "
                "the run cannot be resumed: use shuffle=True, a sampler without a generator of its "
                "own, or a sampler whose order follows from set_epoch"
            )
        return itertools.chain(head, batches)

    def _positions(self, index: Any) -> Tensor:
        if not len(positions := checked_positions(index, self._count)):
            raise ValueError("a batch has no positions")
        return positions

    def _drawn(self, seed: int, epoch: int) -> Iterator[Any]:
        """Yields the sampler's batches. Its draws from torch follow from `seed` and `epoch`."""
        # Torch's generator keeps only 32 bits of a seed.
        key = zlib.crc32(b"%d %d %d" % (seed, epoch, self._first_torch_seed()))
        state = torch.Generator().manual_seed(key).get_state()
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


def checked_positions(index: Any, count: int) -> Tensor:
    """Copies a batch's positions among `count` inputs to a tensor."""
    # A batch sampler gives a list of ints, which is checked fastest as it is.
    if (
        type(index) is list
        and {*map(type, index)} == {int}
        and 0 <= min(index) <= max(index) < count
    ):
        return torch.from_numpy(np.array(index, np.int64))
    positions = host_ids(index, "a batch's positions")
    if len(outside := positions[(positions < 0) | (positions >= count)]):
        raise IndexError(f"a batch has the position {outside[0]}, but there are {count} inputs")
    return tensor(positions)


def _extend(checksum: int, batch: Tensor) -> int:
    return zlib.crc32(batch.numpy().tobytes() + b";", checksum)
