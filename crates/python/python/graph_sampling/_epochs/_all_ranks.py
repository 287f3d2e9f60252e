"""Shares the errors of a loader's constructor among the ranks of a sharded graph."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from typing import ParamSpec

from .._graph import Graph

P = ParamSpec("P")


def on_all_ranks(init: Callable[P, None]) -> Callable[P, None]:
    """Makes the constructor fail on every rank if it does on one."""

    @wraps(init)
    def checked(*args: P.args, **kwargs: P.kwargs) -> None:
        of_sampler = getattr(kwargs.get("neighbor_sampler"), "_given_graph", None)
        graphs = [it for it in (*args, kwargs.get("graph"), of_sampler) if isinstance(it, Graph)]
        with graphs[0]._on_all_ranks() if graphs else nullcontext():
            init(*args, **kwargs)

    return checked
