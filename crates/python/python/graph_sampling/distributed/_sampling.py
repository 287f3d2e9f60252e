"""Stand-ins for the native sampler, loader and epoch, which do their work in a channel's tasks."""

import zlib
from collections import deque
from concurrent.futures import Future
from functools import partial
from typing import Any

from .. import _native
from .._array import Array
from ._channel import Channel

# The options of a loader that the ranks must share. The others concern only a rank's own batches.
SCHEDULE = ("shuffle", "drop_last", "world_size", "exact", "prefetch")


class ShardedSampler:
    def __init__(self, channel: Channel, native: _native.Sampler, options: dict[str, Any]) -> None:
        self._channel, self._native, self._options = channel, native, options

    def sample(self, seeds: dict[str, Any], *place: Any) -> Any:
        def task() -> Any:
            self._channel.agree(self._facts(seeds))
            return self._native.sample(seeds, *place)

        return self._channel.run("one batch", task)

    def loader(self, options: dict[str, Any]) -> "ShardedLoader":
        def task() -> ShardedLoader:
            native = self._native.loader(options)
            facts = self._facts(options["seeds"]) | {name: options[name] for name in SCHEDULE}
            if options["world_size"] > 1:
                facts["batch_size"] = options["batch_size"]
                facts["the random seed"] = self._options["seed"]
                facts["the checksum of the inputs"] = _checksum(options["seeds"] | {"labels": None})
            self._channel.agree(facts | {"the number of batches": native.num_batches})
            found = self._channel.gather([native.batches_together(), self._channel.exchanges])
            # Any number that rank 0 never repeats tells this loader's tasks from another's.
            together, name = min(size for size, _ in found), f"loader {found[0][1]}"
            return ShardedLoader(self._channel, native, name, (together, options["prefetch"]))

        return self._channel.run("a loader", task)

    def _facts(self, seeds: dict[str, Any]) -> dict[str, Any]:
        """What decides how a rank draws for another, and which exchanges there are."""
        facts = {name: it for name, it in self._options.items() if name not in ("seed", "gathers")}
        if isinstance(links := seeds["seeds"], dict):
            facts |= {name: links[name] for name in ("relation", "reverse_relation", "exclude")}
            facts["having negatives"] = links["negatives"] is not None
        return facts


class ShardedLoader:
    def __init__(
        self, channel: Channel, native: _native.Loader, name: str, pace: tuple[int, int]
    ) -> None:
        """`pace` has how many batches share their exchanges, and how many are made ahead."""
        self._channel, self._native, self._name = channel, native, name
        (self.together, self.prefetch), self.num_batches = pace, native.num_batches

    def submit(self, epoch: int, start: int, end: int) -> "Future[list[Any]]":
        task = partial(self._native.batches, epoch, start, min(end, self.num_batches))
        return self._channel.submit(f"{self._name}, epoch {epoch}, {start} to {end}", task)

    def batch(self, epoch: int, position: int) -> Any:
        if position >= self.num_batches:
            # This raises the usual error.
            self._native.batch(epoch, position)
        return self.submit(epoch, position, position + 1).result()[0]

    def resume(self, epoch: int, position: int) -> "ShardedEpoch":
        if position > self.num_batches:
            self._native.resume(epoch, position)
        return ShardedEpoch(self, epoch, position)


class ShardedEpoch:
    """What it submits depends only on how many batches were taken, so all ranks do the same."""

    def __init__(self, loader: ShardedLoader, epoch: int, position: int) -> None:
        self._loader, self._epoch, self.position = loader, epoch, position
        self._submitted = position
        self._pending: deque[Future[list[Any]]] = deque()
        self._ready: deque[Any] = deque()
        self._submit_until(position + loader.prefetch)

    def next(self) -> Any:
        if not self._ready and self._pending:
            self._submit_until(self.position + self._loader.together + self._loader.prefetch)
            try:
                self._ready += self._pending.popleft().result()
            except BaseException:
                self.close()
                raise
        self.position += bool(self._ready)
        return self._ready.popleft() if self._ready else None

    def close(self) -> None:
        """The tasks that were submitted still run, since the other ranks count on them."""
        self._pending.clear()
        self._ready.clear()

    def _submit_until(self, position: int) -> None:
        while self._submitted < min(position, self._loader.num_batches):
            start, self._submitted = self._submitted, self._submitted + self._loader.together
            self._pending.append(self._loader.submit(self._epoch, start, self._submitted))


def _checksum(value: Any, total: int = 0) -> int:
    """A checksum of the arrays in nested lists and dicts."""
    if type(value) is _native.Array:
        return zlib.crc32(Array(value).numpy().data, total)
    parts = value.values() if isinstance(value, dict) else value
    for part in parts if isinstance(value, dict | list | tuple) else ():
        total = _checksum(part, total)
    return total
