"""Pins batches, so that they can be copied to a GPU while it computes."""

import warnings

import torch
from torch import Tensor


def can_pin(pin_memory: bool) -> bool:
    """Whether to pin. Without a GPU it warns, as torch does."""
    pins = pin_memory and torch.cuda.is_available()
    if pin_memory and not pins:
        warnings.warn("pin_memory is set, but there is no GPU to pin for", stacklevel=5)
    return bool(pins)


def pinned(value: Tensor) -> Tensor:
    return value.pin_memory() if value.is_cpu and value.layout == torch.strided else value
