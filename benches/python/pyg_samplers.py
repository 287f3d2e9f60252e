"""Times what PyG calls for walks, clusters, GraphSAINT, ShaDow and HGT."""

from collections.abc import Callable, Iterator
from types import SimpleNamespace

import derived
import pyg_lib
import torch
import torch_geometric
import torch_sparse
from cores import sampler_settings
from protocol import Setting, serve
from timing import Request, Sampler
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.loader import ClusterLoader
from torch_geometric.loader.cluster import Partition

PYG_LIB, TORCH_SPARSE = f"pyg-lib {pyg_lib.__version__}", f"torch-sparse {torch_sparse.__version__}"
# Each has a peer, an id type and a sampler. torch-sparse takes only 64-bit ids.
Variants = Iterator[tuple[str, str, Sampler]]
sparse = torch.ops.torch_sparse


def walks(request: Request, steps: int) -> Variants:
    def sampler(walk: Callable[..., Tensor], id_type: str) -> Sampler:
        matrix = derived.matrix(request, id_type)
        return lambda seeds: len(walk(*matrix, seeds, steps)) * steps

    yield PYG_LIB, "int32", sampler(pyg_lib.sampler.random_walk, "int32")
    yield TORCH_SPARSE, "int64", sampler(sparse.random_walk, "int64")


def saint(request: Request, draws: int, steps: int) -> Variants:
    offsets, columns = derived.matrix(request, "int64")
    count, rows = len(offsets) - 1, torch.repeat_interleave(offsets.diff())

    def sample(_: Tensor) -> int:
        # torch-sparse's own walks read past a row that is empty.
        traces = pyg_lib.sampler.random_walk(
            offsets, columns, torch.randint(count, (draws,)), steps
        )
        return len(sparse.saint_subgraph(traces.unique(), offsets, rows, columns)[0])

    yield TORCH_SPARSE, "int64", sample


def clusters(request: Request, parts: int, per_batch: int) -> Variants:
    offsets, columns = derived.matrix(request, "int64")
    starts = derived.part_starts(len(offsets) - 1, parts)
    partition = Partition(offsets, columns, starts, None, None, "csc")
    loader = SimpleNamespace(cluster_data=SimpleNamespace(partition=partition, data=Data()))

    def sample(_: Tensor) -> int:
        return int(ClusterLoader._collate(loader, torch.randperm(parts)[:per_batch]).num_edges)

    yield f"PyG {torch_geometric.__version__}", "int64", sample


def disjoint(request: Request, fanout: int, hops: int) -> Variants:
    matrix, shadow = derived.matrix(request, "int64"), sparse.ego_k_hop_sample_adj
    yield TORCH_SPARSE, "int64", lambda seeds: len(shadow(*matrix, seeds, hops, fanout, False)[1])


def hgt(request: Request, nodes: int, hops: int) -> Variants:
    offsets, columns = ({"a__to__a": array} for array in derived.matrix(request, "int64"))

    def sample(seeds: Tensor) -> int:
        found = sparse.hgt_sample(offsets, columns, {"a": seeds}, {"a": [nodes] * hops}, hops)
        return len(found[0]["a"])

    yield TORCH_SPARSE, "int64", sample


JOBS: dict[str, Callable[..., Variants]] = {
    "walks": walks,
    "saint": saint,
    "clusters": clusters,
    "disjoint": disjoint,
    "hgt": hgt,
}


def settings(request: Request) -> Iterator[Setting]:
    name, numbers = request.name_and_numbers()
    for peer, id_type, sample in JOBS[name](request, *numbers):
        yield from sampler_settings(request, peer, id_type, sample, torch.set_num_threads, id_type)


if __name__ == "__main__":
    serve(lambda fields: settings(Request(**fields)))
