"""Joining, cutting and reordering matrices."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, cast

from .. import _inputs, _native, _scalars
from .._array import Output
from .._device import DeviceLike
from .._inputs import Input
from .._matrix import Coo, Csr, M
from ._operands import Operands, either_format


def disjoint_union(parts: Iterable[M], *, device: DeviceLike | None = None) -> M:
    """Joins matrices of one format into a block-diagonal matrix.

    The rows, columns and edge ids of each part are increased by the numbers of rows, columns and
    entries in the parts before it. An empty list gives a `Coo` of shape `(0, 0)`.

    >>> from graph_sampling import Coo, ops
    >>> union = ops.disjoint_union([Coo((2, 2), [0], [1]), Coo((1, 3), [0], [2])])
    >>> union.shape, union.rows, union.columns
    ((3, 5), array([0, 2]), array([1, 4]))
    """
    listed: list[Any] = _scalars.items(parts, "parts") or [Coo((0, 0), [], [])]
    kind = Csr if either_format(listed[0], "parts[0]")._is_csr else Coo
    for at, part in enumerate(listed):
        _scalars.instance(part, kind, f"parts[{at}]")
    given = Operands(listed, device)
    return cast(M, given.matrix(kind, _native.disjoint_union(given.backend, given.natives)))


def slice(
    matrix: M, entries: range, rows: range, columns: range, *, device: DeviceLike | None = None
) -> M:
    """Cuts a range of entries out of a matrix.

    The start of each range is subtracted from the edge ids, the rows and the columns. The entries
    must lie within `rows` and `columns`. In a `Csr`, they must be all the entries of those rows.

    >>> from graph_sampling import Coo, ops
    >>> ops.slice(Coo((3, 5), [0, 2], [1, 4]), range(1, 2), range(2, 3), range(2, 5)).columns
    array([2])
    """
    ranges = [_ends(entries, "entries"), _ends(rows, "rows"), _ends(columns, "columns")]
    given = Operands([either_format(matrix, "matrix")], device)
    return given.matrix(type(matrix), _native.slice(given.backend, given.natives[0], ranges))


def _ends(span: range, name: str) -> tuple[int, int]:
    if _scalars.instance(span, range, name).step != 1:
        raise ValueError(f"{name} is {span}, but its step must be 1")
    start = _scalars.integer(span.start, f"{name}.start")
    return start, _scalars.integer(span.stop, f"{name}.stop")


def partition(
    matrix: M,
    entry_offsets: Iterable[int],
    row_offsets: Iterable[int],
    column_offsets: Iterable[int],
    *,
    device: DeviceLike | None = None,
) -> list[M]:
    """Cuts a matrix into the `slice`s between consecutive offsets.

    Each list of offsets starts at 0 and ends at the matrix's number of entries, rows or columns.

    >>> from graph_sampling import Coo, ops
    >>> parts = ops.partition(Coo((3, 5), [0, 2], [1, 4]), [0, 1, 2], [0, 2, 3], [0, 2, 5])
    >>> [part.shape for part in parts]
    [(2, 2), (1, 3)]
    """
    lists = {"entry": entry_offsets, "row": row_offsets, "column": column_offsets}
    offsets = [_scalars.integers(values, f"{name}_offsets") for name, values in lists.items()]
    given = Operands([either_format(matrix, "matrix")], device)
    parts = _native.partition(given.backend, given.natives[0], offsets)
    return [given.matrix(type(matrix), part) for part in parts]


def coo_to_csr(coo: Coo, *, device: DeviceLike | None = None) -> Csr:
    """Converts to CSR by a stable sort on the rows. The entries keep their edge ids.

    >>> from graph_sampling import Coo, ops
    >>> csr = ops.coo_to_csr(Coo((2, 3), [1, 0, 1], [2, 1, 0]))
    >>> csr.offsets, csr.columns, csr.edge_ids
    (array([0, 1, 3]), array([1, 2, 0]), array([1, 0, 2]))
    """
    given = Operands([_scalars.instance(coo, Coo, "coo")], device)
    return given.matrix(Csr, _native.convert(given.backend, given.natives[0]))


def csr_to_coo(csr: Csr, *, device: DeviceLike | None = None) -> Coo:
    """Converts to COO, and keeps the order of the entries.

    >>> from graph_sampling import Csr, ops
    >>> ops.csr_to_coo(Csr((2, 3), [0, 1, 3], [1, 2, 0])).rows
    array([0, 1, 1])
    """
    given = Operands([_scalars.instance(csr, Csr, "csr")], device)
    return given.matrix(Coo, _native.convert(given.backend, given.natives[0]))


def transpose(matrix: M, *, device: DeviceLike | None = None) -> M:
    """Swaps rows and columns. A `Coo` keeps its order, and a `Csr` is stably sorted by new row.

    >>> from graph_sampling import Csr, ops
    >>> turned = ops.transpose(Csr((2, 3), [0, 1, 3], [1, 2, 0]))
    >>> turned.columns, turned.edge_ids
    (array([1, 0, 1]), array([2, 0, 1]))
    """
    given = Operands([either_format(matrix, "matrix")], device)
    return given.matrix(type(matrix), _native.transpose(given.backend, given.natives[0]))


@dataclass(frozen=True, kw_only=True, eq=False)
class SortedByTag:
    """The result of `sort_by_tag`, and the input of `sample_rows_by_tag`."""

    matrix: Csr
    """The matrix, with each row in order of tag."""
    tag_offsets: Output
    """A flat array with `num_tags + 1` offsets per row. A row's offset `t` is the number of its
    entries whose tag is below `t`."""


def sort_by_tag(
    csr: Csr, tags: Input, num_tags: int, *, device: DeviceLike | None = None
) -> SortedByTag:
    """Sorts each row stably by the `tags`, which are in `range(num_tags)` and listed by edge id.

    >>> from graph_sampling import Csr, ops
    >>> found = ops.sort_by_tag(Csr((1, 3), [0, 3], [0, 1, 2]), [1, 0, 1], 2)
    >>> found.matrix.columns, found.tag_offsets
    (array([1, 0, 2]), array([0, 1, 3]))
    """
    given = Operands([_scalars.instance(csr, Csr, "csr")], device)
    values = _inputs.ids(tags, "tags", "uint32", given.device)
    count = _scalars.integer(num_tags, "num_tags")
    matrix, offsets = _native.sort_by_tag(given.backend, given.natives[0], values, count)
    return SortedByTag(matrix=given.matrix(Csr, matrix), tag_offsets=given.array(offsets))
