"""Feature and label tables, which are borrowed from the user and may change during training.

A batch must have the rows that a table holds when the batch is asked for. Workers therefore
prefetch a table's rows only until the table is seen to change. From then on they skip it, and the
thread that asks for a batch gathers the rows.
"""

import enum
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _inputs, _native, _torch_memory
from ._array import Array, from_host, is_plain
from ._device import Device
from ._feature_cache import Cache
from ._torch_memory import is_tensor, no_moves

T = TypeVar("T")


class Mode(enum.Enum):
    """Who gathers a table's rows."""

    PRIVATE = enum.auto()
    """The workers gather them from a copy that the user cannot reach."""
    PREFETCHED = enum.auto()
    """The workers gather them from the user's memory, which has not been seen to change."""
    ON_DEMAND = enum.auto()
    """The thread that asks for a batch gathers them from the user's memory."""
    ABANDONED = enum.auto()
    """Nobody gathers them, because the batches no longer include the table."""


class Table:
    """A table with a row for each node, edge or seed."""

    array: _native.Array
    """What the native graph or loader is given. Workers skip it if it is not readable."""
    _cache: Cache | None = None

    def __init__(
        self, value: Any, name: str, device: Device, upload: bool = False, *, pins: bool = True
    ) -> None:
        self._name, self._device, self._pins = name, device, pins
        if isinstance(value, _native.Array):
            self._shape = tuple(value.shape)
            self._make_private(value)
            return
        self._value, is_private = _table_value(value, name)
        # The array that `_borrow` last made, and the table's version and layout at that time.
        self._borrowed: _native.Array | None = None
        self._borrowed_version: int | None = None
        self._borrowed_layout = None
        # The storage or array that `_torch_memory.track` follows for as long as it is held.
        self._owner = None

        # An array on a GPU may offer nothing but DLPack, so its shape comes from borrowing it.
        shaped = self._value if _is_on_host(self._value) else _inputs.borrow(self._value, name)
        self._shape = tuple(shaped.shape)
        if 0 in self._shape[1:]:
            raise ValueError(f"{name} has the shape {self._shape}, so its rows are empty")
        array = None
        if upload and device.cuda is not None:
            array = _inputs.borrow(self._value, name)
        if array is not None and array.cuda != device.cuda:
            self._make_private(_inputs.copy_to(array, name, array.dtype, device))
        elif is_private:
            self._make_private(from_host(*self._host_view()))
        else:
            with no_moves():
                if (array := self._borrow()) is not None and _may_prefetch(self._value):
                    # The workers' loan can then end without the table being unpinned.
                    self.array = _torch_memory.lend_again(array, self._value)
                    self.mode, self._prefetched_layout = Mode.PREFETCHED, self._layout()
                else:
                    self.mode, self.array = Mode.ON_DEMAND, _placeholder(self._shape[0])

    def _make_private(self, array: _native.Array) -> None:
        array = self._pinned(array, may_pin=True).lent(None)
        self.mode, self.array, self._value = Mode.PRIVATE, array, None

    def _pinned(self, array: _native.Array, *, may_pin: bool) -> _native.Array:
        crosses_the_bus = array.cuda is None and self._device.cuda is not None
        return (
            array.pinned(self._device.backend, may_pin and self._pins) if crosses_the_bus else array
        )

    def twin(self) -> "Table":
        """Another table of the same values, which can have a cache of its own."""
        return Table(self.array if self._value is None else self._value, self._name, self._device)

    def cacheable(self) -> _native.Array | None:
        """The table, if a GPU can cache its rows: it is contiguous, and writes to it are seen."""
        if self._value is None:
            return self.array if self.array.cuda is None else None
        return self._borrow() if _may_prefetch(self._value) else None

    def cache(self, rows: _native.Array) -> None:
        """Caches these rows on the GPU from now on."""
        self._cache = Cache(rows, self._device.backend)
        self._fill_cache()

    def refresh_cache(self) -> None:
        """Fills the cache again, after any writes that no check has noticed."""
        if self._value is not None:
            self._fill_cache()

    def _fill_cache(self) -> None:
        if self._cache and (array := self.cacheable()):
            self._cache.fill(array, self.version())

    def follow_writes(self, ids: _native.Array | None, *, fills: bool) -> bool:
        """Keeps the cache true to the table. It returns False if the cache may have been stale."""
        if not self._cache or self._value is None:
            return True
        if (array := self.cacheable()) is None:
            self._cache.clear()
            return False
        return self._cache.follow(array, self.version(), ids, fills=fills)

    def drop_cache(self) -> None:
        if self._cache:
            self._cache.clear()
        self._cache = None

    def access(self) -> dict[str, Any]:
        """The fields of `FeatureAccess` that say how its rows are read."""
        if (array := self.array if self._value is None else self._borrow()) is not None:
            return array.access()
        is_local = self._device.cuda is None
        return (
            {"path": "local"} if is_local else {"path": "staged", "reason": "it is not contiguous"}
        )

    def version(self) -> int | None:
        """The tensor's version counter, or None if it has none that can be relied on."""
        value = self._value
        # Fused optimizers write to parameters without counting.
        has_version = is_tensor(value) and not (value.is_inference() or value.requires_grad)
        return int(value._version) if has_version else None

    def _layout(self) -> Any:
        """A value that changes when the table's elements move or are read differently."""
        value = self._value
        if is_tensor(value):
            return value.data_ptr(), value.shape, value.stride(), value.dtype
        if isinstance(value, np.ndarray):
            return value.shape, value.strides, value.dtype, value.flags.writeable
        return None

    def is_prefetched(self) -> bool:
        """Whether workers gather from the user's memory. They stop here if the table has moved."""
        if self.mode is not Mode.PREFETCHED:
            return False
        if self.array.is_readable and self._layout() == self._prefetched_layout:
            return True
        self.stop_prefetching()
        return False

    def stop_prefetching(self) -> None:
        """Waits for running gathers, and makes workers skip this table from now on."""
        self.mode = Mode.ON_DEMAND
        self.array.end_loan()

    def abandon(self) -> None:
        """Stops all gathering, because the batches no longer include this table."""
        self.drop_cache()
        self.mode, self._value, self._borrowed = Mode.ABANDONED, None, None
        self.array.end_loan()

    def latest(self) -> _native.Array:
        """The whole table as it is now. For a strided table this is a temporary copy."""
        if self._value is None or self.is_prefetched():
            return self.array
        if (array := self._borrow()) is not None:
            return array
        with no_moves():
            return from_host(*self._host_view())

    def rows(self, ids: _native.Array) -> _native.Array:
        """Gathers the rows with these ids on the calling thread."""
        if rows := self.in_place(lambda table: table.select_rows(ids, self._device.backend)):
            return rows
        # The native gather reads only contiguous rows, and NumPy reads any layout.
        indices = Array(ids.download()).numpy()
        with no_moves():
            values, dtype = self._host_view()
            rows = from_host(values[indices], dtype)
        on_host = self._device.cuda is None
        return rows if on_host else rows.copy(self._name, dtype, self._device.backend)

    def borrowed(self) -> Any:
        """The user's array, or None if the table is a private copy."""
        return self._value

    def trained(self) -> Any:
        """The user's tensor if it requires gradients, and otherwise None."""
        return self._value if is_tensor(self._value) and self._value.requires_grad else None

    def check_reducible(self) -> None:
        """Raises unless a hop can be reduced to the table as it is now."""
        if self.trained() is not None:
            # No gradient could reach it through a reduced hop.
            raise ValueError(f"{self._name} requires gradients, so a hop cannot be reduced to it")
        # The native sampler checks the other tables, but cannot read these.
        if self.mode is not Mode.ON_DEMAND:
            return
        if (table := self._borrow()) is None:
            raise self._not_contiguous()
        table.check_reducible(self._name)

    def reduce(self, batch: _native.Batch, relation: int) -> _native.Array:
        """Reduces the last hop of one of a batch's relations on the calling thread."""
        backend = self._device.backend
        if rows := self.in_place(lambda table: batch.reduce_again(relation, table, backend)):
            return rows
        raise self._not_contiguous()

    def _not_contiguous(self) -> ValueError:
        return ValueError(
            f"{self._name} must be contiguous, aligned and in native byte order "
            "for a hop to be reduced to it"
        )

    def in_place(self, read: Callable[[_native.Array], T]) -> T | None:
        """Calls `read` with the table, unless that is not plain C-order memory."""
        while (table := self._borrow()) is not None:
            try:
                return read(table)
            except RuntimeError:
                # If the loan has ended, another thread has just moved the tensor, so try again.
                if table.is_readable:
                    raise
        return None

    def _borrow(self) -> _native.Array | None:
        """The table in place, or None if it is on the host but is not plain C-order memory."""
        last, version, layout = self._borrowed, self.version(), self._layout()
        is_in_place = last is not None and last.is_readable and layout == self._borrowed_layout
        is_unwritten = version is not None and version == self._borrowed_version
        # Borrowing a GPU array again waits for the writes that are queued on its stream.
        if last is not None and is_in_place and (last.cuda is None or is_unwritten):
            return last
        array = self._borrow_from_host() if _is_on_host(self._value) else self._borrow_from_device()
        if (shape := tuple((array or self._value).shape)) != self._shape:
            raise ValueError(
                f"{self._name} had the shape {self._shape} when it was attached, "
                f"but now has {shape}"
            )
        self._borrowed, self._borrowed_version, self._borrowed_layout = array, version, layout
        return array

    def _borrow_from_host(self) -> _native.Array | None:
        with no_moves():
            self._owner = _torch_memory.track(self._value)
            values, dtype = self._host_view()
            # The view of a lazily negated tensor is a copy.
            if not is_plain(values) or (is_tensor(self._value) and self._value.is_neg()):
                return None
            array = _torch_memory.borrow_array(values, dtype, self._name)
            # CUDA refuses to copy an array of which only the first part is pinned.
            return self._pinned(array, may_pin=_torch_memory.is_whole(self._value))

    def _borrow_from_device(self) -> _native.Array:
        array = _inputs.borrow(self._value, self._name)
        if array.cuda not in (None, self._device.cuda):
            raise ValueError(
                f"{self._name} is on {Device(array.cuda)}, but the graph is on {self._device}"
            )
        return self._pinned(array, may_pin=True)

    def _host_view(self) -> tuple[NDArray[Any], str]:
        """The table as a NumPy array, and its element type. Read it only under `no_moves`."""
        value = self._value
        _torch_memory.refuse_freed(value, self._name)
        dtype = _inputs.element_type(value, self._name)
        return (_torch_memory.numpy_view(value) if is_tensor(value) else value), dtype

    def __getstate__(self) -> dict[str, Any]:
        state = {name: vars(self)[name] for name in ("_name", "_device", "_shape", "_pins")}
        return state | {"mode": Mode.PRIVATE, "array": self.latest(), "_value": None}


def _table_value(value: Any, name: str) -> tuple[Any, bool]:
    """`value` as a tensor or an array, and whether that is a copy that the user cannot reach."""
    if is_tensor(value):
        _inputs.element_type(value, name)
        return value, False
    if isinstance(value, Array) or _inputs.is_on_cuda(value):
        return value, False
    values = _inputs.as_numpy(value, name)
    if isinstance(value, list | tuple | range):
        return values, True
    if isinstance(value, np.ndarray) or is_plain(values):
        return values, False
    # A data frame, for example, converts to a view or to a copy, depending on its columns.
    return values, not np.may_share_memory(values, _inputs.as_numpy(value, name))


def _is_on_host(value: Any) -> bool:
    return isinstance(value, np.ndarray) or (is_tensor(value) and value.is_cpu)


def _may_prefetch(value: Any) -> bool:
    """Whether `value` is a read-only array, or a CPU tensor whose writes torch normally counts."""
    if isinstance(value, np.ndarray):
        return not value.flags.writeable
    return is_tensor(value) and value.is_cpu and not (value.is_inference() or value.requires_grad)


def _placeholder(num_rows: int) -> _native.Array:
    """Gives the native library a table's length, and is unreadable so that workers skip it."""
    # Nothing touches these zeros, so they take no physical memory.
    array = from_host(np.zeros(num_rows, np.uint8), "uint8").lent(None)
    array.end_loan()
    return array


class Watch:
    """Watches tables for changes. Create it before the workers start to gather from them.

    Writes before that do no harm, so a table that changes only between epochs stays prefetched.
    Pass `prefetches=False` if the batch is sampled at once, when no write can come in between.
    """

    def __init__(self, tables: Mapping[Any, Table], *, prefetches: bool = True) -> None:
        self._watched: list[tuple[Any, Table, int | None, _native.SpotCheck | None]] = []
        self._prefetches = prefetches
        for key, table in tables.items():
            table.follow_writes(None, fills=True)
            check = None
            if prefetches and table.is_prefetched():
                check = _native.SpotCheck(table.array, table._device.backend)
            self._watched.append((key, table, table.version(), check))

    def gather_outdated(
        self,
        ids_of: Callable[[Any], _native.Array],
        gather: Callable[[Table, _native.Array], Any] = Table.rows,
    ) -> dict[Any, Any]:
        """Gathers a batch's rows of each table that the workers skipped or read too early.

        `ids_of` gives the batch's row ids for a table's key.
        """
        gathered = {}
        for key, table, version, check in self._watched:
            is_stale = table._cache and not table.follow_writes(ids_of(key), fills=self._prefetches)
            if table.is_prefetched() and (
                is_stale or table.version() != version or (check and not check.passes(ids_of(key)))
            ):
                table.stop_prefetching()
            if table.mode is Mode.ON_DEMAND:
                gathered[key] = gather(table, ids_of(key))
        return gathered
