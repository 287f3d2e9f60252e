"""Brings the matrices that an operation is given to one device and one id type."""

from collections.abc import Sequence
from typing import Any

from .. import _inputs, _native
from .._array import Output, output
from .._device import Device
from .._matrix import M, Matrix


class Operands:
    def __init__(self, matrices: Sequence[Matrix], device: Any, most: int = 0) -> None:
        devices = [matrix._device for matrix in matrices] or [Device()]
        on_gpu = (each for each in devices if each.cuda is not None)
        self.device = next(on_gpu, devices[0]) if device is None else Device.of(device)
        self.backend = self.device.backend
        self.dtype = _inputs.id_dtype(None, [matrix.id_dtype for matrix in matrices], most)
        self.natives = [matrix._checked(self.device, self.dtype) for matrix in matrices]
        self._arrays = [array for each in self.natives for array in each.arrays() if array]

    def matrix(self, kind: type[M], native: _native.Matrix) -> M:
        """Wraps a result. If it shares memory with the operands, users get copies of its arrays."""
        shares = any(array.overlaps(self._arrays) for array in native.arrays() if array)
        return kind._wrap(native, self.device, is_private=shares)

    def array(self, native: _native.Array) -> Output:
        """Wraps a result for the user, after a copy if it shares memory with the operands."""
        shares = native.overlaps(self._arrays)
        return output(native.copy("it", native.dtype, self.backend) if shares else native)


def either_format(matrix: M, name: str) -> M:
    if not isinstance(matrix, Matrix):
        raise TypeError(f"{name} must be a Coo or a Csr, not {type(matrix).__name__}")
    return matrix
