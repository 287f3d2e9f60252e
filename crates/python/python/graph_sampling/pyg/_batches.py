"""Converts a `Batch` to PyG's `Data` or `HeteroData`."""

import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.sampler import HeteroSamplerOutput

from .._batch import Batch
from .._epochs._pinning import gather_ahead, pinned
from .._graph_base import TableKey
from .._schema import NodeType, Relation
from .._tensors import tensor
from . import _samples
from ._attributes import Attribute, listed
from ._edges import version
from ._samples import AnyOutput, Inputs
from ._source import AnyData, Source, edge_stores, node_stores
from ._template import Place, Rows, Template, fields_of

FIELDS = ("edge_index", "batch", "num_nodes", "num_sampled_nodes", "num_sampled_edges")


class Converted(NamedTuple):
    """The part of a PyG batch that can be made ahead, as no training step can change it."""

    batch: Batch
    sample: HeteroSamplerOutput
    ends: dict[Any, Tensor]
    times: list[tuple[Place, str, Tensor]]
    """The attributes that show times which only the graph has."""
    order: Tensor | None
    """The batch's local id of each of the sample's nodes, if those have been sorted."""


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
        self._turns = _samples.is_turned_by_pyg(source, subgraph_type)
        if transform_sampler_output:
            _refuse_tables(
                "transform_sampler_output", *source.graph.node_types, *source.graph.relations
            )
        elif self._turns:
            _refuse_tables("subgraph_type='bidirectional'", *source.graph.relations)

        described, attributes = self._describe(data)
        # The values that are attached as tables, by the key of each table.
        self._attached: dict[TableKey, Any] = {
            (*place, each.name): each.value
            for place, found in attributes.items()
            if prefetches and transform_sampler_output is None
            if not (self._turns and place[0] == "edge_features")
            for each in found
            if each.is_table(source.graph.device)
        }
        attached = [(*key, value) for key, value in self._attached.items()]
        self.graph = source.graph._with_tables(attached) if attached else source.graph
        """The graph, with the tables that its workers are to gather."""
        # Two edge types of `data` share no attribute, even if one is the other's reverse.
        self._tables = [*dict.fromkeys([*_graph_tables(described, source), *self._attached])]
        self._prepare(data, described, attributes)

    def _describe(self, data: AnyData) -> tuple[AnyData, dict[Place, list[Attribute]]]:
        """`source.described(data)`, and the attributes of its nodes and edges."""
        source, found = self._source, {}
        data = source.described(data)
        _refuse_clashes(data, source, (*FIELDS, *self._inputs.fields))
        for node_key, store in node_stores(data).items():
            owner = source.node_types[node_key]
            found["node_features", owner] = listed(data, store, store.is_node_attr)
        for key, store in edge_stores(data).items():
            found["edge_features", source.relations[key]] = listed(data, store, store.is_edge_attr)
        return data, found

    def _prepare(
        self, data: AnyData, described: AnyData, attributes: dict[Place, list[Attribute]]
    ) -> None:
        """Does what is the same for all batches, until `data` changes."""
        relations = self._source.relations.items()
        keys = [key for key, owner in relations if attributes.get(("edge_features", owner))]
        edges = self._source.check_edge_order(data, keys)
        left = {
            place: [each for each in found if (*place, each.name) not in self._attached]
            for place, found in attributes.items()
        }
        self._template = Template(described, self._source, left)
        self._seen, self._edges, self._versions = _values(data), edges, [*map(version, edges)]

    def follow(self, data: AnyData) -> None:
        """Notices attributes that have been added, replaced or removed, and writes to the edges."""
        values = _values(data)
        is_same = len(values) == len(self._seen) and all(map(operator.is_, values, self._seen))
        if is_same and [*map(version, self._edges)] == self._versions:
            return
        described, attributes = self._describe(data)
        now = {(*place, it.name): it.value for place, found in attributes.items() for it in found}
        replaced = {key for key, value in self._attached.items() if now.get(key) is not value}
        for key in replaced:
            self.graph._tables[key].abandon()
            del self._attached[key]
        self._tables = [key for key in self._tables if key not in replaced]
        self._prepare(data, described, attributes)

    def convert(self, batch: Batch, *, pins: bool = False) -> Converted:
        """Converts a batch's arrays to tensors. Any thread may run it."""
        sample, ends = _samples.convert(batch, self._source, self._subgraph_type)
        order = _samples.group_by_seed(sample, ends) if self._subgraph_type == "shadow" else None
        times = (
            self._times(batch)
            if not self._source.has_own_times and batch.cutoffs is not None
            else []
        )
        if pins:
            ends = {key: pinned(pair) for key, pair in ends.items()}
            gather_ahead(batch)
        return Converted(batch, sample, ends, times, order)

    def _times(self, batch: Batch) -> list[tuple[Place, str, Tensor]]:
        found, cutoffs = [], tensor(batch.cutoffs)
        # PyG adds reversed edges, and a transform may change any, after the times are looked up.
        if not (self._turns or self._transform):
            for edges in batch.relations:
                if edges.times is not None:
                    found.append((("edge_features", edges.name), "edge_time", tensor(edges.times)))
        if not self._inputs.has_cutoffs:
            own = cutoffs.split([it.num_seeds for it in batch.node_types])
            for nodes, times in zip(batch.node_types, own, strict=True):
                found += [(("node_features", nodes.name), "seed_time", times)] * bool(len(times))
        return found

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
        output = _samples.to_output(sample, converted.ends, self._source, self._subgraph_type)
        if rows := self._rows(converted):
            # A graph's tables are gathered only with a sample, so their rows travel with it.
            ids = self._ids(sample)
            output._gathered = rows, {place: ids[place].clone() for place in rows if place in ids}
        return output

    def assemble_output(self, output: AnyOutput) -> AnyData:
        """Builds the PyG batch of a sampler's output, after `transform_sampler_output`."""
        name = "the sampler's output"
        if self._transform:
            output, name = self._transform(output), "the result of transform_sampler_output"
        sample = _samples.from_output(output, self._source, name)
        sample = _samples.with_all_types(sample, self._source)
        gathered: tuple[Rows, dict[Place, Tensor]] = getattr(output, "_gathered", ({}, {}))
        rows, gathered_for = gathered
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

    def _ids(self, sample: HeteroSamplerOutput) -> dict[Place, Any]:
        """The ids of the rows that a sample needs, by their table's kind and owner."""
        nodes, edges = self._source.node_types.items(), self._source.relations.items()
        ids = {("node_features", name): sample.node[key] for key, name in nodes}
        return ids | {("edge_features", name): sample.edge[key] for key, name in edges}

    def _rows(self, converted: Converted) -> Rows:
        rows: Rows = {}
        for key in self._tables:
            values = tensor(converted.batch._rows(key))
            if converted.order is not None and key[0] == "node_features":
                values = values[converted.order]
            rows.setdefault(key[:2], {})[key[2]] = values
        for place, name, times in converted.times:
            if name not in self._template.names(place):
                rows.setdefault(place, {}).setdefault(name, times)
        return rows

    def _build(
        self, sample: HeteroSamplerOutput, ends: Mapping[Any, Tensor], rows: Rows
    ) -> AnyData:
        data = self._template.fill(sample, ends, rows)
        self._inputs.annotate(data, sample.metadata)
        if (device := self._source.device) is None:
            return data
        # A blocking copy to a GPU would wait for the last training step.
        return data.to(device, non_blocking=device.type == "cuda")


def _values(data: AnyData) -> list[Any]:
    """The names and the values of all the attributes of `data`."""
    found: list[Any] = []
    for fields in map(fields_of, data.stores):
        found += (*fields, *fields.values())
    return found


def _graph_tables(data: AnyData, source: Source) -> list[TableKey]:
    """The tables of the graph that batches have. An attribute hides one that is only shared."""
    stores = {("edge_features", source.relations[key]): it for key, it in edge_stores(data).items()}
    return [key for key in source.graph._table_keys if key[2] not in stores.get(key[:2], ())]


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
        relation = graph.relation(source.relations[edge_key])
        _refuse_taken(relation.feature_tables[: relation._num_own_tables], store, (*fields, "n_id"))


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
