"""Converts a `Batch` to PyG's sampler outputs.

Internally, a sample of a `Data` is a `HeteroSamplerOutput` whose node type and edge type are None.
"""

import copy
import operator
from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

import torch
from torch import Tensor
from torch_geometric.sampler import HeteroSamplerOutput, SamplerOutput

from .. import _scalars, _seeds
from .._array import output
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
    """The sample, and each edge type's local `edge_index`.

    The sample has no metadata yet, and no `row` and `col`, which only `to_output` needs.
    """
    # This runs for every type in every batch, so it reads the native arrays without wrappers.
    native, read = batch._native, source.read_ids
    sample, ends = HeteroSamplerOutput({}, {}, {}, {}), {}
    seed_numbers, node_counts, edge_counts = {}, {}, {}
    has_hops = subgraph_type == "directional"
    for node_key, number in source.node_numbers.items():
        ids, seeds, totals = native.nodes(number)
        sample.node[node_key] = long(read(ids))
        if seeds is not None:
            seed_numbers[node_key] = long(output(seeds))
        node_counts[node_key] = [*map(operator.sub, totals, (0, *totals))]
    for key, number in source.relation_numbers.items():
        src, dst, edge_ids, _ = native.edges(number)
        ends[key] = stacked(read(src), read(dst))
        sample.edge[key] = tensor(source.read_edge_ids(edge_ids))
        if has_hops:
            edge_counts[key] = native.edge_counts(number)
    sample.batch = seed_numbers or None
    if has_hops:
        sample.num_sampled_nodes, sample.num_sampled_edges = node_counts, edge_counts
    return sample, ends


def group_by_seed(sample: HeteroSamplerOutput, ends: dict[Any, Tensor]) -> Tensor:
    """Sorts the nodes of a disjoint sample of a `Data` by seed and id, and returns their order.

    The sample's metadata becomes the new position of each node, starting with the seeds'.
    """
    assert sample.batch is not None
    nodes, seeds = sample.node[None], sample.batch[None]
    order = (seeds * (nodes.max() + 1) + nodes).argsort() if len(nodes) else nodes
    sample.metadata = places = torch.empty_like(order)
    places[order] = torch.arange(len(order), device=order.device)
    sample.node[None], sample.batch[None], ends[None] = (
        nodes[order],
        seeds[order],
        places[ends[None]],
    )
    return order


def to_output(
    sample: HeteroSamplerOutput, ends: Mapping[Any, Tensor], source: Source, subgraph_type: str
) -> AnyOutput:
    """What PyG's sampler would return for the results of `convert`."""
    for key, pair in ends.items():
        sample.row[key], sample.col[key] = pair.unbind()
    if None in source.node_types:
        fields = {name: (getattr(sample, name) or {}).get(None) for name in BY_TYPE}
        return SamplerOutput(**fields, metadata=sample.metadata)
    return sample.to_bidirectional() if is_turned_by_pyg(source, subgraph_type) else sample


def from_output(given: Any, source: Source, name: str) -> HeteroSamplerOutput:
    """The sample in a sampler's output, which errors call `name`."""
    if None not in source.node_types:
        return _scalars.instance(given, HeteroSamplerOutput, name)
    _scalars.instance(given, SamplerOutput, name)
    fields = {field: {None: getattr(given, field)} for field in BY_TYPE}
    return HeteroSamplerOutput(**fields, metadata=given.metadata)


def with_all_types(sample: HeteroSamplerOutput, source: Source) -> HeteroSamplerOutput:
    """A copy of `sample` that has no nodes or edges of the types that it leaves out."""
    sample, nothing = copy.copy(sample), torch.empty(0, dtype=torch.long)
    sample.node = dict.fromkeys(source.node_types, nothing) | sample.node
    edges = dict.fromkeys(source.relations, nothing)
    sample.row, sample.col = edges | sample.row, edges | sample.col
    sample.edge = dict.fromkeys(edges) if sample.edge is None else edges | sample.edge
    return sample
