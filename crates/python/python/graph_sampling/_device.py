"""Chooses the CPU or a GPU, and opens its native backend."""

import functools
import re
import sys
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from . import _native, _scalars


@dataclass(frozen=True, kw_only=True)
class Cpu:
    """The device `"cpu"` with a limit on its threads. The limit never changes a result.

    >>> from graph_sampling import Cpu, Graph
    >>> Graph.from_edges(2, [0], [1], device=Cpu(threads=1)).device
    'cpu'
    """

    threads: int | None = None
    """The most threads that a call uses, and a loader's default number of workers. None means one
    thread for each core that this process may use."""


class _TorchDevice(Protocol):
    @property
    def type(self) -> str: ...


DeviceLike: TypeAlias = str | Cpu | _TorchDevice
"""`"cpu"`, `"cuda"`, `"cuda:N"`, a `torch.device` or a `Cpu`."""


@dataclass(frozen=True)
class Device:
    """A checked `DeviceLike`, which can be pickled."""

    cuda: int | None = None
    threads: int | None = None

    @staticmethod
    def of(device: Any) -> "Device":
        if isinstance(device, Device):
            return device
        if isinstance(device, Cpu):
            threads = device.threads
            return Device(None, None if threads is None else _scalars.integer(threads, "threads"))
        if not isinstance(device, str) and not hasattr(device, "type"):
            raise TypeError(f"device must be a str, not {type(device).__name__}")
        match = re.fullmatch(r"cpu(?::0)?|(cuda)(?::([0-9]{1,9}))?", str(device))
        if not match:
            raise ValueError(f"device is {device!r}, but must be 'cpu', 'cuda' or 'cuda:N'")
        if not match[1]:
            return Device()
        return Device(int(match[2]) if match[2] else _current_gpu())

    @property
    def backend(self) -> _native.Backend:
        return _open(self.cuda, self.threads)

    def __str__(self) -> str:
        return "cpu" if self.cuda is None else f"cuda:{self.cuda}"


def _current_gpu() -> int:
    """The GPU that `torch.cuda.set_device` has chosen. It is GPU 0 if torch is not imported."""
    torch = sys.modules.get("torch")
    return int(torch.cuda.current_device()) if torch and torch.cuda.is_available() else 0


@functools.cache
def _open(cuda: int | None, threads: int | None) -> _native.Backend:
    """Opens one backend per device, so that all calls share its threads and memory pool."""
    return _native.Backend(cuda, threads)
