"""Runs a model over a whole graph, one layer after another."""

import itertools
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.hub import tqdm

from .. import _scalars, _seeds
from .._array import output
from .._batch import Batch
from .._epochs._ahead import ahead
from .._graph import Graph
from .._sampler import NeighborSampler
from .._tables import Table, Watch
from .._tensors import long, stacked, tensor
from ._batch import Layer, map_tensors
from ._embeddings import Embeddings

MAX_EDGES = 1 << 17


class Part(NamedTuple):
    """Consecutive nodes of one type, with all edges into them."""

    node_type: str
    span: slice
    batch: Batch
    layers: dict[str, Layer]


def infer(
    layers: Iterable[Callable[..., Any]],
    graph: Graph,
    x: Any = "x",
    *,
    out: Any = None,
    max_edges: int = MAX_EDGES,
    device: Any = None,
    progress: bool = True,
) -> Any:
    """Computes every node's output over all of its neighbours, one layer after another.

    Each node is computed once in each layer, without gradients. Put your model in eval mode first.

    Args:
        layers: A function `(h, layer)` for each layer, which gets input rows and a `Layer`, and
            returns the `layer.num_rows` rows of its output. With several node types or relations,
            `h` is a dict by type, `layer` a dict by relation, and the result a dict by type. One
            call computes the rows of one type, and the others have none.
        graph: The graph. Edges that are masked or have the weight 0 are left out.
        x: The model's input: the name of a node table or an array. Or else a dict of those by type.
        out: Where the result goes: an array to fill, which may be mapped, or the path of a new
            `.npy` file. With several types, it is a dict of those. If it is a file, the rows
            between the layers are in temporary files beside it, and otherwise in memory.
        max_edges: The most edges and nodes in a batch, unless a single node has more edges.
        device: Where the layers run. By default that is the graph's device.
        progress: Whether to show a progress bar.

    Returns:
        A tensor on the CPU, or `out`, which for a path is a mapped array. With several types it is
        a dict of those.

    >>> import torch
    >>> from graph_sampling import Graph
    >>> from graph_sampling.layers import aggregate, infer
    >>> graph = Graph.from_edges(3, [1, 2], [0, 1])
    >>> add = lambda h, layer: sum(aggregate(h, layer, "sum"))
    >>> infer([add, add], graph, torch.eye(3), progress=False)[0]
    tensor([1., 2., 1.])
    """
    steps = [_scalars.callback(it, "a layer") for it in _scalars.items(layers, "layers")]
    if not steps:
        raise ValueError("layers is empty")
    with Inference(graph, len(steps), out, max_edges, device, progress) as run:
        rows = run.input(x)
        for at, step in enumerate(steps):
            results = run.layer(
                partial(_call, step, run.is_typed), rows, is_last=at + 1 == len(steps)
            )
            rows = {name: it.rows for name, it in results.items()}
        finished = {name: it.finish() for name, it in results.items()}
    return finished if run.is_typed else finished[graph.node_type().name]


def _call(step: Callable[..., Any], is_typed: bool, h: dict[str, Tensor], part: Part) -> Any:
    if not is_typed:
        return step(*h.values(), *part.layers.values())
    result = step(h, part.layers)
    if not isinstance(result, Mapping):
        raise TypeError(f"a layer must return a dict by node type, not {type(result).__name__}")
    return result.get(part.node_type)


class Inference(AbstractContextManager["Inference"]):
    """Makes this many `passes` over a graph. `infer` describes the other arguments."""

    def __init__(
        self, graph: Graph, passes: int, out: Any, max_edges: int, device: Any, progress: bool
    ) -> None:
        self._graph = _scalars.instance(graph, Graph, "graph")
        graph._ensure_whole("infer")
        self.is_typed = graph._is_typed
        self._device = torch.device(graph.device if device is None else device)
        self._sampler = NeighborSampler(graph, [-1])._with_options(gathers=False)
        most = _scalars.integer(max_edges, "max_edges", least=1)
        self._cuts = {it.name: _cuts(graph, it.name, most) for it in graph.node_types}
        self._out = {
            name: Embeddings(graph.node_type(name).num_nodes, given)
            for name, given in self._by_type(out, "out").items()
        }
        paths = [os.path.realpath(it._path) for it in self._out.values() if it._path]
        if len(set(paths)) < len(paths):
            raise ValueError("out has the same path for two node types")
        self._passes = passes
        self._folder = next(filter(None, (it.folder for it in self._out.values())), None)
        hidden = not _scalars.flag(progress, "progress")
        self._bar = tqdm(total=passes * graph.num_nodes, unit="node", disable=hidden)

    def __exit__(self, *error: object) -> Literal[False]:
        self._bar.close()
        for each in self._out.values():
            each.discard()
        return False

    def _by_type(self, given: Any, name: str) -> dict[str, Any]:
        if given is None or isinstance(given, Mapping):
            return {self._graph.node_type(key).name: it for key, it in (given or {}).items()}
        if len(self._graph.node_types) > 1:
            raise TypeError(f"the graph has several node types, so {name} must be a dict by type")
        return {self._graph.node_type().name: given}

    def input(self, x: Any) -> dict[str, Callable[[Any], Tensor]]:
        """For each node type that has an input, what gathers its rows."""
        graph = self._graph
        found: dict[str, Callable[[Any], Tensor]] = {}
        gather: Callable[[Any], Any]
        if isinstance(x, str):
            owners = [it for it in graph.node_types if x in it.feature_tables]
            x = {it.name: x for it in owners or graph.node_types[:1]}
        for name, given in self._by_type(x, "x").items():
            owner = graph.node_type(name)
            if isinstance(given, str):
                gather = partial(graph._table_rows, graph._table_key("node_features", owner, given))
            else:
                gather = Table(given, "x", graph._device, pins=False).rows
                if len(given) != owner.num_nodes:
                    raise ValueError(
                        f"x has {len(given)} rows, but {name!r} has {owner.num_nodes} nodes"
                    )
            found[name] = partial(_gathered, gather)
        return found

    def layer(
        self,
        step: Callable[[dict[str, Tensor], Part], Any],
        rows: Mapping[str, Callable[[Any], Tensor]],
        *,
        is_last: bool = False,
    ) -> dict[str, Embeddings]:
        """One pass. It leaves out a node type for which `step` returns None."""
        results = {}
        for name, cuts in self._cuts.items():
            out = self._out.get(name) if is_last else None
            result = out or Embeddings(cuts[-1], None, None if is_last else self._folder)
            if out and out.is_given and self._passes == 1:
                # The array may also be the input, which later parts must still read unchanged.
                result = Embeddings(cuts[-1], None, self._folder)
            spans = [slice(*it) for it in itertools.pairwise(cuts)]
            for part in ahead(partial(self._part, name, span) for span in spans):
                h = {key: gather(part.batch.node_type(key)._ids) for key, gather in rows.items()}
                h, layers = map_tensors(lambda it: it.to(self._device), (h, part.layers))
                with torch.no_grad():
                    computed = step(h, part._replace(layers=layers))
                if computed is None and self.is_typed and not (part.span.start or out):
                    self._bar.update(cuts[-1])
                    break
                result.write(part.span, computed)
                self._bar.update(part.span.stop - part.span.start)
            else:
                results[name] = result
        for name, out in self._out.items() if is_last else ():
            if results[name] is not out:
                out.write(slice(0, self._cuts[name][-1]), results[name].tensor)
                results[name] = out
        return results

    def _part(self, node_type: str, span: slice) -> Part:
        graph, nodes = self._graph, np.arange(span.start, span.stop)
        seeds = _seeds.picked_nodes(graph, [node_type], None, nodes, None)
        batch = Batch(self._sampler._native.sample(seeds.native(), 0, 0, True), graph, Watch({}))
        layers = {}
        for edges in batch.relations:
            features = {
                name: _gathered(
                    partial(graph._table_rows, ("edge_features", edges.name, name)), edges._edge_ids
                )
                for name in graph.relation(edges.name).feature_tables
            }
            block, index = edges.blocks[0], stacked(edges.src, edges.dst)
            offsets, ids = long(block.offsets), long(edges.edge_ids)
            layers[edges.name] = Layer(offsets, index[0], index, block.num_dst, ids, features)
        return Part(node_type, span, batch, layers)


def _gathered(gather: Callable[[Any], Any], ids: Any) -> Tensor:
    return tensor(output(gather(ids)))


def _cuts(graph: Graph, node_type: str, most: int) -> list[int]:
    """Where batches start, and then the number of nodes. No nodes make one empty batch."""
    costs = np.ones(graph.node_type(node_type).num_nodes, np.int64)
    for each in graph.relations:
        if each.dst_type == node_type:
            costs += graph.in_degrees(each.name)
    totals, cuts = np.concatenate([[0], costs.cumsum()]), [0]
    while cuts[-1] < len(costs):
        limit = int(totals[cuts[-1]]) + min(most, int(totals[-1]))
        end = int(np.searchsorted(totals, limit, side="right")) - 1
        cuts.append(max(end, cuts[-1] + 1))
    return cuts if len(costs) else [0, 0]
