"""Chooses the lengths to which batches are padded.

Trial batches give the usual shape. Above it is a ladder of larger ones, and a batch takes the
lowest that holds it. So a batch's shape does not depend on the batches before it.
"""

import itertools
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from .._graph import Graph
from ._batch import TypedLayerBatch
from ._convert import Rows

# Each shape is this much larger than the one below it.
GROWTH = 1.5
# The usual shape exceeds the largest trial by this many standard deviations, and a few entries.
DEVIATIONS, EXTRA = 3, 16
# A spare row takes at most this many spare edges, or twice a real row's mean if that is more.
SPARE_DEGREE = 64
# Even when all real rows are used, there are spare rows for this fraction of a layer's edges.
SPARE_EDGES = 0.25


class Shape(NamedTuple):
    """The lengths of a batch's tensors."""

    rows: Rows
    edges: list[dict[str, int]]
    """Each layer's number of edges, by relation."""
    links: dict[str, int]
    """The numbers of `"pairs"` and `"negatives"`."""

    @staticmethod
    def of(batch: TypedLayerBatch, rows: Rows) -> "Shape":
        edges = [{name: len(it.sources) for name, it in layer.items()} for layer in batch.layers]
        fields = {"pairs": batch.pairs, "negatives": batch.negatives}
        links = {name: it.shape[1] for name, field in fields.items() for it in field.values()}
        return Shape(rows, edges, links)

    def parts(self) -> list[dict[str, int]]:
        return [*self.rows, *self.edges, self.links]

    def with_parts(self, parts: list[dict[str, int]]) -> "Shape":
        return Shape(parts[: len(self.rows)], parts[len(self.rows) : -1], parts[-1])


class Shapes:
    """The ladder of shapes for batches like `trials`."""

    def __init__(self, graph: Graph, trials: Sequence[Shape]) -> None:
        self._destinations = {each.name: each.dst_type for each in graph.relations}
        parts = zip(*(trial.parts() for trial in trials), strict=True)
        self._usual = usual = trials[0].with_parts(
            [{key: _capacity([it[key] for it in same]) for key in same[0]} for same in parts]
        )
        # If each link has this many negatives, a model may view them as a row for each.
        ratios = {it.links.get("negatives", 0) / max(it.links.get("pairs", 0), 1) for it in trials}
        self._per_link = int(max(ratios)) if ratios == {int(max(ratios))} else 0
        self._spare_degrees = [
            {
                name: max(SPARE_DEGREE, math.ceil(2 * count / rows[self._destinations[name]]))
                for name, count in edges.items()
            }
            for rows, edges in zip(usual.rows[1:], usual.edges, strict=True)
        ]

    def holding(self, batch: Shape) -> Shape:
        """The smallest shape that holds `batch`."""
        return next(it for it in map(self._rung, itertools.count()) if self._holds(it, batch))

    def _rung(self, number: int) -> Shape:
        factor = GROWTH**number
        shape = self._usual.with_parts(
            [{key: math.ceil(n * factor) for key, n in it.items()} for it in self._usual.parts()]
        )
        if self._per_link:
            shape.links["negatives"] = self._per_link * shape.links["pairs"]
        for layer in reversed(range(len(shape.edges))):
            before, after = shape.rows[layer : layer + 2]
            spare = dict.fromkeys(after, 0)
            for name, count in shape.edges[layer].items():
                needed = math.ceil(SPARE_EDGES * count / self._spare_degrees[layer][name])
                spare[self._destinations[name]] = max(spare[self._destinations[name]], needed)
            for node_type in after:
                after[node_type] += spare[node_type]
                # A layer's output has the first rows of its input.
                before[node_type] = max(before[node_type], after[node_type])
        return shape

    def _holds(self, shape: Shape, batch: Shape) -> bool:
        spare = shape.with_parts(
            [
                {key: room[key] - count for key, count in used.items()}
                for room, used in zip(shape.parts(), batch.parts(), strict=True)
            ]
        )
        return all(count >= 0 for part in spare.parts() for count in part.values()) and all(
            count <= degrees[name] * rows[self._destinations[name]]
            for rows, edges, degrees in zip(
                spare.rows[1:], spare.edges, self._spare_degrees, strict=True
            )
            for name, count in edges.items()
        )


def _capacity(counts: list[int]) -> int:
    return max(counts) + math.ceil(DEVIATIONS * statistics.pstdev(counts)) + EXTRA
