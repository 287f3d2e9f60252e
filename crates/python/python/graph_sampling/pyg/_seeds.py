"""The seed nodes of a `NeighborLoader`, and the attributes that describe them in a batch."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.sampler import HeteroSamplerOutput

from .. import _inputs, _scalars, _seeds, _times
from .._array import Array
from .._batch import Batch
from .._graph import Graph
from .._tensors import long, tensor
from ._source import AnyData, EdgeKey, Source, node_stores


def one_each(values: Any, name: str, count: int) -> Tensor | None:
    """Moves `values` to the CPU, and checks that they have a row for each of `count` inputs."""
    if values is None:
        return None
    rows = _scalars.instance(values, Tensor, name).cpu()
    if rows.shape[:1] != (count,):
        raise ValueError(f"{name} has the shape {tuple(rows.shape)}, but there are {count} inputs")
    return rows


def rows(values: Tensor | None, positions: Any) -> Tensor | None:
    return None if values is None else values[positions]


class Cutoffs:
    """A copy of the inputs' cut-off times, which are given as a tensor, an array or dates."""

    def __init__(self, times: Any, name: str, count: int) -> None:
        self._dates = _times.dates(times, name).copy() if _times.are_dates(times) else None
        if self._dates is not None:
            times = tensor(_times.seconds(self._dates, name))
        elif isinstance(times, np.ndarray):
            times = tensor(Array(_inputs.borrow(times, name)))
        shown = one_each(times, name, count)
        self.shown = None if shown is None else shown.detach().clone()
        """The times that batches show. A tensor cannot hold dates, so dates become seconds."""

    def exact(self, chosen: Any) -> Any:
        """The unrounded times of the inputs that `chosen` indexes, for the sampler."""
        if self._dates is None:
            return rows(self.shown, chosen)
        return self._dates[chosen.numpy() if isinstance(chosen, Tensor) else chosen]


class NodeInputs:
    """The `input_nodes` of a `NeighborLoader`, with their times and ids."""

    edge_type: EdgeKey = None
    fields: tuple[str, ...] = ("input_id", "seed_time", "batch_size")

    def __init__(self, data: AnyData, nodes: Any, times: Any, ids: Any, graph: Any) -> None:
        self._type: str | None = None
        if isinstance(data, HeteroData):
            named = (nodes, None) if isinstance(nodes, str) else nodes
            if not (
                isinstance(named, tuple | list) and len(named) == 2 and isinstance(named[0], str)
            ):
                raise TypeError("input_nodes must be a node type, or a tuple (node type, nodes)")
            self._type, nodes = named
        if graph is not None:
            count = graph.node_type(self._type).num_nodes
        elif self._type in node_stores(data):
            count = node_stores(data)[self._type].num_nodes or 0
        else:
            raise ValueError(f"input_nodes names the type {self._type!r}, which data does not have")

        allowed = _inputs.INTEGERS | {"bool"}
        given = torch.arange(count) if nodes is None else nodes
        array = Array(_inputs.flat(given, "input_nodes", allowed, "integers or bools")).numpy()
        is_mask = array.dtype == bool
        if is_mask and len(array) != count:
            raise ValueError(f"input_nodes is a mask of {len(array)}, but there are {count} nodes")
        self._nodes = long(array.nonzero()[0] if is_mask else array.copy())
        self._times = Cutoffs(times, "input_time", len(self))
        self.has_cutoffs = times is not None
        # For a mask, PyG gives positions in the mask.
        self._ids = one_each(self._nodes if is_mask and ids is None else ids, "input_id", len(self))

    def __len__(self) -> int:
        return len(self._nodes)

    def identity(self) -> list[Any]:
        return [self._type, self._nodes, self._times.exact(slice(None))]

    def prepare_bidirectional(self) -> None:
        """Does nothing, because seed nodes exclude no edges."""

    def seeds(self, source: Source, graph: Graph, chosen: Any) -> _seeds.Seeds:
        nodes = self._nodes[chosen]
        seeds = nodes if self._type is None else {source.node_types[self._type]: nodes}
        return _seeds.nodes(graph, seeds, cutoffs=self._times.exact(chosen))

    def describe(self, sample: HeteroSamplerOutput, batch: Batch, positions: Tensor) -> None:
        ids = positions if self._ids is None else self._ids[positions]
        sample.metadata = ids, rows(self._times.shown, positions)

    def annotate(self, data: AnyData, metadata: Any) -> None:
        store = node_stores(data)[self._type]
        store.input_id, store.seed_time = metadata
        store.batch_size = len(store.input_id)
