"""Finds distinct values and renumbers ids, in order of first occurrence."""

from dataclasses import dataclass
from typing import Any

from .. import _inputs, _native, _scalars
from .._array import Output, optional_output, output
from .._device import DeviceLike
from .._inputs import Input


@dataclass(frozen=True, kw_only=True, eq=False)
class Unique:
    """The result of `unique`."""

    values: Output
    """The distinct values, in first-occurrence order."""
    inverse: Output
    """For each element of the input, its position in `values`."""
    counts: Output | None
    """How often each value occurs, if that was asked for."""


def unique(values: Input, *, counts: bool = False, device: DeviceLike | None = None) -> Unique:
    """The distinct bools, integers or floats, in the order they first occur.

    0.0 equals -0.0, and all NaNs are equal.

    >>> from graph_sampling import ops
    >>> found = ops.unique([7, 3, 7, 5], counts=True)
    >>> found.values, found.inverse, found.counts
    (array([7, 3, 5]), array([0, 1, 0, 2]), array([2, 1, 1]))
    """
    found = _native.unique(*_placed(values, device), _scalars.flag(counts, "counts"))
    distinct, inverse = output(found[0]), output(found[1])
    return Unique(values=distinct, inverse=inverse, counts=optional_output(found[2]))


def count_unique(values: Input, *, device: DeviceLike | None = None) -> int:
    """How many values `unique` would find.

    >>> from graph_sampling import ops
    >>> ops.count_unique([0.0, -0.0, 1.5])
    2
    """
    return _native.count_unique(*_placed(values, device))


def _placed(values: Any, device: Any) -> tuple[_native.Backend, _native.Array]:
    array = _inputs.flat(values, "values")
    chosen = _inputs.device_of(device, [array])
    return chosen.backend, _inputs.copy(array, "values", array.dtype, chosen)


@dataclass(frozen=True, kw_only=True, eq=False)
class Compacted:
    """The result of `unique_and_compact`."""

    unique_ids: Output
    """`unique_dst_ids`, and then the other sources in first-occurrence order."""
    src: Output
    """Each source's position in `unique_ids`."""
    dst: Output
    """Each destination's position in `unique_ids`."""


def unique_and_compact(
    src_ids: Input, dst_ids: Input, unique_dst_ids: Input, *, device: DeviceLike | None = None
) -> Compacted:
    """Renumbers the ends of edges from 0, starting with `unique_dst_ids`, which has no repeats.

    The ids may be any integers, including negative ones. They are returned as int32 if no input
    has a wider type, as uint64 if an input has that type, and otherwise as int64.

    >>> from graph_sampling import ops
    >>> found = ops.unique_and_compact([7, 2, 4], [2, 5, 5], [5, 2])
    >>> found.unique_ids, found.src, found.dst
    (array([5, 2, 7, 4]), array([2, 1, 3]), array([1, 0, 0]))
    """
    given = {"src_ids": src_ids, "dst_ids": dst_ids, "unique_dst_ids": unique_dst_ids}
    arrays = {name: _inputs.whole(ids, name) for name, ids in given.items()}
    chosen = _inputs.device_of(device, arrays.values())
    unsigned = any(array.dtype == "uint64" for array in arrays.values())
    dtype = "uint64" if unsigned else _inputs.id_dtype(None, [it.dtype for it in arrays.values()])
    lists = [_inputs.copy(array, name, dtype, chosen) for name, array in arrays.items()]
    unique_ids, src, dst = map(output, _native.unique_and_compact(chosen.backend, lists))
    return Compacted(unique_ids=unique_ids, src=src, dst=dst)
