"""Checks the seed nodes or links that a sampler or a loader is given."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _inputs, _native, _scalars, _times
from ._array import Array, from_host
from ._batch import LABELS
from ._graph import Graph
from ._negatives import Negatives
from ._schema import RelationName
from ._tables import Table, Watch


class Seeds(NamedTuple):
    """Seed nodes or links, with what belongs to them."""

    options: dict[str, Any]
    labels: Table | None

    def native(self) -> dict[str, Any]:
        """The form that the native module takes."""
        options = self.options | {"labels": self.labels and self.labels.array}
        if type(links := options["seeds"]) is dict and links["negatives"]:
            options["seeds"] = links | {"negatives": links["negatives"]._native}
        return options

    def watch(self, graph: Graph, *, prefetches: bool) -> Watch:
        """Starts to watch for writes to the tables that their batches have rows of."""
        tables = graph._used_tables | {LABELS: self.labels} if self.labels else graph._used_tables
        return Watch(tables, prefetches=prefetches)


def nodes(
    graph: Graph,
    seeds: Any,
    *,
    exclude_edges: Any = None,
    alone: bool = False,
    cutoffs: Any = None,
    labels: Any = None,
) -> Seeds:
    """The arguments of `NeighborSampler.loader`.

    With `alone`, as in DGL, edges are not excluded from a reverse relation that was only detected.
    """
    lists: Any
    if isinstance(seeds, Mapping):
        names = [_scalars.instance(name, str, "the name of a node type") for name in seeds]
        lists = [(name, _node_ids(graph, seeds[name], name, cutoffs)) for name in names]
        if isinstance(cutoffs, Mapping):
            cutoffs = end_to_end(cutoffs, {name: ids.shape[0] for name, ids in lists})
    else:
        lists = _node_ids(graph, seeds, None, cutoffs)
    excluded = []
    if exclude_edges is not None:
        named = exclude_edges if isinstance(exclude_edges, Mapping) else {None: exclude_edges}
        excluded = [
            (graph.relation(name).name, _edge_ids(graph, ids, "exclude_edges", name))
            for name, ids in named.items()
        ]
    options = {"seeds": lists, "exclude_edges": excluded, "alone": alone}
    return _annotated(graph, options, cutoffs, labels)


def plain(seeds: _native.Array | int) -> Seeds:
    """Seeds that are only a private list of numbers, or only a count."""
    return Seeds({"seeds": seeds, "exclude_edges": [], "alone": False, "cutoffs": None}, None)


def picked_nodes(
    graph: Graph, names: list[str], types: Any, ids: NDArray[np.int64], cutoffs: Any
) -> Seeds:
    """Seeds from a list that `nodes` has checked, so they may happen to look like a mask.

    Seed `i` has the type `names[types[i]]`. If `types` is None, all have the type `names[0]`.
    """
    copied = _inputs.copy_to(from_host(ids, "int64"), "seeds", graph.id_dtype, _inputs.HOST)
    seeds: Any = copied if len(graph._node_types) == 1 else [(names[0], copied)]
    if types is not None:
        seeds = names, _inputs.ids(types, "types", "uint32"), copied
    return _annotated(graph, {"seeds": seeds, "exclude_edges": [], "alone": False}, cutoffs, None)


def links(
    graph: Graph,
    pairs: Any,
    *,
    edges: Any,
    relation: RelationName | None,
    reverse_relation: RelationName | None,
    negatives: Negatives | None,
    exclude: str | None,
    cutoffs: Any,
    labels: Any = None,
    pyg_mask: bool | None = None,
) -> Seeds:
    """The arguments of `NeighborSampler.link_loader`.

    PyG's loader gives `pyg_mask`, and its triplet negatives cycle through the links. If it shows no
    mask, a link that is earlier than every node gets the earliest nodes as negatives. Its `edges`
    are the loader's own choice, so they cannot be a mask.
    """
    if (pairs is None) == (edges is None):
        raise TypeError("give either pairs or edges")
    targets: tuple[_native.Array | None, ...]
    if pairs is None and pyg_mask is not None:
        targets = _inputs.ids(edges, "edges", "uint64"), None
    elif pairs is None:
        targets = _edge_ids(graph, edges, "edges", relation), None
    else:
        targets = _inputs.pairs(pairs, "pairs", graph.id_dtype)
    negatives = _scalars.optional(negatives, Negatives, "negatives")
    if negatives and targets[0]:
        negatives._check_links(targets[0].shape[0])
    choices = "nothing", "targets", "targets_and_reverses"
    described = {
        "targets": targets,
        "relation": _name_of(graph, relation),
        "reverse_relation": _name_of(graph, reverse_relation),
        "negatives": negatives,
        "exclude": None if exclude is None else _scalars.choice(exclude, "exclude", *choices),
        "pyg_mask": pyg_mask,
    }
    options = {"seeds": described, "exclude_edges": [], "alone": False}
    return _annotated(graph, options, cutoffs, labels)


def picked_links(graph: Graph, links: Seeds, index: NDArray[np.int64], cutoffs: Any) -> Seeds:
    """The links at `index` in a list that `links` has checked."""
    described = links.options["seeds"]
    targets = tuple(
        None if ids is None else _inputs.ids(Array(ids).numpy()[index], "links", ids.dtype)
        for ids in described["targets"]
    )
    negatives = described["negatives"] and described["negatives"]._of_links(index)
    options = links.options | {"seeds": described | {"targets": targets, "negatives": negatives}}
    return _annotated(graph, options, cutoffs, None)


def end_to_end(cutoffs: Mapping[str, Any], seeds: Mapping[str, int]) -> Any:
    """Joins the cut-offs of several types, each of which has this many `seeds`."""
    if set(cutoffs) != set(seeds):
        raise ValueError("cutoffs must be a dict with the same keys as seeds")
    parts = []
    for name, count in seeds.items():
        given, what = cutoffs[name], f"cutoffs[{name!r}]"
        is_dates = _times.are_dates(given)
        part = _times.dates(given, what) if is_dates else Array(_inputs.flat(given, what)).numpy()
        if len(part) != count:
            raise ValueError(f"{what} has {len(part)} elements, but there are {count} seeds")
        parts += [part] if len(part) else []
    # Converting one to the type of another could round it.
    if len({part.dtype.kind if part.dtype.kind in "iMm" else part.dtype for part in parts}) > 1:
        raise TypeError("cutoffs must hold the same type of values for every node type")
    return np.concatenate(parts) if parts else []


def _annotated(graph: Graph, options: dict[str, Any], cutoffs: Any, labels: Any) -> Seeds:
    options["cutoffs"] = None if cutoffs is None else _times.checked(cutoffs, "cutoffs")
    # Labels are few and often new in each call, so pinning them would cost more than it saves.
    table = None if labels is None else Table(labels, "labels", graph._device, pins=False)
    return Seeds(options, table)


def _node_ids(graph: Graph, seeds: Any, node_type: str | None, cutoffs: Any) -> _native.Array:
    name = "seeds" if node_type is None else f"seeds[{node_type!r}]"
    ids = _inputs.ids(seeds, name, graph.id_dtype)
    # With cut-offs, a few nodes may well be listed again and again.
    if cutoffs is None:
        ids.refuse_mask(name, graph.node_type(node_type).num_nodes, "nodes")
    return ids


def _edge_ids(graph: Graph, edges: Any, name: str, relation: RelationName | None) -> _native.Array:
    ids = _inputs.ids(edges, name, "uint64")
    ids.refuse_mask(name, graph.relation(relation).num_edges, "edges")
    return ids


def _name_of(graph: Graph, relation: RelationName | None) -> str | None:
    return None if relation is None else graph._relation_name(relation)
