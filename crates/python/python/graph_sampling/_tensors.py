"""Results as torch tensors, for the modules that need torch."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from . import _inputs
from ._array import Array, Output


def host_ids(ids: Any, name: str) -> NDArray[np.int64]:
    """A copy of a list of integers."""
    return Array(_inputs.ids(ids, name, "int64")).numpy()


def tensor(values: Output) -> Tensor:
    """`values` without a copy."""
    if isinstance(values, np.ndarray):
        return torch.from_numpy(values)
    return from_dlpack(values)


def stacked(*rows: Output) -> Tensor:
    """Lists of ids as the rows of one int64 tensor."""
    if isinstance(rows[0], np.ndarray):
        # Unlike torch, NumPy wakes no thread pool to compete with the samplers.
        return tensor(np.stack(rows, dtype=np.int64))
    return torch.stack([tensor(row) for row in rows]).long()


def long(ids: Output) -> Tensor:
    """`ids` in int64, which copies only narrower ones."""
    return tensor(ids.astype(np.int64, copy=False) if isinstance(ids, np.ndarray) else ids).long()
