"""Borrowed features and labels, whose rows must be as they are when a batch is asked for.

Workers gather a table ahead only while nothing can have changed it unnoticed. Otherwise its loan
ends, they leave it out, and the thread that asks for a batch gathers its rows then.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _inputs, _native
from ._array import Array
from ._device import Device
from ._torch_memory import is_tensor


class Table:
    """Features or labels."""

    def __init__(self, value: Any, name: str, device: Device, upload: bool = False) -> None:
        self._name, self._device = name, device
        is_plain = not (is_tensor(value) or isinstance(value, Array) or _inputs.is_on_cuda(value))
        is_private = isinstance(value, list | tuple | range)
        value = _inputs.as_numpy(value, name) if is_plain else value
        array = self._borrow(value, upload)
        if upload and device.cuda not in (None, array.cuda):
            array, is_private = array.copy(name, array.dtype, device.backend), True
        if 0 in array.shape[1:]:
            raise ValueError(f"{name} has the shape {tuple(array.shape)}, so its rows are empty")
        if is_plain:
            is_private |= not (value.flags.c_contiguous and value.flags.aligned)
            is_private |= not value.dtype.isnative

        if is_private:
            array = array.lent(None)
        self._value = None if is_private else value
        self._attached_at = self._borrowed_at = self._stamp()
        # `array` is what the workers gather from.
        self._latest = self.array = array
        if not is_private and not _shows_writes(value):
            self.array = array.lent(None)
            self.array.end_loan()

    def watch(self) -> Any:
        """A mark for `is_current`, to be taken before workers start."""
        stamp = self._stamp()
        # Writes between epochs do no harm, unless the workers have a copy or the old place.
        if stamp and (stamp[1:] != self._attached_at[1:] or not _is_borrowed(self._value)):
            self.is_current(self._attached_at)
        return stamp

    def is_current(self, mark: Any) -> bool:
        """Whether the rows that workers have gathered since `watch` gave `mark` are right."""
        if self._value is None:
            return True
        if self.array.is_readable and self._stamp() != mark:
            self.array.end_loan()
        return self.array.is_readable

    def abandon(self) -> None:
        """Stops all gathering from it."""
        self.array.end_loan()
        self._value = None

    def latest(self) -> _native.Array:
        """Its values as they are now."""
        if self._value is None:
            return self.array
        stamp = self._stamp()
        has_version = stamp is not None and stamp[0] is not None
        # Borrowing a GPU's array again waits for the writes that its stream has queued.
        may_be_written = not has_version and (self._latest.cuda is not None or stamp is not None)
        if may_be_written or stamp != self._borrowed_at or not self._latest.is_readable:
            if list(shape := tuple(self._value.shape)) != self.array.shape:
                raise ValueError(
                    f"{self._name} had the shape {tuple(self.array.shape)} when it was attached, "
                    f"but now has {shape}"
                )
            self._latest, self._borrowed_at = self._borrow(self._value), stamp
        return self._latest

    def rows(self, ids: _native.Array) -> _native.Array:
        """Gathers these rows now."""
        while True:
            table = self.latest()
            try:
                return table.select_rows(ids, self._device.backend)
            except RuntimeError:
                # Another thread may have moved the tensor just now.
                if table.is_readable:
                    raise

    def _borrow(self, value: Any, upload: bool = False) -> _native.Array:
        array, device = _inputs.borrow(value, self._name), self._device
        if array.cuda not in (None, device.cuda) and not (upload and device.cuda is not None):
            raise ValueError(
                f"{self._name} is on {Device(array.cuda)}, but the graph is on {device}"
            )
        return array

    def _stamp(self) -> Any:
        """For a tensor, the count of writes to it and then where its elements are."""
        value: Any = self._value
        if not is_tensor(value):
            return None
        version = None if value.is_inference() else value._version
        return version, value.data_ptr(), value.shape, value.stride(), value.dtype

    def __getstate__(self) -> dict[str, Any]:
        array = self.latest()
        forgotten = dict.fromkeys(("_value", "_attached_at", "_borrowed_at"))
        return self.__dict__ | forgotten | {"array": array, "_latest": array}


def _shows_writes(value: Any) -> bool:
    """Whether `value` is read-only, or counts the writes to it and has memory that can be lent."""
    if isinstance(value, np.ndarray):
        return not value.flags.writeable
    return is_tensor(value) and value.is_cpu and not value.is_inference()


def _is_borrowed(tensor: Any) -> bool:
    return bool(tensor.is_contiguous() and not tensor.is_neg())


class Watch:
    """Some tables, by key, from the moment before workers start to gather from them."""

    def __init__(self, tables: Mapping[Any, Table]) -> None:
        self._marks = [(key, table, table.watch()) for key, table in tables.items()]

    def outdated(self) -> list[tuple[Any, Table]]:
        """The tables whose rows the workers have left out, or have gathered too early."""
        return [(key, table) for key, table, mark in self._marks if not table.is_current(mark)]
