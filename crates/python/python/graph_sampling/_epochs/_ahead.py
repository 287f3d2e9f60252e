"""Converts and pins the next batch on a helper thread while the training step runs."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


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
