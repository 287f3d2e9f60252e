"""The loader of seed nodes."""

from collections.abc import Callable
from typing import Any, Literal

from torch import Tensor
from torch_geometric.sampler.base import SubgraphType

from .._graph import Graph
from . import _source
from ._base import BaseLoader
from ._seeds import NodeInputs


class NeighborLoader(BaseLoader):
    """`torch_geometric.loader.NeighborLoader`, sampled and gathered ahead on threads.

    Each argument has PyG's meaning. One that cannot be honoured raises `ValueError`.

    Args:
        data: A `Data` or `HeteroData`. Its edges, weights and times are copied now. Its other
            attributes are borrowed, and a batch has them as they are when you ask for it.
        num_neighbors: A fanout for each hop, or such a list for each edge type. -1 is all.
        input_nodes: None for all nodes, ids or a mask. For a `HeteroData`, a node type, or a pair
            of one and its nodes.
        input_time: Each input's cut-off, in place of its own time, as a tensor or NumPy's dates.
            Without `time_attr`, it is compared with the times of `graph`.
        replace: Whether an edge may be picked again.
        subgraph_type: `"directional"`, `"bidirectional"` or `"induced"`.
        disjoint: Whether each seed gets a neighbourhood of its own, as it always does with time.
        temporal_strategy: `"uniform"`, or `"last"` for the latest edges.
        time_attr: The attribute with the times of nodes or edges. If `data` has no `"time"`, that
            name stands for the times of `graph`.
        weight_attr: The attribute with the weights of edges.
        transform: Changes each batch, on the thread that asks for it.
        transform_sampler_output: Changes each `SamplerOutput`, before its attributes are gathered.
        is_sorted: Never needed, since the order of the edges is found out.
        filter_per_worker: False gathers every attribute only when its batch is asked for. By
            default that is so for those that are seen to change.
        neighbor_sampler: Must be None.
        directed: False is PyG's old name for `subgraph_type="induced"`.
        input_id: What `batch.input_id` has for each input, in place of its position.
        graph: A `Graph` to sample in place of `data`'s edges, which may then be absent: a mapped
            store, or one graph for several loaders. Edges that `data` does have must be the same.
        seed: The random seed. By default it comes from `generator` or from torch's own, and in a
            process group from rank 0's. With several ranks but no process group it is 0.
        device: Where to sample, and where batches are. By default sampling is on the CPU, and each
            attribute stays on its device.
        rank: Which process's share of each epoch to take, as in `NeighborSampler.loader`.
            `graph_sampling.distributed.share` gives this and the next two.
        world_size: The number of processes.
        share: How ranks split the last inputs: `"padded"` for training, or `"exact"`.
        **kwargs: `DataLoader`'s arguments, where `num_workers` counts threads and 0 is one for each
            core.
    """

    def __init__(
        self,
        data: _source.AnyData,
        num_neighbors: Any,
        input_nodes: Any = None,
        input_time: Tensor | None = None,
        replace: bool = False,
        subgraph_type: SubgraphType | str = "directional",
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        time_attr: str | None = None,
        weight_attr: str | None = None,
        transform: Callable[[Any], Any] | None = None,
        transform_sampler_output: Callable[[Any], Any] | None = None,
        is_sorted: bool = False,
        filter_per_worker: bool | None = None,
        neighbor_sampler: None = None,
        directed: bool = True,
        *,
        input_id: Tensor | None = None,
        graph: Graph | None = None,
        seed: int | None = None,
        device: Any = None,
        rank: int = 0,
        world_size: int = 1,
        share: Literal["padded", "exact"] = "padded",
        **kwargs: Any,
    ) -> None:
        _source.check(data, graph)
        if input_time is not None and time_attr is None and not _source.has_times(graph):
            raise ValueError("input_time needs time_attr, or a graph that has times")
        inputs = NodeInputs(data, input_nodes, input_time, input_id, graph)
        super().__init__(
            data,
            inputs,
            num_neighbors=num_neighbors,
            replace=replace,
            subgraph_type=subgraph_type,
            disjoint=disjoint,
            temporal_strategy=temporal_strategy,
            time_attr=time_attr,
            weight_attr=weight_attr,
            transform=transform,
            transform_sampler_output=transform_sampler_output,
            is_sorted=is_sorted,
            filter_per_worker=filter_per_worker,
            neighbor_sampler=neighbor_sampler,
            directed=directed,
            graph=graph,
            seed=seed,
            device=device,
            ranks=(rank, world_size, share),
            **kwargs,
        )
