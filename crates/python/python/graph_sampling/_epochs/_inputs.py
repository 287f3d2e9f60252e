"""Copies of a loader's seeds and cut-offs, from which a pass can choose any."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from .. import _inputs, _scalars, _times
from .._array import Array
from .._tensors import tensor


def one_each(values: Any, name: str, count: int) -> Tensor | None:
    """Moves `values` to the CPU, and checks that they have a row for each of `count` inputs."""
    if values is None:
        return None
    rows = _scalars.instance(values, Tensor, name).cpu()
    if rows.shape[:1] != (count,):
        raise ValueError(f"{name} has the shape {tuple(rows.shape)}, but there are {count} inputs")
    return rows


def rows(values: Tensor | None, positions: Any) -> Tensor | None:
    return None if values is None else values[positions]


class Cutoffs:
    """A copy of the inputs' cut-off times, which are given as a tensor, an array or dates."""

    def __init__(self, times: Any, name: str, count: int) -> None:
        self._dates = _times.dates(times, name).copy() if _times.are_dates(times) else None
        if self._dates is not None:
            times = tensor(_times.seconds(self._dates, name))
        elif isinstance(times, np.ndarray):
            times = tensor(Array(_inputs.borrow(times, name)))
        shown = one_each(times, name, count)
        self.shown = None if shown is None else shown.detach().clone()
        """The times that batches show. A tensor cannot hold dates, so dates become seconds."""

    def exact(self, chosen: Any) -> Any:
        """The unrounded times of the inputs that `chosen` indexes, for the sampler."""
        if self._dates is None:
            return None if self.shown is None else _flat(self.shown[chosen])
        return self._dates[as_index(chosen)]


def listed_nodes(
    nodes: Any, ids: Any, count: int, name: str = "input_nodes"
) -> tuple[NDArray[np.int64], Tensor | None]:
    """A copy of the seeds among `count` nodes, as ids, and the `input_id` of each."""
    if nodes is None:
        return np.arange(count), one_each(ids, "input_id", count)
    given = _flat(nodes if isinstance(nodes, Tensor) else _inputs.borrow(nodes, name))
    allowed = _inputs.INTEGERS | {"bool"}
    array = Array(_inputs.flat(given, name, allowed, "integers or bools")).numpy()
    if array.dtype != bool:
        return array.astype(np.int64), one_each(ids, "input_id", len(array))
    if len(array) != count:
        raise ValueError(f"{name} is a mask of {len(array)}, but there are {count} nodes")
    # For a mask, PyG gives positions in the mask.
    found = array.nonzero()[0]
    return found, one_each(tensor(found) if ids is None else ids, "input_id", len(found))


def _flat(values: Any) -> Any:
    """Turns a column, such as `nonzero` gives, into a list."""
    if tuple(values.shape[1:]) != (1,):
        return values
    return (values if isinstance(values, Tensor) else Array(values).numpy())[:, 0]


def as_index(chosen: Any) -> Any:
    return chosen.numpy() if isinstance(chosen, Tensor) else chosen
