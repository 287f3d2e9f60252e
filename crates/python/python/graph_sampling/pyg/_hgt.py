"""The drop-in replacement for PyG's `HGTLoader`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from torch_geometric.data import HeteroData

from .. import _scalars
from .._subgraph_samplers import HgtSampler
from . import _source
from ._neighbor_sampler import flag
from ._seeds import NodeInputs
from ._subgraph_loader import SubgraphLoader


class HGTLoader(SubgraphLoader):
    """PyG's loader of this name, whose batches have a given number of nodes of each type.

    Args:
        data: A `HeteroData`, or a `FeatureStore` and a `GraphStore`.
        num_samples: The number of nodes of each type for each hop, or such a list for each type.
        input_nodes: A node type, or a tuple (node type, nodes).
        is_sorted: Has no effect.
        transform: As in `NeighborLoader`.
        transform_sampler_output: As in `NeighborLoader`.
        filter_per_worker: As in `NeighborLoader`.
        **kwargs: `DataLoader`'s arguments, and `NeighborLoader`'s `graph`, `seed`, `device`,
            `graph_memory`, `feature_cache`, `rank`, `world_size` and `share`.
    """

    def __init__(
        self,
        data: Any,
        num_samples: list[int] | dict[str, list[int]],
        input_nodes: Any,
        is_sorted: bool = False,
        transform: Callable[[Any], Any] | None = None,
        transform_sampler_output: Callable[[Any], Any] | None = None,
        filter_per_worker: bool | None = None,
        **kwargs: Any,
    ) -> None:
        flag(is_sorted, "is_sorted")
        graph = kwargs.get("graph")
        data = _source.normalised(data, graph, kwargs.pop("custom_cls", None))
        _scalars.instance(data, HeteroData, "data")
        if not isinstance(num_samples, Mapping):
            _scalars.integers(num_samples, "num_samples")
        self.num_samples, self.input_nodes = num_samples, input_nodes
        self._start(
            data,
            NodeInputs(data, input_nodes, None, kwargs.pop("input_id", None), graph),
            partial(HgtSampler, counts=num_samples),
            transform=transform,
            transform_sampler_output=transform_sampler_output,
            filter_per_worker=filter_per_worker,
            **kwargs,
        )
