"""The samplers that a loader can run on the library's threads."""

from collections.abc import Callable
from typing import Any, Literal

import torch
from torch import Tensor
from torch.utils.data import get_worker_info
from torch_geometric.sampler import HeteroSamplerOutput, NodeSamplerInput

from .._batch import Batch
from .._epochs._draws import Draws
from .._graph import Graph
from .._sampler_base import Sampler
from . import _samples
from ._samples import AnyOutput, Inputs
from ._seeds import NodeInputs
from ._source import AnyData, EdgeKey, Source


class OwnSampler:
    """Joins one of the library's samplers to PyG's `data`."""

    _data: AnyData
    _given_graph: Graph | None
    _sources: dict[EdgeKey, Source]
    _prepared: dict[tuple[EdgeKey, bool], Sampler]
    _draws: Draws

    @property
    def graph(self) -> Graph:
        """The graph, without what `weight_attr` and `time_attr` add, for others to share."""
        return self._sources[None].bare

    def sample_from_nodes(self, inputs: NodeSamplerInput) -> AnyOutput:
        """Samples the neighbourhoods of seed nodes."""
        nodes = inputs.node if inputs.input_type is None else (inputs.input_type, inputs.node)
        seeds = NodeInputs(self._data, nodes, inputs.time, None, self._given_graph)
        output = self._output(seeds)
        output.metadata = inputs.input_id, inputs.time
        return output

    @property
    def _kind(self) -> str:
        """The name of PyG's `subgraph_type`, or `"shadow"`."""
        raise NotImplementedError

    def _library_sampler(self, source: Source, has_cutoffs: bool) -> Sampler:
        raise NotImplementedError

    def _description(self, has_cutoffs: bool) -> list[Any]:
        """The options as arrays and plain values, for the checksum in a state."""
        raise NotImplementedError

    def _source_of(self, inputs: Inputs) -> Source:
        """The source that has a relation for the links among `inputs`, if there are any."""
        if (key := inputs.edge_type) is not None and key not in self._sources:
            self._sources[key] = self._sources[None].with_links(key)
        return self._sources[key]

    def _batch(self, inputs: Inputs, positions: Tensor, draws: Draws) -> Batch:
        """Samples the inputs at `positions`, on the calling thread."""
        source, key = self._source_of(inputs), (inputs.edge_type, inputs.has_cutoffs)
        if (sampler := self._prepared.get(key)) is None:
            sampler = self._prepared[key] = self._library_sampler(source, inputs.has_cutoffs)
        seeds = inputs.seeds(source, source.graph, positions)
        return sampler._sample(seeds, *draws.next(), one_thread=get_worker_info() is not None)

    def _output(self, inputs: Inputs) -> AnyOutput:
        source, kind, positions = self._source_of(inputs), self._kind, torch.arange(len(inputs))
        batch = self._batch(inputs, positions, self._draws)
        sample, ends = _samples.convert(batch, source, kind)
        inputs.describe(sample, batch, positions)
        return _samples.to_output(sample, self._as_in_data(sample, ends), source, kind)

    def _as_in_data(
        self, sample: HeteroSamplerOutput, ends: dict[Any, Tensor]
    ) -> dict[Any, Tensor]:
        """Turns a sample's edges the way that `data` has them, and returns their ends."""
        return ends


class InducingSampler(OwnSampler):
    """A sampler whose batches have all the edges among their nodes, and whose options are fixed.

    `make` is given the graph of `data`, and returns the library's sampler.
    """

    per_seed, sample_direction = False, "forward"

    def __init__(
        self,
        data: AnyData,
        source: Source,
        graph: Graph | None,
        make: Callable[[Graph], Sampler],
        kind: Literal["induced", "shadow"],
    ) -> None:
        self._data, self._given_graph, self._subgraph_type = data, graph, kind
        self._sampler = make(source.graph)
        # It may have added tables.
        source.graph = self._sampler.graph
        self._sources, self._prepared, self._draws = {None: source}, {}, Draws(None)

    @property
    def _kind(self) -> str:
        return self._subgraph_type

    def _library_sampler(self, source: Source, has_cutoffs: bool) -> Sampler:
        return self._sampler

    def _description(self, has_cutoffs: bool) -> list[Any]:
        # A partition is an array, which the loader's inputs describe.
        unused = ("seed", "partitions")
        options = {name: it for name, it in self._sampler._options.items() if name not in unused}
        return [type(self._sampler).__name__, options]
