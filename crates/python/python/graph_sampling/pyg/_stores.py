"""Reads a `(FeatureStore, GraphStore)` pair as a `Data` whose features are fetched on demand."""

import copy
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data, FeatureStore, GraphStore, HeteroData

from ._edges import expanded

# If a type is stored in several layouts, PyG's edge ids are positions in the first of these.
LAYOUTS = ("csc", "coo", "csr")


@dataclass(frozen=True, eq=False)
class Stored:
    """Stands in for a tensor of a `FeatureStore`."""

    features: FeatureStore
    attr: Any
    of_edges: bool

    def at(self, index: Tensor | None) -> Any:
        """The query for these rows, or for all."""
        attr = copy.copy(self.attr)
        attr.index = index
        if not attr.is_set("group_name"):
            attr.group_name = None  # A `Data` that serves as a store leaves it unset.
        return attr

    def whole(self) -> Any:
        return self.features.get_tensor(self.at(None))


def is_pair(data: Any) -> bool:
    kinds = FeatureStore, GraphStore
    return isinstance(data, tuple | list) and len(data) == 2 and all(map(isinstance, data, kinds))


def as_data(features: FeatureStore, edges: GraphStore, custom_cls: Any) -> Data | HeteroData:
    """The edges and the numbers of nodes, with a `Stored` for each tensor of `features`."""
    tensors, layouts = features.get_all_tensor_attrs(), edges.get_all_edge_attrs()
    groups = [each.edge_type for each in layouts] or [each.group_name for each in tensors]
    typed = any(isinstance(group, str | tuple) for group in groups)
    kind = HeteroData if typed else Data
    data = (custom_cls or kind)()
    if not isinstance(data, kind):
        raise TypeError(f"custom_cls must make a {kind.__name__}, not {type(data).__name__}")

    def store(key: Any) -> Any:
        return data[key] if typed else data.stores[0]

    chosen: dict[Any, Any] = {each.edge_type: None for each in layouts}
    for each in (
        sorted(layouts, key=lambda it: LAYOUTS.index(it.layout.value)) if typed else layouts
    ):
        chosen[each.edge_type] = chosen[each.edge_type] or each
    declared: dict[Any, int] = {}
    reached: dict[Any, int] = {}
    for key, attr in chosen.items():
        store(key).edge_index = index = _edge_index(edges, attr)
        for side, end in enumerate(key[::2] if typed else (None, None)):
            if attr.size is not None and attr.size[side] is not None:
                declared[end] = max(declared.get(end, 0), attr.size[side])
            else:
                most = int(index[side].max()) if index.numel() else -1
                reached[end] = max(reached.get(end, 0), most + 1)

    for attr in tensors:
        key = attr.group_name if typed else None
        stored = Stored(features, attr, isinstance(attr.group_name, tuple))
        if stored.of_edges and typed and key not in chosen:
            continue
        if not stored.of_edges and (key not in declared or not typed):
            size = features.get_tensor_size(stored.at(None))
            # Without types, only its name and its length show that a tensor belongs to the edges.
            if not typed and size and size[0] == data.num_edges:
                of_edges = "edge" in attr.attr_name or declared.get(key, size[0]) != size[0]
                stored = Stored(features, attr, of_edges)
            if size and not stored.of_edges:
                declared.setdefault(key, size[0])
        store(key)[attr.attr_name] = stored
    for key, count in (reached | declared).items():
        store(key).num_nodes = count
    return data


def _edge_index(edges: GraphStore, attr: Any) -> Tensor:
    sources, destinations = map(torch.as_tensor, edges.get_edge_index(attr))
    if attr.layout.value == "csr":
        sources = expanded(sources)
    elif attr.layout.value == "csc":
        destinations = expanded(destinations)
    return torch.stack([sources, destinations])


def fetch(stores: list[tuple[Any, Tensor | None, Tensor | None]]) -> None:
    """Replaces each `Stored` by its rows. Each store comes with the ids of its nodes and edges.

    All rows are asked for at once, which lets a remote store answer in one round trip.
    """
    wanted = []
    for store, nodes, edges in stores:
        for name, value in list(store.items()):
            if isinstance(value, Stored):
                ids = edges if value.of_edges else nodes
                if ids is None:
                    del store[name]
                else:
                    wanted.append((store, name, value, value.at(ids.cpu())))
    if wanted:
        found = wanted[0][2].features.multi_get_tensor([query for *_, query in wanted])
        for (store, name, *_), rows in zip(wanted, found, strict=True):
            store[name] = rows
