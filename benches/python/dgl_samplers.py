"""Times DGL's walks, clusters, GraphSAINT, ShaDow and PinSAGE. A job's name has its numbers."""

from collections.abc import Callable, Iterator
from functools import partial

import derived
import dgl
import numpy as np
import torch
from cores import sampler_settings
from dgl_sampling import load_graph, set_threads
from protocol import Setting, serve
from timing import Request, Sampler

ID_TYPE = "int32"
Variants = Iterator[tuple[str, Sampler]]


def out_edges(request: Request) -> dgl.DGLGraph:
    """The graph whose out-edges are the stored rows."""
    offsets, columns = derived.matrix(request, ID_TYPE)
    return dgl.graph(("csr", (offsets, columns, columns[:0])), num_nodes=len(offsets) - 1)


def sorted_out_edges(request: Request) -> dgl.DGLGraph:
    """The same with sorted rows, which DGL then searches by bisection."""
    offsets, columns = (array.numpy() for array in derived.matrix(request, ID_TYPE))
    count = len(offsets) - 1
    keys = np.sort(np.arange(count).repeat(np.diff(offsets)) * count + columns)
    ends = tuple(torch.from_numpy(it.astype(ID_TYPE)) for it in np.divmod(keys, count))
    return dgl.graph(ends, num_nodes=count, row_sorted=True, col_sorted=True).formats("csr")


def walks(request: Request, steps: int, prob: str | None = None) -> Variants:
    graph = out_edges(request)
    if prob:
        graph.edata[prob] = request.load(prob)
    walk = dgl.sampling.random_walk
    yield "random_walk", lambda seeds: len(walk(graph, seeds, length=steps, prob=prob)[0]) * steps


def node2vec(request: Request, p: float, q: float, steps: int) -> Variants:
    def sampler(graph: dgl.DGLGraph) -> Sampler:
        walk = dgl.sampling.node2vec_random_walk
        return lambda seeds: len(walk(graph, seeds, p, q, steps)) * steps

    yield "rows as stored", sampler(out_edges(request))
    yield "sorted rows", sampler(sorted_out_edges(request))


def saint(request: Request, draws: int, steps: int) -> Variants:
    graph = out_edges(request)

    # These are the steps of DGL's SAINTSampler, which itself fails on 32-bit ids.
    def sample(_: torch.Tensor) -> int:
        roots = torch.randint(graph.num_nodes(), (draws,), dtype=graph.idtype)
        traces = dgl.sampling.random_walk(graph, roots, length=steps)[0]
        return int(graph.subgraph(traces[traces >= 0].unique()).num_edges())

    yield "walks and subgraph", sample


def clusters(request: Request, parts: int, per_batch: int) -> Variants:
    graph = out_edges(request)
    starts = derived.part_starts(graph.num_nodes(), parts)
    members = torch.arange(graph.num_nodes(), dtype=graph.idtype).split(starts.diff().tolist())

    def sample(_: torch.Tensor) -> int:
        nodes = torch.cat([members[part] for part in torch.randperm(parts)[:per_batch]])
        return int(graph.subgraph(nodes).num_edges())

    yield "subgraph", sample


def shadow(request: Request, *fanouts: int) -> Variants:
    graph = load_graph(request, ID_TYPE, request.job)
    graph.create_formats_()
    sampler = dgl.dataloading.ShaDowKHopSampler(fanouts[::-1])
    yield "ShaDowKHopSampler", lambda seeds: sampler.sample(graph, seeds)[2].num_edges()


def pinsage(request: Request, rounds: int, count: int, neighbors: int) -> Variants:
    graph = out_edges(request)
    sampler = dgl.sampling.RandomWalkNeighborSampler(graph, rounds, 0.5, count, neighbors)
    yield "RandomWalkNeighborSampler", lambda seeds: sampler(seeds).num_edges()


JOBS: dict[str, Callable[..., Variants]] = {
    "walks": walks,
    "weighted": partial(walks, prob="weights"),
    "node2vec": node2vec,
    "saint": saint,
    "clusters": clusters,
    "shadow": shadow,
    "pinsage": pinsage,
}


def settings(request: Request) -> Iterator[Setting]:
    (name, numbers), peer = request.name_and_numbers(), f"DGL {dgl.__version__}"
    for variant, sample in JOBS[name](request, *numbers):
        yield from sampler_settings(request, peer, variant, sample, set_threads, ID_TYPE)


if __name__ == "__main__":
    serve(lambda fields: settings(Request(**fields)))
