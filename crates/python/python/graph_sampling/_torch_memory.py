"""Lets other threads read a tensor's memory safely, although torch may free it.

Holding a reference to a tensor does not keep its memory alive. When a storage moves to shared
memory, as it does when any tensor that views it is sent to another process, torch frees the old
memory inside the storage object. Torch offers no hook for this, and no way to give a storage other
memory that would keep its views together. So this module wraps the two methods that make the move.

The native library reads borrowed memory under a *loan*, which works like a read lock that can be
revoked. Before a move, the wrappers end every loan of the storage's memory, which waits for running
reads. That includes the loans of *aliases*: arrays and tensors that point into the memory without
sharing its storage object, such as `torch.from_dlpack(x)`. An alias dangles after the move, so it
is marked as freed and never read again.

Resizing a storage also frees its memory. Torch refuses that once `Tensor.numpy()` has been called,
so a table is always borrowed through that method.
"""

import functools
import mmap
import os
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._array import from_host


@dataclass
class _Tracked:
    """Where a storage or a NumPy array points, in case that is inside another storage."""

    address: int
    may_be_alias: bool
    owner: weakref.ref[Any]
    is_freed: bool = False


# The keys are those that `_loan_key` gives. An entry is removed when its owner is dropped.
_tracked: dict[int, _Tracked] = {}
_moving = threading.RLock()


def no_moves() -> AbstractContextManager[Any]:
    """A context in which no other thread can move a storage to shared memory."""
    return _moving


def is_tensor(value: Any) -> bool:
    # If torch has not been imported, nothing is a tensor.
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def numpy_view(tensor: Any) -> NDArray[Any]:
    """A NumPy view of a CPU tensor, with bfloat16 as int16. The tensor can no longer grow."""
    tensor, torch = tensor.detach().resolve_neg(), sys.modules["torch"]
    values: NDArray[Any] = (
        tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor
    ).numpy()
    return values


def borrow_tensor(tensor: Any, dtype: str, name: str) -> _native.Array:
    """Borrows a detached CPU tensor for the current call only, and leaves it resizable."""
    torch = sys.modules["torch"]
    with _moving:
        refuse_freed(tensor, name)
        if type(tensor) is not torch.Tensor or _is_resizable(tensor.untyped_storage()) is False:
            return borrow_array(numpy_view(tensor), dtype, name)
        # NumPy has no bfloat16, and before version 1.25 it takes no bools through DLPack.
        stand_in = {"bfloat16": torch.int16, "bool": torch.uint8}.get(dtype)
        values = np.from_dlpack(tensor if stand_in is None else tensor.view(stand_in))
        return _lent(from_host(values, dtype), tensor.untyped_storage())


def borrow_array(values: NDArray[Any], dtype: str, name: str) -> _native.Array:
    """Borrows a NumPy array. If torch may free its memory, that is under a loan."""
    if (owner := _owner(values)) is None:
        return from_host(values, dtype)
    with _moving:
        refuse_freed(values, name)
        return _lent(from_host(values, dtype), owner)


def lend_again(array: _native.Array, value: Any) -> _native.Array:
    """`array`, which borrows `value`, under a loan of its own. Call it under `no_moves`."""
    owner = _owner(numpy_view(value) if is_tensor(value) else value)
    return array.lent(None) if owner is None else _lent(array, owner)


def is_whole(value: Any) -> bool:
    """Whether a CPU tensor or NumPy array covers all the memory of the array that it views."""
    if is_tensor(value):
        return bool(value.nbytes == value.untyped_storage().nbytes())
    base = value.base
    is_view = isinstance(base, np.ndarray) or is_tensor(base)
    return not is_view or (value.nbytes == base.nbytes and is_whole(base))


def track(value: Any) -> Any:
    """Makes `refuse_freed` and the loans of `value` notice the move of a storage that it aliases.

    The result is the object that is tracked, which a long-lived borrower should hold.
    """
    with _moving:
        if (owner := _owner(value)) is None:
            return None
        _wrap_moves()
        key, is_array = _loan_key(owner), isinstance(owner, np.ndarray)
        address = owner.ctypes.data if is_array else owner.data_ptr()
        if key not in _tracked or _tracked[key].address != address:
            reference = weakref.ref(owner, functools.partial(_tracked.pop, key))
            # A storage can be resized only if it has allocated its own memory.
            _tracked[key] = _Tracked(address, is_array or not _is_resizable(owner), reference)
        return owner


def refuse_freed(value: Any, name: str) -> None:
    """Raises `ValueError` if `value` is known to point to memory that torch has freed."""
    if (owner := _owner(value)) is None:
        return
    tracked = _tracked.get(_loan_key(owner))
    is_freed = tracked is not None and tracked.is_freed
    if isinstance(value, np.ndarray) and not isinstance(owner, np.ndarray):
        is_freed |= not 0 <= value.ctypes.data - owner.data_ptr() < owner.nbytes()
    if is_freed:
        raise ValueError(
            f"{name} shares the memory of a tensor that has since moved to shared memory, so its "
            "values are gone: pass the tensor itself"
        )


def _owner(value: Any) -> Any:
    """The torch storage behind `value`, or else the NumPy array that wraps its foreign memory.

    It is None if torch cannot free the memory.
    """
    if "torch" not in sys.modules:
        return None
    if isinstance(value, np.ndarray):
        if not value.size:
            return None
        while isinstance(value.base, np.ndarray):
            value = value.base
        if isinstance(value.base, mmap.mmap | bytes | _native.Array | None):
            return None
        if not is_tensor(value.base):
            return value
        value = value.base
    torch = sys.modules["torch"]
    if not is_tensor(value) or not value.is_cpu or value.layout != torch.strided:
        return None
    # A subclass that dispatches operations itself, such as PyG's `EdgeIndex`, wraps other tensors.
    is_wrapper = type(value).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    return None if is_wrapper else value.untyped_storage()


def _is_resizable(storage: Any) -> bool | None:
    """Whether torch may resize `storage`, or None before torch 2.3, which does not tell."""
    return bool(storage.resizable()) if hasattr(storage, "resizable") else None


def _loan_key(owner: Any) -> int:
    return id(owner) if isinstance(owner, np.ndarray) else int(owner._cdata)


def _lent(array: _native.Array, owner: Any) -> _native.Array:
    _wrap_moves()
    return array.lent(_loan_key(owner))


@functools.cache
def _wrap_moves() -> None:
    storage_class = sys.modules["torch"].UntypedStorage
    for name in ("_share_fd_cpu_", "_share_filename_cpu_"):
        setattr(storage_class, name, _after_readers(getattr(storage_class, name)))


def _after_readers(move: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(move)
    def guarded(storage: Any, *args: Any, **kwargs: Any) -> Any:
        with _moving:
            own_key, start = _loan_key(storage), storage.data_ptr()
            end = start + storage.nbytes()
            aliases = {
                key: each
                for key, each in _tracked.copy().items()
                if start <= each.address < end and each.may_be_alias and key != own_key
            }
            for key in (own_key, *aliases):
                _native.end_loans(key)
            try:
                return move(storage, *args, **kwargs)
            finally:
                # A storage that was in shared memory already stays where it is.
                if storage.data_ptr() != start:
                    _tracked.pop(own_key, None)
                    for each in aliases.values():
                        each.is_freed = True

    return guarded


def _unlock_in_child() -> None:
    global _moving  # noqa: PLW0603
    _moving = threading.RLock()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_unlock_in_child)
