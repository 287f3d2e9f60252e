"""The forms in which PyG keeps the edges of one type: `edge_index`, `adj_t` and `adj`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch_geometric.typing import SparseTensor

from .. import _inputs, _scalars
from ._attributes import Attribute

MATRICES = ("adj_t", "adj")
LAYOUTS = (torch.sparse_coo, torch.sparse_csr, torch.sparse_csc)


def forms(store: Any, place: str) -> list[str]:
    """The names under which `store` has edges. The first is the one to sample, as in PyG."""
    found = [name for name in MATRICES if _is_matrix(store.get(name))]
    if len(found) > 1:
        raise ValueError(f"{place} has both adj and adj_t, which order their edges differently")
    if "edge_index" in store:
        return [*found, "edge_index"]
    for name in MATRICES:
        if name in store and not found:
            raise TypeError(
                f"{place}.{name} must be a SparseTensor, or a torch tensor in the layout COO, CSR "
                "or CSC"
            )
    return found


def ends(edges: Any, form: str, place: str) -> list[Any]:
    """The sources and the destinations of `edges`. A matrix gives them in its stored order."""
    name = f"{place}.{form}"
    if form == "edge_index":
        return _inputs.two_rows(_scalars.instance(edges, Tensor, name), name)
    if isinstance(edges, SparseTensor):
        rows, columns, _ = edges.coo()
    elif edges.ndim - edges.dense_dim() != 2:
        raise ValueError(f"{name} has the shape {tuple(edges.shape)}, but must be one matrix")
    elif edges.layout == torch.sparse_coo:
        rows, columns = edges._indices()
    elif edges.layout == torch.sparse_csr:
        rows, columns = expanded(edges.crow_indices()), edges.col_indices()
    else:
        rows, columns = edges.row_indices(), expanded(edges.ccol_indices())
    return [rows, columns] if form == "adj" else [columns, rows]


def count(edges: Any, form: str, place: str) -> int:
    """The number of `edges`."""
    if form == "edge_index":
        return int(ends(edges, form, place)[0].shape[0])
    return int(edges.nnz() if isinstance(edges, SparseTensor) else edges._nnz())


def version(edges: Any) -> int | None:
    """Counts the writes to an `edge_index`. The writes to a matrix are writes to its values."""
    is_dense = isinstance(edges, Tensor) and edges.layout == torch.strided
    return int(edges._version) if is_dense and not edges.is_inference() else None


def expanded(offsets: Tensor) -> Tensor:
    """The row of each entry of a compressed matrix."""
    return torch.repeat_interleave(offsets.diff().long())


def values(matrix: Any) -> Tensor | None:
    """The values of a matrix, in its stored order."""
    if isinstance(matrix, SparseTensor):
        found: Tensor | None = matrix.storage.value()
    elif matrix.layout != torch.sparse_coo or matrix.is_coalesced():
        found = matrix.values()
    elif matrix.requires_grad:
        raise ValueError("torch gives no gradients for the values of a matrix until coalesce()")
    else:
        found = matrix._values()
    return found


@dataclass(frozen=True, eq=False)
class Matrix:
    """Stands in for `adj_t` or `adj` until a batch gets a matrix of its own edges."""

    form: str
    matrix: Any
    attributes: Sequence[str]
    """The names of the values that a batch has for each edge."""

    def write(self, store: Any, edges: Tensor, ids: Tensor | None, sizes: Sequence[int]) -> None:
        """Gives `store` a matrix of the local `edges`, which join `sizes` nodes and have `ids`.

        A matrix must be sorted, so the edge attributes in `store` are sorted with it.
        """
        matrix = self.matrix
        is_torch = isinstance(matrix, Tensor)
        # Which end of an edge is its row, and which end the matrix is sorted by first.
        row = int(self.form == "adj_t")
        major = 1 - row if is_torch and matrix.layout == torch.sparse_csc else row
        keys, order = (edges[major] * sizes[1 - major] + edges[1 - major]).sort(stable=True)
        # Sorting by source would mix the hops of an `edge_index`, which trimming relies on.
        if major == 1 or "edge_index" not in store:
            for name in self.attributes:
                if name in store:
                    dim = store._parent().__cat_dim__(name, store[name], store)
                    store[name] = Attribute(name, store[name], dim).select(order)

        device = matrix.device if is_torch else matrix.device()
        edges, shape = edges[:, order].to(device), (sizes[row], sizes[1 - row])
        entries = values(matrix)
        if entries is not None and ids is not None:
            entries = entries.index_select(0, ids.to(device)[order.to(device)])
        else:
            entries = (
                torch.ones(len(order), dtype=matrix.dtype, device=device) if is_torch else None
            )
        if not is_torch:
            sampled = SparseTensor(
                row=edges[row],
                col=edges[1 - row],
                value=entries,
                sparse_sizes=shape,
                is_sorted=True,
                trust_data=True,
            )
        else:
            assert entries is not None
            sampled = _torch_matrix(matrix.layout, edges[[row, 1 - row]], entries, shape, keys)
        store[self.form] = sampled


def _is_matrix(value: Any) -> bool:
    return isinstance(value, SparseTensor) or (
        isinstance(value, Tensor) and value.layout in LAYOUTS
    )


def _torch_matrix(
    layout: torch.layout, indices: Tensor, entries: Tensor, shape: tuple[int, int], keys: Tensor
) -> Tensor:
    """A matrix from sorted entries. Equal `keys` are parallel edges, which stay separate."""
    size = (*shape, *entries.shape[1:])
    if layout == torch.sparse_coo:
        is_coalesced = bool(keys.diff().all())
        return torch.sparse_coo_tensor(
            indices, entries, size, is_coalesced=is_coalesced, check_invariants=False
        )
    major = int(layout == torch.sparse_csc)
    starts = torch.arange(shape[major] + 1, device=indices.device)
    offsets = torch.searchsorted(indices[major], starts)
    return torch.sparse_compressed_tensor(
        offsets, indices[1 - major], entries, size, layout=layout, check_invariants=False
    )
