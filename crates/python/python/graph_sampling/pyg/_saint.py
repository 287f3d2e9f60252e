"""The drop-in replacements for PyG's GraphSAINT samplers."""

import math
import sys
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch_geometric.data import Data

from .. import _scalars
from .._graph import Graph
from .._saved import Arrays, saved
from .._subgraph_samplers import SaintSampler
from ._subgraph_loader import CountedInputs, SubgraphLoader


class GraphSAINTSampler(SubgraphLoader):
    """What the three modes share. `GraphSAINTNodeSampler` describes the arguments."""

    _MODE: ClassVar[Literal["node", "edge", "walk"]]
    walk_length: int | None = None

    def __init__(
        self,
        data: Data,
        batch_size: int,
        num_steps: int = 1,
        sample_coverage: float = 0,
        save_dir: str | None = None,
        log: bool = True,
        **kwargs: Any,
    ) -> None:
        _scalars.instance(data, Data, "data")
        self.sample_coverage = math.ceil(_scalars.real(sample_coverage, "sample_coverage"))
        self.num_steps = _scalars.integer(num_steps, "num_steps", least=int(sample_coverage > 0))
        for name in ("node_norm", "edge_norm") if sample_coverage > 0 else ():
            if name in data:
                raise ValueError(f"data has {name}, which sample_coverage would set: remove one")
        self.save_dir, self.log = save_dir, log
        draws, seed = _scalars.integer(batch_size, "batch_size", least=1), kwargs.get("seed") or 0

        def make(graph: Graph) -> SaintSampler:
            sampler = SaintSampler(
                graph, self._MODE, draws, walk_length=self.walk_length, seed=seed
            )
            return self._with_norms(sampler) if self.sample_coverage > 0 else sampler

        self._start(data, CountedInputs(self.num_steps, counts_nodes=True), make, **kwargs)

    def _with_norms(self, sampler: SaintSampler) -> SaintSampler:
        def estimate() -> Arrays:
            if self.log:
                print("Estimating GraphSAINT's norms", file=sys.stderr)
            graph = sampler.with_norms(*sizes).graph
            return [
                np.array(graph.node_features("node_norm")),
                np.array(graph.edge_features("edge_norm")),
            ]

        sizes, graph = (self.sample_coverage, self.num_steps), sampler.graph
        norms = saved(self.save_dir, "saint-norms", graph, (sampler._options, sizes), estimate)
        self.node_norm, self.edge_norm = map(torch.from_numpy, norms)
        graph = graph.with_node_features("node_norm", self.node_norm)
        return sampler._with_options(graph.with_edge_features("edge_norm", self.edge_norm))


class GraphSAINTNodeSampler(GraphSAINTSampler):
    """PyG's loader of this name, whose draws are nodes in proportion to their out-degree.

    Args:
        data: A `Data`.
        batch_size: The number of draws in a batch.
        num_steps: The number of batches in an epoch, over all ranks together.
        sample_coverage: If above 0, batches have `node_norm` and `edge_norm`. Those are estimated
            from batches that together have this many times the graph's nodes.
        save_dir: A folder in which to keep the norms, for runs with the same graph and options.
        log: Whether to say on stderr that the norms are being estimated.
        **kwargs: `DataLoader`'s arguments, and `NeighborLoader`'s `graph`, `seed`, `device`,
            `graph_memory`, `feature_cache`, `rank`, `world_size` and `share`.
    """

    _MODE = "node"


class GraphSAINTEdgeSampler(GraphSAINTSampler):
    """As `GraphSAINTNodeSampler`, but a draw is an edge, which is likelier between low degrees."""

    _MODE = "edge"


class GraphSAINTRandomWalkSampler(GraphSAINTSampler):
    """As `GraphSAINTNodeSampler`, but a draw is a walk of `walk_length` steps from any node."""

    _MODE = "walk"

    def __init__(
        self,
        data: Data,
        batch_size: int,
        walk_length: int,
        num_steps: int = 1,
        sample_coverage: float = 0,
        save_dir: str | None = None,
        log: bool = True,
        **kwargs: Any,
    ) -> None:
        self.walk_length = walk_length
        super().__init__(data, batch_size, num_steps, sample_coverage, save_dir, log, **kwargs)
