"""Reading a tensor's memory from other threads, although torch may free it.

A reference to a tensor does not keep its memory. When a storage moves to shared memory, as it does
when any tensor that views it is sent to another process, torch frees the old memory inside the
storage object. It has no way to be told of readers, and no way to give a storage other memory that
would also keep its views together. So the two methods that make the move are wrapped, and first
wait for our readers. The only other way to free the memory is to resize the storage, which torch
refuses once `Tensor.numpy()` has been called on it.
"""

import functools
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._array import from_host

# Held while a storage moves, so that its old memory is not lent again meanwhile.
_moving = threading.RLock()


def is_tensor(value: Any) -> bool:
    # If torch has not been imported, nothing is a tensor.
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def borrow_tensor(tensor: Any, dtype: str) -> _native.Array:
    """The elements of a tensor on the CPU, on a loan that ends before torch frees them."""
    if dtype == "bfloat16":
        tensor = tensor.view(sys.modules["torch"].int16)
    with _moving:
        return _lent(from_host(tensor.numpy(), dtype), tensor.untyped_storage())


def borrow_array(values: NDArray[Any], dtype: str, name: str) -> _native.Array:
    """The elements of a NumPy array, on such a loan if they are a tensor's."""
    owner: Any = values
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if not is_tensor(owner) or not values.size:
        return from_host(values, dtype)
    with _moving:
        storage = owner.untyped_storage()
        if not 0 <= values.ctypes.data - storage.data_ptr() < storage.nbytes():
            raise ValueError(
                f"{name} is a NumPy view of a tensor that has since moved to shared memory, so "
                "its values are gone: pass the tensor itself"
            )
        return _lent(from_host(values, dtype), storage)


def _lent(array: _native.Array, storage: Any) -> _native.Array:
    _wrap_moves()
    return array.lent(storage._cdata)


@functools.cache
def _wrap_moves() -> None:
    storage_class = sys.modules["torch"].UntypedStorage
    for name in ("_share_fd_cpu_", "_share_filename_cpu_"):
        setattr(storage_class, name, _after_readers(getattr(storage_class, name)))


def _after_readers(move: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(move)
    def guarded(storage: Any, *args: Any, **kwargs: Any) -> Any:
        with _moving:
            _native.end_loans(storage._cdata)
            return move(storage, *args, **kwargs)

    return guarded


def _unlock_in_child() -> None:
    global _moving  # noqa: PLW0603
    _moving = threading.RLock()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_unlock_in_child)
