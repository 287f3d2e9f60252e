"""Pickles the native results whose parts are made on demand, by recording all of those parts."""

import copyreg
from collections.abc import Iterable
from functools import partial
from typing import Any

from . import _native

Call = tuple[Any, ...]
"""The name of a method, and its arguments."""


class Recorded:
    """Stands in for a native object, with its `attributes` and the outcomes of its `calls`."""

    def __init__(self, native: Any, attributes: Iterable[str], calls: Iterable[Call]) -> None:
        self._outcomes: dict[Call, Any] = {}
        for name in attributes:
            setattr(self, name, getattr(native, name))
        for call in calls:
            try:
                self._outcomes[call] = getattr(native, call[0])(*call[1:])
            except ValueError as error:
                self._outcomes[call] = error.with_traceback(None)

    def __getattr__(self, method: str) -> Any:
        if method.startswith("_"):
            raise AttributeError(method)
        return partial(self._replay, method)

    def _replay(self, *call: Any) -> Any:
        if call not in self._outcomes:
            raise ValueError(f"there are no {call[0].replace('_', ' ')} for {call[-1]!r}")
        if isinstance(outcome := self._outcomes[call], ValueError):
            raise ValueError(*outcome.args)
        return outcome


def _batch(batch: _native.Batch) -> Recorded:
    calls: list[Call] = [("inputs",), ("labels",), ("pairs",), ("cutoffs",)]
    of_nodes, of_edges = batch.table_names()
    for number, tables in enumerate(of_nodes):
        calls += [("nodes", number), ("seeds", number)]
        calls += [("node_features", number, name) for name in tables]
    for number, tables in enumerate(of_edges):
        calls += [("edges", number), ("edge_times", number), ("reduced", number)]
        calls += [("edge_features", number, name) for name in tables]
        for hop in range(batch.edges(number)[3]):
            calls += [(method, number, hop) for method in ("block", "edge_range", "offsets")]
    return Recorded(batch, ["sizes"], calls)


def _graph_batch(batch: _native.GraphBatch) -> Recorded:
    calls = [("graph_numbers", number) for number in range(len(batch.node_offsets))]
    return Recorded(batch, ["node_offsets", "edge_offsets"], calls)


def _same(recorded: Recorded) -> Recorded:
    return recorded


copyreg.pickle(_native.Batch, lambda it: (_same, (_batch(it),)))  # type: ignore[arg-type, return-value]
copyreg.pickle(_native.GraphBatch, lambda it: (_same, (_graph_batch(it),)))  # type: ignore[arg-type, return-value]
