"""The way from a `Batch` to a `Data` or `HeteroData`."""

import copy
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.sampler import HeteroSamplerOutput, SamplerOutput

from .. import _scalars
from .._batch import Batch
from .._loader import Loader
from .._sampler import NeighborSampler
from .._schema import NodeType, Relation
from .._tensors import long, stacked, tensor
from . import _attributes
from ._source import AnyData, EdgeKey, Source, edge_stores, node_stores

BY_TYPE = ("node", "row", "col", "edge", "batch", "num_sampled_nodes", "num_sampled_edges")
FIELDS = ("edge_index", "batch", "num_nodes", "num_sampled_nodes", "num_sampled_edges")
RESULT = "the result of transform_sampler_output"


class Inputs(Protocol):
    """The nodes or the links that a loader iterates over."""

    edge_type: EdgeKey
    has_cutoffs: bool
    fields: tuple[str, ...]
    """The names that `annotate` may set."""

    def __len__(self) -> int: ...

    def check_bidirectional(self) -> None:
        """Fails if turning edges round would defeat these inputs' options."""

    def loader(
        self, source: Source, sampler: NeighborSampler, chosen: Any, **schedule: Any
    ) -> Loader:
        """A loader over the inputs that `chosen` indexes."""

    def describe(self, sample: HeteroSamplerOutput, batch: Batch, positions: Tensor) -> None:
        """Gives `sample` the metadata of the inputs at `positions`."""

    def annotate(self, data: AnyData, metadata: Any) -> None:
        """Puts that metadata where PyG has it."""


@dataclass(frozen=True)
class Recipe:
    """The arguments that say what becomes of a sample."""

    subgraph_type: str
    transform_sampler_output: Callable[[Any], Any] | None
    filter_per_worker: bool


class Assembler:
    """Makes one epoch's batches, with the attributes that `data` has when the epoch starts.

    Inside, a `Data` is treated as a `HeteroData` whose one node type and edge type are None.
    """

    def __init__(self, data: AnyData, source: Source, inputs: Inputs, recipe: Recipe) -> None:
        self._data = data = source.described(data)
        self._source, self._inputs, self._recipe = source, inputs, recipe
        self._typed = isinstance(data, HeteroData)
        # PyG pairs edge types by their names, so its own method turns their edges round.
        self._turns = self._typed and recipe.subgraph_type == "bidirectional"
        plain = self._turns or recipe.subgraph_type == "directional"
        self.subgraph = "sampled" if plain else recipe.subgraph_type
        """The kind of subgraph that the sampler is to give."""
        # The attributes that the workers leave to `assemble`.
        self._left: dict[tuple[str, Any], list[_attributes.Attribute]] = {}

        _refuse_clashes(data, source, (*FIELDS, *inputs.fields))
        if recipe.transform_sampler_output:
            _refuse_tables(
                "transform_sampler_output", *source.graph.node_types, *source.graph.relations
            )
        elif self._turns:
            _refuse_tables("subgraph_type='bidirectional'", *source.graph.relations)
        early = recipe.filter_per_worker and recipe.transform_sampler_output is None
        self.graph = source.graph
        """The graph, with the tables that its workers are to gather."""
        for node_key, store in node_stores(data).items():
            for each in self._list("node", node_key, store, store.is_node_attr, early):
                self.graph = self.graph.with_node_features(
                    each.name, each.value, node_type=source.node_types[node_key]
                )
        early_edges = early and not self._turns
        for key, store in edge_stores(data).items():
            for each in self._list("edge", key, store, store.is_edge_attr, early_edges):
                self.graph = self.graph.with_edge_features(
                    each.name, each.value, relation=source.relations[key]
                )
        self.needs_caller = (
            not early
            or self.graph.device != "cpu"
            or data.is_cuda
            or any(each.needs_caller for each in itertools.chain(*self._left.values()))
        )
        """Whether `assemble` must wait until the batch is asked for, and run on that thread."""

    def _list(
        self, kind: str, key: Any, store: Any, belongs: Callable[[str], bool], early: bool
    ) -> list[_attributes.Attribute]:
        """Notes a store's attributes, and returns those that the workers are to gather."""
        found = _attributes.listed(self._data, store, belongs)
        tables = [each for each in found if early and each.is_table(self.graph.device)]
        self._left[kind, key] = [each for each in found if each not in tables]
        return tables

    def assemble(self, batch: Batch, chosen: Tensor | None) -> AnyData:
        """PyG's batch. `chosen` has the positions of the inputs of the loader that sampled it."""
        nodes = {key: batch.node_type(name) for key, name in self._source.node_types.items()}
        edges = {key: batch.relation(name) for key, name in self._source.relations.items()}
        ends = {key: stacked(each.src, each.dst) for key, each in edges.items()}
        sample = self._sample(nodes, edges, ends)
        positions = tensor(batch.inputs)
        self._inputs.describe(sample, batch, positions if chosen is None else chosen[positions])
        if self._turns or self._recipe.transform_sampler_output:
            sample = self._reshaped(sample)
            ends = {key: torch.stack([row, sample.col[key]]) for key, row in sample.row.items()}

        data = copy.copy(self._data)
        for node_key, store in node_stores(data).items():
            ids = sample.node[node_key]
            self._fill(store, ("node", node_key), nodes[node_key], ids, "n_id")
            if "num_nodes" in store:
                store.num_nodes = len(ids)
            store.batch = (sample.batch or {}).get(node_key)
            store.num_sampled_nodes = (sample.num_sampled_nodes or {}).get(node_key)
        for key, store in edge_stores(data).items():
            store.edge_index = ends[key].to(self._source.device or store.edge_index.device)
            self._fill(store, ("edge", key), edges[key], (sample.edge or {}).get(key), "e_id")
            store.num_sampled_edges = (sample.num_sampled_edges or {}).get(key)
        self._inputs.annotate(data, sample.metadata)
        return data if self._source.device is None else data.to(self._source.device)

    def _sample(
        self, nodes: dict[Any, Any], edges: dict[Any, Any], ends: dict[Any, Tensor]
    ) -> HeteroSamplerOutput:
        sample = HeteroSamplerOutput(
            node={key: long(each.ids) for key, each in nodes.items()},
            row={key: pair[0] for key, pair in ends.items()},
            col={key: pair[1] for key, pair in ends.items()},
            edge={key: tensor(each.edge_ids) for key, each in edges.items()},
        )
        if all(each.seed_numbers is not None for each in nodes.values()):
            sample.batch = {key: long(each.seed_numbers) for key, each in nodes.items()}
        if self._recipe.subgraph_type == "directional":
            sample.num_sampled_nodes = {
                key: [after - before for before, after in itertools.pairwise((0, *each.counts))]
                for key, each in nodes.items()
            }
            sample.num_sampled_edges = {
                key: [block.num_edges for block in each.blocks] for key, each in edges.items()
            }
        return sample

    def _reshaped(self, sample: HeteroSamplerOutput) -> HeteroSamplerOutput:
        transform = self._recipe.transform_sampler_output or (lambda same: same)
        if self._typed:
            turned = sample.to_bidirectional() if self._turns else sample
            return _scalars.instance(transform(turned), HeteroSamplerOutput, RESULT)
        fields = {name: (getattr(sample, name) or {}).get(None) for name in BY_TYPE}
        plain = transform(SamplerOutput(**fields, metadata=sample.metadata))
        _scalars.instance(plain, SamplerOutput, RESULT)
        fields = {name: {None: getattr(plain, name)} for name in BY_TYPE}
        return HeteroSamplerOutput(**fields, metadata=plain.metadata)

    def _fill(
        self, store: Any, place: tuple[str, Any], sampled: Any, ids: Tensor | None, id_name: str
    ) -> None:
        """Cuts a store's attributes down to `ids`. Without ids they are removed, as in PyG."""
        owner = self.graph.node_type if place[0] == "node" else self.graph.relation
        for name in owner(sampled.name).feature_tables:
            store[name] = tensor(sampled.features(name))
        for each in self._left.get(place, []):
            store[each.name] = None if ids is None else each.select(ids)
        if id_name not in store:
            store[id_name] = ids


def _refuse_clashes(data: AnyData, source: Source, fields: tuple[str, ...]) -> None:
    """A batch has one value for each name, so a table of the graph must not share its own."""
    graph, typed = source.graph, isinstance(data, HeteroData)
    for key, store in node_stores(data).items():
        tables = graph.node_type(source.node_types[key]).feature_tables
        edge_tables = () if typed else graph.relation().feature_tables
        for name in set(tables).intersection(edge_tables):
            raise ValueError(
                f"graph has a table {name!r} of nodes and one of edges, but a Data can hold only "
                "one: rename one, or pass a HeteroData"
            )
        _refuse_taken(tables, store, (*fields, "e_id"))
    for edge_key, store in edge_stores(data).items():
        tables = graph.relation(source.relations[edge_key]).feature_tables
        _refuse_taken(tables, store, (*fields, "n_id"))


def _refuse_taken(tables: tuple[str, ...], store: Any, fields: tuple[str, ...]) -> None:
    for name in tables:
        if name in fields:
            raise ValueError(f"graph has a table {name!r}, which the loader sets: rename it")
        if name in store:
            raise ValueError(f"both data and graph have {name!r}: remove or rename one")


def _refuse_tables(option: str, *owners: NodeType | Relation) -> None:
    """The workers gather a graph's own tables for the sample as it was before `option`."""
    if names := [name for owner in owners for name in owner.feature_tables]:
        raise ValueError(f"with {option}, the table {names[0]!r} must be in data, not in graph")
