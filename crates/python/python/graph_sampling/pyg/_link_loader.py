"""The drop-in replacement for PyG's `LinkNeighborLoader`."""

from collections.abc import Callable
from typing import Any, Literal

from torch import Tensor
from torch_geometric import loader
from torch_geometric.sampler import BaseSampler, NegativeSampling
from torch_geometric.sampler.base import SubgraphType

from .. import _scalars
from .._epochs._all_ranks import on_all_ranks
from .._graph import Graph
from .._negatives import Negatives
from .._times import Duration
from . import _source
from ._base import BaseLoader
from ._links import LinkInputs, cast_negatives


class LinkNeighborLoader(BaseLoader, loader.LinkNeighborLoader):  # type: ignore[misc, unused-ignore]
    """`torch_geometric.loader.LinkNeighborLoader`, sampled and gathered ahead on threads.

    The arguments that are not listed here are those of `NeighborLoader`.

    Args:
        edge_label_index: The pairs to predict, of shape `[2, N]`, or None for all edges that are
            not masked. For a `HeteroData`, an edge type, or a tuple (edge type, pairs).
        edge_label: A label for each link. With binary negatives, whose label is 0, labels that
            start at 0 are raised by 1.
        edge_label_time: Each link's cut-off time. It needs `time_attr`, or a `graph` with times.
        neg_sampling: A `NegativeSampling`, or its mode, or a dict or tuple of its arguments. Or
            else `graph_sampling.Negatives`, which may be filtered, distinct or given. A batch then
            says which negatives exist, in `edge_label_mask` or for triplets in `dst_neg_mask`.
        neg_sampling_ratio: A shorthand for binary `neg_sampling` with this many negatives per link.
        exclude: Which edges a batch must not sample, so that the model cannot see the target links.
        reverse_relation: The edge type from which reverse links are excluded. By default it is the
            type whose name differs from the links' type by the prefix `rev_`. Failing that, for
            links between two different node types, it is the only edge type that leads back. In
            addition, reverses are always excluded from any edge type that holds exactly the
            reversed edges of the links' type. If there is no such type at all, they are excluded
            from the links' own type.
    """

    _SAMPLER, _SAMPLE = "link_sampler", "sample_from_edges"

    @on_all_ranks
    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        edge_label_index: Any = None,
        edge_label: Tensor | None = None,
        edge_label_time: Tensor | None = None,
        replace: bool = False,
        subgraph_type: SubgraphType | str = "directional",
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        neg_sampling: Any = None,
        neg_sampling_ratio: float | None = None,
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
        exclude: Literal["nothing", "targets", "targets_and_reverses"] = "nothing",
        reverse_relation: _source.EdgeType | str | None = None,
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
        if edge_label_time is None and getattr(self.link_sampler, "is_temporal", False):
            raise ValueError("'time_attr' is set, but 'edge_label_time' is not set")
        if edge_label_time is not None and self._lacks_times():
            raise ValueError("edge_label_time needs time_attr, or a graph that has times")
        # As in PyG, a ratio overrides `neg_sampling`.
        if neg_sampling_ratio is not None and _scalars.real(neg_sampling_ratio, "the ratio"):
            neg_sampling = NegativeSampling("binary", neg_sampling_ratio)
        self.neg_sampling = self._negatives = cast_negatives(neg_sampling)
        self.edge_label_index, self.edge_label = edge_label_index, edge_label
        self.edge_label_time, self.input_id = edge_label_time, input_id
        self.exclude, self.reverse_relation = exclude, reverse_relation
        inputs = LinkInputs(
            data,
            edge_label_index,
            labels=edge_label,
            times=edge_label_time,
            ids=input_id,
            negatives=self.neg_sampling,
            exclude=exclude,
            reverse=reverse_relation,
            graph=graph,
        )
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
        if not self._samples_own_inputs():
            self._refuse_other_sampling()

    def _samples_own_inputs(self) -> bool:
        # Triplets give a batch other attributes, and those were chosen when the loader was made.
        if _is_triplet(self.neg_sampling) != _is_triplet(self._negatives):
            raise ValueError("neg_sampling cannot change to or from triplets: make another loader")
        return super()._samples_own_inputs() and self.neg_sampling is self._negatives

    def _refuse_other_sampling(self) -> None:
        if isinstance(self.neg_sampling, Negatives):
            raise ValueError(
                "Negatives need the loader's own sample_from_edges and input_data, and cannot be "
                "assigned later: make another loader, or use PyG's NegativeSampling"
            )
        if self.exclude != "nothing":
            raise ValueError(
                "exclude needs the loader's own sample_from_edges, input_data and neg_sampling, "
                "because PyG's sampler interface cannot exclude edges"
            )


def _is_triplet(negatives: NegativeSampling | Negatives | None) -> bool:
    if isinstance(negatives, Negatives):
        return negatives._per_link is not None
    return negatives is not None and bool(negatives.is_triplet())
