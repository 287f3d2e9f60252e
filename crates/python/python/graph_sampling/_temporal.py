"""The options for temporal sampling."""

from dataclasses import dataclass
from typing import Any

from . import _scalars, _times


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
