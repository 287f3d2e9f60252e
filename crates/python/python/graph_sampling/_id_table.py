"""Maps the ids in a user's data to the consecutive numbers that a graph uses."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _inputs, _native, _scalars
from ._array import output
from ._inputs import Input


class IdTable:
    """Maps your own ids of nodes or edge types to a graph's numbers, and back.

    The id at position `n` of `ids` has the number `n`. The ids are either all integers or all
    strings, and an id that is listed twice raises `ValueError`. Bytes that are not valid UTF-8 are
    represented as `os.fsdecode` represents them.

    >>> from graph_sampling import IdTable
    >>> table = IdTable(["ada", "007"])
    >>> table.numbers(["007"]), table.ids([0]), table.find("bob")
    (array([1]), array(['ada'], dtype=object), None)
    """

    def __init__(self, ids: Input | Iterable[str]) -> None:
        self._native = _native.IdTable(_native_ids(ids))

    @classmethod
    def _wrap(cls, native: _native.IdTable) -> "IdTable":
        table = object.__new__(cls)
        table._native = native
        return table

    def ids(self, numbers: Input | None = None) -> NDArray[Any]:
        """The ids of these numbers, or all ids, as int64 or as `str` objects."""
        if numbers is None:
            numbers = np.arange(len(self))
        wanted = output(_inputs.ids(numbers, "numbers", "int64"))
        for at in np.flatnonzero((wanted < 0) | (wanted >= len(self)))[:1]:
            raise IndexError(f"numbers[{at}] is {wanted[at]}, but there are {len(self)} ids")
        if integers := self._native.integers():
            return np.take(output(integers), wanted)
        names = (self._native.name(number) or b"" for number in wanted.tolist())
        return np.fromiter((name.decode(errors="surrogateescape") for name in names), object)

    def numbers(self, ids: Input | Iterable[str]) -> NDArray[np.int64]:
        """The number of each of these ids. It raises `ValueError` if one is not in the table."""
        wanted = _native_ids(ids)
        numbers = output(self._native.find(wanted))
        for at in np.flatnonzero(numbers < 0)[:1]:
            missing = repr(wanted[at])[1:] if isinstance(wanted, list) else output(wanted)[at]
            raise ValueError(f"ids[{at}] is {missing}, which is not in the table")
        return numbers

    def find(self, id: int | str) -> int | None:
        """The number of one id, or None if it is not in the table."""
        (number,) = output(self._native.find(_native_ids([id])))
        return None if number < 0 else int(number)

    def __len__(self) -> int:
        return len(self._native)

    def __reduce__(self) -> tuple[Any, ...]:
        return IdTable, (self.ids(),)

    def __repr__(self) -> str:
        return f"<IdTable of {len(self)} ids>"


def _native_ids(ids: Any) -> _native.Array | list[bytes]:
    dtype = getattr(ids, "dtype", None)
    if dtype is None or getattr(dtype, "kind", None) in ("O", "S", "U", "T"):
        ids = _scalars.items(ids, "ids")
        if any(isinstance(name, bytes) for name in ids):
            raise TypeError("ids holds bytes: decode them to str")
        if any(isinstance(name, str) for name in ids):
            names = (_scalars.instance(name, str, "every id") for name in ids)
            return [name.encode(errors="surrogateescape") for name in names]
    return _inputs.ids(ids, "ids", "int64")
