"""Derives types, cut-offs and links for the peers, in the same way as `src/variants/` does."""

from collections.abc import Callable

import numpy as np
import torch
from timing import Request
from torch import Tensor

NODE_TYPES = ["a", "b"]
Relation = tuple[str, str, str]


def matrix(request: Request, id_type: str) -> tuple[Tensor, Tensor]:
    return request.load("indptr", id_type), request.load("indices", id_type)


def relations(request: Request, id_type: str) -> dict[Relation, tuple[Tensor, Tensor]]:
    """Returns a matrix for each pair of node types. Each half of the node ids is one type."""
    offsets, columns = (array.numpy() for array in matrix(request, id_type))
    half, matrices = len(offsets) // 2, {}
    for dst_type, dst in enumerate(NODE_TYPES):
        rows = offsets[dst_type * half :][: half + 1]
        sources = columns[rows[0] : rows[-1]]
        for src_type, src in enumerate(NODE_TYPES):
            kept = np.flatnonzero(sources // half == src_type)
            matrices[src, src + dst, dst] = (
                torch.from_numpy(np.searchsorted(kept, rows - rows[0]).astype(id_type)),
                torch.from_numpy(sources[kept] % half),
            )
    return matrices


def cutoffs(seeds: Tensor, offsets: Tensor) -> Tensor:
    return seeds.long() + len(offsets) // 2


def link_ends(request: Request, id_type: str) -> Callable[[Tensor], tuple[Tensor, Tensor]]:
    """Returns a function from edge ids to the distinct nodes among their ends and negatives.

    The function also returns the position of each end and each negative among those nodes.
    """
    offsets, columns = matrix(request, id_type)
    num_nodes = len(offsets) - 1
    rows = torch.from_numpy(np.arange(num_nodes, dtype=id_type).repeat(np.diff(offsets.numpy())))

    def ends(edges: Tensor) -> tuple[Tensor, Tensor]:
        negatives = torch.randint(num_nodes, edges.shape, dtype=columns.dtype)
        nodes, local = torch.stack([columns[edges], rows[edges], negatives]).unique(
            return_inverse=True
        )
        return nodes, local

    return ends


def reverse_edges(request: Request, id_type: str) -> Tensor:
    """The id of each edge's reverse."""
    origins = request.load("origins", "int64").numpy()
    positions = np.empty(len(origins), id_type)
    positions[origins] = np.arange(len(origins))
    return torch.from_numpy(np.roll(positions, len(origins) // 2)[origins])


def part_starts(num_nodes: int, parts: int) -> Tensor:
    """Where each part starts, if node `v` is in part `v * parts // num_nodes`."""
    return (torch.arange(parts + 1) * num_nodes + parts - 1) // parts
