"""The array that receives a layer's output for every node, in memory or in a mapped file."""

import os
import tempfile
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _native, _scalars
from .._array import Array
from .._tensors import tensor


class Embeddings:
    """A row for each of `count` nodes. The first rows that are written decide their shape and type.

    `out` is the user's array or path. Without it, the rows are in memory or, if `scratch` names a
    folder, in a temporary file there.
    """

    def __init__(self, count: int, out: Any, scratch: str | None = None) -> None:
        self._count, self._scratch = count, scratch
        self._path = _scalars.path(out) if isinstance(out, str | os.PathLike) else None
        self._array: Any = None if self._path else out
        self._partial: str | None = None
        if self._array is not None:
            if not isinstance(out, np.ndarray | Tensor):
                raise TypeError(f"out must be an array or a path, not {type(out).__name__}")
            if out.shape[:1] != (count,):
                raise ValueError(
                    f"out has the shape {tuple(out.shape)}, but there are {count} nodes"
                )
            if isinstance(out, np.ndarray) and not out.flags.writeable:
                raise ValueError("out is read-only")
        mapped = self._path or getattr(out, "filename", None)
        self.folder = os.path.dirname(os.path.abspath(mapped)) if mapped else ""
        """The folder of `out`, if that is a file."""
        if self._path and not os.path.isdir(self.folder):
            raise FileNotFoundError(f"out is to be in {self.folder}, which is no folder")

    @property
    def is_given(self) -> bool:
        """Whether it has an array already, which before the first write is the user's."""
        return self._array is not None

    def write(self, span: slice, rows: Any) -> None:
        rows = _scalars.instance(rows, Tensor, "the result of a layer").detach()
        if self._array is None:
            self._array = self._allocate((self._count, *rows.shape[1:]), rows.dtype)
        wanted = (span.stop - span.start, *self._array.shape[1:])
        if tuple(rows.shape) != wanted:
            raise ValueError(
                f"a layer has returned the shape {tuple(rows.shape)}, but {wanted} is needed"
            )
        if isinstance(self._array, Tensor):
            if not torch.can_cast(rows.dtype, self._array.dtype):
                raise TypeError(f"out holds {self._array.dtype}, but the rows are {rows.dtype}")
            self._array[span] = rows
        else:
            np.copyto(self._array[span], _for_numpy(rows).numpy())

    def _allocate(self, shape: tuple[int, ...], dtype: torch.dtype) -> Any:
        size = int(np.prod(shape)) * dtype.itemsize
        if self._path:
            # The file gets its name only once it is whole.
            self._partial = f"{self._path}.{os.getpid()}.partial"
            like = _for_numpy(torch.empty(0, dtype=dtype)).numpy()
            array = np.lib.format.open_memmap(self._partial, "w+", like.dtype, shape)
            with open(self._partial, "r+b") as file:
                _reserve(file.fileno(), os.path.getsize(self._partial))
            return array
        if self._scratch is None or not size:
            return torch.empty(shape, dtype=dtype)
        with tempfile.TemporaryFile(dir=self._scratch) as file:
            _reserve(file.fileno(), size)
            return (
                torch.from_numpy(np.memmap(file, np.uint8, "w+", shape=size))
                .view(dtype)
                .view(shape)
            )

    def rows(self, ids: _native.Array) -> Tensor:
        """The rows of these nodes, from an array that is not the user's."""
        return self.tensor.index_select(0, tensor(Array(ids).numpy()))

    @property
    def tensor(self) -> Tensor:
        """All rows of an array that is not the user's."""
        return _scalars.instance(self._array, Tensor, "the rows")

    def finish(self) -> Any:
        """The result for the user."""
        if isinstance(self._array, np.memmap):
            self._array.flush()
        if self._path and self._partial:
            self._array = None
            os.replace(self._partial, self._path)
            self._partial = None
            return np.load(self._path, mmap_mode="r+")
        return self._array

    def discard(self) -> None:
        """Removes a file that was not finished."""
        if self._partial:
            self._array = None
            os.remove(self._partial)


def _for_numpy(rows: Tensor) -> Tensor:
    return (rows.float() if rows.dtype == torch.bfloat16 else rows).cpu()


def _reserve(descriptor: int, size: int) -> None:
    """Makes a full disk an error now. Writing to a mapping would end the process instead."""
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(descriptor, 0, size)
