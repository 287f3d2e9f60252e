"""Which inputs each batch of a loader has, pass after pass, and the state that resumes that."""

import itertools
import json
import zlib
from collections.abc import Callable, Generator, Iterator, Mapping
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, RandomSampler

from .. import _scalars
from .._graph import Graph
from .._loader import Epoch, Loader
from .._ranks import Peers
from .._sampler import NeighborSampler
from ._order import EpochListener, SamplerOrder
from ._progress import Pass, Progress
from ._random_seed import RandomSeed

T = TypeVar("T")
MakeLoader: TypeAlias = Callable[..., Loader]
"""Takes a random seed, an index of inputs and the arguments that cut them into batches."""

NOTHING_LEFT = (
    "the loaded state was saved after the last batch of its epoch, so this iterator is empty and "
    "the next one starts the next epoch"
)
# A torch sampler is read this many batches at a time, since it may be endless.
BATCHES_AT_ONCE = 256
REQUIRED_IN_STATE = {
    "seed",
    "epoch",
    "position",
    "num_inputs",
    "batch_size",
    "shuffle",
    "world_size",
}


class Schedule:
    """The order of a loader's inputs, this rank's share of them, and how far the loader has got.

    `given` has the arguments of the `DataLoader`, and `sampling` describes its other options.
    `make_loader` makes the native loader, which checks the inputs and counts the batches.
    """

    def __init__(
        self,
        loader: DataLoader[Any],
        given: Mapping[str, Any],
        seed: int | None,
        ranks: tuple[int, int, str],
        sampling: list[Any],
        make_loader: MakeLoader | None,
    ) -> None:
        self._count, self._batch_sampler = len(cast(Any, loader.dataset)), loader.batch_sampler
        rank = _scalars.integer(ranks[0], "rank")
        world_size, share = _scalars.integer(ranks[1], "world_size"), ranks[2]
        samplers = (given.get(name) for name in ("sampler", "batch_sampler"))
        sampler = next((each for each in samplers if each is not None), None)
        self._order: SamplerOrder | None = None
        if sampler is not None:
            batches = cast(Any, loader.batch_sampler)
            self._order = SamplerOrder(sampler, batches, self._count, seed is not None)
            if (rank, world_size, share) != (0, 1, "padded"):
                raise ValueError("a sampler chooses each rank's inputs, so rank cannot do that too")
        if seed is not None and loader.generator is not None:
            raise ValueError("give seed or generator, not both")
        self._options: dict[str, Any] = {
            "batch_size": loader.batch_size or 1,
            "shuffle": bool(given.get("shuffle")),
            "drop_last": bool(loader.drop_last),
            "rank": rank,
            "world_size": world_size,
            "share": share,
        }
        native = (make_loader or self._loader_of_positions)(0, slice(None), **self._options)
        self._num_batches = len(native)
        self.progress = self._new_progress(seed, loader.generator, ranks[0], sampling)

        # Lightning sets the epoch on `sampler` and on `batch_sampler.sampler`, not on the loader.
        if given.get("sampler") is None:
            cast(Any, loader.sampler).set_epoch = self.progress.set_epoch
        else:
            cast(Any, loader.batch_sampler).sampler = EpochListener(loader.sampler, self.set_epoch)
        # A loader that is rebuilt from the parts of this one must also follow `seed` and `rank`.
        if seed is not None and not self._order and isinstance(loader.sampler, RandomSampler):
            loader.sampler.generator = torch.Generator().manual_seed(int(seed))
        if world_size > 1:
            vars(loader)["batch_sampler"] = Share(self, loader)

    def _new_progress(
        self, seed: int | None, generator: torch.Generator | None, rank: int, sampling: list[Any]
    ) -> Progress:
        distributed = self._order and self._order.distributed
        world_size = self._options["world_size"]
        self.rank: int = distributed.rank if distributed else rank
        count = distributed.num_replicas if distributed else world_size
        peers = Peers.of(self.rank, count, lambda: checksum([*self.identity(sampling).values()]))
        if seed is None and world_size > 1 and peers is None:
            if generator is not None:
                raise ValueError(
                    "outside a process group, ranks cannot follow one generator: give seed"
                )
            seed = 0
        shares_order = world_size > 1 and self._options["shuffle"]
        return Progress(RandomSeed(seed, generator, peers), peers, shares_order)

    def __len__(self) -> int:
        return len(cast(Any, self._batch_sampler)) if self._order else self._num_batches

    def set_epoch(self, epoch: int) -> None:
        self.progress.set_epoch(epoch)
        if self._order:
            self._order.set_epoch(epoch)

    def identity(self, sampling: list[Any]) -> dict[str, int]:
        """The options that a state must match. Ranks also match their loaders by them."""
        names = ("batch_size", "shuffle", "world_size")
        last_step = [self._options[name] for name in ("drop_last", "share")]
        return {
            "num_inputs": self._count,
            **{name: int(self._options[name]) for name in names},
            "sampler_checksum": checksum(self._order.description() if self._order else []),
            "options_checksum": checksum([*sampling[:1], *last_step, *sampling[1:]]),
        }

    def state(self) -> dict[str, int]:
        return (self._order.state() if self._order else {}) | self.progress.state()

    def load(self, state: Mapping[str, Any], identity: Mapping[str, int]) -> None:
        """Continues from `state`, if that has the values of `identity`."""
        if not isinstance(state, Mapping) or not state.keys() >= REQUIRED_IN_STATE:
            raise ValueError("state does not come from a loader's state_dict")
        for name, value in identity.items():
            if state.get(name, value) == value:
                continue
            if name.endswith("_checksum"):
                what = name.removesuffix("_checksum")
                raise ValueError(f"state comes from a loader that differs in its {what}")
            raise ValueError(f"state has the {name} {state[name]}, but this loader has {value}")
        self.progress.load(state, self._order.load(state) if self._order else {})

    def run(self, batches: Callable[[Pass], Iterator[T]]) -> Generator[T, None, str | None]:
        """Starts the next pass, and counts its `batches` as it yields them."""
        current = self.progress.start()
        try:
            length = len(self)
        except TypeError:
            length = None  # A torch sampler need not have a length.
        try:
            for batch in batches(current):
                self.progress.advance(current, length)
                yield batch
            self.progress.finish(current)
        finally:
            current.is_open = False
        # This becomes the message of the StopIteration that `next(iter(loader))` raises.
        return NOTHING_LEFT if current.position and not current.given else None

    def steps(self, current: Pass, make: MakeLoader) -> Iterator[tuple[Epoch, Tensor | None]]:
        """Yields for each batch the native epoch that has it, and that epoch's input positions."""
        first = current.position
        if not self._order:
            loader = make(current.seed, slice(None), **self._options)
            batches = loader._resume(current.epoch_of_seed, first)
            yield from itertools.repeat((batches, None), len(loader) - first)
            return
        # Consecutive batches of one size are sampled together, as one epoch of a native loader.
        step = 0
        for size, same in itertools.groupby(self._order.read(current), len):
            while run := list(itertools.islice(same, BATCHES_AT_ONCE)):
                if (skipped := max(first - step, 0)) < len(run):
                    chosen = torch.cat(run)
                    loader = make(current.seed, chosen, batch_size=size)
                    batches = loader._resume((current.epoch_of_seed << 32) + step, skipped)
                    yield from itertools.repeat((batches, chosen), len(run) - skipped)
                step += len(run)

    def positions(self, current: Pass) -> Iterator[list[int]]:
        """Yields the positions of the inputs of each batch that is left in a pass."""
        if self._order:
            left = itertools.islice(self._order.read(current), current.position, None)
            return (each.tolist() for each in left)
        loader = self._loader_of_positions(current.seed, slice(None), **self._options)
        steps = range(current.position, len(loader))
        return (loader.batch(current.epoch_of_seed, at).inputs.tolist() for at in steps)

    def _loader_of_positions(self, seed: int, chosen: slice, **options: Any) -> Loader:
        """A native loader that has the same order, and no edges to sample."""
        sampler = NeighborSampler(Graph.from_edges(self._count, [], []), [], seed=seed)
        return sampler.loader(np.arange(self._count)[chosen], **options)


class Share:
    """The `batch_sampler` of a loader with several ranks. Each iteration is one of its passes."""

    def __init__(self, schedule: Schedule, loader: DataLoader[Any]) -> None:
        self._schedule, self.sampler = schedule, loader.sampler
        self.batch_size, self.drop_last = loader.batch_size, loader.drop_last

    def __iter__(self) -> Iterator[list[int]]:
        self._schedule.progress.announce()
        yield from self._schedule.run(self._schedule.positions)

    def __len__(self) -> int:
        return len(self._schedule)


def checksum(values: list[Any]) -> int:
    """A checksum of arrays and of values that JSON can hold."""
    total = 0
    for value in values:
        if isinstance(value, Tensor):
            value = (value.detach().double() if value.is_floating_point() else value).cpu().numpy()
        is_array = isinstance(value, np.ndarray)
        text = value.tobytes() if is_array else json.dumps(value, default=str).encode()
        total = zlib.crc32(text + b";", total)
    return total
