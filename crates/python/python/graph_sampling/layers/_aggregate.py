"""Averages or sums the neighbours of a layer's rows, without a row for each edge."""

from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from .. import _scalars
from ._batch import Layer


def aggregate(
    h: Tensor,
    layer: Layer,
    reduction: Literal["mean", "sum"] = "mean",
    weights: Tensor | None = None,
    *,
    relu: bool = False,
) -> tuple[Tensor, Tensor]:
    """Returns `h[: layer.num_rows]`, and the mean or the sum of each such row's sources in `h`.

    A row without edges gives zeros. The two results come from one call so that the backward pass
    writes one gradient as large as `h`, where separate calls would write two and add them.

    Between two node types, `h` has the source type's rows, so ignore the first result.

    Args:
        h: The layer's input, with two dimensions.
        layer: The layer's edges.
        reduction: `"mean"` or `"sum"`.
        weights: For a sum, a factor for each edge.
        relu: Whether to call `h.relu_()` first, which changes `h`. Its gradient is then computed in
            place too, which saves another array as large as `h`.
    """
    if _scalars.choice(reduction, "reduction", "mean", "sum") == "mean" and weights is not None:
        raise ValueError("weights are given, so reduction must be 'sum'")
    if h.ndim != 2:
        raise ValueError(f"h has the shape {tuple(h.shape)}, but must have two dimensions")
    weights = None if weights is None else weights.to(h.dtype)
    # A compiler merges these steps by itself, and torch already has the gradient of weights.
    is_plain = torch.compiler.is_compiling() or (weights is not None and weights.requires_grad)
    # Torch lets a function with several results write only to a tensor that is not a view.
    if is_plain or not h.requires_grad or (relu and h._base is not None):
        h = h.relu_() if relu else h
        return h[: layer.num_rows], _bags(h, layer.sources, layer.offsets, reduction, weights)
    own, near, _ = _Aggregate.apply(h, layer.offsets, layer.edge_index, reduction, weights, relu)
    return own, near


def _bags(h: Tensor, rows: Tensor, offsets: Tensor, mode: str, weights: Tensor | None) -> Tensor:
    return embedding_bag(
        rows, h, offsets, mode=mode, per_sample_weights=weights, include_last_offset=True
    )


class _Aggregate(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """The gradient is the same kind of sum over the reversed edges, which needs no atomic adds."""

    @staticmethod
    def forward(
        ctx: Any,
        h: Tensor,
        offsets: Tensor,
        edge_index: Tensor,
        reduction: str,
        weights: Tensor | None,
        relu: bool,
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        # Autograd wants a tensor that was written to among the results.
        changed = h.relu_() if relu else None
        if relu:
            ctx.mark_dirty(h)
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(offsets, edge_index, weights, changed)
        ctx.shape, ctx.dtype, ctx.reduction = h.shape, h.dtype, reduction
        # On a detached input, torch skips the bookkeeping for its own backward pass.
        near = _bags(h.detach(), edge_index[0], offsets, reduction, weights)
        return h[: len(near)].clone(), near, changed

    @staticmethod
    def backward(
        ctx: Any, of_own: Tensor | None, of_near: Tensor | None, of_changed: Tensor | None
    ) -> tuple[Tensor | None, ...]:
        offsets, (sources, destinations), weights, changed = ctx.saved_tensors
        if of_near is None:
            gradient = offsets.new_zeros(ctx.shape, dtype=ctx.dtype)
        else:
            if ctx.reduction == "mean":
                of_near = of_near / offsets.diff().clamp(min=1).unsqueeze(1)
            sources, order = sources.sort(stable=True)
            rows = torch.arange(ctx.shape[0] + 1, device=order.device)
            starts = torch.searchsorted(sources, rows)
            weights = None if weights is None else weights[order]
            gradient = _bags(of_near.contiguous(), destinations[order], starts, "sum", weights)
        if of_own is not None:
            gradient[: len(of_own)] += of_own
        if of_changed is not None:
            gradient += of_changed
        if changed is not None and torch.is_grad_enabled():
            # A gradient that is differentiated again cannot be written through `out`.
            gradient = gradient * (changed > 0)
        elif changed is not None:
            torch.ops.aten.threshold_backward(gradient, changed, 0, grad_input=gradient)
        return gradient, None, None, None, None, None
