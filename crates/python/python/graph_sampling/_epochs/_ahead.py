"""Converts and pins the next batch on a helper thread while the training step runs."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from .._graph import Graph

T = TypeVar("T")


def taken_from(graph: Graph, steps: Iterable[Callable[[], T]]) -> Iterator[T]:
    """The results of steps that each take a batch of `graph`, run `ahead` where that is of use."""
    # A sharded graph's exchanges must be started by the caller's thread, to keep their order.
    has_helper = graph.device == "cpu" and not graph._is_sharded
    return ahead(steps) if has_helper else (step() for step in steps)


def ahead(steps: Iterable[Callable[[], T]]) -> Iterator[T]:
    """Yields the result of each step, while one helper thread already runs the next step."""
    process, helper = os.getpid(), ThreadPoolExecutor(1, "graph-sampling")
    pending: deque[Future[T]] = deque()

    def take() -> T:
        if os.getpid() != process:
            raise RuntimeError("an epoch cannot continue after a fork: call iter(loader) again")
        return pending.popleft().result()

    try:
        for step in steps:
            try:
                pending.append(helper.submit(step))
            except RuntimeError:
                # Once the main thread has ended, an executor takes no more work.
                if pending:
                    yield take()
                yield step()
            if len(pending) > 1:
                yield take()
        if pending:
            yield take()
    finally:
        helper.shutdown(wait=False, cancel_futures=True)
