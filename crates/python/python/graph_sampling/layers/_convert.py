"""Converts a sampler's `Batch` to layers."""

import itertools
from collections.abc import Mapping
from typing import Any, TypeAlias

import torch
from torch import Tensor

from .._batch import Batch, SampledEdges
from .._graph_base import TableKey
from .._tensors import long, stacked, tensor
from ._batch import Layer, TypedLayerBatch

Rows: TypeAlias = list[dict[str, int]]
"""Each node type's number of rows in the model's input, and then in each layer's output."""


def convert(
    batch: Batch, options: Mapping[str, Any], inputs: Tensor
) -> tuple[TypedLayerBatch, Rows]:
    """The batch without labels and masks. `options` are those of its sampler."""
    graph, kind, reduced = batch._graph, options["subgraph"], options["reduce_last_hop"]
    types, relations = batch.node_types, batch.relations
    nodes = {each.name: long(each.ids) for each in types}
    rows = _rows(batch, kind)
    layers = {each.name: _layers(batch, each, kind, rows) for each in relations}
    means: dict[str, dict[str, Tensor]] = {each.name: {} for each in relations}
    sums: dict[str, dict[str, Tensor]] = {each.name: {} for each in relations}
    for each in relations if reduced else ():
        name, is_mean = reduced
        # A relation that draws nothing may have sources without the table.
        if name in graph.node_type(each.src_type).feature_tables:
            (means if is_mean else sums)[each.name][name] = tensor(each.reduced)
    degrees = {}
    # The only layer of an induced or bidirectional subgraph has only the edges into seeds.
    if kind and not reduced and len(rows) > (1 if kind == "sampled" else 2):
        for each in relations:
            degrees[each.name] = _degrees(each, layers[each.name][0], len(nodes[each.dst_type]))

    positives, negatives, valid = {}, {}, {}
    if (pairs := batch.pairs) is None:
        by_type = inputs.split([each.num_seeds for each in types])
        listed = dict(zip(nodes, by_type, strict=True))
    else:
        ends, listed = stacked(pairs.src, pairs.dst), {pairs.relation: inputs}
        positives[pairs.relation] = ends[:, : pairs.num_positive].contiguous()
        negatives[pairs.relation] = ends[:, pairs.num_positive :].contiguous()
        valid[pairs.relation] = tensor(pairs.valid)[pairs.num_positive :]
    seed_numbers = {it.name: long(it.seed_numbers) for it in types if it.seed_numbers is not None}
    cutoffs = None if batch.cutoffs is None else tensor(batch.cutoffs)

    converted = TypedLayerBatch(
        nodes=nodes,
        features={
            each.name: {
                table: _table_rows(batch, ("node_features", each.name, table), nodes[each.name])
                for table in each.feature_tables
            }
            for each in graph.node_types
        },
        layers=tuple(
            dict(zip(layers, parts, strict=True)) for parts in zip(*layers.values(), strict=True)
        ),
        means=means,
        sums=sums,
        seeds={each.name: long(each.seeds) for each in types},
        inputs=listed,
        labels={},
        pairs=positives,
        negatives=negatives,
        seed_numbers=seed_numbers,
        degrees=degrees,
        mask={},
        node_mask={},
        seed_mask={},
        negative_mask=valid,
        cutoffs={} if cutoffs is None else {name: cutoffs[it] for name, it in seed_numbers.items()},
    )
    return converted, rows


def _rows(batch: Batch, kind: str | None) -> Rows:
    counts = {each.name: each.counts[::-1] for each in batch.node_types}
    if kind in ("induced", "bidirectional"):
        # Any node may be the source of an edge into a seed, so only the last layer is smaller.
        counts = {name: (*[it[0]] * (len(it) - 1), it[-1]) for name, it in counts.items()}
    return [dict(zip(counts, level, strict=True)) for level in zip(*counts.values(), strict=True)]


def _layers(batch: Batch, edges: SampledEdges, kind: str | None, rows: Rows) -> list[Layer]:
    """One relation's part of each layer. The parts are slices of the same few tensors."""
    relation = batch._graph.relation(edges.name)
    index, ids = stacked(edges.src, edges.dst), long(edges.edge_ids)
    tables = {
        table: _table_rows(batch, ("edge_features", edges.name, table), ids)
        for table in relation.feature_tables
    }
    times = None if batch.cutoffs is None or edges.times is None else tensor(edges.times)
    if kind in ("induced", "bidirectional"):
        order = index[1].argsort(stable=True)
        index, ids, times = index[:, order], ids[order], None if times is None else times[order]
        tables = {name: it[order.to(it.device)] for name, it in tables.items()}
    src, dst = index
    ends = [0, *itertools.accumulate(batch._native.edge_counts(relation._number))]

    layers = []
    for hop, counts in enumerate(rows[:0:-1]):
        num_rows = counts[edges.dst_type]
        bounds = torch.arange(num_rows + 1, device=dst.device)
        if kind is None:
            part = slice(ends[hop], ends[hop + 1])
        elif kind == "sampled":
            # A node draws only once in this layout, so a layer also reads the earlier hops.
            part = slice(ends[hop + 1])
        else:
            part = slice(int(torch.searchsorted(dst, bounds[-1])))
        offsets = torch.searchsorted(dst[part], bounds)
        features = {name: it[part] for name, it in tables.items()}
        layer = Layer(offsets, src[part], index[:, part], num_rows, ids[part], features)
        layers.append(layer if times is None else layer._replace(times=times[part]))
    return layers[::-1]


def _degrees(edges: SampledEdges, first: Layer, num_nodes: int) -> Tensor:
    degrees = first.offsets.new_zeros(num_nodes)
    degrees[: first.num_rows] = first.offsets.diff()
    if edges.src_type == edges.dst_type:
        src, dst = first.edge_index
        degrees.index_add_(0, dst, (src == dst).long(), alpha=-1)
    return degrees


def _table_rows(batch: Batch, key: TableKey, ids: Tensor) -> Tensor:
    """A table's rows. Those of a table that is trained go through autograd."""
    table = batch._graph._used_tables.get(key)
    if table is not None and (trained := table.trained()) is not None:
        return trained.index_select(0, ids.to(trained.device))
    return tensor(batch._rows(key))
