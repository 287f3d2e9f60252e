"""Times pyg-lib on subgraphs."""

from collections.abc import Callable, Iterator
from functools import partial

import derived
import numpy as np
import pyg_lib
import torch
from cores import sampler_settings
from protocol import Setting, serve
from pyg_lib.sampler import hetero_neighbor_sample, neighbor_sample
from timing import Request, Sampler
from torch import Tensor


def hops(request: Request, id_type: str) -> Callable[..., tuple[Tensor, ...]]:
    """Returns a sampler whose result starts with the sources, destinations, nodes and edges."""
    matrix = derived.matrix(request, id_type)
    return partial(neighbor_sample, *matrix, num_neighbors=request.fanouts, csc=True)


def plain(request: Request, id_type: str, disjoint: bool = False) -> Sampler:
    sample, edge_ids = hops(request, id_type), request.edge_ids(id_type)
    if edge_ids is not None:
        # pyg-lib returns positions, so look the edge ids up, as PyG's loader does.
        return lambda seeds: len(edge_ids.index_select(0, sample(seeds)[3]))
    return lambda seeds: len(sample(seeds, disjoint=disjoint)[0])


def hetero(request: Request, id_type: str) -> Sampler:
    relations = derived.relations(request, id_type)
    offsets, columns = ({name: pair[at] for name, pair in relations.items()} for at in (0, 1))
    fanouts = dict.fromkeys(relations, request.relation_fanouts)

    def sample(seeds: Tensor) -> int:
        typed = {derived.NODE_TYPES[0]: seeds}
        sources = hetero_neighbor_sample(offsets, columns, typed, fanouts, csc=True)[0]
        return sum(map(len, sources.values()))

    return sample


def temporal(request: Request, id_type: str, strategy: str) -> Sampler:
    offsets, times = request.load("indptr"), request.load("times")
    sample = partial(
        hops(request, id_type), edge_time=times, disjoint=True, temporal_strategy=strategy
    )
    return lambda seeds: len(sample(seeds, seed_time=derived.cutoffs(seeds, offsets))[0])


def links(request: Request, id_type: str) -> Sampler:
    sample, ends = hops(request, id_type), derived.link_ends(request, id_type)
    return lambda edges: len(sample(ends(edges)[0])[0])


def features(request: Request, id_type: str) -> Sampler:
    sample, num_nodes = hops(request, id_type), len(request.load("indptr")) - 1
    table = torch.from_numpy(np.ones((num_nodes, request.feature_width), np.float32))

    def gather(seeds: Tensor) -> int:
        sources, _, nodes, *_ = sample(seeds)
        table.index_select(0, nodes)
        return len(sources)

    return gather


JOBS: dict[str, Callable[[Request, str], Sampler]] = {
    "subgraph": plain,
    "subgraph-hetero": hetero,
    "subgraph-disjoint": partial(plain, disjoint=True),
    "subgraph-temporal": partial(temporal, strategy="uniform"),
    "subgraph-latest": partial(temporal, strategy="last"),
    "subgraph-links": links,
    "subgraph-features": features,
}


def settings(request: Request) -> Iterator[Setting]:
    peer, make = f"pyg-lib {pyg_lib.__version__}", JOBS[request.job]
    for id_type in ("int64",) if request.wide_ids else ("int32", "int64"):
        yield from sampler_settings(
            request, peer, id_type, make(request, id_type), torch.set_num_threads, id_type
        )


if __name__ == "__main__":
    serve(lambda fields: settings(Request(**fields)))
