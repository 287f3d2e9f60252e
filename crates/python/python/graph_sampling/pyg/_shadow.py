"""The drop-in replacement for PyG's `ShaDowKHopSampler`."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch_geometric import data as pyg_data
from torch_geometric.sampler import HeteroSamplerOutput

from .. import _scalars
from .._batch import Batch
from .._sampler import NeighborSampler
from ._neighbor_sampler import flag
from ._seeds import NodeInputs
from ._source import AnyData
from ._subgraph_loader import SubgraphLoader, remove_ids
from ._template import fields_of


class ShaDowKHopSampler(SubgraphLoader):
    """PyG's loader of this name, which gives each seed its own subgraph with all edges inside it.

    A batch is PyG's `Batch`. Its nodes are grouped by seed and ascend, `root_n_id` has the seeds'
    positions, and `y` has only their rows.

    Args:
        data: A `Data`. The loader keeps a shallow copy of it, as in PyG.
        depth: The number of hops.
        num_neighbors: The fanout of each hop. -1 takes all neighbours.
        node_idx: The seeds as ids or a mask, or None for all nodes.
        replace: Whether an edge may be picked again.
        **kwargs: `DataLoader`'s arguments, and `NeighborLoader`'s `graph`, `seed`, `device`,
            `graph_memory`, `feature_cache`, `rank`, `world_size` and `share`.
    """

    def __init__(
        self,
        data: pyg_data.Data,
        depth: int,
        num_neighbors: int,
        node_idx: Tensor | None = None,
        replace: bool = False,
        **kwargs: Any,
    ) -> None:
        self.depth = _scalars.integer(depth, "depth", most=2**16)
        self.num_neighbors = _scalars.fanout(num_neighbors, "num_neighbors")
        self.node_idx, self.replace = node_idx, flag(replace, "replace")
        fields = _scalars.instance(data, pyg_data.Data, "data").to_dict()
        copy = pyg_data.Batch(
            **{key: it for key, it in fields.items() if key not in ("batch", "ptr")}
        )
        inputs = ShadowInputs(copy, node_idx, kwargs.get("graph"))
        options: dict[str, Any] = {"replace": self.replace, "subgraph": "induced", "disjoint": True}
        make = partial(NeighborSampler, fanouts=[self.num_neighbors] * self.depth, **options)
        self._start(copy, inputs, make, "shadow", **kwargs)


class ShadowInputs(NodeInputs):
    fields: tuple[str, ...] = ("ptr", "root_n_id")

    def __init__(self, data: AnyData, nodes: Any, graph: Any) -> None:
        super().__init__(data, nodes, None, None, graph)
        has_table = graph is not None and "y" in graph.node_type().feature_tables
        self._has_labels = has_table or ("y" in data and data.is_node_attr("y"))

    def describe(self, sample: HeteroSamplerOutput, batch: Batch, positions: Tensor) -> None:
        sample.metadata = sample.metadata[: batch.num_seeds], dict(sample.node), dict(sample.edge)

    def annotate(self, data: AnyData, metadata: Any) -> None:
        roots, fields = metadata[0], fields_of(data.stores[0])
        remove_ids(data, *metadata[1:])
        seeds = torch.arange(len(roots) + 1, device=roots.device)
        fields["root_n_id"], fields["ptr"] = roots, torch.searchsorted(fields["batch"], seeds)
        if self._has_labels and isinstance(labels := fields.get("y"), Tensor):
            fields["y"] = labels[roots.to(labels.device)]
