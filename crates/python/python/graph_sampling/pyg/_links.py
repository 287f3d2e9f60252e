"""The links of a `LinkNeighborLoader`, and the attributes that describe them in a batch."""

import contextlib
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.sampler import EdgeSamplerInput, HeteroSamplerOutput, NegativeSampling

from .. import _inputs, _scalars, _seeds
from .._batch import Batch, Pairs
from .._epochs._inputs import Cutoffs, as_index, one_each, rows
from .._graph import Graph
from .._negatives import Negatives
from .._schema import triple_of
from .._tensors import host_ids, stacked, tensor
from . import _edges
from ._source import AnyData, EdgeKey, EdgeType, Source, edge_stores, edges_of, node_stores


class LinkInputs:
    """The `edge_label_index` of a `LinkNeighborLoader`, with its labels, times and negatives."""

    fields: tuple[str, ...] = (
        *("input_id", "edge_label_index", "edge_label", "edge_label_time"),
        *("src_index", "dst_pos_index", "dst_neg_index", "seed_time"),
        *("edge_label_mask", "dst_neg_mask"),
    )

    def __init__(
        self,
        data: AnyData,
        links: Any,
        *,
        labels: Any,
        times: Any,
        ids: Any,
        negatives: NegativeSampling | Negatives | None,
        exclude: Any,
        reverse: Any,
        graph: Any,
        shift_labels: bool = True,
    ) -> None:
        """`shift_labels` is false if PyG's loader has already made room for the label 0."""
        known = list(edge_stores(data))
        self.edge_type: EdgeKey = None
        if isinstance(data, HeteroData):
            if graph is not None:
                known = [triple_of(each) for each in graph.relations]
            parts = links if isinstance(links, tuple | list) else [links]
            if len(parts) != 2 or isinstance(parts[1], str):
                parts = [links, None]
            name, links = parts
            self.edge_type = _edge_type(name, known, "edge_label_index")
            if exclude != "nothing" and self.edge_type not in known:
                raise ValueError(
                    f"exclude is {exclude!r}, but there is no edge type {self.edge_type!r} to "
                    f"exclude from, only {_scalars.some(known)}"
                )
        elif isinstance(links, tuple | list) and len(links) == 2 and links[0] is None:
            links = links[1]  # PyG names the one edge type of a pair of stores None.
        self._ends = (None, None) if self.edge_type is None else self.edge_type[::2]

        # Without pairs, the links are the graph's edges. They are then excluded by edge id, so
        # parallel edges stay in the graph.
        self._pairs: Tensor | None = None
        # If the graph has a mask, only its unmasked edges are links, and these are their ids.
        self._edges: Tensor | None = None
        # Where `sampler_input` finds the ends of links that are edges.
        self._origin: Any = graph
        if links is not None:
            self._pairs = _pairs(links)
            self._count = self._pairs.shape[1]
        elif self.edge_type not in known:
            raise ValueError(f"there are no edges of the type {self.edge_type!r}: give pairs")
        elif graph is not None:
            graph._ensure_whole("taking all edges as links, instead of an edge_label_index,")
            self._count = graph.relation(self.edge_type).num_edges
        else:
            self._origin = edges_of(data, self.edge_type)
            self._count = _edges.count(*self._origin)

        # These have a row for each pair or each edge, masked or not.
        self._labels = one_each(labels, "edge_label", self._count)
        self._times = Cutoffs(times, "edge_label_time", self._count)
        self.has_cutoffs = times is not None
        self._ids = one_each(ids, "input_id", self._count)
        if links is None and graph is not None and graph.relation(self.edge_type).has_mask:
            self._edges = tensor(graph.edge_mask(self.edge_type)).nonzero().view(-1)
            self._count = len(self._edges)
        self._set_negatives(negatives, shift_labels)
        self._exclude, self._reverse, self._known = exclude, None, known
        if reverse is not None:
            if self.edge_type is None:
                raise ValueError("reverse_relation is given, but data is not a HeteroData")
            self._reverse = _edge_type(reverse, known, "reverse_relation")
            if self._reverse not in known:
                raise ValueError(f"reverse_relation is {reverse!r}, which data does not have")
        elif self.edge_type is not None and exclude == "targets_and_reverses":
            # If the names are ambiguous, the sampler finds the reverse by comparing the edges.
            with contextlib.suppress(ValueError):
                self._reverse = _reverse_of(self.edge_type, known)

    def _set_negatives(
        self, given: NegativeSampling | Negatives | None, shift_labels: bool
    ) -> None:
        # PyG's negatives always exist, so only the library's own have a mask.
        self._has_mask = isinstance(given, Negatives)
        self._negatives = given if isinstance(given, Negatives | None) else _converted(given)
        self._per_link = self._negatives._per_link if self._negatives else None
        if self._negatives is None:
            return
        self._negatives._check_links(self._count)
        labels = self._labels
        if labels is not None and self._per_link is not None:
            raise ValueError("edge_label cannot be used with triplet negatives")
        # As in PyG, negatives get the label 0, so labels that start at 0 are shifted up.
        if shift_labels and labels is not None and labels.numel() and labels.min() == 0:
            self._labels = labels + 1

    def __len__(self) -> int:
        return int(self._count)

    def identity(self) -> list[Any]:
        negatives = self._negatives
        amount, filtered, weights, others = (
            negatives._described() if negatives else (None, False, [], [])
        )
        options = [self.edge_type, self._exclude, self._reverse, amount]
        others += ["filtered"] * filtered
        return [*options, *weights, self._pairs, self._times.exact(slice(None)), *others]

    def sampler_input(self) -> EdgeSamplerInput:
        """All the inputs, as PyG's samplers take them."""
        pairs, ids = self._pairs, self._ids
        if pairs is None and isinstance(self._origin, Graph):
            pairs = _edges_by_id(self._origin, self.edge_type)
        elif pairs is None:
            pairs = _pairs(_edges.ends(*self._origin))
        chosen = self._rows(slice(None))
        return EdgeSamplerInput(
            self._edges if ids is None else ids[chosen],
            *pairs[:, chosen],
            rows(self._labels, chosen),
            rows(self._times.shown, chosen),
            self.edge_type,
        )

    def _rows(self, positions: Any) -> Any:
        """Converts positions among the inputs to indices of pairs or to edge ids."""
        return positions if self._edges is None else self._edges[positions]

    def prepare_bidirectional(self) -> None:
        if self._exclude == "targets":
            raise ValueError(
                "a bidirectional subgraph would bring the excluded targets back from their "
                "reverses: use exclude='targets_and_reverses'"
            )
        if self.edge_type is None or self._exclude == "nothing":
            return
        try:
            turned = _reverse_of(self.edge_type, self._known) or self.edge_type
        except ValueError:
            return  # PyG adds no reverse edges to an edge type whose reverse is ambiguous.
        self._reverse = self._reverse or turned
        if turned != self._reverse:
            raise ValueError(
                f"a bidirectional subgraph would bring the excluded targets back from {turned!r}, "
                f"but reverse_relation is {self._reverse!r}"
            )

    def seeds(self, source: Source, graph: Graph, chosen: Any) -> _seeds.Seeds:
        negatives = self._negatives and self._negatives._of_links(as_index(chosen))
        chosen = self._rows(chosen)
        edges = torch.arange(self._count) if isinstance(chosen, slice) else chosen
        return _seeds.links(
            graph,
            None if self._pairs is None else self._pairs[:, chosen],
            edges=edges if self._pairs is None else None,
            relation=source.link_relation,
            reverse_relation=None if self._reverse is None else source.relations[self._reverse],
            negatives=negatives,
            exclude=self._exclude,
            cutoffs=self._times.exact(chosen),
            pyg_mask=self._has_mask,
        )

    def describe(self, sample: HeteroSamplerOutput, batch: Batch, positions: Tensor) -> None:
        pairs = _scalars.instance(batch.pairs, Pairs, "pairs")
        ends, links = stacked(pairs.src, pairs.dst), pairs.num_positive
        # `owners` has each positive pair's own index, and for a negative the index of its link.
        owners = torch.arange(ends.shape[1]) % (links or 1)
        if sample.batch is not None:
            by_seed = ends.new_empty(batch.num_seeds)
            for end, key in zip(ends, self._ends, strict=True):
                by_seed[sample.batch[key][end]] = owners.to(ends.device, non_blocking=True)
            sample.batch = {key: by_seed[seeds] for key, seeds in sample.batch.items()}

        positions = self._rows(positions)
        ids = positions if self._ids is None else self._ids[positions]
        labels, times = rows(self._labels, positions), rows(self._times.shown, positions)
        masks = [tensor(pairs.valid)] if self._has_mask else []
        if self._per_link is not None:
            negatives, *masks = (
                it[links:].view(self._per_link, links).T.contiguous().squeeze(-1)
                for it in (ends[1], *masks)
            )
            sample.metadata = ids, ends[0, :links], ends[1, :links], negatives, times, *masks
            return
        if self._negatives is not None:
            labels = torch.ones(links) if labels is None else labels
            labels = torch.cat([labels, labels.new_zeros(len(owners) - links, *labels.shape[1:])])
        sample.metadata = ids, ends, labels, rows(times, owners), *masks

    def annotate(self, data: AnyData, metadata: Any) -> None:
        store = data.stores[0] if self.edge_type is None else data[self.edge_type]
        if self._per_link is None:
            store.input_id, store.edge_label_index, store.edge_label, store.edge_label_time = (
                metadata[:4]
            )
            if self._has_mask:
                store.edge_label_mask = metadata[4]
            return
        src, dst = (node_stores(data)[key] for key in self._ends)
        store.input_id, src.src_index, dst.dst_pos_index, dst.dst_neg_index, times = metadata[:5]
        if self._has_mask:
            dst.dst_neg_mask = metadata[5]
        if times is not None:
            src.seed_time = dst.seed_time = times
        store.edge_label_index = store.edge_label_time = None


def cast_negatives(given: Any) -> Any:
    """The argument `neg_sampling` as `Negatives`, a `NegativeSampling` or None."""
    return given if isinstance(given, Negatives) else NegativeSampling.cast(given)


def _converted(given: NegativeSampling) -> Negatives:
    # PyG 2.5 has one `weight` for both ends.
    src, dst = (
        getattr(given, name if hasattr(given, name) else "weight")
        for name in ("src_weight", "dst_weight")
    )
    if given.is_binary():
        return Negatives.binary(given.amount, src_weights=src, dst_weights=dst)
    # A triplet keeps its link's source, so the weights of sources do not matter.
    return Negatives.triplet(given.amount, dst_weights=dst)


def _pairs(links: Any) -> Tensor:
    name = "edge_label_index"
    src, dst = (host_ids(end, name) for end in _inputs.two_rows(links, name))
    if len(src) != len(dst):
        raise ValueError(f"{name} has {len(src)} sources and {len(dst)} destinations")
    return stacked(src, dst)


def _edges_by_id(graph: Graph, edge_type: EdgeKey) -> Tensor:
    """A relation's `edge_index`."""
    csr = graph.csr(relation=edge_type)
    offsets, sources = (tensor(host_ids(ids, "ids")) for ids in (csr.offsets, csr.columns))
    stored = torch.stack([sources, _edges.expanded(offsets)])
    if csr.edge_ids is None:
        return stored
    return stored[:, tensor(host_ids(csr.edge_ids, "edge ids")).argsort(stable=True)]


def _edge_type(name: Any, known: list[Any], argument: str) -> EdgeType:
    """Finds an edge type by its triple, its middle name, or its pair of node types."""
    parts = (name,) if isinstance(name, str) else tuple(name) if _scalars.is_list(name) else ()
    if not 1 <= len(parts) <= 3 or not all(isinstance(part, str) for part in parts):
        raise TypeError(f"{argument} must name an edge type, since data is a HeteroData")
    found = [each for each in known if parts in (each[1:2], each[::2])]
    if len(parts) == 3 or len(found) == 1:
        return found[0] if found else parts
    if len(parts) == 2 and not found:
        return parts[0], "to", parts[1]
    raise ValueError(f"{argument} names {name!r}, which fits {len(found)} edge types")


def _reverse_of(edge_type: EdgeType, known: list[Any]) -> EdgeType | None:
    """The reverse edge type by PyG's naming rules, or None if the type is its own reverse."""
    src, name, dst = edge_type
    back: list[EdgeType] = [each for each in known if each[::2] == (dst, src)]
    named = [each for each in back if each[1] == f"rev_{name}" or name == f"rev_{each[1]}"]
    if not named and src == dst:
        return None
    if len(named or back) != 1:
        raise ValueError(
            f"{len(back)} edge types could hold the reverses of {edge_type!r}: "
            "name one with reverse_relation, or use exclude='targets'"
        )
    return (named or back)[0]
