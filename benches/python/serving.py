"""Times single requests, and embeddings for every node, in our package and in PyG.

A job is `request-median`, `request-p99`, `inference` or `inference-sparse`, followed by `/ours`
or `/pyg`.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import graph_sampling.pyg
import numpy as np
import pyg_lib
import torch
import torch_geometric
from protocol import Budget, Setting, Timing, serve
from timing import STEP_CLASSES, STEP_WIDTH, Request, time_calls
from torch_geometric.data import Data

OURS = "graph-sampling"
PERCENTILES = {"request-median": 50, "request-p99": 99}
# The nodes, edges and features of PubMed.
SPARSE = 19_717, 88_648, 500


def time_requests(
    answer: Callable[[int], int], seeds: list[int], percentile: int, budget: Budget
) -> Timing:
    """`answer` returns its number of edges. Every round asks for the same seeds."""
    seconds, edges = [], 0
    for seed in seeds:
        began = time.perf_counter()
        edges += answer(seed)
        seconds.append(time.perf_counter() - began)
    return Timing(float(np.percentile(seconds, percentile)), edges / len(seeds))


def requests(request: Request, percentile: int, whose: str) -> Iterator[Setting]:
    offsets, columns = request.load("indptr"), request.load("indices")
    x, _ = request.features_and_labels(len(offsets) - 1)
    seeds = request.load("seeds")[: 5 * request.batch_size].tolist()
    timer = partial(time_requests, seeds=seeds, percentile=percentile)
    if whose == "ours":
        csr = graph_sampling.Csr((len(x),) * 2, offsets, columns)
        graph = graph_sampling.Graph.from_csr(csr).with_node_features("x", x)
        options: dict[str, Any] = {"layout": "subgraph", "disjoint": True, "per_seed": True}
        sampler = graph_sampling.NeighborSampler(graph, request.fanouts, **options)

        def ours(seed: int) -> int:
            batch = sampler.sample([seed])
            arrays = batch.src, batch.dst, batch.nodes, batch.node_features("x")
            return len(arrays[0])

        yield Setting(OURS, "sample", lambda budget: timer(ours, budget=budget))
        return

    def theirs(matrix: list[torch.Tensor], threads: int, budget: Budget) -> Timing:
        def answer(seed: int) -> int:
            seeds = torch.tensor([seed], dtype=matrix[0].dtype)
            src, _, nodes, *_ = pyg_lib.sampler.neighbor_sample(
                *matrix, seeds, request.fanouts, csc=True
            )
            x.index_select(0, nodes)
            return len(src)

        torch.set_num_threads(threads)
        return timer(answer, budget=budget)

    for id_type in "int32", "int64":
        matrix = [request.load(name, id_type) for name in ("indptr", "indices")]
        for threads in sorted({1, request.cores}):
            name = f"{id_type}, threads: {threads}"
            yield Setting(f"pyg-lib {pyg_lib.__version__}", name, partial(theirs, matrix, threads))


def whole_graph(request: Request, is_sparse: bool) -> Data:
    """Random edges with PubMed's sizes, or else the reference graph's first rows."""
    if is_sparse:
        nodes, edges, width = SPARSE
        random = torch.Generator().manual_seed(0)
        return Data(torch.rand(nodes, width), torch.randint(nodes, (2, edges), generator=random))
    offsets = request.load("indptr")[: 20 * request.batch_size + 1]
    nodes = len(offsets) - 1
    sources = request.load("indices", "int64")[: offsets[-1]] % nodes
    edge_index = torch.stack([sources, torch.arange(nodes).repeat_interleave(offsets.diff())])
    return Data(request.features_and_labels(nodes)[0], edge_index)


def inference(request: Request, is_sparse: bool, whose: str) -> Iterator[Setting]:
    torch.set_num_threads(request.cores)
    data = whole_graph(request, is_sparse)
    model = torch_geometric.nn.GraphSAGE(data.num_features, STEP_WIDTH, 3, STEP_CLASSES).eval()

    def timer(embed: Callable[[], Any]) -> Callable[[Budget], Timing]:
        return lambda budget: time_calls(lambda: len(embed()), budget.seconds)

    if whose == "ours":
        graph = graph_sampling.Graph.from_pyg(data).with_node_features("x", data.x)
        fast = graph_sampling.pyg.LayerByLayer(model)
        yield Setting(OURS, "inference", timer(partial(fast.inference, graph, progress=False)))
        return
    for size in 1024, 16_384:
        loader = torch_geometric.loader.NeighborLoader(data, [-1], batch_size=size)
        peer = f"PyG {torch_geometric.__version__}"
        yield Setting(peer, f"batch_size: {size}", timer(partial(model.inference, loader)))


def settings(request: Request) -> Iterator[Setting]:
    name, whose = request.job.split("/")
    if name in PERCENTILES:
        return requests(request, PERCENTILES[name], whose)
    return inference(request, name == "inference-sparse", whose)


if __name__ == "__main__":
    serve(lambda fields: settings(Request(**fields)))
