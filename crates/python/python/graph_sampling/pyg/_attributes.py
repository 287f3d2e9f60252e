"""The node and edge attributes of a `Data`, which are gathered by workers or on demand."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._inputs import ELEMENTS
from .._torch_memory import refuse_freed, track


@dataclass(frozen=True, eq=False)
class Attribute:
    """A value with an entry for each node or edge along the dimension `dim`."""

    name: str
    value: Any
    dim: int

    def __post_init__(self) -> None:
        track(self.value)

    def is_table(self, device: str) -> bool:
        """Whether the attribute can be attached as a feature table to a graph on `device`."""
        value = self.value
        if isinstance(value, np.ndarray):
            plain, dtype = value.flags.c_contiguous, value.dtype.name
        elif type(value) in (Tensor, torch.nn.Parameter) and value.layout == torch.strided:
            reachable = str(value.device) in ("cpu", device)
            plain = reachable and value.is_contiguous() and not value.requires_grad
            dtype = str(value.dtype).removeprefix("torch.")
        else:
            return False
        return plain and dtype in ELEMENTS and self.dim % value.ndim == 0 and all(value.shape)

    def select(self, ids: Tensor) -> Any:
        """Gathers the entries of these nodes or edges on the calling thread."""
        value = self.value
        refuse_freed(value, f"the attribute {self.name!r}")
        if isinstance(value, Tensor):
            return value.index_select(self.dim, ids.to(value.device))
        if isinstance(value, np.ndarray):
            rows = value[(slice(None),) * (self.dim % value.ndim) + (ids.cpu().numpy(),)]
            if rows.dtype.kind not in "biufc":
                return rows
            return torch.from_numpy(np.ascontiguousarray(rows, rows.dtype.newbyteorder("=")))
        if isinstance(value, list | tuple):
            return [value[at] for at in ids.tolist()]
        return value[ids.to(value.device)]


def listed(data: Any, store: Any, belongs: Callable[[str], bool]) -> list[Attribute]:
    """Lists the attributes of `store` whose names `belongs` accepts, except `edge_index`."""
    return [
        Attribute(name, value, data.__cat_dim__(name, value, store))
        for name, value in store.items()
        if name != "edge_index" and belongs(name)
    ]
