"""Times our Python package, and PyTorch Geometric's loader on the same `Data`.

A job is `blocks`, `features`, `relational` or `epoch`, followed by `/ours` or `/pyg`.
"""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import graph_sampling
import graph_sampling.pyg
import numpy as np
import torch
import torch_geometric
from cores import thread_counts
from protocol import Budget, Setting, Timing, serve
from timing import Request
from torch_geometric.data import Data, HeteroData

TRAINING_BATCHES, HIDDEN, CLASSES = 8, 64, 47
# PyG is timed for this many batches from each worker.
BATCHES_EACH = 6
OURS = "graph-sampling"
PYG = f"PyG {torch_geometric.__version__}"


def reference(request: Request) -> Data:
    offsets, columns = request.load("indptr").numpy(), request.load("indices").numpy()
    nodes = np.arange(len(offsets) - 1, dtype=np.int32)
    edge_index = np.stack([columns, nodes.repeat(np.diff(offsets))], dtype=np.int64)
    x = np.random.default_rng(0).random((len(nodes), request.feature_width), np.float32)
    return Data(x=torch.from_numpy(x), edge_index=torch.from_numpy(edge_index))


def database(rows: int) -> HeteroData:
    """Ten tables with times and features, joined by 15 skewed foreign keys and their reverses."""
    data, generator = HeteroData(), torch.Generator().manual_seed(0)
    for table in range(10):
        data[f"t{table}"].x = torch.randn(rows, 16, generator=generator)
        data[f"t{table}"].time = torch.randint(1000, (rows,), generator=generator)
    for key in range(15):
        child, parent = f"t{key % 9 + 1}", f"t{max(key - 9, 0)}"
        parents = (torch.rand(rows, generator=generator) ** 2 * (rows // 5)).long()
        edges = torch.stack([torch.arange(rows), parents])
        data[child, f"key{key}", parent].edge_index = edges
        data[parent, f"rev_key{key}", child].edge_index = edges.flip(0)
    return data


def relational_settings(request: Request, whose: str) -> Iterator[Setting]:
    """Whole epochs with RelBench's default batch size and fanouts."""
    # A quick run has small batches, and gets small tables.
    rows = 100 * min(request.batch_size, 1000)
    arguments = database(rows), [128, 64]
    options: dict[str, Any] = {
        "input_nodes": ("t0", torch.arange(rows // 5)),
        "input_time": torch.full((rows // 5,), 800),
        "time_attr": "time",
        "batch_size": 512,
        "shuffle": True,
    }

    def edges(batch: HeteroData) -> int:
        return sum(store.edge_index.shape[1] for store in batch.edge_stores)

    def time_loader(loader: Any, budget: Budget) -> Timing:
        return time_epochs(lambda _: map(edges, loader), budget)

    if whose == "ours":
        ours = graph_sampling.pyg.NeighborLoader(*arguments, **options)
        yield Setting(OURS, "NeighborLoader", partial(time_loader, ours))
        return
    for workers in [0, *thread_counts(request.cores), 2 * request.cores]:
        theirs = torch_geometric.loader.NeighborLoader(
            *arguments, num_workers=workers, persistent_workers=workers > 0, **options
        )
        yield Setting(PYG, f"num_workers: {workers}", partial(time_loader, theirs))


def time_epochs(epoch: Callable[[int], Iterable[int]], budget: Budget) -> Timing:
    """Times as `epochs` in `src/timing.rs` does. `epoch` yields each batch's number of edges."""
    sum(epoch(0))
    began, numbers = time.perf_counter(), itertools.count(1)
    edges: list[int] = []
    while not edges or time.perf_counter() - began < budget.seconds:
        edges += epoch(next(numbers))
    return Timing((time.perf_counter() - began) / len(edges), sum(edges) / len(edges))


def block_epochs(request: Request) -> Callable[[int], Iterable[int]]:
    offsets = request.load("indptr")
    csr = graph_sampling.Csr(
        (len(offsets) - 1,) * 2, offsets, request.load("indices"), id_dtype="int32"
    )
    sampler = graph_sampling.NeighborSampler(graph_sampling.Graph.from_csr(csr), request.fanouts)
    loader = sampler.loader(request.load("seeds"), batch_size=request.batch_size)

    def edges(batch: graph_sampling.Batch) -> int:
        arrays = [(hop.src, hop.dst, hop.edge_ids, hop.src_nodes) for hop in batch.blocks]
        return sum(len(src) for src, *_ in arrays)

    return lambda epoch: map(edges, loader.epoch(epoch))


def count_edges(loader: Iterable[Data]) -> Iterable[int]:
    return map(lambda batch: batch.edge_index.shape[1], loader)


def steady_batches(loader: Any) -> Timing:
    """Times a few batches once the workers have started. A whole epoch would take minutes."""
    workers, batches = max(loader.num_workers, 1), count_edges(loader)
    sum(itertools.islice(batches, 2 * workers))
    began = time.perf_counter()
    edges = list(itertools.islice(batches, BATCHES_EACH * workers))
    return Timing((time.perf_counter() - began) / len(edges), sum(edges) / len(edges))


def training_epoch(request: Request, loader: Any) -> Timing:
    """The mean time of a training step, the loader's start included. One step warms up first."""
    torch.manual_seed(0)
    layers = len(request.fanouts)
    model = torch_geometric.nn.GraphSAGE(request.feature_width, HIDDEN, layers, CLASSES)
    optimizer = torch.optim.Adam(model.parameters())

    def step(batch: Data) -> int:
        optimizer.zero_grad()
        scores = model(
            batch.x,
            batch.edge_index,
            num_sampled_nodes_per_hop=batch.num_sampled_nodes,
            num_sampled_edges_per_hop=batch.num_sampled_edges,
        )[: batch.batch_size]
        torch.nn.functional.cross_entropy(scores, batch.input_id % CLASSES).backward()
        optimizer.step()
        return int(batch.num_edges)

    step(loader(list(range(request.batch_size))))
    began = time.perf_counter()
    edges = list(map(step, loader))
    return Timing((time.perf_counter() - began) / len(edges), sum(edges) / len(edges))


def settings(request: Request) -> Iterator[Setting]:
    torch.set_num_threads(request.cores)
    name, whose = request.job.split("/")
    if name == "blocks":
        yield Setting(OURS, "Loader", partial(time_epochs, block_epochs(request)))
        return
    if name == "relational":
        yield from relational_settings(request, whose)
        return
    seeds, trains = request.load("seeds", "int64"), name == "epoch"
    if trains:
        seeds = seeds[: TRAINING_BATCHES * request.batch_size]
    elif whose == "pyg":
        # Repeat the seeds, so that even the largest pool of workers has enough batches.
        needed = (BATCHES_EACH + 4) * 2 * request.cores * request.batch_size
        seeds = seeds.repeat(math.ceil(needed / len(seeds)))
    arguments = reference(request), request.fanouts, seeds
    options: dict[str, Any] = {"batch_size": request.batch_size, "is_sorted": True}

    def time_loader(loader: Any, budget: Budget) -> Timing:
        if trains:
            return training_epoch(request, loader)
        if whose == "ours":
            return time_epochs(lambda _: count_edges(loader), budget)
        return steady_batches(loader)

    if whose == "ours":
        ours = graph_sampling.pyg.NeighborLoader(*arguments, **options)
        yield Setting(OURS, "NeighborLoader", partial(time_loader, ours))
        return
    # More workers than cores can hide the cost of sending batches, unless a model needs the cores.
    for workers in [0, *thread_counts(request.cores), *([] if trains else [2 * request.cores])]:
        theirs = torch_geometric.loader.NeighborLoader(*arguments, num_workers=workers, **options)
        yield Setting(PYG, f"num_workers: {workers}", partial(time_loader, theirs))


if __name__ == "__main__":
    serve(lambda fields: settings(Request(**fields)))
