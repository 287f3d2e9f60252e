"""Converts a `Batch` to PyG's `Data` or `HeteroData`."""

import copy
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.sampler import HeteroSamplerOutput

from .._batch import Batch
from .._schema import NodeType, Relation
from .._tensors import tensor
from . import _attributes, _samples
from ._samples import AnyOutput, Inputs
from ._source import AnyData, Source, edge_stores, node_stores

FIELDS = ("edge_index", "batch", "num_nodes", "num_sampled_nodes", "num_sampled_edges")
Rows: TypeAlias = dict[tuple[str, str], dict[str, Tensor]]
"""The rows that were gathered with a sample, by their table's kind and owner, and then name."""


@dataclass(frozen=True)
class Converted:
    """The part of a PyG batch that can be made ahead, as no training step can change it."""

    batch: Batch
    sample: HeteroSamplerOutput
    ends: dict[Any, Tensor]
    pinned: dict[tuple[str, str, str], Tensor]
    """Pinned copies of the rows that the workers gathered, by the key of their table."""


class Assembler:
    """Makes batches, with the attributes that `data` has when each is asked for.

    With `prefetches`, it attaches attributes to `graph` as tables for the workers of one epoch.
    Internally, a `Data` is treated as a `HeteroData` whose one node type and edge type are None.
    """

    def __init__(
        self,
        data: AnyData,
        source: Source,
        inputs: Inputs,
        subgraph_type: str,
        transform_sampler_output: Callable[[Any], Any] | None,
        prefetches: bool,
    ) -> None:
        self._source, self._inputs = source, inputs
        self._subgraph_type, self._transform = subgraph_type, transform_sampler_output
        self._seen, original = _values(data), data
        self._data = data = source.described(data)
        self._turns = _samples.is_turned_by_pyg(source, subgraph_type)

        _refuse_clashes(data, source, (*FIELDS, *inputs.fields))
        if transform_sampler_output:
            _refuse_tables(
                "transform_sampler_output", *source.graph.node_types, *source.graph.relations
            )
        elif self._turns:
            _refuse_tables("subgraph_type='bidirectional'", *source.graph.relations)
        early = prefetches and transform_sampler_output is None
        # The values that were attached as tables, and the attributes that `_build` must gather.
        self._attached: dict[tuple[str, str, str], Any] = {}
        self._left: dict[tuple[str, str], list[_attributes.Attribute]] = {}
        for (kind, owner), found in self._attributes().items():
            is_early = early and not (self._turns and kind == "edge_features")
            tables = [each for each in found if is_early and each.is_table(source.graph.device)]
            self._left[kind, owner] = [each for each in found if each not in tables]
            self._attached |= {(kind, owner, each.name): each.value for each in tables}
        attached = [(*key, value) for key, value in self._attached.items()]
        self.graph = source.graph._with_tables(attached) if attached else source.graph
        """The graph, with the tables that its workers are to gather."""
        self._tables = [
            (kind, owner.name, name)
            for kind, owners in [
                ("node_features", self.graph.node_types),
                ("edge_features", self.graph.relations),
            ]
            for owner in owners
            for name in owner.feature_tables
        ]
        self._with_attributes = self._edge_types_with_attributes()
        source.check_edge_order(original, self._with_attributes)

    def _edge_types_with_attributes(self) -> list[Any]:
        attached = {owner for kind, owner, _ in self._attached if kind == "edge_features"}
        return [
            key
            for key, owner in self._source.relations.items()
            if owner in attached or self._left.get(("edge_features", owner))
        ]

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
            self._list_attributes_again(data)
            self._seen = values
        self._source.check_edge_order(data, self._with_attributes)

    def _list_attributes_again(self, data: AnyData) -> None:
        self._data = self._source.described(data)
        _refuse_clashes(self._data, self._source, (*FIELDS, *self._inputs.fields))
        kept: dict[tuple[str, str, str], Any] = {}
        for place, found in self._attributes().items():
            same = [each for each in found if self._attached.get((*place, each.name)) is each.value]
            kept |= {(*place, each.name): each.value for each in same}
            self._left[place] = [each for each in found if each not in same]
        replaced = self._attached.keys() - kept.keys()
        for key in replaced:
            self.graph._tables[key].abandon()
        self._attached, self._tables = kept, [key for key in self._tables if key not in replaced]
        self._with_attributes = self._edge_types_with_attributes()

    def convert(self, batch: Batch, pin: Callable[[Tensor], Tensor] | None = None) -> Converted:
        """Converts a batch's arrays to tensors. It reads no user data, so any thread may run it."""
        sample, ends = _samples.convert(batch, self._source, self._subgraph_type)
        pinned = {}
        if pin:
            ends = {key: pin(pair) for key, pair in ends.items()}
            for key in self._tables:
                table = self.graph._tables.get(key)
                if table is None or table.array.is_readable:
                    pinned[key] = pin(_features(batch, *key))
        return Converted(batch, sample, ends, pinned)

    def assemble(self, converted: Converted, positions: Tensor) -> AnyData:
        """Builds the PyG batch of the inputs at `positions`."""
        if self._turns or self._transform:
            return self.assemble_output(self.output(converted, positions))
        self._inputs.describe(converted.sample, converted.batch, positions)
        return self._build(converted.sample, converted.ends, self._rows(converted))

    def output(self, converted: Converted, positions: Tensor) -> AnyOutput:
        """The sampler's output for the inputs at `positions`, which `assemble_output` takes."""
        sample = converted.sample
        self._inputs.describe(sample, converted.batch, positions)
        output = _samples.to_output(sample, self._source, self._subgraph_type)
        if rows := self._rows(converted):
            # A graph's tables are gathered only with a sample, so their rows travel with it.
            ids = self._ids(sample)
            output._gathered = rows, {place: ids[place].clone() for place in rows}
        return output

    def assemble_output(self, output: AnyOutput) -> AnyData:
        """Builds the PyG batch of a sampler's output, after `transform_sampler_output`."""
        name = "the sampler's output"
        if self._transform:
            output, name = self._transform(output), "the result of transform_sampler_output"
        sample = _samples.from_output(output, self._source, name)
        sample = _samples.with_all_types(sample, self._source)
        rows, gathered_for = getattr(output, "_gathered", ({}, {}))
        ids = self._ids(sample) if self._tables else {}
        for kind, owner, table in self._tables:
            wanted, found = ids[kind, owner], gathered_for.get((kind, owner))
            if wanted is None or found is None or not wanted.equal(found):
                raise ValueError(
                    f"to make a batch of another sample than the loader's own, the table {table!r} "
                    "must be in data, not in graph"
                )
        ends = {key: torch.stack([row, sample.col[key]]) for key, row in sample.row.items()}
        return self._build(sample, ends, rows)

    def _ids(self, sample: HeteroSamplerOutput) -> dict[tuple[str, str], Any]:
        """The ids of the rows that a sample needs, by their table's kind and owner."""
        nodes, edges = self._source.node_types.items(), self._source.relations.items()
        ids = {("node_features", name): sample.node[key] for key, name in nodes}
        return ids | {("edge_features", name): sample.edge[key] for key, name in edges}

    def _rows(self, converted: Converted) -> Rows:
        rows: Rows = {}
        for key in self._tables:
            is_pinned = key in converted.pinned and key not in converted.batch._late
            found = converted.pinned[key] if is_pinned else _features(converted.batch, *key)
            rows.setdefault(key[:2], {})[key[2]] = found
        return rows

    def _build(
        self, sample: HeteroSamplerOutput, ends: Mapping[Any, Tensor], rows: Rows
    ) -> AnyData:
        data = copy.copy(self._data)
        for node_key, store in node_stores(data).items():
            ids = sample.node[node_key]
            self._fill(store, ("node_features", self._source.node_types[node_key]), rows, ids)
            if "num_nodes" in store:
                store["num_nodes"] = len(ids)
            # Unless the sample is disjoint, `batch` is the user's own attribute.
            if (seeds := (sample.batch or {}).get(node_key)) is not None:
                store["batch"] = seeds
            store["num_sampled_nodes"] = (sample.num_sampled_nodes or {}).get(node_key)
        for key, store in edge_stores(data).items():
            self._fill(
                store, ("edge_features", self._source.relations[key]), rows, sample.edge[key]
            )
            store["num_sampled_edges"] = (sample.num_sampled_edges or {}).get(key)
        self._source.complete(data, sample, ends)
        self._inputs.annotate(data, sample.metadata)
        return data if self._source.device is None else data.to(self._source.device)

    def _fill(self, store: Any, place: tuple[str, str], rows: Rows, ids: Tensor | None) -> None:
        """Replaces a store's attributes by their rows at `ids`, or removes them if that is None."""
        for name, found in rows.get(place, {}).items():
            store[name] = found
        for each in self._left.get(place, ()):
            store[each.name] = None if ids is None else each.select(ids)
        if (id_name := "n_id" if place[0] == "node_features" else "e_id") not in store:
            store[id_name] = ids


def _features(batch: Batch, kind: str, owner: str, name: str) -> Tensor:
    part = batch.node_type(owner) if kind == "node_features" else batch.relation(owner)
    return tensor(part.features(name))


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
