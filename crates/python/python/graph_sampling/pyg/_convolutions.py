"""PyG's convolutions, with their own weights, on a `Layer`.

Each aggregates its input first and transforms the result. That is PyG's result within rounding,
but multiplies only the rows that the layer computes, and never makes a wide row for each edge.
"""

from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.nn import GATConv, GCNConv, SAGEConv, aggr

from ..layers import Layer, LayerBatch, aggregate

Reduction = Literal["mean", "sum"]
REDUCTIONS: dict[type, Reduction] = {aggr.MeanAggregation: "mean", aggr.SumAggregation: "sum"}
# PyG adds this to the denominator of a softmax.
EPSILON = 1e-16


def plain_reduction(conv: Any, has_weights: bool) -> Reduction | None:
    """The reduction, if all that `conv` reads of a node's neighbours is their mean or their sum."""
    is_sage = type(conv) is SAGEConv and not conv.project
    is_gcn = type(conv) is GCNConv and not (conv.normalize or has_weights)
    return REDUCTIONS.get(type(conv.aggr_module)) if is_sage or is_gcn else None


def combine(conv: Any, own: Tensor, near: Tensor) -> Tensor:
    """The rest of a `SAGEConv` or a `GCNConv`, after it has aggregated `near`."""
    if type(conv) is GCNConv:
        return _add_bias(conv.lin(near), conv.bias)
    out = conv.lin_l(near)
    if conv.root_weight and _is_lazy(conv.lin_r.weight):
        out = out + conv.lin_r(own)
    elif conv.root_weight:
        # Adding in place saves two arrays as large as the output. Autocast does not cast for it.
        out.addmm_(own.to(out.dtype), conv.lin_r.weight.to(out.dtype).T)
    return functional.normalize(out, dim=-1) if conv.normalize else out


class GcnNorm(NamedTuple):
    """What a `GCNConv` derives from the whole sampled subgraph, for each of its nodes."""

    scales: Tensor
    """One over the square root of the degree."""
    loops: Tensor | None
    """The weight of the self-loop that replaces the sampled ones, if the layer adds those."""

    @staticmethod
    def of(conv: Any, batch: LayerBatch, table: str | None, dtype: torch.dtype) -> "GcnNorm":
        if batch.degrees is None:
            raise ValueError(
                "a GCNConv normalises by the degrees in the whole sampled subgraph, which this "
                "batch lacks: sample with layout='subgraph', without reduce_last_hop, and with at "
                "least two hops if the subgraph is induced or bidirectional"
            )
        return GcnNorm.of_edges(conv, batch.layers[0], batch.degrees, table, dtype)

    @staticmethod
    def of_edges(
        conv: Any, first: Layer, degrees: Tensor, table: str | None, dtype: torch.dtype
    ) -> "GcnNorm":
        """From all edges into some nodes, of which each has `degrees` that are not self-loops."""
        # Half precision would round large degrees.
        dtype = torch.promote_types(dtype, torch.float32)
        degrees = degrees.to(dtype)
        loops = torch.ones_like(degrees) if conv.add_self_loops else None
        if table is not None or loops is None:
            weights = _edge_weights(first, table, dtype)
            if loops is not None:
                # PyG ignores `improved` without weights, and keeps the weight of a sampled loop.
                is_loop = first.sources == first.edge_index[1]
                if first.edge_mask is not None:
                    is_loop = is_loop & first.edge_mask
                # The other edges write past the end, so that no shape depends on the values.
                slots = torch.where(is_loop, first.edge_index[1], len(loops))
                loops = degrees.new_full((len(degrees) + 1,), 2 if conv.improved else 1)
                loops = loops.index_put((slots,), weights)[:-1]
                weights = weights.masked_fill(is_loop, 0)
            degrees = torch.zeros_like(degrees).index_add(0, first.edge_index[1], weights)
        degrees = degrees if loops is None else degrees + loops
        scales = degrees.masked_fill(degrees == 0, torch.inf).rsqrt()
        return GcnNorm(scales, loops)


def gcn(conv: Any, h: Tensor, layer: Layer, table: str | None, norm: GcnNorm | None) -> Tensor:
    weights = _edge_weights(layer, table, h.dtype if norm is None else norm.scales.dtype)
    if norm is not None:
        weights = weights * norm.scales[layer.sources] * norm.scales[layer.edge_index[1]]
    if norm is None or norm.loops is None:
        return combine(conv, *aggregate(h, layer, "sum", weights))
    weights = weights.masked_fill(layer.sources == layer.edge_index[1], 0)
    own, near = aggregate(h, layer, "sum", weights)
    loops = (norm.loops[: len(own)] * norm.scales[: len(own)] ** 2).to(h.dtype)
    return combine(conv, own, near.addcmul(own, loops.unsqueeze(1)))


def has_plain_attention(conv: Any) -> bool:
    """Whether `gat` can run `conv`."""
    if type(conv) is not GATConv or type(conv.aggr_module) is not aggr.SumAggregation:
        return False
    # PyG's own forward gives lazy weights their shapes, all in one call.
    return not _is_lazy((conv.lin or conv.lin_src).weight)


def gat(conv: Any, h: Tensor, layer: Layer) -> Tensor:
    """A `GATConv` without edge features. Unlike in PyG, no shape depends on the self-loops."""
    sources, destinations, rows = layer.sources, layer.edge_index[1], layer.num_rows
    of_sources, of_rows = (
        (conv.lin or each).weight.view(conv.heads, conv.out_channels, -1)
        for each in (conv.lin_src, conv.lin_dst)
    )
    own = h[:rows]
    as_source = h @ (of_sources * conv.att_src[0].unsqueeze(2)).sum(1).T
    as_row = own @ (of_rows * conv.att_dst[0].unsqueeze(2)).sum(1).T
    scores = as_source.index_select(0, sources) + as_row.index_select(0, destinations)
    owners = destinations
    if conv.add_self_loops:
        scores = torch.cat([scores, as_source[:rows] + as_row])
        owners = torch.cat([destinations, torch.arange(rows, device=h.device)])
    scores = functional.leaky_relu(scores, conv.negative_slope)
    if conv.add_self_loops:
        # The added loop takes the place of any that were sampled.
        is_replaced = functional.pad(sources == destinations, (0, rows))
        scores = scores.masked_fill(is_replaced.unsqueeze(1), -torch.inf)
    attention = functional.dropout(_softmax(scores, owners, rows), conv.dropout, conv.training)

    heads = []
    for head, weights in enumerate(attention.to(h.dtype).T.contiguous()):
        near = aggregate(h, layer, "sum", weights[: len(sources)])[1]
        if conv.add_self_loops:
            near = near.addcmul(own, weights[len(sources) :].unsqueeze(1))
        heads.append(near @ of_sources[head].T)
    out = torch.cat(heads, dim=1) if conv.concat else torch.stack(heads).mean(dim=0)
    # PyG 2.5 has no residual.
    if getattr(conv, "res", None) is not None:
        out = out + conv.res(own)
    return _add_bias(out, conv.bias)


def _softmax(scores: Tensor, owners: Tensor, rows: int) -> Tensor:
    scores = scores.to(torch.promote_types(scores.dtype, torch.float32))
    zeros, index = scores.new_zeros(rows, scores.shape[1]), owners.unsqueeze(1).expand_as(scores)
    highest = zeros.scatter_reduce(0, index, scores.detach(), "amax", include_self=False)
    powers = (scores - highest.index_select(0, owners)).exp()
    return powers / (zeros.scatter_add(0, index, powers) + EPSILON).index_select(0, owners)


def _edge_weights(layer: Layer, table: str | None, dtype: torch.dtype) -> Tensor:
    """Each edge's weight. That of padding is 0, since a spare row may be a real node's."""
    if table is not None:
        return table_of(layer.features, table, "edge").to(dtype).view(len(layer.sources))
    if layer.edge_mask is not None:
        return layer.edge_mask.to(dtype)
    return torch.ones_like(layer.sources, dtype=dtype)


def _is_lazy(weight: Tensor) -> bool:
    return isinstance(weight, torch.nn.UninitializedParameter)


def _add_bias(out: Tensor, bias: Tensor | None) -> Tensor:
    if bias is None:
        return out
    # Under autocast, PyG's result has the wider type of the bias.
    return out.add_(bias) if out.dtype == bias.dtype else out + bias


def table_of(features: dict[str, Tensor], name: str, kind: str) -> Tensor:
    if name not in features:
        raise ValueError(f"the graph has no {kind} table {name!r}, only {list(features)}")
    return features[name]
