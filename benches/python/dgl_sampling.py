"""Times DGL and GraphBolt on blocks, uniform or weighted."""

import dgl
import torch
from cores import time_sampler
from dgl import graphbolt
from timing import Request, Sampler
from torch import Tensor


def set_threads(threads: int) -> None:
    torch.set_num_threads(threads)
    dgl.utils.set_num_threads(threads)


def load_graph(request: Request, id_type: str, weighted: bool) -> dgl.DGLGraph:
    offsets, columns = request.load("indptr", id_type), request.load("indices", id_type)
    graph = dgl.graph(("csc", (offsets, columns, columns[:0])), num_nodes=len(offsets) - 1)
    if weighted:
        graph.edata["weight"] = request.load("weights")
    return graph


def unfused(request: Request, id_type: str, prob: str | None) -> Sampler:
    graph = load_graph(request, id_type, prob is not None)
    sampler = dgl.dataloading.NeighborSampler(request.fanouts[::-1], prob=prob, fused=False)
    return lambda seeds: sum(block.num_edges() for block in sampler.sample_blocks(graph, seeds)[2])


def fused(request: Request, id_type: str, prob: str | None) -> Sampler:
    """The fused loop of DGL's NeighborSampler, which itself will not fuse on one thread."""
    graph = load_graph(request, id_type, prob is not None)
    mapping: dict[str, object] = {}

    def sample(nodes: Tensor) -> int:
        edges = 0
        for fanout in request.fanouts:
            block = graph.sample_neighbors_fused(nodes, fanout, prob=prob, mapping=mapping)
            nodes = block.srcdata[dgl.NID]
            edges += block.num_edges()
        return edges

    return sample


def bolt(request: Request, id_type: str, prob: str | None) -> Sampler:
    graph = graphbolt.fused_csc_sampling_graph(
        request.load("indptr", id_type),
        request.load("indices", id_type),
        edge_attributes={prob: request.load("weights")} if prob else None,
    )

    def sample(nodes: Tensor) -> int:
        edges = 0
        for fanout in request.fanouts:
            hop = graph.sample_neighbors(nodes, torch.tensor([fanout]), probs_name=prob)
            nodes, _ = graphbolt.unique_and_compact_csc_formats(hop.sampled_csc, nodes)
            edges += len(hop.sampled_csc.indices)
        return edges

    return sample


# With int32 ids the fused sampler loses nodes from its second batch on.
VARIANTS = [
    ("DGL", "unfused", "int32", unfused),
    ("DGL", "fused", "int64", fused),
    ("GraphBolt", "CSC", "int32", bolt),
]


def main(request: Request) -> None:
    for job in request.jobs:
        prob = {"blocks": None, "weighted": "weight"}[job]
        for library, variant, id_type, make in VARIANTS:
            peer, sample = f"{library} {dgl.__version__}", make(request, id_type, prob)
            time_sampler(request, job, peer, f"{variant}, {id_type}", sample, set_threads, id_type)


if __name__ == "__main__":
    main(Request.from_arguments())
