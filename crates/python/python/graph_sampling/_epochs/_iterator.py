"""The iterator that a loader returns."""

from collections.abc import Generator
from typing import Any, Self

from ._schedule import Schedule


class Batches:
    """An iterator over one pass. Like torch's, it has the length of its loader."""

    def __init__(self, batches: Generator[Any, None, Any], schedule: Schedule) -> None:
        self._batches, self._schedule = batches, schedule

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return next(self._batches)

    def __len__(self) -> int:
        return len(self._schedule)

    def close(self) -> None:
        """Stops the workers. No more batches follow."""
        self._batches.close()
