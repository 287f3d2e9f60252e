"""The drop-in replacements for PyG's `ClusterData` and `ClusterLoader`."""

import sys
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch_geometric import loader
from torch_geometric.data import Data
from torch_geometric.utils import remove_self_loops, to_undirected

from .. import _scalars
from .._graph import Graph
from .._saved import saved
from .._subgraph_samplers import ClusterSampler
from .._tensors import host_ids
from ._edges import expanded
from ._subgraph_loader import CountedInputs, SubgraphLoader


class ClusterData(loader.ClusterData):  # type: ignore[misc, unused-ignore]
    """`torch_geometric.loader.ClusterData`, for a given partition or one from `pymetis`.

    Args:
        data: A `Data` with an `edge_index`. As in PyG, it is copied in the order of the parts.
        num_parts: The number of parts. With `partition`, the default is its largest plus 1.
        recursive: Whether METIS bisects recursively.
        save_dir: A folder in which to keep METIS's result. It is reused only for the same graph.
        filename: What that file's name starts with.
        log: Whether to say on stderr that METIS is running.
        keep_inter_cluster_edges: As in PyG.
        sparse_format: As in PyG.
        partition: The part of each node. Without it, install `pymetis`.
    """

    num_parts: int

    def __init__(
        self,
        data: Data,
        num_parts: int | None = None,
        recursive: bool = False,
        save_dir: str | None = None,
        filename: str | None = None,
        log: bool = True,
        keep_inter_cluster_edges: bool = False,
        sparse_format: Literal["csr", "csc"] = "csr",
        *,
        partition: Any = None,
    ) -> None:
        if _scalars.instance(data, Data, "data").edge_index is None:
            raise ValueError("data has no edge_index")
        _scalars.choice(sparse_format, "sparse_format", "csr", "csc")
        # This checks the edges, which METIS and PyG would trust.
        graph = Graph.from_pyg(data)
        if partition is None:
            count = _scalars.integer(num_parts, "num_parts", least=1)
            run = partial(_metis, data, count, bool(recursive), log)
            (partition,) = saved(save_dir, filename or "metis", graph, (count, recursive), run)
        parts = host_ids(partition, "partition")
        num_parts = ClusterSampler(graph, parts, num_parts).num_parts
        self._parts = torch.from_numpy(parts)
        options = {"keep_inter_cluster_edges": keep_inter_cluster_edges, "log": False}
        super().__init__(data, num_parts, recursive, sparse_format=sparse_format, **options)

    def _metis(self, edge_index: Tensor, num_nodes: int) -> Tensor:
        return self._parts.to(edge_index.device)

    def _partition(self, edge_index: Tensor, cluster: Tensor) -> Any:
        # PyG's sort is not stable, so it is given a part for each node, which leaves it no choice.
        count = self.num_parts
        parts, order = cluster.sort(stable=True)
        self.num_parts = len(parts)
        partition = super()._partition(edge_index, order.argsort())
        partition.partptr = torch.searchsorted(parts, torch.arange(count + 1, device=parts.device))
        self.num_parts = count
        return partition


def _metis(data: Data, num_parts: int, recursive: bool, log: bool) -> list[NDArray[Any]]:
    try:
        import pymetis
    except ImportError:
        raise ImportError(
            "ClusterData needs partition=, or else METIS: pip install pymetis"
        ) from None
    if num_parts > (count := data.num_nodes):
        raise ValueError(f"num_parts is {num_parts}, but there are only {count} nodes")
    if log:
        print(f"METIS is cutting the graph into {num_parts} parts", file=sys.stderr)
    # METIS may crash unless the graph is symmetric and has neither loops nor parallel edges.
    rows, columns = to_undirected(remove_self_loops(data.edge_index.cpu())[0], num_nodes=count)
    offsets = torch.searchsorted(rows, torch.arange(count + 1))
    adjacency = pymetis.CSRAdjacency(offsets.numpy(), columns.long().numpy())
    return [np.asarray(pymetis.part_graph(num_parts, adjacency, recursive=recursive)[1])]


class ClusterLoader(SubgraphLoader):
    """`torch_geometric.loader.ClusterLoader`, sampled and gathered ahead on threads.

    Args:
        cluster_data: Our `ClusterData`, or PyG's.
        **kwargs: `DataLoader`'s arguments, and `NeighborLoader`'s `graph`, `seed`, `device`,
            `graph_memory`, `feature_cache`, `rank`, `world_size` and `share`.
    """

    def __init__(self, cluster_data: loader.ClusterData, **kwargs: Any) -> None:
        self.cluster_data = _scalars.instance(cluster_data, loader.ClusterData, "cluster_data")
        if "graph" in kwargs:
            raise TypeError("ClusterLoader takes no graph, since cluster_data renumbers the nodes")
        cut = cluster_data.partition
        ends = [expanded(cut.indptr).cpu(), cut.index.cpu()]
        parts, count = expanded(cut.partptr).cpu(), len(cluster_data)
        graph = Graph.from_edges(
            len(parts),
            *(ends if cut.sparse_format == "csr" else ends[::-1]),
            device=kwargs.get("device") or "cpu",
            id_dtype="int32" if len(parts) < 2**31 else "int64",
            graph_memory=kwargs.get("graph_memory", "device"),
        )
        make = partial(ClusterSampler, partition=parts, num_parts=count)
        inputs = CountedInputs(count, cut.partptr)
        self._start(cluster_data.data, inputs, make, graph=graph, **kwargs)
