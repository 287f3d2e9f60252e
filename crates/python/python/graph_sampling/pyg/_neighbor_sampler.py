"""The drop-in replacement for PyG's `NeighborSampler`."""

from collections.abc import Mapping
from typing import Any, Literal

from torch import Tensor
from torch_geometric.data import Data, HeteroData
from torch_geometric.sampler import (
    BaseSampler,
    EdgeSamplerInput,
    HeteroSamplerOutput,
    NegativeSampling,
    NumNeighbors,
)
from torch_geometric.sampler.base import SubgraphType

from .. import _sampler, _scalars
from .._epochs._draws import Draws, repeatable_seed
from .._graph import Graph
from .._sampler_base import Sampler
from .._temporal import Temporal
from .._tensors import host_ids, stacked
from .._times import Duration
from . import _edges, _samples, _source
from ._links import LinkInputs, cast_negatives
from ._own_sampler import OwnSampler
from ._samples import AnyOutput
from ._source import AnyData, Source

# The options that are built into the sampler's graph or its random seed.
FIXED = ("per_seed", "time_attr", "weight_attr", "sample_direction")


class NeighborSampler(OwnSampler, BaseSampler):  # type: ignore[misc, unused-ignore]
    """`torch_geometric.sampler.NeighborSampler`, for PyG's `NodeLoader`, `LinkLoader` and others.

    Every call gives new draws, also in a worker process. You may assign to `num_neighbors`,
    `subgraph_type`, `replace`, `disjoint`, `temporal_strategy`, `strict`, `window`, `labor` and
    `layer_dependency` between calls. The other arguments are those of `NeighborLoader`.

    Args:
        share_memory: Has no effect, because forked worker processes share the graph anyway.
        sample_direction: `"backward"` follows edges from their sources to their destinations.
        seed: The random seed. By default each call draws one from torch's global generator.

    >>> import torch
    >>> from torch_geometric.data import Data
    >>> from torch_geometric.loader import NodeLoader
    >>> from graph_sampling.pyg import NeighborSampler
    >>> data = Data(x=torch.eye(4), edge_index=torch.tensor([[1, 2, 3], [0, 1, 2]]))
    >>> NodeLoader(data, NeighborSampler(data, [10, 5]))([1]).n_id
    tensor([1, 2, 3])
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        subgraph_type: SubgraphType | str = "directional",
        replace: bool = False,
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        time_attr: str | None = None,
        weight_attr: str | None = None,
        is_sorted: bool = False,
        share_memory: bool = False,
        directed: bool = True,
        sample_direction: Literal["forward", "backward"] = "forward",
        *,
        strict: bool = False,
        window: Duration | None = None,
        per_seed: bool = False,
        labor: bool = False,
        layer_dependency: bool = False,
        graph: Graph | None = None,
        seed: int | None = None,
        device: Any = None,
        graph_memory: Literal["device", "host"] = "device",
    ) -> None:
        self._data, self._given_graph = _source.normalised(data, graph), graph
        flag(is_sorted, "is_sorted")
        flag(share_memory, "share_memory")
        self.subgraph_type = SubgraphType(subgraph_type)
        if not flag(directed, "directed"):
            self.subgraph_type = SubgraphType.induced
        self.num_neighbors, self.replace, self.disjoint = num_neighbors, replace, disjoint
        self.temporal_strategy, self.strict, self.window = temporal_strategy, strict, window
        self.per_seed = flag(per_seed, "per_seed")
        self.labor, self.layer_dependency = labor, layer_dependency
        self.time_attr, self.weight_attr = time_attr, weight_attr
        self.sample_direction = _scalars.choice(
            sample_direction, "sample_direction", "forward", "backward"
        )
        self._draws = Draws(seed)
        # Other draws get their random seed through `_draws`.
        self._seed = repeatable_seed(seed, None) if per_seed else 0

        is_backward = sample_direction == "backward"
        if is_backward and (graph is not None or time_attr is not None):
            raise ValueError("sample_direction='backward' cannot be used with graph or time_attr")
        sampled = _turned(self._data, weight_attr) if is_backward else self._data
        source = Source(sampled, graph, device, graph_memory)
        source.attach(sampled, weight_attr, time_attr)
        self._sources = {None: source}
        # This checks the options now, and not at the first call.
        options = self._options(has_cutoffs=_source.has_times(source.graph))
        if labor or layer_dependency or per_seed:
            _sampler.NeighborSampler(source.graph, **options)
        if labor:
            _sampler.prepare_labor(source.graph)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in FIXED and name in vars(self) and getattr(self, name) != value:
            raise AttributeError(f"{name} cannot be changed: make another NeighborSampler")
        super().__setattr__(name, value)
        if not name.startswith("_"):
            # A shallow copy shares the old dict, so that must be replaced and not cleared.
            self._prepared = {}

    @property
    def num_neighbors(self) -> NumNeighbors:
        """The fanouts."""
        return self._num_neighbors

    @num_neighbors.setter
    def num_neighbors(self, given: Any) -> None:
        if isinstance(given, Mapping):
            given = NumNeighbors(dict(given))
        elif not isinstance(given, NumNeighbors):
            given = NumNeighbors(_scalars.integers(given, "num_neighbors", least=-1))
        self._num_neighbors = given

    @property
    def disjoint(self) -> bool:
        """Whether each seed gets its own subgraph, as it always does in temporal sampling."""
        return self._disjoint or self.is_temporal

    @disjoint.setter
    def disjoint(self, given: bool) -> None:
        self._disjoint = flag(given, "disjoint")

    @property
    def is_temporal(self) -> bool:
        """Whether the sampler has a `time_attr`."""
        return self.time_attr is not None

    @property
    def is_hetero(self) -> bool:
        """Whether the graph has node types and edge types."""
        return isinstance(self._data, HeteroData)

    @property
    def num_nodes(self) -> int | dict[str, int]:
        """The number of nodes, or that number for each node type."""
        if not self.is_hetero:
            return self.graph.num_nodes
        return {each.name: each.num_nodes for each in self.graph.node_types}

    @property
    def node_types(self) -> list[Any]:
        """The node types. A `Data` has one, which is None."""
        return list(_source.node_stores(self._data))

    @property
    def edge_types(self) -> list[Any]:
        """The edge types. A `Data` has one, which is None."""
        return list(_source.edge_stores(self._data))

    @property
    def edge_permutation(self) -> None:
        """None, because an output's `edge` has the positions of the edges in `data`."""
        return None

    def sample_from_edges(
        self, inputs: EdgeSamplerInput, neg_sampling: NegativeSampling | None = None
    ) -> AnyOutput:
        """Samples the neighbourhoods of both ends of links, and of the negatives that it draws."""
        pairs = inputs.row, inputs.col
        links = LinkInputs(
            self._data,
            pairs if inputs.input_type is None else (inputs.input_type, pairs),
            labels=inputs.label,
            times=inputs.time,
            ids=None,
            negatives=cast_negatives(neg_sampling),
            exclude="nothing",
            reverse=None,
            graph=self._given_graph,
            shift_labels=False,
        )
        output = self._output(links)
        output.metadata = inputs.input_id, *output.metadata[1:]
        return output

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.num_neighbors.values})"

    @property
    def _kind(self) -> str:
        """The name of the `subgraph_type`."""
        return str(SubgraphType(self.subgraph_type).value)

    def _options(self, has_cutoffs: bool) -> dict[str, Any]:
        """The arguments of the library's own sampler."""
        source, kind, fanouts = self._sources[None], self._kind, self.num_neighbors
        if self.sample_direction == "backward" and isinstance(fanouts.values, Mapping):
            by_type = {key.to_tuple()[::-1]: hops for key, hops in fanouts.values.items()}
            fanouts = NumNeighbors(by_type, fanouts.default)
        strategy = _scalars.choice(self.temporal_strategy, "temporal_strategy", "uniform", "last")
        is_plain = kind == "directional" or _samples.is_turned_by_pyg(source, kind)
        is_temporal = self.is_temporal or has_cutoffs
        limits: dict[str, Any] = {"strict": flag(self.strict, "strict"), "window": self.window}
        if not is_temporal and (self.strict or self.window is not None):
            raise ValueError("strict and window need time_attr, or cut-offs and a graph with times")
        return source.fanouts(fanouts) | {
            "replace": flag(self.replace, "replace"),
            "disjoint": self._disjoint,
            "subgraph": "sampled" if is_plain else kind,
            "temporal": Temporal(latest=strategy == "last", **limits) if is_temporal else None,
            "labor": flag(self.labor, "labor"),
            "layer_dependency": flag(self.layer_dependency, "layer_dependency"),
            "per_seed": self.per_seed,
        }

    def _library_sampler(self, source: Source, has_cutoffs: bool) -> Sampler:
        return _sampler.NeighborSampler(source.graph, seed=self._seed, **self._options(has_cutoffs))

    def _description(self, has_cutoffs: bool) -> list[Any]:
        options = self._options(has_cutoffs)
        temporal = options["temporal"]
        options["temporal"] = temporal and temporal.latest
        # Options that are not used are left out, so that adding one changes no saved checksum.
        if temporal and (temporal.strict or temporal.window is not None):
            options["limits"] = temporal._checked()
        if not options["labor"]:
            del options["labor"], options["layer_dependency"]
        if not options["per_seed"]:
            del options["per_seed"]
        return [self._kind, *options.values()]

    def _as_in_data(
        self, sample: HeteroSamplerOutput, ends: dict[Any, Tensor]
    ) -> dict[Any, Tensor]:
        if self.sample_direction == "forward":
            return ends
        for name in ("edge", "num_sampled_edges"):
            if (by_type := getattr(sample, name)) is not None:
                setattr(sample, name, {key and key[::-1]: it for key, it in by_type.items()})
        return {key and key[::-1]: pair.flip(0) for key, pair in ends.items()}


def flag(value: Any, name: str) -> bool:
    """Checks a flag of PyG's, which may also be 0 or 1."""
    return bool(value) if type(value) is int and value in (0, 1) else _scalars.flag(value, name)


def _turned(data: AnyData, weight_attr: str | None) -> AnyData:
    """The nodes, the edges and the weights of `data`, with every edge turned round."""
    turned = HeteroData() if isinstance(data, HeteroData) else Data()
    for node_key, store in _source.node_stores(data).items():
        (turned if node_key is None else turned[node_key]).num_nodes = store.num_nodes
    for key, store in _source.edge_stores(data).items():
        edges = turned if key is None else turned[key[::-1]]
        src, dst = (host_ids(end, "edges") for end in _edges.ends(*_source.edges_of(data, key)))
        edges.edge_index = stacked(dst, src)
        if weight_attr is not None:
            edges[weight_attr] = store.get(weight_attr)
    return turned
