"""Groups of options."""

from dataclasses import dataclass
from typing import Any

from . import _inputs, _scalars, _times
from ._inputs import Input


@dataclass(frozen=True, kw_only=True)
class Temporal:
    """How a seed's cut-off limits its neighbourhood, for a `NeighborSampler`.

    At every hop, an edge is eligible if its time is at most the cut-off of the seed that reached
    it. An edge's time is the later of its own and its source's; with neither, it is always
    eligible.

    >>> from graph_sampling import Graph, NeighborSampler, Temporal
    >>> graph = Graph.from_edges(4, [1, 2, 3], [0, 0, 0]).with_edge_times([10, 20, 30])
    >>> sampler = NeighborSampler(graph, [1], temporal=Temporal(latest=True))
    >>> sampler.loader([0], cutoffs=[25]).batch(0, 0).nodes
    array([0, 2])
    """

    latest: bool = False
    """Whether only the latest `fanout` eligible edges count."""
    strict: bool = False
    """Whether an edge exactly at the cut-off is too late."""
    window: _times.Duration | None = None
    """Edges earlier than the cut-off minus this are ineligible. It is a number in the unit of the
    graph's times, or a `timedelta64` or `timedelta`, which counts as seconds."""

    def __post_init__(self) -> None:
        self._checked()

    def _checked(self) -> tuple[bool, bool, Any]:
        window = None if self.window is None else _times.duration(self.window, "window")
        return _scalars.flag(self.latest, "latest"), _scalars.flag(self.strict, "strict"), window


class Negatives:
    """How to draw the negative pairs of a batch, for `NeighborSampler.link_loader`.

    They are drawn independently, anew in each epoch. With a temporal sampler and node times, no
    node later than the cut-off is drawn. Nor is a gap between the ids of a file from which the
    node count was inferred.
    """

    @_scalars.not_for_users("Negatives.binary or Negatives.triplet", object, tuple, object)
    def __init__(self, amount: int | float, weights: tuple[Any, Any], filtered: bool) -> None:
        """Not for users: call `binary` or `triplet`."""
        self._amount, self._filtered = amount, _scalars.flag(filtered, "filtered")
        self._weights = [
            None if given is None else _inputs.doubles(given, name)
            for given, name in zip(weights, ("src_weights", "dst_weights"), strict=True)
        ]

    @staticmethod
    def binary(
        ratio: float = 1.0,
        *,
        src_weights: Input | None = None,
        dst_weights: Input | None = None,
        filtered: bool = False,
    ) -> "Negatives":
        """`ceil(ratio * links)` pairs per batch, with both ends drawn.

        Negative `j` has the cut-off of link `j % links`.

        Args:
            ratio: Negatives per link.
            src_weights: A weight per node, to draw sources in proportion to.
            dst_weights: The same for destinations.
            filtered: Never draw a pair that is an edge of the relation.
        """
        return Negatives(_scalars.real(ratio, "ratio"), (src_weights, dst_weights), filtered)

    @staticmethod
    def triplet(
        per_link: int = 1, *, dst_weights: Input | None = None, filtered: bool = False
    ) -> "Negatives":
        """`per_link` pairs for each link, with its source and cut-off and a drawn destination.

        Those of one link are listed together. The other arguments are those of `binary`.
        """
        return Negatives(_scalars.integer(per_link, "per_link"), (None, dst_weights), filtered)

    def _checked(self) -> tuple[Any, ...]:
        return self._amount, *self._weights, self._filtered

    def __repr__(self) -> str:
        kind = "binary" if isinstance(self._amount, float) else "triplet"
        return f"Negatives.{kind}({self._amount}, filtered={self._filtered})"
