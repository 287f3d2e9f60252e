"""What the loaders of clusters, GraphSAINT, ShaDow and HGT share."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch_geometric.sampler import HeteroSamplerOutput, NodeSamplerInput

from .. import _inputs, _seeds
from .._batch import Batch
from .._epochs._inputs import as_index
from .._graph import Graph
from .._sampler_base import Sampler
from ._base import BaseLoader
from ._own_sampler import InducingSampler
from ._samples import Inputs
from ._source import AnyData, EdgeKey, Source, edge_stores, node_stores
from ._template import fields_of

# The private methods that subclasses of PyG's loaders override, and the attributes that those read.
HOOKS = ("_sample_nodes", "_collate", "__collate__", "_compute_norm", "__getitem__")
FIXED = (
    *("cluster_data", "num_steps", "sample_coverage", "walk_length", "node_norm", "edge_norm"),
    *("depth", "num_neighbors", "replace", "node_idx", "num_samples"),
)


class SubgraphLoader(BaseLoader):
    """A loader whose batches have all the edges among their nodes.

    Besides PyG's arguments, each takes `graph`, `seed`, `device`, `graph_memory`, `feature_cache`,
    `rank`, `world_size`, `share` and `transform`, which are those of `NeighborLoader`.
    """

    _SAMPLER, _SAMPLE = "node_sampler", "sample_from_nodes"

    def __setattr__(self, name: str, value: Any) -> None:
        if name in FIXED and vars(self).get(name, value) is not value:
            raise AttributeError(f"{name} cannot be changed: make another {type(self).__name__}")
        super().__setattr__(name, value)

    def _start(
        self,
        data: AnyData,
        inputs: Inputs,
        make_sampler: Callable[[Graph], Sampler],
        kind: Literal["induced", "shadow"] = "induced",
        /,
        *,
        graph: Graph | None = None,
        seed: int | None = None,
        device: Any = None,
        graph_memory: Literal["device", "host"] = "device",
        rank: int = 0,
        world_size: int = 1,
        share: Literal["padded", "exact"] = "padded",
        **kwargs: Any,
    ) -> None:
        for name in (name for name in HOOKS if hasattr(self, name)):
            raise TypeError(
                f"{type(self).__name__} defines {name}, which would never be called: change "
                "batches with transform, or derive it from PyG's class"
            )
        source = Source(data, graph, device, graph_memory)
        self.data = self._normalised = data
        self.node_sampler = InducingSampler(data, source, graph, make_sampler, kind)
        unset = dict.fromkeys(("transform", "transform_sampler_output", "filter_per_worker"))
        options: dict[str, Any] = unset | {"feature_cache": 0} | kwargs
        self._set_inputs(inputs, seed=seed, ranks=(rank, world_size, share), **options)


class CountedInputs:
    """Inputs that are just numbered: the parts of a partition, or the steps of an epoch."""

    edge_type: EdgeKey = None
    has_cutoffs = False
    fields: tuple[str, ...] = ()

    def __init__(self, count: int, identity: Any = None, *, counts_nodes: bool = False) -> None:
        """With `counts_nodes`, a batch has `num_nodes` even if `data` does not."""
        self._count, self._identity, self._counts_nodes = count, identity, counts_nodes

    def __len__(self) -> int:
        return self._count

    def identity(self) -> list[Any]:
        return [self._identity]

    def sampler_input(self) -> NodeSamplerInput:
        return NodeSamplerInput(None, torch.arange(self._count))

    def prepare_bidirectional(self) -> None:
        """Does nothing, because these loaders have no such option."""

    def seeds(self, source: Source, graph: Graph, chosen: Any) -> _seeds.Seeds:
        numbers = np.arange(self._count) if isinstance(chosen, slice) else as_index(chosen)
        return _seeds.plain(_inputs.ids(numbers, "parts", "int64"))

    def describe(self, sample: HeteroSamplerOutput, batch: Batch, positions: Tensor) -> None:
        sample.metadata = dict(sample.node), dict(sample.edge)

    def annotate(self, data: AnyData, metadata: Any) -> None:
        remove_ids(data, *metadata)
        for key, store in node_stores(data).items() if self._counts_nodes else ():
            fields_of(store)["num_nodes"] = len(metadata[0][key])


def remove_ids(data: AnyData, nodes: dict[Any, Tensor], edges: dict[Any, Tensor]) -> None:
    """Removes the `n_id` and `e_id` that the loader has added, where PyG's adds none."""
    for name, stores, ids in ("n_id", node_stores(data), nodes), ("e_id", edge_stores(data), edges):
        for key, store in stores.items():
            if fields_of(store).get(name) is ids[key]:
                del fields_of(store)[name]
