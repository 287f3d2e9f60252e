"""Chooses the CPU or a GPU, and opens its native backend."""

import re
import sys
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol, TypeAlias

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
GraphMemory: TypeAlias = Literal["device", "host"]


@dataclass(frozen=True)
class Device:
    """A checked `DeviceLike`, which can be pickled."""

    cuda: int | None = None
    threads: int | None = None
    has_host_graphs: bool = False
    """Whether it is a GPU whose graphs stay in host memory."""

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

    def with_graphs_in(self, graph_memory: Any) -> "Device":
        """This device with the option `graph_memory`, whose default changes nothing."""
        on_host = _scalars.choice(graph_memory, "graph_memory", "device", "host") == "host"
        return replace(self, has_host_graphs=True) if on_host and self.cuda is not None else self

    @property
    def of_graphs(self) -> "Device":
        """Where the arrays of its graphs are."""
        return Device() if self.has_host_graphs else self

    @property
    def backend(self) -> _native.Backend:
        if (backend := _backends.get(key := (self.cuda, self.threads))) is None:
            backend = _backends.setdefault(key, _native.Backend(*key))
        return backend.with_host_graphs() if self.has_host_graphs else backend

    def __str__(self) -> str:
        return "cpu" if self.cuda is None else f"cuda:{self.cuda}"


def _current_gpu() -> int:
    """The GPU that `torch.cuda.set_device` has chosen. It is GPU 0 if torch is not imported."""
    torch = sys.modules.get("torch")
    return int(torch.cuda.current_device()) if torch and torch.cuda.is_available() else 0


# One backend for each device, so that all calls share its threads and memory pool.
_backends: dict[tuple[int | None, int | None], _native.Backend] = {}


def empty_cache() -> None:
    """Gives the GPU memory that is kept for later batches back, like `torch.cuda.empty_cache`.

    Other libraries can then have it. The call may wait for all the work on the GPUs in use.
    """
    _native.finish_drops()
    for backend in list(_backends.values()):
        backend.empty_cache()
