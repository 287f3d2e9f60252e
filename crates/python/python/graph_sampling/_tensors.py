"""Converts results to torch tensors. Only modules that require torch may import this."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from . import _inputs
from ._array import Array, Output


def host_ids(ids: Any, name: str) -> NDArray[np.int64]:
    """Copies a list of integers to an int64 NumPy array."""
    return Array(_inputs.ids(ids, name, "int64")).numpy()


def tensor(values: Output) -> Tensor:
    """Converts `values` to a tensor, without a copy on the host.

    On a GPU, torch's allocator must own the result, or `record_stream` would not protect it.
    """
    if isinstance(values, np.ndarray):
        return torch.from_numpy(values)
    if isinstance(values, Tensor):
        return values
    shared = from_dlpack(values)
    return shared.clone() if shared.is_cuda else shared


def stacked(*rows: Output) -> Tensor:
    """Stacks lists of ids as the rows of one int64 tensor."""
    if isinstance(rows[0], np.ndarray):
        # Unlike torch, NumPy wakes no thread pool to compete with the samplers.
        return torch.from_numpy(np.array(rows, np.int64))
    return torch.stack([from_dlpack(row) for row in rows]).long()


def long(ids: Output) -> Tensor:
    """Converts `ids` to an int64 tensor, which on a GPU is torch's own, as with `tensor`."""
    if isinstance(ids, np.ndarray):
        return torch.from_numpy(ids.astype(np.int64, copy=False))
    return from_dlpack(ids).to(torch.int64, copy=True)
