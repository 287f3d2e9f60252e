"""The samplers for DGL's `DataLoader`."""

from collections.abc import Mapping, Sequence
from typing import Any

import dgl
import torch

from .. import _sampler, _scalars, _seeds
from .._batch import Batch
from .._epochs._draws import draw
from .._graph import Graph
from .._tensors import tensor
from ._blocks import blocks_of
from ._graph_copy import GraphCopies, GraphCopy, in_worker, relation_name


class NeighborSampler(dgl.dataloading.BlockSampler):  # type: ignore[misc]
    """`dgl.dataloading.NeighborSampler`, for DGL's `DataLoader` and `as_edge_prediction_sampler`.

    Its random numbers come from torch, so `torch.manual_seed` makes a run repeatable. Each batch
    follows the graph, its weights and its mask as they are at that moment, and likewise the
    attributes `fanouts`, `prob` and `replace`. As in DGL, the attribute `prob` is `prob or mask`.

    Args:
        fanouts: For each layer, from the input to the seeds, a fanout or a dict of one for each
            edge type. -1 is all.
        edge_dir: Must be `"in"`.
        prob: The edge feature with the weights. Edge types that lack it are sampled uniformly.
        mask: The edge feature that says which edges may be sampled.
        replace: Whether an edge may be picked again.
        prefetch_node_feats: Features of the input nodes that the `DataLoader` is to prefetch.
        prefetch_labels: Features of the seeds that it is to prefetch.
        prefetch_edge_feats: Features of the edges that it is to prefetch.
        output_device: Where to move the blocks. By default they are on the seeds' device.
        fused: Has no effect. In DGL it chooses between two implementations.
    """

    def __init__(
        self,
        fanouts: Sequence[int | Mapping[Any, int]],
        edge_dir: str = "in",
        prob: str | None = None,
        mask: str | None = None,
        replace: bool = False,
        prefetch_node_feats: Any = None,
        prefetch_labels: Any = None,
        prefetch_edge_feats: Any = None,
        output_device: Any = None,
        fused: bool = True,
    ) -> None:
        super().__init__(prefetch_node_feats, prefetch_labels, prefetch_edge_feats, output_device)
        layers = _layers(fanouts)
        # The caller's own list is kept, because DGL sees later changes to it.
        self.fanouts = fanouts if isinstance(fanouts, Sequence) else layers
        self.edge_dir = _scalars.choice(edge_dir, "edge_dir", "in")
        prob, mask = _scalars.optional(prob, str, "prob"), _scalars.optional(mask, str, "mask")
        self.prob = prob or mask
        self.replace = replace
        self.fused = fused
        self._mask_beside_prob = mask if prob else None
        self._copies = GraphCopies()

    def prepare(self, g: Any) -> None:
        """Copies the edges, weights and mask of `g`, which the first batch does otherwise.

        This only saves time and memory: worker processes that start afterwards share the copy.
        A sampler keeps a copy of each graph that it samples, for as long as that graph exists.
        """
        self._copies.of(g).update(g, self.prob, self._mask_beside_prob)

    def sample_blocks(
        self, g: Any, seed_nodes: Any, exclude_eids: Any = None
    ) -> tuple[Any, Any, list[Any]]:
        """The input nodes, the seeds and the blocks, whose nodes and edges have `g`'s features.

        The edges `exclude_eids` are left out before drawing, so they use up no fanout.
        """
        _scalars.choice(self.edge_dir, "edge_dir", "in")
        features = self.prob, self._mask_beside_prob
        options = self._draw_options() | {"seed_nodes": seed_nodes, "exclude_eids": exclude_eids}
        batch = neighborhoods(
            self._copies.of(g), g, features, self.fanouts, self._next_random_seed(), **options
        )
        blocks, device = blocks_of(g, batch), self.output_device
        if device is None:
            seeds = seed_nodes.values() if isinstance(seed_nodes, Mapping) else [seed_nodes]
            device = next((ids.device for ids in seeds if torch.is_tensor(ids)), None)
        blocks = [block.to(device) for block in blocks]
        return blocks[0].srcdata[dgl.NID], seed_nodes, blocks

    def _draw_options(self) -> dict[str, Any]:
        """The arguments of the library's own sampler that say how it draws."""
        return {"replace": bool(self.replace)}

    def _next_random_seed(self) -> int:
        return draw(None)


def neighborhoods(
    copy: GraphCopy,
    g: Any,
    features: tuple[str | None, str | None],
    fanouts: Any,
    random_seed: int,
    *,
    seed_nodes: Any,
    exclude_eids: Any,
    **options: Any,
) -> Batch:
    """Samples `g` with DGL's arguments, and with these `options` of the library's own sampler."""
    by_relation = _fanouts_by_relation(g, fanouts)
    seeds = _by_type(seed_nodes, g.ntypes, "seed_nodes") or {g.ntypes[0]: []}
    nodes = _seeds.nodes(copy.graph, seeds, exclude_edges=_excluded(g, exclude_eids), alone=True)

    def sample(graph: Graph) -> Batch:
        hops = [0] * len(fanouts)
        sampler = _sampler.NeighborSampler(graph, hops, relation_fanouts=by_relation, **options)
        return sampler._sample(nodes, random_seed, 0, one_thread=in_worker())

    def rows_read(batch: Batch, relation: int) -> Any:
        edges = batch.relations[relation]
        if "subgraph" in options:
            return tensor(batch.node_type(edges.dst_type).ids)
        # The last hop samples all the nodes that the earlier hops did.
        return tensor(edges.blocks[-1].dst_nodes)

    return copy.sample(g, features, sample, rows_read)


MultiLayerNeighborSampler = NeighborSampler


class MultiLayerFullNeighborSampler(NeighborSampler):
    """Takes all neighbours in each of `num_layers` layers. `kwargs` go to `NeighborSampler`."""

    def __init__(self, num_layers: int, **kwargs: Any) -> None:
        super().__init__([-1] * _scalars.integer(num_layers, "num_layers", least=1), **kwargs)


def _layers(fanouts: Any) -> list[Any]:
    layers = _scalars.items(fanouts, "fanouts")
    if not layers:
        raise ValueError("fanouts is empty, but there must be a layer")
    return layers


def _fanouts_by_relation(g: Any, fanouts: Any) -> dict[str, list[int]]:
    """Each relation's fanouts, from the seeds outward."""
    found: dict[str, list[int]] = {relation_name(g, name): [] for name in g.canonical_etypes}
    for layer in reversed(_layers(fanouts)):
        if isinstance(layer, Mapping):
            named = {relation_name(g, name): fanout for name, fanout in layer.items()}
        else:
            named = dict.fromkeys(found, layer)
        if named.keys() != found.keys():
            raise ValueError(f"a layer has fanouts for {[*named]}, but g has {g.canonical_etypes}")
        for relation, fanout in named.items():
            # DGL calls `int`, so programs pass it the parts of "10,25".
            number = int(fanout) if isinstance(fanout, str | float) else fanout
            found[relation].append(_scalars.fanout(number, "a fanout"))
    return found


def _excluded(g: Any, exclude_eids: Any) -> dict[str, Any]:
    """The ids of the excluded edges of each relation."""
    if exclude_eids is None:
        return {}
    found = {}
    for edge_type, ids in _by_type(exclude_eids, g.canonical_etypes, "exclude_eids").items():
        relation = relation_name(g, edge_type)
        # DGL repeats ids when it adds reverses, so a list could be mistaken for a mask.
        is_full = torch.is_tensor(ids) and len(ids) == g.num_edges(edge_type)
        found[relation] = ids.unique() if is_full else ids
    return found


def _by_type(ids: Any, types: list[Any], argument: str) -> Mapping[Any, Any]:
    if not isinstance(ids, Mapping) and len(types) != 1:
        raise ValueError(f"g has {len(types)} types, so {argument} must be a dict")
    by_type = ids if isinstance(ids, Mapping) else {types[0]: ids}
    return {
        name: torch.atleast_1d(it) if torch.is_tensor(it) else it for name, it in by_type.items()
    }
