"""Converts a `Batch` to PyG's `Data` or `HeteroData`."""

import copy
import itertools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.sampler import HeteroSamplerOutput, SamplerOutput

from .. import _scalars, _seeds
from .._batch import Batch
from .._graph import Graph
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

    def identity(self) -> list[Any]:
        """The arrays and plain values that determine the batches, for the checksum in a state."""

    def prepare_bidirectional(self) -> None:
        """Makes sure that a bidirectional subgraph cannot add excluded edges back, or raises."""

    def seeds(self, source: Source, graph: Graph, chosen: Any) -> _seeds.Seeds:
        """The inputs that `chosen` indexes, as seeds in `graph`."""

    def describe(self, sample: HeteroSamplerOutput, batch: Batch, positions: Tensor) -> None:
        """Sets `sample.metadata` for the inputs at `positions`."""

    def annotate(self, data: AnyData, metadata: Any) -> None:
        """Stores that metadata in `data`, under the attribute names that PyG uses."""


@dataclass(frozen=True)
class OutputOptions:
    """The loader's arguments that control how a sample is converted to a PyG batch."""

    subgraph_type: str
    transform_sampler_output: Callable[[Any], Any] | None
    filter_per_worker: bool


@dataclass(frozen=True)
class Converted:
    """The part of a PyG batch that can be made ahead, as no training step can change it."""

    batch: Batch
    sample: HeteroSamplerOutput
    ends: dict[Any, Tensor]
    pinned: dict[tuple[str, str, str], Tensor]
    """Pinned copies of the rows that the workers gathered, by the key of their table."""


class Assembler:
    """Makes one epoch's batches, with the attributes that `data` has when each is asked for.

    Internally, a `Data` is treated as a `HeteroData` whose one node type and edge type are None.
    """

    def __init__(
        self, data: AnyData, source: Source, inputs: Inputs, output: OutputOptions
    ) -> None:
        self._source, self._inputs, self._output = source, inputs, output
        self._seen, original = _values(data), data
        self._data = data = source.described(data)
        self._typed = isinstance(data, HeteroData)
        # PyG finds reverse edge types by name, so its own `to_bidirectional` adds their edges.
        self._turns = self._typed and output.subgraph_type == "bidirectional"
        plain = self._turns or output.subgraph_type == "directional"
        self.subgraph = "sampled" if plain else output.subgraph_type
        """The kind of subgraph that the sampler is to give."""

        _refuse_clashes(data, source, (*FIELDS, *inputs.fields))
        if output.transform_sampler_output:
            _refuse_tables(
                "transform_sampler_output", *source.graph.node_types, *source.graph.relations
            )
        elif self._turns:
            _refuse_tables("subgraph_type='bidirectional'", *source.graph.relations)
        early = output.filter_per_worker and output.transform_sampler_output is None
        self.graph = source.graph
        """The graph, with the tables that its workers are to gather."""
        # The values that were attached as tables, and the attributes that `assemble` must gather.
        self._attached: dict[tuple[str, str, str], Any] = {}
        self._left: dict[tuple[str, str], list[_attributes.Attribute]] = {}
        for (kind, owner), found in self._attributes().items():
            is_early = early and not (self._turns and kind == "edge_features")
            tables = [each for each in found if is_early and each.is_table(self.graph.device)]
            self._left[kind, owner] = [each for each in found if each not in tables]
            for each in tables:
                self.graph = self.graph._with_table(kind, owner, each.name, each.value, False)
                self._attached[kind, owner, each.name] = each.value
        self._replaced: set[tuple[str, str, str]] = set()
        self._check_edge_order(original)

    def _check_edge_order(self, data: AnyData) -> None:
        """Checks the `edge_index` of each edge type that has attributes to gather."""
        attached = {owner for kind, owner, _ in self._attached if kind == "edge_features"}
        keys = [
            key
            for key, owner in self._source.relations.items()
            if owner in attached or self._left.get(("edge_features", owner))
        ]
        self._source.check_edge_order(data, keys)

    def _attributes(self) -> dict[tuple[str, str], list[_attributes.Attribute]]:
        data, found = self._data, {}
        for node_key, store in node_stores(data).items():
            owner = self._source.node_types[node_key]
            found["node_features", owner] = _attributes.listed(data, store, store.is_node_attr)
        for key, store in edge_stores(data).items():
            owner = self._source.relations[key]
            found["edge_features", owner] = _attributes.listed(data, store, store.is_edge_attr)
        return found

    def follow(self, data: AnyData) -> None:
        """Notices attributes that have been added, replaced or removed since the last batch."""
        values = _values(data)
        if len(values) != len(self._seen) or not all(map(operator.is_, values, self._seen)):
            self._seen = values
            self._list_attributes_again(data)
        self._check_edge_order(data)

    def _list_attributes_again(self, data: AnyData) -> None:
        self._data = self._source.described(data)
        _refuse_clashes(self._data, self._source, (*FIELDS, *self._inputs.fields))
        kept: dict[tuple[str, str, str], Any] = {}
        for place, found in self._attributes().items():
            same = [each for each in found if self._attached.get((*place, each.name)) is each.value]
            kept |= {(*place, each.name): each.value for each in same}
            self._left[place] = [each for each in found if each not in same]
        for key in self._attached.keys() - kept.keys():
            self.graph._tables[key].abandon()
            self._replaced.add(key)
        self._attached = kept

    def convert(self, batch: Batch, pin: Callable[[Tensor], Tensor] | None = None) -> Converted:
        """Converts a batch's arrays to tensors. It reads no user data, so any thread may run it."""
        nodes = {key: batch.node_type(name) for key, name in self._source.node_types.items()}
        edges = {key: batch.relation(name) for key, name in self._source.relations.items()}
        ends = {key: stacked(each.src, each.dst) for key, each in edges.items()}
        sample, pinned = self._sample(nodes, edges, ends), {}
        if pin:
            ends = {key: pin(pair) for key, pair in ends.items()}
            for kind, parts in ("node_features", nodes), ("edge_features", edges):
                for part in parts.values():
                    for name in self._tables_of(kind, part.name):
                        table = self.graph._tables.get((kind, part.name, name))
                        if table is None or table.array.is_readable:
                            pinned[kind, part.name, name] = pin(tensor(part.features(name)))
        return Converted(batch, sample, ends, pinned)

    def assemble(self, converted: Converted, chosen: Tensor | None) -> AnyData:
        """Builds the PyG batch.

        If the batch was sampled from only some of the inputs, `chosen` has their positions.
        """
        batch, sample, ends = converted.batch, converted.sample, converted.ends
        positions = tensor(batch.inputs)
        self._inputs.describe(sample, batch, positions if chosen is None else chosen[positions])
        if self._turns or self._output.transform_sampler_output:
            sample = self._reshaped(sample)
            ends = {key: torch.stack([row, sample.col[key]]) for key, row in sample.row.items()}

        data = copy.copy(self._data)
        for node_key, store in node_stores(data).items():
            ids = sample.node[node_key]
            nodes = batch.node_type(self._source.node_types[node_key])
            self._fill(store, converted, "node_features", nodes, ids)
            if "num_nodes" in store:
                store.num_nodes = len(ids)
            store.batch = (sample.batch or {}).get(node_key)
            store.num_sampled_nodes = (sample.num_sampled_nodes or {}).get(node_key)
        for key, store in edge_stores(data).items():
            store.edge_index = ends[key].to(self._source.device or store.edge_index.device)
            edges = batch.relation(self._source.relations[key])
            self._fill(store, converted, "edge_features", edges, (sample.edge or {}).get(key))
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
        if self._output.subgraph_type == "directional":
            sample.num_sampled_nodes = {
                key: [after - before for before, after in itertools.pairwise((0, *each.counts))]
                for key, each in nodes.items()
            }
            sample.num_sampled_edges = {
                key: [block.num_edges for block in each.blocks] for key, each in edges.items()
            }
        return sample

    def _reshaped(self, sample: HeteroSamplerOutput) -> HeteroSamplerOutput:
        transform = self._output.transform_sampler_output or (lambda same: same)
        if self._typed:
            turned = sample.to_bidirectional() if self._turns else sample
            return _scalars.instance(transform(turned), HeteroSamplerOutput, RESULT)
        fields = {name: (getattr(sample, name) or {}).get(None) for name in BY_TYPE}
        plain = transform(SamplerOutput(**fields, metadata=sample.metadata))
        _scalars.instance(plain, SamplerOutput, RESULT)
        fields = {name: {None: getattr(plain, name)} for name in BY_TYPE}
        return HeteroSamplerOutput(**fields, metadata=plain.metadata)

    def _tables_of(self, kind: str, owner: str) -> list[str]:
        facts = self.graph.node_type if kind == "node_features" else self.graph.relation
        return [it for it in facts(owner).feature_tables if (kind, owner, it) not in self._replaced]

    def _fill(
        self, store: Any, converted: Converted, kind: str, sampled: Any, ids: Tensor | None
    ) -> None:
        """Replaces a store's attributes by their rows at `ids`, or removes them if that is None."""
        for name in self._tables_of(kind, sampled.name):
            key = kind, sampled.name, name
            is_pinned = key in converted.pinned and key not in converted.batch._late
            store[name] = converted.pinned[key] if is_pinned else tensor(sampled.features(name))
        for each in self._left.get((kind, sampled.name), []):
            store[each.name] = None if ids is None else each.select(ids)
        if (id_name := "n_id" if kind == "node_features" else "e_id") not in store:
            store[id_name] = ids


def _values(data: AnyData) -> list[Any]:
    """The names and the values of all the attributes of `data`."""
    return [part for store in data.stores for item in store.to_dict().items() for part in item]


def _refuse_clashes(data: AnyData, source: Source, fields: tuple[str, ...]) -> None:
    """Raises if a table of the graph has the same name as another attribute of the batch."""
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
    """Raises if the graph has tables, since `option` changes a sample after they are gathered."""
    if names := [name for owner in owners for name in owner.feature_tables]:
        raise ValueError(f"with {option}, the table {names[0]!r} must be in data, not in graph")
