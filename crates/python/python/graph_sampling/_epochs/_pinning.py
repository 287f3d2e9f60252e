"""Pins batches, so that they can be copied to a GPU while it computes."""

import warnings
from functools import partial

import torch
from torch import Tensor

from .. import _native
from .._array import output
from .._batch import Batch
from .._device import Device
from .._tables import Table
from .._tensors import tensor


def can_pin(pin_memory: bool) -> bool:
    """Whether to pin. Without a GPU it warns, as torch does."""
    pins = pin_memory and torch.cuda.is_available()
    if pin_memory and not pins:
        warnings.warn("pin_memory is set, but there is no GPU to pin for", stacklevel=5)
    return bool(pins)


def pinned(value: Tensor) -> Tensor:
    return value.pin_memory() if value.is_cpu and value.layout == torch.strided else value


def gather_ahead(batch: Batch) -> bool:
    """Gathers a batch's features straight into pinned memory, in place of its sampler's workers.

    It returns False if it has left out a table, because that must be gathered on demand.
    """
    graph = batch._graph
    for key in graph._local_table_keys:
        table = graph._table_array(key)
        try:
            if table.is_readable:
                batch._pinned[key] = _gather(table, batch._row_ids(key), graph._device)
        except RuntimeError:
            # The table's loan may have ended just now.
            if table.is_readable:
                raise
    return len(batch._pinned) == len(graph._local_table_keys)


def gather_on_demand(table: Table, ids: _native.Array) -> Tensor:
    """As `Table.rows`, into pinned memory."""
    rows = table.in_place(partial(_gather, ids=ids, device=table._device))
    return pinned(tensor(output(table.rows(ids)))) if rows is None else rows


def _gather(table: _native.Array, ids: _native.Array, device: Device) -> Tensor:
    # The memory comes from torch's pool, which alone knows when a copy from it has finished.
    shape = ids.shape[0], *table.shape[1:]
    rows = torch.empty(shape, dtype=getattr(torch, table.dtype), pin_memory=True)
    if rows.numel():
        table.select_rows_into(ids, rows.view(-1).view(torch.uint8).numpy().data, device.backend)
    return rows
