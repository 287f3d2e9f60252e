"""Makes a batch by copying `data` and replacing what belongs to its nodes and edges."""

import copy
from collections.abc import Container, Mapping, Sequence
from typing import Any, TypeAlias

from torch import Tensor
from torch_geometric.sampler import HeteroSamplerOutput

from . import _edges, _stores
from ._attributes import Attribute
from ._source import AnyData, Source, edge_stores, node_stores

Place: TypeAlias = tuple[str, str]
"""`"node_features"` or `"edge_features"`, and the name of a node type or a relation."""
Rows: TypeAlias = dict[Place, dict[str, Tensor]]
"""The rows that were gathered with a sample, by the place and the name of their table."""


class Template:
    """What to do for each node type and edge type, worked out once for all batches.

    `data` comes from `source.described`, and `attributes` are those to gather for each batch.
    """

    def __init__(
        self, data: AnyData, source: Source, attributes: Mapping[Place, Sequence[Attribute]]
    ) -> None:
        self._data, self._nodes, self._edges = data, [], []
        self._names: dict[Place, set[str]] = {}
        for node_key, store in node_stores(data).items():
            place = "node_features", source.node_types[node_key]
            self._names[place] = set(store.keys())
            self._nodes.append((node_key, place, attributes[place]))
        for key, store in edge_stores(data).items():
            place = "edge_features", source.relations[key]
            self._names[place] = set(store.keys())
            matrix = next((it for it in store.values() if type(it) is _edges.Matrix), None)
            is_listed = key not in source.unlisted or (not matrix and store["edge_index"].numel())
            device = (source.device or store["edge_index"].device) if is_listed else None
            self._edges.append((key, place, attributes[place], device, matrix))
        self._has_stored = any(
            isinstance(value, _stores.Stored) for store in data.stores for value in store.values()
        )

    def names(self, place: Place) -> Container[str]:
        """The attributes that `data` has for a node type or an edge type."""
        return self._names.get(place, ())

    def fill(self, sample: HeteroSamplerOutput, ends: Mapping[Any, Tensor], rows: Rows) -> AnyData:
        """The batch of a sample. `ends` has each edge type's local `edge_index`."""
        batch = copy.copy(self._data)
        nodes, edges = node_stores(batch), edge_stores(batch)
        seeds, counts = sample.batch or {}, sample.num_sampled_nodes or {}
        for node_key, place, attributes in self._nodes:
            fields, ids = fields_of(nodes[node_key]), sample.node[node_key]
            _gather(fields, rows.get(place), attributes, ids, "n_id")
            if "num_nodes" in fields:
                fields["num_nodes"] = ids.shape[0]
            # Unless the sample is disjoint, `batch` is the user's own attribute.
            if (numbers := seeds.get(node_key)) is not None:
                fields["batch"] = numbers
            put(fields, "num_sampled_nodes", counts.get(node_key))

        counts = sample.num_sampled_edges or {}
        for key, place, attributes, device, matrix in self._edges:
            fields, ids = fields_of(edges[key]), sample.edge[key]
            _gather(fields, rows.get(place), attributes, ids, "e_id")
            put(fields, "num_sampled_edges", counts.get(key))
            put(fields, "edge_index", device and ends[key].to(device))
            if matrix:
                sizes = [len(sample.node[end]) for end in (key[::2] if key else (None, None))]
                matrix.write(edges[key], ends[key], ids, sizes)

        if self._has_stored:
            # As in PyG, the features of typed edges are not fetched.
            stores = [(store, sample.node[key], None) for key, store in nodes.items()]
            if None in nodes:
                stores = [(nodes[None], sample.node[None], sample.edge[None])]
            else:
                stores += [(store, None, None) for store in edges.values()]
            _stores.fetch(stores)
        return batch


def fields_of(store: Any) -> dict[str, Any]:
    """The dict in which a store keeps its attributes. Its own methods take microseconds each.

    Write only to that of a fresh copy, which has not yet cached what kind each attribute is.
    """
    fields: dict[str, Any] = store._mapping
    return fields


def put(fields: dict[str, Any], name: str, value: Any) -> None:
    """Sets an attribute as a store does, where None removes it."""
    if value is None:
        fields.pop(name, None)
    else:
        fields[name] = value


def _gather(
    fields: dict[str, Any],
    rows: dict[str, Tensor] | None,
    attributes: Sequence[Attribute],
    ids: Tensor | None,
    id_name: str,
) -> None:
    """Replaces attributes by their rows at `ids`, or removes them if that is None."""
    if rows:
        fields.update(rows)
    for each in attributes:
        put(fields, each.name, None if ids is None else each.select(ids))
    if ids is not None:
        fields.setdefault(id_name, ids)
