"""The two ways to make the batches of a pass: on our threads, or by calling `collate_fn`."""

import itertools
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from torch_geometric.transforms import Compose

from .._epochs._ahead import taken_from
from .._epochs._draws import seeded
from .._epochs._pinning import gather_on_demand, pinned
from .._epochs._progress import Pass
from .._epochs._schedule import MakeLoader
from .._loader import Epoch
from .._tables import Table
from .._tensors import tensor
from ..distributed._features import FetchRows
from ._batches import Assembler, Converted
from ._source import AnyData

if TYPE_CHECKING:
    from ._base import BaseLoader

WORKER_OPTIONS = (
    *("num_workers", "worker_init_fn", "multiprocessing_context", "timeout", "prefetch_factor"),
    "pin_memory",
)


def threaded(
    loader: "BaseLoader", assembler: Assembler, make: MakeLoader, pins: bool, current: Pass
) -> Iterator[Any]:
    """Yields batches that the native workers have sampled and gathered ahead.

    With `pins`, the workers must leave the gathering to this function.
    """
    gather = gather_on_demand if pins else Table.rows

    def convert(batches: Epoch, chosen: Tensor | None) -> tuple[Converted, Tensor | None]:
        return assembler.convert(batches._take(), pins=pins), chosen

    steps = (partial(convert, *step) for step in loader._schedule.steps(current, make))
    taken = taken_from(assembler.graph, steps)
    fetches, transforms = _split_fetches(loader)
    for (converted, chosen), rows in _with_fetched_rows(taken, fetches):
        # The rest runs on the caller's thread, so that it sees what the last training step wrote,
        # and a transform's random numbers and collectives keep their order.
        assembler.follow(loader._current_data())
        positions = tensor(converted.batch._bring_up_to_date(gather).inputs)
        data = assembler.assemble(converted, positions if chosen is None else chosen[positions])
        for fetch, fetched in zip(fetches, rows, strict=True):
            fetch.put(data, fetched)
        for transform in transforms if fetches else _steps_of(loader.transform):
            data = transform(data)
        yield data.apply(pinned) if pins and isinstance(data, AnyData) else data


def _steps_of(transform: Any) -> list[Any]:
    return [] if transform is None else [transform]


def _split_fetches(loader: "BaseLoader") -> tuple[list[FetchRows], list[Any]]:
    """The fetches of sharded rows that the loader's transform starts with, and the rest of it."""
    steps = _steps_of(loader.transform)
    if len(steps) == 1 and type(steps[0]) is Compose:
        steps = steps[0].transforms
    has_own_ids = any("n_id" in store for store in loader._current_data().stores)
    if has_own_ids or loader.transform_sampler_output is not None:
        return [], steps
    fetches = list(itertools.takewhile(lambda step: isinstance(step, FetchRows), steps))
    return fetches, steps[len(fetches) :]


def _with_fetched_rows(
    steps: Iterator[tuple[Converted, Any]], fetches: list[FetchRows]
) -> Iterator[tuple[tuple[Converted, Any], list[Tensor]]]:
    """Yields each step with its rows, once those of the next step are on their way."""
    pending: deque[tuple[tuple[Converted, Any], list[Callable[[], Tensor]]]] = deque()
    for step in itertools.chain(steps, [None]):
        if step is not None:
            pending.append((step, [it.start(step[0].sample.node) for it in fetches]))
        while len(pending) > bool(fetches and step):
            oldest, rows = pending.popleft()
            yield oldest, [wait() for wait in rows]


def collated(loader: "BaseLoader", current: Pass) -> Iterator[Any]:
    """Yields batches from `collate_fn` and `filter_fn`, which run where they do in PyG."""
    name = b"%d %d %d" % (current.seed, current.epoch_of_seed, loader._schedule.rank)
    seeds = (zlib.crc32(b"%s %d" % (name, step)) for step in itertools.count(current.position))
    steps: Any = zip(seeds, loader._schedule.positions(current), strict=False)
    options = {option: getattr(loader, option) for option in WORKER_OPTIONS}
    # The workers' own seeds come from this generator, and NumPy and `random` follow those.
    generator = torch.Generator().manual_seed(zlib.crc32(name))
    batches = _Collated(loader.collate_fn)
    for batch in DataLoader(
        batches, None, sampler=steps, collate_fn=_unchanged, generator=generator, **options
    ):
        yield batch if loader.filter_per_worker else loader.filter_fn(batch)


class _Collated(Dataset[Any]):  # type: ignore[misc, unused-ignore]
    """Seeds each call of `collate_fn`, so that any worker and any resumed run repeat its batch."""

    def __init__(self, collate_fn: Callable[[list[int]], Any]) -> None:
        self._collate_fn = collate_fn

    def __getitem__(self, step: tuple[int, list[int]]) -> Any:
        seed, positions = step
        with seeded(seed):
            return self._collate_fn(positions)


def _unchanged(batch: Any) -> Any:
    return batch
