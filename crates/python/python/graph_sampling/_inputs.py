"""Checks the user's arrays and converts them to native ones. All but tables are then copied."""

import sys
from collections.abc import Iterable
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, _scalars
from ._array import DLPACK_CPU, DLPACK_CUDA, LEGACY_DEFAULT_STREAM, Array, from_host
from ._device import Device
from ._torch_memory import borrow_array, borrow_tensor, is_tensor, refuse_freed

INTEGERS = {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
FLOATS = {"float16", "bfloat16", "float32", "float64"}
ELEMENTS = INTEGERS | FLOATS | {"bool"}
HOST = Device()
# NumPy takes microseconds to work out the name of a type.
_NAMES = {np.dtype(name): name for name in ELEMENTS - {"bfloat16"}}


class _DLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


Input: TypeAlias = ArrayLike | _DLPack
"""A NumPy array, a torch tensor, a list, or any array on the CPU or a GPU that has DLPack."""


def borrow(value: Any, name: str) -> _native.Array:
    """Wraps `value` without a copy, unless it is strided, unaligned, byte-swapped or a list.

    A tensor stays resizable, so its memory may be read only until the caller returns to the user.
    `Table` borrows for longer.
    """
    if isinstance(value, Array):
        return value._native
    if isinstance(value, _native.Array):
        return value
    # An array of numbers that owns its memory needs none of the checks below.
    if type(value) is np.ndarray and value.base is None and value.ndim and value.dtype in _NAMES:
        return from_host(value, _NAMES[value.dtype])
    if is_tensor(value):
        dtype = element_type(value, name)
        value = value.detach().resolve_neg()
        if value.is_cuda:
            with sys.modules["torch"].cuda.device(value.device):
                return _from_cuda(value.contiguous(), name, value.device.index)
        return borrow_tensor(value, dtype, name)
    if is_on_cuda(value):
        return _from_cuda(value, name, value.__dlpack_device__()[1])
    values = as_numpy(value, name)
    return borrow_array(values, element_type(values, name), name)


def element_type(value: Any, name: str) -> str:
    """The element type of a tensor or a NumPy array. It raises if the library cannot read that."""
    if not is_tensor(value):
        return _check_element(value.dtype.name, name)
    if value.layout != sys.modules["torch"].strided or value.is_nested:
        raise TypeError(f"{name} must be a dense tensor, but its layout is {value.layout}")
    dtype = _check_element(str(value.dtype).removeprefix("torch."), name)
    if not (value.is_cpu or value.is_cuda):
        raise ValueError(f"{name} is on {value.device}, but must be on the CPU or CUDA")
    if value.ndim == 0:
        raise TypeError(f"{name} must be an array, not a single value")
    return dtype


def is_on_cuda(value: Any) -> bool:
    return _dlpack_device(value) == DLPACK_CUDA


def _dlpack_device(value: Any) -> int | None:
    has_dlpack = not isinstance(value, np.ndarray) and hasattr(value, "__dlpack_device__")
    return value.__dlpack_device__()[0] if has_dlpack else None


def as_numpy(value: Any, name: str) -> NDArray[Any]:
    """Converts a host array or a list to NumPy, without a copy if possible."""
    if _dlpack_device(value) == DLPACK_CPU and not hasattr(value, "__array__"):
        value = np.from_dlpack(value)
    if np.ma.is_masked(value):
        raise ValueError(f"{name} has masked elements, which have no value")
    try:
        values = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not an array: {error}") from None
    if values.size == 0 and not isinstance(value, np.ndarray):
        values = values.astype(np.int64)
    refuse_freed(values, name)
    may_be_text = values.ndim and values.size and values.dtype.kind in "OSUT"
    if may_be_text and isinstance(values.item(0), str | bytes):
        raise TypeError(
            f"{name} holds text, not numbers: for the names of nodes, pass "
            "graph.id_table().numbers(names), or number them with an IdTable. For dates, pass "
            "np.datetime64"
        )
    if values.ndim == 0:
        raise TypeError(f"{name} must be an array, not {type(value).__name__}")
    return values


def _check_element(dtype: str, name: str) -> str:
    if dtype not in ELEMENTS:
        raise TypeError(f"{name} holds {dtype}, not bools, or integers or floats of up to 64 bits")
    return dtype


def _from_cuda(value: Any, name: str, number: int) -> _native.Array:
    backend = Device(number).backend
    capsule = value.__dlpack__(stream=LEGACY_DEFAULT_STREAM)
    return _native.Array.from_dlpack(capsule, name, backend)


def flat(value: Any, name: str, allowed: set[str] = ELEMENTS, what: str = "") -> _native.Array:
    """Borrows `value`, which must have one dimension and an `allowed` element type."""
    array = borrow(value, name)
    if len(array.shape) != 1:
        raise ValueError(f"{name} has the shape {tuple(array.shape)}, but must have one dimension")
    if array.dtype not in allowed and array.shape[0]:
        hint = ": numpy.flatnonzero turns a mask into ids" if array.dtype == "bool" else ""
        raise TypeError(
            f"{name} must hold {what}, not {array.dtype}{hint if allowed == INTEGERS else ''}"
        )
    return array


def whole(value: Any, name: str) -> _native.Array:
    """Borrows a one-dimensional array of integers."""
    return flat(value, name, INTEGERS, "integers")


def copy(array: _native.Array, name: str, dtype: str, device: Device) -> _native.Array:
    """Makes a private copy: on `device` if the array is there already, otherwise on the host."""
    return copy_to(array, name, dtype, device if array.cuda == device.cuda else HOST)


def copy_to(array: _native.Array, name: str, dtype: str, device: Device) -> _native.Array:
    """Makes a private copy of a borrowed array on `device`."""
    try:
        return array.copy(name, dtype, device.backend)
    except BaseException:
        # After Ctrl-C a long copy goes on in the background, and the user could resize the tensor
        # under it. Ending the loan waits for that copy.
        array.end_loan()
        raise


def ids(value: Any, name: str, dtype: str, device: Device = HOST) -> _native.Array:
    # A request's few seeds need none of NumPy's conversions.
    if type(value) is list and (plain := _native.Array.from_integers(value, dtype)):
        return plain
    return copy(whole(value, name), name, dtype, device)


def mask(value: Any, name: str) -> _native.Array:
    return copy(flat(value, name, {"bool"}, "bools"), name, "bool", HOST)


def weights(value: Any, name: str, device: Device = HOST) -> _native.Array:
    array = flat(value, name)
    narrow = array.dtype in FLOATS - {"float64"}
    return copy(array, name, "float32" if narrow else "float64", device)


def doubles(value: Any, name: str) -> _native.Array:
    return copy(flat(value, name), name, "float64", HOST)


def id_dtype(chosen: Any, given: Iterable[str] = (), most: int = 0) -> str:
    """The name of the `chosen` id type.

    If none was chosen, it is int32 when that can hold the `given` types and the node count `most`.
    """
    if chosen is None:
        narrow = {"int64", "uint64", "uint32"}.isdisjoint(given)
        return "int32" if narrow and most < 2**31 else "int64"
    is_torch = type(chosen).__module__ == "torch"
    dtype = str(chosen).removeprefix("torch.") if is_torch else np.dtype(chosen).name
    if dtype not in ("int32", "int64"):
        raise ValueError(f"id_dtype is {dtype}, but must be int32 or int64")
    return dtype


def two_rows(value: Any, name: str) -> list[Any]:
    """Splits a pair of arrays, or an array of shape `[2, N]`, into two arrays."""
    if isinstance(value, tuple | list):
        return _scalars.items(value, name, 2)
    array = borrow(value, name)
    if len(array.shape) != 2 or array.shape[0] != 2:
        raise ValueError(
            f"{name} has the shape {tuple(array.shape)}, but must have the shape (2, N)"
        )
    return [array.row(0), array.row(1)]


def pairs(value: Any, name: str, dtype: str) -> tuple[_native.Array, ...]:
    """Private copies of the sources and of the destinations of some pairs of nodes."""
    if isinstance(value, list) and any(isinstance(pair, tuple) for pair in value):
        raise TypeError(f"{name} must be (sources, destinations), not a list of single pairs")
    ends = zip(two_rows(value, name), ("sources", "destinations"), strict=True)
    return tuple(ids(each, end, dtype) for each, end in ends)


def device_of(chosen: Any, arrays: Iterable[_native.Array]) -> Device:
    """The `chosen` device. By default it is the first GPU that has one of the arrays, if any."""
    if chosen is not None:
        return Device.of(chosen)
    return Device(next((a.cuda for a in arrays if a.cuda is not None), None))
