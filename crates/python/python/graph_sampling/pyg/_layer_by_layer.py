"""Runs a PyG model on the batches of `graph_sampling.layers`."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GCNConv, SAGEConv

from .. import _scalars
from .._epochs._inputs import listed_nodes
from .._graph import Graph
from .._sampler import Fanouts, NeighborSampler
from .._tensors import tensor
from ..layers import Layer, LayerBatch, LinkLoader, NodeLoader, aggregate
from ..layers._embeddings import Embeddings
from ..layers._inference import MAX_EDGES, Inference, Part
from . import _convolutions, _exact_models
from ._convolutions import GcnNorm, plain_reduction, table_of


class LayerByLayer(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """Runs PyG's `GraphSAGE`, `GAT` or `GCN`, computing only the rows that the next layer reads.

    For a `LayerBatch` it returns what `model(x, edge_index)[:batch_size]` returns on the same
    draws, within rounding, and gives the same gradients. Only dropout draws other random numbers.
    The model is not copied or changed, so it is trained in place and saved as before.

    A model whose result could differ raises `ValueError`, which names the part: for instance a
    batch norm in training, a hook, or a subclass with its own `forward`.

    Args:
        model: The model. It must have one layer for each hop of the batches.
        x: The name of the node table that is the model's input.
        edge_weight: The name of the edge table that a `GCN` takes as `edge_weight`.
        edge_attr: The name of the edge table that a `GAT` takes as `edge_attr`.
        row_wise: Classes and functions of your own, used as activations or norms, that you know
            to treat each node by itself.
    """

    def __init__(
        self,
        model: torch.nn.Module,
        *,
        x: str = "x",
        edge_weight: str | None = None,
        edge_attr: str | None = None,
        row_wise: Iterable[Any] = (),
    ) -> None:
        super().__init__()
        self._row_wise = _scalars.items(row_wise, "row_wise")
        _exact_models.check(model, self._row_wise)
        self.model: Any = model
        self.training = model.training
        self._x = _scalars.instance(x, str, "x")
        self._edge_weight = _scalars.optional(edge_weight, str, "edge_weight")
        self._edge_attr = _scalars.optional(edge_attr, str, "edge_attr")
        for name, table in ("edge_weight", edge_weight), ("edge_attr", edge_attr):
            if table is not None and not getattr(model, f"supports_{name}"):
                raise ValueError(f"{name} is given, but a {type(model).__name__} takes none")

    def node_loader(
        self, graph: Graph | Data, fanouts: Fanouts, seeds: Any = None, **options: Any
    ) -> NodeLoader:
        """A `NodeLoader` that reduces the last hop, if the first layer and the features allow.

        `graph` may be a `Data`, whose `y` is then copied as the `labels`. To keep the last hop,
        pass `reduce_last_hop=None`.
        """
        if isinstance(graph, Data) and graph.y is not None and "labels" not in options:
            options["labels"] = _labels(graph, seeds)
        graph = self._graph(graph)
        return NodeLoader(graph, fanouts, seeds, **self._with_reduction(graph, options))

    def link_loader(
        self, graph: Graph | Data, fanouts: Fanouts, pairs: Any = None, **options: Any
    ) -> LinkLoader:
        """A `LinkLoader` that reduces the last hop when `node_loader` would."""
        graph = self._graph(graph)
        return LinkLoader(graph, fanouts, pairs, **self._with_reduction(graph, options))

    def forward(self, batch: LayerBatch, x: Tensor | None = None) -> Tensor:
        """The model's output for `batch.seeds`.

        `x` replaces the table as the input. It has a row for each of `batch.nodes`.
        """
        model = self.model
        # Hooks and the mode of a batch norm can change at any time.
        if torch.compiler.is_compiling():
            _exact_models.check_modes(model)
        else:
            _exact_models.check(model, self._row_wise)
        h, reduced = self._inputs(batch, x)
        layers = batch.layers if reduced is None else (None, *batch.layers)
        if len(layers) != len(model.convs):
            raise ValueError(
                f"the model has {len(model.convs)} layers, but the batch has {len(layers)} hops"
            )
        outputs, defers_relu = [], False
        for at, (conv, layer) in enumerate(zip(model.convs, layers, strict=True)):
            if layer is not None:
                norm = (
                    GcnNorm.of(conv, batch, self._edge_weight, h.dtype)
                    if _normalises(conv)
                    else None
                )
                h = self._convolve(conv, h, layer, norm, defers_relu)
            elif reduced is not None:
                h = _convolutions.combine(conv, h, reduced)
            if at < model.num_layers - 1 or model.jk_mode is not None:
                # A ReLU commutes with dropout, so the next layer can apply it in place.
                defers_relu = (
                    type(model.act) is torch.nn.ReLU and type(model.norms[at]) is torch.nn.Identity
                )
                defers_relu &= model.jk_mode is None and type(model.dropout) is torch.nn.Dropout
                h = model.dropout(h if defers_relu else self._activate(at, h))
                if hasattr(model, "jk"):
                    outputs.append(h[: batch.seeds.shape[0]])
        return self._head(h, outputs)

    def inference(
        self,
        graph: Graph | Data,
        x: Any = None,
        *,
        out: Any = None,
        max_edges: int = MAX_EDGES,
        progress: bool = True,
    ) -> Any:
        """What `model(x, edge_index)` gives for the whole graph in eval mode, within rounding.

        The layers run on the model's device, and `x` replaces the table as the input. See
        `graph_sampling.layers.infer` for the other arguments and the result.
        """
        graph, model = self._graph(graph), self.model
        modes = {module: module.training for module in model.modules()}
        model.eval()
        try:
            _exact_models.check(model, self._row_wise)
            passes = len(model.convs) + any(map(_normalises, model.convs))
            device = next(model.parameters()).device
            with Inference(graph, passes, out, max_edges, device, progress) as run:
                return self._infer(run, self._x if x is None else x)
        finally:
            for module, training in modes.items():
                module.training = training

    def _infer(self, run: Inference, x: Any) -> Any:
        model, earlier = self.model, list[Embeddings]()
        dtype = next(model.parameters()).dtype
        normalised = [conv for conv in model.convs if _normalises(conv)]

        def gcn_norms(_: Any, part: Part) -> Tensor:
            (layer,) = part.layers.values()
            src, dst = layer.edge_index
            degrees = layer.offsets.diff().index_add(0, dst, (src == dst).long(), alpha=-1)
            found = (
                GcnNorm.of_edges(it, layer, degrees, self._edge_weight, dtype) for it in normalised
            )
            columns = [
                it for scales, loops in found for it in (scales, scales if loops is None else loops)
            ]
            return torch.stack(columns, dim=1)

        def step(at: int, inputs: dict[str, Tensor], part: Part) -> Tensor:
            (h,), (layer,), conv, norm = (
                inputs.values(),
                part.layers.values(),
                model.convs[at],
                None,
            )
            if _normalises(conv):
                columns = norms.rows(part.batch.node_types[0]._ids).to(h.device).T
                scales, loops = columns[2 * normalised.index(conv) :][:2]
                norm = GcnNorm(scales, loops if conv.add_self_loops else None)
            h = self._convolve(conv, h.to(dtype), layer, norm, False)
            if at < model.num_layers - 1 or model.jk_mode is not None:
                h = self._activate(at, h)
            if at < model.num_layers - 1:
                return h
            return self._head(h, [*(it.tensor[part.span].to(h.device) for it in earlier), h])

        rows = run.input(x)
        if normalised:
            (norms,) = run.layer(gcn_norms, {}).values()
        for at in range(model.num_layers):
            results = run.layer(partial(step, at), rows, is_last=at == model.num_layers - 1)
            rows = {name: it.rows for name, it in results.items()}
            earlier += results.values() if hasattr(model, "jk") else ()
        return next(iter(results.values())).finish()

    def _activate(self, at: int, h: Tensor) -> Any:
        norm, act = self.model.norms[at], self.model.act or torch.nn.Identity()
        return norm(act(h)) if self.model.act_first else act(norm(h))

    def _head(self, h: Tensor, outputs: list[Tensor]) -> Any:
        """The model's result, from the last layer's or, with jumping knowledge, all `outputs`."""
        h = self.model.jk(outputs) if hasattr(self.model, "jk") else h
        return self.model.lin(h) if hasattr(self.model, "lin") else h

    def _inputs(self, batch: LayerBatch, x: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """The nodes' features, and the reduced last hop if there is one, in the weights' type."""
        if not isinstance(batch, LayerBatch):
            raise TypeError(
                "batch must be a LayerBatch, from a loader of graph_sampling.layers on a graph "
                f"with one node type and one relation, not {type(batch).__name__}"
            )
        kind, reduced = ("mean", batch.means) if batch.means else ("sum", batch.sums)
        if reduced and kind != self._reduction():
            raise ValueError(
                f"the batch's last hop is reduced to a {kind}, but that is not what the first "
                f"layer, {self.model.convs[0]}, reads: use this object's node_loader or link_loader"
            )
        if reduced and (x is not None or self._x not in reduced):
            raise ValueError(
                f"the batch's last hop is reduced to the table {next(iter(reduced))!r}, which is "
                "not the model's input: pass reduce_last_hop=None to the loader"
            )
        h = table_of(batch.features, self._x, "node") if x is None else x
        if h.ndim != 2 or h.shape[0] != batch.nodes.shape[0]:
            raise ValueError(
                f"the input has the shape {tuple(h.shape)}, but must be a matrix with a row for "
                f"each of the batch's {batch.nodes.shape[0]} nodes"
            )
        dtype = next(self.model.parameters()).dtype
        return h.to(dtype), reduced[self._x].to(dtype) if reduced else None

    def _convolve(
        self, conv: Any, h: Tensor, layer: Layer, norm: GcnNorm | None, relu: bool
    ) -> Tensor:
        weight, attr = self._edge_weight, self._edge_attr
        if reduction := plain_reduction(conv, weight is not None):
            return _convolutions.combine(conv, *aggregate(h, layer, reduction, relu=relu))
        h = h.relu_() if relu else h
        if type(conv) is GCNConv:
            return _convolutions.gcn(conv, h, layer, weight, norm)
        if attr is None and _convolutions.has_plain_attention(conv):
            return _convolutions.gat(conv, h, layer)
        ends = h, h[: layer.num_rows]
        if attr is None or type(conv) is SAGEConv:
            return conv(ends, layer.edge_index)
        return conv(ends, layer.edge_index, table_of(layer.features, attr, "edge").to(h.dtype))

    def _reduction(self) -> _convolutions.Reduction | None:
        return plain_reduction(self.model.convs[0], self._edge_weight is not None)

    def _graph(self, data: Graph | Data) -> Graph:
        if isinstance(data, HeteroData) or (isinstance(data, Graph) and data._is_typed):
            raise ValueError(
                "LayerByLayer needs a graph with one node type and one relation: for a typed "
                "graph, run your own layers with the loaders or `infer` of graph_sampling.layers"
            )
        if not isinstance(data, Data):
            return _scalars.instance(data, Graph, "graph")
        graph = Graph.from_pyg(data)
        if self._x in data:
            graph = graph.with_node_features(self._x, data[self._x])
        for name in filter(None, (self._edge_weight, self._edge_attr)):
            if name not in data:
                raise ValueError(f"data has no edge attribute {name!r}")
            graph = graph.with_edge_features(name, data[name])
        return graph

    def _with_reduction(self, graph: Graph, options: dict[str, Any]) -> dict[str, Any]:
        reduction = self._reduction()
        # A later GCNConv that normalises needs the degrees, which count the last hop's edges.
        needs_hop = options.get("subgraph") not in (None, "sampled") or any(
            map(_normalises, self.model.convs)
        )
        is_declined = options.get("reduce_last_hop", self._x) is None
        if reduction is None or needs_hop or is_declined or not _can_reduce(graph, self._x):
            return options
        return {"reduce_last_hop": self._x, "reduction": reduction} | options


def _normalises(conv: Any) -> bool:
    return type(conv) is GCNConv and bool(conv.normalize)


def _labels(data: Data, seeds: Any) -> Tensor:
    """A copy of the seeds' rows of `data.y`."""
    y, count = torch.as_tensor(data.y), data.num_nodes
    if y.shape[:1] != (count,):
        raise ValueError(
            f"data.y has the shape {tuple(y.shape)}, but there are {count} nodes: pass labels, "
            "with a row for each seed, or labels=None"
        )
    ids = tensor(listed_nodes(seeds, None, count, "seeds")[0])
    if len(outside := ids[(ids < 0) | (ids >= count)]):
        raise IndexError(f"seeds has the id {int(outside[0])}, but there are {count} nodes")
    return y[ids.to(y.device)]


def _can_reduce(graph: Graph, table: str) -> bool:
    """Asks the sampler, which refuses a table that is missing, trained, strided or float64."""
    try:
        NeighborSampler(graph, [1], reduce_last_hop=table).sample([])
    except (TypeError, ValueError):
        return False
    return True
