"""The options for negative sampling."""

from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from . import _inputs, _native, _scalars
from ._array import Array
from ._inputs import Input

Filtered: TypeAlias = bool | Input | tuple[Input, Input]

_DEFAULTS = dict.fromkeys(("src_weights", "dst_weights", "known", "candidates")) | {
    "filtered": False,
    "distinct": False,
}


class Negatives:
    """How to get the negative pairs of a batch, for `NeighborSampler.link_loader`.

    Negatives are drawn independently of each other, and differ in each epoch. With a temporal
    sampler and node times, no node later than the cut-off is drawn. If the node count was inferred
    from the largest id in a file, ids that do not occur in that file are never drawn. Where no pair
    can be drawn, a copy of the link takes the negative's place, and `Pairs.valid` is false there.
    """

    @_scalars.not_for_users("Negatives.binary, triplet or given", dict)
    def __init__(self, options: dict[str, Any]) -> None:
        """Not for users: call `binary`, `triplet` or `given`."""
        self._options: dict[str, Any] = _DEFAULTS | options

    @staticmethod
    def binary(
        ratio: float = 1.0,
        *,
        src_weights: Input | None = None,
        dst_weights: Input | None = None,
        filtered: Filtered = False,
    ) -> "Negatives":
        """Draws both the source and the destination of each negative pair.

        A batch of `n` links gets `ceil(ratio * n)` negatives. Negative `j` has the cut-off of link
        `j % n`.

        Args:
            ratio: The number of negatives per link.
            src_weights: A weight per node, to draw sources in proportion to.
            dst_weights: The same for destinations.
            filtered: With `True`, no edge of the relation is drawn. It may instead be true pairs
                to avoid as well, such as held-out links, as two arrays or one of shape `[2, N]`.
                If the relation lists every edge both ways, so are those.
        """
        options = _weights(src_weights=src_weights, dst_weights=dst_weights) | _filter(filtered)
        return Negatives(options | {"amount": _scalars.real(ratio, "ratio")})

    @staticmethod
    def triplet(
        per_link: int = 1,
        *,
        dst_weights: Input | None = None,
        filtered: Filtered = False,
        distinct: bool = False,
    ) -> "Negatives":
        """Draws `per_link` destinations for each link, and keeps the link's source and cut-off.

        The negatives of one link are listed together. With `distinct`, they differ from each other.
        With that or `filtered`, they differ from the link. See `binary` for the other arguments.
        """
        options = _weights(dst_weights=dst_weights) | _filter(filtered)
        options["distinct"] = _scalars.flag(distinct, "distinct")
        return Negatives(options | {"amount": _scalars.integer(per_link, "per_link")})

    @staticmethod
    def given(candidates: Input) -> "Negatives":
        """As `triplet`, with fixed destinations: an array with a row for each of the links.

        A -1 fills up a shorter row, and gives a negative that is not `Pairs.valid`. Lists of
        unequal lengths are filled up for you.

        >>> from graph_sampling import Graph, Negatives, NeighborSampler
        >>> sampler = NeighborSampler(Graph.from_edges(4, [0, 1], [1, 2]), [5])
        >>> loader = sampler.link_loader(edges=[0, 1], negatives=Negatives.given([[2, 3], [0]]))
        >>> loader.batch(0, 0).pairs.valid
        array([ True,  True,  True,  True,  True, False])
        """
        lists = _inputs.borrow(_filled_up(candidates), "candidates")
        if len(lists.shape) != 2:
            raise ValueError(
                f"candidates has the shape {tuple(lists.shape)}, but must have the shape (links, k)"
            )
        if lists.dtype not in _inputs.INTEGERS:
            raise TypeError(f"candidates must hold integers, not {lists.dtype}")
        copied = _inputs.copy_to(
            lists, "candidates", _inputs.id_dtype(None, [lists.dtype]), _inputs.HOST
        )
        return Negatives({"amount": lists.shape[1], "candidates": copied})

    @cached_property
    def _native(self) -> _native.Negatives:
        return _native.Negatives(self._options)

    @property
    def _per_link(self) -> int | None:
        """The number of negatives of each link, or None if they are binary."""
        amount = self._options["amount"]
        return amount if isinstance(amount, int) else None

    def _check_links(self, count: int) -> None:
        lists = self._options["candidates"]
        if lists is not None and lists.shape[0] != count:
            raise ValueError(f"candidates has {lists.shape[0]} rows, but there are {count} links")

    def _of_links(self, index: Any) -> "Negatives":
        """The negatives of the links at `index` in the loader's list."""
        lists = self._options["candidates"]
        if lists is None or (isinstance(index, slice) and index == slice(None)):
            return self
        return Negatives.given(Array(lists).numpy()[index])

    def _described(self) -> tuple[Any, bool, list[Any], list[Any]]:
        """For a checksum: the amount, `filtered`, the weights, and what else has been set."""
        options = self._options
        weights = [options[name] for name in ("src_weights", "dst_weights")]
        arrays = [*(options["known"] or ()), *filter(None, [options["candidates"]])]
        others = [Array(it).numpy() for it in arrays] + ["distinct"] * options["distinct"]
        return (
            options["amount"],
            options["filtered"],
            [it and Array(it).numpy() for it in weights],
            others,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Negatives, (self._options,)

    def __repr__(self) -> str:
        options = self._options
        if options["candidates"] is not None:
            return f"Negatives.given(<{tuple(options['candidates'].shape)} candidates>)"
        kind = "binary" if self._per_link is None else "triplet"
        distinct = ", distinct=True" * options["distinct"]
        return f"Negatives.{kind}({options['amount']}, filtered={options['filtered']}{distinct})"


def _weights(**given: Any) -> dict[str, Any]:
    return {name: _inputs.doubles(it, name) for name, it in given.items() if it is not None}


def _filter(filtered: Any) -> dict[str, Any]:
    if not _scalars.is_list(filtered) and not _inputs.is_on_cuda(filtered):
        return {"filtered": _scalars.flag(filtered, "filtered")}
    return {"filtered": True, "known": _inputs.pairs(filtered, "filtered", "int64")}


def _filled_up(candidates: Any) -> Any:
    if not isinstance(candidates, list | tuple) or not all(map(_scalars.is_list, candidates)):
        return candidates
    rows = [
        Array(_inputs.ids(it, f"candidates[{at}]", "int64")).numpy()
        for at, it in enumerate(candidates)
    ]
    filled = np.full((len(rows), max(map(len, rows), default=0)), -1)
    for row, ids in zip(filled, rows, strict=True):
        row[: len(ids)] = ids
    return filled
