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
    """Matrices of one format along a diagonal. No parts give a `Coo` of 0 by 0.

    Rows, columns and edge ids move up by the rows, columns and entries before.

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
    """These entries, with rows, columns and edge ids moved down by the start of their range.

    The entries must lie in those rows and columns, and the rows of a `Csr` must own exactly them.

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
    """The slices between neighbouring offsets, which rise from 0 to the matrix's totals.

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
    """The entries sorted by row, stably, with their edge ids.

    >>> from graph_sampling import Coo, ops
    >>> csr = ops.coo_to_csr(Coo((2, 3), [1, 0, 1], [2, 1, 0]))
    >>> csr.offsets, csr.columns, csr.edge_ids
    (array([0, 1, 3]), array([1, 2, 0]), array([1, 0, 2]))
    """
    given = Operands([_scalars.instance(coo, Coo, "coo")], device)
    return given.matrix(Csr, _native.convert(given.backend, given.natives[0]))


def csr_to_coo(csr: Csr, *, device: DeviceLike | None = None) -> Coo:
    """The entries in the same order, each with its row.

    >>> from graph_sampling import Csr, ops
    >>> ops.csr_to_coo(Csr((2, 3), [0, 1, 3], [1, 2, 0])).rows
    array([0, 1, 1])
    """
    given = Operands([_scalars.instance(csr, Csr, "csr")], device)
    return given.matrix(Coo, _native.convert(given.backend, given.natives[0]))


def transpose(matrix: M, *, device: DeviceLike | None = None) -> M:
    """Rows and columns swapped. A `Coo` keeps its order, and a `Csr` is sorted by new row, stably.

    >>> from graph_sampling import Csr, ops
    >>> turned = ops.transpose(Csr((2, 3), [0, 1, 3], [1, 2, 0]))
    >>> turned.columns, turned.edge_ids
    (array([1, 0, 1]), array([2, 0, 1]))
    """
    given = Operands([either_format(matrix, "matrix")], device)
    return given.matrix(type(matrix), _native.transpose(given.backend, given.natives[0]))


@dataclass(frozen=True, kw_only=True, eq=False)
class SortedByTag:
    """What `sort_by_tag` gives, and `sample_rows_by_tag` takes."""

    matrix: Csr
    """The matrix, with each row in order of tag."""
    tag_offsets: Output
    """`num_tags + 1` for each row in turn. Number `t` counts its entries with a tag below `t`."""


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
