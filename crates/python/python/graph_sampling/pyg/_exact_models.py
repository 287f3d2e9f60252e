"""Decides whether a PyG model gives the same result when each layer computes fewer rows.

It does if every part treats each node by itself. Only parts that are known to do so are accepted,
so that an unknown one is refused and never gives another result without notice.
"""

from collections.abc import Collection
from typing import Any, NoReturn

import torch
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.nn import aggr, resolver
from torch_geometric.nn.aggr.fused import FusedAggregation
from torch_geometric.nn.models.basic_gnn import BasicGNN
from torch_geometric.utils._trim_to_layer import TrimToLayer

CONVOLUTIONS = (pyg.SAGEConv, pyg.GCNConv, pyg.GATConv, pyg.GATv2Conv)
ACTIVATIONS = """
    CELU ELU GELU Hardshrink Hardsigmoid Hardswish Hardtanh LeakyReLU LogSigmoid Mish PReLU ReLU
    ReLU6 RReLU SELU SiLU Sigmoid Softplus Softshrink Softsign Tanh Tanhshrink Threshold
"""
ROW_WISE_MODULES = {
    *(getattr(nn, name) for name in ACTIVATIONS.split()),
    *(nn.Dropout, nn.Identity, nn.LayerNorm, nn.Linear, nn.ModuleList, nn.Sequential),
    *([nn.RMSNorm] if hasattr(nn, "RMSNorm") else []),
    *(pyg.BatchNorm, pyg.JumpingKnowledge, pyg.Linear, TrimToLayer),
    *(aggr.MaxAggregation, aggr.MeanAggregation, aggr.MinAggregation, aggr.MultiAggregation),
    *(aggr.SoftmaxAggregation, aggr.StdAggregation, aggr.SumAggregation, aggr.VarAggregation),
    FusedAggregation,
}
ROW_WISE_FUNCTIONS = {
    *(getattr(nn.functional, it.lower(), None) for it in ACTIVATIONS.split()),
    *(nn.functional.leaky_relu, torch.relu, torch.sigmoid, torch.tanh, resolver.swish),
    None,
}
TORCH_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
PYG_HOOKS = tuple(
    f"_{step}_forward{when}_hooks"
    for step in ("propagate", "message", "aggregate", "message_and_aggregate", "edge_update")
    for when in ("", "_pre")
)
# These layers are not called as PyG calls them, so each must only multiply by its weight.
MATRICES: dict[type, tuple[str, ...]] = {
    pyg.SAGEConv: ("lin_r",),
    pyg.GCNConv: ("lin",),
    pyg.GATConv: ("lin", "lin_src", "lin_dst"),
}
METHODS = ("forward", "message", "aggregate", "update", "edge_update")
UNKNOWN = "it is not known to treat each node by itself: if it does, list it in row_wise"
STATISTICS = "its statistics depend on which rows are computed"


def check(model: Any, row_wise: Collection[Any]) -> None:
    """Raises `ValueError` with the name of the first part that may not run exactly."""
    if not isinstance(model, BasicGNN):
        raise TypeError(f"model must be PyG's GraphSAGE, GAT or GCN, not {type(model).__name__}")
    if type(model).forward is not BasicGNN.forward:
        _refuse("model", model, "it has its own forward")
    if not len(model.convs) == len(model.norms) == model.num_layers:
        _refuse("model", model, "layers have been added or removed")
    for number, conv in enumerate(model.convs):
        _check_convolution(f"model.convs.{number}", conv)
    act = model.act
    if not (isinstance(act, nn.Module) or act in ROW_WISE_FUNCTIONS or act in row_wise):
        _refuse("model.act", act, UNKNOWN)
    # The LSTM of jumping knowledge runs over one node's layers.
    known = [model, *model.convs, getattr(getattr(model, "jk", None), "lstm", None)]
    for name, module in model.named_modules(prefix="model"):
        _check_unchanged(name, module)
        if not (type(module) in ROW_WISE_MODULES or type(module) in row_wise or module in known):
            _check_norm(name, module)


def check_modes(model: Any) -> None:
    """The part of `check` that depends on `train` and `eval`. A compiler can follow it."""
    for name, module in model.named_modules(prefix="model"):
        if type(module) is nn.BatchNorm1d:
            _check_norm(name, module)


def _check_convolution(name: str, conv: Any) -> None:
    if type(conv) not in CONVOLUTIONS:
        _refuse(name, conv, "it is not exactly PyG's SAGEConv, GCNConv, GATConv or GATv2Conv")
    if conv.flow != "source_to_target":
        _refuse(name, conv, f"its flow is {conv.flow!r}, against the direction of sampling")
    if conv.explain:
        _refuse(name, conv, "it is being explained, with a mask over the whole batch's edges")
    if type(conv) is pyg.GCNConv and conv.cached:
        _refuse(name, conv, "it has cached=True, and would keep the first batch's edges")
    if type(conv) is pyg.GCNConv and type(conv.aggr_module) is not aggr.SumAggregation:
        _refuse(name, conv, f"its aggr is {conv.aggr!r}, and not a sum")
    for field in MATRICES.get(type(conv), ()):
        lin = getattr(conv, field, None)
        if lin is not None and (type(lin) not in (nn.Linear, pyg.Linear) or lin.bias is not None):
            _refuse(f"{name}.{field}", lin, "it is no longer a plain linear layer without a bias")


def _check_unchanged(name: str, module: nn.Module) -> None:
    fields = vars(module)
    # PyG initialises a lazy layer in a hook.
    lazy = getattr(fields.get("_hook"), "id", None)
    if any(key != lazy for hooks in TORCH_HOOKS + PYG_HOOKS for key in fields.get(hooks, ())):
        _refuse(name, module, "it has a hook, which would be skipped or would see other rows")
    for method in METHODS:
        if method in fields:
            _refuse(name, module, f"its method {method} has been replaced")


def _check_norm(name: str, module: Any) -> None:
    if type(module) is nn.BatchNorm1d:
        if module.training or module.running_mean is None:
            _refuse(name, module, f"{STATISTICS}, except in eval mode with running statistics")
    elif type(module) is pyg.LayerNorm:
        if module.mode != "node":
            _refuse(name, module, f"{STATISTICS}, unless it has mode='node'")
    else:
        _refuse(name, module, UNKNOWN)


def _refuse(name: str, part: Any, why: str) -> NoReturn:
    kind = getattr(part, "__name__", type(part).__name__)
    raise ValueError(f"{name} ({kind}) cannot run layer by layer, because {why}")
