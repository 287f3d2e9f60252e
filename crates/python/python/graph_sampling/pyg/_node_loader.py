"""The drop-in replacement for PyG's `NeighborLoader`."""

from collections.abc import Callable
from typing import Any, Literal

from torch import Tensor
from torch_geometric import loader
from torch_geometric.sampler import BaseSampler
from torch_geometric.sampler.base import SubgraphType

from .._epochs._all_ranks import on_all_ranks
from .._graph import Graph
from .._times import Duration
from ._base import BaseLoader
from ._seeds import NodeInputs


class NeighborLoader(BaseLoader, loader.NeighborLoader):  # type: ignore[misc, unused-ignore]
    """`torch_geometric.loader.NeighborLoader`, sampled and gathered ahead on threads.

    It is a subclass of PyG's loader, and each argument has PyG's meaning. If you replace
    `collate_fn`, `filter_fn` or the sampler's method, they run as in PyG, without our threads.

    Args:
        data: A `Data`, a `HeteroData`, or a `FeatureStore` and a `GraphStore`. Its edges, weights
            and times are copied now. Its other attributes are not copied, and a batch has them as
            they are when you ask for it. If it has edge attributes, changing its `edge_index`
            later makes the loader raise.
        num_neighbors: A fanout for each hop, or such a list for each edge type. A fanout of -1
            takes all neighbours.
        input_nodes: The seed nodes as ids or a mask, or None for all nodes. For a `HeteroData`, a
            node type, a tuple (node type, nodes), or a dict of the nodes of several types.
        input_time: A cut-off time for each seed, in place of the node's own time, as a tensor or
            as dates. Without `time_attr`, it is compared with the times of `graph`.
        replace: Whether an edge may be picked again.
        subgraph_type: `"directional"`, `"bidirectional"` or `"induced"`.
        disjoint: Whether each seed gets its own subgraph, as it always does in temporal sampling.
        temporal_strategy: `"uniform"`, or `"last"` for the latest edges.
        time_attr: The attribute with the times of nodes or edges. To use the times of `graph`,
            pass `"time"` and give `data` no attribute of that name. A batch then has them as
            `edge_time`, and its cut-offs as `seed_time`.
        weight_attr: The attribute with the weights of edges.
        transform: Changes each batch, on the thread that asks for it.
        transform_sampler_output: Changes each `SamplerOutput`, before its attributes are gathered.
        is_sorted: Has no effect, because the loader detects whether the edges are sorted.
        filter_per_worker: False gathers every attribute only when its batch is asked for. By
            default, workers prefetch an attribute's rows until it is seen to change.
        neighbor_sampler: A sampler to use in place of the sampling arguments, such as another
            loader's `node_sampler`.
        directed: False is PyG's old name for `subgraph_type="induced"`.
        input_id: What `batch.input_id` has for each input, in place of its position.
        custom_cls: The class of the batches of a `FeatureStore` and a `GraphStore`.
        strict: Whether an edge whose time equals the cut-off is too late.
        window: Leaves out the edges that are earlier than the cut-off by more than this.
        per_seed: Whether a seed's draws are the same in every batch and epoch, as in the library's
            own `NeighborSampler`. It needs `disjoint` or times. The default `seed` is then 0.
        labor: Whether to draw by LABOR-0, which gives a batch fewer nodes. Each node's picks keep
            their distribution, but nodes that share neighbours tend to pick the same ones.
        layer_dependency: Whether all hops of `labor` prefer the same neighbours.
        graph: A `Graph` to sample in place of `data`'s edges, such as a memory-mapped store or a
            graph that several loaders share. `data` then needs no `edge_index`. If it has one,
            that must list the graph's edges in the same order.
        seed: The random seed. By default it comes from `generator` or torch's global generator. In
            a process group, rank 0's generator decides. With several ranks but no process group,
            the default is 0.
        device: Where to sample, and where batches are. By default sampling is on the CPU, and each
            attribute stays on its device.
        graph_memory: `"host"` keeps the edges out of the memory of the GPU that samples them.
        feature_cache: The bytes of that GPU's memory in which to cache node attributes that are
            on the host, as in `Graph.with_feature_cache`. `feature_access` gives the hit rates.
        rank: Which process's share of each epoch to take, as in `NeighborSampler.loader`.
            `graph_sampling.distributed.share` returns `rank`, `world_size` and `share`.
        world_size: The number of processes.
        share: How ranks split the last inputs: `"padded"` for training, or `"exact"`.
        **kwargs: `DataLoader`'s arguments, where `num_workers` is a number of threads, and 0 means
            one thread for each core.
    """

    _SAMPLER, _SAMPLE = "node_sampler", "sample_from_nodes"

    @on_all_ranks
    def __init__(
        self,
        data: Any,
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
        neighbor_sampler: BaseSampler | None = None,
        directed: bool = True,
        *,
        input_id: Tensor | None = None,
        custom_cls: type | None = None,
        strict: bool = False,
        window: Duration | None = None,
        per_seed: bool = False,
        labor: bool = False,
        layer_dependency: bool = False,
        graph: Graph | None = None,
        seed: int | None = None,
        device: Any = None,
        graph_memory: Literal["device", "host"] = "device",
        feature_cache: int = 0,
        rank: int = 0,
        world_size: int = 1,
        share: Literal["padded", "exact"] = "padded",
        **kwargs: Any,
    ) -> None:
        data, graph = self._set_data(
            data,
            custom_cls,
            neighbor_sampler,
            graph,
            num_neighbors=num_neighbors,
            replace=replace,
            subgraph_type=subgraph_type,
            disjoint=disjoint,
            temporal_strategy=temporal_strategy,
            time_attr=time_attr,
            weight_attr=weight_attr,
            is_sorted=is_sorted,
            directed=directed,
            strict=strict,
            window=window,
            per_seed=per_seed,
            seed=seed if per_seed else None,
            labor=labor,
            layer_dependency=layer_dependency,
            device=device,
            graph_memory=graph_memory,
        )
        if input_time is not None and self._lacks_times():
            raise ValueError("input_time needs time_attr, or a graph that has times")
        self.input_nodes, self.input_time, self.input_id = input_nodes, input_time, input_id
        inputs = NodeInputs(data, input_nodes, input_time, input_id, graph)
        self._set_inputs(
            inputs,
            transform=transform,
            transform_sampler_output=transform_sampler_output,
            filter_per_worker=filter_per_worker,
            feature_cache=feature_cache,
            seed=seed,
            ranks=(rank, world_size, share),
            **kwargs,
        )
