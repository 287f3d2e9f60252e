"""Samples entries from the rows of a sparse matrix."""

from collections.abc import Iterable
from typing import Any

from .. import _inputs, _native, _scalars
from .._device import DeviceLike
from .._inputs import Input
from .._matrix import Coo, Csr
from ._operands import Operands, either_format


def sample_rows(
    matrix: Coo | Csr,
    rows: Input,
    fanout: int,
    *,
    seed: int = 0,
    replace: bool = False,
    weights: Input | None = None,
    mask: Input | None = None,
    device: DeviceLike | None = None,
) -> Coo:
    """Draws `fanout` entries from each of the `rows`, or all entries if `fanout` is -1.

    The result has the shape of `matrix`, and its entries keep their rows, columns and edge ids.
    They are grouped in the order of `rows`. A row that is listed twice is sampled twice.

    Args:
        seed: The random seed.
        replace: Whether an entry may be drawn again.
        weights: A weight per edge id. Draws are proportional to it, and weight 0 is never drawn.
        mask: A bool per edge id. Only entries where it is true are drawn.

    >>> from graph_sampling import Csr, ops
    >>> csr = Csr((2, 4), [0, 1, 4], [3, 0, 1, 2])
    >>> ops.sample_rows(csr, [1], 2, mask=[True, True, False, True]).columns
    array([0, 2])
    """
    given = Operands([either_format(matrix, "matrix")], device)
    request = _request(given, rows, seed, replace, weights, mask)
    return given.matrix(Coo, _native.sample_rows(request, _scalars.fanout(fanout, "fanout")))


class EdgeTypes:
    """The type of each edge, for `sample_rows_by_type`.

    Args:
        types: A type per edge id, each in `range(num_types)`.
        num_types: The number of types.
        sorted: Declares that each row is sorted by type. This is checked, and saves a sort.
    """

    def __init__(self, types: Input, num_types: int, *, sorted: bool = False) -> None:
        self._values = _inputs.ids(types, "types", "uint64")
        self._count: int | None = _scalars.integer(num_types, "num_types")
        self._sorted = _scalars.flag(sorted, "sorted")

    @classmethod
    def from_offsets(cls, offsets: Input, *, sorted: bool = False) -> "EdgeTypes":
        """Gives edge `e` the type `t` with `offsets[t] <= e < offsets[t + 1]`."""
        types = cls([], 0, sorted=sorted)
        types._values, types._count = _inputs.ids(offsets, "offsets", "uint64"), None
        return types


def sample_rows_by_type(
    matrix: Coo | Csr,
    rows: Input,
    types: EdgeTypes,
    fanouts: Iterable[int],
    *,
    seed: int = 0,
    replace: bool = False,
    weights: Input | None = None,
    mask: Input | None = None,
    device: DeviceLike | None = None,
) -> Coo:
    """Like `sample_rows`, but samples each edge type of a row separately.

    `fanouts` has a fanout for each type, or a single one for all types.

    >>> from graph_sampling import Csr, ops
    >>> types = ops.EdgeTypes([1, 0, 1], 2)
    >>> ops.sample_rows_by_type(Csr((1, 3), [0, 3], [0, 1, 2]), [0], types, [0, -1]).columns
    array([0, 2])
    """
    _scalars.instance(types, EdgeTypes, "types")
    given = Operands([either_format(matrix, "matrix")], device)
    request = _request(given, rows, seed, replace, weights, mask)
    each = _scalars.integers(fanouts, "fanouts", least=-1)
    picks = _native.sample_rows_by_type(request, types._values, types._count, types._sorted, each)
    return given.matrix(Coo, picks)


def sample_rows_by_tag(
    csr: Csr,
    rows: Input,
    tag_offsets: Input,
    bias: Input,
    fanout: int,
    *,
    seed: int = 0,
    replace: bool = False,
    device: DeviceLike | None = None,
) -> Coo:
    """Like `sample_rows`, but an entry with the tag `t` has the weight `bias[t]`.

    `csr` and `tag_offsets` come from `sort_by_tag`.

    >>> from graph_sampling import Csr, ops
    >>> found = ops.sort_by_tag(Csr((1, 3), [0, 3], [0, 1, 2]), [1, 0, 1], 2)
    >>> ops.sample_rows_by_tag(found.matrix, [0], found.tag_offsets, [1.0, 0.0], 2).columns
    array([1])
    """
    given = Operands([_scalars.instance(csr, Csr, "csr")], device)
    picks = _native.sample_rows_by_tag(
        _request(given, rows, seed, replace, None, None),
        _inputs.ids(tag_offsets, "tag_offsets", "uint64", given.device),
        _inputs.doubles(bias, "bias"),
        _scalars.fanout(fanout, "fanout"),
    )
    return given.matrix(Coo, picks)


def _request(
    given: Operands, rows: Any, seed: int, replace: bool, weights: Any, mask: Any
) -> dict[str, Any]:
    return {
        "backend": given.backend,
        "matrix": given.natives[0],
        "rows": _inputs.ids(rows, "rows", given.dtype, given.device),
        "seed": _scalars.word(seed, "seed"),
        "replace": _scalars.flag(replace, "replace"),
        "weights": None if weights is None else _inputs.weights(weights, "weights", given.device),
        "mask": None if mask is None else _inputs.mask(mask, "mask"),
    }
