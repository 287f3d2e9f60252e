"""The exchanges among a group of ranks, on a thread and a gloo group of their own.

Work that needs the other ranks is a *task*. The training thread submits tasks, which all ranks
therefore do in one order, and the channel's thread runs them one after another. Every exchange
starts with a header. It shows whether the ranks are in the same task, and whether one has failed.
"""

import builtins
import ctypes
import json
import os
import threading
import uuid
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any, NoReturn

import torch
import torch.distributed as dist
from torch import Tensor

from .. import _native
from .._array import output
from .._scalars import T
from .._tensors import tensor

OUT_OF_STEP = (
    "the ranks are out of step: one has left a loop early, or has made a loader or taken a batch "
    "that the others have not. Every rank must do the same with sharded data, in the same order"
)
NO_ANSWER = (
    "another rank has ended, or has not taken part within the group's timeout. Every rank must "
    "take every batch of sharded data, also in evaluation, for which there is share('exact')"
)
GRACE = timedelta(seconds=2)


class Channel:
    """Making one is a collective of `group`. It makes no other use of that group."""

    def __init__(self, group: dist.ProcessGroup | None) -> None:
        self.rank, self.size = dist.get_rank(group), dist.get_world_size(group)
        if self.rank < 0:
            raise ValueError("this process is not a member of group")
        names: list[Any] = [None] * self.size
        dist.all_gather_object(names, uuid.uuid4().hex, group)
        # Unlike `new_group`, this needs no other processes, and `destroy_process_group` spares it.
        store = dist.distributed_c10d._get_default_store()
        store = dist.PrefixStore(f"graph-sampling/{names[0]}", store)
        self._gloo = dist.ProcessGroupGloo(store, self.rank, self.size, _timeout_of(group))
        self.exchanges = self.sent_bytes = 0
        """How many exchanges it has made, and how much those have sent to other ranks."""
        self._process, self._lock = os.getpid(), threading.Lock()
        # The first is running, and a thread exists for as long as there are any.
        self._tasks: deque[tuple[str, Callable[[], Any], Future[Any]]] = deque()
        self._tag = 0
        # The latest error that all ranks know of, and any after which they can no longer talk.
        self._shared: BaseException | None = None
        self._broken: RuntimeError | None = None
        self._has_failed = False

    def submit(self, name: str, task: Callable[[], T]) -> "Future[T]":
        """Queues a task, which has the same `name` on every rank. It fails on all or on none."""
        if os.getpid() != self._process:
            raise RuntimeError("sharded data cannot be used in a worker process, or after a fork")
        future: Future[T] = Future()
        with self._lock:
            self._tasks.append((name, task, future))
            self._caller = threading.current_thread()
            if len(self._tasks) == 1:
                threading.Thread(target=self._work, name="graph-sampling-exchange").start()
        return future

    def run(self, name: str, task: Callable[[], T]) -> T:
        """Waits for the result of a task."""
        return self.submit(name, task).result()

    @contextmanager
    def on_all_ranks(self) -> Iterator[None]:
        """A block on the caller's thread, whose errors are raised on every rank."""
        try:
            yield
        except Exception as error:
            if error is not self._shared:
                self.submit("", lambda failure=error: _raise(failure)).exception()  # type: ignore[misc]
            raise
        self.run("the end of a block", lambda: None)

    def _work(self) -> None:
        while True:
            name, task, future = self._tasks[0]
            try:
                future.set_result(self._perform(name, task))
            except BaseException as error:
                future.set_exception(error)
            with self._lock:
                self._tasks.popleft()
                if not self._tasks:
                    return

    def _perform(self, name: str, task: Callable[[], T]) -> T:
        self._tag, self._has_failed = zlib.crc32(name.encode()), False
        try:
            result = task()
            # A rank may have failed after its last exchange.
            self._header([0] * self.size)
        except Exception as error:
            if not self._has_failed:
                with suppress(Exception):
                    self._header([0] * self.size, error)
                self._shared = error
            assert self._shared is not None
            raise self._shared from self._shared.__cause__
        return result

    def announce(self, counts: Sequence[int]) -> list[int]:
        """In a task, tells each rank how much `deliver` will bring, and learns the same."""
        self.exchanges += 1
        return self._header(counts)

    def deliver(self, sent: Any, counts: Sequence[int], room: Any, arriving: Sequence[int]) -> None:
        """Sends each rank its count of `sent`, and fills `room` with what has been announced."""
        sent, room = (
            tensor(output(it)) if type(it) is _native.Array else it for it in (sent, room)
        )
        self.sent_bytes += (sum(counts) - counts[self.rank]) * sent.element_size()
        self._all_to_all(sent, counts, room, arriving)

    def exchange(self, sent: Tensor, counts: Sequence[int]) -> tuple[Tensor, list[int]]:
        """Both of those, for a list on the host. It returns what arrives, and each rank's count."""
        arriving = self.announce(counts)
        self.deliver(sent, counts, room := sent.new_empty(sum(arriving)), arriving)
        return room, arriving

    def gather(self, value: Any) -> list[Any]:
        """In a task, every rank's `value`, which JSON must be able to hold."""
        own = _encoded(value)
        texts, sizes = self.exchange(own.repeat(self.size), [len(own)] * self.size)
        return [_decoded(text) for text in texts.split(sizes)]

    def agree(self, facts: dict[str, Any]) -> None:
        """In a task, raises unless every rank has the same `facts`."""
        first, *others = self.gather(facts)
        for rank, other in enumerate(others, 1):
            for name in (name for name in first | other if first.get(name) != other.get(name)):
                raise ValueError(
                    f"the ranks disagree on {name}: rank 0 has {first.get(name)}, but rank {rank} "
                    f"has {other.get(name)}"
                )

    def _header(self, counts: Sequence[int], failure: Exception | None = None) -> list[int]:
        report = _encoded(failure and _described(failure))
        failed = len(report) if failure else 0
        sent = torch.tensor([[self._tag, count, failed] for count in counts]).view(-1)
        self._all_to_all(sent, [3] * self.size, room := torch.empty_like(sent), [3] * self.size)
        tags, arriving, failures = room.view(-1, 3).T.tolist()
        if any(failures):
            reports = report.new_empty(sum(failures))
            self._all_to_all(
                report[:failed].repeat(self.size), [failed] * self.size, reports, failures
            )
            rank = next(rank for rank, size in enumerate(failures) if size)
            kind, message = _decoded(reports[: failures[rank]])
            self._fail(getattr(builtins, kind)(f"on rank {rank}, {message}"))
        if len(set(tags)) > 1:
            self._broken = RuntimeError(OUT_OF_STEP)
            self._fail(self._broken)
        self._tag += 1
        return list(arriving)

    def _all_to_all(self, sent: Tensor, counts: Any, room: Tensor, arriving: Any) -> None:
        if self._broken:
            self._fail(self._broken)
        try:
            # It is kept, or else gloo's thread might need the GIL to free the tensors.
            self._latest = self._gloo.alltoall_base(room, sent, list(arriving), list(counts))
            self._wait(self._latest)
        except RuntimeError as error:
            self._broken = RuntimeError(f"{NO_ANSWER}. Gloo says: {error}")
            self._fail(self._broken)

    def _wait(self, work: Any) -> None:
        """Gives up once the caller's thread has ended, as after Ctrl-C, so the process can exit."""
        while not work.is_completed():
            was_alive = self._caller.is_alive()
            with suppress(RuntimeError):
                work.wait(GRACE)
            if not (was_alive or work.is_completed()):
                # The group's destructor would wait for the exchange.
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))
                raise RuntimeError("this rank is ending")
        work.wait()

    def _fail(self, error: Exception) -> NoReturn:
        self._shared, self._has_failed = error, True
        raise error

    def __reduce__(self) -> NoReturn:
        raise TypeError("sharded data belongs to its process group, and cannot be pickled")


def _timeout_of(group: Any) -> Any:
    group = group or dist.group.WORLD
    return group._get_backend(group._device_types[0]).options._timeout


def _raise(error: Exception) -> NoReturn:
    raise error


def _described(error: Exception) -> tuple[str, str]:
    """The built-in class that the other ranks raise for it, and its message."""
    kinds = IndexError, TypeError, ValueError, OSError, MemoryError
    kind = next((it for it in kinds if isinstance(error, it)), RuntimeError)
    return kind.__name__, str(error)


def _encoded(value: Any) -> Tensor:
    return torch.frombuffer(bytearray(json.dumps(value, default=str).encode()), dtype=torch.uint8)


def _decoded(text: Tensor) -> Any:
    return json.loads(text.numpy().tobytes())
