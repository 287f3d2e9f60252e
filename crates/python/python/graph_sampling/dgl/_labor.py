"""The drop-in replacement for DGL's `LaborSampler`."""

import random
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from .. import _sampler, _scalars
from ._sampler import NeighborSampler


class LaborSampler(NeighborSampler):
    """`dgl.dataloading.LaborSampler`, whose nodes tend to pick the same neighbours.

    It draws by LABOR-0, so its blocks have fewer nodes than those of `NeighborSampler`. A node gets
    exactly its fanout if it has that many edges, while in DGL the fanout is only the mean. The
    arguments that are not listed here are those of `NeighborSampler`.

    Args:
        prob: Must be None. With weights, DGL also returns corrections for the model to apply.
        importance_sampling: Must be 0, for the same reason.
        layer_dependency: Whether all layers prefer the same neighbours, which gives fewer nodes.
        batch_dependency: Must be 1, because every batch has its own random numbers.
    """

    def __init__(
        self,
        fanouts: Sequence[int | Mapping[Any, int]],
        edge_dir: str = "in",
        prob: str | None = None,
        importance_sampling: int = 0,
        layer_dependency: bool = False,
        batch_dependency: int = 1,
        prefetch_node_feats: Any = None,
        prefetch_labels: Any = None,
        prefetch_edge_feats: Any = None,
        output_device: Any = None,
    ) -> None:
        super().__init__(
            fanouts,
            edge_dir,
            prob,
            prefetch_node_feats=prefetch_node_feats,
            prefetch_labels=prefetch_labels,
            prefetch_edge_feats=prefetch_edge_feats,
            output_device=output_device,
        )
        if batch_dependency != 1:
            raise ValueError(
                f"batch_dependency is {batch_dependency!r}, but must be 1: "
                "every batch has its own random numbers"
            )
        self.importance_sampling, self.layer_dependency = importance_sampling, layer_dependency
        self._random: random.Random | None = None
        # This checks the options now, and not at the first batch.
        self._draw_options()

    def prepare(self, g: Any) -> None:
        """As in `NeighborSampler`, and it also makes LABOR's one pass over the edges."""
        super().prepare(g)
        _sampler.prepare_labor(self._copies.of(g).graph)

    def set_seed(self, random_seed: int | None = None) -> None:
        """Makes the later batches follow `random_seed`, or with None torch's generator again.

        In a worker process they also follow the seed that torch gives that worker.
        """
        if random_seed is None:
            self._random = None
        else:
            self._random = random.Random(_scalars.word(random_seed, "random_seed"))

    def _draw_options(self) -> dict[str, Any]:
        if self.prob is not None or self.importance_sampling:
            raise ValueError(
                "LaborSampler takes neither prob nor importance_sampling, because it does not "
                "compute DGL's edata['edge_weights']: for weights, use "
                "graph_sampling.NeighborSampler(labor=True) and to_blocks"
            )
        labor = {"labor": True, "layer_dependency": bool(self.layer_dependency)}
        return super()._draw_options() | labor

    def _next_random_seed(self) -> int:
        if self._random is None:
            return super()._next_random_seed()
        # Every epoch's workers start from copies of this object, and must not repeat its draws.
        worker = torch.utils.data.get_worker_info()
        return self._random.getrandbits(64) ^ (0 if worker is None else int(worker.seed) % 2**64)
