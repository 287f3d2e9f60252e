"""Converting and pinning the next batch while the training step has this one."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")


def ahead(steps: Iterable[Callable[[], T]]) -> Iterator[T]:
    """The result of each step. Steps are listed by the caller, and run in order by one thread."""
    process, helper = os.getpid(), ThreadPoolExecutor(1, "graph-sampling")
    pending: deque[Future[T]] = deque()

    def take() -> T:
        if os.getpid() != process:
            raise RuntimeError("this epoch did not survive a fork: iterate anew in the child")
        return pending.popleft().result()

    try:
        for step in steps:
            pending.append(helper.submit(step))
            if len(pending) > 1:
                yield take()
        if pending:
            yield take()
    finally:
        helper.shutdown(wait=False, cancel_futures=True)
