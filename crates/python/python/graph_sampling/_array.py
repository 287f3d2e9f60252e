"""Converts native arrays to the results that users get, and wraps host memory as native arrays."""

import copyreg
import functools
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native, _scalars
from ._device import Device

DLPACK_CPU, DLPACK_CUDA = 1, 2
LEGACY_DEFAULT_STREAM = 1

Output: TypeAlias = NDArray[Any] | Any
"""A NumPy array, or an `Array` if the values are on a GPU or are bfloat16."""


class Array:
    """A result that NumPy cannot hold, because it is on a GPU or in bfloat16.

    `torch.from_dlpack(array)` shares the memory, as does `from_dlpack` in other libraries. The
    values have been fully written, so any CUDA stream may read them without synchronising. The
    memory is reused only after the last tensor that shares it is dropped, and that tensor's stream
    has finished the work that was queued by then.
    """

    __slots__ = ("_native",)

    def __init__(self, native: _native.Array) -> None:
        """Not for users: arrays come from batches and operations."""
        self._native = native

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each dimension. The values are contiguous, row after row."""
        return tuple(self._native.shape)

    @property
    def dtype(self) -> str:
        """The element type as NumPy and torch name it, such as `"int64"` or `"bfloat16"`."""
        return self._native.dtype

    @property
    def device(self) -> str:
        """`"cpu"` or `"cuda:N"`."""
        return str(Device(self._native.cuda))

    def numpy(self) -> NDArray[Any]:
        """The values as a NumPy array, copied from the GPU if needed. bfloat16 becomes float32."""
        values = _bits(self._native)
        if self.dtype == "bfloat16":
            values = np.left_shift(values, 16, dtype=np.uint32).view(np.float32)
        return values

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(f"NumPy cannot use {self!r} without a copy")
        return np.array(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        cuda = self._native.cuda
        return (DLPACK_CPU, 0) if cuda is None else (DLPACK_CUDA, cuda)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        native, device = self._native, Device(self._native.cuda)
        if stream is not None:
            _scalars.integer(stream, "stream", -1, 2**64 - 1)
        if dl_device not in (None, self.__dlpack_device__()):
            if dl_device != (DLPACK_CPU, 0) or copy is False:
                raise BufferError(f"{self!r} cannot be shared with the device {dl_device}")
            native, device, copy = _download(native), Device(), True
        elif copy:
            native = native.copy("the array", self.dtype, device.backend)
        version = _scalars.integers(max_version or (0, 0), "max_version", 2)
        return native.to_dlpack(
            device.backend,
            versioned=version[0] >= 1,
            copied=bool(copy),
            stream=_lasting_stream(stream, device.cuda),
        )

    def __len__(self) -> int:
        return self.shape[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Array, (self._native,)

    def __repr__(self) -> str:
        return f"Array(shape={self.shape}, dtype={self.dtype!r}, device={self.device!r})"


def _lasting_stream(stream: int | None, cuda: int | None) -> int | None:
    """DLPack's `stream` as a handle, or None if it may be destroyed before its tensor is."""
    if cuda is None or stream in (None, 0, LEGACY_DEFAULT_STREAM):
        return 0
    if (torch := sys.modules.get("torch")) is None or not torch.cuda.is_initialized():
        return None
    # Torch never destroys its own streams. It gives a foreign one its handle as its id.
    current = torch.cuda.current_stream(cuda)
    return stream if current.cuda_stream == stream != current.stream_id else None


def _download(native: _native.Array) -> _native.Array:
    if native.cuda is not None:
        # The user may have queued writes to it through a tensor.
        Device(native.cuda).backend.wait_for_default_stream()
    return native.download()


def is_plain(values: NDArray[Any]) -> bool:
    """Whether the native library can read `values` in place."""
    flags = values.flags
    return flags.c_contiguous and flags.aligned and values.dtype.isnative


def from_host(values: NDArray[Any], dtype: str) -> _native.Array:
    """Wraps `values` as `dtype`, after a copy if they are strided, unaligned or byte-swapped."""
    plain = values
    if not (type(values) is np.ndarray and is_plain(values)):
        plain = np.require(values, values.dtype.newbyteorder("="), ["C", "A", "E"])
    return _native.Array.from_buffer(plain.reshape(-1).view(np.uint8).data, dtype, values.shape)


def _bits(native: _native.Array) -> NDArray[Any]:
    return _shared(_download(native), "uint16" if native.dtype == "bfloat16" else native.dtype)


def _shared(native: Any, dtype: str) -> NDArray[Any]:
    return np.ndarray(native.shape, dtype, buffer=native)


def _restore(bits: NDArray[Any], dtype: str, cuda: int | None) -> _native.Array:
    return from_host(bits, dtype).copy("the array", dtype, Device(cuda).backend)


copyreg.pickle(_native.Array, lambda array: (_restore, (_bits(array), array.dtype, array.cuda)))


def output(native: _native.Array) -> Output:
    """Hands `native` to the user.

    The user may write to it, so the library must never again use it as unchecked indices.
    """
    dtype = native.dtype
    if native.cuda is not None or dtype == "bfloat16":
        return Array(native)
    return _shared(native, dtype)


def read_only(native: _native.Array) -> Output:
    """Hands the user an array that the library goes on using."""
    if native.cuda is not None or native.dtype == "bfloat16":
        return Array(native.copy("the array", native.dtype, Device(native.cuda).backend))
    memory: Any = native
    return np.frombuffer(memoryview(memory).toreadonly(), native.dtype).reshape(native.shape)


def reader(dtype: str, device: Device) -> Callable[[_native.Array], Output]:
    """A faster `output`, for arrays of one dimension whose type and device are known."""
    if device.cuda is not None:
        return Array
    return functools.partial(np.frombuffer, dtype=np.dtype(dtype))


def optional_output(native: _native.Array | None) -> Output | None:
    return None if native is None else output(native)
