"""The seed nodes of a `NeighborLoader`, and the attributes that describe them in a batch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.sampler import HeteroSamplerOutput, NodeSamplerInput

from .. import _seeds
from .._batch import Batch
from .._epochs._inputs import Cutoffs, as_index, listed_nodes, rows
from .._graph import Graph
from .._tensors import tensor
from ._source import AnyData, EdgeKey, NodeKey, Source, node_stores
from ._template import fields_of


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
        self._nodes, self._ids = listed_nodes(nodes, ids, _num_nodes(data, self._type, graph))
        self._times = Cutoffs(times, "input_time", len(self))

    def _join(self, data: AnyData, nodes: Any, times: Any, ids: Any, graph: Any) -> None:
        if not nodes or not all(isinstance(key, str) for key in nodes):
            raise TypeError("input_nodes must have one or more node types as its keys")
        for name, given in ("input_time", times), ("input_id", ids):
            if given is not None and not (isinstance(given, Mapping) and set(given) == set(nodes)):
                raise ValueError(f"{name} must be a dict with the same keys as input_nodes")
        lists, all_ids, all_times = [], [], []
        for key, given in nodes.items():
            listed, own = listed_nodes(given, ids and ids[key], _num_nodes(data, key, graph))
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
        index, cutoffs = as_index(chosen), self._times.exact(chosen)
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


def _joined(parts: list[Any], name: str) -> Any:
    """Concatenates tensors or dates. Converting one to the type of another could round it."""
    if any(part is None for part in parts) or len({(it.dtype, it.shape[1:]) for it in parts}) > 1:
        raise TypeError(f"{name} must hold the same type of values for every node type")
    return torch.cat(parts) if isinstance(parts[0], Tensor) else np.concatenate(parts)
