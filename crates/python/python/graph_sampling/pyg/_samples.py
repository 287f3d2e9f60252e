"""Converts a `Batch` to PyG's sampler outputs.

Internally, a sample of a `Data` is a `HeteroSamplerOutput` whose node type and edge type are None.
"""

import copy
import itertools
from typing import Any, Protocol, TypeAlias

import torch
from torch import Tensor
from torch_geometric.sampler import HeteroSamplerOutput, SamplerOutput

from .. import _scalars, _seeds
from .._batch import Batch
from .._graph import Graph
from .._tensors import long, stacked, tensor
from ._source import AnyData, EdgeKey, Source

AnyOutput: TypeAlias = SamplerOutput | HeteroSamplerOutput
BY_TYPE = ("node", "row", "col", "edge", "batch", "num_sampled_nodes", "num_sampled_edges")


class Inputs(Protocol):
    """The nodes or the links that a loader iterates over."""

    edge_type: EdgeKey
    has_cutoffs: bool
    fields: tuple[str, ...]
    """The names that `annotate` may set."""

    def __len__(self) -> int: ...

    def identity(self) -> list[Any]:
        """The arrays and plain values that determine the batches, for the checksum in a state."""

    def sampler_input(self) -> Any:
        """All the inputs, as PyG's `NodeSamplerInput` or `EdgeSamplerInput`."""

    def prepare_bidirectional(self) -> None:
        """Makes sure that a bidirectional subgraph cannot add excluded edges back, or raises."""

    def seeds(self, source: Source, graph: Graph, chosen: Any) -> _seeds.Seeds:
        """The inputs that `chosen` indexes, as seeds in `graph`."""

    def describe(self, sample: HeteroSamplerOutput, batch: Batch, positions: Tensor) -> None:
        """Sets `sample.metadata` for the inputs at `positions`."""

    def annotate(self, data: AnyData, metadata: Any) -> None:
        """Stores that metadata in `data`, under the attribute names that PyG uses."""


def is_turned_by_pyg(source: Source, subgraph_type: str) -> bool:
    """Whether PyG's `to_bidirectional` adds the reverses, since it finds their types by name."""
    return subgraph_type == "bidirectional" and None not in source.node_types


def convert(
    batch: Batch, source: Source, subgraph_type: str
) -> tuple[HeteroSamplerOutput, dict[Any, Tensor]]:
    """The sample without its metadata, and each edge type's local `edge_index`."""
    sample, ends = HeteroSamplerOutput({}, {}, {}, {}), {}
    seed_numbers, node_counts, edge_counts = {}, {}, {}
    has_hops = subgraph_type == "directional"
    for node_key, name in source.node_types.items():
        nodes = batch.node_type(name)
        sample.node[node_key] = long(nodes.ids)
        if (numbers := nodes.seed_numbers) is not None:
            seed_numbers[node_key] = long(numbers)
        node_counts[node_key] = [end - at for at, end in itertools.pairwise((0, *nodes.counts))]
    for key, name in source.relations.items():
        edges = batch.relation(name)
        ends[key] = pair = stacked(edges.src, edges.dst)
        sample.row[key], sample.col[key] = pair.unbind()
        sample.edge[key] = tensor(edges.edge_ids)
        if has_hops:
            edge_counts[key] = edges._counts()
    sample.batch = seed_numbers or None
    if has_hops:
        sample.num_sampled_nodes, sample.num_sampled_edges = node_counts, edge_counts
    return sample, ends


def to_output(sample: HeteroSamplerOutput, source: Source, subgraph_type: str) -> AnyOutput:
    """What PyG's sampler would return for this sample."""
    if None in source.node_types:
        fields = {name: (getattr(sample, name) or {}).get(None) for name in BY_TYPE}
        return SamplerOutput(**fields, metadata=sample.metadata)
    return sample.to_bidirectional() if is_turned_by_pyg(source, subgraph_type) else sample


def from_output(output: Any, source: Source, name: str) -> HeteroSamplerOutput:
    """The sample in a sampler's output, which errors call `name`."""
    if None not in source.node_types:
        return _scalars.instance(output, HeteroSamplerOutput, name)
    _scalars.instance(output, SamplerOutput, name)
    fields = {field: {None: getattr(output, field)} for field in BY_TYPE}
    return HeteroSamplerOutput(**fields, metadata=output.metadata)


def with_all_types(sample: HeteroSamplerOutput, source: Source) -> HeteroSamplerOutput:
    """A copy of `sample` that has no nodes or edges of the types that it leaves out."""
    sample, nothing = copy.copy(sample), torch.empty(0, dtype=torch.long)
    sample.node = dict.fromkeys(source.node_types, nothing) | sample.node
    edges = dict.fromkeys(source.relations, nothing)
    sample.row, sample.col = edges | sample.row, edges | sample.col
    sample.edge = dict.fromkeys(edges) if sample.edge is None else edges | sample.edge
    return sample
