"""Arrays on their way in: features are borrowed, and all else is copied."""

import math
import sys
from collections.abc import Iterable
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native, _scalars
from ._array import DLPACK_CPU, DLPACK_CUDA, LEGACY_DEFAULT_STREAM, Array, host_array
from ._device import Device

INTEGERS = {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
FLOATS = {"float16", "bfloat16", "float32", "float64"}
ELEMENTS = INTEGERS | FLOATS | {"bool"}
HOST = Device()


class _DLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


Input: TypeAlias = ArrayLike | _DLPack
"""A NumPy array, a torch tensor, a list, or any array on the CPU or a GPU that has DLPack."""


def borrow(value: Any, name: str) -> Array:
    """`value` without a copy, unless it is strided, unaligned, byte-swapped or a list."""
    if isinstance(value, Array):
        return value
    # If torch has not been imported, nothing is a tensor.
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        if value.layout != torch.strided or value.is_nested:
            raise TypeError(f"{name} must be a dense tensor, but its layout is {value.layout}")
        _check_element(str(value.dtype).removeprefix("torch."), name)
        value = value.detach().resolve_neg()
        if value.is_cuda:
            with torch.cuda.device(value.device):
                return _from_cuda(value.contiguous(), name, value.device.index)
        if not value.is_cpu:
            raise ValueError(f"{name} is on {value.device}, but must be on the CPU or CUDA")
        if value.dtype == torch.bfloat16:
            return host_array(value.view(torch.int16).numpy(), "bfloat16")
        value = value.numpy()
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack_device__"):
        kind, number = value.__dlpack_device__()
        if kind == DLPACK_CUDA:
            return _from_cuda(value, name, number)
        if kind == DLPACK_CPU and not hasattr(value, "__array__"):
            value = np.from_dlpack(value)
    if np.ma.is_masked(value):
        raise ValueError(f"{name} has masked elements, which have no value")
    try:
        values = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not an array: {error}") from None
    if values.size == 0 and not isinstance(value, np.ndarray):
        values = values.astype(np.int64)
    if values.ndim == 0:
        raise TypeError(f"{name} must be an array, not {type(value).__name__}")
    return host_array(values, _check_element(values.dtype.name, name))


def _check_element(dtype: str, name: str) -> str:
    if dtype not in ELEMENTS:
        raise TypeError(f"{name} holds {dtype}, not bools, or integers or floats of up to 64 bits")
    return dtype


def _from_cuda(value: Any, name: str, number: int) -> Array:
    backend = Device(number).backend
    capsule = value.__dlpack__(stream=LEGACY_DEFAULT_STREAM)
    native, shape = _native.Array.from_dlpack(capsule, name, backend)
    return Array(native, tuple(shape))


def flat(value: Any, name: str, allowed: set[str] = ELEMENTS, what: str = "") -> Array:
    """`value` borrowed, if it has one dimension and an `allowed` element type."""
    array = borrow(value, name)
    if len(array.shape) != 1:
        raise ValueError(f"{name} has the shape {array.shape}, but must have one dimension")
    if array.dtype not in allowed and len(array):
        raise TypeError(f"{name} must hold {what}, not {array.dtype}")
    return array


def whole(value: Any, name: str) -> Array:
    return flat(value, name, INTEGERS, "integers")


def copy(array: Array, name: str, dtype: str, device: Device) -> _native.Array:
    """A private copy on the host, or on `device` if it is there already."""
    stays = device if array._native.cuda == device.cuda else HOST
    return array._native.copy(name, dtype, stays.backend)


def ids(value: Any, name: str, dtype: str, device: Device = HOST) -> _native.Array:
    return copy(whole(value, name), name, dtype, device)


def mask(value: Any, name: str) -> _native.Array:
    return copy(flat(value, name, {"bool"}, "bools"), name, "bool", HOST)


def weights(value: Any, name: str, device: Device = HOST) -> _native.Array:
    array = flat(value, name)
    narrow = array.dtype in FLOATS - {"float64"}
    return copy(array, name, "float32" if narrow else "float64", device)


def doubles(value: Any, name: str) -> _native.Array:
    return copy(flat(value, name), name, "float64", HOST)


def times(value: Any, name: str) -> _native.Array:
    array = flat(value, name, INTEGERS | FLOATS, "integers or floats")
    return copy(array, name, "float64" if array.dtype in FLOATS else "int64", HOST)


def table(value: Any, name: str, device: Device) -> Array:
    """`value` borrowed, if `device` can gather its rows."""
    array = borrow(value, name)
    if array._native.cuda not in (None, device.cuda):
        raise ValueError(f"{name} is on {array.device}, but the graph is on {device}")
    if not array.shape or 0 in array.shape[1:]:
        raise ValueError(f"{name} has the shape {array.shape}, but needs rows with values in them")
    return array


def rows(array: Array) -> _native.Array:
    return array._native.with_width(math.prod(array.shape[1:]))


def id_dtype(chosen: Any, arrays: Iterable[Any] = (), most: int = 0) -> str:
    """The `chosen` id type. By default it is int32 if that holds the arrays' types and `most`."""
    if chosen is None:
        narrow = all(array.dtype not in ("int64", "uint64", "uint32") for array in arrays)
        return "int32" if narrow and most < 2**31 else "int64"
    is_torch = type(chosen).__module__ == "torch"
    dtype = str(chosen).removeprefix("torch.") if is_torch else np.dtype(chosen).name
    if dtype not in ("int32", "int64"):
        raise ValueError(f"id_dtype is {dtype}, but must be int32 or int64")
    return dtype


def two_rows(value: Any, name: str) -> list[Any]:
    """The two arrays of a pair, or the rows of an array of shape `[2, N]`."""
    if isinstance(value, tuple | list):
        return _scalars.items(value, name, 2)
    array = borrow(value, name)
    if len(array.shape) != 2 or len(array) != 2:
        raise ValueError(f"{name} has the shape {array.shape}, but must have the shape (2, N)")
    size = array.shape[1]
    return [Array(array._native.slice(at, at + size), (size,)) for at in (0, size)]


def device_of(chosen: Any, arrays: Iterable[Array]) -> Device:
    """The `chosen` device. By default it is the first GPU that has one of the arrays, if any."""
    if chosen is not None:
        return Device.of(chosen)
    return Device(next((a._native.cuda for a in arrays if a._native.cuda is not None), None))
