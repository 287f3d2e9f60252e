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
    """Converts `values` to a tensor without a copy."""
    if isinstance(values, np.ndarray):
        return torch.from_numpy(values)
    return from_dlpack(values)


def stacked(*rows: Output) -> Tensor:
    """Stacks lists of ids as the rows of one int64 tensor."""
    if isinstance(rows[0], np.ndarray):
        # Unlike torch, NumPy wakes no thread pool to compete with the samplers.
        return torch.from_numpy(np.array(rows, np.int64))
    return torch.stack([tensor(row) for row in rows]).long()


def long(ids: Output) -> Tensor:
    """Converts `ids` to an int64 tensor, without a copy if they are int64 already."""
    if isinstance(ids, np.ndarray):
        return torch.from_numpy(ids.astype(np.int64, copy=False))
    return from_dlpack(ids).long()
