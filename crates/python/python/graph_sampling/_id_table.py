"""Maps the ids in a user's data to the consecutive numbers that a graph uses."""

import operator
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _inputs, _native, _scalars
from ._array import Array, output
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
        self._native = _native.IdTable(native_ids(ids))

    @classmethod
    def _wrap(cls, native: _native.IdTable) -> "IdTable":
        table = object.__new__(cls)
        table._native = native
        return table

    def ids(self, numbers: Input | None = None) -> NDArray[Any]:
        """The ids of `numbers` of any shape, or all ids, as int64 or as `str` objects."""
        if numbers is None:
            numbers = np.arange(len(self))
        listed, shape = _flattened(numbers, "numbers")
        wanted = output(_inputs.ids(listed, "numbers", "int64"))
        for at in np.flatnonzero((wanted < 0) | (wanted >= len(self)))[:1]:
            place = _place("numbers", at, shape)
            raise IndexError(f"{place} is {wanted[at]}, but there are {len(self)} ids")
        if integers := self._native.integers():
            return np.take(output(integers), wanted).reshape(shape)
        names = (self._native.name(number) or b"" for number in wanted.tolist())
        decoded = (name.decode(errors="surrogateescape") for name in names)
        return np.fromiter(decoded, object).reshape(shape)

    def numbers(self, ids: Input | Iterable[str]) -> NDArray[np.int64]:
        """The numbers of `ids` of any shape. It raises `ValueError` if one is not in the table."""
        listed, shape = _flattened(ids, "ids")
        wanted = native_ids(listed)
        numbers = output(self._native.find(wanted))
        for at in np.flatnonzero(numbers < 0)[:1]:
            missing = repr(wanted[at])[1:] if isinstance(wanted, list) else output(wanted)[at]
            raise ValueError(f"{_place('ids', at, shape)} is {missing}, which is not in the table")
        return numbers.reshape(shape)

    def find(self, id: int | str) -> int | None:
        """The number of one id, or None if it is not in the table."""
        (number,) = output(self._native.find(native_ids([id])))
        return None if number < 0 else int(number)

    def append(self, ids: Input | Iterable[str]) -> "IdTable":
        """A table with these `ids` at its end. If either has strings, all ids become strings."""
        return IdTable._wrap(self._native.append(IdTable(ids)._native))

    def __contains__(self, id: Any) -> bool:
        """Whether `id` is in the table. As for `find`, it must be an integer or a string."""
        if not isinstance(id, str):
            try:
                id = str(operator.index(id))
            except TypeError:
                raise TypeError(
                    f"an id is an integer or a string, not {type(id).__name__}"
                ) from None
        return self.find(id) is not None

    def __iter__(self) -> Iterator[Any]:
        yield from self.ids().tolist()

    def __len__(self) -> int:
        return len(self._native)

    def __reduce__(self) -> tuple[Any, ...]:
        return IdTable, (self.ids(),)

    def __repr__(self) -> str:
        return f"<IdTable of {len(self)} ids>"


def _flattened(values: Any, name: str) -> tuple[Any, tuple[int, ...]]:
    """`values` in one dimension, and the shape that they had."""
    if isinstance(values, list | tuple) and values and _scalars.is_list(values[0]):
        values = np.array(values, object)
    if getattr(values, "ndim", len(getattr(values, "shape", [0]))) == 1:
        return values, (-1,)
    is_on_host = hasattr(values, "__array__") and not _inputs.is_on_cuda(values)
    values = np.asarray(values) if is_on_host else Array(_inputs.borrow(values, name)).numpy()
    flat = values.reshape(-1)
    return flat.tolist() if values.dtype == object else flat, values.shape


def _place(name: str, at: int, shape: tuple[int, ...]) -> str:
    index = (at,) if len(shape) == 1 else np.unravel_index(at, shape)
    return f"{name}[{', '.join(map(str, index))}]"


def native_ids(ids: Any) -> _native.Array | list[bytes]:
    dtype = getattr(ids, "dtype", None)
    if dtype is None or getattr(dtype, "kind", None) in ("O", "S", "U", "T"):
        ids = _scalars.items(ids, "ids")
        if any(isinstance(name, bytes) for name in ids):
            raise TypeError("ids holds bytes: decode them to str")
        if any(isinstance(name, str) for name in ids):
            names = (_scalars.instance(name, str, "every id") for name in ids)
            return [name.encode(errors="surrogateescape") for name in names]
    return _inputs.ids(ids, "ids", "int64")
