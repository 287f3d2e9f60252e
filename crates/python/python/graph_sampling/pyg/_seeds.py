"""The seed nodes of a `NeighborLoader`, and the attributes that describe them in a batch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.sampler import HeteroSamplerOutput, NodeSamplerInput

from .. import _inputs, _scalars, _seeds, _times
from .._array import Array
from .._batch import Batch
from .._graph import Graph
from .._tensors import tensor
from ._source import AnyData, EdgeKey, NodeKey, Source, node_stores
from ._template import fields_of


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
            return None if self.shown is None else _flat(self.shown[chosen])
        return self._dates[_index(chosen)]


class NodeInputs:
    """The `input_nodes` of a `NeighborLoader`, with their times and ids.

    The seeds of several node types are listed end to end.
    """

    edge_type: EdgeKey = None
    fields: tuple[str, ...] = ("input_id", "seed_time", "batch_size")

    def __init__(self, data: AnyData, nodes: Any, times: Any, ids: Any, graph: Any) -> None:
        self.has_cutoffs = times is not None
        self._type: NodeKey = None
        # For seeds that are listed by type: each type's number of seeds, and each seed's type.
        self._counts: dict[str, int] = {}
        self._types = np.empty(0, np.uint32)
        if isinstance(data, HeteroData) and isinstance(nodes, Mapping):
            self._join(data, nodes, times, ids, graph)
            return
        if isinstance(data, HeteroData):
            named = (nodes, None) if isinstance(nodes, str) else nodes
            if not (
                isinstance(named, tuple | list) and len(named) == 2 and isinstance(named[0], str)
            ):
                raise TypeError(
                    "input_nodes must be a node type, a tuple (node type, nodes), or a dict from "
                    "node types to nodes"
                )
            self._type, nodes = named
        self._nodes, self._ids = _listed(nodes, ids, _num_nodes(data, self._type, graph))
        self._times = Cutoffs(times, "input_time", len(self))

    def _join(self, data: AnyData, nodes: Any, times: Any, ids: Any, graph: Any) -> None:
        if not nodes or not all(isinstance(key, str) for key in nodes):
            raise TypeError("input_nodes must have one or more node types as its keys")
        for name, given in ("input_time", times), ("input_id", ids):
            if given is not None and not (isinstance(given, Mapping) and set(given) == set(nodes)):
                raise ValueError(f"{name} must be a dict with the same keys as input_nodes")
        lists, all_ids, all_times = [], [], []
        for key, given in nodes.items():
            listed, own = _listed(given, ids and ids[key], _num_nodes(data, key, graph))
            self._counts[key] = len(listed)
            lists.append(listed)
            all_ids.append(torch.arange(len(listed)) if own is None else own)
            if times is not None:
                cutoffs = Cutoffs(times[key], f"input_time[{key!r}]", len(listed))
                all_times.append(cutoffs.exact(slice(None)))
        self._nodes, self._ids = np.concatenate(lists), _joined(all_ids, "input_id")
        self._types = np.arange(len(lists), dtype=np.uint32).repeat([*self._counts.values()])
        self._times = Cutoffs(times and _joined(all_times, "input_time"), "input_time", len(self))

    def __len__(self) -> int:
        return len(self._nodes)

    def identity(self) -> list[Any]:
        return [self._counts or self._type, self._nodes, self._times.exact(slice(None))]

    def sampler_input(self) -> NodeSamplerInput:
        """All the inputs, as PyG's samplers take them."""
        if self._counts:
            raise ValueError("PyG's NodeSamplerInput cannot hold seeds that are listed by type")
        return NodeSamplerInput(self._ids, tensor(self._nodes), self._times.shown, self._type)

    def prepare_bidirectional(self) -> None:
        """Does nothing, because seed nodes exclude no edges."""

    def seeds(self, source: Source, graph: Graph, chosen: Any) -> _seeds.Seeds:
        index, cutoffs = _index(chosen), self._times.exact(chosen)
        nodes = self._nodes[index]
        if isinstance(chosen, slice) and not self._counts:
            # Only the user's whole list can be a mask by mistake.
            seeds = nodes if self._type is None else {source.node_types[self._type]: nodes}
            return _seeds.nodes(graph, seeds, cutoffs=cutoffs)
        names = [source.node_types[key] for key in self._counts or [self._type]]
        types = self._types[index] if self._counts else None
        return _seeds.picked_nodes(graph, names, types, nodes, cutoffs)

    def describe(self, sample: HeteroSamplerOutput, batch: Batch, positions: Tensor) -> None:
        if not self._counts:
            sample.metadata = self._described(positions)
            return
        types, ids, times = self._types[positions.numpy()], {}, {}
        for number, key in enumerate(self._counts):
            ids[key], times[key] = self._described(positions[tensor(types == number)])
        sample.metadata = ids, times

    def _described(self, positions: Tensor) -> tuple[Tensor, Tensor | None]:
        ids = positions if self._ids is None else self._ids[positions]
        return ids, rows(self._times.shown, positions)

    def annotate(self, data: AnyData, metadata: Any) -> None:
        stores, (ids, times) = node_stores(data), metadata[:2]
        if not self._counts:
            ids, times = {self._type: ids}, {self._type: times}
        for key, own in ids.items():
            fields = fields_of(stores[key])
            fields["input_id"], fields["batch_size"] = own, own.shape[0]
            if times[key] is not None:
                fields["seed_time"] = times[key]


def _num_nodes(data: AnyData, key: NodeKey, graph: Graph | None) -> int:
    if graph is not None:
        return graph.node_type(key).num_nodes
    if (store := node_stores(data).get(key)) is None:
        raise ValueError(f"input_nodes names the type {key!r}, which data does not have")
    return store.num_nodes or 0


def _listed(nodes: Any, ids: Any, count: int) -> tuple[NDArray[np.int64], Tensor | None]:
    """A copy of the seeds among `count` nodes, as ids, and the `input_id` of each."""
    if nodes is None:
        return np.arange(count), one_each(ids, "input_id", count)
    given = _flat(nodes if isinstance(nodes, Tensor) else _inputs.borrow(nodes, "input_nodes"))
    allowed = _inputs.INTEGERS | {"bool"}
    array = Array(_inputs.flat(given, "input_nodes", allowed, "integers or bools")).numpy()
    if array.dtype != bool:
        return array.astype(np.int64), one_each(ids, "input_id", len(array))
    if len(array) != count:
        raise ValueError(f"input_nodes is a mask of {len(array)}, but there are {count} nodes")
    # For a mask, PyG gives positions in the mask.
    listed = array.nonzero()[0]
    return listed, one_each(tensor(listed) if ids is None else ids, "input_id", len(listed))


def _flat(values: Any) -> Any:
    """Turns a column, such as `nonzero` gives, into a list."""
    if tuple(values.shape[1:]) != (1,):
        return values
    return (values if isinstance(values, Tensor) else Array(values).numpy())[:, 0]


def _index(chosen: Any) -> Any:
    return chosen.numpy() if isinstance(chosen, Tensor) else chosen


def _joined(parts: list[Any], name: str) -> Any:
    """Concatenates tensors or dates. Converting one to the type of another could round it."""
    if any(part is None for part in parts) or len({(it.dtype, it.shape[1:]) for it in parts}) > 1:
        raise TypeError(f"{name} must hold the same type of values for every node type")
    return torch.cat(parts) if isinstance(parts[0], Tensor) else np.concatenate(parts)
