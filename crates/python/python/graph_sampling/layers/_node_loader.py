"""The layer loader of seed nodes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _scalars, _seeds
from .._array import Array
from .._epochs._all_ranks import on_all_ranks
from .._epochs._inputs import as_index, listed_nodes
from .._graph import Graph
from .._inputs import Input
from .._sampler import Fanouts
from ._base import BaseLoader


class NodeLoader(BaseLoader):
    """Cuts seed nodes into batches that list, for each layer, only the rows that it must compute.

    Each iteration is a new epoch. A batch is a `LayerBatch`, or a `TypedLayerBatch` if the graph
    has several node types or relations. It has the rows of the graph's tables as they are when you
    ask for it, and gradients flow back to a table that requires them.

    Args:
        graph: What to sample, with its features, weights, masks and times. Its device samples.
        fanouts: How many neighbours to pick in each hop, from the seeds outward, or -1 for all.
            There is one hop for each layer of the model.
        seeds: Node ids, a mask, or None for all nodes; or such a value for each named node type.
        exclude_edges: The ids of edges that no batch may sample, as in `NeighborSampler.loader`.
        labels: A row for each seed, such as `y[seeds]`.
        cutoffs: Each seed's cut-off for `temporal` sampling, in place of its own time.
        batch_size: The number of seeds in a batch. The default is 1,024.
        shuffle: Whether each epoch shuffles all seeds anew.
        drop_last: Whether a short last batch is left out.
        sampler: A torch sampler of positions among the seeds, as in `DataLoader`.
        batch_sampler: The same for whole batches.
        seed: The random seed. By default it comes from `generator` or torch's global generator. In
            a process group, rank 0's generator decides. With `per_seed`, the default is 0.
        generator: A torch generator to draw random seeds from.
        rank: Which process's share of each epoch to take. `graph_sampling.distributed.share`
            returns `rank`, `world_size` and `share`.
        world_size: The number of processes.
        share: How ranks split the last seeds: `"padded"` for training, or `"exact"`.
        workers: How many batches are sampled at once. It never changes a batch.
        prefetch: How many batches each worker may be ahead. It never changes a batch.
        fixed_shapes: Whether to pad every tensor to a capacity, and add masks. Nearly all batches
            then have one shape. One that exceeds it gets a larger shape, and loses no edge.
        trial_batches: How many batches are sampled now to choose the capacities.
        pin_memory: Whether a background thread pins the next batch.
        device: Where batches are moved to. By default they stay on the graph's device.
        transform: Changes each batch, on the thread that asks for it.
        **options: The arguments from `labels` on, and those of `NeighborSampler`:
            `relation_fanouts`, `replace`, `layout`, `subgraph`, `disjoint`, `per_seed`, `temporal`,
            `labor`, `layer_dependency`, `reduce_last_hop` and `reduction`. Here the default
            `layout` is `"subgraph"`, which gives the draws of the PyG loaders.
    """

    @on_all_ranks
    def __init__(
        self,
        graph: Graph,
        fanouts: Fanouts,
        seeds: Input | Mapping[str, Input | None] | None = None,
        *,
        exclude_edges: Input | Mapping[Any, Input] | None = None,
        **options: Any,
    ) -> None:
        _scalars.instance(graph, Graph, "graph")
        named = seeds if isinstance(seeds, Mapping) else {graph.node_type().name: seeds}
        if not named:
            raise ValueError("seeds names no node type")
        lists = {
            name: listed_nodes(given, None, graph.node_type(name).num_nodes, "seeds")[0]
            for name, given in named.items()
        }
        self._names, self._ids = list(lists), np.concatenate(list(lists.values()))
        lengths = [len(each) for each in lists.values()]
        self._types = np.arange(len(lists), dtype=np.uint32).repeat(lengths)
        if isinstance(options.get("cutoffs"), Mapping):
            options["cutoffs"] = _seeds.end_to_end(
                options["cutoffs"], dict(zip(lists, lengths, strict=True))
            )
        self._all = _seeds.nodes(
            graph, lists, exclude_edges=exclude_edges, cutoffs=options.get("cutoffs")
        )
        super().__init__(graph, fanouts, len(self._ids), **options)

    def _chosen_seeds(self, chosen: Any, cutoffs: Any) -> _seeds.Seeds:
        if isinstance(chosen, slice):
            return self._all
        index = as_index(chosen)
        types = self._types[index] if len(self._names) > 1 else None
        seeds = _seeds.picked_nodes(self.graph, self._names, types, self._ids[index], cutoffs)
        seeds.options["exclude_edges"] = self._all.options["exclude_edges"]
        return seeds

    def _described_inputs(self) -> list[Any]:
        described = [self._names, self._types, self._ids]
        for relation, ids in self._all.options["exclude_edges"]:
            described += [relation, Array(ids).numpy()]
        return described
