"""The options for temporal sampling and for negative sampling."""

from dataclasses import dataclass
from typing import Any

from . import _inputs, _scalars, _times
from ._inputs import Input


@dataclass(frozen=True, kw_only=True)
class Temporal:
    """How a seed's cut-off limits its neighbourhood, for a `NeighborSampler`.

    At every hop, an edge is eligible if its time is at most the cut-off of the seed that reached
    it. An edge's time is the later of its own time and the time of its source node. An edge that
    has neither is always eligible.

    >>> from graph_sampling import Graph, NeighborSampler, Temporal
    >>> graph = Graph.from_edges(4, [1, 2, 3], [0, 0, 0]).with_edge_times([10, 20, 30])
    >>> sampler = NeighborSampler(graph, [1], temporal=Temporal(latest=True))
    >>> sampler.loader([0], cutoffs=[25]).batch(0, 0).nodes
    array([0, 2])
    """

    latest: bool = False
    """Whether to choose among only the latest `fanout` eligible edges."""
    strict: bool = False
    """Whether an edge whose time equals the cut-off is ineligible."""
    window: _times.Duration | None = None
    """Makes edges earlier than `cut-off - window` ineligible. The window is a number in the unit of
    the graph's times, or a `timedelta64` or `timedelta`, which counts as a number of seconds."""

    def __post_init__(self) -> None:
        self._checked()

    def _checked(self) -> tuple[bool, bool, Any]:
        window = None if self.window is None else _times.duration(self.window, "window")
        return _scalars.flag(self.latest, "latest"), _scalars.flag(self.strict, "strict"), window


class Negatives:
    """How to draw the negative pairs of a batch, for `NeighborSampler.link_loader`.

    Negatives are drawn independently of each other, and differ in each epoch. With a temporal
    sampler and node times, no node later than the cut-off is drawn. If the node count was inferred
    from the largest id in a file, ids that do not occur in that file are never drawn.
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
        """Draws both the source and the destination of each negative pair.

        A batch of `n` links gets `ceil(ratio * n)` negatives. Negative `j` has the cut-off of link
        `j % n`.

        Args:
            ratio: The number of negatives per link.
            src_weights: A weight per node, to draw sources in proportion to.
            dst_weights: The same for destinations.
            filtered: Never draw a pair that is an edge of the relation.
        """
        return Negatives(_scalars.real(ratio, "ratio"), (src_weights, dst_weights), filtered)

    @staticmethod
    def triplet(
        per_link: int = 1, *, dst_weights: Input | None = None, filtered: bool = False
    ) -> "Negatives":
        """Draws `per_link` destinations for each link, and keeps the link's source and cut-off.

        The negatives of one link are listed together. See `binary` for the other arguments.
        """
        return Negatives(_scalars.integer(per_link, "per_link"), (None, dst_weights), filtered)

    def _checked(self) -> tuple[Any, ...]:
        return self._amount, *self._weights, self._filtered

    def __repr__(self) -> str:
        kind = "binary" if isinstance(self._amount, float) else "triplet"
        return f"Negatives.{kind}({self._amount}, filtered={self._filtered})"
