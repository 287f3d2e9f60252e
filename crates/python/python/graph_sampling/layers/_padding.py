"""Pads a batch to a fixed shape.

Padding comes after the real entries. Spare edges lead only into spare rows, which no real row
reads, so no output or gradient changes. They are spread evenly at both ends, because a dummy node
that took them all would make the rest of a GPU wait for its row.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from .._graph import Graph
from ._batch import Layer, T, TypedLayerBatch
from ._shapes import Shape

# The default `ignore_index` of torch's losses for classes.
IGNORED_LABEL = -100


def padded(batch: TypedLayerBatch, graph: Graph, shape: Shape) -> TypedLayerBatch:
    """Pads a batch that has no labels yet, and gives it masks."""
    relations = {each.name: each for each in graph.relations}
    nodes, seeds = shape.rows[0], shape.rows[-1]
    destinations = {name: nodes[each.dst_type] for name, each in relations.items()}
    inputs = dict.fromkeys(batch.pairs, shape.links["pairs"]) if batch.pairs else seeds

    def pairs(field: dict[str, Tensor], length: str) -> dict[str, Tensor]:
        return {
            name: torch.stack(
                [
                    _spread(src, shape.links[length], seeds[relations[name].src_type]),
                    _spread(dst, shape.links[length], seeds[relations[name].dst_type]),
                ]
            )
            for name, (src, dst) in field.items()
        }

    return TypedLayerBatch(
        nodes=_each(_repeated, batch.nodes, nodes),
        features=_each(_tables, batch.features, nodes),
        layers=tuple(
            {
                name: _layer(
                    layer,
                    num_edges=shape.edges[at][name],
                    num_sources=shape.rows[at][relations[name].src_type],
                    num_rows=shape.rows[at + 1][relations[name].dst_type],
                )
                for name, layer in layers.items()
            }
            for at, layers in enumerate(batch.layers)
        ),
        means=_each(_tables, batch.means, destinations),
        sums=_each(_tables, batch.sums, destinations),
        seeds=_each(_repeated, batch.seeds, seeds),
        inputs=_each(_repeated, batch.inputs, inputs),
        labels={},
        pairs=pairs(batch.pairs, "pairs"),
        negatives=pairs(batch.negatives, "negatives"),
        seed_numbers=_each(_repeated, batch.seed_numbers, nodes),
        degrees=_each(_zeros_after, batch.degrees, destinations),
        mask=_each(_mask, batch.inputs, inputs),
        node_mask=_each(_mask, batch.nodes, nodes),
        seed_mask=_each(_mask, batch.seeds, seeds),
        negative_mask={
            name: _zeros_after(it, shape.links["negatives"])
            for name, it in batch.negative_mask.items()
        },
        cutoffs=_each(_zeros_after, batch.cutoffs, nodes),
    )


def mask_labels(labels: Tensor, mask: Tensor) -> Tensor:
    """Replaces the labels of padding."""
    is_class = labels.dtype.is_signed and not (labels.is_floating_point() or labels.is_complex())
    labels[~mask.to(labels.device)] = IGNORED_LABEL if is_class else 0
    return labels


def _layer(layer: Layer, *, num_edges: int, num_sources: int, num_rows: int) -> Layer:
    used, device = len(layer.sources), layer.sources.device
    spare_rows, spare_edges = num_rows - layer.num_rows, num_edges - used
    ends = torch.arange(1, spare_rows + 1, device=device) * spare_edges // max(spare_rows, 1)
    owners = torch.searchsorted(ends, torch.arange(spare_edges, device=device), right=True)
    sources = _spread(layer.sources, num_edges, num_sources)
    edge_index = torch.stack([sources, torch.cat([layer.edge_index[1], layer.num_rows + owners])])
    return Layer(
        offsets=torch.cat([layer.offsets, used + ends]),
        sources=edge_index[0],
        edge_index=edge_index,
        num_rows=num_rows,
        edge_ids=_repeated(layer.edge_ids, num_edges),
        features=_tables(layer.features, num_edges),
        edge_mask=_mask(layer.sources, num_edges),
        row_mask=_mask(layer.offsets[1:], num_rows),
        times=None if layer.times is None else _zeros_after(layer.times, num_edges),
    )


def _each(pad: Callable[[T, int], T], field: dict[str, T], lengths: dict[str, int]) -> dict[str, T]:
    return {name: pad(values, lengths[name]) for name, values in field.items()}


def _tables(tables: dict[str, Tensor], length: int) -> dict[str, Tensor]:
    return {name: _zeros_after(rows, length) for name, rows in tables.items()}


def _zeros_after(values: Tensor, length: int) -> Tensor:
    return torch.cat([values, values.new_zeros(length - len(values), *values.shape[1:])])


def _repeated(ids: Tensor, length: int) -> Tensor:
    """Pads ids with themselves, so that a sparse optimizer touches no other row of an embedding."""
    if not len(ids):
        return ids.new_zeros(length)
    return torch.cat([ids, ids[torch.arange(length - len(ids), device=ids.device) % len(ids)]])


def _spread(rows: Tensor, length: int, num_rows: int) -> Tensor:
    return torch.cat([rows, torch.arange(length - len(rows), device=rows.device) % num_rows])


def _mask(values: Tensor, length: int) -> Tensor:
    return torch.arange(length, device=values.device) < len(values)
