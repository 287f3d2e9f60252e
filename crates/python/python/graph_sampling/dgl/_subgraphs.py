"""DGL's samplers whose batches are induced subgraphs: GraphSAINT, ShaDow and Cluster-GCN."""

import os
import pickle
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import dgl
import torch
from dgl.dataloading.base import set_edge_lazy_features, set_node_lazy_features
from torch import Tensor

from .. import _inputs, _scalars, _seeds
from .._batch import Batch
from .._epochs._draws import draw
from .._subgraph_samplers import ClusterSampler, SaintSampler
from .._tensors import host_ids
from ._blocks import subgraph_of
from ._graph_copy import GraphCopies, in_worker
from ._sampler import neighborhoods
from ._walks import ensure_one_edge_type


class SubgraphSampler(dgl.dataloading.Sampler):  # type: ignore[misc]
    def __init__(self, output_device: Any) -> None:
        super().__init__()
        self.output_device, self._copies = output_device, GraphCopies()

    def _subgraph(self, g: Any, batch: Batch, node_features: Any, edge_features: Any) -> Any:
        subgraph = subgraph_of(g, batch)
        if self.output_device is not None:
            subgraph = subgraph.to(self.output_device)
        set_node_lazy_features(subgraph, node_features or [])
        set_edge_lazy_features(subgraph, edge_features or [])
        return subgraph


class SAINTSampler(SubgraphSampler):
    """`dgl.dataloading.SAINTSampler`. Its random numbers come from torch.

    Args:
        mode: `"node"`, `"edge"` or `"walk"`.
        budget: The number of draws. For walks it is that and their number of steps.
        cache: Has no effect, because no table of probabilities is needed.
        prefetch_ndata: Node features that the `DataLoader` is to prefetch.
        prefetch_edata: Edge features that it is to prefetch.
        output_device: Where to move the subgraph.
    """

    def __init__(
        self,
        mode: str,
        budget: int | Sequence[int],
        cache: bool = True,
        prefetch_ndata: Any = None,
        prefetch_edata: Any = None,
        output_device: Any = "cpu",
    ) -> None:
        super().__init__(output_device)
        self._mode = _scalars.choice(mode, "mode", "node", "edge", "walk")
        self.budget, self.cache = budget, cache
        self.prefetch_ndata, self.prefetch_edata = prefetch_ndata or [], prefetch_edata or []

    def prepare(self, g: Any) -> None:
        """Copies the edges of `g` now, so that worker processes share the copy."""
        self._sampler(g)

    def sample(self, g: Any, indices: Any) -> Any:
        """A subgraph with `dgl.NID` and `dgl.EID`. As in DGL, `indices` is ignored."""
        batch = self._sampler(g)._sample(_seeds.plain(1), draw(None), 0, one_thread=in_worker())
        return self._subgraph(g, batch, self.prefetch_ndata, self.prefetch_edata)

    def _sampler(self, g: Any) -> SaintSampler:
        if self._mode == "walk":
            ensure_one_edge_type(g, "the walk mode")
            draws, length = _scalars.integers(self.budget, "budget", 2)
        else:
            draws, length = _scalars.integer(self.budget, "budget", least=1), None
        return self._copies.of(g).sampler(SaintSampler, self._mode, draws, walk_length=length)


class ShaDowKHopSampler(SubgraphSampler):
    """`dgl.dataloading.ShaDowKHopSampler`, which gives one subgraph for all the seeds.

    The arguments are those of `NeighborSampler`. An edge whose `prob` is 0 is not in the subgraph.
    """

    def __init__(
        self,
        fanouts: Sequence[int | Mapping[Any, int]],
        replace: bool = False,
        prob: str | None = None,
        prefetch_node_feats: Any = None,
        prefetch_edge_feats: Any = None,
        output_device: Any = None,
    ) -> None:
        super().__init__(output_device)
        self.fanouts, self.replace = _scalars.items(fanouts, "fanouts"), replace
        self.prob = _scalars.optional(prob, str, "prob")
        self.prefetch_node_feats, self.prefetch_edge_feats = (
            prefetch_node_feats,
            prefetch_edge_feats,
        )

    def prepare(self, g: Any) -> None:
        """Copies the edges and weights of `g` now, so that worker processes share the copy."""
        self._copies.of(g).update(g, self.prob, None)

    def sample(self, g: Any, seed_nodes: Any, exclude_eids: Any = None) -> tuple[Any, Any, Any]:
        """The subgraph's nodes, which start with the seeds, the seeds, and the subgraph."""
        batch = neighborhoods(
            self._copies.of(g),
            g,
            (self.prob, None),
            self.fanouts,
            draw(None),
            seed_nodes=seed_nodes,
            exclude_eids=exclude_eids,
            replace=bool(self.replace),
            layout="blocks",
            subgraph="induced",
        )
        subgraph = self._subgraph(g, batch, self.prefetch_node_feats, self.prefetch_edge_feats)
        return subgraph.ndata[dgl.NID], seed_nodes, subgraph


class ClusterGCNSampler(SubgraphSampler):
    """`dgl.dataloading.ClusterGCNSampler`, for a given partition or one from DGL's METIS.

    Args:
        g: A graph with one node type.
        k: The number of parts.
        cache_path: Where METIS's result is kept. It is reused only for the same graph and options.
        balance_ntypes: For `dgl.metis_partition_assignment`.
        balance_edges: For the same.
        mode: For the same.
        prefetch_ndata: Node features that the `DataLoader` is to prefetch.
        prefetch_edata: Edge features that it is to prefetch.
        output_device: Where to move the subgraph.
        partition: The part of each node, in place of METIS's and of the cache.
    """

    def __init__(
        self,
        g: Any,
        k: int,
        cache_path: str = "cluster_gcn.pkl",
        balance_ntypes: Tensor | None = None,
        balance_edges: bool = False,
        mode: str = "k-way",
        prefetch_ndata: Any = None,
        prefetch_edata: Any = None,
        output_device: Any = None,
        *,
        partition: Any = None,
    ) -> None:
        super().__init__(output_device)
        self.prefetch_ndata, self.prefetch_edata = prefetch_ndata or [], prefetch_edata or []
        graph, k = self._copies.of(g).graph, _scalars.integer(k, "k", least=1)
        if partition is None:
            options = {
                "balance_ntypes": balance_ntypes,
                "balance_edges": balance_edges,
                "mode": mode,
            }
            plain = [it.tolist() if isinstance(it, Tensor) else it for it in options.values()]
            purpose = [graph._native.fingerprint(), k, *plain]
            path = Path(_scalars.path(cache_path))
            if (partition := _read_cache(path, purpose, k, graph.num_nodes)) is None:
                try:
                    partition = dgl.metis_partition_assignment(g, k, **options)
                except dgl.DGLError as error:
                    raise RuntimeError(
                        "DGL's METIS has failed, as it always does in conda-forge's build: pass "
                        "partition=, with the part of each node"
                    ) from error
                _write_cache(path, _grouped(partition, k), purpose)
        parts = torch.from_numpy(host_ids(partition, "partition"))
        self._sampler = ClusterSampler(graph, parts, k)
        self.partition_offset, self.partition_node_ids = _grouped(parts, k)

    def sample(self, g: Any, partition_ids: Any) -> Any:
        """The subgraph of these parts, with `dgl.NID` and `dgl.EID`."""
        if (graph := self._copies.of(g).graph) is not self._sampler.graph:
            self._sampler = self._sampler._with_options(graph)
        parts = _seeds.plain(_inputs.ids(partition_ids, "partition_ids", "int64"))
        batch = self._sampler._sample(parts, 0, 0, one_thread=in_worker())
        return self._subgraph(g, batch, self.prefetch_ndata, self.prefetch_edata)


def _grouped(partition: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Where each part starts among the nodes sorted by part, and those nodes."""
    parts, nodes = partition.cpu().long().sort(stable=True)
    return torch.searchsorted(parts, torch.arange(k + 1)), nodes


def _read_cache(path: Path, purpose: list[Any], k: int, count: int) -> Tensor | None:
    """The file is DGL's pickle, followed by one that says what it was made for."""
    if not path.exists() or not path.stat().st_size:
        return None
    with path.open("rb") as file:
        offsets, nodes = map(torch.as_tensor, pickle.load(file))
        if not file.peek(1):
            warnings.warn(
                f"{path} does not say which graph it is for, and is trusted", stacklevel=3
            )
        elif pickle.load(file) != purpose:
            return None
    if len(offsets) != k + 1 or not nodes.sort().values.equal(torch.arange(count)):
        raise ValueError(
            f"{path} does not cut {count} nodes into {k} parts: choose another cache_path"
        )
    return torch.repeat_interleave(offsets.diff())[nodes.argsort()]


def _write_cache(path: Path, grouped: tuple[Tensor, Tensor], purpose: list[Any]) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        partial = Path(scratch, path.name)
        partial.write_bytes(pickle.dumps(grouped) + pickle.dumps(purpose))
        os.replace(partial, path)
