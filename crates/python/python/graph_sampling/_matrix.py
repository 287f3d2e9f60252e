"""The sparse matrices that the functions in `ops` take and return."""

from functools import cached_property
from typing import Any, Self, TypeVar

from numpy.typing import DTypeLike

from . import _inputs, _native, _scalars
from ._array import Output, optional_output
from ._device import Device, DeviceLike
from ._inputs import Input


class Matrix:
    """The base class of `Coo` and `Csr`.

    Operations use a matrix's arrays as indices without checking them again, and users may write to
    the arrays that its properties return. The two must therefore never share memory. One side gets
    the original arrays, and the other gets a copy when it first needs them.
    """

    _is_csr: bool
    _device: Device
    _matrix: _native.Matrix
    _is_private: bool
    """True if operations use the original arrays in `_matrix`, and False if the user gets them."""

    def _build(
        self, shape: Any, lists: dict[str, Any], edge_ids: Any, flags: Any, device: Any, dtype: Any
    ) -> None:
        rows, columns = _scalars.integers(shape, "shape", 2)
        given = {name: _inputs.whole(values, name) for name, values in lists.items()}
        self._device = _inputs.device_of(device, given.values())
        ids = [array.dtype for name, array in given.items() if name != "offsets"]
        dtype = _inputs.id_dtype(dtype, ids, max(rows, columns))
        first, second = (
            _inputs.copy(array, name, "int64" if name == "offsets" else dtype, self._device)
            for name, array in given.items()
        )
        if edge_ids is not None:
            edge_ids = _inputs.ids(edge_ids, "edge_ids", "int64", self._device)
        arrays = first, second, edge_ids
        backend = self._device.backend
        self._matrix = _native.Matrix(backend, self._is_csr, (rows, columns), arrays, flags)
        self._is_private = True

    @classmethod
    def _wrap(cls, native: _native.Matrix, device: Device, *, is_private: bool) -> Self:
        matrix = object.__new__(cls)
        matrix._matrix, matrix._device, matrix._is_private = native, device, is_private
        return matrix

    @cached_property
    def _arrays(self) -> list[_native.Array | None]:
        backend = self._device.backend
        return [
            array.copy("it", array.dtype, backend) if array and self._is_private else array
            for array in self._matrix.arrays()
        ]

    @cached_property
    def _trusted(self) -> _native.Matrix:
        return self._matrix if self._is_private else self._copy(self._device, self.id_dtype)

    def _checked(self, device: Device, dtype: str) -> _native.Matrix:
        """This matrix in memory that no user can reach, and that `device` can read."""
        if dtype == self.id_dtype and self._device.cuda in (None, device.cuda):
            return self._trusted
        return self._copy(device, dtype)

    def _copy(self, device: Device, dtype: str) -> _native.Matrix:
        return _restore(type(self), *self._state(), device, dtype)._matrix

    def _state(self) -> tuple[Any, Any, Any]:
        return self.shape, self._matrix.arrays(), self._matrix.sorted

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return self._matrix.shape

    @property
    def num_entries(self) -> int:
        """The number of entries."""
        return self._matrix.arrays()[1].shape[0]

    @property
    def id_dtype(self) -> str:
        """`"int32"` or `"int64"`: the type of its rows and columns."""
        return self._matrix.arrays()[1].dtype

    @property
    def device(self) -> str:
        """`"cpu"` or `"cuda:N"`."""
        return str(self._device)

    @property
    def columns(self) -> Output:
        """Each entry's column."""
        return optional_output(self._arrays[1])

    @property
    def edge_ids(self) -> Output | None:
        """Each entry's edge id. None means that ids are positions, or that there are no entries."""
        return optional_output(self._arrays[2])

    @property
    def columns_sorted(self) -> bool:
        """True if entries are known to be sorted by row and then column. False means unknown."""
        return self._matrix.sorted[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), *self._state(), self._device, self.id_dtype)

    def __repr__(self) -> str:
        sizes = f"shape={self.shape}, num_entries={self.num_entries}"
        return f"{type(self).__name__}({sizes}, device={self.device!r})"


M = TypeVar("M", bound=Matrix)


def _restore(
    kind: type[Matrix], shape: Any, arrays: Any, flags: Any, device: Device, dtype: str
) -> Matrix:
    matrix = object.__new__(kind)
    lists = {"offsets" if kind._is_csr else "rows": arrays[0], "columns": arrays[1]}
    matrix._build(shape, lists, arrays[2], flags, device, dtype)
    return matrix


class Coo(Matrix):
    """A sparse matrix as a list of entries, each with a row, a column and an edge id.

    Entries keep the order they are given in, and a pair of row and column may repeat. The
    arrays are copied and checked.

    Args:
        shape: The numbers of rows and of columns.
        rows: Each entry's row.
        columns: Each entry's column.
        edge_ids: Each entry's edge id, which weights, masks, tags and types are indexed by. By
            default it is the entry's position.
        rows_sorted: Declares that the entries are sorted by row. This is checked.
        columns_sorted: Declares that they are sorted by row and then by column. This is checked.
        device: The device of the matrix. By default it is the device of the arrays.
        id_dtype: int32 or int64. By default it is int32 if that holds the types of the arrays.
    """

    _is_csr = False

    def __init__(
        self,
        shape: tuple[int, int],
        rows: Input,
        columns: Input,
        *,
        edge_ids: Input | None = None,
        rows_sorted: bool = False,
        columns_sorted: bool = False,
        device: DeviceLike | None = None,
        id_dtype: DTypeLike | None = None,
    ) -> None:
        by_row = _scalars.flag(rows_sorted, "rows_sorted")
        flags = by_row, _scalars.flag(columns_sorted, "columns_sorted")
        self._build(shape, {"rows": rows, "columns": columns}, edge_ids, flags, device, id_dtype)

    @property
    def rows(self) -> Output:
        """Each entry's row."""
        return optional_output(self._arrays[0])

    @property
    def rows_sorted(self) -> bool:
        """True if entries are known to be sorted by row. False means unknown."""
        return self._matrix.sorted[0]


class Csr(Matrix):
    """A sparse matrix stored row by row: row `r` owns the entries `offsets[r]:offsets[r + 1]`.

    `offsets` is SciPy's `indptr`, and `columns` is its `indices`. See `Coo` for the other
    arguments.
    """

    _is_csr = True

    def __init__(
        self,
        shape: tuple[int, int],
        offsets: Input,
        columns: Input,
        *,
        edge_ids: Input | None = None,
        columns_sorted: bool = False,
        device: DeviceLike | None = None,
        id_dtype: DTypeLike | None = None,
    ) -> None:
        lists = {"offsets": offsets, "columns": columns}
        flags = True, _scalars.flag(columns_sorted, "columns_sorted")
        self._build(shape, lists, edge_ids, flags, device, id_dtype)

    @property
    def offsets(self) -> Output:
        """The position of each row's first entry, and then the number of entries, in int64."""
        return optional_output(self._arrays[0])
